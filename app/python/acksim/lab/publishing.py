"""What any publish of a run involves, whoever makes it: a number, a line in the journal, and maybe a lock."""

from contextvars import ContextVar

from .plan import Message
from .stage import Part
from .store import Store

RETRY_PAUSE = 0.05  # Between the tries of a publish, where the scenario states only how long they go on.

# The message whose execution, or whose failure, is being seen to.
parent: ContextVar[int | None] = ContextVar("parent", default=None)


class Ledger:
    """A job's first message gets the number that it has in the prediction, and so do its repeats."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.store = Store(part.stage.store)
        self._run = part.stage.run
        self._roots = {message.number: message for message in self._run.messages}

    def job_of(self, number: int) -> Message:
        return self._roots.get(number) or self._run.jobs[self.store.job_of(number)]

    def number(self, job: Message) -> int:
        predicted = self._run.numbers.get(job.job, [])
        return job.number or self.store.number_message(job.job, predicted, self._run.most_predicted)

    def admit(self, job: Message, number: int, task_id: str = "") -> bool:
        """Records a publish. False if the job's lock is held, so that it is dropped."""
        journal, lock = self.part.journal, self.part.stage.plan.tasks[job.task].lock
        journal.note("published", message=number, job=job.job, parent=parent.get(), task_id=task_id)
        if lock is None or lock.when_held != "drop_publish":
            return True
        if self.store.take_lock(job.lock_name, str(number), lock.expires):
            return True
        journal.note("lock_held", message=number, detail=lock.when_held)
        journal.note("fate", message=number, detail="dropped")
        return False
