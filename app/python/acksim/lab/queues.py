"""A run's own queues on a broker: made, sampled and removed. Nothing else on the broker is touched."""

import base64
import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from importlib import metadata
from typing import Any, Protocol
from urllib.parse import urlsplit

from .errors import LabError
from .plan import Celery
from .servers import Server
from .sqs import REGION, endpoint_of
from .stage import Stage


@dataclass(frozen=True)
class Depths:
    ready: dict[str, int]
    unacked: dict[str, int] | None  # AMQP does not tell it; RabbitMQ's management API does.


class Queues(Protocol):
    def declare(self) -> None:
        """Also after the broker has been away."""

    def sample(self) -> Depths: ...

    def dead_letters(self) -> list[tuple[int, str]]:
        """Takes out the messages that are parked for good, each with the broker's reason."""

    def remove(self) -> None: ...


def queues_on(server: Server, stage: Stage) -> Queues:
    kinds: dict[str, Callable[[Server, Stage], Queues]] = {
        "rabbitmq": RabbitQueues,
        "redis": RedisQueues,
        "sqs": SqsQueues,
    }
    return kinds[stage.plan.broker.kind](server, stage)


@contextmanager
def broker_errors(server: Server) -> Iterator[None]:
    """Puts what the broker's client libraries raise into words for the user."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in (
            "pika",
            "redis",
            "kombu",
            "amqp",
            "socket",
            "ssl",
        ):
            raise
        address = urlsplit(server.url).netloc.rpartition("@")[2]
        raise LabError(
            server.masked(f"the broker at {address} failed or refused: {error!r}")
            + "\n  fix: see that it is running, and that the user may declare queues named acksim-*"
        ) from None


def open_channel(url: str) -> Any:
    """On a connection of its own, which may idle for any time."""
    import pika

    parameters = pika.URLParameters(url)
    parameters.heartbeat = 0
    return pika.BlockingConnection(parameters).channel()


def broker_version(server: Server) -> str:
    if server.url.startswith("sqs"):
        return f"emulated by moto {metadata.version('moto')}"
    if server.url.startswith("redis"):
        import redis

        with redis.Redis.from_url(server.url, socket_connect_timeout=10) as client:
            return str(client.info("server")["redis_version"])
    import pika

    with pika.BlockingConnection(pika.URLParameters(server.url)) as connection:
        return str(connection._impl.server_properties["version"])


class RabbitQueues:
    def __init__(self, server: Server, stage: Stage) -> None:
        self._server = server
        self._stage = stage
        self._channel: Any = None

    def declare(self) -> None:
        self._channel = open_channel(self._server.url)
        for queue, name in self._stage.queue_names.items():
            durable = self._stage.plan.queues[queue].durable
            self._channel.queue_declare(name, durable=durable, arguments=self._stage.queue_arguments(queue))
        if self._stage.plan.uses_celery and self._stage.plan.has_quorum_queue:
            self._declare_delays()

    def sample(self) -> Depths:
        names = self._stage.queue_names
        ready = {
            queue: self._channel.queue_declare(name, passive=True).method.message_count
            for queue, name in names.items()
        }
        return Depths(ready, self._unacked())

    def dead_letters(self) -> list[tuple[int, str]]:
        plan, found = self._stage.plan, []
        for queue, name in self._stage.queue_names.items():
            if queue in plan.consumed_queues or plan.queues[queue].dead_letter_queue is not None:
                continue
            while (got := self._channel.basic_get(name, auto_ack=True))[0] is not None:
                _, properties, body = got
                if deaths := (properties.headers or {}).get("x-death"):
                    args, kwargs, *_ = json.loads(body) if plan.uses_celery else ([body], {})
                    found.append((int(kwargs.get("number", args[0])), deaths[0]["reason"]))
        return found

    def remove(self) -> None:
        prefix, names = self._stage.prefix, self._stage.queue_names.values()
        if self._channel is None:
            return
        with closing(self._channel.connection) as connection:
            channel = connection.channel()
            for name in names:
                channel.queue_delete(name)
            if self._stage.plan.uses_celery:
                for name in (
                    *names,
                    f"{prefix}-events",
                    f"{prefix}-control.pidbox",
                    f"reply.{prefix}-control.pidbox",
                ):
                    channel.exchange_delete(name)

    def _declare_delays(self) -> None:
        """The first worker would take seconds over the 28 queues of Celery's delayed delivery."""
        from kombu import Connection

        with suppress(ImportError), Connection(self._server.url) as connection:  # Older releases have none.
            from kombu.transport.native_delayed_delivery import (
                declare_native_delayed_delivery_exchanges_and_queues,
            )

            declare_native_delayed_delivery_exchanges_and_queues(connection, "quorum")

    def _unacked(self) -> dict[str, int] | None:
        if self._server.management_url is None:
            return None
        address = urlsplit(self._server.management_url)
        login = base64.b64encode(f"{address.username}:{address.password}".encode()).decode()
        # Without statistics the API asks the queues themselves, and not a table that is seconds old.
        query = "disable_stats=true&enable_queue_totals=true"
        counts = {}
        with closing(HTTPConnection(str(address.hostname), address.port)) as http:
            for queue, name in self._stage.queue_names.items():
                http.request(
                    "GET", f"/api/queues/%2F/{name}?{query}", headers={"Authorization": f"Basic {login}"}
                )
                count = json.load(http.getresponse()).get("messages_unacknowledged")
                if count is None:  # RabbitMQ 3.10 gives no totals here.
                    return None
                counts[queue] = count
        return counts


class RedisQueues:
    """Reads the lists and the table of unacked messages as kombu lays them out."""

    def __init__(self, server: Server, stage: Stage) -> None:
        import redis

        self._stage = stage
        self._client = redis.Redis.from_url(server.url)
        program = next(iter(stage.plan.workers.values())).program
        assert isinstance(program, Celery)
        steps = program.settings["broker_transport_options"]["priority_steps"]
        self._suffixes = [f"\x06\x16{step}" if step else "" for step in steps]

    def declare(self) -> None:
        """A list needs no declaring."""
        self._client.connection_pool.disconnect()

    def sample(self) -> Depths:
        names = self._stage.queue_names
        pipeline = self._client.pipeline()
        for name in names.values():
            for suffix in self._suffixes:
                pipeline.llen(name + suffix)
        pipeline.hvals(f"{self._stage.prefix}-unacked_key")
        *lengths, entries = pipeline.execute()
        levels = len(self._suffixes)
        unacked = Counter(json.loads(entry)[2] for entry in entries)
        return Depths(
            {queue: sum(lengths[index * levels : (index + 1) * levels]) for index, queue in enumerate(names)},
            {queue: unacked[name] for queue, name in names.items()},
        )

    def dead_letters(self) -> list[tuple[int, str]]:
        return []

    def remove(self) -> None:
        with self._client as client:
            for key in client.scan_iter(f"*{self._stage.prefix}-*", count=1000):
                client.delete(key)


class SqsQueues:
    def __init__(self, server: Server, stage: Stage) -> None:
        import boto3

        address = urlsplit(server.url)
        self._stage = stage
        self._urls: dict[str, str] = {}
        self._client = boto3.Session(address.username, address.password, region_name=REGION).client(
            "sqs", endpoint_url=endpoint_of(server.url)
        )

    def declare(self) -> None:
        plan = self._stage.plan
        program = next(iter(plan.workers.values())).program
        assert isinstance(program, Celery)
        by_celery = program.settings["broker_transport_options"]["visibility_timeout"]
        for queue, name in self._stage.queue_names.items():
            stated = plan.queues[queue].attributes
            attributes = {
                "VisibilityTimeout": str(round(stated["VisibilityTimeout"] or by_celery)),
                "MessageRetentionPeriod": str(round(stated["MessageRetentionPeriod"])),
            } | ({"FifoQueue": "true"} if name.endswith(".fifo") else {})
            self._urls[queue] = self._client.create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]
        for queue, url in self._urls.items():
            if (target := plan.queues[queue].dead_letter_queue) is not None:
                policy = plan.queues[queue].attributes["RedrivePolicy"]
                policy = policy | {"deadLetterTargetArn": self._attributes(target)["QueueArn"]}
                self._client.set_queue_attributes(
                    QueueUrl=url, Attributes={"RedrivePolicy": json.dumps(policy)}
                )

    def sample(self) -> Depths:
        counts = {queue: self._attributes(queue) for queue in self._urls}
        return Depths(
            {queue: int(each["ApproximateNumberOfMessages"]) for queue, each in counts.items()},
            {queue: int(each["ApproximateNumberOfMessagesNotVisible"]) for queue, each in counts.items()},
        )

    def dead_letters(self) -> list[tuple[int, str]]:
        plan, found = self._stage.plan, []
        for queue in {each.dead_letter_queue for each in plan.queues.values()} - plan.consumed_queues:
            while queue and (got := self._client.receive_message(QueueUrl=self._urls[queue]).get("Messages")):
                self._client.delete_message(QueueUrl=self._urls[queue], ReceiptHandle=got[0]["ReceiptHandle"])
                args, kwargs, *_ = json.loads(
                    base64.b64decode(json.loads(base64.b64decode(got[0]["Body"]))["body"])
                )
                found.append((int(kwargs.get("number", args[0])), "delivery_limit"))
        return found

    def remove(self) -> None:
        for url in self._urls.values():
            self._client.delete_queue(QueueUrl=url)

    def _attributes(self, queue: str) -> dict[str, str]:
        return dict(
            self._client.get_queue_attributes(QueueUrl=self._urls[queue], AttributeNames=["All"])[
                "Attributes"
            ]
        )
