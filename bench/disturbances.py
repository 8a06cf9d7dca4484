"""The latency of sends while the server does long work for someone else."""

import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

from backlog import DEPTH
from driver import drive_during, fill, http
from rig import OPTIONS, Broker, broker, print_table, spread, wait_for, wait_for_rest
from targets import Verdict

ROUNDS = 3
LIVE = 150_000


def journal_bytes(server: Broker) -> float:
    metrics = server.fetch("GET", "/metrics").decode()
    return max(map(float, re.findall(r"^holdfast_journal_size_bytes\S* (\S+)", metrics, re.M)))


def p99_ms(server: Broker, connections: int, action: Callable[[], object]) -> float:
    wait_for_rest(server.process.pid)
    before = server.depth("other")

    def once_sending() -> None:
        wait_for(lambda: server.depth("other") > before)
        action()

    return drive_during(
        once_sending, http(server, "/v1/queues/other"), producers=connections
    ).p99_ms


def during_compaction(connections: int) -> float:
    """To free what was purged, the journal must copy all the live messages that lie before it."""
    with broker("live", "purged", "other") as server:
        fill(server, "live", OPTIONS.scaled(LIVE))
        fill(server, "purged", 2 * OPTIONS.scaled(LIVE) + LIVE)
        before = journal_bytes(server)

        def compact() -> None:
            server.call("DELETE", "/v1/queues/purged?force=true")
            give_up = time.monotonic() + 60
            while journal_bytes(server) > before * 0.9:
                if time.monotonic() > give_up:
                    raise TimeoutError("the journal was not compacted")
                time.sleep(0.02)

        return p99_ms(server, connections, compact)


def search(server: Broker) -> None:
    for query in ("contains=NOWHERE", "selector=amount%3D1"):
        if server.call("GET", f"/v1/queues/a/messages?{query}") != {"messages": [], "cursor": None}:
            raise RuntimeError("the search did not pass every message")


def move(server: Broker) -> None:
    for source, target in ("ab", "ba"):
        server.call("POST", f"/v1/queues/{source}/move", {"all": True, "to": target})


def disturbances() -> Iterator[Verdict]:
    rows = []
    with broker("a", "b", "other") as server:
        fill(server, "a", OPTIONS.scaled(DEPTH))
        for connections in (1, 64):
            beside = partial(p99_ms, server, connections)
            cases = {
                "Quiet": partial(beside, partial(time.sleep, 0.5)),
                "Compaction": partial(during_compaction, connections),
                "A deep search": partial(beside, partial(search, server)),
                "A bulk move": partial(beside, partial(move, server)),
            }
            rounds = [[run() for run in cases.values()] for _ in range(min(ROUNDS, OPTIONS.rounds))]
            quiet_ms = median(one[0] for one in rounds)
            for name, values in zip(cases, zip(*rounds, strict=True), strict=True):
                rows.append([name, connections, spread(values, 2)])
                if name != "Quiet":
                    ratio = median(values) / quiet_ms
                    workload = f"p99 of a send during {name.lower()}, {connections} sending"
                    yield Verdict(workload, f"{ratio:.1f} times quiet", "at most 3", ratio <= 3)
    print_table("The p99 of a send of 1 KiB", ["Meanwhile", "Connections", "Milliseconds"], rows)
