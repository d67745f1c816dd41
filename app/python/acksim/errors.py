"""What the package raises. The messages are those of the command."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class InputError(ValueError):
    """Bad input: where the command exits with status 2. `line` is 0 where there is none."""

    def __init__(self, message: str, file: str = "", line: int = 0, cause: str = "", fix: str = "") -> None:
        super().__init__(message)
        self.file = file
        self.line = line
        self.cause = cause or message
        self.fix = fix


class OutputError(OSError):
    """A file could not be written, or would have replaced an input. What was there is unchanged."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during `run` or `sweep`. `finished` has the rows of the cells that were done by then."""

    def __init__(self, finished: pd.DataFrame) -> None:
        super().__init__(f"the first {len(finished)} cells are kept in this exception's .finished")
        self.finished = finished
