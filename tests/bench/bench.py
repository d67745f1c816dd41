"""Times acksim through the command and through Python, and prints the tables of docs/speed.md."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from measure import Job, command, cost, mebibytes, print_table, race, rate, span

import acksim

HERE = Path(__file__).parent
Rows = Iterator[list[str]]


def scenario(name: str) -> Path:
    return HERE / "scenarios" / f"{name}.toml"


def arguments(
    verb: str, source: object, settings: dict[str, Any], *more: object, jobs: int = 1
) -> list[object]:
    overrides = [word for path, value in settings.items() for word in ("--set", f"{path}={value}")]
    return ["acksim", verb, source, *overrides, "--jobs", jobs, "--format", "json", *more]


def peers(scratch: Path) -> None:
    """One queue and plain consumers, beside the same model as a single-purpose loop and in SimPy."""
    loop = scratch / "plain_loop"
    subprocess.run(
        ["c++", "-std=c++20", "-O3", "-march=native", HERE / "plain_loop.cpp", "-o", loop], check=True
    )

    def check_same_model(name: str, *size: int) -> None:
        ours = json.loads(
            subprocess.check_output([str(word) for word in arguments("run", scenario(name), {})])
        )
        theirs = re.findall(r"p95_ms=(\S+)", subprocess.check_output([loop, *map(str, size)], text=True))
        if abs(ours["cells"][0]["metrics"]["latency_p95"]["mean"] * 1000 / float(theirs[0]) - 1) > 0.04:
            raise RuntimeError(f"{name}: acksim and the plain loop disagree on p95, so the race is void")

    def row(name: str, messages: int, workers: int, runs: int) -> list[str]:
        check_same_model(name, messages, workers, runs)
        ours, plain = race(
            command(*arguments("run", scenario(name), {})), command(loop, messages, workers, runs)
        )
        fewer = (messages // 25, workers, runs) if runs == 1 else (messages, workers, runs // 25)
        line = subprocess.check_output(
            [sys.executable, HERE / "simpy_broker.py", *map(str, fewer)], text=True
        )
        simpy = float(re.findall(r"messages_per_s=(\S+)", line)[0])
        total = messages * runs
        rates = [rate(total / ours), rate(total / plain), rate(simpy)]
        return [f"`{name}`", *rates, f"{plain / ours:.1f}x", f"{total / ours / simpy:.0f}x"]

    races = [("busy-16", 5_000_000, 16, 1), ("busy-1000", 5_000_000, 1000, 1), ("tiny-runs", 30, 3, 200_000)]
    heading = ["Messages a second", "acksim", "Plain loop", "SimPy", "Against the loop", "Against SimPy"]
    print_table(heading, (row(*entry) for entry in races))


def features(scratch: Path) -> None:
    """Each feature, small and large, through each interface."""

    def running(name: str, count: int) -> tuple[Job, Job]:
        size = {"tasks.job.count": count}
        return command(*arguments("run", scenario(name), size)), partial(
            acksim.run, scenario(name), set=size, jobs=1
        )

    def attempts(count: int) -> tuple[Job, Job]:
        source, size = scenario("celery-faults"), {"tasks.job.count": count}
        return (
            command(*arguments("run", source, size, "--attempts", scratch / "attempts.csv")),
            partial(acksim.attempts, source, set=size),
        )

    def explaining(count: int) -> tuple[Job, Job]:
        source, size = scenario("celery-faults"), {"tasks.job.count": count}
        return command(*arguments("explain", source, size)), partial(acksim.explain, source, set=size)

    def checking(faults: int) -> tuple[Job, Job]:
        return (
            command(*arguments("check", "profile-d", {}, "--faults", faults)),
            partial(acksim.check, "profile-d", faults=faults, jobs=1),
        )

    def tuning(count: int) -> tuple[Job, Job]:
        source, size = scenario("busy-16"), {"tasks.job.count": count}
        vary = ["workers.w.count=1..64", "workers.w.prefetch=1..50"]
        goal, bound = "workers.w.count", "latency_p95<50ms"
        options = ["--vary", vary[0], "--vary", vary[1], "--minimize", goal, "--require", bound]
        return (
            command(*arguments("tune", source, size, *options)),
            partial(acksim.tune, source, set=size, vary=vary, minimize=goal, require=bound, jobs=1),
        )

    def row(
        label: str, jobs_of: Callable[[int], tuple[Job, Job]], small: int = 30, large: int = 2_000_000
    ) -> list[str]:
        # Taking turns would leave each small call with the caches that starting a process has emptied.
        quick = [race(job, rounds=9)[0] for job in jobs_of(small)]
        slow = race(*jobs_of(large))
        return [label, *map(span, quick + slow), f"{slow[1] / slow[0]:.2f}"]

    def rows() -> Rows:
        for name in (
            "busy-16",
            "priorities",
            "resources",
            "celery",
            "retries",
            "celery-faults",
            "celery-redis",
        ):
            yield row(f"`run {name}`", partial(running, name))
        yield row("`--attempts`", attempts)
        yield row("`explain`", explaining)
        yield row("`check`, 1 and 2 faults", checking, 1, 2)
        yield row("`tune`, 30 and 2,000 messages a run", tuning, 30, 2000)

    print_table(
        ["", "Small, command", "Small, Python", "Large, command", "Large, Python", "Python / command"], rows()
    )


def growth(_scratch: Path) -> None:
    """The time for each message, when one dimension grows tenfold and the load stays at 80%."""

    def per_message(
        messages: int = 1_000_000, workers: int = 100, queues: int = 1, prefetch: int = 10
    ) -> float:
        names = [f"q{number}" for number in range(queues)]
        settings = acksim.Scenario(scenario("busy-16")).to_dict()
        settings["queues"] = {name: {} for name in names}
        settings["tasks"]["job"].update(
            count=messages, queue=names, arrivals={"poisson": f"{80 * workers}/s"}
        )
        settings["workers"]["w"].update(count=workers, prefetch=prefetch, queues=names)
        return race(partial(acksim.run, settings, jobs=1))[0] / messages

    def row(dimension: str, size: int) -> list[str]:
        before, after = (per_message(**{dimension: size * factor}) * 1e9 for factor in (1, 10))
        return [
            f"{size:,} to {size * 10:,} {dimension}",
            f"{before:.0f} ns",
            f"{after:.0f} ns",
            f"{after / before:.2f}",
        ]

    sizes = [("messages", 1_000_000), ("workers", 100), ("workers", 1000), ("queues", 10), ("prefetch", 100)]
    print_table(["Tenfold", "Before, a message", "After", "Ratio"], (row(*size) for size in sizes))


def threads(_scratch: Path) -> None:
    """One thread against two."""

    def row(label: str, source: object, settings: dict[str, Any], *more: object) -> list[str]:
        one, two = race(*(command(*arguments("run", source, settings, *more, jobs=jobs)) for jobs in (1, 2)))
        return [label, span(one), span(two), f"{one / two:.2f}x"]

    def rows() -> Rows:
        yield row(
            "16 replications of 500,000 messages",
            scenario("busy-16"),
            {"tasks.job.count": 500_000, "replications": 16},
        )
        yield row("200,000 replications of 30 messages", scenario("tiny-runs"), {})
        yield row("100,000 cells of 30 messages", scenario("matrix"), {}, *matrix_axes(100_000))

    print_table(["", "One thread", "Two threads", "Gain"], rows())


def matrix_axes(cells: int) -> list[str]:
    axes = [
        "workers.w.count=1..4",
        "workers.w.prefetch=1..100",
        f"broker.network_delay=1us..{cells // 400}us:1us",
    ]
    return [word for axis in axes for word in ("--sweep", axis)]


def memory(_scratch: Path) -> None:
    """Time and peak memory of the longest jobs."""

    def row(label: str, words: list[object]) -> list[str]:
        seconds, peak = cost(*words)
        return [label, span(seconds), mebibytes(peak)]

    def rows() -> Rows:
        for cells in (10_000, 100_000):
            words = arguments("run", scenario("matrix"), {}, *matrix_axes(cells), jobs=2)
            yield row(f"{cells:,} cells of 30 messages, two threads", words)
        for count in (5_000_000, 100_000_000):
            yield row(
                f"{count:,} messages", arguments("run", scenario("busy-16"), {"tasks.job.count": count})
            )

    print_table(["", "Time", "Peak memory"], rows())


def main() -> None:
    tables = {table.__name__: table for table in (peers, features, growth, threads, memory)}
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"of {', '.join(tables)} (default: all)")
    chosen = parser.parse_args().tables or list(tables)
    if unknown := set(chosen) - set(tables):
        parser.error(f"there is no table {unknown.pop()}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in chosen:
            print(f"### {name}\n")
            tables[name](Path(scratch))


if __name__ == "__main__":
    main()
