"""Walks all that the HTTP port serves, as the wrong users and as the right ones."""

import re
import subprocess
from contextlib import closing

import pytest

from harness import ROOT, environment, wait_until
from ibm_client import Mq, assert_error
from native import Queue, answer, audit, invalid, new_tenant, refused
from oracle import name_of
from pushing import Listener, drained
from receiver import Receiver, Reply
from rights import BEYOND, BODY, WITHIN, Cast, Scene, enough, not_enough
from rights_table import LISTED, NAMED, NONE, PUBLIC, SAP_CARRIERS, TABLES, WHOLE

ROWS = [row for table in TABLES.values() for row in table]
MQSC_STATUSES = {0: 200, 2035: 403, 2085: 404}

# Oracle answers 400 for a tenant that is not there, and for an object that a parameter names.
ORACLE_NOT_FOUND = re.compile(r"messaging:(nonexistentNamespace|\w+NotFound\w*)")


@pytest.fixture(scope="module")
def routes():
    program = ROOT / "build/test/tests/list_routes"
    return set(subprocess.check_output(program, env=environment(), text=True).splitlines())


@pytest.fixture(scope="module")
def quiet(server):
    """A scene in which nothing is meant to change."""
    with closing(Cast(server)) as cast:
        yield Scene(cast, cast.user({"admin"}, WITHIN))


@pytest.fixture(scope="module")
def busy(server):
    with closing(Cast(server)) as cast:
        yield cast


def send(call, caller, tenant):
    headers, options, auth = dict(call.headers), dict(call.options), caller.auth
    if call.takes_tenant_header:
        headers["Holdfast-Tenant"] = tenant
    if call.credentials == "body":
        options["json"] = dict(zip(("username", "password"), auth or "??", strict=True))
    if call.credentials == "token" and auth:
        headers["Authorization"] = f"Bearer {answer(caller.post('/v1/tokens'), 201)['token']}"
    if call.credentials != "basic":
        options["auth"] = lambda request: request
    caller.cookies.clear()
    path = call.path.replace("TENANT", tenant)
    return caller.request(call.method, path, headers=headers, **options)


def status_of(reply):
    """As the native API would give it."""
    if reply.ok and reply.url.endswith("/mqsc"):
        entries = reply.json()["commandResponse"]
        return MQSC_STATUSES.get(entries[0]["reasonCode"], 400) if entries else 200
    if reply.status_code == 400 and ORACLE_NOT_FOUND.search(reply.text):
        return 404
    return 200 if reply.ok else reply.status_code


def text_of(reply):
    return f"{reply.headers} {reply.content.decode('latin-1')}"


def learnt(reply, scene):
    """What the reply tells of the scene, beyond what the request said."""
    said = f"{reply.request.url} {reply.request.body}"
    return [each for each in (BODY, *scene.traces) if each in text_of(reply) and each not in said]


def wrong_callers(row, call, scene, stranger, home):
    """Who calls, with what, in which tenant, and the statuses that they may get, if not any."""
    cast, tenant = scene.cast, scene.cast.tenant
    yield "nobody", call, cast.server.client(user=None), tenant, {401}
    for roles in not_enough(row.roles):
        yield f"roles {sorted(roles)}", call, cast.user(roles), tenant, {403}
    if call.takes_tenant_header or "TENANT" in call.path:
        yield "a stranger", call, stranger, tenant, {403, 404}
    yield "a stranger at home", call, stranger, home, None

    outsider = cast.user({"admin"}, WITHIN if row.reach is WHOLE else BEYOND)
    if row.reach is NAMED and "Cookie" in call.headers:
        call = row.call(scene.seen_by(outsider))
    if row.reach is not NONE:
        statuses = {200, 404} if row.reach is LISTED else {403, 404}
        yield "the wrong pattern", call, outsider, tenant, statuses
    elif call.method == "GET":
        yield "the wrong pattern", call, outsider, tenant, {200}


def test_every_route_has_a_row(routes):
    assert routes == {row.route for row in ROWS} | SAP_CARRIERS


def test_only_the_health_check_and_the_consoles_files_are_public(server, routes):
    nobody, served = server.client(user=None), set()
    for route in routes:
        method, _, template = route.partition(" ")
        if method not in ("OData", "MQSC"):
            path = re.sub("{[^}]*}", "default", template) or "/"
            options = {"json": {"username": "?", "password": "?"}} if path.endswith("login") else {}
            options |= {"data": {"grant_type": "client_credentials"}} if "oauth" in path else {}
            reply = nobody.request(method, path, headers={"ibm-mq-rest-csrf-token": ""}, **options)
            served |= {route} if reply.status_code != 401 else set()
    assert served == {row.route for row in ROWS if row.roles == PUBLIC}


@pytest.mark.parametrize("table", TABLES)
def test_a_wrong_caller_is_refused_and_learns_and_changes_nothing(server, quiet, table):
    home = new_tenant(server)
    stranger = server.add_user(["admin"], tenant=home)
    # Lists come first, while the stranger has made nothing of the same names at home.
    rows = sorted(TABLES[table], key=lambda row: row.reach is not LISTED)
    attempts = [
        (row, *attempt)
        for row in rows
        if row.roles != PUBLIC
        for attempt in wrong_callers(row, row.call(quiet), quiet, stranger, home)
    ]
    before, faults = quiet.cast.state(), []
    for row, who, call, caller, tenant, statuses in attempts:
        reply = send(call, caller, tenant)
        if learnt(reply, quiet) or status_of(reply) not in (statuses or range(500)):
            faults.append(f"{row.route}, {who}: {reply.status_code} {reply.text[:300]}")
    assert not faults, "\n".join(faults)
    assert quiet.cast.state() == before


@pytest.mark.parametrize("table", TABLES)
def test_the_least_rights_suffice_and_show_no_body_unless_they_allow_it(server, quiet, busy, table):
    faults = []
    for row in TABLES[table]:
        for roles in enough(row.roles):
            cast = quiet.cast if row.reach is LISTED else busy
            if row.roles == PUBLIC:
                user = server.client(user=None)
            else:
                user = cast.user(roles, None if row.reach is WHOLE else WITHIN)
            if row.reach is LISTED:
                row.call(quiet)
            scene = quiet.seen_by(user) if row.reach is LISTED else Scene(cast, user)
            reply = send(row.call(scene), user, cast.tenant)
            shown = learnt(reply, scene)
            if (
                status_of(reply) != 200
                or (row.reach is LISTED and not shown)
                or (BODY in shown and not roles & {"payload", "receive", "owner"})
            ):
                faults.append(f"{row.route}, {set(roles)}: {reply.status_code} {reply.text[:300]}")
    assert not faults, "\n".join(faults)
    assert BODY not in server.log()


def test_only_its_connection_takes_from_a_temporary_queue(server, oracle):
    session = oracle.session()
    temporary = session.temporary()
    session.send(temporary, "reply", messageType="TEXT")
    name = name_of(temporary)
    refused(Queue(server.admin, name).post("/receive"), 409, "in-use", "temporary")
    assert_error(Mq(server.admin, name).take(), 400, "MQWB0302E", 2042, "temporary")
    forward = {"queue": name, "to": {"queue": server.add_queue()}}
    invalid(server.admin.put("/v1/listeners/thief", json=forward), "temporary")
    assert session.consumer(temporary).drain() == ["reply"]


def test_a_receiver_that_repeats_a_body_does_not_put_it_in_logs_or_alerts(server, orders):
    orders.send(BODY)
    with Receiver(lambda request: Reply(503, request.body)) as receiver:
        listener = Listener.new(server, queue=orders.name, url=receiver.url)
        listener.wait_for("down")
        told = [wait_until(listener.alerts), server.log(), audit(server.admin)]
        told.append(server.admin.get("/metrics").text)
        listener.delete()
    assert BODY not in str(told)


def test_nor_does_it_reach_those_who_may_not_see_bodies(server, orders):
    message_id = orders.send(BODY)
    with Receiver(lambda request: Reply(400, request.body)) as receiver:
        listener = Listener.new(server, queue=orders.name, url=receiver.url)
        drained(orders)
        listener.delete()
    dead = f"/v1/queues/{orders.name}.DLQ"
    guess = {"selector": f"HoldfastError LIKE '%{BODY}%'"}
    log = f"/api/v1/MessageProcessingLogs?$filter=IntegrationFlowName eq '{orders.name}'"

    def told(client):
        (found,) = answer(client.get(f"{log}&$format=json"))["d"]["results"]
        error_text = f"/api/v1/MessageProcessingLogs('{found['MessageGuid']}')/ErrorInformation"
        paths = [f"{dead}/messages", f"{dead}/errors", f"{error_text}/$value"]
        texts = [client.get(path).text for path in paths]
        texts.append(str(answer(client.get(f"{dead}/messages/{message_id}"))["attempts"]))
        assert all("HTTP 400" in text for text in texts)
        return [
            *(BODY in text for text in texts),
            bool(answer(client.get(f"{dead}/messages", params={"error": BODY}))["messages"]),
            bool(answer(client.get(f"{dead}/messages", params=guess))["messages"]),
            bool(answer(client.post(f"{dead}/replay", json={**guess, "dryRun": True}))["count"]),
        ]

    assert told(server.add_user(["read", "retry"])) == [False] * 7
    assert told(server.add_user(["read", "retry", "payload"])) == [True] * 7


def remove(server, path):
    return server.admin.delete(path)


def narrow(server, path):
    return server.admin.put(path, json={"destinations": ["elsewhere"]})


def demote(server, path):
    return server.admin.put(path, json={"roles": ["send", "receive"]})


@pytest.mark.parametrize("change", [remove, narrow, demote])
def test_a_listener_stops_when_its_keeper_loses_the_rights(start_server, receiver, change):
    server = start_server()
    orders, keeper, listener = Queue.new(server), server.add_user(["admin"]), Listener(server)
    path = f"/v1/users/{keeper.auth[0]}"
    answer(keeper.put(listener.path, json={"queue": orders.name, "url": receiver.url}), 201)
    assert server.admin.put(path, json={"password": "a change that takes no right away"}).ok
    orders.send("before")
    drained(orders)

    assert change(server, path).ok
    orders.send("after")
    for _ in range(2):
        assert keeper.auth[0] in listener.wait_for("blocked")["lastError"]
        assert "--enabled on" in str(listener.alerts())
        server.kill()
        server.start()
    assert [request.body for request in receiver.requests] == [b"before"]

    answer(listener.patch(enabled=True))
    drained(orders)
    assert [request.body for request in receiver.requests] == [b"before", b"after"]
