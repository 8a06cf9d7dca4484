"""For tests of the native API: shorthands, and a check of each exchange against openapi.json."""

import base64
import json
import re
import time
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import quote, urlsplit

import pytest
from jsonschema import Draft202012Validator
from requests import PreparedRequest, Response

from harness import PATIENCE_SECONDS, ROOT, Client, Server

DOCUMENT = json.loads((ROOT / "src/api/native/openapi.json").read_text())

# A receive's waitMs for a message that is sure to come.
PATIENCE_MS = PATIENCE_SECONDS * 1000 // 2

Json = dict[str, Any]


def operations() -> Iterator[tuple[str, str, Json]]:
    """Each method, path template and description."""
    for template, item in DOCUMENT["paths"].items():
        yield from ((key.upper(), template, item[key]) for key in item if key != "parameters")


def _find_operation(request: PreparedRequest) -> Json:
    path = urlsplit(request.url).path
    for method, template, operation in operations():
        if method == request.method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path):
            return operation
    return {"responses": {}}


@cache
def _validator(schema: str) -> Draft202012Validator:
    return Draft202012Validator({**json.loads(schema), "components": DOCUMENT["components"]})


def _check(reply: Response) -> None:
    operation = _find_operation(reply.request)
    if reply.ok:
        content = operation["responses"][str(reply.status_code)].get("content")
    else:
        content = DOCUMENT["components"]["responses"]["Problem"]["content"]
        assert reply.json()["status"] == reply.status_code
    if not content:
        assert reply.content == b""
    elif "*/*" not in content:
        schema = content[reply.headers["Content-Type"]]["schema"]
        _validator(json.dumps(schema)).validate(json.loads(reply.content.decode()))

    # What the server accepts, the document must allow.
    accepted = operation.get("requestBody", {}).get("content", {})
    if reply.ok and (body := accepted.get(reply.request.headers.get("Content-Type"))):
        _validator(json.dumps(body["schema"])).validate(json.loads(reply.request.body))


@pytest.fixture(autouse=True)
def conformance(monkeypatch: pytest.MonkeyPatch) -> None:
    """In a module that imports it, checks every exchange of every client."""
    send = Client.send

    def send_and_check(client: Client, request: PreparedRequest, **options: Any) -> Response:
        reply = send(client, request, **options)
        _check(reply)
        return reply

    monkeypatch.setattr(Client, "send", send_and_check)


def answer(reply: Response, status: int = 200) -> Any:
    """The JSON of a reply that must have this status."""
    assert reply.status_code == status, reply.text
    return reply.json() if reply.content else None


def refused(reply: Response, status: int, code: str, naming: str = "") -> None:
    problem = answer(reply, status)
    assert problem["code"] == code, problem
    assert naming in problem["detail"], problem


def invalid(reply: Response, naming: str) -> None:
    refused(reply, 400, "invalid-request", naming)


def body_of(message: Json) -> bytes:
    if "body" in message:
        return message["body"].encode()
    return base64.b64decode(message["bodyBase64"], validate=True)


def ids_of(messages: list[Json]) -> list[str]:
    return [message["id"] for message in messages]


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Queue:
    """A queue as one client sees it. get and post give the reply; the rest expect success."""

    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.name = name
        self.path = f"/v1/queues/{quote(name, safe='')}"

    @classmethod
    def new(cls, server: Server, **policy: Any) -> "Queue":
        return cls(server.admin, server.add_queue(**policy))

    def seen_by(self, client: Client) -> "Queue":
        return Queue(client, self.name)

    def get(self, suffix: str = "", **query: Any) -> Response:
        return self.client.get(self.path + suffix, params=query)

    def post(self, suffix: str, **fields: Any) -> Response:
        return self.client.post(self.path + suffix, json=fields)

    def post_raw(self, body: bytes = b"x", headers: Json | None = None) -> Response:
        return self.client.post(f"{self.path}/messages", data=body, headers=headers)

    def on_the_wire(self, suffix: str, body: bytes, *headers: str) -> bytes:
        """A POST for a raw socket."""
        credentials = base64.b64encode(":".join(self.client.auth).encode()).decode()
        lines = [f"POST {self.path}{suffix} HTTP/1.1", "Host: localhost", *headers]
        lines += [f"Authorization: Basic {credentials}", f"Content-Length: {len(body)}", "", ""]
        return "\r\n".join(lines).encode() + body

    def info(self) -> Json:
        return answer(self.get())

    def patch(self, **changes: Any) -> Json:
        return answer(self.client.patch(self.path, json=changes))

    def send(self, body: str = "x", **fields: Any) -> str:
        return self.send_all([{"body": body, **fields}])[0]

    def send_all(self, messages: list[Json]) -> list[str]:
        return answer(self.post("/batch", messages=messages), 201)["ids"]

    def receive(self, **fields: Any) -> list[Json]:
        return answer(self.post("/receive", **fields))["messages"]

    def take(self, **fields: Any) -> Json:
        """Waits for one message."""
        [message] = self.receive(waitMs=PATIENCE_MS, **fields)
        return message

    def settle(self, verb: str, message: Json, **fields: Any) -> None:
        reply = self.post(f"/{verb}", receipts=[message["receipt"]], **fields)
        assert answer(reply) == {"count": 1, "stale": []}

    def browse(self, **query: Any) -> list[Json]:
        return answer(self.get("/messages", **query))["messages"]

    def message(self, name: str) -> Json:
        return answer(self.get(f"/messages/{name}"))
