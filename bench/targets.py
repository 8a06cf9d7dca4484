"""What Holdfast aims for, beside what was measured."""

from collections.abc import Iterable
from dataclasses import dataclass

from rig import print_table


@dataclass(frozen=True)
class Verdict:
    workload: str
    measured: str
    target: str
    met: bool


def at_most(workload: str, value: float, limit: float, unit: str) -> Verdict:
    return Verdict(workload, f"{value:,.1f} {unit}", f"at most {limit:,} {unit}", value <= limit)


def print_verdicts(verdicts: Iterable[Verdict]) -> None:
    rows = [[it.workload, it.measured, it.target, "yes" if it.met else "**no**"] for it in verdicts]
    if rows:
        print_table("Targets", ["Workload", "Measured", "Target", "Met"], rows)
