"""AMQP consumers: credit, filters, and each outcome against the retry policy."""

import random

import pytest
from proton import Described, symbol, ulong

from amqp_peer import ACCEPTED, RELEASED, Link, frame, make
from harness import unique_name, wait_until
from native import LONG_MS, Queue, Topic

SLOW_RETRY = {"intervalMs": LONG_MS}
FAILED = make("modified", failed=True)


def fill(queue: Queue, count: int) -> list[str]:
    bodies = [str(number) for number in range(count)]
    queue.send_all([{"body": body, "properties": {"n": int(body)}} for body in bodies])
    return bodies


def counts(queue: Queue) -> tuple[int, int, int]:
    info = queue.info()
    return info["ready"], info["leased"], info["delayed"]


def test_a_consumer_gets_only_what_it_gives_credit_for(peer, orders):
    bodies = fill(orders, 10)
    link = peer.receiver(orders.name, credit=3)
    taken = [link.receive() for _ in range(3)]
    assert counts(orders) == (7, 3, 0)
    link.settle(taken[0], ACCEPTED, last=taken[2].id)
    assert link.drain() == bodies[3:]
    assert link.drain() == []
    assert counts(orders) == (0, 7, 0)


def test_credit_can_be_taken_back(peer, orders):
    link = peer.receiver(orders.name, credit=5)
    link.give_credit(0)
    peer.catch_up()
    orders.send()
    assert orders.take()["redelivered"] is False


@pytest.mark.parametrize(
    "descriptor", [ulong(0x0000468C00000004), symbol("apache.org:selector-filter:string")]
)
def test_a_selector_is_known_by_its_descriptor(peer, orders, descriptor):
    fill(orders, 5)
    link = peer.receiver(orders.name, filter={symbol("any"): Described(descriptor, "n >= 3")})
    assert link.drain() == ["3", "4"]
    bad = peer.receiver(orders.name, filter={symbol("any"): Described(descriptor, "n >")})
    bad.expect_refusal("invalid-field", "selector")


def test_an_unknown_filter_is_refused(peer, orders):
    unknown = {symbol("xpath"): Described(symbol("apache.org:xquery-filter:string"), "/a")}
    peer.receiver(orders.name, filter=unknown).expect_refusal("not-implemented", "xpath")


def test_a_browser_takes_nothing(peer, orders):
    bodies = fill(orders, 5)
    assert peer.receiver(orders.name, mode=symbol("copy")).drain() == bodies
    assert counts(orders) == (5, 0, 0)


@pytest.mark.parametrize("tls", [False, True])
def test_a_presettled_delivery_is_acknowledged_once_it_has_left(dial, server, orders, tls):
    orders.send()
    peer = dial(server.admin, tls).open()
    link = Link(peer, receives=True, snd_mode=1, source=make("source", address=orders.name))
    link.give_credit(1)
    assert link.receive().settled
    wait_until(lambda: orders.info()["depth"] == 0)


def test_a_consumer_that_settles_second_hears_that_its_outcome_is_stored(peer, orders):
    orders.send()
    link = Link(peer, receives=True, rcv_mode=1, source=make("source", address=orders.name))
    link.give_credit(1)
    delivery = link.receive()
    link.settle(delivery, ACCEPTED, settled=False)
    assert link.outcome(delivery.id).kind == "accepted"
    assert orders.info()["depth"] == 0


def test_small_frames_and_a_narrow_window_are_honoured(dial, server, orders):
    bodies = [random.Random(size).randbytes(size) for size in (20_000, 10, 3000)]
    for body in bodies:
        assert orders.post_raw(body).ok
    client = dial(server.admin).open(window=0, max_frame=512)
    link = client.receiver(orders.name, credit=3)
    client.window = 2
    while sum(one.kind == "transfer" and not one.more for one in client.early) < len(bodies):
        client.flow()
        limit = client.transfers_in + client.window
        client.catch_up()
        assert client.transfers_in <= limit
    taken = [link.receive() for _ in bodies]
    assert [one.message.body for one in taken] == bodies
    assert max(one.largest_frame for one in taken) == 512


@pytest.mark.parametrize(
    ("state", "error"),
    [
        (make("rejected"), "rejected"),
        (
            make(
                "rejected", error=make("error", condition=symbol("app:bad"), description="no VAT")
            ),
            "app:bad: no VAT",
        ),
        (make("modified", failed=True, undeliverable=True), "undeliverable"),
    ],
)
def test_a_permanent_failure_is_dead_lettered_at_once(peer, orders, state, error):
    number = orders.send()
    link = peer.receiver(orders.name, credit=1)
    link.settle(link.receive(), state)
    peer.catch_up()
    [attempt] = orders.dead_letters.message(number)["attempts"]
    assert error in attempt["error"]


@pytest.mark.parametrize("state", [RELEASED, FAILED, None], ids=["released", "failed", "none"])
def test_failures_are_counted_until_the_message_is_dead_lettered(peer, server, state):
    orders = Queue.new(server, retry={"intervalMs": 1, "maxRetries": 3})
    orders.send()
    link = peer.receiver(orders.name, credit=9)
    for failures in range(4):
        delivery = link.receive()
        assert delivery.message.delivery_count == failures
        link.settle(delivery, state)
    peer.catch_up()
    assert orders.info()["depth"] == 0
    dead = peer.receiver(orders.dead_letters.name, credit=1).receive().message
    assert dead.properties["HoldfastOrigin"] == orders.name


@pytest.mark.parametrize(("state", "at_once"), [(RELEASED, 0), (FAILED, 1)])
def test_a_failure_backs_off(peer, server, state, at_once):
    orders = Queue.new(server, retry=SLOW_RETRY)
    orders.send()
    link = peer.receiver(orders.name, credit=9)
    for _ in range(at_once + 1):
        link.settle(link.receive(), state)
    peer.catch_up()
    assert counts(orders) == (0, 0, 1)


def test_a_queue_can_choose_not_to_count_releases(peer, server):
    orders = Queue.new(server, retry={**SLOW_RETRY, "countReleased": False})
    orders.send()
    link = peer.receiver(orders.name, credit=9)
    for _ in range(3):
        delivery = link.receive()
        assert delivery.message.delivery_count == 0
        link.settle(delivery, RELEASED)


@pytest.mark.parametrize("way", ["after a detach", "after a drain", "newest first"])
def test_released_prefetch_is_never_charged(peer, server, way):
    orders = Queue.new(server, retry=SLOW_RETRY)
    bodies = fill(orders, 5)
    link = peer.receiver(orders.name, credit=5)
    first, *unread = (link.receive() for _ in bodies)
    if way == "after a detach":
        link.detach()
    elif way == "after a drain":
        link.drain()
    if way != "newest first":
        link.settle(first, ACCEPTED)
    link.settle(unread[0], RELEASED, last=unread[-1].id)
    peer.catch_up()
    again = [(one["body"], one["retries"]) for one in orders.receive(max=9)]
    assert again == [(body, 0) for body in bodies[1:]]


@pytest.mark.parametrize("ending", ["detach", "end", "close"])
def test_prefetch_left_at_a_clean_end_is_never_charged(dial, server, ending):
    orders = Queue.new(server, retry={"maxRetries": 0, "maxCrashes": 1})
    bodies = fill(orders, 5)
    for _ in range(1 if ending == "detach" else 3):
        client = dial(server.admin).open()
        link = client.receiver(orders.name, credit=5)
        assert [link.receive().message.body for _ in bodies] == bodies
        client.write(frame(ending, **{"handle": link.handle} if ending == "detach" else {}))
        wait_until(lambda: counts(orders) == (5, 0, 0))


def test_a_message_that_kills_its_consumer_takes_no_other_along(dial, server):
    orders = Queue.new(server, retry={"maxCrashes": 2})
    bodies = fill(orders, 4)
    for expected in (4, 1, 1):
        client = dial(server.admin).open()
        link = client.receiver(orders.name, credit=9)
        assert [link.receive().message.body for _ in range(expected)] == bodies[:expected]
        assert orders.info()["leased"] == expected
        client.socket.close()
        wait_until(lambda: orders.info()["leased"] == 0)
    assert orders.dead_letters.take()["body"] == "0"
    assert counts(orders) == (3, 0, 0)


def test_deleting_a_queue_closes_its_consumers(peer, server, orders):
    link = peer.receiver(orders.name, credit=1)
    assert server.admin.delete(orders.path, params={"force": "true"}).ok
    link.expect_detach("not-found", orders.name)
    peer.close()


def test_a_durable_subscription_outlasts_a_detach_but_not_a_close(peer, server):
    topic = Topic(server.admin, unique_name())
    source = make("source", address=f"/topics/{topic.name}", durable=2, expiry=symbol("never"))
    Link(peer, "audit", receives=True, source=source).detach(closed=False)
    topic.send("first")
    link = Link(peer, "audit", receives=True, source=source)
    link.give_credit(1)
    unread = link.receive()
    link.detach(closed=False)

    link = Link(peer, "audit", receives=True)  # By its name alone.
    assert link.attached.source.address == topic.name
    link.settle(unread, RELEASED)
    assert link.drain() == ["first"]
    assert link.detach().error is None
    Link(peer, "audit", receives=True).expect_refusal("not-found", "audit")
