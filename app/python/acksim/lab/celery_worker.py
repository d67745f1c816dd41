"""A Celery worker, started through Celery's own command line."""

import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from celery import bootsteps, signals, states
from celery.exceptions import Reject, Retry, SoftTimeLimitExceeded
from celery.worker.consumer import Consumer
from celery.worker.request import Request

from .backend_watch import watch_backend
from .canvas import Canvas, number_of
from .celery_app import Quarantined, TaskError, UnlistedError, add_task, make_app, unlock_task
from .job import Execution, JobError, Jobs, QuarantineError
from .plan import UNLOCK_TASK, Celery
from .stage import Part

GREENLET_ENDINGS = {"Timeout": "timeout", "GreenletExit": "killed"}


def run_job(task: Any, execution: Execution) -> None:
    execution.store_success = partial(task.update_state, state=states.SUCCESS)
    try:
        execution.work()
    except QuarantineError:
        raise Quarantined("quarantine", requeue=False) from None
    except JobError as error:
        if error.kind == "retry":
            raise task.retry(exc=TaskError("retry"), countdown=error.countdown, **task.retry_route) from None
        if error.kind == "raise":
            raise (TaskError if error.autoretry else UnlistedError)("raise") from None
        raise Reject(error.kind, requeue=error.kind == "requeue") from None


def record_executions(task: Any, jobs: Jobs) -> None:
    """Wraps the task from outside, where a retry that `autoretry_for` makes can be seen too."""
    run = task.run

    def recorded(*args: Any, **kwargs: Any) -> None:
        request = task.request
        redelivered = bool(request.delivery_info["redelivered"])
        execution = Execution(jobs, number_of(args, kwargs), request.retries, redelivered, request.id)
        try:
            if task.name == UNLOCK_TASK:
                run_job(task, execution)
                run(*args, **kwargs)
            else:
                run(execution)
        except Retry:
            execution.finish("retry")
            execution.reach("after_retry_publish")
            raise
        except Exception as error:
            execution.finish("timeout" if isinstance(error, SoftTimeLimitExceeded) else "failed")
            if not isinstance(error, Reject):
                execution.release_publish_lock()
            raise
        except BaseException as error:
            # A greenlet ends by an exception where a child would be killed.
            if outcome := GREENLET_ENDINGS.get(type(error).__name__):
                execution.finish(outcome)
            raise
        execution.release_publish_lock()
        # Otherwise it ends once its links are out and its result is stored; see `watch_backend`.
        if not jobs.part.stage.plan.has_ties:
            execution.finish("ok")

    task.run = recorded


def request_class(jobs: Jobs) -> type:
    """What the main process does with each message."""
    journal = jobs.part.journal

    class WatchedRequest(Request):  # type: ignore[misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            self.number = number_of(self.args, self.kwargs)
            redelivered = str(bool(self.delivery_info["redelivered"])).lower()
            retries = self.request_dict.get("retries", 0)
            journal.note(
                "received", message=self.number, detail=f"retries={retries} redelivered={redelivered}"
            )

        def acknowledge(self) -> None:
            # The note comes second: its write lets other threads run, and the loop could miss the ack.
            is_first, now = not self.acknowledged, time.monotonic()
            super().acknowledge()
            if is_first:
                journal.note("ack", time=now, message=self.number)

        def reject(self, requeue: bool = False) -> None:
            if not self.acknowledged:
                journal.note("reject", message=self.number, detail=f"requeue={str(requeue).lower()}")
            super().reject(requeue)

        def send_event(self, type: str, **fields: Any) -> None:
            if type == "task-succeeded" and fields["runtime"] is None:
                journal.note("deduplicated", message=self.number)
            super().send_event(type, **fields)

        def on_timeout(self, soft: bool, timeout: float) -> None:
            if not soft:
                journal.note("hard_limit", message=self.number, child=self.worker_pid)
            super().on_timeout(soft, timeout)

    return WatchedRequest


def watch_points(jobs: Jobs, pool: Any) -> None:
    """Stops the main process where it hands a message over, has its result, and has answered for it."""
    apply_async = pool.apply_async
    # At `before_start` a child has the message already, and runs it unless the fault ends that child too.
    ending_children = {
        (fault.point.message, fault.point.execution)
        for fault in jobs.part.stage.plan.faults
        if fault.point and fault.signal and (fault.signal == "KILL" or fault.target != "main")
    }

    def watched(target: Any, args: Any, callback: Any, accept_callback: Any, **options: Any) -> Any:
        message, acks_late = callback.__self__.number, callback.__self__.task.acks_late
        execution = jobs.next_execution(message)
        held_back = (message, execution) in ending_children

        def on_accepted(*child: Any) -> Any:
            if not held_back:
                jobs.before_start(message, execution, not acks_late)
            return accept_callback(*child)

        def on_result(*result: Any) -> Any:
            if acks_late and message in jobs.watched:
                jobs.reach("before_ack", message, jobs.store.executions(message))
            return callback(*result)

        def after_sending(answer: Callable[..., None], *arguments: Any, **keywords: Any) -> None:
            answer(*arguments, **keywords)
            jobs.reach("ack_in_flight", message, execution)

        if message in jobs.watched:
            delivery = callback.__self__.message
            delivery.ack = partial(after_sending, delivery.ack)
            delivery.reject = partial(after_sending, delivery.reject)
        if held_back:
            jobs.before_start(message, execution, not acks_late)
        return apply_async(target, args=args, callback=on_result, accept_callback=on_accepted, **options)

    pool.apply_async = watched


def count_memory_from(base: int) -> None:
    """The lab's worker is not the size of the scenario's, so a child's limit moves by the difference."""

    def move_limit(sender: Any, **_: Any) -> None:
        signals.worker_before_create_process.disconnect(move_limit)
        if sender._max_memory_per_child:
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            own = pages * resource.getpagesize() // 1024
            sender._max_memory_per_child = max(1, sender._max_memory_per_child + own - base // 1024)

    signals.worker_before_create_process.connect(move_limit, weak=False)


def main() -> None:
    part = Part()
    stage, worker = part.stage, part.stage.plan.workers[part.name]
    assert isinstance(worker.program, Celery)
    jobs = Jobs(part)
    app = make_app(stage, part.url, worker.program)
    for task in stage.plan.tasks.keys() - {UNLOCK_TASK}:
        record_executions(add_task(app, stage, task, run_job, Request=request_class(jobs)), jobs)
    if UNLOCK_TASK in stage.plan.tasks:
        record_executions(unlock_task(app, stage, Request=request_class(jobs)), jobs)
    jobs.publish = Canvas(app, jobs.ledger).publish
    if stage.plan.has_ties:
        watch_backend(app, jobs)

    class Boot(bootsteps.StartStopStep):  # type: ignore[misc]
        """Waits with the pool forked and no connection open; the rest of the boot is short and steady."""

        requires = ("celery.worker.components:Pool",)

        def start(self, controller: Any) -> None:
            part.ask("boot")
            if jobs.watched:
                watch_points(jobs, controller.pool)
            controller.consumer.reset_rate_limits()  # Their clocks would otherwise have run during the wait.
            signals.worker_process_init.connect(lambda **_: part.journal.note("child_up"), weak=False)

    class Start(bootsteps.StartStopStep):  # type: ignore[misc]
        """Waits for the scenario's moment before the first subscription."""

        requires = tuple(step for step in Consumer.Blueprint.default_steps if not step.endswith(":Evloop"))

        def start(self, consumer: Any) -> None:
            if consumer.restart_count == 0:
                part.ask("start")
                if heart := consumer.heart:  # Its beats wake the loop, and have to count from here.
                    heart.timer.cancel(heart.tref)
                    heart.tref = heart.timer.call_repeatedly(
                        heart.interval, heart._send, ("worker-heartbeat",)
                    )
            else:
                part.journal.note("reconnected")

    # The lab's own store is no part of a process's first task.
    signals.worker_process_init.connect(lambda **_: jobs.store.warm_up(), weak=False)
    if not worker.program.has_children:
        jobs.store.warm_up()
    app.steps["worker"].add(Boot)
    app.steps["consumer"].add(Start)
    signals.worker_ready.connect(lambda **_: part.ask("ready"), weak=False)
    count_memory_from(worker.program.memory["base"])
    limits = worker.program.pool_autoscale
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--hostname={stage.worker_names[part.name]}@{stage.prefix}",
            f"--pool={worker.program.pool}",
            f"--autoscale={limits['max']},{limits['min']}"
            if limits
            else f"--concurrency={worker.concurrency}",
            "--queues=" + ",".join(stage.queue_names[queue] for queue in worker.queues),
            *worker.program.flags,
        ]
    )


if __name__ == "__main__":
    main()
