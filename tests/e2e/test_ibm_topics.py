"""Publishing through the IBM MQ REST API, and MQSC's subscriptions."""

import pytest

from ibm_client import CORRELATION_ID, CSRF, MESSAGE_ID, Manager, Mq, assert_error, new_name


@pytest.fixture
def qm(server):
    return Manager(server.admin, version=3)


@pytest.fixture
def root():
    """A first level that no other test publishes under."""
    return new_name()


def subscribe(qm, pattern, more="", **policy):
    """Returns the new queue that a subscription of the same name fills."""
    queue = qm.client.server.add_queue(**policy)
    qm.run(f"DEFINE SUB('{queue}') TOPICSTR('{pattern}') DEST('{queue}') {more}")
    return Mq(qm.client, queue)


def test_each_matching_subscription_gets_a_copy(qm, root):
    patterns = ["eu/orders", "+/orders", "#", "eu/+/orders", "us/#"]
    queues = [subscribe(qm, f"{root}/{pattern}") for pattern in patterns]
    reply = qm.publish(f"{root}/eu/orders", "héllo\r\n")
    assert (reply.status_code, reply.content) == (201, b"")
    assert reply.headers["ibm-mq-resolved-qmgr"] == "default"
    assert [mq.take().text for mq in queues] == ["héllo\r\n"] * 3 + [""] * 2


def test_a_topic_needs_no_subscriber_and_no_definition(server, root):
    assert Manager(server.admin, 2).publish(root).status_code == 201
    assert_error(Manager(server.admin, 1).publish(root), 404, "MQWB0000E")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a%2Fb/c", "a/b/c"),
        ("a//b", "a//b"),
        ("a%2F", "a/"),
        ("message/message", "message/message"),
        ("50%25/why%3F/%C3%A9+%20x", "50%/why?/é+ x"),
        *[("/".join("x" * levels),) * 2 for levels in (7, 8, 9, 10, 100)],
        ("x/" * 40 + "%41/y", "x/" * 40 + "A/y"),
    ],
)
def test_the_topic_is_all_between_topic_and_the_last_message(qm, root, written, meant):
    mq = subscribe(qm, f"{root}/{meant}")
    assert qm.publish(f"{root}/{written}").status_code == 201
    assert mq.take().text == "text"


def test_a_leading_slash(qm, root):
    mq = subscribe(qm, f"/{root}")
    qm.publish(root, "without")
    qm.publish(f"%2F{root}", "with")
    assert [mq.take().text, mq.take().text] == ["with", ""]


def test_copies_have_the_headers_and_the_id_that_the_publisher_was_told(qm, root):
    headers = {
        CORRELATION_ID: "order-7",
        "ibm-mq-md-replyTo": "REPLIES@QM2",
        "ibm-mq-md-priority": "8",
        "ibm-mq-md-persistence": "persistent",
        "ibm-mq-usr": "n;7;long",
    }
    queues = [subscribe(qm, root), subscribe(qm, root)]
    first = qm.publish(root, "first").headers[MESSAGE_ID]
    second = qm.publish(root, "second", headers).headers[MESSAGE_ID]
    for mq in queues:
        direct = mq.put("direct")
        assert mq.ids() == [second, first, direct]
        assert mq.take(messageId=direct).text == "direct"
        assert mq.but(version=2).take(messageId=first.removeprefix("ID:")).text == "first"
        assert mq.browse(messageId=first).status_code == 204
        copy = mq.take(messageId=second, correlationId="order-7")
        assert copy.headers[MESSAGE_ID] == second
        assert {name: copy.headers[name] for name in headers} == headers


def test_a_copy_that_was_moved_is_selected_by_the_id_that_is_shown(server, qm, root, queue):
    mq, elsewhere = subscribe(qm, root), Mq(server.admin, queue)
    qm.publish(root)
    mq.native("POST", "/move", json={"all": True, "to": queue})
    (shown,) = elsewhere.ids()
    assert elsewhere.take(messageId=shown).text == "text"


def test_a_topic_to_reply_to_is_not_shown_as_a_queue(server, queue):
    mq = Mq(server.admin, queue)
    mq.send_native({"body": "x", "replyTo": "answers", "replyToKind": "topic"})
    reply = mq.take()
    assert reply.text == "x"
    assert "ibm-mq-md-replyTo" not in reply.headers


def test_bad_publications(qm, root):
    mq = subscribe(qm, f"{root}/#", maxMessageBytes=10)
    (csrf,) = CSRF
    assert_error(qm.publish(root, headers={csrf: None}), 400, "MQWB0100E")
    assert_error(qm.publish(root, headers={"Content-Type": "image/png"}), 415, "MQWB0306E")
    assert_error(qm.publish(root, headers={"ibm-mq-md-priority": "10"}), 400, "MQWB0302E")
    assert_error(qm.publish(f"{root}/%23"), 400, "MQWB0302E", says="only a subscription")
    assert_error(qm.publish(f"{root}/%FF"), 400, "MQWB0302E", says="UTF-8")
    assert_error(qm.publish(f"{root}/" + "x/" * 200 + "x"), 400, "MQWB0302E", says="255")
    assert_error(qm.publish(""), 400, "MQWB0302E")
    assert_error(qm.publish(root, "x" * 11), 500, "MQWB0303E", 2030)
    assert_error(Manager(qm.client, qmgr="QM9").publish(root), 404, "MQWB0009E", 2058)
    path = f"/ibmmq/rest/v3/messaging/qmgr/default/topic/{root}/a/message"
    assert_error(qm.client.get(path), 405, "MQWB0000E")
    assert mq.ids() == []


def test_one_full_queue_refuses_the_whole_publication(qm, root):
    roomy, _ = subscribe(qm, root), subscribe(qm, root, maxDepth=0)
    assert_error(qm.publish(root), 500, "MQWB0303E", 2053)
    assert roomy.ids() == []


def test_publishing_needs_the_role_and_the_reach(server, qm, root):
    mq = subscribe(qm, f"{root}/#")
    assert_error(Manager(server.add_user(["receive"])).publish(root), 403, "MQWB0103E", 2035)
    narrow = Manager(server.add_user(["send"], destinations=[f"{root}/eu/*"]))
    for topic in (f"{root}/us/a", f"{root}%2Fus/eu/a", f"{root}/eu"):
        assert_error(narrow.publish(topic), 403, "MQWB0103E", 2035)
    assert narrow.publish(f"{root}/eu/a/b").status_code == 201
    assert len(mq.ids()) == 1


def test_the_life_of_a_subscription(qm, root, queue):
    define = f"DEFINE SUB({root}) TOPICSTR('{root}/a') DEST('{queue}')"
    mq = Mq(qm.client, queue)
    assert qm.run(define + " SELECTOR('kind = ''x''')")[0][0].startswith("AMQ8094I")
    qm.fails(define, "AMQ8150E", 4001)
    qm.run(f"ALTER SUB({root}) TOPICSTR('{root}/b')")
    (shown,) = qm.display("sub", root)
    assert (shown["topicstr"], shown["selector"]) == (f"{root}/b", "kind = 'x'")
    assert (shown["dest"], shown["destclas"], shown["durable"]) == (queue, "PROVIDED", "YES")
    for kind in "xy":
        qm.publish(f"{root}/b", kind, {"ibm-mq-usr": f'kind;"{kind}";string'})
    assert qm.display("sbstatus", root, "curdepth") == [{"sub": root, "curdepth": 1}]

    qm.run(define + " REPLACE")
    qm.publish(f"{root}/a", "unselected")
    qm.fails(f"DELETE QLOCAL('{queue}') PURGE", "AMQ8148E", 2042, root)
    assert_error(qm.queues("DELETE", f"/{queue}?purge"), 400, "MQWB0302E", 2042)
    assert qm.run(f"DELETE SUB({root})")[0][0].startswith("AMQ8095I")
    qm.publish(f"{root}/a", "late")
    assert [mq.take().text for _ in range(3)] == ["x", "unselected", ""]
    for verb in ("DISPLAY", "ALTER", "DELETE"):
        qm.fails(f"{verb} SUB({root})", "AMQ8147E", 2085)


def test_a_managed_subscription_keeps_its_messages_until_purged(qm, root, queue):
    qm.run(f"DEFINE SUB({root}) TOPICSTR({root}) DESTCLAS(MANAGED)")
    qm.publish(root)
    qm.run(f"ALTER SUB({root}) TOPICSTR({root}/#)")
    qm.fails(f"DEFINE SUB({root}) TOPICSTR({root}) DEST('{queue}') REPLACE", "AMQ8148E", 2042)
    qm.fails(f"DELETE SUB({root})", "AMQ8143E", 2055)
    own = Mq(qm.client, qm.display("sub", root, "dest")[0]["dest"])
    assert own.browse().text == "text"
    qm.run(f"DELETE SUB({root}) PURGE")
    assert own.browse().status_code == 404


def test_subscriptions_with_a_client_id(server, qm, root):
    names = [f"JMS:default:{root}:a:b", f"JMS:default:{root}\\:a:b"]
    for name in names:
        qm.run(f"DEFINE SUB('{name}') TOPICSTR({root}) DESTCLAS(MANAGED)")
    assert [shown["sub"] for shown in qm.display("sub", f"JMS:default:{root}*")] == names
    listed = server.admin.get("/v1/subscriptions", params={"limit": 1000}).json()["subscriptions"]
    called = {(found.get("clientId"), found["name"]) for found in listed}
    assert called >= {(root, "a:b"), (f"{root}:a", "b")}
    qm.run(f"DELETE SUB('{names[1]}')")
    assert qm.display("sub", f"JMS:default:{root}*") == [{"sub": names[0]}]


@pytest.mark.parametrize(
    ("rest", "amq", "reason", "says"),
    [
        ("DEST('{q}')", "AMQ8405I", 3008, "needs TOPICSTR"),
        ("TOPICSTR(A)", "AMQ8405I", 3008, "either DEST"),
        ("TOPICSTR(A) DEST('{q}') DESTCLAS(MANAGED)", "AMQ8405I", 3008, "only with"),
        ("TOPICSTR(A) DEST(NOWHERE)", "AMQ8147E", 2085, "NOWHERE"),
        ("TOPICSTR(A) DEST('{q}') SELECTOR('a = = 1')", "AMQ8405I", 2459, "5"),
        ("TOPICSTR(A) DEST('{q}') TOPICOBJ(DEV.BASE)", "AMQ8405I", 3008, "no topic objects"),
        ("TOPICSTR(A) DEST('{q}') EXPIRY(100)", "AMQ8405I", 3008, "EXPIRY cannot"),
        ("TOPICSTR(A) DEST('{q}') WSCHEMA(CHAR)", "AMQ8405I", 3008, "WSCHEMA cannot"),
        ("TOPICSTR(A) DEST('{q}') DESTQMGR(QM2)", "AMQ8405I", 3008, "DESTQMGR cannot"),
    ],
)
def test_bad_subscriptions(qm, root, queue, rest, amq, reason, says):
    qm.fails(f"DEFINE SUB({root}) " + rest.format(q=queue), amq, reason, says)
    qm.fails(f"DISPLAY SUB({root})", "AMQ8147E", 2085)


def test_subscriptions_keep_to_the_users_roles_and_reach(server, qm, root, queue):
    qm.run(f"DEFINE QLOCAL({root}.Q)")
    qm.run(f"DEFINE SUB({root}.FAR) TOPICSTR(FAR) DEST({root}.Q)")
    qm.run(f"DEFINE SUB({root}.NEAR) TOPICSTR({root}) DEST('{queue}')")
    narrow = Manager(server.add_user(["admin"], destinations=[f"{root}*"]))
    (shown,) = narrow.display("sbstatus", f"{root}.*", "all")
    assert (shown["sub"], shown["dest"]) == (f"{root}.NEAR", "***")
    assert "curdepth" not in shown
    narrow.fails(f"DEFINE SUB({root}) TOPICSTR(#) DEST({root}.Q)", "AMQ8135E", 2035)
    narrow.fails(f"DEFINE SUB({root}) TOPICSTR({root}) DEST('{queue}')", "AMQ8135E", 2035)
    narrow.fails(f"DEF SUB({root}.FAR) TOPICSTR({root}) DEST({root}.Q) REPLACE", "AMQ8135E", 2035)
    narrow.fails(f"DELETE SUB({root}.FAR)", "AMQ8147E", 2085)
    narrow.run(f"DEFINE SUB({root}) TOPICSTR({root}/#) DEST({root}.Q)")

    reader = Manager(server.add_user(["read", "receive"]))
    assert len(reader.display("sub", f"{root}*")) == 3
    for verb in ("DEFINE", "ALTER", "DELETE"):
        reader.fails(f"{verb} SUB({root})", "AMQ8135E", 2035, "admin")
