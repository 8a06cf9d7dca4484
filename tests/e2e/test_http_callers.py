"""Who may call over HTTP: credentials and origins."""

import socket

import pytest

from harness import unique_name
from http_peer import APP, Peer, basic, describe


@pytest.fixture
def peer(server, connect) -> Peer:
    return connect(server)


# Credentials


@pytest.mark.parametrize("line", ["GET /v1/me", "PUT /v1/me", "GET /v1/nothing", "GET /"])
def test_without_credentials_every_path_looks_alike(peer, line):
    reply = peer.ask(line, Authorization=None)
    assert reply.problem == (401, "no-credentials")
    assert reply.headers["WWW-Authenticate"].startswith("Basic realm=")
    assert peer.ask(line, Authorization="Bearer wrong").status == 401


def test_a_connection_does_not_lend_its_login(server, peer):
    good = peer.defaults["Authorization"]
    secret = good.split()[1]
    for bad in (None, "", "Basic", "Basic !", "Basic YQ==", f"Bearer {secret}", f"Digest {secret}"):
        assert peer.ask("GET /v1/me").status == 200
        assert peer.ask("GET /v1/me", Authorization=bad).status == 401
    assert peer.ask("GET /v1/me", Authorization=f"bASIC  {secret.rstrip('=')}").status == 200
    other = server.add_user(["read"]).auth
    assert peer.ask("GET /v1/me", Authorization=basic(*other)).json()["name"] == other[0]
    assert peer.ask("GET /v1/me", Authorization=basic(other[0], "wrong")).status == 401


def test_a_remembered_token_can_be_revoked(server, peer):
    bearer = "bearer " + peer.ask("POST /v1/tokens").json()["token"]
    assert peer.ask("GET /v1/me", Authorization=bearer).status == 200
    revoked = server.client(None).delete("/v1/tokens/current", headers={"Authorization": bearer})
    assert revoked.status_code == 204
    assert peer.ask("GET /v1/me", Authorization=bearer).problem == (401, "invalid-token")


def test_a_cookie_counts_only_for_its_own_api(peer):
    cookie = f"a=1; LtpaToken2={peer.ask('POST /v1/tokens').json()['token']}; b=2"
    assert peer.ask("GET /ibmmq/rest/v2/login", Authorization=None, Cookie=cookie).status == 200
    assert peer.ask("GET /v1/me", Authorization=None, Cookie=cookie).status == 401


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"roles": ["read"]}, 403),
        ({"password": "changed meanwhile"}, 401),
        ({"roles": ["admin"]}, 201),
    ],
)
def test_a_user_changed_during_an_upload_is_judged_again(server, peer, queue, change, status):
    name, password = server.add_user(["send"]).auth
    peer.start_upload(queue, 4, Authorization=basic(name, password))
    assert server.admin.put(f"/v1/users/{name}", json=change).status_code == 200
    peer.socket.sendall(b"body")
    assert peer.read().status == status
    assert describe(server, queue)["depth"] == (status == 201)


def test_role_then_tenant_then_reach(server, peer):
    tenant = unique_name().replace(".", "")
    assert server.admin.put(f"/v1/tenants/{tenant}").status_code == 201
    peer.defaults["Authorization"] = basic(*server.add_user(["read"], destinations=["a.*"]).auth)
    assert peer.ask("PUT /v1/queues/b", Holdfast_Tenant=tenant).problem == (403, "missing-role")
    assert peer.ask("GET /v1/queues/b", Holdfast_Tenant=tenant).problem == (404, "no-such-tenant")
    assert peer.ask("GET /v1/queues/b", Holdfast_Tenant="default").problem == (403, "forbidden")
    assert peer.ask("GET /v1/queues/%61.1").problem == (404, "no-such-queue")


def test_peers_may_leave_while_their_password_is_checked(server, connect):
    login = basic(*server.add_user(["read"]).auth)
    for _ in range(5):
        peer = connect(server)
        peer.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")
        peer.send("GET /v1/me", Authorization=login)
        peer.close()
    assert connect(server).ask("GET /v1/me", Authorization=login).status == 200


# Origins


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "HTTP://Broker:1/"}, 200),
        ({"Origin": "https://broker:1", "Sec_Fetch_Site": "same-origin"}, 200),
        ({"Sec_Fetch_Site": "none"}, 200),
        ({"Origin": "http://broker:12"}, 403),
        ({"Origin": "null", "Host": "null"}, 403),
        ({"Origin": ""}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
    ],
)
def test_only_the_own_origin_is_served_by_default(peer, headers, status):
    reply = peer.ask("GET /v1/me", **headers)
    assert reply.status == status
    assert "Access-Control-Allow-Origin" not in reply.headers


def test_an_allowed_origin(start_server, connect):
    peer = connect(start_server("--allow-origin", APP.upper() + "/"))
    preflight = {
        "Authorization": None,
        "Access_Control_Request_Method": "PUT",
        "Access_Control_Request_Headers": "authorization,holdfast-key",
    }
    assert peer.ask("OPTIONS /v1/me", Origin=APP + ".evil", **preflight).status == 403
    reply = peer.ask("OPTIONS /v1/queues/q", Origin=APP, **preflight)
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (204, APP)
    assert reply.headers["Access-Control-Allow-Headers"] == "authorization,holdfast-key"
    assert "PUT" in reply.headers["Access-Control-Allow-Methods"]

    reply = peer.ask("PUT /v1/me", Origin=APP, Sec_Fetch_Site="cross-site")
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (405, APP)
    assert reply.headers["Access-Control-Allow-Credentials"] == "true"
    assert "Allow" in reply.headers["Access-Control-Expose-Headers"].split(", ")
