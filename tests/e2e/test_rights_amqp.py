"""Each thing that an AMQP client can do, as the wrong users and as the right ones."""

from contextlib import closing, suppress
from functools import partial

import pytest
from proton import symbol

from amqp_peer import AMQP_HEADER, SASL_HEADER, Link, begin, content, frame, make
from native import Topic, answer, new_tenant
from rights import BEYOND, BODY, WITHIN, Cast, Scene, enough, not_enough

UNAUTHORIZED, NOT_FOUND = "amqp:unauthorized-access", "amqp:not-found"
SOLE = symbol("sole-connection-for-container")


class RefusedError(Exception):
    """Its argument is the condition."""


@pytest.fixture(scope="module")
def cast(server):
    with closing(Cast(server)) as made:
        yield made


def connect(dial, user, **fields):
    peer = dial(user).greet(**fields)
    if "amqp:connection-establishment-failed" in peer.opened.props:
        raise RefusedError(peer.expect("close").error.condition)
    peer.write(begin())
    peer.expect("begin")
    return peer


def attached(link):
    if (link.attached.target if link.attached.receives else link.attached.source) is None:
        raise RefusedError(link.expect("detach").error.condition)
    return link


def accepted(outcome):
    if outcome.kind == "rejected":
        raise RefusedError(outcome.error.condition)


def send(peer, address):
    accepted(attached(peer.sender(address)).send())


def relay(peer, address):
    accepted(attached(peer.sender(None)).send(address=address))


def send_in_a_transaction(peer, address):
    coordinator = attached(peer.coordinator())
    number = coordinator.send(make("declare")).id
    state = make("transactional", id=number)
    attached(peer.sender(None)).send(state=state, address=address)
    accepted(coordinator.send(make("discharge", id=number)))


def send_before_the_answer(peer, address):
    """A transfer that does not wait to hear whether its link was refused."""
    link = peer.sender(address)
    link.transfer(content(), settled=True)
    peer.catch_up()
    attached(link)


def read(peer, address, **terminus):
    link = peer.receiver(address, credit=1, **terminus)
    assert attached(link).receive().message.body == BODY


def subscribe(peer, topic, **terminus):
    source = make("source", address=f"/topics/{topic}", **terminus)
    attached(Link(peer, topic, receives=True, source=source))


def unsubscribe(peer, name):
    assert attached(Link(peer, name, receives=True)).detach().error is None


SHARED = [symbol("shared"), symbol("global")]

# The roles, the thing of the scene that it names if any, and the action on that name.
ACTIONS = {
    "send": ("send", "queue", send),
    "send by kind": ("send", "queue", lambda peer, name: send(peer, f"/queues/{name}")),
    "send early": ("send", "queue", send_before_the_answer),
    "publish": ("send", "subscription", lambda peer, name: send(peer, f"/topics/{name}")),
    "relay": ("send", "queue", relay),
    "relay to a topic": ("send", "subscription", lambda peer, name: relay(peer, f"/topics/{name}")),
    "send in a transaction": ("send", "queue", send_in_a_transaction),
    "receive": ("receive", "queue", read),
    "browse": (
        "receive payload",
        "queue",
        lambda peer, name: read(peer, name, mode=symbol("copy")),
    ),
    "subscribe": ("receive", "topic", subscribe),
    "subscribe to copies": ("receive", "topic", partial(subscribe, mode=symbol("copy"))),
    "subscribe to a pattern": ("receive", "topic", lambda peer, name: subscribe(peer, f"{name}/#")),
    "subscribe durably": ("receive", "client_subscription", partial(subscribe, durable=2)),
    "share": ("receive", "topic", partial(subscribe, capabilities=SHARED)),
    "unsubscribe": ("receive", "client_subscription", unsubscribe),
    "coordinate": ("send receive", None, lambda peer, _: attached(peer.coordinator())),
    "temporary target": (
        "send receive",
        None,
        lambda peer, _: attached(peer.sender(None, dynamic=True)),
    ),
    "temporary source": (
        "receive",
        None,
        lambda peer, _: attached(peer.receiver(None, dynamic=True)),
    ),
}


@pytest.mark.parametrize("name", ACTIONS)
def test_only_the_right_user_can(server, dial, cast, stranger, name):
    roles, thing, action = ACTIONS[name]
    scene = Scene(cast, cast.admin)

    def attempt(user, on=scene, **fields):
        peer = connect(dial, user, container=on.name, **fields)
        try:
            action(peer, thing and getattr(on, thing))
        except RefusedError:
            assert not peer.has_seen("transfer")
            raise
        finally:
            peer.close()

    wrong = [(cast.user(held), {}) for held in not_enough(roles)]
    wrong.append((stranger, {"hostname": f"vhost:{cast.tenant}"}))
    if thing:
        getattr(scene, thing)
        wrong.append((cast.user({"admin"}, BEYOND), {}))
    before = cast.state()
    for user, fields in wrong:
        with pytest.raises(RefusedError, match=f"{UNAUTHORIZED}|{NOT_FOUND}"):
            attempt(user, **fields)
    with suppress(RefusedError):  # At home the same names mean other things.
        attempt(stranger)
    assert cast.state() == before
    for held in enough(roles):
        attempt(cast.user(held, WITHIN), Scene(cast, cast.admin))


@pytest.fixture(scope="module")
def stranger(server):
    return server.add_user(["admin"], tenant=new_tenant(server))


def test_nothing_is_served_before_a_login(dial, server):
    nobody = dial(server.admin)
    nobody.write(AMQP_HEADER, frame("open", container="c"))
    assert nobody.read(8) == SASL_HEADER
    assert dial(server.client(password="wrong")).log_in() != 0


def test_a_user_who_could_attach_no_link_holds_no_client_id(dial, cast):
    for held in (*not_enough("send receive payload"), set()):
        with pytest.raises(RefusedError, match=UNAUTHORIZED):
            connect(dial, cast.user(held), container="billing", desired=SOLE)
    connect(dial, cast.admin, container="billing", desired=SOLE).close()


def test_a_wildcard_does_not_reach_past_the_patterns(dial, cast):
    peer = connect(dial, cast.user({"receive"}, ("orders/*",)))
    subscribe(peer, "orders/+/#")
    for pattern in "orders/#", "+/eu", "#":
        with pytest.raises(RefusedError, match=UNAUTHORIZED):
            subscribe(peer, pattern)
    peer.close()


def test_a_subscription_is_not_taken_over_by_its_name(dial, cast):
    scene = Scene(cast, cast.admin)
    name = scene.client_subscription
    Topic(cast.admin, name).send(BODY)
    thief = connect(dial, cast.user({"receive"}, BEYOND), container=name)
    source = make("source", address="/topics/other", durable=2)
    Link(thief, name, receives=True, source=source).expect_refusal("not-found")
    thief.close()
    assert answer(cast.admin.get(f"/v1/subscriptions/{name}?clientId={name}"))["depth"] == 1


@pytest.mark.parametrize("kind", ["queue", "topic"])
def test_anyone_may_answer_to_a_temporary_but_only_its_connection_reads(dial, cast, stranger, kind):
    owner = connect(dial, cast.user({"receive"}, WITHIN))
    replies = owner.receiver(None, dynamic=True, capabilities=symbol(f"temporary-{kind}"))
    address = f"/{kind}s/{replies.attached.source.address}"
    other = connect(dial, cast.admin)
    other.receiver(address).expect_refusal("resource-locked")
    everything = attached(other.receiver("/topics/#"))
    with suppress(RefusedError):
        send(connect(dial, stranger), address)
    answering = connect(dial, cast.user({"send"}, BEYOND))
    send(answering, address)
    assert (replies.drain(), everything.drain()) == (["x"], [])
    for each in owner, other, answering:
        each.close()


@pytest.mark.parametrize("change", [None, {"roles": ["read"]}, {"destinations": ["other"]}])
def test_a_changed_or_removed_user_gets_and_commits_nothing_more(dial, server, orders, change):
    user = server.add_user(["send", "receive"])
    waiting, idle, sending = (connect(dial, user) for _ in range(3))
    waiting.receiver(orders.name, credit=10)
    waiting.catch_up()
    coordinator = sending.coordinator()
    number = coordinator.send(make("declare")).id
    sending.sender(orders.name).send(state=make("transactional", id=number))

    path = f"/v1/users/{user.auth[0]}"
    assert server.admin.request("PUT" if change else "DELETE", path, json=change).ok
    coordinator.transfer(content(make("discharge", id=number)))
    orders.send(BODY)
    for each in waiting, idle, sending:
        each.expect_close("unauthorized-access", "log in again")
        assert not each.has_seen("transfer")
    assert [(each["body"], each["retries"]) for each in orders.receive(max=9)] == [(BODY, 0)]
