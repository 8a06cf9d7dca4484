"""A small client of Oracle Messaging Cloud's REST API, and a record of the routes it has used."""

import functools
import re
import socket
from base64 import b64encode
from collections.abc import Callable
from http.client import HTTPResponse
from itertools import count
from typing import Any
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
from requests import Response

from harness import ROOT, Client, Server, unique_name, wait_until
from native import Queue

ERROR_PREFIX = "urn:oracle:cloud:errorcode:messaging:"
JSON = {"Accept": "application/json"}
XML = {"Accept": "application/xml"}

# The method, the path and the status of each call in the current test.
_exchanges: list[tuple[str, str, int]] = []


def routes() -> set[str]:
    """The server's own table, such as "PUT /queues/*"."""
    source = (ROOT / "src/api/oracle/oracle.c").read_text()
    table = source.partition("routes[] = {")[2].partition("};")[0]
    rows = re.findall(r'\((\w+), +"(/[^"]*)"', table)
    assert len(rows) == table.count('"/')
    return {f"{method} {re.sub(r'{[^}]+}', '*', path)}" for method, path in rows}


def covers(*covered: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Marks the test of these routes, and fails it unless each both succeeded and refused in it."""

    def mark(test: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(test)
        def checked(*arguments: Any, **fixtures: Any) -> None:
            _exchanges.clear()
            test(*arguments, **fixtures)
            for route in covered:
                outcomes = {
                    status < 400
                    for method, path, status in _exchanges
                    if re.fullmatch(route.replace("*", "[^/]+"), f"{method} {path}")
                }
                assert outcomes == {True, False}, f"{route} needs a success and an error"

        checked.covers = covered  # type: ignore[attr-defined]
        return checked

    return mark


def name_of(destination: str) -> str:
    return destination.split("/", 2)[2]


def header_of(parameter: str) -> str:
    return "X-OC-" + re.sub("(?=[A-Z])", "-", parameter).upper()


def succeeded(reply: Response, status: int = 200) -> Response:
    assert reply.status_code == status, reply.text
    return reply


def failed(reply: Response, status: int, key: str, naming: str = "", exception: str = "") -> None:
    """exception is the javax.jms class without "Exception"."""
    assert reply.status_code == status, reply.text
    if reply.headers["Content-Type"] == "application/xml":
        error = fields_of(xml_of(reply, "error"))
    else:
        error = reply.json()
    assert error["errorCode"] == ERROR_PREFIX + key, error
    assert (int(error["httpStatusCode"]), error["httpMessage"]) == (status, reply.reason)
    assert naming in error["errorMessage"], error
    if exception:
        assert error["exceptionClass"] == f"javax.jms.{exception}Exception"


def xml_of(reply: Response, root: str) -> ElementTree.Element:
    assert reply.headers["Content-Type"].startswith("application/xml")
    element = ElementTree.fromstring(reply.content)
    assert element.tag == root, reply.text
    return element


class Oracle:
    """One messaging context of a user. Keywords are parameters; they go in the query, or as headers
    if in_headers. The methods named after HTTP's give the reply, and the rest expect success."""

    def __init__(self, user: Client, instance: str = "default", in_headers: bool = False) -> None:
        self.server: Server = user.server
        self.client = self.server.client(*user.auth)
        self.base = f"/{instance}/api/v1"
        self.in_headers = in_headers
        self._numbers = count()

    def call(
        self, method: str, path: str, body: Any = None, headers: Any = None, **parameters: object
    ) -> Response:
        texts = {
            name: str(value).lower() if isinstance(value, bool) else str(value)
            for name, value in parameters.items()
        }
        moved = [name for name in texts if self.in_headers and name not in ("backlog", "name")]
        headers = {header_of(name): texts.pop(name).encode() for name in moved} | (headers or {})
        data = body.encode() if isinstance(body, str) else body
        reply = self.client.request(
            method, self.base + path, params=texts, data=data, headers=headers
        )
        if "X-OC-ID-TOKEN" in reply.headers:
            self.client.headers["X-OC-ID-TOKEN"] = reply.headers["X-OC-ID-TOKEN"]
        _exchanges.append((method, urlsplit(path).path, reply.status_code))
        return reply

    get = functools.partialmethod(call, "GET")
    put = functools.partialmethod(call, "PUT")
    post = functools.partialmethod(call, "POST")
    delete = functools.partialmethod(call, "DELETE")

    def add_destination(self, collection: str = "queues") -> str:
        """Returns it as a parameter names it."""
        destination = f"/{collection}/{unique_name(collection).replace('.', '_')}"
        succeeded(self.put(destination), 201)
        return destination

    def add(self, collection: str, **parameters: object) -> str:
        """Returns the new object's name."""
        name = str(next(self._numbers))
        succeeded(self.put(f"/{collection}/{name}", **parameters), 201)
        return name

    def session(self, clientId: str | None = None, **parameters: object) -> "Session":
        """On a started connection of its own."""
        identity = {"clientId": clientId} if clientId else {}
        connection = self.add("connections", action="start", **identity)
        return Session(self, connection, self.add("sessions", connection=connection, **parameters))

    def backlog(self, queue: str) -> int:
        return int(succeeded(self.get(queue, backlog=True)).json()["backlogStats"]["current"])

    def native(self, queue: str) -> Queue:
        """The same queue, as the native API shows it to admin."""
        return Queue(self.server.admin, name_of(queue))

    def on_the_wire(self, method: str, path: str, body: bytes = b"") -> bytes:
        """A request for a raw socket. As from Java, one with no body has no Content-Length."""
        lines = [
            f"{method} {self.base}{path} HTTP/1.1",
            "Host: localhost",
            f"Authorization: Basic {b64encode(':'.join(self.client.auth).encode()).decode()}",
            f"Cookie: JSESSIONID={self.client.cookies.get('JSESSIONID', '')}",
            f"X-OC-ID-TOKEN: {self.client.headers.get('X-OC-ID-TOKEN', '')}",
            *([f"Content-Length: {len(body)}"] if body else []),
        ]
        return "\r\n".join([*lines, "", ""]).encode() + body

    def start_post(self, path: str, body: bytes = b"") -> socket.socket:
        """Sends it on a connection of its own, and leaves the answer unread."""
        connection = self.server.connect()
        connection.sendall(self.on_the_wire("POST", path, body))
        return connection


class Session:
    def __init__(self, oracle: Oracle, connection: str, name: str) -> None:
        self.oracle, self.connection, self.name = oracle, connection, name
        self._producer = ""

    def post(self, destination: str, body: Any = "x", headers: Any = None, **more: Any) -> Response:
        """A send, through a producer that has no destination."""
        self._producer = self._producer or self.oracle.add("producers", session=self.name)
        path = f"/producers/{self._producer}/messages"
        return self.oracle.post(path, body, headers, destination=destination, **more)

    def send(self, destination: str, body: Any = "x", headers: Any = None, **more: Any) -> Response:
        return succeeded(self.post(destination, body, headers, **more), 201)

    def consumer(self, destination: str, **parameters: object) -> "Consumer":
        source = {"destination": destination} if destination else {}
        name = self.oracle.add("consumers", session=self.name, **source, **parameters)
        return Consumer(self.oracle, f"/consumers/{name}", destination)

    def temporary(self, collection: str = "temporaryQueues") -> str:
        reply = succeeded(self.oracle.post(f"/{collection}", session=self.name), 201)
        return reply.headers["Location"].removeprefix(self.oracle.base)

    def do(self, action: str) -> None:
        succeeded(self.oracle.post(f"/sessions/{self.name}/state", action=action))


class Consumer:
    def __init__(self, oracle: Oracle, path: str, source: str) -> None:
        self.oracle, self.path, self.source = oracle, path, source

    def poll(self, **parameters: object) -> Response | None:
        return message_in(self.oracle.post(f"{self.path}/messages", **parameters))

    def take(self) -> Response:
        """Waits for one message."""
        message = self.poll(timeout=30_000)
        assert message is not None
        return message

    def drain(self) -> list[str]:
        """The bodies of those that are there."""
        return [message.text for message in iter(self.poll, None)]

    def start_waiting(self, query: str = "") -> socket.socket:
        """Returns once the receive waits. That needs a queue on which no other one does."""
        connection = self.oracle.start_post(f"{self.path}/messages?timeout=300000{query}")
        wait_until(lambda: self.oracle.native(self.source).info()["receivers"] == 1)
        return connection

    def close(self) -> None:
        succeeded(self.oracle.delete(self.path), 204)


def message_in(reply: Response) -> Response | None:
    if succeeded(reply).headers.get("X-OC-NULL") != "true":
        return reply
    assert reply.content == b""
    return None


def reply_on(connection: socket.socket) -> HTTPResponse:
    """Reads the answer to start_post, up to its body."""
    with connection:
        reply = HTTPResponse(connection)
    reply.begin()
    return reply


def fields_of(element: ElementTree.Element) -> dict[str, Any]:
    return {child.tag: fields_of(child) if len(child) else child.text for child in element}


@pytest.fixture(name="oracle", params=["query", "headers"])
def both_forms(request: pytest.FixtureRequest, server: Server) -> Oracle:
    """In a module that imports it, runs each test with parameters in each of their forms."""
    return Oracle(server.admin, in_headers=request.param == "headers")
