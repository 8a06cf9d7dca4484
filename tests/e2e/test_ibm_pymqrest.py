"""pymqrest, unchanged, over HTTPS. Its strict mapping refuses any attribute that IBM has not."""

import pytest
from pymqrest import (
    BasicAuth,
    EnsureAction,
    LTPAAuth,
    MQRESTAuthError,
    MQRESTCommandError,
    MQRESTSession,
)

from harness import PATIENCE_SECONDS
from ibm_client import Manager, Mq, new_name, policy_of


@pytest.fixture
def connect(server, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(server.certificate))
    monkeypatch.setenv("no_proxy", "*")
    return lambda credentials: MQRESTSession(
        f"{server.https_url}/ibmmq/rest/v2",
        "default",
        credentials=credentials,
        timeout_seconds=PATIENCE_SECONDS,
    )


@pytest.fixture
def session(server, connect):
    return connect(LTPAAuth("admin", server.password))


@pytest.mark.parametrize("way", [LTPAAuth, BasicAuth])
def test_it_logs_in_defines_a_queue_and_reads_its_depth(server, connect, way):
    session, name = connect(way("admin", server.password)), new_name()
    session.define_qlocal(name, {"max_queue_depth": 50, "description": "Orders"})
    assert policy_of(server, name)["maxDepth"] == 50
    for _ in range(3):
        Mq(server.admin, name).put()

    (queue,) = session.display_queue(name)
    assert (queue["current_queue_depth"], queue["description"]) == (3, "Orders")
    (status,) = session.display_qstatus(name)
    assert status["current_queue_depth"] == 3
    deep = session.display_queue(f"{name}*", where="current_queue_depth GT 2")
    assert [found["queue_name"] for found in deep] == [name]

    session.clear_qlocal(name)
    session.delete_queue(name)
    with pytest.raises(MQRESTCommandError, match="2085"):
        session.display_queue(name)


def test_a_wrong_password(connect):
    with pytest.raises(MQRESTAuthError):
        connect(LTPAAuth("admin", "wrong"))


def test_ensure_changes_only_what_differs(session):
    name = new_name()
    wanted = [{"max_queue_depth": depth, "backout_threshold": 3} for depth in (5, 5, 6)]
    assert [session.ensure_qlocal(name, each).action for each in wanted] == [
        EnsureAction.CREATED,
        EnsureAction.UNCHANGED,
        EnsureAction.UPDATED,
    ]


def test_the_queue_manager(session):
    session.ping_qmgr()
    assert session.display_qmgr()["queue_manager_name"] == "default"
    assert "RUNNING" in session.display_qmstatus().values()


def test_a_subscription(server, session, queue):
    name = new_name()
    session.define_sub(name, {"topic_string": f"{name}/#", "destination": queue})
    Manager(server.admin).publish(f"{name}/eu")
    assert session.display_sub(name)[0]["topic_string"] == f"{name}/#"
    session.delete_sub(name)
    assert Mq(server.admin, queue).take().text == "text"
