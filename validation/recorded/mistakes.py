"""Gives `validate` each recording with its own scenario, and with scenarios that have one mistake."""

import json
import random
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import strict
from recordings import Recording, acksim

WINDOWS = (1, 2, 4, 5, 10, 30, 100)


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


def validate(real: Recording, options: Sequence[str] = ()) -> dict[str, Any]:
    done = acksim("validate", real.scenario, real.folder, "--format=json", *options)
    if not done.stdout:
        raise SystemExit(f"{real.name} {' '.join(options)[:200]}: {done.stderr}")
    result: dict[str, Any] = json.loads(done.stdout)["validations"][0]
    return result


def not_accepted(real: Recording) -> str | None:
    result = validate(real)
    return None if result["verdict"] == "agrees" else str(result["reason"])


@dataclass(frozen=True)
class Trial:
    name: str
    not_rejected: str | None
    not_named: str | None


def trials(real: Recording, seed: int) -> list[Trial]:
    """Many a wrong setting changes nothing in a run. It counts only if the strict check sees it."""
    found = []
    for kind, assignments in mismatches(real.settings(), random.Random(f"{seed} {real.name}")):
        options = [f"--set={assignment}" for assignment in assignments]
        try:
            fault = strict.first_fault(real, options)
        except subprocess.CalledProcessError:
            continue  # No such scenario: a fault names a worker that is gone, say.
        if fault is None:
            continue
        result = validate(real, options)
        cause = result["causes"][0] if result["causes"] else {"kind": None, "text": "no cause"}
        found.append(
            Trial(
                f"{real.name} with {assignments[0][:60]}",
                not_rejected=None if result["verdict"] == "disagrees" else f"accepted despite {fault[:60]}",
                not_named=None if cause["kind"] == kind else cause["text"],
            )
        )
    return found
