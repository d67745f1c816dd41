"""The Celery application of a run, shared by its workers and its publisher."""

import math
from collections.abc import Callable
from typing import Any

import celery
from celery import exceptions
from kombu import Exchange, Queue

from . import sqs
from .plan import UNLOCK_TASK, Celery
from .publishing import RETRY_PAUSE
from .stage import Stage

CELERYS_EXCEPTIONS = {
    name: getattr(exceptions, name)
    for name in [
        "SoftTimeLimitExceeded",
        "TimeLimitExceeded",
        "WorkerLostError",
        "Terminated",
        "Reject",
        "Retry",
        "Ignore",
        "TaskPredicate",
        "CeleryError",
        "MaxRetriesExceededError",
    ]
}


def task_name(task: str) -> str:
    return f"lab.{task}"


def task_id(stage: Stage, message: int) -> str:
    return f"{stage.prefix}-message-{message}"


def make_app(stage: Stage, url: str, program: Celery) -> celery.Celery:
    """The scenario's settings, and names that keep the run apart from all else on the broker."""
    queues = [
        Queue(
            name,
            Exchange(name, type=stated.exchange_type, delivery_mode=2 if stated.publisher.persistent else 1),
            routing_key=name,
            durable=stated.durable,
            queue_arguments=stage.queue_arguments(queue),
        )
        for queue, stated in stage.plan.queues.items()
        for name in [stage.queue_names[queue]]
    ]
    publishing = next(iter(stage.plan.queues.values())).publisher
    app = celery.Celery("lab")
    app.conf.update(
        _retry_settings(publishing.retries_for) | program.settings,
        broker_url=url,
        result_backend=_backend_like(program.settings["result_backend"] or "", stage),
        task_queues=queues,
        task_default_queue=queues[0].name,
        control_exchange=f"{stage.prefix}-control",
        event_exchange=f"{stage.prefix}-events",
        event_queue_prefix=f"{stage.prefix}-events",
    )
    if stage.plan.broker.kind == "rabbitmq" and publishing.confirms:
        app.conf.broker_transport_options = {**app.conf.broker_transport_options, "confirm_publish": True}
    if stage.plan.broker.kind == "redis":
        keys = {
            key: f"{stage.prefix}-{key}" for key in ("unacked_key", "unacked_index_key", "unacked_mutex_key")
        }
        app.conf.broker_transport_options = {**app.conf.broker_transport_options, **keys}
    if stage.plan.broker.kind == "sqs":
        stated = app.conf.broker_transport_options
        app.conf.broker_transport_options = sqs.transport_options(stage, url, stated, task_name)
        sqs.give_message_groups(stage)
    return app


def _retry_settings(patience: float | None) -> dict[str, Any]:
    """For a scenario that says how long a publish tries, but not at which moments."""
    if patience is None:
        return {}
    policy = {
        "max_retries": None if patience == math.inf else round(patience / RETRY_PAUSE),
        "interval_start": RETRY_PAUSE,
        "interval_step": 0,
    }
    return {"task_publish_retry": patience > 0, "task_publish_retry_policy": policy}


def _backend_like(scheme: str, stage: Stage) -> str | None:
    """Files stand in for every store that workers share, unless a chord needs Redis's counter."""
    if scheme.startswith("disabled"):
        return None
    return scheme if scheme in ("rpc://", "cache+memory://") else _shared_backend(stage)


def _shared_backend(stage: Stage) -> str:
    return stage.results_url or stage.results.as_uri()


def _exception_named(path: str) -> type[BaseException] | None:
    """None for an exception of the task's own."""
    name = path.replace(":", ".").rpartition(".")[2]
    return {"Exception": Exception, "BaseException": BaseException, **CELERYS_EXCEPTIONS}.get(name)


def add_task(app: celery.Celery, stage: Stage, task: str, body: Callable[..., None], **more: Any) -> Any:
    options = dict(stage.plan.tasks[task].options)
    options["autoretry_for"] = tuple(
        _exception_named(name) or TaskError for name in options.get("autoretry_for", ())
    )
    exempt = filter(None, map(_exception_named, options.get("dont_autoretry_for", ())))
    options["dont_autoretry_for"] = (Quarantined, UnlistedError, *exempt)
    queue = stage.plan.tasks[task].retry_queue
    route = {"queue": stage.queue_names[queue]} if queue else {}
    options |= {"retry_route": route, "retry_kwargs": dict(route)}
    return app.task(body, name=task_name(task), bind=True, lazy=False, shared=False, **options, **more)


def unlock_task(app: celery.Celery, stage: Stage, **more: Any) -> Any:
    """Celery's own task that polls for a chord, with the scenario's options."""
    task = app.tasks[UNLOCK_TASK]
    options: dict[str, Any] = {**stage.plan.tasks[UNLOCK_TASK].options, "retry_route": {}, **more}
    for name, value in options.items():
        setattr(task, name, value)
    return task


class TaskError(Exception):
    """What a failure of kind `raise` raises."""


class UnlistedError(Exception):
    """The same with `autoretry = false`."""


class Quarantined(exceptions.Reject):  # type: ignore[misc]
    """What the guard of `quarantine_after` raises, past `autoretry_for`."""


def final_states(stage: Stage, task_ids: dict[int, str]) -> dict[int, str]:
    backend = celery.Celery("lab", backend=_shared_backend(stage), set_as_current=False).backend
    states = {}
    for message, its_id in task_ids.items():
        meta = backend.get_task_meta(its_id)
        cause = f" {type(meta['result']).__name__}" if meta["status"] == "FAILURE" else ""
        states[message] = meta["status"] + cause
    return states
