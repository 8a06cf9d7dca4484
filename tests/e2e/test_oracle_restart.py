"""Oracle's API across a stop or a kill -9. Power cuts are the simulator's job."""

import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
import requests

from harness import Server
from native import answer, pages
from oracle import JSON, Oracle, failed, reply_on

KILLS = 15
WORKERS = 3


@pytest.mark.parametrize("end", [Server.stop, Server.kill])
def test_what_outlives_a_restart(start_server, end):
    server = start_server()
    oracle = Oracle(server.admin)
    queue, topic = oracle.add_destination(), oracle.add_destination("topics")
    session = oracle.session("id", ackMode="client")
    session.consumer(topic, subscriptionName="kept", selector="JMSPriority > 4").close()
    session.consumer(topic)
    temporaries = [session.temporary(each) for each in ("temporaryQueues", "temporaryTopics")]
    for destination in (topic, queue, *temporaries):
        session.send(destination, "before", priority=5, deliveryMode="non_persistent")
    session.consumer(queue).take()
    oracle.session(transacted=True).send(queue, "never committed")

    end(server)
    server.start()

    failed(oracle.delete(f"/sessions/{session.name}"), 404, "sessionNotFound", "it is new")
    session = oracle.session("id")
    for temporary in temporaries:
        failed(session.post(temporary), 400, "destinationParameterNotFound")
    assert len(answer(server.admin.get("/v1/queues"))["queues"]) == 2  # With the subscription's.
    [listed] = oracle.get("/subscriptions", headers=JSON).json()["items"]
    assert (listed["name"], listed["selector"]) == ("kept", "JMSPriority > 4")
    session.send(topic, "not selected")
    session.send(topic, "after", priority=5)
    assert session.consumer("", subscriptionName="kept").drain() == ["before", "after"]
    assert oracle.backlog(queue) == 1
    again = session.consumer(queue).take()
    assert (again.text, again.headers["X-OC-REDELIVERED"]) == ("before", "true")


def test_stopping_answers_a_waiting_receive(start_server):
    server = start_server()
    oracle = Oracle(server.admin)
    waiting = oracle.session().consumer(oracle.add_destination()).start_waiting()
    server.signal(signal.SIGTERM)
    assert reply_on(waiting).headers["X-OC-NULL"] == "true"
    server.wait(0)


class Relay:
    """Each transaction takes an order, and sends an invoice to a queue and a notice to a topic."""

    def __init__(self, server):
        self.server = server
        oracle = Oracle(server.admin)
        self.orders = f"/queues/{server.add_queue(retry={'maxCrashes': None, 'intervalMs': 1})}"
        self.invoices, self.topic = oracle.add_destination(), oracle.add_destination("topics")
        reply = server.admin.put("/v1/subscriptions/s", json={"topic": self.topic.split("/")[2]})
        self.notices = f"/queues/{answer(reply, 201)['queue']}"
        self.ordered = [str(number) for number in range(1000)]
        oracle.native(self.orders).send_all(
            [{"body": "", "correlationId": each} for each in self.ordered]
        )
        self.confirmed = []

    def work(self, kill_at, commits, chance):
        """Whoever sends commit number kill_at kills the server, and reads no answer."""
        oracle = Oracle(self.server.admin)
        try:
            session = oracle.session(transacted=True)
            consumer = session.consumer(self.orders)
            while True:
                order = consumer.take().headers["X-OC-CORRELATION-ID"]
                session.send(self.invoices, bytes(chance.choice([1, 20_000])), correlationId=order)
                session.send(self.topic, correlationId=order)
                if next(commits) == kill_at:
                    with oracle.start_post(f"/sessions/{session.name}/state?action=commit"):
                        time.sleep(chance.uniform(0, 0.002))
                        self.server.signal(signal.SIGKILL)
                    return
                session.do("commit")
                self.confirmed.append(order)
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            pass

    def orders_in(self, destination):
        queue = Oracle(self.server.admin).native(destination)
        found = pages(queue.client, f"{queue.path}/messages", "messages", limit=1000)
        return Counter(message["correlationId"] for page in found for message in page)


def test_a_kill_around_a_commit_leaves_all_of_it_or_none(start_server):
    server = start_server()
    relay = Relay(server)
    chance = random.Random(3)
    with ThreadPoolExecutor(WORKERS) as pool:
        for _ in range(KILLS):
            arguments = chance.randrange(3, 12), count()
            chances = [random.Random(chance.random()) for _ in range(WORKERS)]
            for worker in [pool.submit(relay.work, *arguments, each) for each in chances]:
                worker.result()
            server.wait(-signal.SIGKILL)
            server.start()

    invoices = relay.orders_in(relay.invoices)
    assert invoices == relay.orders_in(relay.notices)
    assert invoices + relay.orders_in(relay.orders) == Counter(relay.ordered)
    assert len(relay.confirmed) >= KILLS
    assert Counter(relay.confirmed) <= invoices
