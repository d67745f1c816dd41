"""Makes frames of what the compiled half gives. Nothing here loops over rows."""

from __future__ import annotations

import io
import re
from collections.abc import Hashable
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import pandas as pd
from numpy.typing import NDArray

# pandas 3 takes blocks as they are. Joining single columns is most of what a small run costs without it.
_INTERNALS = "pandas.api.internals"
_from_blocks = import_module(_INTERNALS).create_dataframe_from_blocks if find_spec(_INTERNALS) else None

# What keeps a spreadsheet from reading a field of the CSV as a formula.
_GUARD = re.compile(r"""((?:^|,)"?)'(?=[-+=@\t\r])""", re.MULTILINE)

# The columns that hold users' names, which stay text even if they look like numbers.
_NAMES: dict[Hashable, type[str]] = dict.fromkeys(("cell", "worker", "task", "queue", "task_id"), str)


def from_blocks(names: tuple[str, ...], blocks: list[tuple[NDArray[Any], NDArray[Any]]]) -> pd.DataFrame:
    """Each block is a 2-D array of the columns of one type, with their positions."""
    if _from_blocks is None:
        columns = {
            place: column for block, places in blocks for place, column in zip(places, block, strict=True)
        }
        return pd.DataFrame({name: columns[place] for place, name in enumerate(names)})
    rows = pd.RangeIndex(blocks[0][0].shape[1])
    frame: pd.DataFrame = _from_blocks(blocks, rows, _headings(names).view())
    return frame


def from_columns(columns: dict[str, NDArray[Any] | tuple[NDArray[Any], list[str]]]) -> pd.DataFrame:
    """A column is an array, or codes with the texts that they stand for."""
    return pd.DataFrame(
        {
            name: pd.Categorical.from_codes(column[0], dtype=_categories(*column[1]))
            if isinstance(column, tuple)
            else column
            for name, column in columns.items()
        },
        copy=False,
    )


def from_csv(text: str) -> pd.DataFrame:
    """Only an empty field is missing, so that a queue may be called "null"."""
    if ",'" in text or "\n'" in text or "\"'" in text:
        text = _GUARD.sub(r"\1", text)
    return pd.read_csv(
        io.StringIO(text), dtype=_NAMES, keep_default_na=False, na_values=[""], float_precision="round_trip"
    )


@lru_cache(maxsize=16)
def _headings(names: tuple[str, ...]) -> pd.Index[str]:
    return pd.Index(names)


@lru_cache(maxsize=16)
def _categories(*names: str) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(list(names))
