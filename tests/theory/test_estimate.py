"""`acksim estimate` and the topology's warnings, as a user meets them."""

import csv
import io
import json

import pytest
from program import acksim

QUEUE = """
timing.overheads = "none"
replications = 5
queues.jobs = {}
tasks.job = { count = 20000, arrivals = { poisson = "200/s" }, duration = { exponential = "10ms" } }
workers.w = { count = 3, prefetch = 1 }
"""


@pytest.fixture
def queue(tmp_path):
    path = tmp_path / "queue.toml"
    path.write_text(QUEUE)
    return path


def test_theory_stands_beside_the_simulated_figure(queue):
    [cell] = json.loads(acksim("estimate", queue, "--format", "json").stdout)["cells"]
    figures = cell["figures"]
    assert figures["stability_limit"]["theory"] == pytest.approx(300)
    assert figures["queues.jobs.load"]["theory"] == pytest.approx(2 / 3)
    assert figures["stability_limit"]["simulated"]["mean"] == pytest.approx(300, rel=0.03)
    assert figures["queues.jobs.load"]["simulated"]["mean"] == pytest.approx(2 / 3, rel=0.03)
    assert figures["workers.w.least_prefetch"]["simulated"]["mean"] == 1
    wait = figures["tasks.job.wait_mean"]
    assert wait["theory"] == pytest.approx(4 / 900)
    assert wait["simulated"]["mean"] == pytest.approx(4 / 900, rel=0.15)
    assert wait["basis"] == "Erlang C, exact"
    assert cell["assumptions"]
    assert cell["does_not_apply"] == []


def test_theory_alone_simulates_nothing(queue):
    done = acksim("estimate", queue, "--theory-only", "--set", "tasks.job.count=900000000", "--format", "csv")
    rows = {row["figure"]: row for row in csv.DictReader(io.StringIO(done.stdout))}
    assert float(rows["stability_limit"]["theory"]) == pytest.approx(300)
    assert {row["simulated"] for row in rows.values()} == {""}


def test_overload_is_a_result_and_not_an_error(queue):
    done = acksim("estimate", queue, "--set", "workers.w.count=1")
    assert done.returncode == 0
    assert "the backlog grows without bound" in " ".join(done.stdout.split())


def test_an_endless_loop_is_no_number():
    cells = json.loads(acksim("estimate", "profile-c", "--format", "json").stdout)["cells"]
    [poison] = [cell for cell in cells if cell["name"] == "poison"]
    amplification = poison["figures"]["tasks.job.amplification"]
    assert amplification["theory"] is None
    assert amplification["endless"] is True


@pytest.mark.parametrize("example", ["fleet", "flaky-task", "prefetch-matrix", "profile-a", "profile-d"])
def test_healthy_topologies_draw_no_warning_and_tables_fit_the_page(example):
    assert "warning" not in acksim("run", example).stderr
    assert max(map(len, acksim("estimate", example).stdout.splitlines())) <= 100


def test_run_warns_of_a_hazard_and_still_runs(queue):
    done = acksim("run", queue, "--set", "workers.w.ack_batch=5", "--set", "tasks.job.count=20")
    assert done.returncode == 0
    assert "acks in batches of 5" in " ".join(done.stderr.split())
