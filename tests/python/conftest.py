import subprocess

import pytest


@pytest.fixture
def command():
    """Runs the program, which the package must agree with."""

    def run(*words):
        return subprocess.run(["acksim", *map(str, words)], capture_output=True, text=True)

    return run


@pytest.fixture
def fleet():
    """A small random scenario, as a dict."""
    return {
        "replications": 3,
        "queues": {"jobs": {}},
        "tasks": {
            "job": {"count": 200, "arrivals": {"poisson": "20/s"}, "duration": {"exponential": "100ms"}}
        },
        "workers": {"w": {"count": 3, "prefetch": 1}},
    }
