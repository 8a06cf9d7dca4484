"""Qpid JMS on topics, with each kind of subscription."""

import pytest

from harness import unique_name
from jms import CLIENT, TRANSACTED, at_each_prefetch, counted, rest, take, texts, throws
from native import LONG_MS, now_ms


@pytest.fixture
def publisher(jms):
    return jms.session()


@pytest.fixture
def topic(publisher):
    return publisher.createTopic(unique_name("topic"))


@pytest.fixture
def name():
    return unique_name("name")


@at_each_prefetch
def test_each_subscriber_gets_what_is_published_while_it_is_there(jms, publisher, topic):
    publisher.send(topic, "too early")
    plain, choosy = jms.session().consumer(topic), jms.session().consumer(topic, "big")
    publisher.send(topic, "small", publisher.text("big", big=True))
    assert rest(plain) == ["small", "big"]
    assert take(choosy).getJMSDestination().equals(topic)
    assert rest(choosy) == []


def test_a_wildcard_subscriber_sees_the_real_topic(publisher, name):
    consumer = publisher.consumer(publisher.createTopic(f"{name}/+"))
    publisher.send(publisher.createTopic(f"{name}/eu"), "news")
    assert take(consumer).getJMSDestination().getTopicName() == f"{name}/eu"


@at_each_prefetch
@pytest.mark.parametrize("durable", [False, True])
def test_no_local(jms, publisher, topic, name, durable):
    own = jms.session(clientID=name)
    if durable:
        consumer = own.createDurableConsumer(topic, name, None, True)
    else:
        consumer = own.createConsumer(topic, None, True)
    own.send(topic, "own")
    publisher.send(topic, "foreign")
    assert rest(consumer) == ["foreign"]


@at_each_prefetch
def test_a_durable_subscription_lasts_until_it_is_deleted(jms, publisher, topic, name):
    first = jms.session(CLIENT, clientID=name)
    consumer = first.createDurableConsumer(topic, "s")
    publisher.send(topic, "unacknowledged")
    take(consumer)
    first.connection.close()
    publisher.send(topic, "meanwhile")

    stranger = jms.session(clientID=f"{name}.other")
    assert rest(stranger.createDurableConsumer(topic, "s")) == []
    second = jms.session(clientID=name)
    consumer = second.createDurableConsumer(topic, "s")
    assert sorted(counted(consumer, 2)) == [("meanwhile", 1), ("unacknowledged", 2)]
    consumer.close()

    publisher.send(topic, "deleted")
    second.unsubscribe("s")
    with throws("InvalidDestinationException"):
        second.unsubscribe("s")
    assert rest(second.createDurableConsumer(topic, "s")) == []


def test_another_selector_replaces_a_durable_subscription(jms, publisher, topic, name):
    session = jms.session(clientID=name)
    session.createDurableConsumer(topic, "s").close()
    publisher.send(topic, publisher.text("old", big=True))
    consumer = session.createDurableConsumer(topic, "s", "big", False)
    publisher.send(topic, "small", publisher.text("new", big=True))
    assert rest(consumer) == ["new"]


@at_each_prefetch
@pytest.mark.parametrize("durable", [False, True])
@pytest.mark.parametrize("scope", ["global", "client"])
def test_consumers_share_a_subscription(jms, publisher, topic, name, durable, scope):
    one = jms.session(clientID=name) if scope == "client" else jms.session()
    other = one if scope == "client" else jms.session()

    def join(session):
        create = session.createSharedDurableConsumer if durable else session.createSharedConsumer
        return create(topic, name)

    consumers = [join(one), join(other)]
    publisher.send(topic, *"abcd")
    assert sorted(rest(consumers[0]) + rest(consumers[1])) == list("abcd")
    consumers[0].close()
    publisher.send(topic, "for the last")
    assert texts(consumers[1], 1) == ["for the last"]
    consumers[1].close()
    publisher.send(topic, "for nobody")
    assert rest(join(one)) == (["for nobody"] if durable else [])


def test_a_shared_subscription_in_use_cannot_be_changed_or_deleted(jms, publisher, topic, name):
    consumer = jms.session().createSharedDurableConsumer(topic, name)
    other = jms.session()
    with throws("JMSException", name):
        other.createSharedDurableConsumer(topic, name, "big")
    with throws("JMSException", name):
        other.unsubscribe(name)
    publisher.send(topic, "still there")
    assert texts(consumer, 1) == ["still there"]
    consumer.close()
    other.unsubscribe(name)


def test_publishing_in_a_transaction(jms, topic):
    consumer = jms.session().consumer(topic)
    session = jms.session(TRANSACTED)
    session.send(topic, "a")
    assert rest(consumer) == []
    session.commit()
    assert rest(consumer) == ["a"]


@at_each_prefetch
def test_a_delayed_publication(publisher, topic):
    consumer, producer = publisher.consumer(topic), publisher.producer(topic)
    for delay_ms in (LONG_MS, 200):
        producer.setDeliveryDelay(delay_ms)
        producer.send(sent := publisher.text(str(delay_ms)))
    assert texts(consumer, 1) == ["200"]
    assert now_ms() >= sent.getJMSDeliveryTime()


def test_a_temporary_topic(jms, publisher):
    owner = jms.session()
    topic = owner.createTemporaryTopic()
    consumers = [owner.consumer(topic), owner.consumer(topic)]
    publisher.send(topic, "to both")
    assert [rest(consumer) for consumer in consumers] == [["to both"], ["to both"]]
    owner.connection.close()
    with throws("InvalidDestinationException"):
        publisher.send(topic, "late")
