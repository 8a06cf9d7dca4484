"""The HTTP layer, byte by byte: syntax, paths, limits, time-outs and stopping."""

import random
import signal
import socket
from email.utils import parsedate_to_datetime

import pytest

from harness import unique_name, wait_until
from http_peer import APP, MIB, Peer, chunked, describe, stored_body, tls_context


@pytest.fixture
def peer(server, connect) -> Peer:
    return connect(server)


# Syntax


def test_every_reply_has_the_common_headers(peer, queue):
    replies = [peer.ask(line) for line in ("GET /healthz", "GET /x", f"DELETE /v1/queues/{queue}")]
    assert [reply.status for reply in replies] == [200, 404, 204]
    for reply in replies:
        assert parsedate_to_datetime(reply.headers["Date"]).tzname() == "UTC"
        assert reply.headers["Cache-Control"] == "no-cache, no-store, must-revalidate"
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert "Content-Length" not in replies[2].headers


def test_head_is_get_without_the_body(peer):
    peer.send("HEAD /v1/me")
    head = peer.read(with_body=False)
    assert int(head.headers["Content-Length"]) == len(peer.ask("GET /v1/me").body) > 0


@pytest.mark.parametrize(
    ("version", "asked", "answered"),
    [
        ("1.1", None, None),
        ("1.1", "Close", "close"),
        ("1.0", None, "close"),
        ("1.0", "Keep-Alive", "keep-alive"),
    ],
)
def test_keep_alive(peer, version, asked, answered):
    reply = peer.ask(f"GET /v1/me HTTP/{version}", Connection=asked)
    assert (reply.status, reply.headers["Connection"]) == (200, answered)
    assert peer.is_closed() if answered == "close" else peer.ask("GET /v1/me").status == 200


def test_pipelined_requests_are_answered_in_order_after_a_half_close(server, peer, queue):
    bodies = [b"%d" % i * 200 for i in range(200)]
    line = f"POST /v1/queues/{queue}/messages"
    peer.socket.sendall(b"\r\n".join(peer.format(line, body) for body in bodies))
    peer.socket.shutdown(socket.SHUT_WR)
    assert [stored_body(server, queue, peer.read()) for _ in bodies] == bodies
    assert peer.is_closed()


def test_a_request_may_arrive_in_any_pieces(server, connect, queue):
    peer = connect(server, tls_context(server))  # Each record is read by itself.
    line = f"POST /v1/queues/{queue}/messages"
    plain = peer.format(line, b"one two", Empty="", Holdfast_Correlation_Id=" \t a  b \t")
    framed = b"4;name=value\r\none \r\n3\r\ntwo\r\n0\r\nTrailer: ignored\r\n\r\n"
    both = plain + peer.format(line, Transfer_Encoding="Chunked") + framed
    for size in (1, 2, 3, 7, 50, len(both)):
        for start in range(0, len(both), size):
            peer.socket.sendall(both[start : start + size])
        assert [stored_body(server, queue, peer.read()) for _ in range(2)] == [b"one two"] * 2
    found = peer.ask(f"GET /v1/queues/{queue}/messages?correlationId=a+%20b").json()
    assert len(found["messages"]) == 6


@pytest.mark.parametrize("encoding", [None, "chunked"])
def test_an_upgrade_is_ignored(server, peer, queue, encoding):
    upgrade = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2_Settings": "AA"}
    head = peer.format(
        f"POST /v1/queues/{queue}/messages",
        Transfer_Encoding=encoding,
        Content_Length=None if encoding else 4,
        **upgrade,
    )
    peer.socket.sendall(head + (chunked(b"body") if encoding else b"body"))
    assert stored_body(server, queue, peer.read()) == b"body"
    assert [peer.ask("GET /v1/me", **upgrade).status for _ in range(2)] == [200, 200]


@pytest.mark.parametrize(
    "text",
    [
        b"nonsense\r\n\r\n",
        b"\x16\x03\x01\x02\x00\x01\x00",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        b"GET /healthz\r\n\r\n",
        b"GET /healthz HTTP/2.0\r\nHost: h\r\n\r\n",
        b"GET /healthz HTTP/1.1\r\n\r\n",
        *(
            b"GET /healthz HTTP/1.1\r\nHost: h\r\n%s\r\n\r\n0\r\n\r\n" % header
            for header in (
                b"Host: again",
                b"No colon",
                b": no name",
                b"Blank : before the colon",
                b"Folded: one\r\n two",
                b"Bare: return\rSmuggled: header",
                b"Bare:\rXSmuggled: header",
                b"Last: header\r\n\rX",
                b"Nul: \0",
                b"Content-Length: -1",
                b"Content-Length: 99999999999999999999999",
                b"Content-Length: 1\r\nContent-Length: 2",
                b"Content-Length: 5\r\nTransfer-Encoding: chunked",
                b"Transfer-Encoding: gzip, chunked",
                b"Transfer-Encoding: identity",
                b"Transfer-Encoding: chunked\r\n\r\nxyz",
            )
        ),
    ],
)
def test_malformed_requests_are_refused_and_end_the_connection(peer, text):
    peer.socket.sendall(text)
    assert peer.read().problem == (400, "invalid-request")
    assert peer.is_closed()


def test_a_malformed_request_is_refused_in_its_dialect(peer):
    reply = peer.ask("GET /ibmmq/rest/v2/login", Content_Length="many")
    assert (reply.status, reply.json()["error"][0]["type"]) == (400, "rest")


def test_half_a_body_stores_nothing(server, peer, queue):
    peer.send(f"POST /v1/queues/{queue}/messages", b"half", Content_Length=8)
    peer.socket.shutdown(socket.SHUT_WR)
    assert peer.read().problem == (400, "invalid-request")
    assert describe(server, queue)["depth"] == 0


def test_mangled_requests_never_harm_the_server(server, connect, queue):
    chance = random.Random(1)
    for _ in range(300):
        peer = connect(server)
        head = peer.format(
            f"POST /v1/queues/{queue}/messages?a=%41+b",
            Transfer_Encoding="chunked",
            Authorization="Bearer x" if chance.random() < 0.2 else None,
        )
        text = bytearray((head + chunked(b"body")) * 2)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(text))
            text[at : at + chance.randint(0, 3)] = chance.choices(b"\r\n\0 \t:%/?&=;0f\xff", k=2)
        peer.socket.sendall(text)
        peer.socket.shutdown(socket.SHUT_WR)
        assert peer.input.read().startswith(b"HTTP/1.1 4")
        peer.close()
    assert describe(server, queue)["depth"] == 0


# Paths


def test_a_path_is_split_and_then_decoded_once(peer):
    name = unique_name()
    assert peer.ask(f"PUT /v1/queues/{name}%2Fa%2541").json()["name"] == f"{name}/a%41"
    assert peer.ask(f"GET /v1/%71ueues/{name}%2fa%2541/").status == 200
    assert peer.ask(f"GET http://broker:1/v1/queues/{name}%2Fa%2541?").status == 200
    assert peer.ask(f"GET /v1/queues/{name}/a%2541").problem == (404, "no-such-route")
    assert peer.ask("GET /v1/me" + "/x" * 100).problem == (404, "no-such-route")


@pytest.mark.parametrize("tail", ["/a%", "/a%4", "/a%zz", "/a%00", "?prefix=%", "?prefix=%00"])
def test_a_bad_escape_is_refused(peer, tail):
    reply = peer.ask(f"GET /v1/queues{tail}")
    assert reply.problem == (400, "invalid-request")
    assert "in the URL" in reply.json()["detail"]


@pytest.mark.parametrize("method", ["POST", "OPTIONS", "TRACE"])
def test_a_wrong_method_is_told_the_right_ones(peer, method):
    reply = peer.ask(f"{method} /v1/queues/q")
    assert (reply.status, reply.headers["Allow"]) == (405, "GET, HEAD, PUT, PATCH, DELETE")
    assert reply.json()["detail"].endswith(f"{method}, only GET, HEAD, PUT, PATCH, DELETE")
    assert peer.ask(f"{method} /healthz", Authorization=None).status == 405


# Limits


def test_a_head_far_past_its_limit_gets_its_refusal(server, connect):
    assert connect(server).ask("GET /v1/me", Padding="x" * MIB).problem == (
        431,
        "headers-too-large",
    )
    assert connect(server).ask("GET /v1/" + "x" * MIB).status == 431


def test_a_compressed_body_is_refused(peer, queue):
    line = f"POST /v1/queues/{queue}/messages"
    assert peer.ask(line, b"x", Content_Encoding="gzip").status == 415
    assert peer.ask(line, b"x", Content_Encoding="Identity").status == 201


@pytest.mark.parametrize(
    ("headers", "status"),
    [({"Authorization": None}, 401), ({"Origin": APP}, 403), ({"Content_Length": 2**40}, 413)],
)
def test_a_refused_body_is_not_asked_for(peer, queue, headers, status):
    headers = {"Content_Length": 5, "Expect": "100-continue", **headers}
    assert peer.ask(f"POST /v1/queues/{queue}/messages", **headers).status == status
    assert peer.is_closed()


def test_a_modest_refused_body_is_skipped(peer, queue):
    body = peer.format(f"DELETE /v1/queues/{queue}") * 500
    assert peer.ask("POST /nowhere", body).status == 404
    assert peer.ask(f"GET /v1/queues/{queue}").status == 200


@pytest.mark.parametrize("secure", [False, True])
def test_a_refusal_reaches_a_client_that_first_writes_all(server, connect, queue, secure):
    line, body = f"POST /v1/queues/{queue}/ack", b"x" * 20 * MIB
    for framing, text in (
        ({"Content_Length": len(body)}, body),
        ({"Transfer_Encoding": "chunked"}, chunked(body)),
    ):
        peer = connect(server, tls_context(server) if secure else None)
        peer.socket.sendall(peer.format(line, **framing) + text)
        assert peer.read().problem == (413, "too-large")
        assert peer.is_closed()


@pytest.mark.parametrize(
    "body",
    [
        b"3\r\nhello0\r\n\r\n",
        b"3\r\nhel\rX0\r\n\r\n",
        b"5\rXhello\r\n0\r\n\r\n",
        b"5\r\nhello\r\n0\r\n\rX",
    ],
)
def test_a_misframed_chunk_stores_nothing(server, peer, queue, body):
    peer.send(f"POST /v1/queues/{queue}/messages", Transfer_Encoding="chunked")
    peer.socket.sendall(body)
    assert peer.read().problem == (400, "invalid-request")
    assert describe(server, queue)["depth"] == 0


def test_chunk_framing_is_bounded(peer, queue):
    peer.send(f"POST /v1/queues/{queue}/messages", Transfer_Encoding="chunked")
    peer.socket.sendall(b"0\r\n" + b"Trailer: again\r\n" * 20000)
    assert peer.read().status == 413


def test_large_calls_share_the_memory_budget(start_server, connect):
    server = start_server("--memory", "4MiB")
    queue, body = server.add_queue(), b"x" * 600_000
    path = f"/v1/queues/{queue}/messages"
    stored = server.admin.post(path, body).json()["id"]
    holder = connect(server)
    holder.start_upload(queue, 900_000)

    for reply in (server.admin.post(path, body), server.admin.get(f"{path}/{stored}/body")):
        assert (reply.status_code, reply.json()["code"]) == (503, "memory-full")
        assert reply.headers["Retry-After"] == "1"
    assert server.admin.post(path, b"small").status_code == 201

    holder.close()
    wait_until(lambda: server.admin.post(path, body).status_code == 201)


def test_the_connection_limit(start_server, connect):
    server = start_server("--max-connections", 2)
    first, second = connect(server), connect(server)
    assert [peer.ask("GET /healthz").status for peer in (first, second)] == [200, 200]
    silent, asking = connect(server), connect(server)
    asking.send("GET /healthz")
    for surplus in (asking, silent):
        reply = surplus.read()
        assert reply.status == 503
        assert "limit of 2 connections" in reply.json()["detail"]
        assert surplus.is_closed()
    first.close()
    wait_until(lambda: connect(server).ask("GET /healthz").status == 200)


# Time-outs


def test_slow_peers_time_out_but_a_waiting_one_does_not(start_server, connect):
    server = start_server("--idle-timeout", "1s")
    queue = server.add_queue()
    waiting = connect(server)
    waiting.start_receive(server, queue)

    idle, slow_head, slow_body = connect(server), connect(server), connect(server)
    slow_head.socket.sendall(b"GET /v1/me HTTP/1.1\r\nSlow: ")
    slow_body.start_upload(queue, MIB)
    for peer in (slow_head, slow_body):
        wait_until(lambda peer=peer: peer.socket.send(b"x") and peer.has_input(0.1))
        assert peer.read().problem == (408, "request-timeout")
    assert idle.is_closed()

    assert connect(server).ask(f"POST /v1/queues/{queue}/messages", b"late").status == 201
    assert len(waiting.read().json()["messages"]) == 1


def test_a_peer_that_stops_reading_loses_its_connection_and_no_message(start_server, connect):
    server = start_server("--idle-timeout", "1s")
    queue = server.add_queue()
    sent = connect(server).ask(
        f"POST /v1/queues/{queue}/messages", b"x" * 12 * MIB, Content_Type="text/plain"
    )
    assert sent.status == 201
    stalled = connect(server)
    line = f"DELETE /ibmmq/rest/v2/messaging/qmgr/default/queue/{queue}/message"
    stalled.send(line, ibm_mq_rest_csrf_token="")
    assert stalled.read(with_body=False).status == 200
    wait_until(lambda: connect(server).ask(f"GET /v1/queues/{queue}").json()["ready"] == 1)


# Stopping


def test_stopping_finishes_calls_and_cuts_off_the_rest(start_server, connect):
    server = start_server()
    queue = server.add_queue()
    idle, waiting, uploading, stalled = (connect(server) for _ in range(4))
    assert idle.ask("GET /healthz").status == 200
    waiting.start_receive(server, queue)
    uploading.start_upload(queue, 4)
    stalled.start_upload(queue, 4)

    server.signal(signal.SIGTERM)
    assert idle.is_closed()
    reply = waiting.read()
    assert (reply.json()["messages"], reply.headers["Connection"]) == ([], "close")
    uploading.socket.sendall(b"body")
    reply = uploading.read()
    assert (reply.status, reply.headers["Connection"]) == (201, "close")
    assert stalled.is_closed()
    server.wait()
