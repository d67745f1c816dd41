"""What events show of single messages: their retries, error links, priorities, revocations and schedules."""

import json
import tomllib
from statistics import mean

import pytest
from celery_events import ANSWERS, attempts_of, by_task, event, events_file, events_of, execution, heartbeats
from importing import imported, rows_of, saved
from program import acksim

WORKER = '[workers.w]\nkind = "celery"\nconcurrency = 1\nstart = "-5s"\n'


def scenario_of(tmp_path, events, *words, attributes=""):
    registered = saved(
        tmp_path, json.dumps({"a@h": [f"job [max_retries=3 {attributes}]"]}), "registered.json"
    )
    file = tmp_path / "replay.toml"
    imported(events_file(tmp_path, events), registered, "--concurrency", 1, *ANSWERS, "-o", file, *words)
    return file, tomllib.loads(file.read_text())


def retried(uuid, sent, countdowns, ending="task-succeeded", tries=0.5, work=0.5):
    events = []
    eta = None
    for retries, countdown in enumerate([*countdowns, None]):
        labels = {"uuid": uuid, "name": "job", "retries": retries, "eta": eta}
        start = sent + (countdowns[retries - 1] if retries else 0) + 0.002
        end = start + (work if countdown is None else tries)
        events += [
            event(sent, "task-sent", "app", queue="q", **labels),
            event(sent + 0.001, "task-received", "a@h", **labels),
            event(start, "task-started", "a@h", uuid=uuid),
            event(end, ending if countdown is None else "task-retried", "a@h", uuid=uuid, runtime=work),
        ]
        sent, eta = end, event(end + countdown, "", "")["timestamp"] if countdown else None
    return events


def histories(file):
    found = {}
    for row in sorted(attempts_of(file), key=lambda row: float(row["started"])):
        found.setdefault(int(row["message"]), []).append(row)
    return found


def test_each_retry_keeps_its_own_countdown(tmp_path):
    countdowns = [[1, 2], [5, 2], [1, 0], [1, 2], [1, 9]]
    events = [each for at, own in enumerate(countdowns) for each in retried(f"m{at}", 20 * at, own)]
    file, _ = scenario_of(tmp_path, events)
    for own, rows in zip(countdowns, histories(file).values(), strict=True):
        pauses = [float(rows[at + 1]["started"]) - float(rows[at]["finished"]) for at in range(2)]
        assert pauses == pytest.approx(own, abs=0.05)


@pytest.mark.parametrize("gives_up_early", [True, False])
def test_a_retry_comes_after_a_fixed_time_or_after_the_work(tmp_path, gives_up_early):
    works = [1, 2, 3, 4]
    tries = [0.2] * 4 if gives_up_early else works
    events = [
        each for at in range(4) for each in retried(f"m{at}", 20 * at, [1], tries=tries[at], work=works[at])
    ]
    file, _ = scenario_of(tmp_path, events)
    lengths = [float(rows[0]["finished"]) - float(rows[0]["started"]) for rows in histories(file).values()]
    assert lengths == pytest.approx(tries, abs=0.01)


def test_automatic_retries_follow_the_options_and_spare_other_exceptions(tmp_path):
    events = [
        *retried("recovers", 0, [2, 4]),
        *retried("other", 30, [2], "task-failed"),
        *retried("never", 60, [2, 4, 8], "task-failed"),
    ]
    attributes = "autoretry_for=(<class 'OSError'>,) retry_backoff=2 retry_jitter=False"
    file, _ = scenario_of(tmp_path, events, attributes=attributes)
    outcomes = [[row["outcome"] for row in rows] for rows in histories(file).values()]
    assert outcomes == [["retry", "retry", "ok"], ["retry", "failed"], ["retry"] * 3 + ["failed"]]
    sooner = attempts_of(file, "--set", "tasks.job.options.retry_backoff=1")
    assert [float(row["finished"]) for row in sooner if row["outcome"] == "ok"] == pytest.approx(
        [4.5], abs=0.05
    )


FAILING = """
[queues.q]
[tasks.job]
duration = "100ms"
failures = [{ kind = "raise", probability = 0.3 }]
link_error = "alarm"
[tasks.next]
duration = { uniform = ["50ms", "300ms"] }
[tasks.alarm]
duration = { uniform = ["50ms", "300ms"] }
[workflows.x]
steps = ["job", "next"]
count = 200
arrivals = { every = "1s" }
"""


def test_an_error_link_follows_each_failure(tmp_path):
    real = attempts_of(saved(tmp_path, WORKER + FAILING, "source.toml"))
    file, scenario = scenario_of(tmp_path, events_of(real))
    assert scenario["tasks"]["job"]["link_error"] == ["alarm"]
    expected, mine = (by_task(rows, lambda row: float(row["finished"])) for rows in (real, attempts_of(file)))
    assert mine == {key: pytest.approx(times, abs=0.02) for key, times in expected.items()}


def test_rates_break_a_chain_as_often_as_the_trace_did(tmp_path):
    real = attempts_of(saved(tmp_path, WORKER + FAILING, "source.toml"))
    file, _ = scenario_of(tmp_path, events_of(real), "--rates")

    def share(rows):
        return mean(row["task"] == "next" for row in rows if row["task"] != "job")

    assert share(attempts_of(file, "--set", "until=1h")) == pytest.approx(share(real), abs=0.04)
    assert share(real) == pytest.approx(0.7, abs=0.1)


def served_in(order):
    """Thirty messages are published in 3 s, and then served in this order by one worker."""
    events = []
    for place, number in enumerate(order):
        sent, received, *rest = execution(
            f"m{number}", "a@h", number / 10, 4 + place, 4.9 + place, "job" if number % 3 else "urgent"
        )
        events += [sent, received | {"timestamp": rest[0]["timestamp"] - 0.001}, *rest]
    return events


@pytest.mark.parametrize(("broker", "expected"), [("rabbitmq", (9, 0)), ("redis", (0, 3))])
def test_a_task_that_overtakes_has_a_priority(tmp_path, broker, expected):
    conf = saved(
        tmp_path, json.dumps({"a@h": {"broker_url": broker.replace("rabbitmq", "amqp") + "://"}}), "c.json"
    )
    _, scenario = scenario_of(tmp_path, served_in(sorted(range(30), key=lambda n: n % 3 > 0)), conf)
    assert tuple(scenario["tasks"][name]["priority"] for name in ("urgent", "job")) == expected


def test_single_messages_that_overtake_have_a_priority(tmp_path):
    _, scenario = scenario_of(tmp_path, served_in(sorted(range(30), key=lambda n: n % 3 != 2)))
    assert scenario["tasks"]["job"]["priority"] == [0, 9] * 10


def test_messages_in_order_have_no_priority(tmp_path):
    _, scenario = scenario_of(tmp_path, served_in(range(30)))
    assert not any("priority" in task for task in scenario["tasks"].values())


def test_a_revoked_message_does_not_run(tmp_path):
    events = [
        *execution("first", "a@h", 0, 0.002, 2),
        *execution("revoked", "a@h", 0.1, 0, 0)[:2],
        event(2, "task-revoked", "a@h", uuid="revoked", terminated=False, expired=False),
        *execution("last", "a@h", 0.2, 2.001, 3),
    ]
    file, _ = scenario_of(tmp_path, events)
    assert {number: round(float(rows[0]["started"])) for number, rows in histories(file).items()} == {
        1: 0,
        3: 2,
    }
    assert "revoked before starting" in " ".join(file.read_text().replace("#", "").split())


def test_a_replay_keeps_beats_schedule(tmp_path):
    events = [
        each for at in range(9) for each in execution(f"m{at}", "a@h", 3 * at, 3 * at + 0.01, 3 * at + 1)
    ]
    conf = {"a@h": {"broker_url": "amqp://", "beat_schedule": {"x": {"task": "job", "schedule": 3}}}}
    file, scenario = scenario_of(tmp_path, events, saved(tmp_path, json.dumps(conf), "c.json"))
    assert scenario["tasks"]["job"]["arrivals"] == {"schedule": "3s"}
    assert [float(row["published"]) for row in attempts_of(file)] == pytest.approx(range(0, 27, 3))
    assert [float(row["published"]) for row in attempts_of(file, "--set", "beat.count=2")][:2] == [0, 0]


def test_a_retry_may_start_before_its_cause_is_reported(tmp_path):
    events = retried("x", 0, [0])
    events[3]["timestamp"] += 0.01
    rows = rows_of(events_file(tmp_path, events))
    assert [(row["retries"], row["outcome"]) for row in rows] == [("0", "retry"), ("1", "ok")]


def test_a_success_that_is_reported_at_the_exit_ended_earlier(tmp_path):
    *begun, success = execution("x", "a@h", 0, 1, 3)
    success["timestamp"] += 0.8
    events = [*heartbeats("a@h", 0, 2), *begun, event(2, "worker-offline", "a@h"), success]
    assert [row["finished"] for row in rows_of(events_file(tmp_path, events))] == ["3.000000"]


@pytest.mark.parametrize("is_set_up", [True, False])
def test_priorities_that_no_backlog_showed_are_asked_for(tmp_path, is_set_up):
    conf = {"broker_url": "amqp://"} | ({"task_queue_max_priority": 10} if is_set_up else {})
    file, _ = scenario_of(
        tmp_path, served_in(range(30)), saved(tmp_path, json.dumps({"a@h": conf}), "c.json")
    )
    assert ("tasks.NAME.priority" in file.read_text()) == is_set_up


def test_a_task_that_is_replaced_is_pointed_out(tmp_path):
    events = execution("x", "a@h", 0, 0.002, 1)[:3] + execution("x", "a@h", 1, 1.002, 2, "other")
    assert "Task.replace" in scenario_of(tmp_path, events)[0].read_text()


@pytest.mark.parametrize(
    "lost", [{3}, {2, 3}, {3, 6}], ids=["the retry", "all of it", "up to the next start"]
)
def test_an_execution_whose_events_were_lost_is_missing_data(tmp_path, lost):
    events = [each for at in range(10, 40, 3) for each in retried(f"m{at}", at, [1])]
    events += [each for place, each in enumerate(retried("x", 0, [1])) if place not in lost]
    file, _ = scenario_of(tmp_path, events)
    done = acksim("validate", file, tmp_path / "events.jsonl", "--replications", 24)
    assert done.returncode == 0, done.stdout
    assert "events were lost" in done.stdout + done.stderr
