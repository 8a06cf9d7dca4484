"""Runs the load client of bench/load, and reads its report."""

import json
import signal
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from rig import BUILD, Broker

Option = str | float | bool


@dataclass(frozen=True)
class Endpoint:
    protocol: str
    port: int
    address: str
    pid: int  # Of the server, whose processor time is taken.
    password: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    tls: bool = False


@dataclass(frozen=True)
class Run:
    measured: int
    seconds: float
    cpu_seconds: float
    confirmed: int = 0  # These two include what was settled after the measured time.
    consumed: int = 0
    p50_ms: float = 0
    p99_ms: float = 0

    @property
    def per_second(self) -> float:
        return self.measured / self.seconds

    @property
    def cpu_us(self) -> float:
        """The server's, for each message."""
        return self.cpu_seconds / self.measured * 1e6


def launch(to: Endpoint, options: Mapping[str, Option]) -> subprocess.Popen[bytes]:
    command = [BUILD / "load", f"--server-pid={to.pid}"]
    command += [f"--header={name}: {value}" for name, value in to.headers.items()]
    for name, value in {"tls": to.tls, **options}.items():
        if value is not False:
            command.append(f"--{name}" if value is True else f"--{name}={value}")
    command += [to.protocol, str(to.port), to.address]
    return subprocess.Popen(command, stdout=subprocess.PIPE, env={"HOLDFAST_PASSWORD": to.password})


def finish(client: subprocess.Popen[bytes]) -> Run:
    report, _ = client.communicate()
    if client.returncode != 0:
        raise RuntimeError("the load client has failed")
    return Run(**json.loads(report))


def drive(to: Endpoint, **options: Option) -> Run:
    """The options are those of `load --help`."""
    return finish(launch(to, options))


def drive_during(action: Callable[[], object], to: Endpoint, **options: Option) -> Run:
    client = launch(to, {**options, "seconds": 600})
    try:
        action()
    finally:
        client.send_signal(signal.SIGINT)
        run = finish(client)
    return run


def amqp(server: Broker, address: str = "/queues/q", tls: bool = False) -> Endpoint:
    port = server.amqps_port if tls else server.amqp_port
    return Endpoint("amqp", port, address, server.process.pid, server.password, tls=tls)


def http(
    server: Broker, address: str, headers: Mapping[str, str] | None = None, tls: bool = False
) -> Endpoint:
    """address is a method and a target, or the path of a queue or a topic of the native API."""
    protocol = "native" if address.startswith("/") else "http"
    port = server.tls_port if tls else server.port
    always = {"Content-Type": "text/plain", "ibm-mq-rest-csrf-token": "x"}
    lines = always | dict(headers or server.headers)
    return Endpoint(protocol, port, address, server.process.pid, headers=lines, tls=tls)


def fill(server: Broker, queue: str, count: int, size: int = 1024) -> None:
    """Sends at least count messages of text, as fast as can be."""
    batch = max(1, min(count, 500, 2**20 // size))
    to = http(server, f"/v1/queues/{queue}")
    drive(to, producers=4, window=batch, transacted=True, size=size, count=count, seconds=3600)


def drain(source: Endpoint, count: int) -> Run:
    """Receives and acknowledges at least count messages."""
    run = drive(source, producers=0, consumers=4, count=count, seconds=120)
    if run.consumed < count:
        raise RuntimeError("confirmed messages are missing")
    return run
