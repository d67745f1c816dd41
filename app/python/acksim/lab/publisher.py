"""Publishes each message of a run at its arrival."""

import time
from collections.abc import Callable

from .plan import Celery, Message
from .stage import Part

BODY_BYTES = 64


def plain_sender(part: Part) -> Callable[[Message], None]:
    import pika

    parameters = pika.URLParameters(part.url)
    parameters.heartbeat = 0
    channel = pika.BlockingConnection(parameters).channel()

    def send(message: Message) -> None:
        expiration = None if message.expires is None else str(round(message.expires * 1000))
        properties = pika.BasicProperties(delivery_mode=2, priority=message.priority, expiration=expiration)
        body = str(message.number).ljust(BODY_BYTES)
        channel.basic_publish("", part.stage.queue_names[message.queue], body, properties)

    return send


def celery_sender(part: Part, program: Celery) -> Callable[[Message], None]:
    from .celery_app import add_task, make_app, task_id

    def signature(task: object, message: int) -> None:
        """Celery checks the arguments against this; only workers run a task."""

    stage = part.stage
    app = make_app(stage, part.url, program)
    tasks = {task: add_task(app, stage, task, signature) for task in stage.plan.tasks}
    # Connecting and declaring now keeps their cost out of the first message's time.
    producer = app.producer_pool.acquire(block=True)
    for queue in app.amqp.queues.values():
        producer.maybe_declare(queue)
    _ = app.backend

    def send(message: Message) -> None:
        try:
            tasks[message.task].apply_async(
                (message.number,),
                task_id=task_id(message.number),
                queue=stage.queue_names[message.queue],
                priority=message.priority,
                countdown=message.countdown,
                expires=message.expires,
                producer=producer,
            )
        except ValueError as error:  # Celery refuses some countdowns; that is a result of the run.
            part.journal.note("publish_failed", message=message.number, detail=str(error))

    return send


def main() -> None:
    part = Part()
    program = next((worker.program for worker in part.stage.plan.workers.values()), None)
    send = celery_sender(part, program) if isinstance(program, Celery) else plain_sender(part)
    part.ask("boot")
    for message in part.stage.run.messages:
        if (left := message.arrival - part.now()) > 0:
            time.sleep(left)
        part.journal.note("published", message=message.number)
        send(message)
    part.ask("ready")
    time.sleep(1e9)  # Exiting would cost the CPU that the last messages need.


if __name__ == "__main__":
    main()
