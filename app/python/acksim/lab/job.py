"""The work of one execution, the same under a plain consumer and under Celery."""

import hashlib
import itertools
import math
import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack

from .plan import Failure, Message, Point
from .stage import Part
from .store import Store

# Hashing this much releases the interpreter's lock, so threads compete for the cores as processes do.
BURN_BLOCK = bytes(1 << 15)


class JobError(Exception):
    """The job gave up: `kind` is raise, retry, requeue or reject."""

    def __init__(self, kind: str, countdown: float | None = None) -> None:
        super().__init__(kind, countdown)
        self.kind = kind
        self.countdown = countdown


class QuarantineError(JobError):
    def __init__(self) -> None:
        super().__init__("reject")


class Jobs:
    """What the executions in one worker have in common."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.store = Store(part.stage.store)
        self.slowdown = part.stage.plan.workers[part.name].slowdown
        self.cores = part.stage.cores()
        self.serial = itertools.count()
        self._points = {fault.point for fault in part.stage.plan.faults if fault.point}
        self.watched = {point.message for point in self._points}

    def message(self, number: int) -> Message:
        return self.part.stage.run.messages[number - 1]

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
    def __init__(self, jobs: Jobs, message: int, retries: int, redelivered: bool) -> None:
        self._jobs = jobs
        self._journal = jobs.part.journal
        self._message = jobs.message(message)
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

    def work(self) -> None:
        """Returns if the job succeeds; raises JobError or kills its process if not."""
        if self._task.quarantine_after is not None and self._number > self._task.quarantine_after:
            self._journal.note("quarantined", message=self._message.number)
            raise QuarantineError
        failure = self._failure()
        end = self._message.duration if failure is None or failure.after is None else failure.after
        with ExitStack() as held:
            for offset, step in self._steps(held):
                if failure is None or offset < end:
                    self._work_until(min(offset, end))
                    step()
            self._work_until(end)
            if failure is not None:
                self._fail(failure)

    def reach(self, point: str) -> None:
        self._jobs.reach(point, self._message.number, self._number)

    def finish(self, outcome: str) -> None:
        self._journal.note("finished", execution=self._id, message=self._message.number, outcome=outcome)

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

    def _steps(self, held: ExitStack) -> list[tuple[float, Callable[[], None]]]:
        """What happens on the way, in order. What waits for the end of the work is at infinity."""
        steps: list[tuple[float | None, Callable[[], None]]] = []
        if external := self._task.external:
            steps.append((external["at"], self._act_outside))
        steps.append((self._message.commit_at, self._commit))
        if uses := self._task.uses:
            steps.append(
                (self._message.duration * (1 - uses["share"]), lambda: self._acquire(uses["resource"], held))
            )
        return sorted(
            ((math.inf if at is None else at, step) for at, step in steps), key=lambda step: step[0]
        )

    def _work_until(self, offset: float) -> None:
        goal = offset * self._jobs.slowdown
        if self._burning:
            enough = time.thread_time() + goal - self._done
            while time.thread_time() < enough:
                hashlib.sha256(BURN_BLOCK)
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
        if not self._jobs.store.commit(self._id, self._message.number if self._task.unique_key else None):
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
        raise JobError(failure.kind, countdown)
