"""Conducts one real run, from the empty queues to the end of observation."""

import asyncio
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from .errors import LabError
from .faults import Saboteur
from .fleet import Clock, Life, launch_of, start_of
from .journal import Journal, JournalReader
from .outages import Outages
from .plan import Celery, Point
from .processes import Process
from .queues import Depths, Queues, broker_errors, queues_on
from .recording import Observed, observe
from .relay import Relay
from .servers import Server
from .stage import Stage
from .store import Store

Result = TypeVar("Result")

BOOT_LIMIT = 300.0
SAMPLE_PERIOD = 0.2
PUBLISHER_NOTICE = 0.02
STAGGER = 0.37  # Between runs at a time, so that their workers neither connect nor tick together.

# Seconds of silence that end a run. Where Unacked is unknown they must outlast Celery's 5 s tick.
QUIET = 0.7
QUIET_WITHOUT_UNACKED = 6.0


class ObservationEnded(Exception):  # noqa: N818
    """Ends every task of the run."""


class Conductor:
    def __init__(self, stage: Stage, server: Server) -> None:
        self._stage = stage
        self._plan = stage.plan
        self._server = server
        self._clock = Clock()
        self._journal = Journal(stage.journal)
        self._reader = JournalReader(stage.journal)
        self._tasks = asyncio.TaskGroup()
        self._processes: list[Process] = []
        self._lives: dict[str, Life] = {}
        self._relays: dict[str, Relay] = {}
        self._locks = {
            name: asyncio.Semaphore(int(resource.capacity))
            for name, resource in self._plan.resources.items()
            if resource.kind == "lock"
        }
        self._saboteur = Saboteur(
            self._plan.faults,
            self._lives,
            self._relays,
            self._clock,
            self._journal,
            self._reader,
            self._tasks,
        )
        self._broker_thread = ThreadPoolExecutor(1)
        self._broker_is_ours = asyncio.Lock()  # Held to take a sample, or through an outage.
        self._running_at_end: set[str] = set()

    async def conduct(self, booted: asyncio.Barrier) -> Observed:
        """The runs that share the machine all wait at `booted`."""
        stage = self._stage
        Store(stage.store).create()
        stage.results.mkdir()
        async with AsyncExitStack() as stack:
            stack.enter_context(closing(self._journal))
            stack.enter_context(self._broker_thread)
            queues = await self._on_broker(partial(queues_on, self._server, stage))
            if not self._plan.strikes_broker:  # Otherwise the broker is the run's own, and may be down.
                stack.push_async_callback(self._on_broker, queues.remove)
            await self._on_broker(queues.declare)
            stack.enter_context(closing(await asyncio.start_unix_server(self._accept, stage.control)))
            try:
                async with self._tasks:
                    await self._perform(queues, booted)
            except* ObservationEnded:
                pass
            finally:
                self._stop_everything()
            dead_letters = await self._on_broker(queues.dead_letters)
        self._reader.catch_up()
        observed = observe(
            stage, self._reader.entries, self._clock.origin, self._running_at_end, dead_letters
        )
        return replace(observed, logs={name: self._server.masked(log) for name, log in observed.logs.items()})

    async def _perform(self, queues: Queues, booted: asyncio.Barrier) -> None:
        publisher = await self._boot()
        await asyncio.sleep(STAGGER * await booted.wait())
        await self._begin(publisher)
        outages = Outages(
            self._stage,
            self._server,
            self._relays.values(),
            self._clock,
            self._journal,
            self._broker_is_ours,
            partial(self._on_broker, queues.declare),
        )
        self._tasks.create_task(outages.follow())
        self._tasks.create_task(publisher.require("ready"))
        await self._watch(queues, publisher)
        raise ObservationEnded

    async def _boot(self) -> Process:
        """Starts every process, and returns the publisher once all wait at their first gate."""
        plan, saved = self._plan, self._stage.save()

        def spawn(
            module: str, name: str, url: str, environment: dict[str, str], green_pool: str | None = None
        ) -> Process:
            log = saved.with_name(f"{self._stage.worker_names.get(name, module)}.log")
            self._processes.append(Process(module, saved, name, log, url, environment, green_pool))
            return self._processes[-1]

        for name, worker in plan.workers.items():
            url = (
                await self._relayed(name, plan.broker.network_delay)
                if plan.needs_relay(name)
                else self._server.url
            )
            if isinstance(worker.program, Celery):
                green_pool = worker.program.pool if worker.program.is_green else None
                start = partial(spawn, "celery_worker", name, url, worker.program.environment, green_pool)
            else:
                start = partial(spawn, "pika_worker", name, url, {})
            run = self._stage.run
            self._lives[name] = Life(
                name, worker, start, run.starts[name], name in run.refused, self._clock, self._journal
            )
        url = await self._relayed("", 0) if plan.stops_broker else self._server.url
        publisher = spawn("publisher", "", url, {})
        try:
            async with asyncio.timeout(BOOT_LIMIT):
                for process in self._processes:
                    await process.require("boot")
        except TimeoutError:
            raise LabError(f"the workers did not boot within {BOOT_LIMIT:g} s") from None
        return publisher

    async def _relayed(self, client: str, delay: float) -> str:
        self._relays[client] = Relay(self._server.url, delay)
        return await self._relays[client].open()

    async def _begin(self, publisher: Process) -> None:
        """Sets the workers and the faults going, and fixes time zero."""
        clock, lives = self._clock, list(self._lives.values())
        clock.origin = time.monotonic() - min(-PUBLISHER_NOTICE, *(launch_of(life.worker) for life in lives))
        lives.sort(key=lambda life: start_of(life.worker))
        for ahead, life in zip([None, *lives], lives, strict=False):
            self._tasks.create_task(life.live(ahead))
        for fault, times in zip(self._plan.faults, self._stage.run.fault_times, strict=True):
            if fault.broker is None:
                self._tasks.create_task(self._saboteur.follow(fault, times))
        for deploy in self._plan.deploys:
            self._tasks.create_task(self._saboteur.deploy(deploy))
        publisher.opened["boot"].set()
        try:
            async with asyncio.timeout(BOOT_LIMIT - clock.now()):
                for life in lives:
                    if start_of(life.worker) < 0:
                        await life.was_ready.wait()
        except TimeoutError:
            raise LabError(f"{life.name} was not ready within {BOOT_LIMIT:g} s") from None
        clock.origin = max(clock.origin, time.monotonic() + PUBLISHER_NOTICE / 10)
        clock.is_fixed.set()

    async def _watch(self, queues: Queues, publisher: Process) -> None:
        end, last = self._stage.run.end, Depths({}, None)
        while True:
            await self._clock.sleep_until(min(max(self._clock.now(), 0) + SAMPLE_PERIOD, end))
            await self._broker_is_ours.acquire()
            now, running = time.monotonic(), self._reader.running()
            quiet_for = now - max((entry["time"] for entry in self._reader.entries[-1:]), default=now)
            depths = await self._on_broker(queues.sample)
            for event, counts, before in (
                ("ready_count", depths.ready, last.ready),
                ("unacked_count", depths.unacked, last.unacked),
            ):
                if counts is not None and counts != before:
                    text = ",".join(f"{queue}:{count}" for queue, count in counts.items())
                    self._journal.note(event, time=now, detail=f"counts={{{text}}}")
            idle = publisher.reached["ready"].is_set() and not running and depths == last
            if now >= self._clock.origin + end or (idle and self._has_settled(depths, quiet_for)):
                self._running_at_end = {entry["execution"] for entry in running}
                self._journal.note(
                    "end",
                    time=min(now, self._clock.origin + end),
                    ready=sum(depths.ready.values()),
                    nothing_unacked=idle and depths.unacked is not None and not any(depths.unacked.values()),
                )
                return
            last = depths
            self._broker_is_ours.release()

    def _has_settled(self, depths: Depths, quiet_for: float) -> bool:
        if self._clock.now() < self._stage.run.busy_until:
            return False
        if self._plan.until is None and self._stage.run.sticks:
            return quiet_for > QUIET_WITHOUT_UNACKED
        live = self._plan.consumed_queues | {
            name for name, queue in self._plan.queues.items() if "x-message-ttl" in queue.arguments
        }
        if any(depths.ready[queue] for queue in live):
            return False
        if depths.unacked is None:
            return quiet_for > QUIET_WITHOUT_UNACKED
        return not any(depths.unacked.values()) and quiet_for > QUIET

    def _stop_everything(self) -> None:
        for process in self._processes:
            process.kill()
        for relay in self._relays.values():
            relay.close()

    async def _on_broker(self, call: Callable[[], Result]) -> Result:
        """The broker's clients block, and would hold up faults and relays."""
        with broker_errors(self._server):
            return await asyncio.get_running_loop().run_in_executor(self._broker_thread, call)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            self._tasks.create_task(self._answer(reader, writer)).add_done_callback(lambda _: writer.close())
        except RuntimeError:  # The run is over.
            writer.close()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            if not (line := await reader.readline()):
                return
            request = json.loads(line)
            if request["question"] == "lock":
                async with self._locks[request["resource"]]:
                    writer.write(b"null\n")
                    await reader.read()
            else:
                writer.write(json.dumps(await self._reply(request)).encode() + b"\n")

    async def _reply(self, request: dict[str, Any]) -> float | bool | None:
        question = request["question"]
        if question == "origin":
            await self._clock.is_fixed.wait()
            return self._clock.origin
        if question == "point":
            point = Point(request["message"], request["execution"], request["point"])
            return await self._saboteur.at_point(point, request["worker"])
        process = next(process for process in reversed(self._processes) if process.pid == request["main"])
        process.reached[question].set()
        await process.opened[question].wait()
        return None
