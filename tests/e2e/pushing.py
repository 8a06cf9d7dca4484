"""For tests of listeners: shorthands."""

from typing import Any

from requests import Response

from harness import Server, unique_name, wait_until
from native import Json, Queue, answer

QUICK = {"intervalMs": 20, "multiplier": 1, "jitter": 0}


class Listener:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.name = unique_name("listener")
        self.path = f"/v1/listeners/{self.name}"

    @classmethod
    def new(cls, server: Server, **fields: Any) -> "Listener":
        listener = cls(server)
        answer(listener.put(**fields), 201)
        return listener

    def put(self, **fields: Any) -> Response:
        return self.server.admin.put(self.path, json=fields)

    def patch(self, **fields: Any) -> Response:
        return self.server.admin.patch(self.path, json=fields)

    def delete(self) -> None:
        assert self.server.admin.delete(self.path).ok

    def info(self) -> Json:
        return answer(self.server.admin.get(self.path))

    def status(self) -> Json:
        return self.info()["status"]

    def wait_for(self, state: str) -> Json:
        return wait_until(lambda: (status := self.status())["state"] == state and status)

    def alerts(self) -> list[Json]:
        alerts = answer(self.server.admin.get("/v1/alerts"))["alerts"]
        return [alert for alert in alerts if alert.get("subject") == self.name]


def send(queue: Queue, *bodies: object) -> list[str]:
    return queue.send_all([{"body": str(body)} for body in bodies])


def drained(queue: Queue) -> None:
    wait_until(lambda: queue.info()["depth"] == 0)


def dead_letters(queue: Queue) -> Queue:
    return Queue(queue.client, f"{queue.name}.DLQ")


def errors_of(queue: Queue, message_id: str) -> list[str]:
    return [attempt["error"] for attempt in queue.message(message_id)["attempts"]]
