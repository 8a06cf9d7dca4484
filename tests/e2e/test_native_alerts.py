"""Alerts."""

from harness import wait_until
from native import (
    Queue,
    Store,
    answer,
    conformance,  # noqa: F401
    crash,
    new_tenant,
)


def alerts(client):
    """By kind, without those that depend on the machine."""
    listed = answer(client.get("/v1/alerts"))["alerts"]
    return {alert["kind"]: alert for alert in listed if alert["kind"] != "low-space"}


def test_an_alert_lasts_as_long_as_its_cause(start_server):
    server = start_server()
    queue = Queue.new(server, order="strict")
    assert alerts(server.admin) == {}
    sent = queue.send()
    queue.fail(permanent=True)
    crash(server)

    raised = alerts(server.admin)
    assert set(raised) == {"dead-lettered", "held"}
    dead = raised["dead-lettered"]
    assert (dead["queue"], dead["subject"], dead["count"]) == (queue.name, f"{queue.name}.DLQ", 1)
    assert raised["held"]["messageId"] == sent
    assert alerts(server.add_user(["read"], destinations=[f"{queue.name}*"])) == raised
    assert alerts(server.add_user(["read"], destinations=["other"])) == {}
    assert alerts(server.add_user(["read"], tenant=new_tenant(server))) == {}

    queue.dead_letters.bulk("replay", all=True)
    assert alerts(server.admin) == {}


def test_an_overdue_entry_raises_an_alert(server):
    client = server.add_user(["admin"], tenant=new_tenant(server))
    written = Store(client, "s").define(overdueAfterMs=1).write("k")
    overdue = wait_until(lambda: alerts(client).get("overdue"))
    assert (overdue["store"], overdue["messageId"]) == ("s", written)
