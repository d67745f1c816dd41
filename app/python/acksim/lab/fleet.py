"""The lives of the workers: each is ready at the moment that the scenario says, and again after each exit."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from signal import Signals

from .journal import Journal
from .plan import Celery, Worker
from .processes import Process

# From the boot gate to the start gate: connecting and declaring, and the second for which mingle listens.
CONNECT_LEAD = 0.1
MINGLE_LEAD = 1.08

JUST_BEFORE_ZERO = -0.005

MOST_SPARES = 4

# How long a worker gets to prove wrong the prediction that the broker refuses it.
REFUSAL_PATIENCE = 3.0


def start_of(worker: Worker) -> float:
    return JUST_BEFORE_ZERO if worker.start is None else worker.start


def lead_of(worker: Worker) -> float:
    if isinstance(worker.program, Celery):
        return CONNECT_LEAD + MINGLE_LEAD * ("--without-mingle" not in worker.program.flags)
    return 0.01


def launch_of(worker: Worker) -> float:
    """When its first connection opens."""
    if isinstance(worker.program, Celery) or worker.program.connect is None:
        return start_of(worker) - lead_of(worker)
    return worker.program.connect


def booted_ahead(starts: int) -> int:
    """Importing Celery takes longer than many a restart, so later processes boot before the run begins."""
    return min(max(starts, 1), 1 + MOST_SPARES)


class Clock:
    """Time zero is put off until every worker that should be ready by then is ready."""

    def __init__(self) -> None:
        self.origin = 0.0
        self.is_fixed = asyncio.Event()

    def now(self) -> float:
        return time.monotonic() - self.origin

    async def sleep_until(self, moment: float) -> None:
        if moment >= 0:
            await self.is_fixed.wait()
        await asyncio.sleep(moment - self.now())


class Life:
    """One worker through all of its processes."""

    def __init__(
        self,
        name: str,
        worker: Worker,
        spawn: Callable[[], Process],
        starts: int,
        is_refused: bool,
        clock: Clock,
        journal: Journal,
    ) -> None:
        self.name = name
        self.worker = worker
        self.process: Process | None = None  # From its start to its exit.
        self.was_ready = asyncio.Event()
        self.is_ready = asyncio.Event()
        self._spawn = spawn
        self._clock = clock
        self._journal = journal
        self._replacements: asyncio.Queue[float] = asyncio.Queue()
        self._is_gone = False
        self._is_refused = is_refused
        self._spares = deque(spawn() for _ in range(booted_ahead(starts)))
        self._unbooted = starts - len(self._spares)

    async def live(self, ahead: "Life | None") -> None:
        """`ahead` subscribes first, even if it is late."""
        restarts = 0
        launch, start = launch_of(self.worker), start_of(self.worker)
        while True:
            await self._serve(launch, start, ahead)
            if (
                self._replacements.empty()
                and self.worker.restart_after is not None
                and restarts != self.worker.restarts
            ):
                pause, restarts = self.worker.restart_after, restarts + 1
            else:
                self._is_gone = True
                pause = await self._replacements.get()
                self._is_gone = False
            start = self._clock.now() + pause
            launch, ahead = start - lead_of(self.worker), None

    def signal(self, name: str, target: str, child: int | None = None, message: int | None = None) -> None:
        process, hit = self.process, False
        if process is not None and (target != "child" or child is not None):
            hit = process.group.send(
                Signals[f"SIG{name}"], {"group": None, "main": process.pid, "child": child}[target]
            )
        detail = f"kind=signal signal={name} target={target} already_gone={str(not hit).lower()}"
        self._note("fault", message=message, detail=detail)

    def kill_after(self, grace: float | None) -> None:
        """KILL for this very process, if it is still there by then."""
        if (process := self.process) is not None and grace is not None:
            asyncio.get_running_loop().call_later(grace, self._kill, process)

    def _kill(self, process: Process) -> None:
        if process.exit_code is None:
            self.signal("KILL", "group")

    def replace(self, startup: float) -> None:
        """Sends TERM; the next process is ready this long after the exit. One that is booting will do."""
        if self.process is not None or self._is_gone:
            self._replacements.put_nowait(startup)
        if self.process is not None:
            self.is_ready.clear()
            self.signal("TERM", "main")

    async def _serve(self, launch: float, start: float, ahead: "Life | None") -> None:
        process = self._spares.popleft() if self._spares else self._spawn()
        await process.require("boot")
        await self._clock.sleep_until(launch)
        self._note("launch")
        process.opened["boot"].set()
        await self._clock.sleep_until(start)
        if ahead is not None:
            await ahead.was_ready.wait()
        process.opened["start"].set()
        self.process = process
        if self._is_refused:
            asyncio.get_running_loop().call_later(REFUSAL_PATIENCE, self.was_ready.set)
        if await process.wait_for("ready"):
            self._note("ready")
            process.opened["ready"].set()
        elif not self.was_ready.is_set() and (process.exit_code or 0) > 0:
            await process.require("ready")
        self.was_ready.set()
        self.is_ready.set()
        if self._unbooted > 0:
            self._unbooted -= 1
            self._spares.append(self._spawn())
        await process.exited.wait()
        self.is_ready.clear()
        self.process = None
        self._note("exit", detail=f"code={process.exit_code}")

    def _note(self, event: str, **fields: object) -> None:
        self._journal.note(event, worker=self.name, **fields)
