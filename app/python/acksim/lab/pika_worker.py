"""A plain consumer on pika's blocking connection, as its tutorials write one."""

import os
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

from .job import JobError, Jobs, running
from .pika_library import Delivery, GracefulStop, Recovery
from .plan import Consumer
from .publisher import plain_sender
from .stage import Part

EXIT_PATIENCE = 0.1  # For the last answer, which a lost connection never sends.


class Session:
    """One connection and its channel. A job that outlives them finishes, but cannot ack."""

    def __init__(
        self,
        jobs: Jobs,
        settings: Consumer,
        pool: ThreadPoolExecutor | None,
        recovery: Recovery,
        stop: GracefulStop,
    ) -> None:
        self._recovery = recovery
        self._stop = stop
        self._queues = jobs.part.stage.plan.workers[jobs.part.name].queues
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
        for queue in self._queues if settings.poll is None else []:
            self._channel.basic_consume(
                part.stage.queue_names[queue],
                partial(self._on_delivery, queue),
                auto_ack=settings.ack == "auto",
                arguments={"x-priority": settings.consumer_priority} if settings.consumer_priority else None,
            )

    def serve(self) -> None:
        if self._settings.poll is None:
            self._channel.start_consuming()
        else:
            self._poll(self._settings.poll)
        while self._stop.has_begun and self._channel.is_open:
            self._connection.process_data_events(None)

    def close(self) -> None:
        with suppress(AMQPError):
            self._connection.close()

    def call_soon(self, action: Callable[[], None]) -> None:
        self._connection.add_callback_threadsafe(action)

    def cancel(self) -> None:
        self._channel.stop_consuming()

    def exit(self, code: int) -> None:
        with suppress(AMQPError):
            self._flush()
        self.close()
        os._exit(code)

    def _poll(self, sleep: float) -> None:
        names = self._jobs.part.stage.queue_names
        while not self._stop.has_begun:
            looks = ((queue, *self._channel.basic_get(names[queue])) for queue in self._queues)
            queue, method, properties, body = next((each for each in looks if each[1]), ("", None, None, b""))
            if method is None:
                self._connection.sleep(sleep)
                continue
            self._on_delivery(queue, self._channel, method, properties, body)
            while self._unsettled and self._channel.is_open:
                self._connection.process_data_events(None)

    def _on_delivery(self, queue: str, _channel: Any, method: Any, properties: Any, body: bytes) -> None:
        self._unsettled.add(method.delivery_tag)
        headers = properties.headers or {}
        delivery = Delivery(
            method.delivery_tag, queue, int(body), method.redelivered, headers.get("retries", 0)
        )
        if self._pool is not None:
            self._journal.note("received", message=delivery.message)
        if (left := headers.get("due", 0) / 1e6 - time.monotonic()) > 0:
            self._connection.call_later(left, partial(self._admit, delivery))
        else:
            self._admit(delivery)

    def _admit(self, delivery: Delivery) -> None:
        if not self._stop.starts_jobs:
            return
        if delivery.redelivered and self._settings.redelivery_fails:
            self._journal.note("redelivery_failed", message=delivery.message)
            self._answer(delivery.tag, self._recovery.after_failure(delivery))
            return
        self._stop.count(1)
        if self._pool is None:
            self._handle(delivery)
        else:
            self._pool.submit(self._handle, delivery).add_done_callback(lambda done: done.result())

    def _handle(self, delivery: Delivery) -> None:
        try:
            if self._stop.starts_jobs:
                self._run(delivery)
        finally:
            self._stop.count(-1)

    def _run(self, delivery: Delivery) -> None:
        tag, message = delivery.tag, delivery.message
        number = self._jobs.next_execution(message)
        if message in self._jobs.watched:
            self._executions[tag] = message, number
        self._jobs.before_start(message, number, self._settings.ack == "early")
        if self._settings.ack == "early":
            self._on_connection(partial(self._ack, tag))
        retries = delivery.retries
        execution, answer, exits = self._recovery.run(delivery)
        if self._settings.ack == "late":
            if message in self._jobs.watched:
                self._executions[tag] = message, number + delivery.retries - retries
            execution.reach("before_ack")
            self._on_connection(partial(self._answer, tag, answer))
        if exits:
            self._on_connection(partial(self.exit, 1))
            time.sleep(EXIT_PATIENCE)
            os._exit(1)

    def _answer(self, tag: int, answer: str) -> None:
        if answer == "ack":
            self._ack(tag)
        else:
            self._reject(tag, requeue=answer == "requeue")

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
        in_order = len(self._queues) == 1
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
    recovery, stop = Recovery(jobs, settings), GracefulStop(settings)
    part.ask("boot")
    first = True
    while True:
        session = None
        try:
            try:
                session = stop.session = Session(jobs, settings, pool, recovery, stop)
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
        time.sleep(settings.reconnect_after or 0)
        while settings.reconnect_after is None or stop.has_begun:
            signal.pause()


if __name__ == "__main__":
    main()
