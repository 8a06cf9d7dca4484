"""Messages keep their meaning between JMS and each HTTP dialect."""

import pytest

from ibm_client import Mq
from jms import NON_PERSISTENT, PERSISTENT, await_counts, take
from jms_samples import BODIES, SERIALIZED, UNTOLD, VALUES, make
from native import LONG_MS, Queue, answer, now_ms
from sap import message_key, processed

each_kind = pytest.mark.parametrize("kind", BODIES)

RAW_BODIES = {"none": b"", "text": "é😀".encode(), "bytes": b"\0\xff", "object": SERIALIZED}
JAVA_PROPERTIES = [f"{name}={shown}" for name, (_, shown, _) in VALUES.items()]


def send_with_every_header(session, queue, reply_to):
    message = session.text("x", JMSXGroupID="customer-1", JMSXGroupSeq=3)
    for name, (value, _, _) in VALUES.items():
        getattr(message, f"set{name}Property")(name, value)
    message.setJMSCorrelationID("order-17")
    message.setJMSType("invoice")
    message.setJMSReplyTo(reply_to)
    session.producer(queue).send(message, NON_PERSISTENT, 7, LONG_MS)
    await_counts(queue, depth=1)  # A non-persistent send returns before the server has it.
    return message


@each_kind
def test_each_kind_between_jms_and_the_native_api(jms, orders, kind):
    session = jms.session()
    session.send(orders, make(session, kind))
    fields = {"kind": kind, **BODIES[kind].native}
    received = orders.take()
    assert {name: received[name] for name in fields} == fields

    orders.send_all([fields])
    assert jms.body(take(session.consumer(orders))) == BODIES[kind].java


@each_kind
def test_sap_lists_and_downloads_each_kind(jms, orders, sap, kind):
    session = jms.session()
    message = make(session, kind)
    message.setStringProperty("SAP_Sender", "shop")
    session.send(orders, message)
    [row] = sap.messages(orders, sender="shop")
    download = sap.get(message_key(orders, row["jmsMessageId"]) + "/$value")
    assert download.status_code == 200
    if kind in RAW_BODIES:
        assert download.content == RAW_BODIES[kind]
    else:
        answer(orders.post_raw(download.content, {"Holdfast-Kind": kind}), 201)
        assert [each["items"] for each in orders.receive(max=2)] == [
            BODIES[kind].native["items"]
        ] * 2


@each_kind
def test_ibm_lists_each_kind_and_takes_text(jms, server, orders, kind):
    session = jms.session()
    session.send(orders, make(session, kind))
    mq = Mq(server.admin, orders.name)
    assert len(mq.ids()) == 1
    reply = mq.take()
    assert (reply.status_code == 200) == (kind == "text")
    assert (reply.content == "é😀".encode()) == (kind == "text")
    await_counts(orders, ready=int(kind != "text"))


def test_jms_answers_a_request_from_ibm(jms, server, orders):
    replies = Queue.new(server)
    mq = Mq(server.admin, orders.name)
    request_id = mq.put("ping", {"ibm-mq-usr": "count;7;long"}, replyTo=f"{replies.name}@default")
    session = jms.session()
    request = take(session.consumer(orders))
    assert (jms.body(request), jms.properties(request)) == (
        ["text", "String ping"],
        ["count=Long 7"],
    )
    assert request.getJMSMessageID() == request_id

    reply = session.text("pong")
    reply.setJMSCorrelationID(request.getJMSMessageID())
    session.send(request.getJMSReplyTo(), reply)
    assert mq.but(queue=replies.name).take(correlationId=request_id).text == "pong"


def test_headers_and_properties_from_jms(jms, orders):
    session = jms.session()
    message = send_with_every_header(session, orders, session.createTopic("answers"))
    received = orders.take()
    wanted = {
        "messageId": message.getJMSMessageID(),
        "timestamp": message.getJMSTimestamp(),
        "correlationId": "order-17",
        "type": "invoice",
        "replyTo": "answers",
        "replyToKind": "topic",
        "key": "customer-1",
        "priority": 7,
        "persistent": False,
        "properties": {name: value[2] for name, value in VALUES.items()} | {"JMSXGroupSeq": 3},
    }
    assert {name: received[name] for name in wanted} == wanted
    assert message.getJMSExpiration() <= received["expiresAt"] <= now_ms() + LONG_MS + 1


def test_headers_and_properties_to_jms(jms, orders):
    session = jms.session()
    replies = session.createTemporaryQueue()
    sent = orders.message(
        orders.send(
            correlationId="order-17",
            type="invoice",
            replyTo=replies.getQueueName(),
            key="customer-1",
            priority=7,
            ttlMs=LONG_MS,
            properties={name: value[2] for name, value in VALUES.items()} | {"JMSXGroupSeq": 3},
            propertyTypes={name: name.lower() for name in UNTOLD & VALUES.keys()},
        )
    )
    message = take(session.consumer(orders))
    assert jms.properties(message) == JAVA_PROPERTIES
    assert message.getJMSMessageID() == sent["messageId"]
    assert message.getJMSTimestamp() == sent["timestamp"]
    assert message.getJMSExpiration() == sent["expiresAt"]
    assert message.getJMSDestination().equals(session.destination(orders))
    assert message.getJMSReplyTo().equals(replies)
    assert (message.getJMSCorrelationID(), message.getJMSType()) == ("order-17", "invoice")
    assert (message.getJMSPriority(), message.getJMSDeliveryMode()) == (7, PERSISTENT)
    assert message.getStringProperty("JMSXGroupID") == "customer-1"
    assert message.getIntProperty("JMSXGroupSeq") == 3
    assert (message.getJMSRedelivered(), message.getIntProperty("JMSXDeliveryCount")) == (False, 1)


def test_what_is_published_by_http_has_its_topic_for_a_destination(jms, server, orders):
    session = jms.session()
    topic = session.createTopic(orders.name)
    consumer = session.consumer(session.createTopic("#"))
    answer(server.admin.post(f"/v1/topics/{orders.name}/messages", data=b"x"), 201)
    assert take(consumer).getJMSDestination().equals(topic)


def test_headers_and_properties_between_jms_and_ibm(jms, server, orders):
    session = jms.session()
    send_with_every_header(session, orders, session.createQueue("answers"))
    mq = Mq(server.admin, orders.name)
    headers = mq.take().headers
    descriptor = {
        "correlationId": "order-17",
        "persistence": "nonPersistent",
        "priority": "7",
        "replyTo": "answers@default",
    }
    assert {name: headers[f"ibm-mq-md-{name}"] for name in descriptor} == descriptor
    assert 0 < int(headers["ibm-mq-md-expiry"]) <= LONG_MS

    mq.put("x", {"ibm-mq-usr": headers["ibm-mq-usr"]}, expiry=LONG_MS, **descriptor)
    message = take(session.consumer(orders))
    assert jms.properties(message) == JAVA_PROPERTIES
    assert message.getJMSCorrelationID() == "order-17"
    assert (message.getJMSPriority(), message.getJMSDeliveryMode()) == (7, NON_PERSISTENT)
    assert message.getJMSReplyTo().equals(session.createQueue("answers"))
    assert message.getJMSExpiration() == message.getJMSTimestamp() + LONG_MS


def test_sap_shows_the_headers_of_a_jms_message_and_moves_it_whole(jms, server, orders, sap):
    session, target = jms.session(), Queue.new(server)
    sent = send_with_every_header(session, orders, session.createQueue("answers"))
    [row] = sap.messages(orders, correlationId="order-17")
    assert int(row["createdAt"]) == sent.getJMSTimestamp()

    processed(sap.move(orders, target, jmsMessageId=sent.getJMSMessageID()), "MOVE", 1)
    message = take(session.consumer(target))
    assert jms.properties(message) == JAVA_PROPERTIES
    assert message.getJMSMessageID() == sent.getJMSMessageID()
    assert (message.getJMSCorrelationID(), message.getJMSType()) == ("order-17", "invoice")


@each_kind
def test_each_kind_between_jms_and_oracle(jms, oracle, orders, kind):
    session, other = jms.session(), oracle.session()
    session.send(orders, make(session, kind))
    received = other.consumer(f"/queues/{orders.name}").take()
    message_type = "PLAIN" if kind == "none" else kind.upper()
    assert received.headers["X-OC-MESSAGE-TYPE"] == message_type
    if kind in RAW_BODIES:
        assert received.content == RAW_BODIES[kind]
    else:
        assert "<type>byte</type><value>FE</value>" in received.text

    other.send(f"/queues/{orders.name}", received.content, messageType=message_type)
    assert jms.body(take(session.consumer(orders))) == BODIES[kind].java


def test_headers_and_properties_between_jms_and_oracle(jms, oracle, orders):
    session, other = jms.session(), oracle.session()
    replies = session.createTemporaryQueue()
    sent = send_with_every_header(session, orders, replies)
    headers = other.consumer(f"/queues/{orders.name}").take().headers
    assert headers["X-OC-MESSAGE-ID"] == sent.getJMSMessageID()
    assert headers["X-OC-TIMESTAMP"] == str(sent.getJMSTimestamp())
    shared = {
        "X-OC-CORRELATION-ID": "order-17",
        "X-OC-JMS-TYPE": "invoice",
        "X-OC-GROUP-ID": "customer-1",
        "X-OC-GROUP-SEQ": "3",
        "X-OC-PRIORITY": "7",
        "X-OC-DELIVERY-MODE": "non_persistent",
    }
    assert {name: headers[name] for name in shared} == shared

    properties = {name: value for name, value in headers.items() if "-PROPERTY-" in name}
    receipt = other.send(
        headers["X-OC-REPLY-TO"], "x", shared | properties, replyTo=f"/queues/{orders.name}"
    )
    reply = take(session.consumer(replies))
    assert jms.properties(reply) == JAVA_PROPERTIES
    assert reply.getJMSMessageID() == receipt.headers["X-OC-MESSAGE-ID"]
    assert reply.getJMSReplyTo().equals(session.destination(orders))
    assert (reply.getJMSCorrelationID(), reply.getJMSType()) == ("order-17", "invoice")
    assert (reply.getJMSPriority(), reply.getJMSDeliveryMode()) == (7, NON_PERSISTENT)
    assert reply.getStringProperty("JMSXGroupID") == "customer-1"
    assert reply.getIntProperty("JMSXGroupSeq") == 3
