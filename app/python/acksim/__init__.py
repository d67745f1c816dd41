"""Predicts what a message broker and its workers will do."""

from acksim._core import __version__

__all__ = ["__version__"]
