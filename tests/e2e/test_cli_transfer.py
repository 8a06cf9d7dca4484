"""export and import, and the calls of the API beneath them."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from cli_support import at_terminal, depth, fail, parsed, said, send
from harness import holdfast, unique_name

EVERY_KIND = [
    {"body": '\ufeffgrüße\r\n\0"\\ ]},{ \\', "contentType": "text/xml", "priority": 1},
    {"bodyBase64": base64.b64encode(bytes(range(256))).decode(), "key": "k", "priority": 9},
    {"bodyBase64": "aGk=", "kind": "bytes", "contentType": "text/plain", "persistent": False},
    {"bodyBase64": "rO0ABXA=", "kind": "object", "messageId": "ID:mine", "timestamp": 5},
    {
        "items": {"n": 3, "c": "A", "b": "/w=="},
        "itemTypes": {"n": "int", "c": "char", "b": "bytes"},
    },
    {"items": [0.1, None, "NaN"], "itemTypes": {"0": "float", "2": "double"}, "ttlMs": 10**8},
    {"kind": "none", "replyTo": "a/b", "replyToKind": "topic", "type": "t", "delayMs": 10**8},
    {
        "body": "",
        "correlationId": "4711",
        "properties": {"b": 1, "s": 2, "l": 2**63 - 1, "f": 0.1, "d": 2.0, "t": True, "z": None},
        "propertyTypes": {"b": "byte", "s": "short", "f": "float", "d": "double"},
    },
]


def numbered(count, **fields):
    return [json.dumps({"body": str(n), **fields}).encode() for n in range(count)]


def exported(cli, *source):
    return [json.loads(line) for line in cli("export", *source).stdout.split(b"\n")[:-1]]


def content(messages):
    """Without what tells of their place. A delay is never early, so it may gain a millisecond."""
    own = ("id", "arrivedAt", "dueAt")
    return [{name: m[name] for name in m if name not in own} for m in messages]


def test_every_kind_header_and_type_comes_back(cli, server, queue):
    ids = server.admin.post(f"/v1/queues/{queue}/batch", json={"messages": EVERY_KIND}).json()[
        "ids"
    ]
    copy = server.add_queue()
    assert said(cli("import", copy, input=cli("export", queue).stdout)) == "imported 8 messages"

    originals, copies = exported(cli, queue), exported(cli, copy)
    assert [message["id"] for message in originals] == ids
    for given, message in zip(EVERY_KIND, copies, strict=True):
        kept = given.keys() - {"ttlMs", "delayMs"}
        assert {name: message[name] for name in kept} == {name: given[name] for name in kept}
    for message in (originals[5], copies[5]):
        message["expiresAt"] = round(message["expiresAt"] - originals[5]["timestamp"], -5)
    assert content(copies) == content(originals)
    assert copies[6]["dueAt"] >= originals[6]["dueAt"]
    assert depth(server, queue) == 8


def test_a_dead_letter_is_imported_as_a_new_message(cli, server, queue):
    send(server, queue, {"body": "bad"}, {"body": "worse"})
    fail(server, queue, "no tax code", permanent=True)
    fail(server, queue, "no customer", permanent=True)
    cli("import", queue, input=cli("export", f"{queue}.DLQ", "--error", "tax").stdout)
    [message] = exported(cli, queue)
    assert (message["body"], message["retries"], message["properties"]) == ("bad", 0, {})


def test_a_store_keeps_its_keys(cli, server):
    store, copy = unique_name(), unique_name()
    for key in ("a/1", "ü"):
        cli("store", "write", store, key, "--key", "group", input=key.encode())
    lines = cli("export", "--store", store).stdout
    cli("import", "--store", copy, input=lines)
    entries = exported(cli, "--store", copy)
    assert [(e["entryKey"], e["groupKey"], e["body"]) for e in entries] == [
        (key, "group", key) for key in ("a/1", "ü")
    ]
    assert parsed(cli("import", "--store", copy, "--json", input=lines))["duplicates"] == 2

    fresh = [json.dumps({"body": "", "entryKey": str(n)}).encode() for n in range(1001)]
    for last, status, cause in (
        (b'{"body": "", "entryKey": "\\u0030"}', 2, "the key '0' is given twice"),
        (b'{"body": "", "entryKey": "a/1"}', 1, f"store '{copy}' already has an entry 'a/1'"),
        (b'{"body": ""}', 2, "an entry of a store needs an 'entryKey'"),
    ):
        refused = cli("import", "--store", copy, input=b"\n".join([*fresh, last]), status=status)
        assert f"standard input:1002: {cause}" in refused.stderr.decode()
    assert server.admin.get(f"/v1/stores/{copy}").json()["depth"] == 2


def test_an_untidy_file_is_the_same_file(cli, server, queue, tmp_path):
    lines = numbered(1001)
    untidy = tmp_path / "untidy.jsonl"
    untidy.write_bytes(b"\xef\xbb\xbf\r\n" + b" \r\n\r\n".join(lines))
    assert said(cli("import", queue, untidy, "--dry-run")) == "would import 1001 messages"
    assert depth(server, queue) == 0
    cli("import", queue, untidy)
    assert [message["body"] for message in exported(cli, queue)] == list(map(str, range(1001)))

    clean = b"\n".join([*lines, b""])
    assert parsed(cli("import", queue, "--json", input=clean)) == {"count": 0, "duplicates": 1001}
    assert parsed(cli("import", queue, "--json", "--label", 2, input=clean))["count"] == 1001


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        (b'{"body": "cut', 2, "invalid JSON at column 14: the text ends too early"),
        (b'{"body": "a"},{"body": "b"}', 2, "more text follows the object"),
        (b'{"body": "gr\xfc\xdfe"}', 2, "not UTF-8"),
        (b'{"bdy": "a"}', 2, "unknown field 'bdy'"),
        (b'{"body": "", "properties": {"n": 300}, "propertyTypes": {"n": "byte"}}', 2, "'n'"),
        (b'{"body": "longer than the queue allows"}', 1, "maxMessageBytes"),
    ],
)
def test_a_wrong_line_stores_nothing(cli, server, tmp_path, line, status, cause):
    queue = server.add_queue(maxMessageBytes=10)
    file = tmp_path / "orders.jsonl"
    file.write_bytes(b"\r\n".join([b"", *numbered(1001), b"", line, *numbered(1)]))
    error = cli("import", queue, file, status=status).stderr.decode()
    assert f"nothing was imported: {file}:1004: " in error
    assert cause in error
    assert depth(server, queue) == 0


@pytest.mark.parametrize("policy", [{"maxDepth": 2000}, {"maxBytes": 6000}])
def test_a_file_that_does_not_fit_stores_nothing(cli, server, policy):
    queue = server.add_queue(**policy)
    error = cli("import", queue, input=b"\n".join(numbered(2001)), status=4).stderr.decode()
    assert next(iter(policy)) in error
    assert depth(server, queue) == 0


def test_each_needs_its_right(cli, server, queue):
    user, password = server.add_user(["read"]).auth
    env = {"HOLDFAST_USER": user, "HOLDFAST_PASSWORD": password}
    assert b"payload" in cli("export", queue, env=env, status=5).stderr
    assert b"send" in cli("import", queue, env=env, status=5).stderr
    assert b"no queue" in cli("import", "absent", status=1).stderr


def test_a_rerun_finishes_an_import_whose_reply_was_lost(start_server, tmp_path):
    server = start_server()
    queue = server.add_queue(dedupWindowMs=0)
    file = tmp_path / "orders.jsonl"
    file.write_bytes(b"\n".join(numbered(2500)))

    class LosesTheSecondPartsReply(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            reply = server.admin.post(self.path, data=body)
            if depth(server, queue) < 2000:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + reply.content)

    command = ("import", queue, file, "--data", server.data, "--server")
    with HTTPServer(("127.0.0.1", 0), LosesTheSecondPartsReply) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            lost = holdfast(*command, f"127.0.0.1:{proxy.server_port}", status=4)
        finally:
            proxy.shutdown()
    assert b"stopped after 1000 of 2500 messages" in lost.stderr

    server.kill()
    server.start()
    assert parsed(holdfast(*command, server.url, "--json")) == {"count": 500, "duplicates": 2000}
    lines = holdfast("export", queue, *command[3:], server.url).stdout.splitlines()
    assert [json.loads(line)["body"] for line in lines] == list(map(str, range(2500)))


def test_only_a_terminal_sees_progress(cli, local, server, queue, tmp_path):
    file = tmp_path / "orders.jsonl"
    file.write_bytes(b"\n".join(numbered(3)))
    shown = at_terminal(local, "import", queue, file)
    assert "importing: 0 of 3 (0%)" in shown
    assert shown.endswith("\r\x1b[Kimported 3 messages\r\n")
    assert cli("import", server.add_queue(), file).stderr == b""


def test_the_api_counts_blank_lines_and_limits_a_part(server, queue):
    path = f"/v1/queues/{queue}/import"
    refused = server.admin.post(path, data=b'\r\n{"body": ""}\r\n\r\n{}')
    assert (refused.status_code, refused.json()["detail"][:8]) == (400, "line 4: ")
    assert server.admin.post(path, data=b"{}\n" * 10_001).status_code == 413
    twice = b"\n".join(numbered(2, idempotencyKey="once"))
    assert server.admin.post(path, data=twice).json() == {"count": 1, "duplicates": 1, "bytes": 1}
