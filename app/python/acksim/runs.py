"""`acksim run`: on this machine's threads, or on an executor's workers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial
from typing import Any, Protocol, TypedDict, Unpack

import pandas as pd

from acksim import _core, frames
from acksim.errors import InputError, Interrupted
from acksim.keywords import checked
from acksim.results import RunResult
from acksim.scenario import Scenario, ScenarioLike, Settings, as_list, case_name, in_range, threads

# Enough to keep a cluster of dozens busy to the end, and few enough that joining them costs little.
_MOST_CHUNKS = 128


class Executor(Protocol):
    """A Dask `Client`, or any executor of `concurrent.futures`."""

    def submit(self, function: Callable[[], Any], /) -> Any: ...


class RunOptions(TypedDict, total=False):
    """Each is the command's option of that name."""

    set: Settings | None
    keep_expect: bool
    seed: int | None
    replications: int | None
    warmup: str | timedelta | None
    window: str | timedelta | None
    case: str | int | None
    jobs: int | None
    metrics: Iterable[str] | str | None
    baseline: str | int | None
    precision: Iterable[str] | str | None
    max_replications: int | None
    shard: str | None


@checked(RunOptions)
def run(scenario: ScenarioLike, **options: Unpack[RunOptions]) -> RunResult:
    """What will happen? Runs every case, sweep cell and replication.

    Args:
        scenario: A file, the name of a bundled example, a dict shaped like the file, or a `Scenario`.
        set: Overrides by path, as in {"workers.w.count": 3}.
        keep_expect: Holds the run to `[expect]` under `set` too.
        seed: The seed of the random numbers.
        replications: How many times to run each cell, each with new random numbers.
        warmup: Leaves the messages published before this time out of latency, wait and throughput.
        window: The length of the stretches for `series` and for the worst stretch.
        case: Only this case or cell, by its name or its number from 1.
        jobs: Threads to use; every core by default. No result depends on it.
        metrics: Only these metrics; * stands for any text.
        baseline: Adds paired differences from this case or cell.
        precision: Replicates until an interval is this narrow, as in "latency_p95=2%".
        max_replications: Where `precision` gives up.
        shard: Only a part of the cells, as in "2/8".

    Returns:
        One row for each cell. Times are seconds. Its `series()`, `runs()` and `attempts()` go into detail.
    """
    return sweep(scenario, **options)


@checked(RunOptions)
def sweep(
    scenario: ScenarioLike,
    axes: Settings | None = None,
    *,
    executor: Executor | None = None,
    chunk_size: int | None = None,
    **options: Unpack[RunOptions],
) -> RunResult:
    """Like `run`, for every combination of the axes' values.

    Args:
        scenario: A file, the name of a bundled example, a dict shaped like the file, or a `Scenario`.
        axes: Values by path, as in {"workers.w.count": range(1, 9)}: a list, a range, an array, or text
            such as "1s..5s:500ms".
        executor: A Dask client or an executor of `concurrent.futures`. The rows are the same with or
            without it.
        chunk_size: How many cells it gets at a time. Each chunk runs on `jobs` threads: one, unless given.
        **options: As for `run`.

    Returns:
        One row for each cell, with a column for each axis. Swept times are seconds, and rates are per
        second.
    """
    request = _Request(scenario, axes, **options)
    if executor is not None:
        return _spread(request, executor, chunk_size)
    study = request.study(request.cells, threads(request.jobs))
    try:
        study.run()
    except KeyboardInterrupt:
        raise Interrupted(frames.from_blocks(*study.take_blocks())) from None
    return _result(frames.from_blocks(*study.take_blocks()), study, study.misses())


@checked(RunOptions)
def attempts(scenario: ScenarioLike, **options: Unpack[RunOptions]) -> pd.DataFrame:
    """The attempts table of `run`, without its metrics.

    Args:
        scenario: A file, the name of a bundled example, a dict shaped like the file, or a `Scenario`.
        **options: As for `run`.

    Returns:
        One row for each execution.
    """
    request = _Request(scenario, None, **options)
    return frames.from_columns(request.study(request.cells, threads(request.jobs)).attempts())


@checked(RunOptions)
def series(scenario: ScenarioLike, **options: Unpack[RunOptions]) -> pd.DataFrame:
    """The metrics of `run` over time, as `--series` writes them.

    Args:
        scenario: A file, the name of a bundled example, a dict shaped like the file, or a `Scenario`.
        **options: As for `run`. `window` is the length of a stretch.

    Returns:
        One row for each stretch, which begins at `time` seconds. Figures are means over the replications.
    """
    request = _Request(scenario, None, **options)
    return frames.from_csv(request.study(request.cells, threads(request.jobs)).series())


class _Request:
    """All that a run follows from, in a form that can travel to another process."""

    def __init__(
        self,
        scenario: ScenarioLike,
        axes: Settings | None,
        *,
        set: Settings | None = None,
        keep_expect: bool = False,
        seed: int | None = None,
        replications: int | None = None,
        warmup: str | timedelta | None = None,
        window: str | timedelta | None = None,
        case: str | int | None = None,
        jobs: int | None = None,
        metrics: Iterable[str] | str | None = None,
        baseline: str | int | None = None,
        precision: Iterable[str] | str | None = None,
        max_replications: int | None = None,
        shard: str | None = None,
    ) -> None:
        self.scenario = Scenario(scenario).changed(
            set,
            sweep=axes,
            keep_expect=keep_expect,
            seed=seed,
            replications=replications,
            warmup=warmup,
            window=window,
        )
        count = self.scenario._document.cell_count()
        self.cells = range(count) if shard is None else range(*_core.parse_shard(shard, count))
        if case is not None:
            if shard is not None:
                raise InputError("case and shard both choose the cells; give one of them")
            self.cells = range(*_core.cells_of_case(self.scenario._document, str(case)))
        self.jobs = jobs
        self.metrics = as_list(metrics)
        self.baseline = case_name(baseline)
        self.precision = as_list(precision)
        self.max_replications = max_replications
        if max_replications is not None:
            in_range("max_replications", max_replications, 2, 10**9)
            if not self.precision:
                raise InputError("max_replications needs a precision; for a fixed number, give replications")

    def study(self, cells: range, jobs: int) -> _core.Study:
        options = self.metrics, self.baseline, self.precision, self.max_replications
        return _core.Study(self.scenario._document, cells.start, cells.stop, jobs, *options)


def _result(frame: pd.DataFrame, study: _core.Study, misses: list[str]) -> RunResult:
    return RunResult._of(frame, _source=study, _misses=misses, ok=not misses)


def _run_chunk(request: _Request, cells: range, fingerprint: str) -> tuple[pd.DataFrame, list[str]]:
    study = request.study(cells, threads(1 if request.jobs is None else request.jobs))
    if study.fingerprint() != fingerprint:
        raise InputError("a worker has another release of acksim, or other sample files, than this machine")
    study.run()
    return frames.from_blocks(*study.take_blocks()), study.misses()


def _spread(request: _Request, executor: Executor, chunk_size: int | None) -> RunResult:
    cells = request.cells
    whole = request.study(cells, threads(None))
    fingerprint = whole.fingerprint()  # Also finds most bad input before any work is sent.
    size = len(cells) // _MOST_CHUNKS + 1 if chunk_size is None else in_range("chunk_size", chunk_size, 1)
    futures: list[Any] = []
    chunks: list[pd.DataFrame] = []
    misses: list[str] = []
    try:
        for first in range(0, max(len(cells), 1), size):
            futures.append(
                executor.submit(partial(_run_chunk, request, cells[first : first + size], fingerprint))
            )
        for future in futures:
            chunk, missed = future.result()
            chunks.append(chunk)
            misses += missed
    except KeyboardInterrupt:
        raise Interrupted(pd.concat(chunks or [pd.DataFrame()], ignore_index=True)) from None
    finally:
        for future in futures[len(chunks) :]:
            future.cancel()
    return _result(pd.concat(chunks, ignore_index=True), whole, misses)
