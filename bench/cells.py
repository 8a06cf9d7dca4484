"""The rows of the wide table: each operation, through each interface that has it.

A request that deals with one message is made on 64 connections, and one that deals with many on 4.
Listings, searches, bulk operations and the command line go one at a time.
"""

import json
import re
import time
from collections.abc import Callable
from functools import partial

from driver import Run, drive
from oracle import BASE
from rig import floor, text_body
from sap import MESSAGES
from stage import Stage

QUEUE = "/v1/queues/q"
IBM = "/ibmmq/rest/v3/messaging/qmgr/default"
CLIENTS = range(64)
PAGE = 100


def oracle_send(it: Stage, destination: str, transacted: bool = False) -> Run:
    context = it.oracle()
    for number in CLIENTS:
        context.call(
            "PUT", f"/sessions/s{number}?connection=c&transacted={str(transacted).lower()}"
        )
        context.call("PUT", f"/producers/p{number}?session=s{number}")
    target = f"/producers/p{{client}}/messages?messageType=TEXT&destination={destination}"
    to = it.http(f"POST {BASE}{target}", context.headers)
    if not transacted:
        return it.send(to)
    commit = f"POST {BASE}/sessions/s{{client}}/state?action=commit"
    return it.send(to, 4, 100, transacted=True, commit=commit)


def batch_bytes(it: Stage) -> Run:
    to = it.http(f"/v1/queues/{it.target}")
    return it.send(to, 4, 100, transacted=True, base64=True, size=it.size // 3 * 4)


def receive_bytes(it: Stage) -> Run:
    """From a queue of its own, since "q" holds text."""
    count, window = it.stock_count // 2, it.few(256)
    drive(it.amqp("/queues/other"), size=it.size, window=window, count=count, seconds=60)
    run = it.take(it.http("/v1/queues/other"), 4, 100, count=count)
    it.server.call("POST", "/v1/queues/other/purge", {"all": True})
    return run


def receive(it: Stage, take: Callable[[], Run]) -> Run:
    before = it.stock()
    run = take()
    if it.server.depth("q") > before - run.measured + len(CLIENTS):
        raise RuntimeError("received messages are still there")
    return run


def oracle_take(it: Stage, kind: str, suffix: str = "") -> Run:
    """kind is "consumers" or "queueBrowsers"."""
    context = it.oracle()
    for number in CLIENTS:
        context.call("PUT", f"/sessions/s{number}?connection=c")
        context.call("PUT", f"/{kind}/c{number}?session=s{number}&destination=/queues/q")
    run = it.take(it.http(f"POST {BASE}/{kind}/c{{client}}{suffix}", context.headers))
    context.call("POST", "/maxInactiveInterval?mii=0")
    return run


def cli_receive(it: Stage) -> Run:
    count = it.few(round(200 * it.seconds))
    return it.once(lambda: len(it.cli("receive", "q", "--count", str(count))) // it.size)


def lease(it: Stage) -> list[list[str]]:
    """The receipts of a part of the stock, by the receive."""
    it.stock(it.stock_count // 4)
    it.connection.close()
    receives: list[list[str]] = []
    while sum(map(len, receives)) < it.stock_count // 4:
        reply = it.fetch("POST", f"{QUEUE}/receive", {"max": 1000})
        receives.append([found.decode() for found in re.findall(rb'"receipt":"([^"]+)', reply)])
    return receives


def settle(it: Stage, receives: list[list[str]], verb: str, **fields: object) -> int:
    bodies = ({"receipts": receipts, **fields} for receipts in receives)
    return sum(json.loads(it.fetch("POST", f"{QUEUE}/{verb}", body))["count"] for body in bodies)


def acknowledge(it: Stage) -> Run:
    return it.once(partial(settle, it, lease(it), "ack"))


def browse(it: Stage, take: Callable[[], Run]) -> Run:
    it.stock()
    return take()


def listing(it: Stage, ask: Callable[[], bytes], marker: bytes) -> Run:
    it.stock(min(PAGE, it.stock_count))
    return it.repeat(lambda: ask().count(marker))


def search(it: Stage, ask: Callable[[], object]) -> Run:
    """For what no message has, so that all are passed."""
    depth = it.stock()

    def pass_all() -> int:
        ask()
        return depth

    return it.repeat(pass_all)


def oracle_search(it: Stage) -> None:
    """The server remembers what a selector has passed, so each is new."""
    context = it.oracle()
    context.add("/consumers/c", "q", selector=f"amount = {time.monotonic_ns()}")
    context.receive_ms("c", finds=False)
    context.call("POST", "/maxInactiveInterval?mii=0")


def sap_change(it: Stage, action: str, **fields: str) -> None:
    it.connection.request("GET", "/api/v1/", headers={**it.server.headers, "X-CSRF-Token": "Fetch"})
    reply = it.connection.getresponse()
    reply.read()
    headers = {**it.server.headers, "X-CSRF-Token": reply.headers["X-CSRF-Token"]}
    it.fetch("POST", f"/api/v1/{action}", fields, {**headers, "Content-Type": "application/json"})


def transfer(it: Stage, source: str, action: Callable[[], object]) -> Run:
    """Times an action that is to empty source."""
    count = it.server.depth(source)

    def empty() -> int:
        action()
        return count - it.server.depth(source)

    return it.once(empty)


def native_move(it: Stage, source: str, target: str) -> None:
    it.fetch("POST", f"/v1/queues/{source}/move", {"all": True, "to": target})


def move(it: Stage, action: Callable[[], object]) -> Run:
    it.stock()
    run = transfer(it, "q", action)
    native_move(it, "other", "q")
    return run


def replay(it: Stage, action: Callable[[], object]) -> Run:
    settle(it, lease(it), "nack", permanent=True, error="refused")
    return transfer(it, "q.DLQ", action)


def store_write(it: Stage) -> Run:
    run = it.send(it.http("PUT /v1/stores/written/entries/k{message}"))
    it.server.call("DELETE", "/v1/stores/written?force=true")
    return run


def store_read(it: Stage, path: str) -> Run:
    """The key is in path as k{client}."""
    for number in range(it.few(len(CLIENTS))):
        it.fetch("PUT", f"/v1/stores/s/entries/k{number}?overwrite=true", body_of(it))
    return it.take(it.http(f"GET {path}"))


def body_of(it: Stage) -> bytes:
    piece = text_body(min(it.size, 65536)).encode()
    return piece * (it.size // len(piece))


def cli_each(it: Stage, *words: str) -> Run:
    """A process for each message."""
    body = body_of(it)
    return it.repeat(lambda: len(it.cli(*words, given=body).splitlines()))


def push(it: Stage) -> Run | None:
    if it.variation.tls:
        return None
    before = it.stock()

    def deliver(port: int) -> int:
        listener = {"queue": "q", "url": f"http://127.0.0.1:{port}/", "secret": "a shared secret!"}
        it.server.call("PUT", "/v1/listeners/l", listener)
        end = time.perf_counter() + it.seconds
        while (depth := it.server.depth("q")) == before or (depth and time.perf_counter() < end):
            time.sleep(0.02)
        return before - depth

    with floor("discard") as (port, _):
        run = it.once(partial(deliver, port))
        it.server.call("DELETE", "/v1/listeners/l")
    return run


def get(it: Stage, path: str) -> Callable[[], bytes]:
    return partial(it.fetch, "GET", path)


def cli(it: Stage, line: str) -> Callable[[], bytes]:
    return partial(it.cli, *line.split())


def taking(it: Stage, address: str, connections: int = 64, each: int = 1) -> Callable[[], Run]:
    return partial(it.take, it.http(address), connections, each)


SAP_ENTRY = "DataStoreEntries(Id='k{client}',DataStoreName='s',IntegrationFlow='',Type='')"

# fmt: off
CELLS: dict[str, Callable[[Stage], Run | None]] = {
    "send, native": lambda it: it.send(it.http(f"/v1/queues/{it.target}")),
    "send, IBM": lambda it: it.send(it.http(f"POST {IBM}/queue/{it.target}/message")),
    "send, Oracle": lambda it: oracle_send(it, f"/queues/{it.target}"),
    "send, AMQP": lambda it: it.send(it.amqp(f"/queues/{it.target}"), 4, 256),
    "send, CLI": lambda it: cli_each(it, "send", "q"),

    "transaction of 100, native batch":
        lambda it: it.send(it.http(f"/v1/queues/{it.target}"), 4, 100, transacted=True),
    "transaction of 100, native batch in base64": batch_bytes,
    "transaction of 100, Oracle": lambda it: oracle_send(it, f"/queues/{it.target}", True),
    "transaction of 100, AMQP":
        lambda it: it.send(it.amqp(f"/queues/{it.target}"), 4, 100, transacted=True),

    "publish, native": lambda it: it.send(it.http("/v1/topics/t")),
    "publish, IBM": lambda it: it.send(it.http(f"POST {IBM}/topic/t/message")),
    "publish, Oracle": lambda it: oracle_send(it, "/topics/t"),
    "publish, AMQP": lambda it: it.send(it.amqp("/topics/t"), 4, 256),
    "publish, CLI": lambda it: cli_each(it, "send", "--topic", "t"),

    "receive, native": lambda it: receive(it, taking(it, QUEUE)),
    "receive 100, native": lambda it: receive(it, taking(it, QUEUE, 4, 100)),
    "receive 100, native in base64": receive_bytes,
    "receive, IBM": lambda it: receive(it, taking(it, f"DELETE {IBM}/queue/q/message")),
    "receive, Oracle": lambda it: receive(it, partial(oracle_take, it, "consumers", "/messages")),
    "receive, AMQP": lambda it: receive(it, partial(it.take, it.amqp("/queues/q"), 4, 256)),
    "receive, CLI": lambda it: receive(it, partial(cli_receive, it)),
    "acknowledge 1,000, native": acknowledge,
    "push": push,

    "browse, IBM": lambda it: browse(it, taking(it, f"GET {IBM}/queue/q/message")),
    "browse, Oracle": lambda it: browse(it, partial(oracle_take, it, "queueBrowsers")),
    "browse, AMQP":
        lambda it: browse(it, partial(it.take, it.amqp("/queues/q"), 4, 256, browse=True)),
    "list 100, native": lambda it: listing(it, get(it, f"{QUEUE}/messages"), b'"messageId"'),
    "list 100, IBM":
        lambda it: listing(it, get(it, f"{IBM}/queue/q/messagelist?limit=100"), b'"messageId"'),
    "list 100, SAP": lambda it: listing(it, get(it, MESSAGES), b'"mplId"'),
    "list 100, CLI": lambda it: listing(it, cli(it, "message list q --json"), b'"messageId"'),

    "search by property, native":
        lambda it: search(it, get(it, f"{QUEUE}/messages?selector=amount%3D1")),
    "search by property, Oracle": lambda it: search(it, partial(oracle_search, it)),
    "search by property, SAP": lambda it: search(it, get(it, f"{MESSAGES}?sender=nobody")),
    "search by property, CLI":
        lambda it: search(it, cli(it, "message list q --json --selector amount=1")),
    "search by correlation id, IBM":
        lambda it: search(it, get(it, f"{IBM}/queue/q/messagelist?correlationId=none")),
    "search by body, native": lambda it: search(it, get(it, f"{QUEUE}/messages?contains=NOWHERE")),

    "move, native": lambda it: move(it, partial(native_move, it, "q", "other")),
    "move, SAP": lambda it: move(
        it, partial(sap_change, it, "MoveMessagingMessages", sourceQueue="q", targetQueue="other")),
    "move, CLI": lambda it: move(it, cli(it, "move q --to other --all")),
    "replay, native":
        lambda it: replay(it, partial(it.fetch, "POST", f"{QUEUE}.DLQ/replay", {"all": True})),
    "replay, SAP":
        lambda it: replay(it, partial(sap_change, it, "RetryMessagingMessages", queueName="q.DLQ")),
    "replay, CLI": lambda it: replay(it, cli(it, "replay q.DLQ --all")),

    "store write, native": store_write,
    "store write, CLI": lambda it: cli_each(it, "store", "write", "s", "k", "--overwrite"),
    "store read, native": lambda it: store_read(it, "/v1/stores/s/entries/k{client}"),
    "store read, SAP": lambda it: store_read(it, f"/api/v1/{SAP_ENTRY}/$value"),
}
# fmt: on
