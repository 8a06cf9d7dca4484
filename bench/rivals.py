"""Other brokers, installed under build/peers and run on loopback with every send synced.

Each has one queue, and no management port.
"""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import tarfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from driver import Endpoint
from rig import BUILD, SlowDisk, free_port, is_listening, scratch, wait_for

HOME = BUILD / "peers"
ARTEMIS_VERSION = "2.40.0"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Rival:
    name: str
    endpoint: Endpoint
    disk: SlowDisk
    warm_up_seconds: float = 0.5  # For each workload.
    forget_acknowledged: Callable[[], object] = lambda: None


def run_quietly(command: Command) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{done.stdout}{done.stderr}failed: {command[0]}")


def install_from_conda(package: str, least_version: int) -> tuple[Path, str]:
    """Its prefix and its version."""
    prefix = HOME / package
    if not (prefix / "bin" / package).exists():
        installer = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
        if not installer:
            raise SystemExit(f"installing {package} needs micromamba, mamba or conda")
        command = [installer, "create", "--yes", "--prefix", prefix, "--override-channels"]
        run_quietly([*command, "--channel", "conda-forge", f"{package}>={least_version}"])
    record = next(prefix.glob(f"conda-meta/{package}-[0-9]*.json"))
    return prefix, json.loads(record.read_text())["version"]


def install_artemis() -> Path:
    home = HOME / f"apache-artemis-{ARTEMIS_VERSION}"
    if not home.exists():
        with scratch() as directory:
            artifact = f"org.apache.activemq:apache-artemis:{ARTEMIS_VERSION}:tar.gz:bin"
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
            run_quietly(["mvn", goal, f"-Dartifact={artifact}", f"-DoutputDirectory={directory}"])
            with tarfile.open(next(Path(directory).glob("*.tar.gz"))) as archive:
                archive.extractall(directory)
            HOME.mkdir(exist_ok=True)
            (Path(directory) / home.name).rename(home)
    return home


def check_loopback(pid: int) -> None:
    """Fails if the process listens on any other address."""
    sockets = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            sockets.add(os.readlink(descriptor))
    for table in Path("/proc/net").glob("tcp*"):
        for fields in map(str.split, table.read_text().splitlines()[1:]):
            if fields[3] == "0A" and f"socket:[{fields[9]}]" in sockets:
                words = re.findall(".{8}", fields[1].partition(":")[0])
                address = ip_address(b"".join(bytes.fromhex(word)[::-1] for word in words))
                if not (getattr(address, "ipv4_mapped", None) or address).is_loopback:
                    raise RuntimeError(f"process {pid} listens on {address}")


@contextmanager
def serving(
    command: Command, port: int, directory: Path, variables: Mapping[str, str]
) -> Iterator[int]:
    """Runs a server until it is asked to end, and yields its process id once it listens."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(directory), **variables}
    log = directory / "output"
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        wait_for(lambda: is_listening(port) or process.poll() is not None)
        if process.poll() is not None:
            raise RuntimeError(f"{command[0]} has failed:\n{log.read_text()[-4000:]}")
        check_loopback(process.pid)
        yield process.pid
    finally:
        process.terminate()
        process.wait()


def ask_valkey(port: int, command: str) -> None:
    with socket.create_connection(("127.0.0.1", port)) as peer:
        peer.sendall(f"{command}\r\n".encode())
        line = peer.makefile().readline()
    if line.startswith("-"):
        raise RuntimeError(f"{command}: {line}")


@contextmanager
def valkey(directory: Path) -> Iterator[Rival]:
    """A stream with a consumer group."""
    prefix, version = install_from_conda("valkey-server", 8)
    port, disk = free_port(), SlowDisk(directory)
    command = [prefix / "bin/valkey-server", "--bind", "127.0.0.1", "--port", str(port)]
    command += ["--dir", directory, "--appendonly", "yes", "--appendfsync", "always", "--save", ""]
    with serving(command, port, directory, disk.variables) as pid:
        ask_valkey(port, "XGROUP CREATE q g 0 MKSTREAM")
        yield Rival(
            f"Valkey {version}",
            Endpoint("resp", port, "q", pid),
            disk,
            forget_acknowledged=lambda: ask_valkey(port, "XTRIM q MAXLEN 0"),
        )


def configure_rabbitmq(directory: Path, port: int, password: str) -> None:
    everything = dict.fromkeys(("configure", "read", "write"), ".*")
    queue = {"name": "q", "vhost": "/", "durable": True, "auto_delete": False}
    definitions = {
        "vhosts": [{"name": "/"}],
        "users": [{"name": "admin", "password": password, "tags": []}],
        "permissions": [{"user": "admin", "vhost": "/", **everything}],
        "queues": [{**queue, "arguments": {"x-queue-type": "quorum"}}],
    }
    (directory / "definitions.json").write_text(json.dumps(definitions))
    (directory / "plugins").write_text("[].")
    (directory / "rabbitmq.conf").write_text(
        f"listeners.tcp.1 = 127.0.0.1:{port}\n"
        "distribution.listener.interface = 127.0.0.1\n"
        "definitions.import_backend = local_filesystem\n"
        f"definitions.local.path = {directory}/definitions.json\n"
    )


@contextmanager
def rabbitmq(directory: Path) -> Iterator[Rival]:
    """A quorum queue. Erlang would leave its port mapper running, so it is given one."""
    prefix, version = install_from_conda("rabbitmq-server", 4)
    port, mapper_port, disk = free_port(), free_port(), SlowDisk(directory)
    password = secrets.token_hex()
    configure_rabbitmq(directory, port, password)
    variables = {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "LANG": "C.UTF-8",
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        "ERL_EPMD_PORT": str(mapper_port),
        "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
        "RABBITMQ_NODENAME": "rabbit@localhost",
        "RABBITMQ_DIST_PORT": str(free_port()),
        "RABBITMQ_CONFIG_FILE": f"{directory}/rabbitmq.conf",
        "RABBITMQ_ENABLED_PLUGINS_FILE": f"{directory}/plugins",
        "RABBITMQ_MNESIA_BASE": f"{directory}/data",
        "RABBITMQ_LOG_BASE": f"{directory}/log",
        "RABBITMQ_PID_FILE": f"{directory}/pid",
    }
    with (
        serving([prefix / "bin/epmd"], mapper_port, directory, variables),
        serving([prefix / "bin/rabbitmq-server"], port, directory, variables | disk.variables),
    ):
        pid = int((directory / "pid").read_text())  # The script's child, which it stops.
        check_loopback(pid)
        yield Rival(f"RabbitMQ {version}", Endpoint("amqp", port, "/queues/q", pid, password), disk)


@contextmanager
def artemis(directory: Path) -> Iterator[Rival]:
    """The journal is as `artemis create` tunes it for this disk."""
    port, disk, password = free_port(), SlowDisk(directory), secrets.token_hex()
    instance = directory / "instance"
    command = [install_artemis() / "bin/artemis", "create", instance, "--silent", "--queues", "q"]
    command += ["--user", "admin", "--password", password, "--require-login", "--no-web"]
    command += ["--host", "127.0.0.1", "--default-port", str(port)]
    command += [f"--no-{name}-acceptor" for name in ("amqp", "mqtt", "stomp", "hornetq")]
    run_quietly(command)
    (journal,) = re.findall(r"<journal-type>(\w+)", (instance / "etc/broker.xml").read_text())
    with serving([instance / "bin/artemis", "run"], port, directory, disk.variables) as pid:
        wait_for(lambda: "Server is now active" in (directory / "output").read_text())
        check_loopback(pid)
        name = f"Artemis {ARTEMIS_VERSION} ({journal})"
        yield Rival(name, Endpoint("amqp", port, "q", pid, password), disk, warm_up_seconds=5)


RIVALS: dict[str, Callable[[Path], AbstractContextManager[Rival]]] = {
    start.__name__: start for start in (valkey, rabbitmq, artemis)
}
