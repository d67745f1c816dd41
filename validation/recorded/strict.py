"""Holds one prediction without jitter against a recording, execution by execution.

This shares no code with `acksim validate`. A recording's row in index.csv names its checks:

  history  each message's executions (outcome, retries, redelivered, committed or not) equal a real run's
  copies   eases history: a message's executions may come in any order
  ready    as many messages are ready at the end as in a real run
  order    each worker starts the same messages in the same order as in a real run
  split    the sorted executions per worker equal the real ones, where several real runs agree on them
  timing   the last finish, p50 and p95 lie in the real runs' range, widened by the row's tolerance and slack
  failing  so does the end of the last execution that did not succeed
"""

import json
import math
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from recordings import Recording, Run, acksim, read_runs

EXECUTIONS_OF_A_LOOP = 5
POOL_TICK = 5.0


def histories(run: Run, *, commits: bool) -> dict[str, list[tuple[str, ...]]]:
    steps: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for row in run:
        marks = (
            (row["retries"], row["redelivered"], str(commits and bool(row["committed"])))
            if row["started"]
            else ()
        )
        steps[row["message"]].append((row["outcome"], *marks))
    return steps


def history_fault(predicted: Run, real: Recording) -> str | None:
    commits = any(row["committed"] for run in real.runs for row in run)
    mine = histories(predicted, commits=commits)
    theirs = [histories(run, commits=commits) for run in real.runs]
    if mine.keys() != theirs[0].keys():
        return f"history: {len(mine)} messages, not {len(theirs[0])}"
    late = 0.75 * real.end - POOL_TICK * real.stalled
    still_going = {
        row["message"] for run in real.runs for row in run if float(row["started"] or "-inf") > late
    }
    for message, steps in mine.items():
        seen = [history[message] for history in theirs]
        fewest, most = min(map(len, seen)), max(map(len, seen))
        if "copies" in real.entry["checks"]:
            agrees = sorted(steps) in map(sorted, seen)
        elif message in still_going and fewest >= EXECUTIONS_OF_A_LOOP:
            # How often a loop goes round depends on the machine.
            opening = slice(EXECUTIONS_OF_A_LOOP - 1)
            often_enough = 0.75 * fewest <= len(steps) and (real.stalled or len(steps) <= 1.25 * most)
            agrees = often_enough and steps[opening] in [history[opening] for history in seen]
        else:
            agrees = steps in seen
        if not agrees:
            return f"history of message {message}: {steps[:3]}, not {seen[0][:3]}"
    return None


def starts_by_worker(run: Run) -> dict[str, list[str]]:
    starts: dict[str, list[str]] = defaultdict(list)
    for row in run:
        if row["started"]:
            starts[row["worker"]].append(row["message"])
    return starts


def order_fault(predicted: Run, real: Recording) -> str | None:
    mine = starts_by_worker(predicted)
    for theirs in map(starts_by_worker, real.runs):
        if mine.keys() == theirs.keys() and all(
            one == other for worker in mine for one, other in zip(mine[worker], theirs[worker], strict=False)
        ):
            return None
    return "order: like no real run's"


def split_fault(predicted: Run, real: Recording) -> str | None:
    def split(run: Run) -> tuple[int, ...]:
        return tuple(sorted(Counter(row["worker"] for row in run if row["started"]).values()))

    splits = set(map(split, real.runs))
    is_settled = len(real.runs) > 1 and len(splits) == 1
    return (
        f"split: {split(predicted)}, not {splits}" if is_settled and split(predicted) not in splits else None
    )


def times_of(run: Run) -> dict[str, float]:
    latencies: dict[str, float] = {}
    successes = sorted(
        (float(row["finished"]), row["message"], row["published"]) for row in run if row["outcome"] == "ok"
    )
    for finished, message, published in successes:
        latencies.setdefault(message, finished - float(published))
    ordered = sorted(latencies.values())
    if not ordered:
        return {}
    return {"last finish": successes[-1][0]} | {
        f"p{p}": ordered[math.ceil(len(ordered) * p / 100) - 1] for p in (50, 95)
    }


def last_failure(run: Run) -> dict[str, float]:
    ends = [float(row["finished"]) for row in run if row["finished"] and row["outcome"] != "ok"]
    return {"last failure": max(ends, default=0)}


def time_fault(read: Callable[[Run], dict[str, float]], predicted: Run, real: Recording) -> str | None:
    share, slack = float(real.entry["tolerance"]), float(real.entry["slack"])
    theirs = [times for times in map(read, real.runs) if times]
    for name, mine in read(predicted).items() if theirs and not real.stalled else ():
        low, high = min(times[name] for times in theirs), max(times[name] for times in theirs)
        if not low * (1 - share) - slack <= mine <= high * (1 + share) + slack:
            return f"timing: {name} {mine:.3f} s, not {low:.3f} to {high:.3f} s"
    return None


CHECKS: dict[str, Callable[[Run, Recording], str | None]] = {
    "order": order_fault,
    "split": split_fault,
    "timing": partial(time_fault, times_of),
    "failing": partial(time_fault, last_failure),
}


def first_fault(real: Recording, options: Sequence[str] = ()) -> str | None:
    """The first check that the recording's scenario fails under these options of `acksim run`."""
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch) / "attempts.csv"
        done = acksim("run", real.scenario, "--attempts", table, "--format=json", *options)
        done.check_returncode()
        predicted = read_runs(table)["1"]
    metrics = json.loads(done.stdout)["cells"][0]["metrics"]
    checks = real.entry["checks"].split()
    if fault := history_fault(predicted, real):
        return fault
    if real.entry["lost"] and metrics["lost"]["mean"] != int(real.entry["lost"]):
        return f"lost: {metrics['lost']['mean']}, not {real.entry['lost']}"
    if "ready" in checks and metrics["ready"]["mean"] not in real.ready:
        return f"ready: {metrics['ready']['mean']}, not {real.ready}"
    return next(
        filter(None, (find(predicted, real) for name, find in CHECKS.items() if name in checks)), None
    )
