"""Bodies are streamed: through SAP's $value, as a store entry's zip, and through /v1."""

import hashlib
import io
import os
import random
import socket
import struct
from contextlib import ExitStack
from zipfile import ZipFile

import pytest
import requests

from harness import wait_until
from native import Queue, answer, audit
from sap import Sap, failed, message_key

MIB = 1 << 20
PIECE = 128 << 10


def noise(size):
    """Bytes that never repeat, and compress to about half."""
    return random.Random(size).randbytes(size // 2 + 1).hex().encode()[:size]


def keep(server, body, **policy):
    """Stores body as a message, and returns its paths in /v1 and in SAP's API."""
    queue = Queue.new(server, **policy)
    sent = answer(queue.post_raw(body), 201)["id"]
    key = message_key(queue, Sap(server.admin).ids(queue)[0])
    return queue, f"/v1/queues/{queue.name}/messages/{sent}/body", f"/api/v1/{key}/$value"


def keep_entry(server, body, **policy):
    answer(server.admin.put("/v1/stores/files", json=policy), 201)
    answer(server.admin.put("/v1/stores/files/entries/k", data=body), 201)
    key = "Id='k',DataStoreName='files',IntegrationFlow='',Type=''"
    return "/v1/stores/files/entries/k", f"/api/v1/DataStoreEntries({key})/$value"


def spoil(server, marker):
    """Changes marker where it lies on disk."""
    [file] = [each for each in server.data.rglob("*.segment") if marker in each.read_bytes()]
    with file.open("r+b") as segment:
        segment.seek(segment.read().index(marker))
        segment.write(b"-")


@pytest.mark.parametrize("compress", [False, True])
def test_slow_readers_of_the_largest_body_take_little_memory(start_server, compress):
    server = start_server()
    body = noise(100 * MIB)
    _, native, value = keep(server, body, compress=compress, maxMessageBytes=len(body))
    server.stop()
    # The sanitizer would otherwise keep all that was freed, such as each TLS record.
    server.env["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
    server.start()
    client = Sap(server.admin).client
    before = server.resident_bytes()
    with ExitStack() as stack:
        urls = [value, native, value, server.https_url + value]
        replies = [stack.enter_context(client.get(url, stream=True)) for url in urls]
        assert {reply.headers["Content-Length"] for reply in replies} == {str(len(body))}
        for start in range(0, len(body), MIB):
            assert all(reply.raw.read(MIB) == body[start : start + MIB] for reply in replies)
            assert server.resident_bytes() - before < (10 if compress else 5) * MIB


@pytest.mark.parametrize("compress", [False, True])
def test_sizes_around_a_piece_come_back_whole(server, compress):
    for size in (PIECE - 1, PIECE, PIECE + 1, 2 * PIECE, 8 * PIECE + 1):
        for body in (noise(size), bytes(size), random.Random(1).randbytes(size)):
            _, native, value = keep(server, body, compress=compress)
            assert server.admin.get(native).content == body
            assert server.admin.get(value).content == body


def test_head_gives_the_length_and_keeps_the_connection(server):
    queue, native, _ = keep(server, noise(MIB), compress=True)
    head = server.admin.head(native)
    assert (head.headers["Content-Length"], head.content) == (str(MIB), b"")
    assert server.admin.get(native).content == noise(MIB)
    assert len(audit(server.admin, destination=queue.name, action="download")) == 2


@pytest.mark.parametrize("compress", [False, True])
def test_a_large_entry_is_streamed_plain_and_as_a_zip(start_server, compress):
    server = start_server()
    body = noise(3 * MIB + 5)
    native, value = keep_entry(server, body, compress=compress)
    assert server.admin.get(native).content == body
    content = server.admin.get(value).content
    with ZipFile(io.BytesIO(content)) as archive:
        assert archive.namelist() == ["body", "headers.prop"]
        assert archive.testzip() is None
        assert archive.read("body") == body
        crc = archive.getinfo("body").CRC
    # A reader of the stream alone needs these ahead of the data.
    assert struct.unpack_from("<III", content, 14) == (crc, len(body), len(body))


def test_damage_is_an_error_before_the_first_byte(start_server):
    server = start_server()
    marker = hashlib.sha256(b"marker").digest()
    queue, native, value = keep(server, noise(2 * MIB) + marker)
    spoil(server, marker)
    assert "damaged on disk" in answer(server.admin.get(native), 500)["detail"]
    failed(server.admin.get(value), 500, "INTERNAL_ERROR", "damaged on disk")
    assert audit(server.admin, destination=queue.name, action="download") == []


def test_damage_during_a_download_cuts_it_short(start_server):
    server = start_server()
    marker = hashlib.sha256(b"marker").digest()
    body = bytes(31 * MIB) + marker + bytes(MIB)
    _, _, value = keep(server, body, maxMessageBytes=64 * MIB)
    with server.admin.get(value, stream=True) as reply:
        assert reply.status_code == 200
        spoil(server, marker)
        with pytest.raises(requests.exceptions.ChunkedEncodingError):
            reply.content  # noqa: B018
    assert "is cut off" in server.log()


def test_a_download_outlasts_its_message(start_server):
    server = start_server()
    body = noise(16 * MIB)
    queue, native, _ = keep(server, body)
    first = min(server.data.glob("**/tenants/**/*.segment"))
    with server.client().get(native, stream=True) as reply:
        assert answer(server.admin.post(f"/v1/queues/{queue.name}/purge", json={"all": True}))
        wait_until(lambda: queue.post_raw(bytes(MIB)).ok and not first.exists())
        assert reply.content == body


def test_a_reader_that_hangs_up_or_stalls_gives_up_its_place(start_server):
    server = start_server("--sap-max-downloads", 1, "--idle-timeout", "1s")
    _, _, value = keep(server, bytes(16 * MIB))
    sap = Sap(server.admin)
    for hangs_up in (True, False):
        with server.connect() as slow:
            slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            head = f"GET {value} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {sap.token}\r\n\r\n"
            slow.sendall(head.encode())
            assert slow.recv(12) == b"HTTP/1.1 200"
            if hangs_up:
                slow.close()
            wait_until(lambda: server.client().head(value).ok)


def test_the_server_stops_during_a_download(start_server):
    server = start_server()
    _, native, _ = keep(server, bytes(16 * MIB))
    with server.client().get(native, stream=True) as reply:
        assert reply.status_code == 200
        server.stop()
