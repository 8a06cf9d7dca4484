"""A mixed load through every interface, with crashes, on the binary in $HOLDFAST_BINARY."""

import argparse
import csv
import os
import shutil
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import astuple, fields
from functools import partial
from pathlib import Path

import amqp_roles
import native_roles
import vendor_roles
import verdicts
from harness import BINARY, PATIENCE_SECONDS, Server
from receiver import Receiver
from stage import Role, Stage, ok
from verdicts import MIB, Sample, Verdict

# Each role's mean pause between steps, in seconds.
CAST: dict[Role, float] = {
    native_roles.native_sender: 0.1,
    native_roles.native_receiver: 0.05,
    native_roles.bulk_sender: 0.3,
    native_roles.bulk_receiver: 0.1,
    native_roles.sweeper: 3,
    native_roles.archivist: 0.3,
    native_roles.administrator: 4,
    native_roles.observer: 0.4,
    native_roles.command_line: 3,
    vendor_roles.ibm_client: 0.3,
    vendor_roles.oracle_worker: 0.2,
    vendor_roles.oracle_requester: 0.7,
    vendor_roles.oracle_visitor: 3,
    vendor_roles.sap_operator: 1,
    vendor_roles.http_ghost: 0.15,
    amqp_roles.amqp_client: 0.2,
    amqp_roles.amqp_worker: 0.3,
    amqp_roles.amqp_requester: 0.3,
    amqp_roles.amqp_visitor: 0.7,
}
# A shorter life says nothing about leaks: its logs and caches are still filling.
JUDGED_LIFE_SECONDS = 90
SAMPLE_SECONDS = 0.5


def plan_lives(seconds: float) -> list[float]:
    """Twice over: short lives, for crashes, and then a long one, for leaks to show."""
    count = min(int(seconds / 30), 8)
    return ([seconds * 0.1 / max(count, 1)] * count + [seconds * (0.4 if count else 0.5)]) * 2


def chill(data: Path) -> None:
    """Drops the journal from the page cache, so that reads go to the disk."""
    for segment in data.glob("tenants/default.*/*.segment"):
        with suppress(FileNotFoundError), segment.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def watch(stage: Stage, seconds: float) -> list[Sample]:
    server, samples, began = stage.server, [], time.monotonic()
    assert server.process
    while not (stage.ledger.faults or (samples and samples[-1].age_seconds >= seconds)):
        time.sleep(SAMPLE_SECONDS)
        if server.process.poll() is not None:
            raise AssertionError(f"the server has died:\n{server.log()[-20_000:]}")
        live_bytes = sum(stage.ledger.owed().values())
        samples.append(verdicts.measure(server.process.pid, server.data, began, live_bytes))
        if len(samples) % 20 == 3:
            chill(server.data)
    return samples


def drain(stage: Stage) -> int:
    """Takes all that is left, and returns the number that stayed."""
    admin, end = stage.server.admin, time.monotonic() + PATIENCE_SECONDS
    ok(admin.post("/v1/queues/held/move", json={"all": True, "to": "orders"}))
    taken = [f"queues/{name}" for name in ("orders", "invoices", "bulk", "scripted", "parked")]
    taken.append("stores/archive")
    while True:
        for place in taken:
            while held := native_roles.receive(stage, admin, place, max=250, leaseMs=60_000):
                native_roles.acknowledge(stage, admin, place, held)
        places = ["queues/inbox", "queues/pushed", *taken]
        left = sum(ok(admin.get(f"/v1/{place}")).json()["depth"] for place in places)
        if not left or time.monotonic() > end:
            return left
        time.sleep(0.05)


def play(stage: Stage, seconds: float) -> list[list[Sample]]:
    threads = [threading.Thread(target=stage.play, args=part, daemon=True) for part in CAST.items()]
    for thread in threads:
        thread.start()
    lives: list[list[Sample]] = []
    try:
        for length in plan_lives(seconds):
            if lives:
                stage.crash()
            lives.append(watch(stage, length))
            print(f"life {len(lives)} has ended; {stage.ledger.confirmed:,} copies", flush=True)
            if stage.ledger.faults:
                return lives
        # On a slow machine, a short run goes on until every role has had a turn.
        end = time.monotonic() + PATIENCE_SECONDS
        while idle_roles(stage) and not stage.ledger.faults and time.monotonic() < end:
            time.sleep(SAMPLE_SECONDS)
    finally:
        stage.ending.set()
    for thread in threads:
        thread.join()
    return lives


def idle_roles(stage: Stage) -> list[str]:
    return [name for name in ["push", *(role.__name__ for role in CAST)] if not stage.steps[name]]


def judge(stage: Stage, lives: list[list[Sample]], sanitized: bool) -> list[Verdict]:
    ledger = stage.ledger
    if ledger.faults:
        return [Verdict(False, fault) for fault in ledger.faults[:10]]
    left = drain(stage)
    lost = sorted(ledger.owed())
    found = [Verdict(False, fault) for fault in ledger.faults[:10]]
    found += [
        Verdict(not idle_roles(stage), f"steps: {dict(stage.steps)}"),
        Verdict(not left, f"{left} messages could not be drained"),
        Verdict(
            not lost and not ledger.faults,
            f"{len(lost)} lost of {ledger.confirmed:,} confirmed copies"
            f" ({ledger.confirmed_bytes / MIB:,.0f} MiB), with {stage.parked} parked"
            f" and {len(lives) - 1} kills {lost[:10] or ''}",
        ),
        verdicts.disk_is_in_proportion([sample for life in lives for sample in life]),
    ]
    for life in lives:
        if life and life[-1].age_seconds >= JUDGED_LIFE_SECONDS:
            found += [verdicts.every_thread_has_run(life), verdicts.descriptors_are_flat(life)]
            if not sanitized:
                found.append(verdicts.memory_is_flat(life))
    return found


def save(lives: list[list[Sample]], path: Path) -> None:
    with path.open("w") as file:
        rows = [(number, *astuple(each)) for number, life in enumerate(lives, 1) for each in life]
        csv.writer(file).writerows([("life", *(field.name for field in fields(Sample))), *rows])


def soak(directory: Path, seconds: float) -> list[Verdict]:
    # The logs are kept short so that they are full, and no longer grow, after the warm-up.
    stage = Stage(Server(directory, ["--log-entries", 500]))
    server = stage.server
    server.start()
    try:
        with Receiver(partial(native_roles.answer_push, stage)) as receiver:
            stage.furnish(receiver.url)
            lives = play(stage, seconds)
            save(lives, directory / "samples.csv")
            assert server.process
            # A sanitizer keeps freed memory for a while, and looks for leaks itself at the stop.
            sanitized = "san.so" in Path(f"/proc/{server.process.pid}/maps").read_text()
            found = judge(stage, lives, sanitized)
            server.stop()
            return found
    finally:
        if server.process:
            server.process.kill()


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("minutes", type=float, nargs="?", default=20)
    # By default beside the binary, since /tmp may be memory.
    parser.add_argument("--directory", default=BINARY.parent, help="where to make the run's own")
    arguments = parser.parse_args()
    minutes = arguments.minutes
    directory = Path(tempfile.mkdtemp(prefix="soak-", dir=arguments.directory))
    print(f"The server's log and the samples go to {directory}", flush=True)
    found = soak(directory, minutes * 60)
    for verdict in found:
        print("ok    " if verdict.holds else "FAILED", verdict.text)
    if not all(verdict.holds for verdict in found):
        return 1
    if max(plan_lives(minutes * 60)) < JUDGED_LIFE_SECONDS:
        print("The run was too short to judge memory and descriptors.")
    shutil.rmtree(directory / "data")
    return 0


if __name__ == "__main__":
    sys.exit(main())
