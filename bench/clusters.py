"""A cluster beside a table queue on the same PostgreSQL, and what a cluster's work costs."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

from driver import Endpoint, Run, amqp, drain, drive, fill, http
from nodes import Postgres, database, nodes, places
from rig import OPTIONS, SECONDS, Broker, cpu_seconds, print_table, spread, wait_for
from table_queue import table_queue_per_second
from targets import Verdict

QUEUE = "/v1/queues/q"
TENANTS = 300

# Producers, of which there are as many as consumers, and messages in each call.
SHAPES = [(16, 1), (64, 1), (4, 100)]


def native(node: Broker) -> Endpoint:
    return http(node, QUEUE)


def end_to_end(to: Endpoint, pairs: int, batch: int, owner: Broker) -> float:
    owner.call("POST", f"{QUEUE}/purge", {"all": True})
    clients = {"producers": pairs, "consumers": pairs, "window": batch, "prefetch": batch}
    in_one_call = to.protocol == "native" and batch > 1
    return drive(to, **clients, transacted=in_one_call, seconds=SECONDS).per_second


def table_queue() -> Iterator[Verdict]:
    rows = []
    with database() as postgres, nodes(postgres, 3) as cluster:
        owner, _, other = wait_for(lambda: places(cluster))
        owner.call("PUT", QUEUE)
        routes = {
            "Holdfast, AMQP": amqp(owner),
            "Holdfast, AMQP through another node": amqp(other),
            "Holdfast, native": native(owner),
            "Holdfast, native through another node": native(other),
        }
        for pairs, batch in SHAPES:
            cases: dict[str, Callable[[], float]] = {
                "The table": partial(table_queue_per_second, postgres, pairs, batch, SECONDS),
                **{
                    name: partial(end_to_end, to, pairs, batch, owner)
                    for name, to in routes.items()
                },
            }
            rounds = [[run() for run in cases.values()] for _ in range(OPTIONS.rounds)]
            shape = f"{2 * pairs} clients, {batch} at a time"
            ratios = []
            for name, rates in zip(cases, zip(*rounds, strict=True), strict=True):
                ratios.append(median(rates) / median(one[0] for one in rounds))
                rows.append([shape, name, spread(rates), f"{ratios[-1]:.1f}"])
            workload = f"A cluster over AMQP beside a table queue, {shape}"
            yield Verdict(workload, f"{ratios[1]:.1f} times", "at least 3", ratios[1] >= 3)
    columns = ["Load", "Queue", "Messages a second", "Times the table"]
    print_table("End to end on one PostgreSQL", columns, rows)


def database_cpu_seconds(postgres: Postgres) -> float:
    """Of its processes that are running now."""
    assert postgres.process
    pid = postgres.process.pid
    seconds = cpu_seconds(pid)
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        with suppress(OSError):  # It has ended since it was listed.
            seconds += cpu_seconds(int(child))
    return seconds


def usage(postgres: Postgres, cluster: Sequence[Broker]) -> list[float]:
    """Microseconds of CPU in the database and in each node, and then bytes of WAL."""
    seconds = [database_cpu_seconds(postgres), *(cpu_seconds(it.process.pid) for it in cluster)]
    return [
        *(each * 1e6 for each in seconds),
        float(postgres.sql("SELECT pg_current_wal_lsn() - '0/0'")),
    ]


def cluster_costs() -> None:
    with database() as postgres, nodes(postgres, 3) as started:
        owner, _, other = cluster = wait_for(lambda: places(started))
        owner.call("PUT", QUEUE)
        rows = []

        def measure(name: str, work: Callable[[], Run]) -> None:
            before = usage(postgres, cluster)
            run = work()
            count = max(run.measured, run.confirmed)
            each = [
                (new - old) / count
                for old, new in zip(before, usage(postgres, cluster), strict=True)
            ]
            rows.append([name, f"{run.per_second:,.0f}", *(f"{it:,.1f}" for it in each)])
            owner.call("POST", f"{QUEUE}/purge", {"all": True})

        def rest() -> Run:
            time.sleep(SECONDS)
            return Run(SECONDS, SECONDS, 0)

        send = partial(drive, seconds=SECONDS)
        pipelined = {"producers": 4, "window": 256}
        measure("Idle, for each second", rest)
        measure("One sender, native", partial(send, native(owner)))
        measure("64 senders, native", partial(send, native(owner), producers=64))
        measure("The same through another node", partial(send, native(other), producers=64))
        measure("Pipelined sends, AMQP", partial(send, amqp(owner), **pipelined))
        measure("The same through another node", partial(send, amqp(other), **pipelined))
        measure("End to end, AMQP", partial(send, amqp(owner), **pipelined, consumers=4))
        depth = OPTIONS.scaled(500_000)
        fill(owner, "q", depth)
        measure("Draining a backlog, AMQP", partial(drain, amqp(owner), depth))
        for number in range(OPTIONS.scaled(TENANTS)):
            owner.call("PUT", f"/v1/tenants/t{number}")
        time.sleep(SECONDS)
        measure(f"Idle with {OPTIONS.scaled(TENANTS)} tenants, for each second", rest)
    columns = ["PostgreSQL, µs", "Owner, µs", "Standby, µs", "Third node, µs", "WAL, bytes"]
    print_table("What a message of 1 KiB costs a cluster", ["Work", "A second", *columns], rows)
