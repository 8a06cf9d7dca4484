"""Finding messages in a queue, across a tenant, and in its history."""

import pytest

from harness import wait_until
from native import (
    LONG_MS,
    Queue,
    Store,
    answer,
    conformance,  # noqa: F401
    crash,
    ids_of,
    invalid,
    new_tenant,
    pages,
    refused,
)


@pytest.fixture
def tenant(server):
    return new_tenant(server)


@pytest.fixture
def client(server, tenant):
    return server.add_user(["admin"], tenant=tenant)


def found(client, path="/v1/messages", **query):
    return answer(client.get(path, params=query))["messages"]


def history(client, **query):
    return found(client, "/v1/history", **query)


def test_a_queue_is_searched_by_id_key_error_and_origin(client):
    parked = Queue(client, "parked").define()
    a, b = (Queue(client, name).define(deadLetter={"queue": "parked"}) for name in "ab")
    ids = [a.send(key="it's"), b.send(key="k")]
    a.fail("timed out", delayMs=0)
    a.fail("refused", permanent=True)
    b.fail("refused twice", permanent=True)
    for query, expected in [
        ({"id": ids[1]}, [1]),
        ({"id": parked.message(ids[0])["messageId"]}, [0]),
        ({"id": "ID:nobody's"}, []),
        ({"key": "it's"}, [0]),
        ({"error": "timed"}, [0]),
        ({"error": "refused"}, [0, 1]),
        ({"origin": "b"}, [1]),
        ({"origin": "b", "id": ids[0], "selector": "TRUE OR TRUE"}, []),
        ({"id": "", "key": "", "error": "", "origin": ""}, [0, 1]),
    ]:
        assert ids_of(parked.browse(**query)) == ids_of(found(client, **query)), query
        assert ids_of(parked.browse(**query)) == [ids[n] for n in expected], query
    for name in "id", "key", "origin":
        invalid(parked.get("/messages", **{name: b"\xff"}), name)


def test_a_search_spans_queues_and_stores_within_reach(server, tenant, client):
    a, b, store = Queue(client, "a").define(), Queue(client, "b").define(), Store(client, "a")
    ids = [b.send("needle", correlationId="c"), a.send("hay", priority=9, delayMs=LONG_MS)]
    ids.append(store.write("k", b"needle", {"Holdfast-Correlation-Id": "c"}))
    Queue.new(server).send("needle", correlationId="c")

    places = [(m.get("queue"), m.get("store"), m["waitingFor"]) for m in found(client)]
    assert places == [("b", None, "consumer"), ("a", None, "schedule"), (None, "a", "consumer")]
    assert list(map(ids_of, pages(client, "/v1/messages", "messages", limit=2))) == [
        ids[:2],
        ids[2:],
    ]
    assert ids_of(found(client, correlationId="c")) == [ids[0], ids[2]]
    assert ids_of(found(client, contains="needle", entryKey="k")) == [ids[2]]
    assert ids_of(found(client, state="delayed")) == [ids[1]]

    narrowed = server.add_user(["read"], tenant=tenant, destinations=["a"])
    assert ids_of(found(narrowed)) == ids[1:]
    assert found(narrowed, id=ids[0]) == []
    refused(narrowed.get("/v1/messages?contains=needle"), 403, "missing-role")


def test_a_history_that_does_not_exist_is_empty(client):
    assert answer(client.get("/v1/history")) == {"messages": [], "cursor": None}
    refused(client.get("/v1/history?selector=("), 400, "invalid-selector")
    invalid(client.get("/v1/history?contains=x"), "contains")


def test_the_history_has_what_the_policy_asks_for(start_server):
    server = start_server()
    client = server.admin
    failed, every = Queue(client, "failed").define(), Queue(client, "all").define(history="all")
    failed.send()
    failed.settle("ack", failed.take())
    ids = [failed.send(correlationId="c", key="k", properties={"n": 1})]
    failed.fail("boom", delayMs=0)
    failed.settle("ack", failed.take())
    ids.append(every.send())
    every.bulk("purge", all=True)
    ids.append(every.send(ttlMs=1))
    wait_until(lambda: every.info()["expired"])
    crash(server)

    endings = [(m["id"], m["queue"], m["ending"]) for m in history(client)]
    assert endings == [
        (ids[2], "all", "expired"),
        (ids[1], "all", "deleted"),
        (ids[0], "failed", "completed"),
    ]
    for query in [
        {"queue": "failed"},
        {"id": ids[0]},
        {"correlationId": "c"},
        {"key": "k"},
        {"error": "boo"},
        {"selector": "n = 1"},
    ]:
        [message] = history(client, **query)
        assert message["attempts"][0]["error"] == "boom"
        assert message["timestamp"] <= message["endedAt"]
        assert not {"bodySize", "priority", "state"} & set(message)
    assert found(client) == []

    narrowed = server.add_user(["read"], destinations=["all"])
    listed = pages(narrowed, "/v1/history", "messages", limit=1)
    assert list(map(ids_of, listed)) == [[ids[2]], [ids[1]]]
    assert history(narrowed, queue="failed") == []
