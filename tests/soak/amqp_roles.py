"""AMQP clients."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

from amqp_peer import ACCEPTED, RELEASED, Link, Peer, content, make
from ledger import Copy
from stage import ROUTES, SHARED_QUEUES, Stage
from vendor_roles import vanish


@contextmanager
def connected(stage: Stage) -> Iterator[Peer]:
    peer = Peer(stage.server.admin, tls=random.random() < 0.5)
    try:
        yield peer.open()
    finally:
        vanish(peer.socket)


def fetch(stage: Stage, link: Link, queue: str) -> list[tuple[SimpleNamespace, Copy]]:
    """Some of what is ready."""
    asked_at, transfers = time.monotonic(), []
    link.give_credit(5, drain=True)
    goal = link.count + 5
    while link.count < goal:
        frame = link.peer.early[0] if link.peer.early else link.peer.read_frame()
        if not link.peer.early:
            link.peer.early.append(frame)
        if frame.kind == "transfer":
            transfers.append(link.receive())
            continue
        link.peer.early.popleft()
        assert frame.kind not in ("detach", "end", "close"), frame
        if frame.kind == "flow" and frame.handle == link.attached.handle and frame.credit == 0:
            link.count = max(link.count, frame.count)
    return [
        (each, stage.ledger.delivered(queue, each.message.body.encode(), asked_at))
        for each in transfers
    ]


def declare(coordinator: Link) -> bytes:
    return coordinator.send(make("declare")).id


def amqp_client(stage: Stage) -> Iterator[None]:
    with connected(stage) as peer:
        senders = {destination: peer.sender(f"/{destination}") for destination in ROUTES}
        queue = random.choice(SHARED_QUEUES)
        receiver = peer.receiver(queue)
        while True:
            destination, bodies = random.choice(list(ROUTES)), stage.bodies(1)
            with stage.ledger.sending(ROUTES[destination], bodies):
                assert senders[destination].send(bodies[0].decode()).kind == "accepted"
            for transfer, copy in fetch(stage, receiver, queue):
                if random.random() < 0.1:
                    receiver.settle(transfer, random.choice([RELEASED, make("modified")]))
                    continue
                with stage.ledger.acknowledging([copy]):
                    receiver.settle(transfer, ACCEPTED)
                    peer.catch_up()
            yield


def amqp_worker(stage: Stage) -> Iterator[None]:
    """Takes orders and sends an invoice, in one transaction."""
    ledger = stage.ledger
    with connected(stage) as peer:
        coordinator, relay, receiver = (
            peer.coordinator(),
            peer.sender(None),
            peer.receiver("orders"),
        )
        while True:
            (invoice,), transaction = stage.bodies(1), declare(coordinator)
            orders = fetch(stage, receiver, "orders")
            for transfer, _ in orders:
                receiver.settle(transfer, make("transactional", id=transaction, outcome=ACCEPTED))
            within = make("transactional", id=transaction)
            relay.send(invoice.decode(), within, address="invoices")
            if random.random() < 0.2:
                ledger.forbid(["invoices"], invoice)
                coordinator.send(make("discharge", id=transaction, fail=True))
            else:
                taken = [copy for _, copy in orders]
                with ledger.acknowledging(taken), ledger.sending(["invoices"], [invoice]):
                    assert coordinator.send(make("discharge", id=transaction)).kind == "accepted"
            yield


def amqp_requester(stage: Stage) -> Iterator[None]:
    """Keeps its connection, and makes a temporary queue and links for each request."""
    with connected(stage) as peer:
        while True:
            replies = peer.receiver(None, credit=2, dynamic=True)
            sender = peer.sender(replies.attached.source.address)
            assert sender.send("reply" * random.randrange(20_000)).kind == "accepted"
            reply = replies.receive()
            if random.random() < 0.5:
                replies.settle(reply, ACCEPTED)
            for link in (sender, replies):
                link.detach()
            peer.early.clear()
            yield


def amqp_visitor(stage: Stage) -> Iterator[None]:
    """Goes away with deliveries, a transaction, a temporary queue, a subscription and half a
    message open: mostly without a word."""
    while True:
        with connected(stage) as peer:
            queue, (uncommitted,) = random.choice(SHARED_QUEUES), stage.bodies(1)
            fetch(stage, peer.receiver(queue), queue)
            replies = peer.receiver(None, credit=1, dynamic=True)
            sender = peer.sender(replies.attached.source.address)
            for _ in range(2):
                assert sender.send("reply").kind == "accepted"
            peer.receiver("/topics/events", credit=5)
            stage.ledger.forbid(["orders"], uncommitted)
            within = make("transactional", id=declare(peer.coordinator()))
            peer.sender("orders").send(uncommitted.decode(), within)
            sender.transfer(content("unfinished" * 10_000), more=True)
            if random.random() < 0.3:
                peer.close()
        yield
