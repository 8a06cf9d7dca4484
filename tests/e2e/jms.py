"""Apache Qpid JMS, in one JVM whose objects the tests call through Py4J."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pytest
from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
from py4j.protocol import Py4JJavaError

from harness import PATIENCE_SECONDS, ROOT, Client, Server, wait_until
from native import PATIENCE_MS, Queue

CLASSPATH = os.pathsep.join([f"{ROOT}/build/java/classes", f"{ROOT}/build/java/lib/*"])
# These programs are short, so starting quickly matters more than running quickly.
JAVA_OPTIONS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m"]

TRANSACTED, AUTO, CLIENT, DUPS_OK = range(4)
NON_PERSISTENT, PERSISTENT = 1, 2

DEFAULT_PREFETCH = 1000
at_each_prefetch = pytest.mark.parametrize("prefetch", [0, DEFAULT_PREFETCH])

Java = Any


class Jvm:
    def __init__(self, directory: Path) -> None:
        logging = f"-Dorg.slf4j.simpleLogger.logFile={directory}/java.log"
        port, token, self._process = launch_gateway(
            classpath=CLASSPATH,
            javaopts=[*JAVA_OPTIONS, logging],
            die_on_exit=True,
            enable_auth=True,
            return_proc=True,
        )
        self._gateway = JavaGateway(
            gateway_parameters=GatewayParameters(
                port=port, auth_token=token, read_timeout=PATIENCE_SECONDS
            )
        )
        self.classes = self._gateway.jvm

    def close(self) -> None:
        self._gateway.close()
        self._process.kill()
        self._process.wait()


@contextmanager
def throws(exception: str, naming: str = "") -> Iterator[None]:
    """Expects a Java exception of exactly the class with that simple name."""
    with pytest.raises(Py4JJavaError) as caught:
        yield
    thrown = caught.value.java_exception
    assert thrown.getClass().getSimpleName() == exception, thrown.toString()
    assert naming in thrown.getMessage()


class Jms:
    """Makes connections to one server."""

    def __init__(self, jvm: Jvm, server: Server, prefetch: int = DEFAULT_PREFETCH) -> None:
        self.java = jvm.classes
        self.server = server
        self.prefetch = prefetch
        self._connections: list[Java] = []

    def factory(self, user: Client | None = None, url: str = "", **options: object) -> Java:
        """Each option is one of the client's, without its "jms."."""
        options = {"prefetchPolicy.all": self.prefetch, **options}
        query = urlencode({f"jms.{name}": value for name, value in options.items()})
        url = url or self.server.amqp_url
        return self.java.org.apache.qpid.jms.JmsConnectionFactory(
            *(user or self.server.admin).auth, f"{url}{'&' if '?' in url else '?'}{query}"
        )

    def connect(self, **options: Any) -> Java:
        connection = self.factory(**options).createConnection()
        self._connections.append(connection)
        connection.start()
        return connection

    def session(self, mode: int = AUTO, **options: Any) -> "Session":
        """On a connection of its own."""
        return Session(self.connect(**options), mode)

    def body(self, message: Java) -> list[str]:
        return list(self.java.Contents.body(message))

    def properties(self, message: Java) -> list[str]:
        return list(self.java.Contents.properties(message))

    def close(self) -> None:
        for connection in self._connections:
            connection.close()


class Session:
    """A JMS session, with shorthands that also take a Queue for a destination."""

    def __init__(self, connection: Java, mode: int = AUTO) -> None:
        self.connection = connection
        self._session = connection.createSession(mode)

    def __getattr__(self, name: str) -> Java:
        return getattr(self._session, name)

    def destination(self, place: Queue | Java) -> Java:
        return self.createQueue(place.name) if isinstance(place, Queue) else place

    def producer(self, to: Queue | Java) -> Java:
        return self.createProducer(self.destination(to))

    def consumer(self, source: Queue | Java, selector: str | None = None) -> Java:
        return self.createConsumer(self.destination(source), selector)

    def text(self, text: str, **properties: object) -> Java:
        message = self.createTextMessage(text)
        for name, value in properties.items():
            message.setObjectProperty(name, value)
        return message

    def send(self, to: Queue | Java, *messages: str | Java) -> None:
        producer = self.producer(to)
        for message in messages:
            producer.send(self.text(message) if isinstance(message, str) else message)
        producer.close()


def take(consumer: Java) -> Java:
    """Waits for a message that is sure to come."""
    message = consumer.receive(PATIENCE_MS)
    assert message is not None
    return message


def texts(consumer: Java, count: int) -> list[str]:
    return [take(consumer).getText() for _ in range(count)]


def counted(consumer: Java, count: int) -> list[tuple[str, int]]:
    """The next texts, each with its delivery count."""
    messages = [take(consumer) for _ in range(count)]
    return [(each.getText(), each.getIntProperty("JMSXDeliveryCount")) for each in messages]


def rest(consumer: Java) -> list[str]:
    """The texts that are there now. When it has none, the client asks the broker."""
    return [message.getText() for message in iter(consumer.receiveNoWait, None)]


def await_counts(queue: Queue, **counts: int) -> None:
    """An acknowledgement is not confirmed, so its effect has to be waited for."""
    wait_until(lambda: counts.items() <= queue.info().items(), PATIENCE_MS / 1000)
