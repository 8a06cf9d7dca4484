"""How long sends wait when the owner of a deep backlog dies."""

from collections.abc import Iterator, Sequence

from backlog import DEPTH
from driver import fill
from nodes import database, nodes, places
from rig import OPTIONS, Broker, print_table, spread, timed_ms, wait_for
from targets import Verdict, at_most


def confirms(node: Broker) -> bool:
    try:
        node.call("POST", "/v1/queues/q/messages", "x")
    except RuntimeError:
        return False
    return True


def failover_ms(cluster: Sequence[Broker]) -> float:
    """From a kill -9 of the owner to a send confirmed through another node."""
    owner, _, survivor = wait_for(lambda: places(cluster))

    def fail_over() -> None:
        owner.kill()
        wait_for(lambda: confirms(survivor))

    wait_for(lambda: confirms(survivor))  # It may have only just started again.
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
                fill(wait_for(lambda: places(cluster))[0], "q", depth)
            times_ms.append([failover_ms(cluster) for _ in range(OPTIONS.rounds)])
    print_table(
        "Failover among three nodes",
        ["Messages of 1 KiB waiting", "From a kill -9 of the owner to a confirmed send, ms"],
        [[f"{depth:,}", spread(each)] for depth, each in zip(depths, times_ms, strict=True)],
    )
    yield at_most(f"Failover with {depths[-1]:,} waiting", max(times_ms[-1]), 5000, "ms")
