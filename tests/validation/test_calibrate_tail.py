"""`acksim calibrate` keeps the mean work and the tail, whatever shape the scenario states."""

import csv
import json
import statistics

import pytest
from program import acksim

SERVICE = """
[queues.jobs]
[tasks.job]
count = 400
arrivals = { poisson = "1.5/s" }
duration = "2s"
[workers.w]
kind = "celery"
count = 20
"""


def mixture(usual, weight, slow):
    return f'{{mixture=[{{weight={100 - weight},{usual}}},{{weight={weight},time="{slow}"}}]}}'


def lengths(table):
    with table.open() as rows:
        return sorted(float(row["finished"]) - float(row["started"]) for row in csv.DictReader(rows))


def calibrated(folder, truth, *stated):
    """The fitted scenario, and the attempts of the run that it is fitted to."""
    source, real, fitted = folder / "s.toml", folder / "real.csv", folder / "fitted.toml"
    source.write_text(SERVICE)
    options = [f"--set={each}" for each in stated]
    acksim("run", source, *options, f"--set=tasks.job.duration={truth}", "--seed=7", "--attempts", real)
    done = acksim("calibrate", source, real, *options, "-o", fitted)
    assert done.returncode == 0, done.stderr
    return fitted, real


@pytest.mark.parametrize(
    ("truth", "stated"),
    [
        (mixture('time="2.5s"', 10, "27.5s"), "2s"),
        (mixture('time="2s"', 10, "20s"), "2s"),
        (mixture('time="2s"', 2, "3s"), "2s"),
        (mixture('time="2s"', 10, "2.4s"), "2s"),
        (mixture('time="2s"', 15, "100ms"), "2s"),
        (mixture('time="2s"', 10, "20s"), "[1s, 3s]"),
        (mixture('uniform=["1s","3s"]', 2, "4.5s"), "2s"),
        (mixture('exponential="1s"', 2, "30s"), "2s"),
    ],
)
def test_the_mean_and_the_tail_are_kept(tmp_path, truth, stated):
    fitted, real = calibrated(tmp_path, truth, f"tasks.job.duration={stated}")
    acksim("run", fitted, "--set=tasks.job.count=10000", "--attempts", tmp_path / "predicted.csv")
    measured, predicted = lengths(real), lengths(tmp_path / "predicted.csv")
    assert statistics.mean(predicted) == pytest.approx(statistics.mean(measured), rel=0.07)
    assert predicted[-10] == pytest.approx(measured[-1], rel=0.05)


def test_work_that_a_time_limit_ended_stays_in_the_tail(tmp_path):
    truth = mixture('time="2s"', 10, "60s")
    fitted, real = calibrated(tmp_path, truth, "workers.w.settings.task_time_limit=10")
    (cell,) = json.loads(acksim("run", fitted, "--replications=10", "--format=json").stdout)["cells"]
    assert cell["metrics"]["failed"]["mean"] == pytest.approx(real.read_text().count("timeout"), rel=0.2)
