"""Runs the benchmarks named on the command line, or all, and prints Markdown tables."""

import sys
from collections.abc import Callable

from amqp import amqp
from backlog import backlog
from console import console
from delivery import delays, moves, order, push
from metrics import metrics
from operations import receives, searches, sizes
from oracle import oracle
from sap import sap
from sends import sends, waiters
from topics import topics

BENCHMARKS: dict[str, Callable[[], None]] = {
    benchmark.__name__: benchmark
    for benchmark in (
        sends,
        amqp,
        waiters,
        backlog,
        sizes,
        receives,
        searches,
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

if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if not BENCHMARKS.keys() >= set(names):
        sys.exit(f"usage: bench/run [{' | '.join(BENCHMARKS)}]...")
    for name in names:
        BENCHMARKS[name]()
