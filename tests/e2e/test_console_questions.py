"""The five questions of someone on call, answered in the console, and the other repairs."""

import json
import re

import pytest
from playwright.sync_api import expect

from harness import wait_until
from native import LONG_MS, Queue, Store, answer, ids_of
from shop import BAD_CURRENCY, NO_CUSTOMER, fail_all, new_admin, order, stock_orders


@pytest.fixture
def admin(server):
    return new_admin(server)


def test_the_five_questions(visit, admin):
    orders = stock_orders(admin)
    console = visit(admin)
    expect(console.card("Needs attention")).to_contain_text("holds 312 dead letters")

    # Where is order 4711?
    console.search("order 4711")
    expect(console.row("order-4711")).to_contain_text(re.compile("orders.DLQ.*Dead letter"))
    console.follow("order-4711")

    # Why did it fail?
    expect(console.card("Status")).to_contain_text("It failed in orders")
    expect(console.card("Attempts").get_by_role("listitem")).to_contain_text(
        ["Sent", "unknown currency 'EURO'", "Dead-lettered"]
    )
    expect(console.card("Body")).to_contain_text('"currency": "EURO"')

    # Is anything stuck behind it?
    behind = console.card("Stuck behind it").get_by_role("link")
    expect(behind).to_have_text(["2 messages", "order-5001", "order-5002"])

    # Can I fix and resend just these 300, once?
    console.follow("Dead letters", console.page.get_by_role("navigation"))
    expect(console.row("customer … does not exist")).to_contain_text("12")
    group = console.row("unknown currency")
    console.press("Replace text", group)
    console.fill({"Find": '"EURO"', "Replace with": '"EUR"'})
    console.confirm("Edit 300 messages", "Edited 300 messages")
    console.press("Replay", group)
    console.dialog.get_by_role("button", name="Replay 300 messages").dblclick()
    expect(group).to_have_count(0)

    resent = orders.receive(max=1000)
    assert [message["body"] for message in resent] == [order(n)["body"] for n in BAD_CURRENCY]
    assert orders.dead_letters.info()["depth"] == len(NO_CUSTOMER)
    assert Store(admin, "orders.DLQ.originals").info()["depth"] == 300
    answer(orders.post("/ack", receipts=[message["receipt"] for message in resent]))
    assert orders.take()["correlationId"] == "order-5001"

    # Who touched it?
    console.search("order-4711")
    console.follow("order-4711", console.row("Completed"))
    name = admin.auth[0]
    expect(console.card("Who touched it").get_by_role("listitem")).to_contain_text(
        [f"{name} replayed it, among 300", f"{name} edited it", f"{name} read the body"]
    )
    console.follow("before")
    expect(console.card("Status")).to_contain_text("orders.DLQ.originals")
    expect(console.card("Body")).to_contain_text('"currency": "EURO"')


def test_one_box_finds_a_message_however_it_is_known(visit, admin):
    queue = Queue(admin, "invoices").define()
    fields = {"correlationId": "wanted", "properties": {"number": 815}, "messageId": "ID:a-1"}
    wanted = queue.send("for ACME Ltd", **fields)
    queue.fail("no such account", delayMs=LONG_MS)
    queue.send("for someone else", correlationId="other", properties={"number": 816})
    console = visit(admin)
    links = console.card("Messages").get_by_role("link")
    for text in (wanted, "ID:a-1", "WANT", "number=815", "number < 816", "ACME", "such account"):
        console.search(text)
        expect(links).to_have_text(["wanted", "invoices"])
    console.search("VOICE")
    expect(console.card("Messages")).to_contain_text("No message matches")
    console.follow("invoices")
    expect(console.heading).to_have_text("invoices")


def test_actions_take_a_selection_or_a_filter_and_only_what_they_counted(visit, admin):
    queue, target = Queue(admin, "orders").define(), Queue(admin, "later").define()
    ids = queue.send_all([order(n) for n in range(1, 7)])
    queue.fail(delayMs=LONG_MS)
    console = visit(admin, "queues/orders")
    console.press("Retry")
    console.confirm("Retry 1 message", "Retried 1 message")
    assert queue.info()["delayed"] == 0

    console.field("Select order-1").check()
    console.field("Select order-3").check()
    console.press("Move")
    console.fill({"Move to": "latter"})
    expect(console.dialog.get_by_role("alert")).to_contain_text("no queue 'latter'")
    console.fill({"Move to": "later"})
    console.confirm("Move 2 messages", "Moved 2 messages")
    assert ids_of(target.browse()) == [ids[0], ids[2]]

    console.fill(Selector="orderId > 4")
    console.press("Filter")
    expect(console.row("order-")).to_have_count(2)
    console.press("Delete")
    expect(console.dialog).to_contain_text("2 messages. Each will be deleted")
    [latecomer] = queue.send_all([order(7)])
    console.confirm("Delete 2 messages", "Deleted 2 messages")
    assert ids_of(queue.browse()) == [ids[1], ids[3], latecomer]


def test_a_long_action_shows_its_progress_and_can_be_stopped(visit, admin):
    queue = Queue(admin, "orders").define()
    for _ in range(3):
        queue.send_all([{"body": ""}] * 7000)
    console = visit(admin, "queues/orders")
    console.press("Delete")
    expect(console.dialog).to_contain_text("21,000 messages")
    steps = []
    console.page.route("**/purge", lambda route: steps.append(route))
    console.press("Delete 21,000 messages")
    expect(console.dialog).to_contain_text("0 of 21,000")
    console.press("Stop")
    [first] = wait_until(lambda: console.page.wait_for_timeout(1) or steps)
    first.continue_()
    assert console.notice() == "Deleted 20,000 messages, and then stopped"
    assert queue.info()["depth"] == 1000


def test_many_dead_letters_are_all_counted(visit, admin):
    queue = Queue(admin, "orders").define()
    for error in ("timeout", "timeout", "refused"):
        fail_all(queue, [{"body": ""}] * 1000, error)
    rows = visit(admin, "dead-letters").card("orders.DLQ").get_by_role("row")
    expect(rows).to_contain_text(["Count", "2,000timeout", "1,000refused"])


def test_sending_and_editing_change_no_byte_that_was_not_asked(visit, admin):
    queue = Queue(admin, "orders").define()
    body = '{"big": 12345678901234567890, "rate": 2.0, "city": "Köln"}'
    properties = '{"long": 9007199254740993, "double": 2.0}'
    console = visit(admin, "queues/orders")
    console.press("Send a message")
    console.fill({"Body": body, "Correlation id": "Müller", "Properties": properties})
    console.confirm("Send", "Sent a message to orders")
    sent = queue.message(queue.browse()[0]["id"])
    assert (sent["body"], sent["contentType"]) == (body, "application/json")

    console.follow("Müller")
    expect(console.card("Body")).to_contain_text('"big": 12345678901234567890, "rate": 2.0')
    console.press("Hex")
    expect(console.card("Body")).to_contain_text("00000000 7b 22 62 69 67")
    with console.page.expect_download() as download:
        console.press("Download")
    assert download.value.path().read_bytes() == body.encode()

    crlf = queue.send("one\r\ntwo\r\n", properties=json.loads(properties))
    console.go(f"messages/{crlf}")
    console.press("Edit")
    console.fill(Body="one\nthree\n", Properties=properties.replace("{", '{"fixed": true, '))
    console.confirm("Save", "Saved as a new message, in the same place")
    edited = queue.message(console.page.url.rpartition("/")[2])
    assert (edited["body"], edited["replaces"]) == ("one\r\nthree\r\n", crlf)
    assert json.dumps(edited["properties"]) == properties.replace("{", '{"fixed": true, ')
    assert json.dumps(sent["properties"]) == properties


def test_the_policy_editor_previews_the_schedule(visit, admin):
    queue = Queue(admin, "orders").define(maxDepth=9)
    console = visit(admin, "queues/orders?tab=policy")
    console.fill({"First delay": "soon"})
    expect(console.main).to_contain_text("Write it like 500ms")
    expect(console.main.get_by_role("button", name="Save the policy")).to_be_disabled()

    console.fill({"First delay": "10s", "Multiplier": "3", "Longest delay": "1m", "Retries": "5"})
    schedule = console.card("Retry schedule")
    expect(schedule).to_contain_text("parked after 6 attempts, about 3m 40s after the first")
    expect(schedule.get_by_role("row")).to_contain_text(["110s10s", "230s40s", "3 to 51m3m 40s"])
    console.press("Save the policy")
    assert console.notice() == "Saved the policy"
    policy = queue.info()["policy"]
    changed = {"intervalMs": 10_000, "multiplier": 3, "maxIntervalMs": 60_000, "maxRetries": 5}
    assert policy["retry"].items() >= changed.items()
    assert policy["maxDepth"] == 9
