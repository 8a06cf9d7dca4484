"""SAP's API: data stores, and the older JMS entities."""

import io
import json
from urllib.parse import quote
from zipfile import ZipFile

import pytest

from harness import unique_name, wait_until
from native import Queue, Store, answer, audit
from sap import JSON, Sap, failed


@pytest.fixture
def store(server):
    return Store(server.admin, unique_name("store") + "@flow")


def keys_of(store):
    name, _, flow = store.name.partition("@")
    return f"DataStoreName='{name}',IntegrationFlow='{flow}',Type=''"


def entry_key(store, key):
    literal = quote(key.replace("'", "''"), safe="")
    return f"DataStoreEntries(Id='{literal}',{keys_of(store)})"


def test_a_store_and_its_entry(sap, store):
    key = "it's a/b, (é)"
    store.write(key)
    row = sap.one(f"DataStores({keys_of(store)})")
    assert row in sap.rows("DataStores")
    assert (row["Visibility"], row["NumberOfMessages"]) == ("Integration Flow", "1")
    [entry] = sap.rows(f"DataStores({keys_of(store)})/Entries")
    [native] = store.browse()
    assert (entry["Id"], entry["IntegrationFlow"], entry["Status"]) == (key, "flow", "Waiting")
    assert entry["CreatedAt"] == f"/Date({native['arrivedAt']})/"
    assert entry["RetainUntil"] == f"/Date({native['expiresAt']})/"
    assert sap.one(entry_key(store, key)) == entry
    assert answer(sap.client.get(entry["__metadata"]["uri"], headers=JSON))["d"] == entry
    assert sap.rows("DataStoreEntries", messageid=entry["MessageId"]) == [entry]
    assert sap.rows("DataStoreEntries", messageid="other") == []
    failed(sap.get("DataStores", **{"$top": 1}), 400, "BAD_REQUEST", "$top is not supported")


@pytest.mark.parametrize("body", [b"", b"\0\xff" * 5000], ids=["empty", "binary"])
def test_an_entry_is_downloaded_as_a_zip(server, sap, store, body):
    store.write("k", body, {"Holdfast-Properties": json.dumps({"note": "a=é\n😀", "n": 5})})
    with ZipFile(io.BytesIO(sap.get(entry_key(store, "k") + "/$value").content)) as archive:
        assert archive.read("body") == body
        date, *lines = archive.read("headers.prop").decode("ascii").splitlines()
    assert date.startswith("#")
    assert {r"note=a\=\u00E9\u000A\uD83D\uDE00", "n=5"} <= set(lines)
    assert store.listed_keys() == ["k"]
    assert len(audit(server.admin, destination=store.name, action="download")) == 1


def test_entries_and_stores_are_deleted(sap, store):
    for key in "abc":
        store.write(key)
    assert answer(sap.delete(entry_key(store, "b")), 202) is None
    failed(sap.delete(entry_key(store, "b")), 404, "NOT_FOUND")
    assert store.listed_keys() == ["a", "c"]
    assert answer(sap.delete(f"DataStores({keys_of(store)})"), 202) is None
    assert store.listed_keys() == []
    failed(sap.get(f"DataStores({keys_of(store)})"), 404, "NOT_FOUND")


@pytest.mark.parametrize("condition", [{"overdueonly": "true"}, {"messageid": ""}, {"$top": 1}])
def test_a_condition_never_widens_to_the_whole_store(sap, store, condition):
    store.write("a")
    reply = sap.delete(f"DataStores({keys_of(store)})", **condition)
    failed(reply, 400, "BAD_REQUEST", next(iter(condition)))
    assert store.listed_keys() == ["a"]


def test_overdue_only_and_paging(start_server):
    server = start_server()
    sap = Sap(server.admin)
    parked = Store(server.admin, "a").define()
    queue = Queue.new(server)
    queue.send_all([{"body": "x"}] * 1001)
    queue.bulk("move", all=True, to={"store": "a"})
    Store(server.admin, "b").define(overdueAfterMs=1).write("late")
    [late] = wait_until(lambda: sap.rows("DataStoreEntries", overdueonly="true"))
    assert (late["Id"], late["Status"]) == ("late", "Overdue")
    [row] = sap.rows("DataStores", overdueonly="true")
    assert (row["Visibility"], row["NumberOfOverdueMessages"]) == ("Global", "1")

    assert sap.get("DataStoreEntries/$count").text == "1002"
    for path, total in (
        ("DataStoreEntries", 1002),
        (f"DataStores({keys_of(parked)})/Entries", 1001),
    ):
        first = sap.one(path)
        second = answer(sap.client.get(first["__next"], headers=JSON))["d"]
        ids = [entry["Id"] for entry in first["results"] + second["results"]]
        assert (len(first["results"]), len(ids), len(set(ids))) == (1000, total, total)
        assert "__next" not in second
    failed(sap.get("DataStoreEntries", **{"$skiptoken": "x"}), 400, "BAD_REQUEST", "$skiptoken")


def test_the_broker_tells_how_full_its_queues_are(start_server):
    server = start_server()
    sap = Sap(server.admin)
    for name, depth in (("a", 1), ("b", 9), ("c", 10)):
        Queue(server.admin, name).define(maxDepth=10).send_all([{"body": "x"}] * depth)
    sap.post("deactivateQueue?Name='b'")
    broker = sap.one("JmsBrokers('Broker1')", **{"$expand": ["QueueStates", "InactiveQueues"]})
    queues = sap.rows("Queues")
    assert [(q["NumbOfMsgs"], q["FillGrade"], q["Active"]) for q in queues] == [
        ("1", "10", "1"),
        ("9", "90", "0"),
        ("10", "100", "1"),
    ]
    assert int(broker["MaxCapacity"]) > int(broker["Capacity"]) > 0
    assert int(broker["Capacity"]) == sum(int(queue["Size"]) for queue in queues)
    assert [broker[f"Capacity{state}"] for state in ("Ok", "Warning", "Error")] == ["1"] * 3
    assert [state["State"] for state in broker["QueueStates"]["results"]] == ["0", "1", "2"]
    assert broker["InactiveQueues"]["results"] == queues[1:2]
    assert sap.rows("JmsBrokers('Broker1')/InactiveQueues") == queues[1:2]
    assert sap.one("JmsQueues('a')")["QueueSize"] == queues[0]["Size"]
    [message] = sap.rows("Queues('a')/Messages")
    assert answer(sap.client.get(message["__metadata"]["uri"], headers=JSON))["d"] == message
    assert sap.get("JmsMessages").status_code == 501
    failed(sap.get("JmsBrokers('Broker2')"), 404, "NOT_FOUND", "Broker2")
