"""Oracle's API: sends beside the native API's, what idle state costs, and a selector's scan."""

import http.client
from contextlib import closing
from functools import partial
from statistics import median

from rig import KIB, Broker, Load, Request, broker, load, print_table, text_body, timed_ms
from sends import NATIVE, race, send_for_a_second

BASE = "/default/api/v1"
SEND = "/producers/p/messages?messageType=TEXT"
IDLE = 10_000
DEPTH = 1_000_000
TAIL = 1000


class Context:
    """A messaging context with a started connection, a session and the anti-CSRF check on."""

    def __init__(self, server: Broker, connection: http.client.HTTPConnection) -> None:
        self.connection = connection
        self.headers = dict(server.headers)
        opened = self.call("POST", "/maxInactiveInterval?mii=900")
        self.headers["Cookie"] = opened["Set-Cookie"].partition(";")[0]
        self.headers["X-OC-ID-TOKEN"] = opened["X-OC-ID-TOKEN"]
        self.call("PUT", "/connections/c?action=start")
        self.call("PUT", "/sessions/s?connection=c")

    def call(self, method: str, path: str, **headers: str) -> http.client.HTTPMessage:
        named = {f"X-OC-{name}": value for name, value in headers.items()}
        self.connection.request(method, BASE + path, headers=self.headers | named)
        reply = self.connection.getresponse()
        text = reply.read()
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path}: {text.decode()}")
        return reply.headers

    def add(self, path: str, queue: str, **headers: str) -> None:
        self.call("PUT", path, session="s", destination=f"/queues/{queue}", **headers)

    def receive_ms(self, consumer: str, finds: bool = True) -> float:
        def receive() -> None:
            if finds == ("X-OC-NULL" in self.call("POST", f"/consumers/{consumer}/messages")):
                raise RuntimeError("the wrong messages were selected")

        return timed_ms(receive)


def sending(server: Broker) -> Request:
    with closing(server.connect()) as connection:
        context = Context(server, connection)
        context.add("/producers/p", "q")
    return Request(BASE + SEND, text_body(KIB), context.headers | {"Content-Type": "text/plain"})


def send_checked(server: Broker, request: Request) -> Load:
    before = server.depth("q")
    result = load(server.port, request, connections=64, seconds=1)
    if server.depth("q") < before + result.count:
        raise RuntimeError("confirmed messages are missing")
    return result


def crowd(server: Broker) -> None:
    """Adds idle contexts, each with a producer and a consumer on a queue of its own."""
    with closing(server.connect()) as connection:
        for number in range(IDLE):
            context = Context(server, connection)
            context.call("PUT", f"/queues/idle{number}")
            context.add("/producers/p", f"idle{number}")
            context.add("/consumers/c", f"idle{number}")


def request_and_reply_ms(server: Broker) -> float:
    """A client's whole life: context, temporary queue, one send, one receive, and the end."""

    def live(connection: http.client.HTTPConnection) -> None:
        context = Context(server, connection)
        queue = context.call("POST", "/temporaryQueues?session=s")["Location"].removeprefix(BASE)
        for path in ("/producers/p", "/consumers/c"):
            context.call("PUT", path, session="s", destination=queue)
        context.call("POST", SEND)
        context.receive_ms("c")
        context.call("POST", "/maxInactiveInterval?mii=0")

    with closing(server.connect()) as connection:
        return median(timed_ms(partial(live, connection)) for _ in range(500))


def rates() -> None:
    with broker("q") as server:
        runners = {
            "Native API": partial(send_for_a_second, server, NATIVE, 64),
            "Oracle's API": partial(send_checked, server, sending(server)),
        }
        race("Sends of 1 KiB on 64 connections, through Oracle's API", runners)


def idle() -> None:
    with broker("q") as empty, broker("q") as crowded:
        crowd(crowded)
        servers = {"Alone": empty, f"Beside {IDLE:,} idle contexts and {IDLE:,} queues": crowded}
        rows = [
            [name, f"{server.memory_mib():.0f}", f"{request_and_reply_ms(server):.2f}"]
            for name, server in servers.items()
        ]
        columns = ["Case", "Resident memory, MiB", "Ten calls from a new context to its end, ms"]
        print_table("A short-lived client of Oracle's API", columns, rows)
        runners = {name: partial(send_checked, it, sending(it)) for name, it in servers.items()}
        race("Oracle sends of 1 KiB on 64 connections", runners)


def tail() -> None:
    with broker("q") as server:
        server.fill("q", DEPTH, lambda number: {"properties": {"n": number}})
        with closing(server.connect()) as connection:
            context = Context(server, connection)
            context.add("/consumers/tail", "q", selector=f"n >= {DEPTH - TAIL}")
            context.add("/consumers/any", "q")
            first, *later = (context.receive_ms("tail") for _ in range(TAIL))
            cases = {
                "The first receive, which scans": [first],
                "Each later one": later,
                "Once none is left": [context.receive_ms("tail", False) for _ in range(TAIL)],
                "With no selector": [context.receive_ms("any") for _ in range(TAIL)],
            }
    print_table(
        f"A consumer whose selector matches the last {TAIL:,} of {DEPTH:,} messages",
        ["Case", "Median, ms", "Slowest, ms"],
        [[name, f"{median(each):,.2f}", f"{max(each):,.2f}"] for name, each in cases.items()],
    )


def oracle() -> None:
    rates()
    idle()
    tail()
