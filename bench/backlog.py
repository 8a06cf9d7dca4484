"""A backlog of a million messages: memory, and the time from a kill -9 to the next delivery."""

from rig import ROUNDS, Broker, broker, load, print_table, spread, timed_ms
from sends import NATIVE, send_request

DEPTH = 1_000_000


def restart_and_receive(server: Broker) -> None:
    server.kill()
    server.start()
    if not server.call("POST", "/v1/queues/q/receive")["messages"]:
        raise RuntimeError("nothing was delivered")


def backlog() -> None:
    with broker("q") as server:
        idle_mib = server.memory_mib()
        confirmed = 0
        while confirmed < DEPTH:
            request = send_request(NATIVE, server.headers)
            confirmed += load(server.port, request, connections=64, seconds=1).count
        depth = server.depth("q")
        filled_mib, peak_mib = server.memory_mib(), server.memory_mib("VmHWM")
        restarts_ms = [timed_ms(lambda: restart_and_receive(server)) for _ in range(ROUNDS)]
        if not confirmed <= depth == server.depth("q"):
            raise RuntimeError("confirmed messages are missing")
        print_table(
            f"A backlog of {depth:,} messages of 1 KiB",
            ["Measure", "Value"],
            [
                ["Resident memory when empty, MiB", f"{idle_mib:.1f}"],
                ["After the sends, MiB", f"{filled_mib:.1f}"],
                ["At its peak, MiB", f"{peak_mib:.1f}"],
                ["After a restart, MiB", f"{server.memory_mib():.1f}"],
                ["From the first kill -9 to a delivery, ms", f"{restarts_ms[0]:,.0f}"],
                ["From each later one, ms", spread(restarts_ms[1:])],
            ],
        )
