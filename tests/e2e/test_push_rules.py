"""A listener's failure rules."""

import pytest

from harness import unique_name, wait_until
from native import (
    LONG_MS,
    Queue,
    answer,
    conformance,  # noqa: F401
    invalid,
    refused,
)
from pushing import QUICK, Listener, dead_letters, drained, errors_of, send
from receiver import HANG_UP


def nested(depth):
    return [{"when": "any", "onFailure": nested(depth - 1)}] if depth else []


def test_the_first_rule_that_matches_decides(server, receiver, orders):
    receiver.answer = lambda request: HANG_UP if request.body == b"cut" else int(request.body)
    places = {when: Queue.new(server) for when in (404, "400-499", "connection", "any")}
    rules = [{"when": when, "to": {"queue": place.name}} for when, place in places.items()]
    Listener.new(server, queue=orders.name, url=receiver.url, onFailure=rules)
    send(orders, 200, 400, 404, 499, 500, "cut")
    drained(orders)
    found = [sorted(each["body"] for each in place.receive(max=9)) for place in places.values()]
    assert found == [["404"], ["400", "499"], ["cut"], ["500"]]


def test_a_rule_waits_and_tries_again_and_then_elsewhere(server, receiver, orders):
    receiver.answer = lambda request: 200 if request.path == "/hook/spare" else 500
    spare = {"when": 500, "url": f"{receiver.url}/spare", "method": "PUT", "secret": "spare-key"}
    rules = [{"when": "any", "waitMs": 100, "onFailure": [spare]}]
    Listener.new(server, queue=orders.name, url=receiver.url, headers={"A": "b"}, onFailure=rules)
    orders.send("order")
    drained(orders)
    first, second, third = pushes = receiver.requests
    assert second.at - first.at >= 0.095
    assert [push.headers["Holdfast-Redelivered"] for push in pushes] == ["false", "true", "true"]
    assert len({push.headers["Idempotency-Key"] for push in pushes}) == 1
    assert (second.path, second.headers["A"], third.headers["A"]) == ("/hook", "b", None)
    assert (third.method, third.body, third.is_signed_with(b"spare-key")) == ("PUT", b"order", True)


@pytest.mark.parametrize(
    ("rules", "pushes"),
    [
        ([{"when": 404, "waitMs": 0}], 2),
        ([{"when": "400-500"}, {"when": "any", "waitMs": 0}], 2),
        ([{"when": "any", "waitMs": 0}], 4),
    ],
    ids=["no match", "no action", "exhausted"],
)
def test_where_the_rules_end_the_queues_policy_applies(server, receiver, rules, pushes):
    queue = Queue.new(server, retry=QUICK)
    receiver.answer = lambda request: 400 if request.headers["Holdfast-Retries"] == "1" else 500
    Listener.new(server, queue=queue.name, url=receiver.url, onFailure=rules)
    message_id = queue.send()
    drained(queue)
    assert errors_of(dead_letters(queue), message_id) == ["HTTP 500", "HTTP 400"]
    assert len(receiver.requests) == pushes


def test_a_full_target_is_a_send_failure(server, receiver, orders):
    target = Queue.new(server, maxDepth=1)
    rules = [{"when": "connection"}, {"when": "send", "url": receiver.url}]
    fields = {"to": {"queue": target.name}, "maxConcurrency": 1, "onFailure": rules}
    Listener.new(server, queue=orders.name, **fields)
    send(orders, "fits", "spills")
    drained(orders)
    assert (target.take()["body"], receiver.accepted()) == ("fits", [b"spills"])


def test_a_message_that_waits_for_a_rule_is_not_lost(start_server, receiver):
    server = start_server()
    queue = Queue.new(server)
    receiver.answer = 500
    rules = [{"when": "any", "waitMs": LONG_MS}]
    listener = Listener.new(server, queue=queue.name, url=receiver.url, onFailure=rules)
    message_id = queue.send()
    for end in server.stop, server.kill:
        wait_until(lambda: listener.status()["failed"] == 1)
        assert queue.info()["leased"] == 1
        end()
        server.start()
    wait_until(lambda: listener.status()["failed"] == 1)
    listener.delete()
    message = queue.take()
    assert (message["id"], message["retries"], message["redelivered"]) == (message_id, 0, True)
    assert len(receiver.requests) == 3


def test_the_secrets_of_rules_never_come_back(server, receiver, orders):
    inner = {"when": "any", "url": f"{receiver.url}?key=hidden", "secret": "hidden"}
    inner |= {"headers": {"X-Key": "hidden"}, "basic": {"user": "u", "password": "hidden"}}
    rules = [{"when": " 500 - 599 ", "onFailure": [inner]}]
    listener = Listener.new(server, queue=orders.name, url=receiver.url, onFailure=rules)
    [shown] = listener.info()["onFailure"]
    assert (shown["when"], shown["onFailure"][0]["secret"]) == ("500-599", "***")
    for path in listener.path, "/v1/listeners", "/v1/audit":
        assert "hidden" not in server.admin.get(path).text
    assert "hidden" not in server.log()
    invalid(listener.patch(onFailure=[shown]), "***")


def test_bad_rules_are_refused_with_their_place(server, receiver, orders):
    def put(rules):
        return Listener(server).put(queue=orders.name, url=receiver.url, onFailure=rules)

    for rules, naming in [
        ([{}], "onFailure[0]: 'when' is missing"),
        ([{"when": 404}, {"when": "599-500"}], "onFailure[1]: the condition '599-500'"),
        ([{"when": "any", "waitMs": -1}], "waitMs"),
        ([{"when": "any", "replay": True}], "replay"),
        ([{"when": "any", "method": "PUT"}], "goes only with 'url'"),
        ([{"when": "any", "to": {"queue": orders.name}}], "which is the source"),
        (["any"], "must be an object"),
        ([{"when": "any"}] * 65, "at most 64"),
        (nested(13), "at most 12 deep"),
    ]:
        invalid(put(rules), naming)
    refused(put([{"when": "any", "to": {"queue": unique_name()}}]), 404, "no-such-queue")
    answer(put(nested(12)), 201)
