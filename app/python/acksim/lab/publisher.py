"""Publishes each message of a run at its arrival."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import groupby
from operator import itemgetter
from queue import Empty, LifoQueue
from typing import Any

from .plan import UNLOCK_TASK, Celery, Consumer
from .publishing import RETRY_PAUSE, Ledger
from .queues import open_channel
from .stage import Part

BODY_BYTES = 64
MOST_CALLERS = 64
DELAY_QUEUE_LINGERS = 10_000  # Milliseconds. Then the broker deletes it.


class PlainChannel:
    """Publishes for plain consumers, with a delay in a header or through a queue that has it as its TTL."""

    def __init__(self, part: Part) -> None:
        self._stage = part.stage
        self._channel = open_channel(part.url)
        self._confirmed = None  # A second channel, for the queues that ask for confirms.
        if any(queue.publisher.confirms for queue in self._stage.plan.queues.values()):
            self._confirmed = self._channel.connection.channel()
            self._confirmed.confirm_delivery()

    def is_open(self) -> bool:
        """It learns of a cut only when it reads."""
        from pika.exceptions import AMQPError

        with suppress(AMQPError):
            if self._channel.is_open:
                self._channel.connection.process_data_events(0)
        return bool(self._channel.is_open)

    def publish(
        self,
        number: int,
        queue: str,
        priority: int | None,
        expires: float | None,
        delay: float | None,
        retries: int = 0,
    ) -> None:
        import pika

        name = self._stage.queue_names[queue]
        headers = {"retries": retries} if retries else {}
        takers = (worker.program for worker in self._stage.plan.workers.values() if queue in worker.queues)
        taker = next(takers, None)
        if delay and isinstance(taker, Consumer) and taker.delays == "broker":
            name, expires = self._delay_queue(name, math.ceil(delay * 1000)), None
        elif delay:
            headers["due"] = round((time.monotonic() + delay) * 1e6)  # All processes share this clock.
        expiration = None if expires is None else str(round(expires * 1000))
        publishing = self._stage.plan.queues[queue].publisher
        properties = pika.BasicProperties(
            delivery_mode=2 if publishing.persistent else 1,
            priority=priority,
            expiration=expiration,
            headers=headers or None,
        )
        channel = self._confirmed if publishing.confirms and self._confirmed else self._channel
        with suppress(pika.exceptions.NackError):  # The queue is full, which the run goes to show.
            channel.basic_publish("", name, str(number).ljust(BODY_BYTES), properties)

    def _delay_queue(self, target: str, milliseconds: int) -> str:
        name = f"{target}-delay-{milliseconds}"
        arguments = {
            "x-message-ttl": milliseconds,
            "x-expires": milliseconds + DELAY_QUEUE_LINGERS,
            "x-dead-letter-exchange": "",
            "x-dead-letter-routing-key": target,
        }
        self._channel.queue_declare(name, durable=True, arguments=arguments)
        return name


def plain_sender(ledger: Ledger) -> Callable[[str], None]:
    channel = PlainChannel(ledger.part)

    def send(path: str) -> None:
        job = ledger.part.stage.run.jobs[path]
        if ledger.admit(job, number := ledger.number(job)):
            channel.publish(number, job.queue, job.priority, job.expires, job.countdown)

    return send


def patient_plain_sender(ledger: Ledger) -> Callable[[str], None]:
    """For a broker that fails. Each caller takes an idle connection or opens one, and tries for a while."""
    from pika.exceptions import AMQPError

    part = ledger.part
    idle: LifoQueue[PlainChannel] = LifoQueue()
    idle.put(PlainChannel(part))

    def take() -> PlainChannel:
        with suppress(Empty):
            while True:
                if (channel := idle.get_nowait()).is_open():
                    return channel
        return PlainChannel(part)

    def send(path: str) -> None:
        job = part.stage.run.jobs[path]
        if not ledger.admit(job, number := ledger.number(job)):
            return
        deadline = time.monotonic() + (part.stage.plan.queues[job.queue].publisher.retries_for or 0)
        while True:
            try:
                (channel := take()).publish(number, job.queue, job.priority, job.expires, job.countdown)
                idle.put(channel)
                return
            except AMQPError as error:
                if time.monotonic() >= deadline:
                    _note_failure(part, number, error)
                    return
                time.sleep(RETRY_PAUSE)

    return send


def _note_failure(part: Part, message: int | None, error: Exception) -> None:
    part.journal.note("publish_failed", message=message, detail=str(error)[:200] or type(error).__name__)


def _rehearse(app: Any) -> None:
    """A process's first publish imports and sets up much, which a service's publishers did long ago."""
    import celery

    with app.connection_for_write("memory://") as nowhere:
        app.send_task("rehearsal", (0,), connection=nowhere, ignore_result=True, declare=[])
    celery.chain(app.signature("rehearsal"), app.signature("rehearsal"), app=app).freeze()


def celery_sender(ledger: Ledger, program: Celery) -> Callable[[str], None]:
    from kombu.exceptions import OperationalError

    from .canvas import Canvas
    from .celery_app import add_task, make_app

    def signature(task: object, message: int) -> None:
        """Celery checks the arguments against this; only workers run a task."""

    part, stage = ledger.part, ledger.part.stage
    app = make_app(stage, part.url, program)
    for task in stage.plan.tasks.keys() - {UNLOCK_TASK}:
        add_task(app, stage, task, signature)
    canvas = Canvas(app, ledger)
    # Connecting and declaring now keeps their cost out of the first message's time.
    # A caller without a connection would also give up after 4 s, whatever its policy.
    callers = len(stage.run.messages) + len(stage.run.workflows) if stage.plan.strikes_broker else 1
    app.conf.broker_pool_limit = MOST_CALLERS
    with ExitStack() as held:
        for _ in range(min(max(callers, 1), MOST_CALLERS)):
            producer = held.enter_context(app.producer_pool.acquire(block=True))
            for queue in app.amqp.queues.values():
                producer.maybe_declare(queue)
        outage = (
            (OperationalError, *producer.connection.connection_errors) if stage.plan.strikes_broker else ()
        )
    _ = app.backend
    ledger.store.warm_up()
    _rehearse(app)

    def send(path: str) -> None:
        try:
            canvas.publish(path)
        except (ValueError, *outage) as error:  # Celery refuses some countdowns; that is a result of the run.
            job = stage.run.jobs.get(path)
            _note_failure(part, job.number if job else None, error)

    return send


def main() -> None:
    part = Part()
    plan, run, ledger = part.stage.plan, part.stage.run, Ledger(part)
    program = next((worker.program for worker in plan.workers.values()), None)
    if isinstance(program, Celery):
        send = celery_sender(ledger, program)
    else:
        send = patient_plain_sender(ledger) if plan.strikes_broker else plain_sender(ledger)
    due = [(message.arrival, message.job) for message in run.messages]
    due += [(each.arrival, path) for path, each in run.workflows.items() if each.arrival is not None]
    part.ask("boot")
    # Where a publish can hang, each moment's messages get a caller of their own, as web requests have.
    with ThreadPoolExecutor(MOST_CALLERS) as callers:
        calls = []
        for arrival, group in groupby(sorted(due, key=itemgetter(0)), itemgetter(0)):
            if (left := arrival - part.now()) > 0:
                time.sleep(left)
            sending = map(send, [path for _, path in group])
            if plan.strikes_broker:
                calls.append(callers.submit(list, sending))
            else:
                list(sending)
    for call in calls:
        call.result()
    part.ask("ready")
    time.sleep(1e9)  # Exiting would cost the CPU that the last messages need.


if __name__ == "__main__":
    main()
