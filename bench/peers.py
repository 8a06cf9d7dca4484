"""Holdfast beside other brokers and beside the floors, under one client and in one run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from driver import Endpoint, Option, Run, amqp, drain, drive, http
from oracle import sending
from rig import OPTIONS, broker, floor, print_table, scratch, spread, wait_for_rest
from rivals import RIVALS, Rival
from sends import IBM
from targets import Verdict

SYNC_DELAY_MS = 50
OURS = "Holdfast, AMQP"
BATCHES = "Holdfast, native batches of 100"
AMQP_FLOOR = "Floor, AMQP"

ALONE = {"producers": 1}
CROWD = {"producers": 64}
PIPELINED = {"producers": 4, "window": 256}
END_TO_END = {**PIPELINED, "consumers": 4}

Results = Mapping[str, Sequence[Run]]


@dataclass(frozen=True)
class Contender:
    name: str
    endpoint: Endpoint
    keeper: Rival | None = None  # Whose queue the messages go to. A floor has none.
    options: Mapping[str, Option] = field(default_factory=dict)

    def run(self, workload: Mapping[str, Option], seconds: float) -> Run:
        """Afterwards all that was confirmed is received, which leaves the queue empty."""
        run = drive(self.endpoint, **{**workload, **self.options, "seconds": seconds})
        if self.keeper:
            if run.confirmed > run.consumed:
                drain(self.keeper.endpoint, run.confirmed - run.consumed)
            self.keeper.forget_acknowledged()
        wait_for_rest(self.endpoint.pid)
        return run


def contender(rival: Rival) -> Contender:
    return Contender(rival.name, rival.endpoint, rival)


def check_sync(rival: Rival) -> list[str]:
    """Slows its syncs down, and sees that its confirmations wait, with a consumer and without."""
    rival.disk.delay(SYNC_DELAY_MS)
    waits_ms = [contender(rival).run({"consumers": count}, 0.5).p50_ms for count in (0, 1)]
    rival.disk.delay(0)
    if min(waits_ms) < SYNC_DELAY_MS:
        raise RuntimeError(f"{rival.name} confirms without waiting for its sync: {waits_ms} ms")
    return [rival.name, *(f"{wait:.1f}" for wait in waits_ms)]


def warm_up(rival: Rival) -> None:
    for workload in (CROWD, PIPELINED, END_TO_END, END_TO_END):
        contender(rival).run(workload, rival.warm_up_seconds * OPTIONS.scale)


def race(title: str, workload: Mapping[str, Option], contenders: Sequence[Contender]) -> Results:
    """They take turns, so that a machine's slow spells touch all alike."""
    results: dict[str, list[Run]] = {one.name: [] for one in contenders}
    for _ in range(OPTIONS.rounds):
        for one in contenders:
            results[one.name].append(one.run(workload, OPTIONS.scale))
    rows = [
        [
            name,
            spread([run.per_second for run in runs]),
            f"{median(run.cpu_us for run in runs):.1f}",
            f"{median(run.p50_ms for run in runs):.2f}",
            f"{p99_ms(runs):.2f}",
        ]
        for name, runs in results.items()
    ]
    print_table(title, ["Server", "Messages a second", "CPU each, µs", "p50, ms", "p99, ms"], rows)
    return results


def p99_ms(runs: Sequence[Run]) -> float:
    return median(run.p99_ms for run in runs)


def fastest(results: Results, among: Sequence[Contender]) -> str:
    names = [one.name for one in among]
    return max(names, key=lambda name: median(run.per_second for run in results[name]))


def compare(
    workload: str, results: Results, ours: str, among: Sequence[Contender], least: float
) -> Iterator[Verdict]:
    """By the median of the rounds' ratios to the fastest among those, if any of them ran."""
    if among:
        best = fastest(results, among)
        pairs = zip(results[ours], results[best], strict=True)
        ratios = [mine.per_second / theirs.per_second for mine, theirs in pairs]
        measured = f"{spread(ratios, 2)} times {best}"
        yield Verdict(workload, measured, f"{least} times", median(ratios) >= least)


@dataclass(frozen=True)
class Field:
    ours: Contender
    dialects: Sequence[Contender]
    batches: Contender
    rivals: Sequence[Contender]
    http_floors: Sequence[Contender]
    amqp_floor: Contender


def assemble(stack: ExitStack) -> Field:
    server = stack.enter_context(broker("q", slow_disk=True))
    ours = Rival(OURS, amqp(server), server.disk)
    rivals = [
        stack.enter_context(RIVALS[name](Path(stack.enter_context(scratch()))))
        for name in OPTIONS.peers
    ]
    print_table(
        f"The median wait for a confirmation, with each sync made {SYNC_DELAY_MS} ms longer",
        ["Server", "With no consumer, ms", "With one, ms"],
        [check_sync(rival) for rival in (ours, *rivals)],
    )
    for rival in (ours, *rivals):
        warm_up(rival)

    native, oracle = http(server, "/v1/queues/q"), sending(server)
    dialects = {
        "native API": native,
        "IBM MQ API": http(server, f"POST {IBM}"),
        "Oracle API": http(server, f"POST {oracle.path}", oracle.headers),
    }

    def start_floor(name: str, mode: str, like: Endpoint) -> Contender:
        port, pid = stack.enter_context(floor(mode))
        return Contender(name, replace(like, port=port, pid=pid, password=""))

    return Field(
        contender(ours),
        [Contender(f"Holdfast, {name}", endpoint, ours) for name, endpoint in dialects.items()],
        Contender(BATCHES, native, ours, {"window": 100, "prefetch": 100, "transacted": True}),
        [contender(rival) for rival in rivals],
        [start_floor(f"Floor, HTTP, {mode}", mode, native) for mode in ("inline", "thread")],
        start_floor(AMQP_FLOOR, "amqp", ours.endpoint),
    )


def pipelined(them: Field) -> Iterator[Verdict]:
    title = "4 connections with 256 sends in flight on each"
    results = race(title, PIPELINED, [them.ours, them.batches, *them.rivals])
    yield from compare(f"AMQP, {title}", results, OURS, them.rivals, 3)
    yield from compare("Native batches of 100, sent", results, BATCHES, them.rivals, 1.5)


def end_to_end(them: Field) -> Iterator[Verdict]:
    title = "The same, received and acknowledged on 4 more"
    results = race(title, END_TO_END, [them.ours, them.batches, *them.rivals])
    brokers = [one for one in them.rivals if one.endpoint.protocol == "amqp"]
    yield from compare("AMQP end to end", results, OURS, them.rivals, 2)
    yield from compare("AMQP end to end, against AMQP brokers", results, OURS, brokers, 3)
    yield from compare("Native batches of 100, end to end", results, BATCHES, them.rivals, 1.5)


def crowd(them: Field) -> Iterator[Verdict]:
    title = "64 connections with one send in flight on each"
    results = race(title, CROWD, [them.ours, *them.rivals, *them.dialects, *them.http_floors])
    yield from compare(f"AMQP, {title}", results, OURS, them.rivals, 1.5)
    if them.rivals:
        lowest_ms, name = min((p99_ms(results[one.name]), one.name) for one in them.rivals)
        ours_ms = p99_ms(results[OURS])
        target = f"under {lowest_ms:.2f} ms, of {name}"
        yield Verdict("Its p99", f"{ours_ms:.2f} ms", target, ours_ms < lowest_ms)
    for one in them.dialects:
        yield from compare(f"{one.name}, 64 connections", results, one.name, them.http_floors, 0.75)


def alone(them: Field) -> Iterator[Verdict]:
    inline = them.http_floors[:1]  # With one send in flight, a thread can only lose.
    everyone = [them.ours, them.amqp_floor, *them.rivals, *them.dialects, *inline]
    results = race("1 connection with one send in flight", ALONE, everyone)
    yield from compare(f"{OURS}, 1 connection", results, OURS, [them.amqp_floor], 0.85)
    for one in them.dialects:
        yield from compare(f"{one.name}, 1 connection", results, one.name, inline, 0.85)


def races() -> Iterator[Verdict]:
    with ExitStack() as stack:
        them = assemble(stack)
        for workload in (pipelined, end_to_end, crowd, alone):
            yield from workload(them)
