"""Replacing a message, which keeps the original."""

import base64

import pytest

from harness import unique_name
from ibm_client import Mq
from native import (
    LONG_MS,
    Queue,
    Store,
    conformance,  # noqa: F401
    ids_of,
    invalid,
    refused,
)

FIELDS = {
    "body": "old",
    "contentType": "text/plain",
    "correlationId": "c",
    "key": "k",
    "type": "t",
    "replyTo": "r",
    "priority": 7,
    "properties": {"a": 1, "b": "two"},
}


@pytest.mark.parametrize(
    "change",
    [
        {"body": "new"},
        {"body": ""},
        {"contentType": "text/csv", "correlationId": "d", "key": "l", "type": "u", "replyTo": "s"},
        {"priority": 0},
        {"properties": {"c": True}},
        {"properties": {}},
    ],
)
def test_what_is_left_out_is_kept(server, change):
    queue = Queue.new(server)
    old = queue.message(queue.send(**FIELDS, delayMs=LONG_MS, ttlMs=2 * LONG_MS))
    edited = queue.edit(old["messageId"], **change)
    new = queue.message(edited["id"])
    renewed = {name: new[name] for name in ("id", "messageId", "bodySize")}
    assert new == old | change | renewed | {"replaces": old["id"]}
    assert ids_of(queue.browse()) == [new["id"]] != [old["id"]]

    assert edited["original"] == {"store": f"{queue.name}.originals", "key": old["id"]}
    original = Store(server.admin, edited["original"]["store"]).message(old["id"])
    assert {name: original[name] for name in FIELDS} == FIELDS


def test_an_edit_keeps_its_place_and_attempts(server):
    queue = Queue.new(server)
    first, second = queue.send(correlationId="c"), queue.send()
    queue.fail("boom", delayMs=0)
    new = queue.edit(first, correlationId="")["id"]
    assert ids_of(queue.browse()) == [new, second]
    message = queue.message(new)
    assert ("correlationId" in message, message["attempts"][0]["error"]) == (False, "boom")
    assert message["properties"] == {"SAPJMSRetries": 1}


def test_typed_properties_and_the_senders_marks_survive(server):
    queue = Queue.new(server)
    mq = Mq(server.admin, queue.name)
    typed = {"ibm-mq-usr": "small;5;byte,share;0.5;float"}
    mq.put("old", typed, persistence="nonPersistent")
    before = mq.browse().headers["ibm-mq-usr"]
    queue.edit(queue.browse()[0]["id"], body="new")
    after = mq.browse()
    assert (after.text, after.headers["ibm-mq-usr"]) == ("new", before)
    assert "byte" in before
    assert queue.browse()[0]["persistent"] is False


def test_the_kind_follows_the_body(server):
    queue = Queue.new(server)
    [name] = queue.send_all([{"bodyBase64": "/w==", "contentType": "text/plain"}])
    large = b"x" * (2 << 20)
    for change, kind, body in [
        ({"type": "t"}, "bytes", b"\xff"),
        ({"bodyBase64": base64.b64encode(large).decode()}, "text", large),
        ({"type": "u"}, "text", large),
    ]:
        name = queue.edit(name, **change)["id"]
        assert queue.message(name)["kind"] == kind
        assert queue.get(f"/messages/{name}/body").content == body


def test_an_entry_keeps_its_key(server):
    store = Store(server.admin, f"{unique_name()}@flow")
    edited = store.edit(store.write("k", b"old"), body="new")
    assert store.entry("GET", "k").content == b"new"
    originals = Store(server.admin, edited["original"]["store"])
    assert originals.entry("GET", edited["original"]["key"]).content == b"old"


def test_a_refused_edit_changes_nothing(server):
    queue = Queue.new(server, maxMessageBytes=3)
    sent = queue.send()
    path = f"/messages/{sent}/edit"
    invalid(queue.post(path), "at least one")
    invalid(queue.post(path, colour="red"), "colour")
    invalid(queue.post(path, body="a", bodyBase64="YQ=="), "bodyBase64")
    for name, value in ("delayMs", 1), ("ttlMs", 1), ("idempotencyKey", "k"):
        invalid(queue.post(path, **{name: value}), name)
    refused(queue.post(path, body="long"), 413, "too-large")
    for name in "1", "ID:nobody's", "%FF", Queue.new(server).send():
        refused(queue.post(f"/messages/{name}/edit", body="a"), 404, "no-such-message")
    queue.take()
    refused(queue.post(path, body="a"), 409, "conflict", "leased")
    assert ids_of(queue.browse()) == [sent]
    refused(Store(server.admin, f"{queue.name}.originals").get(), 404, "no-such-store")


def test_an_edit_needs_bodies_and_the_originals_in_reach(server):
    queue = Queue.new(server)
    path = f"/messages/{queue.send()}/edit"

    def edit_as(roles, **fields):
        return queue.seen_by(server.add_user(roles, **fields)).post(path, body="new")

    refused(edit_as(["retry", "read"]), 403, "missing-role", "payload")
    refused(edit_as(["retry", "payload"], destinations=[queue.name]), 403, "forbidden", "originals")
    assert edit_as(["retry", "receive"], destinations=[f"{queue.name}*"]).ok
