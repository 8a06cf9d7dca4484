"""For tests of rights: a tenant with users of every sort, and things in it to act on."""

import secrets
import socket
from copy import copy
from functools import cache, cached_property
from itertools import combinations
from typing import Any, Self

from harness import Client, Server, wait_until
from native import LONG_MS, Json, Queue, Store, Topic, answer, new_tenant
from oracle import Oracle, Session

PLAIN_ROLES = frozenset({"send", "receive", "read", "payload", "retry", "delete", "activate"})

# Every stored body is this, and every correlation id that.
BODY, MARK = "the-confidential-body", "the-confidential-header"

# Patterns that cover all of a scene, and none of it.
WITHIN, BEYOND = ("mine*", "sub.mine*"), ("other*",)


def new_name(prefix: str = "mine") -> str:
    return f"{prefix}{secrets.token_hex(6)}"


def enough(roles: str) -> list[frozenset[str]]:
    """Each set that roles allows: any one of its words, where "a+b" needs both."""
    return [frozenset(each.split("+")) for each in roles.split()] or [frozenset()]


@cache
def not_enough(roles: str) -> list[set[str]]:
    """Each largest set of roles that is not enough."""
    if roles == "owner":
        return [{"admin"}]
    needs, found = [set(each.split("+")) for each in roles.split()], []
    for size in range(len(PLAIN_ROLES), -1, -1) if needs else ():
        for held in map(set, combinations(sorted(PLAIN_ROLES), size)):
            if not any(need <= held for need in needs) and not any(held <= more for more in found):
                found.append(held)
    return found


class Cast:
    """A new tenant, and its users."""

    def __init__(self, server: Server) -> None:
        self.server, self.tenant = server, new_tenant(server)
        self._users: dict[Any, Client] = {}
        self.sockets: list[socket.socket] = []
        self.admin = self.user({"admin"})

    def user(self, roles: Any, patterns: tuple[str, ...] | None = None) -> Client:
        key = frozenset(roles), patterns
        if key not in self._users:
            self._users[key] = self.server.add_user(
                roles, tenant=self.tenant, destinations=patterns
            )
        return self._users[key]

    def close(self) -> None:
        for each in self.sockets:
            each.close()

    def state(self) -> Json:
        """All that a call could change. Each new user must be made before it is taken."""
        lists = "queues stores topics subscriptions listeners users connections messages history"
        state = {
            name: answer(self.admin.get(f"/v1/{name}?limit=1000"))
            for name in [*lists.split(), "audit"]
        }
        assert not any(page["cursor"] for page in state.values())
        contexts = Oracle(self.admin, self.tenant).get("/messagingcontexts").json()
        state["contexts"] = [each for each in contexts if each.get("connections")]
        state["tenants"] = answer(self.server.admin.get("/v1/tenants"))
        return state


class Scene:
    """Things in a tenant, each made when it is first named. Most are called self.name."""

    def __init__(self, cast: Cast, user: Client) -> None:
        self.cast, self.admin, self.user = cast, cast.admin, user
        self.name, self.unused = new_name(), new_name()
        self.traces = [self.name, MARK]  # What shows that a reply knows of them.

    def seen_by(self, user: Client) -> Self:
        """The same things, with a messaging context of that user's."""
        seen = copy(self)
        seen.user = user
        vars(seen).pop("context", None)
        return seen

    def _put(self, collection: str, **fields: Any) -> str:
        answer(self.admin.put(f"/v1/{collection}/{self.name}", json=fields), 201)
        return self.name

    @cached_property
    def _queue(self) -> Queue:
        return Queue(self.admin, self.name).define()

    @cached_property
    def message(self) -> str:
        return self._queue.send(BODY, correlationId=MARK)

    @property
    def queue(self) -> str:
        """It holds self.message."""
        return self.message and self.name

    @cached_property
    def entry(self) -> str:
        """Its key is "key"."""
        headers = {"Content-Type": "text/plain", "Holdfast-Correlation-Id": MARK}
        return Store(self.admin, self.name).write("key", BODY.encode(), headers)

    @property
    def store(self) -> str:
        return self.entry and self.name

    @cached_property
    def empty_queue(self) -> str:
        return Queue(self.admin, new_name()).define().name

    @cached_property
    def far_queue(self) -> str:
        """Beyond WITHIN."""
        return Queue(self.admin, new_name("far")).define().name

    @cached_property
    def topic(self) -> str:
        return Topic(self.admin, self.name).define().name

    @cached_property
    def subscription(self) -> str:
        """It feeds self.queue."""
        return self._put("subscriptions", topic=self.topic, queue=self.queue)

    @cached_property
    def client_subscription(self) -> str:
        """Its client id is the same as its name."""
        path = f"/v1/subscriptions/{self.name}?clientId={self.name}"
        answer(self.admin.put(path, json={"topic": self.topic}), 201)
        return self.name

    @cached_property
    def listener(self) -> str:
        """It forwards from a queue that stays empty."""
        source = Queue(self.admin, new_name()).define().name
        return self._put("listeners", queue=source, to={"queue": self.queue}, format="oracle")

    @cached_property
    def other_user(self) -> str:
        return self._put("users", password=secrets.token_urlsafe(), roles=[])

    @cached_property
    def other_tenant(self) -> str:
        return new_tenant(self.cast.server)

    @cached_property
    def connection_id(self) -> str:
        Oracle(self.admin, self.cast.tenant).session(clientId=(client_id := new_name()))
        listed = answer(self.admin.get("/v1/connections?limit=1000"))["connections"]
        return next(each["id"] for each in listed if each.get("clientId") == client_id)

    @cached_property
    def failed(self) -> str:
        """The id of a message in self.queue that waits for a retry."""
        self._queue.send(BODY, correlationId=MARK, priority=9)
        return self._queue.fail(MARK, delayMs=LONG_MS)

    @cached_property
    def finished(self) -> str:
        """The id of a message in the history."""
        self._queue.send(BODY, correlationId=MARK, priority=9)
        dead = self._queue.fail(MARK, permanent=True)
        self._queue.dead_letters.settle("ack", self._queue.dead_letters.take())
        return dead

    @cached_property
    def dead_letters(self) -> str:
        self._queue.send(BODY, correlationId=MARK, priority=9)
        self._queue.fail(MARK, permanent=True)
        return self._queue.dead_letters.name

    def receipt(self, collection: str) -> str:
        """Of a lease on one more message in self.queue or self.store."""
        place = (Queue if collection == "queues" else Store)(self.admin, self.name)
        key = new_name()
        if collection == "queues":
            self._queue.send(BODY, correlationId=key)
        else:
            place.write(key, BODY.encode(), {"Holdfast-Correlation-Id": key})
        return place.take(leaseMs=LONG_MS, selector=f"JMSCorrelationID = '{key}'")["receipt"]

    @cached_property
    def context(self) -> "Context":
        return Context(self)


class Context:
    """A messaging context of the scene's user, and the objects in it."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.oracle = scene, Oracle(scene.user, scene.cast.tenant)
        self.id = self.oracle.get("/").headers["X-OC-MESSAGING-CONTEXT-ID"]
        self.cookie = f"JSESSIONID={self.oracle.client.cookies['JSESSIONID']}"

    @cached_property
    def session(self) -> Session:
        return self.oracle.session()

    @cached_property
    def subscribers_session(self) -> str:
        return self.oracle.session(clientId=self.scene.client_subscription).name

    @cached_property
    def producer(self) -> str:
        """It has no destination."""
        return self.oracle.add("producers", session=self.session.name)

    @cached_property
    def waiting(self) -> str:
        """The id of a receive that waits."""
        queue = Queue(self.scene.admin, new_name()).define()
        path = self.session.consumer(f"/queues/{queue.name}").path
        receive = self.oracle.start_post(f"{path}/messages?timeout=300000&receiveId=waiting")
        self.scene.cast.sockets.append(receive)
        wait_until(lambda: queue.info()["receivers"] == 1)
        return "waiting"

    def reader(self, collection: str) -> str:
        queue = f"/queues/{self.scene.queue}"
        return self.oracle.add(collection, session=self.session.name, destination=queue)

    def temporary(self, collection: str) -> str:
        name = self.session.temporary(collection).rpartition("/")[2]
        self.scene.traces.append(name)
        return name
