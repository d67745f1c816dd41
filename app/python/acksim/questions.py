"""The commands other than `run`. Each argument is the command's option of that name."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from acksim import _core
from acksim.results import Result
from acksim.scenario import FilePath, ScenarioLike, Settings, document_of, in_range, threads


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
    return Result._found(_core.explain(document, numbers, replication, _named(case)))


def check(
    scenario: ScenarioLike,
    *,
    faults: int = 2,
    messages: int = 3,
    remedies: bool = True,
    case: str | int | None = None,
    save: FilePath | None = None,
    set: Settings | None = None,
    seed: int | None = None,
    jobs: int | None = None,
) -> Result:
    """What could happen? Tries every crash point. One row for each kind of fault and property."""
    bounds = (
        in_range("faults", faults, 0, _core.MOST_FAULTS),
        in_range("messages", messages, 1, _core.MOST_MESSAGES),
    )
    document = document_of(scenario, set, seed)
    return Result._found(_core.check(document, *bounds, remedies, _named(case), threads(jobs), save))


def topology(scenario: ScenarioLike, *, case: str | int | None = None, set: Settings | None = None) -> str:
    """The routes between tasks, queues and workers for Graphviz, as `check --format dot` prints them."""
    return _core.topology(document_of(scenario, set, None), _named(case))


def plan(
    scenario: ScenarioLike,
    *,
    case: str | int | None = None,
    runs: int = 3,
    set: Settings | None = None,
    seed: int | None = None,
) -> list[dict[str, Any]]:
    """For each cell, every setting in force, and the messages and faults that its first runs would draw."""
    return list(json.loads(_core.plan(document_of(scenario, set, seed), _named(case) or "", runs)))


def examples() -> pd.DataFrame:
    """The bundled scenarios. Every function takes their names."""
    return pd.DataFrame(_core.examples(), columns=["name", "title"])


def schema() -> dict[str, Any]:
    """The JSON Schema of a scenario."""
    return dict(json.loads(_core.schema()))


def _named(case: str | int | None) -> str | None:
    return None if case is None else str(case)
