"""Looking at messages, which changes nothing."""

import pytest

from native import Queue, answer, conformance, ids_of, invalid, refused  # noqa: F401


def test_a_listing_is_in_delivery_order_and_has_no_bodies(server):
    queue = Queue.new(server)
    low, high = queue.send("low"), queue.send("high", priority=9)
    page = answer(queue.get("/messages", selector=" ", correlationId="", state="", cursor=""))
    assert (ids_of(page["messages"]), page["cursor"]) == ([high, low], None)
    assert [message["bodySize"] for message in page["messages"]] == [4, 3]
    assert not any({"body", "receipt", "attempts"} & set(message) for message in page["messages"])
    assert [message["redelivered"] for message in queue.receive(max=9)] == [False, False]


def test_filters_combine(server):
    queue, odd = Queue.new(server), "it's ' OR 'a' = 'a"
    ids = queue.send_all(
        [
            {"body": "red apple", "correlationId": "a", "properties": {"n": 1}},
            {"body": "green apple", "correlationId": odd, "properties": {"n": 2}},
            {"body": "a+b & c", "correlationId": "a", "properties": {"n": 3}, "delayMs": 600_000},
        ]
    )
    queue.take()
    for query, expected in [
        ({"selector": "n > 1"}, [1, 2]),
        ({"correlationId": "a"}, [0, 2]),
        ({"correlationId": odd}, [1]),
        ({"correlationId": "a", "selector": "n = 2 OR n = 3"}, [2]),
        ({"contains": "apple"}, [0, 1]),
        ({"contains": "+b &"}, [2]),
        ({"state": "leased"}, [0]),
        ({"state": "Ready, delayed"}, [1, 2]),
        ({"state": "ready", "contains": "apple", "selector": "n < 3"}, [1]),
        ({"correlationId": "nobody"}, []),
    ]:
        assert ids_of(queue.browse(**query)) == [ids[n] for n in expected], query


def test_bad_filters(server):
    queue = Queue.new(server)
    for selector in "n >", "TRUE) OR (TRUE":
        reply = queue.get("/messages", selector=selector, correlationId="a")
        refused(reply, 400, "invalid-selector")
    invalid(queue.get("/messages", state="done"), "done")
    invalid(queue.get("/messages", limit=0), "limit")
    invalid(queue.get("/messages", cursor="?"), "cursor")
    invalid(queue.get("/messages", correlationId=b"\xff"), "correlationId")
    invalid(queue.get("/messages", correlationID="a"), "correlationID")
    invalid(queue.get("/messages", state=["ready", "leased"]), "twice")


def test_a_cursor_outlasts_changes_and_a_restart(start_server):
    server = start_server()
    queue = Queue.new(server)
    ids = queue.send_all([{"body": "x"}] * 6)
    first = answer(queue.get("/messages", limit=2))
    assert ids_of(first["messages"]) == ids[:2]

    for message in queue.receive(max=3):
        queue.settle("ack", message)
    queue.send(priority=9)
    ids.append(queue.send())
    server.stop()
    server.start()

    second = answer(queue.get("/messages", limit=2, cursor=first["cursor"]))
    third = answer(queue.get("/messages", limit=2, cursor=second["cursor"]))
    assert ids_of(second["messages"] + third["messages"]) == ids[3:]
    assert third["cursor"] is None


def test_a_page_is_bounded_in_count_and_in_bytes(server):
    queue = Queue.new(server)
    ids = queue.send_all([{"body": "x", "properties": {"p": "p" * 30_000}}] * 160)
    assert len(queue.browse()) == 100
    reply = queue.get("/messages", limit=1000)
    assert len(reply.content) < (4 << 20) + 31_000
    rest = queue.browse(limit=1000, cursor=reply.json()["cursor"])
    assert ids_of(reply.json()["messages"] + rest) == ids


def test_a_message_by_id_or_message_id(server):
    queue, other = Queue.new(server), Queue.new(server)
    _, sent, _ = queue.send_all([{"body": text} for text in "abc"])
    message = queue.message(sent)
    assert (message["id"], message["body"], message["attempts"]) == (sent, "b", [])
    assert queue.message(message["messageId"]) == message
    assert queue.message(message["messageId"].upper()) == message
    assert queue.get(f"/messages/{message['messageId']}/body").content == b"b"

    for name in sent, message["messageId"], "0", "9" * 30, "ID:nobody's", "%FF":
        for suffix in "", "/body":
            refused(other.get(f"/messages/{name}{suffix}"), 404, "no-such-message")


@pytest.mark.parametrize(("size", "shown"), [(1 << 20, True), ((1 << 20) + 1, False)])
def test_only_a_small_body_is_shown_in_json(server, size, shown):
    queue = Queue.new(server)
    message = queue.message(queue.send("x" * size))
    assert (message["bodySize"], "body" in message) == (size, shown)


@pytest.mark.parametrize(
    ("fields", "content_type"),
    [
        ({"body": "<b>", "contentType": "text/html"}, "text/html"),
        ({"body": "<b>"}, "text/plain; charset=utf-8"),
        ({"bodyBase64": "PGI+"}, "application/octet-stream"),
        ({"body": "<b>", "contentType": "a/b\r\nX-Extra: 1"}, "a/b  X-Extra: 1"),
    ],
)
def test_a_browser_will_not_run_a_body(server, fields, content_type):
    queue = Queue.new(server)
    reply = queue.get(f"/messages/{queue.send_all([fields])[0]}/body")
    assert (reply.content, reply.headers["Content-Type"]) == (b"<b>", content_type)
    assert reply.headers["Content-Disposition"] == "attachment"
    assert reply.headers["Content-Security-Policy"].startswith("sandbox;")
    assert reply.headers["X-Content-Type-Options"] == "nosniff"


def test_bodies_need_more_than_read(server):
    queue = Queue.new(server)
    sent = queue.send("secret")
    reader = queue.seen_by(server.add_user(["read"]))
    assert "body" not in reader.message(sent)
    refused(reader.get("/messages", contains="secret"), 403, "missing-role", "payload")
    for role in "payload", "receive":
        trusted = queue.seen_by(server.add_user([role]))
        assert trusted.message(sent)["body"] == "secret"
        assert ids_of(trusted.browse(contains="secret")) == [sent]
