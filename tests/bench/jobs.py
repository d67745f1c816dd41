"""The jobs that are timed, in the groups and the order of the table."""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from measure import Job, Work, execute

import acksim

HERE = Path(__file__).resolve().parent
Settings = dict[str, Any]


def scenario(name: str, settings: Settings) -> Path:
    """A file in the working folder: that of `scenarios/`, with these settings."""
    path = Path(f"{name}.toml")
    acksim.Scenario(HERE / "scenarios" / path).changed(settings).save(path)
    return path


def command(verb: str, source: Path, *more: object, jobs: int = 1) -> list[object]:
    return ["acksim", verb, source, "--jobs", jobs, "--format", "json", *more]


def running(source: Path, messages: int, jobs: int = 1) -> Work:
    return Work(command("run", source, jobs=jobs), partial(acksim.run, source, jobs=jobs), messages)


def of_count(name: str, settings: Settings | None = None) -> Callable[[int], Work]:
    return lambda count: running(scenario(name, {**(settings or {}), "tasks.job.count": count}), count)


def peers() -> Iterator[Job]:
    """Against a single-purpose loop and SimPy"""
    execute(["c++", "-std=c++20", "-O3", "-march=native", HERE / "plain_loop.cpp", "-o", "plain_loop"])

    def race(name: str, key: str, shape: Callable[[int], tuple[int, int, int]]) -> Iterator[Job]:
        """`shape` gives the messages of a run, the workers and the runs, for so many messages in all."""

        def ours(messages: int) -> Work:
            count, _, runs = shape(messages)
            return running(scenario(name, {key: count if runs == 1 else runs}), messages)

        def theirs(*program: object) -> Callable[[int], Work]:
            return lambda messages: Work([*program, *shape(messages)], messages=messages)

        def output(work: Work) -> str:
            return subprocess.check_output([str(word) for word in work.words], text=True)

        p95 = json.loads(output(ours(3_000_000)))["cells"][0]["metrics"]["latency_p95"]["mean"]
        their_p95 = float(re.findall(r"p95_ms=(\S+)", output(theirs("./plain_loop")(3_000_000)))[0])
        if abs(1000 * p95 / their_p95 - 1) > 0.04:
            raise RuntimeError(f"{name}: acksim and the plain loop disagree on p95, so the race is void")
        yield Job(f"`{name}`", ours, 600_000, tiny=None)
        yield Job("… the plain loop", theirs("./plain_loop"), 600_000, tiny=None)
        yield Job("… SimPy", theirs(sys.executable, HERE / "simpy_broker.py"), 30_000, tiny=None)

    yield from race("busy-16", "tasks.job.count", lambda messages: (messages, 16, 1))
    yield from race("busy-1000", "tasks.job.count", lambda messages: (messages, 1000, 1))
    yield from race("tiny-runs", "replications", lambda messages: (30, 3, messages // 30))


def features() -> Iterator[Job]:
    """`run`, by feature"""
    for name in ("priorities", "resources", "celery", "retries", "celery-faults", "celery-redis"):
        yield Job(f"`{name}`", of_count(name))
    yield Job("`celery` on SQS", of_count("celery", {"broker.kind": "sqs"}))
    for pool in ("threads", "gevent", "eventlet"):
        yield Job(f"`celery` on {pool}", of_count("celery", {"workers.w.pool": pool}))
    solo = {"workers.w.pool": "solo", "workers.w.count": 64, "workers.w.concurrency": 1}
    yield Job("`celery` on solo", of_count("celery", solo))
    yield Job(
        "`workflows`", lambda size: running(scenario("workflows", {"workflows.flow.count": size // 10}), size)
    )
    yield Job("A backlog, all published at once", of_count("backlog"), 1_000_000, tiny=None)


def commands() -> Iterator[Job]:
    """The commands, on `day`"""

    def day(label: str, work: Callable[[Path], Work]) -> Job:
        def of_size(messages: int) -> Work:
            job = work(scenario("day", {"until": f"{messages / 200}s"}))
            return Work(job.words, job.call, messages)

        return Job(label, of_size, 216_000, tiny=400)

    def writing(option: str, file: str, call: Callable[..., object]) -> Callable[[Path], Work]:
        return lambda source: Work(command("run", source, option, file), partial(call, source, jobs=1))

    def reading(work: Callable[[Path], Work]) -> Callable[[Path], Work]:
        def with_table(source: Path) -> Work:
            execute(command("run", source, "--attempts", "measured.csv"))
            return work(source)

        return with_table

    def reporting(source: Path, jobs: int) -> object:
        return acksim.run(source, jobs=jobs).report()

    def tuning(source: Path) -> Work:
        vary, bound = "workers.w.count=1..64", "latency_p95<3s"
        call = partial(acksim.tune, source, vary=vary, require=bound, jobs=1)
        return Work(command("tune", source, "--vary", vary, "--require", bound), call)

    def importing(_source: Path) -> Work:
        answers = ["--concurrency", 8, "--prefetch-multiplier", 4, "--ack", "late", "--rates"]
        call = partial(acksim.import_scenario, concurrency=8, prefetch_multiplier=4, ack="late", rates=True)
        return Work(["acksim", "import", "measured.csv", *answers], partial(call, "measured.csv"))

    def validating(source: Path) -> Work:
        return Work(
            command("validate", source, "measured.csv"),
            partial(acksim.validate, source, "measured.csv", jobs=1),
        )

    def calibrating(source: Path) -> Work:
        return Work(
            command("calibrate", source, "measured.csv"), partial(acksim.calibrate, source, "measured.csv")
        )

    yield day("`run`", lambda source: running(source, 0))
    yield day("`run --series`", writing("--series", "series.csv", acksim.series))
    yield day("`run --attempts`", writing("--attempts", "attempts.csv", acksim.attempts))
    yield day("`run --report`", writing("--report", "report.html", reporting))
    yield day("`explain`", lambda source: Work(command("explain", source), partial(acksim.explain, source)))
    yield day("`tune`, over 64 fleet sizes", tuning)
    yield day("`import --rates` of its attempts", reading(importing))
    yield day("`validate` against them", reading(validating))
    yield day("`calibrate` to them", reading(calibrating))


def checks() -> Iterator[Job]:
    """`check`"""

    def checking(kinds: int, tasks: int) -> Work:
        settings = acksim.Scenario(HERE / "scenarios" / "celery.toml").to_dict()
        queues = [f"q{number}" for number in range(max(tasks // 10, 1))]
        settings["until"] = "1h"
        settings["queues"] = {name: {} for name in queues}
        settings["tasks"] = {
            f"task{number}": {
                "queue": queues[number % len(queues)],
                "arrivals": {"poisson": "0.05/s"},
                "duration": {"exponential": f"{200 + number % kinds}ms"},
            }
            for number in range(tasks)
        }
        settings["workers"]["w"]["queues"] = queues
        acksim.Scenario(settings).save("wide.toml")
        return Work(command("check", Path("wide.toml")), partial(acksim.check, "wide.toml", jobs=1))

    yield Job("Ten tasks to a queue, alike but for their names", partial(checking, 1), 30, "tasks", tiny=1)
    yield Job("… each with its own duration", partial(checking, 30), 3, "tasks", tiny=None)


def growth() -> Iterator[Job]:
    """A million messages on `busy-16`, as it grows at 80% load"""

    def grown(dimension: str, size: int) -> Work:
        workers, queues, prefetch = {"workers": 100, "queues": 1, "prefetch": 10, dimension: size}.values()
        names = [f"q{number}" for number in range(queues)]
        settings = acksim.Scenario(HERE / "scenarios" / "busy-16.toml").to_dict()
        settings["queues"] = {name: {} for name in names}
        settings["tasks"]["job"].update(
            count=1_000_000, queue=names, arrivals={"poisson": f"{80 * workers}/s"}
        )
        settings["workers"]["w"].update(count=workers, prefetch=prefetch, queues=names)
        acksim.Scenario(settings).save("grown.toml")
        return running(Path("grown.toml"), 1_000_000)

    for dimension, size in (("workers", 100), ("workers", 1000), ("queues", 10), ("prefetch", 100)):
        yield Job(f"More {dimension}", partial(grown, dimension), size, dimension, tiny=None)


def threads() -> Iterator[Job]:
    """One thread and two, by the clock"""

    def long_runs(jobs: int, runs: int) -> Work:
        source = scenario("busy-16", {"tasks.job.count": 500_000, "replications": runs})
        return running(source, 500_000 * runs, jobs)

    def short_runs(jobs: int, runs: int) -> Work:
        return running(scenario("tiny-runs", {"replications": runs}), 30 * runs, jobs)

    def attempts(jobs: int, runs: int) -> Work:
        source = scenario("tiny-runs", {"replications": runs})
        words = command("run", source, "--attempts", "attempts.csv", jobs=jobs)
        return Work(words, partial(acksim.attempts, source, jobs=jobs), 30 * runs)

    def sweeping(jobs: int, cells: int) -> Work:
        source = scenario("matrix", {})
        axes = {"workers.w.count": "1..4", "workers.w.prefetch": f"1..{cells // 4}"}
        words = [word for path, values in axes.items() for word in ("--sweep", f"{path}={values}")]
        return Work(
            command("run", source, *words, jobs=jobs),
            partial(acksim.sweep, source, axes, jobs=jobs),
            30 * cells,
        )

    for label, work, size, unit, tiny in (
        ("Runs of 500,000 messages", long_runs, 2, "runs", None),
        ("Runs of 30 messages", short_runs, 20_000, "runs", 8),
        ("The same with `--attempts`", attempts, 5000, "runs", 8),
        ("A sweep, 30 messages a cell", sweeping, 10_000, "cells", 8),
    ):
        yield Job(label, partial(work, 1), size, unit, tiny, by_the_clock=True)
        yield Job("… on two threads", partial(work, 2), size, unit, tiny, by_the_clock=True)


GROUPS = {group.__name__: group for group in (peers, features, commands, checks, growth, threads)}
