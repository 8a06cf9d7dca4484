"""What several nodes on one database do while nothing fails but a node."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import permutations
from random import Random
from threading import Event

import pytest

from cluster import Cluster, start_together
from harness import holdfast, wait_until
from jms import TRANSACTED, Jms, rest, take, throws
from native import Queue, answer, new_tenant, refused
from postgres import Postgres
from pushing import Listener, drained, send

MIB = 1 << 20


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres):
    with Cluster(tmp_path_factory.mktemp("cluster"), postgres) as shared:
        shared.grow(3)
        yield shared


def serve(url, tmp_path, status):
    """What a node that does not start says."""
    flags = ["--data", tmp_path, "--http", "127.0.0.1:0", "--advertise", "http://127.0.0.1"]
    return holdfast("serve", *flags, env={"HOLDFAST_POSTGRES": url}, status=status).stderr.decode()


def test_users_and_tokens_hold_on_every_node_at_once(cluster):
    for here, there in permutations(cluster.nodes, 2):
        user = here.add_user(["read"])
        elsewhere = there.client(*user.auth)
        assert answer(elsewhere.get("/v1/me"))["roles"] == ["read"]

        token = {"Authorization": f"Bearer {answer(user.post('/v1/tokens'), 201)['token']}"}
        answer(there.client(None).get("/v1/queues", headers=token))
        answer(here.client(None).delete("/v1/tokens/current", headers=token), 204)
        for path in ("/v1/me", "/v1/queues"):
            refused(there.client(None).get(path, headers=token), 401, "invalid-token")

        answer(here.admin.delete(f"/v1/users/{user.auth[0]}"), 204)
        for path in ("/v1/me", "/v1/queues"):
            refused(elsewhere.get(path), 401, "wrong-credentials")


def test_saps_csrf_token_holds_on_every_node(cluster):
    fetch = {"X-CSRF-Token": "Fetch"}
    replies = [node.admin.get("/", headers=fetch) for node in cluster.nodes]
    assert len({reply.headers["X-CSRF-Token"] for reply in replies}) == 1


def test_only_the_owner_pushes(cluster, receiver):
    queue = Queue.new(cluster.bystander())
    Listener.new(cluster.standby(), queue=queue.name, url=receiver.url, maxConcurrency=1)
    send(queue, *range(50))
    drained(queue)
    assert [int(body) for body in receiver.accepted()] == list(range(50))
    assert receiver.connection_count == 1


def test_a_damaged_body_is_never_delivered(start_cluster):
    cluster = start_cluster(2)
    queue = Queue.new(cluster.standby())
    damaged, sound = queue.send("easily found"), queue.send("sound")
    table = "holdfast.blobs_" + cluster.sql("SELECT max(id) FROM holdfast.segments")
    spoiled = "overlay(bytes PLACING 'E' FROM position('easily' IN bytes))"
    cluster.sql(f"UPDATE {table} SET bytes = {spoiled} WHERE position('easily' IN bytes) > 0")
    cluster.owner().stop()  # It has the body in its memory.
    assert queue.take()["id"] == sound
    assert [each["id"] for each in wait_until(queue.dead_letters.browse)] == [damaged]


def test_tenants_spread_over_the_nodes(start_cluster):
    cluster = start_cluster(2)
    first = cluster.nodes[0]
    tenants = ["default", *(new_tenant(first) for _ in range(5))]

    def call(node, tenant, method, path="", **options):
        headers = {"Holdfast-Tenant": tenant}
        return node.admin.request(method, f"/v1/queues/q{path}", headers=headers, **options)

    def await_shares(*wanted):
        def shares():
            owners = Counter(tenant["owner"] for tenant in cluster.status()["tenants"])
            return tuple(owners[node.url] for node in cluster.running())

        wait_until(lambda: shares() == wanted)
        for node in cluster.running():
            for tenant in tenants:
                assert call(node, tenant, "GET", "/messages").json()["messages"][0]["key"] == tenant

    for tenant in tenants:
        answer(call(first, tenant, "PUT"), 201)
        batch = {"messages": [{"body": "x", "key": tenant}]}
        answer(call(first, tenant, "POST", "/batch", json=batch), 201)
    await_shares(3, 3)
    cluster.grow(1)
    await_shares(2, 2, 2)
    first.stop()
    await_shares(3, 3)


def test_a_rolling_restart_refuses_no_request(start_cluster):
    """As behind a load balancer: a node is taken out of turn while it restarts."""
    cluster = start_cluster(3)
    name = cluster.nodes[0].add_queue()
    sent = Counter()

    def keep_sending(node, enough):
        queue = Queue(node.client(), name)
        while not enough.wait(0.002):
            queue.send()
            sent[node] += 1

    def await_sends(senders):
        goals = {node: sent[node] + 5 for node in senders}
        wait_until(lambda: all(sent[node] >= goals[node] or senders[node].done() for node in goals))

    for node in cluster.nodes:
        enough = Event()
        with ThreadPoolExecutor() as threads:
            others = [other for other in cluster.nodes if other is not node]
            senders = {other: threads.submit(keep_sending, other, enough) for other in others}
            try:
                await_sends(senders)
                node.stop()
                await_sends(senders)
                node.start()
                await_sends(senders)
            finally:
                enough.set()
        for sender in senders.values():
            sender.result()
    assert Queue(cluster.nodes[0].admin, name).info()["depth"] == sent.total()


@pytest.mark.parametrize("dialled", [Cluster.owner, Cluster.bystander])
def test_a_jms_failover_client_carries_on(start_cluster, jvm, dialled):
    cluster = start_cluster(3, lease="2s")
    first = dialled(cluster)
    queue, target = Queue.new(first), Queue.new(first)
    urls = ",".join(node.amqp_url for node in sorted(cluster.nodes, key=lambda n: n is not first))
    url = f"failover:({urls})?failover.maxReconnectDelay=50"
    with closing(Jms(jvm, first)) as jms:
        plain, session = jms.session(url=url), jms.session(TRANSACTED, url=url)
        producer, consumer = plain.producer(queue), session.consumer(queue)
        producer.send(plain.text("before", HoldfastIdempotencyKey="before"))
        session.send(target, take(consumer))

        cluster.owner().kill()
        producer.send(plain.text("after", HoldfastIdempotencyKey="after"))
        with throws("TransactionRolledBackException"):
            session.commit()
        for _ in range(2):
            session.send(target, take(consumer))
            session.commit()
        assert rest(plain.consumer(target)) == ["before", "after"]


def test_a_standby_follows_through_compaction_and_the_database_stays_small(start_cluster):
    cluster = start_cluster(2)
    owner, standby = cluster.nodes
    kept, passing = Queue.new(owner), Queue.new(owner)
    body = Random(0).randbytes(4 * MIB)

    def size():
        return int(cluster.sql("SELECT pg_database_size(current_database())"))

    empty, ids = size(), []
    for number in range(20):
        ids.append(kept.send(str(number)))
        for _ in range(4):
            answer(passing.post_raw(body), 201)
        answer(owner.admin.delete(passing.path, params={"force": "true"}), 204)
        passing.define()
    wait_until(lambda: size() - empty < 160 * MIB)

    wait_until(lambda: cluster.tenant()["lagBytes"] == 0)
    owner.stop()
    found = [(each["id"], each["body"]) for each in kept.seen_by(standby.admin).receive(max=99)]
    assert found == [(id, str(number)) for number, id in enumerate(ids)]
    assert passing.seen_by(standby.admin).info()["depth"] == 0


def test_nodes_may_start_at_once_on_an_empty_database(start_cluster):
    cluster = start_cluster(0)
    del cluster.env["HOLDFAST_ADMIN_PASSWORD"]
    nodes = [cluster.add() for _ in range(4)]
    for node in nodes:
        node.password = "not known yet"
    start_together(nodes)
    [file] = cluster.directory.glob("*/data/admin-password")
    for node in nodes:
        node.admin.auth = ("admin", file.read_text().strip())
    cluster.settle()
    token = answer(nodes[0].admin.post("/v1/tokens"), 201)["token"]
    for node in nodes:
        reply = node.client(None).get("/v1/tenants", headers={"Authorization": f"Bearer {token}"})
        assert [tenant["name"] for tenant in answer(reply)["tenants"]] == ["default"]


def test_a_database_that_does_not_sync_is_refused(tmp_path):
    with Postgres(fsync="off") as careless:
        assert "fsync" in serve(careless.url(), tmp_path, 4)


def test_a_newer_schema_is_refused(start_cluster, tmp_path):
    cluster = start_cluster(1)
    cluster.stop()
    cluster.sql("UPDATE holdfast.version SET schema = schema + 1")
    assert "use a newer Holdfast" in serve(cluster.url, tmp_path, 1)


def test_the_databases_password_is_never_told(start_cluster, tmp_path):
    cluster = start_cluster(1, wired=True)
    node, secret = cluster.nodes[0], cluster.postgres.password
    queue = Queue.new(node)
    cluster.wires[node].cut()
    told = [queue.post_raw().text]
    wait_until(lambda: queue.post_raw().ok)
    paths = ["/v1/cluster", "/v1/alerts", "/v1/overview", "/v1/audit", "/metrics"]
    told += [node.log(), *(node.admin.get(path).text for path in paths)]
    told.append(serve(cluster.postgres.url("missing"), tmp_path, 4))
    for unencoded in "%@/":
        told.append(
            serve(cluster.url.replace(secret, f"{secret}{unencoded}z{secret}"), tmp_path, 2)
        )
        assert "percent-encode" in told[-1]
    assert secret not in "".join(told)
