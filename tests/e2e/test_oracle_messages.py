"""Oracle's API: what a message carries."""

from oracle import succeeded


def test_a_message_goes_there_and_back(oracle):
    queue = oracle.add_destination()
    session = oracle.session()
    sent = session.send(queue, "hello", messageType="TEXT")
    assert oracle.backlog(queue) == 1
    received = session.consumer(queue).take()
    assert received.text == "hello"
    assert received.headers["X-OC-MESSAGE-ID"] == sent.headers["X-OC-MESSAGE-ID"]
    succeeded(oracle.delete(queue), 204)
