"""A scrape of many queues, and how long it keeps other calls waiting."""

import http.client
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from rig import Broker, broker, print_table, spread, timed_ms

PIPELINED = 100


def create_queues(server: Broker, numbers: range) -> None:
    tail = (
        f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: {server.headers['Authorization']}\r\n\r\n"
    )

    def create(some: range) -> None:
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            connection.sendall("".join(f"PUT /v1/queues/orders.{n} {tail}" for n in some).encode())
            connection.shutdown(socket.SHUT_WR)
            replies = connection.makefile("rb").read()
        if replies.count(b"HTTP/1.1 201") != len(some):
            raise RuntimeError(replies[-500:])

    parts = (numbers[at : at + PIPELINED] for at in range(0, len(numbers), PIPELINED))
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(create, parts))


def scrape(server: Broker) -> int:
    """Returns its size."""
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", "/metrics", headers=server.headers)
        reply = connection.getresponse()
        if reply.status != 200:
            raise RuntimeError(reply.read())
        return sum(map(len, iter(lambda: reply.read(65536), b"")))


def scrape_beside_calls(server: Broker) -> tuple[float, float]:
    """The milliseconds of a scrape, and of the slowest health check meanwhile."""
    with ThreadPoolExecutor(1) as pool:
        scraping = pool.submit(timed_ms, lambda: scrape(server))
        slowest = 0.0
        while not scraping.done():
            slowest = max(slowest, timed_ms(lambda: server.call("GET", "/healthz")))
        return scraping.result(), slowest


def metrics() -> None:
    rows = []
    with broker() as server:
        server.call("GET", "/v1/queues")  # The password is hashed once.
        for numbers in (range(10_000), range(10_000, 99_900)):  # Nearly the most there can be.
            create_queues(server, numbers)
            size = f"{scrape(server) / 2**20:.0f}"
            scrapes, slowest = zip(*(scrape_beside_calls(server) for _ in range(5)), strict=True)
            rows.append((f"{numbers.stop:,}", size, spread(scrapes), spread(slowest)))
    columns = ("Queues", "MiB of text", "Scrape, ms", "Slowest other call, ms")
    print_table("Scraping /metrics", columns, rows)
