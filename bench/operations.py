"""One run of each operation, on small and large inputs, to show where the gaps are."""

import json
from urllib.parse import quote

from backlog import DEPTH
from rig import (
    KIB,
    MIB,
    ROUNDS,
    Broker,
    Request,
    broker,
    load,
    print_table,
    spread,
    text_body,
    timed_ms,
)
from sends import IBM, NATIVE, send_request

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


def row(name: str, per_second: float, size: int) -> list[str]:
    return [name, f"{per_second:,.0f}", f"{per_second * size / MIB:,.0f}"]


def sizes() -> None:
    rows = []
    for size, connections in ((100, 64), (64 * KIB, 16), (10 * MIB, 2)):
        with broker("q") as server:
            result = load(server.port, send_request(NATIVE, server.headers, size), connections)
            rows.append(row(f"{size:,} bytes, {connections} connections", result.per_second, size))
    with broker("q") as server:
        result = load(server.tls_port, send_request(NATIVE, server.headers), 64, scheme="https")
        rows.append(row("1 KiB over TLS, 64 connections", result.per_second, KIB))
    with broker("q") as server:
        batch = json.dumps({"messages": [{"body": text_body(KIB)} for _ in range(100)]})
        result = load(server.port, Request("/v1/queues/q/batch", batch, server.headers), 4)
        rows.append(row("Batches of 100 of 1 KiB, 4 connections", result.per_second * 100, KIB))
    print_table("Other sends", ["Send", "Messages a second", "MiB a second"], rows)


def receives() -> None:
    rows = []
    with broker("q") as server:
        csrf = {"ibm-mq-rest-csrf-token": "x"}
        cases = [
            (
                "Native, 100 at a time, 4 connections",
                4,
                receive_and_ack(server, 100),
            ),
            (
                "Native, 1 at a time, 64 connections",
                64,
                receive_and_ack(server, 1),
            ),
            ("IBM MQ, 64 connections", 64, Request(IBM, "", {**server.headers, **csrf}, "DELETE")),
        ]
        for name, connections, request in cases:
            server.fill("q", 2 * DEPTH - server.depth("q"))
            before = server.depth("q")
            result = load(server.port, request, connections, seconds=2)
            seconds = result.count / result.per_second
            rows.append(row(name, (before - server.depth("q")) / seconds, KIB))
    print_table(
        "Receiving and acknowledging 1 KiB from a backlog",
        ["Receive", "Messages a second", "MiB a second"],
        rows,
    )


def searches() -> None:
    last = DEPTH - 1
    queries = {
        "The first page of 100": "limit=100",
        "By correlation id": f"correlationId=order-{last}",
        "By a property": "selector=" + quote(f"amount = {last}"),
        "By body text": "contains=no-such-text",
    }
    with broker("q") as server:
        server.fill(
            "q", DEPTH, lambda n: {"correlationId": f"order-{n}", "properties": {"amount": n}}
        )
        rows = []
        for name, query in queries.items():
            path = f"/v1/queues/q/messages?{query}"
            times = [timed_ms(lambda path=path: server.call("GET", path)) for _ in range(ROUNDS)]
            rows.append([name, spread(times)])
    print_table(f"Looking through {DEPTH:,} messages of 1 KiB", ["Search", "Milliseconds"], rows)
