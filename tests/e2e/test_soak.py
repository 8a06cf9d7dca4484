"""A few seconds of the soak, and that each of its verdicts can fail."""

import subprocess
import sys
import time
from dataclasses import replace

import pytest

from harness import BINARY, ROOT, environment

sys.path.append(str(ROOT / "tests/soak"))

import verdicts
from ledger import Ledger
from verdicts import MIB, Sample

STEADY = Sample(0, 50 * MIB, 40, 200 * MIB, 25 * MIB, " ".join(verdicts.THREADS))


def test_a_short_soak_passes(tmp_path):
    command = [sys.executable, "-B", ROOT / "tests/soak/soak.py", "0.1", "--directory", tmp_path]
    env = environment({"HOLDFAST_BINARY": str(BINARY), "PYTHONPATH": str(ROOT / "tests/e2e")})
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("judge", "figure", "leak"),
    [
        (verdicts.memory_is_flat, "memory_bytes", 10_000),
        (verdicts.descriptors_are_flat, "descriptors", 0.05),
        (verdicts.disk_is_in_proportion, "disk_bytes", MIB),
    ],
)
def test_a_leak_fails_its_verdict(judge, figure, leak):
    def life(leak):
        levels = (getattr(STEADY, figure) * (1 + n % 5 / 10) + n * leak for n in range(960))
        return [replace(STEADY, **{figure: level}) for level in levels]

    assert judge(life(0)).holds
    assert not judge(life(leak)).holds


def test_the_ledger_owes_what_is_confirmed_until_it_may_be_acknowledged():
    ledger = Ledger()
    body, unconfirmed = ledger.issue(10), ledger.issue(10)
    with ledger.sending(["q"], [body]):
        pass
    with pytest.raises(ConnectionError), ledger.sending(["q"], [unconfirmed]):
        raise ConnectionError
    copy = ledger.delivered("q", body, time.monotonic())
    assert list(ledger.owed()) == [copy]
    ledger.offer([copy])
    assert not ledger.owed()
    ledger.retract([copy])
    assert list(ledger.owed()) == [copy]
    assert not ledger.faults


def test_the_ledger_notices_what_must_not_be_delivered():
    ledger = Ledger()
    acknowledged, rolled_back, damaged = (ledger.issue(10) for _ in range(3))
    ledger.settle([ledger.delivered("q", acknowledged, time.monotonic())])
    ledger.forbid(["q"], rolled_back)
    for body in (acknowledged, rolled_back, damaged[:-1]):
        ledger.delivered("q", body, time.monotonic() + 1)
    assert len(ledger.faults) == 3
