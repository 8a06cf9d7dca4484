"""A TCP proxy between a node and its database, which fails as a network can."""

import socket
import threading
from contextlib import suppress
from enum import Enum, auto
from typing import Self

from harness import PATIENCE_SECONDS

# PostgreSQL's ReadyForQuery outside a transaction: what came before it has committed.
READY = b"Z\0\0\0\5I"


class Fate(Enum):
    """What becomes of a statement."""

    LOST = auto()  # Its connection is cut before it arrives.
    UNANSWERED = auto()  # Its connection is cut once it has committed.
    HELD = auto()  # It waits for Trap.release, whatever its sender does meanwhile.
    DETACHED = auto()  # The same, and its sender's side of the connection is cut.
    UNFINISHED = auto()  # It commits, and the last byte of its answer waits for Trap.release.


class Trap:
    """Waits for the first statement that has marker in it."""

    def __init__(self, marker: bytes, fate: Fate) -> None:
        self.marker, self.fate = marker, fate
        self.sprung, self.released, self.answered = (threading.Event() for _ in range(3))
        self.answer = b""
        self._first = threading.Lock()

    def springs(self, data: bytes) -> bool:
        if self.sprung.is_set() or self.marker not in data or not self._first.acquire(False):
            return False
        self.sprung.set()
        return True

    def wait(self) -> None:
        assert self.sprung.wait(PATIENCE_SECONDS), f"no statement has {self.marker!r} in it"

    def release(self) -> bytes:
        """Lets a held statement go on. Returns the answer: empty if the session had ended."""
        self.released.set()
        assert self.answered.wait(PATIENCE_SECONDS)
        return self.answer


class Connection:
    def __init__(self, wire: "Wire", node: socket.socket, database: socket.socket) -> None:
        self.wire, self.node, self.database = wire, node, database
        self.trap: Trap | None = None
        for end in (node, database):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def run(self) -> None:
        answering = threading.Thread(target=self._pass_answers, daemon=True)
        answering.start()
        with self.node, self.database:
            self._pass_statements()
            answering.join()

    def cut(self) -> None:
        for end in (self.node, self.database):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _read(self, end: socket.socket) -> bytes:
        try:
            return end.recv(1 << 18)
        except OSError:
            return b""
        finally:
            self.wire.passable.wait()

    def _pass_statements(self) -> None:
        tail = b""  # A marker may straddle two reads.
        with suppress(OSError):
            while data := self._read(self.node):
                if trap := next((it for it in self.wire.traps if it.springs(tail + data)), None):
                    self.trap = trap
                    if trap.fate is Fate.LOST:
                        return self.cut()
                    if trap.fate is Fate.DETACHED:
                        self.node.shutdown(socket.SHUT_RDWR)
                    if trap.fate in (Fate.HELD, Fate.DETACHED):
                        trap.released.wait()
                self.database.sendall(data)
                tail = data[-256:]
            self.database.shutdown(socket.SHUT_WR)

    def _pass_answers(self) -> None:
        while data := self._read(self.database):
            if (trap := self.trap) and not trap.answered.is_set():
                trap.answer += data
                if READY in trap.answer:
                    trap.answered.set()
                if trap.fate is Fate.UNANSWERED:
                    if trap.answered.is_set():
                        break
                    continue
                if trap.fate is Fate.UNFINISHED and trap.answered.is_set():
                    self.node.sendall(data[:-1])
                    trap.released.wait()
                    data = data[-1:]
            with suppress(OSError):
                self.node.sendall(data)
        self.cut()
        if self.trap:
            self.trap.answered.set()


class Wire:
    """Passes connections from a port of its own to the database's."""

    def __init__(self, database_port: int) -> None:
        self.database_port = database_port
        self.passable = threading.Event()
        self.passable.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._connections: set[Connection] = set()
        self.traps: list[Trap] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
        self.mend()

    def cut(self) -> None:
        """Ends the connections that there are. New ones work."""
        for connection in list(self._connections):
            connection.cut()
            if connection.trap:
                connection.trap.released.set()

    def blackhole(self) -> None:
        """Nothing arrives at either end, not even a hang-up, until it is mended."""
        self.passable.clear()

    def mend(self) -> None:
        self.passable.set()

    def trap(self, marker: bytes, fate: Fate) -> Trap:
        """For an append, marker can be a piece of a message's body."""
        self.traps.append(trap := Trap(marker, fate))
        return trap

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                node, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[node], daemon=True).start()

    def _serve(self, node: socket.socket) -> None:
        try:
            database = socket.create_connection(("127.0.0.1", self.database_port))
        except OSError:
            return node.close()
        self._connections.add(connection := Connection(self, node, database))
        connection.run()
        self._connections.remove(connection)
