"""SAP's API: deleting, moving, retrying, stopping and starting."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import unique_name, wait_until
from ibm_client import Mq
from native import LONG_MS, Queue, answer, audit, crash, now_ms
from sap import failed, in_hex, key_of, message_key, processed


@pytest.fixture
def target(server):
    return Queue.new(server)


def bodies(queue):
    return "".join(message["body"] for message in queue.receive(max=100))


def fill(queue, letters="abc"):
    queue.send_all([{"body": letter, "correlationId": letter} for letter in letters])


def audited(queue, action):
    [entry] = audit(queue.client, destination=queue.name, action=action)
    assert (entry["user"], entry["via"]) == ("admin", "sap")
    return entry


def switch(sap, verb, queue):
    assert list(answer(sap.post(f"{verb}?Name='{queue.name}'"))["d"]) == [verb]


def test_a_message_is_deleted(sap, orders):
    fill(orders)
    key = message_key(orders, sap.ids(orders)[1])
    processed(sap.delete(key), "DELETE", 1)
    failed(sap.delete(key), 404, "NOT_FOUND")
    assert bodies(orders) == "ac"
    assert audited(orders, "purge")["count"] == 1


def test_a_leased_message_is_deleted_and_frees_its_place(server, sap):
    queue = Queue.new(server, order="strict")
    fill(queue, "ab")
    held = queue.take()
    processed(sap.delete(message_key(queue, sap.ids(queue)[0])), "DELETE", 1)
    assert answer(queue.post("/ack", receipts=[held["receipt"]]))["count"] == 0
    crash(server)
    assert bodies(queue) == "b"


def test_an_empty_queue_is_deleted(sap, orders):
    processed(sap.delete(key_of(orders)), "DELETE", 1)
    failed(sap.delete(key_of(orders)), 404, "NOT_FOUND")
    assert not audited(orders, "delete-queue").get("detail")


def test_a_queue_with_messages_needs_force(sap, orders):
    fill(orders)
    orders.take()
    text = f"Queue '{orders.name}' contains messages. Pass forceDelete=true to delete anyway."
    failed(sap.delete(key_of(orders)), 409, "QUEUE_NOT_EMPTY", text)
    failed(sap.delete(key_of(orders), forceDelete="false"), 409, "QUEUE_NOT_EMPTY")
    failed(sap.delete(key_of(orders), forceDelete="yes"), 400, "INVALID_INPUT", "forceDelete")
    failed(sap.delete(key_of(orders), forceDelete="true", sender="a"), 400, "BAD_REQUEST", "sender")
    assert orders.info()["depth"] == 3
    processed(sap.delete(key_of(orders), forceDelete="true"), "DELETE", 1)
    assert orders.get().status_code == 404
    entry = audited(orders, "delete-queue")
    assert (entry["count"], entry["detail"]) == (3, "forced")


def test_a_queue_in_use_stays(server, sap, orders, target):
    name = unique_name("listener")
    definition = {"queue": orders.name, "to": {"queue": target.name}}
    answer(server.admin.put(f"/v1/listeners/{name}", json=definition), 201)
    for queue, direction in ((orders, "1"), (target, "2")):
        failed(sap.delete(key_of(queue), forceDelete="true"), 400, "QUEUE_IN_USE")
        [artifact] = sap.rows(f"Queues('{queue.name}')/Artifacts")
        assert (artifact["Name"], artifact["Direction"]) == (name, direction)
        expanded = sap.one(f"Queues('{queue.name}')", **{"$expand": "Artifacts"})
        assert expanded["Artifacts"] == {"results": [artifact]}
    answer(server.admin.delete(f"/v1/listeners/{name}"), 204)
    processed(sap.delete(key_of(target)), "DELETE", 1)


def test_a_stopped_queue(server, sap, orders, target):
    fill(orders)
    for _ in range(2):
        switch(sap, "deactivateQueue", orders)
    crash(server)
    assert sap.one(key_of(orders))["active"] is False
    assert orders.post_raw().status_code == orders.post("/receive").status_code == 409
    failed(sap.delete(key_of(orders), forceDelete="true"), 400, "QUEUE_NOT_DELETABLE")
    failed(sap.retry(orders), 400, "INVALID_INPUT", "stopped")
    failed(sap.move(target, orders), 400, "INVALID_INPUT", "stopped")
    processed(sap.move(orders, target, correlationId="a"), "MOVE", 1)
    switch(sap, "activateQueue", orders)
    assert sap.one(key_of(orders))["active"] is True
    assert bodies(orders) == "bc"
    failed(sap.post("activateQueue?Name='missing'"), 404, "NOT_FOUND")
    failed(sap.post("activateQueue"), 400, "INVALID_INPUT", "Name")


def test_stopping_and_starting_are_audited(sap, orders):
    for verb in ("deactivateQueue", "deactivateQueue", "activateQueue"):
        switch(sap, verb, orders)
    entries = audit(orders.client, destination=orders.name, action="change-queue")
    assert [(each["user"], each["via"], json.loads(each["detail"])) for each in entries] == [
        ("admin", "sap", {"sendEnabled": active, "deliverEnabled": active})
        for active in (True, False)
    ]


def test_a_whole_move_reports_the_depth_at_dispatch(sap, orders, target):
    fill(orders)
    orders.take()
    rows = sap.messages(orders)[1:]
    processed(sap.move(orders, target), "MOVE", 3)
    kept = ("jmsMessageId", "mplId", "createdAt", "correlationId")
    for before, after in zip(rows, sap.messages(target), strict=True):
        assert [before[name] for name in kept] == [after[name] for name in kept]
    assert bodies(target) == "bc"
    entry = audited(orders, "move")
    assert entry["count"] == 2
    assert target.name in entry["detail"]
    assert "processedCount 3" in entry["detail"]


@pytest.mark.parametrize(
    ("select", "chosen"),
    [
        (lambda ids: {"jmsMessageId": ids[1]}, "b"),
        (lambda ids: {"JmsMessageId": ids[1], "messageId": ids[1]}, "b"),
        (lambda ids: {"jmsMessageIds": [ids[2], ids[0], ids[0]]}, "ac"),
        (lambda ids: {"jmsMessageIds": [ids[2], in_hex("ID:0")]}, "c"),
        (lambda ids: {"messageIds": f"{ids[0]}, {ids[1]}"}, "ab"),
        (lambda _: {"correlationId": "c", "createdAfter": "1", "createdBefore": 2 * now_ms()}, "c"),
        (lambda _: {"sender": "nobody"}, ""),
    ],
)
@pytest.mark.parametrize("verb", ["move", "retry"])
def test_a_selection_counts_what_was_done(sap, orders, target, select, chosen, verb):
    fill(orders)
    for _ in range(3):
        orders.fail(delayMs=LONG_MS)
    selection = select(sap.ids(orders))
    queues = (orders, target) if verb == "move" else (orders,)
    processed(getattr(sap, verb)(*queues, **selection), verb.upper(), len(chosen))
    assert bodies(queues[-1]) == chosen
    assert orders.info()["delayed"] == 3 - len(chosen)
    assert audited(orders, verb)["count"] == len(chosen)


@pytest.mark.parametrize(
    "selection",
    [
        {"jmsMessageIds": []},
        {"jmsMessageIds": ""},
        {"jmsMessageIds": None},
        {"jmsMessageIds": [""]},
        {"jmsMessageIds": [1]},
        {"jmsMessageIds": "a,,b"},
        {"jmsMessageIds": ["a"], "messageIds": ["b"]},
        {"jmsMessageIds": ["a"], "sender": "s"},
        {"jmsMessageIds": ["a"] * 10_001},
        {"jmsMessageId": ""},
        {"jmsMessageId": None},
        {"jmsMessageId": "a", "jmsMessageIds": ["a"]},
        {"messageId": "a", "jmsMessageId": "b"},
        {"sender": " "},
        {"sender": 5},
        {"correlationId": None},
        {"correlationID": "a"},
        {"createdAfter": ""},
    ],
)
def test_a_bad_selection_never_widens(sap, orders, target, selection):
    orders.send()
    orders.fail(delayMs=LONG_MS)
    for reply in (sap.move(orders, target, **selection), sap.retry(orders, **selection)):
        failed(reply, 400, "INVALID_INPUT", next(iter(selection)))
    assert orders.info()["delayed"] == 1
    assert not audit(orders.client, destination=orders.name, action="move")


def test_other_bad_orders(sap, orders, target):
    orders.send()
    missing = Queue(orders.client, "missing")
    move = "MoveMessagingMessages"
    failed(sap.move(orders, orders), 400, "INVALID_INPUT", "differ")
    failed(sap.post(move, sourceQueue=orders.name), 400, "INVALID_INPUT", "targetQueue")
    failed(sap.move(orders, Queue(orders.client, "a b")), 400, "INVALID_INPUT", "targetQueue")
    failed(sap.move(orders, target, createdAfter="soon"), 400, "INVALID_FILTER", "createdAfter")
    in_url = sap.post(f"{move}?sender=a", sourceQueue=orders.name, targetQueue=target.name)
    failed(in_url, 400, "INVALID_INPUT", "sender")
    for body in ("", "{", "[]"):
        failed(sap.client.post(f"/api/v1/{move}", data=body), 400, "BAD_REQUEST", "body")
    for reply in (sap.move(missing, target), sap.move(orders, missing), sap.retry(missing)):
        failed(reply, 404, "NOT_FOUND", "missing")
    failed(sap.retry(orders, jmsMessageId=in_hex("ID:0")), 404, "NOT_FOUND")
    assert orders.info()["depth"] == 1


def test_a_full_target_keeps_the_rest_in_the_source(server, sap, orders):
    small = Queue.new(server, maxDepth=2)
    fill(orders)
    failed(sap.move(orders, small), 503, "SERVICE_UNAVAILABLE", "after 2")
    assert (bodies(small), bodies(orders)) == ("ab", "c")


def test_a_retry_leaves_what_has_not_failed(sap, orders):
    orders.send("a")
    orders.fail(delayMs=LONG_MS)
    orders.send("b", delayMs=LONG_MS)
    processed(sap.retry(orders, jmsMessageId=sap.ids(orders)[1]), "RETRY", 0)
    processed(sap.retry(orders), "RETRY", 2)
    assert [(each["body"], each["retries"]) for each in orders.receive(max=2)] == [("a", 1)]


def test_a_retried_dead_letter_goes_home(sap, orders):
    orders.send("a")
    orders.fail(permanent=True)
    [row] = sap.messages(orders.dead_letters)
    assert (row["failed"], row["nextRetry"]) == (True, None)
    processed(sap.retry(orders.dead_letters, jmsMessageId=row["jmsMessageId"]), "RETRY", 1)
    assert bodies(orders) == "a"


@pytest.mark.parametrize("verb", ["move", "retry"])
def test_a_waiting_consumer_gets_the_message(server, sap, orders, target, verb):
    orders.send("a")
    orders.fail(delayMs=LONG_MS)
    queues = (orders, target) if verb == "move" else (orders,)
    with ThreadPoolExecutor() as pool:
        taken = pool.submit(Mq(server.client(), queues[-1].name).take, wait=30_000)
        wait_until(lambda: queues[-1].info()["receivers"] == 1)
        failed(sap.delete(key_of(queues[-1])), 400, "QUEUE_IN_USE")
        processed(getattr(sap, verb)(*queues), verb.upper(), 1)
        assert taken.result().text == "a"
