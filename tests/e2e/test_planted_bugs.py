"""The simulator must notice the faults that have cost other brokers messages."""

import re
import subprocess

import pytest

from planting import planted

END_THE_BATCH = """
    hf_commit *commit = &tenant_of(transaction)->journal->commit;
    commit->usual_write_us = INT32_MAX; /* So that the writer's thread takes the batch. */
    for (int look = 0; look < 2 && commit->open.dirty && !commit->busy; look++) {
        hf_task_cancel(&commit->flush);
        commit->flush.run(&commit->flush);
    }
"""

LIVE_BYTES = "uint64_t hf_spans_live_before(const hf_spans *spans, uint64_t horizon)\n{"
LOST = "a recovery has left"

# Name: the file, what to replace in it with what, and what the simulator must then say.
BUGS = {
    "no sync": (
        "src/journal/segments.c",
        {"            !disk->sync(disk, file->file, err))": "false)"},
        f"{LOST}|is stopped|does not open",
    ),
    "no directory sync": (
        "src/journal/segments.c",
        {"if (segments->disk->sync_directory(segments->disk, segments->path, err))": "if (true)"},
        "is stopped|does not open",
    ),
    "confirming early": (
        "src/journal/commit.c",
        {"commit->busy && commit->marker.record_bytes > 0": "false"},
        LOST,
    ),
    "dropping a live segment": (
        "src/journal/spans.c",
        {LIVE_BYTES: f"{LIVE_BYTES}\n    return 0;"},
        f"{LOST}|is stopped|has changed|has become|is lost",
    ),
    "a transaction in two batches": (
        "src/core/transaction.c",
        {
            '"core/clients.h"\n': '"core/clients.h"\n#include "journal/internal.h"\n',
            "    hf_plan_store(plan);\n": f"    hf_plan_store(plan);\n{END_THE_BATCH}",
        },
        LOST,
    ),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_simulator_catches(bug, tmp_path):
    path, edits, symptoms = BUGS[bug]
    program = planted("tests/simulate", path, edits, tmp_path)
    result = subprocess.run([program], capture_output=True, text=True, timeout=300)
    assert result.returncode == 1, result.stdout + result.stderr
    assert re.search(f"broken promise: .*({symptoms})", result.stderr), result.stderr
