"""Topics, subscriptions, publishing, and the quotas on them."""

import pytest

from harness import unique_name
from native import (
    Queue,
    Topic,
    answer,
    audit,
    conformance,  # noqa: F401
    crash,
    invalid,
    new_tenant,
    pages,
    refused,
)


@pytest.fixture
def root():
    """The first level of a test's own topics."""
    return unique_name("topic")


def put_subscription(client, name, topic, client_id=None, **fields):
    path, query = f"/v1/subscriptions/{name}", {"clientId": client_id}
    return client.put(path, params=query, json={"topic": topic, **fields})


def subscribe(client, topic, name=None, **fields):
    """The queue of a new subscription."""
    made = answer(put_subscription(client, name or unique_name(), topic, **fields), 201)
    return Queue(client, made["queue"])


def in_new_tenant(server):
    client = server.client()
    client.headers["Holdfast-Tenant"] = new_tenant(server)
    return client


def test_a_topics_life(server, root):
    topic = Topic(server.admin, f"{root}/Zürich & co/100%")
    refused(topic.get(), 404, "no-such-topic")
    made = answer(server.admin.put(topic.path), 201)
    policy = {"dedupWindowMs": 600_000, "maxMessageBytes": 16 << 20, "sendEnabled": True}
    assert made == {
        "name": topic.name,
        "declared": True,
        "policy": policy | {"compress": False, "description": ""},
        "arrived": 0,
        "subscriptionCount": 0,
        "subscriptions": [],
    }
    assert topic.info() == answer(server.admin.put(topic.path, json=made["policy"])) == made
    assert answer(topic.post_raw(), 201)["copies"] == 0
    assert topic.info()["arrived"] == 1

    topic.seen_by(server.add_user(["activate"])).patch(sendEnabled=False)
    refused(topic.post_raw(), 409, "send-disabled")
    invalid(server.admin.patch(topic.path, json={"leaseMs": 5}), "leaseMs")
    answer(server.admin.delete(topic.path), 204)
    refused(topic.get(), 404, "no-such-topic")
    actions = [entry["action"] for entry in audit(server.admin, destination=topic.name)]
    assert (actions[0], actions[-2:]) == ("delete-topic", ["change-topic", "create-topic"])
    assert audit(server.admin, action="delete-topic", destination=topic.name)


def test_topics_are_listed_by_prefix_in_pages(server, root):
    names = [f"{root}/{end}" for end in ("a", "aé", "b", "bé", "bü", "c")]
    for name in names:
        Topic(server.admin, name).define()
    subscribe(server.admin, f"{root}/bé")
    found = pages(server.admin, "/v1/topics", "topics", prefix=f"{root}/b", limit=2)
    counts = [[(topic["name"], topic["subscriptionCount"]) for topic in page] for page in found]
    assert counts == [[(names[2], 0), (names[3], 1)], [(names[4], 0)]]


def test_each_matching_subscription_gets_a_copy(server, root):
    exact, one, any_depth, other = (
        subscribe(server.admin, f"{root}/{end}") for end in ("eu/de", "+/de", "#", "+")
    )
    picky = subscribe(server.admin, f"{root}/#", selector="total > 10")
    topic = Topic(server.admin, f"{root}/eu/de")
    assert answer(topic.post_raw(b"first", {"Content-Type": "text/plain"}), 201)["copies"] == 3
    batch = [{"body": "big", "properties": {"total": 11}}, {"body": "small"}]
    published = answer(topic.post("/batch", messages=batch), 201)
    assert (len(published["ids"]), published["copies"]) == (2, 7)

    copies = [queue.take() for queue in (exact, one, any_depth)]
    assert {(copy["body"], copy["topic"]) for copy in copies} == {("first", topic.name)}
    assert len({copy["id"] for copy in copies}) == 3
    assert len({copy["messageId"] for copy in copies}) == 1
    assert exact.get(f"/messages/{copies[0]['id']}/body").headers["Holdfast-Topic"] == topic.name
    assert [message["body"] for message in picky.receive(max=9)] == ["big"]
    assert other.info()["depth"] == 0

    shown = topic.info()
    assert (shown["declared"], shown["subscriptionCount"], "policy" in shown) == (False, 4, False)
    depths = {each["queue"]: each["depth"] for each in shown["subscriptions"]}
    assert depths == {exact.name: 3, one.name: 3, any_depth.name: 3, picky.name: 1}


def test_an_unheard_of_topic_is_taken_for_a_typo(server, root):
    subscribe(server.admin, f"{root}/orders")
    typo = Topic(server.admin, f"{root}/odrers")
    refused(typo.post_raw(), 404, "no-such-topic", "odrers")
    refused(typo.post("/batch", messages=[{"body": ""}]), 404, "no-such-topic")
    invalid(Topic(server.admin, f"{root}/#").post_raw(), "#")


def test_a_repeat_reaches_nobody(server, root):
    queue, topic = subscribe(server.admin, root), Topic(server.admin, root)
    first = answer(topic.post_raw(headers={"Idempotency-Key": "k"}), 201)
    again = answer(topic.post_raw(headers={"Idempotency-Key": "k"}))
    assert again == {"id": first["id"], "copies": 0, "duplicate": True}
    assert queue.info()["depth"] == 1


def test_one_full_queue_refuses_the_whole_publication(server, root):
    roomy, full = subscribe(server.admin, root), subscribe(server.admin, root)
    full.patch(maxDepth=1)
    reply = Topic(server.admin, root).post("/batch", messages=[{"body": "a"}, {"body": "b"}])
    refused(reply, 503, "queue-full", full.name)
    assert roomy.info()["depth"] == full.info()["depth"] == 0


def test_a_large_batch_is_published(server, root):
    queue = subscribe(server.admin, root)
    reply = Topic(server.admin, root).post("/batch", messages=[{"body": "x" * 1000}] * 400)
    assert answer(reply, 201)["copies"] == queue.info()["depth"] == 400


def test_a_subscriptions_life(start_server):
    server = start_server()
    path, queue = "/v1/subscriptions/billing", Queue(server.admin, "sub.billing")
    made = answer(put_subscription(server.admin, "billing", "orders/#"), 201)
    assert made == {
        "name": "billing",
        "topic": "orders/#",
        "noLocal": False,
        "durable": True,
        "queue": queue.name,
        "ownsQueue": True,
        "depth": 0,
        "consumers": 0,
    }
    assert (queue.info()["subscriptions"], queue.info()["subscriptionCount"]) == ([made], 1)
    Topic(server.admin, "orders").send("kept")
    changed = answer(put_subscription(server.admin, "billing", "orders/+", selector="a = 1"))
    assert changed == made | {"topic": "orders/+", "selector": "a = 1", "depth": 1}

    crash(server)
    assert answer(server.admin.get(path)) == changed
    refused(server.admin.delete(queue.path, params={"force": "true"}), 409, "in-use")
    refused(server.admin.delete(path), 409, "conflict", "1 message")
    answer(server.admin.delete(path, params={"force": "true"}), 204)
    refused(server.admin.get(path), 404, "no-such-subscription")
    refused(queue.get(), 404, "no-such-queue")
    for action in ("create-subscription", "change-subscription", "delete-subscription"):
        [entry] = audit(server.admin, action=action)
        assert "billing" in entry["detail"]


def test_a_subscription_can_fill_an_existing_queue(server, root, orders):
    name = unique_name()
    made = answer(put_subscription(server.admin, name, root, queue=orders.name), 201)
    assert (made["queue"], made["ownsQueue"]) == (orders.name, False)
    Topic(server.admin, root).send("fed")
    answer(server.admin.delete(f"/v1/subscriptions/{name}"), 204)
    assert "subscriptions" not in orders.info()
    assert orders.take()["body"] == "fed"


def test_deleting_a_topic_spares_its_subscriptions_unless_forced(server, root):
    topic = Topic(server.admin, root).define()
    exact, wide = subscribe(server.admin, root), subscribe(server.admin, f"{root}/#")
    refused(server.admin.delete(topic.path), 409, "conflict", "1 subscription")
    answer(server.admin.delete(topic.path, params={"force": "true"}), 204)
    refused(exact.get(), 404, "no-such-queue")
    assert [each["queue"] for each in topic.info()["subscriptions"]] == [wide.name]


@pytest.mark.parametrize(
    ("fields", "status", "naming"),
    [
        ({}, 400, "topic"),
        ({"topic": ""}, 400, "topic"),
        ({"topic": "t", "pattern": "t"}, 400, "pattern"),
        ({"topic": "t", "selector": "a = "}, 400, "selector"),
        ({"topic": "t", "queue": ""}, 400, "queue"),
        ({"topic": "t", "queue": "nowhere"}, 404, "nowhere"),
    ],
)
def test_a_bad_subscription_is_refused(server, fields, status, naming):
    path = f"/v1/subscriptions/{unique_name()}"
    assert naming in answer(server.admin.put(path, json=fields), status)["detail"]
    refused(server.admin.get(path), 404, "no-such-subscription")


def test_subscriptions_are_known_by_client_id_and_name(server):
    client = in_new_tenant(server)
    called = [(None, "a"), (None, "b"), ("1:é", "a"), ("1:é", "b"), ("1:é", "c"), ("z", "a")]
    for client_id, name in reversed(called):
        subscribe(client, "t", name, client_id=client_id)

    def listed(**query):
        found = pages(client, "/v1/subscriptions", "subscriptions", limit=2, **query)
        return [[(each.get("clientId"), each["name"]) for each in page] for page in found]

    assert listed() == [called[:2], called[2:4], called[4:]]
    assert listed(clientId="1:é") == [called[2:4], called[4:5]]
    answer(client.delete("/v1/subscriptions/a", params={"clientId": "z"}), 204)
    assert listed(clientId="z") == [[]]
    assert "clientId" not in answer(client.get("/v1/subscriptions/a"))


def test_what_is_out_of_reach_is_refused_or_masked(server, root):
    mine = Queue(server.admin, f"{root}.mine").define()
    secret = Topic(server.admin, f"{unique_name()} isn't yours").define()
    narrowed = server.add_user(["admin"], destinations=[f"{root}*"])
    subscribe(server.admin, secret.name, name := unique_name(), queue=mine.name, selector="1 = 1")
    elsewhere = subscribe(server.admin, root)
    secret.send()

    refused(secret.seen_by(narrowed).post_raw(), 403, "forbidden")
    refused(put_subscription(narrowed, unique_name(), "#"), 403, "forbidden")
    refused(put_subscription(narrowed, name, root), 403, "forbidden")
    refused(put_subscription(narrowed, unique_name(), root, queue=elsewhere.name), 403, "forbidden")
    refused(narrowed.get(f"/v1/subscriptions/{name}"), 404, "no-such-subscription")
    assert answer(narrowed.get("/v1/topics"))["topics"] == []

    [listed] = answer(narrowed.get("/v1/subscriptions"))["subscriptions"]
    assert (listed["topic"], listed["queue"], "depth" in listed) == (root, "***", False)
    [filling] = mine.seen_by(narrowed).info()["subscriptions"]
    assert (filling["topic"], filling.keys() & {"name", "selector"}) == ("***", set())
    assert mine.seen_by(narrowed).take()["topic"] == "***"
    assert elsewhere.name not in narrowed.get("/v1/audit").text

    elsewhere.patch(sendEnabled=False)
    reply = Topic(narrowed, root).post_raw()
    refused(reply, 409, "send-disabled", "queue '***'")


def test_a_description_is_never_masked(server, root):
    text = 'Feeds queue \'a"\' and "queue":"b"'
    queue = Queue(server.admin, root).define(description=text)
    narrowed = server.add_user(["read"], destinations=[root])
    policy = queue.seen_by(narrowed).info()["policy"]
    assert (policy["description"], policy["deadLetter"]) == (text, {"queue": "***"})


def test_a_tenant_with_topics_stays(server):
    client = in_new_tenant(server)
    topic, path = Topic(client, "t").define(), f"/v1/tenants/{client.headers['Holdfast-Tenant']}"
    refused(server.admin.delete(path), 409, "conflict", "topics")
    answer(client.delete(topic.path), 204)
    answer(server.admin.delete(path), 204)


def test_quotas_are_settings(start_server):
    client = start_server("--max-queues", 2, "--max-topics", 1, "--max-subscriptions", 3).admin
    for name in "ab":
        Queue(client, name).define()
    Topic(client, "t").define()
    for _ in range(3):
        subscribe(client, "t", queue="a")
    refused(client.put("/v1/queues/c"), 409, "quota-reached", "2")
    refused(client.put("/v1/topics/u"), 409, "quota-reached", "1")
    refused(put_subscription(client, "more", "t", queue="a"), 409, "quota-reached", "3")
