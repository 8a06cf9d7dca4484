"""The README's first messages, run as they are printed."""

import json
import re
import subprocess

from harness import BINARY, PATIENCE_SECONDS, ROOT, environment


def run_block(server, containing):
    """Runs the shell block that has that text, with the test's binary, port and data."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (script,) = (block for block in blocks if containing in block)
    script = script.replace("build/holdfast", str(BINARY))
    script = script.replace("~/.local/share/holdfast", str(server.data))
    script = script.replace("http://127.0.0.1:8470", server.url)
    variables = environment({"HOLDFAST_URL": server.url, "HOLDFAST_DATA": str(server.data)})
    return subprocess.run(
        ["bash", "-ec", script],
        env=variables,
        capture_output=True,
        text=True,
        check=True,
        timeout=PATIENCE_SECONDS,
    ).stdout


def test_the_first_message_by_command_line(server):
    assert run_block(server, "queue create orders").endswith("order 4711\n")


def test_the_first_message_by_curl(server):
    output = run_block(server, "curl")
    (message,) = json.loads(output[output.index('{"messages"') :])["messages"]
    assert message["body"] == '{"invoice": 815}'
