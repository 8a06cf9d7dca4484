"""Oracle's API: messaging contexts, and what holds for every request."""

import re
from itertools import count

import pytest

from harness import unique_name, wait_until
from http_peer import pipeline
from native import answer, new_tenant
from oracle import JSON, XML, Oracle, covers, failed, name_of, reply_on, succeeded, xml_of

NEW = "X-OC-NEW-MESSAGING-CONTEXT"
TOKEN = "X-OC-ID-TOKEN"
STATUS = "X-OC-ID-TOKEN-STATUS"
NO_CONTEXT = "messagingContextNotFound"
MII = "/maxInactiveInterval"


def id_of(oracle):
    return succeeded(oracle.get(MII)).headers["X-OC-MESSAGING-CONTEXT-ID"]


def exists(server, context_id):
    return Oracle(server.admin).get(f"/messagingcontexts/{context_id}").ok


def repeat(oracle, request_lines):
    return pipeline(oracle.server, (oracle.on_the_wire(*line) for line in request_lines))


def test_the_first_request_makes_a_context_and_only_it_says_so(oracle):
    first, second = (succeeded(oracle.get(MII)).headers for _ in range(2))
    assert first[NEW] == "true"
    assert re.fullmatch(r"JSESSIONID=\w{48}; Path=/; HttpOnly", first["Set-Cookie"])
    assert not {NEW, TOKEN, "Set-Cookie"} & set(second)
    assert first["X-OC-MESSAGING-CONTEXT-ID"] == second["X-OC-MESSAGING-CONTEXT-ID"]
    assert second["X-OC-MESSAGING-SERVER-VERSION"]


def test_a_cookie_may_echo_its_attributes(oracle):
    cookie = oracle.get(MII).headers["Set-Cookie"]
    assert NEW not in succeeded(oracle.get(MII, headers={"Cookie": f"a=b; {cookie}"})).headers


def test_over_https_the_cookie_is_secure(server):
    reply = server.client().get(f"{server.https_url}/default/api/v1{MII}")
    assert reply.headers["Set-Cookie"].endswith("; Secure")


def test_a_context_needs_its_whole_cookie_and_its_user(server, oracle):
    session = oracle.session()
    cookie = oracle.client.cookies["JSESSIONID"]
    for user, guess in [
        (server.admin, id_of(oracle)),
        (server.admin, id_of(oracle) + "0" * 32),
        (server.add_user(["admin"]), cookie),
    ]:
        headers = {"Cookie": f"JSESSIONID={guess}", STATUS: "disabled"}
        reply = Oracle(user).delete(f"/sessions/{session.name}", headers=headers)
        failed(reply, 404, "sessionNotFound", "it is new")
        assert reply.headers[NEW] == "true"


def test_without_credentials_no_context_is_made(server):
    for client in (server.client(user=None), server.client(password="wrong")):
        reply = client.get(f"/default/api/v1{MII}")
        assert reply.status_code == 401
        assert "Basic" in reply.headers["WWW-Authenticate"]
        assert "Set-Cookie" not in reply.headers


def test_the_anti_csrf_token_is_checked_until_it_is_disabled(oracle):
    token = oracle.get(MII).headers[TOKEN]
    for wrong in (None, "", "0" * len(token)):
        reply = oracle.get(MII, headers={TOKEN: wrong})
        failed(reply, 400, "badAntiCsrf", "Missing or incorrect X-OC-ID-TOKEN.")
    failed(oracle.get(MII, headers={STATUS: "maybe"}), 400, "badParameter", "enabled")
    succeeded(oracle.get(MII, headers={TOKEN: None, STATUS: "disabled"}))
    succeeded(oracle.get(MII, headers={TOKEN: None}))
    assert oracle.get(MII, headers={STATUS: "enabled"}).headers[TOKEN] != token
    failed(oracle.get(MII, headers={TOKEN: token}), 400, "badAntiCsrf")
    succeeded(oracle.get(MII))


@covers("GET /maxInactiveInterval", "POST /maxInactiveInterval")
@pytest.mark.parametrize("in_headers", [False, True])
def test_the_inactive_interval(server, in_headers):
    def shown(reply):
        return succeeded(reply).headers["X-OC-MII"], reply.headers["X-OC-MAX-MII"]

    oracle = Oracle(server.admin, in_headers=in_headers)
    assert shown(oracle.get(MII)) == ("300", "900")
    assert shown(oracle.post(MII, mii=10**6)) == ("900", "900")
    assert shown(oracle.post(MII, mii=600)) == shown(oracle.get(MII)) == ("600", "900")
    failed(oracle.post(MII), 400, "missingParameter", "X-OC-MII")
    for bad in (-1, "soon", 1.5):
        failed(oracle.post(MII, mii=bad), 400, "badParameter", "mii")
    failed(oracle.get(MII, headers={TOKEN: "x"}), 400, "badAntiCsrf")


def test_the_query_wins_over_a_header_and_unknown_parameters_are_ignored(oracle):
    reply = oracle.post(MII, "mii=3", {"x-oc-mii": "500", "X-OC-NOVEL": "1"}, mii=400, novel=1)
    assert reply.headers["X-OC-MII"] == "400"
    assert oracle.post(MII, headers={"x-oc-mii": "500"}).headers["X-OC-MII"] == "500"


@pytest.mark.parametrize("mii", [0, 1])
def test_a_context_that_ends_rolls_back_and_frees_everything(server, oracle, mii):
    other = Oracle(server.admin)
    source, target, topic = (other.add_destination(c) for c in ("queues", "queues", "topics"))
    other.session().send(source, "taken")
    queues_before = other.get("/usage").json()["queues"]
    client_id = unique_name()
    session = oracle.session(client_id, transacted=True)
    session.consumer(source).take()
    session.consumer(topic)
    session.send(target, "never committed")
    temporaries = [session.temporary(each) for each in ("temporaryQueues", "temporaryTopics")]
    context_id = id_of(oracle)

    succeeded(oracle.post(MII, mii=mii))
    wait_until(lambda: not other.get(f"/messagingcontexts/{context_id}").ok)

    heir = other.session(client_id)
    back = heir.consumer(source).take()
    assert (back.text, back.headers["X-OC-REDELIVERED"]) == ("taken", "true")
    assert other.backlog(target) == 0
    for temporary in temporaries:
        failed(heir.post(temporary), 400, "destinationParameterNotFound")
    assert other.get("/usage").json()["queues"] == queues_before
    assert oracle.get(MII).headers[NEW] == "true"


def test_a_waiting_receive_keeps_its_context_until_its_client_vanishes(server, oracle):
    queue = oracle.add_destination()
    waiting = oracle.session().consumer(queue).start_waiting()
    context_id = id_of(oracle)
    succeeded(oracle.post(MII, mii=1))
    later = Oracle(server.admin)
    later_id = succeeded(later.post(MII, mii=2)).headers["X-OC-MESSAGING-CONTEXT-ID"]
    watcher = Oracle(server.admin)
    wait_until(lambda: not watcher.get(f"/messagingcontexts/{later_id}").ok)
    assert exists(server, context_id)

    waiting.close()
    wait_until(lambda: not watcher.get(f"/messagingcontexts/{context_id}").ok)
    watcher.session().send(queue)
    assert oracle.native(queue).take()["redelivered"] is False


def test_a_changed_user_loses_their_contexts_without_another_request(server, oracle):
    queue = oracle.add_destination()
    oracle.session().send(queue, "held")
    user = server.add_user(["receive"])
    Oracle(user).session(ackMode="client").consumer(queue).take()
    assert server.admin.delete(f"/v1/users/{user.auth[0]}").ok
    assert oracle.session().consumer(queue).take().text == "held"


def test_an_operator_can_end_a_connection(server, oracle):
    client_id = unique_name()
    queue = oracle.add_destination()
    session = oracle.session(client_id)
    waiting = session.consumer(queue).start_waiting()
    connections = answer(server.admin.get("/v1/connections"))["connections"]
    [listed] = [each for each in connections if each.get("clientId") == client_id]
    assert server.admin.delete(f"/v1/connections/{listed['id']}").ok
    assert b"connectionInterrupted" in reply_on(waiting).read()
    failed(oracle.put("/producers/p", session=session.name), 500, "connectionInterrupted")
    succeeded(oracle.get(f"/messagingcontexts/{id_of(oracle)}"))
    succeeded(oracle.delete(f"/connections/{session.connection}"), 204)
    oracle.session(client_id).send(queue)


def test_clients_without_cookies_push_out_only_their_like(server):
    user = server.add_user(["send"])
    oldest, returning, connected = Oracle(user), Oracle(user), Oracle(user)
    oldest_id = id_of(oldest)
    kept = [id_of(returning), id_of(returning), id_of(connected), id_of(Oracle(server.admin))]
    connected.session()
    assert repeat(Oracle(user), [("GET", MII)] * 10_000) == [200] * 10_000
    assert not exists(server, oldest_id)
    assert all(exists(server, each) for each in kept)
    assert len(returning.get("/messagingcontexts").json()) == 10_002


def test_selectors_are_limited_so_that_others_still_find_room(start_server):
    def fill(user, instance="default"):
        """Opens browsers with selectors of 64 KiB, context after context, until it is refused."""
        selector, contexts = "a = '".ljust(64 * 1024 - 1, "x") + "'", []
        for opened in count():
            if opened % 32 == 0:
                contexts.append(Oracle(user, instance, in_headers=True))
                session, queue = contexts[-1].session(), contexts[-1].add_destination()
            fields = {"session": session.name, "destination": queue, "selector": selector}
            reply = contexts[-1].put(f"/queueBrowsers/b{opened}", **fields)
            if not reply.ok:
                return opened, reply, contexts

    server = start_server()
    opened, reply, contexts = fill(server.admin)
    assert opened == 512 // 3
    failed(reply, 500, "operationFailed", "user 'admin' has its share", "ResourceAllocation")
    opened, reply, _ = fill(server.add_user(["admin"]))
    assert opened == 512 // 2 - 512 // 3
    failed(reply, 500, "operationFailed", "tenant 'default' has its share")

    tenant = new_tenant(server)
    assert fill(server.add_user(["admin"], tenant=tenant), tenant)[0] == 256 // 3
    assert fill(server.admin)[0] == 0
    for context in contexts:
        succeeded(context.post(MII, mii=0))
    assert fill(server.admin)[0] > 100


def test_the_instance_is_a_tenant_with_any_suffix(server):
    tenant = new_tenant(server)
    user = server.add_user(["admin"], tenant=tenant)
    queue = Oracle(user, f"{tenant}-my-domain").add_destination()
    succeeded(Oracle(user, tenant).get(queue))
    failed(Oracle(server.admin).get(queue), 404, "destinationNotFound")
    for instance in ("default", "default-x", "nobody", "-"):
        failed(Oracle(user, instance).get(MII), 400, "nonexistentNamespace")

    owner = Oracle(server.admin)
    context_id = id_of(owner)
    failed(Oracle(user, tenant).get(f"/messagingcontexts/{context_id}"), 404, NO_CONTEXT)
    owner.base = f"/{tenant}/api/v1"
    failed(owner.get(MII), 400, "serviceInstanceChanged")


def test_a_context_does_not_pass_to_its_tenants_successor(server):
    tenant = new_tenant(server)
    oracle = Oracle(server.admin, tenant)
    oracle.session("id")
    assert server.admin.delete(f"/v1/tenants/{tenant}").ok
    failed(oracle.get(MII), 400, "nonexistentNamespace")
    answer(server.admin.put(f"/v1/tenants/{tenant}"), 201)
    assert succeeded(oracle.get(MII)).headers[NEW] == "true"
    oracle.session("id")


def test_roles(server, oracle):
    queue = oracle.add_destination()
    sender, receiver = (Oracle(server.add_user([role])) for role in ("send", "receive"))
    for reply in (sender.get("/queues"), sender.put("/topics/t"), sender.delete(queue)):
        failed(reply, 403, "adminRequired", exception="JMSSecurity")
    succeeded(sender.get(queue))
    failed(sender.get(queue, backlog=True), 403, "workerRequired")
    sending, receiving = sender.session(), receiver.session()
    for collection in ("consumers", "queueBrowsers"):
        reply = sender.put(f"/{collection}/c", session=sending.name, destination=queue)
        failed(reply, 403, "workerRequired")
    failed(receiver.put("/producers/p", session=receiving.name), 403, "workerRequired")
    sending.send(queue, "allowed")
    assert receiving.consumer(queue).drain() == ["allowed"]
    failed(Oracle(server.add_user(["retry"])).get(MII), 403, "noRoles")


def test_a_user_reaches_only_their_destinations(server, oracle):
    own, other = oracle.add_destination(), oracle.add_destination()
    topic = oracle.add_destination("topics")
    client_id = unique_name()
    oracle.session(client_id).consumer(topic, subscriptionName="s").close()
    narrow = Oracle(server.add_user(["send", "receive", "read"], destinations=[name_of(own)]))
    session = narrow.session()
    session.send(own, replyTo=other)
    for beyond in (other, topic, "/queues/absent"):
        failed(session.post(beyond), 403, "noRoles")
        failed(narrow.get(beyond), 403, "noRoles")
        failed(narrow.put("/consumers/c", session=session.name, destination=beyond), 403, "noRoles")
    assert narrow.get("/subscriptions", headers=JSON).json()["items"] == []
    assert not narrow.get("/subscriptions/s", clientId=client_id).ok
    failed(narrow.get(f"/messagingcontexts/{id_of(oracle)}"), 404, NO_CONTEXT)
    assert [each["id"] for each in narrow.get("/messagingcontexts").json()] == [id_of(narrow)]


@pytest.mark.parametrize(
    ("accept", "usage", "subscriptions"),
    [
        (None, "json", "xml"),
        ("*/*", "json", "xml"),
        ("Application/XML", "xml", "xml"),
        ("application/json, application/xml;q=0.8, */*;q=0.5", "json", "json"),
        ("application/json;q=0, */*", "xml", "xml"),
        ("text/html, image/gif, *; q=.2, */*; q=.2", "json", "xml"),
    ],
)
def test_accept_chooses_the_format(oracle, accept, usage, subscriptions):
    for path, expected in (("/usage", usage), ("/subscriptions", subscriptions)):
        reply = succeeded(oracle.get(path, headers={"Accept": accept}))
        assert reply.headers["Content-Type"] == f"application/{expected}"


@covers("GET /")
def test_the_index_and_what_is_beside_it(oracle):
    links = [each.text for each in xml_of(oracle.get("/"), "version").iter("canonicalLink")]
    names = ["listeners", "messagingcontexts", "queues", "subscriptions", "topics"]
    assert links == [f"/default/api/v1/{name}" for name in names]
    failed(oracle.get("/", headers={"Accept": "text/html"}), 406, "unacceptable")
    for malformed in ("json", "*/*;q=2", "*/*;q=high"):
        failed(oracle.get("/", headers={"Accept": malformed}), 400, "malformedAcceptHeader")
    for accept in (JSON, XML):
        reply = oracle.get("/nothing", headers=accept)
        failed(reply, 400, "invalidPath")
        assert reply.headers["Content-Type"] == accept["Accept"]
        failed(oracle.delete("/usage", headers=accept), 405, "methodNotAllowed")


@pytest.mark.parametrize("accept", [JSON, XML])
def test_odd_bytes_in_an_error_leave_it_well_formed(oracle, accept):
    failed(oracle.delete("/sessions/%3C%26%22%01%FF%E2", headers=accept), 404, "sessionNotFound")
    failed(oracle.put("/connections/%FF", headers=accept), 400, "invalidPath")
    failed(oracle.put("/connections/c?clientId=%E2", headers=accept), 400, "badParameter")
