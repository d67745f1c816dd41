"""HTML pages, for Jupyter or a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from acksim import _core
from acksim.scenario import FilePath


@dataclass(frozen=True, repr=False)
class Page:
    """A whole page that needs no other file and no network."""

    html: str
    _inputs: Sequence[Path]

    def save(self, path: FilePath) -> None:
        """Writes it whole or not at all, and never over a file that the results came from."""
        _core.write_file(path, self.html, self._inputs)

    def __repr__(self) -> str:
        return "<acksim.Page: show it in Jupyter, or .save() it and open the file in a browser>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart. A timeline then sets its own height.
        style = "width: 100%; height: 40em; border: 0"
        return f'<iframe title="acksim" style="{style}" srcdoc="{escape(self.html)}"></iframe>'
