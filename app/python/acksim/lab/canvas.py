"""Celery's signatures for a run's jobs and workflows, and the numbering of their messages."""

from collections.abc import Callable
from typing import Any

import celery
from celery.canvas import Signature

from .celery_app import task_id, task_name
from .job import running
from .plan import UNLOCK_TASK, Message, WorkflowRun
from .publishing import Ledger


def number_of(args: Any, kwargs: Any) -> int:
    """Of the message with these arguments."""
    return int(kwargs["number"] if "number" in kwargs else args[0])


class Canvas:
    """A signature names a job. Its message has a number instead, which it gets as it is published."""

    def __init__(self, app: celery.Celery, ledger: Ledger) -> None:
        self._app = app
        self._ledger = ledger
        self._stage = ledger.part.stage
        self._jobs = self._stage.run.jobs
        for name in self._stage.plan.tasks:
            task = app.tasks[name if name == UNLOCK_TASK else task_name(name)]
            task.apply_async = self._numbered(task, name == UNLOCK_TASK)

    def publish(self, job: str, **options: Any) -> None:
        """A job or a run of a workflow."""
        run = self._stage.run.workflows.get(job)
        (self._signature(job) if run is None else self._workflow(run)).apply_async(**options)

    def _signature(self, job: str) -> Signature:
        return self._app.signature(task_name(self._jobs[job].task), args=(job,), immutable=True)

    def _workflow(self, run: WorkflowRun) -> Signature:
        steps: list[Signature] = []
        header = None
        for step in run.steps:
            signatures = [self._signature(job) for job in step.jobs]
            if step.is_group:
                header = celery.group(signatures, app=self._app)
            elif header is None:
                steps += signatures
            else:
                # A chord that fails calls the error links of its body, which is never published.
                body = signatures[0].set(link_error=self._signatures(self._jobs[step.jobs[0]].link_error))
                steps.append(celery.chord(header, body, app=self._app))
                header = None
        steps += [] if header is None else [header]
        return steps[0] if len(steps) == 1 else celery.chain(steps, app=self._app)

    def _signatures(self, jobs: list[str]) -> list[Signature]:
        return [self._signature(job) for job in jobs]

    def _numbered(self, task: celery.Task, polls: bool) -> Callable[..., Any]:
        apply_async = task.apply_async

        def numbered(args: Any = None, kwargs: Any = None, **options: Any) -> Any:
            if options.get("retries"):
                return apply_async(args, kwargs, **options)
            job = self._jobs[self._jobs[args[1].args[0]].poll or "" if polls else args[0]]
            number = self._ledger.number(job)
            options = {"task_id": task_id(self._stage, number), **options, **self._options(job)}
            if not self._ledger.admit(job, number, options["task_id"]):
                return task.AsyncResult(options["task_id"])
            if execution := running.get():
                execution.has_published = True
            args, kwargs = (args, {**kwargs, "number": number}) if polls else ((number,), kwargs)
            try:
                return apply_async(args, kwargs, **options)
            except Exception:
                self._ledger.part.journal.note("publish_refused", message=number)
                raise

        return numbered

    def _options(self, job: Message) -> dict[str, Any]:
        return {
            "queue": self._stage.queue_names[job.queue],
            "priority": job.priority,
            "countdown": job.countdown,
            "expires": job.expires,
            "link": self._signatures(job.link) or None,
            "link_error": self._signatures(job.link_error) or None,
        }
