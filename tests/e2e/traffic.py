"""Clients of every node of a cluster, which carry on through its faults and keep a history.

Keyed sends go to an ordered queue. Batches go to a second, from which transactions take them and
send to a third. Receivers acknowledge what is in the first and the third.
"""

import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import cycle
from types import SimpleNamespace
from typing import Any, Self

from requests import Response

from amqp_peer import ACCEPTED, Link, Peer, content, make
from cluster import Cluster
from harness import Client, Server, unique_name, wait_until
from history import History, Message, Outcome, RefusedError

QUEUES = ORDERED, WORK, RESULTS = "ordered", "work", "results"
# Nothing is ever given up on, and what a lost reply has leased soon comes back.
POLICY = {
    "leaseMs": 1000,
    "retry": {"intervalMs": 1, "multiplier": 1, "maxRetries": None, "maxCrashes": None},
}
PAUSE_SECONDS = 0.03
# What a fault may do to a client.
SETBACKS = (OSError, EOFError, RefusedError)

# What the bodies of each kind of send begin with.
KEYED, BATCH, TRANSACTION = "<keyed>", "<batch>", "<transaction>"

# A client's life until its first error. It yields after each step, whether that did something.
Role = Callable[[History, Client], Iterator[bool]]


def confirmed(reply: Response) -> Any:
    """The JSON of a success. No fault excuses any refusal but a 503 that says when to retry."""
    if reply.ok:
        return reply.json()
    assert reply.status_code == 503, reply.text
    assert int(reply.headers["Retry-After"]) > 0
    raise (ConnectionError if reply.json()["code"] == "outcome-unknown" else RefusedError)(
        reply.text
    )


class WaryPeer(Peer):
    """It gives up as soon as the server ends anything."""

    def read_frame(self) -> SimpleNamespace:
        frame = super().read_frame()
        if frame.kind in ("detach", "end", "close") or (frame.kind == "outcome" and frame.code):
            raise ConnectionError(frame)
        return frame

    def close(self) -> None:
        self.socket.close()


def accepted(state: SimpleNamespace, kind: str = "accepted") -> SimpleNamespace:
    if state.kind != kind:
        raise RefusedError(state)
    return state


def send_in_line(history: History, send: Callable[[str, str], object]) -> Iterator[bool]:
    """It goes on with its keys after a refusal, or a send of unknown outcome."""
    last: dict[str, Message] = {}
    for key in cycle([unique_name("key") for _ in range(4)]):
        message = history.issue(KEYED, last.get(key))
        with suppress(*SETBACKS), history.operation([message]):
            send(key, message.body)
            last[key] = message
        yield last.get(key) is message


def http_sender(history: History, client: Client) -> Iterator[bool]:
    def send(key: str, body: str) -> None:
        headers = {"Content-Type": "text/plain", "Holdfast-Key": key}
        confirmed(client.post(f"/v1/queues/{ORDERED}/messages", data=body, headers=headers))

    yield from send_in_line(history, send)


def amqp_sender(history: History, client: Client) -> Iterator[bool]:
    link: Link | None = None

    def send(key: str, body: str) -> None:
        nonlocal link
        try:
            link = link or connections.enter_context(closing(WaryPeer(client))).open().sender(
                ORDERED
            )
            accepted(link.send(body, group_id=key))
        except SETBACKS:
            connections.close()
            link = None
            raise

    with ExitStack() as connections:
        yield from send_in_line(history, send)


def batch_sender(history: History, client: Client) -> Iterator[bool]:
    while True:
        messages = [history.issue(BATCH) for _ in range(3)]
        batch = {"messages": [{"body": each.body} for each in messages]}
        with history.operation(messages):
            confirmed(client.post(f"/v1/queues/{WORK}/batch", json=batch))
        yield True


def worker(history: History, client: Client) -> Iterator[bool]:
    """Takes a message and sends two, in one transaction."""
    with closing(WaryPeer(client)) as peer:
        coordinator = peer.open().coordinator()
        source, target = peer.receiver(WORK), peer.sender(RESULTS)
        while True:
            asked_at = time.monotonic()
            source.give_credit(1)
            while not peer.has_seen("transfer"):
                if peer.is_silent(PAUSE_SECONDS):
                    yield False
                else:
                    peer.early.append(peer.read_frame())
            transfer = source.receive()
            taken = history.delivered(transfer.message.body, asked_at)
            results = [history.issue(TRANSACTION) for _ in range(2)]
            with history.operation(results, [taken]) as operation:
                operation.outcome = Outcome.FAILED  # Until it asks to commit.
                name = accepted(coordinator.send(make("declare")), "declared").id
                source.settle(transfer, make("transactional", id=name, outcome=ACCEPTED))
                for result in results:
                    target.transfer(content(result.body), state=make("transactional", id=name))
                operation.outcome = Outcome.UNKNOWN
                accepted(coordinator.send(make("discharge", id=name)))
            peer.early.clear()
            yield True


def consume(history: History, client: Client, queue: str, **fields: Any) -> bool:
    """Receives, and acknowledges. Returns whether there was anything."""
    asked_at = time.monotonic()
    got = confirmed(client.post(f"/v1/queues/{queue}/receive", json=fields))["messages"]
    held = {each["receipt"]: history.delivered(each["body"], asked_at) for each in got}
    if not held:
        return False
    with ExitStack() as stack:
        operations = {
            receipt: stack.enter_context(history.operation(acknowledges=[message]))
            for receipt, message in held.items()
        }
        reply = client.post(f"/v1/queues/{queue}/ack", json={"receipts": list(held)})
        for receipt in confirmed(reply)["stale"]:
            operations[receipt].outcome = Outcome.FAILED
    return True


def drain(history: History, client: Client, queues: Sequence[str]) -> bool:
    """Consumes what is ready. Returns whether the queues are then empty."""
    with suppress(*SETBACKS):
        for queue in queues:
            while consume(history, client, queue, max=1000, leaseMs=10_000):
                pass
        return not any(confirmed(client.get(f"/v1/queues/{queue}"))["depth"] for queue in queues)
    return False


def receiver(history: History, client: Client) -> Iterator[bool]:
    for queue in cycle([ORDERED, RESULTS]):
        yield consume(history, client, queue, max=20, waitMs=20)


ROLES: list[Role] = [http_sender, amqp_sender, batch_sender, worker, receiver]


class Traffic:
    """Each role on each node. At the end it drains the queues, and judges the history."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.history = History()
        self._steps: Counter[tuple[Server, Role]] = Counter()
        self._errors: list[str] = []
        self._ending = threading.Event()
        self._threads = [
            threading.Thread(target=self._play, args=(node, role), daemon=True)
            for node in cluster.nodes
            for role in ROLES
        ]

    def __enter__(self) -> Self:
        for queue in QUEUES:
            policy = {**POLICY, "order": "key" if queue == ORDERED else "none"}
            admin = self.cluster.running()[0].admin
            wait_until(lambda: admin.put(f"/v1/queues/{queue}", json=policy).ok)  # noqa: B023
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self._ending.set()
        if failure:
            return
        for thread in self._threads:
            thread.join()
        assert not self._errors, self._errors[0]
        wait_until(lambda: drain(self.history, self.cluster.running()[0].admin, QUEUES))
        violations = self.history.violations()
        assert not violations, "\n".join(violations[:20])

    def flow(self, *nodes: Server, steps: int = 3) -> None:
        """Waits until each client of the nodes, by default of all that run, has made headway."""
        parts = [(node, role) for node in nodes or self.cluster.running() for role in ROLES]
        goals = {part: self._steps[part] + steps for part in parts}

        def behind() -> list[str]:
            assert not self._errors, self._errors[0]
            late = (part for part in parts if self._steps[part] < goals[part])
            return [f"{role.__name__} of {node.url}" for node, role in late]

        with suppress(AssertionError):
            wait_until(lambda: not behind())
        assert not behind()

    def _play(self, node: Server, role: Role) -> None:
        with Client(node, node.admin.auth) as client:
            while not self._ending.wait(5 * PAUSE_SECONDS):
                try:
                    with closing(role(self.history, client)) as steps:
                        for did_something in steps:
                            self._steps[node, role] += did_something
                            if self._ending.wait(PAUSE_SECONDS):
                                return
                except SETBACKS:
                    continue
                except Exception:
                    return self._errors.append(f"{node.url}: {traceback.format_exc()}")
