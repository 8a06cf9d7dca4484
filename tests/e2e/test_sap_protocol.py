"""SAP's API: paths, formats, the documents that describe it, and the CSRF handshake."""

from urllib.parse import quote
from xml.etree import ElementTree

import pytest

from native import Store, answer
from sap import failed, key_of, message_key, messages_of, processed

ATOM = "{http://www.w3.org/2005/Atom}"
DATA = "{http://schemas.microsoft.com/ado/2007/08/dataservices}"
METADATA = "{http://schemas.microsoft.com/ado/2007/08/dataservices/metadata}"
EDM = "{http://schemas.microsoft.com/ado/2008/09/edm}"


def xml(sap, path):
    return ElementTree.fromstring(
        sap.client.get(f"/api/v1/{path}", headers={"Accept": "application/xml"}).content
    )


def test_the_documents_agree_with_the_rows(server, sap, orders):
    orders.send()
    Store(server.admin, "store").write("key")
    sets = sap.one("")["EntitySets"]
    assert [each.get("href") for each in xml(sap, "").iterfind(".//{*}collection")] == sets
    schema = xml(sap, "$metadata")
    assert [each.get("Name") for each in schema.iter(f"{EDM}EntitySet")] == sets
    feeds = ["MessagingQueues", "DataStores", "DataStoreEntries", "JmsBrokers", "Queues"]
    for path in [*feeds, messages_of(orders)]:
        row = sap.rows(path)[0]
        name = row.pop("__metadata")["type"].rpartition(".")[2]
        declared = schema.find(f".//{EDM}EntityType[@Name='{name}']")
        assert set(row) == {each.get("Name") for each in declared} - {None}
        in_atom = xml(sap, path).find(f"{ATOM}entry//{METADATA}properties")
        properties = [each.get("Name") for each in declared.iter(f"{EDM}Property")]
        assert [each.tag.removeprefix(DATA) for each in in_atom] == properties


def test_text_stays_text_in_atom(sap, orders):
    orders.send(properties={"SAP_Sender": '<a>&"é\r\n\x01'})
    entry = xml(sap, message_key(orders, sap.ids(orders)[0]))
    assert entry.findtext(f".//{DATA}sender") == '<a>&"é\r\n\ufffd'
    assert entry.find(f".//{DATA}receiver").get(f"{METADATA}null") == "true"
    assert xml(sap, "MessagingQueues('%3C')").findtext(f"{METADATA}code") == "NOT_FOUND"
    broker = xml(sap, "JmsBrokers('Broker1')?$expand=QueueStates")
    assert orders.name in [each.text for each in broker.iter(f"{DATA}Name")]


@pytest.mark.parametrize(
    ("path", "accept", "expected"),
    [
        ("MessagingQueues", "*/*", "application/json"),
        ("MessagingQueues?$format=xml", "application/json", "application/atom+xml"),
        ("Queues", "*/*", "application/atom+xml"),
        ("Queues?%24format=JSON", "application/xml", "application/json"),
        ("Queues", "application/xml;q=0.5, application/json;odata=verbose", "application/json"),
        ("$metadata", "application/json", "application/xml"),
    ],
)
def test_the_format_is_negotiated(sap, path, accept, expected):
    reply = sap.client.get(f"/api/v1/{path}", headers={"Accept": accept})
    assert reply.status_code == 200
    assert reply.headers["Content-Type"].partition(";")[0] == expected
    assert reply.headers["DataServiceVersion"] == "2.0"
    assert reply.headers["sap-correlation-id"]


def test_every_form_of_a_key(sap, orders):
    orders.send()
    [row] = sap.messages(orders)
    hex_id, name = row["jmsMessageId"], orders.name
    raw_id = bytes.fromhex(hex_id.removeprefix("x-hex-")).decode()
    for path in (
        f"MessagingMessages(queueName='{name}',jmsMessageId='{hex_id}')",
        quote(f"MessagingMessages(\n  jmsMessageId='{hex_id}',\n  queueName='{name}'\n)"),
        message_key(orders, raw_id),
        message_key(orders, "x-hex-" + raw_id.encode().hex().upper()),
        f"MessagingQueues(queueName='{name}')/{message_key(orders, hex_id)}",
    ):
        assert sap.one(path) == row


@pytest.mark.parametrize(
    ("path", "naming"),
    [
        ("MessagingQueues(a)", "queueName"),
        ("MessagingQueues('a", "single quotes"),
        ("MessagingQueues('a/b')", "%2F"),
        ("MessagingQueues('%FF')", "UTF-8"),
        ("MessagingQueues('a')x", "bracket"),
        ("MessagingQueues(", "queueName"),
        ("MessagingQueues(name='a')", "'name'"),
        ("MessagingQueues/MessagingMessages", "needs a key"),
        ("MessagingMessages('a')", "jmsMessageId"),
        ("MessagingMessages(jmsMessageId='a')", "queueName is missing"),
        ("MessagingMessages(queueName='a',queueName='a')", "twice"),
        ("MessagingQueues?$format=csv", "$format"),
        ("MessagingQueues?a=1&a=2", "twice"),
        ("Queues?$select=Colour", "Colour"),
    ],
)
def test_what_is_malformed_is_named(sap, path, naming):
    failed(sap.get(path), 400, "BAD_REQUEST", naming)


def test_unknown_paths_and_methods(sap, orders):
    for path in ("Nothing", f"{key_of(orders)}/Nothing", f"{key_of(orders)}/$value", "a/b/c/d"):
        failed(sap.get(path), 404, "NOT_FOUND")
    for reply, allowed in (
        (sap.get("MoveMessagingMessages"), "POST"),
        (sap.delete(messages_of(orders)), "GET, HEAD"),
        (sap.post(key_of(orders)), "GET, HEAD, DELETE"),
    ):
        failed(reply, 405, "BAD_REQUEST")
        assert reply.headers["Allow"] == allowed


@pytest.mark.parametrize("root", ["/local/api/v1", "/location/edge1/api/v1"])
def test_links_keep_the_callers_root(server, sap, orders, root):
    url = f"{server.https_url}{root}/{key_of(orders)}"
    assert answer(sap.client.get(url))["d"]["__metadata"]["uri"] == url


@pytest.mark.parametrize(
    ("method", "path"), [("GET", "/api/v1/"), ("HEAD", "/api/v1"), ("GET", "/")]
)
def test_a_password_needs_a_csrf_token_to_write(server, orders, method, path):
    def fetch(client):
        reply = client.request(method, path, headers={"x-csrf-token": "fetch"})
        assert reply.status_code == 200
        return reply.headers["X-CSRF-Token"]

    def delete(token):
        return server.admin.delete(f"/api/v1/{key_of(orders)}", headers={"X-CSRF-Token": token})

    for token in (None, "Fetch", fetch(server.add_user(["read"]))):
        refusal = delete(token)
        assert (refusal.status_code, refusal.headers["X-CSRF-Token"]) == (403, "Required")
    processed(delete(fetch(server.admin)), "DELETE", 1)
    stranger = server.client(user=None).request(method, path, headers={"X-CSRF-Token": "Fetch"})
    assert stranger.status_code == 401
    assert "X-CSRF-Token" not in stranger.headers
