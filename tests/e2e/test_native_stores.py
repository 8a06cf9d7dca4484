"""Stores and their entries."""

import json
import uuid

import pytest

from harness import unique_name, wait_until
from native import (
    LONG_MS,
    Queue,
    Store,
    answer,
    body_of,
    conformance,  # noqa: F401
    crash,
    invalid,
    pages,
    refused,
)

DAY_MS = 86_400_000
OVERWRITE = {"overwrite": "true"}


@pytest.fixture
def store(server):
    return Store(server.admin, unique_name("store")).define()


def test_a_stores_life(server, store):
    policy = store.info()["policy"]
    assert (policy["overdueAfterMs"], policy["expireAfterMs"]) == (2 * DAY_MS, 30 * DAY_MS)
    assert answer(server.admin.put(store.path, json=policy)) == store.info()
    assert store.patch(maxDepth=1)["policy"] == policy | {"maxDepth": 1}
    invalid(server.admin.patch(store.path, json={"order": "key"}), "order")
    invalid(server.admin.patch(store.path, json={"expireAfterMs": 181 * DAY_MS}), "expireAfterMs")
    refused(Queue(server.admin, store.name).get(), 404, "no-such-queue")

    store.write("a")
    refused(store.entry("PUT", "b"), 503, "queue-full")
    refused(server.admin.delete(store.path), 409, "conflict")
    answer(server.admin.delete(store.path, params={"force": "true"}), 204)
    for reply in store.get(), store.get("/entries"), store.entry("DELETE", "a"):
        refused(reply, 404, "no-such-store")


def test_a_flows_store_is_its_own(server, store):
    private = Store(server.admin, f"{store.name}@flow")
    store.write("k", b"global")
    private.write("k", b"private")
    assert [each.entry("GET", "k").content for each in (store, private)] == [b"global", b"private"]
    listed = pages(server.admin, "/v1/stores", "stores", prefix=store.name, limit=1)
    assert [page[0]["name"] for page in listed] == [store.name, private.name]
    narrowed = server.add_user(["read"], destinations=[f"{store.name}@*"])
    assert answer(narrowed.get("/v1/stores"))["stores"] == [private.info()]
    invalid(Store(server.admin, "a@b@c").entry("PUT", "k"), "flow")


@pytest.mark.parametrize("key", ["k", "a/b c%?#+", "it's' OR 'a'='a", "grüße 🙂", "k" * 1024])
def test_write_get_overwrite_and_delete(store, key):
    store.write("other")
    first = answer(store.entry("PUT", key, data=b"\xff\r\n"), 201)
    assert first["key"] == key
    refused(store.entry("PUT", key, data=b"second"), 409, "conflict", "overwrite")
    assert store.entry("GET", key).content == b"\xff\r\n"
    assert answer(store.entry("PUT", key, data=b"third", params=OVERWRITE))["id"] != first["id"]
    assert store.entry("GET", key).content == b"third"
    assert store.listed_keys(key=key) == [key]

    for _ in range(2):
        answer(store.entry("DELETE", key), 204)
    refused(store.entry("GET", key), 404, "no-such-message")
    answer(store.entry("PUT", key, params=OVERWRITE), 201)


def test_bad_writes(store):
    invalid(store.entry("PUT", "k" * 1025), "key")
    invalid(store.client.put(f"{store.path}/entries/%FF"), "UTF-8")
    invalid(store.entry("PUT", "k", params={"overwrite": "yes"}), "overwrite")
    invalid(store.entry("PUT", "k", headers={"Holdfast-Colour": "red"}), "Colour")
    invalid(store.entry("PUT", "k", headers={"Idempotency-Key": "i"}), "idempotency")
    invalid(store.entry("PUT", "k", headers={"Holdfast-Ttl-Ms": str(181 * DAY_MS)}), "180 days")
    assert store.browse() == []


def test_overwriting_needs_the_role_delete(server, store):
    sender = store.seen_by(server.add_user(["send"]))
    sender.write("k")
    refused(sender.entry("PUT", "k", params=OVERWRITE), 403, "missing-role", "delete")
    answer(store.seen_by(server.add_user(["send", "delete"])).entry("PUT", "k", params=OVERWRITE))


def test_a_generated_key(store):
    keys = [answer(store.post("/entries"), 201)["key"] for _ in range(2)]
    assert [uuid.UUID(key).version for key in set(keys)] == [4, 4]
    assert store.listed_keys() == keys


def test_headers_and_times_come_back_after_a_kill(start_server):
    server = start_server()
    store, properties = Store(server.admin, "s"), {"n": 1.5, "text": "ü\r\n\x7f🙂\x00"}
    headers = {"Content-Type": "text/csv", "Holdfast-Correlation-Id": "c", "Holdfast-Key": "group"}
    headers |= {"Holdfast-Type": "t", "Holdfast-Reply-To": "r", "Holdfast-Priority": "9"}
    written = store.write("k", b"a,b", headers | {"Holdfast-Properties": json.dumps(properties)})
    store.write("gone")
    store.entry("DELETE", "gone")
    crash(server)

    reply = store.entry("GET", "k")
    assert {name: reply.headers[name] for name in headers} == headers
    assert json.loads(reply.headers["Holdfast-Properties"]) == properties
    [entry] = store.browse()
    assert (entry["id"], entry["key"], entry["groupKey"]) == (written, "k", "group")
    assert entry["expiresAt"] == entry["timestamp"] + 30 * DAY_MS
    for header, field in [
        ("Id", "id"),
        ("Message-Id", "messageId"),
        ("Timestamp", "timestamp"),
        ("Arrived-At", "arrivedAt"),
        ("Expires-At", "expiresAt"),
    ]:
        assert reply.headers[f"Holdfast-{header}"] == str(entry[field])


def test_properties_too_large_for_a_header_are_marked(store):
    written = store.write("k", headers={"Holdfast-Properties": json.dumps({"p": "p" * 9000})})
    headers = store.entry("GET", "k").headers
    assert "Holdfast-Properties" not in headers
    assert headers["Holdfast-Properties-Omitted"] == "true"
    assert len(store.message(written)["properties"]["p"]) == 9000


def test_an_entry_becomes_overdue_or_expires(store):
    store.patch(overdueAfterMs=1)
    store.write("stays")
    store.write("goes", headers={"Holdfast-Ttl-Ms": "1"})
    wait_until(lambda: (store.info()["expired"], store.info()["overdue"]) == (1, 1))
    [entry] = store.browse()
    assert (entry["overdue"], entry["arrivedAt"]) == (True, store.info()["oldestAt"])
    assert store.entry("GET", "stays").headers["Holdfast-Overdue"] == "true"
    refused(store.entry("GET", "goes"), 404, "no-such-message")


def test_entries_are_listed_oldest_first_and_selected_with_bodies(server, store):
    for priority, key in enumerate("cab"):
        store.write(key, key.encode() * 3, {"Holdfast-Priority": str(priority)})
    assert store.listed_keys() == ["c", "a", "b"]
    assert store.listed_keys(selector="JMSPriority > 0", contains="bb") == ["b"]
    assert not any("bodyBase64" in entry for entry in store.browse())

    batches = pages(server.admin, f"{store.path}/entries", "entries", bodies="true", limit=2)
    assert [list(map(body_of, batch)) for batch in batches] == [[b"ccc", b"aaa"], [b"bbb"]]
    reader = store.seen_by(server.add_user(["read"]))
    refused(reader.get("/entries", bodies="true"), 403, "missing-role", "payload")


def test_a_batch_with_bodies_is_bounded_in_bytes(server, store):
    for key in "abc":
        store.write(key, bytes(2 << 20))
    batches = pages(server.admin, f"{store.path}/entries", "entries", bodies="true")
    assert list(map(len, batches)) == [2, 1]


def test_delete_on_completion(store):
    store.write("first")
    written = store.write("it's", b"body")
    entry = store.take(key="it's")
    assert (entry["entryKey"], body_of(entry)) == ("it's", b"body")
    assert store.receive(key="it's") == store.receive(key="first", selector="FALSE") == []
    refused(store.entry("DELETE", "it's"), 409, "conflict", "leased")

    store.settle("extend", entry, leaseMs=LONG_MS)
    store.settle("nack", entry, error="boom", delayMs=LONG_MS)
    assert store.message(written)["attempts"][0]["error"] == "boom"
    assert store.listed_keys(error="boo") == ["it's"]
    assert store.bulk("retry", all=True)["count"] == 1
    store.settle("ack", store.take(key="it's"))
    assert store.listed_keys() == ["first"]
    assert store.bulk("purge", all=True)["count"] == 1


def test_a_receives_key_is_for_stores_and_never_empty(server, store):
    invalid(store.post("/receive", key=""), "'key'")
    invalid(Queue.new(server).post("/receive", key="k"), "'key'")


def test_a_parked_message_is_overwritten_and_replayed(server, store):
    queue = Queue.new(server, deadLetter={"store": store.name})
    sent = queue.send("bad")
    queue.fail(permanent=True)
    headers = store.entry("GET", sent).headers
    assert (headers["Holdfast-Origin"], "Holdfast-Expires-At" in headers) == (queue.name, False)
    answer(store.entry("PUT", sent, data=b"good", params=OVERWRITE))
    assert store.bulk("replay", all=True)["count"] == 1
    assert body_of(queue.take()) == b"good"
