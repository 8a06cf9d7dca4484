"""A file system that is really full: a small tmpfs, in a mount namespace of the test's own."""

import errno
import secrets
import subprocess
from pathlib import Path

import pytest

from harness import holdfast, wait_until
from native import Queue, answer, body_of, refused


@pytest.fixture
def small_disk(tmp_path):
    script = 'mount -t tmpfs -o size=40m tmpfs "$0" && echo mounted && read line'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip(f"mounting is not allowed here: {holder.stderr.read().strip()}")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


def fill_up(path):
    with path.open("wb", buffering=0) as file, pytest.raises(OSError, match="space") as failure:  # noqa: PT012
        while True:
            file.write(bytes(1 << 20))
    assert failure.value.errno == errno.ENOSPC


def send_until_refused(queue, sent):
    while (reply := queue.post_raw(body := secrets.token_bytes(50_000))).ok:
        sent.append(body)
    refused(reply, 507, "disk-full", "is full; receive or delete messages")


def alerts(server):
    return {alert["kind"] for alert in answer(server.admin.get("/v1/alerts"))["alerts"]}


def test_sends_are_refused_consumers_drain_and_sends_resume(small_disk, start_server, tmp_path):
    password = {"HOLDFAST_ADMIN_PASSWORD": secrets.token_hex()}
    server = start_server("--data", small_disk / "data", "--https", "off", env=password)
    queue, sent = Queue.new(server), []
    (small_disk / "ballast").write_bytes(bytes(8 << 20))
    send_until_refused(queue, sent)
    fill_up(small_disk / "the rest")
    assert len(sent) > 100
    wait_until(lambda: "low-space" in alerts(server))

    # With not a byte to spare, it starts again and can be backed up.
    server.kill()
    server.start()
    send_until_refused(queue, sent)
    login = {"HOLDFAST_URL": server.url, "HOLDFAST_PASSWORD": server.password}
    backup = holdfast("backup", "-", env=login).stdout
    report = holdfast("restore", "-", "--data", tmp_path / "restored", input=backup).stdout
    assert f"whole, with {len(sent)} messages" in report.decode()

    # Draining alone makes room.
    received = []
    while messages := queue.receive(max=50):
        received += map(body_of, messages)
        receipts = [message["receipt"] for message in messages]
        assert answer(queue.post("/ack", receipts=receipts))["count"] == len(messages)
    assert received == sent
    wait_until(lambda: queue.post_raw(bytes(50_000)).ok)

    # So does freeing space elsewhere.
    send_until_refused(queue, sent)
    (small_disk / "ballast").unlink()
    wait_until(lambda: queue.post_raw(bytes(50_000)).ok)
    server.stop()
    holdfast("check", "--data", small_disk / "data")
