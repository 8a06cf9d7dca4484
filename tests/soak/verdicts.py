"""What the server's process and its files take, and whether that stays within bounds."""

import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles

MIB = 1 << 20
MEMORY_SLACK_BYTES = 2 * MIB
DESCRIPTOR_SLACK = 8
# Two of the largest segments that compaction leaves alone, and the reserve.
DISK_SLACK_BYTES = 256 * MIB
THREADS = {"hf-commit", "hf-decode", "hf-hash", "hf-read", "hf-space"}


@dataclass(frozen=True)
class Sample:
    age_seconds: float
    memory_bytes: int
    descriptors: int
    disk_bytes: int
    live_bytes: int
    threads: str  # The names of their kinds.


@dataclass(frozen=True)
class Verdict:
    holds: bool
    text: str


def measure(pid: int, data: Path, began: float, live_bytes: int) -> Sample:
    process, disk_bytes = Path(f"/proc/{pid}"), 0
    resident_kib = re.findall(r"VmRSS:\s*(\d+)", (process / "status").read_text())[0]
    for directory, _, files in os.walk(data):
        for name in files:
            with suppress(FileNotFoundError):
                disk_bytes += Path(directory, name).stat().st_blocks * 512
    descriptors, names = len(os.listdir(process / "fd")), set()
    for comm in process.glob("task/*/comm"):
        with suppress(OSError):
            names.add(comm.read_text().strip())
    age, threads = time.monotonic() - began, " ".join(sorted(names))
    return Sample(age, int(resident_kib) * 1024, descriptors, disk_bytes, live_bytes, threads)


def levels(life: Sequence[Sample], figure: Callable[[Sample], int]) -> tuple[float, float]:
    """In the middle and in the last third of a process's life; the first is its warm-up. A leak
    raises the troughs, and work in progress only the peaks, so a level is the lower quartile."""
    third = len(life) // 3
    middle, last = life[third : 2 * third], life[2 * third :]
    return quantiles(map(figure, middle))[0], quantiles(map(figure, last))[0]


def memory_is_flat(life: Sequence[Sample]) -> Verdict:
    before, after = levels(life, lambda sample: sample.memory_bytes)
    text = f"resident memory went from {before / MIB:.1f} to {after / MIB:.1f} MiB"
    return Verdict(after <= before + MEMORY_SLACK_BYTES, text)


def descriptors_are_flat(life: Sequence[Sample]) -> Verdict:
    before, after = levels(life, lambda sample: sample.descriptors)
    text = f"descriptors went from {before:.0f} to {after:.0f}"
    return Verdict(after <= before + DESCRIPTOR_SLACK, text)


def every_thread_has_run(life: Sequence[Sample]) -> Verdict:
    """The server starts a thread only when it has work for it."""
    seen = life[-1].threads
    return Verdict(set(seen.split()) >= THREADS, f"these threads have run: {seen}")


def disk_is_in_proportion(samples: Sequence[Sample]) -> Verdict:
    worst = max(samples, key=lambda sample: sample.disk_bytes - 2 * sample.live_bytes)
    text = (
        f"at worst {worst.disk_bytes / MIB:.0f} MiB of disk held {worst.live_bytes / MIB:.0f} MiB"
    )
    return Verdict(worst.disk_bytes <= 2 * worst.live_bytes + DISK_SLACK_BYTES, text)
