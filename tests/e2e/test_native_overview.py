"""What an operator's tools ask for: totals, errors in groups, steps, and a message's trail."""

import pytest

from native import (
    LONG_MS,
    Queue,
    Store,
    answer,
    audit,
    conformance,  # noqa: F401
    ids_of,
    invalid,
    new_tenant,
    pages,
    refused,
)


@pytest.fixture
def admin(server):
    """Of an empty tenant."""
    return server.add_user(["admin"], tenant=new_tenant(server))


def park(queue, errors):
    """Makes a dead letter for each error, and returns their ids."""
    queue.send_all([{"body": error} for error in errors])
    return [queue.fail(error, permanent=True) for error in errors]


def ranked(client, **query):
    listed = pages(client, "/v1/overview", "destinations", limit=2, **query)
    return [row["name"] for page in listed for row in page]


def test_the_overview_adds_up_and_puts_trouble_first(server, admin):
    Queue(admin, "a.empty").define()
    Queue(admin, "deep").define().send_all([{"body": "x"}] * 5)
    Queue(admin, "waiting").define().send(delayMs=LONG_MS)
    Queue(admin, "paused").define(deliverEnabled=False)
    held = Queue(admin, "held").define(order="strict")
    park(held, ["broken"])
    held.send_all([{"body": "x"}] * 2)
    Store(admin, "archive").write("key")

    assert ranked(admin) == ["held", "held.DLQ", "paused", "waiting", "deep", "a.empty"]
    assert ranked(admin, sort="name") == sorted(ranked(admin))
    assert ranked(admin, sort="depth")[:2] == ["deep", "held"]
    assert ranked(admin, sort="age")[0] == "deep"
    assert ranked(admin, sort="deadLetters")[0] == "held.DLQ"
    assert ranked(admin, search="dlq") == ["held.DLQ"]
    assert ranked(admin, kind="store") == ["archive"]
    overview = answer(admin.get("/v1/overview", params={"limit": 1}))
    assert overview["count"] == 6
    expected = {"depth": 9, "delayed": 1, "held": 1, "deadLetters": 1, "failed": 1}
    assert overview["totals"].items() >= expected.items()
    assert held.dead_letters.info()["deadLetters"] == 1
    invalid(admin.get("/v1/overview?sort=size"), "attention, name, depth, age")

    tenant = answer(admin.get("/v1/me"))["tenant"]
    narrowed = server.add_user(["read"], tenant=tenant, destinations=["deep"])
    overview = answer(narrowed.get("/v1/overview"))
    assert (overview["count"], overview["totals"]["depth"]) == (1, 5)


def test_each_group_of_errors_selects_exactly_its_messages(orders):
    expected = {
        "order … has no customer": [f"order {n} has no customer" for n in ("1", "4711", "A7")],
        "order X has no customer": ["order X has no customer"],
        "HTTP 500": ["HTTP 500"] * 2,
        "HTTP 503": ["HTTP 503"],
        "…% isn't_valid!": ["5% isn't_valid!", "70% isn't_valid!"],
        "": [""],
    }
    ids = {shape: park(orders, errors) for shape, errors in expected.items()}
    parked = orders.dead_letters
    parked.send("never failed")

    listed = answer(parked.get("/errors"))
    assert listed["count"] == 10
    assert [group["count"] for group in listed["groups"]] == [3, 2, 2, 1, 1, 1]
    assert {group["origin"] for group in listed["groups"]} == {orders.name}
    assert ids == {
        group["error"]: ids_of(parked.browse(selector=group["selector"]))
        for group in listed["groups"]
    }
    sample = answer(parked.get("/errors", sample=4))
    assert (sample["count"], [group["count"] for group in sample["groups"]]) == (4, [3, 1])


def test_steps_cover_once_what_the_dry_run_counted(orders):
    parked = orders.dead_letters
    ids = park(orders, ["down"] * 5)
    step = parked.bulk("replay", all=True, dryRun=True, limit=2)
    assert step["count"] == 5
    latecomers = park(orders, ["down"])

    replayed = []
    while "cursor" in step:
        step = parked.bulk("replay", all=True, limit=2, cursor=step["cursor"])
        assert step["count"] <= 2
        replayed += [orders.fail("still down", permanent=True) for _ in range(step["count"])]
    assert replayed == ids
    assert ids_of(parked.browse()) == latecomers + ids
    invalid(parked.post("/replay", all=True, cursor="next"), "not a cursor")


def test_a_selection_narrows_by_body_and_state(server, orders):
    kept = [orders.send("apple"), orders.send("pear", delayMs=LONG_MS)]
    orders.send("pear")
    for field in ("contains", "state"):
        for unset in ("", None):
            invalid(orders.post("/purge", all=True, **{field: unset}), field)
    blind = orders.seen_by(server.add_user(["delete"]))
    refused(blind.post("/purge", all=True, contains="pear"), 403, "missing-role")

    assert orders.bulk("purge", all=True, contains="pear", state="ready")["count"] == 1
    assert sorted(ids_of(orders.browse())) == sorted(kept)
    [entry] = audit(server.admin, destination=orders.name, action="purge")
    assert "pear" not in entry["detail"]


def test_mentions_finds_a_number_wherever_the_sender_put_it(admin):
    queue = Queue(admin, "orders").define()
    places = [{"correlationId": "Order-4711"}, {"key": "4711"}, {"properties": {"order": 4711}}]
    ids = [queue.send(**place) for place in places]
    queue.send("4711", correlationId="order-4712")

    def found(path, words):
        return ids_of(answer(admin.get(path, params={"mentions": words}))["messages"])

    assert found("/v1/messages", "4711") == ids
    assert found("/v1/messages", " ORDER  4711") == [ids[0], ids[2]]
    queue.fail(permanent=True)
    queue.dead_letters.bulk("purge", all=True)
    assert found("/v1/history", "4711") == ids[:1]
    assert found("/v1/history", "4712") == []
    invalid(admin.get("/v1/messages", params={"mentions": "a " * 9}), "at most 8 words")


def test_the_audit_log_tells_who_touched_one_message(admin):
    source, target = Queue(admin, "source").define(), Queue(admin, "target").define()
    ids = source.send_all([{"body": "x", "properties": {"n": n}} for n in range(600)])
    source.message(ids[0])
    source.bulk("move", selector="n = 0 OR n = 2", to="target")
    source.bulk("purge", all=True)
    target.edit(ids[2], type="fixed")

    def actions(index):
        return [entry["action"] for entry in audit(admin, message=ids[index])]

    assert actions(0) == ["move", "download"]
    assert actions(1) == actions(599) == ["purge"]
    assert actions(2)[0] == "edit"
    assert audit(admin, message=ids[0][:5]) == []
    invalid(admin.get("/v1/audit?message=first"), "must be an id")
