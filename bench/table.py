"""The wide table: every operation in every variation, one dimension changed at a time."""

import re
import sys
import time

from cells import CELLS
from driver import Run
from rig import KIB, MIB, OPTIONS, print_table
from stage import Variation, staged

VARIATIONS = {
    "1 KiB": Variation(),
    "TLS": Variation(tls=True),
    "100 B": Variation(size=100),
    "64 KiB": Variation(size=64 * KIB),
    "10 MiB": Variation(size=10 * MIB),
    "10,000 queues": Variation(queues=10_000),
    "1,000,000 deep": Variation(depth=1_000_000),
    "10,000,000 deep": Variation(depth=10_000_000),
    "5 ms sync": Variation(sync_delay_ms=5),
}


def rounded(value: float) -> str:
    """To three figures."""
    return f"{float(f'{value:.3g}'):,.10g}"


def show(run: Run | None) -> str:
    return f"{rounded(run.per_second)} / {rounded(run.cpu_us)}" if run else "-"


def measure_column(name: str, rows: list[str]) -> list[str]:
    started = time.monotonic()
    with staged(VARIATIONS[name]) as stage:
        cells = [show(CELLS[row](stage)) for row in rows]
    print(f"{name}: {time.monotonic() - started:.0f} s", file=sys.stderr)
    return cells


def table() -> None:
    rows = [name for name in CELLS if re.search(OPTIONS.rows, name)]
    columns = [name for name in VARIATIONS if re.search(OPTIONS.columns, name)]
    cells = [measure_column(name, rows) for name in columns]
    print_table(
        "Messages a second / the server's CPU for each, in µs",
        ["Operation", *columns],
        list(zip(rows, *cells, strict=True)),
    )
