"""A server in one variation of the wide table, and the ways to time an operation on it."""

import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from driver import Endpoint, Option, Run, amqp, drive, fill, http
from metrics import create_queues
from oracle import Context
from rig import BUILD, KIB, MIB, OPTIONS, Broker, broker, cpu_seconds, exchange, wait_for_rest

SECONDS = 0.25
IN_FLIGHT_BYTES = 8 * MIB
STOCK_BYTES = 200 * MIB


@dataclass(frozen=True)
class Variation:
    size: int = KIB
    tls: bool = False
    queues: int = 1
    depth: int = 0
    sync_delay_ms: int = 0


class Stage:
    """Operations work on the queue "q". Sends go round all the queues, if there are many."""

    def __init__(self, server: Broker, variation: Variation) -> None:
        self.server, self.variation = server, variation
        self.size = variation.size
        self.seconds = SECONDS * OPTIONS.scale
        self.stock_count = min(60_000, STOCK_BYTES // self.size)
        self.target = "orders.{queue}" if variation.queues > 1 else "q"
        self.connection = server.connect(variation.tls)

    def few(self, usual: int, among: int = 1) -> int:
        """Fewer than usual, where bodies are so large that less in flight keeps the server busy."""
        return max(1, min(usual, max(2, IN_FLIGHT_BYTES // self.size) // among))

    def empty(self) -> None:
        if not self.variation.depth:
            self.server.call("POST", "/v1/queues/q/purge", {"all": True})

    def stock(self, count: int | None = None) -> int:
        """Sees that "q" has enough messages to work on. Returns how many it has."""
        wanted = max(count or self.stock_count, OPTIONS.scaled(self.variation.depth))
        if (lack := wanted - self.server.depth("q")) > 0:
            fill(self.server, "q", lack, self.size)
        return self.server.depth("q")

    def http(self, address: str, headers: Mapping[str, str] | None = None) -> Endpoint:
        return http(self.server, address, headers, self.variation.tls)

    def amqp(self, address: str) -> Endpoint:
        return amqp(self.server, address, self.variation.tls)

    def oracle(self) -> Context:
        self.connection.close()  # The server may have, if it has been idle for long.
        return Context(self.server, self.connection)

    def drive(self, to: Endpoint, **options: Option) -> Run:
        wait_for_rest(self.server.process.pid)
        return drive(to, **{"size": self.size, "seconds": self.seconds, **options})

    def send(self, to: Endpoint, connections: int = 64, window: int = 1, **options: Option) -> Run:
        producers = self.few(connections)
        options |= {"window": self.few(window, producers), "queues": self.variation.queues}
        self.empty()
        run = self.drive(to, producers=producers, **options)
        self.empty()
        return run

    def take(
        self, source: Endpoint, connections: int = 64, each: int = 1, **options: Option
    ) -> Run:
        consumers = self.few(connections)
        options = {"prefetch": self.few(each, consumers), "count": self.stock_count, **options}
        return self.drive(source, producers=0, consumers=consumers, **options)

    def fetch(
        self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> bytes:
        return exchange(self.connection, method, path, body, headers or self.server.headers)

    def cli(self, *words: str, given: bytes = b"") -> bytes:
        server = self.server
        url = f"https://127.0.0.1:{server.tls_port}"
        variables = {
            "HOLDFAST_URL": url if self.variation.tls else f"http://127.0.0.1:{server.port}",
            "HOLDFAST_PASSWORD": server.password,
            "HOLDFAST_CA": str(server.certificate),
        }
        command = [BUILD / "holdfast", *words]
        done = subprocess.run(command, input=given, env=variables, capture_output=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr.decode())
        return done.stdout

    def once(self, action: Callable[[], int]) -> Run:
        """action returns how many messages it dealt with."""
        pid = self.server.process.pid
        self.connection.close()
        self.fetch("GET", "/v1/queues/q")  # The handshake is not timed.
        wait_for_rest(pid)
        cpu_before, started = cpu_seconds(pid), time.perf_counter()
        count = action()
        if count == 0:
            raise RuntimeError("the operation has found no messages")
        return Run(count, time.perf_counter() - started, cpu_seconds(pid) - cpu_before)

    def repeat(self, action: Callable[[], int]) -> Run:
        def for_a_while() -> int:
            end, count = time.perf_counter() + self.seconds, action()
            while time.perf_counter() < end:
                count += action()
            return count

        return self.once(for_a_while)


@contextmanager
def staged(variation: Variation) -> Iterator[Stage]:
    with broker("q", "q.DLQ", "other", slow_disk=True) as server:
        if variation.queues > 1:
            create_queues(server, range(variation.queues))
        server.call("PUT", "/v1/topics/t")
        server.call("PUT", "/v1/subscriptions/s", {"topic": "t", "queue": "q"})
        stage = Stage(server, variation)
        if variation.depth:
            stage.stock()
        server.disk.delay(variation.sync_delay_ms)
        with closing(stage.connection):
            yield stage
