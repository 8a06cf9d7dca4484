"""A fast writer empties a segment that it has passed, and fills it again in place of a new one."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from random import Random

import pytest

from harness import holdfast, wait_until
from native import Queue, answer, body_of
from postgres import programs
from traffic import SETBACKS
from wire import Fate

MIB = 1024 * 1024
BODY = Random(0).randbytes(8 * MIB)
TENANT = "(SELECT {} FROM holdfast.journals WHERE path LIKE 'tenants/%')"


def segments(cluster):
    """The tenant's ids, in order, each with its start."""
    rows = cluster.sql(
        f"SELECT id, start FROM holdfast.segments WHERE journal = {TENANT.format('id')} ORDER BY 2"
    )
    return dict(map(int, row.split("|")) for row in rows.splitlines())


def last_segment(cluster):
    return list(segments(cluster))[-1]


class Writer:
    def __init__(self, cluster, node):
        self.cluster, self.queue = cluster, Queue.new(node)

    def pass_through(self):
        answer(self.queue.post_raw(BODY), 201)
        answer(self.queue.client.delete(self.queue.path, params={"force": "true"}), 204)
        self.queue.define()

    def write_until(self, condition):
        wait_until(lambda: self.pass_through() or condition(), timeout=120)

    def write_into_a_reused_segment(self, meanwhile=lambda: None):
        first_starts = {}

        def is_last_reused():
            meanwhile()
            found = segments(self.cluster)
            first_starts.update(found | first_starts)
            last, start = found.popitem()
            return first_starts[last] != start

        self.write_until(is_last_reused)


@contextmanager
def session(cluster, statements):
    """What they have taken is held until the block ends."""
    command = [programs() / "psql", "--no-psqlrc", "--quiet", "--tuples-only", cluster.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as psql:
        psql.stdin.write(f"{statements}; SELECT 'done';\n".encode())
        psql.stdin.flush()
        assert any(b"done" in line for line in psql.stdout)
        yield


def test_bodies_in_a_reused_segment_are_whole(start_cluster):
    cluster = start_cluster(2)
    owner, standby = cluster.owner(), cluster.standby()
    kept, bodies = Queue.new(owner), []

    def keep_one():
        bodies.append(Random(len(bodies)).randbytes(20_000))
        answer(kept.post_raw(bodies[-1]), 201)

    Writer(cluster, owner).write_into_a_reused_segment(keep_one)
    owner.stop()
    found = kept.seen_by(standby.admin).receive(max=len(bodies) + 1)
    assert [body_of(message) for message in found] == bodies
    holdfast("check", env={"HOLDFAST_POSTGRES": cluster.url})


def test_a_long_transaction_does_not_make_a_reused_segment_grow_for_ever(start_cluster):
    cluster = start_cluster(1)
    writer = Writer(cluster, cluster.owner())
    with session(cluster, "BEGIN ISOLATION LEVEL REPEATABLE READ"):
        writer.write_into_a_reused_segment()
        largest = "SELECT max(pg_relation_size(oid)) FROM pg_class"
        for _ in range(40):
            writer.pass_through()
            assert int(cluster.sql(largest)) < 96 * MIB  # Two segments, and not three.


def test_a_pinned_journal_has_no_segment_emptied(start_cluster):
    cluster = start_cluster(1)
    writer = Writer(cluster, cluster.owner())
    writer.write_into_a_reused_segment()
    with pin(cluster):
        pinned = last_segment(cluster)
        count = f"SELECT count(*) FROM holdfast.blobs_{pinned}"
        pieces, start = int(cluster.sql(count)), segments(cluster)[pinned]
        writer.write_until(lambda: len([s for s in segments(cluster).values() if s > start]) > 2)
        assert segments(cluster)[pinned] == start
        assert int(cluster.sql(count)) >= pieces > 0


def pin(cluster):
    """As a backup does."""
    journal = TENANT.format("id::int")
    return session(cluster, f"SELECT pg_advisory_lock_shared(hashtext('holdfast'), {journal})")


@pytest.mark.parametrize("statement", [b"delete from holdfast.blobs_", b"holdfast.drop_segment("])
def test_a_thawed_owner_spares_a_segment_that_its_successor_has_reused(start_cluster, statement):
    cluster = start_cluster(0, lease="4s")
    owner, successor = cluster.add(wired=True), cluster.add_under_another_role()
    cluster.start()
    writer, trap = Writer(cluster, owner), cluster.trap(statement, Fate.HELD)

    def write():
        with suppress(*SETBACKS, AssertionError):
            writer.write_until(trap.sprung.is_set)

    with ThreadPoolExecutor() as threads:
        threads.submit(write)
        wait_until(trap.sprung.is_set, timeout=120)
        owner.signal(signal.SIGSTOP)
        try:
            with pin(cluster):  # Until the successor is fast enough to want a spare.
                doomed = next(iter(segments(cluster)))
                wait_until(lambda: cluster.tenant(node=successor).get("owner") == successor.url)
                heir = Writer(cluster, successor)
                heir.write_until(lambda: has_just_filled_a_large_segment(cluster))
            heir.write_until(lambda: last_segment(cluster) == doomed)
            kept = Queue.new(successor)
            answer(kept.post_raw(b"kept"), 201)
            assert trap.release(), "the statement was not prepared"
        finally:
            owner.signal(signal.SIGCONT)
    cluster.stop()
    holdfast("check", env={"HOLDFAST_POSTGRES": cluster.url})
    successor.start()
    assert body_of(kept.seen_by(successor.admin).take()) == b"kept"


def has_just_filled_a_large_segment(cluster):
    *_, before, last = 0, *segments(cluster).values()
    return last - before >= 32 * MIB


def test_a_standby_takes_no_segment_for_damaged_that_was_emptied_as_it_read(start_cluster):
    cluster = start_cluster(1)
    writer = Writer(cluster, cluster.owner())
    writer.write_into_a_reused_segment()
    read, start = segments(cluster).popitem()
    writer.write_until(lambda: int(cluster.sql(f"SELECT {TENANT.format('start')}")) >= start)

    standby = cluster.add(wired=True)
    trap = cluster.trap(f"epoch from holdfast.batches_{read} ".encode(), Fate.HELD)
    standby.start()
    trap.wait()
    writer.write_until(lambda: segments(cluster)[read] != start)
    trap.release()
    wait_until(lambda: cluster.tenant().get("lagBytes") == 0)
    assert "damaged" not in standby.log()
