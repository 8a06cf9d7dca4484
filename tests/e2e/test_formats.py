"""Data that earlier versions stored opens whole. tests/samples/make.py makes a sample."""

import json
import struct
import subprocess

import pytest

from harness import ROOT, holdfast
from native import Queue, answer

SAMPLES = sorted((ROOT / "tests/samples").glob("format-*.tar.xz"))

# What tells of the process or of the present, and is not stored.
PASSING = {"status", "arrived", "delivered", "completed", "failed"}


def version_of(data):
    return struct.unpack_from("<Q", (data / "system/manifest").read_bytes(), 8)[0]


def assert_has(found, expected, where, ignored):
    """Later versions may add fields."""
    if isinstance(expected, dict):
        for name in expected.keys() - ignored:
            assert name in found, f"{where} lacks {name}"
            assert_has(found[name], expected[name], f"{where}/{name}", ignored)
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for index, item in enumerate(expected):
            assert_has(found[index], item, f"{where}/{index}", ignored)
    else:
        assert found == expected, where


def serve(start_server, data, expected):
    password = {"HOLDFAST_ADMIN_PASSWORD": expected["passwords"]["admin"]}
    return start_server("--data", data, env=password)


def assert_answers(server, expected, ignored=PASSING):
    for path, earlier in expected["answers"].items():
        assert_has(answer(server.admin.get(f"/v1{path}")), earlier, path, ignored)
    clerk = server.client("clerk", expected["passwords"]["clerk"])
    assert Queue(clerk, "orders").info()["depth"] == 4
    assert Queue(clerk, "keyed").get().status_code == 403


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def sample(request, tmp_path):
    subprocess.run(["tar", "-xf", request.param, "--no-same-owner", "-C", tmp_path], check=True)
    assert request.param.name == f"format-{version_of(tmp_path / 'data')}.tar.xz"
    return tmp_path / "data", json.loads((tmp_path / "expected.json").read_text())


def test_a_sample_opens_whole_and_goes_on(sample, start_server):
    data, expected = sample
    holdfast("check", "--data", data)
    server = serve(start_server, data, expected)
    assert_answers(server, expected)

    orders, keyed = Queue(server.admin, "orders"), Queue(server.admin, "keyed")
    stored = {message["correlationId"]: message["id"] for message in orders.browse()[1:]}
    assert orders.send("again", idempotencyKey="once-3") == stored["order-3"]
    assert int(orders.send("new")) > max(map(int, stored.values()))
    assert keyed.receive() == []  # Its dead letter still holds the key.
    server.stop()
    holdfast("check", "--data", data)
    # It is marked, so that the older Holdfast refuses it; and today's version has its sample.
    assert SAMPLES[-1].name == f"format-{version_of(data)}.tar.xz"


def test_a_repair_keeps_all_that_a_sample_has(sample, start_server):
    data, expected = sample
    for last in (max(path.glob("*.segment")) for path in data.glob("tenants/*/")):
        last.unlink()  # It is not in use yet.
    (max(data.glob("system/*.segment"))).unlink()
    report = holdfast("check", "--repair", "--data", data).stdout.decode()
    assert report.count("repaired; ") == 3
    assert "lost" not in report
    assert_answers(serve(start_server, data, expected), expected)
