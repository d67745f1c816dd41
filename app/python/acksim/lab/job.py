"""The work of one execution, the same under a plain consumer and under Celery."""

import hashlib
import itertools
import math
import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import replace
from functools import partial

from .plan import UNLOCK_TASK, Failure, Point
from .publishing import Ledger, parent
from .stage import Part

# Hashing this much releases the interpreter's lock, so threads compete for the cores as processes do.
BURN_BLOCK = bytes(1 << 15)
# This little keeps it, as a Celery task's own Python code does.
LOCKED_BURN_BLOCK = bytes(1 << 10)

LOCK_LOOK_PERIOD = 0.1

running: ContextVar["Execution | None"] = ContextVar("running", default=None)


class JobError(Exception):
    """The job gave up: `kind` is raise, retry, requeue or reject."""

    def __init__(self, kind: str, countdown: float | None = None, autoretry: bool = True) -> None:
        super().__init__(kind, countdown)
        self.kind = kind
        self.countdown = countdown
        self.autoretry = autoretry


class QuarantineError(JobError):
    def __init__(self) -> None:
        super().__init__("reject")


class Jobs:
    """What the executions in one worker have in common."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.ledger = Ledger(part)
        self.store = self.ledger.store
        self.publish: Callable[[str], None]  # The worker's program sets it.
        self.slowdown = part.stage.plan.workers[part.name].slowdown
        self.burn_block = LOCKED_BURN_BLOCK if part.stage.plan.uses_celery else BURN_BLOCK
        self.cores = part.stage.cores()
        self.serial = itertools.count()
        self.leaked: list[bytes] = []
        self._points = {fault.point for fault in part.stage.plan.faults if fault.point}
        self.watched = {point.message for point in self._points}

    def reach(self, point: str, message: int, execution: int) -> None:
        """Waits here while the conductor carries out any fault that is due at this point."""
        if Point(message, execution, point) in self._points and self.part.ask(
            "point", message=message, execution=execution, point=point
        ):
            raise JobError("raise")

    def next_execution(self, message: int) -> int:
        return self.store.executions(message) + 1 if message in self.watched else 0

    def before_start(self, message: int, execution: int, acks_early: bool) -> None:
        if message in self.watched:
            self.reach("before_start", message, execution)
            if acks_early:
                self.reach("before_ack", message, execution)


class Execution:
    def __init__(self, jobs: Jobs, message: int, retries: int, redelivered: bool, task_id: str = "") -> None:
        self.has_published = False
        self.store_success: Callable[[], None] = lambda: None
        self._jobs = jobs
        self._journal = jobs.part.journal
        self._message = replace(jobs.ledger.job_of(message), number=message)
        self._task_id = task_id or str(message)
        self._task = jobs.part.stage.plan.tasks[self._message.task]
        self._retries = retries
        self._id = f"{os.getpid()}-{next(jobs.serial)}"
        # Counting is a write to the store, which would show beside a job of a millisecond.
        counted = self._task.failures or self._task.quarantine_after is not None or message in jobs.watched
        self._number = jobs.store.count_execution(message) if counted else 0
        self._began = self._journal.note(
            "started", execution=self._id, message=message, retries=retries, redelivered=redelivered
        )
        self._done = 0.0
        self._burning = False
        self._is_finished = False
        running.set(self)
        parent.set(message)

    def work(self) -> None:
        """Returns if the job succeeds; raises JobError or kills its process if not."""
        if self._task.quarantine_after is not None and self._number > self._task.quarantine_after:
            self._journal.note("quarantined", message=self._message.number)
            raise QuarantineError
        failure = self._failure()
        if self._jobs.part.stage.plan.has_backend_errors:
            is_down = failure is not None and failure.kind == "backend_error"
            self._jobs.store.set_backend_down(self._message.number, is_down)
            failure = None if is_down else failure
        end = self._message.duration if failure is None or failure.after is None else failure.after
        with ExitStack() as held:
            self._take_memory(held)
            if not self._take_lock(held):
                return
            for offset, step in self._steps(held, end):
                if failure is None or offset < end:
                    self._work_until(min(offset, end))
                    step()
            self._work_until(end)
            if failure is not None:
                self._fail(failure)

    def reach(self, point: str) -> None:
        self._jobs.reach(point, self._message.number, self._number)

    def finish(self, outcome: str) -> None:
        if not self._is_finished:
            self._is_finished = True
            self._journal.note("finished", execution=self._id, message=self._message.number, outcome=outcome)

    def release_publish_lock(self) -> None:
        """The task has succeeded, or failed for good."""
        if self._task.lock is not None and self._task.lock.when_held == "drop_publish":
            self._jobs.store.release_lock(self._message.lock_name, str(self._message.number))

    def _take_memory(self, held: ExitStack) -> None:
        """Written to, since pages of zeros are not resident."""
        memory = self._task.memory
        if self._jobs.part.stage.plan.uses_celery and (memory["leak"] or memory["footprint"]):
            self._jobs.leaked.append(b"x" * memory["leak"])
            held.callback([b"x" * memory["footprint"]].clear)

    def _take_lock(self, held: ExitStack) -> bool:
        """False if the job is to be skipped."""
        lock, store = self._task.lock, self._jobs.store
        if lock is None or lock.when_held == "drop_publish":
            return True
        take = partial(store.take_lock, self._message.lock_name, self._id, lock.expires)
        if not take():
            self._journal.note("lock_held", message=self._message.number, detail=lock.when_held)
            if lock.when_held == "skip":
                return False
            if lock.when_held == "retry":
                raise JobError("retry")
            while not take():
                time.sleep(LOCK_LOOK_PERIOD)
            self._began = time.monotonic()
        held.callback(store.release_lock, self._message.lock_name, self._id)
        return True

    def _call(self, jobs: list[str]) -> None:
        for job in jobs:
            self._jobs.publish(job)
        self._began = time.monotonic() - self._done

    def _failure(self) -> Failure | None:
        for failure, chances in zip(self._task.failures, self._message.chances, strict=True):
            if (
                (not failure.messages or self._message.number in failure.messages)
                and (failure.times is None or self._number <= failure.times)
                and (failure.while_retries_below is None or self._retries < failure.while_retries_below)
                and (not chances or chances[(self._number - 1) % len(chances)] == "1")
                and (
                    failure.during is None or failure.during[0] <= self._jobs.part.now() <= failure.during[1]
                )
            ):
                return failure
        return None

    def _steps(self, held: ExitStack, end: float) -> list[tuple[float, Callable[[], None]]]:
        """What happens on the way, in order. What waits for the end of the work is at infinity."""
        steps: list[tuple[float | None, Callable[[], None]]] = []
        if external := self._task.external:
            steps.append((external["at"], self._act_outside))
        if self._message.task != UNLOCK_TASK:
            steps.append((self._message.commit_at, self._commit))
        steps += [(call.at, partial(self._call, call.jobs)) for call in self._message.calls]
        if self._task.stores_success_at is not None:
            steps.append((self._task.stores_success_at, self.store_success))
        steps += [
            (self._message.duration * (1 - use["share"]), partial(self._acquire, use["resource"], held))
            for use in self._task.uses
        ]
        # Of those that wait for the end, the commit comes before the calls.
        return sorted(
            ((math.inf if at is None else at, step) for at, step in steps), key=lambda step: min(step[0], end)
        )

    def _work_until(self, offset: float) -> None:
        goal = offset * self._jobs.slowdown
        if self._burning:
            enough = time.thread_time() + goal - self._done
            while time.thread_time() < enough:
                hashlib.sha256(self._jobs.burn_block)
        elif (left := self._began + goal - time.monotonic()) > 0:
            time.sleep(left)
        self._done = goal

    def _acquire(self, resource: str, held: ExitStack) -> None:
        if resource in self._jobs.cores:
            held.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
            os.sched_setaffinity(0, self._jobs.cores[resource])
            self._burning = True
        else:
            held.enter_context(self._jobs.part.holding("lock", resource=resource))
            self._began = time.monotonic() - self._done

    def _act_outside(self) -> None:
        self._journal.note("external_effect", message=self._message.number)

    def _commit(self) -> None:
        self.reach("before_commit")
        key = self._task_id if self._message.key is None else f"{self._message.key} {self._message.task}"
        if not self._jobs.store.commit(self._id, key if self._task.unique_key else None):
            self._journal.note("duplicate_ignored", message=self._message.number)
        self.reach("after_commit")

    def _fail(self, failure: Failure) -> None:
        if failure.kind == "crash":
            self._journal.note("self_kill", message=self._message.number, detail="target=process")
            os.kill(os.getpid(), signal.SIGKILL)
        if failure.kind == "crash_worker":
            self._journal.note("self_kill", message=self._message.number, detail="target=group")
            os.killpg(0, signal.SIGKILL)  # Each worker is a process group of its own.
        countdown = (
            failure.countdown[min(self._retries, len(failure.countdown) - 1)] if failure.countdown else None
        )
        raise JobError(failure.kind, countdown, failure.autoretry)
