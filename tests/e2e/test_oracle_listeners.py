"""Oracle's message push listeners: the four calls, the handshake, and the failure policies."""

import base64
import threading
from concurrent.futures import ThreadPoolExecutor
from xml.etree.ElementTree import canonicalize

import pytest

from harness import PATIENCE_SECONDS, unique_name, wait_until
from native import Queue, answer, crash
from oracle import JSON, XML, Oracle, covers, failed, name_of, succeeded, xml_of
from pushing import Listener, dead_letters, drained, errors_of
from receiver import HANG, HANG_UP, Receiver, Reply

DOCUMENT = {"Content-Type": "application/xml"}
VERIFICATION = "messagePushListenerVerification"
TOKEN = "expected"


def tag(name, *content):
    return f"<{name}>{''.join(map(str, content))}</{name}>"


def source(destination):
    kind = destination.split("/")[1].removesuffix("s")
    return tag("source", tag("type", kind), tag("name", name_of(destination)))


def subscription(client_id, name):
    return tag("subscription", tag("clientId", client_id), tag("name", name))


def target(where, *more):
    """where is a URL or a destination."""
    is_url = "://" in where
    uri = where if is_url else "urn:oracle:cloud:messaging" + where.replace("/", ":")
    return tag("target", tag("uri", uri), *more)


def header(name, value):
    return tag("header", tag("name", name), tag("value", value))


def on(condition, *then, time=0):
    return tag("failure", tag("cond", condition), tag("wait", tag("time", time), *then))


def policy(*failures):
    return tag("failurePolicy", *failures)


def put(oracle, *content, name=None, **parameters):
    path = f"/listeners/{name or unique_name()}"
    parameters.setdefault("verificationToken", TOKEN)
    return oracle.put(path, tag("listener", *content), DOCUMENT, **parameters)


def listen(oracle, *content, **parameters):
    """Returns the new listener's path."""
    name = unique_name().replace(".", "_")
    succeeded(put(oracle, *content, name=name, **parameters), 201)
    return f"/listeners/{name}"


def native(oracle, queue):
    return Queue(oracle.server.admin, name_of(queue))


class Endpoint(Receiver):
    """Meets the challenges that come with the token, and keeps them apart from its pushes."""

    def __init__(self):
        super().__init__()
        self.challenges = []

    def reply_to(self, request):
        challenge = request.headers["X-OC-MPL-CHALLENGE"]
        if challenge is None:
            return super().reply_to(request)
        self.challenges.append(request)
        is_expected = request.headers["X-OC-MPL-VERIFICATION"] == TOKEN
        return Reply(200, f" {challenge}\r\n".encode()) if is_expected else Reply(403)


@pytest.fixture
def endpoint():
    with Endpoint() as running:
        yield running


@pytest.fixture
def queue(oracle):
    return oracle.add_destination()


@pytest.fixture
def topic(oracle):
    return oracle.add_destination("topics")


@pytest.mark.parametrize("in_headers", [False, True])
@covers("PUT /listeners/*", "GET /listeners/*", "GET /listeners", "DELETE /listeners/*")
def test_a_listeners_life(server, endpoint, queue, topic, in_headers):
    oracle = Oracle(server.admin, in_headers=in_headers)
    name = unique_name().replace(".", "_")
    path = f"/listeners/{name}"
    content = [tag("version", "1.0"), tag("name", name), source(queue), tag("selector", "a &lt; 1")]
    content += [target(endpoint.url, tag("method", "PUT"))]
    content += [
        policy(
            on("responseCode:500-599", policy(on("connection", target(topic))), time=5),
            tag("failure", tag("cond", "responseCode:404")),
        )
    ]
    succeeded(put(oracle, *reversed(content), name=name, destination=queue), 201)
    failed(put(oracle, *content, name=name), 409, "listenerAlreadyExists", name)
    assert canonicalize(succeeded(oracle.get(path)).text) == canonicalize(tag("listener", *content))
    failed(oracle.get(path, headers=JSON), 406, "unacceptable")

    link = oracle.base + path
    assert oracle.get("/listeners", headers=JSON, destination=queue).json() == {
        "items": [{"name": name, "canonicalLink": link}],
        "canonicalLink": f"{oracle.base}/listeners",
    }
    everything = xml_of(oracle.get("/listeners"), "listeners").findall("items")
    assert (name, link) in [(each[0].text, each[1].text) for each in everything]
    assert oracle.get("/listeners", headers=JSON, destination=topic).json()["items"] == []
    failed(oracle.get("/listeners", destination="/queues/no"), 400, "destinationParameterNotFound")

    succeeded(oracle.delete(path), 204)
    failed(oracle.get(path, headers=XML), 404, "listenerNotFound", name)
    failed(oracle.delete(path), 404, "listenerNotFound", name)


def test_a_push_is_a_delivery_and_they_come_in_order(oracle, endpoint, queue):
    session = oracle.session()
    given = {"Content-Type": "text/csv", "X-OC-INT-PROPERTY-total": "5"}
    sent = session.send(queue, "a,b", given, correlationId="c")
    entry = tag("entry", tag("name", "n"), tag("type", "int"), tag("value", 1))
    session.send(queue, tag("map", entry), DOCUMENT, messageType="MAP")
    for number in range(8):
        session.send(queue, str(number))
    path = listen(oracle, target(endpoint.url), destination=queue)

    first, second, *rest = endpoint.wait_for(10)
    expected = given | {
        "User-Agent": "Oracle Messaging Cloud Service Message Push Listener",
        "X-OC-LISTENER-NAME": name_of(path),
        "X-OC-DESTINATION": queue,
        "X-OC-MESSAGE-ID": sent.headers["X-OC-MESSAGE-ID"],
        "X-OC-MESSAGE-TYPE": "HTTP",
        "X-OC-CORRELATION-ID": "c",
        "X-OC-REDELIVERED": "false",
    }
    assert {name: first.headers[name] for name in expected} == expected
    assert (first.method, first.body) == ("POST", b"a,b")
    assert canonicalize(second.body.decode()) == tag("map", entry)
    assert [int(push.body) for push in rest] == list(range(8))
    drained(native(oracle, queue))


def test_each_distinct_url_is_challenged_and_no_secret_comes_back(server, oracle, endpoint, queue):
    secrets = [tag("user", "shop"), tag("password", "hidden"), header("X-Key", "hidden")]
    first = target(f"{endpoint.url}?key=hidden", *secrets)
    spare = target(f"{endpoint.url}/spare", tag("method", "put"))
    path = listen(oracle, source(queue), first, policy(on("send", first), on("any", spare)))
    oracle.session().send(queue)
    [push] = endpoint.wait_for(1)

    main, other = sorted(endpoint.challenges, key=lambda challenge: challenge.method)
    assert (main.path, main.body, other.path) == ("/hook?key=hidden", b"", "/hook/spare")
    assert main.headers["X-OC-MPL-CHALLENGE"] != other.headers["X-OC-MPL-CHALLENGE"]
    basic = "Basic " + base64.b64encode(b"shop:hidden").decode()
    for request in main, push:
        assert (request.headers["Authorization"], request.headers["X-Key"]) == (basic, "hidden")
    assert (other.method, other.headers["Authorization"]) == ("PUT", None)

    shown = succeeded(oracle.get(path)).text
    assert header("X-Key", "***") in shown
    assert "<user>" not in shown
    others = [server.admin.get(each).text for each in (f"/v1{path}", "/v1/audit")]
    assert "hidden" not in "".join([shown, *others, server.log()])


def test_a_url_that_does_not_agree_gets_no_listener(oracle, endpoint, queue):
    def refused(key, naming="", **parameters):
        rules = policy(on("any", target(other.url)))
        reply = put(oracle, source(queue), target(endpoint.url), rules, name="no", **parameters)
        failed(reply, 400, VERIFICATION + key, naming)
        assert "private" not in reply.text
        failed(oracle.get("/listeners/no"), 404, "listenerNotFound")

    oracle.session().send(queue)
    with Receiver() as other:
        refused("NoToken", verificationToken="")
        assert endpoint.challenges == []
        for given, key, naming in [
            (Reply(200, b"private"), "BadResponse", "another body"),
            (Reply(500, b"private"), "ErrorResponse", "HTTP 500"),
            (Reply(307, headers={"Location": endpoint.url}), "ErrorResponse", "HTTP 307"),
            (HANG_UP, "Exception", f":{other.port}"),
        ]:
            other.answer = given
            refused(key, naming)
        other.stop()
        refused("ConnectionFailed", f":{other.port}")
    stranger = put(oracle, source(queue), target(endpoint.url), verificationToken="other")
    failed(stranger, 400, VERIFICATION + "ErrorResponse", "HTTP 403")
    assert (endpoint.requests, oracle.backlog(queue)) == ([], 1)


def test_what_changes_during_the_handshake_is_noticed(server, oracle, queue):
    may_answer = threading.Event()

    def slowly(request):
        may_answer.wait(PATIENCE_SECONDS)
        return Reply(200, request.headers["X-OC-MPL-CHALLENGE"].encode())

    name, doomed = unique_name(), oracle.add_destination()
    with Receiver(slowly) as slow, ThreadPoolExecutor() as pool:
        late, orphan = (
            pool.submit(put, Oracle(server.admin), source(each), target(slow.url), name=called)
            for each, called in ((queue, name), (doomed, None))
        )
        slow.wait_for(2)
        succeeded(oracle.delete(doomed), 204)
        succeeded(put(oracle, source(queue), target(oracle.add_destination()), name=name), 201)
        may_answer.set()
        failed(late.result(), 409, "listenerAlreadyExists")
        failed(orphan.result(), 400, "destinationParameterNotFound")


def test_each_condition_leads_to_its_target(oracle, endpoint, queue):
    endpoint.answer = lambda request: HANG_UP if request.body == b"cut" else int(request.body)
    conditions = "responseCode:404", "responseCode:400-499", "connection", "any"
    places = [oracle.add_destination() for _ in conditions]
    failures = [on(when, target(place)) for when, place in zip(conditions, places, strict=True)]
    listen(oracle, source(queue), target(endpoint.url), policy(*failures))
    session = oracle.session()
    for body in "404", "422", "cut", "503", "200":
        session.send(queue, body)
    drained(native(oracle, queue))
    found = [session.consumer(place).drain() for place in places]
    assert found == [["404"], ["422"], ["cut"], ["503"]]


def test_a_nested_policy_judges_the_next_failure(oracle, endpoint, queue):
    stopped, last = oracle.add_destination(), oracle.add_destination()
    native(oracle, stopped).patch(sendEnabled=False)
    endpoint.answer = 500
    then = policy(on("any", target(stopped), policy(on("send", target(last)))))
    listen(oracle, source(queue), target(endpoint.url), policy(on("any", then, time=100)))
    session = oracle.session()
    session.send(queue, "order")
    assert session.consumer(last).take().text == "order"
    first, second = endpoint.requests
    assert second.at - first.at >= 0.095
    assert second.headers["X-OC-REDELIVERED"] == "true"


def test_a_circle_of_failures_ends_at_max_hops(oracle, endpoint, queue):
    other = oracle.add_destination()
    for one, two in (queue, other), (other, queue):
        rules = policy(on("any", target(two), policy(on("maxHops", target(endpoint.url + "/end")))))
        listen(oracle, source(one), target(endpoint.url), rules)
    endpoint.answer = lambda request: 200 if request.path == "/hook/end" else 500
    oracle.session().send(queue)
    wait_until(endpoint.accepted)
    assert [push.status for push in endpoint.requests] == [500] * 18 + [200]


@pytest.mark.parametrize("rules", ["", policy(tag("failure", tag("cond", "any")))])
def test_what_no_policy_saves_is_not_discarded(oracle, endpoint, queue, rules):
    endpoint.answer = 400
    listen(oracle, source(queue), target(endpoint.url), rules)
    message_id = native(oracle, queue).send()
    drained(native(oracle, queue))
    assert errors_of(dead_letters(native(oracle, queue)), message_id) == ["HTTP 400"]


def test_from_a_topic_to_a_topic(oracle, topic):
    onward, session = oracle.add_destination("topics"), oracle.session()
    content = tag("listener", source(topic), tag("selector", "JMSPriority > 5"), target(onward))
    succeeded(oracle.put(f"/listeners/{unique_name()}", content, DOCUMENT), 201)  # With no token.
    consumer = session.consumer(onward)
    session.send(topic, "routine")
    session.send(topic, "urgent", priority=9)
    assert consumer.take().text == "urgent"
    failed(put(oracle, source(onward), target(topic)), 400, "malformedListener", "cycle")


def test_a_listener_on_a_subscription_owns_its_client_id(oracle, endpoint, topic):
    client_id = unique_name()
    session = oracle.session(client_id)
    session.consumer(topic, subscriptionName="s").close()
    session.send(topic, "missed")
    content = subscription(client_id, "s"), target(endpoint.url)
    failed(put(oracle, *content), 400, "clientIdFailure", exception="InvalidClientID")
    succeeded(oracle.delete(f"/connections/{session.connection}"), 204)

    path = listen(oracle, *content, destination=topic)
    assert endpoint.wait_for(1)[0].body == b"missed"
    assert content[0] in oracle.get(path).text
    for taken in client_id, "holdfast-listeners":
        failed(oracle.put("/connections/c", clientId=taken), 400, "clientIdFailure")
    failed(put(oracle, *content), 400, "clientIdFailure")
    succeeded(oracle.delete(path), 204)
    oracle.session(client_id)
    succeeded(oracle.get("/subscriptions/s", clientId=client_id))


def test_a_destination_takes_its_listeners_along(server, oracle, endpoint, queue, topic):
    name = unique_name()
    for called, fields in (name, {}), ("feeds", {"queue": name_of(queue)}):
        path = f"/v1/subscriptions/{called}?clientId={name}"
        answer(server.admin.put(path, json={"topic": name_of(topic), **fields}), 201)
    sources = source(queue), source(topic), subscription(name, name)
    paths = [listen(oracle, each, target(endpoint.url)) for each in sources]

    def statuses():
        return [oracle.get(path).status_code for path in paths]

    failed(oracle.delete(queue), 500, "operationFailed", "fills")
    assert statuses() == [200, 200, 200]
    succeeded(oracle.delete(topic), 204)
    assert statuses() == [200, 404, 404]
    succeeded(oracle.delete(queue), 204)
    assert statuses() == [404, 404, 404]


def test_a_bad_document_is_refused_before_any_challenge(oracle, endpoint, queue, topic):
    url, here = endpoint.url, source(queue)
    there = target(url)
    for content, naming in [
        ([here], "needs a <target>"),
        ([there], "needs a <source>"),
        ([here, there, there], "target"),
        ([here, there, "\n", tag("colour")], "line 2"),
        ([here, there, "<open>"], "line 1"),
        ([here, there, tag("version", "2.0")], "must be 1.0"),
        ([here, there, tag("name", "other")], "<name> must be"),
        ([here, there, subscription("c", "s")], "neither <source>"),
        ([source("/stores/s"), there], "queue or topic"),
        ([here, target("ftp://127.0.0.1/")], "http"),
        ([here, target("/stores/s")], "a URN must be"),
        ([here, target(queue)], "cycle"),
        ([here, target(topic, tag("method", "PUT"))], "only a <uri>"),
        ([here, target(url, tag("method", "GET"))], "POST or PUT"),
        ([here, target(url, tag("user", "u"))], "both <user> and <password>"),
        ([here, target(url, header("x-oc-priority", 9))], "X-OC-"),
        ([here, target(url, header("A", "b&#10;C: d"))], "'A'"),
        ([here, there, policy(on("responseCode:1,2"))], "<cond> must be"),
        ([here, there, policy(on("404"))], "<cond> must be"),
        ([here, there, policy(on("any", time=-1))], "<time>"),
        ([here, there, policy(on("any") * 65)], "at most 64"),
        ([here, there, " " * 65536], "at most 65536 bytes"),
    ]:
        failed(put(oracle, *content), 400, "malformedListener", naming)

    for content, key in [
        ([source("/queues/no"), there], "destinationParameterNotFound"),
        ([source("/topics/no"), there], "destinationParameterNotFound"),
        ([here, target("/topics/no")], "destinationParameterNotFound"),
        ([here, there, policy(on("any", target("/queues/no")))], "destinationParameterNotFound"),
        ([subscription("c", "no"), there], "subscriptionParameterNotFound"),
        ([here, there, tag("selector", "a =")], "badSelector"),
    ]:
        failed(put(oracle, *content), 400, key)

    good = tag("listener", here, there)
    failed(oracle.put("/listeners/l", good), 400, "noContentType")
    failed(
        oracle.put("/listeners/l", "{}", {"Content-Type": "application/json"}),
        400,
        "badContentType",
    )
    with_dtd = oracle.put("/listeners/l", "<!DOCTYPE listener []>" + good, DOCUMENT)
    failed(with_dtd, 400, "malformedListener", "DTD")
    failed(put(oracle, here, there, name="a b"), 400, "invalidPath")
    failed(put(oracle, here, there, destination=topic), 400, "multipleDestinations")
    temporary = oracle.session().temporary()
    failed(put(oracle, there, destination=temporary), 400, "malformedListener", "temporary")
    assert endpoint.challenges == []


def test_workers_make_listeners_only_where_the_server_allows_it(start_server, endpoint, oracle):
    worker = Oracle(oracle.server.add_user(["send", "receive"]))
    refusal = put(worker, source(oracle.add_destination()), target(endpoint.url))
    failed(refusal, 403, "adminRequired", "--oracle-worker-listeners")

    server = start_server("--oracle-worker-listeners", "on")
    oracle = Oracle(server.admin)
    queue = oracle.add_destination()

    def user(*roles, **fields):
        return Oracle(server.add_user(roles, **fields))

    content = source(queue), target(endpoint.url)
    reader, receiver = user("read"), user("receive")
    narrowed = user("send", "receive", destinations=[name_of(queue)])
    failed(put(reader, *content), 403, "workerRequired")
    onward = target(oracle.add_destination())
    failed(put(receiver, *content, policy(on("any", onward))), 403, "workerRequired", "send")
    failed(put(narrowed, source(queue), onward), 403, "noRoles")
    assert endpoint.challenges == []

    path = listen(receiver, *content)
    succeeded(reader.get(path))
    failed(reader.delete(path), 403, "workerRequired")
    beyond = listen(oracle, source(queue), onward)
    admins = Listener.new(server, queue=name_of(queue), url=endpoint.url).path.removeprefix("/v1")
    for hidden in beyond, admins:
        failed(narrowed.get(hidden), 404, "listenerNotFound")
        failed(narrowed.delete(hidden), 404, "listenerNotFound")
        succeeded(oracle.get(hidden))
    listed = narrowed.get("/listeners", headers=JSON).json()["items"]
    assert [item["name"] for item in listed] == [name_of(path)]


def test_a_listener_is_a_connection_and_outlives_a_restart(start_server, endpoint):
    server = start_server("--max-jms-connections", 2)
    oracle = Oracle(server.admin)
    queue, topic, parked = (oracle.add_destination(kind) for kind in ("queues", "topics", "queues"))
    secret = header("X-Key", "kept")
    rest = target(endpoint.url, secret), policy(on("responseCode:400", target(parked)))
    path = listen(oracle, source(queue), *rest)
    shown = oracle.get(path).text
    with Receiver(HANG) as silent, ThreadPoolExecutor() as pool:
        unfinished = pool.submit(put, oracle, source(queue), target(silent.url), name="unfinished")
        silent.wait_for(1)
        server.stop()
        failed(unfinished.result(), 503, "operationFailed", "stopping")
    server.start()
    listen(oracle, source(topic), *rest)
    crash(server)

    assert oracle.get(path).text == shown
    failed(oracle.get("/listeners/unfinished"), 404, "listenerNotFound")
    failed(oracle.put("/connections/c"), 400, "maxConnectionsReached")
    failed(put(oracle, source(queue), *rest), 400, "maxConnectionsReached")
    endpoint.answer = 400
    native(oracle, queue).send("queued")
    answer(server.admin.post(f"/v1{topic}/messages", data=b"published"), 201)
    wait_until(lambda: oracle.backlog(parked) == 2)
    assert [push.headers["X-Key"] for push in endpoint.requests] == ["kept", "kept"]
    assert len(endpoint.challenges) == 2


def test_the_deny_list_covers_the_handshake(start_server, endpoint):
    oracle = Oracle(start_server("--push-deny", "127.0.0.1").admin)
    reply = put(oracle, source(oracle.add_destination()), target(endpoint.url))
    failed(reply, 400, VERIFICATION + "ConnectionFailed", "deny list")
    assert endpoint.connection_count == 0
