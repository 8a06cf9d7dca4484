"""OAuth tokens, SAP's scopes and the rate limit."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote, quote_plus

import pytest
from requests import Response

from cli_support import parsed
from harness import Client, Server, unique_name, wait_until
from native import Json, Queue, answer

GRANT = {"grant_type": "client_credentials"}

SCOPES = {
    "read": ("ESBDataStore.read", "DataStoresAndQueuesRead"),
    "payload": ("ESBDataStore.readPayload", "DataStorePayloadsRead"),
    "delete": ("ESBDataStore.delete", "DataStoresAndQueuesDelete"),
    "retry": ("ESBDataStore.retry", "QueuesRetry"),
    "activate": ("ESBDataStore.Activate", "QueuesActivate"),
}


def ask(server: Server, **options: Any) -> Response:
    return server.client(user=None).post("/oauth/token", **options)


def bearer(server: Server, grant: Json) -> Client:
    client = server.client(user=None)
    client.headers["Authorization"] = f"Bearer {grant['access_token']}"
    return client


def log_in(user: Client, **form: str) -> Client:
    return bearer(user.server, answer(ask(user.server, auth=user.auth, data=GRANT | form)))


def oauth_error(reply: Response, status: int, error: str, naming: str = "") -> None:
    body = answer(reply, status)
    assert body["error"] == error
    assert naming in body["error_description"]
    assert "access_token" not in body


WAYS: dict[str, Callable[[str, str], Json]] = {
    "basic": lambda name, secret: {"auth": (name, secret), "data": GRANT},
    "basic-and-query": lambda name, secret: {"auth": (name, secret), "params": GRANT},
    "encoded-basic": lambda name, secret: {
        "auth": (quote_plus(name), quote_plus(secret)),
        "data": GRANT,
    },
    "form": lambda name, secret: {"data": GRANT | {"client_id": name, "client_secret": secret}},
    "query": lambda name, secret: {"params": GRANT | {"client_id": name, "client_secret": secret}},
}


@pytest.mark.parametrize("way", WAYS)
def test_credentials_come_in_any_of_the_usual_ways(server: Server, way: str) -> None:
    name, secret = f"sb-{unique_name()}!b1|it!b2", "a+long secret$%41=&:/"
    fields = {"password": secret, "roles": ["read", "send"]}
    answer(server.admin.put(f"/v1/users/{quote(name)}", json=fields), 201)
    reply = ask(server, **WAYS[way](name, secret))
    grant = answer(reply)
    assert "no-store" in reply.headers["Cache-Control"]
    assert (grant["token_type"], grant["expires_in"]) == ("bearer", 3600)
    assert tuple(grant["scope"].split()) == SCOPES["read"]
    assert bearer(server, grant).get("/api/v1/MessagingQueues").status_code == 200
    assert "secret$" not in server.log()


def test_bad_requests_get_the_errors_of_the_rfc(server: Server) -> None:
    auth = server.add_user(["read"]).auth
    wrong = ask(server, auth=(auth[0], "not the secret"), data=GRANT)
    oauth_error(wrong, 401, "invalid_client")
    assert "Basic" in wrong.headers["WWW-Authenticate"]
    oauth_error(ask(server, data=GRANT), 401, "invalid_client", "client_id")
    for header in ("Basic", "Basic !", "Basic bm8gY29sb24=", "Bearer YTpi"):
        oauth_error(
            ask(server, data=GRANT, headers={"Authorization": header}), 401, "invalid_client"
        )
    oauth_error(ask(server, auth=auth), 400, "invalid_request", "grant_type")
    password = {"grant_type": "password"}
    oauth_error(ask(server, auth=auth, data=password), 400, "unsupported_grant_type")
    oauth_error(
        ask(server, auth=auth, data=GRANT, params=password), 400, "invalid_request", "twice"
    )
    oauth_error(ask(server, auth=auth, json=GRANT), 400, "invalid_request", "Content-Type")
    malformed = ask(server, data="client_secret=hidden%zz")
    oauth_error(malformed, 400, "invalid_request", "percent-encode")
    assert "hidden" not in malformed.text
    oauth_error(server.admin.get("/oauth/token"), 405, "invalid_request")


@pytest.mark.parametrize(
    ("scope", "naming"),
    [("QueuesRetry", "'retry'"), ("ESBDataStore.read Everything", "Everything"), (" ", "blank")],
)
def test_a_scope_that_cannot_be_granted_is_refused(server: Server, scope: str, naming: str) -> None:
    reply = ask(server, auth=server.add_user(["read"]).auth, data=GRANT | {"scope": scope})
    oauth_error(reply, 400, "invalid_scope", naming)


def permitted(server: Server, client: Client) -> set[str]:
    """The roles whose operations succeed. Any other must be refused."""
    source, target = Queue.new(server), Queue.new(server)
    source.send()
    listing = f"/api/v1/MessagingQueues('{source.name}')/MessagingMessages"
    [row] = answer(server.admin.get(listing))["d"]["results"]
    key = f"jmsMessageId='{row['jmsMessageId']}',queueName='{source.name}'"
    message = f"/api/v1/MessagingMessages({key})"
    move = {"sourceQueue": target.name, "targetQueue": source.name}
    replies = {
        "read": [
            client.get(path)
            for path in (
                "/api/v1/MessagingQueues",
                listing,
                message,
                "/api/v1/MessageProcessingLogs",
            )
        ],
        "payload": [client.get(f"{message}/$value")],
        "retry": [
            client.post("/api/v1/RetryMessagingMessages", json={"queueName": source.name}),
            client.post("/api/v1/MoveMessagingMessages", json=move),
        ],
        "activate": [
            client.post(f"/api/v1/{verb}Queue?Name='{source.name}'")
            for verb in ("deactivate", "activate")
        ],
        "delete": [
            client.delete(message),
            client.delete(f"/api/v1/MessagingQueues('{target.name}')"),
        ],
    }
    statuses = {role: {reply.status_code for reply in each} for role, each in replies.items()}
    assert all(each in ({200}, {403}) for each in statuses.values()), statuses
    assert source.info()["depth"] == (statuses["delete"] == {403})
    return {role for role, each in statuses.items() if each == {200}}


@pytest.mark.parametrize("role", SCOPES)
def test_each_scope_allows_its_operations_and_no_others(server: Server, role: str) -> None:
    assert permitted(server, log_in(server.add_user([role]))) == {role}
    for name in SCOPES[role]:
        assert permitted(server, log_in(server.admin, scope=name)) == {role}


def test_scopes_add_up(server: Server) -> None:
    assert permitted(server, log_in(server.admin)) == set(SCOPES)
    both = log_in(server.admin, scope="QueuesRetry  ESBDataStore.read")
    assert permitted(server, both) == {"retry", "read"}


def test_a_narrow_token_is_narrow_everywhere_and_after_a_restart(
    start_server: Callable[..., Server],
) -> None:
    server = start_server()
    queue = Queue.new(server).seen_by(log_in(server.admin, scope="ESBDataStore.read"))
    server.stop()
    server.start()
    assert queue.get().status_code == 200
    assert queue.post_raw().status_code == 403
    assert queue.client.get("/v1/users").status_code == 403
    assert queue.client.post("/v1/tokens").status_code == 403


def test_a_client_over_its_rate_is_refused_and_others_are_not(
    start_server: Callable[..., Server],
) -> None:
    server = start_server("--sap-rate-limit", 1)
    busy, quiet = server.add_user(["read"]), server.add_user(["read"])
    replies = [busy.get("/api/v1/MessagingQueues") for _ in range(50)]
    assert replies[0].status_code == 200
    refusal = next(reply for reply in replies if reply.status_code == 429)
    assert refusal.headers["Retry-After"] == "1"
    assert "sap-rate-limit" in refusal.text
    assert quiet.get("/api/v1/MessagingQueues").status_code == 200
    assert busy.get("/v1/queues").status_code == 200
    wait_until(lambda: busy.get("/api/v1/MessagingQueues").status_code == 200)


def test_a_service_key_is_all_that_a_tool_needs(cli: Callable[..., Any], server: Server) -> None:
    def status_with(key: Json) -> int:
        tool = server.client(user=None)
        reply = tool.post(key["tokenurl"], auth=(key["clientid"], key["clientsecret"]), data=GRANT)
        if reply.ok:
            reply = bearer(server, reply.json()).get(f"{key['url']}/api/v1/MessagingQueues")
        return reply.status_code

    name = unique_name()
    first = parsed(cli("user", "create", name, "--role", "read", "--service-key"))["oauth"]
    assert b"--generate-password" in cli("user", "set", name, "--service-key", status=2).stderr
    assert status_with(first) == 200
    second = parsed(cli("user", "set", name, "--generate-password", "--service-key"))["oauth"]
    assert (status_with(first), status_with(second)) == (401, 200)
