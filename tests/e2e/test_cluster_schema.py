"""How batches lie in a database's rows, and that each version of its schema opens whole.
tests/samples/make_schema.py makes a sample."""

import lzma
import subprocess
from pathlib import Path

import pytest

from cluster import Cluster
from harness import ROOT
from native import Queue
from postgres import Postgres, programs
from test_backup_cluster import check
from test_cluster import serve

PIECE_BYTES = 8000
SAMPLES = sorted((ROOT / "tests/samples").glob("schema-*.sql.xz"))
SAMPLE_PASSWORD = "the sample's admin"
SAMPLE_BODIES = [f"order {number}" for number in range(500)]


def load(cluster, sample):
    command = [programs() / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", cluster.url]
    dump = lzma.decompress(sample.read_bytes())
    subprocess.run(command, input=dump, stdout=subprocess.DEVNULL, check=True)
    cluster.env["HOLDFAST_ADMIN_PASSWORD"] = SAMPLE_PASSWORD


def version(cluster):
    return cluster.sql("SELECT schema FROM holdfast.version")


def batches(cluster):
    return "holdfast.batches_" + cluster.sql("SELECT max(id) FROM holdfast.segments")


def drain(queue):
    return [each["body"] for part in iter(lambda: queue.receive(max=500), []) for each in part]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_sample_opens_whole_and_takes_more(start_cluster, sample):
    cluster = start_cluster(0)
    load(cluster, sample)
    cluster.grow(2)
    owner, standby = cluster.owner(), cluster.standby()
    Queue(owner.admin, "orders").send_all([{"body": body} for body in SAMPLE_BODIES])
    owner.stop()
    assert "whole, with 1000 messages" in check(cluster.url)
    assert drain(Queue(standby.admin, "orders")) == SAMPLE_BODIES * 2
    assert version(cluster) == version(start_cluster(1))


def test_the_present_version_has_a_sample(start_cluster):
    assert f"schema-{version(start_cluster(1))}.sql.xz" in [path.name for path in SAMPLES]


def test_a_schema_is_upgraded_only_without_older_nodes_and_shuts_them_out(start_cluster, tmp_path):
    cluster = start_cluster(0)
    load(cluster, SAMPLES[0])
    join = (
        "INSERT INTO holdfast.nodes (id, url, fingerprint, version, key, expires) "
        "VALUES (1, '', '', '', '', now() + '1 hour') ON CONFLICT DO NOTHING"
    )
    cluster.sql(join)
    assert "stop them all" in serve(cluster.url, tmp_path, 1)
    assert "whole, with 500 messages" in check(cluster.url)
    assert version(cluster) == "1"

    cluster.sql("UPDATE holdfast.nodes SET expires = now()")
    cluster.grow(1)
    with pytest.raises(AssertionError, match='column "schema"'):
        cluster.sql(join)


def test_records_that_end_at_or_around_a_pieces_end_are_whole(start_cluster):
    cluster = start_cluster(2)
    owner, standby = cluster.owner(), cluster.standby()
    queue, table = Queue.new(owner), batches(cluster)
    sent = ["x" * 20_000]  # From here on, every offset is as long.
    queue.send(sent[0])

    def send(count, last_key_bytes):
        """Gives the size of the batch's records."""
        keys = ["k" * 900] * count + ["k" * last_key_bytes]
        bodies = [str(len(sent) + number) for number in range(len(keys))]
        queue.send_all([{"body": b, "key": key} for b, key in zip(bodies, keys, strict=True)])
        sent.extend(bodies)
        last = f"SELECT max(start) FROM {table} WHERE epoch <> 0"
        return int(cluster.sql(f"SELECT sum(length(records)) FROM {table} WHERE start >= ({last})"))

    for pieces, count in (1, 8), (2, 16):
        for size in range(pieces * PIECE_BYTES - 1, pieces * PIECE_BYTES + 2):
            # A record of the node's own may ride in either batch.
            assert any(send(count, size + 200 - send(count, 200)) == size for _ in range(5))
    assert f"whole, with {len(sent)} messages" in check(cluster.url)
    owner.stop()
    assert drain(queue.seen_by(standby.admin)) == sent


@pytest.mark.parametrize("piece", [0, 1, 2])
def test_a_missing_piece_of_records_is_damage_to_its_batch_alone(start_cluster, piece):
    cluster = start_cluster(1)
    queue, table = Queue.new(cluster.nodes[0]), batches(cluster)
    before, after = [f"before {n}" for n in range(300)], [f"after {n}" for n in range(300)]
    for bodies in before, SAMPLE_BODIES, after:
        queue.send_all([{"body": body} for body in bodies])
    cluster.stop()
    starts = f"SELECT start FROM {table} WHERE epoch <> 0 AND length(records) = {PIECE_BYTES}"
    _, middle, _ = sorted(map(int, cluster.sql(starts).split()))
    lost = f"DELETE FROM {table} WHERE start = {middle + piece * PIECE_BYTES} RETURNING 1"
    assert cluster.sql(lost) == "1"

    assert "DAMAGED" in check(cluster.url, status=1)
    check(cluster.url, "--repair")
    cluster.start()
    assert drain(queue) == before + after


def test_a_corrupt_page_of_records_spares_the_batch_before_it(tmp_path):
    with Postgres() as postgres, Cluster(tmp_path, postgres) as cluster:
        cluster.grow(1)
        queue, table = Queue.new(cluster.nodes[0]), batches(cluster)
        for key in "before", "lost", "after":
            queue.send_all([{"body": key, "key": key}] * 400)
        cluster.stop()
        file, page = cluster.sql(
            f"SELECT current_setting('data_directory') || '/' || pg_relation_filepath('{table}'), "
            f"(ctid::text::point)[0] FROM {table} "
            "WHERE epoch <> 0 AND position('lost' IN records) > 0"
        ).split("|")
        postgres.stop()
        with Path(file).open("r+b") as pages:
            pages.seek(int(page) * 8192)
            pages.write(b"\xff" * 24)
        postgres.start()

        assert "invalid page" in check(cluster.url, status=1)
        check(cluster.url, "--repair")
        cluster.start()
        assert drain(queue) == ["before"] * 400 + ["after"] * 400
