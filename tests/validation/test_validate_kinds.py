"""`acksim validate` on the kinds of run and record that a plain comparison misjudges."""

import csv
import json
import shutil

import pytest
from program import acksim
from recordings import unpacked

RECORDED = unpacked()
MATRIX = RECORDED / "amqp" / "matrix-X-w3-p10-4.2-classic"
ZERO = 1_767_607_200

CUT_SHORT = """
until = "20s"
[queues.jobs]
[tasks.job]
arrivals = { poisson = "20/s" }
duration = { lognormal = { median = "300ms", p95 = "2s" } }
[workers.w]
kind = "celery"
count = 2
concurrency = 8
"""
BURST_AND_STEADY = """
broker.kind = "redis"
[queues.q]
[tasks.burst]
count = 100
duration = { uniform = ["500ms", "1500ms"] }
[tasks.steady]
count = 100
arrivals = { every = "175ms" }
duration = { lognormal = { median = "700ms", p95 = "2800ms" } }
[workers.w]
kind = "celery"
count = 3
concurrency = 4
settings = { task_acks_late = true, worker_prefetch_multiplier = 1 }
"""
SHOP = """
[queues.q]
[tasks.mail]
count = 100
arrivals = { every = "310ms" }
duration = ["130ms", "420ms", "90ms"]
[tasks.thumbnail]
count = 90
arrivals = { every = "330ms" }
duration = ["110ms", "170ms"]
[workers.w]
kind = "celery"
count = 2
concurrency = 2
"""
STEADY = """
[queues.q]
[workers.w]
count = 8
prefetch = 1
[tasks.job]
count = 9000
arrivals = { every = "50ms" }
"""


def saved(tmp_path, text, name="scenario.toml"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def run_of(scenario, *assignments, seed=77):
    table = scenario.with_name(f"run-{seed}.csv")
    done = acksim("run", scenario, "--seed", seed, "--attempts", table, *(f"--set={a}" for a in assignments))
    assert done.returncode == 0, done.stderr
    return table


def rows_of(table):
    with table.open() as file:
        return list(csv.DictReader(file))


def validation(*words):
    done = acksim("validate", *words, "--format=json")
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["validations"][0]


def events_of(table, deaf=(0, 0), sent_late=0, heard_late=0):
    """What a collector hears of a run, unless it is deaf at that time."""
    events, rows = [], rows_of(table)
    for row in rows:
        labels = {"uuid": f"id-{row['message']}-x", "name": row["task"], "retries": 0}
        sent, started, finished = (float(row[key]) for key in ("published", "started", "finished"))
        host = row["worker"] + "@host"
        events += [
            (sent + sent_late, {"type": "task-sent", "hostname": "app@host", "queue": "q", **labels}),
            (sent + 0.001, {"type": "task-received", "hostname": host, **labels}),
            (started, {"type": "task-started", "hostname": host, **labels}),
            (
                finished + heard_late,
                {"type": "task-succeeded", "hostname": host, "runtime": finished - started, **labels},
            ),
        ]
    events += [
        (time, {"type": "worker-heartbeat", "hostname": worker + "@host", "freq": 2.0})
        for worker in {row["worker"] for row in rows}
        for time in range(0, int(max(time for time, _ in events)), 2)
    ]
    heard = sorted((each for each in events if not deaf[0] < each[0] < deaf[1]), key=lambda each: each[0])
    lines = (json.dumps({"timestamp": ZERO + time, **event}) + "\n" for time, event in heard)
    return saved(table.parent, "".join(lines), "events.jsonl")


@pytest.mark.parametrize("text", [CUT_SHORT, BURST_AND_STEADY], ids=["cut short", "burst and steady"])
def test_a_scenario_agrees_with_its_own_runs(tmp_path, text):
    scenario = saved(tmp_path, text)
    verdicts = [validation(scenario, run_of(scenario, seed=seed))["verdict"] for seed in range(2, 8)]
    assert verdicts == ["agrees"] * 6


def test_a_publish_that_is_stamped_late_is_no_network_delay_and_no_skew(tmp_path):
    scenario = saved(tmp_path, SHOP)
    result = validation(scenario, events_of(run_of(scenario, "timing.jitter=true"), sent_late=0.007))
    assert result["verdict"] == "agrees"
    assert "skew" not in " ".join(result["warnings"])


def test_a_rate_limit_is_named_with_its_task(tmp_path):
    scenario = saved(tmp_path, SHOP)
    result = validation(
        scenario, run_of(scenario, "tasks.thumbnail.options.rate_limit=1/s", "timing.jitter=true")
    )
    assert [cause["text"] for cause in result["causes"]] == [
        "thumbnail behaves as if it had a rate limit of 1/s on each worker"
    ]
    assert result["causes"][0]["set"] == {"tasks.thumbnail.options.rate_limit": "1/s"}


def test_two_options_that_the_import_could_not_see_are_both_named(tmp_path):
    service, scenario = RECORDED / "field" / "decorators-1", tmp_path / "service.toml"
    files = ("events.jsonl", "conf.json", "stats.json", "active_queues.json", "Procfile")
    assert acksim("import", *(service / name for name in files), "-o", scenario).returncode == 0
    causes = validation(scenario, service / "events.jsonl")["causes"]
    assert causes[0]["text"] == "shop.thumbnail behaves as if it had a rate limit of 2/s on each worker"
    assert [cause["kind"] for cause in causes] == ["rate_limit", "ack"]


def test_a_cause_that_no_nearby_scenario_has_is_not_guessed(tmp_path):
    scenario = saved(tmp_path, SHOP)
    done = acksim("validate", scenario, run_of(scenario, 'tasks.mail.countdown=["0s","0s","3s"]'))
    assert done.returncode == 1
    assert "Cause: none found" in done.stdout


@pytest.mark.parametrize("wrong", ["workers.w.prefetch=1", "workers.w.count=4", "workers.w.slowdown=1.1"])
def test_the_printed_range_is_the_one_that_decides(wrong):
    result = validation(MATRIX, "--set", wrong)
    assert result["verdict"] == "disagrees"
    assert result["false_alarms"] == pytest.approx(0.01)
    for name, figure in result["figures"].items():
        outside = [not figure["low"] <= value <= figure["high"] for value in figure["measured"]]
        assert (figure["judgement"] == "differs") == (sum(outside) >= 2), name


@pytest.mark.parametrize("deaf", [(10, 19), (25, 99)], ids=["in the middle", "from then on"])
def test_what_the_collector_missed_is_no_loss(tmp_path, deaf):
    live = saved(tmp_path, SHOP)
    events, replay = events_of(run_of(live, "workers.w.slowdown=2"), deaf=deaf), tmp_path / "replay.toml"
    answers = ["--concurrency", 2, "--prefetch-multiplier", 4, "--ack", "early"]
    assert acksim("import", events, *answers, "-o", replay).returncode == 0
    result = validation(replay, events)
    assert result["verdict"] == "agrees"
    assert "missing data and no loss" in " ".join(result["warnings"])
    assert validation(replay, events, "--set=workers.w.count=1")["verdict"] == "disagrees"


def test_a_long_run_is_judged_to_its_end(tmp_path):
    scenario = saved(tmp_path, CUT_SHORT.replace('"20s"', '"6m"'))
    result = validation(scenario, run_of(scenario), "--replications=9")
    assert (result["verdict"], result["counts"]["published"]["measured"][0] > 6500) == ("agrees", True)
    late_kill = 'faults=[{worker="w1",at="330s",signal="KILL"}]'
    result = validation(scenario, run_of(scenario, late_kill, seed=78), "--replications=9")
    assert (result["verdict"], result["checks"]["opening"]["judgement"]) == ("disagrees", "agrees")
    assert [cause["kind"] for cause in result["causes"]] == ["faults"]


def test_jobs_that_slow_down_late_in_a_long_run_are_named_with_the_time(tmp_path):
    def every_50_ms(duration):
        return saved(tmp_path, f"{STEADY}duration = {duration}\n")

    table = run_of(every_50_ms(json.dumps(["100ms"] * 7000 + ["200ms"] * 2000)))
    (cause,) = validation(every_50_ms('"100ms"'), table, "--replications=9")["causes"]
    assert cause["text"] == "jobs took 100 ms on average until about 5.83 min, and 200 ms from then on"


def test_a_recorder_may_call_a_timeout_a_failure(tmp_path):
    scenario, limit = saved(tmp_path, SHOP), "tasks.mail.options.soft_time_limit=300ms"
    table = run_of(scenario, limit)
    assert "timeout" in table.read_text()
    table.write_text(table.read_text().replace("timeout", "failed"))
    assert validation(scenario, table, "--set", limit)["verdict"] == "agrees"
    assert validation(scenario, table)["verdict"] == "disagrees"


def test_a_task_is_as_long_as_its_own_process_says(tmp_path):
    scenario = saved(tmp_path, SHOP)
    assert validation(scenario, events_of(run_of(scenario), heard_late=0.025))["verdict"] == "agrees"


def test_a_worker_may_take_longer_to_boot_than_last_time(tmp_path):
    scenario = saved(
        tmp_path, SHOP + 'restart_after = "6s"\n[[faults]]\nworker = "w1"\nat = "5s"\nsignal = "KILL"\n'
    )
    verdicts = [
        validation(scenario, run_of(scenario, f"workers.w.restart_after={boot}s"))["verdict"]
        for boot in (7.5, 15)
    ]
    assert verdicts == ["agrees", "disagrees"]


def test_a_publisher_off_its_schedule_is_replayed(tmp_path):
    scenario = saved(tmp_path, SHOP)
    result = validation(scenario, run_of(scenario, "tasks.mail.arrivals.every=320ms"))
    assert (result["verdict"], result["checks"]["replay"]["judgement"]) == ("agrees", "agrees")


def test_a_late_publisher_is_allowed_for_where_tasks_publish_tasks(tmp_path):
    follows = 'publishes = [{ task = "log" }]\n[tasks.log]\nduration = "20ms"\n'
    scenario = saved(tmp_path, SHOP.replace("[tasks.thumbnail]", follows + "[tasks.thumbnail]"))
    late = run_of(scenario, "tasks.mail.arrivals.every=325ms")
    assert validation(scenario, late, "--replications=24")["verdict"] == "agrees"


def test_on_a_busy_machine_no_recycled_child_waits_for_the_tick(tmp_path):
    scenario = saved(tmp_path, SHOP + "settings = { worker_max_tasks_per_child = 5 }\n")
    result = validation(scenario, run_of(scenario, "timing.jitter=false"), "--replications=24")
    assert result["verdict"] == "agrees"


BACKLOG = """
until = "10m"
[queues.jobs]
[tasks.job]
arrivals = { poisson = "2/s", for = "5m" }
duration = { exponential = "2s" }
[workers.w]
count = 2
prefetch = 1
"""


@pytest.mark.parametrize(("workers", "verdict"), [(2, "agrees"), (3, "disagrees")])
def test_the_depth_of_a_queue_is_held_against_a_dashboard(tmp_path, workers, verdict):
    scenario = saved(tmp_path, BACKLOG)
    spans = [(float(row["published"]), float(row["started"] or "inf")) for row in rows_of(run_of(scenario))]
    series = 'rabbitmq_queue_messages_ready{queue="jobs"}'
    lines = (
        f"{series} {sum(a < time < b for a, b in spans)} {1000 * (ZERO + time)}\n"
        for time in range(0, 600, 15)
    )
    result = validation(
        scenario, saved(tmp_path, "".join(lines), "depth.txt"), f"--set=workers.w.count={workers}"
    )
    assert result["verdict"] == result["figures"]["queues.jobs.ready_mean"]["judgement"].replace(
        "differs", "disagrees"
    )
    assert result["verdict"] == verdict
    assert ("workers" in [cause["kind"] for cause in result["causes"]]) == (workers == 3)


def test_the_closing_table_has_every_case_side_by_side(tmp_path):
    for name in ("matrix-X-w3-p1-4.2-classic", MATRIX.name):
        shutil.copytree(MATRIX.with_name(name), tmp_path / name.split("-")[3])
    table = acksim("validate", tmp_path).stdout.partition("standard deviation over the real runs.")[2]
    rows = {line[:13].strip(): line[13:].split() for line in table.splitlines()}
    assert rows["executions"] == ["30", "30", "±", "0"] * 2
    assert " ".join(rows["latency p95"]).endswith("18 s 18 s ± 2.64 ms")
    assert "p10: measured" in " ".join(table.split())
    assert "| executions | 30 | 30 ± 0 | 30 | 30 ± 0 |" in " ".join(
        acksim("validate", tmp_path, "--format=markdown").stdout.split()
    )


def test_a_recording_in_the_first_format_has_the_defaults_of_its_time(tmp_path):
    shutil.copytree(RECORDED / "celery" / "matrix-w3-m1-late-5.6", tmp_path, dirs_exist_ok=True)
    scenario = tmp_path / "scenario.toml"
    scenario.write_text(scenario.read_text() + '\n[[deploys]]\nworkers = "w1"\nat = "1h"\n')

    def as_read(note):
        saved(tmp_path, json.dumps(note), "lab.json")
        return acksim("calibrate", scenario, tmp_path / "attempts.csv").stdout

    first, second = as_read({"id": "a"}), as_read({"format": 2, "id": "a"})
    assert all(key in first and key not in second for key in ('start_spread = "0s"', "batch = 1"))


def test_explain_tells_a_real_message_by_its_number_or_its_id(tmp_path):
    story = " ".join(acksim("explain", MATRIX, "--message", 6).stdout.split())
    assert "Message 6 succeeded 4.01 s after its publish." in story
    assert "in which w3 ran message 3 for 2.01 s" in story
    assert (
        "was killed, and has no record" in acksim("explain", RECORDED / "celery/B-late-kill-child-5.2").stdout
    )

    events = events_of(run_of(saved(tmp_path, SHOP)))
    (told,) = json.loads(acksim("explain", events, "--id", "id-17-", "--format=json").stdout)["cells"][0][
        "stories"
    ]
    assert (told["message"], told["task_id"]) == (17, "id-17-x")
    assert "receives it" in told["steps"][1]["text"]
    for words in (["--id", "id-1"], ["--message", 999], ["--replication", 2], ["--seed", 1]):
        assert acksim("explain", events, *words).returncode == 2
