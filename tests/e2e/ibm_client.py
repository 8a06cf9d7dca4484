"""A small client of the IBM MQ REST API, for the tests of that dialect."""

import socket
from base64 import b64encode
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from requests import Response

from harness import Client, wait_until

CSRF = {"ibm-mq-rest-csrf-token": "any"}
MESSAGE_ID = "ibm-mq-md-messageId"
CORRELATION_ID = "ibm-mq-md-correlationId"
HEX_ID = "0123456789abcdef" * 3


@dataclass(frozen=True)
class Mq:
    """One queue, as one user sees it through one version of the API."""

    client: Client
    queue: str
    version: int = 3
    qmgr: str = "default"

    def but(self, **changes: Any) -> "Mq":
        return replace(self, **changes)

    def path(self, resource: str = "message") -> str:
        queue = quote(self.queue, safe="")
        return f"/ibmmq/rest/v{self.version}/messaging/qmgr/{self.qmgr}/queue/{queue}/{resource}"

    def post(self, body: str | bytes = "text", headers: Any = None, **md: object) -> Response:
        """Each keyword is an ibm-mq-md- header."""
        descriptor = {f"ibm-mq-md-{name}": str(value).encode() for name, value in md.items()}
        all_headers = {**CSRF, "Content-Type": "text/plain", **descriptor, **(headers or {})}
        data = body.encode() if isinstance(body, str) else body
        return self.client.post(self.path(), data=data, headers=all_headers)

    def put(self, body: str | bytes = "text", headers: Any = None, **md: object) -> str:
        """Posts a message that must be accepted, and returns its id."""
        reply = self.post(body, headers, **md)
        assert reply.status_code == 201, reply.text
        return reply.headers[MESSAGE_ID]

    def browse(self, **query: object) -> Response:
        return self.client.get(self.path(), params=query)

    def take(self, **query: object) -> Response:
        return self.client.delete(self.path(), params=query, headers=CSRF)

    def messagelist(self, **query: object) -> Response:
        return self.client.get(self.path("messagelist"), params=query)

    def ids(self, **query: object) -> list[str]:
        return [entry["messageId"] for entry in self.messagelist(**query).json()["messages"]]

    def native(self, method: str, tail: str = "", **options: Any) -> Any:
        """Calls the native API on this queue as admin, and returns the JSON of its success."""
        admin = self.client.server.admin
        reply = admin.request(method, f"/v1/queues/{self.queue}{tail}", **options)
        assert reply.ok, reply.text
        return reply.json()

    def send_native(self, *messages: dict[str, Any]) -> list[str]:
        return self.native("POST", "/batch", json={"messages": messages})["ids"]

    def await_count(self, name: str, count: int) -> None:
        wait_until(lambda: self.native("GET")[name] == count)

    def start_take(self, query: str = "") -> socket.socket:
        """Sends a take on a connection of its own, and leaves the answer unread."""
        credentials = b64encode(":".join(self.client.auth).encode()).decode()
        connection = self.client.server.connect()
        connection.sendall(
            f"DELETE {self.path()}?{query} HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Basic {credentials}\r\nibm-mq-rest-csrf-token:\r\n\r\n".encode()
        )
        return connection


def assert_error(
    reply: Response, status: int, msg_id: str, reason: int = 0, says: str = ""
) -> None:
    assert reply.status_code == status, reply.text
    assert reply.headers["Content-Type"] == "application/json; charset=utf-8"
    assert MESSAGE_ID not in reply.headers
    (error,) = reply.json()["error"]
    message = error.pop("message")
    assert message.startswith(f"{msg_id}: ")
    assert says in message
    assert error.pop("explanation")
    assert error.pop("action")
    completion = 2 if reason else 0
    assert error == {
        "type": "rest",
        "msgId": msg_id,
        "completionCode": completion,
        "reasonCode": reason,
    }
