"""What the IBM MQ REST API refuses, and how it says so."""

import pytest

from ibm_client import CSRF, HEX_ID, Mq, assert_error


@pytest.fixture
def mq(server, queue):
    return Mq(server.admin, queue)


def every_call(mq):
    return [mq.post(), mq.browse(), mq.take(), mq.messagelist()]


def test_no_credentials(server, mq):
    for reply in every_call(mq.but(client=server.client(user=None))):
        assert_error(reply, 401, "MQWB0104E")
        assert reply.headers["WWW-Authenticate"].startswith("Basic ")


def test_wrong_credentials(server, mq):
    assert_error(mq.but(client=server.client(password="wrong")).post(), 401, "MQWB0105E")


def test_a_change_needs_the_csrf_header_with_any_value(server, mq):
    (name,) = CSRF
    assert_error(mq.post(headers={name: None}), 400, "MQWB0100E", says=name)
    message_id = mq.put(headers={name: ""})
    assert_error(server.admin.delete(mq.path()), 400, "MQWB0100E")
    assert mq.ids() == [message_id]


def test_a_user_with_no_messaging_role(server, mq):
    for reply in every_call(mq.but(client=server.add_user(["retry"]))):
        assert_error(reply, 403, "MQWB0108E")


def test_a_queue_out_of_reach(server, mq):
    user = server.add_user(["send", "receive"], destinations=["elsewhere.*"])
    for reply in every_call(mq.but(client=user)):
        assert_error(reply, 403, "MQWB0103E", 2035)


def test_the_queue_manager_is_the_tenant(server, mq):
    assert server.admin.put("/v1/tenants/QM.2").status_code == 201
    user = server.add_user(["admin"], tenant="QM.2")
    assert user.put(f"/v1/queues/{mq.queue}").status_code == 201
    other = mq.but(client=user, qmgr="QM.2")
    message_id = other.put()
    assert other.but(client=server.admin).ids() == [message_id]
    assert mq.ids() == []
    for stranger in (mq.but(client=user), mq.but(qmgr="QM9"), mq.but(qmgr="DEFAULT")):
        for reply in every_call(stranger):
            assert_error(reply, 404, "MQWB0009E", 2058, says=stranger.qmgr)


def test_an_unknown_queue(mq):
    for reply in every_call(mq.but(queue=mq.queue.upper())):
        assert_error(reply, 404, "MQWB0037E", 2085, says=mq.queue.upper())


def test_an_impossible_queue_name(mq):
    for reply in every_call(mq.but(queue="no blanks")):
        assert_error(reply, 400, "MQWB0302E", says="name")


def test_checks_run_from_the_caller_to_the_queue(server, mq):
    lost = mq.but(qmgr="QM9", queue="NOWHERE")
    outsider = server.add_user(["retry"])
    path = lost.path() + "?wait=soon"
    assert_error(server.client(user=None).delete(path), 401, "MQWB0104E")
    assert_error(outsider.delete(path), 400, "MQWB0100E")
    assert_error(outsider.delete(path, headers=CSRF), 403, "MQWB0108E")
    assert_error(lost.take(wait="soon"), 404, "MQWB0009E", 2058)
    assert_error(lost.but(qmgr="default").take(wait="soon"), 400, "MQWB0302E")


@pytest.mark.parametrize(
    ("version", "name", "value"),
    [
        (1, "correlationId", "ID:" + HEX_ID),
        (2, "correlationId", HEX_ID[1:]),
        (2, "correlationId", "g" * 48),
        (3, "correlationId", "ID:" + HEX_ID + "0"),
        (3, "correlationId", "x" * 257),
        (3, "expiry", "-1"),
        (3, "expiry", "99999999901"),
        (3, "expiry", "soon"),
        (3, "persistence", "yes"),
        (3, "priority", "10"),
        (3, "replyTo", "@QM1"),
        (3, "replyTo", "Q@"),
        (3, "replyTo", "Q@QM1@QM2"),
    ],
)
def test_a_bad_descriptor_header(mq, version, name, value):
    reply = mq.but(version=version).post(**{name: value})
    assert_error(reply, 400, "MQWB0302E", says=f"ibm-mq-md-{name}")
    assert mq.ids() == []


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ('colour;"a;b";string', "semicolon"),
        ("colour;1;colour", "type"),
        ("colour;1;long,colour;2;long", "twice"),
        pytest.param(f'long;"{"x" * 61440}";string', "at most 61440 bytes", id="long"),
    ],
)
def test_bad_properties(mq, header, cause):
    assert_error(mq.post(headers={"ibm-mq-usr": header}), 400, "MQWB0302E", says=cause)
    assert mq.ids() == []


@pytest.mark.parametrize(
    ("version", "call", "name", "value"),
    [
        (1, "browse", "messageId", "ID:" + HEX_ID),
        (3, "take", "messageId", HEX_ID),
        (3, "take", "messageId", ""),
        (2, "messagelist", "correlationId", "order-7"),
        (3, "take", "correlationId", ""),
        (3, "take", "correlationId", b"\xff"),
        (3, "take", "correlationId", ["a", "b"]),
        (3, "take", "wait", -1),
        (3, "take", "wait", 2**31),
        (3, "messagelist", "limit", 0),
        (3, "messagelist", "limit", "all"),
    ],
)
def test_a_bad_parameter(mq, version, call, name, value):
    message_id = mq.put()
    reply = getattr(mq.but(version=version), call)(**{name: value})
    assert_error(reply, 400, "MQWB0302E", says=name)
    assert mq.ids() == [message_id]


@pytest.mark.parametrize(
    ("content_type", "body", "msg_id"),
    [
        (None, b"text", "MQWB0306E"),
        ("application/x-www-form-urlencoded", b"text", "MQWB0306E"),
        ("application/octet-stream", b"text", "MQWB0306E"),
        ("text/plain; charset=iso-8859-1", b"text", "MQWB0305E"),
        ("text/plain", b"caf\xe9", "MQWB0305E"),
    ],
)
def test_a_body_that_is_not_utf8_text(mq, content_type, body, msg_id):
    assert_error(mq.post(body, {"Content-Type": content_type}), 415, msg_id)
    assert mq.ids() == []


def test_a_message_that_is_not_text_stays(mq):
    mq.send_native({"bodyBase64": "/wA="})
    behind = mq.put("behind")
    assert_error(mq.browse(), 501, "MQWB0309E")
    assert_error(mq.take(), 501, "MQWB0309E")
    assert [entry["format"] for entry in mq.messagelist().json()["messages"]] == ["", "MQSTR"]
    assert mq.take(messageId=behind).text == "behind"
    (message,) = mq.native("POST", "/receive")["messages"]
    assert (message["bodyBase64"], message["redelivered"]) == ("/wA=", False)


def test_inhibited_puts_and_gets(mq):
    message_id = mq.put()
    mq.native("PUT", json={"sendEnabled": False, "deliverEnabled": False})
    assert_error(mq.post(), 405, "MQWB0303E", 2051)
    assert_error(mq.browse(), 405, "MQWB0303E", 2016)
    assert_error(mq.take(), 405, "MQWB0303E", 2016)
    assert mq.ids() == []
    assert mq.messagelist().headers["ibm-mq-total-browse-size"] == "0"
    mq.native("PUT", json={"deliverEnabled": True})
    assert mq.ids() == [message_id]


def test_the_limits_of_a_queue(server):
    mq = Mq(server.admin, server.add_queue(maxDepth=1, maxMessageBytes=1000))
    assert_error(mq.post("x" * 1001), 500, "MQWB0303E", 2030)
    message_id = mq.put("x" * 1000)
    assert_error(mq.post(), 500, "MQWB0303E", 2053)
    assert mq.ids() == [message_id]


def test_a_damaged_body_is_an_error(start_server):
    server = start_server()
    mq = Mq(server.admin, server.add_queue())
    mq.put("a body that will rot")
    mq.put("a later batch")
    server.stop()
    damaged = 0
    for path in filter(lambda each: each.is_file(), server.data.rglob("*")):
        content = path.read_bytes()
        damaged += content.count(b"will rot")
        path.write_bytes(content.replace(b"will rot", b"has gone"))
    assert damaged
    server.start()
    assert_error(mq.browse(), 500, "MQWB0303E", 2102, says="damaged")


def test_a_stopped_queue_manager(start_server):
    server = start_server()
    mq = Mq(server.admin, server.add_queue())
    mq.put()
    server.stop()
    for segment in server.data.glob("tenants/*/*.segment"):
        segment.unlink()
    server.start()
    for reply in every_call(mq):
        assert_error(reply, 503, "MQWB0300E", 2059)
    assert server.admin.get("/ibmmq/rest/v3/login").status_code == 200


def test_unknown_paths_and_methods(server, mq):
    for path in (mq.but(version=4).path(), mq.path("messages"), "/ibmmq/rest/v3"):
        assert_error(server.admin.get(path), 404, "MQWB0000E")
    reply = server.admin.put(mq.path(), headers=CSRF)
    assert_error(reply, 405, "MQWB0000E")
    assert set(reply.headers["Allow"].split(", ")) >= {"GET", "POST", "DELETE"}


def test_a_page_of_another_origin(mq):
    assert_error(mq.post(headers={"Origin": "https://other.example"}), 403, "MQWB0000E")
    assert mq.ids() == []


def test_the_api_can_be_turned_off(start_server):
    server = start_server("--ibm-api", "off")
    mq = Mq(server.admin, server.add_queue())
    replies = [*every_call(mq), server.admin.get("/ibmmq/rest/v3/login")]
    assert [reply.status_code for reply in replies] == [404] * 5
    assert mq.native("GET")["depth"] == 0
