"""Put, browse, take and list through the IBM MQ REST API, alone and beside the native API."""

import json
import re
import signal
import socket
from http.client import HTTPConnection, HTTPResponse

import pytest

from harness import PATIENCE_SECONDS, unique_name, wait_until
from ibm_client import CORRELATION_ID, CSRF, HEX_ID, MESSAGE_ID, Mq

LONG_WAIT = f"wait={PATIENCE_SECONDS * 1000}"


@pytest.fixture
def mq(server, queue):
    return Mq(server.admin, queue)


def ibm_headers(reply):
    return {name: value for name, value in reply.headers.items() if name.startswith("ibm-mq-")}


def read_answer(connection):
    with connection, HTTPResponse(connection) as answer:
        answer.begin()
        return answer.status, answer.read()


def padded_hex(text):
    return text.encode()[:24].ljust(24, b"\0").hex()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_message_is_put_browsed_and_taken(mq, version):
    mq = mq.but(version=version)
    put = mq.post("hello")
    assert (put.status_code, put.content, put.headers["Content-Length"]) == (201, b"", "0")
    message_id = put.headers[MESSAGE_ID]
    prefix = "ID:" if version == 3 else ""
    assert re.fullmatch(prefix + b"AMQ default     ".hex() + "[0-9a-f]{16}", message_id)
    assert ibm_headers(put) == {MESSAGE_ID: message_id, "ibm-mq-resolved-qmgr": "default"}

    for reply in (mq.browse(), mq.browse(), mq.take()):
        assert (reply.status_code, reply.text) == (200, "hello")
        assert reply.headers["Content-Type"] == "text/plain; charset=utf-8"
        assert ibm_headers(reply) == {
            MESSAGE_ID: message_id,
            "ibm-mq-md-expiry": "unlimited",
            "ibm-mq-md-persistence": "nonPersistent",
            "ibm-mq-resolved-qmgr": "default",
            **({"ibm-mq-md-priority": "4"} if version == 3 else {}),
        }
    for reply in (mq.browse(), mq.take(), mq.take(wait=20)):
        assert (reply.status_code, reply.content) == (204, b"")
    mq.await_count("depth", 0)


@pytest.mark.parametrize(
    "body",
    [b"", b" a\r\nb\n\0", "\ufeffgrüß 🙂".encode(), b"0123456789" * 300_000],
    ids=["empty", "controls", "unicode", "large"],
)
def test_a_body_is_kept_byte_for_byte(mq, body):
    mq.put(body, {"Content-Type": "application/json"})
    for reply in (mq.browse(), mq.take()):
        assert (reply.status_code, reply.content) == (200, body)


@pytest.mark.parametrize(
    "content_type",
    [
        "text/html",
        "text/xml;charset=utf-8",
        'application/xml ; Charset="UTF-8"',
        "Application/JSON",
    ],
)
def test_the_posted_content_type_stays_on_the_message(mq, content_type):
    mq.put("text", {"Content-Type": content_type})
    assert mq.browse().headers["Content-Type"] == "text/plain; charset=utf-8"
    assert mq.native("GET", "/messages")["messages"][0]["contentType"] == content_type


@pytest.mark.parametrize(
    ("name", "given", "shown"),
    [
        ("persistence", "persistent", "persistent"),
        ("persistence", "NONPERSISTENT", "nonPersistent"),
        ("persistence", "", "nonPersistent"),
        ("expiry", "Unlimited", "unlimited"),
        ("expiry", "0", "unlimited"),
        ("priority", "0", "0"),
        ("priority", "9", "9"),
        ("priority", "asDestination", "4"),
        ("replyTo", "NO.SUCH.Q", "NO.SUCH.Q@default"),
        ("replyTo", "REPLY@default", "REPLY@default"),
        ("replyTo", "REPLY@QM2", "REPLY@QM2"),
        ("correlationId", "ID:" + HEX_ID.upper(), "ID:" + HEX_ID),
        ("correlationId", "ID:" + "0" * 48, None),
        ("correlationId", HEX_ID.upper(), HEX_ID.upper()),
        ("correlationId", "", None),
    ],
)
def test_a_descriptor_header_comes_back(mq, name, given, shown):
    mq.put(**{name: given})
    assert mq.take().headers.get(f"ibm-mq-md-{name}") == shown


def test_the_expiry_counts_down_from_arrival(mq):
    mq.put(expiry=99_999_999_900)
    assert 99_000_000_000 < int(mq.take().headers["ibm-mq-md-expiry"]) <= 99_999_999_900


def test_an_expired_message_is_not_shown_or_counted(mq):
    lasting = [mq.put(), mq.put()]
    brief = mq.put(expiry=1)
    wait_until(lambda: mq.browse(messageId=brief).status_code == 204)
    assert mq.take(messageId=brief).status_code == 204
    assert mq.ids() == lasting
    assert mq.messagelist().headers["ibm-mq-total-browse-size"] == "2"
    wait_until(lambda: mq.messagelist(limit=1).headers["ibm-mq-total-browse-size"] == "2")


def test_delivery_is_by_priority_and_then_arrival(mq):
    mq.put("low", priority=0)
    mq.put("v3")
    mq.but(version=2).put("v2", priority=9)
    mq.put("high", priority=9)
    listed = mq.ids()
    taken = [mq.take() for _ in range(4)]
    assert [reply.text for reply in taken] == ["high", "v3", "v2", "low"]
    assert [reply.headers[MESSAGE_ID] for reply in taken] == listed


def test_properties_come_back_sorted_in_one_header(mq):
    mq.put(headers={"IBM-MQ-USR": r'who;"a, \"b\" \\";string , n ; 7 ; long,f;1.5;float'})
    assert mq.but(version=2).browse().headers.get("ibm-mq-usr") is None
    assert mq.messagelist().json()["messages"][0]["format"] == "MQHRF2"
    assert mq.take().headers["ibm-mq-usr"] == r'f;1.5;float,n;7;long,who;"a, \"b\" \\";string'


def test_repeated_header_lines(server, mq):
    def post(name, *values):
        connection = HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE_SECONDS)
        connection.putrequest("POST", mq.path())
        authorization = mq.browse().request.headers["Authorization"]
        usual = {**CSRF, "Authorization": authorization, "Content-Type": "text/plain"}
        for header in [*usual.items(), *((name, value) for value in values)]:
            connection.putheader(*header)
        connection.endheaders()
        return read_answer(connection.sock)[0]

    assert post("ibm-mq-usr", "b;2;byte", "a;true;boolean") == 201
    assert mq.take().headers["ibm-mq-usr"] == "a;true;boolean,b;2;byte"
    assert post("ibm-mq-md-priority", "1", "1") == 201
    assert post("ibm-mq-md-priority", "1", "2") == 400


def test_unknown_headers_and_parameters_are_ignored(mq):
    stray = {"Accept": "application/json", "ibm-mq-usr-colour": "red", "ibm-mq-usr": "not for v2"}
    mq.but(version=2).put("text", stray, messageId=HEX_ID, priority="not for v2")
    assert mq.browse(wait="soon", limit="few").text == "text"
    reply = mq.take(numberOfMessages=5)
    assert reply.text == "text"
    assert HEX_ID not in reply.headers[MESSAGE_ID]
    assert "ibm-mq-usr" not in reply.headers


def test_names_are_percent_decoded_once(server):
    name = unique_name("a/b%2F")
    mq = Mq(server.admin, name, qmgr="%64efault")
    escaped = name.replace("%", "%25").replace("/", "%2F")
    assert server.admin.put(f"/v1/queues/{escaped}").json()["name"] == name
    mq.put("found")
    assert mq.take().text == "found"


# Ids


@pytest.mark.parametrize("version", [1, 2, 3])
def test_binary_ids_select_through_every_version(mq, version):
    writer, reader = mq.but(version=1), mq.but(version=version)
    prefix = "ID:" if version == 3 else ""
    other = writer.put("other")
    wanted = prefix + writer.put("wanted", correlationId=HEX_ID.upper())
    correlation_id = prefix + HEX_ID

    assert reader.browse(messageId=wanted.upper()).text == "wanted"
    assert reader.browse(correlationId=correlation_id.upper()).text == "wanted"
    assert reader.messagelist(correlationId=correlation_id).json() == {
        "messages": [{"format": "MQSTR", "messageId": wanted, "correlationId": correlation_id}]
    }
    assert reader.take(messageId=prefix + other, correlationId=correlation_id).status_code == 204
    assert reader.take(messageId=prefix + HEX_ID).status_code == 204
    assert reader.take(messageId=wanted[:-16] + "f" * 16).status_code == 204
    zeros = prefix + "0" * 48
    assert reader.browse(messageId=zeros, correlationId=zeros).text == "other"

    taken = reader.take(messageId=wanted, correlationId=correlation_id)
    assert (taken.text, taken.headers[CORRELATION_ID]) == ("wanted", correlation_id)
    assert writer.ids() == [other]


@pytest.mark.parametrize("text", ["order 7+8", "x' OR 'a'='a", "é" * 256, HEX_ID])
def test_an_application_correlation_id(mq, text):
    mq.put("other", correlationId="other")
    mq.put("wanted", correlationId=text)
    assert mq.browse(correlationId=text[:-1]).status_code == 204
    (entry,) = mq.messagelist(correlationId=text).json()["messages"]
    assert (entry["format"], entry["correlationId"]) == ("MQHRF2", text)

    old = mq.but(version=2).browse(correlationId=padded_hex(text))
    assert (old.text, old.headers[CORRELATION_ID]) == ("wanted", padded_hex(text))
    assert mq.take(correlationId=text).headers[CORRELATION_ID].encode("latin-1") == text.encode()


def test_a_filter_works_in_any_letter_case(mq):
    mq.put("other")
    assert mq.take(messageid=mq.put("wanted")).text == "wanted"


# The list


def test_the_list_is_limited_and_its_total_is_not(mq):
    empty = mq.messagelist()
    assert (empty.text, empty.headers["ibm-mq-total-browse-size"]) == ('{"messages":[]}', "0")
    ids = [mq.put(correlationId="odd" if n % 2 else "") for n in range(12)]
    for query, expected, total in [
        ({}, ids[:10], 12),
        ({"limit": 1}, ids[:1], 12),
        ({"limit": 12}, ids, 12),
        ({"limit": 2**31 - 1}, ids, 12),
        ({"limit": 2, "correlationId": "odd"}, ids[1:4:2], 6),
        ({"messageId": ids[11]}, ids[11:], 1),
    ]:
        assert mq.ids(**query) == expected
        assert ibm_headers(mq.messagelist(**query)) == {
            "ibm-mq-total-browse-size": str(total),
            "ibm-mq-resolved-qmgr": "default",
        }
    assert mq.messagelist().json()["messages"][0] == {"format": "MQSTR", "messageId": ids[0]}


def test_the_list_has_a_largest_size(mq):
    for _ in range(2):
        mq.send_native(*[{"body": ""}] * 5001)
    reply = mq.messagelist(limit=20_000)
    assert len(reply.json()["messages"]) == 10_000
    assert reply.headers["ibm-mq-total-browse-size"] == "10002"


def test_only_ready_messages_are_seen(mq):
    mq.send_native({"body": "leased"}, {"body": "delayed", "delayMs": 3_600_000})
    mq.native("POST", "/receive", json={"leaseMs": 3_600_000})
    ready = mq.put("ready")
    assert mq.browse().text == "ready"
    assert mq.ids() == [ready]
    assert mq.messagelist(limit=1).headers["ibm-mq-total-browse-size"] == "1"


# Waiting, and what a take promises


def test_the_longest_waiting_match_is_served_first(mq):
    waiters = []
    for query in ("correlationId=rare&", "", "", ""):
        waiters.append(mq.start_take(query + LONG_WAIT))
        mq.await_count("receivers", len(waiters))
    for body in "123":
        mq.put(body)
    mq.put("0", correlationId="rare")
    assert [read_answer(each) for each in waiters] == [(200, b"%d" % n) for n in range(4)]
    mq.await_count("depth", 0)


def test_a_waiter_that_hangs_up_takes_nothing(mq):
    with mq.start_take(LONG_WAIT):
        mq.await_count("receivers", 1)
    mq.await_count("receivers", 0)
    mq.put("kept")
    (message,) = mq.native("POST", "/receive")["messages"]
    assert (message["body"], message["redelivered"]) == ("kept", False)


def test_a_reply_that_is_cut_off_returns_the_message(mq):
    body = "x" * 16_000_000  # More than the sockets can buffer.
    mq.put(body)
    with mq.start_take() as connection:
        assert connection.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
    mq.await_count("ready", 1)
    (message,) = mq.native("GET", "/messages")["messages"]
    assert (message["redelivered"], message["retries"]) == (True, 0)
    assert len(mq.take().content) == len(body)


def test_a_waiter_hears_that_its_queue_is_gone(server, mq):
    waiter = mq.start_take(LONG_WAIT)
    mq.await_count("receivers", 1)
    assert server.admin.delete(f"/v1/queues/{mq.queue}").ok
    status, body = read_answer(waiter)
    assert (status, json.loads(body)["error"][0]["reasonCode"]) == (404, 2085)


def test_a_user_removed_while_waiting_gets_no_message(server, mq):
    user = server.add_user(["receive"])
    waiter = mq.but(client=user).start_take(LONG_WAIT)
    mq.await_count("receivers", 1)
    assert server.admin.delete(f"/v1/users/{user.auth[0]}").ok
    mq.put("secret")
    assert read_answer(waiter)[0] == 401
    assert mq.take(wait=PATIENCE_SECONDS * 1000).text == "secret"


def test_stopping_answers_a_waiter_with_no_message(start_server):
    server = start_server()
    mq = Mq(server.admin, server.add_queue())
    waiter = mq.start_take(LONG_WAIT)
    mq.await_count("receivers", 1)
    server.signal(signal.SIGTERM)
    assert read_answer(waiter) == (204, b"")
    server.wait()


def test_a_non_persistent_message_survives_a_kill(start_server):
    server = start_server()
    mq = Mq(server.admin, server.add_queue())
    taken, kept = mq.put("taken"), mq.put("kept", persistence="nonPersistent")
    assert mq.take().text == "taken"
    mq.await_count("depth", 1)
    server.kill()
    server.start()
    assert mq.ids() == [kept]
    assert mq.take().headers["ibm-mq-md-persistence"] == "nonPersistent"
    assert mq.put() not in (taken, kept)


# Beside the native API


def test_a_put_is_received_natively(mq):
    message_id = mq.put(
        "grüß",
        {"ibm-mq-usr": r'n;7;short,d;0.25;double,ok;true;boolean,s;"a\\\"";string'},
        correlationId="ID:" + HEX_ID.upper(),
        expiry=3_600_000,
        priority=7,
        replyTo="REPLY@default",
    )
    selector = f"n = 7 AND ok AND JMSMessageID = '{message_id}'"
    (message,) = mq.native("POST", "/receive", json={"selector": selector})["messages"]
    expected = {
        "messageId": message_id,
        "kind": "text",
        "body": "grüß",
        "correlationId": "ID:" + HEX_ID,
        "priority": 7,
        "persistent": False,
        "replyTo": "REPLY",
        "expiresAt": message["timestamp"] + 3_600_000,
        "properties": {"n": 7, "d": 0.25, "ok": True, "s": 'a\\"'},
    }
    assert {name: message[name] for name in expected} == expected


def test_a_native_message_is_taken(mq):
    properties = {"s": 'a\\"', "n": 7, "d": 0.25}
    mq.send_native(
        {
            "body": "hi",
            "correlationId": "c",
            "priority": 2,
            "replyTo": "R",
            "properties": properties,
        }
    )
    message_id = mq.native("GET", "/messages")["messages"][0]["messageId"]
    reply = mq.take(messageId=message_id)
    assert reply.text == "hi"
    assert "Holdfast-Omitted-Properties" not in reply.headers
    assert ibm_headers(reply) == {
        MESSAGE_ID: message_id,
        CORRELATION_ID: "c",
        "ibm-mq-md-expiry": "unlimited",
        "ibm-mq-md-persistence": "persistent",
        "ibm-mq-md-priority": "2",
        "ibm-mq-md-replyTo": "R@default",
        "ibm-mq-usr": r'd;0.25;double,n;7;long,s;"a\\\"";string',
        "ibm-mq-resolved-qmgr": "default",
    }


def test_native_text_cannot_forge_a_header_or_a_property(mq):
    properties = {
        "kept": 1,
        "forged": '";string,admin;true;boolean',
        "lines": "a\r\nForged: 1",
        "odd,name": 1,
        "nothing": None,
    }
    mq.send_native({"body": "hi", "replyTo": "R\r\nForged: 1", "properties": properties})
    headers = mq.take().headers
    assert (headers["ibm-mq-usr"], headers["Holdfast-Omitted-Properties"]) == ("kept;1;long", "4")
    assert "Forged" not in headers


@pytest.mark.parametrize("text", ["ID:client-1:2", "two\nlines", " blank ", "x" * 257])
def test_a_correlation_id_that_v3_cannot_carry_is_shown_in_hex(mq, text):
    mq.send_native({"body": "other"}, {"body": "wanted", "correlationId": text})
    shown = "ID:" + padded_hex(text)
    reply = mq.take(correlationId=shown)
    assert (reply.text, reply.headers[CORRELATION_ID]) == ("wanted", shown)


def test_a_native_binary_correlation_id_is_found_in_either_case(mq):
    mq.send_native({"body": "wanted", "correlationId": "ID:" + HEX_ID.upper()})
    assert mq.but(version=1).take(correlationId=HEX_ID).headers[CORRELATION_ID] == HEX_ID
