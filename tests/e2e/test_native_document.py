"""Schemathesis makes requests of openapi.json, valid and not, and judges each reply by it.

FUZZING_BOUNDARIES=1 adds the boundary cases of every field: about 12,000, which take minutes.
"""

import os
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
    if not os.environ.get("FUZZING_BOUNDARIES"):
        command += ["--phases", "fuzzing,stateful"]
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
            timeout=20 * PATIENCE_SECONDS,
        )
    assert result.returncode == 0, result.stdout + result.stderr
