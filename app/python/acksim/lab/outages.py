"""Carries out a scenario's faults of the broker, on a server that the lab has started for this run alone."""

import asyncio
import math
import statistics
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .fleet import Clock
from .journal import Journal
from .plan import Plan
from .queues import open_channel
from .recording import TOLERANCE, Observed
from .relay import Relay
from .servers import Server
from .stage import Stage

NOTICE = 0.1  # For a sample of the queues that is under way to end.


@dataclass(frozen=True)
class Outages:
    """No broker boots on the second, so it boots at once, and the relays refuse clients until it is due."""

    stage: Stage
    server: Server
    relays: Collection[Relay]
    clock: Clock
    journal: Journal
    broker_is_ours: asyncio.Lock
    declare_queues: Callable[[], Awaitable[None]]

    async def follow(self) -> None:
        faults, free_from = self.stage.plan.faults, -math.inf
        strikes = sorted(
            (moment, index)
            for index, times in enumerate(self.stage.run.fault_times)
            if faults[index].broker
            for moment in times
        )
        for moment, index in strikes:
            kind, length = faults[index].broker, faults[index].length or 0
            if moment <= free_from:
                continue
            if kind == "memory_alarm":
                await self._block_publishers(index, moment, length)
            else:
                if kind == "kill":
                    await self._take_last_snapshot(max(free_from, 0), moment)
                await self._take_down(index, moment, length, is_killed=kind == "kill")
            free_from = moment + length

    async def _block_publishers(self, index: int, moment: float, length: float) -> None:
        assert self.server.set_memory_alarm is not None
        for event, due in (("outage_begins", moment), ("outage_ends", moment + length)):
            await self.clock.sleep_until(due)
            await asyncio.to_thread(self.server.set_memory_alarm, event == "outage_begins")
            self._note(event, index)

    async def _take_last_snapshot(self, started: float, kill: float) -> None:
        """Redis's own timer counts from its boot, and the scenario's from time zero."""
        broker = self.stage.plan.broker
        if broker.persistence != "rdb" or not (period := broker.snapshot_every):
            return
        if periods := math.ceil((kill - started) / period) - 1:
            import redis

            await self.clock.sleep_until(started + periods * period)
            with redis.Redis.from_url(self.server.url) as client:
                await asyncio.to_thread(client.bgsave)

    async def _take_down(self, index: int, moment: float, length: float, *, is_killed: bool) -> None:
        daemon = self.server.daemon
        assert daemon is not None
        is_rabbitmq = self.stage.plan.broker.kind == "rabbitmq"
        # Samples would keep a classic queue from idling, which is when it writes to disk.
        if not (is_rabbitmq and is_killed):
            await self.clock.sleep_until(moment - NOTICE)
        async with self.broker_is_ours:
            is_slow = is_rabbitmq and not is_killed
            witness = await asyncio.to_thread(open_channel, self.server.url) if is_slow else None
            await self.clock.sleep_until(moment)
            stopping = asyncio.create_task(asyncio.to_thread(daemon.kill if is_killed else daemon.stop))
            if not is_killed:
                await (stopping if witness is None else asyncio.to_thread(_await_close, witness))
            for relay in self.relays:
                relay.refuse()
            self._note("outage_begins", index)
            ends = self.clock.now() + length
            await stopping
            await asyncio.to_thread(daemon.start)
            await self.declare_queues()  # As a client would, for those that were not durable.
            await self.clock.sleep_until(ends)
            for relay in self.relays:
                await relay.admit()
            self._note("outage_ends", index)

    def _note(self, event: str, index: int) -> None:
        self.journal.note(event, detail=f"faults.{index}")


def _await_close(channel: Any) -> None:
    """RabbitMQ goes on serving for a while after TERM, and exits long after it has closed its connections."""
    from pika.exceptions import AMQPError

    with suppress(AMQPError):
        while True:
            channel.connection.process_data_events(None)


def observed_outages(plan: Plan, runs: list[Observed]) -> Iterator[tuple[str, str]]:
    """The medians of `at` and `for`, where the broker could not keep to them."""
    for index, fault in enumerate(plan.faults):
        path = f"faults.{index}"
        times = [[event.time for event in run.events if event.detail == path] for run in runs]
        seen = {
            "at": [each[0] for each in times if each],
            "for": [end - begin for each in times for begin, end in zip(each[::2], each[1::2], strict=False)],
        }
        for key, stated in (("at", plan.settings["faults"][index]["at"]), ("for", fault.length)):
            if (
                seen[key]
                and stated is not None
                and abs((median := statistics.median(seen[key])) - stated) > TOLERANCE
            ):
                yield f"{path}.{key}", f"{round(median * 1000)}ms"
