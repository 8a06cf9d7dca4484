"""MessageProcessingLogs: statuses, $filter, $orderby, paging and error text."""

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import pytest
from requests import Response

from harness import Client, Server, wait_until
from native import LONG_MS, Json, Queue, Store, answer, new_tenant

LOGS = "/api/v1/MessageProcessingLogs"


@pytest.fixture
def client(server: Server) -> Client:
    """The admin of a tenant that has no logs yet."""
    return server.add_user(["admin"], tenant=new_tenant(server))


def get(client: Client, suffix: str = "", **options: Any) -> Response:
    query = {f"${name}": value for name, value in options.items()}
    return client.get(LOGS + suffix, params=query, headers={"Accept": "application/json"})


def logs(client: Client, **options: Any) -> list[Json]:
    return answer(get(client, **options))["d"]["results"]


def names(client: Client, **options: Any) -> list[str]:
    return [log["ApplicationMessageId"] for log in logs(client, **options)]


def named(name: str, **properties: str) -> Json:
    return {"body": "x", "properties": {"SAP_ApplicationID": name, **properties}}


def epoch_ms(date: str) -> int:
    return int(date.removeprefix("/Date(").removesuffix(")/"))


def literal(milliseconds: int) -> str:
    time = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)
    return f"datetime'{time.replace(tzinfo=None).isoformat(timespec='milliseconds')}'"


def test_a_log_follows_its_message_to_the_end(client: Client) -> None:
    queue = Queue(client, "orders").define(retry={"intervalMs": 1})
    properties = {"SAP_Sender": "shop", "SAP_Receiver": "erp", "SAP_MessageType": "order"}
    queue.send(**named("o-1", **properties), correlationId="c-1")
    [log] = logs(client)
    expected = {
        "Status": "PROCESSING",
        "CustomStatus": "PROCESSING",
        "Sender": "shop",
        "Receiver": "erp",
        "ApplicationMessageType": "order",
        "ApplicationMessageId": "o-1",
        "CorrelationId": "c-1",
        "IntegrationFlowName": "orders",
        "LogLevel": "INFO",
        "TransactionId": None,
    }
    assert {name: log[name] for name in expected} == expected
    assert log["IntegrationArtifact"]["Id"] == "orders"
    listing = answer(client.get("/api/v1/MessagingQueues('orders')/MessagingMessages"))
    assert listing["d"]["results"][0]["mplId"] == log["MessageGuid"]
    key = f"('{log['MessageGuid']}')"
    assert get(client, f"{key}/ErrorInformation/$value").status_code == 204

    queue.fail("first")
    queue.fail("nö <stock>\nat line 2")
    assert answer(get(client, key))["d"]["Status"] == "RETRY"
    queue.settle("ack", queue.take())
    done = answer(get(client, key))["d"]
    assert (done["Status"], done["LogStart"]) == ("COMPLETED", log["LogStart"])
    assert epoch_ms(done["LogEnd"]) > epoch_ms(log["LogEnd"])
    assert logs(client) == [done]
    assert get(client, f"{key}/ErrorInformation/$value").text == "nö <stock>\nat line 2"
    assert answer(get(client, f"{key}/ErrorInformation"))["d"]["Type"] == "text/plain"
    for link in ("CustomHeaderProperties", "Attachments", "Runs", "AdapterAttributes"):
        assert answer(get(client, f"{key}/{link}"))["d"]["results"] == []
    [expanded] = logs(client, expand="CustomHeaderProperties")
    assert expanded["CustomHeaderProperties"] == {"results": []}


def test_each_fate_has_its_status(client: Client) -> None:
    kept = Queue(client, "kept").define(history="all")
    kept.send(**named("COMPLETED"))
    kept.settle("ack", kept.take())
    kept.bulk("purge", ids=[kept.send(**named("CANCELLED"))])
    Queue(client, "brief").define(history="all", expireAfterMs=1).send(**named("FAILED"))
    for status, retry in (("ABANDONED", {"maxRetries": 0}), ("RETRY", {"intervalMs": LONG_MS})):
        failing = Queue(client, status).define(retry=retry)
        failing.send(**named(status))
        failing.fail()
    plain = Queue(client, "plain").define()
    plain.send(**named("forgotten"))
    plain.settle("ack", plain.take())
    plain.send(**named("PROCESSING"))
    Store(client, "store").define().write("no-log")

    statuses = ["ABANDONED", "CANCELLED", "COMPLETED", "FAILED", "PROCESSING", "RETRY"]
    wait_until(lambda: names(client, orderby="Status,LogEnd desc") == statuses)
    for status in statuses:
        assert names(client, filter=f"Status eq '{status}'") == [status]
    assert names(client, filter="IntegrationArtifact/Id eq 'ABANDONED'") == ["ABANDONED"]


def test_logs_are_kept_to_the_users_reach(server: Server) -> None:
    mine, other = Queue.new(server, history="all"), Queue.new(server, history="all")
    for queue in (mine, other):
        queue.send_all([named("done"), named("live")])
        queue.settle("ack", queue.take())
    reader = server.add_user(["read"], destinations=[mine.name])
    assert [log["IntegrationFlowName"] for log in logs(reader)] == [mine.name] * 2
    assert get(reader, "/$count").text == "2"
    hidden = logs(server.admin, filter=f"IntegrationFlowName eq '{other.name}'")
    assert len(hidden) == 2
    for guid in [log["MessageGuid"] for log in hidden] + ["nonsense"]:
        for suffix in ("", "/ErrorInformation/$value", "/Runs"):
            reply = get(reader, f"('{guid}'){suffix}")
            assert answer(reply, 404)["error"]["code"] == "NOT_FOUND"


def test_an_origin_beyond_reach_has_no_name(server: Server) -> None:
    origin = Queue.new(server)
    origin.send()
    origin.fail(permanent=True)
    reader = server.add_user(["read"], destinations=[origin.dead_letters.name])
    [log] = logs(reader)
    artifact = log["IntegrationArtifact"]
    assert [log["IntegrationFlowName"], artifact["Id"], artifact["Name"]] == ["***"] * 3
    by_name = f"IntegrationFlowName eq '{origin.name}'"
    assert get(reader, "/$count", filter=by_name).text == "0"
    assert get(server.admin, "/$count", filter=by_name).text == "1"


def test_random_filters_select_what_they_say(client: Client) -> None:
    texts = [None, "a", "it's", "x' OR c0 <> '", "%", "ü (and), or"]
    rows = [(sender, receiver) for sender in texts for receiver in texts]
    fields = [dict(zip(("SAP_Sender", "SAP_Receiver"), row, strict=True)) for row in rows]
    Queue(client, "q").define().send_all(
        [named(str(i), **{k: v for k, v in each.items() if v}) for i, each in enumerate(fields)]
    )
    rng = random.Random(4)
    everything = set(range(len(rows)))

    def term(depth: int) -> tuple[str, set[int]]:
        if depth and rng.random() < 0.5:
            text, chosen = condition(depth - 1)
            return rng.choice([(f"({text})", chosen), (f"not ({text})", everything - chosen)])
        column, value = rng.randrange(2), rng.choice(texts)
        name = ("Sender", "Receiver")[column]
        quoted = "null" if value is None else "'" + value.replace("'", "''") + "'"
        equal = {i for i in everything if rows[i][column] == value}
        return rng.choice(
            [(f"{name} eq {quoted}", equal), (f"{name} ne {quoted}", everything - equal)]
        )

    def condition(depth: int) -> tuple[str, set[int]]:
        (a, first), (b, second), (c, third) = term(depth), term(depth), term(depth)
        return f"{a} or {b} and {c}", first | second & third

    for _ in range(60):
        text, chosen = condition(2)
        assert set(map(int, names(client, filter=text))) == chosen, text


def test_times_compare_to_the_millisecond(client: Client) -> None:
    Queue(client, "q").define().send()
    [log] = logs(client)
    end = epoch_ms(log["LogEnd"])
    counts = {"eq": "010", "ne": "101", "gt": "100", "ge": "110", "lt": "001", "le": "011"}
    for word, expected in counts.items():
        filters = [f"LogEnd {word} {literal(end + step)}" for step in (-1, 0, 1)]
        assert "".join(get(client, "/$count", filter=each).text for each in filters) == expected
    for time in ("2014-09-01T00:00", "2014-09-01T00:00:00", "1969-09-01T00:00:00.1234567Z"):
        text = f" LogStart  GT datetime'{time}' AND MessageGuid eq '{log['MessageGuid']}'"
        assert logs(client, filter=text) == [log]


def test_the_deepest_and_longest_filters_work(client: Client) -> None:
    Queue(client, "q").define().send()
    assert len(logs(client, filter="not (" * 30 + "not Sender eq 'x'" + ")" * 30)) == 1
    assert len(logs(client, filter=" and ".join(["Sender ne 'x'"] * 256))) == 1


@pytest.mark.parametrize(
    ("option", "text", "naming"),
    [
        ("filter", "", "position 1"),
        ("filter", "Colour eq 'red'", "position 1 (Colour)"),
        ("filter", "Sender eq 'ü' and", "position 18 (the end)"),
        ("filter", "Status = 'FAILED'", "position 8"),
        ("filter", "Status gt 'FAILED'", "eq or ne"),
        ("filter", "Status eq FAILED", "position 11"),
        ("filter", "Status eq 'it''", "position 11"),
        ("filter", "Status eq 'a')", "position 14"),
        ("filter", "(Status eq 'a'", "closing bracket"),
        ("filter", "LogEnd gt '2014-09-01T00:00:00'", "datetime"),
        ("filter", "LogEnd gt datetime'2014-13-01T00:00:00'", "position 11"),
        ("filter", "substringof('a',Sender)", "functions"),
        ("filter", b"Sender eq '\xff'", "UTF-8"),
        pytest.param("filter", "(" * 31 + "Status eq 'a'" + ")" * 31, "30 deep", id="deep"),
        pytest.param("filter", " or ".join(["Status eq 'a'"] * 257), "256", id="wide"),
        pytest.param("filter", f"Status eq '{'a' * 16384}'", "16384 bytes", id="long"),
        ("orderby", "LogEnd down", "position 8"),
        ("orderby", "LogEnd,", "position 8"),
        ("orderby", "Status,Status,Status,Status,Status", "at most 4"),
    ],
)
def test_a_bad_option_is_refused_with_its_place(
    server: Server, option: str, text: str, naming: str
) -> None:
    error = answer(get(server.admin, **{option: text}), 400)["error"]
    assert error["code"] == "INVALID_FILTER"
    assert naming in error["message"]["value"]


@pytest.mark.parametrize("options", [{"skiptoken": "12"}, {"skip": 100_001}, {"top": "x"}])
def test_bad_paging_is_refused(server: Server, options: Json) -> None:
    [name] = options
    assert f"${name}" in answer(get(server.admin, **options), 400)["error"]["message"]["value"]


def test_pages_cover_every_log_once(start_server: Callable[..., Server]) -> None:
    client = start_server().admin
    queue = Queue(client, "q").define(history="all")
    sent = [f"{n:05}" for n in range(11_500)]
    for first in range(0, len(sent), 500):
        queue.send_all([named(name) for name in sent[first : first + 500]])

    def follow(**options: Any) -> list[list[str]]:
        page, pages = answer(get(client, **options))["d"], []
        while True:
            pages.append([log["ApplicationMessageId"] for log in page["results"]])
            if "__next" not in page:
                return pages
            queue.settle("ack", queue.take())
            page = answer(client.get(page["__next"], headers={"Accept": "application/json"}))["d"]

    assert names(client, top=3) == sent[:-4:-1]
    assert names(client, top=0) == names(client, skip=11_500) == names(client, skip=30_000) == []
    by_name = {"orderby": "ApplicationMessageId", "select": "ApplicationMessageId"}
    assert follow(**by_name, top=2100, skip=5) == [sent[5:1005], sent[1005:2005], sent[2005:2105]]
    assert follow(**by_name, skip=9500) == [sent[9500:10_500], sent[10_500:]]
    assert names(client, orderby="ApplicationMessageId desc", skip=11_498) == sent[1::-1]
    page = answer(get(client, inlinecount="allpages", top=1, skip=10_500))["d"]
    assert (page["__count"], len(page["results"])) == ("11500", 1)
    assert get(client, "/$count", filter="Status eq 'COMPLETED'").text == "3"


def test_a_short_page_is_the_start_of_the_whole_order(client: Client) -> None:
    """A count makes the server read every log; without one it passes over most."""
    queue = Queue(client, "orders").define(retry={"intervalMs": LONG_MS}, history="all")
    for batch in range(12):
        queue.send_all([named(f"{batch}.{i}") for i in range(5)])
        if batch % 3 == 2:
            failing, done = queue.receive(max=2)
            answer(client.post("/v1/queues/orders/nack", json={"receipts": [failing["receipt"]]}))
            answer(client.post("/v1/queues/orders/ack", json={"receipts": [done["receipt"]]}))
    whole = names(client, inlinecount="allpages")
    assert len(whole) == 60
    for skip in (0, 1, 7, 30, 58):
        for top in (1, 2, 6, 25):
            assert names(client, skip=skip, top=top) == whole[skip : skip + top]
