"""Delays, order, bulk moves and push, each on a million messages."""

import threading
import time
from collections import Counter
from functools import partial
from statistics import quantiles
from typing import Any

from backlog import DEPTH
from rig import Broker, Load, Request, broker, floor, load, print_table, spread, timed_ms, wait_for
from sends import race

DUE_PER_SECOND = 10_000
KEYS = 2000

# Each receive acknowledges what an earlier one got.
RECEIVE_AND_ACK = """
local pending = {}
function response(status, headers, body)
    local receipts, at = {}, 1
    while true do
        at = body:find('"receipt":', at, true)
        if not at then break end
        receipts[#receipts + 1] = body:match('"[^"]*"', at + 10)
        at = at + 10
    end
    pending[#pending + 1] = table.concat(receipts, ",")
end
function request()
    local receipts = table.remove(pending) or ""
    return wrk.format(nil, nil, nil, '{"max": MAX, "ack": [' .. receipts .. ']}')
end
"""


def receive_and_ack(server: Broker, most: int) -> Request:
    script = RECEIVE_AND_ACK.replace("MAX", str(most))
    return Request("/v1/queues/q/receive", "", server.headers, lua=script)


def receive(server: Broker, queue: str, previous: list[dict[str, Any]]) -> list[dict[str, Any]]:
    request = {"max": 1000, "waitMs": 60_000, "ack": [message["receipt"] for message in previous]}
    return server.call("POST", f"/v1/queues/{queue}/receive", request)["messages"]


def delays() -> None:
    """Lateness is taken by the client, once it has parsed the message."""
    first_due = time.time() + 30

    def schedule(number: int) -> dict[str, Any]:
        delay_ms = round((first_due + number / DUE_PER_SECOND - time.time()) * 1000)
        return {"delayMs": delay_ms, "properties": {"delay": delay_ms}}

    with broker("q") as server:
        server.fill("q", DEPTH, schedule)
        if time.time() > first_due:
            raise RuntimeError("the first messages fell due before the last were sent")
        late_ms: list[float] = []
        messages: list[dict[str, Any]] = []
        while len(late_ms) < DEPTH:
            messages = receive(server, "q", messages)
            now_ms = time.time() * 1000
            late_ms += [now_ms - one["timestamp"] - one["properties"]["delay"] for one in messages]
    cuts = quantiles(late_ms, n=100)
    print_table(
        f"{DEPTH:,} delayed messages, {DUE_PER_SECOND:,} due a second",
        ["Early", "Late by least, ms", "Median", "p99", "Most"],
        [
            [
                sum(late < 0 for late in late_ms),
                *(f"{late:.1f}" for late in (min(late_ms), cuts[49], cuts[98], max(late_ms))),
            ]
        ],
    )


def fill_keys(server: Broker, count: int) -> None:
    server.fill("q", count, lambda n: {"key": f"k{n % KEYS}", "properties": {"n": n // KEYS}})


def check_order(server: Broker, count: int) -> None:
    fill_keys(server, count)
    seen: Counter[str] = Counter()
    messages: list[dict[str, Any]] = []
    while seen.total() < count:
        messages = receive(server, "q", messages)
        for message in messages:
            if message["key"] == "stuck" or message["properties"]["n"] != seen[message["key"]]:
                raise RuntimeError("a message overtook another of its key")
            seen[message["key"]] += 1
    server.call("POST", "/v1/queues/q/ack", {"receipts": [one["receipt"] for one in messages]})


def drain_for_a_second(server: Broker, stuck: int) -> Load:
    """wrk leaves its last messages leased, so their leases are short."""
    fill_keys(server, 400_000 - (server.depth("q") - stuck))
    wait_for(lambda: server.call("GET", "/v1/queues/q")["leased"] == 0)
    before = server.depth("q")
    result = load(server.port, receive_and_ack(server, 100), connections=4, seconds=1)
    count = before - server.depth("q")
    return Load(count, count * result.per_second / result.count, result.p99_ms)


def order() -> None:
    policy = {"order": "key", "leaseMs": 1500, "retry": {"maxCrashes": None}}
    with broker() as clear, broker() as blocked:
        for server in (clear, blocked):
            server.call("PUT", "/v1/queues/q", policy)
        blocked.fill("q", 1 + DEPTH, lambda _: {"key": "stuck"})
        (head,) = receive(blocked, "q", [])
        blocked.call(
            "POST", "/v1/queues/q/nack", {"receipts": [head["receipt"]], "delayMs": 3_600_000}
        )
        check_order(blocked, 200_000)
        runners = {
            "Nothing stuck": partial(drain_for_a_second, clear, 0),
            f"One key in backoff, {DEPTH:,} behind it": partial(
                drain_for_a_second, blocked, 1 + DEPTH
            ),
        }
        race(f"Receiving and acknowledging {KEYS:,} keys in order", runners)


def moves() -> None:
    waits_ms: list[float] = []
    moving = threading.Event()

    def send_elsewhere() -> None:
        while moving.is_set():
            waits_ms.append(timed_ms(lambda: server.call("POST", "/v1/queues/other/messages", "x")))

    def move(source: str, target: str) -> None:
        reply = server.call("POST", f"/v1/queues/{source}/move", {"all": True, "to": target})
        if not reply["count"] == server.depth(target) == DEPTH:
            raise RuntimeError("not all were moved")

    with broker("a", "b", "other") as server:
        server.fill("a", DEPTH)
        moving.set()
        sender = threading.Thread(target=send_elsewhere)
        sender.start()
        try:
            times_ms = [timed_ms(partial(move, *pair)) for pair in ("ab", "ba", "ab", "ba", "ab")]
        finally:
            moving.clear()
            sender.join()
    print_table(
        f"Moving {DEPTH:,} messages",
        ["Measure", "Milliseconds"],
        [
            ["The move", spread(times_ms)],
            ["A send to another queue meanwhile", spread(waits_ms)],
            ["The same at p99", f"{quantiles(waits_ms, n=100)[98]:.1f}"],
        ],
    )


def push_rate(count: int) -> float:
    with broker("q") as server, floor("discard") as (port, _):
        server.fill("q", count)
        listener = {
            "queue": "q",
            "url": f"http://127.0.0.1:{port}/",
            "secret": "a benchmark's secret",
        }
        started = time.perf_counter()
        server.call("PUT", "/v1/listeners/l", listener)
        while server.depth("q") > 0:
            time.sleep(0.05)
        rate = count / (time.perf_counter() - started)
        if server.call("GET", "/v1/queues/q")["deadLettered"]:
            raise RuntimeError("some were not delivered")
        return rate


def push() -> None:
    rates = [push_rate(200_000) for _ in range(3)]
    print_table(
        "Pushing 1 KiB, signed, to a local receiver", ["Messages a second"], [[spread(rates)]]
    )
