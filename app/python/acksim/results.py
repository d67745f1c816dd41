"""What the functions return: frames that also know the rest of what their command would print."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import pandas as pd

from acksim import _core, frames
from acksim.page import Page
from acksim.scenario import Scenario


class Result(pd.DataFrame):
    """The rows of the command's `--format csv`. A selection, a copy or a pickle of it is a plain frame."""

    _source: _core.Study | _core.Findings
    _misses: Sequence[str]
    ok: bool
    """False where the command exits with status 1."""

    @classmethod
    def _of(cls, frame: pd.DataFrame, **attributes: object) -> Self:
        result = cls(frame)
        vars(result).update({"_misses": ()}, **attributes)
        return result

    @classmethod
    def _found(cls, findings: _core.Findings, **attributes: object) -> Self:
        frame = frames.from_csv(findings.render(_core.Format.CSV))
        return cls._of(frame, _source=findings, ok=findings.ok, **attributes)

    @cached_property
    def text(self) -> str:
        """What the command prints for people."""
        return self._source.render(_core.Format.TABLE)

    @cached_property
    def details(self) -> dict[str, Any]:
        """What the command prints with `--format json`."""
        return dict(json.loads(self._source.render(_core.Format.JSON)))

    @cached_property
    def notes(self) -> list[str]:
        """What the command prints to standard error: warnings, and the `[expect]` lines that failed."""
        return [*self._source.notes(), *self._misses]

    def __reduce__(self) -> tuple[Any, ...]:
        return pd.DataFrame, (pd.DataFrame(self),)


class ReportedResult(Result):
    """The result of a command that has `--report`."""

    def report(self) -> Page:
        """The page of `--report`."""
        return Page(self._source.html(False), self._source.inputs())

    def timeline(self) -> Page:
        """The page for a notebook: no heading, and of `run` only the timelines, with a lane for each slot."""
        return Page(self._source.html(True), self._source.inputs())


class Calibration(Result):
    """The fitted settings, and the errors on measurements that the fit did not see."""

    scenario: Scenario
    """With the fitted settings."""


class RunResult(ReportedResult):
    """One row for each cell. A metric's column holds its mean over the replications; times are seconds."""

    _source: _core.Study

    @property
    def low(self) -> pd.DataFrame:
        """The same rows, with the lower end of each metric's 95% confidence interval in place of its mean."""
        return self._ends("low")

    @property
    def high(self) -> pd.DataFrame:
        """The same rows, with the upper end of each interval."""
        return self._ends("high")

    def attempts(self) -> pd.DataFrame:
        """The attempts table: one row for each execution. It simulates the same runs again."""
        return frames.from_columns(self._source.attempts())

    def series(self) -> pd.DataFrame:
        """The metrics of each stretch, which begins at `time` seconds. It simulates the same runs again."""
        return frames.from_csv(self._source.series())

    def runs(self) -> pd.DataFrame:
        """The metrics of each replication, numbered in `run`. It simulates the same runs again."""
        return frames.from_csv(self._source.runs())

    @cached_property
    def markdown(self) -> str:
        """What the command prints with `--format markdown`."""
        return self._source.render(_core.Format.MARKDOWN)

    def _ends(self, end: str) -> pd.DataFrame:
        first = list(self.columns).index("replications") + 1
        figures = self.iloc[:, first:].select_dtypes(float).columns
        means = [name for name in figures if not name.endswith(("_low", "_high", "_missing"))]
        ends = self.reindex(columns=[f"{name}_{end}" for name in means]).set_axis(means, axis="columns")
        return self.iloc[:, :first].join(ends)
