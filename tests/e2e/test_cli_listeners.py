"""Listeners from the command line."""

import base64
import json

import pytest

from cli_support import parsed, said, table
from harness import unique_name, wait_until
from receiver import Receiver, Reply


@pytest.fixture
def name(server, receiver):
    """For a listener, which is deleted before its receiver stops."""
    listener = unique_name()
    yield listener
    server.admin.delete(f"/v1/listeners/{listener}")


@pytest.fixture
def create(cli, name, queue, receiver):
    def run(*options, **how):
        source = ["--queue", queue, "--url", receiver.url]
        return cli("listener", "create", name, *source, *options, **how)

    return run


def test_secrets_reach_the_receiver_and_are_never_shown(
    cli, create, name, queue, receiver, tmp_path
):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbfhush-signing-key-0123456789\r\n")
    options = ["--secret-file", tmp_path / "secret", "--headers-file", "-", "--method", "PUT"]
    options += ["--basic-user", "shop", "--basic-password-env", "SHOP_PASSWORD"]
    headers = b"X-Api-Key:  hush:1 \r\n\r\nX-Other: 2"
    created = create(*options, env={"SHOP_PASSWORD": "hush"}, input=headers)
    assert said(created) == f"listener {name} created"
    cli("send", queue, input=b"order")

    [push] = receiver.wait_for(1)
    assert (push.method, push.body, push.headers["X-Api-Key"]) == ("PUT", b"order", "hush:1")
    assert push.is_signed_with(b"hush-signing-key-0123456789")
    assert push.headers["Authorization"] == "Basic " + base64.b64encode(b"shop:hush").decode()
    for command in ["show", name], ["show", name, "--json"], ["list"]:
        assert "hush" not in said(cli("listener", *command))


def test_oauth(cli, create, queue, receiver):
    token = json.dumps({"access_token": "granted", "token_type": "Bearer"}).encode()
    with Receiver(Reply(200, token)) as issuer:
        options = ["--oauth-token-url", issuer.url, "--oauth-client-id", "me"]
        options += ["--oauth-secret-file", "-", "--oauth-credentials-in", "body"]
        create(*options, "--oauth-scope", "s", "--oauth-audience", "a", input=b"hush\n")
        cli("send", queue)
        assert receiver.wait_for(1)[0].headers["Authorization"] == "Bearer granted"
    form = set(issuer.requests[0].body.split(b"&"))
    assert {b"client_id=me", b"client_secret=hush", b"scope=s", b"audience=a"} <= form


def test_the_table_shows_the_breaker(cli, create, name, queue, receiver):
    def row():
        return next(row for row in table(cli("listener", "list")) if row["NAME"] == name)

    create()
    assert row()["STATE"] == "running"
    assert (row()["FROM"], row()["TO"]) == (f"queue {queue}", receiver.url)
    receiver.answer = 503
    cli("send", queue)
    wait_until(lambda: row()["STATE"] == "down")
    assert "503" in row()["LAST ERROR"]
    cli("listener", "delete", name)
    cli("listener", "show", name, status=1)


def test_set_changes_only_what_is_given(cli, create, server, name, queue):
    def fields(*options):
        listener = parsed(cli("listener", "set", name, *options, "--json"))
        del listener["status"]
        return listener

    create("--selector", "n > 1", "--rate", 0.5, "--every", "1h")
    first = fields("--max-concurrency", 3, "--timeout", "5s", "--retry-status", "409,423")
    expected = {"ratePerSecond": 0.5, "schedule": {"everyMs": 3_600_000}, "maxConcurrency": 3}
    expected |= {"timeoutMs": 5000, "retryStatuses": [409, 423], "selector": "n > 1"}
    assert expected.items() <= first.items()
    for removed in "selector", "schedule":
        del first[removed]
    assert fields("--enabled", "off", "--unset", "selector,schedule") == first | {"enabled": False}

    store, other = unique_name(), server.add_queue()
    cli("store", "write", store, "k", "--flow", "f", input=b"forwarded")
    options = ["--store", store, "--flow", "f", "--to", other, "--enabled", "on"]
    assert not {"queue", "url"} & fields(*options, "--unset", "timeoutMs,retryStatuses").keys()
    assert cli("receive", other, "--wait", "30s").stdout == b"forwarded"


def test_the_receiver_is_never_taken_for_the_server(cli, create, server, name, receiver):
    create("--server", server.url, env={"HOLDFAST_URL": receiver.url})
    cli("listener", "set", name, "--url", receiver.url + "/2")
    assert receiver.requests == []


@pytest.mark.parametrize(
    ("options", "text", "cause"),
    [
        (["--secret", "value"], b"", "--secret"),
        (["--secret-env", "hush"], b"", "give its name"),
        (["--secret-file", "-"], b"hush\nmore", "expected one line"),
        (["--secret-file", "-"], b"\n", "expected one line"),
        (["--secret-file", "-", "--secret-env", "HOME"], b"hush", "only one of"),
        (["--headers-file", "-"], b"A: 1\nhush", "line 2 is not"),
        (["--headers-file", "-"], b"A: hush\nA: 2", "line 2 repeats"),
        (["--replay"], b"", "exactly one of --url"),
        (["--store", "s"], b"", "exactly one of --queue"),
    ],
)
def test_a_bad_listener_is_not_made(cli, create, name, options, text, cause):
    errors = create(*options, input=text, status=2).stderr.decode()
    assert cause in errors
    assert "hush" not in errors
    cli("listener", "show", name, status=1)


def test_topics_subscriptions_and_rules(server, cli, name, queue, receiver, tmp_path):
    def shown():
        return parsed(cli("listener", "show", name, "--json"))

    topic, rules = unique_name(), [{"when": "send", "waitMs": 5, "to": {"queue": queue}}]
    (tmp_path / "rules").write_text(json.dumps(rules, indent=2))
    server.admin.put(f"/v1/subscriptions/{name}?clientId=shop", json={"topic": topic})
    options = ["--to-topic", topic, "--on-failure", f"@{tmp_path / 'rules'}"]
    cli("listener", "create", name, "--topic", f"{topic}/+", *options)
    fields = {"topic": f"{topic}/+", "to": {"topic": topic}, "onFailure": rules}
    assert shown().items() >= fields.items()
    [row] = [row for row in table(cli("listener", "list")) if row["NAME"] == name]
    assert (row["FROM"], row["TO"]) == (f"topic {topic}/+", f"topic {topic}")

    options = ["--subscription", name, "--client-id", "shop", "--url", receiver.url]
    options += ["--push-format", "oracle", "--exclusive", "on", "--on-failure", "[]"]
    cli("listener", "set", name, *options)
    assert (shown()["exclusive"], shown().keys() & fields.keys()) == (True, set())
    server.admin.post(f"/v1/topics/{topic}/messages", data=b"order")
    assert receiver.wait_for(1)[0].headers["X-OC-LISTENER-NAME"] == name
    assert b"--on-failure" in cli("listener", "set", name, "--on-failure", "{}", status=2).stderr
