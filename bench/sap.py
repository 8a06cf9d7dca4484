"""SAP's listings on a deep queue, and what they cost another client meanwhile."""

import http.client
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from urllib.parse import quote

from backlog import DEPTH
from rig import ROUNDS, Broker, broker, print_table, spread, timed_ms

MESSAGES = "/api/v1/MessagingQueues('q')/MessagingMessages"
LOGS = "/api/v1/MessageProcessingLogs?$format=json"


def fetch(server: Broker, path: str, marker: bytes = b"", expected: int = 0) -> None:
    """Counts marker instead of parsing the reply, which would take longer than the server does."""
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", path, headers=server.headers)
        reply = connection.getresponse()
        body = reply.read()
    if reply.status != 200 or (marker and body.count(marker) != expected):
        raise RuntimeError(f"GET {path}: {body[:500]!r}")


def slowest_bystander_ms(server: Broker, listing: partial[None]) -> float:
    other = partial(fetch, server, "/v1/queues/other")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(listing)
        times = [timed_ms(other)]
        while not running.done():
            times.append(timed_ms(other))
        running.result()
    return max(times)


def sap() -> None:
    last = f"sender-{DEPTH - 1}"
    listings = {
        "The default list": (MESSAGES, 100),
        "10,000 rows": (f"{MESSAGES}?pageSize=10000", 10_000),
        "A filter that matches only the last": (f"{MESSAGES}?sender={last}", 1),
        "Logs, the newest 1,000": (LOGS, 1000),
        "Logs, with that filter": (f"{LOGS}&$filter=" + quote(f"Sender eq '{last}'"), 1),
    }
    rows = []
    with broker("q", "other") as server:
        server.fill("q", DEPTH, lambda n: {"properties": {"SAP_Sender": f"sender-{n}"}})
        for name, (path, count) in listings.items():
            listing = partial(fetch, server, path, b'"sender-', count)
            times = [timed_ms(listing) for _ in range(ROUNDS)]
            waits = [slowest_bystander_ms(server, listing) for _ in range(ROUNDS)]
            rows.append([name, spread(times), spread(waits)])
    print_table(
        f"SAP's API on {DEPTH:,} messages of 1 KiB",
        ["Listing", "Milliseconds", "Another client's slowest reply, ms"],
        rows,
    )
