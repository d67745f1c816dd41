"""Carries out a scenario's faults and deploys, with real signals and cut connections."""

import asyncio
from collections.abc import Mapping

from .fleet import Clock, Life
from .journal import Journal, JournalReader
from .plan import Deploy, Fault, Point
from .relay import Relay

# A relay closes its sockets in later passes of the event loop.
CUT_DELAY = 0.002


class Saboteur:
    def __init__(
        self,
        faults: list[Fault],
        lives: Mapping[str, Life],
        relays: Mapping[str, Relay],
        clock: Clock,
        journal: Journal,
        reader: JournalReader,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._waiting = [fault for fault in faults if fault.point is not None]
        self._lives = lives
        self._relays = relays
        self._clock = clock
        self._journal = journal
        self._reader = reader
        self._tasks = tasks

    async def follow(self, fault: Fault, times: list[float]) -> None:
        for moment in times:
            await self._clock.sleep_until(moment)
            if worker := fault.worker or self._runner_of(fault.message):
                self._strike(fault, self._lives[worker], fault.message)

    async def at_point(self, point: Point, worker: str) -> bool:
        """The process that has reached the point waits meanwhile. True if it is to raise an exception."""
        due = [fault for fault in self._waiting if fault.point == point]
        self._waiting = [fault for fault in self._waiting if fault.point != point]
        for fault in due:
            life = self._lives[fault.worker or worker]
            process = life.process
            self._strike(fault, life, fault.message or point.message)
            if process is not None and fault.signal == "KILL" and fault.target != "child":
                # A child outlives its parent by a moment, in which it could go on.
                await process.exited.wait()
            elif fault.disconnect is not None:
                await asyncio.sleep(CUT_DELAY)
        return any(fault.raises for fault in due)

    async def deploy(self, deploy: Deploy) -> None:
        room = asyncio.Semaphore(deploy.batch)

        async def replace(life: Life) -> None:
            async with room:
                life.replace(deploy.startup)
                life.kill_after(deploy.grace)
                await life.is_ready.wait()

        moment: float | None = deploy.at
        while moment is not None:
            await self._clock.sleep_until(moment)
            await asyncio.gather(
                *(replace(life) for life in self._lives.values() if life.worker.group == deploy.group)
            )
            moment = None if deploy.every is None else moment + deploy.every

    def _strike(self, fault: Fault, life: Life, message: int | None) -> None:
        if fault.signal is not None:
            life.signal(
                fault.signal,
                fault.target,
                self._child(life, message) if fault.target == "child" else None,
                message,
            )
            life.kill_after(fault.grace)
        elif fault.disconnect is not None:
            self._disconnect(self._relays[life.name], fault.disconnect)
            self._journal.note(
                "fault", worker=life.name, detail=f"kind=cut_connection down_for={fault.disconnect:g}"
            )
        else:
            self._journal.note("fault", worker=life.name, message=message, detail="kind=raise")

    def _disconnect(self, relay: Relay, length: float) -> None:
        async def admit_later() -> None:
            await asyncio.sleep(length)
            await relay.admit()

        relay.cut()
        if length > 0:
            relay.refuse()
            self._tasks.create_task(admit_later())

    def _runner_of(self, message: int | None) -> str | None:
        return next(
            (entry["worker"] for entry in self._reader.running() if entry["message"] == message), None
        )

    def _child(self, life: Life, message: int | None) -> int | None:
        """The child that runs the message; without one, a busy child or else any."""
        children = [
            entry["pid"]
            for entry in self._reader.running()
            if entry["worker"] == life.name and message in (None, entry["message"])
        ]
        if message is None and life.process is not None:
            children += life.process.children()
        return next(iter(children), None)
