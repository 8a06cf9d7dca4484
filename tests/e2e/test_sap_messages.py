"""SAP's API: reading queues, messages and payloads."""

import re
import secrets
import socket
from contextlib import ExitStack
from http.client import HTTPResponse

import pytest

from harness import unique_name, wait_until
from ibm_client import Mq
from native import LONG_MS, Queue, answer, audit, now_ms
from sap import Sap, failed, in_hex, key_of, message_key, messages_of

DAY_MS = 86_400_000
PROPERTIES = {
    "sender": "SAP_Sender",
    "receiver": "SAP_Receiver",
    "messageType": "SAP_MessageType",
    "applicationId": "SAP_ApplicationID",
    "correlationId": "SAP_MplCorrelationId",
}


def test_queues_are_listed_counted_and_read(start_server):
    server = start_server()
    sap = Sap(server.admin)
    Queue(server.admin, "z/strict").define(order="strict")
    Queue(server.admin, "orders-inbound").define().send_all([{"body": "x"}] * 123)
    first, second = sap.rows("MessagingQueues")
    uri = f"{server.url}/api/v1/MessagingQueues('orders-inbound')"
    assert first == {
        "__metadata": {"id": uri, "uri": uri, "type": "com.sap.hci.api.MessagingQueue"},
        "queueName": "orders-inbound",
        "numberOfMessages": 123,
        "active": True,
        "exclusive": False,
        "MessagingMessages": {"__deferred": {"uri": f"{uri}/MessagingMessages"}},
    }
    assert second["exclusive"]
    assert answer(sap.client.get(second["__metadata"]["uri"]))["d"] == second
    for number in range(200):
        Queue(server.admin, f"q{number}").define()
    assert len(sap.rows("MessagingQueues")) == 202
    count = sap.get("MessagingQueues/$count")
    assert count.text == "202"
    assert count.headers["Content-Type"].startswith("text/plain")


def test_a_native_message_has_every_field(sap, orders):
    properties = {name: f'"{field}" é' for field, name in PROPERTIES.items()}
    properties["SAP_MessageProcessingLogCustomStatus"] = "held"
    before = now_ms()
    native = orders.message(orders.send(properties=properties, ttlMs=LONG_MS))
    [row] = sap.messages(orders)
    assert sap.one(message_key(orders, row["jmsMessageId"])) == row
    assert before <= int(row.pop("createdAt")) <= now_ms()
    link = row.pop("MessagingQueues")["__deferred"]["uri"]
    assert answer(sap.client.get(link))["d"]["queueName"] == orders.name
    assert sap.client.get(row.pop("__metadata")["media_src"]).text == "x"
    assert row == {
        "jmsMessageId": in_hex(native["messageId"]),
        "queueName": orders.name,
        "failed": False,
        "mplId": f"{int(native['id']):016x}",
        "retryCount": "0",
        "nextRetry": None,
        "overdueAt": str(native["arrivedAt"] + 2 * DAY_MS),
        "expirationDate": str(native["expiresAt"]),
        "customStatus": "held",
        **{field: f'"{field}" é' for field in PROPERTIES},
    }


def test_an_ibm_message_has_its_fields(server, sap, orders):
    usr = {"ibm-mq-usr": 'SAP_Sender;"ACME";string'}
    message_id = Mq(server.admin, orders.name).put("hello", usr, correlationId="abc123")
    [row] = sap.messages(orders, sender="ACME", correlationId="abc123")
    assert row["jmsMessageId"] == in_hex(message_id)
    assert (row["sender"], row["correlationId"], row["receiver"]) == ("ACME", "abc123", None)
    assert sap.get(message_key(orders, message_id) + "/$value").text == "hello"


def test_a_failed_message_shows_its_retry(sap, orders):
    native_id = orders.send()
    orders.fail(delayMs=LONG_MS)
    [row] = sap.messages(orders)
    assert (row["failed"], row["retryCount"]) == (True, "1")
    assert row["nextRetry"] == str(orders.message(native_id)["dueAt"])


@pytest.mark.parametrize("field", PROPERTIES)
def test_a_filter_matches_exactly(sap, orders, field):
    values = ["a' OR 'b' = 'b", "ACME", "acme", "ACME 2"]
    orders.send_all([{"body": "x", "properties": {PROPERTIES[field]: each}} for each in values])
    for value in values:
        assert [row[field] for row in sap.messages(orders, **{field: value})] == [value]
    assert sap.get(messages_of(orders) + "/$count", **{field: "ACME"}).text == "1"
    assert len(sap.messages(orders, **{field: ""})) == len(values)


def test_filters_combine_and_windows_do_not_overlap(sap, orders):
    for receiver in "aab":
        orders.send(properties={"SAP_Sender": "s", "SAP_Receiver": receiver})
        sent = now_ms()
        wait_until(lambda sent=sent: now_ms() > sent)
    rows = sap.messages(orders)
    middle = rows[1]["createdAt"]
    assert sap.messages(orders, sender="s", createdBefore=middle) == rows[:1]
    assert sap.messages(orders, sender="s", createdAfter=middle) == rows[1:]
    assert sap.messages(orders, receiver="a", createdAfter=middle) == rows[1:2]
    assert sap.messages(orders, jmsMessageId=rows[2]["jmsMessageId"]) == rows[2:]
    assert sap.messages(orders, mplId=rows[1]["mplId"]) == rows[1:2]
    assert sap.messages(orders, mplId="other") == sap.messages(orders, messageId="other") == []


def test_only_page_size_sets_the_row_cap(sap, orders):
    orders.send_all([{"body": "x", "priority": number % 10} for number in range(150)])
    orders.send(correlationId="last")
    rows = sap.messages(orders, pageSize=10_000)
    assert len(rows) == 151
    assert rows == sorted(rows, key=lambda row: row["mplId"])
    ignored = {"$top": 1, "$skip": 5, "$inlinecount": "allpages", "$skiptoken": "x"}
    assert sap.one(messages_of(orders), **ignored) == {"results": rows[:100]}
    assert sap.messages(orders, pageSize=120) == rows[:120]
    assert sap.messages(orders, correlationId="last") == rows[-1:]
    assert sap.get(messages_of(orders) + "/$count").text == "151"
    assert sap.get(messages_of(orders) + "/$count", createdAfter=0).text == "151"


@pytest.mark.parametrize("option", ["$filter", "$orderby", "$select", "$expand", "$search", "$x"])
def test_an_option_is_refused(sap, orders, option):
    for path in ("MessagingQueues", messages_of(orders)):
        failed(sap.get(path, **{option: "x"}), 400, "BAD_REQUEST", f"{option} is not supported")


@pytest.mark.parametrize(
    "query",
    [
        {"pageSize": 99},
        {"pageSize": 10_001},
        {"pageSize": "many"},
        {"createdAfter": -1},
        {"createdBefore": "2026-01-01"},
        {"createdAfter": 2, "createdBefore": 1},
        {"jmsMessageId": "x-hex-4"},
        {"sender": b"\xff"},
    ],
)
def test_a_bad_filter_is_named(sap, orders, query):
    failed(sap.get(messages_of(orders), **query), 400, "INVALID_FILTER", next(iter(query)))


def test_what_is_not_there(sap, orders):
    missing = Queue(orders.client, "missing")
    for path in (
        "MessagingMessages",
        key_of(missing),
        messages_of(missing),
        message_key(orders, in_hex("ID:0")),
        message_key(orders, "x-hex-ff00") + "/$value",
    ):
        failed(sap.get(path), 404, "NOT_FOUND")


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("body", [b"", bytes(range(256)) * 1000], ids=["empty", "binary"])
def test_a_payload_comes_back_as_it_was_sent(server, sap, compress, body):
    queue = Queue.new(server, compress=compress)
    answer(queue.post_raw(body, {"Content-Type": "image/png"}), 201)
    reply = sap.get(message_key(queue, sap.ids(queue)[0]) + "/$value")
    assert (reply.status_code, reply.content) == (200, body)
    assert reply.headers["Content-Length"] == str(len(body))
    assert reply.headers["Content-Type"] == "image/png"
    assert queue.info()["ready"] == 1


def test_of_all_reads_only_a_download_is_audited(server, sap, orders):
    orders.send()
    key = message_key(orders, sap.ids(orders)[0])
    before = audit(server.admin)
    for path in ("MessagingQueues", key_of(orders), messages_of(orders), key, "JmsBrokers"):
        assert sap.get(path).ok
    assert audit(server.admin) == before
    sap.get(key + "/$value")
    [entry] = audit(server.admin, destination=orders.name, action="download")
    assert (entry["user"], entry["via"], entry["count"]) == ("admin", "sap", 1)


def test_downloads_past_the_limit_are_refused(start_server):
    server = start_server("--sap-max-downloads", 1)
    sap, queue = Sap(server.admin), Queue.new(server)
    answer(queue.post_raw(bytes(16 << 20)), 201)
    queue.send("small")
    large, small = (message_key(queue, each) + "/$value" for each in sap.ids(queue))
    with server.connect() as slow:
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        head = f"GET /api/v1/{large} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {sap.token}"
        slow.sendall(f"{head}\r\n\r\n".encode())
        assert slow.recv(12) == b"HTTP/1.1 200"
        refusal = sap.get(small)
        failed(refusal, 503, "SERVICE_UNAVAILABLE", "downloads")
        assert refusal.headers["Retry-After"]
    wait_until(lambda: sap.get(small).text == "small")


def test_lists_in_progress_share_the_memory_budget(start_server):
    server = start_server("--memory", "256MiB")
    sap, queue = Sap(server.admin), Queue.new(server)
    swelling = {"body": "x", "properties": {"SAP_Sender": "&" * 60_000}}  # Fivefold in Atom.
    queue.send_all([swelling] * 500)
    path = f"/api/v1/{messages_of(queue)}?$format=atom&pageSize="
    head = f"GET {path}500 HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {sap.token}\r\n\r\n"
    with ExitStack() as stack:
        peers = [stack.enter_context(server.connect()) for _ in range(8)]
        for peer in peers:
            peer.sendall(head.encode())
        replies = [HTTPResponse(peer) for peer in peers]
        for reply in replies:
            stack.enter_context(reply).begin()
        pattern = rb"over 128 MiB|memory budget"
        causes = {(each.status, re.search(pattern, each.read())[0]) for each in replies}
    assert causes - {(400, b"over 128 MiB")} == {(503, b"memory budget")}
    assert "over 128 MiB" in sap.client.get(f"{path}500").text
    assert sap.client.get(f"{path}100").text.count("<entry>") == 100


def test_a_damaged_payload_is_an_internal_error(start_server):
    server = start_server()
    sap, queue = Sap(server.admin), Queue.new(server)
    body = secrets.token_hex(32)
    queue.send(body)
    queue.send()
    server.stop()
    for file in server.data.rglob("*"):
        if file.is_file() and body.encode() in (content := file.read_bytes()):
            file.write_bytes(content.replace(body.encode(), b"-" * len(body)))
    server.start()
    failed(sap.get(message_key(queue, sap.ids(queue)[0]) + "/$value"), 500, "INTERNAL_ERROR")


def test_a_user_keeps_to_their_queues(server, orders):
    own = Queue(server.admin, unique_name("own")).define()
    own.send()
    sap = Sap(server.add_user(["read", "retry", "delete"], destinations=[own.name]))
    assert [row["queueName"] for row in sap.rows("MessagingQueues")] == [own.name]
    assert sap.one("JmsBrokers('Broker1')")["QueueNumber"] == "1"
    states = sap.one("JmsBrokers('Broker1')", **{"$expand": "QueueStates"})["QueueStates"]
    assert [row["Name"] for row in states["results"]] == [own.name]
    for reply in (sap.get(messages_of(orders)), sap.delete(key_of(orders)), sap.move(own, orders)):
        assert reply.status_code == 403
    assert own.info()["depth"] == 1
