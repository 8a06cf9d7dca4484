"""Logging in to the IBM MQ REST API with its cookie."""

import pytest

from ibm_client import CSRF, Mq, assert_error

LOGIN = "/ibmmq/rest/v3/login"


def log_in(server, user, url=LOGIN):
    """Returns a session with no password, and the answer to its login."""
    session = server.client(user=None)
    name, password = user.auth
    reply = session.post(url, json={"username": name, "password": password})
    assert (reply.status_code, reply.content) == (204, b""), reply.text
    return session, reply


def with_cookie(server, token):
    session = server.client(user=None)
    session.headers["Cookie"] = f"theme=dark; LtpaToken2={token}"
    return session


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_cookie_works_until_logout(server, queue, version):
    path = f"/ibmmq/rest/v{version}/login"
    user = server.add_user(["send", "receive"])
    session, _ = log_in(server, user, path)
    other_session, _ = log_in(server, user, path)
    kept = with_cookie(server, session.cookies["LtpaToken2"])
    assert kept.get(path).json() == {"user": [{"name": user.auth[0], "role": ["MQWebUser"]}]}
    mq = Mq(session, queue, version)
    mq.put("by cookie")
    assert mq.take().text == "by cookie"

    assert_error(session.delete(path), 400, "MQWB0100E")
    assert session.delete(path, headers=CSRF).status_code == 204
    assert not session.cookies
    assert_error(kept.get(path), 401, "MQWB0104E")
    assert_error(kept.delete(path, headers=CSRF), 401, "MQWB0104E")
    assert other_session.get(path).status_code == 200


def test_the_cookie_is_secure_over_https(server):
    for base, extra in [(server.url, set()), (server.https_url, {"Secure"})]:
        _, reply = log_in(server, server.admin, base + LOGIN)
        cookie, *attributes = reply.headers["Set-Cookie"].split("; ")
        assert cookie.startswith("LtpaToken2=")
        assert set(attributes) == {"Path=/", "HttpOnly", "SameSite=Strict"} | extra


def test_a_stale_cookie_does_not_hinder_a_login(server):
    stale = with_cookie(server, "stale")
    assert_error(stale.get(LOGIN), 401, "MQWB0104E")
    reply = stale.post(LOGIN, json={"username": "admin", "password": server.password})
    assert reply.status_code == 204


def test_the_cookie_opens_no_other_api(server):
    session, _ = log_in(server, server.admin)
    assert session.get("/v1/queues").status_code == 401


def test_a_change_to_the_user_ends_the_login(server):
    user = server.add_user(["read"])
    session, _ = log_in(server, user)
    assert server.admin.put(f"/v1/users/{user.auth[0]}", json={"roles": ["send"]}).ok
    assert_error(session.get(LOGIN), 401, "MQWB0104E")


def test_roles_are_given_their_ibm_names(server):
    assert server.admin.get(LOGIN).json()["user"][0]["role"] == ["MQWebAdmin", "MQWebUser"]
    assert server.add_user(["retry"]).get(LOGIN).json()["user"][0]["role"] == []


def test_a_logout_needs_a_login(server):
    assert_error(server.admin.delete(LOGIN, headers=CSRF), 401, "MQWB0104E")


@pytest.mark.parametrize(
    ("body", "status", "msg_id"),
    [
        (b'{"username": "admin", "password": "not-this"}', 401, "MQWB0105E"),
        (b'{"username": "nobody", "password": "not-this"}', 401, "MQWB0105E"),
        (b'{"username": 7, "password": "not-this"}', 400, "MQWB0302E"),
        (b'{"username": "admin"}', 400, "MQWB0302E"),
        (b'{"username": "admin", "password": "not-this', 400, "MQWB0302E"),
        (b"", 400, "MQWB0302E"),
    ],
)
def test_a_failed_login(server, body, status, msg_id):
    headers = {"Content-Type": "application/json"}
    reply = server.client(user=None).post(LOGIN, data=body, headers=headers)
    assert_error(reply, status, msg_id)
    assert "Set-Cookie" not in reply.headers
    assert "not-this" not in reply.text


def test_a_form_cannot_log_in(server):
    form = {"username": "admin", "password": server.password}
    assert_error(server.client(user=None).post(LOGIN, data=form), 415, "MQWB0306E")


def test_guessing_is_throttled(start_server):
    session = start_server().client(user=None)
    guesses = ({"username": "nobody", "password": f"guess-{n}"} for n in range(100))
    replies = (session.post(LOGIN, json=guess) for guess in guesses)
    reply = next(each for each in replies if each.status_code != 401)
    assert_error(reply, 429, "MQWB0105E")
    assert int(reply.headers["Retry-After"]) >= 1
