"""What the lab does before it starts anything."""

import math

import celery
import pytest

import acksim
from acksim.lab.errors import LabError
from acksim.lab.experiment import record
from acksim.lab.plan_json import read_plan
from acksim.lab.servers import users_broker

RANDOM = {
    "queues": {"a": {}, "b": {}},
    "tasks": {
        "burst": {"count": 20, "queue": "a", "duration": {"uniform": ["1ms", "9ms"]}},
        "stream": {
            "count": 50,
            "queue": ["a", "b"],
            "arrivals": {"poisson": "100/s"},
            "duration": {"exponential": "5ms"},
            "failures": [{"kind": "requeue", "probability": 0.4}],
        },
    },
    "workers": {"w": {"queues": ["a", "b"]}},
    "timing": {"overheads": "none"},
}


def test_each_real_run_gets_the_draws_of_its_replication():
    predicted = acksim.attempts(RANDOM, replications=2)
    runs = read_plan(acksim.plan(RANDOM, runs=2)[0]).runs
    assert [len(run.messages) for run in runs] == [70, 70]
    assert runs[0].messages != runs[1].messages
    for run in runs:
        for message in run.messages:
            rows = predicted[(predicted.run == run.number) & (predicted.message == message.number)]
            assert rows.published.iloc[0] == pytest.approx(message.arrival, abs=2e-6)
            assert (rows.finished - rows.started).iloc[0] == pytest.approx(message.duration, abs=2e-6)
            assert len(rows) == 1 + (message.chances[0].index("0") if message.chances else 0)


def test_a_case_brings_its_whole_sweep_and_a_number_one_cell():
    swept = acksim.Scenario("profile-d").changed(sweep={"workers.w.concurrency": [1, 2]})
    assert [len(acksim.plan(swept, case=case)) for case in (None, "no key", 3)] == [4, 2, 1]


def test_acksims_defaults_are_celerys():
    """The lab passes every setting on, so a wrong default would otherwise go unseen."""
    plan = read_plan(acksim.plan("profile-a")[0])
    app = celery.Celery(set_as_current=False)
    settings = dict(plan.workers["w1"].program.settings)
    del settings["broker_transport_options"]
    assert settings.pop("result_expires") == app.conf.result_expires.total_seconds()
    assert {key: value or None for key, value in settings.items()} == {
        key: app.conf[key] or None for key in settings
    }
    options = plan.tasks["job"].options
    assert options["max_retries"] == app.Task.max_retries
    assert options["default_retry_delay"] == app.Task.default_retry_delay


@pytest.mark.parametrize(
    ("scenario", "options", "words"),
    [
        ("profile-c", {}, "poison: a message goes round without end"),
        (
            "profile-d",
            {"set": "faults=[{at={message=2,point=ack_in_flight},disconnect=0s}]"},
            "ack_in_flight",
        ),
        ("profile-d", {"set": {"faults.0.at.point": "before_ack", "faults.0.target": "child"}}, "a child"),
        ("profile-a", {"set": {"workers.w.version": "5.2"}}, "--set workers.w.version=5.6"),
        ("profile-a", {"set": {"workers.plain": {}}}, "does not mix"),
        ("profile-a", {"set": {"workers.w.autoscale": {"max": 2}}}, "workers.w.autoscale"),
        ("profile-a", {"set": "deploys=[{at=1s}]"}, "--set deploys.0.batch=1"),
        ("profile-a", {"set": "faults=[{at=1s,broker=failover,for=1s}]"}, "no replica"),
        (
            "profile-a",
            {"broker": "amqp://broker.invalid", "set": "faults=[{at=1s,broker=kill,for=1s}]"},
            "only a broker that it has started",
        ),
        ("profile-a", {"set": "faults=[{at=1s,notice=1s}]"}, "faults.0.notice"),
        ("profile-a", {"set": "faults=[{at=1s,signal=KILL,workers=w}]"}, "faults.0.workers"),
        (
            "profile-a",
            {"set": {"workers.w.restart_after": "1s", "workers.w.restart_backoff": True}},
            "backoff",
        ),
        ("profile-a", {"set": {"resources.db": {"kind": "pool"}}}, 'resources.db has kind = "pool"'),
        ("profile-a", {"set": "resources.db={outages=[{during=[0s,1s],slowdown=2}]}"}, "has outages"),
        ("profile-a", {"set": {"workers.w.concurrency": 200}}, "201 processes"),
        ("profile-a", {"set": {"tasks.job.duration": "1h"}}, "raise --time-limit"),
        ("profile-a", {"set": {"tasks.job.count": 10**9}}, "too large for the lab"),
        ("profile-a", {"replications": 10**18}, "at most 1000 real runs"),
        ("profile-a", {"set": {"resources.cpu": {"kind": "cpu", "capacity": 0.5}}}, "whole cores"),
        ("profile-a", {"set": {"resources.cpu": {"kind": "cpu", "capacity": 9999}}}, "9999 cores"),
        ("prefetch-matrix", {"set": {"workers.w.heartbeat": "1500ms"}}, "workers.w.heartbeat"),
        ("profile-a", {"broker": "redis://broker.invalid"}, "--broker names redis"),
        ("profile-a", {"broker": "amqp://user:se/cret@broker.invalid"}, "not the address"),
        ("profile-a", {"broker": "amqp://broker.invalid", "set": {"queues.jobs.type": "quorum"}}, "share"),
        ("profile-a", {"broker": "amqp://broker.invalid", "set": {"broker.consumer_timeout": "9s"}}, "whole"),
    ],
)
def test_refusals_name_their_cause(tmp_path, monkeypatch, scenario, options, words):
    monkeypatch.setattr("acksim.lab.experiment.Experiment", lambda *_: pytest.fail("it was not refused"))
    with pytest.raises((LabError, acksim.InputError)) as refusal:
        record(scenario, tmp_path / "out", **options)
    assert words in str(refusal.value)
    assert "fix: " in str(refusal.value)
    assert "cret" not in str(refusal.value)


def test_pasted_keys_reach_the_real_worker_but_no_address_or_file():
    worker = {
        "kind": "celery",
        "flags": [
            "-A proj -E -Ofair",
            "--pidfile=/run/w.pid",
            "-b",
            "amqp://u:secret@prod",
            "--without-mingle",
        ],
        "environment": {"TZ": "UTC", "CELERY_BROKER_URL": "amqp://u:secret@prod"},
        "settings": {
            "worker_lost_wait": 1,
            "broker_pool_limit": "none",
            "broker_read_url": "amqp://u:secret@prod",
            "result_backend": "redis://:secret@prod",
            "broker_transport_options": {"confirm_publish": True},
        },
    }
    task = {"count": 1, "duration": "1s", "options": {"track_started": True, "name": "proj.job"}}
    queue = {"arguments": {"x-queue-mode": "lazy"}}
    (cell,) = acksim.plan({"queues": {"q": queue}, "tasks": {"job": task}, "workers": {"w": worker}})
    assert "secret" not in str(cell)
    plan = read_plan(cell)
    program = plan.workers["w"].program
    assert program.flags == ["-E", "-O", "fair", "--without-mingle"]
    assert program.environment == {"TZ": "UTC"}
    assert (program.settings["worker_lost_wait"], program.settings["broker_pool_limit"]) == (1, None)
    assert program.settings["broker_transport_options"] == {"confirm_publish": True}
    assert plan.tasks["job"].options["track_started"]
    assert "name" not in plan.tasks["job"].options
    assert plan.queues["q"].arguments == {"x-queue-mode": "lazy"}


def test_a_publisher_that_never_gives_up_differs_from_the_default():
    def patience(**publisher):
        (cell,) = acksim.plan("profile-a", set={"queues.jobs.publisher": publisher})
        return read_plan(cell).queues["jobs"].publisher.retries_for

    assert [patience(), patience(retries_for="2s"), patience(retries_for="never")] == [None, 2, math.inf]


def test_a_setting_that_the_lab_does_not_know_is_refused():
    (cell,) = acksim.plan("profile-a")
    cell["settings"]["tasks"]["job"]["batch_size"] = 10
    with pytest.raises(LabError, match="batch_size"):
        read_plan(cell)


def test_an_output_folder_with_files_in_it_is_left_alone(tmp_path):
    (tmp_path / "attempts.csv").write_text("mine")
    with pytest.raises(LabError, match="not an empty folder"):
        record("profile-a", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("url", ["amqp://u:p@host", "pyamqp://u:p@host//", " amqp://u:p@host/%2f\n"])
def test_celerys_spellings_of_the_default_vhost(url):
    assert users_broker(url).url == "amqp://u:p@host/%2F"
