"""Each verdict on a history can fail, and none does for what a fault may cause."""

import time
from contextlib import suppress

import pytest

from history import History, RefusedError


class Story(History):
    def act(self, sends=(), acknowledges=(), error=None):
        with suppress(RefusedError, OSError), self.operation(sends, acknowledges):
            if error:
                raise error

    def see(self, *messages):
        for message in messages:
            self.delivered(message.body, time.monotonic())

    def take(self, *messages):
        for message in messages:
            self.see(message)
            self.act(acknowledges=[message])

    def verdicts(self):
        return [found.partition(":")[0].partition(" with ")[0] for found in self.violations()]


@pytest.fixture
def story():
    return Story()


def test_what_is_unknown_may_go_either_way(story):
    stored, absent = story.issue("stored"), story.issue("absent")
    for message in (stored, absent):
        story.act([message], error=OSError)
    for _ in range(2):
        story.see(stored)
        story.act(acknowledges=[stored], error=OSError)
    assert story.verdicts() == []


def test_a_confirmed_message_is_lost(story):
    story.act([story.issue("m")])
    assert story.verdicts() == ["lost"]


def test_a_refused_message_is_there(story):
    story.act([message := story.issue("m")], error=RefusedError)
    story.take(message)
    assert story.verdicts() == ["failed but stored"]


def test_a_batch_is_torn(story):
    story.act(messages := [story.issue("m"), story.issue("m")], error=OSError)
    story.take(messages[0])
    assert story.verdicts() == ["torn", "lost"]


def test_a_transaction_takes_and_does_not_send(story):
    story.act([order := story.issue("order")])
    story.see(order)
    story.act([story.issue("invoice")], [order], error=OSError)
    assert story.verdicts() == ["lost"]


def test_a_transaction_sends_and_does_not_take(story):
    story.act([order := story.issue("order")])
    story.see(order)
    story.act([invoice := story.issue("invoice")], [order], error=OSError)
    story.take(order, invoice)
    assert story.verdicts() == ["back after its acknowledgement"]


def test_an_acknowledged_message_comes_back(story):
    story.act([message := story.issue("m")])
    story.take(message)
    story.see(message)
    assert story.verdicts() == ["back after its acknowledgement"]


def test_a_message_overtakes_another_of_its_key(story):
    story.act([first := story.issue("m")])
    story.act([second := story.issue("m", follows=first)])
    story.see(first)
    story.take(second)
    story.act(acknowledges=[first])
    assert story.verdicts() == ["out of order"]
