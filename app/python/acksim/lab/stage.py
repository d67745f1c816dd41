"""What the processes of one run share: the plan, the names on the broker, and a folder."""

import json
import math
import os
import pickle
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .journal import Journal
from .plan import Plan, Run

URL_VARIABLE = "ACKSIM_LAB_URL"


@dataclass(frozen=True)
class Stage:
    plan: Plan
    run: Run
    prefix: str  # Of every name that the run makes on the broker.
    folder: Path
    results_url: str | None = None  # Of a Redis, for a run whose chords need its counter.

    @property
    def journal(self) -> Path:
        return self.folder / "journal.jsonl"

    @property
    def store(self) -> Path:
        return self.folder / "store.sqlite"

    @property
    def results(self) -> Path:
        return self.folder / "results"

    @property
    def control(self) -> Path:
        return self.folder / "control"

    @cached_property
    def queue_names(self) -> dict[str, str]:
        """On the broker. They sort as the scenario's do, and have no dots to confuse a topic exchange."""
        fifo = ".fifo" if self.plan.broker.kind == "sqs" else ""
        return {
            name: f"{self.prefix}-q{index:04}{fifo * name.endswith(fifo)}"
            for index, name in enumerate(self.plan.queues)
        }

    @cached_property
    def worker_names(self) -> dict[str, str]:
        """For files and Celery's node names, which cannot hold every name that a scenario can."""
        return {name: f"worker{number}" for number, name in enumerate(self.plan.workers, 1)}

    def queue_arguments(self, name: str) -> dict[str, Any]:
        queue = self.plan.queues[name]
        arguments = {"x-queue-type": queue.type, **queue.arguments}
        if queue.dead_letter_queue is not None:
            arguments["x-dead-letter-exchange"] = ""
            arguments["x-dead-letter-routing-key"] = self.queue_names[queue.dead_letter_queue]
        return arguments

    def cores(self) -> dict[str, set[int]]:
        """Cores of its own for each CPU resource, as far as the machine has them."""
        free = sorted(os.sched_getaffinity(0))
        cores = {}
        for name, resource in self.plan.resources.items():
            if resource.kind == "cpu":
                count = math.ceil(resource.capacity)
                cores[name], free = set(free[:count]), free[count:]
        return cores

    def save(self) -> Path:
        path = self.folder / "stage.pickle"
        path.write_bytes(pickle.dumps(self))
        return path


class Part:
    """A worker's or the publisher's side of a run. It is started as `python -m MODULE STAGE NAME`."""

    def __init__(self) -> None:
        self.stage: Stage = pickle.loads(Path(sys.argv[1]).read_bytes())
        self.name = sys.argv[2]
        self.url = os.environ[URL_VARIABLE]
        self.journal = Journal(self.stage.journal, self.name)
        self.origin = math.inf
        self._main = os.getpid()

    def ask(self, question: str, **fields: Any) -> Any:
        """Waits for the conductor's answer."""
        with self.holding(question, **fields) as answer:
            return answer

    @contextmanager
    def holding(self, question: str, **fields: Any) -> Iterator[Any]:
        """Like `ask`, but the conductor sees when the block is left, also by the death of the process."""
        request = {"question": question, "worker": self.name, "main": self._main, **fields}
        with socket.socket(socket.AF_UNIX) as line, line.makefile("rb") as answers:
            line.connect(str(self.stage.control))
            line.sendall(json.dumps(request).encode() + b"\n")
            answer = answers.readline()
            if not answer:
                raise SystemExit("the run is over")
            yield json.loads(answer)

    def now(self) -> float:
        """Seconds from time zero."""
        if self.origin == math.inf:
            self.origin = self.ask("origin")
        return time.monotonic() - self.origin
