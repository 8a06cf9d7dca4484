"""Messages keep their meaning from JMS to JMS, and tell how they have failed."""

import pytest

from jms import CLIENT, PERSISTENT, at_each_prefetch, take
from jms_samples import BODIES, make
from native import LONG_MS, Queue


@at_each_prefetch
def test_each_kind_from_jms_to_jms(jms, orders):
    session = jms.session()
    session.send(orders, *(make(session, kind) for kind in BODIES))
    consumer = session.consumer(orders)
    assert [jms.body(take(consumer)) for _ in BODIES] == [body.java for body in BODIES.values()]


def test_empty_bodies_keep_their_types(jms, orders):
    session = jms.session()
    kinds = ["Text", "Bytes", "Map", "Stream", "Object"]
    session.send(orders, "", *(getattr(session, f"create{kind}Message")() for kind in kinds))
    assert [each["kind"] for each in orders.browse()] == ["text", *map(str.lower, kinds)]
    consumer = session.consumer(orders)
    assert [jms.body(take(consumer)) for _ in range(6)] == [
        ["text", "String "],
        ["text", "null"],
        ["bytes", "null"],
        ["map"],
        ["stream"],
        ["object", "null"],
    ]


def test_a_message_of_many_frames(jms, orders):
    text = "0123456789é" * 300_000
    session = jms.session()
    session.send(orders, text)
    assert take(session.consumer(orders)).getText() == text


@pytest.mark.parametrize("id_type", ["DEFAULT", "UUID", "UUID_STRING", "PREFIXED_UUID_STRING"])
def test_an_id_is_spelled_as_the_client_spells_it(jms, orders, id_type):
    session = jms.session(**{"messageIDPolicy.messageIDType": id_type})
    session.send(orders, message := session.text("x"))
    assert [each["messageId"] for each in orders.browse()] == [message.getJMSMessageID()]


@pytest.mark.parametrize("sender", ["jms", "http"])
def test_a_dead_letter_tells_why_and_outlives_its_expiry(jms, server, sender):
    queue = Queue.new(server, retry={"intervalMs": 1, "maxRetries": 1})
    session = jms.session(CLIENT)
    if sender == "jms":
        session.producer(queue).send(session.text("x", own=True), PERSISTENT, 4, LONG_MS)
    else:
        queue.send(ttlMs=LONG_MS, properties={"own": True})
    queue.fail("out of stock")
    queue.fail("still out of stock")

    dead = take(session.consumer(queue.dead_letters, "SAPJMSRetries = 2"))
    assert dead.getJMSExpiration() == 0
    assert jms.properties(dead) == [
        "HoldfastAttempts=Integer 2",
        "HoldfastError=String still out of stock",
        f"HoldfastOrigin=String {queue.name}",
        "SAPJMSRetries=Integer 2",
        "own=Boolean true",
    ]

    session.send(queue, dead)
    assert [each["properties"] for each in queue.browse()] == [{"own": True}]
    assert jms.properties(take(session.consumer(queue))) == ["own=Boolean true"]


def test_an_edit_reaches_the_jms_consumer(jms, orders):
    session = jms.session()
    session.send(orders, session.text("wrong", region="EU"))
    orders.edit(orders.browse()[0]["id"], body="right")
    message = take(session.consumer(orders))
    assert (message.getText(), jms.properties(message)) == ("right", ["region=String EU"])
