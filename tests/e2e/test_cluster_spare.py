"""A fast writer empties a segment that it has passed, and fills it again in place of a new one."""

import signal
import struct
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

    def write_despite_setbacks_until(self, condition):
        def attempt():
            with suppress(*SETBACKS, AssertionError):
                self.queue.client.put(self.queue.path, json={})
                self.pass_through()
            return condition()

        wait_until(attempt, timeout=120)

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


def test_a_segment_is_passed_as_soon_as_the_next_has_begun(start_cluster):
    """Or it may be emptied too late to be the next spare."""
    cluster = start_cluster(1)
    writer = Writer(cluster, cluster.owner())
    writer.write_into_a_reused_segment()

    def is_only_the_last_needed():
        return int(cluster.sql(f"SELECT {TENANT.format('start')}")) >= max(
            segments(cluster).values()
        )

    for _ in range(12):
        writer.pass_through()
        wait_until(is_only_the_last_needed)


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

    with ThreadPoolExecutor() as threads:
        threads.submit(writer.write_despite_setbacks_until, trap.sprung.is_set)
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


def test_a_reuse_that_arrives_late_hides_no_batch(start_cluster):
    cluster = start_cluster(0)
    node = cluster.add(wired=True)
    cluster.start()
    writer, kept = Writer(cluster, node), Queue.new(node)
    writer.write_into_a_reused_segment()
    # Only this statement binds three numbers that begin with the journal's id and its epoch.
    fence = [int(cluster.sql(f"SELECT {TENANT.format(it)}")) for it in ("id", "epoch")]
    binding = struct.pack(">5hiqiq", 3, 1, 1, 1, 3, 8, fence[0], 8, fence[1])
    trap = cluster.trap(binding, Fate.DETACHED)
    writer.write_despite_setbacks_until(trap.sprung.is_set)
    wait_until(lambda: kept.post_raw(b"before").ok)
    trap.release()
    answer(kept.post_raw(b"after"), 201)
    node.stop()
    node.start()
    assert [body_of(message) for message in kept.receive(max=9)][-2:] == [b"before", b"after"]


def test_a_spare_that_has_its_rows_back_is_not_reused(start_cluster):
    """As on an asynchronous standby that was promoted before it heard of their deletion."""
    cluster = start_cluster(1)
    writer = Writer(cluster, cluster.owner())
    writer.write_into_a_reused_segment()

    def find_spare():
        writer.pass_through()
        first = next(iter(segments(cluster)))
        return cluster.sql(f"SELECT {first} WHERE NOT EXISTS (TABLE holdfast.batches_{first})")

    spare = int(wait_until(find_spare, timeout=120))
    start, last = segments(cluster)[spare], last_segment(cluster)
    cluster.sql(f"INSERT INTO holdfast.batches_{spare} VALUES ({start}, 0, '', '')")
    writer.write_despite_setbacks_until(lambda: last_segment(cluster) != last)
    stale = f"SELECT count(*) FROM holdfast.batches_{last_segment(cluster)} WHERE start = {start}"
    assert cluster.sql(stale) == "0"


def test_a_database_that_has_lost_the_copies_keeps_the_originals(start_cluster):
    cluster = start_cluster(0)
    node = cluster.add(wired=True)
    cluster.start()
    writer, kept = Writer(cluster, node), Queue.new(node)
    answer(kept.post_raw(b"kept"), 201)
    finish = int(cluster.sql(f"SELECT {TENANT.format('finish')}"))
    trap = cluster.trap(b"update holdfast.journals set start", Fate.HELD)
    writer.write_until(trap.sprung.is_set)

    first, *later = segments(cluster)
    cluster.sql(
        f"UPDATE holdfast.journals SET finish = {finish} WHERE id = {TENANT.format('id')};"
        f"DELETE FROM holdfast.batches_{first} WHERE start >= {finish};"
        f"DELETE FROM holdfast.blobs_{first} WHERE start >= {finish};"
        + "".join(f"SELECT holdfast.drop_segment({segment});" for segment in later)
    )
    epoch = cluster.sql(f"SELECT {TENANT.format('epoch')}")
    trap.release()
    moved = f"SELECT {TENANT.format(f'epoch <> {epoch} OR start > finish')}"
    wait_until(lambda: cluster.sql(moved) == "t")
    wait_until(lambda: kept.post_raw(b"next").ok)
    assert body_of(kept.take()) == b"kept"
