"""Sending, raw and in batches."""

import base64
import http.client
import json
import random
import socket
import struct

import pytest

from harness import unique_name
from native import (
    Queue,
    answer,
    body_of,
    conformance,  # noqa: F401
    ids_of,
    invalid,
    now_ms,
    refused,
)

PROPERTIES = {"s": 'é "\n', "empty": "", "t": True, "n": -(2**63), "d": 2.0, "e": 1e300, "z": None}
FIELDS = {
    "contentType": "text/csv",
    "correlationId": "order-17",
    "key": "kunde-ü",
    "type": "order",
    "replyTo": "replies",
    "priority": 7,
    "properties": PROPERTIES,
}


@pytest.mark.parametrize(
    ("content_type", "body", "kind"),
    [
        ("text/plain", "\ufeffgrüße 🎉\r\n".encode(), "text"),
        ("text/plain", bytes(range(128)), "text"),
        ("text/plain", b"", "text"),
        ('TEXT/CSV; Charset="UTF-8"', b"a,b", "text"),
        ("application/json", b"{not even json", "text"),
        ("application/xml", b"<a/>", "text"),
        ("application/cloudevents+json; charset=utf-8", b"{}", "text"),
        ("application/soap+xml", b"<a/>", "text"),
        ("text/plain", b"gr\xfc\xdfe", "bytes"),
        ("text/plain", b"\xed\xa0\x80", "bytes"),
        ("text/plain; charset=utf-16le", b"h\0i\0", "bytes"),
        ("application/x-www-form-urlencoded", b"a=b+c%20", "bytes"),
        ("application/octet-stream", bytes(range(256)), "bytes"),
        (None, b"plain", "bytes"),
        (None, b"", "bytes"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_bodies_are_kept_byte_for_byte(server, content_type, body, kind):
    queue = Queue.new(server)
    sent = answer(queue.post_raw(body, {"Content-Type": content_type}), 201)
    assert queue.get(f"/messages/{sent['id']}/body").content == body
    message = queue.take()
    assert (message["id"], message["kind"], body_of(message)) == (sent["id"], kind, body)
    assert ("body" in message) == (kind == "text")
    assert (message["bodySize"], message.get("contentType")) == (len(body), content_type)


def test_a_large_body_survives_a_restart(start_server):
    server = start_server()
    queue, body = Queue.new(server), random.Random(1).randbytes(5 << 20)
    sent = answer(queue.post_raw(body), 201)
    server.kill()
    server.start()
    assert queue.get(f"/messages/{sent['id']}/body").content == body
    assert body_of(queue.take()) == body


def test_a_bare_message_has_only_what_every_message_has(server):
    queue, before = Queue.new(server), now_ms()
    sent = answer(queue.post_raw(b"x"), 201)
    [message] = queue.browse()
    assert before <= message.pop("timestamp") <= now_ms()
    assert message.pop("arrivedAt") == queue.info()["oldestAt"]
    assert len(bytes.fromhex(message.pop("messageId").removeprefix("ID:"))) == 24
    assert message == {
        "id": sent["id"],
        "kind": "bytes",
        "bodySize": 1,
        "priority": 4,
        "persistent": True,
        "state": "ready",
        "waitingFor": "consumer",
        "retries": 0,
        "redelivered": False,
        "properties": {},
    }


def test_the_headers_that_a_listener_adds_are_ignored(server):
    queue = Queue.new(server)
    added = {f"Holdfast-{name}": "1" for name in ("Id", "Retries", "Redelivered", "Entry-Key")}
    sent = answer(queue.post_raw(headers=added), 201)["id"]
    assert (sent != "1", queue.take()["retries"]) == (True, 0)


def test_headers_and_fields_give_the_same_message(server):
    queue = Queue.new(server)
    headers = {
        "content-type": "text/csv",
        "HOLDFAST-CORRELATION-ID": "order-17",
        "Holdfast-Key": "kunde-ü".encode(),
        "Holdfast-Type": "order",
        "Holdfast-Reply-To": "replies",
        "Holdfast-Priority": "7",
        "Holdfast-Delay-Ms": "600000",
        "Holdfast-Ttl-Ms": "900000",
        "Holdfast-Properties": json.dumps(PROPERTIES),
        "Holdfast-Tenant": "default",
    }
    answer(queue.post_raw(b"a,b", headers), 201)
    queue.send("a,b", delayMs=600_000, ttlMs=900_000, **FIELDS)
    raw, batched = queue.browse()
    for message in raw, batched:
        assert json.dumps({name: message[name] for name in FIELDS}) == json.dumps(FIELDS)
        assert (message["kind"], message["state"]) == ("text", "delayed")
        assert message["dueAt"] - message["timestamp"] in (600_000, 600_001)
        assert message["expiresAt"] - message["timestamp"] == 900_000


@pytest.mark.parametrize(
    ("name", "value", "naming"),
    [
        ("Holdfast-Priorty", "1", "Holdfast-Priorty"),
        ("Holdfast-Priority", "10", "Holdfast-Priority"),
        ("Holdfast-Priority", "", "Holdfast-Priority"),
        ("Holdfast-Delay-Ms", "5s", "Holdfast-Delay-Ms"),
        ("Holdfast-Ttl-Ms", "-1", "Holdfast-Ttl-Ms"),
        ("Holdfast-Properties", "a=1", "Holdfast-Properties"),
        ("Holdfast-Properties", '{"list": [1]}', "list"),
        ("Holdfast-Properties", '{"huge": 1e999}', "huge"),
        ("Holdfast-Key", b"\xff", "UTF-8"),
    ],
)
def test_a_bad_header_stores_nothing(server, name, value, naming):
    queue = Queue.new(server)
    invalid(queue.post_raw(headers={name: value}), naming)
    assert queue.info()["depth"] == 0


def test_a_repeated_header_is_refused(server):
    queue = Queue.new(server)
    with server.connect() as peer:
        peer.sendall(queue.on_the_wire("/messages", b"x", "Holdfast-Key: a", "holdfast-key: b"))
        reply = http.client.HTTPResponse(peer)
        reply.begin()
        assert (reply.status, b"Holdfast-Key is given twice" in reply.read()) == (400, True)


def test_a_send_never_creates_a_queue(server):
    queue = Queue(server.admin, unique_name())
    refused(queue.post_raw(), 404, "no-such-queue", queue.name)
    refused(queue.post("/batch", messages=[{"body": "x"}]), 404, "no-such-queue")
    refused(queue.get(), 404, "no-such-queue")


def test_a_queues_limits(server):
    queue = Queue.new(server, maxMessageBytes=2000, maxDepth=2)
    refused(queue.post_raw(b"x" * 2001), 413, "too-large")
    answer(queue.post_raw(b"x" * 2000), 201)
    refused(queue.post("/batch", messages=[{"body": "x"}] * 2), 503, "queue-full")
    queue.send()
    refused(queue.post_raw(), 503, "queue-full")
    queue.settle("ack", queue.take())
    queue.send()


def test_duplicates(server):
    queue, once = Queue.new(server), {"Idempotency-Key": "a"}
    first = answer(queue.post_raw(b"1", once), 201)["id"]
    assert answer(queue.post_raw(b"2", once), 200) == {"id": first, "duplicate": True}

    batch = [{"body": "3", "idempotencyKey": key} for key in "bab"]
    sent = answer(queue.post("/batch", messages=batch), 201)
    second = sent["ids"][0]
    assert sent == {"ids": [second, first, second], "duplicates": [1, 2]}
    assert ids_of(queue.browse()) == [first, second]
    answer(Queue.new(server).post_raw(b"1", once), 201)


def test_batch_bodies(server):
    queue, every_byte = Queue.new(server), bytes(range(256))
    queue.send_all(
        [
            {"body": "é\0"},
            {"bodyBase64": base64.encodebytes(every_byte).decode()},
            {"bodyBase64": ""},
            {"bodyBase64": "e30=", "contentType": "application/json"},
        ]
    )
    assert [(message["kind"], body_of(message)) for message in queue.receive(max=9)] == [
        ("text", "é\0".encode()),
        ("bytes", every_byte),
        ("bytes", b""),
        ("text", b"{}"),
    ]


@pytest.mark.parametrize(
    ("bad", "naming"),
    [
        ({}, "exactly one"),
        ({"body": "x", "bodyBase64": "eA=="}, "exactly one"),
        ({"body": {"an": "object"}}, "'body' must be a string"),
        ({"bodyBase64": "not*base64"}, "bodyBase64"),
        ({"bodyBase64": "eA"}, "bodyBase64"),
        ({"body": "x", "correlationID": "c"}, "correlationID"),
        ({"body": "x", "priority": 10}, "priority"),
        ({"body": "x", "properties": {"nested": {}}}, "nested"),
        ({"body": "x", "key": "k" * 1025}, "1024"),
        ("text", "object"),
    ],
)
@pytest.mark.parametrize("good_size", [1, 300_000])
def test_one_bad_message_fails_its_batch(server, bad, naming, good_size):
    queue = Queue.new(server)
    reply = queue.post("/batch", messages=[{"body": "x" * good_size}, bad])
    assert reply.status_code in (400, 413)
    assert naming in reply.json()["detail"]
    assert "messages[1]" in reply.json()["detail"]
    assert queue.info()["depth"] == 0


def test_the_size_of_a_batch(server):
    queue = Queue.new(server)
    messages = [{"body": f"{n:0400}"} for n in range(10_001)]
    invalid(queue.post("/batch", messages=[]), "at least one")
    invalid(queue.post("/batch", message=messages[:1]), "'message'")
    refused(queue.post("/batch", messages=messages), 413, "too-large", "10000")
    ids = queue.send_all(messages[:-1])
    assert (len(set(ids)), queue.info()["depth"]) == (10_000, 10_000)
    assert queue.message(ids[-1])["body"] == messages[9999]["body"]


def test_a_large_batch_whose_sender_vanishes_is_all_or_nothing(server):
    queue, messages = Queue.new(server), [{"body": "x" * 100}] * 5000
    with server.connect() as peer:
        peer.sendall(queue.on_the_wire("/batch", json.dumps({"messages": messages}).encode()))
        queue.info()
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # Reset.
    queue.send_all(messages)
    assert queue.info()["depth"] in (5000, 10_000)
