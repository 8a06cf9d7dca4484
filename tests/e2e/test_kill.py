"""kill -9, again and again, while clients send and receive through both APIs.

This finds what a dead process can lose. What only a power cut can lose is the simulator's job.
"""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import requests

from harness import wait_until

ROUNDS = 100
CSRF = {"ibm-mq-rest-csrf-token": ""}


def body_of(number):
    return f"{number}:" + chr(ord("a") + number % 26) * (number * 577 % 9000)


class Ledger:
    """What the clients were told. Each method is one step of a client."""

    def __init__(self, queue):
        self.native = f"/v1/queues/{queue}"
        self.ibm = f"/ibmmq/rest/v3/messaging/qmgr/default/queue/{queue}/message"
        self.numbers = count()
        self.confirmed = set()
        self.batches = []
        self.delivered = set()
        self.acknowledged = set()
        self.end_round()

    def end_round(self):
        """Within a round the clients race to record, so deliveries are judged by earlier ones."""
        self.delivered_earlier = set(self.delivered)
        self.acknowledged_earlier = set(self.acknowledged)

    def send(self, client):
        number = next(self.numbers)
        if number % 2:
            url, headers = f"{self.native}/messages", {}
        else:
            url, headers = self.ibm, CSRF
        reply = client.post(url, body_of(number), headers={"Content-Type": "text/plain", **headers})
        assert reply.status_code == 201, reply.text
        self.confirmed.add(number)

    def send_batch(self, client):
        numbers = [next(self.numbers) for _ in range(5)]
        self.batches.append(numbers)
        messages = [{"body": body_of(number)} for number in numbers]
        reply = client.post(f"{self.native}/batch", json={"messages": messages})
        assert reply.status_code == 201, reply.text
        self.confirmed.update(numbers)

    def note_delivery(self, body, redelivered):
        number = int(body.partition(":")[0])
        assert body == body_of(number)
        assert number not in self.acknowledged_earlier, "an acknowledged message came back"
        assert redelivered or number not in self.delivered_earlier, "a repeat is not marked"
        self.delivered.add(number)
        return number

    def receive(self, client, lease_ms=300):
        request = {"max": 20, "waitMs": 20, "leaseMs": lease_ms}
        reply = client.post(f"{self.native}/receive", json=request)
        assert reply.status_code == 200, reply.text
        taken = {
            message["receipt"]: self.note_delivery(message["body"], message["redelivered"])
            for message in reply.json()["messages"]
        }
        if not taken:
            return
        reply = client.post(f"{self.native}/ack", json={"receipts": list(taken)})
        assert reply.status_code == 200, reply.text
        stale = reply.json()["stale"]
        self.acknowledged.update(n for receipt, n in taken.items() if receipt not in stale)


def run_until_killed(step, client):
    try:
        while True:
            step(client)
    except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
        pass


def test_100_kills_lose_no_message_and_revive_no_acknowledged_one(start_server):
    server = start_server()
    queue = server.add_queue(retry={"maxCrashes": None})
    ledger = Ledger(queue)
    chance = random.Random(1)
    steps = [ledger.send, ledger.send, ledger.send_batch, ledger.receive, ledger.receive]
    clients = [server.client() for _ in steps]

    with ThreadPoolExecutor(len(steps)) as pool:
        for _ in range(ROUNDS):
            goal = len(ledger.confirmed) + chance.randrange(10, 150)
            running = [
                pool.submit(run_until_killed, *pair) for pair in zip(steps, clients, strict=True)
            ]
            try:
                wait_until(
                    lambda goal=goal, running=running: (
                        len(ledger.confirmed) >= goal or any(client.done() for client in running)
                    )
                )
            finally:
                server.kill()
            for client in running:
                client.result()
            ledger.end_round()
            server.start()

    acknowledged_under_fire = len(ledger.acknowledged)
    while server.admin.get(ledger.native).json()["depth"] > 0:
        ledger.receive(server.admin, lease_ms=60_000)

    assert acknowledged_under_fire > 1000
    assert ledger.confirmed <= ledger.delivered
    for numbers in ledger.batches:
        assert len(ledger.delivered.intersection(numbers)) in (0, len(numbers))
