"""A cluster on loopback, with a PostgreSQL of its own."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rig import BUILD, Broker, scratch, wait_for

sys.path.append(str(BUILD.parent / "tests/e2e"))

from postgres import Postgres


def database() -> Postgres:
    """With default settings. /tmp may be memory, and its user may not be able to reach build/."""
    return Postgres(parent="/var/tmp")


@contextmanager
def nodes(postgres: Postgres, count: int) -> Iterator[list[Broker]]:
    """On a new database. The first owns the tenant."""
    flags = ["--postgres", postgres.url(postgres.create_database())]
    flags += ["--advertise", "http://127.0.0.1"]
    started: list[Broker] = []
    with ExitStack() as stack:
        for _ in range(count):
            directory = Path(stack.enter_context(scratch()))
            password = started[0].password if started else None
            started.append(node := Broker(directory, flags=flags, password=password))
            stack.callback(node.kill)
            wait_for(lambda: "ready: Holdfast" in (directory / "log").read_text())  # noqa: B023
        yield started
