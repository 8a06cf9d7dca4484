"""Failing messages, failing receivers, restarts, and the alert webhook."""

import json
import signal
import threading
import time
from email.utils import formatdate
from itertools import pairwise

import pytest

from harness import holdfast, wait_until
from native import Queue, answer
from pushing import QUICK, Listener, dead_letters, drained, errors_of, send
from receiver import HANG, HANG_UP, Receiver, Reply


@pytest.mark.parametrize("status", [200, 202, 204])
def test_a_success_acknowledges(server, receiver, status):
    queue = Queue.new(server)
    receiver.answer = status
    Listener.new(server, queue=queue.name, url=receiver.url)
    queue.send()
    drained(queue)
    assert (len(receiver.requests), queue.info()["deadLettered"]) == (1, 0)


@pytest.mark.parametrize("status", [400, 409, 410, 422])
def test_a_refusal_parks_at_once(server, receiver, status):
    queue = Queue.new(server)
    receiver.answer = Reply(status, b"no\nsuch \xff" + b"x" * (2 << 20))
    Listener.new(server, queue=queue.name, url=receiver.url)
    message_id = queue.send()
    drained(queue)
    [error] = errors_of(dead_letters(queue), message_id)
    assert error.startswith(f"HTTP {status}: no such \ufffdxxx")
    assert len(error) < 600
    assert len(receiver.requests) == 1


@pytest.mark.parametrize("status", [408, 409, 500, 502])
def test_a_failure_is_retried(server, receiver, status):
    queue = Queue.new(server, retry=QUICK)
    receiver.answer = lambda request: status if len(receiver.requests) < 3 else 200
    Listener.new(server, queue=queue.name, url=receiver.url, retryStatuses=[409])
    queue.send()
    drained(queue)
    headers = [request.headers for request in receiver.requests]
    assert [each["Holdfast-Retries"] for each in headers] == ["0", "1", "2"]
    assert [each["Holdfast-Redelivered"] for each in headers] == ["false", "true", "true"]
    assert len({each["webhook-id"] for each in headers}) == 1


def test_a_message_that_always_fails_follows_its_policy(server, receiver):
    queue = Queue.new(server, retry={"intervalMs": 100, "maxRetries": 3})
    receiver.answer = Reply(500, b"boom")
    Listener.new(server, queue=queue.name, url=receiver.url)
    message_id = queue.send()
    drained(queue)
    assert errors_of(dead_letters(queue), message_id) == ["HTTP 500: boom"] * 4
    gaps = [later.at - earlier.at for earlier, later in pairwise(receiver.requests)]
    assert all(gap >= least for gap, least in zip(gaps, [0.1, 0.2, 0.4], strict=True))


@pytest.mark.parametrize("poison", [range(0, 199, 3), range(40)], ids=["scattered", "in-front"])
def test_poison_among_good_messages_is_dead_lettered(server, receiver, poison):
    queue = Queue.new(server, retry={**QUICK, "maxRetries": 2})
    receiver.answer = lambda request: 500 if int(request.body) in poison else 200
    send(queue, *range(200))
    listener = Listener.new(server, queue=queue.name, url=receiver.url)
    drained(queue)
    assert sorted(map(int, receiver.accepted())) == [n for n in range(200) if n not in poison]
    assert dead_letters(queue).info()["depth"] == len(poison)
    assert listener.status()["state"] == "running"


@pytest.mark.parametrize(
    ("form", "mark"), [("native", "Holdfast-Redelivered"), ("oracle", "X-OC-REDELIVERED")]
)
def test_a_push_repeated_after_a_hang_up_is_marked(server, receiver, form, mark):
    queue, answers = Queue.new(server, retry={"maxRetries": 0}), iter([200, HANG_UP, 200])
    receiver.answer = lambda request: next(answers)
    Listener.new(server, queue=queue.name, url=receiver.url, format=form)
    for body in "opens the connection", "is cut off":
        queue.send(body)
        drained(queue)
    marks = [request.headers.get_all(mark) for request in receiver.requests]
    assert marks == [["false"], ["false"], ["true"]]


OUTAGES = {"refused": None, "time-out": HANG, "hang-up": HANG_UP}
OUTAGES |= {str(status): status for status in [401, 403, 404, 429, 500, 503]}


@pytest.mark.parametrize("outage", OUTAGES.values(), ids=OUTAGES)
def test_an_outage_spends_no_retries(server, receiver, outage):
    queue = Queue.new(server, retry={**QUICK, "maxRetries": 0})
    receiver.answer = outage
    if outage is None:
        receiver.stop()
    timeout = {"timeoutMs": 500} if outage is HANG else {}
    ids = send(queue, *range(5))
    listener = Listener.new(server, queue=queue.name, url=receiver.url, **timeout)
    assert {"downSince", "nextProbeAt", "lastError"} <= listener.wait_for("down").keys()
    [alert] = listener.alerts()
    assert (alert["kind"], alert["queue"]) == ("receiver-down", queue.name)
    wait_until(lambda: listener.status()["failed"] >= 8)
    assert [len(errors_of(queue, each)) for each in ids] == [1] * 5

    receiver.answer = 200
    if outage is None:
        receiver.start()
    drained(queue)
    assert set(map(int, receiver.accepted())) == set(range(5))
    assert {request.headers["Holdfast-Retries"] for request in receiver.requests} == {"0"}
    assert (listener.status()["state"], listener.alerts()) == ("running", [])


def test_an_answer_that_repeats_the_body_stays_out_of_the_alert(server, receiver):
    queue = Queue.new(server)
    receiver.answer = lambda request: Reply(404, b"no page for: " + request.body)
    listener = Listener.new(server, queue=queue.name, url=receiver.url)
    send(queue, "confidential")
    assert listener.wait_for("down")["lastError"] == "HTTP 404: no page for: confidential"
    (alert,) = listener.alerts()
    assert alert["text"].endswith(": HTTP 404")
    assert "confidential" not in server.log()
    listener.delete()


def test_a_redirect_is_an_outage_and_is_not_followed(server, receiver):
    queue = Queue.new(server, retry={"maxRetries": 0})
    with Receiver() as elsewhere:
        receiver.answer = Reply(307, headers={"Location": elsewhere.url})
        listener = Listener.new(server, queue=queue.name, url=receiver.url)
        queue.send()
        assert "HTTP 307" in listener.wait_for("down")["lastError"]
        assert (elsewhere.connection_count, queue.info()["depth"]) == (0, 1)
    listener.delete()
    assert listener.alerts() == []


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, True), (500, False)])
def test_retry_after_is_honoured(server, receiver, status, as_date):
    def refuse_once(request):
        receiver.answer = 200
        value = formatdate(time.time() + 2, usegmt=True) if as_date else "1"
        return Reply(status, headers={"Retry-After": value})

    queue = Queue.new(server, retry=QUICK)
    receiver.answer = refuse_once
    Listener.new(server, queue=queue.name, url=receiver.url)
    queue.send()
    first, second = receiver.wait_for(2)
    assert second.at - first.at >= 1


def test_kill_9_loses_nothing_and_marks_the_repeats(start_server, receiver):
    server = start_server()
    queue = Queue.new(server, retry={"maxRetries": 0})
    receiver.answer = HANG
    Listener.new(server, queue=queue.name, url=receiver.url, secret="kept")
    send(queue, *range(50))
    receiver.wait_for(5)
    server.kill()
    seen = {request.body for request in receiver.requests}
    receiver.answer = 200
    server.start()
    drained(queue)
    assert set(map(int, receiver.accepted())) == set(range(50))
    repeats = [each for each in receiver.requests if each.status and each.body in seen]
    assert {each.headers["Holdfast-Redelivered"] for each in repeats} == {"true"}
    assert all(request.is_signed_with(b"kept") for request in receiver.requests)


def test_a_stop_lets_a_push_finish_but_not_hang(start_server, receiver):
    server = start_server()
    queue = Queue.new(server, retry={"maxRetries": 0})
    stopping = threading.Event()
    receiver.answer = lambda got: HANG if got.body == b"hang" else stopping.wait(60) and 200
    Listener.new(server, queue=queue.name, url=receiver.url, timeoutMs=600000)
    send(queue, "slow", "hang")
    receiver.wait_for(2)
    server.signal(signal.SIGTERM)
    wait_until(lambda: "stopping" in server.log())
    stopping.set()
    server.wait()

    receiver.answer = 200
    server.start()
    drained(queue)
    assert receiver.accepted() == [b"slow", b"hang"]


def test_a_deleted_listener_settles_what_it_has_out_and_stays_deleted(start_server, receiver):
    server = start_server()
    queue = Queue.new(server)
    deleted = threading.Event()
    receiver.answer = lambda request: deleted.wait(60) and 200
    listener = Listener.new(server, queue=queue.name, url=receiver.url)
    queue.send()
    receiver.wait_for(1)
    listener.delete()
    deleted.set()
    drained(queue)
    server.stop()
    server.start()
    assert answer(server.admin.get("/v1/listeners"))["listeners"] == []


def test_a_damaged_entry_is_neither_pushed_nor_removed(start_server, receiver):
    server = start_server()
    assert server.admin.put("/v1/stores/s/entries/bad", data=b"FRAGILE" * 100).ok
    server.stop()
    server.start()
    assert server.admin.put("/v1/stores/s/entries/good", data=b"good").ok
    server.stop()
    for path in (server.data / "tenants").rglob("*"):
        if path.is_file() and b"FRAGILE" in (data := path.read_bytes()):
            path.write_bytes(data.replace(b"FRAGILE", b"BROKEN!", 1))
    server.start()
    listener = Listener.new(server, store="s", url=receiver.url)
    wait_until(lambda: answer(server.admin.get("/v1/stores/s"))["depth"] == 1)
    assert "damaged" in listener.status()["lastError"]
    assert [request.body for request in receiver.requests] == [b"good"]


def test_the_webhook_hears_of_alerts_in_order_despite_an_outage(start_server, receiver):
    receiver.answer = 503
    secret = {"HOLDFAST_ALERT_WEBHOOK_SECRET": "HUSH-key"}
    server = start_server("--alert-webhook", receiver.url + "?HUSH-query", env=secret)
    queue = Queue.new(server)
    queue.send()
    queue.settle("nack", queue.take(), permanent=True)
    receiver.wait_for(2)
    answer(dead_letters(queue).post("/purge", all=True))
    receiver.answer = 200
    wait_until(lambda: len(receiver.accepted()) == 2)

    alerts = [json.loads(body) for body in receiver.accepted()]
    assert [(each["change"], each["kind"], each["queue"]) for each in alerts] == [
        ("raised", "dead-lettered", queue.name),
        ("resolved", "dead-lettered", queue.name),
    ]
    assert all(request.is_signed_with(b"HUSH-key") for request in receiver.requests)
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 2
    assert "HUSH" not in server.log()


@pytest.mark.parametrize(
    ("flag", "value", "naming"),
    [
        ("--push-deny", "localhost", "not a range"),
        ("--alert-webhook", "localhost/HUSH", "http://"),
        ("--alert-webhook-secret", "HUSH", "Unknown option"),
    ],
)
def test_a_bad_setting_stops_the_start(tmp_path, flag, value, naming):
    errors = holdfast("serve", "--data", tmp_path, "--http", "0", flag, value, status=2).stderr
    assert naming.encode() in errors
    assert b"HUSH" not in errors
