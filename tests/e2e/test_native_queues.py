"""Defining, listing and deleting queues."""

import pytest

from harness import unique_name
from native import Queue, answer, conformance, invalid, refused  # noqa: F401


def names_of(page):
    return [queue["name"] for queue in page["queues"]]


def test_a_new_queue_has_the_default_policy(server):
    queue = Queue(server.admin, unique_name())
    made = answer(server.admin.put(queue.path), 201)
    counts = ("depth", "ready", "delayed", "leased", "blocked", "overdue", "held", "deadLetters")
    counts += ("bytes", "receivers", "expired", "deadLettered", "consumers")
    counts += ("arrived", "delivered", "completed", "failed")
    assert made == {
        "name": queue.name,
        "policy": {
            "retry": {
                "intervalMs": 1000,
                "multiplier": 2,
                "maxIntervalMs": 3_600_000,
                "jitter": 0.1,
                "maxRetries": 20,
                "maxCrashes": 3,
                "countReleased": True,
            },
            "deadLetter": {"queue": f"{queue.name}.DLQ"},
            "order": "none",
            "onDeadLetter": "hold",
            "leaseMs": 30_000,
            "overdueAfterMs": 172_800_000,
            "dedupWindowMs": 600_000,
            "expireAfterMs": None,
            "maxDepth": None,
            "maxMessageBytes": 16 << 20,
            "sendEnabled": True,
            "deliverEnabled": True,
            "compress": False,
            "history": "failed",
            "maxBytes": None,
            "description": "",
        },
        **dict.fromkeys(counts, 0),
    }
    assert queue.info() == made
    assert answer(server.admin.put(queue.path, json=made["policy"])) == made


def test_put_replaces_the_policy_and_patch_changes_it(server):
    queue = Queue.new(server, leaseMs=5000, retry={"maxRetries": None, "jitter": 0})
    assert answer(server.admin.put(queue.path))["policy"]["leaseMs"] == 5000

    policy = queue.patch(retry={"intervalMs": 7})["policy"]
    assert (policy["leaseMs"], policy["retry"]["maxRetries"]) == (5000, None)
    assert policy["retry"]["intervalMs"] == 7

    policy = answer(server.admin.put(queue.path, json={"maxDepth": 9}))["policy"]
    assert (policy["leaseMs"], policy["retry"]["maxRetries"], policy["maxDepth"]) == (30_000, 20, 9)


@pytest.mark.parametrize("text", [b'{"leaseMs":5}', b'\xef\xbb\xbf{\r\n "leaseMs": 5\r\n}\r\n'])
def test_json_is_read_whatever_its_content_type(server, text):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = server.admin.put(f"/v1/queues/{unique_name()}", data=text, headers=form)
    assert answer(reply, 201)["policy"]["leaseMs"] == 5


@pytest.mark.parametrize(
    ("text", "naming"),
    [
        ('{"leasems": 5}', "leasems"),
        ('{"retry": {"tries": 5}}', "tries"),
        ('{"maxDepth": 5, "leaseMs": -1}', "leaseMs"),
        ('{"sendEnabled": "no"}', "sendEnabled"),
        ('{"deadLetter": {"queue": "a b"}}', "a b"),
        ('{"leaseMs": 5', "line 1"),
        ("[]", "object"),
    ],
)
def test_a_bad_policy_changes_nothing(server, text, naming):
    queue, absent = Queue.new(server), Queue(server.admin, unique_name())
    before = queue.info()
    invalid(server.admin.put(queue.path, data=text), naming)
    invalid(server.admin.patch(queue.path, data=text), naming)
    invalid(server.admin.put(absent.path, data=text), naming)
    assert queue.info() == before
    refused(absent.get(), 404, "no-such-queue", absent.name)


@pytest.mark.parametrize("name", ["a/b%c_d-e.F", "n" * 255])
@pytest.mark.parametrize("policy", [None, {"leaseMs": 5}])
def test_unusual_names(server, name, policy):
    queue = Queue(server.admin, name)
    assert answer(server.admin.put(queue.path, json=policy), 201)["name"] == name
    assert names_of(answer(server.admin.get("/v1/queues", params={"prefix": name}))) == [name]
    answer(server.admin.delete(queue.path), 204)


@pytest.mark.parametrize("name", ["a b", "é", "n" * 256])
@pytest.mark.parametrize("policy", [None, {"leaseMs": 5}])
def test_bad_names(server, name, policy):
    invalid(server.admin.put(Queue(server.admin, name).path, json=policy), "name")


def test_counts(server):
    queue = Queue.new(server)
    queue.send_all([{"body": "abc"}] * 4 + [{"body": "abc", "delayMs": 3_600_000}] * 2)
    queue.take()
    info = queue.info()
    assert [info[count] for count in ("depth", "ready", "delayed", "leased")] == [6, 3, 2, 1]
    assert info["bytes"] >= 18


def test_deleting_messages_takes_force(server):
    queue = Queue.new(server)
    queue.send()
    refused(server.admin.delete(queue.path), 409, "conflict")
    refused(server.admin.delete(f"{queue.path}?force=false"), 409, "conflict")
    invalid(server.admin.delete(f"{queue.path}?force=perhaps"), "force")
    assert queue.info()["depth"] == 1

    answer(server.admin.delete(f"{queue.path}?force=True"), 204)
    refused(server.admin.delete(queue.path), 404, "no-such-queue")
    assert answer(server.admin.put(queue.path), 201)["depth"] == 0


def test_listing_by_prefix_in_pages(server):
    prefix = unique_name("list") + "b"
    names = [prefix, *(f"{prefix}{n}" for n in range(5))]
    for name in [*reversed(names), prefix[:-1] + "azz", prefix[:-1] + "c"]:
        answer(server.admin.put(f"/v1/queues/{name}"), 201)

    first = answer(server.admin.get("/v1/queues", params={"prefix": prefix, "limit": 3}))
    query = {"prefix": prefix, "limit": 3, "cursor": first["cursor"]}
    second = answer(server.admin.get("/v1/queues", params=query))
    assert (names_of(first), names_of(second), second["cursor"]) == (names[:3], names[3:], None)
    assert set(names) < set(names_of(answer(server.admin.get("/v1/queues?prefix=&cursor="))))
    assert names_of(answer(server.admin.get("/v1/queues", params={"prefix": "z" * 999}))) == []
    invalid(server.admin.get("/v1/queues?limit=1001"), "limit")
    invalid(server.admin.get("/v1/queues?prefix=%FF"), "prefix")


def test_a_listing_shows_nothing_out_of_reach(start_server):
    server = start_server()
    for name in ["a.mine", *(f"other.{n}" for n in range(250)), "z.mine", "zz"]:
        answer(server.admin.put(f"/v1/queues/{name}"), 201)
    reader = server.add_user(["read"], destinations=["*.mine"])
    first = answer(reader.get("/v1/queues?limit=1"))
    second = answer(reader.get("/v1/queues", params={"limit": 1, "cursor": first["cursor"]}))
    assert "other" not in first["cursor"]
    assert (names_of(first), names_of(second), second["cursor"]) == (["a.mine"], ["z.mine"], None)


def test_activate_only_stops_and_starts(server):
    queue = Queue.new(server)
    queue.send()
    operator = server.add_user(["activate"])
    queue.seen_by(operator).patch(sendEnabled=False, deliverEnabled=False)
    refused(queue.post_raw(), 409, "send-disabled")
    refused(queue.post("/receive"), 409, "deliver-disabled")

    changes = {"sendEnabled": True, "leaseMs": 5}
    refused(operator.patch(queue.path, json=changes), 403, "missing-role", "admin")
    assert not queue.seen_by(operator).patch(deliverEnabled=True)["policy"]["sendEnabled"]
    assert len(queue.receive()) == 1


def test_a_named_dead_letter_queue_must_be_in_reach(server):
    name = unique_name()
    admin = server.add_user(["admin"], destinations=[name, "parked"])
    path, outside = f"/v1/queues/{name}", {"deadLetter": {"queue": "payroll"}}
    refused(admin.put(path, json=outside), 403, "forbidden", "payroll")
    answer(admin.put(path, json={"leaseMs": 5}), 201)
    refused(admin.patch(path, json=outside), 403, "forbidden", "payroll")
    answer(admin.patch(path, json={"deadLetter": {"queue": "parked"}}))
