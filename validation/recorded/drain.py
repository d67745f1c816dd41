"""Calibrates on short jobs at prefetch 1, and predicts how fast the other windows drain a backlog."""

import re
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from recordings import Recording, Run, acksim, on_all_cores, read_runs

SHORT_JOBS = re.compile(r"(?P<series>.*short-\w+-[15]ms-w\d+)-p(?P<prefetch>\d+)(?P<broker>-.*)")
COSTS_UNKNOWN = ("--set=timing.overheads=none", "--set=broker.network_delay=0s")


def drain_rate(run: Run) -> float:
    return len(run) / (max(float(row["finished"]) for row in run) - float(run[0]["started"]))


def errors_of_series(by_prefetch: dict[int, Recording]) -> list[float]:
    first, found = by_prefetch[1], []
    with tempfile.TemporaryDirectory() as scratch:
        fitted, table = Path(scratch, "fitted.toml"), Path(scratch, "attempts.csv")
        acksim("calibrate", first.scenario, first.folder, "-o", fitted, *COSTS_UNKNOWN).check_returncode()
        for prefetch in by_prefetch.keys() - {1}:
            real = by_prefetch[prefetch]
            (group,) = real.settings()["workers"]
            count = real.settings()["tasks"]["job"]["count"]
            load = (f"--set=workers.{group}.prefetch={prefetch}", f"--set=tasks.job.count={count}")
            acksim("run", fitted, "--attempts", table, *load).check_returncode()
            measured = statistics.median(map(drain_rate, real.runs))
            found.append(abs(drain_rate(read_runs(table)["1"]) / measured - 1))
    return found


def errors(recordings: list[Recording]) -> list[float]:
    """Of each prediction, as a share of the median of the real runs."""
    series: dict[str, dict[int, Recording]] = defaultdict(dict)
    for real in recordings:
        if match := SHORT_JOBS.fullmatch(real.name):
            series[match["series"] + match["broker"]][int(match["prefetch"])] = real
    complete = [each for each in series.values() if 1 in each]
    return [error for each in on_all_cores(errors_of_series, complete) for error in each]
