"""Each kind of body, sent through each HTTP API and read through each.

There is one message, written out below in the terms of each API. A reader must show all of it that
both it and the sender can carry.
"""

import base64
from dataclasses import dataclass, field
from xml.etree.ElementTree import canonicalize

import pytest

from ibm_client import Mq, assert_error
from native import LONG_MS, Queue, body_of
from oracle import Oracle
from sap import Sap, in_hex, message_key

RAW_BODIES = {
    "text": "héllo\r\n<&>".encode(),
    "bytes": bytes(range(256)),
    "object": b"\xac\xed\0\5t\0\2hi",
    "none": b"",
}
NATIVE_ITEMS = {
    "map": {
        "items": {"n": 7, "s": "é", "b": "AP8=", "z": None},
        "itemTypes": {"n": "short", "b": "bytes"},
    },
    "stream": {"items": [True, "c", 0.5, None], "itemTypes": {"1": "char", "2": "float"}},
}
ORACLE_ITEMS = {
    "map": "<map><entry><name>n</name><type>short</type><value>7</value></entry>"
    "<entry><name>s</name><type>string</type><value>é</value></entry>"
    "<entry><name>b</name><type>bytes</type><value>00FF</value></entry>"
    "<entry><name>z</name></entry></map>",
    "stream": "<stream><item><type>boolean</type><value>true</value></item>"
    "<item><type>char</type><value>c</value></item>"
    "<item><type>float</type><value>0.5</value></item><item/></stream>",
}
KINDS = [*RAW_BODIES, *NATIVE_ITEMS]

CORRELATION_ID = "order 17"
NATIVE_HEADERS = {
    "correlationId": CORRELATION_ID,
    "priority": 7,
    "persistent": False,
    "properties": {
        "SAP_Sender": "ACME, é",
        "b": -2,
        "d": 0.25,
        "f": 1.5,
        "i": 3,
        "l": 2**63 - 1,
        "s": -300,
        "yes": True,
    },
    "propertyTypes": {"b": "byte", "f": "float", "i": "int", "s": "short"},
}
IBM_HEADERS = {
    "ibm-mq-md-correlationId": CORRELATION_ID,
    "ibm-mq-md-priority": "7",
    "ibm-mq-md-persistence": "nonPersistent",
    "ibm-mq-usr": 'SAP_Sender;"ACME, é";string,b;-2;byte,d;0.25;double,f;1.5;float,i;3;integer,'
    "l;9223372036854775807;long,s;-300;short,yes;true;boolean",
}
ORACLE_HEADERS = {
    "X-OC-CORRELATION-ID": CORRELATION_ID,
    "X-OC-PRIORITY": "7",
    "X-OC-DELIVERY-MODE": "non_persistent",
    "X-OC-GENERAL-STRING-PROPERTY-5341505F53656E646572": "41434D452C20C3A9",
    "X-OC-BYTE-PROPERTY-b": "FE",
    "X-OC-DOUBLE-PROPERTY-d": "0.25",
    "X-OC-FLOAT-PROPERTY-f": "1.5",
    "X-OC-INT-PROPERTY-i": "3",
    "X-OC-LONG-PROPERTY-l": "9223372036854775807",
    "X-OC-SHORT-PROPERTY-s": "-300",
    "X-OC-BOOLEAN-PROPERTY-yes": "true",
}


@dataclass
class Crossing:
    queue: Queue
    kind: str
    message_id: str = ""
    sequenced: bool = False  # Oracle's API takes a group only with a JMSXGroupSeq.
    # IBM's API has no header for a type or a group.
    labels: dict[str, str] = field(default_factory=lambda: {"type": "invoice", "key": "acme"})

    @property
    def destination(self):
        """In Oracle's terms. The message names its own queue for replies."""
        return f"/queues/{self.queue.name}"

    @property
    def oracle_type(self):
        return "PLAIN" if self.kind == "none" else self.kind.upper()


def send_native(it):
    if it.kind in NATIVE_ITEMS or it.kind == "none":
        body = NATIVE_ITEMS.get(it.kind, {})
    else:
        body = {"bodyBase64": base64.b64encode(RAW_BODIES[it.kind]).decode()}
    more = {"kind": it.kind, "replyTo": it.queue.name, "ttlMs": LONG_MS}
    [sent] = it.queue.send_all([body | NATIVE_HEADERS | it.labels | more])
    it.message_id = it.queue.message(sent)["messageId"]


def send_ibm(it):
    it.labels = {}
    headers = {name: value.encode() for name, value in IBM_HEADERS.items()}
    mq = Mq(it.queue.client, it.queue.name)
    it.message_id = mq.put(RAW_BODIES["text"], headers, replyTo=it.queue.name, expiry=LONG_MS)


def send_oracle(it):
    session = Oracle(it.queue.client).session()
    sent = session.send(
        it.destination,
        (RAW_BODIES | ORACLE_ITEMS)[it.kind],
        ORACLE_HEADERS | {"X-OC-JMS-TYPE": it.labels["type"]},
        messageType=it.oracle_type,
        replyTo=it.destination,
        ttl=LONG_MS,
        groupId=it.labels["key"],
        groupSeq=1,
    )
    it.message_id, it.sequenced = sent.headers["X-OC-MESSAGE-ID"], True


def read_native(it):
    got = it.queue.take()
    if it.sequenced:
        assert got["properties"].pop("JMSXGroupSeq") == 1
        assert got["propertyTypes"].pop("JMSXGroupSeq") == "int"
    expected = NATIVE_HEADERS | it.labels | NATIVE_ITEMS.get(it.kind, {})
    expected |= {"kind": it.kind, "messageId": it.message_id}
    assert {name: got[name] for name in expected} == expected
    assert got["replyTo"].removesuffix("@default") == it.queue.name
    assert got["expiresAt"] - got["timestamp"] == LONG_MS
    if RAW_BODIES.get(it.kind):
        assert body_of(got) == RAW_BODIES[it.kind]


def read_ibm(it):
    mq = Mq(it.queue.client, it.queue.name)
    [listed] = mq.messagelist().json()["messages"]
    assert (listed["messageId"], listed["correlationId"]) == (it.message_id, CORRELATION_ID)
    got = mq.take()
    if it.kind != "text":
        assert_error(got, 501, "MQWB0309E")
        assert it.queue.info()["ready"] == 1
        return
    assert got.content == RAW_BODIES["text"]
    expected = IBM_HEADERS | {
        "ibm-mq-usr": "JMSXGroupSeq;1;integer," * it.sequenced + IBM_HEADERS["ibm-mq-usr"],
        "ibm-mq-md-messageId": it.message_id,
        "ibm-mq-md-replyTo": f"{it.queue.name}@default",
    }
    assert {name: got.headers[name].encode("latin-1").decode() for name in expected} == expected
    assert 0 < int(got.headers["ibm-mq-md-expiry"]) <= LONG_MS


def read_oracle(it):
    got = Oracle(it.queue.client).session().consumer(it.destination).take()
    expected = ORACLE_HEADERS | {
        "X-OC-MESSAGE-TYPE": it.oracle_type,
        "X-OC-MESSAGE-ID": it.message_id,
        "X-OC-REPLY-TO": it.destination,
        "X-OC-JMS-TYPE": it.labels.get("type"),
        "X-OC-GROUP-ID": it.labels.get("key"),
        "X-OC-GROUP-SEQ": "1" if it.sequenced else None,
        "X-OC-EXPIRATION": str(int(got.headers["X-OC-TIMESTAMP"]) + LONG_MS),
    }
    assert {name: got.headers.get(name) for name in expected} == expected
    if it.kind in ORACLE_ITEMS:
        assert canonicalize(got.text) == canonicalize(ORACLE_ITEMS[it.kind])
    else:
        assert got.content == RAW_BODIES[it.kind]


def read_sap(it):
    sap = Sap(it.queue.client)
    [row] = sap.messages(it.queue, sender="ACME, é", correlationId=CORRELATION_ID)
    assert row["jmsMessageId"] == in_hex(it.message_id)
    assert int(row["expirationDate"]) - int(row["createdAt"]) == LONG_MS
    got = sap.get(f"{message_key(it.queue, row['jmsMessageId'])}/$value")
    assert got.status_code == 200
    if it.kind in RAW_BODIES:
        assert got.content == RAW_BODIES[it.kind]
    else:
        assert got.content == it.queue.get(f"/messages/{it.message_id}/body").content != b""


SENDS = [
    *((send_native, kind) for kind in KINDS),
    (send_ibm, "text"),
    *((send_oracle, kind) for kind in KINDS),
]


@pytest.mark.parametrize("read", [read_native, read_ibm, read_oracle, read_sap])
@pytest.mark.parametrize(("send", "kind"), SENDS)
def test_a_message_crosses_whole(orders, send, kind, read):
    crossing = Crossing(orders, kind)
    send(crossing)
    read(crossing)


@pytest.mark.parametrize(
    ("content_type", "body", "kind"),
    [("application/json", b'{"a": 1}', "text"), ("image/png", b"\x89PNG", "bytes")],
)
def test_a_media_type_crosses_between_oracle_and_the_native_api(
    oracle, orders, content_type, body, kind
):
    session, destination = oracle.session(), f"/queues/{orders.name}"
    session.send(destination, body, {"Content-Type": content_type})
    got = orders.take()
    assert (got["kind"], got["contentType"], body_of(got)) == (kind, content_type, body)

    orders.post_raw(body, {"Content-Type": content_type})
    back = session.consumer(destination).take()
    shown = ("TEXT", "Holdfast-Content-Type") if kind == "text" else ("HTTP", "Content-Type")
    assert (back.headers["X-OC-MESSAGE-TYPE"], back.headers[shown[1]]) == (shown[0], content_type)
    assert back.content == body


def test_what_oracle_cannot_carry_harms_nothing_else(oracle, orders):
    properties = {"null": None, "a b\r\n": "x", "kept": 1}
    orders.send_all([{"items": ["a\0b"], "properties": properties}])
    got = oracle.session().consumer(f"/queues/{orders.name}").take()
    assert "<value>a\ufffdb</value>" in got.text
    assert {name: value for name, value in got.headers.items() if "PROPERTY" in name} == {
        "X-OC-GENERAL-STRING-PROPERTY-6120620D0A": "78",
        "X-OC-LONG-PROPERTY-kept": "1",
    }
