"""A cluster on loopback, with a PostgreSQL of its own."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rig import BUILD, Broker, scratch, wait_for

sys.path.append(str(BUILD.parent / "tests/e2e"))

from postgres import Postgres, programs

__all__ = ["Postgres", "database", "nodes", "places", "programs"]


def database() -> Postgres:
    """With default settings, but for its connections. /tmp may be memory, and its user may not be
    able to reach build/."""
    return Postgres(parent="/var/tmp")


@contextmanager
def nodes(postgres: Postgres, count: int) -> Iterator[list[Broker]]:
    """On a new database. The first owns the tenant."""
    variables = {"HOLDFAST_POSTGRES": postgres.url(postgres.create_database())}
    flags = ["--advertise", "http://127.0.0.1"]
    started: list[Broker] = []
    with ExitStack() as stack:
        for _ in range(count):
            directory = Path(stack.enter_context(scratch()))
            password = started[0].password if started else None
            node = Broker(directory, flags=flags, password=password, variables=variables)
            started.append(node)
            stack.callback(node.kill)
            wait_for(lambda: "ready: Holdfast" in (directory / "log").read_text())  # noqa: B023
        yield started


def places(cluster: Sequence[Broker]) -> list[Broker] | None:
    """The tenant's owner, its standby, and then the others. None until every node has joined, and
    the standby has caught up."""
    by_url = {f"http://127.0.0.1:{node.port}": node for node in cluster}
    time.sleep(0.1)
    with suppress(RuntimeError, KeyError):
        status = cluster[0].call("GET", "/v1/cluster")
        [tenant] = status["tenants"]
        if len(status["nodes"]) == len(cluster) and not tenant["lagBytes"]:
            return [by_url.pop(tenant["owner"]), by_url.pop(tenant["standby"]), *by_url.values()]
    return None
