"""What client libraries add to a plain consumer: retries, error queues, time limits and graceful stops."""

import math
import os
import random
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pika.exceptions import AMQPError

from .job import Execution, JobError, Jobs
from .plan import Consumer
from .publisher import PlainChannel


@dataclass
class Delivery:
    tag: int
    queue: str
    message: int
    redelivered: bool
    retries: int  # In the process and through the broker together.


class LimitedExecution(Execution):
    """Python cannot interrupt a thread, so the work watches the limit itself."""

    limit = math.inf

    def _work_until(self, offset: float) -> None:
        last = self.limit / self._jobs.slowdown
        super()._work_until(min(offset, last))
        if offset > last:
            raise JobError("timeout")


class Recovery:
    def __init__(self, jobs: Jobs, settings: Consumer) -> None:
        self._jobs = jobs
        self._settings = settings
        self._round = settings.immediate_retries + 1
        self._most = self._round * (settings.max_retries + 1) - 1
        self._turn = threading.Lock()
        # Opened ahead, so that the first retry does not pay for a connection.
        self._channel = PlainChannel(jobs.part) if settings.max_retries or settings.error_queue else None

    def run(self, delivery: Delivery) -> tuple[Execution, str, bool]:
        """Gives the last execution, the answer, and whether the process is to exit after that."""
        settings = self._settings
        while True:
            execution = LimitedExecution(self._jobs, delivery.message, delivery.retries, delivery.redelivered)
            execution.limit = settings.time_limit or math.inf
            try:
                execution.work()
                execution.release_publish_lock()
                if execution.has_published:
                    execution.reach("after_publish")
                execution.finish("ok")
                return execution, "ack", False
            except JobError as error:
                kind = error.kind
            if kind in ("requeue", "reject"):
                execution.finish("failed")
                return execution, kind, False
            exits = kind == "timeout" and settings.time_limit_exits
            if exits and self._most > 0:
                os._exit(1)
            if delivery.retries >= self._most:
                execution.finish("timeout" if kind == "timeout" else "failed")
                execution.release_publish_lock()
                return execution, self.after_failure(delivery), exits
            if delivery.retries % self._round == settings.immediate_retries:
                execution.finish("retry")
                return execution, self.after_failure(delivery), False
            time.sleep(settings.immediate_retry_delay)
            execution.finish("retry")
            delivery.retries += 1
            number = self._jobs.next_execution(delivery.message)
            self._jobs.before_start(delivery.message, number, False)

    def after_failure(self, delivery: Delivery) -> str:
        """Publishes a retry, or gives up. Returns the answer."""
        settings = self._settings
        try:
            if delivery.retries < self._most:
                self._publish(delivery, delivery.queue, self._delay(delivery.retries // self._round))
                return "reject" if settings.reject_retried else "ack"
            if settings.error_queue is not None:
                self._publish(delivery, settings.error_queue, None)
        except AMQPError:
            return "requeue"
        return settings.on_exception

    def _delay(self, index: int) -> float:
        settings = self._settings
        stated = settings.retry_delay or [0.0]
        delay = stated[min(index, len(stated) - 1)] * settings.retry_backoff ** max(
            0, index + 1 - len(stated)
        )
        delay *= random.uniform(*settings.retry_jitter or (1, 1))
        return delay if settings.retry_delay_max is None else min(delay, settings.retry_delay_max)

    def _publish(self, delivery: Delivery, queue: str, delay: float | None) -> None:
        """On a connection of its own. A copy with no delay is for the error queue."""
        part = self._jobs.part
        job = self._jobs.ledger.job_of(delivery.message)
        expires = None
        if job.expires is not None and delay is not None:
            expires = max(0.0, job.arrival + job.expires - part.now())
        copy = delivery.message, queue, job.priority, expires, delay, delivery.retries + 1
        with self._turn:
            if self._channel is None or not self._channel.is_open():
                self._channel = PlainChannel(part)
            self._channel.publish(*copy)


class GracefulStop:
    """At TERM a thread of its own waits for the jobs in hand, and then has the connection closed."""

    def __init__(self, settings: Consumer) -> None:
        self.has_begun = False
        self.session: Any = None
        self._settings = settings
        self._in_hand = 0
        self._change = threading.Condition()
        if settings.on_term != "die":
            signal.signal(signal.SIGTERM, self._on_term)

    @property
    def starts_jobs(self) -> bool:
        return not self.has_begun or self._settings.on_term == "drain"

    @property
    def is_idle(self) -> bool:
        return self._in_hand == 0

    def count(self, change: int) -> None:
        with self._change:
            self._in_hand += change
            self._change.notify_all()

    def _on_term(self, *_: object) -> None:
        if not self.has_begun:
            self.has_begun = True
            threading.Thread(target=self._stop, daemon=True).start()

    def _stop(self) -> None:
        if self._settings.cancel_on_term:
            self._tell(lambda: self.session.cancel())
        with self._change:
            is_idle = self._change.wait_for(lambda: self.is_idle, self._settings.shutdown_timeout)
        if not is_idle or not self._tell(lambda: self.session.exit(0)):
            os._exit(0)

    def _tell(self, action: Callable[[], None]) -> bool:
        with suppress(AMQPError):
            if self.session is not None:
                self.session.call_soon(action)
                return True
        return False
