"""MQSC, in its text and its JSON form. tests/unit/mqsc_test.c has the details of the syntax."""

import re

import pytest

from ibm_client import Manager, Mq, assert_error, new_name, policy_of

SYNTAX = ("AMQ8405I", 3008)
UNKNOWN = ("AMQ8147E", 2085)
NO_RIGHT = ("AMQ8135E", 2035)


@pytest.fixture
def qm(server):
    return Manager(server.admin)


@pytest.fixture
def name():
    return new_name()


def pairs(lines):
    """The message id of a display's entry, and its KEY(value) pairs."""
    (line,) = lines
    return line[:8], dict(re.findall(r"(\w+)\((.*?)\)", line))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_life_of_a_queue_in_text(server, name, version):
    qm, mq = Manager(server.admin, version), Mq(server.admin, name)
    assert qm.run(f"DEFINE QLOCAL({name}) MAXDEPTH(2)") == [["AMQ8006I: Queue created."]]
    qm.fails(f"DEFINE QLOCAL({name}) NOREPLACE", "AMQ8150E", 4001)
    mq.put(), mq.put()
    assert_error(mq.post(), 500, "MQWB0303E", 2053)
    assert qm.run(f"ALTER QLOCAL({name}) MAXDEPTH(999999999)")[0][0].startswith("AMQ8008I")
    assert policy_of(server, name)["maxDepth"] is None
    depth = {"QUEUE": name, "CURDEPTH": "2"}
    assert pairs(*qm.run(f"DIS Q({name}) CURDEPTH")) == ("AMQ8409I", {**depth, "TYPE": "QLOCAL"})
    assert pairs(*qm.run(f"DIS QS({name}) CURDEPTH")) == ("AMQ8450I", {**depth, "TYPE": "QUEUE"})
    qm.fails(f"DELETE QLOCAL({name})", "AMQ8143E", 2055)
    assert qm.run(f"CLEAR QLOCAL({name})")[0][0].startswith("AMQ8022I")
    assert qm.run(f"DELETE QLOCAL({name})")[0][0].startswith("AMQ8007I")
    for command in ("DISPLAY QLOCAL", "DISPLAY QSTATUS", "ALTER QL", "CLEAR QL", "DELETE QL"):
        qm.fails(f"{command}({name})", *UNKNOWN, name)


def test_the_life_of_a_queue_in_json(server, qm, name):
    name = name.lower()

    def command(verb, **parameters):
        return {"command": verb, "qualifier": "qlocal", "name": name, "parameters": parameters}

    qm.run(command("define", descr="It's (new)", MAXDEPTH=9, put="disabled", share="yes"))
    qm.fails(command("define", noreplace="yes"), "AMQ8150E", 4001)
    (shown,) = qm.display("QLOCAL", name, "all")
    assert shown.items() >= {"descr": "It's (new)", "maxdepth": 9, "put": "DISABLED"}.items()
    qm.run(command("define", replace="yes"))
    qm.run(command("alter", maxmsgl="100"))
    Mq(server.admin, name).put()
    wanted = {"queue": name, "type": "QLOCAL", "maxmsgl": 100, "curdepth": 1}
    assert qm.display("queue", name, "CURDEPTH", "maxmsgl") == [wanted]
    qm.fails(command("delete", purge="no"), "AMQ8143E", 2055)
    qm.run(command("clear"))
    Mq(server.admin, name).put()
    qm.run(command("delete", purge="yes"))
    qm.fails(command("display"), *UNKNOWN)


def test_a_command_as_it_stands_in_a_script(server, qm, name):
    qm.run(
        f"* Orders\r\ndef ql ( {name.lower()} ) +\r\n"
        "* For now\r\n    descr('Tom''s or+\r\n   ders'), maxdepth( 10 ) -\r\n  Replace;\r\n\r\n"
    )
    policy = policy_of(server, name)
    assert (policy["description"], policy["maxDepth"]) == ("Tom's orders", 10)


def test_a_definition_that_spells_out_ibms_defaults(server, qm, name):
    ((_, note),) = qm.run(
        f"""DEFINE QLOCAL('{name}') ACCTQ(QMGR) BOQNAME(' ') BOTHRESH(0) CLCHNAME(' ') +
        CLUSNL(' ') CLUSTER(' ') CLWLPRTY(0) CLWLRANK(0) CLWLUSEQ(QMGR) CUSTOM(' ') +
        DEFBIND(OPEN) DEFPRTY(0) DEFPSIST(NO) DEFPRESP(SYNC) DEFREADA(NO) DEFSOPT(SHARED) +
        DESCR(' ') DISTL(NO) GET(ENABLED) HARDENBO IMGRCOVQ(QMGR) INITQ(' ') MAXDEPTH(5000) +
        MAXMSGL(4194304) MAXFSIZE(DEFAULT) MONQ(QMGR) MSGDLVSQ(PRIORITY) NOTRIGGER +
        NPMCLASS(NORMAL) PROCESS(' ') PUT(ENABLED) PROPCTL(COMPAT) QDEPTHHI(80) QDEPTHLO(20) +
        QDPHIEV(DISABLED) QDPLOEV(DISABLED) QDPMAXEV(ENABLED) QSVCIEV(NONE) QSVCINT(999999999) +
        RETINTVL(999999999) SCOPE(QMGR) SHARE STATQ(QMGR) STREAMQ(' ') STRMQOS(BESTEF) +
        TRIGDATA(' ') TRIGDPTH(1) TRIGMPRI(0) TRIGTYPE(FIRST) USAGE(NORMAL) +
        LIKE(SYSTEM.DEFAULT.LOCAL.QUEUE) REPLACE"""
    )
    ignored = set(re.findall(r"[A-Z]{2,}", note))
    assert ignored >= {"DEFPRTY", "DEFPSIST", "QDPMAXEV", "TRIGDPTH"}
    assert not ignored & {"MAXDEPTH", "BOTHRESH", "TRIGGER", "USAGE", "INITQ"}
    ((line,),) = qm.run(f"DISPLAY QLOCAL({name})")
    truths = {"DEFPRTY(4)", "DEFPSIST(YES)", "QDPMAXEV(DISABLED)", "NOTRIGGER", "SHARE", "DESCR( )"}
    assert set(line.split("   ")) >= {*truths, f"BOQNAME({name}.DLQ)", "BOTHRESH(0)"}
    assert "TRIGDPTH" not in line
    assert policy_of(server, name)["retry"]["maxRetries"] is None


def test_fifo_passes_over_priorities_and_only_naming_it_undoes_it(server, qm, name):
    qm.run(f"DEFINE QLOCAL({name}) MSGDLVSQ(FIFO)")
    mq = Mq(server.admin, name)
    mq.put("low", priority=0), mq.put("high", priority=9)
    qm.run(f"DEFINE QLOCAL({name}) REPLACE")
    assert mq.browse().text == "low"
    qm.run(f"ALTER QLOCAL({name}) MSGDLVSQ(PRIORITY)")
    mq.await_count("ready", 2)
    assert mq.browse().text == "high"


def test_the_backout_threshold_counts_failed_deliveries(server, qm, name):
    qm.run(f"DEFINE QLOCAL({name}) BOTHRESH(2) BOQNAME({name}.BACK)")
    mq = Mq(server.admin, name)
    mq.put("poison")
    for _ in range(2):
        (message,) = mq.native("POST", "/receive", json={"waitMs": 30000})["messages"]
        mq.native("POST", "/nack", json={"receipts": [message["receipt"]], "delayMs": 0})
    assert mq.but(queue=f"{name}.BACK").take().text == "poison"


def test_capexpry_is_in_tenths_of_a_second(server, qm, name):
    qm.run(f"DEFINE QLOCAL({name}) CAPEXPRY(600)")
    assert policy_of(server, name)["expireAfterMs"] == 60000
    assert qm.display("qlocal", name, where="capexpry le 600")[0]["capexpry"] == 600
    qm.run(f"ALTER QLOCAL({name}) CAPEXPRY(NOLIMIT)")
    assert qm.display("qlocal", name, where="capexpry gt 600")[0]["capexpry"] == "NOLIMIT"


def test_clear_says_so_when_it_leaves_a_leased_message(server, qm, queue):
    mq = Mq(server.admin, queue)
    mq.put(), mq.put()
    mq.native("POST", "/receive", json={"max": 1})
    qm.fails(f"CLEAR QLOCAL('{queue}')", "AMQ8148E", 2042, "deleted 1 message, and left 1")


def test_generic_names_and_filters(server, qm, name):
    for depth, letter in enumerate("ABC"):
        qm.run(f"DEFINE QLOCAL({name}.{letter}) DESCR('for {letter}')")
        for _ in range(depth):
            Mq(server.admin, f"{name}.{letter}").put()

    def letters(rest):
        return "".join(pairs(lines)[1]["QUEUE"][-1] for lines in qm.run(f"DIS QL({name}*) {rest}"))

    assert qm.display("qlocal", f"{name}.A*") == [{"queue": f"{name}.A", "type": "QLOCAL"}]
    assert letters("TYPE(QLOCAL)") == letters("TYPE(ALL) ALL") == "ABC"
    expected = {"LT": "A", "LE": "AB", "EQ": "B", "NE": "AC", "GE": "BC", "GT": "C"}
    assert {op: letters(f"WHERE(CURDEPTH {op} 1)") for op in expected} == expected
    assert letters("WHERE(DESCR LK 'for B*')") == letters("WHERE(DESCR EQ 'for B')") == "B"
    assert letters("where(descr nl 'for B*')") == "AC"
    qm.fails(f"DIS QL({name}*) WHERE(PUT EQ DISABLED)", *UNKNOWN)
    qm.fails(f"DIS QL({name}X*)", *UNKNOWN)


def test_a_list_longer_than_a_slice_and_a_piece_is_whole(server, name):
    assert server.admin.put(f"/v1/tenants/{name}").status_code == 201
    qm = Manager(server.admin, qmgr=name)
    queues = [f"Q{number:03}" for number in range(300)]
    for queue in queues:
        qm.run(f"DEFINE QLOCAL({queue}) DESCR('{'x' * 255}')")
    assert [pairs(lines)[1]["QUEUE"] for lines in qm.run("DISPLAY QLOCAL(*) ALL")] == queues
    listed = qm.queues("GET", "?attributes=*&status=*").json()["queue"]
    assert [queue["name"] for queue in listed] == queues


def test_any_user_may_ask_about_the_queue_manager(server):
    qm = Manager(server.add_user([]))
    assert qm.run("PING QMGR")[0][0].startswith("AMQ8415I")
    amq, manager = pairs(*qm.run("DISPLAY QMGR"))
    assert (amq, manager["QMNAME"], manager["MAXPRTY"]) == ("AMQ8408I", "default", "9")
    status = {"QMNAME": "default", "STATUS": "RUNNING", "CONNS": "0"}
    assert pairs(*qm.run("DISPLAY QMSTATUS CONNS")) == ("AMQ8705I", status)
    assert qm.run({"command": "display", "qualifier": "qmstatus"})[0]["status"] == "RUNNING"


@pytest.mark.parametrize(
    ("command", "says"),
    [
        ("", "line 1, column 1: expected a command"),
        ("START CHANNEL(A)", "line 1, column 1: the commands are"),
        ("DEFINE CHANNEL(A)", "line 1, column 8: DEFINE takes QLOCAL, SUB"),
        ("DEFINE TOPIC(A) TOPICSTR('a')", "needs no definition"),
        ("DEFINE QLOCAL", "QLOCAL needs a name"),
        ("DEFINE QLOCAL('a b')", "the queue's name"),
        ("DEFINE QLOCAL(BAD) +\n  MAXDEPT(5)", "line 2, column 3: DEFINE QLOCAL has no parameter"),
        ("DEFINE QLOCAL(BAD) MAXDEPTH", "MAXDEPTH needs a value"),
        ("DEFINE QLOCAL(BAD) MAXDEPTH(X)", "column 20: MAXDEPTH must be a whole number"),
        ("DEFINE QLOCAL(BAD) PUT(OFF)", "ENABLED, DISABLED"),
        ("DEFINE QLOCAL(BAD) CURDEPTH(1)", "CURDEPTH cannot be set"),
        ("DEFINE QLOCAL(BAD) OPPROCS(1)", "OPPROCS cannot be"),
        ("DEFINE QLOCAL(BAD) BOQNAME(BAD)", "its own dead-letter queue"),
        ("DEFINE QLOCAL(BAD) TRIGGER", "use a listener"),
        ("DEFINE QLOCAL(BAD) NOSHARE", "share a queue"),
        ("DEFINE QLOCAL(BAD) STREAMQ(COPY)", "makes no copies"),
        ("DEFINE QLOCAL(BAD)\nDEFINE QLOCAL(WORSE)", "line 2, column 1: a request has one command"),
        ("DELETE QLOCAL(*)", "the queue's name"),
        ("CLEAR QLOCAL(BAD) WHERE(CURDEPTH GT 0)", "only DISPLAY takes WHERE"),
        ("PING QMGR LOUDLY", "no parameter LOUDLY"),
        ("DISPLAY QLOCAL(*) DEPTH", "column 19: QLOCAL has no attribute DEPTH"),
        ("DISPLAY QLOCAL(*) CURDEPTH(1)", "filter with WHERE"),
        ("DISPLAY QSTATUS(*) TYPE(HANDLE)", "only TYPE(QUEUE)"),
        ("DISPLAY QLOCAL(*) WHERE(CURDEPTH IS 0)", "column 25: a filter's operator"),
        ({"qualifier": "qlocal"}, "'command' must be"),
        ({"command": "define", "qualifier": "qlocal"}, "needs a name"),
        ({"command": "define", "qualifier": "ql", "name": "BAD\0X"}, "no NUL"),
        ({"command": "ping", "qualifier": "qmgr", "parameters": {"a": []}}, "'a' must be"),
        ({"command": "dis", "qualifier": "q", "parameters": {"where": "a b"}}, "in 'where'"),
    ],
)
def test_a_bad_command_says_where_and_does_nothing(qm, command, says):
    qm.fails(command, *SYNTAX, says)
    qm.fails("DISPLAY QLOCAL(BAD)", *UNKNOWN)


@pytest.mark.parametrize(
    "body",
    [{}, {"type": "run"}, {"type": "runCommand"}, {"type": "runCommandJSON", "parameter": {}}],
)
def test_a_bad_envelope_is_a_bad_request(qm, body):
    assert_error(qm.admin("POST", "action/qmgr/default/mqsc", json=body), 400, "MQWB0302E")


def test_mqsc_needs_the_csrf_header(qm):
    assert_error(qm.admin("POST", "action/qmgr/default/mqsc", headers={}), 400, "MQWB0100E")


def test_a_narrowed_user(server, name, queue):
    narrow = Manager(server.add_user(["admin"], destinations=[name]))
    narrow.run(f"DEFINE QLOCAL({name})")
    assert [shown["boqname"] for shown in narrow.display("queue", "*", "boqname")] == ["***"]
    for command in ("DEFINE QL", "DISPLAY QL", "DISPLAY QS", "ALTER QL", "CLEAR QL", "DELETE QL"):
        for far in (queue, "NOWHERE"):
            narrow.fails(f"{command}('{far}')", *NO_RIGHT)
    narrow.fails(f"ALTER QLOCAL({name}) BOQNAME('{queue}')", *NO_RIGHT)


def test_definitions_are_audited_and_outlive_a_crash(start_server):
    server = start_server()
    qm = Manager(server.admin)
    qm.run("DEFINE QLOCAL(A) DESCR('kept')")
    qm.run("DEFINE SUB(S) TOPICSTR('a/#') DEST(A)")
    qm.publish("a/b", "before")
    server.kill()
    server.start()
    qm.publish("a/c", "after")
    assert qm.display("qlocal", "A", "descr")[0]["descr"] == "kept"
    assert [Mq(server.admin, "A").take().text for _ in range(2)] == ["before", "after"]
    entries = server.admin.get("/v1/audit").json()["entries"]
    assert ("create-queue", "ibm") in {(entry["action"], entry.get("via")) for entry in entries}


def test_a_value_that_no_policy_may_have_changes_nothing(server, qm, name):
    qm.run(f"DEFINE QLOCAL({name})")
    before = policy_of(server, name)
    for attribute in ("DESCR('a\ttab')", f"BOQNAME(TEMP_{'A' * 32})"):
        qm.fails(f"ALTER QLOCAL({name}) {attribute}", "AMQ8405I", 3008)
    assert policy_of(server, name) == before
