"""Takes a recorded Celery service the way that a user would: import it, validate it, and try one change."""

import json
import math
import tempfile
import tomllib
from pathlib import Path
from statistics import fmean
from typing import Any

from recordings import Run, acksim, read_runs

CAPTURED = ("Procfile", "conf.json", "stats.json", "registered.json", "active_queues.json", "events.jsonl")
USUAL_TOLERANCE = 0.1
SLACK = 0.03  # Seconds.
NOTICEABLE = 1.25  # A change that moves a figure by this factor must not pass unseen.


def options_for(change: dict[str, Any], scenario: Path) -> list[str]:
    """Celery's settings change on all workers. The workers of the queue `slow` keep their size."""
    settings = {f"settings.{key}": value for key, value in change.get("conf", {}).items()}
    sizes = {key: value for key, value in change.items() if key != "conf"}
    return [
        f'--set=workers."{name}".{key}={json.dumps(value)}'
        for name, group in tomllib.loads(scenario.read_text())["workers"].items()
        for key, value in (settings if "slow" in group.get("queues", ()) else settings | sizes).items()
    ]


def latencies(run: Run, about: dict[str, Any]) -> dict[str, float]:
    done = [row for row in run if row["outcome"] == "ok"]
    times = sorted(float(row["finished"]) - float(row["published"]) for row in done)
    found = {f"p{rank}": times[math.ceil(rank * len(times) / 100) - 1] for rank in (50, 95)}
    found["mean"] = fmean(times)

    def mean_time(column: str, step: str) -> float:
        return fmean(float(row[column]) for row in done if row["task"] == "shop." + about[step])

    if "last" in about:
        found["workflow"] = mean_time("finished", "last") - mean_time("published", "first")
    return found


def by_figure(table: Path, about: dict[str, Any]) -> dict[str, list[float]]:
    runs = [latencies(run, about) for run in read_runs(table).values()]
    return {figure: [run[figure] for run in runs] for figure in runs[0]}


def first_fault(service: Path) -> str | None:
    about = json.loads((service / "change.json").read_text())
    before, after = (by_figure(service / f"{name}.csv", about) for name in ("before", "after"))
    with tempfile.TemporaryDirectory() as scratch:
        scenario, table = Path(scratch, "service.toml"), Path(scratch, "predicted.csv")
        if acksim("import", *(service / name for name in CAPTURED), "-o", scenario).returncode:
            return "it cannot be imported"
        change = options_for(about["change"], scenario)
        if acksim("validate", scenario, service / "events.jsonl").returncode:
            return "its own events are not accepted"
        if acksim("validate", scenario, service / "after.csv", *change).returncode:
            return "the runs after the change are not accepted"
        is_noticeable = any(
            min(values) >= before[figure][0] * NOTICEABLE or max(values) <= before[figure][0] / NOTICEABLE
            for figure, values in after.items()
        )
        if is_noticeable and acksim("validate", scenario, service / "after.csv").returncode != 1:
            return "the runs after the change are accepted without it"
        acksim("run", scenario, "--attempts", table, *change).check_returncode()
        predicted = by_figure(table, about)

    tolerance = about.get("tolerance", USUAL_TOLERANCE)
    for figure, values in after.items():
        low, high, guess = min(values), max(values), fmean(predicted[figure])
        play = SLACK + (high - low) / 2
        if guess < low * (1 - tolerance) - play or guess > high * (1 + tolerance) + play:
            return f"{figure} latency {guess:.3f} s, not {low:.3f} to {high:.3f} s"
    return None
