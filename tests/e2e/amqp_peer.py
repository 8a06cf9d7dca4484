"""An AMQP 1.0 client that sends exactly the frames it is told to. Proton only encodes values."""

import select
import socket
import ssl
import struct
from collections import deque
from itertools import count
from types import SimpleNamespace
from typing import Any, Self

from proton import Data, Described, Message, symbol, ubyte, uint, ulong

from harness import Client, unique_name

SASL_HEADER, AMQP_HEADER = b"AMQP\3\1\0\0", b"AMQP\0\1\0\0"
HEARTBEAT = b"\0\0\0\x08\x02\0\0\0"
MAX_FRAME_BYTES = 64 * 1024
WIDE_WINDOW = 1 << 30

# Each type's code and fields. A field with # is a uint, and one with % a ubyte.
TYPES = {
    "open": (0x10, "container hostname max_frame# channel_max idle_ms# _ _ offered desired props"),
    "begin": (0x11, "remote_channel next_out# in_window# out_window#"),
    "attach": (0x12, "name handle# receives snd_mode% rcv_mode% source target _ _ count# max_size"),
    "flow": (0x13, "next_in# in_window# next_out# out_window# handle# count# credit# _ drain echo"),
    "transfer": (0x14, "handle# id# tag format# settled more rcv_mode% state resume aborted"),
    "disposition": (0x15, "receives first# last# settled state"),
    "detach": (0x16, "handle# closed error"),
    "end": (0x17, "error"),
    "close": (0x18, "error"),
    "error": (0x1D, "condition description info"),
    "received": (0x23, "section# offset"),
    "accepted": (0x24, ""),
    "rejected": (0x25, "error"),
    "released": (0x26, ""),
    "modified": (0x27, "failed undeliverable annotations"),
    "source": (0x28, "address durable# expiry timeout# dynamic _ mode filter _ _ capabilities"),
    "target": (0x29, "address durable# expiry timeout# dynamic _ capabilities"),
    "coordinator": (0x30, "capabilities"),
    "declare": (0x31, "global_id"),
    "discharge": (0x32, "id fail"),
    "declared": (0x33, "id"),
    "transactional": (0x34, "id outcome"),
    "mechanisms": (0x40, "names"),
    "init": (0x41, "mechanism response"),
    "challenge": (0x42, "challenge"),
    "response": (0x43, "response"),
    "outcome": (0x44, "code%"),
}
KINDS = {code: kind for kind, (code, _) in TYPES.items()}
NUMBERS = {"#": uint, "%": ubyte}


def make(kind: str, **fields: Any) -> Described:
    code, names = TYPES[kind]
    values = []
    for name in names.split():
        value = fields.pop(name.rstrip("#%"), None)
        values.append(
            NUMBERS[name[-1]](value) if name[-1] in NUMBERS and value is not None else value
        )
    assert not fields, fields
    return Described(ulong(code), values)


def encode(value: Any) -> bytes:
    data = Data()
    data.put_object(value)
    return data.encode()


def name_fields(value: Any) -> Any:
    if isinstance(value, memoryview):
        return bytes(value)  # It would not outlive its Data.
    if not isinstance(value, Described) or value.descriptor not in KINDS:
        return value
    kind = KINDS[value.descriptor]
    names = [name.rstrip("#%") for name in TYPES[kind][1].split()]
    values = [*map(name_fields, value.value), *[None] * len(names)]
    return SimpleNamespace(kind=kind, **dict(zip(names, values, strict=False)))


def framed(body: bytes, channel: int = 0, sasl: bool = False) -> bytes:
    return struct.pack(">IBBH", 8 + len(body), 2, sasl, channel) + body


def frame(kind: str, payload: bytes = b"", channel: int = 0, **fields: Any) -> bytes:
    return framed(encode(make(kind, **fields)) + payload, channel, TYPES[kind][0] >= 0x40)


def begin(channel: int = 0, window: int = WIDE_WINDOW) -> bytes:
    return frame("begin", channel=channel, next_out=0, in_window=window, out_window=WIDE_WINDOW)


def attach(name: str, handle: int, channel: int = 0, **fields: Any) -> bytes:
    fields = {"receives": False, "target": make("target"), "count": 0, **fields}
    return frame("attach", channel=channel, name=name, handle=handle, **fields)


def content(body: Any = "x", **fields: Any) -> bytes:
    return Message(body, inferred=isinstance(body, bytes), **fields).encode()


def names(holder: SimpleNamespace, condition: str, naming: str = "") -> None:
    """Expects a detach, a close or a rejection with that error."""
    assert holder.error, holder
    assert holder.error.condition == f"amqp:{condition}", holder.error
    assert naming in holder.error.description, holder.error


ACCEPTED, RELEASED = make("accepted"), make("released")


class Peer:
    """A connection. Its links are on channel 0."""

    def __init__(self, client: Client, tls: bool = False) -> None:
        server = client.server
        self.user, self.password = client.auth
        self.socket = server.connect(server.amqps_port if tls else server.amqp_port)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            context = ssl.create_default_context(cafile=server.certificate)
            self.socket = context.wrap_socket(self.socket, server_hostname="localhost")
        self.early: deque[SimpleNamespace] = deque()
        self.handles, self.delivery_ids = count(), count()
        self.transfers_in = self.transfers_out = 0
        self.window = WIDE_WINDOW

    def write(self, *frames: bytes) -> None:
        self.socket.sendall(b"".join(frames))

    def read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            piece = self.socket.recv(size - len(data))
            if not piece:
                raise EOFError(f"the server has closed the connection after {list(self.early)}")
            data += piece
        return data

    def read_frame(self) -> SimpleNamespace:
        head = self.read(8)
        if head.startswith(b"AMQP") or head == HEARTBEAT:
            return SimpleNamespace(kind="heartbeat" if head == HEARTBEAT else "header")
        size = int.from_bytes(head[:4])
        body, data = self.read(size - 8), Data()
        used = data.decode(body)
        data.rewind()
        data.next()
        found = name_fields(data.get_object())
        found.payload, found.size = body[used:], size
        self.transfers_in += found.kind == "transfer"
        return found

    def skip_frames(self, how_many: int) -> None:
        for _ in range(how_many):
            self.read(int.from_bytes(self.read(4)) - 4)

    def skip_all_that_has_come(self) -> None:
        while not self.is_silent(0):
            self.skip_frames(1)

    def expect(self, kind: str, **fields: Any) -> SimpleNamespace:
        """The first such frame. Others are kept for later."""

        def fits(one: SimpleNamespace) -> bool:
            return one.kind == kind and all(getattr(one, key) == fields[key] for key in fields)

        if found := next(filter(fits, self.early), None):
            self.early.remove(found)
            return found
        while not fits(found := self.read_frame()):
            self.early.append(found)
        return found

    def has_seen(self, kind: str) -> bool:
        return any(one.kind == kind for one in self.early)

    def is_silent(self, seconds: float = 0.2) -> bool:
        return not select.select([self.socket], [], [], seconds)[0]

    def expect_end(self) -> None:
        assert self.socket.recv(1) == b""

    def expect_close(self, condition: str, naming: str = "") -> None:
        names(self.expect("close"), condition, naming)
        self.expect_end()

    def log_in(self, response: bytes | None = None, mechanism: str = "PLAIN") -> int:
        """Returns SASL's outcome, which is 0 for success."""
        if response is None:
            response = f"\0{self.user}\0{self.password}".encode()
        self.write(SASL_HEADER, frame("init", mechanism=symbol(mechanism), response=response))
        return self.expect("outcome").code

    def greet(self, **fields: Any) -> Self:
        assert self.log_in() == 0
        self.write(AMQP_HEADER, frame("open", **{"container": unique_name(), **fields}))
        self.opened = self.expect("open")
        return self

    def open(self, window: int = WIDE_WINDOW, **fields: Any) -> Self:
        self.window = window
        self.greet(**fields).write(begin(window=window))
        self.expect("begin")
        return self

    def catch_up(self) -> None:
        """Returns once the server has dealt with all that was sent."""
        self.write(begin(99), frame("end", channel=99))
        self.expect("begin")
        self.expect("end")

    def close(self) -> None:
        self.write(frame("close"))
        assert self.expect("close").error is None

    def flow(self, **fields: Any) -> None:
        counts = {"next_in": self.transfers_in, "next_out": self.transfers_out}
        self.write(frame("flow", in_window=self.window, out_window=WIDE_WINDOW, **counts, **fields))

    def sender(self, address: str | None, **terminus: Any) -> "Link":
        return Link(self, receives=False, target=make("target", address=address, **terminus))

    def coordinator(self) -> "Link":
        return Link(self, receives=False, target=make("coordinator"))

    def receiver(self, address: str, credit: int = 0, **terminus: Any) -> "Link":
        link = Link(self, receives=True, source=make("source", address=address, **terminus))
        if credit:
            link.give_credit(credit)
        return link


class Link:
    def __init__(self, peer: Peer, name: str | None = None, **fields: Any) -> None:
        self.peer, self.handle, self.count = peer, next(peer.handles), 0
        name = name or f"link-{self.handle}"
        peer.write(frame("attach", name=name, handle=self.handle, count=0, **fields))
        self.attached = peer.expect("attach", name=name)

    def expect(self, kind: str) -> SimpleNamespace:
        return self.peer.expect(kind, handle=self.attached.handle)

    def expect_refusal(self, condition: str, naming: str = "") -> None:
        assert (self.attached.target if self.attached.receives else self.attached.source) is None
        self.expect_detach(condition, naming)

    def expect_detach(self, condition: str, naming: str = "") -> None:
        names(self.expect("detach"), condition, naming)
        self.peer.write(frame("detach", handle=self.handle, closed=True))

    def detach(self, closed: bool = True) -> SimpleNamespace:
        self.peer.write(frame("detach", handle=self.handle, closed=closed))
        return self.expect("detach")

    def transfer(self, payload: bytes, more: bool = False, **fields: Any) -> int:
        """Starts a delivery, in as many frames as it takes. Returns its id."""
        number, step = next(self.peer.delivery_ids), MAX_FRAME_BYTES - 256
        for at in range(0, max(len(payload), 1), step):
            last = at + step >= len(payload) and not more
            self.go_on(
                payload[at : at + step], id=number, tag=b"%d" % number, more=not last, **fields
            )
        return number

    def go_on(self, payload: bytes, **fields: Any) -> None:
        self.peer.write(frame("transfer", payload, handle=self.handle, format=0, **fields))
        self.peer.transfers_out += 1

    def outcome(self, number: int) -> SimpleNamespace:
        disposition = self.peer.expect("disposition", first=number)
        assert disposition.settled
        return disposition.state

    def send(
        self, body: Any = "x", state: Described | None = None, **fields: Any
    ) -> SimpleNamespace:
        return self.outcome(self.transfer(content(body, **fields), state=state))

    def give_credit(self, credit: int, drain: bool = False) -> None:
        self.peer.flow(handle=self.handle, count=self.count, credit=credit, drain=drain)

    def receive(self) -> SimpleNamespace:
        """The first transfer of a delivery, with its whole message."""
        pieces = [self.expect("transfer")]
        while pieces[-1].more:
            pieces.append(self.expect("transfer"))
        self.count += 1
        first = pieces[0]
        first.message, first.largest_frame = Message(), max(piece.size for piece in pieces)
        first.message.decode(b"".join(piece.payload for piece in pieces))
        return first

    def drain(self, credit: int = 100) -> list[Any]:
        """The bodies of all that is ready."""
        self.give_credit(credit, drain=True)
        end = self.expect("flow")
        assert (end.count, end.credit) == (self.count + credit, 0)
        bodies = []
        while self.peer.has_seen("transfer"):
            bodies.append(self.receive().message.body)
        self.count = end.count
        return bodies

    def settle(self, first: SimpleNamespace, state: Described | None, **fields: Any) -> None:
        fields = {"settled": True, **fields}
        self.peer.write(frame("disposition", receives=True, first=first.id, state=state, **fields))
