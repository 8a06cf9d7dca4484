"""Qpid JMS in transacted sessions."""

import pytest

from jms import TRANSACTED, at_each_prefetch, await_counts, counted, rest, take, texts, throws
from native import LONG_MS, Queue


def test_sends_show_at_the_commit_and_never_after_a_rollback(jms, orders):
    session = jms.session(TRANSACTED)
    consumer = jms.session().consumer(orders)
    session.send(orders, "dropped")
    session.rollback()
    session.send(orders, "a", "b")
    assert rest(consumer) == []
    session.commit()
    assert rest(consumer) == ["a", "b"]


@at_each_prefetch
def test_a_move_between_queues_is_all_or_nothing(jms, server, orders):
    target = Queue.new(server)
    orders.send_all([{"body": text} for text in "abc"])
    session = jms.session(TRANSACTED)
    consumer = session.consumer(orders)
    session.send(target, take(consumer), take(consumer))
    session.rollback()
    assert (orders.info()["depth"], target.info()["depth"]) == (3, 0)

    assert counted(consumer, 3) == [("a", 2), ("b", 2), ("c", 1)]
    session.send(target, "moved")
    session.commit()
    assert (orders.info()["depth"], target.info()["depth"]) == (0, 1)


@at_each_prefetch
def test_the_second_rollback_backs_off_and_lets_others_pass(jms, server):
    queue = Queue.new(server, retry={"intervalMs": LONG_MS})
    queue.send_all([{"body": "poison"}, {"body": "next"}])
    session = jms.session(TRANSACTED)
    consumer = session.consumer(queue)
    for count in (1, 2):
        assert counted(consumer, 1) == [("poison", count)]
        session.rollback()
    assert counted(consumer, 1) == [("next", 1)]
    session.commit()
    assert [(each["state"], each["retries"]) for each in queue.browse()] == [("delayed", 2)]


@at_each_prefetch
def test_closing_rolls_back(jms, orders):
    orders.send_all([{"body": "read"}, {"body": "unread"}])
    session = jms.session(TRANSACTED)
    assert texts(session.consumer(orders), 1) == ["read"]
    session.send(orders, "dropped")
    session.close()
    assert [message["retries"] for message in orders.browse()] == [1, 0]
    assert rest(jms.session().consumer(orders)) == ["read", "unread"]


@at_each_prefetch
def test_a_consumer_may_close_before_the_commit(jms, orders):
    orders.send_all([{"body": "read"}, {"body": "unread"}])
    session = jms.session(TRANSACTED)
    consumer = session.consumer(orders)
    assert texts(consumer, 1) == ["read"]
    consumer.close()
    session.commit()
    assert counted(jms.session().consumer(orders), 1) == [("unread", 1)]
    await_counts(orders, depth=0)


@pytest.mark.parametrize("policy", [{"maxDepth": 1}, {"maxMessageBytes": 1024}])
def test_a_refused_send_fails_the_whole_commit(jms, server, orders, policy):
    small = Queue.new(server, **policy)
    session = jms.session(TRANSACTED)
    session.send(orders, "innocent")
    session.send(small, "fits", "x" * 1025)
    with throws("TransactionRolledBackException", small.name):
        session.commit()
    assert (orders.info()["depth"], small.info()["depth"]) == (0, 0)
    session.send(orders, "again")
    session.commit()
    assert orders.info()["depth"] == 1


@at_each_prefetch
@pytest.mark.parametrize("order", ["key", "strict"])
def test_one_transaction_takes_several_from_an_ordered_queue(jms, server, order):
    queue = Queue.new(server, order=order)
    sender = jms.session()
    sender.send(queue, *(sender.text(text, JMSXGroupID="k") for text in "abcd"))
    session = jms.session(TRANSACTED)
    consumer = session.consumer(queue)
    assert texts(consumer, 2) == ["a", "b"]
    rival = sender.consumer(queue)
    assert rest(rival) == []
    rival.close()
    session.rollback()
    assert counted(consumer, 4) == [("a", 2), ("b", 2), ("c", 1), ("d", 1)]
    session.commit()
    assert queue.info()["depth"] == 0


@at_each_prefetch
def test_a_rollback_covers_each_consumer_of_the_session(jms, server, orders):
    session = jms.session(TRANSACTED)
    consumers = []
    for queue in (orders, Queue.new(server)):
        queue.send_all([{"body": "read"}, {"body": "unread"}])
        consumers.append(session.consumer(queue))
        take(consumers[-1])
    session.rollback()
    assert [counted(each, 2) for each in consumers] == [[("read", 2), ("unread", 1)]] * 2


def test_a_message_over_the_clients_own_limit_is_dead_lettered(jms, orders):
    orders.send()
    session = jms.session(TRANSACTED, **{"redeliveryPolicy.maxRedeliveries": 0})
    consumer = session.consumer(orders)
    take(consumer)
    session.rollback()
    assert rest(consumer) == []
    await_counts(orders, depth=0, deadLettered=1)
