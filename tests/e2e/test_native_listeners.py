"""Managing listeners. What they then do has tests of its own."""

import pytest

from harness import unique_name
from native import (
    Queue,
    answer,
    audit,
    conformance,  # noqa: F401
    crash,
    invalid,
    new_tenant,
    pages,
    refused,
)


def test_a_listeners_life(start_server):
    server = start_server()
    source, target, path = Queue.new(server), Queue.new(server), "/v1/listeners/l"
    fields = {"queue": source.name, "to": {"queue": target.name}, "enabled": False}
    assert answer(server.admin.put(path, json=fields), 201)["status"]["state"] == "disabled"
    made = answer(server.admin.put(path, json=fields | {"selector": "TRUE"}))
    assert made.items() >= (fields | {"name": "l", "selector": "TRUE"}).items()
    crash(server)
    assert answer(server.admin.get(path)) == made

    sent = source.send()
    changed = answer(server.admin.patch(path, json={"enabled": True, "selector": None}))
    assert (changed["to"], "selector" in changed) == (fields["to"], False)
    assert target.take()["id"] == sent

    answer(server.admin.delete(path), 204)
    for method in "GET", "PATCH", "DELETE":
        refused(server.admin.request(method, path), 404, "no-such-listener")
    entries = audit(server.admin, selector="action LIKE '%-listener'")
    assert [entry["action"] for entry in entries] == ["delete-listener", *["put-listener"] * 3]


def test_no_secret_comes_back(server, queue):
    path, url = f"/v1/listeners/{unique_name()}", f"{server.url}/hook?key=hidden"
    fields = {"queue": queue, "url": url, "enabled": False, "secret": "hidden" * 6}
    fields |= {"headers": {"X-Key": "hidden"}, "basic": {"user": "u", "password": "hidden"}}
    assert answer(server.admin.put(path, json=fields), 201)["secret"] == "***"
    for each in path, "/v1/listeners", "/v1/audit":
        assert "hidden" not in server.admin.get(each).text


@pytest.mark.parametrize(
    ("fields", "naming"), [({}, "url"), ({"colour": "red"}, "colour"), ({"url": "nowhere"}, "url")]
)
def test_a_bad_listener_is_not_kept(server, queue, fields, naming):
    path = f"/v1/listeners/{unique_name()}"
    invalid(server.admin.put(path, json={"queue": queue, **fields}), naming)
    refused(server.admin.get(path), 404, "no-such-listener")


def test_listeners_are_listed_within_reach(server):
    tenant = new_tenant(server)
    client = server.add_user(["admin"], tenant=tenant)
    narrowed = server.add_user(["admin"], tenant=tenant, destinations=["mine*", "b"])
    for name in "mine", "mine.out", "theirs":
        Queue(client, name).define()
    sources = {"a": "mine", "b": "theirs", "c": "mine", "d": "theirs"}
    for name, source in sources.items():
        fields = {"queue": source, "to": {"queue": "mine.out"}}
        answer(client.put(f"/v1/listeners/{name}", json=fields), 201)

    def names(user, limit):
        listed = pages(user, "/v1/listeners", "listeners", limit=limit)
        return ["".join(listener["name"] for listener in page) for page in listed]

    assert (names(client, 3), names(narrowed, 1)) == (["abc", "d"], ["a", "c"])
    for method in "GET", "PATCH", "DELETE":
        refused(narrowed.request(method, "/v1/listeners/b"), 404, "no-such-listener")
    refused(narrowed.patch("/v1/listeners/a", json={"queue": "theirs"}), 403, "forbidden")
    assert audit(narrowed, action="put-listener") == []
