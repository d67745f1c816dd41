"""The commands other than `run`. Each argument is the command's option of that name."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import pandas as pd

from acksim import _core
from acksim.errors import InputError
from acksim.keywords import checked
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


@checked()
def explain(
    scenario: ScenarioLike,
    message: int | Iterable[int] | None = None,
    *,
    id: Iterable[str] | str | None = None,
    case: str | int | None = None,
    replication: int | None = None,
    set: Settings | None = None,
    seed: int | None = None,
    replications: int | None = None,
) -> Result:
    """Why did it happen? Messages' stories, with the setting behind each step.

    Args:
        scenario: A file, the name of a bundled example, a dict shaped like the file, or a `Scenario`.
            Or the path of a real trace, whose messages it then tells.
        message: The numbers of the messages; by default the lost, duplicated, looping and slowest ones.
        id: Of a real trace, the task ids of the messages, or their beginnings.
        case: Only this case or cell, by its name or its number from 1.
        replication: The replication to explain; by default the most eventful.
        set: Overrides by path, as in {"workers.w.count": 3}.
        seed: The seed of the random numbers.
        replications: How many times to run each cell, each with new random numbers.

    Returns:
        One row for each step. `text` tells the stories.
    """
    chosen = [] if message is None else list(message) if isinstance(message, Iterable) else [message]
    numbers = [in_range("message", number, 1) for number in chosen]
    if replication is not None:
        in_range("replication", replication, 1)
    if isinstance(scenario, (str, PathLike)) and _core.names_measurements(scenario):
        if set or seed is not None or replications is not None:
            raise InputError("a real trace is told as it was recorded; leave out set, seed and replications")
        return Result._found(
            _core.explain_trace(scenario, numbers, as_list(id), replication, case_name(case))
        )
    if id is not None:
        raise InputError("only the messages of a real trace have task ids; use message")
    document = document_of(scenario, set, seed, replications)
    return Result._found(_core.explain(document, numbers, replication, case_name(case)))


@checked()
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
    allow_unavoidable: bool = False,
    strict: bool = False,
    case: str | int | None = None,
    save: FilePath | None = None,
    set: Settings | None = None,
    seed: int | None = None,
    jobs: int | None = None,
) -> ReportedResult:
    """What could happen? Tries every crash point.

    Args:
        scenario: A file, the name of a bundled example, a dict shaped like the file, or a `Scenario`.
        faults: The most faults to combine.
        messages: The most messages in a reduced scenario.
        remedies: Whether to look for the settings that would prevent what it finds.
        only: Only these kinds of fault.
        property: Only these properties, such as "no_loss".
        task: Only these tasks.
        allow_failures: A task that fails as its `failures` state counts as settled.
        allow_unavoidable: Accept a loss that no setting prevents on this broker.
        strict: Also fail if the publisher or a killed broker can lose a task.
        case: Only this case or cell, by its name or its number from 1.
        save: A folder for a scenario file of each counterexample.
        set: Overrides by path, as in {"workers.w.count": 3}.
        seed: The seed of the random numbers.
        jobs: Threads to use; every core by default. No result depends on it.

    Returns:
        One row for each kind of fault and property. `ok` is false if one is refuted.
    """
    bounds = (
        in_range("faults", faults, 0, _core.MOST_FAULTS),
        in_range("messages", messages, 1, _core.MOST_MESSAGES),
    )
    scope = as_list(only), as_list(property), as_list(task)
    rules = allow_failures, allow_unavoidable, strict
    document = document_of(scenario, set, seed)
    return ReportedResult._found(
        _core.check(document, *bounds, remedies, *scope, *rules, case_name(case), threads(jobs), save)
    )


@checked()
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
    """Which settings should I use? Finds the best that meet the requirements.

    Args:
        scenario: A file, the name of a bundled example, a dict shaped like the file, or a `Scenario`.
        vary: The values to try, like the axes of `sweep`.
        require: Bounds as in `[expect]`: {"tasks.*.latency_p95": "<2s", "lost": 0}.
        minimize: Metrics, varied keys, or sums of products of keys. By default the cost, or else the
            workers.
        maximize: Likewise; it ranks after `minimize`.
        faults: How many faults `check` combines to confirm that nothing is lost; 0 leaves it out.
        case: Only this case or cell, by its name or its number from 1.
        exhaustive: Runs every setting in full.
        set: Overrides by path, as in {"workers.w.count": 3}.
        seed: The seed of the random numbers.
        replications: How many times to run each cell, each with new random numbers.
        jobs: Threads to use; every core by default. No result depends on it.

    Returns:
        Rows for the answer, its confirmation and the trade-off front, told apart by `role`. `ok` is false
        if no setting will do.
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
    result = ReportedResult._found(
        _core.tune(document, *question, faults, case_name(case), exhaustive, threads(jobs))
    )
    for path in result.columns[2:-1]:
        if not pd.api.types.is_numeric_dtype(result[path]):
            result[path] = [_as_number(path, value) for value in result[path]]
    return result


def _as_number(path: str, value: Any) -> Any:
    number = _core.number_in(path, value) if isinstance(value, str) else None
    return value if number is None else number


@checked()
def estimate(
    scenario: ScenarioLike,
    *,
    theory_only: bool = False,
    set: Settings | None = None,
    seed: int | None = None,
    replications: int | None = None,
    jobs: int | None = None,
) -> Result:
    """What does queueing theory say?

    Args:
        scenario: A file, the name of a bundled example, a dict shaped like the file, or a `Scenario`.
        theory_only: Simulates nothing.
        set: Overrides by path, as in {"workers.w.count": 3}.
        seed: The seed of the random numbers.
        replications: How many times to run each cell, each with new random numbers.
        jobs: Threads to use; every core by default. No result depends on it.

    Returns:
        One row for each figure, beside the simulated one.
    """
    return Result._found(
        _core.estimate(document_of(scenario, set, seed, replications), not theory_only, threads(jobs))
    )


@checked()
def topology(scenario: ScenarioLike, *, case: str | int | None = None, set: Settings | None = None) -> str:
    """The routes between tasks, queues and workers.

    Args:
        scenario: A file, the name of a bundled example, a dict shaped like the file, or a `Scenario`.
        case: Only this case or cell, by its name or its number from 1.
        set: Overrides by path, as in {"workers.w.count": 3}.

    Returns:
        Text for Graphviz, as `check --format dot` prints it.
    """
    return _core.topology(document_of(scenario, set, None), case_name(case))


@checked()
def plan(
    scenario: ScenarioLike,
    *,
    case: str | int | None = None,
    runs: int = 3,
    set: Settings | None = None,
    seed: int | None = None,
) -> list[dict[str, Any]]:
    """What a real run would have to do to match the scenario.

    Args:
        scenario: A file, the name of a bundled example, a dict shaped like the file, or a `Scenario`.
        case: Only this case or cell, by its name or its number from 1.
        runs: For how many replications.
        set: Overrides by path, as in {"workers.w.count": 3}.
        seed: The seed of the random numbers.

    Returns:
        For each cell, every setting in force, and the messages and faults that its first runs would draw.
    """
    return list(json.loads(_core.plan(document_of(scenario, set, seed), case_name(case) or "", runs)))


def examples() -> pd.DataFrame:
    """The bundled scenarios. Every function takes their names."""
    return pd.DataFrame(_core.examples(), columns=["name", "title"])


def schema() -> dict[str, Any]:
    """The JSON Schema of a scenario."""
    return dict(json.loads(_core.schema()))
