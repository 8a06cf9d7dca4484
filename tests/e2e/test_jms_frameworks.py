"""Spring and Camel, unchanged, over Qpid JMS."""

from itertools import pairwise

import pytest

from jms import at_each_prefetch, await_counts, take
from native import Queue

BACKOFF = {"intervalMs": 50, "multiplier": 2, "jitter": 0, "maxRetries": 3}


@at_each_prefetch
def test_a_spring_listener_that_throws_is_backed_off_and_then_spared(jms, server):
    queue = Queue.new(server, retry=BACKOFF)
    jms.session().send(queue, "a", "poison", "b")
    recorder = jms.java.Recorder()
    container = jms.java.Frameworks.listen(jms.factory(), queue.name, recorder)
    try:
        await_counts(queue, depth=0, deadLettered=1)
    finally:
        container.shutdown()
    assert sorted(recorder.seen()) == ["a 1", "b 1", *(f"poison {n}" for n in (1, 2, 3, 4))]

    [dead] = queue.dead_letters.browse()
    times = [attempt["at"] for attempt in queue.dead_letters.message(dead["id"])["attempts"]]
    _, second, third = (later - earlier for earlier, later in pairwise(times))
    assert second >= 50
    assert third >= 100


def test_a_template_with_a_connection_for_each_message_spends_no_retries(jms, server):
    queue = Queue.new(server, retry={"maxRetries": 0, "maxCrashes": 1})
    numbers = [str(number) for number in range(1000)]
    queue.send_all([{"body": number} for number in numbers])
    received = []
    for _ in range(10):
        received.extend(jms.java.Frameworks.receive(jms.factory(), queue.name, 100))
    assert received == numbers
    await_counts(queue, depth=0, failed=0, deadLettered=0)


def test_a_camel_route_answers_requests_and_gives_up_on_poison(jms, server):
    queue = Queue.new(server, retry=BACKOFF)
    camel = jms.java.Frameworks.route(jms.factory(), queue.name)
    try:
        session = jms.session()
        replies = session.createTemporaryQueue()
        request = session.text("hello")
        request.setJMSReplyTo(replies)
        request.setJMSCorrelationID("greeting")
        session.send(queue, "poison", request)
        reply = take(session.consumer(replies))
        assert (reply.getText(), reply.getJMSCorrelationID()) == ("HELLO", "greeting")
        await_counts(queue, depth=0, deadLettered=1)
    finally:
        camel.stop()


@pytest.mark.parametrize("replies", ["temporary", "shared"])
def test_camel_waits_for_its_own_reply(jms, server, orders, replies):
    """On a shared queue, Camel selects by the correlation ids that it is waiting for."""
    shared = Queue.new(server)
    shared.send(correlationId="someone else's")
    options = f"?replyTo={shared.name}&receiveTimeout=20" if replies == "shared" else ""
    camel = jms.java.Frameworks.route(jms.factory(), orders.name)
    try:
        template = camel.createProducerTemplate()
        answers = [template.requestBody(f"amqp:{orders.name}{options}", text) for text in "abc"]
    finally:
        camel.stop()
    assert answers == ["A", "B", "C"]
    await_counts(shared, depth=1, failed=0)
