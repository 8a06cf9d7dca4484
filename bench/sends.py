"""Durable sends over HTTP, alone and beside waiting receivers."""

import json
import resource
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from statistics import median

from rig import (
    KIB,
    Broker,
    Load,
    Request,
    broker,
    load,
    print_table,
    spread,
    text_body,
    wait_for,
)

NATIVE = "/v1/queues/q/messages"
IBM = "/ibmmq/rest/v3/messaging/qmgr/default/queue/q/message"
WAITERS = 5000
RACE_ROUNDS = 15


def send_request(path: str, credentials: dict[str, str]) -> Request:
    headers = {**credentials, "Content-Type": "text/plain", "ibm-mq-rest-csrf-token": "x"}
    return Request(path, text_body(KIB), headers)


def send_for_a_second(server: Broker, path: str, connections: int) -> Load:
    before = server.depth("q")
    result = load(server.port, send_request(path, server.headers), connections, seconds=1)
    if server.depth("q") < before + result.count:
        raise RuntimeError("confirmed messages are missing")
    return result


def race(title: str, runners: Mapping[str, Callable[[], Load]]) -> None:
    """Runs each in turn, many times, so that a machine's slow spells touch all alike.

    A ratio is the median, over the rounds, of a rate to that of the first runner.
    """
    rounds = [[run() for run in runners.values()] for _ in range(1 + RACE_ROUNDS)][1:]
    bases = [loads[0].per_second for loads in rounds]
    rows = []
    for name, loads in zip(runners, zip(*rounds, strict=True), strict=True):
        rates = [one.per_second for one in loads]
        ratio = median(rate / base for rate, base in zip(rates, bases, strict=True))
        p99_ms = median(one.p99_ms for one in loads)
        rows.append([name, spread(rates), f"{ratio:.0%}", f"{p99_ms:.2f}"])
    print_table(title, ["Case", "Messages a second", "Ratio", "p99, ms"], rows)


def send_beside_receivers(server: Broker, count: int, queue: str, selector: str) -> Load:
    """Each receiver has selector with its own number in it."""
    server.call("DELETE", "/v1/queues/q?force=true")
    server.call("PUT", "/v1/queues/q")
    with ExitStack() as stack:
        for number in range(count):
            body = json.dumps({"waitMs": 60_000, "selector": selector.format(number)})
            peer = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            peer.sendall(
                f"POST /v1/queues/{queue}/receive HTTP/1.1\r\nHost: localhost\r\n"
                f"Authorization: {server.headers['Authorization']}\r\n"
                f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
        wait_for(lambda: server.call("GET", f"/v1/queues/{queue}")["receivers"] == count)
        time.sleep(0.3)  # The deleted queue's space is given back meanwhile.
        return send_for_a_second(server, NATIVE, 64)


def waiters() -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    cases = {
        "None waiting": (0, "q", ""),
        "On another queue": (WAITERS, "other", ""),
        "On the same queue, each for a correlation id": (WAITERS, "q", "JMSCorrelationID = '{0}'"),
        "On the same queue, each for a range": (WAITERS, "q", "amount BETWEEN {0} AND {0}.5"),
    }
    with broker("q", "other") as server:
        runners = {
            name: partial(send_beside_receivers, server, *case) for name, case in cases.items()
        }
        race(f"Sends of 1 KiB on 64 connections while {WAITERS:,} receivers wait", runners)
