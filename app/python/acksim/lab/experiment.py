"""Runs every cell of a scenario for real, and leaves a recording of each."""

from __future__ import annotations

import asyncio
import itertools
import json
import os
import platform
import re
import secrets
import selectors
import statistics
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, AsyncExitStack, ExitStack
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

import acksim
from acksim.scenario import ScenarioLike, Settings, in_range

from .conductor import Conductor
from .errors import LabError
from .fleet import launch_of, start_of
from .outages import observed_outages
from .plan import Broker, Plan, Run
from .plan_json import read_plan
from .queues import broker_errors, broker_version
from .recording import TOLERANCE, Attempt, Event, Observed, write_table
from .refusals import refuse_if_unfaithful, refuse_other_release
from .servers import Server, private_rabbitmq, private_redis, private_sqs, users_broker
from .stage import Stage

# For the estimate, in seconds: booting a broker; booting a run's processes and making sure that it has ended.
BROKER_BOOT = 5
RUN_OVERHEAD = 3


def record(
    scenario: ScenarioLike,
    output: str | os.PathLike[str] | None = None,
    *,
    set: Settings | None = None,
    seed: int | None = None,
    case: str | None = None,
    replications: int = 3,
    jobs: int = 1,
    broker: str | None = None,
    time_limit: float = 1800,
    say: Callable[[str], None] = lambda _: None,
) -> Path:
    """Runs a scenario as `acksim-lab run` does, and returns the folder, which `acksim.validate` takes."""
    if sys.platform != "linux":
        raise LabError("the lab needs Linux, where acksim's rules were measured")
    cells = acksim.plan(
        scenario, set=set, seed=seed, case=case, runs=in_range("replications", replications, 1)
    )
    plans = [read_plan(cell) for cell in cells]
    jobs = min(in_range("jobs", jobs, 1), len(plans) * replications)
    shared = None if broker is None else users_broker(broker)
    for plan in plans:
        refuse_if_unfaithful(plan, None if shared is None else shared.url, jobs)
    seconds = _estimate(plans, jobs) + BROKER_BOOT * (shared is None)
    if seconds > time_limit:
        raise LabError(
            f"the real runs would take about {_span(seconds)}, and the limit is {_span(time_limit)}\n"
            "  fix: pick one --case, scale the scenario's times down, or raise --time-limit"
        )

    experiment = Experiment(output, jobs, say)
    runs = len(plans) * replications
    say(f"Lab run {experiment.id}: {runs} real run{'s' * (runs > 1)}, about {_span(seconds)}.")
    with ExitStack() as stack:
        servers: dict[Broker, Server] = {}
        for plan in (plan for plan in plans if not plan.strikes_broker):
            key = plan.broker.server_settings()
            if key not in servers:
                servers[key] = shared or stack.enter_context(_private(key))
            experiment.check_release(plan, servers[key])
        if any(plan.counts_chords for plan in plans):
            experiment.results_url = stack.enter_context(private_redis()).url
        # select() keeps a relay's delay to the microsecond, where epoll would round it up to a millisecond.
        with asyncio.Runner(
            loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector())
        ) as runner:
            try:
                runner.run(experiment.perform(plans, servers))
            except ExceptionGroup as group:
                raise _first(group) from None
    return experiment.folder


class Experiment:
    def __init__(self, output: str | os.PathLike[str] | None, jobs: int, say: Callable[[str], None]) -> None:
        self.id = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        self.folder = Path(f"lab-{self.id}" if output is None else output)
        self._versions: dict[str, str] = {}  # By the kind of broker.
        self.results_url: str | None = None
        self._is_private = True
        self._jobs = jobs
        self._say = say
        self._serial = itertools.count(1)
        if self.folder.exists() and (not self.folder.is_dir() or any(self.folder.iterdir())):
            raise LabError(f"{self.folder} exists and is not an empty folder\n  fix: name a new --output")
        parent = next(path for path in (self.folder, *self.folder.absolute().parents) if path.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise LabError(f"cannot write in {parent}\n  fix: name another --output")

    def check_release(self, plan: Plan, server: Server) -> None:
        if plan.broker.kind not in self._versions:
            with broker_errors(server):
                self._versions[plan.broker.kind] = broker_version(server)
        self._is_private = server.is_private
        refuse_other_release(plan, self._versions[plan.broker.kind])

    async def perform(self, plans: list[Plan], servers: Mapping[Broker, Server]) -> None:
        recorded: dict[int, list[Observed]] = {}
        for wave in _waves(plans, self._jobs):
            booted = asyncio.Barrier(len(wave))
            async with asyncio.TaskGroup() as group:
                tasks = [
                    group.create_task(self._run(plans[cell], run, servers, booted)) for cell, run in wave
                ]
            for (cell, _), task in zip(wave, tasks, strict=True):
                recorded.setdefault(cell, []).append(task.result())
                if len(recorded[cell]) == len(plans[cell].runs):
                    slug = re.sub(r"[\W_]+", "-", plans[cell].name.lower())[:60].strip("-")
                    name = f"{cell + 1:0{len(str(len(plans)))}}-{slug}".rstrip("-")
                    self._write(plans[cell], recorded.pop(cell), self.folder / name)

    async def _run(
        self, plan: Plan, run: Run, servers: Mapping[Broker, Server], booted: asyncio.Barrier
    ) -> Observed:
        async with AsyncExitStack() as stack:
            if plan.strikes_broker:
                server = await _entered(stack, _private(plan.broker))
                self.check_release(plan, server)
            else:
                server = servers[plan.broker.server_settings()]
            with TemporaryDirectory(prefix="acksim-lab-") as folder:
                prefix = f"acksim-{self.id}-{next(self._serial)}"
                stage = Stage(
                    plan, run, prefix, Path(folder), self.results_url if plan.counts_chords else None
                )
                observed = await Conductor(stage, server).conduct(booted)
        self._say(
            f"{plan.name}: run {run.number} of {len(plan.runs)} took {_span(observed.events[-1].time)}."
        )
        if (late := _publisher_lateness(run, observed)) > 0:
            self._say(
                f"{plan.name}: the publisher fell {late:.2f} s behind, so the arrivals were not as stated."
            )
        return observed

    def _write(self, plan: Plan, runs: list[Observed], folder: Path) -> None:
        """The folder appears whole or not at all."""
        # The lab holds its workers at a gate, so their timers are in step.
        stated = {"timing.start_spread": "0s"} if len(plan.workers) > 1 else {}
        if observed := dict([*_observed_starts(plan, runs), *observed_outages(plan, runs)]):
            changes = ", ".join(f"{path} = {value}" for path, value in observed.items())
            self._say(f"{plan.name}: the recording states what was observed, {changes}.")
        toml = plan.toml
        if stated := stated | observed:
            toml = acksim.Scenario.from_toml(toml).changed(stated).to_toml()
        versions = {plan.broker.kind: self._versions[plan.broker.kind]}
        versions |= {package: metadata.version(package) for package in plan.packages if package != "redis"}
        about = {
            "format": 2,
            "id": self.id,
            "cell": plan.name,
            "time_zero": [datetime.fromtimestamp(run.anchor, UTC).isoformat() for run in runs],
            "versions": {"acksim": acksim.__version__, "python": platform.python_version(), **versions},
            "private_broker": self._is_private,
            "runs_at_a_time": self._jobs,
            "cores": len(os.sched_getaffinity(0)),
            "load_average": round(os.getloadavg()[0], 2),
            "observed": observed,
            "settings": plan.settings,
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.folder, prefix=".") as scratch:
            draft = Path(scratch) / "draft"
            draft.mkdir()
            programs = ", ".join(f"{name} {version}" for name, version in versions.items())
            (draft / "scenario.toml").write_text(f"# Recorded on {programs}.\n{toml}", encoding="utf-8")
            write_table(
                draft / "attempts.csv", Attempt._fields, (row for run in runs for row in run.attempts)
            )
            write_table(draft / "events.csv", Event._fields, (row for run in runs for row in run.events))
            (draft / "lab.json").write_text(json.dumps(about, indent=2) + "\n")
            for number, run in enumerate(runs, 1):
                for name, text in run.logs.items():
                    (draft / "logs").mkdir(exist_ok=True)
                    (draft / "logs" / f"{number}-{name}").write_text(text, encoding="utf-8")
            draft.rename(folder)


def _private(broker: Broker) -> AbstractContextManager[Server]:
    if broker.kind == "redis":
        return private_redis(broker.persistence)
    if broker.kind == "sqs":
        return private_sqs()
    return private_rabbitmq(
        broker.consumer_timeout, broker.channel_tick_interval, broker.permit_transient_nonexcl_queues
    )


async def _entered(stack: AsyncExitStack, starting: AbstractContextManager[Server]) -> Server:
    """Other runs go on while the server boots. An interrupt waits for the boot, so that it can be undone."""
    boot = asyncio.create_task(asyncio.to_thread(stack.enter_context, starting))
    try:
        return await asyncio.shield(boot)
    finally:
        await asyncio.wait([boot])


def _waves(plans: list[Plan], jobs: int) -> list[list[tuple[int, Run]]]:
    """Runs boot together and then work together, so that no boot delays another run's work."""
    runs = [(cell, run) for cell, plan in enumerate(plans) for run in plan.runs]
    return [runs[first : first + jobs] for first in range(0, len(runs), jobs)]


def _estimate(plans: list[Plan], jobs: int) -> float:
    def length(plan: Plan, run: Run) -> float:
        lead = -min(0, *map(launch_of, plan.workers.values()))
        boot = BROKER_BOOT * (plan.strikes_broker and plan.broker.kind == "rabbitmq")
        return boot + lead + run.busy_until + RUN_OVERHEAD

    return sum(max(length(plans[cell], run) for cell, run in wave) for wave in _waves(plans, jobs))


def _span(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


def _publisher_lateness(run: Run, observed: Observed) -> float:
    """How far behind it was at worst, if that matters. In a burst it is behind by design."""
    published = {attempt.message: attempt.published for attempt in observed.attempts}
    lateness = (
        late
        for before, message in itertools.pairwise(run.messages)
        if message.arrival > before.arrival
        and (late := published.get(message.number, 0) - message.arrival) > max(0.25, message.arrival / 20)
    )
    return max(lateness, default=0.0)


def _observed_starts(plan: Plan, runs: list[Observed]) -> Iterator[tuple[str, str]]:
    """The medians of `start` and `restart_after`, where the machine could not keep to them."""
    seen: dict[tuple[str, str], list[float]] = {}
    for run in runs:
        exits: dict[str, float] = {}
        for event in run.events:
            if event.event == "exit":
                exits[event.worker] = event.time
            elif event.event == "ready":
                key = "restart_after" if event.worker in exits else "start"
                group = plan.workers[event.worker].group
                seen.setdefault((group, key), []).append(event.time - exits.get(event.worker, 0))
    workers = {worker.group: worker for worker in plan.workers.values()}
    for (group, key), times in seen.items():
        stated = start_of(workers[group]) if key == "start" else workers[group].restart_after
        deployed = key == "restart_after" and any(deploy.group == group for deploy in plan.deploys)
        if (
            stated is not None
            and not deployed
            and abs((median := statistics.median(times)) - stated) > TOLERANCE
        ):
            yield workers[group].path(key), f"{round(median * 1000)}ms"
