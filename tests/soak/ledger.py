"""What the broker has promised, as its clients heard it. Any thread may call.

A message is known by the number that begins its body. A copy is that message in one place.
"""

import random
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

Copy = tuple[str, int]

FILLER = random.Random(0).randbytes(1 << 20).hex().encode()


def body_of(number: int, size: int) -> bytes:
    start = number % 4096
    return b"%d %d " % (number, size) + FILLER[start : start + size]


class Ledger:
    def __init__(self) -> None:
        self.faults: list[str] = []
        self.issued = self.confirmed = self.confirmed_bytes = 0
        self._lock = threading.Lock()
        self._owed: dict[Copy, int] = {}  # The size of each that must still be there.
        self._doubtful: dict[Copy, int] = {}  # The same, but for its offers.
        self._offers: Counter[Copy] = Counter()  # Acknowledgements that may have taken effect.
        self._gone_at: dict[Copy, float] = {}

    def issue(self, size: int) -> bytes:
        with self._lock:
            self.issued += 1
            return body_of(self.issued, size)

    @contextmanager
    def sending(self, places: Sequence[str], bodies: Iterable[bytes]) -> Iterator[None]:
        """The block ends normally once the broker has confirmed them."""
        sizes = {self._copy(place, body): len(body) for body in bodies for place in places}
        yield
        with self._lock:
            self.confirmed += len(sizes)
            self.confirmed_bytes += sum(sizes.values())
            for copy, size in sizes.items():  # A consumer may have been quicker than the reply.
                if copy not in self._gone_at:
                    (self._doubtful if self._offers[copy] else self._owed)[copy] = size

    def forbid(self, places: Sequence[str], body: bytes) -> None:
        """It is sent in a transaction that will never commit."""
        with self._lock:
            self._gone_at.update((self._copy(place, body), 0) for place in places)

    def delivered(self, place: str, body: bytes, asked_at: float) -> Copy:
        """asked_at is a time.monotonic() from before the broker can have chosen the message."""
        copy = self._copy(place, body)
        if body != body_of(copy[1], int(body.split(b" ", 2)[1])):
            self.faults.append(f"{copy} has changed")
        if self._gone_at.get(copy, asked_at) < asked_at:
            self.faults.append(f"{copy} was acknowledged or rolled back, and is delivered")
        return copy

    def offer(self, copies: Iterable[Copy]) -> None:
        """An acknowledgement is about to be sent, so from now on they may be gone."""
        with self._lock:
            for copy in copies:
                self._offers[copy] += 1
                if copy in self._owed:
                    self._doubtful[copy] = self._owed.pop(copy)

    def retract(self, copies: Iterable[Copy]) -> None:
        """The broker has refused their acknowledgement."""
        with self._lock:
            for copy in copies:
                self._offers[copy] -= 1
                if not self._offers[copy] and copy in self._doubtful:
                    self._owed[copy] = self._doubtful.pop(copy)

    def settle(self, copies: Iterable[Copy]) -> None:
        """The broker has confirmed their acknowledgement."""
        with self._lock:
            now = time.monotonic()
            for copy in copies:
                self._gone_at.setdefault(copy, now)
                self._offers.pop(copy, None)
                self._doubtful.pop(copy, None)

    @contextmanager
    def acknowledging(self, copies: Sequence[Copy]) -> Iterator[None]:
        self.offer(copies)
        yield
        self.settle(copies)

    def owed(self) -> dict[Copy, int]:
        with self._lock:
            return dict(self._owed)

    def backlog(self) -> int:
        return len(self._owed)

    @staticmethod
    def _copy(place: str, body: bytes) -> Copy:
        return place, int(body[: body.index(b" ")])
