"""Alerts and metrics."""

import re
from itertools import groupby

from harness import wait_until
from native import (
    LONG_MS,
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


def metrics(client):
    """Each sample's value by its name and labels, after a check of the format."""
    lines = client.get("/metrics").text.splitlines()
    families = [name for name, _ in groupby(re.search(r"holdfast_\w+", at)[0] for at in lines)]
    assert families == [line.split()[2] for line in lines if line.startswith("# TYPE")]
    pattern = re.compile(r'(\w+{\w+="[^"]+"(?:,\w+="[^"]+")*}) (\d+)')
    samples = [pattern.fullmatch(line).groups() for line in lines if not line.startswith("#")]
    assert len(dict(samples)) == len(samples)
    return {name: int(value) for name, value in samples}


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


def test_metrics_of_a_queue_and_a_store_of_one_name(server):
    tenant = new_tenant(server)
    client = server.add_user(["admin"], tenant=tenant)
    queue = Queue(client, "a/b%c").define()
    Store(client, queue.name).write("k")
    queue.send_all([{"body": "x"}] * 4 + [{"body": "x", "delayMs": LONG_MS}])
    queue.fail(permanent=True)
    queue.take()
    queue.send(ttlMs=1)

    labels = f'tenant="{tenant}",queue="a/b%c"'
    age = f'holdfast_oldest_age_seconds{{{labels},type="queue"}}'
    wait_until(lambda: metrics(client)[age] > 0 and queue.info()["expired"])
    samples = metrics(client)
    for name, value in {
        f'messages{{{labels},type="queue",state="ready"}}': 2,
        f'messages{{{labels},type="queue",state="delayed"}}': 1,
        f'messages{{{labels},type="queue",state="leased"}}': 1,
        f'messages{{{labels},type="queue",state="blocked"}}': 0,
        f'messages{{{labels},type="store",state="ready"}}': 1,
        f'dead_lettered_total{{{labels},type="queue"}}': 1,
        f'expired_total{{{labels},type="queue"}}': 1,
        f'alerts{{tenant="{tenant}",kind="dead-lettered"}}': 1,
        f'alerts{{tenant="{tenant}",kind="held"}}': 0,
        f'tenant_serving{{tenant="{tenant}"}}': 1,
    }.items():
        assert samples[f"holdfast_{name}"] == value, name

    assert all(f'tenant="{tenant}"' in name for name in samples)
    assert {age, 'holdfast_tenant_serving{tenant="default"}'} <= set(metrics(server.admin))
    narrowed = metrics(server.add_user(["read"], tenant=tenant, destinations=["other"]))
    assert not any("queue=" in name for name in narrowed)
    assert narrowed[f'holdfast_alerts{{tenant="{tenant}",kind="dead-lettered"}}'] == 0


def test_more_destinations_than_a_slice_or_a_list_of_alerts_holds(server):
    client = server.add_user(["admin"], tenant=new_tenant(server))
    for number in range(335):
        queue = Queue(client, f"q{number}").define(order="strict", overdueAfterMs=1)
        queue.send_all([{"body": "x"}] * 2)
        queue.fail(permanent=True)
    assert sum(name.startswith("holdfast_expired") for name in metrics(client)) == 2 * 335
    listed = answer(client.get("/v1/alerts"))
    assert (len(listed["alerts"]), listed["omitted"] > 0) == (1000, True)
