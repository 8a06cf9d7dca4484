"""For tests of the commands: reading what they print, and giving them a terminal."""

import json
import os
import pty
import re
import select
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from harness import BINARY, PATIENCE_SECONDS, SANITIZER_REPORT, Server, environment

# Clears the screen in two ways, reverses the line, and starts another.
HOSTILE = "\x1b[2J\x9b2J\u202e\x7f\r\nx"
HOSTILE_SHOWN = r"\x1b[2J\u009b2J\u202e\x7f\x0d\x0ax"

Result = subprocess.CompletedProcess[bytes]


def parsed(result: Result) -> Any:
    return json.loads(result.stdout)


def said(result: Result) -> str:
    return result.stdout.decode().removesuffix("\n")


def table(result: Result) -> list[dict[str, str]]:
    heading, *rows = (re.split(" {2,}", line.strip()) for line in said(result).split("\n"))
    return [dict(zip(heading, row, strict=True)) for row in rows]


def send(server: Server, queue: str, *messages: dict[str, Any]) -> list[str]:
    batch = [{"body": "", **message} for message in messages]
    return server.admin.post(f"/v1/queues/{queue}/batch", json={"messages": batch}).json()["ids"]


def lease(server: Server, queue: str) -> str:
    """The receipt of the next message."""
    return server.admin.post(f"/v1/queues/{queue}/receive").json()["messages"][0]["receipt"]


def fail(server: Server, queue: str, error: str, **verdict: Any) -> None:
    """Makes the next message fail once."""
    verdict |= {"receipts": [lease(server, queue)], "error": error}
    server.admin.post(f"/v1/queues/{queue}/nack", json=verdict).raise_for_status()


def depth(server: Server, queue: str) -> int:
    return server.admin.get(f"/v1/queues/{queue}").json()["depth"]


@contextmanager
def terminal() -> Iterator[tuple[int, int]]:
    """The person's end of a pseudo-terminal, and the program's."""
    ends = pty.openpty()
    try:
        yield ends
    finally:
        for end in ends:
            with suppress(OSError):
                os.close(end)


def at_terminal(
    env: Mapping[str, str], *arguments: object, typed: bytes = b"", status: int = 0
) -> str:
    """Runs a command with all of its streams on a terminal, and gives what the screen was sent."""
    with terminal() as (person, program):
        os.write(person, typed)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), program)
        command = [BINARY, *map(str, arguments)]
        with subprocess.Popen(command, env=environment(env), **streams) as process:
            os.close(program)
            shown = b""
            with suppress(OSError):  # This is how a terminal's output ends.
                while select.select([person], [], [], PATIENCE_SECONDS)[0]:
                    shown += os.read(person, 65536)
                process.kill()
    text = shown.decode()
    assert not SANITIZER_REPORT.search(text), text
    assert process.returncode == status, text
    return text
