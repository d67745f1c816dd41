"""Scenarios: from a file, a bundled example, a dict or text, with overrides."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

from acksim import _core
from acksim.errors import InputError
from acksim.keywords import checked

FilePath: TypeAlias = "str | os.PathLike[str]"
ScenarioLike: TypeAlias = "Scenario | FilePath | Mapping[str, Any]"
Settings: TypeAlias = "Mapping[str, Any] | Iterable[str] | str"
"""By path, as in {"workers.w.count": 3}; or as the command takes them, as in ["workers.w.count=3"]."""

_Opening: TypeAlias = tuple[str, str, str, str]  # The method that makes a Document; text, name and folder.
_Edit: TypeAlias = tuple[str, tuple[str, ...]]  # The method that changes a Document, and its argument if any.


class Scenario:
    """A scenario with its overrides. It never changes, and it can be pickled.

    `source` is a file, the name of a bundled example, or a dict shaped like the file.
    """

    _opening: _Opening
    _edits: tuple[_Edit, ...] = ()
    _document: _core.Document
    _made_from: tuple[FilePath, ...] = ()  # The inputs of the command that wrote it.

    def __init__(self, source: ScenarioLike) -> None:
        if isinstance(source, Scenario):
            vars(self).update(vars(source))
        elif isinstance(source, Mapping):
            self.__setstate__((("from_json", as_json(source), "scenario", ""), ()))
        elif isinstance(source, (str, os.PathLike)):
            self._document = document = _core.Document.load(source)
            self._opening = ("parse", document.source(), document.name(), str(document.folder()))
        else:
            raise TypeError(f"a scenario is a path, an example's name or a dict, not {type(source).__name__}")

    @classmethod
    def from_toml(cls, text: str, name: str = "scenario", folder: FilePath = "") -> Scenario:
        """Reads a scenario from the text of its file.

        Args:
            text: The TOML.
            name: What error messages call it.
            folder: Where its sample files are; the current folder by default.
        """
        scenario = cls.__new__(cls)
        scenario.__setstate__((("parse", text, name, os.fspath(folder)), ()))
        return scenario

    @checked()
    def changed(
        self,
        set: Settings | None = None,
        *,
        sweep: Settings | None = None,
        keep_expect: bool = False,
        seed: int | None = None,
        replications: int | None = None,
        warmup: str | timedelta | None = None,
        window: str | timedelta | None = None,
    ) -> Scenario:
        """A copy with other settings, as the command's options of these names would put them in force.

        Args:
            set: Overrides by path, as in {"workers.w.count": 3}.
            sweep: Values to try by path, as in {"workers.w.count": range(1, 9)}.
            keep_expect: Keeps `[expect]`, which `set` and `sweep` otherwise switch off.
            seed: The seed of the random numbers.
            replications: How many times to run each cell, each with new random numbers.
            warmup: Leaves the messages published before this time out of latency, wait and throughput.
            window: The length of the stretches for a series and for the worst stretch.
        """
        given = {"seed": seed, "replications": replications, "warmup": warmup, "window": window}
        edits: tuple[_Edit, ...] = (
            *(("set", assignment) for assignment in assignments(set)),
            *(("sweep", assignment) for assignment in axes(sweep)),
            *(("put", (key, as_json(value))) for key, value in given.items() if value is not None),
            *([("keep_expectations", ())] if keep_expect else []),
        )
        copy = Scenario(self)
        copy._document = self._document.copy()
        copy._apply(edits)
        return copy

    def to_dict(self) -> dict[str, Any]:
        """The scenario, overrides worked in, as `Scenario` takes it."""
        return dict(json.loads(self._document.to_json()))

    def to_toml(self) -> str:
        """The scenario, overrides worked in, as the text of a file in the current folder."""
        return self._document.to_toml("")

    def save(self, path: FilePath) -> None:
        """Writes the scenario to a file other than those that it was read or made from."""
        inputs = [*self._document.input_files(), *self._made_from]
        _core.write_file(path, self._document.to_toml(Path(path).parent), inputs)

    def __repr__(self) -> str:
        return f"<acksim.Scenario {self._document.name()!r}, cells: {self._document.cell_count()}>"

    def __getstate__(self) -> tuple[_Opening, tuple[_Edit, ...]]:
        make, text, name, folder = self._opening
        return (make, text, name, str(Path(folder).absolute())), self._edits  # Its reader may be elsewhere.

    def __setstate__(self, state: tuple[_Opening, tuple[_Edit, ...]]) -> None:
        self._opening, edits = state
        make, *arguments = self._opening
        self._document = getattr(_core.Document, make)(*arguments)
        self._apply(edits)

    def _apply(self, edits: tuple[_Edit, ...]) -> None:
        for method, assignment in edits:
            getattr(self._document, method)(*([assignment] if assignment else []))
        self._edits += edits


def document_of(
    scenario: ScenarioLike, set: Settings | None, seed: int | None, replications: int | None = None
) -> _core.Document:
    """The scenario under the options that every command has."""
    return Scenario(scenario).changed(set, seed=seed, replications=replications)._document


def threads(jobs: int | None) -> int:
    """`--jobs`: every core, unless a number is given."""
    if jobs is None:
        return _core.available_cores()
    return in_range("jobs", jobs, 1, _core.MOST_JOBS)


def case_name(case: str | int | None) -> str | None:
    """`--case`: a case or cell, by its name or its number from 1."""
    return None if case is None else str(case)


def in_range(name: str, number: int, least: int, most: int = 2**63 - 1) -> int:
    if not least <= number <= most:
        raise InputError(f"{name} must be from {least} to {most}, and is {number}")
    return number


def as_json(value: object, path: str = "") -> str:
    """A scenario's value, as the compiled half takes it."""
    try:
        return json.dumps(_with_units(value, path.endswith(".samples")), default=_plain)
    except RecursionError:
        raise InputError("a scenario cannot hold this value: it holds itself, or nests too deeply") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"a scenario cannot hold this value: {error}") from None


def as_list(texts: Iterable[str] | str | None) -> list[str]:
    """One text or several, for the options that the command lets one repeat."""
    return [texts] if isinstance(texts, str) else [] if texts is None else list(texts)


def assignments(settings: Settings | None) -> list[tuple[str, ...]]:
    """Each setting as its path and JSON, or as the text of a `--set`."""
    if isinstance(settings, Mapping):
        return [(path, as_json(value, path)) for path, value in settings.items()]
    return [(text,) for text in as_list(settings)]


def axes(sweep: Settings | None) -> list[tuple[str, ...]]:
    """Like `assignments`, where a text stands for several values, as in {"workers.w.count": "1..64"}."""
    if not isinstance(sweep, Mapping):
        return assignments(sweep)
    return [
        (f"{path}={values}",) if isinstance(values, str) else (path, as_json(values))
        for path, values in sweep.items()
    ]


def _with_units(value: Any, is_samples: bool = False) -> object:
    """Numbers that serve as samples are seconds, as in every result. Missing ones are left out."""
    if isinstance(value, Mapping):
        return {key: _with_units(item, key == "samples") for key, item in value.items()}
    if getattr(getattr(value, "dtype", None), "kind", "") == "m":  # `tolist` would give bare nanoseconds.
        import numpy as np  # Not at the top: the lab imports this module too.

        times = np.asarray(value) / np.timedelta64(1, "s")
        return _with_units(times, is_samples=True) if times.ndim else f"{times:.9f}s"
    if is_samples and not isinstance(value, (str, os.PathLike)) and isinstance(value, Iterable):
        return [f"{one:.9f}s" if isinstance(one, Real) else one for one in value if one == one]
    if isinstance(value, (list, tuple)):
        return [_with_units(item) for item in value]
    return value


def _plain(value: Any) -> object:
    if isinstance(value, timedelta):
        return _core.spell_time(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        if value[_core.MOST_VALUES :]:
            raise ValueError(f"a range has more than {_core.MOST_VALUES:,} values")
        return list(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars, and pandas' series.
        return value.tolist()
    raise TypeError(f"use numbers, text, timedeltas, lists and dicts, not {type(value).__name__}")
