"""Two clients that were written for SAP, unchanged: SAP's pyodata and Contiva's for Node.js."""

import json
import subprocess
from typing import Any

import pyodata
import pytest

from harness import PATIENCE_SECONDS, ROOT, Server, environment
from native import LONG_MS, Queue, Store

# No slash: pyodata does not escape one.
ODD_KEY = "it's a+b, (c)=ü"

# As at SAP, these are listed only through a link.
LISTED_BY_QUEUE = {
    "MessagingMessages": ("MessagingQueues", "MessagingMessages"),
    "JmsMessages": ("Queues", "Messages"),
}


@pytest.fixture(scope="module", autouse=True)
def content(server: Server) -> None:
    queue = Queue(server.admin, "orders").define(retry={"intervalMs": LONG_MS})
    queue.send("first", properties={"SAP_Sender": "shop"})
    queue.fail("out of stock")
    queue.send("second")
    store = Store(server.admin, "parked").define()
    store.write("kept", b"one")
    store.write(ODD_KEY, b"two")


@pytest.fixture(scope="module")
def service(server: Server) -> Any:
    return pyodata.Client(f"{server.url}/api/v1/", server.admin)


def test_pyodata_reads_every_set_and_each_entity_by_its_key(service: Any) -> None:
    filled = set()
    for entity_set in service.schema.entity_sets:
        proxy = getattr(service.entity_sets, entity_set.name)
        if entity_set.name in LISTED_BY_QUEUE:
            queues, link = LISTED_BY_QUEUE[entity_set.name]
            queue = getattr(service.entity_sets, queues).get_entity("orders")
            entities = queue.nav(link).get_entities().execute()
        else:
            entities = proxy.get_entities().execute()
        kind = entity_set.entity_type
        for entity in entities:
            filled.add(entity_set.name)
            key = {part.name: getattr(entity, part.name) for part in kind.key_proprties}
            requests = [proxy.get_entity(**key)]
            if len(key) == 1:
                requests.append(proxy.get_entity(*key.values()))
            for again in (request.execute() for request in requests):
                assert {name: getattr(again, name) for name in key} == key
    assert filled >= {
        "MessagingQueues",
        "MessagingMessages",
        "DataStores",
        "DataStoreEntries",
        "JmsBrokers",
        "Queues",
        "QueueStates",
        "JmsQueues",
        "JmsMessages",
        "MessageProcessingLogs",
        "MessageProcessingLogErrorInformations",
    }


def test_pyodata_gets_typed_values_and_builds_queries(service: Any) -> None:
    queue = service.entity_sets.MessagingQueues.get_entity("orders").execute()
    assert (queue.numberOfMessages, queue.active) == (2, True)
    assert service.entity_sets.MessagingQueues.get_entities().count().execute() == 1
    logs = service.entity_sets.MessageProcessingLogs
    [log] = logs.get_entities().filter(Status="RETRY", Sender="shop").execute()
    assert log.LogStart <= log.LogEnd
    assert log.IntegrationArtifact["Id"] == "orders"
    page = logs.get_entities().order_by("LogStart").top(1).count(inline=True).execute()
    assert (page.total_count, page[0].MessageGuid) == (2, log.MessageGuid)


def contiva(server: Server, part: str, method: str, *arguments: Any) -> Any:
    settings = {
        "NODE_PATH": str(ROOT / "build/node/node_modules"),
        "SAP_BASE_URL": server.url,
        "SAP_OAUTH_TOKEN_URL": f"{server.url}/oauth/token",
        "SAP_OAUTH_CLIENT_ID": "admin",
        "SAP_OAUTH_CLIENT_SECRET": server.password,
    }
    result = subprocess.run(
        ["node", ROOT / "tests/clients/sap_client.js", part, method, json.dumps(arguments)],
        env=environment(settings),
        cwd=server.data.parent,  # The client reads any .env file that it finds.
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert result.returncode == 0, result.stderr[:2000]
    return json.loads(result.stdout.splitlines()[-1])


def test_contiva_reads_the_broker(server: Server) -> None:
    broker = contiva(server, "messageStore", "getJmsBrokerInfo", True, True)
    assert (broker["Key"], broker["QueueNumber"]) == ("Broker1", "1")
    assert [state["Name"] for state in broker["QueueStates"]["results"]] == ["orders"]


def test_contiva_reads_stores_and_deletes_an_entry(server: Server) -> None:
    native = Store(server.admin, "parked")
    native.write("doomed")
    [store] = contiva(server, "messageStore", "getDataStores")
    assert (store["DataStoreName"], store["NumberOfMessages"]) == ("parked", "3")
    key = (store["DataStoreName"], store["IntegrationFlow"], store["Type"])
    entries = contiva(server, "messageStore", "getDataStoreEntriesForStore", *key)
    assert [entry["Id"] for entry in entries] == ["kept", ODD_KEY, "doomed"]
    assert contiva(server, "messageStore", "getDataStoreEntry", "doomed", *key) == entries[2]
    contiva(server, "messageStore", "deleteDataStoreEntry", "doomed", *key)
    assert set(native.listed_keys()) == {"kept", ODD_KEY}


def test_contiva_reads_logs_and_their_errors(server: Server) -> None:
    query = {
        "filter": "Status eq 'RETRY' and LogEnd ge datetime'2020-01-01T00:00:00.000'",
        "orderby": ["Status", "LogEnd desc"],
        "top": 10,
    }
    [log] = contiva(server, "messageProcessingLogs", "getMessageProcessingLogs", query)["logs"]
    assert log["Sender"] == "shop"
    guid = log["MessageGuid"]
    assert contiva(server, "messageProcessingLogs", "getMessageProcessingLogById", guid) == log
    error = contiva(server, "messageProcessingLogs", "getLogErrorInformationText", guid)
    assert json.loads(error) == "out of stock"  # The client turns every body into JSON.
