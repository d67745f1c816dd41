"""A plain consumer on pika's blocking connection, as its tutorials write one."""

import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import pika
from pika.exceptions import AMQPError

from .job import Execution, JobError, Jobs, running
from .plan import Consumer
from .publisher import plain_sender
from .stage import Part


class Session:
    """One connection and its channel. A job that outlives them finishes, but cannot ack."""

    def __init__(self, jobs: Jobs, settings: Consumer, pool: ThreadPoolExecutor | None) -> None:
        self._jobs = jobs
        self._journal = jobs.part.journal
        self._settings = settings
        self._pool = pool
        self._unsettled: set[int] = set()
        self._executions: dict[int, tuple[int, int]] = {}  # By tag: the message, and which execution of it.
        self._owed: list[int] = []
        self._flush_timer: object | None = None
        parameters = pika.URLParameters(jobs.part.url)
        parameters.heartbeat = round(settings.heartbeat)
        self._connection = pika.BlockingConnection(parameters)
        self._channel = self._connection.channel()
        self._journal.note("channel_open")

    def subscribe(self) -> None:
        part, settings = self._jobs.part, self._settings
        self._channel.basic_qos(prefetch_count=settings.prefetch, global_qos=settings.global_qos)
        self._journal.note("subscribing")
        for queue in part.stage.plan.workers[part.name].queues:
            self._channel.basic_consume(
                part.stage.queue_names[queue],
                self._on_delivery,
                auto_ack=settings.ack == "auto",
                arguments={"x-priority": settings.consumer_priority} if settings.consumer_priority else None,
            )

    def serve(self) -> None:
        self._channel.start_consuming()

    def close(self) -> None:
        with suppress(AMQPError):
            self._connection.close()

    def _on_delivery(self, _channel: Any, method: Any, _properties: Any, body: bytes) -> None:
        self._unsettled.add(method.delivery_tag)
        delivery = partial(self._handle, method.delivery_tag, int(body), method.redelivered)
        if self._pool is None:
            delivery()
        else:
            self._journal.note("received", message=int(body))
            self._pool.submit(delivery).add_done_callback(lambda done: done.result())

    def _handle(self, tag: int, message: int, redelivered: bool) -> None:
        number = self._jobs.next_execution(message)
        if message in self._jobs.watched:
            self._executions[tag] = message, number
        self._jobs.before_start(message, number, self._settings.ack == "early")
        if self._settings.ack == "early":
            self._on_connection(partial(self._ack, tag))
        execution = Execution(self._jobs, message, 0, redelivered)
        settle = partial(self._ack, tag)
        try:
            execution.work()
            execution.release_publish_lock()
            if execution.has_published:
                execution.reach("after_publish")
            execution.finish("ok")
        except JobError as error:
            execution.finish("failed")
            if error.kind == "raise":  # The handler catches an exception and acks.
                execution.release_publish_lock()
            else:
                settle = partial(self._reject, tag, requeue=error.kind == "requeue")
        if self._settings.ack == "late":
            execution.reach("before_ack")
            self._on_connection(settle)

    def _on_connection(self, action: Callable[[], None]) -> None:
        if self._pool is None:
            action()
        else:
            with suppress(AMQPError):
                self._connection.add_callback_threadsafe(action)

    def _ack(self, tag: int) -> None:
        self._owed.append(tag)
        if len(self._owed) >= self._settings.ack_batch:
            self._flush()
        elif self._settings.ack_flush_after is not None and self._flush_timer is None:
            self._flush_timer = self._connection.call_later(self._settings.ack_flush_after, self._flush)

    def _flush(self) -> None:
        if self._flush_timer is not None:
            self._connection.remove_timeout(self._flush_timer)
            self._flush_timer = None
        owed, self._owed = self._owed, []
        self._unsettled.difference_update(owed)
        # One frame can stand for all only if it covers no other delivery, even one that pika still holds.
        part = self._jobs.part
        in_order = len(part.stage.plan.workers[part.name].queues) == 1
        if len(owed) > 1 and in_order and min(self._unsettled, default=float("inf")) > max(owed):
            self._channel.basic_ack(max(owed), multiple=True)
        else:
            for tag in owed:
                self._channel.basic_ack(tag)
        self._answered(owed)

    def _reject(self, tag: int, requeue: bool) -> None:
        self._unsettled.discard(tag)
        self._channel.basic_nack(tag, requeue=requeue)
        self._answered([tag])

    def _answered(self, tags: list[int]) -> None:
        for tag in tags:
            if tag in self._executions:
                self._jobs.reach("ack_in_flight", *self._executions.pop(tag))


def publisher_of(jobs: Jobs) -> Callable[[str], None]:
    """Each thread publishes on a connection of its own, which it opens when it first needs one."""
    own = threading.local()

    def publish(job: str) -> None:
        try:
            own.send = getattr(own, "send", None) or plain_sender(jobs.ledger)
            own.send(job)
        except AMQPError:
            own.send = None
            raise JobError("raise") from None
        if execution := running.get():
            execution.has_published = True

    return publish


def main() -> None:
    part = Part()
    worker = part.stage.plan.workers[part.name]
    settings = worker.program
    assert isinstance(settings, Consumer)
    jobs = Jobs(part)
    jobs.publish = publisher_of(jobs)
    pool = None if settings.blocking else ThreadPoolExecutor(worker.concurrency)
    part.ask("boot")
    first = True
    while True:
        session = None
        try:
            try:
                session = Session(jobs, settings, pool)
                if first:
                    part.ask("start")
                session.subscribe()
            finally:
                if first:
                    part.ask("ready")
                first = False
            session.serve()
            part.journal.note(
                "client_error", detail="the broker closed the channel or cancelled the consumer"
            )
        except AMQPError as error:
            part.journal.note("client_error", detail=repr(error)[:200])
        if session is not None:
            session.close()
        if settings.reconnect_after is None:
            signal.pause()
        time.sleep(settings.reconnect_after or 0)


if __name__ == "__main__":
    main()
