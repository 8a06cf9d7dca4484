"""AMQP sessions: counters that wrap, ranges, and work that takes several turns of the loop."""

import pytest
from proton import ulong

from amqp_peer import ACCEPTED, WIDE_WINDOW, Link, content, encode, frame, framed, make, names
from harness import unique_name, wait_until
from native import LONG_MS, Queue, Topic

LAST_ID = 2**32 - 1
MANY = 2500  # More deliveries than one turn settles.


def fill(destination, count: int) -> None:
    destination.send_all([{"body": "x"}] * count)


def take_all(link: Link, count: int):
    """Returns the first."""
    link.give_credit(count)
    first = link.receive()
    link.peer.skip_frames(count - 1)
    link.count += count - 1
    return first


def test_a_senders_counters_may_start_anywhere_and_wrap(dial, server, orders):
    peer = dial(server.admin).greet()
    target = make("target", address=orders.name)
    ids = [LAST_ID - 1, LAST_ID, 0, 1]
    peer.write(
        frame("begin", next_out=LAST_ID, in_window=WIDE_WINDOW, out_window=WIDE_WINDOW),
        frame("attach", name="out", handle=LAST_ID, receives=False, target=target, count=LAST_ID),
        *(frame("transfer", content(), handle=LAST_ID, id=each, tag=b"t") for each in ids),
        frame("flow", in_window=1, next_out=3, out_window=1, handle=LAST_ID, echo=True),
    )
    given, echoed = (peer.expect("flow", handle=LAST_ID) for _ in range(2))
    assert (given.next_in, given.count) == (LAST_ID, LAST_ID)
    assert (echoed.next_in, echoed.count, echoed.credit) == (3, 3, given.credit - len(ids))
    settled = [each for each in peer.early if each.kind == "disposition"]
    assert [n for each in settled for n in range(each.first, each.last + 1)] == ids
    assert orders.info()["depth"] == len(ids)


def test_only_like_outcomes_share_a_disposition(peer, orders):
    link = peer.sender(orders.name)
    payloads = [content(), content(), b"not a message", content()]
    peer.write(
        *(
            frame("transfer", payload, handle=link.handle, id=number, tag=b"t")
            for number, payload in enumerate(payloads)
        )
    )
    heard = []
    while len(heard) < len(payloads):
        each = peer.expect("disposition")
        heard += [each.state.kind] * (each.last - each.first + 1)
    assert heard == ["accepted", "accepted", "rejected", "accepted"]


@pytest.mark.parametrize(
    "performative",
    [
        make("disposition", receives=True, settled=True, state=ACCEPTED),
        make("disposition", receives="yes", first=0, settled=True, state=ACCEPTED),
    ],
    ids=["missing", "wrong type"],
)
def test_a_bad_field_is_not_read_as_zero(peer, orders, performative):
    orders.send()
    peer.receiver(orders.name, credit=1).receive()
    peer.write(framed(encode(performative)))
    peer.expect_close("decode-error", "disposition")
    assert orders.info()["depth"] == 1


@pytest.mark.parametrize(("first", "last"), [(1, 0), (2, 9), (LAST_ID - 9, LAST_ID)])
def test_a_range_with_no_delivery_settles_none(peer, orders, first, last):
    fill(orders, 2)
    take_all(peer.receiver(orders.name), 2)
    range_ = {"first": first, "last": last, "settled": True, "state": ACCEPTED}
    peer.write(frame("disposition", receives=True, **range_))
    peer.catch_up()
    assert orders.info()["leased"] == 2


def test_a_long_range_leaves_out_what_is_delivered_while_it_is_applied(peer, server):
    orders = Queue.new(server, retry={"intervalMs": LONG_MS})
    fill(orders, MANY)
    link = peer.receiver(orders.name)
    first = take_all(link, MANY)
    link.give_credit(MANY)
    link.settle(first, make("modified", failed=True), last=2**31 - 1)
    peer.skip_frames(MANY)  # Each comes back at once, and a second failure would delay it.
    peer.catch_up()
    info = orders.info()
    assert (info["leased"], info["delayed"]) == (MANY, 0)


@pytest.mark.parametrize("ending", ["detach", "end"])
def test_a_long_prefetch_goes_back_whole(peer, orders, ending):
    fill(orders, MANY)
    link = peer.receiver(orders.name)
    take_all(link, MANY)
    peer.write(frame(ending, **{"handle": link.handle} if ending == "detach" else {}))
    wait_until(lambda: orders.info()["ready"] == MANY)


def test_a_subscription_with_a_long_prefetch_can_be_deleted(peer, server):
    topic = Topic(server.admin, unique_name())
    source = make("source", address=f"/topics/{topic.name}", durable=2)
    link = Link(peer, "audit", receives=True, source=source)
    fill(topic, MANY)
    take_all(link, MANY)
    assert link.detach().error is None
    Link(peer, "audit", receives=True).expect_refusal("not-found", "audit")


def test_past_the_budget_a_connection_may_hold_only_a_usual_prefetch(start_server, dial):
    server = start_server("--memory", "8MiB")
    orders, total = Queue.new(server), 6000
    fill(orders, total)
    hoarder, latecomer = (dial(server.admin).open().receiver(orders.name) for _ in range(2))

    def hold_all_that_comes(link: Link) -> None:
        link.give_credit(total, drain=True)
        while link.peer.read_frame().kind != "flow":
            pass

    hold_all_that_comes(hoarder)
    hoarded = orders.info()["leased"]
    hold_all_that_comes(latecomer)
    assert orders.info()["leased"] - hoarded == 1000 < hoarded < total - 1000


def test_one_publication_does_not_fill_memory_through_many_links(server, dial):
    topic, peer = Topic(server.admin, unique_name()), dial(server.admin).open(window=0)
    queues = [Queue.new(server) for _ in range(20)]
    for queue in queues:
        feeding = {"topic": topic.name, "queue": queue.name}
        server.admin.put(f"/v1/subscriptions/{queue.name}", json=feeding).raise_for_status()
        peer.receiver(queue.name, credit=1)
    peer.catch_up()
    topic.post_raw(bytes(5 << 20)).raise_for_status()
    wait_until(lambda: any(queue.info()["leased"] for queue in queues))
    # The second takes the connection past its 8 MiB.
    assert sum(queue.info()["leased"] for queue in queues) == 2


def test_a_drain_with_no_credit_is_answered(peer, orders):
    link = peer.receiver(orders.name)
    assert link.drain(credit=0) == []


@pytest.mark.parametrize(("outcome", "leased"), [("accepted", 1), ("rejected", 0)])
def test_a_half_sent_delivery_can_be_turned_down_but_not_accepted(
    server, dial, orders, outcome, leased
):
    orders.post_raw(bytes(1 << 20)).raise_for_status()
    peer = dial(server.admin).open(window=1)
    link = peer.receiver(orders.name)
    peer.write(
        frame(
            "flow",
            in_window=1,
            next_in=0,
            next_out=0,
            out_window=1,
            handle=link.handle,
            count=0,
            credit=1,
        )
    )
    link.settle(link.expect("transfer"), make(outcome))
    peer.write(frame("flow", in_window=1, next_in=0, next_out=0, out_window=1, echo=True))
    peer.expect("flow")
    assert (orders.info()["leased"], orders.info()["deadLettered"]) == (leased, 1 - leased)


def test_a_message_past_the_receivers_limit_stays_and_is_named(peer, server, orders):
    large = orders.send("x" * 2000)
    link = Link(
        peer, receives=True, max_size=ulong(1000), source=make("source", address=orders.name)
    )
    link.give_credit(1)
    link.expect_detach("link:message-size-exceeded", large)
    assert orders.info()["ready"] == 1
    wait_until(lambda: large in server.admin.get("/v1/alerts").text)


def test_another_message_format_is_refused(peer, orders):
    link = peer.sender(orders.name)
    peer.write(frame("transfer", content(), handle=link.handle, id=0, tag=b"t", format=0x80013700))
    names(link.outcome(0), "invalid-field", "message-format")
    assert orders.info()["depth"] == 0
