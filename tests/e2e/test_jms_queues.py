"""Qpid JMS on queues: acknowledgement, selectors, browsers, temporary queues and refusals."""

import pytest

from harness import unique_name, wait_until
from jms import (
    AUTO,
    CLIENT,
    DEFAULT_PREFETCH,
    DUPS_OK,
    PERSISTENT,
    at_each_prefetch,
    await_counts,
    counted,
    rest,
    take,
    texts,
    throws,
)
from native import LONG_MS, Queue, now_ms

NUMBERS = [str(number) for number in range(30)]
QUICK = {"intervalMs": 1, "jitter": 0}


def retries(queue):
    return [message["retries"] for message in queue.browse()]


@at_each_prefetch
@pytest.mark.parametrize("mode", [AUTO, DUPS_OK])
def test_messages_arrive_once_and_in_order(jms, orders, mode):
    session = jms.session(mode)
    session.send(orders, *NUMBERS)
    consumer = session.consumer(orders)
    assert counted(consumer, len(NUMBERS)) == [(number, 1) for number in NUMBERS]
    assert consumer.receive(10) is None
    await_counts(orders, depth=0)


@at_each_prefetch
def test_client_acknowledgement_covers_only_what_was_read(jms, orders):
    session = jms.session(CLIENT)
    session.send(orders, "a", "b", "read", "unread")
    consumer = session.consumer(orders)
    take(consumer)
    take(consumer).acknowledge()
    assert texts(consumer, 1) == ["read"]
    session.connection.close()

    assert retries(orders) == [1, 0]
    assert texts(jms.session().consumer(orders), 2) == ["read", "unread"]


@at_each_prefetch
def test_recover_repeats_what_was_not_acknowledged(jms, orders):
    session = jms.session(CLIENT)
    session.send(orders, "a", "b")
    consumer = session.consumer(orders)
    assert texts(consumer, 2) == ["a", "b"]
    session.recover()
    assert counted(consumer, 1) == [("a", 2)]
    take(consumer).acknowledge()
    await_counts(orders, depth=0)


@pytest.mark.parametrize(("closed", "count"), [("consumer", 1), ("session", 2), ("connection", 2)])
def test_unread_prefetch_goes_back_uncharged(jms, orders, closed, count):
    """Only a consumer's close says that it was unread. Otherwise it is a possible repeat."""
    session = jms.session()
    session.send(orders, *NUMBERS)
    consumer = session.consumer(orders)
    assert texts(consumer, 1) == NUMBERS[:1]
    await_counts(orders, leased=len(NUMBERS) - 1)
    {"consumer": consumer, "session": session, "connection": session.connection}[closed].close()

    await_counts(orders, ready=len(NUMBERS) - 1)
    assert set(retries(orders)) == {0}
    assert counted(jms.session().consumer(orders), 29) == [(text, count) for text in NUMBERS[1:]]


@pytest.mark.parametrize("prefetch", [2, 10, DEFAULT_PREFETCH])
def test_a_consumer_may_close_before_the_acknowledgement(jms, orders):
    """The client then releases its prefetch on a link that is still attached."""
    session = jms.session(CLIENT)
    session.send(orders, *NUMBERS)
    consumer = session.consumer(orders)
    message = take(consumer)
    consumer.close()
    message.acknowledge()
    await_counts(orders, ready=29, failed=0)
    assert counted(session.consumer(orders), 29) == [(text, 1) for text in NUMBERS[1:]]


@at_each_prefetch
def test_presettled_messages(jms, orders):
    session = jms.session(**{"presettlePolicy.presettleAll": "true"})
    session.send(orders, *NUMBERS)
    assert texts(session.consumer(orders), len(NUMBERS)) == NUMBERS
    await_counts(orders, depth=0)


@at_each_prefetch
@pytest.mark.parametrize("order", ["key", "strict"])
def test_an_ordered_queue_gives_the_next_after_an_acknowledgement(jms, server, order):
    queue = Queue.new(server, order=order)
    queue.send_all([{"body": text, "key": "k"} for text in "ab"])
    consumer = jms.session(CLIENT).consumer(queue)
    first = take(consumer)
    assert rest(consumer) == []
    first.acknowledge()
    assert texts(consumer, 1) == ["b"]


@at_each_prefetch
@pytest.mark.parametrize("mode", [AUTO, DUPS_OK])
def test_a_listener_that_throws_is_retried_and_then_spared(jms, server, mode):
    queue = Queue.new(server, retry=QUICK | {"maxRetries": 2})
    session = jms.session(mode)
    session.send(queue, "a", "poison", "poison", "b")
    recorder = jms.java.Recorder()
    session.consumer(queue).setMessageListener(recorder)
    await_counts(queue, depth=0, deadLettered=2)
    assert sorted(recorder.seen()) == ["a 1", "b 1", *(f"poison {n}" for n in (1, 1, 2, 2, 3, 3))]


@at_each_prefetch
@pytest.mark.parametrize(
    ("outcome", "failures", "dead"),
    [(2, 1, True), (3, 1, False), (4, 2, False), (5, 1, True)],
    ids=["rejected", "released", "failed", "undeliverable"],
)
def test_an_explicit_outcome(jms, server, outcome, failures, dead):
    """Like a rollback, "failed" backs off only from the second time."""
    queue = Queue.new(server, retry={"intervalMs": LONG_MS})
    queue.send()
    consumer = jms.session(CLIENT).consumer(queue)
    for _ in range(failures):
        message = take(consumer)
        message.setIntProperty("JMS_AMQP_ACK_TYPE", outcome)
        message.acknowledge()
    await_counts(queue, deadLettered=int(dead), delayed=int(not dead))
    assert retries(queue.dead_letters if dead else queue) == [failures]


@at_each_prefetch
def test_higher_priority_comes_first(jms, orders):
    session = jms.session()
    producer = session.producer(orders)
    for priority in (0, 4, 9, 5):
        producer.send(session.text(str(priority)), PERSISTENT, priority, 0)
    assert rest(session.consumer(orders)) == ["9", "5", "4", "0"]


@at_each_prefetch
def test_selectors(jms, orders):
    session = jms.session()
    messages = [session.text(str(size), size=size, region="EU") for size in range(6)]
    messages[0].setJMSCorrelationID("order-0")
    messages[1].setJMSType("invoice")
    session.send(orders, *messages)
    for selector, wanted in [
        ("size > 3 AND region LIKE 'E_'", ["4", "5"]),
        ("JMSCorrelationID = 'order-0'", ["0"]),
        ("JMSType = 'invoice'", ["1"]),
        (f"JMSMessageID = '{messages[2].getJMSMessageID()}'", ["2"]),
        ("region = 'US'", []),
    ]:
        assert rest(session.consumer(orders, selector)) == wanted
    await_counts(orders, depth=1, ready=1)


def test_a_bad_selector_is_refused_by_the_broker_too(jms, orders):
    session = jms.session(validateSelector="false")
    with throws("JMSException", "selector"):
        session.consumer(orders, "size >")
    assert rest(session.consumer(orders)) == []


@at_each_prefetch
def test_a_browser_shows_each_message_and_takes_none(jms, orders):
    orders.send_all([{"body": str(n), "properties": {"n": n}} for n in range(1100)])
    session = jms.session()

    def browse(selector):
        browser = session.createBrowser(session.destination(orders), selector)
        shown = jms.java.java.util.Collections.list(browser.getEnumeration())
        browser.close()
        return shown

    assert [message.getText() for message in browse("n < 2 OR n = 1099")] == ["0", "1", "1099"]
    assert len(browse("n < 0")) == 0
    everything = browse(None)
    assert (len(everything), everything[1099].getText()) == (1100, "1099")
    assert orders.info()["ready"] == 1100
    assert not take(session.consumer(orders, "n = 0")).getJMSRedelivered()


@at_each_prefetch
def test_delivery_delay(jms, orders):
    session = jms.session()
    producer = session.producer(orders)
    for delay_ms in (LONG_MS, 200):
        producer.setDeliveryDelay(delay_ms)
        producer.send(sent := session.text(str(delay_ms)))
    message = take(session.consumer(orders))
    assert message.getText() == "200"
    assert now_ms() >= message.getJMSDeliveryTime() == sent.getJMSDeliveryTime()
    await_counts(orders, depth=1, delayed=1)


def test_a_message_expires_in_the_queue(jms, orders):
    session = jms.session()
    session.producer(orders).send(session.text("brief"), PERSISTENT, 4, 1)
    await_counts(orders, depth=0, expired=1)


def test_a_message_that_expires_in_prefetch_is_not_a_dead_letter(jms, orders):
    session = jms.session()
    consumer = session.consumer(orders)
    session.producer(orders).send(sent := session.text("brief"), PERSISTENT, 4, 100)
    wait_until(lambda: now_ms() > sent.getJMSExpiration())
    assert rest(consumer) == []
    await_counts(orders, depth=0, expired=1, deadLettered=0)


@at_each_prefetch
def test_request_and_reply_on_a_temporary_queue(jms, orders):
    asker, answerer = jms.session(), jms.session()
    replies = asker.createTemporaryQueue()
    question = asker.text("ping")
    question.setJMSReplyTo(replies)
    asker.send(orders, question)

    request = take(answerer.consumer(orders))
    assert request.getJMSReplyTo().equals(replies)
    answer = answerer.text("pong")
    answer.setJMSCorrelationID(request.getJMSMessageID())
    answerer.send(request.getJMSReplyTo(), answer)
    with throws("JMSException", replies.getQueueName()):
        answerer.consumer(answerer.createQueue(replies.getQueueName()))

    consumer = asker.consumer(replies, f"JMSCorrelationID = '{question.getJMSMessageID()}'")
    assert texts(consumer, 1) == ["pong"]
    consumer.close()
    replies.delete()
    with throws("InvalidDestinationException"):
        answerer.send(request.getJMSReplyTo(), "late")


def test_a_temporary_queue_ends_with_its_connection(jms):
    owner, other = jms.session(), jms.session()
    name = owner.createTemporaryQueue().getQueueName()
    producer = other.producer(other.createQueue(name))
    producer.send(other.text("in time"))
    owner.connection.close()
    with throws("InvalidDestinationException", name):
        other.send(other.createQueue(name), "late")


def test_the_anonymous_producer_outlives_an_unknown_destination(jms, orders):
    session = jms.session()
    topic = session.createTopic(orders.name)
    subscriber = session.consumer(topic)
    producer = session.producer(None)
    with throws("InvalidDestinationException", "nowhere"):
        producer.send(session.createQueue("nowhere"), session.text("lost"))
    producer.send(topic, session.text("published"))
    producer.send(session.destination(orders), session.text("sent"))
    assert (rest(subscriber), rest(session.consumer(orders))) == (["published"], ["sent"])


def test_a_client_id_has_one_owner(jms):
    name = unique_name("client")
    first = jms.connect(clientID=name)
    with throws("InvalidClientIDException"):
        jms.connect(clientID=name)
    first.close()
    assert jms.connect(clientID=name).getClientID() == name


def test_refusals_are_the_exceptions_that_jms_names(jms, server):
    small = Queue.new(server, maxDepth=1, maxMessageBytes=1024)
    with throws("JMSSecuritySaslException"):
        jms.connect(user=server.client(password="wrong"))
    reader = jms.session(user=server.add_user(["receive"]))
    with throws("JMSSecurityException", "send"):
        reader.producer(small)

    session = jms.session()
    with throws("InvalidDestinationException", "queue 'nowhere'"):
        session.consumer(session.createQueue("nowhere"))
    producer = session.producer(small)
    with throws("JMSException", "maxMessageBytes"):
        producer.send(session.text("x" * 1025))
    producer.send(session.text("fits"))
    with throws("ResourceAllocationException", small.name):
        producer.send(session.text("one too many"))
    assert rest(reader.consumer(small)) == ["fits"]


def test_an_idempotency_key_drops_a_repeat(jms, orders):
    session = jms.session()
    session.send(orders, *(session.text(text, HoldfastIdempotencyKey="k") for text in "ab"))
    assert rest(session.consumer(orders)) == ["a"]
