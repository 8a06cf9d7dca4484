"""Fixtures. Each server must stop cleanly when its test or its module ends."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from ssl import SSLContext
from subprocess import CompletedProcess
from typing import Any

import pytest
from playwright.sync_api import Browser

import http_peer
from amqp_peer import Peer
from browser import Console, launched, opened
from cluster import Cluster
from front import Front, is_left_out
from harness import Client, Server, holdfast
from jms import DEFAULT_PREFETCH, Jms, Jvm
from native import Queue
from oracle import Oracle
from postgres import Postgres
from receiver import Receiver
from sap import Sap


@contextmanager
def running(server: Server) -> Iterator[Server]:
    try:
        server.start()
        yield server
    finally:
        if server.process:
            server.stop()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--cluster", action="store_true", help="a node stands in for each server")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("cluster"):
        config.hook.pytest_deselected(items=[item for item in items if is_left_out(item.nodeid)])
        items[:] = [item for item in items if not is_left_out(item.nodeid)]


@contextmanager
def serving(
    request: pytest.FixtureRequest, *flags: object, env: Mapping[str, str] | None = None
) -> Iterator[Server]:
    directory = request.getfixturevalue("tmp_path_factory").mktemp("server")
    with ExitStack() as stack:
        if request.config.getoption("cluster"):
            cluster = stack.enter_context(Cluster(directory, request.getfixturevalue("postgres")))
            server = Front(cluster, flags, env)
        else:
            server = Server(directory, flags, env)
        yield stack.enter_context(running(server))


@pytest.fixture(scope="module")
def server(request: pytest.FixtureRequest) -> Iterator[Server]:
    """A server with the default settings, shared by the tests of a module."""
    with serving(request) as shared:
        yield shared


@pytest.fixture
def start_server(request: pytest.FixtureRequest) -> Iterator[Callable[..., Server]]:
    """Starts a server of the test's own: start_server(*flags, env={})."""
    with ExitStack() as servers:
        yield lambda *flags, env=None: servers.enter_context(serving(request, *flags, env=env))


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    """Shared by all tests, so one that stops it needs a Postgres of its own."""
    with Postgres() as shared:
        yield shared


@pytest.fixture
def start_cluster(
    tmp_path_factory: pytest.TempPathFactory, postgres: Postgres
) -> Iterator[Callable[..., Cluster]]:
    """Starts nodes on a new database: start_cluster(count, *flags, wired=False, env={}, lease=).

    The first owns the tenant. With a count of 0, the test adds and starts its own.
    """
    with ExitStack() as clusters:

        def start(count: int, *flags: object, wired: bool = False, **options: Any) -> Cluster:
            directory = tmp_path_factory.mktemp("cluster")
            cluster = clusters.enter_context(Cluster(directory, postgres, flags, **options))
            if count:
                cluster.grow(count, wired)
            return cluster

        yield start


@pytest.fixture
def queue(server: Server) -> str:
    """The name of a new queue on the shared server."""
    return server.add_queue()


@pytest.fixture
def local(server: Server) -> dict[str, str]:
    """The environment of someone on the shared server's machine."""
    return {"HOLDFAST_URL": server.url, "HOLDFAST_DATA": str(server.data)}


@pytest.fixture
def cli(local: Mapping[str, str]) -> Callable[..., CompletedProcess[bytes]]:
    """Runs a command there: cli(*arguments, env={}, input=b"", status=0)."""

    def run(
        *arguments: object, env: Mapping[str, str] | None = None, **options: Any
    ) -> CompletedProcess[bytes]:
        return holdfast(*arguments, env={**local, **(env or {})}, **options)

    return run


@pytest.fixture
def orders(server: Server) -> Queue:
    """A new queue on the shared server, as the native API shows it to admin."""
    return Queue.new(server)


@pytest.fixture
def receiver() -> Iterator[Receiver]:
    """An HTTP server for listeners to push to."""
    with Receiver() as started:
        yield started


@pytest.fixture
def sap(server: Server) -> Sap:
    """Admin, as a client of SAP's API on the shared server."""
    return Sap(server.admin)


@pytest.fixture
def oracle(server: Server) -> Oracle:
    """Admin, in a new messaging context of Oracle's API on the shared server."""
    return Oracle(server.admin)


@pytest.fixture(scope="session")
def jvm(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Jvm]:
    with closing(Jvm(tmp_path_factory.mktemp("jvm"))) as shared:
        yield shared


@pytest.fixture
def prefetch() -> int:
    return DEFAULT_PREFETCH


@pytest.fixture
def jms(jvm: Jvm, server: Server, prefetch: int) -> Iterator[Jms]:
    """Qpid JMS, as a client of the shared server. Its connections end with the test."""
    with closing(Jms(jvm, server, prefetch)) as client:
        yield client


@pytest.fixture(scope="module")
def chromium() -> Iterator[Browser]:
    with launched() as browser:
        yield browser


@pytest.fixture
def visit(chromium: Browser) -> Iterator[Callable[..., Console]]:
    """Opens the console in a browser with no past: visit(user, fragment="", **context_options)."""
    with ExitStack() as stack:
        yield lambda *given, **options: stack.enter_context(opened(chromium, *given, **options))


@pytest.fixture
def connect() -> Iterator[Callable[..., http_peer.Peer]]:
    """Connects to an HTTP port: connect(server, tls=None). All hang up when the test ends."""
    with ExitStack() as peers:

        def open_peer(server: Server, tls: SSLContext | None = None) -> http_peer.Peer:
            connection = server.connect(server.https_port if tls else server.port)
            if tls:
                connection = tls.wrap_socket(connection, server_hostname="localhost")
            return peers.enter_context(closing(http_peer.Peer(server, connection)))

        yield open_peer


@pytest.fixture
def dial() -> Iterator[Callable[..., Peer]]:
    """Connects to an AMQP port: dial(client, tls=False). All hang up when the test ends."""
    with ExitStack() as sockets:

        def connect(client: Client, tls: bool = False) -> Peer:
            made = Peer(client, tls)
            sockets.enter_context(made.socket)
            return made

        yield connect


@pytest.fixture
def peer(dial: Callable[..., Peer], server: Server) -> Peer:
    """Admin's open AMQP connection to the shared server."""
    return dial(server.admin).open()
