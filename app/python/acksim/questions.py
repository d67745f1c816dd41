"""The commands other than `run`. Each argument is the command's option of that name."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from acksim import _core
from acksim.results import ReportedResult, Result
from acksim.scenario import (
    FilePath,
    ScenarioLike,
    Settings,
    as_list,
    axes,
    case_name,
    document_of,
    in_range,
    threads,
)


def explain(
    scenario: ScenarioLike,
    message: int | Iterable[int] | None = None,
    *,
    case: str | int | None = None,
    replication: int | None = None,
    set: Settings | None = None,
    seed: int | None = None,
    replications: int | None = None,
) -> Result:
    """Why did it happen? One row for each step of the messages' stories; by default of the notable ones."""
    chosen = [] if message is None else list(message) if isinstance(message, Iterable) else [message]
    numbers = [in_range("message", number, 1) for number in chosen]
    if replication is not None:
        in_range("replication", replication, 1)
    document = document_of(scenario, set, seed, replications)
    return Result._found(_core.explain(document, numbers, replication, case_name(case)))


def check(
    scenario: ScenarioLike,
    *,
    faults: int = 2,
    messages: int = 3,
    remedies: bool = True,
    only: Iterable[str] | str | None = None,
    property: Iterable[str] | str | None = None,
    task: Iterable[str] | str | None = None,
    allow_failures: bool = False,
    case: str | int | None = None,
    save: FilePath | None = None,
    set: Settings | None = None,
    seed: int | None = None,
    jobs: int | None = None,
) -> ReportedResult:
    """What could happen? Tries every crash point. One row for each kind of fault and property."""
    bounds = (
        in_range("faults", faults, 0, _core.MOST_FAULTS),
        in_range("messages", messages, 1, _core.MOST_MESSAGES),
    )
    scope = as_list(only), as_list(property), as_list(task)
    document = document_of(scenario, set, seed)
    return ReportedResult._found(
        _core.check(document, *bounds, remedies, *scope, allow_failures, case_name(case), threads(jobs), save)
    )


def tune(
    scenario: ScenarioLike,
    *,
    vary: Settings | None = None,
    require: Settings | None = None,
    minimize: Iterable[str] | str | None = None,
    maximize: Iterable[str] | str | None = None,
    faults: int | None = None,
    case: str | int | None = None,
    exhaustive: bool = False,
    set: Settings | None = None,
    seed: int | None = None,
    replications: int | None = None,
    jobs: int | None = None,
) -> ReportedResult:
    """Which settings should I use? Rows for the answer, its confirmation, and the trade-off front.

    `vary` is like the axes of `sweep`. `require` is like `[expect]`: {"latency_p95": "<2s", "lost": 0}.
    """
    if isinstance(require, Mapping):
        require = [
            f"{name}{bound}" if str(bound).startswith(("<", ">", "=")) else f"{name}={bound}"
            for name, bound in require.items()
        ]
    if faults is not None:
        in_range("faults", faults, 0, _core.MOST_TUNED_FAULTS)
    question = axes(vary), as_list(require), as_list(minimize), as_list(maximize)
    document = document_of(scenario, set, seed, replications)
    return ReportedResult._found(
        _core.tune(document, *question, faults, case_name(case), exhaustive, threads(jobs))
    )


def estimate(
    scenario: ScenarioLike,
    *,
    theory_only: bool = False,
    set: Settings | None = None,
    seed: int | None = None,
    replications: int | None = None,
    jobs: int | None = None,
) -> Result:
    """What does queueing theory say? One row for each figure, beside the simulated one."""
    return Result._found(
        _core.estimate(document_of(scenario, set, seed, replications), not theory_only, threads(jobs))
    )


def topology(scenario: ScenarioLike, *, case: str | int | None = None, set: Settings | None = None) -> str:
    """The routes between tasks, queues and workers for Graphviz, as `check --format dot` prints them."""
    return _core.topology(document_of(scenario, set, None), case_name(case))


def plan(
    scenario: ScenarioLike,
    *,
    case: str | int | None = None,
    runs: int = 3,
    set: Settings | None = None,
    seed: int | None = None,
) -> list[dict[str, Any]]:
    """For each cell, every setting in force, and the messages and faults that its first runs would draw."""
    return list(json.loads(_core.plan(document_of(scenario, set, seed), case_name(case) or "", runs)))


def examples() -> pd.DataFrame:
    """The bundled scenarios. Every function takes their names."""
    return pd.DataFrame(_core.examples(), columns=["name", "title"])


def schema() -> dict[str, Any]:
    """The JSON Schema of a scenario."""
    return dict(json.loads(_core.schema()))
