"""What a user with name patterns is shown where their destinations point to others."""

import pytest

from harness import unique_name, wait_until
from native import (
    Queue,
    Store,
    answer,
    audit,
    conformance,  # noqa: F401
    invalid,
)


@pytest.fixture
def mine():
    return unique_name("mine")


@pytest.fixture
def narrowed(server, mine):
    return server.add_user(["admin"], destinations=[f"{mine}*"])


def alert_of(client, kind):
    def raised():
        return [each for each in answer(client.get("/v1/alerts"))["alerts"] if each["kind"] == kind]

    [alert] = wait_until(raised)
    return alert


@pytest.mark.parametrize("kind", ["queue", "store"])
def test_a_dead_letter_place_beyond_reach_has_no_name(server, mine, narrowed, kind):
    place = {kind: unique_name("theirs/a")}
    queue = Queue(server.admin, mine).define(deadLetter=place)
    queue.send()
    queue.fail(permanent=True)

    policy = queue.seen_by(narrowed).info()["policy"]
    assert policy["deadLetter"] == {kind: "***"}
    assert [each["policy"] for each in answer(narrowed.get("/v1/queues"))["queues"]] == [policy]
    assert audit(narrowed)[0]["detail"] == f'{{"deadLetter":{{"{kind}":"***"}}}}'
    alert = alert_of(narrowed, "dead-lettered")
    assert alert["subject"] == "***"
    assert alert["text"].startswith(f"{kind} '***' holds 1 dead letter of queue '{mine}'")

    invalid(narrowed.put(queue.path, json=policy), "'***'")
    assert queue.info()["policy"]["deadLetter"] == place


def test_an_origin_beyond_reach_has_no_name(server, mine, narrowed):
    theirs = Queue.new(server, deadLetter={"store": mine})
    theirs.send()
    dead = theirs.fail(permanent=True)
    parked = Store(narrowed, mine)

    assert parked.seen_by(server.admin).message(dead)["origin"] == theirs.name
    assert parked.message(dead)["origin"] == "***"
    assert parked.browse()[0]["origin"] == "***"
    assert answer(narrowed.get("/v1/messages"))["messages"][0]["origin"] == "***"
    assert parked.entry("GET", dead).headers["Holdfast-Origin"] == "***"

    assert theirs.name not in parked.bulk("replay", all=True)["skipReason"]
    answer(server.admin.delete(theirs.path), 204)
    assert "there is no queue '***'" in parked.bulk("replay", all=True)["skipReason"]
    assert parked.take()["origin"] == "***"


def test_a_target_beyond_reach_has_no_name(server, mine, narrowed):
    queue, theirs = Queue(server.admin, mine).define(), Queue.new(server, maxDepth=1)
    moved, _ = queue.send_all([{"body": "x"}] * 2)
    queue.bulk("move", ids=[moved], to=theirs.name)
    assert audit(narrowed, action="move")[0]["detail"] == f"to queue '***': ids {moved}"

    forward = {"queue": mine, "to": {"queue": theirs.name}}
    answer(server.admin.put(f"/v1/listeners/{unique_name()}", json=forward), 201)
    text = alert_of(narrowed, "receiver-down")["text"]
    assert f"from queue '{mine}'" in text
    assert "queue '***' holds 1 of at most 1" in text
