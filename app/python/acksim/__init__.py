"""Predicts what a message broker and its workers will do. Each command of `acksim` is a function here."""

from importlib import import_module
from typing import TYPE_CHECKING

from acksim._core import __version__
from acksim.errors import InputError, Interrupted, OutputError
from acksim.page import Page
from acksim.scenario import Scenario

if TYPE_CHECKING:
    from acksim.measured import calibrate, import_attempts, import_scenario, validate
    from acksim.questions import check, estimate, examples, explain, plan, schema, topology, tune
    from acksim.results import Calibration, ReportedResult, Result, RunResult
    from acksim.runs import attempts, run, series, sweep
else:

    def __getattr__(name: str) -> object:
        # These modules need pandas, whose import would slow every process of the lab.
        if name in __all__:
            for module in ("results", "runs", "questions", "measured"):
                if found := getattr(import_module(f"acksim.{module}"), name, None):
                    globals()[name] = found
                    return found
        raise AttributeError(f"module 'acksim' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Calibration",
    "InputError",
    "Interrupted",
    "OutputError",
    "Page",
    "ReportedResult",
    "Result",
    "RunResult",
    "Scenario",
    "__version__",
    "attempts",
    "calibrate",
    "check",
    "estimate",
    "examples",
    "explain",
    "import_attempts",
    "import_scenario",
    "plan",
    "run",
    "schema",
    "series",
    "sweep",
    "topology",
    "tune",
    "validate",
]
