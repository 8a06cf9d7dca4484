from proton import Message
from proton.utils import BlockingConnection


def test_a_message_goes_there_and_back(server, queue):
    connection = BlockingConnection(
        server.amqp_url, user="admin", password=server.password, timeout=60
    )
    connection.create_sender(queue).send(Message("hello"))
    receiver = connection.create_receiver(queue)
    assert receiver.receive().body == "hello"
    receiver.accept()
    connection.close()
