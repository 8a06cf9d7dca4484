"""Clients of IBM's, Oracle's and SAP's APIs, and HTTP clients that vanish."""

import random
import socket
import ssl
import struct
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ibm_client import Manager, Mq
from native_roles import ARCHIVE_KEYS
from oracle import Oracle
from sap import JSON
from stage import ROUTES, SHARED_QUEUES, Stage, ok

# Large enough to be decoded, and encoded, off the event loop.
LARGE_STREAM = f"<stream>{'<item><type>int</type><value>7</value></item>' * 20_000}</stream>"


def ibm_client(stage: Stage) -> Iterator[None]:
    with stage.client() as client:
        while True:
            mq, (put, published) = Mq(client, random.choice(SHARED_QUEUES)), stage.bodies(2)
            with stage.ledger.sending([mq.queue], [put]):
                mq.put(put)
            with stage.ledger.sending(ROUTES["topics/events"], [published]):
                ok(Manager(client).publish("events", published.decode()))
            ok(random.choice([mq.browse, mq.messagelist])())
            Manager(client).run(f"DISPLAY QLOCAL('{mq.queue}') CURDEPTH")
            asked_at, taken = time.monotonic(), ok(mq.take(wait=50))
            if taken.status_code == 200:  # It has no acknowledgement, so a crash may undo it.
                stage.ledger.offer([stage.ledger.delivered(mq.queue, taken.content, asked_at)])
            yield


@contextmanager
def oracle_context(stage: Stage) -> Iterator[Oracle]:
    """It is left to time out."""
    oracle = Oracle(stage.server.admin, in_headers=random.random() < 0.5)
    with oracle.client:
        try:
            yield oracle
        finally:
            ok(oracle.post("/maxInactiveInterval", mii=1))


def oracle_worker(stage: Stage) -> Iterator[None]:
    """Takes an order and publishes an event, in one transaction."""
    ledger, places = stage.ledger, ROUTES["topics/events"]
    with oracle_context(stage) as oracle:
        session = oracle.session(transacted=True)
        consumer = session.consumer("/queues/orders")
        while True:
            (event,), asked_at = stage.bodies(1), time.monotonic()
            order = consumer.poll(timeout=50)
            taken = [ledger.delivered("orders", order.content, asked_at)] if order else []
            session.send("/topics/events", event, messageType="TEXT")
            if random.random() < 0.2:
                ledger.forbid(places, event)
                session.do("rollback")
            else:
                with ledger.acknowledging(taken), ledger.sending(places, [event]):
                    session.do("commit")
            yield


def oracle_requester(stage: Stage) -> Iterator[None]:
    """Keeps its context, and makes a connection and all within it for each request."""
    with oracle_context(stage) as oracle:
        while True:
            session = oracle.session()
            replies = session.temporary(random.choice(["temporaryQueues", "temporaryTopics"]))
            consumer = session.consumer(replies)
            session.send(replies, "reply")
            assert consumer.take().text == "reply"
            ok(oracle.delete(f"/connections/{session.connection}"))
            yield


def oracle_visitor(stage: Stage) -> Iterator[None]:
    """Goes away with a delivery, a transaction, a temporary queue and a subscription open."""
    while True:
        with oracle_context(stage) as oracle:
            session, (uncommitted,) = oracle.session(ackMode="client"), stage.bodies(1)
            session.consumer("/topics/events", selector="total > 50").poll()
            replies = session.temporary()
            for _ in range(2):
                xml = {"Content-Type": "application/xml"}
                session.send(replies, LARGE_STREAM, xml, messageType="STREAM")
            assert session.consumer(replies).take().text.count("<item>") == 20_000
            asked_at = time.monotonic()
            if invoice := session.consumer("/queues/invoices").poll(timeout=50):
                stage.ledger.delivered("invoices", invoice.content, asked_at)
            stage.ledger.forbid(["orders"], uncommitted)
            oracle.session(transacted=True).send("/queues/orders", uncommitted, messageType="TEXT")
        yield


def sap_operator(stage: Stage) -> Iterator[None]:
    """Finds a stray message, downloads it and moves it to where it belongs."""
    with stage.client() as client, closing(stage.server.client(user=None)) as sap:
        while True:
            grant = ok(client.post("/oauth/token", data={"grant_type": "client_credentials"}))
            sap.headers.update(JSON, Authorization=f"Bearer {grant.json()['access_token']}")
            strays = stage.bodies(1)
            with stage.ledger.sending(["orders"], strays):
                Mq(client, "held").put(strays[0])
            asked_at = time.monotonic()
            rows = ok(sap.get("/api/v1/MessagingQueues('held')/MessagingMessages")).json()
            key = f"jmsMessageId='{rows['d']['results'][0]['jmsMessageId']}',queueName='held'"
            body = ok(sap.get(f"/api/v1/MessagingMessages({key})/$value")).content
            stage.ledger.delivered("orders", body, asked_at)
            move = {"sourceQueue": "held", "targetQueue": "orders"}
            ok(sap.post("/api/v1/MoveMessagingMessages", json=move))
            ok(sap.post("/api/v1/RetryMessagingMessages", json={"queueName": "invoices"}))
            look = random.choice(["DataStoreEntries", "MessageProcessingLogs?$top=20", "Queues"])
            ok(sap.get(f"/api/v1/{look}"))
            yield


def vanish(connection: socket.socket) -> None:
    """With a reset or a plain close, by chance."""
    linger = struct.pack("ii", random.randrange(2), 0)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    connection.close()


def http_ghost(stage: Stage) -> Iterator[None]:
    """Hangs up in a handshake, a request, a wait or a download."""
    credentials = b64encode(f"admin:{stage.server.password}".encode()).decode()
    common = f"Host: localhost\r\nAuthorization: Basic {credentials}\r\nibm-mq-rest-csrf-token:\r\n"
    tls = ssl.create_default_context(cafile=stage.server.certificate)
    while True:
        entry = random.randrange(ARCHIVE_KEYS)
        zipped = f"Id='{entry}',DataStoreName='archive',IntegrationFlow='',Type=''"
        target, body = random.choice(
            [
                ("POST /v1/queues/void/receive", '{"waitMs": 300000}'),
                ("POST /v1/queues/orders/receive", '{"waitMs": 1000, "max": 5}'),
                ("POST /v1/queues/void/batch", '{"messages": [' + '{"body": "x"},' * 9000),
                (f"DELETE {Mq(stage.server.admin, 'void').path()}?wait=300000", ""),
                (f"GET /v1/stores/archive/entries/{entry}", ""),
                (f"GET /api/v1/DataStoreEntries({zipped})/$value", ""),
                ("GET /v1/messages?contains=none", ""),
            ]
        )
        request = f"{target} HTTP/1.1\r\n{common}Content-Length: {len(body)}\r\n\r\n{body}".encode()
        port = random.choice([stage.server.port, stage.server.https_port])
        connection = socket.create_connection(("127.0.0.1", port), timeout=60)
        if port == stage.server.https_port:
            if random.random() < 0.2:
                request = b"\x16\x03\x01\x02\x00\x01"
            else:
                connection = tls.wrap_socket(connection, server_hostname="localhost")
        connection.sendall(request[: random.choice([None, None, random.randrange(len(request))])])
        time.sleep(random.choice([0, 0.001, 0.02]))
        vanish(connection)
        yield
