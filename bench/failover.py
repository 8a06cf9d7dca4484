"""How long sends wait when the owner of a deep backlog dies."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from backlog import DEPTH
from driver import fill
from nodes import database, nodes
from rig import OPTIONS, Broker, print_table, spread, timed_ms, wait_for
from targets import Verdict, at_most


def settled_owner(cluster: Sequence[Broker]) -> Broker | None:
    """None until every node has joined, and the standby has caught up."""
    by_url = {f"http://127.0.0.1:{node.port}": node for node in cluster}
    time.sleep(0.1)
    with suppress(RuntimeError):
        status = cluster[0].call("GET", "/v1/cluster")
        [tenant] = status["tenants"]
        if len(status["nodes"]) == len(cluster) and tenant["standby"] and not tenant["lagBytes"]:
            return by_url.get(tenant["owner"])
    return None


def confirms(node: Broker) -> bool:
    try:
        node.call("POST", "/v1/queues/q/messages", "x")
    except RuntimeError:
        return False
    return True


def failover_ms(cluster: Sequence[Broker]) -> float:
    """From a kill -9 of the owner to a send confirmed through another node."""
    owner = wait_for(lambda: settled_owner(cluster))
    survivor = next(node for node in cluster if node is not owner)

    def fail_over() -> None:
        owner.kill()
        wait_for(lambda: confirms(survivor))

    depth = survivor.depth("q")
    taken_ms = timed_ms(fail_over)
    if survivor.depth("q") <= depth:
        raise RuntimeError("confirmed messages are missing")
    owner.start()
    return taken_ms


def failover() -> Iterator[Verdict]:
    depths, times_ms = (0, OPTIONS.scaled(DEPTH)), []
    with database() as postgres, nodes(postgres, 3) as cluster:
        cluster[0].call("PUT", "/v1/queues/q")
        for depth in depths:
            if depth:
                fill(wait_for(lambda: settled_owner(cluster)), "q", depth)
            times_ms.append([failover_ms(cluster) for _ in range(OPTIONS.rounds)])
    print_table(
        "Failover among three nodes",
        ["Messages of 1 KiB waiting", "From a kill -9 of the owner to a confirmed send, ms"],
        [[f"{depth:,}", spread(each)] for depth, each in zip(depths, times_ms, strict=True)],
    )
    yield at_most(f"Failover with {depths[-1]:,} waiting", max(times_ms[-1]), 5000, "ms")
