"""The commands that read measurements. Each argument is the command's option of that name."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict, Unpack

import pandas as pd

from acksim import _core, frames
from acksim.errors import InputError
from acksim.keywords import checked
from acksim.results import Calibration, ReportedResult
from acksim.scenario import (
    FilePath,
    Scenario,
    ScenarioLike,
    Settings,
    as_json,
    assignments,
    case_name,
    document_of,
    in_range,
    threads,
)

Measured: TypeAlias = "FilePath | pd.DataFrame"


class ReadOptions(TypedDict, total=False):
    """How to read a table that is not in acksim's own format."""

    columns: Mapping[str, str]  # {"started": "Begin"}
    outcomes: Mapping[str, str]  # {"DONE": "ok"}
    time_unit: Literal["d", "s", "ms", "us", "ns"]
    dates: Literal["day-first", "month-first"]


@checked(ReadOptions)
def validate(
    scenario: ScenarioLike,
    *measured: Measured,
    case: str | int | None = None,
    set: Settings | None = None,
    seed: int | None = None,
    replications: int | None = None,
    jobs: int | None = None,
    **read: Unpack[ReadOptions],
) -> ReportedResult:
    """Did the real run match the prediction?

    Args:
        scenario: The scenario; or, given alone, a folder of recordings.
        *measured: Files or frames: Celery's events, worker logs, Flower's tasks, or any table.
        case: Only this case or cell, by its name or its number from 1.
        set: Overrides by path, as in {"workers.w.count": 3}.
        seed: The seed of the random draws.
        replications: How many jittered runs to predict from.
        jobs: Threads to use; every core by default. No result depends on it.
        **read: How to read a table: `columns` and `outcomes` (dicts), `time_unit` and `dates`.

    Returns:
        One row for each comparison. `ok` is false where they differ.
    """
    jittered = 0 if replications is None else in_range("replications", replications, 1)
    options = case_name(case) or "", jittered, threads(jobs)
    reading = _reading(**read)
    if measured:
        with _files(measured) as files:
            return ReportedResult._found(
                _core.validate(document_of(scenario, set, seed), files, reading, *options)
            )
    if isinstance(scenario, (Scenario, Mapping)):
        raise InputError("validate needs measurements beside the scenario, or else a folder of recordings")
    overrides = assignments(set) + ([] if seed is None else [("seed", as_json(seed))])
    return ReportedResult._found(_core.validate_folder(scenario, overrides, reading, *options))


@checked(ReadOptions)
def calibrate(
    scenario: ScenarioLike,
    *measured: Measured,
    case: str | int | None = None,
    set: Settings | None = None,
    seed: int | None = None,
    **read: Unpack[ReadOptions],
) -> Calibration:
    """Which durations and overheads fit my system?

    Args:
        scenario: A file, the name of a bundled example, a dict shaped like the file, or a `Scenario`.
        *measured: Files or frames: Celery's events, worker logs, Flower's tasks, or any table.
        case: Only this case or cell, by its name or its number from 1.
        set: Overrides by path, as in {"workers.w.count": 3}.
        seed: The seed of the random draws.
        **read: How to read a table: `columns` and `outcomes` (dicts), `time_unit` and `dates`.

    Returns:
        One row for each fitted setting or error. Its `scenario` has the settings.
    """
    with _files(measured) as files:
        findings, text = _core.calibrate(
            document_of(scenario, set, seed), files, _reading(**read), case_name(case) or ""
        )
    return Calibration._found(findings, scenario=_scenario(text, "calibrated", findings.inputs()))


@checked(ReadOptions)
def import_attempts(*measured: Measured, **read: Unpack[ReadOptions]) -> pd.DataFrame:
    """Reads measurements as an attempts table, and gives its notes as warnings.

    Args:
        *measured: Files or frames: Celery's events, worker logs, Flower's tasks, or any table.
        **read: How to read a table: `columns` and `outcomes` (dicts), `time_unit` and `dates`.

    Returns:
        One row for each execution.
    """
    with _files(measured) as files:
        return frames.from_csv(_noted(*_core.import_attempts(files, _reading(**read))))


@checked(ReadOptions)
def import_scenario(
    *sources: Measured,
    output: FilePath | None = None,
    samples: str = "",
    overwrite: bool = False,
    workers: int | None = None,
    concurrency: int | None = None,
    prefetch: int | None = None,
    prefetch_multiplier: int | None = None,
    ack: Literal["late", "early", "auto"] | None = None,
    vhost: str = "",
    duration: str = "",
    client: str = "",
    rates: bool = False,
    set: Settings | None = None,
    **read: Unpack[ReadOptions],
) -> Scenario:
    """The scenario that settings and measurements describe. An InputError asks for what they leave out.

    Args:
        *sources: Files, folders or frames, of settings and of measurements.
        output: Saves the scenario to this file.
        samples: Puts long lists in files of this name, beside `output`.
        overwrite: Replaces those files if they exist.
        workers: How many workers there are, all alike.
        concurrency: The processes or threads of each.
        prefetch: Of plain consumers.
        prefetch_multiplier: Of Celery workers.
        ack: When a worker acks.
        vhost: The virtual host to take from the broker's definitions.
        duration: Gives each listed task that no trace shows one message of this length.
        client: The library of plain consumers, such as "spring-amqp".
        rates: Gives rates and distributions instead of replaying the trace.
        set: Overrides by path, as in {"workers.w.count": 3}.
        **read: How to read a table: `columns` and `outcomes` (dicts), `time_unit` and `dates`.

    Returns:
        The scenario. Its notes come as warnings.
    """
    if samples and output is None:
        raise InputError("samples writes files beside a saved scenario; give an output too")
    saving = output, samples, overwrite
    answers = (
        workers,
        concurrency,
        prefetch,
        prefetch_multiplier,
        _one_of("ack", ack, "late", "early", "auto"),
        vhost,
        duration,
        client,
    )
    with _files(sources) as files:
        made = _core.import_scenario(files, _reading(**read), *answers, assignments(set), rates, *saving)
    text = _noted(*made)
    return _scenario(text, "imported", files) if output is None else Scenario(output)


def _scenario(text: str, name: str, inputs: Iterable[FilePath]) -> Scenario:
    scenario = Scenario.from_toml(text, name)
    scenario._made_from = tuple(inputs)
    return scenario


def _reading(
    columns: Mapping[str, str] | None = None,
    outcomes: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    dates: str | None = None,
) -> _core.ReadOptions:
    order = _one_of("dates", dates, "day-first", "month-first")
    return _core.ReadOptions(
        [f"{name}={heading}" for name, heading in (columns or {}).items()],
        [f"{word}={outcome}" for word, outcome in (outcomes or {}).items()],
        _one_of("time_unit", time_unit, "d", "s", "ms", "us", "ns"),
        order == "day-first" if order else None,
    )


def _one_of(name: str, given: str | None, *choices: str) -> str:
    if given is not None and given not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, and is {given!r}")
    return given or ""


@contextmanager
def _files(sources: tuple[Measured, ...]) -> Iterator[list[FilePath]]:
    """A frame goes through a file, and so through the same reader as any table."""
    if not sources:
        raise InputError("there is nothing to read: give files or frames")
    with tempfile.TemporaryDirectory() as folder:
        files: list[FilePath] = []
        for source in sources:
            if isinstance(source, pd.DataFrame):
                files.append(Path(folder, f"frame-{len(files) + 1}.csv"))
                source.to_csv(files[-1], index=False)
            else:
                files.append(source)
        yield files


def _noted(text: str, notes: list[str]) -> str:
    for note in notes:
        warnings.warn(note, stacklevel=4)
    return text
