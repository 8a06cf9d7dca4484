"""The HTTP layer, byte by byte: syntax, limits, credentials, origins, time-outs, TLS, stopping."""

import base64
import json
import random
import select
import signal
import socket
import ssl
import subprocess
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from email.message import Message
from email.utils import parsedate_to_datetime
from http.client import parse_headers

import pytest

from harness import PATIENCE_SECONDS, Server, environment, holdfast, unique_name, wait_until

MIB = 1024 * 1024
APP = "https://app.example.com"


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)

    @property
    def problem(self) -> tuple[int, str]:
        return self.status, self.json()["code"]


def basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class Peer:
    """A connection that writes exactly what it is told to, by default as admin."""

    def __init__(self, server: Server, connection: socket.socket) -> None:
        self.socket = connection
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = connection.makefile("rb")
        self.defaults = {"Host": "broker:1", "Authorization": basic("admin", server.password)}

    def close(self) -> None:
        self.input.close()
        self.socket.close()

    def format(self, line: str, body: bytes = b"", **headers: object) -> bytes:
        """Underscores in a header's name stand for hyphens, and None leaves it out."""
        fields = {**self.defaults, "Content_Length": len(body) or None, **headers}
        lines = [line if " HTTP/" in line else f"{line} HTTP/1.1"]
        lines += [f"{k.replace('_', '-')}: {v}" for k, v in fields.items() if v is not None]
        return "\r\n".join([*lines, "", ""]).encode() + body

    def send(self, line: str, body: bytes = b"", **headers: object) -> None:
        self.socket.sendall(self.format(line, body, **headers))

    def read(self, with_body: bool = True) -> Reply:
        version, status, _ = self.input.readline().split(b" ", 2)
        assert version == b"HTTP/1.1"
        headers = parse_headers(self.input)
        size = int(headers.get("Content-Length", 0)) if with_body else 0
        return Reply(int(status), headers, self.input.read(size))

    def ask(self, line: str, body: bytes = b"", **headers: object) -> Reply:
        self.send(line, body, **headers)
        return self.read()

    def start_upload(self, queue: str, size: int, **headers: object) -> None:
        """Returns once the server has admitted the request and waits for its body."""
        line = f"POST /v1/queues/{queue}/messages"
        assert self.ask(line, Content_Length=size, Expect="100-continue", **headers).status == 100

    def start_receive(self, server: Server, queue: str) -> None:
        """Returns once the receive is waiting."""
        self.send(f"POST /v1/queues/{queue}/receive", b'{"waitMs": 60000}')
        wait_until(lambda: describe(server, queue)["receivers"] == 1)

    def is_closed(self) -> bool:
        return self.input.read(1) == b""

    def has_input(self, timeout: float) -> bool:
        return bool(select.select([self.socket], [], [], timeout)[0])


def tls_context(server: Server) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=server.certificate)


@pytest.fixture
def connect():
    """connect(server, tls=None) gives a Peer."""
    with ExitStack() as peers:

        def open_peer(server: Server, tls: ssl.SSLContext | None = None) -> Peer:
            port = server.https_port if tls else server.port
            connection = socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)
            if tls:
                connection = tls.wrap_socket(connection, server_hostname="localhost")
            peer = Peer(server, connection)
            peers.callback(peer.close)
            return peer

        yield open_peer


@pytest.fixture
def peer(server, connect) -> Peer:
    return connect(server)


def describe(server: Server, queue: str) -> dict:
    return server.admin.get(f"/v1/queues/{queue}").json()


def stored_body(server: Server, queue: str, reply: Reply) -> bytes:
    assert reply.status == 201, reply.body
    return server.admin.get(f"/v1/queues/{queue}/messages/{reply.json()['id']}/body").content


def chunked(*chunks: bytes) -> bytes:
    return b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in (*chunks, b""))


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


# Credentials


@pytest.mark.parametrize("line", ["GET /v1/me", "PUT /v1/me", "GET /v1/nothing", "GET /"])
def test_without_credentials_every_path_looks_alike(peer, line):
    reply = peer.ask(line, Authorization=None)
    assert reply.problem == (401, "no-credentials")
    assert reply.headers["WWW-Authenticate"].startswith("Basic realm=")
    assert peer.ask(line, Authorization="Bearer wrong").status == 401


def test_a_connection_does_not_lend_its_login(server, peer):
    good = peer.defaults["Authorization"]
    secret = good.split()[1]
    for bad in (None, "", "Basic", "Basic !", "Basic YQ==", f"Bearer {secret}", f"Digest {secret}"):
        assert peer.ask("GET /v1/me").status == 200
        assert peer.ask("GET /v1/me", Authorization=bad).status == 401
    assert peer.ask("GET /v1/me", Authorization=f"bASIC  {secret.rstrip('=')}").status == 200
    other = server.add_user(["read"]).auth
    assert peer.ask("GET /v1/me", Authorization=basic(*other)).json()["name"] == other[0]
    assert peer.ask("GET /v1/me", Authorization=basic(other[0], "wrong")).status == 401


def test_a_remembered_token_can_be_revoked(server, peer):
    bearer = "bearer " + peer.ask("POST /v1/tokens").json()["token"]
    assert peer.ask("GET /v1/me", Authorization=bearer).status == 200
    revoked = server.client(None).delete("/v1/tokens/current", headers={"Authorization": bearer})
    assert revoked.status_code == 204
    assert peer.ask("GET /v1/me", Authorization=bearer).problem == (401, "invalid-token")


def test_a_cookie_counts_only_for_its_own_api(peer):
    cookie = f"a=1; LtpaToken2={peer.ask('POST /v1/tokens').json()['token']}; b=2"
    assert peer.ask("GET /ibmmq/rest/v2/login", Authorization=None, Cookie=cookie).status == 200
    assert peer.ask("GET /v1/me", Authorization=None, Cookie=cookie).status == 401


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"roles": ["read"]}, 403),
        ({"password": "changed meanwhile"}, 401),
        ({"roles": ["admin"]}, 201),
    ],
)
def test_a_user_changed_during_an_upload_is_judged_again(server, peer, queue, change, status):
    name, password = server.add_user(["send"]).auth
    peer.start_upload(queue, 4, Authorization=basic(name, password))
    assert server.admin.put(f"/v1/users/{name}", json=change).status_code == 200
    peer.socket.sendall(b"body")
    assert peer.read().status == status
    assert describe(server, queue)["depth"] == (status == 201)


def test_role_then_tenant_then_reach(server, peer):
    tenant = unique_name().replace(".", "")
    assert server.admin.put(f"/v1/tenants/{tenant}").status_code == 201
    peer.defaults["Authorization"] = basic(*server.add_user(["read"], destinations=["a.*"]).auth)
    assert peer.ask("PUT /v1/queues/b", Holdfast_Tenant=tenant).problem == (403, "missing-role")
    assert peer.ask("GET /v1/queues/b", Holdfast_Tenant=tenant).problem == (404, "no-such-tenant")
    assert peer.ask("GET /v1/queues/b", Holdfast_Tenant="default").problem == (403, "forbidden")
    assert peer.ask("GET /v1/queues/%61.1").problem == (404, "no-such-queue")


def test_peers_may_leave_while_their_password_is_checked(server, connect):
    login = basic(*server.add_user(["read"]).auth)
    for _ in range(5):
        peer = connect(server)
        peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")
        peer.send("GET /v1/me", Authorization=login)
        peer.close()
    assert connect(server).ask("GET /v1/me", Authorization=login).status == 200


# Origins


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "HTTP://Broker:1/"}, 200),
        ({"Origin": "https://broker:1", "Sec_Fetch_Site": "same-origin"}, 200),
        ({"Sec_Fetch_Site": "none"}, 200),
        ({"Origin": "http://broker:12"}, 403),
        ({"Origin": "null", "Host": "null"}, 403),
        ({"Origin": ""}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
    ],
)
def test_only_the_own_origin_is_served_by_default(peer, headers, status):
    reply = peer.ask("GET /v1/me", **headers)
    assert reply.status == status
    assert "Access-Control-Allow-Origin" not in reply.headers


def test_an_allowed_origin(start_server, connect):
    peer = connect(start_server("--allow-origin", APP.upper() + "/"))
    preflight = {
        "Authorization": None,
        "Access_Control_Request_Method": "PUT",
        "Access_Control_Request_Headers": "authorization,holdfast-key",
    }
    assert peer.ask("OPTIONS /v1/me", Origin=APP + ".evil", **preflight).status == 403
    reply = peer.ask("OPTIONS /v1/queues/q", Origin=APP, **preflight)
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (204, APP)
    assert reply.headers["Access-Control-Allow-Headers"] == "authorization,holdfast-key"
    assert "PUT" in reply.headers["Access-Control-Allow-Methods"]

    reply = peer.ask("PUT /v1/me", Origin=APP, Sec_Fetch_Site="cross-site")
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (405, APP)
    assert reply.headers["Access-Control-Allow-Credentials"] == "true"
    assert "Allow" in reply.headers["Access-Control-Expose-Headers"].split(", ")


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


# TLS


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_large_bodies_over_tls(server, connect, queue, version):
    context = tls_context(server)
    context.minimum_version = context.maximum_version = version
    context.set_alpn_protocols(["h2", "http/1.1"])
    peer = connect(server, context)
    assert peer.socket.selected_alpn_protocol() == "http/1.1"
    body = random.Random(2).randbytes(9 * MIB)
    stored = peer.ask(f"POST /v1/queues/{queue}/messages", body).json()["id"]
    assert peer.ask(f"GET /v1/queues/{queue}/messages/{stored}/body").body == body


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_old_tls_is_refused(server, connect):
    context = tls_context(server)
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(ssl.SSLError, match="ALERT"):
        connect(server, context)


def test_plain_http_on_the_tls_port_just_closes(server):
    with socket.create_connection(("127.0.0.1", server.https_port), PATIENCE_SECONDS) as plain:
        plain.sendall(b"GET /healthz HTTP/1.1\r\nHost: h\r\n\r\n")
        with suppress(ConnectionResetError):
            assert plain.recv(100) == b""


def test_close_notify_is_a_hang_up(server, connect, queue):
    peer = connect(server, tls_context(server))
    peer.start_receive(server, queue)
    with suppress(ssl.SSLError):
        peer.socket.unwrap()  # The TCP connection stays open.
    wait_until(lambda: describe(server, queue)["receivers"] == 0)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_curl_trusts_the_self_signed_certificate(server, host):
    url = f"https://{host}:{server.https_port}/healthz"
    command = ["curl", "--fail", "--silent", "--show-error", "--cacert", server.certificate, url]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_self_signed_certificate_is_kept_while_it_is_whole(start_server, connect):
    server = start_server()
    key, first = server.data / "self-signed.key", server.certificate.read_bytes()
    assert key.stat().st_mode & 0o777 == 0o600
    server.stop()
    server.start()
    assert server.certificate.read_bytes() == first
    server.stop()
    key.unlink()
    server.start()
    assert server.certificate.read_bytes() != first
    assert connect(server, tls_context(server)).ask("GET /healthz").status == 200


def test_unusable_tls_files_are_named(server, start_server, tmp_path):
    serve = ["serve", "--data", tmp_path / "data", "--http", "off", "--https", "0"]
    for key, status, cause in (
        (tmp_path / "absent.key", 1, "No such file"),
        (server.certificate, 2, "must be PEM"),
        (start_server().data / "self-signed.key", 2, "does not match"),
    ):
        files = ["--tls-cert", server.certificate, "--tls-key", key]
        errors = holdfast(*serve, *files, status=status).stderr.decode()
        assert cause in errors
        assert str(key) in errors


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
