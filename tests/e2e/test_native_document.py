"""Schemathesis makes requests of openapi.json, valid and not, and judges each reply by it.

FUZZING_STRIDE=1 runs every one of its boundary cases, not a sample.
"""

import socket
import subprocess
import sys
from pathlib import Path

from harness import PATIENCE_SECONDS, environment

HERE = Path(__file__).parent


def test_the_api_is_as_its_document_says(start_server, tmp_path):
    server = start_server("--push-deny", "0.0.0.0/0,::/0")  # No listener connects anywhere.
    command = [sys.executable, "-m", "schemathesis.cli", "--config-file", HERE / "fuzzing.toml"]
    command += ["run", f"{server.url}/v1/openapi.json", "--auth", f"admin:{server.password}"]
    with socket.socket() as deaf:  # Bound but not listening: the target of every listener.
        deaf.bind(("127.0.0.1", 0))
        variables = {
            "SCHEMATHESIS_HOOKS": str(HERE / "fuzzing.py"),
            "FUZZING_SERVER": server.url,
            "FUZZING_PASSWORD": server.password,
            "FUZZING_RECEIVER": "http://{}:{}/".format(*deaf.getsockname()),
        }
        result = subprocess.run(
            command,
            cwd=tmp_path,
            env=environment(variables),
            capture_output=True,
            text=True,
            timeout=10 * PATIENCE_SECONDS,
        )
    assert result.returncode == 0, result.stdout + result.stderr
