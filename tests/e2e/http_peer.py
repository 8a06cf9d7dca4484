"""An HTTP client that sends exactly the bytes it is told to."""

import base64
import json
import re
import select
import socket
import ssl
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from email.message import Message
from http.client import parse_headers

from harness import Server, wait_until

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


def pipeline(server: Server, requests: Iterable[bytes]) -> list[int]:
    """Sends them all at once, and returns their statuses."""
    with server.connect() as connection, ThreadPoolExecutor(1) as pool:
        replies = pool.submit(connection.makefile("rb").read)
        for request in requests:
            connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", replies.result())]


def tls_context(server: Server) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=server.certificate)


def describe(server: Server, queue: str) -> dict:
    return server.admin.get(f"/v1/queues/{queue}").json()


def stored_body(server: Server, queue: str, reply: Reply) -> bytes:
    assert reply.status == 201, reply.body
    return server.admin.get(f"/v1/queues/{queue}/messages/{reply.json()['id']}/body").content


def chunked(*chunks: bytes) -> bytes:
    return b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in (*chunks, b""))
