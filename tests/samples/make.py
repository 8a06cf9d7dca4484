"""Makes the stored sample of a format version: make.py BINARY VERSION.

BINARY is a Holdfast that writes that version. It runs in the year 2100, by libfaketime, so that
nothing in the sample expires. Beside the data, the archive holds what that Holdfast answered.
"""

import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import requests

HERE = Path(__file__).parent
PASSWORDS = {"admin": "the sample's admin", "clerk": "the sample's clerk"}
FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
MONTH_MS = 30 * 24 * 3600 * 1000


class Api:
    def __init__(self, url: str) -> None:
        self.url = url
        self.session = requests.Session()
        self.session.auth = ("admin", PASSWORDS["admin"])
        self.session.trust_env = False

    def __call__(self, method: str, path: str, fields: Any = None, **options: Any) -> Any:
        reply = self.session.request(method, f"{self.url}/v1{path}", json=fields, **options)
        assert reply.ok, reply.text
        return reply.json() if reply.content else None

    def send(self, destination: str, *messages: dict[str, Any]) -> None:
        self("POST", f"{destination}/batch", {"messages": messages})

    def settle(self, queue: str, verb: str, **fields: Any) -> None:
        [message] = self("POST", f"{queue}/receive", {"waitMs": 10_000})["messages"]
        self("POST", f"{queue}/{verb}", {"receipts": [message["receipt"]], **fields})


def fill_version_1(api: Api) -> list[str]:
    """Returns the paths that show it all."""
    orders, keyed, large = "/queues/orders", "/queues/keyed", "/queues/large"
    api("PUT", orders, {"retry": {"maxRetries": 1, "intervalMs": 1}, "maxDepth": 100})
    api("PUT", keyed, {"order": "key", "deadLetter": {"store": "parked"}})
    api("PUT", large, {"compress": True})
    properties = {"total": 12.5, "lines": 3, "rush": True, "city": "Zürich"}
    for number in range(5):
        order = {"correlationId": f"order-{number}", "idempotencyKey": f"once-{number}"}
        api.send(orders, {"body": f"order {number}", "properties": properties, **order})
        if number == 0:
            api.settle(orders, "nack", error="first failure")
            api.settle(orders, "nack", error="second failure")
        elif number == 1:
            api.settle(orders, "nack", error="a passing failure")
            api.settle(orders, "ack")
        elif number == 2:
            api.settle(orders, "nack", error="try next month", delayMs=MONTH_MS)
    api.send(orders, {"bodyBase64": "AP8A/w==", "priority": 9, "type": "scan", "ttlMs": MONTH_MS})
    api.send(keyed, *({"body": f"step {number}", "key": "case-7"} for number in range(3)))
    api.settle(keyed, "nack", error="hopeless", permanent=True)
    api.send(large, {"body": "invoice line\n" * 500})
    api("PUT", "/stores/archive/entries/2100%2F17", data=b"first draft")
    api("PUT", "/stores/archive/entries/2100%2F17?overwrite=true", data=b"final")
    hook = {"url": "https://shop.example/hook", "secret": "whsec_" + "c2FtcGxl" * 4}
    api("PUT", "/listeners/hook", {"queue": "orders", "enabled": False, **hook})
    clerk = {"password": PASSWORDS["clerk"], "roles": ["read"], "destinations": ["orders*"]}
    api("PUT", "/users/clerk", clerk)
    api("PUT", "/tenants/second")
    api("PUT", "/queues/gone")
    api("DELETE", "/queues/gone")
    queues = [orders, keyed, large, f"{orders}.DLQ"]
    stores = ["/stores/archive", "/stores/parked"]
    messages = [(q, m["id"]) for q in queues for m in api("GET", f"{q}/messages")["messages"]]
    return [
        *("/queues", "/stores", "/listeners/hook", "/users", "/tenants", "/history"),
        *(f"{store}/entries?bodies=true" for store in stores),
        *(f"{queue}/messages/{name}" for queue, name in messages),
    ]


def fill_version_2(api: Api) -> list[str]:
    topic = "/topics/prices%2Feu"
    api("PUT", topic, {"description": "Preise"})
    api("PUT", "/queues/ledger")
    api("PUT", "/subscriptions/all", {"topic": "prices/#"})
    api("PUT", "/subscriptions/big?clientId=till", {"topic": "prices/+", "selector": "total > 9"})
    api("PUT", "/subscriptions/feed", {"topic": "prices/eu", "queue": "ledger"})
    api.send(
        topic,
        {"body": "shared", "properties": {"total": 10}, "propertyTypes": {"total": "short"}},
        {"items": {"net": 7}, "itemTypes": {"net": "int"}, "replyTo": "a", "replyToKind": "topic"},
        {"items": ["a", 1.5], "properties": {"total": 11}},
    )
    api.settle("/queues/sub.all", "ack")
    api("PUT", "/queues/onward")
    api("PUT", "/queues/arrived")
    api("PUT", "/listeners/forward", {"queue": "onward", "to": {"queue": "arrived"}})
    api.send("/queues/onward", {"body": "forwarded once"})
    api.settle("/queues/arrived", "nack", delayMs=MONTH_MS)
    queues = [f"/queues/{name}" for name in ("sub.all", "sub.till-big", "ledger", "arrived")]
    messages = [(q, m["id"]) for q in queues for m in api("GET", f"{q}/messages")["messages"]]
    return ["/topics", "/subscriptions", *(f"{queue}/messages/{name}" for queue, name in messages)]


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def make(binary: str, version: int, directory: Path) -> None:
    variables = {
        "HOLDFAST_ADMIN_PASSWORD": PASSWORDS["admin"],
        "LD_PRELOAD": str(FAKETIME),
        "FAKETIME": "@2100-01-01 00:00:00",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    command = [binary, "serve", "--data", directory / "data", "--http", "127.0.0.1:0"]
    command += ["--amqp", "off"] if version > 1 else []
    with subprocess.Popen(
        command, env=os.environ | variables, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            found = (re.search(r"listening on (http\S+)", line) for line in server.stderr or ())
            api = Api(next(filter(None, found))[1])
            fills = (fill_version_1, fill_version_2)[:version]
            paths = [path for fill in fills for path in fill(api)]
            answers = {path: api("GET", path) for path in paths}
            # Reading a body adds to it, so it is read last here and first by the test.
            answers = {"/audit": api("GET", "/audit"), **answers}
        finally:
            server.terminate()
            server.communicate()
    expected = {"passwords": PASSWORDS, "answers": answers}
    (directory / "expected.json").write_text(json.dumps(expected, indent=1))
    with tarfile.open(HERE / f"format-{version}.tar.xz", "w:xz") as archive:
        for name in ("data", "expected.json"):
            archive.add(directory / name, name, filter=anonymous)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(sys.argv[1], int(sys.argv[2]), Path(scratch))
