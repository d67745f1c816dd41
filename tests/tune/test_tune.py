"""`acksim tune`, as a user meets it."""

import csv
import io
import json
import re
import subprocess
from pathlib import Path
from unittest.mock import MagicMock

import pytest

SERVICE = """
queues.jobs = {}
tasks.job = { count = 12, duration = "1s" }
workers.w = { count = 1, prefetch = 1 }

[tune]
vary.workers.w.count = "1..8"
require.elapsed = "<5s"
"""


@pytest.fixture
def tune(tmp_path):
    def run(*arguments, text=SERVICE):
        path = tmp_path / "service.toml"
        path.write_text(text)
        return subprocess.run(
            ["acksim", "tune", path, *arguments], capture_output=True, text=True, check=False
        )

    return run


def answers(done):
    return [cell["answer"] for cell in json.loads(done.stdout)["cells"]]


def test_the_question_comes_from_the_file_and_options_replace_its_parts(tune):
    assert answers(tune("--format", "json"))[0]["parameters"] == {"workers.w.count": 3}
    assert answers(tune("--format", "json", "--require", "elapsed<2.5s"))[0]["parameters"] == {
        "workers.w.count": 6
    }
    assert answers(tune("--format", "json", "--vary", "workers.w.count=5,4"))[0]["parameters"] == {
        "workers.w.count": 4
    }
    most = tune("--format", "json", "--maximize", "throughput", "--minimize", "workers.w.count")
    assert json.loads(most.stdout)["cells"][0]["goals"][:2] == ["least workers.w.count", "most throughput"]


def test_a_key_that_is_set_is_not_varied(tune):
    done = tune(
        "--set",
        "workers.w.count=2",
        "--vary",
        "workers.w.concurrency=1..4",
        "--set",
        "workers.w.prefetch=0",
        "--minimize",
        "workers.w.concurrency",
        "--format",
        "json",
    )
    assert answers(done)[0]["parameters"] == {"workers.w.concurrency": 2}


def test_each_swept_value_is_tuned_by_itself(tune):
    done = tune("--format", "json", text=SERVICE + "[sweep]\ntasks.job.count = [4, 12, 24]\n")
    assert [answer["parameters"]["workers.w.count"] for answer in answers(done)] == [1, 3, 6]


def test_nothing_feasible_is_a_finding_and_names_the_closest(tune):
    done = tune("--require", "elapsed<1s", "--format", "csv")
    assert done.returncode == 1
    [closest] = [row for row in csv.DictReader(io.StringIO(done.stdout)) if row["role"] == "closest"]
    assert float(closest["elapsed"]) == pytest.approx(2, rel=0.01)
    assert "No setting is feasible" in tune("--require", "elapsed<1s").stdout


def test_the_code_for_pika_runs(tune):
    [answer] = answers(
        tune(
            "--vary",
            "workers.w.prefetch=7",
            "--vary",
            "queues.jobs.arguments.x-message-ttl=1m",
            "--format",
            "json",
        )
    )
    names = {"channel": MagicMock(), "on_message": print, "arguments": {}}
    exec(answer["code"], names)
    names["channel"].basic_qos.assert_called_once_with(prefetch_count=7)
    assert names["arguments"] == {"x-message-ttl": 60000}


def test_the_fleet_example_gives_settings_that_celery_takes():
    celery = pytest.importorskip("celery")
    done = subprocess.run(
        ["acksim", "tune", "fleet", "--format", "json"], capture_output=True, text=True, check=True
    )
    [answer] = answers(done)
    assert answer["check"] == {"holds": ["nothing lost"], "faults": 1}
    assert answer["confirmation"]["metrics"]["latency_p95"]["mean"] < 2
    app = celery.Celery()
    exec(answer["code"], {"app": app})
    assert app.conf.worker_prefetch_multiplier == 1
    assert app.conf.task_acks_late is True
    assert app.conf.task_reject_on_worker_lost is True


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--require", "latancy_p95<2s"], "latency_p95"),
        (["--require", "lost<2s"], "lost"),
        (["--minimize", "workers.w.cuont"], '"workers.w.count"'),
        (["--minimize", "workers.w.count * lost"], "not a varied key"),
        (["--vary", "workers.w.prefetsh=1,2"], "prefetch"),
        (["--vary", "workers.w.prefetch=1,-2"], "-2"),
        (
            ["--vary", "workers.w.ack=late,early", "--minimize", "workers.w.ack"],
            "neither a number nor a time",
        ),
        (["--vary", "workers.w.prefetch=1..60000", "--vary", "seed=1..1000"], "more than 1,000,000"),
        (["--set", "workers.w.count=2"], "nothing to vary"),
        (["--set", "workers.w.count=2", "--vary", "workers.w.count=1,2"], "both set and varied"),
        (["--set", "workers.w.count=2", "--vary", "workers.w.prefetch=1,2"], "needs a goal"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(tune, arguments, words):
    done = tune(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_an_error_in_the_table_gives_its_line(tune):
    assert "service.toml:8" in tune(text=SERVICE.replace("require.elapsed", "require.elapsd")).stderr


def test_retries_that_wait_buy_no_workers():
    scenario = Path(__file__).parents[1] / "explain/inputs/idle-with-retries.toml"
    question = ["--vary", "workers.w.count=1..64", "--require", "latency_p50<1s"]
    done = subprocess.run(["acksim", "tune", scenario, *question], capture_output=True, text=True, check=True)
    assert re.search(r"With the answer it takes \S+ worker-hours, and 1 worker at the peak", done.stdout)
