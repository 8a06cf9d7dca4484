"""Retry, move, replay and purge; and order by key, which they must keep."""

import pytest

from harness import unique_name, wait_until
from native import (
    LONG_MS,
    Queue,
    Store,
    answer,
    conformance,  # noqa: F401
    crash,
    ids_of,
    invalid,
    refused,
)


def done(count):
    return {"count": count, "skipped": 0}


def numbered(queue, count):
    return queue.send_all([{"body": str(n), "properties": {"n": n}} for n in range(count)])


@pytest.mark.parametrize("verb", ["retry", "move", "replay", "purge"])
def test_a_doubtful_selection_never_widens(server, verb):
    queue = Queue.new(server)
    sent = queue.send()
    target = {"to": server.add_queue()} if verb == "move" else {}
    for fields, naming in [
        ({}, "exactly one"),
        ({"ids": None, "selector": None, "all": None}, "exactly one"),
        ({"all": False}, "exactly one"),
        ({"all": False, "ids": [sent]}, "exactly one"),
        ({"all": True, "ids": []}, "exactly one"),
        ({"all": True, "selector": ""}, "exactly one"),
        ({"ids": [sent], "selector": "TRUE"}, "exactly one"),
        ({"ids": []}, "at least one"),
        ({"ids": [sent, "first"]}, "ids[1]"),
        ({"ids": [int(sent)]}, "as a string"),
        ({"selector": " \r\n"}, "blank"),
        ({"all": "true"}, "'all'"),
        ({"all": True, "dryRun": "yes"}, "dryRun"),
        ({"all": True, "dryRun": None}, "dryRun"),
        ({"all": True, "dryrun": True}, "dryrun"),
    ]:
        invalid(queue.post(f"/{verb}", **fields, **target), naming)
    refused(queue.post(f"/{verb}", selector="n >", **target), 400, "invalid-selector")
    refused(queue.post(f"/{verb}", ids=[sent] * 10_001, **target), 413, "too-large")
    assert ids_of(queue.browse()) == [sent]


def test_purge_by_id_selector_and_all(server):
    queue, other = Queue.new(server), Queue.new(server)
    ids, elsewhere = numbered(queue, 6), other.send()
    assert queue.bulk("purge", all=True, dryRun=True) == done(6)
    made_id = queue.message(ids[1])["messageId"]
    assert queue.bulk("purge", ids=[ids[0], ids[0], made_id, elsewhere, "7"]) == done(2)
    assert queue.bulk("purge", selector="n > 3") == done(2)
    leased = queue.take()

    outcome = queue.bulk("purge", all=True)
    assert (outcome["count"], outcome["skipped"]) == (1, 1)
    assert f"{ids[2]} is leased" in outcome["skipReason"]
    queue.settle("ack", leased)
    assert (queue.info()["depth"], other.info()["depth"]) == (0, 1)
    invalid(queue.post("/purge", all=True, to=other.name), "'to'")


def test_retry_ends_a_backoff_and_a_named_delay(server):
    queue = Queue.new(server)
    failed, delayed = queue.send(), queue.send(delayMs=LONG_MS)
    queue.fail("boom", delayMs=LONG_MS)
    assert [message["waitingFor"] for message in queue.browse()] == ["retry", "schedule"]

    outcome = queue.bulk("retry", all=True)
    assert (outcome["count"], outcome["skipped"]) == (1, 1)
    [message] = queue.receive(max=9)
    assert (message["id"], message["retries"]) == (failed, 1)
    assert queue.bulk("retry", ids=[delayed]) == done(1)
    assert ids_of(queue.receive()) == [delayed]


def test_move_keeps_order_and_resets_retries(server):
    queue, target, store = Queue.new(server), Queue.new(server), Store(server.admin, unique_name())
    ids, first = numbered(queue, 5), target.send()
    queue.fail("boom", delayMs=LONG_MS)
    assert queue.bulk("move", all=True, to=target.name, dryRun=True) == done(5)
    assert queue.bulk("move", selector="n < 3", to=target.name) == done(3)
    assert queue.bulk("move", ids=[ids[3]], to={"queue": target.name}) == done(1)
    assert ids_of(target.browse(state="ready")) == [first, *ids[:4]]
    moved = target.message(ids[0])
    assert (moved["retries"], moved["attemptCount"], moved["lastError"]) == (0, 1, "boom")

    assert queue.bulk("move", all=True, to={"store": store.define().name}) == done(1)
    assert store.listed_keys() == [ids[4]]
    assert store.bulk("move", all=True, to=queue.name) == done(1)
    assert queue.take()["body"] == "4"


def test_a_move_needs_a_good_target(server):
    queue, small = Queue.new(server), Queue.new(server, maxDepth=2)
    ids = numbered(queue, 3)
    for to in None, 1, {}, {"topic": "t"}, {"queue": 1}, {"queue": "a", "store": "b"}, "a b":
        invalid(queue.post("/move", all=True, to=to), "'to'")
    invalid(queue.post("/move", all=True, to=queue.name), "already")
    refused(queue.post("/move", all=True, to="nowhere"), 404, "no-such-queue")
    refused(queue.post("/move", all=True, to={"store": small.name}), 404, "no-such-store")
    narrowed = queue.seen_by(server.add_user(["retry"], destinations=[queue.name]))
    refused(narrowed.post("/move", all=True, to=small.name), 403, "forbidden", small.name)

    refused(queue.post("/move", all=True, to=small.name), 503, "queue-full", "after 2 messages")
    assert (ids_of(small.browse()), ids_of(queue.browse())) == (ids[:2], ids[2:])


def test_replay_goes_to_each_origin_within_reach(server):
    store = Store(server.admin, unique_name())
    mine, theirs = (Queue.new(server, deadLetter={"store": store.name}) for _ in range(2))
    for queue in mine, theirs:
        queue.send()
        queue.fail(permanent=True)
    store.write("by hand")
    narrowed = server.add_user(["retry"], destinations=[store.name, mine.name])

    outcome = store.seen_by(narrowed).bulk("replay", all=True)
    assert (outcome["count"], outcome["skipped"]) == (1, 2)
    assert "origin is not among the destinations" in outcome["skipReason"]
    assert (mine.info()["ready"], theirs.info()["ready"]) == (1, 0)
    assert store.bulk("replay", all=True)["count"] == 1
    assert (theirs.take()["retries"], store.listed_keys()) == (0, ["by hand"])


def test_a_dead_letter_holds_only_its_key_until_it_is_replayed(start_server):
    server = start_server()
    queue = Queue.new(server, order="key")
    bad, second, other, third = queue.send_all([{"body": "x", "key": key} for key in "aaba"])
    assert queue.fail("not yet", delayMs=LONG_MS) == bad
    blocked = queue.message(second)
    assert (blocked["state"], blocked["waitingFor"]) == ("blocked", "earlier-message")
    assert blocked["blockedBy"] == bad
    queue.bulk("retry", ids=[bad])
    assert queue.fail("never", permanent=True) == bad
    crash(server)

    info = queue.info()
    assert (info["ready"], info["blocked"], info["held"], info["blockingId"]) == (1, 2, 1, bad)
    waiting = [(m["id"], m["waitingFor"], m["blockedBy"]) for m in queue.browse(state="blocked")]
    assert waiting == [(second, "dead-letter", bad), (third, "dead-letter", bad)]
    [dead] = queue.dead_letters.browse()
    assert (dead["waitingFor"], dead["origin"]) == ("operator", queue.name)
    assert (dead["attemptCount"], dead["lastError"]) == (2, "never")
    assert dead["properties"] == {"SAPJMSRetries": 2}
    assert ids_of(queue.receive(max=9)) == [other]

    fixed = queue.dead_letters.edit(bad, body="fixed")["id"]
    crash(server)
    assert queue.info()["blockingId"] == fixed
    assert queue.dead_letters.bulk("replay", all=True) == done(1)
    crash(server)
    assert (queue.info()["held"], "blockingId" in queue.info()) == (0, False)
    for expected in fixed, second, third:
        [message] = queue.receive(max=9)
        assert message["id"] == expected
        queue.settle("ack", message)


@pytest.mark.parametrize("order", ["key", "strict"])
def test_purging_a_dead_letter_ends_its_hold(server, order):
    queue = Queue.new(server, order=order)
    _, second = queue.send_all([{"body": "x", "key": "a"}] * 2)
    queue.fail(permanent=True)
    assert queue.receive() == []
    queue.dead_letters.bulk("purge", all=True)
    assert queue.take()["id"] == second


def test_skip_goes_on_past_a_dead_letter(server):
    queue = Queue.new(server, order="key", onDeadLetter="skip")
    _, second = queue.send_all([{"body": "x", "key": "a"}] * 2)
    queue.fail(permanent=True)
    assert (queue.take()["id"], queue.info()["held"]) == (second, 0)


def test_crashes_are_shown(server):
    queue = Queue.new(server, retry={"maxCrashes": 1})
    sent = queue.send()
    for _ in range(2):
        queue.take(leaseMs=1)
    wait_until(lambda: queue.info()["deadLettered"])
    assert queue.dead_letters.message(sent)["crashes"] == 1


def test_a_move_of_many_slices_outlasts_a_kill(start_server):
    server = start_server()
    queue, target = Queue.new(server), Queue.new(server)
    ids = numbered(queue, 5000)
    assert queue.bulk("move", all=True, to=target.name) == done(5000)
    crash(server)
    assert (queue.info()["depth"], target.info()["depth"]) == (0, 5000)
    assert ids_of(target.browse()) == ids[:100]
    [entry] = answer(server.admin.get("/v1/audit?action=move"))["entries"]
    assert entry["count"] == 5000
