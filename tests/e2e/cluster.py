"""Several nodes on one database of their own."""

import secrets
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from harness import Server, unique_name, wait_until
from postgres import USER, Postgres
from wire import Fate, Trap, Wire

# For tests in which no node dies: no pause of a loaded machine is taken for a death.
LONG_LEASE = "60s"


class Cluster:
    """Its running nodes must stop cleanly at the end. flags and env are for every node."""

    def __init__(
        self,
        directory: Path,
        postgres: Postgres,
        flags: Iterable[object] = (),
        env: Mapping[str, str] | None = None,
        lease: str = LONG_LEASE,
    ) -> None:
        self.directory, self.postgres = directory, postgres
        self.database = postgres.create_database()
        self.url = postgres.url(self.database)  # For the nodes that are added from now on.
        self.flags = list(flags)
        self.env = {
            "HOLDFAST_ADMIN_PASSWORD": secrets.token_urlsafe(),
            "HOLDFAST_ADVERTISE": "http://127.0.0.1",
            "HOLDFAST_LEASE": lease,
            **(env or {}),
        }
        self.nodes: list[Server] = []
        self.wires: dict[Server, Wire] = {}
        self._ending = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._ending:
            self.stop()
        if self.postgres.process:
            self.postgres.drop_database(self.database)

    def add(self, *flags: object, wired: bool = False) -> Server:
        """A node that is not started yet. If wired, it reaches the database through wires[node]."""
        directory = self.directory / f"node-{len(self.nodes)}"
        directory.mkdir()
        wire = self._ending.enter_context(Wire(self.postgres.port)) if wired else None
        url = self.postgres.url(self.database, wire.port) if wire else self.url
        node = Server(directory, [*self.flags, *flags], {"HOLDFAST_POSTGRES": url, **self.env})
        self.nodes.append(node)
        if wire:
            self.wires[node] = wire
        return node

    def add_under_another_role(self) -> Server:
        """It cannot end the sessions of a node that it takes over from."""
        role, password = unique_name("role"), self.postgres.password
        self.sql(f"""CREATE ROLE "{role}" LOGIN IN ROLE {USER} PASSWORD '{password}'""")
        self.url = self.url.replace(f"//{USER}:", f"//{role}:")
        return self.add()

    def grow(self, count: int, wired: bool = False) -> None:
        for _ in range(count):
            self.add(wired=wired)
        self.start()

    def start(self) -> None:
        """Starts the nodes that are not running: the first alone, so that it owns the tenant."""
        waiting = [node for node in self.nodes if not node.process]
        if not self.running():
            waiting.pop(0).start()
        start_together(waiting)
        self.settle()

    def stop(self) -> None:
        """The last first, so that few tenants have to move."""
        with ExitStack() as stopping:
            for node in self.running():
                stopping.callback(node.stop)

    def running(self) -> list[Server]:
        return [node for node in self.nodes if node.process]

    def status(self, node: Server | None = None) -> dict[str, Any]:
        """As a node sees it, by default the first that runs. Empty while it cannot say."""
        reply = (node or self.running()[0]).admin.get("/v1/cluster")
        assert reply.status_code in (200, 503), reply.text
        return reply.json() if reply.ok else {}

    def settle(self) -> None:
        """Waits until the running nodes know each other, and only each other, and agree on an
        owner and a standby for each tenant."""
        urls = {node.url for node in self.running()}
        roles = ["owner", "standby"][: len(urls)]

        def placement(node: Server) -> list[list[str]] | None:
            status = self.status(node)
            if {each["url"] for each in status.get("nodes", [])} != urls:
                return None
            places = [[tenant[role] for role in roles] for tenant in status["tenants"]]
            return places if all(set(each) <= urls for each in places) else None

        def agreed() -> bool:
            first, *others = map(placement, self.running())
            return first is not None and all(other == first for other in others)

        wait_until(agreed)

    def tenant(self, name: str = "default", node: Server | None = None) -> dict[str, Any]:
        """Its entry in the status, or an empty one."""
        tenants = self.status(node).get("tenants", [])
        return next((each for each in tenants if each["name"] == name), {})

    def owner(self, tenant: str = "default") -> Server:
        return self._holder("owner", tenant)

    def standby(self, tenant: str = "default") -> Server:
        return self._holder("standby", tenant)

    def bystander(self, tenant: str = "default") -> Server:
        """A node that does not own the tenant and, if there is such a one, is not its standby."""
        owner, standby = self.owner(tenant), self.standby(tenant)
        return next((node for node in self.running() if node not in (owner, standby)), standby)

    def trap(self, marker: bytes, fate: Fate) -> Trap:
        """Sets one trap on every wire."""
        trap = Trap(marker, fate)
        for wire in self.wires.values():
            wire.traps.append(trap)
        return trap

    def sql(self, statement: str) -> str:
        return self.postgres.sql(statement, self.database)

    def log(self) -> str:
        return "".join(f"{node.data.parent.name}:\n{node.log()}" for node in self.nodes)

    def _holder(self, role: str, tenant: str) -> Server:
        """Waits until a running node has the role."""
        by_url = {node.url: node for node in self.running()}
        return wait_until(lambda: by_url.get(self.tenant(tenant).get(role)))


def start_together(nodes: Iterable[Server]) -> None:
    with ThreadPoolExecutor() as threads:
        list(threads.map(Server.start, nodes))
