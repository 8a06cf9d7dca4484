"""Listeners that take from topics and subscriptions or publish to topics, and circles of them."""

import json

import pytest

from harness import unique_name, wait_until
from native import (
    Queue,
    Topic,
    answer,
    conformance,  # noqa: F401
    crash,
    invalid,
    refused,
)
from pushing import Listener, dead_letters, drained, errors_of
from receiver import HANG

OWN = {"clientId": "holdfast-listeners"}
MAX_HOPS = 16


@pytest.fixture
def topic(server):
    return Topic(server.admin, unique_name("topic")).define()


def subscribe(topic, **fields):
    """What a listener calls the new subscription, and its queue."""
    name = unique_name()
    path = f"/v1/subscriptions/{name}?clientId=shop"
    made = answer(topic.client.put(path, json={"topic": topic.name, **fields}), 201)
    return {"clientId": "shop", "name": name}, Queue(topic.client, made["queue"])


def own_subscription(listener):
    return listener.server.admin.get(f"/v1/subscriptions/{listener.name}", params=OWN)


def own_queue(listener):
    return Queue(listener.server.admin, answer(own_subscription(listener))["queue"])


def test_a_listener_on_a_pattern_gets_what_matches(server, receiver, topic):
    fields = {"topic": f"{topic.name}/+", "selector": "total > 5", "url": receiver.url}
    listener = Listener.new(server, **fields)
    assert listener.info().items() >= fields.items()
    below = Topic(server.admin, f"{topic.name}/eu")
    topic.send("above", properties={"total": 9})
    below.send("small", properties={"total": 1})
    below.send("large", properties={"total": 9})
    drained(own_queue(listener))
    [push] = receiver.requests
    assert (push.body, push.headers["Holdfast-Topic"]) == (b"large", below.name)


def test_its_subscription_follows_the_listener(server, receiver, topic):
    listener = Listener.new(server, topic=topic.name, url=receiver.url, enabled=False)
    topic.send("kept")
    queue = own_queue(listener)
    other = Queue.new(server)
    refused(listener.patch(topic=None, queue=other.name), 409, "conflict", "still has messages")
    answer(listener.patch(topic=f"{topic.name}/new", enabled=True))
    drained(queue)
    assert receiver.accepted() == [b"kept"]
    assert answer(own_subscription(listener))["topic"] == f"{topic.name}/new"

    answer(listener.patch(topic=None, queue=other.name))
    wait_until(lambda: own_subscription(listener).status_code == 404)


def test_a_delete_takes_the_subscription_once_the_last_push_has_ended(server, receiver, topic):
    receiver.answer = HANG
    listener = Listener.new(server, topic=topic.name, url=receiver.url)
    topic.send()
    receiver.wait_for(1)
    answer(listener.patch(selector="TRUE"))
    listener.delete()
    assert own_queue(listener).info()["leased"] == 1
    receiver.stop()
    wait_until(lambda: own_subscription(listener).status_code == 404)


def test_only_listeners_use_their_client_id(server, receiver, topic):
    listener = Listener.new(server, topic=topic.name, url=receiver.url)
    path = f"/v1/subscriptions/{listener.name}"
    invalid(server.admin.put(path, params=OWN, json={"topic": "#"}), "is for listeners")
    called = OWN | {"name": listener.name}
    invalid(Listener(server).put(subscription=called, url=receiver.url), "a listener's own")


def test_a_lost_subscription_is_an_alert_until_the_listener_is_changed(server, receiver, topic):
    listener = Listener.new(server, topic=topic.name, url=receiver.url)
    answer(server.admin.delete(f"/v1/subscriptions/{listener.name}", params=OWN), 204)
    assert "no subscription" in listener.wait_for("blocked")["lastError"]
    assert [alert["kind"] for alert in listener.alerts()] == ["receiver-down"]
    answer(listener.patch(enabled=True))
    topic.send()
    receiver.wait_for(1)


def test_a_listener_on_a_subscription_leaves_it_behind(server, receiver, topic):
    called, queue = subscribe(topic)
    topic.send("early")
    listener = Listener.new(server, subscription=called, url=receiver.url)
    assert listener.info()["subscription"] == called
    drained(queue)
    listener.delete()
    topic.send("late")
    assert (receiver.accepted(), queue.take()["body"]) == ([b"early"], "late")


def test_a_source_must_be_there_and_be_the_listeners_to_take(server, receiver, topic, orders):
    def put(**source):
        return Listener(server).put(url=receiver.url, **source)

    refused(put(subscription={"name": "none"}), 404, "no-such-subscription")
    feeding, _ = subscribe(topic, queue=orders.name)
    refused(put(subscription=feeding), 409, "conflict", "no queue of its own")
    invalid(put(topic=topic.name, queue=orders.name), "exactly one")
    invalid(put(subscription={"name": "s", "colour": "red"}), "colour")


def test_forwarding_to_a_topic_keeps_the_message(server, topic, orders):
    queues = [subscribe(topic)[1] for _ in range(2)]
    sent = orders.message(orders.send("order", correlationId="c", properties={"n": 1}, priority=7))
    Listener.new(server, queue=orders.name, to={"topic": topic.name})
    for queue in queues:
        copy = queue.take()
        for field in "body", "messageId", "correlationId", "properties", "priority":
            assert copy[field] == sent[field]
    assert orders.info()["depth"] == 0


def test_nothing_is_forwarded_to_a_topic_that_nobody_knows(server, topic, orders):
    typo = Listener(server).put(queue=orders.name, to={"topic": unique_name()})
    refused(typo, 404, "no-such-topic")
    listener = Listener.new(server, queue=orders.name, to={"topic": topic.name}, enabled=False)
    answer(server.admin.delete(topic.path), 204)
    orders.send("waits")
    answer(listener.patch(enabled=True))
    listener.wait_for("blocked")
    assert subscribe(topic)[1].take()["body"] == "waits"


def test_a_circle_through_topics_is_refused(server, topic, orders):
    def put(**fields):
        return Listener(server).put(**fields)

    invalid(put(topic=f"{topic.name}/#", to={"topic": topic.name}), "cycle")
    called, _ = subscribe(topic)
    invalid(put(subscription=called, to={"topic": topic.name}), "cycle")
    Listener.new(server, topic=topic.name, to={"queue": orders.name})
    invalid(put(queue=orders.name, to={"topic": topic.name}), "cycle")
    fed = Queue.new(server)
    subscribe(topic, queue=fed.name)
    invalid(put(queue=fed.name, to={"topic": topic.name}), "cycle")


@pytest.mark.parametrize("has_rule", [False, True])
def test_a_circle_that_is_closed_later_ends(server, topic, orders, has_rule):
    parked = Queue.new(server) if has_rule else dead_letters(orders)
    rules = [{"when": "maxHops", "to": {"queue": parked.name}}] if has_rule else []
    Listener.new(server, queue=orders.name, to={"topic": topic.name}, onFailure=rules)
    subscribe(topic, queue=orders.name)
    _, witness = subscribe(topic)
    orders.send("round")
    drained(orders)
    [message] = parked.browse()
    assert witness.info()["depth"] == MAX_HOPS
    if not has_rule:
        assert "going round in a circle" in errors_of(parked, message["id"])[0]


def test_topics_must_be_within_reach(server, receiver, topic):
    user = server.add_user(["admin"], destinations=["mine*"])
    mine = Queue(user, unique_name("mine")).define()
    called, _ = subscribe(topic)

    def put(**fields):
        return user.put(f"/v1/listeners/{unique_name()}", json=fields)

    refused(put(topic="#", url=receiver.url), 403, "forbidden")
    refused(put(subscription=called, url=receiver.url), 404, "no-such-subscription")
    refused(put(queue=mine.name, to={"topic": topic.name}), 403, "forbidden")
    rules = [{"when": "any", "to": {"topic": topic.name}}]
    refused(put(queue=mine.name, url=receiver.url, onFailure=rules), 403, "forbidden")
    answer(put(topic="mine/#", url=receiver.url), 201)


def test_maps_are_pushed_as_json(server, receiver, orders):
    Listener.new(server, queue=orders.name, url=receiver.url)
    orders.send_all([{"kind": "map", "items": {"total": 5}}])
    [push] = receiver.wait_for(1)
    assert (push.headers["Holdfast-Kind"], json.loads(push.body)) == ("map", {"total": 5})
    assert push.headers["Content-Type"] == "application/json"


def test_they_outlive_a_crash_with_what_they_had_not_delivered(start_server, receiver):
    server = start_server()
    topic = Topic(server.admin, "t").define()
    called, _ = subscribe(topic)
    receiver.answer = HANG
    Listener.new(server, topic="t", url=f"{receiver.url}/topic")
    Listener.new(server, subscription=called, url=f"{receiver.url}/subscription")
    gone = Listener.new(server, topic="t", url=f"{receiver.url}/gone")
    topic.send("before")
    receiver.wait_for(3)
    gone.delete()
    server.kill()
    receiver.answer = 200
    server.start()
    receiver.wait_for(5)
    assert own_subscription(gone).status_code == 404

    wait_until(
        lambda: all(q["depth"] == 0 for q in answer(server.admin.get("/v1/queues"))["queues"])
    )
    crash(server)
    topic.send("after")
    pushes = {(push.path, push.body) for push in receiver.wait_for(7)[3:]}
    paths = "/hook/topic", "/hook/subscription"
    assert pushes == {(path, body) for path in paths for body in (b"before", b"after")}
