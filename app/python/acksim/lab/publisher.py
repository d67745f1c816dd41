"""Publishes each message of a run at its arrival."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

from .plan import UNLOCK_TASK, Celery, Consumer
from .publishing import Ledger
from .stage import Part

BODY_BYTES = 64
DELAY_QUEUE_LINGERS = 10_000  # Milliseconds. Then the broker deletes it.


class PlainChannel:
    """Publishes for plain consumers, with a delay in a header or through a queue that has it as its TTL."""

    def __init__(self, part: Part) -> None:
        import pika

        parameters = pika.URLParameters(part.url)
        parameters.heartbeat = 0
        self._stage = part.stage
        self._channel = pika.BlockingConnection(parameters).channel()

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
        properties = pika.BasicProperties(
            delivery_mode=2, priority=priority, expiration=expiration, headers=headers or None
        )
        self._channel.basic_publish("", name, str(number).ljust(BODY_BYTES), properties)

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


def celery_sender(ledger: Ledger, program: Celery) -> Callable[[str], None]:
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
    with app.producer_pool.acquire(block=True) as producer:
        for queue in app.amqp.queues.values():
            producer.maybe_declare(queue)
    _ = app.backend

    def send(path: str) -> None:
        try:
            canvas.publish(path)
        except ValueError as error:  # Celery refuses some countdowns; that is a result of the run.
            job = stage.run.jobs.get(path)
            part.journal.note("publish_failed", message=job and job.number, detail=str(error))

    return send


def main() -> None:
    part = Part()
    run, ledger = part.stage.run, Ledger(part)
    program = next((worker.program for worker in part.stage.plan.workers.values()), None)
    send = celery_sender(ledger, program) if isinstance(program, Celery) else plain_sender(ledger)
    due = [(message.arrival, message.job) for message in run.messages]
    due += [(each.arrival, path) for path, each in run.workflows.items() if each.arrival is not None]
    part.ask("boot")
    for arrival, path in sorted(due, key=lambda pair: pair[0]):
        if (left := arrival - part.now()) > 0:
            time.sleep(left)
        send(path)
    part.ask("ready")
    time.sleep(1e9)  # Exiting would cost the CPU that the last messages need.


if __name__ == "__main__":
    main()
