"""AMQP under bad input and at its limits: only the offender suffers, and memory stays bounded."""

import random
import socket
import struct
from contextlib import suppress

import pytest
from proton import Described, symbol, ulong

from amqp_peer import (
    ACCEPTED,
    MAX_FRAME_BYTES,
    SASL_HEADER,
    WIDE_WINDOW,
    attach,
    begin,
    content,
    encode,
    frame,
    framed,
    make,
    names,
)
from harness import wait_until
from native import Queue

MIB = 1 << 20


def transfer(handle: int, number: int, **fields) -> bytes:
    return frame("transfer", content(), handle=handle, id=number, tag=b"t", format=0, **fields)


NULLS = b"\xf0" + struct.pack(">II", 5, 60_000) + b"\x40"  # An array that takes ten bytes.
NESTED = b"\0\x53\x01" * 200 + b"\x40"

# The link with handle 0 sends, and the one with handle 1 receives.
FAULTS = {
    "oversize": (struct.pack(">IBBH", MAX_FRAME_BYTES + 1, 2, 0, 0), "connection:framing-error"),
    "undersize": (struct.pack(">IBBH", 7, 2, 0, 0), "connection:framing-error"),
    "body beyond the end": (struct.pack(">IBBH", 8, 3, 0, 0), "connection:framing-error"),
    "body in the header": (struct.pack(">IBBH", 8, 1, 0, 0), "connection:framing-error"),
    "no performative": (framed(b"hello"), "decode-error"),
    "cut short": (framed(encode(make("detach", handle=0))[:-1]), "decode-error"),
    "too deep": (framed(b"\0\x53\x17\xd0" + struct.pack(">II", 605, 1) + NESTED), "decode-error"),
    "too many values": (framed(b"\0\x53\x17\xc0\x0b\x01" + NULLS), "resource-limit-exceeded"),
    "unknown performative": (framed(b"\0\x53\x60\x45"), "illegal-state"),
    "second open": (frame("open", container="again"), "illegal-state"),
    "second login": (frame("init", mechanism=symbol("PLAIN")), "illegal-state"),
    "channel in use": (begin(0), "illegal-state"),
    "channel too high": (begin(10_000), "connection:framing-error"),
    "unknown channel": (attach("new", 5, channel=7), "not-allowed"),
    "handle in use": (attach("new", 0), "session:handle-in-use"),
    "name in use": (attach("link-0", 5), "invalid-field"),
    "unknown handle": (transfer(5, 0), "invalid-field"),
    "transfer to a sender": (transfer(1, 0), "illegal-state"),
    "gap in delivery ids": (transfer(0, 0) + transfer(0, 2), "session:invalid-field"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_frame_ends_only_its_connection(dial, server, peer, orders, fault):
    offender = dial(server.admin).open()
    offender.sender(None)
    orders.send("held")
    offender.receiver(orders.name, credit=1).receive()
    frames, condition = FAULTS[fault]
    offender.write(frames)
    offender.expect_close(condition)
    assert peer.receiver(orders.name, credit=1).receive().message.body == "held"


def test_a_stranger_may_send_only_a_little(dial, server):
    stranger = dial(server.admin)
    stranger.write(SASL_HEADER, struct.pack(">IBBH", 20_000, 2, 1, 0))
    stranger.expect("mechanisms")
    stranger.expect_end()


def test_a_disposition_may_cover_every_id(peer, orders):
    orders.send()
    link = peer.receiver(orders.name, credit=1)
    link.settle(link.receive(), ACCEPTED, last=2**31 - 1)
    peer.catch_up()
    assert orders.info()["depth"] == 0


def conversation(queue: str) -> list[bytes]:
    """Frames that use most of what a connection can do."""
    selector = {symbol("s"): Described(ulong(0x0000468C00000004), "n IS NULL")}
    source = make("source", address=queue, filter=selector)
    durable = make("source", address="/topics/t", durable=2, capabilities=symbol("shared"))
    number = struct.pack("=Q", 1)
    windows = {"next_in": 0, "in_window": 3, "next_out": 0, "out_window": WIDE_WINDOW}
    large = content("x" * 20_000)
    return [
        begin(1),
        attach("out", 0, target=make("target", address=queue)),
        attach("in", 1, receives=True, source=source),
        attach("coordinator", 2, target=make("coordinator")),
        attach("temporary", 0, channel=1, target=make("target", dynamic=True)),
        attach("durable", 1, channel=1, receives=True, source=durable),
        frame("flow", handle=1, count=0, credit=5, **windows),
        frame("transfer", content(make("declare")), handle=2, id=0, tag=b"0"),
        transfer(0, 1, state=make("transactional", id=number)),
        frame("transfer", large[:99], handle=0, id=2, tag=b"2", more=True),
        frame("transfer", large[99:], handle=0),
        transfer(0, 3, settled=True),
        frame(
            "disposition",
            receives=True,
            first=0,
            state=make("transactional", id=number, outcome=ACCEPTED),
        ),
        frame("disposition", receives=True, first=1, last=4, settled=True, state=make("released")),
        frame("flow", handle=1, count=0, credit=9, drain=True, echo=True, **windows),
        frame("transfer", content(make("discharge", id=number)), handle=2, id=4, tag=b"4"),
        frame("detach", handle=1),
        frame("detach", handle=0, closed=True),
        frame("detach", channel=1, handle=1, closed=True),
        frame("end", channel=1),
        frame("end"),
    ]


def mutate(frames: list[bytes], chance: random.Random) -> list[bytes]:
    frames = list(frames)
    for _ in range(chance.randint(1, 3)):
        at, kind = chance.randrange(len(frames)), chance.randrange(4)
        if kind == 0:
            del frames[at]
        elif kind == 1:
            frames.insert(chance.randrange(len(frames)), frames[at])
        else:
            changed = bytearray(frames[at])
            byte = chance.choice([0, 1, 2, 0x40, 0x41, 0x42, 0x43, 0x45, chance.randrange(256)])
            changed[chance.randrange(7, min(len(changed), 80))] = byte
            frames[at] = bytes(changed)
    return frames


def test_no_mangled_conversation_harms_the_server(dial, server, peer, orders):
    """The sanitizers and the server's own assertions judge too, when it stops."""
    frames = conversation(orders.name)
    orders.send_all([{"body": "x" * 3000 * (number % 5)} for number in range(50)])
    for seed in range(200):
        chance = random.Random(seed)
        client = dial(server.admin).open()
        with client.socket, suppress(ConnectionError):
            for each in mutate(frames, chance):
                client.write(each)
                client.is_silent(0.002 * (chance.random() < 0.2))
            client.socket.shutdown(socket.SHUT_WR)
            client.socket.makefile("rb").read()
        peer.catch_up()
    wait_until(lambda: orders.info()["leased"] == 0)


def test_a_message_past_the_largest_size_is_dropped_as_it_comes(peer, orders):
    link = peer.sender(orders.name)
    names(
        link.outcome(link.transfer(bytes(link.attached.max_size + 1))), "link:message-size-exceeded"
    )
    assert link.send().kind == "accepted"


def test_unfinished_messages_share_a_budget(start_server, dial):
    server = start_server("--memory", "16MiB")
    queue = server.add_queue()
    hoarder, client = dial(server.admin).open(), dial(server.admin).open()
    hoarder.sender(queue).transfer(bytes(MIB), more=True)
    hoarder.catch_up()
    link = client.sender(queue)
    names(link.send(bytes(100_000)), "resource-limit-exceeded", "--memory")
    assert link.send("one frame needs no room").kind == "accepted"
    hoarder.close()
    assert link.send(bytes(4 * MIB)).kind == "accepted"


@pytest.mark.parametrize("window", [WIDE_WINDOW, 0], ids=["unread socket", "shut window"])
def test_a_slow_consumer_costs_bounded_memory(start_server, dial, window):
    server = start_server(env={"ASAN_OPTIONS": "quarantine_size_mb=1"})
    orders, total = Queue.new(server), 400
    for _ in range(total):
        assert orders.post_raw(bytes(MIB // 4)).ok
    before = server.resident_bytes()
    slow = dial(server.admin).open(window=window)
    links = [slow.receiver(orders.name) for _ in range(20)]
    for link in links:
        link.give_credit(total)
    seen = []

    def has_stopped_taking():
        seen.append(orders.info()["leased"])
        return len(seen) > 20 and seen[-1] == seen[-20] > 0

    wait_until(has_stopped_taking)
    assert seen[-1] < total / 3
    assert server.resident_bytes() - before < 48 * MIB
    assert orders.take()["redelivered"] is False  # Others are served meanwhile.

    slow.window = WIDE_WINDOW
    slow.flow()
    wait_until(lambda: slow.skip_all_that_has_come() or orders.info()["leased"] == total)


LONG_TEXT = "é" * 30_000


@pytest.mark.parametrize(
    "state",
    [
        make("rejected", error=make("error", condition=symbol("app:bad"), description=LONG_TEXT)),
        make("modified", undeliverable=True, annotations={symbol("why"): LONG_TEXT}),
        Described(ulong(0x99), [LONG_TEXT]),
    ],
    ids=["error", "annotations", "unknown state"],
)
def test_a_long_state_is_not_copied_to_each_delivery_of_its_range(start_server, dial, state):
    server = start_server(env={"ASAN_OPTIONS": "quarantine_size_mb=1"})
    orders, total = Queue.new(server, retry={"maxRetries": 0}), 1500
    orders.send_all([{"body": "x"}] * total)
    client = dial(server.admin).open()
    link = client.receiver(orders.name, credit=total)
    first = link.receive()
    client.skip_frames(total - 1)
    before = server.resident_bytes()
    link.settle(first, state, last=first.id + total - 1)
    client.catch_up()
    assert server.resident_bytes() - before < 32 * MIB
    assert orders.dead_letters.info()["depth"] == total
