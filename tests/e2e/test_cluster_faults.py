"""Under load through every node, no fault of a node, a link or the database breaks a promise."""

import signal
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import product

import pytest

from cluster import Cluster
from harness import BINARY, unique_name, wait_until
from history import History
from native import Queue, answer, new_tenant, refused
from planting import planted
from postgres import USER, Postgres
from traffic import BATCH, KEYED, ORDERED, SETBACKS, TRANSACTION, Traffic, confirmed, drain
from wire import READY, Fate

# A loaded machine may make a node miss it. That is only one more fault.
LEASE = "2s"


def await_successor(cluster, node):
    """Asks another node, until the tenant has another owner."""
    other = next(each for each in cluster.running() if each is not node)
    wait_until(lambda: cluster.tenant(node=other).get("owner") not in (None, node.url))
    return [each for each in cluster.running() if each is not node]


def test_the_owner_is_killed(start_cluster):
    cluster = start_cluster(3, lease=LEASE)
    with Traffic(cluster) as traffic:
        for _ in range(2):
            traffic.flow()
            (owner := cluster.owner()).kill()
            traffic.flow()
            owner.start()
        traffic.flow()


def test_the_owner_is_frozen_past_its_lease(start_cluster):
    cluster = start_cluster(3, lease=LEASE)
    with Traffic(cluster) as traffic:
        traffic.flow()
        (owner := cluster.owner()).signal(signal.SIGSTOP)
        try:
            traffic.flow(*await_successor(cluster, owner))
        finally:
            owner.signal(signal.SIGCONT)
        traffic.flow()


def test_the_owners_link_is_silent_past_its_lease(start_cluster):
    cluster = start_cluster(3, lease=LEASE, wired=True)
    with Traffic(cluster) as traffic:
        traffic.flow()
        wire = cluster.wires[owner := cluster.owner()]
        wire.blackhole()
        traffic.flow(*await_successor(cluster, owner))
        wire.mend()
        traffic.flow()


def test_the_link_is_cut_in_the_middle_of_a_commit(start_cluster):
    cluster = start_cluster(3, lease=LEASE, wired=True)
    with Traffic(cluster) as traffic:
        for label, fate in product([KEYED, BATCH, TRANSACTION], [Fate.LOST, Fate.UNANSWERED]):
            traffic.flow()
            cluster.trap(label.encode(), fate).wait()
        traffic.flow()


def test_an_unknown_outcome_that_is_reported_as_a_failure_is_noticed(start_cluster, tmp_path):
    cluster = start_cluster(0, lease=LEASE)
    edits = {"HF_E_OUTCOME_UNKNOWN": "HF_E_UNAVAILABLE"}
    cluster.add(wired=True).binary = planted("holdfast", "src/http/reply.c", edits, tmp_path)
    cluster.start()
    with pytest.raises(AssertionError, match="failed but stored"), Traffic(cluster):
        cluster.trap(BATCH.encode(), Fate.UNANSWERED).wait()


def deliver_an_append_late(start_cluster, binary):
    """An append of the owner's is still in the network when another node takes over. It arrives
    after that node has shown the queue empty, and before that node has written anything: so only
    the epoch tells it from a rightful one. Returns what the checker finds."""
    cluster, history = start_cluster(0, lease=LEASE), History()
    owner, successor = cluster.add(wired=True), cluster.add_under_another_role()
    owner.binary = successor.binary = binary
    cluster.start()
    queue = Queue.new(owner)

    def send(node, message):
        with suppress(*SETBACKS), history.operation([message]):
            confirmed(queue.seen_by(node.admin).post("/batch", messages=[{"body": message.body}]))

    late = history.issue("<late>")
    trap = cluster.wires[owner].trap(late.body.encode(), Fate.HELD)
    with ThreadPoolExecutor() as threads:
        sending = threads.submit(send, owner, late)
        trap.wait()
        owner.kill()
        sending.result()

    seen = wait_until(queue.seen_by(successor.admin).get)  # A reply is true if it is a success.
    assert seen.json()["depth"] == 0
    history.absent(late)
    assert trap.release().endswith(READY), "the append did not run"
    send(successor, history.issue("<next>"))
    wait_until(lambda: drain(history, successor.admin, [queue.name]))
    return history.violations()


def test_a_deposed_owners_append_stores_nothing(start_cluster):
    assert deliver_an_append_late(start_cluster, BINARY) == []


def test_without_the_epoch_check_it_is_stored(start_cluster, tmp_path):
    edits = {"id = $1 and epoch = $2 and finish = $3": "id = $1 and finish = $3"}
    unfenced = planted("holdfast", "src/postgres/append.c", edits, tmp_path)
    [violation] = deliver_an_append_late(start_cluster, unfenced)
    assert violation.startswith("failed but stored")


@pytest.fixture
def own_cluster(tmp_path):
    """On a database whose own setting would confirm a commit long before it is written."""
    with (
        Postgres(synchronous_commit="off", wal_writer_delay="10s") as postgres,
        Cluster(tmp_path, postgres, lease=LEASE) as cluster,
    ):
        yield cluster


def test_the_database_is_restarted(own_cluster):
    cluster, postgres = own_cluster, own_cluster.postgres
    cluster.grow(3)
    with Traffic(cluster) as traffic:
        for end in (postgres.crash, postgres.stop):
            traffic.flow()
            end()
            for node in cluster.nodes:
                reply = node.admin.post(f"/v1/queues/{ORDERED}/receive")
                answer(reply, 503)
                assert int(reply.headers["Retry-After"]) > 0
            postgres.start()
        traffic.flow()


def test_a_synchronous_standby_is_promoted(own_cluster):
    cluster, primary = own_cluster, own_cluster.postgres
    with Postgres(primary) as standby:
        cluster.url = primary.url(cluster.database, primary.port, standby.port)
        cluster.grow(3)
        wait_until(lambda: cluster.status().get("database") == {"synchronousStandby": True})
        with Traffic(cluster) as traffic:
            traffic.flow()
            # The primary dies with commits that its standby has never seen.
            standby.stop()
            wait_until(lambda: "SyncRep" in primary.sql("SELECT wait_event FROM pg_stat_activity"))
            primary.crash()
            standby.start()
            standby.promote()
            traffic.flow()
        wait_until(lambda: cluster.status().get("database") == {"synchronousStandby": False})
        cluster.stop()


def test_a_commit_whose_wait_for_the_standby_is_cancelled_is_not_confirmed(tmp_path):
    with Postgres() as postgres, Cluster(tmp_path, postgres) as cluster:
        cluster.grow(1)
        queue = Queue.new(cluster.nodes[0])

        def name_standbys(names):
            postgres.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
            postgres.sql("SELECT pg_reload_conf()")

        waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        name_standbys("absent")
        wait_until(lambda: postgres.sql(f"SELECT pid {waiting}"))
        with ThreadPoolExecutor() as threads:
            sending = threads.submit(queue.post_raw)
            cancel = f"SELECT pg_cancel_backend(pid) {waiting} AND query LIKE '%fence%'"
            wait_until(lambda: postgres.sql(cancel))
            refused(sending.result(), 503, "outcome-unknown")
        name_standbys("")


def test_a_change_to_the_registry_cannot_arrive_after_it_was_given_up(start_cluster):
    cluster = start_cluster(1, wired=True)
    [node], name = cluster.nodes, unique_name("late")
    trap = cluster.wires[node].trap(f"tenant/{name}".encode(), Fate.DETACHED)
    refused(node.admin.put(f"/v1/tenants/{name}"), 503, "outcome-unknown")
    wait_until(lambda: node.admin.get("/v1/tenants").ok)
    assert trap.release().endswith(READY), "the append did not run"
    new_tenant(node)  # It reads the system journal to its end first.
    assert name not in [each["name"] for each in answer(node.admin.get("/v1/tenants"))["tenants"]]


def test_a_node_serves_while_the_database_is_slow_to_make_a_tenant(start_cluster):
    cluster = start_cluster(1, wired=True)
    [node], name = cluster.nodes, unique_name("slow")
    queue = Queue.new(node)
    trap = cluster.wires[node].trap(f"tenants/{name}.".encode(), Fate.HELD)
    with ThreadPoolExecutor() as pool:
        making = pool.submit(node.client().put, f"/v1/tenants/{name}")
        trap.wait()
        sent = queue.send()
        assert queue.take()["id"] == sent
        assert not making.done()
        trap.release()
        assert answer(making.result(), 201)["serving"]


@pytest.mark.parametrize("fate", [Fate.HELD, Fate.UNFINISHED])
def test_a_node_serves_while_a_commit_is_not_fully_answered(start_cluster, fate):
    cluster = start_cluster(1, wired=True)
    [node] = cluster.nodes
    queue = Queue.new(node)
    queue.send("first")  # Its statement is now prepared, so the loop sends the next itself.
    trap = cluster.trap(b"<slow>", fate)
    with ThreadPoolExecutor() as threads:
        sending = threads.submit(queue.seen_by(node.client()).send, "<slow>")
        try:
            trap.wait()
            for _ in range(10):
                answer(node.admin.get("/v1/me"))
                assert not wait([sending], timeout=0.02).done
        finally:
            trap.release()
        sending.result()
    assert [each["body"] for each in queue.receive(max=9)] == ["first", "<slow>"]


def test_a_node_without_connections_stands_aside(start_cluster):
    cluster = start_cluster(0, lease=LEASE)
    role, password = unique_name("role"), cluster.postgres.password
    other = cluster.add()
    cluster.sql(f"""CREATE ROLE "{role}" LOGIN IN ROLE {USER} PASSWORD '{password}'""")
    other.start()
    other.stop()
    cluster.url = cluster.url.replace(f"//{USER}:", f"//{role}:")
    (starved := cluster.add()).start()
    queue = Queue.new(starved).seen_by(other.admin)
    cluster.start()

    cluster.sql(f'ALTER ROLE "{role}" NOLOGIN')
    lease_holder = "query LIKE '%holdfast.nodes%' OR query LIKE '%holdfast.placements%'"
    sessions = f"FROM pg_stat_activity WHERE usename = '{role}' AND NOT ({lease_holder})"
    cluster.sql(f"SELECT pg_terminate_backend(pid) {sessions}")
    wait_until(lambda: queue.post_raw().ok and cluster.tenant(node=other)["owner"] == other.url)
    cluster.sql(f'ALTER ROLE "{role}" LOGIN')


def test_a_standby_that_met_damage_takes_over_once_that_is_compacted(start_cluster):
    cluster = start_cluster(2)
    owner, standby = cluster.owner(), cluster.standby()
    queue = Queue.new(owner)
    standby.signal(signal.SIGSTOP)
    try:
        kept = queue.send()
        segment = cluster.sql("SELECT max(id) FROM holdfast.segments WHERE journal > 1")
        table = f"holdfast.batches_{segment}"
        cluster.sql(
            f"UPDATE {table} SET records = '' WHERE start = (SELECT max(start) FROM {table})"
        )
    finally:
        standby.signal(signal.SIGCONT)
    wait_until(lambda: "is stopped" in standby.log() and not cluster.tenant()["standby"])

    filler = Queue.new(owner)
    while cluster.sql(f"SELECT to_regclass('{table}')"):
        answer(filler.post_raw(bytes(1 << 21)), 201)
        filler.bulk("purge", all=True)
    owner.kill()
    cluster.sql(f"DELETE FROM holdfast.nodes WHERE url = '{owner.url}'")  # Spares a long lease.
    assert queue.seen_by(standby.admin).take()["id"] == kept
