"""Oracle's API: connections, sessions, producers, consumers and browsers."""

import pytest

from harness import unique_name, wait_until
from oracle import (
    JSON,
    Oracle,
    both_forms,  # noqa: F401
    covers,
    failed,
    fields_of,
    message_in,
    reply_on,
    succeeded,
    xml_of,
)

NO_DESTINATION = "destinationParameterNotFound"


@pytest.fixture
def session(oracle):
    return oracle.session()


@pytest.fixture
def inbox(oracle):
    return oracle.add_destination()


def numbered(session, destination, count):
    for number in range(count):
        session.send(destination, str(number), {"X-OC-INT-PROPERTY-n": str(number)})


def ends_empty(waiting):
    reply = reply_on(waiting)
    assert (reply.status, reply.headers["X-OC-NULL"]) == (200, "true")


@covers("PUT /connections/*", "POST /connections/*", "DELETE /connections/*")
def test_connections_and_their_client_ids(server, oracle):
    client_id, other = f"é {unique_name()}-1", Oracle(server.admin)
    succeeded(oracle.put("/connections/c", clientId=client_id), 201)
    failed(oracle.put("/connections/c"), 409, "connectionAlreadyExists")
    failed(oracle.post("/connections/c", clientId="second"), 400, "clientIdUnsettable")
    failed(oracle.post("/connections/c", action="go"), 400, "badParameter", "start, stop")
    failed(oracle.put(f"/connections/{'n' * 256}"), 400, "invalidPath", "255")

    failed(other.put("/connections/c", clientId=client_id), 400, "clientIdFailure")
    succeeded(other.put("/connections/c"), 201)
    reply = other.post("/connections/c", clientId=client_id)
    failed(reply, 400, "clientIdFailure", exception="InvalidClientID")

    succeeded(oracle.put("/sessions/s", connection="c"), 201)
    succeeded(oracle.delete("/connections/c"), 204)
    failed(oracle.delete("/connections/c"), 404, "connectionNotFound")
    failed(oracle.post("/connections/c", action="start"), 404, "connectionNotFound")
    failed(oracle.delete("/sessions/s"), 404, "sessionNotFound")
    succeeded(other.post("/connections/c", clientId=client_id, action="start"))
    started = oracle.add("connections", action="start")
    failed(oracle.post(f"/connections/{started}", clientId="late"), 400, "clientIdUnsettable")


def test_only_a_started_connection_delivers(oracle, session, inbox):
    consumer, connection = session.consumer(inbox), f"/connections/{session.connection}"
    waiting = consumer.start_waiting()
    succeeded(oracle.post(connection, action="stop"))
    ends_empty(waiting)
    session.send(inbox, "held")
    assert consumer.poll(timeout=20) is None
    waiting = oracle.start_post(f"{consumer.path}/messages?timeout=300000")
    for _ in range(2):
        succeeded(oracle.post(connection, action="start"))
    assert reply_on(waiting).read() == b"held"


@covers("PUT /sessions/*", "DELETE /sessions/*")
def test_sessions(oracle, inbox):
    connection = oracle.add("connections", action="start")
    failed(oracle.put("/sessions/s"), 400, "missingParameter", "connection")
    failed(oracle.put("/sessions/s", connection="none"), 400, "connectionParameterNotFound")
    for bad in ({"ackMode": "never"}, {"transacted": "yes"}):
        failed(oracle.put("/sessions/s", connection=connection, **bad), 400, "badParameter", *bad)
    succeeded(oracle.put("/sessions/s", connection=connection, ackMode="client"), 201)
    failed(oracle.put("/sessions/s", connection=connection), 409, "sessionAlreadyExists")

    succeeded(oracle.put("/producers/s", session="s", destination=inbox), 201)
    succeeded(oracle.put("/consumers/s", session="s", destination=inbox), 201)
    succeeded(oracle.post("/producers/s/messages", "unacknowledged"), 201)
    assert oracle.post("/consumers/s/messages").text == "unacknowledged"
    succeeded(oracle.delete("/sessions/s"), 204)
    failed(oracle.delete("/sessions/s"), 404, "sessionNotFound", exception="IllegalState")
    failed(oracle.delete("/producers/s"), 404, "producerNotFound")
    assert oracle.session().consumer(inbox).take().headers["X-OC-REDELIVERED"] == "true"


@pytest.mark.parametrize("mode", ["auto", "dups_ok"])
def test_automatic_acknowledgement_leaves_nothing_to_undo(oracle, inbox, mode):
    session = oracle.session(ackMode=mode)
    numbered(session, inbox, 2)
    consumer = session.consumer(inbox)
    assert consumer.drain() == ["0", "1"]
    for action in ("recover", "rollback", "commit", "acknowledge"):
        session.do(action)
    assert (consumer.drain(), oracle.backlog(inbox)) == ([], 0)


@covers("POST /sessions/*/state")
def test_client_acknowledgement(oracle, inbox):
    session = oracle.session(ackMode="client")
    numbered(session, inbox, 3)
    consumer = session.consumer(inbox)
    first = consumer.take().headers
    assert (first["X-OC-REDELIVERED"], first["X-OC-DELIVERY-COUNT"]) == ("false", "1")
    consumer.take()
    session.do("recover")
    again = [consumer.take() for _ in range(3)]
    counts = [(each.text, each.headers["X-OC-DELIVERY-COUNT"]) for each in again]
    assert counts == [("0", "2"), ("1", "2"), ("2", "1")]
    consumer.close()
    assert oracle.backlog(inbox) == 3
    session.do("acknowledge")
    assert oracle.backlog(inbox) == 0

    state = f"/sessions/{session.name}/state"
    failed(oracle.post(state), 400, "missingParameter", "action")
    failed(oracle.post(state, action="start"), 400, "badParameter", "commit")
    failed(oracle.post("/sessions/none/state", action="commit"), 404, "sessionNotFound")


def test_a_transaction_covers_sends_and_receives_across_destinations(oracle, session, inbox):
    outbox, topic = oracle.add_destination(), oracle.add_destination("topics")
    subscriber = session.consumer(topic)
    session.send(inbox, "order")
    worker = oracle.session(transacted=True, ackMode="ignored")
    consumer = worker.consumer(inbox)
    for action in ("rollback", "commit"):
        assert consumer.take().text == "order"
        worker.send(outbox, action)
        worker.send(topic, action)
        worker.do("acknowledge")
        assert (oracle.backlog(inbox), oracle.backlog(outbox), subscriber.poll()) == (1, 0, None)
        worker.do(action)
    assert oracle.backlog(inbox) == 0
    assert session.consumer(outbox).drain() == subscriber.drain() == ["commit"]
    reply = oracle.post(f"/sessions/{worker.name}/state", action="recover")
    failed(reply, 500, "operationFailed", "rollback", "IllegalState")


def test_a_commit_that_cannot_be_whole_is_rolled_back(server, oracle, inbox):
    small = f"/queues/{server.add_queue(maxDepth=1)}"
    worker = oracle.session(transacted=True)
    worker.send(inbox)
    worker.send(small)
    oracle.session().send(small)
    reply = oracle.post(f"/sessions/{worker.name}/state", action="commit")
    failed(reply, 500, "operationFailed", "rolled back", "TransactionRolledBack")
    worker.do("commit")
    assert (oracle.backlog(inbox), oracle.backlog(small)) == (0, 1)


def test_a_message_that_keeps_being_rolled_back_is_dead_lettered(server, oracle):
    inbox = f"/queues/{server.add_queue(retry={'maxRetries': 2, 'intervalMs': 1})}"
    oracle.session().send(inbox, "poison")
    worker = oracle.session(transacted=True)
    consumer = worker.consumer(inbox)
    for _ in range(3):
        consumer.take()
        worker.do("rollback")
    assert worker.consumer(f"{inbox}.DLQ").take().text == "poison"


@covers("PUT /producers/*", "POST /producers/*", "DELETE /producers/*")
def test_producers_and_their_defaults(oracle, session, inbox):
    def sent(**overrides):
        headers = succeeded(oracle.post("/producers/p/messages", **overrides), 201).headers
        expiration = int(headers["X-OC-EXPIRATION"])
        ttl = expiration and expiration - int(headers["X-OC-TIMESTAMP"])
        return headers["X-OC-DELIVERY-MODE"], ttl

    def put(**parameters):
        return oracle.put("/producers/p", **{"session": session.name} | parameters)

    failed(oracle.put("/producers/p"), 400, "missingParameter", "session")
    failed(put(session="none"), 400, "sessionParameterNotFound")
    for absent in ("/queues/none", "/topics/none", "/temporaryQueues/none"):
        failed(put(destination=absent), 400, NO_DESTINATION, exception="InvalidDestination")
    for bad in ({"destination": "q"}, {"ttl": 0}, {"deliveryMode": 1}, {"messageIdEnabled": 1}):
        failed(put(**bad), 400, "badParameter", *bad)
    failed(put(ttl=10**15), 400, "timeToLiveTooLarge")
    succeeded(put(destination=inbox, deliveryMode="non_persistent", ttl=600_000), 201)
    failed(put(), 409, "producerAlreadyExists")

    assert sent(deliveryMode="persistent", ttl="maximum") == ("persistent", 0)
    assert sent() == ("non_persistent", 600_000)
    succeeded(oracle.post("/producers/p", ttl=700_000, messageIdEnabled=False))
    failed(oracle.post("/producers/p", deliveryMode="persistent", ttl=-1), 400, "badParameter")
    assert sent() == ("non_persistent", 700_000)

    succeeded(oracle.delete("/producers/p"), 204)
    failed(oracle.delete("/producers/p"), 404, "producerNotFound")
    failed(oracle.post("/producers/p", ttl=1), 404, "producerNotFound")


@covers("POST /producers/*/messages")
def test_where_a_send_goes(server, oracle, session, inbox):
    bound = oracle.add("producers", session=session.name, destination=inbox)
    free = oracle.add("producers", session=session.name)
    assert oracle.post(f"/producers/{bound}/messages").headers["X-OC-DESTINATION"] == inbox
    reply = oracle.post(f"/producers/{bound}/messages", destination=inbox)
    failed(reply, 400, "forbiddenParameter")
    failed(oracle.post(f"/producers/{free}/messages"), 400, "missingParameter", "destination")
    failed(oracle.post("/producers/none/messages"), 404, "producerNotFound")
    for absent in ("/queues/none", "/topics/none"):
        failed(session.post(absent), 400, NO_DESTINATION)
        failed(session.post(inbox, replyTo=absent), 400, NO_DESTINATION)
    succeeded(oracle.delete(inbox), 204)
    failed(oracle.post(f"/producers/{bound}/messages"), 400, NO_DESTINATION)

    for policy, key in [
        ({"maxDepth": 1}, "maxMessagesOnTargetDestinationReached"),
        ({"maxBytes": 500}, "maxMessageBytesOnTargetDestinationReached"),
        ({"maxMessageBytes": 1000}, "messageBodyTooLarge"),
    ]:
        limited = f"/queues/{server.add_queue(**policy)}"
        session.send(limited, "x" * 600)
        failed(session.post(limited, "x" * 1001), 400, key)
        assert oracle.backlog(limited) == 1


@covers("PUT /consumers/*", "DELETE /consumers/*")
def test_consumers(oracle, session, inbox):
    def put(**parameters):
        return oracle.put("/consumers/c", **{"session": session.name} | parameters)

    failed(oracle.put("/consumers/c"), 400, "missingParameter", "session")
    failed(put(session="none", destination=inbox), 400, "sessionParameterNotFound")
    failed(put(), 400, "noDestinationForConsumer")
    failed(put(destination="/queues/none"), 400, NO_DESTINATION)
    failed(put(destination=inbox, localMode="NO_LOCAL"), 400, "localModeNonTopic")
    failed(put(destination=inbox, subscriptionName="s"), 400, "subscriptionNonTopic")
    reply = put(destination=inbox, selector="a = 1 AND AND")
    failed(reply, 400, "badSelector", "11", "InvalidSelector")
    failed(put(destination=inbox, eselector=r"a \= 1"), 400, "badParameter", "byte 3")
    succeeded(put(destination=inbox, selector="", localMode="GET_LOCAL"), 201)
    failed(put(destination=inbox), 409, "consumerAlreadyExists")
    succeeded(oracle.delete("/consumers/c"), 204)
    failed(oracle.delete("/consumers/c"), 404, "consumerNotFound")


def test_selectors_leave_the_rest(session, inbox):
    numbered(session, inbox, 5)
    session.send(inbox, "typed", jmsType="invoice", groupId="g", groupSeq=2)
    assert session.consumer(inbox, selector="n IN (1, 3)").drain() == ["1", "3"]
    assert session.consumer(inbox, eselector=r"n > 3\r\n\tAND n < 9").drain() == ["4"]
    selector = "JMSType = 'invoice' AND JMSXGroupID = 'g' AND JMSXGroupSeq = 2"
    assert session.consumer(inbox, selector=selector).drain() == ["typed"]
    assert session.consumer(inbox).drain() == ["0", "2"]


def test_priority_comes_before_arrival_and_expired_messages_go(oracle, session, inbox):
    for body, priority in (("low", 0), ("first", 4), ("high", 9), ("second", 4)):
        session.send(inbox, body, priority=priority)
    session.send(inbox, "stale", ttl=1)
    wait_until(lambda: oracle.backlog(inbox) == 4)
    assert session.consumer(inbox).drain() == ["high", "first", "second", "low"]


def test_each_subscriber_gets_a_copy_unless_it_is_local(oracle, session):
    topic = oracle.add_destination("topics")
    session.send(topic, "unheard")
    every, foreign = session.consumer(topic), session.consumer(topic, localMode="NO_LOCAL")
    session.send(topic, "own")
    oracle.session().send(topic, "other")
    assert every.drain() == ["own", "other"]
    message = foreign.take()
    assert (message.text, message.headers["X-OC-DESTINATION"]) == ("other", topic)


@covers("POST /consumers/*/messages", "DELETE /receives/*")
def test_waiting_and_what_ends_it(oracle, session, inbox):
    consumer = session.consumer(inbox)
    receive = f"{consumer.path}/messages"
    assert consumer.poll() is consumer.poll(timeout=1) is None
    failed(oracle.post(receive, timeout=300_001), 400, "timeoutTooLarge")
    failed(oracle.post(receive, timeout=-1), 400, "badParameter", "timeout")
    failed(oracle.post("/consumers/none/messages"), 404, "consumerNotFound")

    waiting = consumer.start_waiting("&receiveId=r")
    failed(oracle.post(receive, receiveId="r"), 400, "receiveIdAlreadyExists")
    succeeded(oracle.delete("/receives/r"), 204)
    ends_empty(waiting)
    failed(oracle.delete("/receives/r"), 404, "receiveIdNotFound")

    waiting = consumer.start_waiting("&receiveId=r")
    session.send(inbox, "awaited")
    assert reply_on(waiting).read() == b"awaited"

    waiting = consumer.start_waiting()
    consumer.close()
    ends_empty(waiting)

    waiting = session.consumer(inbox).start_waiting()
    succeeded(oracle.delete(inbox), 204)
    assert NO_DESTINATION.encode() in reply_on(waiting).read()


def test_receives_on_one_consumer_take_turns(oracle, session, inbox):
    consumer = session.consumer(inbox)
    waiting = [oracle.start_post(f"{consumer.path}/messages?timeout=300000") for _ in range(5)]
    numbered(session, inbox, 5)
    assert sorted(int(reply_on(each).read()) for each in waiting) == [0, 1, 2, 3, 4]
    first = consumer.start_waiting()
    assert consumer.poll() is None
    succeeded(oracle.post("/maxInactiveInterval", mii=0))
    ends_empty(first)


def test_a_client_that_hangs_up_loses_no_message(server):
    inbox = f"/queues/{server.add_queue(retry={'intervalMs': 1})}"
    oracle = Oracle(server.admin)
    session = oracle.session()
    consumer = session.consumer(inbox)
    consumer.start_waiting().close()
    wait_until(lambda: oracle.native(inbox).info()["receivers"] == 0)
    body = bytes(16 * 1024 * 1024)  # More than the sockets' buffers hold.
    session.send(inbox, body)
    with oracle.start_post(f"{consumer.path}/messages") as reading:
        assert reading.recv(12) == b"HTTP/1.1 200"
    again = consumer.take()
    assert (again.headers["X-OC-REDELIVERED"], again.content == body) == ("true", True)


@covers(*(f"{method} /queueBrowsers/*" for method in ("PUT", "GET", "POST", "DELETE")))
def test_browsers(oracle, inbox):
    session = oracle.add("sessions", connection=oracle.add("connections"))
    path = "/queueBrowsers/b"

    def put(**parameters):
        return oracle.put(path, **{"session": session, "destination": inbox} | parameters)

    failed(oracle.put(path, session=session), 400, "missingParameter", "destination")
    failed(put(session="none"), 400, "sessionNotFound")
    failed(put(destination="/queues/none"), 400, "destinationNotFound")
    failed(put(destination=oracle.add_destination("topics")), 400, "badParameter", "queue")
    failed(put(selector="n <> <"), 400, "badParameter", "6", "InvalidSelector")
    numbered(oracle.session(), inbox, 4)
    succeeded(put(selector="n <> 1"), 201)
    failed(put(), 409, "queueBrowserAlreadyExists")

    shown = {"name": "b", "queue": inbox, "selector": "n <> 1", "canonicalLink": oracle.base + path}
    assert fields_of(xml_of(oracle.get(path), "queueBrowser")) == shown
    assert oracle.get(path, headers=JSON).json() == shown
    browsed = iter(lambda: message_in(oracle.post(path)), None)
    assert [message.text for message in browsed] == ["0", "2", "3"]
    assert oracle.backlog(inbox) == 4

    succeeded(oracle.delete(path), 204)
    for method in ("GET", "POST", "DELETE"):
        failed(oracle.call(method, path), 404, "queueBrowserNotFound")
