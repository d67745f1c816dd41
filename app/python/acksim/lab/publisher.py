"""Publishes each message of a run at its arrival."""

import time
from collections.abc import Callable

from .plan import UNLOCK_TASK, Celery
from .publishing import Ledger
from .stage import Part

BODY_BYTES = 64


def plain_sender(ledger: Ledger) -> Callable[[str], None]:
    import pika

    part = ledger.part
    parameters = pika.URLParameters(part.url)
    parameters.heartbeat = 0
    channel = pika.BlockingConnection(parameters).channel()

    def send(path: str) -> None:
        job = part.stage.run.jobs[path]
        if not ledger.admit(job, number := ledger.number(job)):
            return
        expiration = None if job.expires is None else str(round(job.expires * 1000))
        properties = pika.BasicProperties(delivery_mode=2, priority=job.priority, expiration=expiration)
        channel.basic_publish(
            "", part.stage.queue_names[job.queue], str(number).ljust(BODY_BYTES), properties
        )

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
