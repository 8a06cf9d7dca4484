"""The commands that are clients of the native API."""

import json
import os
import random
import re
import resource
import select
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness import BINARY, PATIENCE_SECONDS, ROOT, environment, holdfast, unique_name, wait_until
from native import body_of
from receiver import HANG_UP, Receiver, Reply

GROUPS = {
    "": "status find send receive retry move replay purge export import apply audit alerts bench "
    "backup",
    "queue": "list create show set stop pause start delete",
    "message": "list show errors body edit history",
    "store": "list create show set delete write get entries remove",
    "topic": "list create show set delete",
    "subscription": "list create show delete",
    "listener": "list create show set delete",
    "connection": "list end",
    "user": "list create show set delete",
    "tenant": "list create delete",
}
CLIENT_COMMANDS = [
    f"{group} {word}".strip() for group, words in GROUPS.items() for word in words.split()
]


@pytest.fixture
def state(server, queue):
    return lambda: server.admin.get(f"/v1/queues/{queue}").json()


@pytest.fixture
def stranger():
    """An HTTP server that is not Holdfast. It redirects to itself, and keeps the paths it saw."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            listener.paths.append(self.path)
            self.send_response(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.paths = []
        listener.url = f"http://127.0.0.1:{listener.server_port}"
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        yield listener
        listener.shutdown()


def test_a_newcomers_slips_get_a_hint(cli, queue):
    assert cli("version").stdout == cli("--version").stdout
    assert b"a command comes first" in cli("--json", "queue", "list", status=2).stderr
    assert b"pipe it in" in cli("send", queue, "hello", status=1).stderr
    assert b"QUEUE.DLQ" in cli("replay", queue, "--all").stderr


def test_version_and_overview():
    assert re.fullmatch(rb"holdfast \d+\.\d+\.\d+\n", holdfast("--version").stdout)
    overview = holdfast("--help").stdout.decode()
    listed = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", overview, re.M)
    assert sorted(listed) == sorted(["serve", "completion", "check", "restore", *CLIENT_COMMANDS])
    of_stores = holdfast("store", "--help").stdout
    assert b"store write" in of_stores
    assert b"queue list" not in of_stores
    assert overview in holdfast(status=2).stderr.decode()
    assert b"'queue drop' is not a command" in holdfast("queue", "drop", status=2).stderr
    assert b"'put' is not a command" in holdfast("put", "orders", status=2).stderr
    for words in (["queue"], ["queue", "--json"]):
        assert b"'queue' needs a second word" in holdfast(*words, status=2).stderr


@pytest.mark.parametrize("command", CLIENT_COMMANDS)
def test_the_help_has_examples_and_the_manual_has_every_option(command):
    help_text = holdfast(*command.split(), "--help").stdout.decode()
    assert f"holdfast {command}" in help_text.partition("Example")[2]
    manual = (ROOT / "docs/cli.md").read_text()
    options = re.findall(r"^  (--[\w-]+)", help_text, re.M)
    assert {"--server", "--url", "--json"} <= set(options)
    assert len(options) == len(set(options))
    assert [option for option in options if not re.search(rf"{option}[ `\]]", manual)] == []


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        pytest.param(b"", "text/plain", id="empty"),
        pytest.param('\ufeffgrüße\r\n\0"\\ \U0001f600\n\n'.encode(), "text/plain", id="text"),
        pytest.param("grüße".encode("latin-1"), "application/octet-stream", id="latin-1"),
        pytest.param(random.Random(1).randbytes(3_000_001), "application/octet-stream", id="large"),
    ],
)
def test_a_body_comes_back_byte_for_byte(cli, server, queue, state, tmp_path, body, content_type):
    (tmp_path / "body").write_bytes(body)
    sent = cli("send", queue, input=body).stdout.decode()
    cli("send", queue, tmp_path / "body")
    stored = server.admin.get(f"/v1/queues/{queue}/messages/{sent.strip()}").json()
    assert (stored["id"] + "\n", stored["contentType"]) == (sent, content_type)

    assert cli("receive", queue).stdout == body
    with (tmp_path / "copy").open("wb") as copy:
        cli("receive", queue, stdout=copy)
    assert (tmp_path / "copy").read_bytes() == body
    assert state()["depth"] == 0


def test_send_sets_headers_and_properties(cli, queue):
    options = ["--content-type", "application/json", "--correlation-id", "Bestellung-ü"]
    options += ["--key", "k 1", "--priority", 9, "--ttl", "1h30m"]
    options += ["--type", "order", "--reply-to", "answers"]
    for text in ("zip=01234", "note=a=b\nü", "empty=", "total:=99.5", "n:=3", "rush:=true"):
        options += ["--property", text]
    cli("send", queue, "-", *options, input=b"{}", env={"LC_ALL": "C"})

    message = json.loads(cli("receive", queue, "--json").stdout)
    assert (message["body"], message["contentType"]) == ("{}", "application/json")
    assert (message["correlationId"], message["key"]) == ("Bestellung-ü", "k 1")
    assert (message["priority"], message["type"], message["replyTo"]) == (9, "order", "answers")
    assert message["expiresAt"] - message["timestamp"] == 90 * 60 * 1000
    strings = {"zip": "01234", "note": "a=b\nü", "empty": ""}
    assert message["properties"] == {**strings, "total": 99.5, "n": 3, "rush": True}


def test_a_delayed_message_is_not_ready(cli, queue, state):
    cli("send", queue, "--delay", "1d")
    assert state()["delayed"] == 1
    assert cli("receive", queue, "--wait", "20ms", status=3).stdout == b""


def test_a_repeated_idempotency_key_stores_nothing(cli, queue, state):
    first = cli("send", queue, "--idempotency-key", "once")
    again = cli("send", queue, "--idempotency-key", "once")
    assert again.stdout == first.stdout
    assert b"duplicate" in again.stderr
    assert json.loads(cli("send", queue, "--idempotency-key", "once", "--json").stdout)["duplicate"]
    assert state()["depth"] == 1


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--priority", "10"], 2, "--priority: it must be a whole number from 0 to 9"),
        (["--delay", "90"], 2, "--delay: '90' is not a duration"),
        (["--property", "name"], 2, "expected NAME=VALUE"),
        (["--property", "n:=many"], 2, "'many' is not a number"),
        (["--property", 'n:=1,"m":2'], 2, "is not a number"),
        (["--property", "a=1", "--property", "a=2"], 2, "a is given twice"),
        (["--key", "k\r\nHoldfast-Priority: 9"], 2, "no control characters"),
        (["--colour"], 2, "--colour"),
        (["one", "two"], 2, "unexpected argument 'two'"),
        (["/no/such/file"], 1, "cannot read /no/such/file"),
        (["/dev/zero"], 1, "over the limit"),
    ],
)
def test_a_bad_send_names_the_cause(cli, queue, state, arguments, status, cause):
    assert cause in cli("send", queue, *arguments, status=status).stderr.decode()
    assert state()["depth"] == 0


def test_errors_show_the_servers_detail(cli, server, queue):
    detail = server.admin.post("/v1/queues/absent/messages").json()["detail"]
    assert detail in cli("send", "absent", status=1).stderr.decode()
    detail = server.admin.post(f"/v1/queues/{queue}/receive", json={"selector": "a ="}).json()[
        "detail"
    ]
    assert detail in cli("receive", queue, "--selector", "a =", status=2).stderr.decode()


def test_receive_selects_and_counts(cli, server, queue):
    messages = [{"body": str(n), "properties": {"n": n}} for n in range(6)]
    server.admin.post(f"/v1/queues/{queue}/batch", json={"messages": messages}).raise_for_status()

    assert cli("receive", queue, "--selector", "n > 3", "--count", 5).stdout == b"45"
    assert cli("receive", queue, "--count", 2).stdout == b"01"
    lines = cli("receive", queue, "--count", "all", "--json").stdout.splitlines()
    assert [json.loads(line)["body"] for line in lines] == ["2", "3"]
    assert b"no message" in cli("receive", queue, "--count", "all", status=3).stderr


def test_receive_into_a_file_that_fills_up_loses_nothing(cli, server, queue, state, tmp_path):
    messages = [{"body": f"{n:09}\n"} for n in range(1200)]
    server.admin.post(f"/v1/queues/{queue}/batch", json={"messages": messages}).raise_for_status()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (7000, 7000))

    with (tmp_path / "out").open("wb") as out:
        cli("receive", queue, "--count", 3, stdout=out)
        assert (state()["depth"], state()["leased"]) == (1197, 0)
        cli("receive", queue, "--count", "all", stdout=out, preexec_fn=limit_files, status=1)
        assert (state()["depth"], state()["leased"]) == (500, 0)
    wait_until(lambda: state()["ready"] == 500)
    rest = cli("receive", queue, "--count", "all", "--batch", 99).stdout
    assert (tmp_path / "out").read_bytes() + rest == "".join(m["body"] for m in messages).encode()


def test_receive_waits_longer_than_one_call_may(cli, queue, state):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(cli, "receive", queue, "--wait", "1d")
        wait_until(lambda: state()["receivers"] == 1)
        cli("send", queue, input=b"at last")
        assert waiting.result().stdout == b"at last"


def test_a_reader_that_leaves_without_reading_loses_nothing(local, orders):
    message_id = orders.send("small enough for the pipe")
    command = [BINARY, "receive", orders.name]
    with subprocess.Popen(command, env=environment(local), stdout=subprocess.PIPE) as process:
        assert select.select([process.stdout], [], [], PATIENCE_SECONDS)[0]
        process.stdout.close()
        assert process.wait(PATIENCE_SECONDS) == 1
    assert "without reading" in orders.message(message_id)["lastError"]


@pytest.mark.parametrize("output", ["full disk", "broken pipe", "closed"])
def test_a_message_that_cannot_be_written_stays(cli, queue, output):
    cli("send", queue, input=b"precious")
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "wb") as full, open(writer, "wb") as broken:
        how = {
            "full disk": {"stdout": full},
            "broken pipe": {"stdout": broken},
            "closed": {"preexec_fn": lambda: os.close(1)},
        }
        assert b"not acknowledged" in cli("receive", queue, status=1, **how[output]).stderr
    assert cli("receive", queue).stdout == b"precious"


def test_a_slow_reader_keeps_its_lease(cli, local, server, queue, state):
    body = b"x" * 2_000_000  # More than a pipe holds.
    path = f"/v1/queues/{queue}/messages/" + cli("send", queue, input=body).stdout.decode().strip()
    command = [BINARY, "receive", queue, "--lease", "3s"]
    with subprocess.Popen(command, env=environment(local), stdout=subprocess.PIPE) as process:
        first_end = wait_until(lambda: server.admin.get(path).json().get("dueAt"))
        wait_until(lambda: server.admin.get(path).json()["dueAt"] > first_end + 3000)
        assert process.stdout.read() == body
    assert process.returncode == 0
    assert state()["depth"] == 0


def test_a_queues_life(cli, tmp_path):
    name = unique_name("a/b%2F")
    policy_file = tmp_path / "policy.json"
    policy_file.write_bytes(b'\xef\xbb\xbf{"retry": {"jitter": 0.5, "maxRetries": 1}}\r\n')

    def policy():
        return json.loads(cli("queue", "show", name, "--json").stdout)["policy"]

    options = ["--policy", f"@{policy_file}", "--max-retries", 5, "--lease", "90s"]
    assert cli("queue", "create", name, *options).stdout.decode() == f"queue {name} created\n"
    expected = policy()
    assert (expected["retry"]["jitter"], expected["retry"]["maxRetries"]) == (0.5, 5)
    assert expected["leaseMs"] == 90_000
    assert b"exists already" in cli("queue", "create", name).stdout
    assert policy() == expected

    options = ["--max-retries", "none", "--retry-interval", "2s", "--max-retry-interval", "1m"]
    options += ["--dead-letter", "failed", "--expire-after", "7d", "--dedup-window", "0"]
    options += ["--max-depth", 10, "--max-message-size", "1KiB", "--send", "on", "--deliver", "off"]
    cli("queue", "set", name, *options)
    expected["retry"] |= {"maxRetries": None, "intervalMs": 2000, "maxIntervalMs": 60_000}
    expected |= {"deadLetter": {"queue": "failed"}, "expireAfterMs": 604_800_000}
    expected |= {"dedupWindowMs": 0, "maxDepth": 10, "maxMessageBytes": 1024}
    assert policy() == expected | {"deliverEnabled": False}

    cli("send", name)
    shown = [line.split() for line in cli("queue", "show", name).stdout.decode().splitlines()]
    assert ["depth", "1"] in shown
    assert ["maxRetries", "none"] in shown
    assert b"--force" in cli("queue", "delete", name, status=1).stderr
    cli("queue", "delete", name, "--force")
    cli("queue", "show", name, status=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "nothing to change"),
        (["--policy", "{"], "--policy: "),
        (["--policy", '{"colour": 1}'], "colour"),
        (["--policy", '{"retry": 1}', "--max-retries", 1], "retry"),
        (["--lease", "none"], "--lease: 'none' is not a duration"),
        (["--lease", "0"], "leaseMs"),
    ],
)
def test_a_bad_policy_changes_nothing(cli, queue, state, options, cause):
    before = state()
    assert cause in cli("queue", "set", queue, *options, status=2).stderr.decode()
    assert state() == before


def test_list_reads_every_page(cli, server):
    prefix = unique_name()
    names = [f"{prefix}.{n:04}" for n in range(1001)]
    for name in names:
        server.admin.put(f"/v1/queues/{name}").raise_for_status()
    cli("send", names[0], input=b"x")

    queues = json.loads(cli("queue", "list", "--prefix", prefix, "--json").stdout)
    assert [queue["name"] for queue in queues] == names
    lines = cli("queue", "list", "--prefix", prefix).stdout.decode().splitlines()
    assert lines[0].split()[:3] == ["NAME", "DEPTH", "READY"]
    assert lines[1].split()[:3] == [names[0], "1", "1"]
    assert len({len(line) for line in lines}) == 1


def test_credentials(cli, server, queue, tmp_path):
    user, password = server.add_user(["send"]).auth
    env = {"HOLDFAST_USER": user, "HOLDFAST_PASSWORD": password}
    cli("send", queue, env=env)
    assert b"receive" in cli("receive", queue, env=env, status=5).stderr
    assert b"no password" in cli("send", queue, "--user", user, status=5).stderr

    saved = tmp_path / "password"
    saved.write_bytes(f"\ufeff{password}\r\n".encode())
    cli("send", queue, "--user", user, "--password-file", saved)
    assert str(saved) in cli("send", queue, "--password-file", saved, status=5).stderr.decode()
    assert b"HOLDFAST_PASSWORD" in cli("send", queue, "--data", tmp_path, status=5).stderr


def test_the_default_data_directory(server, tmp_path):
    (tmp_path / "holdfast").symlink_to(server.data)
    holdfast("queue", "list", env={"HOLDFAST_URL": server.url, "XDG_DATA_HOME": str(tmp_path)})


def test_an_owner_picks_a_tenant(cli, server):
    server.admin.put("/v1/tenants/other").raise_for_status()
    cli("queue", "create", "theirs", env={"HOLDFAST_TENANT": "other"})
    cli("queue", "show", "theirs", "--tenant", "other")
    cli("queue", "show", "theirs", status=1)


def test_https_needs_a_trusted_certificate(cli, server, tmp_path):
    cli("queue", "list", "--url", server.https_url)
    elsewhere = {
        "HOLDFAST_URL": server.https_url,
        "HOLDFAST_DATA": str(tmp_path),
        "HOLDFAST_PASSWORD": server.password,
    }
    assert b"--ca" in cli("queue", "list", env=elsewhere, status=1).stderr
    cli("queue", "list", "--ca", server.certificate, env=elsewhere)


def test_forms_of_the_url(cli, server):
    for url in (f"localhost:{server.port}", server.url + "/", server.url.upper() + "/v1/"):
        cli("queue", "list", "--url", url)
    assert b"is not a URL" in cli("queue", "list", "--url", "file:///tmp", status=2).stderr
    with_password = server.url.replace("//", "//admin:secret@")
    assert b"secret" not in cli("queue", "list", "--url", with_password, status=2).stderr


def test_the_saved_password_stays_on_loopback(cli, stranger):
    cli("queue", "list", env={"http_proxy": stranger.url, "ALL_PROXY": stranger.url})
    # Not a loopback address, though a connection to it would reach the stranger.
    url = f"http://0.0.0.0:{stranger.server_port}"
    assert b"only sent to loopback" in cli("queue", "list", "--url", url, status=5).stderr
    assert stranger.paths == []


def test_another_kind_of_server_is_reported_and_not_followed(cli, stranger):
    said = cli("queue", "list", "--url", stranger.url + "/broker", status=1).stderr
    assert b"status 302" in said
    assert stranger.paths == ["/broker/v1/queues?limit=1000"]


def test_a_change_whose_reply_was_lost_is_not_sent_twice(cli):
    message = {"id": "1", "receipt": "r", "body": "x"}
    replies = iter([Reply(200, json.dumps({"messages": [message]}).encode())])
    with Receiver(lambda request: next(replies, HANG_UP)) as broker:
        said = cli("receive", "q", "--url", broker.url, status=4).stderr
    assert b"may or may not have taken effect" in said
    assert len(broker.requests) == 2


@pytest.mark.parametrize("command", ["send", "import"])
def test_input_is_awaited_on_a_pipe_that_does_not_block(local, orders, command):
    reading, writing = os.pipe2(os.O_NONBLOCK)
    arguments = [BINARY, command, orders.name, *(["-"] if command == "import" else [])]
    with subprocess.Popen(arguments, env=environment(local), stdin=reading) as process:
        for piece in b'{"body":', b'"late"}':
            os.write(writing, piece)
            wait_until(lambda: process.poll() or not select.select([reading], [], [], 0)[0])
        os.close(writing)
    os.close(reading)
    assert process.returncode == 0
    assert b"late" in body_of(orders.take())


def test_an_unreachable_server_says_what_to_do(cli):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        said = cli("queue", "list", "--url", url, status=4).stderr.decode()
    assert f"cannot reach {url}" in said
    assert "holdfast serve" in said
