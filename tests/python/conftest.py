import pytest
from program import acksim


@pytest.fixture
def command():
    """The program, which the package must agree with."""
    return acksim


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
