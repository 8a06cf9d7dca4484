"""holdfast bench. Its figures are checked against the server's counts, never against a speed."""

import json
import signal
import subprocess

import pytest

from cli_support import parsed, said
from harness import BINARY, PATIENCE_SECONDS, environment, wait_until


def queues(server):
    return server.admin.get("/v1/queues").json()["queues"]


def left_at_the_end(server):
    """How many messages went with the queue."""
    assert queues(server) == []
    return server.admin.get("/v1/audit?action=delete-queue").json()["entries"][0]["count"]


@pytest.mark.parametrize(
    "options", ["--size 0", "--batch 7 --size 15", "--size 5MiB --connections 2 --server HTTPS"]
)
def test_it_counts_what_the_server_stored(cli, server, options):
    arguments = options.replace("HTTPS", server.https_url).split()
    figures = parsed(cli("bench", "--duration", "100ms", "--json", *arguments))
    sent = figures["sent"]
    assert sent["messages"] == left_at_the_end(server) > 0
    assert sent["perSecond"] == pytest.approx(sent["messages"] / figures["seconds"], 0.02, 1)
    assert 0 < sent["p50Ms"] <= sent["p99Ms"] <= sent["maxMs"] <= figures["seconds"] * 1000 + 1


@pytest.mark.parametrize("batch", [1, 10])
def test_consumers_acknowledge_and_an_interruption_cleans_up(local, server, batch):
    command = [BINARY, "bench", "--duration=1h", "--consumers=2", f"--batch={batch}", "--json"]
    with subprocess.Popen(command, env=environment(local), stdout=subprocess.PIPE) as process:
        try:
            wait_until(lambda: any(queue["completed"] > 500 for queue in queues(server)))
        finally:
            process.send_signal(signal.SIGINT)
        figures = json.loads(process.communicate(timeout=PATIENCE_SECONDS)[0])
    assert process.returncode == 0
    sent, received = figures["sent"]["messages"], figures["received"]["messages"]
    assert 0 <= sent - left_at_the_end(server) - received <= 2 * 100  # Acknowledgements in flight.
    assert 0 < figures["received"]["p50Ms"] <= figures["received"]["maxMs"]
    assert figures["received"]["maxMs"] <= figures["seconds"] * 1000 + 1


def test_it_spares_the_disk(cli, server):
    result = cli("bench", "--duration", "1h", "--connections", 1, "--max-backlog", "10KiB")
    assert said(result).startswith("sent 10 messages: ")
    assert b"--max-backlog" in result.stderr
    assert left_at_the_end(server) == 10


def test_a_refusal_is_shown_and_leaves_no_queue(cli, server):
    assert b"from 1 to 1000" in cli("bench", "--connections", 0, status=2).stderr
    assert b"at most 1GiB" in cli("bench", "--size", "100MiB", status=2).stderr
    user, password = server.add_user(["send"]).auth
    env = {"HOLDFAST_USER": user, "HOLDFAST_PASSWORD": password}
    assert b"admin" in cli("bench", env=env, status=5).stderr
    too_large = ("--connections", 1, "--batch", 2, "--size", "65MiB")
    assert b"134217728" in cli("bench", *too_large, status=1).stderr
    assert queues(server) == []
