"""What helps someone who types: suggestions, questions, and completion in real shells."""

import os
import select
import subprocess

import pytest

from cli_support import at_terminal, said, send, terminal
from harness import BINARY, PATIENCE_SECONDS, environment, unique_name


@pytest.fixture(scope="module", autouse=True)
def names(server):
    for path in ("queues/orders", "queues/orders.DLQ", "queues/invoices", "stores/parked"):
        server.admin.put(f"/v1/{path}").raise_for_status()
    server.admin.put("/v1/topics/eu:west").raise_for_status()


@pytest.mark.parametrize(
    ("typed", "status", "meant"),
    [
        ("recieve orders", 2, "receive"),
        ("queues list", 2, "queue"),
        ("queue lsit", 2, "list"),
        ("sub list", 2, "subscription"),
        ("send orders --corelation-id=1", 2, "--correlation-id"),
        ("serve --tls-crt x", 2, "--tls-cert"),
        ("send ordres", 1, "orders"),
        ("replay orders.dlq --all", 1, "orders.DLQ"),
        ("move orders --to invoice --all", 1, "invoices"),
        ("store show parkd", 1, "parked"),
        ("user show admni", 1, "admin"),
        ("frobnicate", 2, None),
        ("send shipments", 1, None),
    ],
)
def test_a_slip_gets_a_suggestion(cli, typed, status, meant):
    error = cli(*typed.split(), status=status).stderr.decode()
    assert error.count("\n") == 1
    assert f"(did you mean '{meant}'?)" in error if meant else "did you mean" not in error


def test_a_suggestion_names_nothing_beyond_reach(cli, server):
    user, password = server.add_user(["read"], destinations=["ordres"]).auth
    env = {"HOLDFAST_USER": user, "HOLDFAST_PASSWORD": password}
    assert b"orders" not in cli("queue", "show", "ordres", env=env, status=1).stderr


def test_a_forced_deletion_asks_with_the_count(local, server, queue):
    send(server, queue, {}, {})
    command = ("queue", "delete", queue, "--force")
    shown = at_terminal(local, *command, typed=b"\n", status=1)
    assert f"Delete queue {queue} and its 2 messages for good? [y/N]" in shown
    assert server.admin.get(f"/v1/queues/{queue}").json()["depth"] == 2
    assert f"queue {queue} deleted" in at_terminal(local, *command, typed=b"y\n")
    assert "[y/N]" not in at_terminal(local, "queue", "delete", server.add_queue(), "--force")


def test_other_deletions_ask_unless_told_not_to(local, server):
    user, _ = server.add_user(["read"]).auth
    store = unique_name()
    server.admin.put(f"/v1/stores/{store}/entries/k").raise_for_status()
    for command, path in (
        (("user", "delete", user), f"/v1/users/{user}"),
        (("store", "remove", store, "k"), f"/v1/stores/{store}/entries/k"),
    ):
        assert "nothing was deleted" in at_terminal(local, *command, typed=b"n\n", status=1)
        assert server.admin.get(path).status_code == 200
        assert "[y/N]" not in at_terminal(local, *command, "--yes")
        assert server.admin.get(path).status_code == 404


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("rep", "replay"),
        ("help queue st", "stop start"),
        ("send ord", "orders orders.DLQ"),
        ("send orders ", ":files"),
        ("send --topic eu:west ", ":files"),
        ("send orders --co", "--content-type --correlation-id"),
        ("move orders --all --to inv", "invoices"),
        ("move orders --to-store=p", "--to-store=parked"),
        ("queue set orders --order ", "none key strict"),
        ("user show adm", "admin"),
        ("queue show orders ", ""),
        ("queue show --tenant absent ord", ""),
    ],
)
def test_what_may_come_next(cli, line, offered):
    lines = said(cli("completion", "--words", "--", *line.split(" "))).splitlines()
    assert [found.split("\t")[0] for found in lines] == offered.split()


@pytest.fixture
def shell_env(local, tmp_path):
    path = f"{BINARY.parent}:{os.environ['PATH']}"
    homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(tmp_path))
    return environment({**local, **homes, "PATH": path, "TERM": "dumb"})


@pytest.mark.parametrize(
    ("shell", "setup"),
    [("bash --norc", ":"), ("zsh -f", "autoload compinit; compinit -u -D")],
    ids=["bash", "zsh"],
)
def test_the_tab_key(shell_env, tmp_path, shell, setup):
    (tmp_path / "letter.txt").write_text("hello")
    keys = [
        f"{setup}; source <(holdfast completion {shell.split()[0]})",
        "holdfast sen\tinv\t--content-t\ttext/x-tab lett\t",
        "holdfast topic sh\teu:w\t--js\t> topic.json",
        "holdfast rece\tinv\t--js\t> message.json; exit",
    ]
    with terminal() as (person, program):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), program)
        os.write(person, "\n".join([*keys, ""]).encode())
        with subprocess.Popen(
            ["setsid", "-cw", *shell.split()], env=shell_env, cwd=tmp_path, **streams
        ) as process:
            shown = b""
            while process.poll() is None and select.select([person], [], [], 1)[0]:
                shown += os.read(person, 65536)
            assert process.wait(PATIENCE_SECONDS) == 0, shown
    assert '"name":"eu:west"' in (tmp_path / "topic.json").read_text(), shown
    assert '"body":"hello","contentType":"text/x-tab"' in (tmp_path / "message.json").read_text()


def test_fish(shell_env, tmp_path):
    (tmp_path / "letter.txt").touch()
    lines = ("queue lis", "send inv", "send orders lett", "move orders --to-store p")
    script = "holdfast completion fish | source"
    script += "".join(f"; complete -C 'holdfast {line}'" for line in lines)
    offered = subprocess.check_output(
        ["fish", "--no-config", "-c", script], env=shell_env, cwd=tmp_path, timeout=PATIENCE_SECONDS
    )
    words = [line.split("\t")[0] for line in offered.decode().splitlines()]
    assert words == ["list", "invoices", "letter.txt", "parked"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("memroy = 1GiB", "unknown setting 'memroy' (did you mean 'memory'?)"),
        ("tenant = my shop", "tenant: a tenant's name must be"),
    ],
)
def test_a_slip_in_a_config_file_is_named_with_its_line(cli, tmp_path, line, cause):
    (tmp_path / "holdfast.conf").write_text(f"\r\n{line}\r\n")
    error = cli("serve", "--config", tmp_path / "holdfast.conf", status=2).stderr.decode()
    assert f"holdfast.conf:2: {cause}" in error
