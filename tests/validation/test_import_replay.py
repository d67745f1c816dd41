"""A scenario that is imported from events stays right when its workers or its load are changed."""

import json
import tomllib
from statistics import mean, median

import pytest
from celery_events import (
    ANSWERS,
    attempts_of,
    by_task,
    event,
    events_file,
    events_of,
    execution,
    heartbeats,
    replay_of,
)
from importing import imported, rows_of, saved
from program import acksim

WORKERS = """
[queues.q]
[workers.w]
kind = "celery"
count = 2
concurrency = 2
start = "-5s"
"""
TASKS = "".join(f'[tasks.{name}]\nduration = {{ uniform = ["100ms", "900ms"] }}\n' for name in "abc")
STARTS = 'count = 30\narrivals = { poisson = "1/s" }\n'
FAMILIES = {
    "chain": TASKS + f'[workflows.x]\nsteps = ["a", "b", "c"]\n{STARTS}',
    "chord": TASKS + f'[workflows.x]\nsteps = ["c", {{ group = "a", count = 5 }}, "b"]\n{STARTS}',
    "chords of two sizes": TASKS
    + f'[workflows.x]\nsteps = [{{ group = "a", count = 3 }}, "b"]\n{STARTS}'
    + f'[workflows.y]\nsteps = [{{ group = "a", count = 5 }}, "b", "c"]\n{STARTS}',
    "fan-out to a task that also arrives": TASKS.replace("[tasks.b]", "[tasks.b]\ncount = 1")
    + f'{STARTS}publishes = [{{ task = "a", count = [0, 7, 2] }}, {{ task = "c", probability = 0.3 }}]\n',
    "a call early in the work": TASKS
    + f'{STARTS}publishes = [{{ task = "a", count = 2, at = "50ms" }}, {{ task = "b" }}]\n',
    "a chain that breaks": TASKS
    + 'failures = [{ kind = "raise", probability = 0.2 }]\n'
    + f'[workflows.x]\nsteps = ["a", "c", "b"]\n{STARTS}',
}


def length(row):
    return float(row["finished"]) - float(row["started"])


@pytest.mark.parametrize("name", FAMILIES)
def test_a_what_if_moves_the_children_too(tmp_path, name):
    source = saved(tmp_path, WORKERS + FAMILIES[name], "source.toml")
    replay = replay_of(tmp_path, source, 2)
    # With slots to spare, each message ends when its family lets it.
    real, mine = (attempts_of(each, "--set", "workers.w.concurrency=50") for each in (source, replay))
    zero = min(float(row["published"]) for row in real)
    ends = by_task(mine, lambda row: float(row["finished"]) + zero)
    assert ends.keys() == by_task(real, length).keys()
    for key, expected in by_task(real, lambda row: float(row["finished"])).items():
        assert ends[key] == pytest.approx(expected, abs=0.03)


def test_chains_and_chords_become_workflows(tmp_path):
    replay = replay_of(tmp_path, saved(tmp_path, WORKERS + FAMILIES["chord"], "source.toml"), 2)
    workflows = tomllib.loads(replay.read_text())["workflows"]
    assert {name: each["steps"] for name, each in workflows.items()} == {
        "c_to_b": ["c", {"group": "a", "count": 5}, "b"]
    }


def test_a_chord_that_is_polled_for(tmp_path):
    backend = 'settings = { result_backend = "db+postgresql://" }\n'
    replay = replay_of(
        tmp_path, saved(tmp_path, WORKERS + backend + FAMILIES["chords of two sizes"], "s.toml"), 2
    )
    scenario = tomllib.loads(replay.read_text())
    assert sorted(each["steps"][0]["count"] for each in scenario["workflows"].values()) == [3, 5]
    assert set(scenario["tasks"]) == set("abc")


def test_a_call_that_is_made_only_sometimes_is_no_chord(tmp_path):
    tasks = (
        TASKS.replace("[tasks.b]", "[tasks.b]\ncount = 1")
        + 'count = 300\narrivals = { poisson = "6/s" }\npublishes = [{ task = "a", probability = 0.2 }]\n'
    )
    scenario = tomllib.loads(replay_of(tmp_path, saved(tmp_path, WORKERS + tasks, "s.toml"), 2).read_text())
    assert "workflows" not in scenario
    assert set(scenario["tasks"]["c"]["publishes"][0]["count"]) == {0, 1}


def test_rates_keep_families_schedules_and_bursts(tmp_path):
    tasks = (
        '[tasks.tick]\narrivals = { schedule = "10s" }\nduration = "1s"\n[tasks.mail]\nduration = "10ms"\n'
        '[tasks.order]\nduration = "10ms"\npublishes = [{ task = "mail", count = 2 }]\narrivals = ['
        '{ poisson = "1/s", for = "100s" }, { poisson = "40/s", for = "5s" }, { poisson = "1/s" }]\n'
    )
    model = replay_of(tmp_path, saved(tmp_path, 'until = "200s"\n' + WORKERS + tasks, "s.toml"), 2, "--rates")
    assert tomllib.loads(model.read_text())["tasks"]["tick"]["arrivals"] == {"schedule": "10s"}
    published = by_task(attempts_of(model), lambda row: float(row["published"]))
    assert len(published["mail", "ok"]) == pytest.approx(2 * len(published["order", "ok"]), abs=2)
    assert sum(97 < time < 106 for time in published["order", "ok"]) == pytest.approx(200, rel=0.25)


@pytest.mark.parametrize("computes", [True, False])
def test_durations_leave_out_the_wait_for_a_core(tmp_path, computes):
    tasks = (
        '[resources.cpu]\nkind = "cpu"\ncapacity = 2\n'
        '[tasks.job]\ncount = 1200\narrivals = { poisson = "7/s" }\n'
        'duration = { uniform = ["100ms", "400ms"] }\n' + 'uses = { resource = "cpu" }\n' * computes
    )
    source = saved(tmp_path, WORKERS.replace("concurrency = 2", "concurrency = 4") + tasks, "s.toml")
    replay = replay_of(tmp_path, source, 4)
    assert ("resources" in tomllib.loads(replay.read_text())) == computes
    real, mine = (attempts_of(each, "--set", "workers.w.concurrency=1") for each in (source, replay))
    assert mean(map(length, mine)) == pytest.approx(mean(map(length, real)), rel=0.06)


def steady(worker, begin, end):
    tasks = [
        execution(f"{worker}{time}", worker, time, time + 0.01, time + 0.5) for time in range(begin, end)
    ]
    return heartbeats(worker, begin, end) + [each for task in tasks for each in task]


def scenario_of(tmp_path, events, *words):
    return tomllib.loads(imported(events_file(tmp_path, events), "--concurrency", 1, *ANSWERS, *words))


@pytest.mark.parametrize(("announced", "signal"), [(True, "TERM"), (False, "KILL")])
def test_a_restart_is_replayed(tmp_path, announced, signal):
    events = (
        steady("a", 0, 60) + steady("b", 0, 20) + [event(39.5, "worker-online", "b")] + steady("b", 40, 60)
    )
    scenario = scenario_of(tmp_path, events + [event(19.5, "worker-offline", "b")] * announced)
    (fault,) = scenario["faults"]
    assert (fault["worker"], fault["signal"], fault["at"][:4]) == ("w2", signal, "19.5")
    assert scenario["workers"]["w"]["count"] == 2
    (tmp_path / "replay.toml").write_text(imported(tmp_path / "events.jsonl", "--concurrency", 1, *ANSWERS))
    starts = [float(row["started"]) for row in attempts_of(tmp_path / "replay.toml") if row["worker"] == "w2"]
    assert min(time for time in starts if time > 25) == pytest.approx(40.5, abs=1)


def test_a_worker_that_joins_and_one_that_leaves(tmp_path):
    events = [*steady("a", 0, 20), event(20, "worker-offline", "a"), event(9, "worker-online", "b")]
    scenario = scenario_of(tmp_path, events + steady("b", 10, 60))
    assert {name: each["start"] for name, each in scenario["workers"].items()} == {"a": "-5s", "b": "10s"}
    assert [(fault["worker"], fault["at"]) for fault in scenario["faults"]] == [("a", "20s")]


def test_a_lost_child_is_lost_again(tmp_path):
    lost = event(5.25, "task-failed", "a", uuid="x", exception="WorkerLostError()")
    events = [*steady("a", 0, 3), *execution("x", "a", 4, 5, 6)[:3], lost]
    assert scenario_of(tmp_path, events)["tasks"]["job"]["failures"] == [
        {"kind": "crash", "messages": [4], "times": 1, "after": "250ms"}
    ]


def test_a_gap_in_the_events_is_missing_data(tmp_path):
    whole = steady("a", 0, 100) + steady("b", 0, 100) + [event(80.7, "worker-online", "a")]
    events = [each for each in whole if not 30.2 < each["timestamp"] % 3600 < 60]
    file = events_file(tmp_path, events)
    assert "has no event for 30 s" in " ".join(acksim("import", file).stderr.split())
    assert {row["outcome"] for row in rows_of(file)} == {"ok", "running"}
    assert scenario_of(tmp_path, events, "--rates")["tasks"]["job"]["arrivals"]["poisson"].startswith("2")


def test_task_sent_may_be_stamped_after_the_start(tmp_path):
    sent, *rest = execution("x", "a", 1, 1.002, 2)
    sent["timestamp"] += 0.02
    file = events_file(tmp_path, [sent, *rest])
    assert acksim("import", file).stderr == ""
    assert [(row["published"], row["started"]) for row in rows_of(file)] == [("0.000000", "0.001000")]


def test_the_parents_in_a_table_survive_a_second_import(tmp_path):
    source = saved(tmp_path, WORKERS + FAMILIES["chain"], "source.toml")
    real = {row["message"]: row["parent"] for row in attempts_of(source)}
    assert {row["message"]: row["parent"] for row in rows_of(source.with_suffix(".csv"))} == real


def test_the_body_of_a_chord_in_a_chain_names_the_step_before_the_header(tmp_path):
    rows = attempts_of(saved(tmp_path, WORKERS + FAMILIES["chord"], "source.toml"))
    parents = {row["message"]: row["parent"] for row in rows}
    events = events_of(
        [row | {"parent": parents[row["parent"]]} if row["task"] == "b" else row for row in rows]
    )
    (workflow,) = scenario_of(tmp_path, events)["workflows"].values()
    assert workflow["steps"] == ["c", {"group": "a", "count": 5}, "b"]


def test_a_replay_has_the_traces_delay_and_draws_its_races(tmp_path):
    events = [
        each for time in range(30) for each in execution(f"m{time}", "a", time, time + 0.02, time + 0.5)
    ]
    file = saved(tmp_path, imported(events_file(tmp_path, events), "--concurrency", 1, *ANSWERS), "s.toml")
    waits = [float(row["started"]) - float(row["published"]) for row in attempts_of(file)]
    assert median(waits) == pytest.approx(0.02, rel=0.25)
    assert max(waits) > 1.2 * min(waits[1:])


def replay_with(tmp_path, events, flags, *more):
    procfile = saved(tmp_path, f"a: celery -A shop worker -n a {flags}\n", "Procfile")
    return saved(tmp_path, imported(events_file(tmp_path, events), procfile, *more, *ANSWERS), "replay.toml")


def test_a_leak_shows_in_slots_that_are_missed_only_later(tmp_path):
    """Every tenth image costs the child. The next message comes soon after, and waits for the new one."""
    events = []
    for time in range(0, 100, 2):
        events += execution(f"i{time}", "a", time, time + 0.01, time + 0.5, "image")
        start = time + (1.4 if time % 20 == 18 else 0.61)
        events += execution(f"m{time}", "a", time + 0.6, start, start + 0.1, "mail")
    file = replay_with(tmp_path, events, "-c 1 --max-memory-per-child=138912")
    tasks = tomllib.loads(file.read_text())["tasks"]
    assert "memory" not in tasks["mail"]
    assert 9 <= 100_000 / int(tasks["image"]["memory"]["leak"].removesuffix("KiB")) + 0.5 <= 10


def test_a_pool_grows_as_slowly_as_it_did(tmp_path):
    events = execution("first", "a", 0, 0.002, 3) + execution("second", "a", 1, 1.301, 2)
    file = replay_with(tmp_path, events, "--autoscale=2,1")
    starts = sorted(float(row["started"]) for row in attempts_of(file, "--set", "timing.jitter=false"))
    assert starts == pytest.approx([0, 1.3], abs=0.01)


def test_a_replay_with_a_scheduler_in_a_worker_keeps_its_times(tmp_path):
    conf = {"a": {"broker_url": "amqp://", "beat_schedule": {"x": {"task": "job", "schedule": 1}}}}
    file = replay_with(
        tmp_path, steady("a", 0, 9), "-c 1 -B -Q q", saved(tmp_path, json.dumps(conf), "conf.json")
    )
    assert [float(row["published"]) for row in attempts_of(file)] == pytest.approx(range(9))
