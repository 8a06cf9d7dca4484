"""Publishing to durable subscriptions: the rate of copies, and what the journal takes for them."""

import re
from pathlib import Path
from statistics import median

from rig import KIB, ROUNDS, Broker, Request, broker, load, print_table, spread, text_body

SUBSCRIPTIONS = 100
TOPIC = "/v1/topics/prices"


def subscribe(server: Broker, count: int) -> list[str]:
    """The subscriptions' queues."""
    made = (
        server.call("PUT", f"/v1/subscriptions/s{number}", {"topic": "prices"})
        for number in range(count)
    )
    return [subscription["queue"] for subscription in made]


def publish_for_a_second(connections: int) -> tuple[float, float]:
    """The copies a second, and the p99 of a publication."""
    with broker() as server:
        queues = subscribe(server, SUBSCRIPTIONS)
        headers = {**server.headers, "Content-Type": "text/plain"}
        request = Request(f"{TOPIC}/messages", text_body(KIB), headers)
        result = load(server.port, request, connections, seconds=1)
        if min(map(server.depth, queues)) < result.count:
            raise RuntimeError("confirmed copies are missing")
        return result.per_second * SUBSCRIPTIONS, result.p99_ms


def journal_contents(directory: Path) -> bytes:
    return b"".join(path.read_bytes() for path in sorted(directory.rglob("*")) if path.is_file())


def written_bytes(contents: bytes) -> int:
    """Segments are filled with zeros ahead of use, and batches are padded with them."""
    return len(re.sub(rb"\0{64,}", b"", contents))


def cost_of_a_publication(subscriptions: int) -> list[object]:
    """Reads the files, to count the bytes that were added and how often each body is there."""
    bodies = [text_body(KIB) for _ in range(200)]
    with broker() as server:
        subscribe(server, subscriptions)
        before = written_bytes(journal_contents(server.directory / "data"))
        server.call("POST", f"{TOPIC}/batch", {"messages": [{"body": body} for body in bodies]})
        contents = journal_contents(server.directory / "data")
    added = (written_bytes(contents) - before) / len(bodies)
    return [subscriptions, f"{added:,.0f}", max(contents.count(b.encode()) for b in bodies)]


def topics() -> None:
    rows = []
    for connections in (64, 1):
        rates, p99s = zip(*(publish_for_a_second(connections) for _ in range(ROUNDS)), strict=True)
        rows.append([connections, spread(rates), f"{median(p99s):.2f}"])
    print_table(
        f"Publishing 1 KiB to {SUBSCRIPTIONS} durable subscriptions",
        ["Connections", "Copies a second", "p99 of a publication, ms"],
        rows,
    )
    print_table(
        "The journal for each publication of 1 KiB",
        ["Subscriptions", "Bytes written", "Times that the body is written"],
        [cost_of_a_publication(count) for count in (1, 10, SUBSCRIPTIONS)],
    )
