"""A small client of the IBM MQ REST API, for the tests of that dialect."""

import socket
from base64 import b64encode
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from requests import Response

from harness import Client, Server, unique_name, wait_until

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


@dataclass(frozen=True)
class Manager:
    """A queue manager's topics, admin resources and MQSC, as one user sees them."""

    client: Client
    version: int = 2
    qmgr: str = "default"

    def publish(self, topic: str, body: str = "text", headers: Any = None) -> Response:
        """topic goes into the path as it is."""
        path = f"/ibmmq/rest/v{self.version}/messaging/qmgr/{self.qmgr}/topic/{topic}/message"
        all_headers = {**CSRF, "Content-Type": "text/plain", **(headers or {})}
        return self.client.post(path, data=body.encode(), headers=all_headers)

    def admin(self, method: str, tail: str, **options: Any) -> Response:
        path = f"/ibmmq/rest/v{self.version}/admin/{tail}"
        return self.client.request(method, path, **{"headers": CSRF, **options})

    def queues(self, method: str, tail: str = "", **options: Any) -> Response:
        return self.admin(method, f"qmgr/{self.qmgr}/queue{tail}", **options)

    def post_mqsc(self, command: str | dict[str, Any]) -> Response:
        """A string is sent in the text form, and a dict in the JSON form."""
        if isinstance(command, str):
            body = {"type": "runCommand", "parameters": {"command": command}}
        else:
            body = {"type": "runCommandJSON", **command}
        return self.admin("POST", f"action/qmgr/{self.qmgr}/mqsc", json=body)

    def run(self, command: str | dict[str, Any]) -> list[Any]:
        """Runs a command that must succeed, and returns each entry's content."""
        entries = self._entries(command, (0, 0))
        assert all(
            (entry.pop("completionCode"), entry.pop("reasonCode")) == (0, 0) for entry in entries
        )
        assert all(len(entry) == 1 for entry in entries)
        return [content for entry in entries for content in entry.values()]

    def display(self, qualifier: str, name: str, *wanted: str, **parameters: Any) -> list[Any]:
        command = {"command": "display", "qualifier": qualifier, "name": name}
        return self.run({**command, "responseParameters": wanted, "parameters": parameters})

    def fails(self, command: str | dict[str, Any], amq: str, reason: int, says: str = "") -> None:
        (entry,) = self._entries(command, (2, 3008))
        (line,) = entry.pop("text" if isinstance(command, str) else "message")
        assert line.startswith(f"{amq}: "), line
        assert says in line
        assert entry == {"completionCode": 2, "reasonCode": reason}

    def _entries(self, command: str | dict[str, Any], overall: tuple[int, int]) -> list[Any]:
        reply = self.post_mqsc(command)
        assert reply.status_code == 200, reply.text
        answer = reply.json()
        assert (answer["overallCompletionCode"], answer["overallReasonCode"]) == overall, answer
        return answer["commandResponse"]


def new_name() -> str:
    """A name that MQSC need not quote."""
    return unique_name("q").upper()


def policy_of(server: Server, queue: str) -> dict[str, Any]:
    return server.admin.get(f"/v1/queues/{quote(queue, safe='')}").json()["policy"]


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
