"""The Celery application of a run, shared by its workers and its publisher."""

from collections.abc import Callable
from typing import Any

import celery
from kombu import Exchange, Queue

from .plan import Celery
from .stage import Stage


def task_name(task: str) -> str:
    return f"lab.{task}"


def task_id(message: int) -> str:
    return f"message-{message}"


def make_app(stage: Stage, url: str, program: Celery) -> celery.Celery:
    """The scenario's settings, and names that keep the run apart from all else on the broker."""
    queues = [
        Queue(
            name,
            Exchange(name, type=stage.plan.queues[queue].exchange_type),
            routing_key=name,
            queue_arguments=stage.queue_arguments(queue),
        )
        for queue, name in stage.queue_names.items()
    ]
    app = celery.Celery("lab")
    app.conf.update(
        program.settings,
        broker_url=url,
        broker_connection_retry_on_startup=True,
        result_backend=stage.results.as_uri(),
        task_queues=queues,
        task_default_queue=queues[0].name,
        control_exchange=f"{stage.prefix}-control",
        event_exchange=f"{stage.prefix}-events",
        event_queue_prefix=f"{stage.prefix}-events",
    )
    if stage.plan.broker.kind != "redis":
        app.conf.broker_transport_options = {}
    else:
        keys = {
            key: f"{stage.prefix}-{key}" for key in ("unacked_key", "unacked_index_key", "unacked_mutex_key")
        }
        app.conf.broker_transport_options = {**app.conf.broker_transport_options, **keys}
    return app


def add_task(app: celery.Celery, stage: Stage, task: str, body: Callable[..., None], **more: Any) -> Any:
    options = dict(stage.plan.tasks[task].options)
    if options.pop("autoretry_for", None):
        options["autoretry_for"] = (TaskError,)
    return app.task(body, name=task_name(task), bind=True, lazy=False, shared=False, **options, **more)


class TaskError(Exception):
    """What a failure of kind `raise` raises."""


def final_states(stage: Stage, messages: list[int]) -> dict[int, str]:
    backend = celery.Celery("lab", backend=stage.results.as_uri(), set_as_current=False).backend
    states = {}
    for message in messages:
        meta = backend.get_task_meta(task_id(message))
        cause = f" {type(meta['result']).__name__}" if meta["status"] == "FAILURE" else ""
        states[message] = meta["status"] + cause
    return states
