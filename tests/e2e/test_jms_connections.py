"""Qpid JMS over TLS, and with its failover transport across restarts of the broker."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from harness import PATIENCE_SECONDS, unique_name, wait_until
from jms import TRANSACTED, Jms, at_each_prefetch, await_counts, rest, take, texts, throws
from native import Queue, crash


def failover_url(server):
    return f"failover:({server.amqp_url})?failover.maxReconnectDelay=50"


def test_tls_with_a_trusted_certificate(jms, server, orders, tmp_path):
    with throws("JMSException", "certification path"):
        jms.connect(url=server.amqps_url)

    path = tmp_path / "trust.p12"
    keytool = ["keytool", "-importcert", "-noprompt", "-storepass", "secret", "-keystore", path]
    subprocess.run([*keytool, "-file", server.certificate], check=True)
    trust = f"transport.trustStoreLocation={path}&transport.trustStorePassword=secret"
    session = jms.session(url=f"{server.amqps_url}?{trust}")
    session.send(orders, text := "x" * 100_000)
    assert texts(session.consumer(orders), 1) == [text]


@at_each_prefetch
def test_failover_carries_on_after_a_kill(jvm, start_server, prefetch):
    server = start_server()
    queue, target = Queue.new(server), Queue.new(server)
    url = failover_url(server)
    with closing(Jms(jvm, server, prefetch)) as jms:
        plain = jms.session(url=url, clientID="survivor")
        topic = plain.createTopic(unique_name("topic"))
        plain.createDurableConsumer(topic, "news").close()
        plain.send(topic, "published")
        producer = plain.producer(queue)
        producer.send(plain.text("before"))
        session = jms.session(TRANSACTED, url=url)
        consumer = session.consumer(queue)
        session.send(target, take(consumer))

        crash(server)
        producer.send(plain.text("after"))
        with throws("TransactionRolledBackException"):
            session.commit()
        for text, repeated in [("before", True), ("after", False)]:
            message = take(consumer)
            assert (message.getText(), message.getJMSRedelivered()) == (text, repeated)
            session.send(target, message)
            session.commit()
        assert rest(plain.consumer(target)) == ["before", "after"]
        assert rest(plain.createDurableConsumer(topic, "news")) == ["published"]
        assert queue.info()["depth"] == 0


@at_each_prefetch
def test_traffic_across_kills_and_a_restart_arrives_exactly_once(jvm, start_server, prefetch):
    """The client repeats an unconfirmed send, and its idempotency key makes that harmless."""
    server = start_server()
    queue, target = (Queue.new(server, retry={"intervalMs": 1, "maxCrashes": 9}) for _ in range(2))
    sent, finished = [], False
    with closing(Jms(jvm, server, prefetch)) as jms, ThreadPoolExecutor() as threads:
        url = failover_url(server)
        session = jms.session(url=url)
        producer = session.producer(queue)

        def produce():
            while not finished:
                text = str(len(sent))
                producer.send(session.text(text, HoldfastIdempotencyKey=text))
                sent.append(text)

        container = jms.java.Frameworks.forward(jms.factory(url=url), queue.name, target.name)
        producing = threads.submit(produce)
        try:
            for end in (server.kill, server.stop, server.kill):
                wanted = target.info()["depth"] + 20
                wait_until(lambda wanted=wanted: target.info()["depth"] >= wanted)
                end()
                server.start()
            finished = True
            producing.result(PATIENCE_SECONDS)
            await_counts(queue, depth=0, deadLettered=0)
        finally:
            finished = True
            container.shutdown()
        assert sorted(rest(jms.session().consumer(target)), key=int) == sent
