"""A server with nothing to do, and one with a deep backlog: memory, restarts and draining."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from driver import amqp, drain, fill
from rig import MIB, OPTIONS, ROUNDS, Broker, broker, cpu_seconds, print_table, spread, timed_ms
from targets import Verdict, at_most

DEPTH = 1_000_000
IDLE_SECONDS = 2


def restart_ms(server: Broker, path: str, body: str) -> float:
    """From a kill -9 to the answer to a call."""

    def restart() -> None:
        server.kill()
        server.start()
        if server.call("POST", path, body) == {"messages": []}:
            raise RuntimeError("nothing was delivered")

    return timed_ms(restart)


def idle() -> Iterator[Verdict]:
    with broker("q") as server:
        restarts_ms = [restart_ms(server, "/v1/queues/q/messages", "x") for _ in range(ROUNDS)]
        time.sleep(1.5)  # The journal closes its last batch meanwhile.
        before = cpu_seconds(server.process.pid)
        time.sleep(IDLE_SECONDS)
        used_ms = (cpu_seconds(server.process.pid) - before) * 1000 / IDLE_SECONDS
        yield at_most("Idle: resident memory", server.memory_mib(), 25, "MiB")
        yield at_most("Idle: CPU", used_ms, 0.5, "ms a second")
        yield at_most("From a kill -9 to a confirmed send", median(restarts_ms), 100, "ms")


def data_files(server: Broker) -> list[Path]:
    return sorted(path for path in (server.directory / "data").rglob("*") if path.is_file())


def evict(server: Broker) -> None:
    """Drops its files from the page cache."""
    for path in data_files(server):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def disk_mib_per_second(server: Broker) -> float:
    """Reads some files from the middle of the journal."""
    evict(server)
    files = data_files(server)
    size, started = 0, time.perf_counter()
    for path in files[len(files) // 2 :][:8]:
        with path.open("rb", buffering=0) as file:
            size += sum(map(len, iter(partial(file.read, MIB), b"")))
    return size / MIB / (time.perf_counter() - started)


def measure_backlog(depth: int, scale: int) -> Iterator[Verdict]:
    """The targets are scale times those of a million."""
    with broker("q") as server:
        fill(server, "q", depth)
        stored, filled_mib = server.depth("q"), server.memory_mib()
        peak_mib = server.memory_mib("VmHWM")
        restarts_ms = [restart_ms(server, "/v1/queues/q/receive", "") for _ in range(3)]
        restarted_mib = server.memory_mib()
        if not depth <= stored == server.depth("q"):
            raise RuntimeError("confirmed messages are missing")
        part = min(depth // 4, 500_000)
        warm = drain(amqp(server), part).per_second
        time.sleep(0.5)  # The drained segments are given back meanwhile.
        disk = disk_mib_per_second(server)
        evict(server)
        cold = drain(amqp(server), part).per_second
    print_table(
        f"A backlog of {depth:,} messages of 1 KiB",
        ["Measure", "Value"],
        [
            ["Resident memory after the sends, MiB", f"{filled_mib:.1f}"],
            ["At its peak, MiB", f"{peak_mib:.1f}"],
            ["After a restart, MiB", f"{restarted_mib:.1f}"],
            ["From a kill -9 to a delivery, ms", spread(restarts_ms)],
            ["Drained a second over AMQP, from a warm cache", f"{warm:,.0f}"],
            ["From a cold cache", f"{cold:,.0f}"],
            ["What the disk reads, MiB a second", f"{disk:,.0f}"],
        ],
    )
    name = f"Backlog of {depth:,}"
    yield at_most(f"{name}: resident memory", max(filled_mib, restarted_mib), 96 * scale, "MiB")
    yield at_most(f"{name}: from a kill -9 to a delivery", max(restarts_ms), 1000 * scale, "ms")
    share = cold / min(warm, disk * 2 * 1024)
    target = "0.5 times, or the disk's rate"
    yield Verdict(
        f"{name}: a cold drain", f"{cold / warm:.2f} times a warm one", target, share >= 0.5
    )


def backlog() -> Iterator[Verdict]:
    for scale in (1, 10):
        yield from measure_backlog(OPTIONS.scaled(DEPTH * scale), scale)
