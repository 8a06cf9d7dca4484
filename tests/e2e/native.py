"""For tests of the native API: shorthands, and a check of each exchange against openapi.json."""

import base64
import json
import re
import time
from collections.abc import Iterator
from functools import cache
from typing import Any, Self
from urllib.parse import quote, urlsplit

import pytest
from jsonschema import Draft202012Validator
from requests import PreparedRequest, Response

from harness import PATIENCE_SECONDS, ROOT, Client, Server, unique_name

DOCUMENT = json.loads((ROOT / "src/api/native/openapi.json").read_text())

# A receive's waitMs for a message that is sure to come.
PATIENCE_MS = PATIENCE_SECONDS * 1000 // 2

# A delay that no test waits out.
LONG_MS = 600_000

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


def _resolve(item: Json) -> Json:
    """What item refers to among the components, or else item."""
    if "$ref" not in item:
        return item
    *_, group, name = item["$ref"].split("/")
    return DOCUMENT["components"][group][name]


def _check(reply: Response) -> None:
    operation = _find_operation(reply.request)
    if reply.ok:
        content = _resolve(operation["responses"][str(reply.status_code)]).get("content")
    else:
        content = DOCUMENT["components"]["responses"]["Problem"]["content"]
        assert reply.json()["status"] == reply.status_code
    if not content:
        assert reply.content == b""
    elif "*/*" not in content and content != {"application/zstd": {}}:
        content_type, text = reply.headers["Content-Type"], reply.content.decode()
        validator = _validator(json.dumps(content[content_type]["schema"]))
        validator.validate(json.loads(text) if content_type.endswith("json") else text)

    # What the server accepts, the document must allow.
    accepted = _resolve(operation.get("requestBody", {})).get("content", {})
    if reply.ok and (body := accepted.get(reply.request.headers.get("Content-Type"))):
        _validator(json.dumps(body["schema"])).validate(json.loads(reply.request.body))


@pytest.fixture(autouse=True)
def conformance(monkeypatch: pytest.MonkeyPatch) -> None:
    """In a module that imports it, checks every native exchange of every client."""
    send = Client.send

    def send_and_check(client: Client, request: PreparedRequest, **options: Any) -> Response:
        reply = send(client, request, **options)
        if not request.path_url.startswith("/ibmmq/"):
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


def audit(client: Client, **query: Any) -> list[Json]:
    return answer(client.get("/v1/audit", params=query))["entries"]


def pages(client: Client, path: str, name: str, **query: Any) -> list[list[Json]]:
    """Every page of a listing whose array has that name."""
    page = answer(client.get(path, params=query))
    rest = pages(client, path, name, **query | {"cursor": page["cursor"]}) if page["cursor"] else []
    return [page[name], *rest]


def new_tenant(server: Server) -> str:
    name = unique_name("tenant")
    assert answer(server.admin.put(f"/v1/tenants/{name}"), 201)["name"] == name
    return name


def crash(server: Server) -> None:
    server.kill()
    server.start()


class Queue:
    """A queue as one client sees it. get and post give the reply; the rest expect success."""

    COLLECTION = "queues"

    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.name = name
        self.path = f"/v1/{self.COLLECTION}/{quote(name, safe='')}"

    @classmethod
    def new(cls, server: Server, **policy: Any) -> "Queue":
        return cls(server.admin, server.add_queue(**policy))

    def define(self, **policy: Any) -> Self:
        answer(self.client.put(self.path, json=policy), 201)
        return self

    def seen_by(self, client: Client) -> Self:
        return type(self)(client, self.name)

    @property
    def dead_letters(self) -> "Queue":
        return Queue(self.client, f"{self.name}.DLQ")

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

    def fail(self, error: str = "failed", **fields: Any) -> str:
        """Takes a message and nacks it. Returns its id."""
        message = self.take()
        self.settle("nack", message, error=error, **fields)
        return message["id"]

    def bulk(self, verb: str, **fields: Any) -> Json:
        return answer(self.post(f"/{verb}", **fields))

    def edit(self, name: str, **fields: Any) -> Json:
        return answer(self.post(f"/messages/{name}/edit", **fields))

    def browse(self, **query: Any) -> list[Json]:
        return answer(self.get("/messages", **query))["messages"]

    def message(self, name: str) -> Json:
        return answer(self.get(f"/messages/{name}"))


class Store(Queue):
    """The same for a store."""

    COLLECTION = "stores"

    def entry(self, method: str, key: str, **options: Any) -> Response:
        return self.client.request(method, f"{self.path}/entries/{quote(key, safe='')}", **options)

    def write(self, key: str, body: bytes = b"x", headers: Json | None = None) -> str:
        return answer(self.entry("PUT", key, data=body, headers=headers), 201)["id"]

    def browse(self, **query: Any) -> list[Json]:
        return answer(self.get("/entries", **query))["entries"]

    def listed_keys(self, **query: Any) -> list[str]:
        return [entry["key"] for entry in self.browse(**query)]


class Topic(Queue):
    """The same for a topic, as far as defining and sending go."""

    COLLECTION = "topics"
