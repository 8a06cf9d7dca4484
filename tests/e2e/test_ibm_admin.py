"""IBM MQ's admin resources: the installation, queue managers and queues."""

import re
from urllib.parse import quote

import pytest

from ibm_client import CSRF, Manager, Mq, assert_error, new_name, policy_of


@pytest.fixture
def qm(server):
    return Manager(server.admin, version=1)


@pytest.fixture
def name():
    return new_name()


def shown(qm, name, query=""):
    (queue,) = qm.queues("GET", f"/{name}?{query}").json()["queue"]
    return queue


def names(qm, query):
    return [queue["name"] for queue in qm.queues("GET", f"/?{query}").json()["queue"]]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_any_user_sees_the_installation_and_their_queue_manager(server, version):
    qm = Manager(server.add_user([]), version)
    (installation,) = qm.admin("GET", "installation/").json()["installation"]
    assert (installation["name"], installation["platform"]) == ("Holdfast", "unix")
    for tail in ("qmgr", "qmgr/", "qmgr/default", "qmgr?state=running&attributes=*"):
        reply = qm.admin("GET", tail)
        assert reply.headers["Content-Type"] == "application/json; charset=utf-8"
        assert reply.json() == {"qmgr": [{"name": "default", "state": "running"}]}
    for tail in ("installation", "qmgr"):
        assert_error(Manager(server.client(user=None)).admin("GET", tail), 401, "MQWB0104E")


def test_a_queue_managers_status(qm):
    status = qm.admin("GET", "qmgr/default?status=*").json()["qmgr"][0]["status"]
    assert re.fullmatch(r"2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d\.000Z", status.pop("started"))
    assert status == {
        "connectionCount": 0,
        "channelInitiatorState": "stopped",
        "ldapConnectionState": "disconnected",
        "publishSubscribeState": "running",
    }
    assert_error(qm.admin("GET", "qmgr?state=asleep"), 400, "MQWB0302E", says="running")


def test_only_an_owner_sees_other_queue_managers(server, qm, name):
    assert server.admin.put(f"/v1/tenants/{name}").status_code == 201
    assert [found["name"] for found in qm.admin("GET", "qmgr").json()["qmgr"]] == [name, "default"]
    assert Manager(server.admin, qmgr=name).queues("GET").json() == {"queue": []}
    local = Manager(server.add_user(["admin"]))
    assert [found["name"] for found in local.admin("GET", "qmgr").json()["qmgr"]] == ["default"]
    assert_error(local.admin("GET", f"qmgr/{name}"), 404, "MQWB0009E", 2058)
    assert_error(Manager(local.client, qmgr=name).post_mqsc("PING QMGR"), 404, "MQWB0009E", 2058)


def test_the_life_of_a_queue(server, qm, name):
    name += "/50%"
    escaped = quote(name, safe="")
    reply = qm.queues("POST", json={"name": name})
    assert (reply.status_code, reply.content) == (201, b"")
    found = server.admin.get(reply.headers["Location"])
    assert found.json() == {"queue": [{"name": name, "type": "local"}]}
    assert_error(qm.queues("POST", "?noReplace", json={"name": name}), 400, "MQWB0302E", 4001)

    mq = Mq(server.admin, name)
    mq.put()
    change = {"general": {"inhibitPut": True}}
    assert qm.queues("PATCH", f"/{escaped}", json=change).status_code == 204
    assert_error(mq.post(), 405, "MQWB0303E", 2051)
    for query in ("", "?purge=false"):
        assert_error(qm.queues("DELETE", f"/{escaped}{query}"), 400, "MQWB0302E", 2055)
    assert qm.queues("DELETE", f"/{escaped}?purge").status_code == 204
    for method in ("GET", "PATCH", "DELETE"):
        assert_error(qm.queues(method, f"/{escaped}", json={}), 404, "MQWB0037E", 2085)


def test_attributes_are_the_policy(server, qm, name):
    given = {
        "general": {"description": "Orders", "inhibitPut": True, "inhibitGet": True},
        "storage": {
            "maximumDepth": 7,
            "maximumMessageLength": 104857600,
            "messageDeliverySequence": "fifo",
        },
        "extended": {"backoutThreshold": 3, "backoutRequeueQueueName": "BACKOUT"},
    }
    reply = qm.queues("POST", json={"name": name, "type": "local", **given})
    assert "Holdfast-Ignored-Attributes" not in reply.headers
    policy = policy_of(server, name)
    assert policy["retry"]["maxRetries"] == 2
    assert (
        policy.items()
        >= {
            "description": "Orders",
            "sendEnabled": False,
            "deliverEnabled": False,
            "maxDepth": 7,
            "maxMessageBytes": 104857600,
            "order": "strict",
            "deadLetter": {"queue": "BACKOUT"},
        }.items()
    )
    wanted = ",".join(f"{group}.{key}" for group in given for key in given[group])
    assert shown(qm, name, f"attributes={wanted}") == {"name": name, "type": "local", **given}


@pytest.mark.parametrize(
    "policy",
    [{}, {"order": "key", "deadLetter": {"store": "parked"}, "retry": {"maxRetries": None}}],
)
def test_what_is_shown_can_be_given_back_and_changes_nothing(server, qm, policy):
    queue = server.add_queue(**policy)
    before = policy_of(server, queue)
    whole = shown(qm, queue, "attributes=*&status=*")
    for reply in (qm.queues("POST", json=whole), qm.queues("PATCH", f"/{queue}", json=whole)):
        assert reply.ok, reply.text
        assert "Holdfast-Ignored-Attributes" not in reply.headers
        assert policy_of(server, queue) == before


def test_what_has_no_effect_is_named_and_the_truth_is_shown(qm, name):
    defaults = {"messagePriority": 0, "messagePersistence": "nonPersistent"}
    body = {
        "name": name,
        "applicationDefaults": defaults,
        "events": {"depth": {"lowPercentage": 9}},
    }
    assert qm.queues("POST", json=body).headers["Holdfast-Ignored-Attributes"].split(", ") == [
        "applicationDefaults.messagePriority",
        "applicationDefaults.messagePersistence",
        "events.depth.lowPercentage",
    ]
    whole = shown(qm, name, "attributes=applicationDefaults,events")
    assert whole["applicationDefaults"]["messagePriority"] == 4
    assert whole["applicationDefaults"]["messagePersistence"] == "persistent"
    assert "lowPercentage" not in whole["events"]["depth"]


def test_replacing_keeps_the_messages_and_all_that_protects_them(server, qm):
    careful = {
        "order": "strict",
        "onDeadLetter": "skip",
        "retry": {"maxRetries": None, "intervalMs": 5},
        "deadLetter": {"store": "parked"},
        "dedupWindowMs": 1234,
        "expireAfterMs": 9876543,
    }
    queue = server.add_queue(**careful, maxDepth=5, description="old")
    before = policy_of(server, queue)
    message_id = Mq(server.admin, queue).put()
    assert qm.queues("POST", json={"name": queue}).status_code == 201
    assert policy_of(server, queue) == {**before, "maxDepth": None, "description": ""}

    qm.queues(
        "POST", f"?like={server.add_queue(maxDepth=9, expireAfterMs=1)}", json={"name": queue}
    )
    assert policy_of(server, queue) == {**before, "maxDepth": 9, "description": ""}
    assert Mq(server.admin, queue).ids() == [message_id]


def test_a_new_queue_like_another_has_its_whole_policy(server, qm, name):
    model = server.add_queue(order="key", maxDepth=3, leaseMs=77)
    qm.queues("POST", f"?like={model}", json={"name": name, "storage": {"maximumDepth": 4}})
    own = {"maxDepth": 4, "deadLetter": {"queue": f"{name}.DLQ"}}
    assert policy_of(server, name) == {**policy_of(server, model), **own}
    assert_error(qm.queues("POST", "?like=NOWHERE", json={"name": "X"}), 404, "MQWB0037E", 2085)


def test_status(server, qm, queue):
    mq = Mq(server.admin, queue)
    mq.send_native({"body": "ready"}, {"body": "delayed", "delayMs": 600000})
    assert shown(qm, queue, "status=status.currentDepth")["status"] == {"currentDepth": 2}
    with mq.start_take("correlationId=none&wait=60000"):
        mq.await_count("receivers", 1)
        status = shown(qm, queue, "status=*")["status"]
    assert 0 <= status.pop("oldestMessageAge") < 600
    idle = {"openOutputCount": 0, "lastPut": "", "lastGet": ""}
    assert status == {"currentDepth": 2, "openInputCount": 1, **idle}


def test_choosing_queues(server, qm, name):
    a, ab, b = family = [f"{name}.A", f"{name}.AB", f"{name}.B"]
    for queue in [name, *family, f"{name}Z"]:
        qm.queues("POST", json={"name": queue})
    Mq(server.admin, ab).put()
    assert set(names(qm, "")) >= set(family)
    assert names(qm, f"name={name}.*&type=local") == family
    assert names(qm, f"name={a}*") == [a, ab]
    assert names(qm, f"name={a}") == [a]
    assert names(qm, f"name={name}*B") == [ab, b]
    assert names(qm, f"name={name}*&filter=status.currentDepth:greaterThan:0") == [ab]
    assert names(qm, f"name={name}.*&filter=general.inhibitPut:equalTo:false") == family
    for nothing in ("type=alias", f"name={name}.", "name=" + "x" * 300 + "*", "name="):
        assert names(qm, nothing) == []


@pytest.mark.parametrize(
    ("query", "says"),
    [
        ("type=big", "type must be"),
        ("attributes=storage.depth", "storage.depth"),
        ("status=stat", "'stat'"),
        ("filter=status.currentDepth", "ATTRIBUTE:OPERATOR:VALUE"),
        ("filter=size:equalTo:1", "'size'"),
        ("filter=status.currentDepth:over:1", "greaterThan"),
        ("filter=status.currentDepth:equalTo:many", "whole number"),
        ("filter=trigger.depth:equalTo:1", "no trigger.depth"),
    ],
)
def test_bad_queries(qm, query, says):
    assert_error(qm.queues("GET", f"?{query}"), 400, "MQWB0302E", says=says)


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ({"name": None}, "needs a 'name'"),
        ({"name": 7}, "must be a string"),
        ({"name": "a b"}, "the queue's name"),
        ({"type": "alias"}, "local"),
        ({"storage": {"maxDepth": 1}}, "'storage.maxDepth'"),
        ({"storage": 1}, "must be an object"),
        ({"storage": {"maximumDepth": -1}}, "storage.maximumDepth must be"),
        ({"storage": {"maximumDepth": 1.5}}, "whole number"),
        ({"storage": {"maximumMessageLength": 104857601}}, "104857600"),
        ({"general": {"inhibitPut": "maybe"}}, "false, true"),
        ({"general": {"description": "é" * 128}}, "255 bytes"),
        ({"general": {"description": "a\0b"}}, "no NUL"),
        ({"general": {"description": "two\nlines"}}, "one line"),
        ({"extended": {"backoutRequeueQueueName": "TEMP_" + "A" * 32}}, "temporary"),
        ({"general": {"isTransmissionQueue": True}}, "no channels"),
        ({"trigger": {"enabled": True}}, "listener"),
        ({"cluster": {"name": "C1"}}, "clusters"),
        ({"applicationDefaults": {"messagePriority": 7}}, "4 on every queue"),
    ],
)
def test_a_bad_definition_creates_nothing(qm, name, body, says):
    assert_error(qm.queues("POST", json={"name": name, **body}), 400, "MQWB0302E", says=says)
    assert names(qm, f"name={name}") == []


def test_bad_requests(qm, queue):
    for method, tail in (("POST", ""), ("PATCH", f"/{queue}"), ("DELETE", f"/{queue}")):
        assert_error(qm.queues(method, tail, json={"name": queue}, headers={}), 400, "MQWB0100E")
    assert_error(qm.queues("POST", data="{}"), 415, "MQWB0306E")
    as_json = {**CSRF, "Content-Type": "application/json"}
    assert_error(qm.queues("POST", data="{", headers=as_json), 400, "MQWB0302E")
    assert_error(
        qm.queues("PATCH", f"/{queue}", json={"name": "B"}), 400, "MQWB0302E", 0, "renamed"
    )
    assert_error(qm.queues("DELETE", f"/{queue}?purge=no"), 400, "MQWB0302E", says="purge")
    assert names(qm, f"name={queue}") == [queue]


def test_roles(server, queue):
    reader, sender, switcher = (
        Manager(server.add_user([role])) for role in ("read", "send", "activate")
    )
    assert shown(reader, queue)["name"] == queue
    for tail in ("", f"/{queue}"):
        assert_error(sender.queues("GET", tail), 403, "MQWB0103E", 2035)
    for method, tail in (("POST", ""), ("PATCH", f"/{queue}"), ("DELETE", f"/{queue}")):
        assert_error(reader.queues(method, tail, json={"name": queue}), 403, "MQWB0113E")

    stop = {"general": {"inhibitGet": True}}
    more = {**stop, "storage": {"maximumDepth": 1}}
    assert_error(switcher.queues("PATCH", f"/{queue}", json=more), 403, "MQWB0113E", says="admin")
    assert policy_of(server, queue)["deliverEnabled"]
    assert switcher.queues("PATCH", f"/{queue}", json=stop).status_code == 204
    assert not policy_of(server, queue)["deliverEnabled"]


def test_a_narrowed_user(server, qm, name, queue):
    far = {"extended": {"backoutRequeueQueueName": queue}}
    qm.queues("POST", json={"name": name, **far})
    narrow = Manager(server.add_user(["admin"], destinations=[f"{name}*"]))
    assert names(narrow, "") == [name]
    assert shown(narrow, name, "attributes=*")["extended"]["backoutRequeueQueueName"] == "***"
    assert names(narrow, f"filter=extended.backoutRequeueQueueName:equalTo:{queue}") == []
    for reply in (
        narrow.queues("GET", f"/{queue}"),
        narrow.queues("PATCH", f"/{queue}", json={}),
        narrow.queues("DELETE", f"/{queue}"),
        narrow.queues("POST", "?noReplace", json={"name": queue}),
        narrow.queues("POST", f"?like={queue}", json={"name": f"{name}.2"}),
        narrow.queues("POST", json={"name": f"{name}.2", **far}),
        inherited := narrow.queues("POST", f"?like={name}", json={"name": f"{name}.2"}),
    ):
        assert_error(reply, 403, "MQWB0103E", 2035)
    assert queue not in inherited.text
    assert narrow.queues("POST", json={"name": name}).status_code == 201
    assert policy_of(server, name)["deadLetter"] == {"queue": queue}
