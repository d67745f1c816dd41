"""Measures `acksim validate` and `acksim calibrate` on a folder of recordings that has an index.csv.

acceptance   the share of recordings that `validate` says agree with their own scenario
rejection    the share of mismatched pairs that it says disagree, of those that strict.py tells apart
right cause  the share of the rejected pairs whose first cause is the kind of setting that was changed
drain rate   the error at other windows, after calibrating on a recording of short jobs at prefetch 1
"""

import argparse
import csv
import json
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from strict import Recording, Run, first_fault, read_rows, read_runs

WINDOWS = (1, 2, 4, 5, 10, 30, 100)
SHORT_JOBS = re.compile(r"(?P<series>.*short-\w+-[15]ms-w\d+)-p(?P<prefetch>\d+)(?P<broker>-.*)")


def stretched(times: str | list[str], factor: float) -> str:
    if isinstance(times, list):
        return "[" + ",".join(stretched(time, factor) for time in times) + "]"
    number = times.rstrip("mush")
    return f'"{float(number) * factor:.6f}{times.removeprefix(number)}"'


def mismatches(scenario: dict[str, Any], chance: random.Random) -> Iterator[tuple[str, list[str]]]:
    """One wrong scenario of each kind, and two of durations, as the kind and its assignments."""
    groups = scenario["workers"]
    first = next(iter(groups.values()))
    if first.get("kind") == "celery":
        settings = first.get("settings", {})
        window_key, window = (
            "settings.worker_prefetch_multiplier",
            settings.get("worker_prefetch_multiplier", 4),
        )
        ack = f"settings.task_acks_late={str(not settings.get('task_acks_late', False)).lower()}"
    else:
        window_key, window = "prefetch", first.get("prefetch", 0)
        ack = "ack=" + chance.choice(
            [mode for mode in ("late", "early", "auto") if mode != first.get("ack", "late")]
        )
    other = chance.choice([value for value in WINDOWS if value != window])
    yield "prefetch", [f"workers.{name}.{window_key}={other}" for name in groups]
    yield "ack", [f"workers.{name}.{ack}" for name in groups]

    name, group = list(groups.items())[-1]
    can_lose_one = sum(each.get("count", 1) for each in groups.values()) > 1
    count = group.get("count", 1) + chance.choice([1, -1] if can_lose_one else [1, 2])
    yield "workers", [f"workers.{name}.count={count}"]
    for factor in (0.8, 1.2):
        tasks = scenario["tasks"].items()
        yield (
            "durations",
            [f"tasks.{task}.duration={stretched(keys['duration'], factor)}" for task, keys in tasks],
        )


def validate(program: str, real: Recording, options: list[str], *, bare: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        measured = real.folder / "attempts.csv"
        if bare:
            rows = read_runs(measured)["1"]
            measured = Path(scratch) / "run.csv"
            with measured.open("w", newline="") as file:
                writer = csv.DictWriter(file, list(rows[0]))
                writer.writeheader()
                writer.writerows(rows)
        command = [program, "validate", str(real.folder / "scenario.toml"), str(measured), "--format", "json"]
        done = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    if not done.stdout:
        raise SystemExit(f"{real.folder} {' '.join(options)[:200]}: {done.stderr}")
    result: dict[str, Any] = json.loads(done.stdout)["validations"][0]
    return result


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})" if whole else "none tried"


def measure_acceptance(program: str, recordings: list[Recording], *, bare: bool) -> None:
    accepted: Counter[str] = Counter()
    for real in recordings:
        result = validate(program, real, [], bare=bare)
        accepted[real.entry["set"]] += result["verdict"] == "agrees"
        if result["verdict"] != "agrees":
            print(f"  not accepted: {real.entry['recording']}: {result['reason']}", flush=True)
    for name, count in Counter(real.entry["set"] for real in recordings).items():
        print(f"acceptance, {name}: {share(accepted[name], count)}")


def measure_rejection(program: str, recordings: list[Recording], seed: int, *, bare: bool) -> None:
    tried: Counter[str] = Counter()
    rejected: Counter[str] = Counter()
    named: Counter[str] = Counter()
    for real in recordings:
        scenario = tomllib.loads((real.folder / "scenario.toml").read_text())
        for kind, assignments in mismatches(scenario, random.Random(f"{seed} {real.entry['recording']}")):
            options = [f"--set={assignment}" for assignment in assignments]
            try:
                fault = first_fault(real, options, program)
            except subprocess.CalledProcessError:
                continue  # No such scenario: a fault names a worker that is gone, say.
            if fault is None:
                continue
            result = validate(program, real, options, bare=bare)
            cause = result["causes"][0] if result["causes"] else {"kind": None, "text": "no cause"}
            tried[kind] += 1
            rejected[kind] += result["verdict"] == "disagrees"
            named[kind] += cause["kind"] == kind
            if cause["kind"] != kind:
                why = (
                    cause["text"]
                    if result["verdict"] == "disagrees"
                    else f"{result['verdict']} ({fault[:40]})"
                )
                print(f"  {real.entry['recording']} with {assignments[0][:60]}: {why}", flush=True)
    for counts in (tried, rejected, named):
        counts["all"] = counts.total()
    for kind in tried:
        rejection, right = share(rejected[kind], tried[kind]), share(named[kind], rejected[kind])
        print(f"{kind}: rejection {rejection}, right cause {right}")


def drain_rate(run: Run) -> float:
    return len(run) / (max(float(row["finished"]) for row in run) - float(run[0]["started"]))


def drain_errors(
    program: str, first: Recording, others: list[Recording]
) -> Iterator[tuple[Recording, float]]:
    with tempfile.TemporaryDirectory() as scratch:
        fitted, table = Path(scratch) / "fitted.toml", Path(scratch) / "attempts.csv"
        unknown = ["--set=timing.overheads=none", "--set=broker.network_delay=0s"]
        command = [
            program,
            "calibrate",
            str(first.folder / "scenario.toml"),
            str(first.folder),
            "-o",
            str(fitted),
        ]
        subprocess.run([*command, *unknown], capture_output=True, check=True)
        for real in others:
            scenario = tomllib.loads((real.folder / "scenario.toml").read_text())
            ((name, group),) = scenario["workers"].items()
            load = [
                f"--set=workers.{name}.prefetch={group['prefetch']}",
                f"--set=tasks.job.count={scenario['tasks']['job']['count']}",
            ]
            subprocess.run(
                [program, "run", str(fitted), "--attempts", str(table), *load],
                capture_output=True,
                check=True,
            )
            yield real, drain_rate(read_runs(table)["1"]) / statistics.median(map(drain_rate, real.runs)) - 1


def measure_calibration(program: str, recordings: list[Recording]) -> None:
    series: dict[str, dict[int, Recording]] = defaultdict(dict)
    for real in recordings:
        if match := SHORT_JOBS.fullmatch(real.entry["recording"]):
            series[match["series"] + match["broker"]][int(match["prefetch"])] = real
    errors = []
    for by_window in series.values():
        if (first := by_window.pop(1, None)) is None:
            continue
        for real, error in drain_errors(program, first, list(by_window.values())):
            errors.append(abs(error))
            if abs(error) > 0.05:
                print(f"  {real.entry['recording']}: {error:+.1%}")
    if errors:
        median = statistics.median(errors)
        print(f"drain rate: {len(errors)} predictions, median error {median:.1%}, worst {max(errors):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", default="core", help="of the index, parted by commas")
    parser.add_argument("--measure", default="acceptance,rejection,calibration")
    parser.add_argument(
        "--every", type=int, default=1, help="take every Nth recording, from the one that --seed picks"
    )
    parser.add_argument("--seed", type=int, default=1, help="picks the wrong values")
    parser.add_argument(
        "--bare", action="store_true", help="give validate only the first run, and no events.csv"
    )
    parser.add_argument("--program", default=shutil.which("acksim") or "build/acksim")
    arguments = parser.parse_args()

    entries = [
        entry
        for entry in read_rows(arguments.folder / "index.csv")
        if entry["set"] in arguments.sets.split(",")
    ]
    recordings = [
        Recording.load(arguments.folder, entry)
        for entry in entries[arguments.seed % arguments.every :: arguments.every]
    ]
    if "acceptance" in arguments.measure:
        measure_acceptance(arguments.program, recordings, bare=arguments.bare)
    if "rejection" in arguments.measure:
        measure_rejection(arguments.program, recordings, arguments.seed, bare=arguments.bare)
    if "calibration" in arguments.measure:
        measure_calibration(arguments.program, recordings)


if __name__ == "__main__":
    main()
