"""The server, its destinations, and the threads on which clients act."""

import random
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from requests import Response

from harness import Client, Server
from ledger import Ledger

# Where a message that is sent to each destination comes to be consumed.
ROUTES = {
    "queues/orders": ["orders"],
    "queues/invoices": ["invoices"],
    "queues/inbox": ["orders"],
    "queues/bulk": ["bulk"],
    "topics/events": ["invoices", "pushed"],
}
SHARED_QUEUES = ["orders", "invoices"]  # Consumers of every kind compete for these.
MAX_BACKLOG = 3000


def ok(reply: Response) -> Response:
    assert reply.ok, f"{reply.request.method} {reply.url}: {reply.status_code} {reply.text}"
    return reply


class Stage:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.ledger = Ledger()
        self.steps: Counter[str] = Counter()
        self.parked = 0
        self.ending = threading.Event()
        self._life = 0
        self._up = threading.Event()

    def furnish(self, push_url: str) -> None:
        def put(path: str, **fields: Any) -> None:
            ok(self.server.admin.put(f"/v1/{path}", json=fields))

        patient = {"intervalMs": 20, "multiplier": 1, "maxRetries": None, "maxCrashes": None}
        policy = {"retry": patient, "leaseMs": 1000, "dedupWindowMs": 2000}
        policy["deadLetter"] = {"queue": "parked"}
        for name in ("parked", "void"):
            put(f"queues/{name}")
        for name in ("orders", "inbox", "bulk", "pushed", "held", "scripted"):
            put(f"queues/{name}", **policy)
        put("queues/invoices", **policy, order="key", compress=True, history="all")
        put("stores/archive")
        put("topics/events", dedupWindowMs=2000)
        put("subscriptions/billing", topic="events/#", queue="invoices")
        put("subscriptions/hooks", topic="events", queue="pushed")
        put("listeners/forward", queue="inbox", to={"queue": "orders"})
        put("listeners/hook", queue="pushed", url=push_url, secret="soak", maxConcurrency=4)
        self._up.set()

    def client(self) -> Client:
        return Client(self.server, ("admin", self.server.password))

    def url(self) -> str:
        return random.choice([self.server.url, self.server.https_url])

    def bodies(self, count: int, largest: int = 4096) -> list[bytes]:
        """Waits while consumers are behind, so that a backlog is not taken for a leak."""
        while self.ledger.backlog() > MAX_BACKLOG and not self.ending.wait(0.1):
            pass
        return [self.ledger.issue(random.randint(1, largest)) for _ in range(count)]

    def crash(self) -> None:
        self._up.clear()
        self._life += 1
        self.server.kill()
        self.server.start()
        self._life += 1
        self._up.set()

    def play(self, role: "Role", pause: float) -> None:
        """Until the end. A role begins again after a crash, and only a crash excuses an error."""
        while not self.ending.is_set():
            life = self._life
            if not self._up.wait(0.1):
                continue
            try:
                with closing(role(self)) as steps:
                    for _ in steps:
                        self.steps[role.__name__] += 1
                        if self.ending.wait(random.uniform(0, 2 * pause)) or life != self._life:
                            break
            except Exception:
                if life == self._life:
                    self.ledger.faults.append(f"{role.__name__}: {traceback.format_exc()}")
                    time.sleep(1)


# A client, which yields after each step.
Role = Callable[[Stage], Iterator[None]]
