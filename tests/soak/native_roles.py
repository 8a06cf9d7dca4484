"""Clients of the native API and of the command line."""

import json
import random
import secrets
import time
from collections.abc import Iterator
from typing import Any

from harness import Client, holdfast
from ledger import Copy
from receiver import HANG_UP, Reply, Request
from stage import ROUTES, SHARED_QUEUES, Stage, ok

PARK_ONE_IN = 10_000
ARCHIVE_KEYS = 100
TEXT = {"Content-Type": "text/plain"}


def drafts(bodies: list[bytes]) -> dict[str, Any]:
    messages = [
        {
            "body": body.decode(),
            "key": f"customer-{random.randrange(1000)}",
            "properties": {"total": random.randrange(100)},
            "idempotencyKey": secrets.token_hex(8),
            **random.choice([{}, {}, {"priority": 7}, {"delayMs": 50}, {"ttlMs": 86_400_000}]),
        }
        for body in bodies
    ]
    return {"messages": messages}


def receive(stage: Stage, client: Client, place: str, **fields: Any) -> dict[str, Copy]:
    """By receipt. place is such as queues/orders; a parked message counts for its origin."""
    asked_at, name = time.monotonic(), place.partition("/")[2]
    messages = ok(client.post(f"/v1/{place}/receive", json=fields)).json()["messages"]
    return {
        each["receipt"]: stage.ledger.delivered(
            each.get("origin", name), each["body"].encode(), asked_at
        )
        for each in messages
    }


def acknowledge(stage: Stage, client: Client, place: str, held: dict[str, Copy]) -> None:
    if held:
        stage.ledger.offer(held.values())
        reply = ok(client.post(f"/v1/{place}/ack", json={"receipts": list(held)}))
        stale = set(reply.json()["stale"])
        stage.ledger.retract(held[receipt] for receipt in stale)
        stage.ledger.settle(copy for receipt, copy in held.items() if receipt not in stale)


def native_sender(stage: Stage) -> Iterator[None]:
    with stage.client() as client:
        while True:
            destination, bodies = random.choice(list(ROUTES)), stage.bodies(random.choice([1, 5]))
            url = f"{stage.url()}/v1/{destination}"
            with stage.ledger.sending(ROUTES[destination], bodies):
                if len(bodies) == 1:
                    ok(client.post(f"{url}/messages", data=bodies[0], headers=TEXT))
                else:
                    ok(client.post(f"{url}/batch", json=drafts(bodies)))
            yield


def native_receiver(stage: Stage) -> Iterator[None]:
    with stage.client() as client:
        while True:
            place = f"queues/{random.choice(SHARED_QUEUES)}"
            selector = random.choice([{}, {"selector": f"total > {random.random() * 100}"}])
            held = receive(stage, client, place, max=10, waitMs=50, **selector)
            verb = random.choice(["ack"] * 7 + ["nack", "extend", "let it lapse"])
            if held and verb in ("nack", "extend"):
                more = {"error": "not now"} if verb == "nack" else {"leaseMs": 5000}
                ok(client.post(f"/v1/{place}/{verb}", json={"receipts": list(held), **more}))
            if verb in ("ack", "extend"):
                acknowledge(stage, client, place, held)
            yield


def bulk_sender(stage: Stage) -> Iterator[None]:
    with stage.client() as client:
        while True:
            bodies = stage.bodies(250)
            with stage.ledger.sending(["bulk"], bodies):
                ok(client.post("/v1/queues/bulk/batch", json=drafts(bodies)))
            yield


def bulk_receiver(stage: Stage) -> Iterator[None]:
    """What it parks stays to the end, strewn over all that the journal has ever held."""
    with stage.client() as client:
        while True:
            held = receive(stage, client, "queues/bulk", max=250, waitMs=500, leaseMs=3000)
            if held and stage.parked * PARK_ONE_IN < stage.ledger.issued:
                verdict = {"receipts": [held.popitem()[0]], "permanent": True, "error": "poison"}
                stage.parked += ok(client.post("/v1/queues/bulk/nack", json=verdict)).json()[
                    "count"
                ]
            acknowledge(stage, client, "queues/bulk", held)
            if len(held) != 1:  # Suspects come one at a time.
                yield


def sweeper(stage: Stage) -> Iterator[None]:
    """Takes what the other consumers have not got round to."""
    with stage.client() as client:
        while True:
            for place in (f"queues/{name}" for name in SHARED_QUEUES):
                while held := receive(stage, client, place, max=100):
                    acknowledge(stage, client, place, held)
            yield


def archivist(stage: Stage) -> Iterator[None]:
    """Downloads an entry of a store, and replaces it."""
    with stage.client() as client:
        while True:
            url = f"{stage.url()}/v1/stores/archive/entries/{random.randrange(ARCHIVE_KEYS)}"
            asked_at, old = time.monotonic(), []
            if (reply := client.get(url)).status_code != 404:
                old = [stage.ledger.delivered("archive", ok(reply).content, asked_at)]
            new = stage.bodies(1, largest=1 << 19)
            with stage.ledger.acknowledging(old), stage.ledger.sending(["archive"], new):
                ok(client.put(f"{url}?overwrite=true", data=new[0], headers=TEXT))
            yield


def administrator(stage: Stage) -> Iterator[None]:
    """Makes one of everything, uses it, and deletes it. A crash leaves the things behind."""
    with stage.client() as client:
        while True:
            name, password = f"passing{secrets.token_hex(4)}", secrets.token_urlsafe()
            things = {
                f"tenants/{name}": None,
                f"users/{name}": {"password": password, "roles": ["send"]},
                f"queues/{name}": {"expireAfterMs": 100, "order": "strict"},
                f"topics/{name}": None,
                f"subscriptions/{name}": {"topic": f"{name}/+", "selector": "total > 10"},
                f"listeners/{name}": {"topic": f"{name}/#", "to": {"queue": name}},
            }
            for path, fields in things.items():
                ok(client.put(f"/v1/{path}", json=fields))
            with Client(stage.server, (name, password)) as user:
                ok(user.post(f"/v1/topics/{name}%2Feu/batch", json=drafts([b"passing"] * 20)))
            for path in reversed(things):
                force = path.startswith(("queues", "topics", "subscriptions"))
                ok(client.delete(f"/v1/{path}", params={"force": "true"} if force else None))
            yield


def observer(stage: Stage) -> Iterator[None]:
    """Each look has a connection of its own."""
    looks = ["metrics", "console/", "v1/overview", "v1/alerts", "v1/audit", "v1/connections"]
    looks += ["v1/history", "v1/queues/parked/errors", "v1/messages?mentions=customer-17"]
    looks += ["v1/queues/parked/messages?bodies=true", "v1/stores/archive/entries?contains=none"]
    while True:
        with stage.client() as client:
            ok(client.get(f"{stage.url()}/{random.choice(looks)}"))
        yield


def command_line(stage: Stage) -> Iterator[None]:
    while True:
        env = {"HOLDFAST_URL": stage.url(), "HOLDFAST_DATA": str(stage.server.data)}
        bodies = stage.bodies(1)
        with stage.ledger.sending(["scripted"], bodies):
            holdfast("send", "scripted", env=env, input=bodies[0])
        # The command acknowledges before its output can be read here.
        waiting = [copy for copy in stage.ledger.owed() if copy[0] == "scripted"]
        asked_at, printed = time.monotonic(), None
        try:
            printed = holdfast(
                "receive", "scripted", "--count=all", "--lease=2s", "--json", env=env
            )
        finally:
            if not printed:
                stage.ledger.offer(waiting)
        for line in printed.stdout.splitlines():
            copy = stage.ledger.delivered("scripted", json.loads(line)["body"].encode(), asked_at)
            stage.ledger.offer([copy])
        yield


def answer_push(stage: Stage, request: Request) -> int | Reply:
    """The broker never says that it has heard the answer, so a push may always come again."""
    copy = stage.ledger.delivered("pushed", request.body, request.at)
    answer = random.choice([200] * 18 + [500, HANG_UP])
    if answer == 200:
        stage.ledger.offer([copy])
        stage.steps["push"] += 1
    return answer
