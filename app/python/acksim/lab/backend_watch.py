"""Follows an execution through what Celery does after the task's own code, and makes its backend fail."""

from collections.abc import Callable
from typing import Any

import celery
from celery import signals, states

from .canvas import number_of
from .job import Jobs, running
from .publishing import parent


def watch_backend(app: celery.Celery, jobs: Jobs) -> None:
    """Each thread has a backend of its own, so this wraps their class."""
    plan, kind = jobs.part.stage.plan, type(app.backend)
    can_fail = plan.has_backend_errors and app.backend.persistent and app.conf.result_backend is not None

    def before(name: str) -> Callable[[Callable[..., None]], None]:
        def wrap(step: Callable[..., None]) -> None:
            method = getattr(kind, name)

            def wrapped(backend: Any, *args: Any, **options: Any) -> Any:
                step(*args, **options)
                return method(backend, *args, **options)

            setattr(kind, name, wrapped)

        return wrap

    def fail_if_down(request: Any) -> None:
        if can_fail and request and jobs.store.is_backend_down(number_of(request.args, request.kwargs)):
            raise ConnectionError("the result backend is down")

    @before("mark_as_done")
    def _done(*_: Any, **__: Any) -> None:
        if (execution := running.get()) and execution.has_published:
            execution.reach("after_publish")

    @before("store_result")
    def _store(*_: Any, request: Any = None, **__: Any) -> None:
        fail_if_down(request if request and request.hostname else None)

    @before("on_chord_part_return")
    def _count(request: Any, state: str, *_: Any, **__: Any) -> None:
        if plan.counts_chords:
            fail_if_down(request)
            if state == states.SUCCESS and (execution := running.get()):
                execution.reach("after_store")

    def name_parent(*_: Any, request: Any = None, **__: Any) -> None:
        if request is not None:
            parent.set(number_of(request.args, request.kwargs))

    before("mark_as_failure")(name_parent)
    before("mark_as_revoked")(name_parent)

    def finish(outcome: str) -> None:
        if execution := running.get():
            execution.finish(outcome)

    signals.task_success.connect(lambda **_: finish("ok"), weak=False)
    signals.task_internal_error.connect(lambda **_: finish("failed"), weak=False)
