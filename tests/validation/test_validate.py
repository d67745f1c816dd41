"""`acksim validate` and `acksim calibrate`, on recorded runs and on simulated ones of known truth."""

import csv
import json
import shutil
import tomllib
from pathlib import Path

import pytest
from program import acksim
from recordings import read_rows, unpacked

RECORDED = unpacked()
MATRIX = RECORDED / "amqp" / "matrix-X-w3-p10-4.2-classic"
REQUEUE = RECORDED / "celery" / "C-requeue-kill-child-5.6"
FLEET = """
[queues.q]
[tasks.job]
count = 400
arrivals = { poisson = "20/s" }
duration = { exponential = "100ms" }
[workers.w]
count = 3
prefetch = 1
"""


def validation(scenario, measured, *assignments):
    done = acksim(
        "validate", scenario, measured, "--format", "json", *(f"--set={each}" for each in assignments)
    )
    result = json.loads(done.stdout)["validations"][0]
    assert done.returncode == (result["verdict"] != "agrees")
    return result


def edited(tmp_path, folder, edit):
    """The recording's table without its events, each row through `edit`; None drops it."""
    rows = [row for row in map(edit, read_rows(folder / "attempts.csv")) if row]
    with (tmp_path / "edited.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return tmp_path / "edited.csv"


@pytest.fixture
def simulated(tmp_path):
    """Stands in for a real run of FLEET with other draws, and with these settings."""
    (tmp_path / "fleet.toml").write_text(FLEET)

    def run(*assignments, runs=1):
        options = [f"--set={each}" for each in ("timing.jitter=true", *assignments)]
        done = acksim(
            "run",
            tmp_path / "fleet.toml",
            "--seed",
            99,
            "--replications",
            runs,
            "--attempts",
            tmp_path / "run.csv",
            *options,
        )
        assert done.returncode == 0, done.stderr
        return tmp_path / "fleet.toml", tmp_path / "run.csv"

    return run


@pytest.mark.parametrize(
    ("folder", "wrong", "kind", "said"),
    [
        (MATRIX, "workers.w.prefetch=1", "prefetch", "the run behaves like prefetch 10, not 1"),
        (MATRIX, "workers.w.count=4", "workers", "the run behaves like 3 workers, not 4"),
        (MATRIX, "tasks.job.duration=[160ms,160ms,1.6s]", "durations", "jobs took 25% longer than stated"),
        (REQUEUE, "workers.w1.settings.task_acks_late=false", "ack", "late ack"),
        (
            RECORDED / "celery/D-kill-group-key-5.6",
            "tasks.job.unique_key=false",
            "unique_key",
            "a unique key",
        ),
        (
            RECORDED / "amqp/short-rtt20-5ms-w1-p2-4.2-classic",
            "broker.network_delay=0s",
            "network_delay",
            "a network delay of",
        ),
    ],
)
def test_a_wrong_setting_is_named(folder, wrong, kind, said):
    result = validation(folder / "scenario.toml", folder, wrong)
    assert result["verdict"] == "disagrees"
    assert (result["causes"][0]["kind"], result["causes"][0]["explains"]) == (kind, True)
    assert said in result["causes"][0]["text"]
    assert result["divergence"]["message"] >= 1


@pytest.mark.parametrize(
    ("name", "wrong", "kind"),
    [
        ("amqp/dispatch-unnoticed-3.10-quorum", "workers.w.prefetch=30", "prefetch"),
        ("amqp/pool4-w2-p16-4.2-classic", "workers.w.ack=early", "ack"),
        ("amqp/live-1ms-w2-p1-4.2-quorum", "tasks.job.duration=0.8ms", "durations"),
    ],
)
def test_a_mistake_within_every_range_is_found_by_its_better_fit(name, wrong, kind):
    folder = RECORDED / name
    result = validation(folder / "scenario.toml", folder, wrong)
    assert {figure["judgement"] for figure in result["figures"].values()} <= {"agrees", "not judged"}
    assert (result["verdict"], result["checks"]["other_settings"]["judgement"]) == ("disagrees", "differs")
    cause = result["causes"][0]
    remedy = (f"{path}={json.dumps(value)}" for path, value in cause["set"].items())
    assert (cause["kind"], validation(folder / "scenario.toml", folder, *remedy)["verdict"]) == (
        kind,
        "agrees",
    )


def test_samples_of_ready_show_the_window():
    folder, wrong = (
        RECORDED / "celery/D-kill-group-key-5.6",
        "workers.w1.settings.worker_prefetch_multiplier=1",
    )
    result = validation(folder / "scenario.toml", folder, wrong)
    assert result["checks"]["depths"]["judgement"] == "differs"
    assert result["causes"][0]["text"] == "the run behaves like prefetch multiplier 4, not 1"


def test_one_extra_effect_in_one_run_is_a_disagreement(tmp_path):
    def commit(row):
        return row | {"committed": row["started"]} if (row["run"], row["outcome"]) == ("2", "killed") else row

    result = validation(REQUEUE / "scenario.toml", edited(tmp_path, REQUEUE, commit))
    assert result["counts"]["duplicate_effects"]["judgement"] == "differs"
    assert (result["divergence"]["run"], result["divergence"]["message"]) == ("2", 2)


def test_missing_records_prove_nothing(tmp_path):
    result = validation(
        MATRIX / "scenario.toml",
        edited(tmp_path, MATRIX, lambda row: row if int(row["message"]) <= 12 else None),
    )
    assert result["verdict"] == "too little data"
    assert "54 of 90" in result["reason"]


def test_gaps_among_ids_are_too_little_data(tmp_path):
    def with_ids(row):
        return row | {"message": "job-" + row["message"]} if row["worker"] != "w3" else None

    result = validation(MATRIX / "scenario.toml", edited(tmp_path, MATRIX, with_ids))
    assert result["verdict"] == "too little data"


def test_an_empty_table_is_too_little_data(tmp_path):
    (tmp_path / "empty.csv").write_text("message,started,finished\n")
    assert validation(MATRIX / "scenario.toml", tmp_path / "empty.csv")["verdict"] == "too little data"


@pytest.mark.parametrize(
    "column", ["worker", "published", "started", "finished", "committed", "redelivered", "outcome"]
)
def test_an_absent_column_is_named_and_not_held_against_the_prediction(tmp_path, column):
    table = edited(tmp_path, REQUEUE, lambda row: {key: value for key, value in row.items() if key != column})
    result = validation(REQUEUE / "scenario.toml", table)
    assert (result["verdict"], result["absent"]) == ("agrees", [column])


@pytest.mark.parametrize("offset", [-5, 5])
def test_clock_skew_is_flagged(tmp_path, offset):
    def shift(row):
        return row | {key: float(row[key]) + offset for key in ("started", "finished")}

    assert "clock skew" in " ".join(
        validation(MATRIX / "scenario.toml", edited(tmp_path, MATRIX, shift))["warnings"]
    )


@pytest.mark.parametrize(
    ("truth", "kind"),
    [
        ("seed=99", None),
        ("workers.w.prefetch=8", "prefetch"),
        ("workers.w.count=4", "workers"),
        ("tasks.job.duration.exponential=60ms", "durations"),
        ("tasks.job.arrivals.poisson=10/s", "arrivals"),
    ],
)
def test_a_random_workload_is_judged_on_other_draws(simulated, truth, kind):
    result = validation(*simulated(truth))
    assert result["verdict"] == ("disagrees" if kind else "agrees")
    assert next((cause["kind"] for cause in result["causes"]), None) == kind


def test_a_real_trace_with_retries_agrees_with_its_replay_but_not_at_multiplier_1(tmp_path):
    # Celery 5.6 on RabbitMQ 4.2: two workers, three tasks, 22 retries, on a busy machine.
    trace, replay = Path(__file__).with_name("real-trace.csv"), tmp_path / "replay.toml"
    acksim("import", trace, "--concurrency", 2, "--prefetch-multiplier", 4, "--ack", "early", "-o", replay)
    assert validation(replay, trace)["verdict"] == "agrees"
    wrong = validation(replay, trace, "workers.w.settings.worker_prefetch_multiplier=1")
    assert (wrong["verdict"], wrong["causes"][0]["kind"]) == ("disagrees", "prefetch")


def test_a_crash_that_the_scenario_lacks_is_named():
    result = validation(REQUEUE / "scenario.toml", REQUEUE, "faults=[]")
    assert result["causes"][0]["kind"] == "faults"
    assert "message 2 was the first to be killed" in result["causes"][0]["text"]


def test_a_folder_is_read_with_the_options_for_tables(tmp_path):
    shutil.copy(MATRIX / "scenario.toml", tmp_path)
    (tmp_path / "attempts.csv").write_text((MATRIX / "attempts.csv").read_text().replace(",ok", ",fine"))
    assert acksim("validate", tmp_path).returncode == 2
    assert acksim("validate", tmp_path, "--outcome", "fine=ok").returncode == 0


def test_a_few_random_messages_are_too_little_data(simulated):
    assert validation(*simulated("tasks.job.count=8"), "tasks.job.count=8")["verdict"] == "too little data"


def test_cases_are_matched_by_name(tmp_path):
    acksim("run", "prefetch-matrix", "--attempts", tmp_path / "all.csv")
    assert "4 of 4 agree" in acksim("validate", "prefetch-matrix", tmp_path / "all.csv").stdout
    unnamed = acksim("validate", "prefetch-matrix", MATRIX)
    assert unnamed.returncode == 2
    assert "--case" in unnamed.stderr


def test_the_table_fits_the_page_and_the_csv_is_tidy():
    words = ["validate", MATRIX / "scenario.toml", MATRIX, "--set=workers.w.prefetch=1"]
    table = acksim(*words).stdout
    assert max(map(len, table.splitlines())) <= 100
    assert "It agrees with --set workers.w.prefetch=10" in table
    rows = {row["metric"]: row for row in csv.DictReader(acksim(*words, "--format=csv").stdout.splitlines())}
    assert (rows["executions"]["judgement"], rows["latency_p95"]["judgement"]) == ("agrees", "differs")


@pytest.mark.parametrize(
    ("series", "others"),
    [("short-rtt20-5ms-w1-p{}-4.2-classic", (2, 10)), ("short-loop-5ms-w1-p{}-4.2-quorum", (10,))],
)
def test_calibrated_at_prefetch_1_it_predicts_the_other_windows(tmp_path, series, others):
    first, fitted = RECORDED / "amqp" / series.format(1), tmp_path / "fitted.toml"
    unknown = ["--set=timing.overheads=none", "--set=broker.network_delay=0s"]
    done = acksim("calibrate", first / "scenario.toml", first, "-o", fitted, "--format=json", *unknown)
    errors = json.loads(done.stdout)["errors"]
    assert {error["held_out"] for error in errors} == {"run 1", "run 2", "run 3"}
    assert all(abs(error["error"]) < 0.1 for error in errors)
    for prefetch in others:
        folder = RECORDED / "amqp" / series.format(prefetch)
        count = tomllib.loads((folder / "scenario.toml").read_text())["tasks"]["job"]["count"]
        assert (
            validation(fitted, folder, f"workers.w1.prefetch={prefetch}", f"tasks.job.count={count}")[
                "verdict"
            ]
            == "agrees"
        )


@pytest.mark.parametrize(
    ("truth", "family"),
    [
        ('{exponential="50ms"}', "exponential"),
        ('{uniform=["40ms","90ms"]}', "uniform"),
        ('{lognormal={median="50ms",p95="150ms"}}', "lognormal"),
        ('{mixture=[{weight=9,time="20ms"},{weight=1,time="400ms"}]}', "samples"),
    ],
)
def test_calibrate_finds_the_family_or_keeps_the_samples(simulated, truth, family):
    scenario = tomllib.loads(acksim("calibrate", *simulated(f"tasks.job.duration={truth}")).stdout)
    assert list(scenario["tasks"]["job"]["duration"]) == [family]


def test_calibrate_keeps_the_order_of_a_list_and_its_inputs():
    words = ["calibrate", MATRIX / "scenario.toml", MATRIX, "--set=tasks.job.duration=[100ms,300ms,1s]"]
    assert tomllib.loads(acksim(*words).stdout)["tasks"]["job"]["duration"] == ["200ms", "200ms", "2s"]


def test_calibrate_never_replaces_its_scenario(simulated):
    scenario, table = simulated()
    assert acksim("calibrate", scenario, table, "-o", scenario).returncode == 2
    assert scenario.read_text() == FLEET
