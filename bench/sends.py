"""Durable sends over HTTP, beside the floor and beside waiting receivers."""

import json
import resource
import socket
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from statistics import median

from rig import (
    KIB,
    ROUNDS,
    Broker,
    Request,
    broker,
    floor,
    load,
    print_table,
    spread,
    text_body,
    wait_for,
)

NATIVE = "/v1/queues/q/messages"
IBM = "/ibmmq/rest/v3/messaging/qmgr/default/queue/q/message"
WAITERS = 5000


def send_request(path: str, credentials: dict[str, str], size: int = KIB) -> Request:
    headers = {**credentials, "Content-Type": "text/plain", "ibm-mq-rest-csrf-token": "x"}
    return Request(path, text_body(size), headers)


def send_rate(server: Broker, path: str, connections: int) -> float:
    """After a second's warm-up. Checks that every confirmed message is on the queue."""
    request = send_request(path, server.headers)
    warm_up = load(server.port, request, connections, seconds=1)
    result = load(server.port, request, connections)
    if server.depth("q") < warm_up.count + result.count:
        raise RuntimeError("confirmed messages are missing")
    return result.per_second


def floor_rate(mode: str, connections: int) -> float:
    request = send_request(NATIVE, {"Authorization": "Basic " + "x" * 68})
    with floor(mode) as port:
        load(port, request, connections, seconds=1)
        return load(port, request, connections).per_second


def sends() -> None:
    for connections in (64, 1):
        rates: dict[str, list[float]] = defaultdict(list)
        for _ in range(ROUNDS):
            for mode in ("inline", "thread"):
                rates[f"Floor, {mode}"].append(floor_rate(mode, connections))
            for name, path in (("Native API", NATIVE), ("IBM MQ API", IBM)):
                with broker("q") as server:
                    rates[name].append(send_rate(server, path, connections))
        limit = max(median(rates["Floor, inline"]), median(rates["Floor, thread"]))
        print_table(
            f"Sends of 1 KiB on {connections} connection{'s' * (connections > 1)}",
            ["Server", "Messages a second", "Of the better floor"],
            [
                [name, spread(values), f"{median(values) / limit:.0%}"]
                for name, values in rates.items()
            ],
        )


def park_receivers(
    server: Broker, stack: ExitStack, queue: str, selector: Callable[[int], str]
) -> None:
    for number in range(WAITERS):
        body = json.dumps({"waitMs": 120_000, "selector": selector(number)})
        peer = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        peer.sendall(
            f"POST /v1/queues/{queue}/receive HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: {server.headers['Authorization']}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
    wait_for(lambda: server.call("GET", f"/v1/queues/{queue}")["receivers"] == WAITERS)


def waiters() -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    cases: dict[str, tuple[str, Callable[[int], str]] | None] = {
        "None": None,
        "On another queue": ("other", lambda _: ""),
        "On the same queue, each for a correlation id": (
            "q",
            lambda n: f"JMSCorrelationID = '{n}'",
        ),
        "On the same queue, each for a range": ("q", lambda n: f"amount BETWEEN {n} AND {n + 1}"),
    }
    rates: dict[str, list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for name, case in cases.items():
            with broker("q", "other") as server, ExitStack() as stack:
                if case:
                    park_receivers(server, stack, *case)
                rates[name].append(send_rate(server, NATIVE, 64))
    print_table(
        f"Sends of 1 KiB on 64 connections while {WAITERS:,} receivers wait",
        ["Waiting receivers", "Messages a second", "Of none"],
        [
            [name, spread(values), f"{median(values) / median(rates['None']):.0%}"]
            for name, values in rates.items()
        ],
    )
