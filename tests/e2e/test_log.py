"""The server's log, plain and in JSON."""

import json
import re
from datetime import datetime

import pytest

from harness import holdfast

FORGERY = '"}\r\n2030-01-01T00:00:00.000Z error: \\ é\x1b[2J\x9b\u2028\u202e'


def start_in(start_server, tmp_path, name, *flags):
    """The log names the data directory, so it is a way to have any bytes logged."""
    server = start_server(*flags, "--data", tmp_path / name, env={"HOLDFAST_ADMIN_PASSWORD": "pw"})
    server.stop()
    lines = server.log().splitlines()
    assert all(line.replace("\xa0", " ").isprintable() for line in lines)
    return lines


def test_a_plain_line_cannot_be_forged(start_server, tmp_path):
    lines = start_in(start_server, tmp_path, FORGERY + "\udcff")
    assert all(re.match(r"[\d-]{10}T[\d:.]{12}Z (info|warning): ", line) for line in lines)
    shown = r'"}\x0d\x0a2030-01-01T00:00:00.000Z error: \ é\x1b[2J\u009b\u2028\u202e\xff'
    assert any(shown in line for line in lines)


def test_json_lines_hold_the_text_as_it_was(start_server, tmp_path):
    lines = start_in(start_server, tmp_path, FORGERY + "\udcff", "--log-format", "JSON")
    events = [json.loads(line) for line in lines]
    assert all(list(event) == ["time", "level", "message"] for event in events)
    assert all(datetime.fromisoformat(event["time"]).tzname() == "UTC" for event in events)
    assert any(FORGERY + "\ufffd" in event["message"] for event in events)
    assert (events[-1]["level"], events[-1]["message"]) == ("info", "stopped")


@pytest.mark.parametrize("least", ["warning", "error"])
def test_the_level_and_a_failed_start(server, tmp_path, least):
    flags = ["--data", tmp_path, "--http", server.port, "--tls-cert", "a", "--tls-key", "b"]
    variables = {"HOLDFAST_LOG_FORMAT": "json", "HOLDFAST_LOG_LEVEL": least}
    said = holdfast("serve", *flags, env=variables, status=1).stderr
    events = [json.loads(line) for line in said.splitlines()]
    assert {event["level"] for event in events} == {least, "error"}
    assert "--http" in events[-1]["message"]
