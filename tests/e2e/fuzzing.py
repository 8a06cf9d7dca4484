"""Schemathesis's hooks for test_native_document.py."""

import json
import os
import re
from typing import Any
from urllib.parse import unquote

import requests
import schemathesis
from hypothesis import strategies
from schemathesis import Case, HookContext
from schemathesis.openapi.checks import RejectedPositiveData

SERVER = os.environ["FUZZING_SERVER"]
RECEIVER = os.environ["FUZZING_RECEIVER"]

admin = requests.Session()
admin.auth = ("admin", os.environ["FUZZING_PASSWORD"])

NAME = re.compile(r"(?!\.\.?$)[\w./%-]{1,255}", re.ASCII)
SELECTORS = ["a = 1", "JMSPriority > 3 AND b LIKE 'x%'", "c IS NULL OR c IN ('d', 'é')"]
schemathesis.openapi.format("jms-selector", strategies.sampled_from(SELECTORS))

# The server's words for each rule that the document can only give in prose, since JSON Schema
# cannot say it.
BEYOND_SCHEMAS = re.compile(
    "|".join(
        [
            # One value depends on another.
            "a type is given for .* that is not there|Types'? goes with",
            "(item|property) '.*'(: its type)? must be",
            "a message of the kind none has no body|an owner reaches every destination",
            "cannot be its own dead-letter|it is declared twice",
            "an entry (of a store needs|takes no|can be kept)|an entry's key",
            "the key .* is given twice",
            # It concerns Unicode's classes, or the JSON of a field that is ignored.
            "of printable text|a number that is not a 64-bit integer|a NUL in a name",
            # A body must be of its kind.
            "the body is not an encoded|must be UTF-8$|invalid JSON.*expected an (array|object)",
            # It depends on what the server holds, or on the credentials.
            "a new user needs|there is no token to revoke|must be a message's id",
            r"is a subscription's own|is not a cursor|takes at most \d+; its maxMessageBytes",
        ]
    ),
    re.DOTALL,
)


def tamed(value: Any, name: str = "") -> Any:
    """value, but with no URL other than the test's own, and no long wait that would be taken."""
    if isinstance(value, dict):
        return {key: tamed(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [tamed(item) for item in value]
    if isinstance(value, str) and (name.lower().endswith("url") or "://" in value):
        return RECEIVER
    if name == "waitMs" and type(value) in (int, float) and 1 < value <= 300_000 and value % 1 == 0:
        return 1
    return value


targets: set[str] = set()


def aim_at_what_exists(case: Case) -> None:
    """A call on a name that was made up would end at its 404, and show nothing more."""
    below = re.match(r"(/v1/\w+/){(\w+)}/", case.path)
    if not below or not NAME.fullmatch(unquote(str(case.path_parameters[below[2]]))):
        return
    case.path_parameters[below[2]] = "target"
    url = f"{SERVER}{below[1]}target"
    if url not in targets:
        admin.put(url, json={}).raise_for_status()
        targets.add(url)
    if "{id}" in case.path and case.path_parameters["id"]:
        sending = "entries" if below[2] == "store" else "messages"
        case.path_parameters["id"] = admin.post(f"{url}/{sending}", b"x").json()["id"]


def complete_listener(fields: dict[str, Any]) -> None:
    """Gives it a source and a target, which would rarely come together by chance."""
    if not fields.keys() & {"queue", "store", "topic", "subscription"}:
        admin.put(f"{SERVER}/v1/queues/pushed").raise_for_status()
        fields["queue"] = "pushed"
    if not fields.keys() & {"url", "to", "replay"}:
        fields["url"] = RECEIVER


@schemathesis.serializer("application/jsonl")
def json_lines(context: Any, value: Any) -> bytes:
    """What is no array becomes a line that is no message."""
    lines = value if isinstance(value, list) else [[repr(value)]]
    return "\n".join(map(json.dumps, lines)).encode()


@schemathesis.hook
def before_call(context: HookContext, case: Case, kwargs: dict[str, Any]) -> None:
    if isinstance(case.body, dict):
        case.body = tamed(case.body)
        if case.operation.label == "PUT /v1/listeners/{name}":
            complete_listener(case.body)
    if "/users/" in case.path and case.path_parameters.get("name") == "admin":
        case.path_parameters["name"] = "other"  # Or it would lock itself out.
    if itself := re.fullmatch(r"/v1/\w+/{(\w+)}", case.path):
        # The targets stay as they are: a policy made by chance might refuse everything.
        name = case.path_parameters.get(itself[1])
        case.path_parameters[itself[1]] = "other" if name == "target" else name
    if "{" in case.path and re.fullmatch(r"[ -~]*", str(case.headers.get("Holdfast-Tenant"))):
        case.headers.pop("Holdfast-Tenant", None)
    aim_at_what_exists(case)


@schemathesis.hook
def filter_failure(context: HookContext, failure: Exception, case: Case, response: Any) -> bool:
    """Whether it counts."""
    if not isinstance(failure, RejectedPositiveData):
        return True
    # Most of a listener's fields go only with certain others, or have a syntax of their own.
    is_listener = case.path == "/v1/listeners/{name}" and case.method in ("PUT", "PATCH")
    if faulty := re.match(r"declarations\[(\d+)]", response.json()["detail"]):
        is_listener = case.body["declarations"][int(faulty[1])]["kind"] == "listener"
    return not is_listener and not BEYOND_SCHEMAS.search(response.json()["detail"])
