"""What a listener sends, and how it is defined."""

import base64
import json
import os
import ssl
import time
from urllib.parse import parse_qs

import pytest

from harness import unique_name, wait_until
from native import Queue, answer, invalid, refused
from pushing import QUICK, Listener, dead_letters, drained, errors_of, send
from receiver import Receiver, Reply


def basic(pair: str) -> str:
    return "Basic " + base64.b64encode(pair.encode()).decode()


@pytest.mark.parametrize("size", [0, 256, 3 << 20])
def test_the_body_and_the_headers_arrive(server, receiver, size):
    queue = Queue.new(server)
    Listener.new(server, queue=queue.name, url=receiver.url)
    body = os.urandom(size)
    properties = {"text": "é\r\n", "count": -3, "share": 0.5, "urgent": True}
    headers = {
        "Content-Type": "image/png",
        "Holdfast-Correlation-Id": "order 7",
        "Holdfast-Key": "customer",
        "Holdfast-Properties": json.dumps(properties),
    }
    sent = answer(queue.post_raw(body, headers), 201)
    drained(queue)

    [request] = receiver.requests
    assert (request.method, request.path, request.body) == ("POST", "/hook", body)
    assert json.loads(request.headers["Holdfast-Properties"]) == properties
    del headers["Holdfast-Properties"]
    headers |= {"Holdfast-Id": sent["id"], "Holdfast-Retries": "0", "Holdfast-Redelivered": "false"}
    assert {name: request.headers[name] for name in headers} == headers
    assert request.headers["Idempotency-Key"] == f"default-{sent['id']}"
    assert "Expect" not in request.headers
    assert "webhook-signature" not in request.headers


def test_a_message_cannot_add_a_header(server, receiver):
    queue = Queue.new(server)
    Listener.new(server, queue=queue.name, url=receiver.url)
    queue.send(correlationId="a\r\nEvil: 1", key="b\nEvil: 2")
    [request] = receiver.wait_for(1)
    assert "Evil" not in request.headers
    assert request.headers["Holdfast-Correlation-Id"] == "a%0D%0AEvil: 1"


@pytest.mark.parametrize(
    ("secret", "key"),
    [("whsec_" + base64.b64encode(bytes(range(32))).decode(), bytes(range(32))), ("é!", "é!")],
)
def test_each_request_is_signed(server, receiver, secret, key):
    queue = Queue.new(server)
    Listener.new(server, queue=queue.name, url=receiver.url, secret=secret)
    send(queue, "", "one")
    for request in receiver.wait_for(2):
        assert request.is_signed_with(key if isinstance(key, bytes) else key.encode())
        assert abs(int(request.headers["webhook-timestamp"]) - time.time()) < 300


def test_many_messages_arrive_once_over_few_connections(server, receiver):
    queue = Queue.new(server)
    listener = Listener.new(server, queue=queue.name, url=receiver.url, maxConcurrency=20)
    send(queue, *range(1000))
    drained(queue)
    assert sorted(map(int, receiver.accepted())) == list(range(1000))
    assert receiver.connection_count <= 20
    assert listener.status()["delivered"] == 1000


def test_an_ordered_queue_keeps_its_order_through_failures(server, receiver):
    queue = Queue.new(server, order="key", retry=QUICK)
    receiver.answer = lambda request: 500 if len(receiver.requests) % 7 == 0 else 200
    queue.send_all([{"body": str(n), "key": str(n % 3)} for n in range(60)])
    Listener.new(server, queue=queue.name, url=receiver.url)
    drained(queue)
    for key in range(3):
        assert [n for n in map(int, receiver.accepted()) if n % 3 == key] == [*range(key, 60, 3)]


def test_method_headers_and_credentials(server, receiver):
    queue = Queue.new(server)
    headers = {"X-Api-Key": " k ", "X-Empty": "", "content-type": "application/x-own"}
    fields = {"method": "put", "headers": headers, "basic": {"user": "u", "password": "p:w"}}
    listener = Listener.new(server, queue=queue.name, url=receiver.url, **fields)
    queue.send()
    [request] = receiver.wait_for(1)
    assert request.method == "PUT"
    assert (request.headers["X-Api-Key"], request.headers["X-Empty"]) == ("k", "")
    assert request.headers.get_all("Content-Type") == ["application/x-own"]
    assert request.headers["Authorization"] == basic("u:p:w")

    answer(listener.put(queue=queue.name, url=receiver.url.replace("//", "//me:a%40b@")))
    queue.send()
    assert receiver.wait_for(2)[1].headers["Authorization"] == basic("me:a@b")


def test_secrets_show_nowhere_even_if_the_receiver_repeats_them(server, receiver):
    queue = Queue.new(server)
    receiver.answer = lambda request: Reply(404, f"{request.path} {request.headers}".encode())
    url = receiver.url.replace("//", "//me:HUSH-password@") + "?token=HUSH-query"
    fields = {"secret": "HUSH-secret", "headers": {"X-Key": "HUSH-header"}}
    listener = Listener.new(server, queue=queue.name, url=url, **fields)
    message_id = queue.send()
    listener.wait_for("down")

    assert receiver.requests[0].path == "/hook?token=HUSH-query"
    assert listener.info()["url"] == receiver.url.replace("//", "//***@") + "?***"
    [error] = errors_of(queue, message_id)
    assert error.startswith("HTTP 404: /hook?*** ")
    audit = server.admin.get("/v1/audit", params={"destination": listener.name}).text
    assert "put-listener" in audit
    everything = f"{listener.info()} {listener.alerts()} {error} {audit} {server.log()}"
    assert "HUSH" not in everything
    assert basic("me:HUSH-password")[6:] not in everything
    listener.delete()


def test_secrets_do_not_follow_a_change_to_another_origin(server, receiver):
    queue = Queue.new(server)
    listener = Listener.new(server, queue=queue.name, url=receiver.url, headers={"X-Key": "old"})
    answer(listener.patch(url=receiver.url + "/moved"))
    queue.send()
    assert receiver.wait_for(1)[0].headers["X-Key"] == "old"
    with Receiver() as other:
        invalid(listener.patch(url=other.url), "give 'headers' again")
        answer(listener.patch(url=other.url, headers=None))
        queue.send()
        assert "X-Key" not in other.wait_for(1)[0].headers


@pytest.mark.parametrize(
    ("fields", "naming"),
    [
        ({"url": "file:///nothing"}, "http://"),
        ({"url": "http://"}, "not a URL"),
        ({"url": "http://127.0.0.1/a b"}, "not a URL"),
        ({"url": "http://127.0.0.1/?***"}, "stands for a secret"),
        ({"url": None}, "exactly one of"),
        ({"replay": True}, "exactly one of"),
        ({"store": "s"}, "exactly one of"),
        ({"insecure": True}, "insecure"),
        ({"method": "GET"}, "POST, PUT, PATCH"),
        ({"secret": "***"}, "stands for a secret"),
        ({"secret": "whsec_?"}, "base64"),
        ({"headers": {"A": "b\r\nC: d"}}, "line break"),
        ({"headers": {"A: b": "c"}}, "no colon"),
        ({"headers": {"a": "1", "A": "2"}}, "twice"),
        ({"headers": {"Content-Length": "1"}}, "for Holdfast to set"),
        ({"headers": {"Authorization": "x"}, "basic": {"user": "u", "password": "p"}}, "only one"),
        ({"oauth": {"tokenUrl": "http://127.0.0.1/", "clientId": "c"}}, "clientSecret"),
        ({"ca": "ca.pem"}, "PEM"),
        ({"retryStatuses": [200]}, "retryStatuses"),
        ({"schedule": {}}, "everyMs"),
        ({"maxConcurrency": 1001}, "maxConcurrency"),
        ({"url": None, "replay": True, "secret": "s"}, "only with 'url'"),
    ],
)
def test_a_bad_definition_is_refused(server, queue, fields, naming):
    listener = Listener(server)
    invalid(listener.put(**{"queue": queue, "url": "http://127.0.0.1/", **fields}), naming)
    refused(server.admin.get(listener.path), 404, "no-such-listener")


def test_a_narrowed_user_keeps_to_their_destinations(server, queue):
    other = server.add_queue()
    user = server.add_user(["admin"], destinations=[queue])
    theirs = Listener.new(server, queue=other, to={"queue": queue})
    refused(user.get(theirs.path), 404, "no-such-listener")
    for fields in [{"to": {"queue": other}}, {"replay": True}]:
        refused(user.put(Listener(server).path, json={"queue": queue, **fields}), 403, "forbidden")


def test_selector_pause_and_disable(server, receiver):
    queue = Queue.new(server)
    fields = {"selector": "a = 1 OR a = 2", "enabled": False}
    listener = Listener.new(server, queue=queue.name, url=receiver.url, **fields)
    queue.send_all([{"body": str(n), "properties": {"a": n}} for n in range(3)])
    assert listener.status()["state"] == "disabled"
    queue.patch(deliverEnabled=False)
    answer(listener.patch(enabled=True))
    listener.wait_for("paused")
    assert (receiver.requests, listener.alerts()) == ([], [])
    queue.patch(deliverEnabled=True)
    wait_until(lambda: queue.info()["depth"] == 1)
    assert sorted(receiver.accepted()) == [b"1", b"2"]


def test_the_rate_limit(server, receiver):
    queue = Queue.new(server)
    send(queue, *range(11))
    start = time.monotonic()
    Listener.new(server, queue=queue.name, url=receiver.url, ratePerSecond=20)
    assert receiver.wait_for(11)[-1].at - start >= 0.48


def test_a_run_takes_only_what_was_there(server, receiver):
    queue = Queue.new(server)
    send(queue, 1, 2, 3)
    own_client = queue.seen_by(server.client())

    def add_one(request):
        own_client.send("later", priority=9)
        return 200

    receiver.answer = add_one
    fields = {"schedule": {"everyMs": 3600000}, "maxConcurrency": 1}
    listener = Listener.new(server, queue=queue.name, url=receiver.url, **fields)
    receiver.wait_for(3)
    assert listener.wait_for("scheduled")["nextRunAt"] > time.time() * 1000
    assert receiver.accepted() == [b"1", b"2", b"3"]


def test_a_store_is_emptied_on_a_schedule(server, receiver):
    store = unique_name("store")
    assert server.admin.put(f"/v1/stores/{store}/entries/a", data=b"1").ok
    listener = Listener.new(server, store=store, url=receiver.url, schedule={"everyMs": 100})
    receiver.wait_for(1)
    assert server.admin.put(f"/v1/stores/{store}/entries/b", data=b"2").ok
    assert [each.headers["Holdfast-Entry-Key"] for each in receiver.wait_for(2)] == ["a", "b"]
    wait_until(lambda: not answer(server.admin.get(f"/v1/stores/{store}/entries"))["entries"])
    listener.delete()


def test_forwarding_waits_for_a_full_or_missing_target(server):
    source, target = Queue.new(server, retry={"maxRetries": 0}), Queue.new(server, maxDepth=300)
    listener = Listener.new(server, queue=source.name, to={"queue": target.name})
    ids = send(source, *range(500))
    assert "maxDepth" in listener.wait_for("blocked")["lastError"]
    assert [alert["kind"] for alert in listener.alerts()] == ["receiver-down"]
    target.patch(maxDepth=None)
    drained(source)
    taken = target.receive(max=500)
    assert [message["id"] for message in taken] == ids
    answer(target.post("/ack", receipts=[message["receipt"] for message in taken]))
    listener.wait_for("running")

    assert server.admin.delete(target.path).ok
    last = source.send()
    assert "no queue" in listener.wait_for("blocked")["lastError"]
    answer(server.admin.put(target.path), 201)
    assert target.take()["id"] == last
    wait_until(lambda: not listener.alerts())


def test_a_target_in_another_form_is_told_the_right_one(server, queue):
    forms = '{"queue": NAME}, {"store": NAME} or {"topic": NAME}'
    invalid(Listener(server).put(queue=queue, to="other"), forms)


def test_cycles_are_refused(server):
    a, b, c = (server.add_queue() for _ in range(3))
    Listener.new(server, queue=a, to={"queue": b})
    Listener.new(server, queue=b, to={"queue": c})
    invalid(Listener(server).put(queue=c, to={"queue": a}), "cycle")
    invalid(Listener(server).put(queue=c, to={"queue": c}), "cycle")
    answer(server.admin.put(f"/v1/queues/{c}.DLQ"), 201)
    invalid(Listener(server).put(queue=f"{c}.DLQ", to={"queue": a}), "schedule")
    Listener.new(server, queue=f"{c}.DLQ", to={"queue": a}, schedule={"everyMs": 60000})


def test_a_replayed_message_keeps_its_idempotency_key(server, receiver):
    queue = Queue.new(server)
    receiver.answer = 400
    Listener.new(server, queue=queue.name, url=receiver.url)
    queue.send()
    drained(queue)
    stranger = dead_letters(queue).send("not a dead letter")
    receiver.answer = 200
    Listener.new(server, queue=dead_letters(queue).name, replay=True)
    first, second = receiver.wait_for(2)
    assert first.headers["Idempotency-Key"] == second.headers["Idempotency-Key"]
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert [message["id"] for message in dead_letters(queue).browse()] == [stranger]


@pytest.mark.parametrize("obstacle", [{"maxDepth": 1}, {"sendEnabled": False}, None])
def test_an_origin_that_refuses_a_replay_delays_no_other(server, obstacle):
    parked = Queue.new(server)
    stuck, healthy = (Queue.new(server, deadLetter={"queue": parked.name}) for _ in range(2))
    for origin in stuck, healthy:
        send(origin, *range(50))
        receipts = [message["receipt"] for message in origin.receive(max=50)]
        answer(origin.post("/nack", receipts=receipts, permanent=True, error="bad"))
    stuck.send()
    if obstacle:
        stuck.patch(**obstacle)
    else:
        assert server.admin.delete(stuck.path, params={"force": "true"}).ok

    listener = Listener.new(server, queue=parked.name, replay=True, schedule={"everyMs": 100})
    wait_until(lambda: healthy.info()["depth"] == 50)
    assert stuck.name in listener.wait_for("blocked")["lastError"]
    assert [alert["kind"] for alert in listener.alerts()] == ["receiver-down"]
    assert [message["lastError"] for message in parked.browse(limit=100)] == ["bad"] * 50

    assert server.admin.put(stuck.path, json={"maxDepth": None, "sendEnabled": True}).ok
    drained(parked)
    wait_until(lambda: not listener.alerts())


def test_tls_is_verified(server, start_server):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server.certificate, server.data / "self-signed.key")
    queue = Queue.new(server)
    with Receiver(tls=context) as secure:
        listener = Listener.new(server, queue=queue.name, url=secure.url)
        queue.send("one")
        assert "certificate" in listener.wait_for("down")["lastError"]
        answer(listener.patch(ca=server.certificate.read_text()))
        drained(queue)

        answer(listener.patch(ca=start_server().certificate.read_text()))
        queue.send("two")
        assert "certificate" in listener.wait_for("down")["lastError"]
        assert [request.body for request in secure.requests] == [b"one"]
        listener.delete()


@pytest.fixture
def issuer():
    """Grants token-1, token-2 and so on, which last for its lifetime in seconds."""

    def grant(request):
        token = {"access_token": f"token-{len(running.requests)}", "expires_in": running.lifetime}
        return Reply(200, json.dumps(token).encode())

    with Receiver(grant) as running:
        running.lifetime = 3600
        running.oauth = {"tokenUrl": running.url, "clientId": "id", "clientSecret": "s&cret"}
        yield running


def test_a_token_is_kept_until_it_is_refused(server, receiver, issuer):
    queue = Queue.new(server)
    oauth = {**issuer.oauth, "scope": "a b"}
    listener = Listener.new(server, queue=queue.name, url=receiver.url, oauth=oauth)
    send(queue, *range(20))
    drained(queue)
    [grant] = issuer.requests
    assert grant.headers["Authorization"] == basic("id:s%26cret")
    assert grant.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert parse_qs(grant.body.decode()) == {"grant_type": ["client_credentials"], "scope": ["a b"]}

    receiver.answer = lambda got: 200 if got.headers["Authorization"] == "Bearer token-2" else 401
    send(queue, *range(20))
    drained(queue)
    assert (len(issuer.requests), listener.status()["failed"]) == (2, 0)

    receiver.answer = lambda request: Reply(401, request.headers["Authorization"].encode())
    queue.send()
    assert listener.wait_for("down")["lastError"] == "HTTP 401: Bearer ***"
    listener.delete()


def test_a_token_is_replaced_as_it_runs_out(server, receiver, issuer):
    queue = Queue.new(server)
    issuer.lifetime = "1"
    oauth = {**issuer.oauth, "credentialsIn": "body"}
    Listener.new(server, queue=queue.name, url=receiver.url, oauth=oauth, ratePerSecond=20)
    send(queue, *range(30))
    drained(queue)
    assert receiver.requests[0].headers["Authorization"] == "Bearer token-1"
    assert len(issuer.requests) > 1
    assert parse_qs(issuer.requests[0].body.decode())["client_secret"] == ["s&cret"]


def test_a_refused_grant_is_an_outage(server, receiver, issuer):
    queue = Queue.new(server, retry={"maxRetries": 0})
    grant, issuer.answer = issuer.answer, Reply(400, b"s&cret is wrong")
    listener = Listener.new(server, queue=queue.name, url=receiver.url, oauth=issuer.oauth)
    queue.send()
    error = listener.wait_for("down")["lastError"]
    assert error == "cannot get an OAuth token: HTTP 400: *** is wrong"
    issuer.answer = grant
    assert receiver.wait_for(1)[0].headers["Holdfast-Retries"] == "0"


def test_the_deny_list_applies_to_the_resolved_address(start_server, receiver, issuer):
    server = start_server("--push-deny", "127.0.0.0/8", "--push-deny", "::1")
    for fields in [
        {"url": receiver.url},
        {"url": receiver.url.replace("127.0.0.1", "localhost")},
        {"url": receiver.url.replace("127.0.0.1", "[::ffff:127.0.0.1]")},
        {"url": receiver.url, "oauth": issuer.oauth},
    ]:
        queue = Queue.new(server)
        queue.send()
        listener = Listener.new(server, queue=queue.name, **fields)
        assert "deny list" in listener.wait_for("down")["lastError"]
    assert receiver.connection_count == issuer.connection_count == 0


def test_a_proxy_in_the_environment_is_ignored(start_server, receiver):
    with Receiver() as proxy:
        server = start_server(env={"http_proxy": proxy.url, "ALL_PROXY": proxy.url})
        queue = Queue.new(server)
        Listener.new(server, queue=queue.name, url=receiver.url)
        queue.send()
        drained(queue)
        assert (len(receiver.requests), proxy.connection_count) == (1, 0)
