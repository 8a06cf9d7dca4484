"""Runs the benchmarks named on the command line, or all, and prints Markdown tables."""

import argparse
import signal
from collections.abc import Callable, Iterator

from backlog import backlog, idle
from clusters import cluster_costs, table_queue
from console import console
from delivery import delays, moves, order, push
from disturbances import disturbances
from failover import failover
from metrics import metrics
from oracle import oracle
from peers import races
from rig import OPTIONS
from rivals import RIVALS
from sap import sap
from sends import waiters
from table import table
from targets import Verdict, print_verdicts
from topics import topics

BENCHMARKS: dict[str, Callable[[], Iterator[Verdict] | None]] = {
    benchmark.__name__: benchmark
    for benchmark in (
        races,
        idle,
        backlog,
        disturbances,
        failover,
        table_queue,
        cluster_costs,
        table,
        waiters,
        sap,
        oracle,
        delays,
        order,
        moves,
        push,
        topics,
        metrics,
        console,
    )
}
TARGETS = ["races", "idle", "backlog", "disturbances"]


def read_command_line() -> list[str]:
    """Fills in OPTIONS, and returns the benchmarks' names."""
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"{', '.join(BENCHMARKS)}; or peers for {', '.join(TARGETS)}")
    add("--peers", nargs="*", choices=RIVALS, help="the other brokers to race; by default all")
    add("--rounds", type=int, help="of each race and of failover; 5 by default")
    add("--scale", type=float, help="multiplies the time of a run, and if under 1 the depths too")
    add("--rows", metavar="REGEX", help="of the table: only the operations that match")
    add("--columns", metavar="REGEX", help="of the table: only the variations that match")
    given = vars(parser.parse_args())
    names = [it for name in given.pop("names") for it in (TARGETS if name == "peers" else [name])]
    if unknown := set(names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    OPTIONS.peers = list(RIVALS)
    vars(OPTIONS).update({name: value for name, value in given.items() if value is not None})
    return names or list(BENCHMARKS)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    print_verdicts(
        [verdict for name in read_command_line() for verdict in BENCHMARKS[name]() or ()]
    )
