"""Receiving and settling, and what time does to a message."""

import json
import random
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from harness import wait_until
from native import (
    PATIENCE_MS,
    Queue,
    answer,
    body_of,
    conformance,  # noqa: F401
    ids_of,
    invalid,
    now_ms,
    refused,
)

HOUR_MS = 3_600_000
QUICK_RETRY = {"intervalMs": 1, "jitter": 0}


@pytest.fixture
def start_waiting():
    """Starts a receive on a connection of its own, and returns its future once it is waiting."""
    with ThreadPoolExecutor() as threads:

        def start(queue: Queue, **fields) -> Future:
            others = queue.info()["receivers"]
            own = queue.seen_by(queue.client.server.client())
            future = threads.submit(own.post, "/receive", **{"waitMs": PATIENCE_MS, **fields})
            wait_until(lambda: queue.info()["receivers"] > others)
            return future

        yield start


def test_an_empty_request_takes_one_message_and_does_not_wait(server):
    queue = Queue.new(server)
    assert answer(server.admin.post(f"{queue.path}/receive")) == {"messages": []}
    first, second = queue.send(), queue.send()
    [message] = answer(server.admin.post(f"{queue.path}/receive"))["messages"]
    assert (message["id"], message["state"], message["redelivered"]) == (first, "leased", False)
    assert ids_of(queue.receive(max=10, selector=" ")) == [second]


def test_priority_then_arrival(server):
    queue = Queue.new(server)
    ids = [queue.send(priority=priority) for priority in (4, 0, 9, 4, 9)]
    assert ids_of(queue.receive(max=10)) == [ids[n] for n in (2, 4, 0, 3, 1)]


def test_a_selector_leaves_the_rest(server):
    queue = Queue.new(server)
    ids = [queue.send(properties={"n": n}) for n in range(4)]
    assert ids_of(queue.receive(max=10, selector="n IN (1, 3)")) == ids[1::2]
    assert ids_of(queue.receive(max=10)) == ids[::2]


def test_a_reply_is_bounded_in_bytes(server):
    queue = Queue.new(server)
    queue.send_all([{"body": "x" * (3 << 19)}] * 4)
    assert [len(queue.receive(max=10)) for _ in range(2)] == [3, 1]


def test_ack_reports_stale_receipts(server):
    queue, other = Queue.new(server), Queue.new(server)
    queue.send()
    other.send()
    own, foreign = queue.take()["receipt"], other.take()["receipt"]
    assert answer(queue.post("/ack", receipts=[foreign, own])) == {"count": 1, "stale": [foreign]}
    for verb in "/ack", "/nack", "/extend":
        assert answer(queue.post(verb, receipts=[own])) == {"count": 0, "stale": [own]}
    assert answer(queue.post("/ack", receipts=[])) == {"count": 0, "stale": []}
    assert (queue.info()["depth"], other.info()["leased"]) == (0, 1)


def test_a_receipt_given_twice_counts_once(server):
    queue = Queue.new(server)
    queue.send()
    receipt = queue.take()["receipt"]
    assert answer(queue.post("/nack", receipts=[receipt] * 2)) == {"count": 1, "stale": [receipt]}
    assert queue.browse()[0]["retries"] == 1


def test_a_receive_acknowledges_first(server):
    queue = Queue.new(server)
    _, second = queue.send(), queue.send()
    receipt = queue.take()["receipt"]
    reply = answer(queue.post("/receive", ack=[receipt]))
    assert (ids_of(reply["messages"]), reply["stale"]) == ([second], [])
    assert answer(queue.post("/receive", ack=[receipt])) == {"messages": [], "stale": [receipt]}
    assert queue.info()["depth"] == 1


def test_a_receive_that_acknowledged_is_not_refused(server):
    queue = Queue.new(server)
    queue.send()
    receipt = queue.take()["receipt"]
    queue.patch(deliverEnabled=False)
    assert answer(queue.post("/receive", ack=[receipt])) == {"messages": [], "stale": []}
    assert queue.info()["depth"] == 0
    refused(queue.post("/receive", ack=[]), 409, "deliver-disabled")


def test_a_bad_request_settles_nothing(server):
    queue = Queue.new(server)
    queue.send()
    good = [queue.take()["receipt"]]
    for fields in {"max": 0}, {"max": 1001}, {"waitMs": 300_001}, {"leaseMs": "1"}, {"wait": 1}:
        invalid(queue.post("/receive", ack=good, **fields), f"'{next(iter(fields))}'")
    refused(queue.post("/receive", ack=good, selector="a = "), 400, "invalid-selector")
    invalid(queue.post("/receive", ack=[*good, "nonsense"]), "ack[1]")
    invalid(queue.post("/ack", receipts=[*good, 7]), "receipts[1]")
    invalid(queue.post("/ack", receipts=good[0]), "array")
    invalid(queue.post("/ack", receipts=good, permanent=True), "permanent")
    invalid(queue.post("/ack"), "receipts")
    invalid(queue.post("/nack", receipts=good, delayMs=-1), "delayMs")
    invalid(queue.post("/extend", receipts=good, leaseMs=0), "leaseMs")
    refused(queue.post("/ack", receipts=good * 10_001), 413, "too-large", "10000")
    assert queue.info()["leased"] == 1


def test_a_delayed_message_is_never_early(server):
    queue, before = Queue.new(server), now_ms()
    queue.send(delayMs=HOUR_MS, priority=9)
    soon = queue.send(delayMs=200)
    assert queue.take()["id"] == soon
    assert now_ms() >= before + 200
    assert queue.receive() == []


@pytest.mark.parametrize(("policy", "fields"), [({}, {"ttlMs": 20}), ({"expireAfterMs": 20}, {})])
def test_expiry_is_counted(server, policy, fields):
    queue = Queue.new(server, **policy)
    queue.send(**fields)
    wait_until(lambda: queue.info()["expired"] == 1)
    assert (queue.receive(), queue.info()["depth"]) == ([], 0)


def test_a_lapsed_lease_redelivers(server):
    queue = Queue.new(server, retry=QUICK_RETRY)
    queue.send()
    first = queue.take(leaseMs=20)
    second = queue.take()
    assert (second["id"], second["redelivered"]) == (first["id"], True)
    assert answer(queue.post("/ack", receipts=[first["receipt"]]))["count"] == 0
    queue.settle("ack", second)


def test_a_lease_outlasts_a_crash(start_server):
    server = start_server()
    queue = Queue.new(server, leaseMs=HOUR_MS)
    queue.send()
    message = queue.take()
    server.kill()
    server.start()
    assert queue.receive() == []
    queue.settle("ack", message)


def test_extend_sets_the_deadline(server):
    queue = Queue.new(server, retry=QUICK_RETRY, leaseMs=HOUR_MS)
    queue.send()
    message = queue.take()
    for fields, lease_ms in ({"leaseMs": 2 * HOUR_MS}, 2 * HOUR_MS), ({}, HOUR_MS):
        before = now_ms()
        queue.settle("extend", message, **fields)
        assert before <= queue.browse()[0]["dueAt"] - lease_ms <= now_ms() + 1
    queue.settle("extend", message, leaseMs=1)
    assert queue.take()["redelivered"]


def test_nack_backs_off_unless_it_gives_a_delay(server):
    queue = Queue.new(server, retry={"intervalMs": 60_000, "multiplier": 10, "jitter": 0})
    sent = queue.send()
    queue.settle("nack", queue.take(), delayMs=0)
    again = queue.take()
    assert (again["retries"], again["redelivered"]) == (1, True)

    queue.settle("nack", again, error="still down")
    message = queue.message(sent)
    assert (message["state"], message["retries"]) == ("delayed", 2)
    assert message["dueAt"] - message["attempts"][-1]["at"] in (600_000, 600_001)
    assert queue.receive() == []


def test_too_many_failures_dead_letter(server):
    queue = Queue.new(server, retry={**QUICK_RETRY, "maxRetries": 2})
    sent = queue.message(queue.send("order", correlationId="c", ttlMs=HOUR_MS))
    errors = ["one", 'zwei "ü"\n', "€" * 1000]
    for retries, error in enumerate(errors):
        message = queue.take()
        assert message["retries"] == retries
        queue.settle("nack", message, error=error)
    assert (queue.info()["depth"], queue.info()["deadLettered"]) == (0, 1)

    dead = Queue(server.admin, f"{queue.name}.DLQ").message(sent["messageId"])
    assert (dead["id"], dead["body"], dead["correlationId"]) == (sent["id"], "order", "c")
    assert (dead["origin"], "expiresAt" in dead) == (queue.name, False)
    assert [attempt["error"] for attempt in dead["attempts"]] == [*errors[:2], "€" * 682]


def test_a_permanent_failure_skips_the_retries(server):
    parked = Queue.new(server)
    queue = Queue.new(server, deadLetter={"queue": parked.name})
    queue.send("order")
    queue.settle("nack", queue.take(), permanent=True)
    dead = parked.take()
    assert (dead["body"], dead["origin"]) == ("order", queue.name)


def test_too_many_lapses_dead_letter(server):
    parked = Queue.new(server)
    retry = {**QUICK_RETRY, "maxCrashes": 1}
    queue = Queue.new(server, retry=retry, leaseMs=1, deadLetter={"queue": parked.name})
    sent = queue.send()
    wait_until(lambda: not queue.receive() and queue.info()["deadLettered"])
    assert parked.take()["id"] == sent


def test_a_wait_ends_empty(server):
    queue, before = Queue.new(server), now_ms()
    assert queue.receive(waitMs=100) == []
    assert now_ms() >= before + 99
    assert queue.info()["receivers"] == 0


def test_a_message_goes_to_the_longest_waiting_match(server, start_waiting):
    queue = Queue.new(server)
    waiting = [start_waiting(queue, selector=text) for text in ("JMSType = 'rare'", "", "")]
    ids = [queue.send(), queue.send(), queue.send(type="rare")]
    received = [ids_of(answer(future.result())["messages"]) for future in waiting]
    assert received == [[ids[2]], [ids[0]], [ids[1]]]


def test_deleting_the_queue_ends_a_wait(server, start_waiting):
    queue = Queue.new(server)
    waiting = start_waiting(queue)
    answer(server.admin.delete(queue.path), 204)
    refused(waiting.result(), 404, "no-such-queue")


def test_stopping_the_server_ends_a_wait(start_server, start_waiting):
    server = start_server()
    waiting = start_waiting(Queue.new(server), waitMs=300_000)
    server.stop()
    assert answer(waiting.result()) == {"messages": []}


def test_a_waiting_receiver_that_hangs_up_takes_nothing(server):
    queue = Queue.new(server)
    with server.connect() as peer:
        peer.sendall(queue.on_the_wire("/receive", json.dumps({"waitMs": 300_000}).encode()))
        wait_until(lambda: queue.info()["receivers"] == 1)
    sent = queue.send()
    [message] = queue.receive(waitMs=PATIENCE_MS // 2)
    assert (message["id"], message["redelivered"], message["retries"]) == (sent, False, 0)


def test_a_reply_that_is_cut_off_gives_its_message_back(server):
    queue = Queue.new(server, leaseMs=HOUR_MS)
    answer(queue.post_raw(bytes(16 << 20)), 201)
    with server.connect() as peer:
        peer.sendall(queue.on_the_wire("/receive", b""))
        assert peer.recv(12) == b"HTTP/1.1 200"
    [message] = wait_until(lambda: queue.browse(state="ready"))
    assert (message["redelivered"], message["retries"]) == (True, 0)


def test_long_bodies_come_whole_among_short_ones(server):
    queue = Queue.new(server)
    text = 'ü€😀 "a\\b"\r\n\0'.encode() * 40_000
    bytes_ = random.Random(1).randbytes(600_001)
    sent = [("bytes", bytes_), ("text", b"short"), ("text", text), ("object", bytes_[1:])]
    for kind, body in sent:
        answer(queue.post_raw(body, {"Holdfast-Kind": kind}), 201)
    received = queue.receive(max=10, ack=[])
    assert [(message["kind"], body_of(message)) for message in received] == sent
    assert queue.info()["leased"] == len(sent)
