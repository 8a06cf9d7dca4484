"""Oracle's API: queues, topics, temporary destinations, subscriptions, topology and usage."""

import pytest

from harness import unique_name
from native import audit, new_tenant
from oracle import (
    JSON,
    XML,
    Oracle,
    both_forms,  # noqa: F401
    covers,
    failed,
    fields_of,
    name_of,
    succeeded,
    xml_of,
)

NO_DESTINATION = "destinationParameterNotFound"


def document(oracle, path, root, **parameters):
    """Its JSON, which must say what its XML does."""
    as_json = succeeded(oracle.get(path, headers=JSON, **parameters)).json()
    element = xml_of(oracle.get(path, headers=XML, **parameters), root)
    items = {"items": [fields_of(each) for each in element.findall("items")]}
    assert fields_of(element) | (items if "items" in as_json else {}) == as_json
    return as_json


def check_destinations(oracle, kind):
    prefix = unique_name().replace(".", "_")
    paths = [f"/{kind}s/{prefix}_{letter}" for letter in "ab"]
    shown = [
        {"canonicalLink": oracle.base + path, "name": name_of(path), "status": "PROVISIONED"}
        for path in paths
    ]
    for path in reversed(paths):
        assert succeeded(oracle.put(path), 201).content == b""
    failed(oracle.put(paths[0]), 409, "destinationAlreadyExists")
    failed(oracle.put(f"/{kind}s/{'n' * 256}"), 400, "invalidPath")
    assert document(oracle, paths[0], kind) == shown[0]
    listed = document(oracle, f"/{kind}s", f"{kind}s", name=prefix)
    assert listed == {"canonicalLink": f"{oracle.base}/{kind}s", "items": shown}
    assert shown[1] in oracle.get(f"/{kind}s").json()["items"]
    failed(oracle.get(f"/{kind}s", headers={"Accept": "text/html"}), 406, "unacceptable")

    oracle.session().send(paths[0])
    succeeded(oracle.delete(paths[0]), 204)
    failed(oracle.delete(paths[0]), 404, "destinationNotFound")
    failed(oracle.get(paths[0]), 404, "destinationNotFound", exception="InvalidDestination")


@covers("GET /queues", "PUT /queues/*", "GET /queues/*", "DELETE /queues/*")
def test_queues(oracle):
    check_destinations(oracle, "queue")


@covers("GET /topics", "PUT /topics/*", "GET /topics/*", "DELETE /topics/*")
def test_topics(oracle):
    check_destinations(oracle, "topic")


def test_a_list_of_several_slices(server):
    tenant = new_tenant(server)
    admin = server.add_user(["admin"], tenant=tenant)
    groups = {group: [f"{group}{number:04}" for number in range(1000)] for group in "ab"}
    for names in groups.values():
        declarations = [{"kind": "queue", "name": name} for name in names]
        succeeded(admin.post("/v1/apply", json={"declarations": declarations}))
    oracle = Oracle(admin, tenant)
    for prefix, names in {**groups, "c": [], "": groups["a"] + groups["b"]}.items():
        listed = document(oracle, "/queues", "queues", name=prefix)["items"]
        assert [item["name"] for item in listed] == names


def test_the_backlog_is_a_string_and_deleting_it_is_audited(server, oracle):
    queue = oracle.add_destination()
    oracle.session().send(queue)
    assert document(oracle, queue, "queue", backlog=True)["backlogStats"] == {"current": "1"}
    failed(oracle.get(queue, backlog="1"), 400, "badParameter", "backlog")
    succeeded(oracle.delete(queue), 204)
    [entry] = audit(server.admin, action="delete-queue", destination=name_of(queue))
    assert (entry["user"], entry["via"]) == ("admin", "oracle")


def test_a_name_with_a_slash_is_escaped_in_paths_alone(oracle):
    name = unique_name("eu/orders")
    path = f"/queues/{name.replace('/', '%2F')}"
    succeeded(oracle.put(path), 201)
    assert oracle.get(path).json()["canonicalLink"] == oracle.base + path
    assert oracle.session().send(f"/queues/{name}").headers["X-OC-DESTINATION"] == f"/queues/{name}"


def check_temporaries(oracle, kind):
    collection = f"/{kind}s"
    session, neighbour = oracle.session(), oracle.session()
    stranger = Oracle(oracle.server.admin).session()
    failed(oracle.post(collection), 400, "missingParameter", "session")
    failed(oracle.post(collection, session="none"), 400, "sessionNotFound")
    made = succeeded(oracle.post(collection, session=session.name), 201)
    shown = fields_of(xml_of(made, kind))
    path, second = f"{collection}/{shown['name']}", neighbour.temporary(f"{kind}s")
    assert made.headers["Location"] == shown["canonicalLink"] == oracle.base + path
    assert shown["connection"] == session.connection
    assert document(oracle, path, kind) == shown
    assert len(document(oracle, collection, f"{kind}s")["items"]) == 2
    own = document(oracle, collection, f"{kind}s", connection=session.connection)
    assert own == {"items": [shown], "canonicalLink": oracle.base + collection}
    failed(oracle.get(collection, connection="none"), 400, "connectionParameterNotFound")

    assert document(stranger.oracle, collection, f"{kind}s")["items"] == []
    failed(stranger.oracle.get(path), 404, "destinationNotFound")
    failed(stranger.oracle.delete(path), 404, "destinationNotFound")
    reply = oracle.put("/consumers/c", session=neighbour.name, destination=path)
    failed(reply, 500, "operationFailed")
    consumer = session.consumer(path)
    stranger.send(path, "reply")
    message = consumer.take()
    assert (message.text, message.headers["X-OC-DESTINATION"]) == ("reply", path)

    failed(oracle.delete(path), 500, "operationFailed", "consumer")
    consumer.close()
    succeeded(oracle.delete(path), 204)
    succeeded(oracle.delete(f"/connections/{neighbour.connection}"), 204)
    for gone in (path, second):
        failed(oracle.get(gone), 404, "destinationNotFound")
        failed(stranger.post(gone), 400, NO_DESTINATION)


def routes_of(collection):
    return [form.format(collection) for form in ("POST {}", "GET {}", "GET {}/*", "DELETE {}/*")]


@covers(*routes_of("/temporaryQueues"))
def test_temporary_queues(oracle):
    check_temporaries(oracle, "temporaryQueue")


@covers(*routes_of("/temporaryTopics"))
def test_temporary_topics(oracle):
    check_temporaries(oracle, "temporaryTopic")


def test_a_narrow_user_can_answer_a_request_on_its_temporary_queue(server, oracle):
    queue = oracle.add_destination()
    asking = oracle.session()
    answers = asking.temporary()
    asking.send(queue, "ping", replyTo=answers)
    service = Oracle(server.add_user(["send", "receive"], destinations=[name_of(queue)])).session()
    service.send(service.consumer(queue).take().headers["X-OC-REPLY-TO"], "pong")
    assert asking.consumer(answers).take().text == "pong"


@pytest.fixture
def topic(oracle):
    return oracle.add_destination("topics")


@covers("DELETE /sessions/*/subscriptions/*")
def test_a_durable_subscription_collects_while_nobody_listens(oracle, topic):
    def put(on, **parameters):
        return oracle.put("/consumers/c", session=on.name, subscriptionName="s", **parameters)

    session, nameless = oracle.session(unique_name()), oracle.session()
    path = f"/sessions/{session.name}/subscriptions/s"
    failed(put(nameless, destination=topic), 500, "operationFailed", "clientId")
    failed(put(session), 400, "subscriptionParameterNotFound")
    reply = put(session, destination=session.temporary("temporaryTopics"))
    failed(reply, 400, "durableSubscriberOnTemporaryTopic")

    consumer = session.consumer(topic, subscriptionName="s", eselector=r"JMSPriority\n> 4")
    failed(put(session), 500, "operationFailed", "consumer")
    failed(oracle.delete(path), 500, "operationFailed")
    consumer.close()
    for priority in (4, 5, 5):
        nameless.send(topic, str(priority), priority=priority)
    failed(put(session, selector="a = 1"), 400, "forbiddenParameter")
    adopted = succeeded(put(session), 201).headers
    assert (adopted["X-OC-DESTINATION"], adopted["X-OC-SELECTOR"]) == (topic, "JMSPriority > 4")
    assert adopted["X-OC-ESELECTOR"] == r"JMSPriority\n> 4"
    assert oracle.post("/consumers/c/messages").text == "5"
    succeeded(oracle.delete("/consumers/c"), 204)

    replacement = session.consumer(topic, subscriptionName="s")
    assert replacement.drain() == []
    replacement.close()
    failed(oracle.delete(f"/sessions/{nameless.name}/subscriptions/s"), 404, "subscriptionNotFound")
    failed(oracle.delete("/sessions/none/subscriptions/s"), 404, "sessionNotFound")
    succeeded(oracle.delete(path), 204)
    failed(oracle.delete(path), 404, "subscriptionNotFound")


@covers("GET /subscriptions", "GET /subscriptions/*")
def test_looking_up_subscriptions(oracle, topic):
    def listed(**parameters):
        return document(oracle, "/subscriptions", "subscriptions", **parameters)["items"]

    client_id, other_topic = unique_name(), oracle.add_destination("topics")
    session = oracle.session(f"<{client_id} &>")
    session.consumer(topic, subscriptionName="a", selector="n < 1")
    session.consumer(other_topic, subscriptionName="b")
    session.consumer(topic)
    link = f"/subscriptions/a?clientId=%3C{client_id}%20%26%3E"
    shown = {
        "clientId": f"<{client_id} &>",
        "name": "a",
        "topic": name_of(topic),
        "selector": "n < 1",
        "canonicalLink": oracle.base + link,
    }
    owner = {"clientId": shown["clientId"]}
    assert shown in listed()
    assert listed(topicName=name_of(topic)) == [shown]
    assert [each["name"] for each in listed(**owner)] == ["a", "b"]
    assert document(oracle, link, "subscription") == shown
    assert (
        document(oracle, "/subscriptions", "subscription", subscriptionName="a", **owner) == shown
    )

    for mix in ({"subscriptionName": "a"}, {"topicName": "t", **owner}):
        failed(oracle.get("/subscriptions", **mix), 400, "disallowedSubscriptionLookup")
    failed(oracle.get("/subscriptions", topicName="none"), 400, NO_DESTINATION)
    failed(oracle.get("/subscriptions/a"), 400, "missingParameter", "clientId")
    succeeded(oracle.delete(topic), 204)
    failed(oracle.get(link), 404, "subscriptionNotFoundFull")


def test_lists_leave_out_what_belongs_to_a_connection_or_a_subscription(server):
    oracle = Oracle(server.admin, new_tenant(server))
    topic = oracle.add_destination("topics")
    session = oracle.session("id")
    session.temporary("temporaryTopics")
    session.temporary()
    session.consumer(topic)
    session.consumer(topic, subscriptionName="s")
    assert oracle.get("/queues").json()["items"] == []
    assert [each["name"] for each in oracle.get("/topics").json()["items"]] == [name_of(topic)]


@covers("GET /messagingcontexts", "GET /messagingcontexts/*")
def test_topology(server, oracle, topic):
    client_id, queue = unique_name(), oracle.add_destination()
    session = oracle.session(client_id, ackMode="client")
    temporary = name_of(session.temporary())
    within = {"session": session.name, "destination": queue}
    on_topic = within | {"destination": topic}
    for path, parameters in {
        "/producers/p": within | {"ttl": 5},
        "/consumers/c": on_topic | {"localMode": "NO_LOCAL"},
        "/consumers/d": on_topic | {"subscriptionName": "s"},
        "/queueBrowsers/b": within | {"selector": "a < 1"},
        "/sessions/t": {"connection": session.connection, "transacted": True},
        "/connections/idle": {},
    }.items():
        reply = succeeded(oracle.put(path, **parameters), 201)
    context_id = reply.headers["X-OC-MESSAGING-CONTEXT-ID"]
    defaults = {"deliveryMode": "persistent", "ttl": "5", "messageIdEnabled": True}
    busy = {
        "name": session.name,
        "transacted": False,
        "ackMode": "client",
        "producers": [{"name": "p", "destination": queue, **defaults}],
        "consumers": [{"name": "c", "destination": topic, "localMode": "NO_LOCAL"}],
        "durableSubscribers": [{"name": "d", "destination": topic, "subscriptionName": "s"}],
        "queueBrowsers": [{"name": "b", "destination": queue, "selector": "a < 1"}],
    }
    connection = {
        "name": session.connection,
        "clientId": client_id,
        "started": True,
        "sessions": [busy, {"name": "t", "transacted": True}],
        "temporaryQueues": [{"name": temporary}],
    }
    context = {"id": context_id, "connections": [connection, {"name": "idle", "started": False}]}

    reader = Oracle(server.add_user(["read"]))
    reply = reader.get(f"/messagingcontexts/{context_id}")
    assert reply.json() == context
    everything = reader.get("/messagingcontexts").json()
    assert context in everything
    assert {"id": reply.headers["X-OC-MESSAGING-CONTEXT-ID"]} in everything
    root = xml_of(reader.get("/messagingcontexts", headers=XML), "messagingContexts")
    found = root.find(f"messagingContext[id='{context_id}']/connections/connection")
    assert found.findtext("sessions/session/queueBrowsers/queueBrowser/selector") == "a < 1"
    failed(reader.get("/messagingcontexts/none"), 404, "messagingContextNotFound")
    failed(Oracle(server.add_user(["delete"])).get("/messagingcontexts"), 403, "noRoles")


@covers("GET /usage")
def test_usage_and_quotas(start_server):
    def exhausted(reply, key):
        failed(reply, 400, key, exception="ResourceAllocation")

    quotas = ["topics", "subscriptions", "jms-connections", "temporaries"]
    oracle = Oracle(start_server("--max-queues=3", *(f"--max-{q}=1" for q in quotas)).admin)
    session, topic = oracle.session("id"), oracle.add_destination("topics")
    session.temporary()
    session.consumer(topic, subscriptionName="a")
    reply = oracle.put(
        "/consumers/b", session=session.name, destination=topic, subscriptionName="b"
    )
    exhausted(reply, "maxDurableSubscriptionsReached")
    for _ in range(3):
        oracle.add_destination()
    exhausted(oracle.put("/queues/more"), "maxQueuesReached")
    exhausted(oracle.put("/topics/more"), "maxTopicsReached")
    exhausted(oracle.put("/connections/more"), "maxConnectionsReached")
    reply = oracle.post("/temporaryTopics", session=session.name)
    exhausted(reply, "maxTempDestinationsOnConnectionReached")

    assert succeeded(oracle.get("/usage")).json() == {
        "queues": {"current": 3, "max": 3},
        "topics": {"current": 1, "max": 1},
        "durableSubscriptions": {"current": 1, "max": 1},
        "connections": {"current": 1, "max": 1},
        "maxMessageBytes": 16 * 1024 * 1024,
        "maxMessagesPerDestination": -1,
        "maxBytesPerDestination": -1,
        "maxTemporaryDestinationsPerConnection": 1,
    }
    assert xml_of(oracle.get("/usage", headers=XML), "usage").findtext("queues/current") == "3"
    failed(oracle.get("/usage", headers={"Accept": "text/html"}), 406, "unacceptable")
