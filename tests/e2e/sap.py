"""For tests of SAP's API: a client, and the shapes of its answers."""

from typing import Any

from requests import Response

from harness import Client
from native import Json, Queue, answer

JSON = {"Accept": "application/json"}


class Sap:
    """A user with a bearer token. Paths are below /api/v1/."""

    def __init__(self, user: Client) -> None:
        self.token = user.post("/v1/tokens").json()["token"]
        self.client = user.server.client(user=None)
        self.client.headers["Authorization"] = f"Bearer {self.token}"

    def get(self, path: str, **query: Any) -> Response:
        return self.client.get(f"/api/v1/{path}", params=query, headers=JSON)

    def post(self, path: str, **fields: Any) -> Response:
        return self.client.post(f"/api/v1/{path}", json=fields or None)

    def delete(self, path: str, **query: Any) -> Response:
        return self.client.delete(f"/api/v1/{path}", params=query)

    def one(self, path: str, **query: Any) -> Json:
        return answer(self.get(path, **query))["d"]

    def rows(self, path: str, **query: Any) -> list[Json]:
        return self.one(path, **query)["results"]

    def messages(self, queue: Queue, **query: Any) -> list[Json]:
        return self.rows(messages_of(queue), **query)

    def ids(self, queue: Queue, **query: Any) -> list[str]:
        return [row["jmsMessageId"] for row in self.messages(queue, **query)]

    def move(self, source: Queue, target: Queue, **selection: Any) -> Response:
        names = {"sourceQueue": source.name, "targetQueue": target.name}
        return self.post("MoveMessagingMessages", **names, **selection)

    def retry(self, queue: Queue, **selection: Any) -> Response:
        return self.post("RetryMessagingMessages", queueName=queue.name, **selection)


def key_of(queue: Queue) -> str:
    return f"MessagingQueues('{queue.name}')"


def messages_of(queue: Queue) -> str:
    return f"{key_of(queue)}/MessagingMessages"


def message_key(queue: Queue, message_id: str) -> str:
    return f"MessagingMessages(jmsMessageId='{message_id}',queueName='{queue.name}')"


def in_hex(raw_id: str) -> str:
    return "x-hex-" + raw_id.encode().hex()


def processed(reply: Response, operation: str, count: int) -> None:
    assert answer(reply) == {"operation": operation, "processedCount": count}


def failed(reply: Response, status: int, code: str, naming: str = "") -> None:
    body = answer(reply, status)
    text = body["error"]["message"]["value"]
    assert body == {"error": {"code": code, "message": {"lang": "en", "value": text}}}
    assert naming in text, text
