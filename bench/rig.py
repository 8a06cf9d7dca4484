"""Servers on loopback, a load client and a table: what every benchmark needs."""

import base64
import http.client
import json
import random
import re
import secrets
import socket
import ssl
import statistics
import string
import struct
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

BUILD = Path(__file__).resolve().parents[1] / "build"
KIB = 1024
MIB = 1024 * KIB
SECONDS = 3
ROUNDS = 5

T = TypeVar("T")


@dataclass
class Options:
    """From the command line; see main.py."""

    peers: Sequence[str] = ()
    rounds: int = ROUNDS
    scale: float = 1
    rows: str = ""
    columns: str = ""

    def scaled(self, depth: int) -> int:
        return round(depth * min(1, self.scale))


OPTIONS = Options()


def text_body(size: int) -> str:
    return "".join(random.choices(string.ascii_letters, k=size))


_given_ports: deque[int] = deque(maxlen=100)


def free_port() -> int:
    """The system may offer the same one twice, before a server has had time to take it."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port: int = listener.getsockname()[1]
        if port not in _given_ports:
            _given_ports.append(port)
            return port


def wait_for(condition: Callable[[], T | None], seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.002)
    return result


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def scratch() -> tempfile.TemporaryDirectory[str]:
    """Under build/, since /tmp may be memory, where a sync is free."""
    return tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD)


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # The clock that clock_getcpuclockid names.


def wait_for_rest(pid: int) -> None:
    """Gives a server up to three seconds to finish what a run has left it to do."""
    for _ in range(100):
        before = cpu_seconds(pid)
        time.sleep(0.03)
        if cpu_seconds(pid) - before < 0.002:
            return


class SlowDisk:
    """Delays the syncs of the processes that have its variables; see slow_disk.c."""

    def __init__(self, directory: Path) -> None:
        self.path = directory / "sync-delay"
        self.path.touch()
        self.delay(0)
        self.variables = {"LD_PRELOAD": str(BUILD / "libslow_disk.so"), "SLOW_DISK": str(self.path)}

    def delay(self, milliseconds: int) -> None:
        with self.path.open("r+b") as file:
            file.write(struct.pack("I", milliseconds * 1000))


def exchange(
    connection: http.client.HTTPConnection,
    method: str,
    path: str,
    body: Any,
    headers: Mapping[str, str],
) -> bytes:
    """A body that is not text or bytes goes as JSON. Any refusal is an error."""
    payload = body if body is None or isinstance(body, str | bytes) else json.dumps(body)
    connection.request(method, path, payload, headers)
    reply = connection.getresponse()
    text = reply.read()
    if reply.status >= 300:
        raise RuntimeError(f"{method} {path}: {text.decode()}")
    return text


class Broker:
    """`holdfast serve` with default settings, but for the rate limit of SAP's API."""

    def __init__(
        self,
        directory: Path,
        slow_disk: bool = False,
        flags: Sequence[str] = (),
        password: str | None = None,
        variables: dict[str, str] | None = None,
    ) -> None:
        self.directory, self.flags = directory, flags
        self.port, self.tls_port = free_port(), free_port()
        self.amqp_port, self.amqps_port = free_port(), free_port()
        self.disk = SlowDisk(directory)
        self.variables = (self.disk.variables if slow_disk else {}) | (variables or {})
        self.password = password or secrets.token_urlsafe()
        credentials = base64.b64encode(f"admin:{self.password}".encode()).decode()
        self.headers = {"Authorization": f"Basic {credentials}"}
        self.start()

    def start(self) -> None:
        command = [BUILD / "holdfast", "serve", "--data", self.directory / "data"]
        command += ["--http", str(self.port), "--https", str(self.tls_port)]
        command += ["--amqp", str(self.amqp_port), "--amqps", str(self.amqps_port)]
        command += ["--sap-rate-limit", "1000000", *self.flags]
        variables = {"HOLDFAST_ADMIN_PASSWORD": self.password, **self.variables}
        with (self.directory / "log").open("ab") as log:
            self.process = subprocess.Popen(command, env=variables, stderr=log)
        wait_for(lambda: is_listening(self.port))

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    @property
    def certificate(self) -> Path:
        return self.directory / "data/self-signed.crt"

    def connect(self, tls: bool = False) -> http.client.HTTPConnection:
        if not tls:
            return http.client.HTTPConnection("127.0.0.1", self.port)
        trust = ssl.create_default_context(cafile=self.certificate)
        return http.client.HTTPSConnection("127.0.0.1", self.tls_port, context=trust)

    def fetch(self, method: str, path: str, body: Any = None) -> bytes:
        with closing(self.connect()) as connection:
            return exchange(connection, method, path, body, self.headers)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        text = self.fetch(method, path, body)
        return json.loads(text) if text else None

    def depth(self, queue: str) -> int:
        return self.call("GET", f"/v1/queues/{queue}")["depth"]

    def fill(
        self, queue: str, count: int, fields: Callable[[int], dict[str, Any]] | None = None
    ) -> None:
        """Sends count messages of 1 KiB, in batches. fields adds to the message of each number."""
        bodies = [text_body(KIB) for _ in range(500)]
        for first in range(0, count, len(bodies)):
            messages = [
                {"body": body, **(fields(first + i) if fields else {})}
                for i, body in enumerate(bodies[: count - first])
            ]
            self.call("POST", f"/v1/queues/{queue}/batch", {"messages": messages})

    def memory_mib(self, kind: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{kind}:\s*(\d+)", status)[0]) / KIB


@contextmanager
def broker(*queues: str, slow_disk: bool = False) -> Iterator[Broker]:
    with scratch() as directory:
        server = Broker(Path(directory), slow_disk)
        try:
            for queue in queues:
                server.call("PUT", f"/v1/queues/{queue}")
            yield server
        finally:
            server.kill()


@contextmanager
def floor(mode: str) -> Iterator[tuple[int, int]]:
    """A server with no broker logic: "amqp", or a mode of floor.c. Yields its port and its pid."""
    with scratch() as directory:
        port = free_port()
        program, *words = ["floor_amqp"] if mode == "amqp" else ["floor", mode]
        process = subprocess.Popen([BUILD / program, str(port), f"{directory}/log", *words])
        try:
            wait_for(lambda: is_listening(port))
            yield port, process.pid
        finally:
            process.kill()
            process.wait()


@dataclass(frozen=True)
class Request:
    path: str
    body: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    method: str = "POST"
    lua: str = ""  # More of wrk's script.


@dataclass(frozen=True)
class Load:
    count: int
    per_second: float
    p99_ms: float


REPORT = """
function done(summary, latency)
    local errors = summary.errors
    io.write(string.format("RESULT %d %d %d %d\\n", summary.requests, summary.duration,
        latency:percentile(99), errors.status + errors.connect + errors.read + errors.write))
end
"""


def load(
    port: int, request: Request, connections: int, seconds: int = SECONDS, scheme: str = "http"
) -> Load:
    """Repeats request with wrk, one at a time on each connection. Any refusal is an error."""
    script = f'wrk.method = "{request.method}"\nwrk.body = [==[{request.body}]==]\n'
    for name, value in request.headers.items():
        script += f'wrk.headers["{name}"] = [==[{value}]==]\n'
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as file:
        file.write(script + request.lua + REPORT)
        file.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s"]
        command += ["-s", file.name, f"{scheme}://127.0.0.1:{port}{request.path}"]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    count, micros, p99, errors = map(int, output.rpartition("RESULT")[2].split())
    if errors or not count:
        raise RuntimeError(output)
    return Load(count, count / micros * 1e6, p99 / 1000)


def timed_ms(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def spread(values: Sequence[float], digits: int = 1) -> str:
    """The median, then the least and the greatest."""
    digits = 0 if min(values) >= 100 else digits
    middle, low, high = statistics.median(values), min(values), max(values)
    return f"{middle:,.{digits}f} ({low:,.{digits}f} to {high:,.{digits}f})"


def print_table(title: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (columns, ["---"] * len(columns), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
