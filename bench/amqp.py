"""AMQP beside a Valkey stream that syncs every write, under one client and in one run."""

import json
import shutil
import socket
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from rig import (
    BUILD,
    ROUNDS,
    SECONDS,
    broker,
    free_port,
    is_listening,
    print_table,
    scratch,
    spread,
    wait_for,
)

WARM_UP_SECONDS = 1
CASES = {
    "1 connection, 1 send in flight": ["--producers=1"],
    "64 connections, 1 send in flight on each": ["--producers=64"],
    "4 connections, 256 sends in flight on each": ["--producers=4", "--window=256"],
    "The same, received and acknowledged on 4 more": [
        "--producers=4",
        "--window=256",
        "--consumers=4",
    ],
}


@dataclass(frozen=True)
class Target:
    """A running server with the empty queues "warm" and "measured"."""

    protocol: str
    port: int
    password: str
    count_stored: Callable[[str], int]


@dataclass(frozen=True)
class Result:
    confirmed: int
    consumed: int
    seconds: float
    cpu_seconds: float
    p50_ms: float
    p99_ms: float

    @property
    def per_second(self) -> float:
        return (self.consumed or self.confirmed) / self.seconds


def install_valkey() -> Path:
    """The one on the PATH, or else conda-forge's, kept under build/."""
    prefix = BUILD / "valkey"
    program = Path(shutil.which("valkey-server") or prefix / "bin/valkey-server")
    if not program.exists():
        installer = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
        if not installer:
            raise SystemExit("the amqp benchmark needs valkey-server, or micromamba to install it")
        command = [installer, "create", "--yes", "--quiet", "--prefix", prefix]
        command += ["--override-channels", "--channel", "conda-forge", "valkey-server"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return program


def ask_valkey(port: int, command: str) -> str:
    """For a command whose answer is one line."""
    with socket.create_connection(("127.0.0.1", port)) as peer:
        peer.sendall(f"{command}\r\n".encode())
        line = peer.makefile().readline().strip()
    if line.startswith("-"):
        raise RuntimeError(f"{command}: {line}")
    return line[1:]


@contextmanager
def valkey() -> Iterator[Target]:
    port = free_port()
    with scratch() as directory:
        command = [install_valkey(), "--bind", "127.0.0.1", "--port", str(port), "--dir", directory]
        command += ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        try:
            wait_for(lambda: is_listening(port))
            for stream in ("warm", "measured"):
                ask_valkey(port, f"XGROUP CREATE {stream} g 0 MKSTREAM")
            yield Target("resp", port, "", lambda stream: int(ask_valkey(port, f"XLEN {stream}")))
        finally:
            process.terminate()  # It then ends the child that rewrites its log.
            process.wait()


@contextmanager
def holdfast() -> Iterator[Target]:
    with broker("warm", "measured") as server:
        yield Target("amqp", server.amqp_port, server.password, server.depth)


def load(target: Target, queue: str, options: Sequence[str], seconds: int) -> Result:
    command = [BUILD / "load", *options, f"--seconds={seconds}"]
    command += [target.protocol, str(target.port), queue]
    output = subprocess.check_output(command, env={"HOLDFAST_PASSWORD": target.password})
    result = Result(**json.loads(output))
    if target.count_stored(queue) < result.confirmed - result.consumed:
        raise RuntimeError("confirmed messages are missing")
    return result


def measure(start: Callable[[], AbstractContextManager[Target]], options: Sequence[str]) -> Result:
    with start() as target:
        load(target, "warm", options, WARM_UP_SECONDS)
        return load(target, "measured", options, SECONDS)


def latency(results: Sequence[Result]) -> str:
    p50_ms, p99_ms = median(one.p50_ms for one in results), median(one.p99_ms for one in results)
    return f"{p50_ms:.2f} / {p99_ms:.2f}"


def compare(options: Sequence[str]) -> list[str]:
    """The two take turns, so that a machine's slow spells touch both alike."""
    rounds = [(measure(holdfast, options), measure(valkey, options)) for _ in range(ROUNDS)]
    ratio = median(ours.per_second / theirs.per_second for ours, theirs in rounds)
    sides = list(zip(*rounds, strict=True))
    rates = [spread([one.per_second for one in side]) for side in sides]
    return [*rates, f"{ratio:.2f}", *map(latency, sides)]


def amqp() -> None:
    version = subprocess.check_output([install_valkey(), "--version"], text=True)
    print_table(
        f"Messages of 1 KiB a second, over AMQP and into Valkey {version.split('=')[1].split()[0]}",
        ["Case", "Holdfast", "Valkey", "Ratio", "Holdfast p50 / p99, ms", "Valkey p50 / p99, ms"],
        [[name, *compare(options)] for name, options in CASES.items()],
    )
