"""The Data Store from the command line."""

import pytest

from cli_support import parsed, said, table
from harness import unique_name


@pytest.fixture
def store():
    return unique_name()


def test_a_stores_life(cli, store):
    assert said(cli("store", "create", store, "--expire-after", "90d")) == f"store {store} created"
    cli("store", "set", store, "--expire-parked", "on")
    policy = parsed(cli("store", "show", store, "--json"))["policy"]
    assert (policy["expireAfterMs"], policy["expireParked"]) == (90 * 86_400_000, True)
    cli("store", "set", store, "--order", "key", status=2)

    cli("store", "write", store, "k")
    [row] = table(cli("store", "list", "--prefix", store))
    assert (row["NAME"], row["ENTRIES"]) == (store, "1")
    assert b"--force" in cli("store", "delete", store, status=1).stderr
    cli("store", "delete", store, "--force")
    cli("store", "show", store, status=1)


@pytest.mark.parametrize("key", ["plain", "a/b?c=d#e %2F+", "..", "it's 日本"])
def test_an_entry_comes_back_under_any_key(cli, store, key):
    body = b"\xff\0\r\n"
    written = said(cli("store", "write", store, key, "--property", "n:=1", input=body))
    assert cli("store", "get", store, key).stdout == body
    entry = parsed(cli("store", "get", store, key, "--json"))
    assert (entry["id"], entry["properties"], entry["bodyBase64"]) == (
        written,
        {"n": 1},
        "/wANCg==",
    )
    assert [row["ENTRY"] for row in table(cli("store", "entries", store, "--key", key))] == [key]
    assert said(cli("store", "remove", store, key)) == "removed 1 entry"
    for options in [], ["--json"], ["--delete"]:
        assert cli("store", "get", store, key, *options, status=3).stdout == b""


def test_a_key_is_only_overwritten_on_request(cli, store, tmp_path):
    (tmp_path / "new").write_bytes(b"new")
    cli("store", "write", store, "k", input=b"old")
    assert b"--overwrite" in cli("store", "write", store, "k", tmp_path / "new", status=1).stderr
    assert cli("store", "get", store, "k").stdout == b"old"
    cli("store", "write", store, "k", tmp_path / "new", "--overwrite")
    assert cli("store", "get", store, "k").stdout == b"new"
    assert b"cannot be empty" in cli("store", "write", store, "", status=2).stderr


def test_a_flows_store_is_another_store(cli, store):
    cli("store", "write", store, "k", input=b"global")
    cli("store", "write", store, "k", "--flow", "f", input=b"private")
    assert cli("store", "get", f"{store}@f", "k").stdout == b"private"
    assert b"names a flow" in cli("store", "show", f"{store}@f", "--flow", "g", status=2).stderr
    cli("store", "delete", store, "--flow", "", "--force", status=2)
    assert said(cli("store", "delete", store, "--flow", "f", "--force")).endswith("@f deleted")
    assert cli("store", "get", store, "k").stdout == b"global"


def test_an_entry_is_deleted_only_once_it_is_written_out(cli, store):
    cli("store", "write", store, "other", input=b"stays")
    cli("store", "write", store, "k", input=b"precious")
    with open("/dev/full", "wb") as full:
        cli("store", "get", store, "k", "--delete", stdout=full, status=1)
    assert cli("store", "get", store, "k", "--delete").stdout == b"precious"
    assert [entry["key"] for entry in parsed(cli("store", "entries", store, "--json"))] == ["other"]


def test_remove_goes_on_past_a_missing_or_leased_key(cli, server, store):
    for key in "abc":
        cli("store", "write", store, key)
    server.admin.post(f"/v1/stores/{store}/receive", json={"key": "b"}).raise_for_status()
    result = cli("store", "remove", store, "a", "typo", "b", "c", "--json", status=1)
    assert parsed(result) == {"count": 2}
    assert b"no key 'typo'" in result.stderr
    assert b"cannot remove 'b'" in result.stderr
    assert [row["ENTRY"] for row in table(cli("store", "entries", store))] == ["b"]
