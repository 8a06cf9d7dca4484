import os
import sys

from proton import Message
from proton.utils import BlockingConnection

connection = BlockingConnection(
    sys.argv[1], user="admin", password=os.environ["HOLDFAST_PASSWORD"], allow_insecure_mechs=True
)
connection.create_sender("orders").send(Message("order 4711", durable=True))

receiver = connection.create_receiver("orders")
print(receiver.receive().body)
receiver.accept()
connection.close()
