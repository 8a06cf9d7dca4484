"""The commands for topics and subscriptions, and for messages with JMS types."""

import re

from cli_support import parsed, said, table
from harness import unique_name


def test_a_topics_life(cli):
    name = f"{unique_name()}/eu west"
    assert b"no topic" in cli("send", "--topic", name, status=1).stderr
    assert said(cli("topic", "create", name, "--description", "Sales")) == f"topic {name} created"
    assert b"no subscription took" in cli("send", "--topic", name).stderr
    cli("subscription", "create", unique_name(), "--topic", name)
    assert parsed(cli("send", "--topic", name, "-", "--json"))["copies"] == 1
    assert b"not both" in cli("send", "--topic", name, "queue", "file", status=2).stderr

    cli("topic", "set", name, "--send", "off", "--dedup-window", "1s")
    row = {"NAME": name, "SUBSCRIPTIONS": "1", "STATE": "stopped", "DESCRIPTION": "Sales"}
    assert table(cli("topic", "list", "--prefix", name)) == [row]
    assert re.search(r"\n\nNAME +TOPIC +QUEUE .*\n.*eu west", said(cli("topic", "show", name)))
    assert b"--force" in cli("topic", "delete", name, status=1).stderr
    assert said(cli("topic", "delete", name, "--force")) == f"topic {name} deleted"


def test_a_subscription_of_a_client(cli):
    name, topic = unique_name(), unique_name()
    owner = ("--client-id", unique_name())
    assert b"--topic" in cli("subscription", "create", name, status=2).stderr
    cli("subscription", "create", name, "--topic", topic, "--no-local", *owner)
    cli("send", "--topic", topic)
    [row] = table(cli("subscription", "list", *owner))
    assert (row["NAME"], row["CLIENT ID"], row["DEPTH"]) == (name, owner[1], "1")
    assert parsed(cli("subscription", "show", name, "--json", *owner))["noLocal"]
    assert topic in said(cli("queue", "show", row["QUEUE"]))

    cli("subscription", "show", name, status=1)
    assert b"--force" in cli("subscription", "delete", name, *owner, status=1).stderr
    cli("subscription", "delete", name, "--force", *owner)
    assert parsed(cli("subscription", "list", "--json", *owner)) == []


def test_the_size_limit_and_the_description_are_options(cli, orders):
    cli("queue", "set", orders.name, "--max-size", "1MiB", "--description", "Web shop")
    assert (
        orders.info()["policy"].items() >= {"maxBytes": 1 << 20, "description": "Web shop"}.items()
    )


def test_a_map_is_received_as_json(cli, orders):
    orders.send_all([{"items": {"a": 1}}])
    assert parsed(cli("receive", orders.name)) == {"a": 1}


def test_an_edit_keeps_the_types_of_properties(cli, orders):
    types = dict.fromkeys("abcd", "short")
    sent = orders.send(properties=dict.fromkeys(types, 1), propertyTypes=types)
    changes = ["--property", "b:=2", "--property", "c=text", "--remove-property", "d"]
    cli("message", "edit", orders.name, sent, "--keep-body", *changes)
    message = orders.take()
    assert message["properties"] == {"a": 1, "b": 2, "c": "text"}
    assert message["propertyTypes"] == {"a": "short", "b": "short"}
