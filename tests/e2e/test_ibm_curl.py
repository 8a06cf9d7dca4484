"""The curl commands that IBM publishes for browsing, run by curl itself over HTTPS."""

import json
import subprocess
from email import message_from_bytes
from email.message import Message

import pytest

from harness import PATIENCE_SECONDS, Server, environment
from ibm_client import Mq

CORRELATION_IDS = [f"414d5120514d41444556202020202020e993d45a2228c40{n}" for n in (2, 3, 4)]


@pytest.fixture
def mq(start_server):
    server = start_server("--tenant", "xa")
    assert server.admin.put("/v1/queues/TESTQ").status_code == 201
    return Mq(server.admin, "TESTQ", version=1, qmgr="xa")


def curl(server: Server, accept: str, resource: str) -> tuple[Message, bytes]:
    """Returns the headers and the body of a 200."""
    base = f"https://localhost:{server.https_port}/ibmmq/rest/v1"
    command = ["curl", "-X", "GET", "--header", f"Accept: {accept}"]
    command += ["--header", "ibm-mq-rest-csrf-token: <your-csrf-token>"]
    command += [f"{base}/messaging/qmgr/xa/queue/TESTQ/{resource}"]
    command += ["--user", f"admin:{server.password}", "--include"]
    done = subprocess.run(
        command,
        env=environment({"CURL_CA_BUNDLE": str(server.certificate)}),
        capture_output=True,
        timeout=PATIENCE_SECONDS,
    )
    assert done.returncode == 0, done.stderr
    status, rest = done.stdout.split(b"\r\n", 1)
    head, body = rest.split(b"\r\n\r\n", 1)
    assert status.split()[1] == b"200", done.stdout

    headers = message_from_bytes(head)
    assert headers.get_all("Cache-Control") == ["no-cache, no-store, must-revalidate"]
    assert headers.get_all("X-Content-Type-Options") == ["nosniff"]
    assert headers["Content-Language"] == "en-GB"
    assert headers["Date"].endswith(" GMT")
    return headers, body


def test_the_message_list(mq):
    entries = [
        {"format": "MQSTR", "messageId": mq.put(correlationId=each), "correlationId": each}
        for each in CORRELATION_IDS
    ]
    headers, body = curl(mq.client.server, "application/JSON", "messagelist?limit=100")
    assert body.decode() == json.dumps({"messages": entries}, separators=(",", ":"))
    assert headers["Content-Type"] == "application/json; charset=utf-8"
    assert headers["Content-Length"] == str(len(body))
    assert headers["ibm-mq-total-browse-size"] == "3"


def test_one_message_by_its_id(mq):
    ids = [mq.put("before"), mq.put("this is a text message", replyTo="REPLYQ"), mq.put("after")]
    headers, body = curl(mq.client.server, "text/plain", f"message?messageId={ids[1]}")
    assert body == b"this is a text message"
    assert headers["Content-Type"] == "text/plain; charset=utf-8"
    assert headers["Content-Length"] == "22"
    assert {name: value for name, value in headers.items() if name.startswith("ibm-mq-md-")} == {
        "ibm-mq-md-expiry": "unlimited",
        "ibm-mq-md-messageId": ids[1],
        "ibm-mq-md-persistence": "nonPersistent",
        "ibm-mq-md-replyTo": "REPLYQ@xa",
    }
    assert mq.ids() == ids
