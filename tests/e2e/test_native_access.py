"""Roles on every route; users, tokens and tenants; the health check and the document."""

import re
import secrets

import pytest
from openapi_spec_validator import validate

from harness import unique_name, wait_until
from native import (
    DOCUMENT,
    Queue,
    answer,
    conformance,  # noqa: F401
    invalid,
    new_tenant,
    now_ms,
    operations,
    refused,
)


def bearer(server, token):
    client = server.client(user=None)
    client.headers["Authorization"] = f"Bearer {token}"
    return client


def calls():
    """Each operation but the health check, on names that do not exist."""
    for method, template, operation in operations():
        if template != "/healthz":
            yield method, re.sub(r"{\w+}", unique_name(), template), operation


def test_the_document_is_valid_and_served(server):
    validate(DOCUMENT)
    assert answer(server.add_user([]).get("/v1/openapi.json")) == DOCUMENT


def test_each_refusal_has_its_code(server):
    reply = server.client(user=None).get("/v1/queues")
    refused(reply, 401, "no-credentials")
    assert "Basic" in reply.headers["WWW-Authenticate"]
    refused(server.client(password="wrong").get("/v1/me"), 401, "wrong-credentials")
    narrowed = server.add_user(["read"], destinations=["mine.*"])
    refused(narrowed.put("/v1/queues/mine.q"), 403, "missing-role", "admin")
    refused(narrowed.get("/v1/queues/theirs"), 403, "forbidden")
    assert answer(server.client(user=None).get("/healthz")) == {"status": "ok"}


def test_every_route_refuses_an_unknown_parameter(server):
    for method, path, _ in calls():
        invalid(server.admin.request(method, f"{path}?colour=red"), "colour")


def test_unknown_routes_are_problems_too(server):
    assert answer(server.admin.get("/v1/queues/nowhere"), 404) | {"detail": ""} == {
        "type": "urn:holdfast:problem:no-such-queue",
        "title": "No such queue",
        "status": 404,
        "detail": "",
        "code": "no-such-queue",
    }
    refused(server.admin.get("/v1/nothing"), 404, "no-such-route")
    refused(server.admin.post("/v1/queues"), 405, "method-not-allowed")


def test_a_users_life(server):
    name, password = unique_name("user"), secrets.token_urlsafe()
    path, client = f"/v1/users/{name}", server.client(name, password)
    user = {"name": name, "tenant": "default", "roles": ["send"], "destinations": None}
    fields = {"password": password, "roles": ["send"]}
    assert answer(server.admin.put(path, json=fields), 201) == user
    assert answer(client.get("/v1/me")) == answer(server.admin.get(path)) == user

    user["destinations"] = ["orders.*"]
    assert answer(server.admin.put(path, json={"destinations": ["orders.*"]})) == user
    assert answer(client.get("/v1/me")) == user

    answer(server.admin.delete(path), 204)
    refused(client.get("/v1/me"), 401, "wrong-credentials")
    refused(server.admin.get(path), 404, "no-such-user")
    refused(server.admin.delete(path), 404, "no-such-user")


@pytest.mark.parametrize(
    ("fields", "naming"),
    [
        ({"roles": ["send"]}, "password"),
        ({"password": "long enough", "roles": ["king"]}, "king"),
        ({"password": "long enough", "role": "send"}, "'role'"),
        ({"password": "long enough", "roles": [], "tenant": 1}, "tenant"),
    ],
)
def test_a_bad_user_is_not_made(server, fields, naming):
    path = f"/v1/users/{unique_name()}"
    invalid(server.admin.put(path, json=fields), naming)
    refused(server.admin.get(path), 404, "no-such-user")


def test_the_last_owner_stays(server):
    refused(server.admin.delete("/v1/users/admin"), 409, "conflict", "owner")


def test_users_are_listed_in_pages(server):
    tenant = new_tenant(server)
    admin, *others = (server.add_user(["admin"], tenant=tenant) for _ in range(3))
    first = answer(admin.get("/v1/users?limit=2"))
    second = answer(admin.get("/v1/users", params={"limit": 1, "cursor": first["cursor"]}))
    names = sorted(client.auth[0] for client in (admin, *others))
    assert [user["name"] for user in first["users"] + second["users"]] == names
    assert second["cursor"] is None


def test_a_tokens_life(server):
    user, before = server.add_user(["send"]), now_ms()
    reply = user.post("/v1/tokens")
    made = answer(reply, 201)
    assert before <= made["expiresAt"] - 3_600_000 <= now_ms()
    assert "no-store" in reply.headers["Cache-Control"]

    holder = bearer(server, made["token"])
    other = bearer(server, answer(user.post("/v1/tokens"), 201)["token"])
    assert answer(holder.get("/v1/me"))["name"] == user.auth[0]
    refused(holder.post("/v1/tokens"), 403, "forbidden", "token")
    invalid(user.delete("/v1/tokens/current"), "token")
    answer(holder.delete("/v1/tokens/current"), 204)
    refused(holder.get("/v1/me"), 401, "invalid-token")

    answer(other.get("/v1/me"))
    answer(server.admin.put(f"/v1/users/{user.auth[0]}", json={"roles": ["read"]}))
    refused(other.get("/v1/me"), 401, "invalid-token")


def test_a_token_expires(server):
    invalid(server.admin.post("/v1/tokens", json={"ttlMs": 86_400_001}), "ttlMs")
    made = answer(server.admin.post("/v1/tokens", json={"ttlMs": 50}), 201)
    wait_until(lambda: bearer(server, made["token"]).get("/v1/me").status_code == 401)
    assert now_ms() >= made["expiresAt"]


def test_a_tenants_life(server):
    name = new_tenant(server)
    path, there = f"/v1/tenants/{name}", {"Holdfast-Tenant": name}
    answer(server.admin.put("/v1/queues/q", headers=there), 201)
    assert answer(server.admin.put(path)) == {"name": name, "serving": True}
    assert {"name": name, "serving": True} in answer(server.admin.get("/v1/tenants"))["tenants"]
    refused(server.admin.delete(path), 409, "conflict")

    answer(server.admin.delete("/v1/queues/q", headers=there), 204)
    answer(server.admin.delete(path), 204)
    refused(server.admin.delete(path), 404, "no-such-tenant")
    refused(server.admin.get("/v1/queues", headers=there), 404, "no-such-tenant")
    invalid(server.admin.put("/v1/tenants/a b"), "name")
    invalid(server.admin.put(path, json={"quota": 1}), "no fields")


def test_tenants_are_isolated(server):
    ours = Queue.new(server)
    sent = ours.send("ours")
    stranger = server.add_user(["admin"], tenant=new_tenant(server))
    theirs = ours.seen_by(stranger)
    refused(theirs.get(), 404, "no-such-queue")
    assert answer(stranger.get("/v1/queues"))["queues"] == []
    refused(stranger.get("/v1/users/admin"), 404, "no-such-user")
    refused(stranger.get(ours.path, headers={"Holdfast-Tenant": "default"}), 404, "no-such-tenant")

    answer(stranger.put(theirs.path), 201)
    assert theirs.receive() == []
    refused(theirs.get(f"/messages/{sent}"), 404, "no-such-message")
    assert answer(theirs.post("/ack", receipts=[ours.take()["receipt"]]))["count"] == 0
    theirs.send("theirs")
    assert ours.info()["depth"] == 1


def test_the_tenant_field_means_the_same_as_the_header(server):
    tenant, path = new_tenant(server), f"/v1/users/{unique_name()}"
    fields = {"password": secrets.token_urlsafe(), "roles": ["read"], "tenant": tenant}
    admin = server.add_user(["admin"])
    by_field = admin.put(path, json=fields)
    refused(by_field, 404, "no-such-tenant")
    assert by_field.json() == admin.put(path, headers={"Holdfast-Tenant": tenant}).json()

    invalid(server.admin.put(path, json=fields, headers={"Holdfast-Tenant": "default"}), "differ")
    refused(server.admin.put(path, json={**fields, "tenant": "nowhere"}), 404, "no-such-tenant")
    assert answer(server.admin.put(path, json=fields), 201)["tenant"] == tenant
    answer(server.admin.put(path, json=fields, headers={"Holdfast-Tenant": tenant}))


def test_a_damaged_tenant_is_reported_while_the_others_serve(start_server):
    server = start_server()
    tenant = new_tenant(server)
    there = {"Holdfast-Tenant": tenant}
    answer(server.admin.put("/v1/queues/easily-found", headers=there), 201)
    answer(server.admin.post("/v1/queues/easily-found/messages", headers=there), 201)
    server.stop()
    for file in filter(lambda path: path.is_file(), server.data.rglob("*")):
        if b"easily-found" in (content := file.read_bytes()):
            file.write_bytes(content.replace(b"easily-found", b"easily-wrong"))
    server.start()

    health = server.client(user=None).get("/healthz")
    refused(health, 503, "unavailable")
    assert tenant not in health.text
    serving, stopped = answer(server.admin.get("/v1/tenants"))["tenants"]
    assert serving == {"name": "default", "serving": True}
    assert (stopped["name"], stopped["serving"], bool(stopped["reason"])) == (tenant, False, True)
    for path in "/v1/queues", "/v1/messages", "/v1/audit":
        refused(server.admin.get(path, headers=there), 503, "unavailable")
    alerts = answer(server.admin.get("/v1/alerts", headers=there))["alerts"]
    assert (alerts[0]["kind"], alerts[0]["tenant"]) == ("damage", tenant)
    assert f'holdfast_tenant_serving{{tenant="{tenant}"}} 0\n' in server.admin.get("/metrics").text
    Queue.new(server).send()
