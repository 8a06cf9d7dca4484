"""Who may make each call of the HTTP port. test_rights.py fails for a route that has no row.

A row is the route as tests/tools/list_routes.c prints it, the roles, what name patterns do to it,
and a function that makes a valid request in a scene. Of the roles any one is enough, and "a+b"
needs both. A route has more rows where a parameter calls for more rights.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from rights import BODY, MARK, Scene

PUBLIC, ANY_USER = "public", ""
BODIES, BROWSE = "payload receive", "read payload receive"


class Reach(Enum):
    NAMED = auto()  # Refused unless the patterns cover what it names.
    LISTED = auto()  # Leaves out what they do not cover.
    WHOLE = auto()  # Concerns more than the scene, so it is refused to a user of the scene alone.
    OWN = auto()  # Concerns a messaging context, which is its user's alone.
    NONE = auto()  # Concerns no destination.


NAMED, LISTED, WHOLE, OWN, NONE = Reach


@dataclass
class Call:
    """TENANT in the path stands for the tenant's name. options are those of requests."""

    method: str
    path: str
    options: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    credentials: str = "basic"  # Or "token", or "body".
    takes_tenant_header: bool = False


@dataclass
class Row:
    route: str
    roles: str
    reach: Reach
    call: Callable[[Scene], Call]


def with_all(scene: Scene, text: str, *things: str) -> str:
    """text, once those things of the scene exist."""
    for thing in things:
        getattr(scene, thing)
    return text


def plain(method: str, path: str, **options: Any) -> Call:
    return Call(method, path, options, takes_tenant_header=True)


def doors() -> Iterator[Row]:
    for path in [
        "/healthz",
        "/console",
        "/console/app.js",
        "/console/app.css",
        "/console/icon.svg",
    ]:
        yield Row(f"GET {path}", PUBLIC, NONE, lambda s, path=path: Call("GET", path))
    yield Row(
        "GET /metrics", "read", LISTED, lambda s: Call("GET", with_all(s, "/metrics", "queue"))
    )
    fetch = {"X-CSRF-Token": "Fetch"}
    yield Row("GET ", ANY_USER, NONE, lambda s: Call("GET", "/", headers=fetch))
    grant = {"data": {"grant_type": "client_credentials"}}
    yield Row("POST /oauth/token", ANY_USER, NONE, lambda s: Call("POST", "/oauth/token", grant))


def v1(route: str, roles: str, reach: Reach, request: Callable[[Scene], Any]) -> Row:
    """request gives a path below /v1, or that and a body."""
    method, template = route.split()

    def call(scene: Scene) -> Call:
        made = request(scene)
        path, body = (made, None) if isinstance(made, str) else made
        return plain(method, f"/v1{path}", **{"data" if isinstance(body, str) else "json": body})

    return Row(f"{method} /v1{template}", roles, reach, call)


def v1_list(path: str, roles: str, *things: str, query: str = "") -> Row:
    return v1(f"GET {path}", roles, LISTED, lambda s: with_all(s, path + query, *things))


def native_destination(kind: str) -> Iterator[Row]:
    """What queues and stores have in common."""
    collection, items = f"{kind}s", "messages" if kind == "queue" else "entries"

    def row(method: str, tail: str, roles: str, body: Any = None, reach: Reach = NAMED) -> Row:
        def request(s: Scene) -> Any:
            item = s.message if kind == "queue" else s.entry
            path = f"/{collection}/{s.name}{tail.replace('{id}', item)}"
            return path, body(s) if callable(body) else body

        return v1(
            f"{method} /{collection}/{{{kind}}}{tail.partition('?')[0]}", roles, reach, request
        )

    yield row("GET", "", "read")
    yield row("PUT", "", "admin", {"description": "changed"})
    yield row("PATCH", "", "activate", {"sendEnabled": False})
    yield row("PATCH", "", "admin", {"description": "changed"})
    yield row("DELETE", "?force=true", "admin")
    yield row("GET", f"/{items}", BROWSE)
    yield row("GET", f"/{items}?bodies=true", BODIES)
    yield row("GET", f"/{items}?contains={BODY}", BODIES)
    yield row("POST", f"/{items}", "send", "x")
    yield row("GET", "/messages/{id}", BROWSE)
    yield row("GET", "/messages/{id}/body", BODIES)
    yield row("POST", "/messages/{id}/edit", "retry+payload retry+receive", {"priority": 1})
    yield row("GET", "/errors", BROWSE)
    yield row("POST", "/import", "send", '{"body": "x", "entryKey": "new"}')
    yield row("POST", "/receive", "receive", {})
    for verb in "ack", "nack", "extend":
        yield row("POST", f"/{verb}", "receive", lambda s: {"receipts": [s.receipt(collection)]})
    for verb, role in {"retry": "retry", "replay": "retry", "purge": "delete"}.items():
        yield row("POST", f"/{verb}", role, {"all": True})
        search = {"all": True, "contains": BODY, "dryRun": True}
        yield row("POST", f"/{verb}", f"{role}+payload {role}+receive", search)
    yield row("POST", "/move", "retry", lambda s: {"all": True, "to": s.empty_queue})
    yield row("POST", "/move", "retry", lambda s: {"all": True, "to": s.far_queue}, WHOLE)
    yield row(
        "POST",
        "/move",
        "retry+payload retry+receive",
        lambda s: {"all": True, "contains": BODY, "to": s.empty_queue},
    )
    if kind == "queue":
        yield row("POST", "/batch", "send", {"messages": [{"body": "x"}]})
        for method in "PUT", "PATCH":
            yield row(method, "", "admin", lambda s: {"deadLetter": {"queue": s.far_queue}}, WHOLE)


def native() -> Iterator[Row]:
    yield from native_destination("queue")
    yield from native_destination("store")
    entry = "/stores/{store}/entries/{key}"
    yield v1(f"PUT {entry}", "send", NAMED, lambda s: (f"/stores/{s.store}/entries/new", "x"))
    yield v1(
        f"PUT {entry}",
        "send+delete",
        NAMED,
        lambda s: (f"/stores/{s.store}/entries/key?overwrite=true", "x"),
    )
    yield v1(f"GET {entry}", BODIES, NAMED, lambda s: f"/stores/{s.store}/entries/key")
    yield v1(f"DELETE {entry}", "delete", NAMED, lambda s: f"/stores/{s.store}/entries/key")

    for method, tail, roles, body in (
        ("GET", "", "read", None),
        ("PUT", "", "admin", {"description": "changed"}),
        ("PATCH", "", "activate", {"sendEnabled": False}),
        ("DELETE", "", "admin", None),
        ("POST", "/messages", "send", "x"),
        ("POST", "/batch", "send", {"messages": [{"body": "x"}]}),
    ):
        yield v1(
            f"{method} /topics/{{topic}}{tail}",
            roles,
            NAMED,
            lambda s, tail=tail, body=body: (f"/topics/{s.topic}{tail}", body),
        )

    for method, roles in ("GET", "read"), ("DELETE", "admin"):
        route = f"{method} /subscriptions/{{name}}"
        yield v1(route, roles, NAMED, lambda s: f"/subscriptions/{s.subscription}")
    for reach, fields in (
        (NAMED, lambda s: {"topic": f"{s.topic}/#"}),
        (WHOLE, lambda s: {"topic": "#", "queue": s.queue}),
        (WHOLE, lambda s: {"topic": s.topic, "queue": s.far_queue}),
    ):
        yield v1(
            "PUT /subscriptions/{name}",
            "admin",
            reach,
            lambda s, fields=fields: (f"/subscriptions/{s.subscription}", fields(s)),
        )

    for method, reach, fields in (
        ("GET", NAMED, lambda s: None),
        ("DELETE", NAMED, lambda s: None),
        ("PUT", NAMED, lambda s: {"queue": s.empty_queue, "to": {"queue": s.queue}}),
        ("PUT", WHOLE, lambda s: {"queue": s.far_queue, "to": {"queue": s.queue}}),
        ("PATCH", NAMED, lambda s: {"to": {"queue": s.empty_queue}}),
        ("PATCH", WHOLE, lambda s: {"to": {"queue": s.far_queue}}),
    ):
        yield v1(
            f"{method} /listeners/{{name}}",
            "admin",
            reach,
            lambda s, fields=fields: (f"/listeners/{s.listener}", fields(s)),
        )

    for reach, kind, fields in (
        (NAMED, "queue", lambda s: {"description": s.queue}),
        (WHOLE, "queue", lambda s: {"deadLetter": {"queue": s.far_queue}}),
        (NAMED, "subscription", lambda s: {"topic": s.topic, "queue": s.empty_queue}),
        (WHOLE, "subscription", lambda s: {"topic": "#", "queue": s.queue}),
        (NAMED, "listener", lambda s: {"queue": s.empty_queue, "to": {"queue": s.queue}}),
        (WHOLE, "listener", lambda s: {"queue": s.far_queue, "to": {"queue": s.queue}}),
    ):

        def declaring(s: Scene, kind: str = kind, fields: Any = fields) -> Any:
            declaration = {"kind": kind, "name": getattr(s, kind), "fields": fields(s)}
            return "/apply", {"declarations": [declaration]}

        yield v1("POST /apply", "admin", reach, declaring)

    yield v1_list("/queues", "read", "queue")
    yield v1_list("/stores", "read", "store")
    yield v1_list("/topics", "read", "topic")
    yield v1_list("/subscriptions", "read", "subscription")
    yield v1_list("/listeners", "admin", "listener")
    yield v1_list("/messages", BROWSE, "queue", "store")
    yield v1_list("/messages", BROWSE, "queue", query=f"?mentions={MARK}")
    yield v1_list("/messages", BODIES, "queue", query=f"?contains={BODY}")
    yield v1_list("/history", BROWSE, "finished")
    yield v1_list("/audit", "admin", "queue")
    yield v1_list("/overview", "read", "queue")
    yield v1_list("/alerts", "read", "dead_letters")

    yield v1("GET /connections", "admin", WHOLE, lambda s: "/connections")
    yield v1(
        "DELETE /connections/{id}", "admin", WHOLE, lambda s: f"/connections/{s.connection_id}"
    )
    yield v1("GET /users", "admin", WHOLE, lambda s: "/users")
    for method, body in ("GET", None), ("PUT", {"roles": ["read"]}), ("DELETE", None):
        route = f"{method} /users/{{name}}"
        yield v1(route, "admin", WHOLE, lambda s, body=body: (f"/users/{s.other_user}", body))
    promotion = {"roles": ["owner"]}
    yield v1("PUT /users/{name}", "owner", WHOLE, lambda s: (f"/users/{s.other_user}", promotion))
    yield v1("GET /backup", "owner", WHOLE, lambda s: with_all(s, "/backup", "queue"))
    yield v1(
        "GET /tenants/{name}/backup", "owner", WHOLE, lambda s: f"/tenants/{s.other_tenant}/backup"
    )
    yield v1("GET /tenants", "owner", WHOLE, lambda s: "/tenants")
    yield v1("GET /cluster", "read", NONE, lambda s: "/cluster")
    yield v1("PUT /tenants/{name}", "owner", WHOLE, lambda s: f"/tenants/{s.unused}")
    yield v1("DELETE /tenants/{name}", "owner", WHOLE, lambda s: f"/tenants/{s.other_tenant}")

    yield v1("GET /me", ANY_USER, NONE, lambda s: "/me")
    yield v1("GET /openapi.json", ANY_USER, NONE, lambda s: "/openapi.json")
    yield v1("POST /tokens", ANY_USER, NONE, lambda s: "/tokens")
    log_out = Call("DELETE", "/v1/tokens/current", credentials="token", takes_tenant_header=True)
    yield Row("DELETE /v1/tokens/current", ANY_USER, NONE, lambda s: log_out)


IBM_HEADERS = {"ibm-mq-rest-csrf-token": "any"}


def ibm_version(version: int) -> Iterator[Row]:
    def row(route: str, roles: str, reach: Reach, body: Any = None, **more: Any) -> Row:
        method, tail = route.split()
        template = f"/ibmmq/rest/v{version}{tail}"

        def call(s: Scene) -> Call:
            path = template.replace("{qmgr}", "TENANT").replace("{queue}", s.queue)
            path = path.replace("{topic*}", s.topic) if "{topic*}" in path else path
            if isinstance(body, str):
                headers = {**IBM_HEADERS, "Content-Type": "text/plain"}
                return Call(method, path, {"data": body}, headers)
            return Call(method, path, {"json": body and body(s)}, IBM_HEADERS, **more)

        return Row(f"{method} {template.partition('?')[0]}", roles, reach, call)

    queue, manager = "/messaging/qmgr/{qmgr}/queue/{queue}", "/admin/qmgr/{qmgr}"
    yield row(f"POST {queue}/message", "send", NAMED, "x")
    yield row(f"GET {queue}/message", BODIES, NAMED)
    yield row(f"DELETE {queue}/message", "receive", NAMED)
    yield row(f"GET {queue}/messagelist", "read receive", NAMED)
    if version > 1:
        yield row("POST /messaging/qmgr/{qmgr}/topic/{topic*}/message", "send", NAMED, "x")

    yield row("POST /login", ANY_USER, NONE, credentials="body")
    yield row("DELETE /login", ANY_USER, NONE, credentials="token")
    for path in "/login", "/admin/installation", "/admin/qmgr", manager:
        yield row(f"GET {path}", ANY_USER, NONE)
    ping = {"type": "runCommand", "parameters": {"command": "PING QMGR"}}
    yield row("POST /admin/action/qmgr/{qmgr}/mqsc", ANY_USER, NONE, lambda s: ping)

    def far(s: Scene) -> Any:
        return {"extended": {"backoutRequeueQueueName": s.far_queue}}

    yield row(f"GET {manager}/queue", "read", LISTED)
    yield row(f"POST {manager}/queue", "admin", NAMED, lambda s: {"name": s.unused})
    yield row(f"POST {manager}/queue", "admin", WHOLE, lambda s: {"name": s.unused, **far(s)})
    one = f"{manager}/queue/{{queue}}"
    yield row(f"GET {one}", "read", NAMED)
    yield row(f"PATCH {one}", "activate", NAMED, lambda s: {"general": {"inhibitGet": True}})
    yield row(f"PATCH {one}", "admin", NAMED, lambda s: {"storage": {"maximumDepth": 1}})
    yield row(f"PATCH {one}", "admin", WHOLE, far)
    yield row(f"DELETE {one}?purge", "admin", NAMED)


def ibm() -> Iterator[Row]:
    for version in 1, 2, 3:
        yield from ibm_version(version)


def mqsc() -> Iterator[Row]:
    def row(command: str, roles: str, reach: Reach, rest: str = "", thing: str = "queue") -> Row:
        """rest follows the command, with the scene as s."""

        def call(s: Scene) -> Call:
            text = with_all(s, command + rest.format(s=s), thing)
            body = {"type": "runCommand", "parameters": {"command": text}}
            path = "/ibmmq/rest/v3/admin/action/qmgr/TENANT/mqsc"
            return Call("POST", path, {"json": body}, IBM_HEADERS)

        return Row(f"MQSC {command}", roles, reach, call)

    yield row("DEFINE QLOCAL", "admin", NAMED, "('{s.unused}')")
    yield row("DEFINE QLOCAL", "admin", NAMED, "('{s.queue}') REPLACE")
    yield row("DEFINE QLOCAL", "admin", WHOLE, "('{s.unused}') LIKE('{s.far_queue}')")
    yield row("ALTER QLOCAL", "activate", NAMED, "('{s.queue}') PUT(DISABLED)")
    yield row("ALTER QLOCAL", "admin", NAMED, "('{s.queue}') MAXDEPTH(1)")
    yield row("ALTER QLOCAL", "admin", WHOLE, "('{s.queue}') BOQNAME('{s.far_queue}')")
    yield row("CLEAR QLOCAL", "delete", NAMED, "('{s.queue}')")
    for kind in "QLOCAL", "QUEUE":
        yield row(f"DELETE {kind}", "admin", NAMED, "('{s.queue}') PURGE")
    for kind in "QLOCAL", "QUEUE", "QSTATUS":
        yield row(f"DISPLAY {kind}", "read", NAMED, "('{s.queue}') ALL")
        yield row(f"DISPLAY {kind}", "read", LISTED, "(*) ALL")

    yield row(
        "DEFINE SUB", "admin", NAMED, "('{s.unused}') TOPICSTR('{s.topic}') DEST('{s.queue}')"
    )
    yield row("DEFINE SUB", "admin", WHOLE, "('{s.unused}') TOPICSTR('#') DEST('{s.queue}')")
    yield row("ALTER SUB", "admin", NAMED, "('{s.subscription}') DEST('{s.empty_queue}')")
    yield row("ALTER SUB", "admin", WHOLE, "('{s.subscription}') DEST('{s.far_queue}')")
    yield row("DELETE SUB", "admin", NAMED, "('{s.subscription}')")
    for kind in "SUB", "SBSTATUS":
        yield row(f"DISPLAY {kind}", "read", NAMED, "('{s.subscription}') ALL")
        yield row(f"DISPLAY {kind}", "read", LISTED, "(*) ALL", "subscription")
    for command in "DISPLAY QMGR", "DISPLAY QMSTATUS", "PING QMGR":
        yield row(command, ANY_USER, NONE)


def oracle() -> Iterator[Row]:
    worker, anyone, reader = "send receive payload", "send receive payload read", "read receive"

    def row(route: str, roles: str, reach: Reach, path: Any, body: Any = None) -> Row:
        """path is a function of the scene and its context, or a format with those as s and c."""
        method, template = route.split()

        def call(s: Scene) -> Call:
            c = s.context
            tail = path(s, c) if callable(path) else path.format(s=s, c=c)
            headers = {"Cookie": c.cookie, "X-OC-ID-TOKEN-STATUS": "disabled"}
            headers |= {"Content-Type": "application/xml"} if body else {}
            return Call(method, f"/TENANT/api/v1{tail}", {"data": body and body(s)}, headers)

        return Row(f"{method} /{{instance}}/api/v1{template}", roles, reach, call)

    for path in "/", "/usage", "/maxInactiveInterval":
        yield row(f"GET {path}", anyone, NONE, path)
    yield row("POST /maxInactiveInterval", anyone, NONE, "/maxInactiveInterval?mii=600")
    yield row("GET /messagingcontexts", anyone, NONE, "/messagingcontexts")
    yield row("GET /messagingcontexts/{name}", anyone, OWN, "/messagingcontexts/{c.id}")

    connection, session = "/connections/{c.session.connection}", "/sessions/{c.session.name}"
    yield row("PUT /connections/{name}", worker, NONE, "/connections/new")
    yield row("POST /connections/{name}", worker, OWN, connection + "?action=stop")
    yield row("DELETE /connections/{name}", worker, OWN, connection)
    yield row(
        "PUT /sessions/{name}", worker, OWN, "/sessions/new?connection={c.session.connection}"
    )
    yield row("POST /sessions/{name}/state", worker, OWN, session + "/state?action=recover")
    yield row("DELETE /sessions/{name}", worker, OWN, session)

    def opening(collection: str, destination: str) -> str:
        return f"/{collection}/new?session={{c.session.name}}&destination={destination}"

    for destination in "/queues/{s.queue}", "/topics/{s.topic}":
        yield row("PUT /producers/{name}", "send", NAMED, opening("producers", destination))
        yield row("PUT /consumers/{name}", "receive", NAMED, opening("consumers", destination))
        send = "/producers/{c.producer}/messages?destination=" + destination
        yield row("POST /producers/{name}/messages", "send", NAMED, send)
    yield row("POST /producers/{name}/messages", "send", OWN, send)
    yield row("POST /producers/{name}", "send", OWN, "/producers/{c.producer}?ttl=1")
    yield row("DELETE /producers/{name}", "send", OWN, "/producers/{c.producer}")

    def consumer(tail: str = "") -> Any:
        return lambda s, c: f"/consumers/{c.reader('consumers')}{tail}"

    yield row("POST /consumers/{name}/messages", "receive", OWN, consumer("/messages"))
    yield row("DELETE /consumers/{name}", "receive", OWN, consumer())
    yield row("DELETE /receives/{name}", "receive", OWN, lambda s, c: f"/receives/{c.waiting}")
    browse = opening("queueBrowsers", "/queues/{s.queue}")
    yield row("PUT /queueBrowsers/{name}", BODIES, NAMED, browse)
    for method in "POST", "GET", "DELETE":
        route = f"{method} /queueBrowsers/{{name}}"
        yield row(route, BODIES, OWN, lambda s, c: f"/queueBrowsers/{c.reader('queueBrowsers')}")

    def listing(path: str, thing: str) -> Any:
        return lambda s, c: with_all(s, path, thing)

    subscription = "/subscriptions/{s.client_subscription}"
    yield row("GET /subscriptions", reader, LISTED, listing("/subscriptions", "subscription"))
    yield row("GET /subscriptions/{name}", reader, NAMED, subscription + "?clientId={s.name}")
    yield row(
        "DELETE /sessions/{name}/subscriptions/{subscription}",
        "receive",
        OWN,
        "/sessions/{c.subscribers_session}" + subscription,
    )

    for kind in "queue", "topic":
        one = f"/{kind}s/{{{kind}}}"
        yield row(f"GET /{kind}s", "admin", LISTED, listing(f"/{kind}s", kind))
        yield row(f"PUT {one}", "admin", NAMED, f"/{kind}s/{{s.unused}}")
        yield row(f"GET {one}", anyone, NAMED, f"/{kind}s/{{s.{kind}}}")
        yield row(f"DELETE {one}", "admin", NAMED, f"/{kind}s/{{s.{kind}}}")
    yield row("GET /queues/{queue}", reader, NAMED, "/queues/{s.queue}?backlog=true")

    for name in "temporaryQueues", "temporaryTopics":
        yield row(f"POST /{name}", worker, OWN, f"/{name}?session={{c.session.name}}")
        yield row(f"GET /{name}", worker, NONE, lambda s, c, n=name: c.temporary(n) and f"/{n}")
        for method in "GET", "DELETE":
            route = f"{method} /{name}/{{name}}"
            yield row(route, worker, OWN, lambda s, c, n=name: f"/{n}/{c.temporary(n)}")

    def forwarding(source: str, target: str) -> Any:
        return lambda s: (
            f"<listener><source><type>queue</type><name>{getattr(s, source)}</name></source>"
            f"<target><uri>urn:oracle:cloud:messaging:queues:{getattr(s, target)}</uri></target>"
            "</listener>"
        )

    for reach, document in (
        (NAMED, forwarding("queue", "empty_queue")),
        (WHOLE, forwarding("queue", "far_queue")),
        (WHOLE, forwarding("far_queue", "queue")),
    ):
        yield row("PUT /listeners/{name}", "admin", reach, "/listeners/{s.unused}", document)
    yield row("GET /listeners", reader, LISTED, listing("/listeners", "listener"))
    yield row("GET /listeners/{name}", reader, NAMED, "/listeners/{s.listener}")
    yield row("DELETE /listeners/{name}", "admin", NAMED, "/listeners/{s.listener}")


SAP_ROOTS = {
    "/api/v1": "/api/v1",
    "/local/api/v1": "/local/api/v1",
    "/location/{location}/api/v1": "/location/here/api/v1",
}

# These routes only count a path's segments, and pass it on to the OData operations.
SAP_CARRIERS = {
    f"{method} {root}{segments}"
    for root in SAP_ROOTS
    for method in ("GET", "POST", "PUT", "PATCH", "DELETE")
    for segments in ("", "/{1}", "/{1}/{2}", "/{1}/{2}/{3}")
}


def sap_at(root: str) -> Iterator[Row]:
    def row(route: str, roles: str, reach: Reach, path: Any, body: Any = None) -> Row:
        """path is a function of the scene, or a format with that as s."""

        def call(s: Scene) -> Call:
            tail = path(s) if callable(path) else path.format(s=s)
            options = {"json": body and body(s)}
            return Call(route.split()[0], f"{root}/{tail}", options, {}, "token", True)

        return Row(f"OData {route}", roles, reach, call)

    def listing(name: str, thing: str = "queue", reach: Reach = LISTED) -> Row:
        return row(f"GET {name}", "read", reach, lambda s: with_all(s, name, thing))

    def linked(key: Any, route: str, reach: Reach = NAMED) -> Row:
        return row(f"GET {route}", "read", reach, lambda s: f"{key(s)}/{route.partition('/')[2]}")

    def message_id(s: Scene) -> str:
        return s.admin.get(f"/v1/queues/{s.queue}/messages/{s.message}").json()["messageId"]

    def message(s: Scene) -> str:
        return f"MessagingMessages(jmsMessageId='{message_id(s)}',queueName='{s.queue}')"

    def old_message(s: Scene) -> str:
        return f"JmsMessages(Msgid='{message_id(s)}',Name='{s.queue}',Failed=false)"

    def log_key(s: Scene) -> str:
        return f"('{int(s.failed):016x}')"

    for path in "", "$metadata":
        yield Row(f"GET /api/v1{path and '/{1}'}", ANY_USER, NONE, row("GET", "", NONE, path).call)

    queue = "MessagingQueues('{s.queue}')"
    yield listing("MessagingQueues")
    yield row("GET MessagingQueues", "read", NAMED, queue)
    yield row("GET MessagingQueues/MessagingMessages", "read", NAMED, queue + "/MessagingMessages")
    yield row("DELETE MessagingQueues", "delete", NAMED, queue + "?forceDelete=true")
    yield row("GET MessagingMessages", "read", NAMED, message)
    yield linked(message, "MessagingMessages/MessagingQueues")
    yield row("GET MessagingMessages/$value", "payload", NAMED, lambda s: f"{message(s)}/$value")
    yield row("DELETE MessagingMessages", "delete", NAMED, message)
    for name in "activateQueue", "deactivateQueue":
        yield row(f"POST {name}", "activate", NAMED, name + "?Name='{s.queue}'")
    retry, move = "RetryMessagingMessages", "MoveMessagingMessages"
    yield row(f"POST {retry}", "retry", NAMED, retry, lambda s: {"queueName": s.dead_letters})
    for reach, target in (NAMED, "empty_queue"), (WHOLE, "far_queue"):

        def names(s: Scene, target: str = target) -> Any:
            return {"sourceQueue": s.queue, "targetQueue": getattr(s, target)}

        yield row(f"POST {move}", "retry", reach, move, names)

    store_key = "DataStoreName='{s.store}',IntegrationFlow='',Type=''"
    store, entry = f"DataStores({store_key})", f"DataStoreEntries(Id='key',{store_key})"
    for name, key in ("DataStores", store), ("DataStoreEntries", entry):
        yield listing(name, "store")
        yield row(f"GET {name}", "read", NAMED, key)
        yield row(f"DELETE {name}", "delete", NAMED, key)
    yield row("GET DataStores/Entries", "read", NAMED, store + "/Entries")
    yield row("GET DataStoreEntries/$value", "payload", NAMED, entry + "/$value")

    for name in "QueueStates", "Queues", "JmsQueues":
        yield listing(name)
        yield row(f"GET {name}", "read", NAMED, name + "('{s.queue}')")
    yield listing("JmsArtifacts", "listener")
    yield row("GET JmsMessages", "read", NAMED, old_message)
    for link in "Messages", "Artifacts":
        yield linked(lambda s: f"Queues('{s.queue}')", f"Queues/{link}")
    broker = "JmsBrokers('Broker1')"
    yield row(
        "GET JmsBrokers",
        "read",
        LISTED,
        lambda s: with_all(s, f"{broker}?$expand=QueueStates", "queue"),
    )
    yield linked(lambda s: with_all(s, broker, "queue"), "JmsBrokers/QueueStates", LISTED)
    yield linked(lambda s: with_all(s, broker, "queue"), "JmsBrokers/InactiveQueues", NONE)

    logs, errors = "MessageProcessingLogs", "MessageProcessingLogErrorInformations"
    yield listing(logs)
    yield row(f"GET {logs}", "read", NAMED, lambda s: logs + log_key(s))
    yield row(f"GET {errors}", "read", NAMED, lambda s: errors + log_key(s))
    yield row(f"GET {errors}/$value", "read", NAMED, lambda s: f"{errors}{log_key(s)}/$value")
    yield linked(lambda s: logs + log_key(s), f"{logs}/ErrorInformation")
    for link in "CustomHeaderProperties", "Attachments", "Runs", "AdapterAttributes":
        yield linked(lambda s: logs + log_key(s), f"{logs}/{link}")
        yield listing(f"MessageProcessingLog{link}", reach=NONE)
    yield linked(lambda s: logs + log_key(s), f"{logs}/MessageStoreEntries")
    yield listing("MessageStoreEntries", reach=NONE)


def sap() -> Iterator[Row]:
    for root in SAP_ROOTS.values():
        yield from sap_at(root)


TABLES = {each.__name__: list(each()) for each in (doors, native, ibm, mqsc, oracle, sap)}
