"""The connections of listeners keep within their share of the limit on open files."""

import functools
import resource
import subprocess
import threading

import pytest

from harness import PATIENCE_SECONDS, wait_until
from native import Queue
from pushing import Listener, drained, send
from receiver import Receiver

FILES = 160
SHARE = FILES // 8


@pytest.fixture
def server(start_server, monkeypatch):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (FILES, FILES))

    limited = functools.partial(subprocess.Popen, preexec_fn=limit_files)
    monkeypatch.setattr(subprocess, "Popen", limited)
    return start_server()


@pytest.fixture
def may_answer():
    return threading.Event()


@pytest.fixture
def receiver(may_answer):
    """It holds each push of the body "slow" until it may answer."""

    def answer(request):
        if request.body == b"slow":
            may_answer.wait(PATIENCE_SECONDS)
        return 200

    with Receiver(answer) as running:
        yield running
        may_answer.set()


def test_listeners_past_the_share_wait_and_spend_no_retry(server, receiver, may_answer):
    queues = [Queue.new(server, retry={"maxRetries": 0}) for _ in range(SHARE + 1)]
    for count, queue in enumerate(queues, 1):
        listener = Listener.new(server, queue=queue.name, url=receiver.url)
        queue.send("slow")
        receiver.wait_for(min(count, SHARE))
    assert "limit on open files" in wait_until(lambda: listener.status().get("lastError"))
    assert receiver.connection_count == SHARE
    may_answer.set()
    for queue in queues:
        drained(queue)
    assert len(receiver.accepted()) == SHARE + 1


def test_a_busy_listener_leaves_room_for_another(server, receiver):
    busy, other = Queue.new(server), Queue.new(server)
    send(busy, *["quick"] * 200, *["slow"] * 200)
    Listener.new(server, queue=busy.name, url=receiver.url)
    receiver.wait_for(200 + SHARE // 2)
    listener = Listener.new(server, queue=other.name, url=receiver.url)
    other.send("quick")
    drained(other)
    assert listener.status()["failed"] == 0
