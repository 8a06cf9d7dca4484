"""What clients asked of the broker and what they heard, and whether a faultless broker could have
told them that. Any thread may record."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count


class Outcome(Enum):
    DONE = auto()
    FAILED = auto()  # The broker has said that it changed nothing.
    UNKNOWN = auto()


class RefusedError(Exception):
    """Ends an operation as failed. Any other exception leaves it unknown."""


@dataclass(frozen=True)
class Delivery:
    asked_at: float  # Before the broker can have chosen the message.
    seen_at: float


@dataclass(eq=False)
class Message:
    body: str
    follows: "Message | None" = field(default=None, repr=False)  # In its key's line.
    deliveries: list[Delivery] = field(default_factory=list, repr=False)
    acknowledgements: list["Operation"] = field(default_factory=list, repr=False)


@dataclass(eq=False)
class Operation:
    """All of it happens, or none."""

    sends: Sequence[Message]
    outcome: Outcome = Outcome.UNKNOWN
    began_at: float = field(default_factory=time.monotonic)
    ended_at: float = float("inf")

    def has_happened(self) -> bool:
        return self.outcome is Outcome.DONE or any(each.deliveries for each in self.sends)

    def may_have_happened(self) -> bool:
        """One that sends is known by its messages, once the queues are drained."""
        return self.has_happened() or (self.outcome is Outcome.UNKNOWN and not self.sends)


class History:
    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self._messages: dict[str, Message] = {}
        self._numbers = count()

    def issue(self, label: str, follows: Message | None = None) -> Message:
        """follows must be ahead of it: confirmed already, or earlier in the same operation."""
        message = Message(f"{label} {next(self._numbers)}", follows)
        self._messages[message.body] = message
        return message

    def delivered(self, body: str, asked_at: float) -> Message:
        assert body in self._messages, f"{body!r} was never sent"
        message = self._messages[body]
        message.deliveries.append(Delivery(asked_at, time.monotonic()))
        return message

    @contextmanager
    def operation(
        self, sends: Sequence[Message] = (), acknowledges: Sequence[Message] = ()
    ) -> Iterator[Operation]:
        """It is done if the block ends normally and has not set another outcome."""
        self.operations.append(operation := Operation(sends))
        for message in acknowledges:
            message.acknowledgements.append(operation)
        try:
            yield operation
        except RefusedError:
            operation.outcome = Outcome.FAILED
            raise
        if operation.outcome is Outcome.UNKNOWN:
            operation.outcome, operation.ended_at = Outcome.DONE, time.monotonic()

    def absent(self, message: Message) -> None:
        """Its sender has had its answer, and the broker has since shown that it is not there."""
        [send] = (each for each in self.operations if message in each.sends)
        if send.outcome is Outcome.UNKNOWN:
            send.outcome = Outcome.FAILED

    def violations(self) -> list[str]:
        """Once the queues are drained."""
        return [found for each in self.operations for found in judge_operation(each)]


def judge_operation(operation: Operation) -> Iterator[str]:
    there = [message for message in operation.sends if message.deliveries]
    if there and operation.outcome is Outcome.FAILED:
        yield f"failed but stored: {there}"
    if 0 < len(there) < len(operation.sends):
        yield f"torn: only {there} of {operation.sends}"
    if operation.has_happened():
        for message in operation.sends:
            yield from (f"{fault}: {message}" for fault in judge_message(message))


def judge_message(message: Message) -> Iterator[str]:
    if not any(each.may_have_happened() for each in message.acknowledgements):
        yield "lost"
    certain = [each for each in message.acknowledgements if each.has_happened()]
    gone_at = min((each.ended_at for each in certain), default=float("inf"))
    if len(certain) > 1 or any(each.asked_at > gone_at for each in message.deliveries):
        yield "back after its acknowledgement"
    if (earlier := message.follows) and message.deliveries:
        seen_at = min(each.seen_at for each in message.deliveries)
        freeing = [each for each in earlier.acknowledgements if each.may_have_happened()]
        if all(each.began_at > seen_at for each in freeing) or any(
            each.asked_at > seen_at for each in earlier.deliveries
        ):
            yield f"out of order with {earlier}"
