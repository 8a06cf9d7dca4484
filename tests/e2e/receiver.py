"""An HTTP server on loopback for listeners to push to. It records what it gets.

with Receiver(lambda request: 400 if request.body == b"bad" else 200) as receiver:
    ...  # Point a listener at receiver.url.
    receiver.wait_for(3)
"""

import base64
import hmac
import socket
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from harness import reserve_port, wait_until


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    at: float = field(default_factory=time.monotonic)
    status: int = 0  # Of the reply, once there is one.

    def is_signed_with(self, key: bytes) -> bool:
        """Checks the signature as Standard Webhooks prescribes."""
        signed = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode()
        digest = base64.b64encode(hmac.digest(key, signed + self.body, "sha256")).decode()
        return f"v1,{digest}" in self.headers.get("webhook-signature", "").split()


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)


HANG = Reply(0)  # Says nothing, until the peer gives up.
HANG_UP = Reply(0)  # Closes the connection with no reply.

Answer = int | Reply | Callable[[Request], int | Reply]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Listening"

    def handle(self) -> None:
        self.server.connections.append(self.connection)
        with suppress(OSError):
            super().handle()

    def do_POST(self) -> None:
        size = int(self.headers.get("Content-Length", 0))
        request = Request(self.command, self.path, self.headers, self.rfile.read(size))
        reply = HANG_UP
        if len(request.body) == size:
            reply = self.server.receiver.reply_to(request)
        if reply is HANG:
            self.rfile.read(1)
        if not reply.status:
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": str(len(reply.body)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_PUT = do_PATCH = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Listening(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, receiver: "Receiver") -> None:
        super().__init__(("127.0.0.1", receiver.port), Handler)
        self.receiver = receiver
        self.connections: list[socket.socket] = []
        if receiver.tls:
            self.socket = receiver.tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )


class Receiver:
    """answer is a status, a Reply, or a function from a Request to either. Change it at will."""

    def __init__(self, answer: Answer = 200, tls: ssl.SSLContext | None = None) -> None:
        self.answer = answer
        self.tls = tls
        self.requests: list[Request] = []
        self.port = 0
        self._listening: Listening | None = None

    def __enter__(self) -> "Receiver":
        self._reservation = reserve_port()
        self.port = self._reservation.getsockname()[1]
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        self._reservation.close()

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}/hook"

    @property
    def connection_count(self) -> int:
        return len(self._listening.connections) if self._listening else 0

    def start(self) -> None:
        self._listening = Listening(self)
        threading.Thread(target=self._listening.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self) -> None:
        """Cuts its connections, and refuses new ones until it is started again."""
        listening, self._listening = self._listening, None
        if listening:
            listening.shutdown()
            listening.server_close()
            for connection in listening.connections:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def reply_to(self, request: Request) -> Reply:
        self.requests.append(request)
        answer = self.answer(request) if callable(self.answer) else self.answer
        reply = Reply(answer) if isinstance(answer, int) else answer
        request.status = reply.status
        return reply

    def accepted(self) -> list[bytes]:
        """The bodies that were answered with 2xx, in order."""
        return [request.body for request in self.requests if request.status // 100 == 2]

    def wait_for(self, count: int) -> list[Request]:
        """All requests, once there are at least count."""
        wait_until(lambda: len(self.requests) >= count)
        return list(self.requests)
