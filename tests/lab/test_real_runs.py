"""Real brokers and workers. What is asserted directly holds however busy the machine is."""

import csv
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import celery
import pika
import pytest
import redis

import acksim
from acksim.lab.experiment import record
from acksim.lab.servers import private_rabbitmq, private_redis

SHORT = Path(__file__).with_name("short.toml")
QUIET_CELERY = {"kind": "celery", "flags": ["--without-mingle", "--without-gossip"], "start": "-300ms"}


def lab(*arguments, **options):
    return subprocess.run(["acksim-lab", *map(str, arguments)], capture_output=True, text=True, **options)


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def history(folder, message, run="1"):
    """Each execution as its outcome, with what else is true of it."""
    return [
        row["outcome"] + "+redelivered" * (row["redelivered"] == "true") + "+commit" * bool(row["committed"])
        for row in rows(folder / "attempts.csv")
        if (row["run"], row["message"]) == (run, str(message))
    ]


def events(folder, name, run="1"):
    return [row for row in rows(folder / "events.csv") if (row["run"], row["event"]) == (run, name)]


def processes_below(folder):
    """The lab's brokers work in its temporary folders, and its workers name them."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if str(folder) in (process / "cmdline").read_text() + str((process / "cwd").readlink()):
                found.append(int(process.name))
        except (OSError, UnicodeDecodeError):
            continue
    return found


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    folder = tmp_path_factory.mktemp("short") / "recordings"
    done = lab("run", SHORT, "--output", folder, "--replications", 2, "--jobs", 2, "--format", "json")
    assert done.returncode in (0, 1), done.stderr
    return folder, done


def test_the_predictions_agree_with_the_real_runs(short, tmp_path):
    _, done = short
    validations = json.loads(done.stdout)["validations"]
    assert len(validations) == 6
    assert done.returncode == any(each["verdict"] != "agrees" for each in validations)
    for number, validation in enumerate(validations, 1):
        if validation["verdict"] != "agrees":
            # A busy machine spoils a run's times once; a wrong prediction is wrong again.
            again = lab("run", SHORT, "--case", number, "--output", tmp_path / str(number))
            assert again.returncode == 0, again.stdout + again.stderr


def test_a_large_prefetch_leaves_every_long_job_to_one_worker(short):
    attempts = rows(short[0] / "2-prefetch-10/attempts.csv")
    assert {row["worker"] for row in attempts if int(row["message"]) % 3 == 0} == {"w3"}


@pytest.mark.parametrize(
    ("cell", "executions", "state", "fates"),
    [
        ("3-a", ["killed"], "PENDING", ["lost"]),
        ("4-b", ["killed"], "FAILURE WorkerLostError", ["lost"]),
        ("5-c", ["killed", "ok+redelivered+commit"], "SUCCESS", []),
        ("6-d", ["killed+commit", "ok+redelivered+commit"], "SUCCESS", []),
    ],
)
def test_the_crash_profiles(short, cell, executions, state, fates):
    assert history(short[0] / cell, 2) == executions
    assert events(short[0] / cell, "final_state")[1]["detail"] == state
    assert [event["detail"] for event in events(short[0] / cell, "fate")] == fates


@pytest.mark.parametrize(
    ("case", "executions"),
    [
        ("soft limit retried", ["retry", "retry", "timeout"]),
        ("result ignored", ["ok+commit", "ok+redelivered+commit"]),
        ("control queue refused", ["pending"]),
    ],
)
def test_celerys_settings_reach_the_real_worker(case, executions, tmp_path):
    folder = record(SHORT.with_name("settings.toml"), tmp_path / "out", case=case, replications=1)
    assert history(next(Path(folder).rglob("attempts.csv")).parent, 1) == executions


def test_a_recording_says_what_was_run_and_samples_the_queue(short):
    folder = short[0] / "2-prefetch-10"
    about = json.loads((folder / "lab.json").read_text())
    assert about["versions"]["pika"] == pika.__version__
    assert about["versions"]["rabbitmq"].startswith("4.2.")
    assert about["settings"]["workers"]["w"]["prefetch"] == 10
    assert about["id"] in short[1].stderr
    assert len(about["time_zero"]) == 2
    unacked = [event["detail"] for event in events(folder, "unacked_count")]
    assert unacked[-2:] == ["counts={jobs:1}", "counts={jobs:0}"]


def test_on_the_users_rabbitmq_it_touches_only_its_own_queues(tmp_path):
    odd = '=a/b."c"'
    scenario = {
        "queues": {
            "jobs": {"arguments": {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}},
            "dead": {},
        },
        "resources": {"db": {"kind": "lock"}},
        "tasks": {
            "job": {
                "count": 3,
                "queue": "jobs",
                "duration": "300ms",
                "unique_key": True,
                "uses": {"resource": "db"},
                "failures": [{"kind": "reject", "messages": [1]}],
            }
        },
        "workers": {odd: {"queues": ["jobs"], "concurrency": 3, "reconnect_after": "100ms"}},
        "faults": [{"at": {"message": 3, "point": "before_ack"}, "disconnect": "0s"}],
        "until": "4s",
    }
    with private_rabbitmq() as server, pika.BlockingConnection(pika.URLParameters(server.url)) as connection:
        channel = connection.channel()
        channel.queue_declare("jobs", durable=True)
        channel.basic_publish("", "jobs", b"the user's own")
        (folder,) = record(scenario, tmp_path / "out", replications=1, broker=server.url).iterdir()

        assert channel.queue_declare("jobs", passive=True).method.message_count == 1
        prefix = "acksim-" + json.loads((folder / "lab.json").read_text())["id"]
        with pytest.raises(pika.exceptions.ChannelClosedByBroker, match="NOT_FOUND"):
            channel.queue_declare(f"{prefix}-1-q0001", passive=True)

    assert history(folder, 1)[-1].startswith("failed")
    assert [(each["message"], each["detail"]) for each in events(folder, "in_dead_letter_queue")] == [
        ("1", "rejected")
    ]
    assert history(folder, 3) == ["ok+commit", "ok+redelivered"]
    first_three = rows(folder / "attempts.csv")[:3]
    assert max(float(row["finished"]) for row in first_three) > 0.9  # The lock let one through at a time.
    assert first_three[0]["worker"] == f"'{odd}"


def test_on_the_users_redis_it_leaves_no_key_and_shows_no_password(tmp_path):
    settings = {"task_acks_late": True, "broker_transport_options": {"visibility_timeout": 1}}
    scenario = {
        "until": "6s",
        "broker": {"kind": "redis"},
        "queues": {"jobs": {}},
        "tasks": {"job": {"count": 1, "duration": "200ms", "options": {"autoretry_for": ["OSError"]}}},
        "workers": {"w": {**QUIET_CELERY, "restart_after": "2s", "settings": settings}},
        "faults": [
            {"at": {"message": 1, "point": "before_commit"}, "signal": "KILL", "target": "main"},
            {"at": {"message": 1, "execution": 2, "point": "after_commit"}, "raise": True},
        ],
    }
    acksim.Scenario(scenario).save(tmp_path / "s.toml")
    with private_redis() as server, redis.Redis.from_url(server.url) as client:
        client.lpush("jobs", "the user's own")
        # The user's shell may point Celery at a broker that the lab must stay away from.
        environment = {**os.environ, "CELERY_BROKER_URL": server.url.removesuffix("0") + "1"}
        options = "--replications", 1, "--broker", server.url, "--output", "out"
        done = lab("run", "s.toml", *options, cwd=tmp_path, env=environment)
        assert client.keys() == [b"jobs"]
        assert list(client.info("keyspace")) == ["db0"]

        wrong = lab("run", "s.toml", "--broker", server.url.replace("@", "-wrong@"), cwd=tmp_path)
        assert wrong.returncode == 2
        assert "failed or refused" in wrong.stderr

    (folder,) = (tmp_path / "out").iterdir()
    assert history(folder, 1) == ["killed", "retry+redelivered+commit"]
    written = "".join(path.read_text() for path in folder.rglob("*") if path.is_file())
    assert urlsplit(server.url).password not in done.stdout + done.stderr + wrong.stderr + written


def test_a_killed_redis_keeps_only_what_its_persistence_saved(tmp_path):
    scenario = {
        "until": "3500ms",
        "broker": {"kind": "redis"},
        "queues": {"jobs": {}},
        "tasks": {"job": {"count": 2, "arrivals": {"at": ["0s", "1s"]}, "duration": "10ms"}},
        "workers": {"w": QUIET_CELERY | {"start": "2800ms"}},
        "faults": [{"at": "700ms", "broker": "kill", "for": "1500ms"}],
        "sweep": {"broker.persistence": ["aof", "off"]},
    }
    kept, emptied = sorted(record(scenario, tmp_path / "out", replications=1, jobs=2).iterdir())
    assert (history(kept, 1), history(emptied, 1)) == (["ok+commit"], ["pending"])
    assert [event["message"] for event in events(kept, "publish_failed")] == ["2"]


def test_a_memory_alarm_holds_a_publish_until_it_ends(tmp_path):
    scenario = {
        "queues": {"jobs": {"publisher": {"confirms": True}}},
        "tasks": {"job": {"count": 1, "arrivals": {"at": ["800ms"]}, "duration": "10ms"}},
        "workers": {"w": {}},
        "faults": [{"at": "0s", "broker": "memory_alarm", "for": "1500ms"}],
    }
    (folder,) = record(scenario, tmp_path / "out", replications=1).iterdir()
    assert float(rows(folder / "attempts.csv")[0]["started"]) > 1.5


def test_signals_at_the_points_around_a_start_and_an_ack(tmp_path):
    """Counterexamples of `check` strike there."""

    def case(point, **signal):
        return {"name": point, "set": {"faults": [{"at": {"message": 1, "point": point}, **signal}]}}

    scenario = {
        "until": "2s",
        "broker": {"kind": "redis"},
        "queues": {"jobs": {}},
        "tasks": {"job": {"count": 1, "duration": "500ms"}},
        "workers": {"w": QUIET_CELERY},
        "cases": [case("before_start", signal="TERM", target="main"), case("ack_in_flight", signal="KILL")],
    }
    drained, killed = sorted(record(scenario, tmp_path / "out", replications=1).iterdir())
    assert history(drained, 1) == ["ok+commit"]
    assert len(events(killed, "fault")) == 1
    assert events(killed, "unacked_count")[-1]["detail"] == "counts={jobs:0}"
    assert history(killed, 1) in (["killed"], ["pending"])  # The child may not have noted its start.


@contextmanager
def lab_at_work(folder, scratch):
    options = "--set", "broker.kind=redis", "--set", "tasks.job.duration=1m"
    command = ["acksim-lab", "run", "profile-b", *options]
    environment = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE) as process:
        while not any(b'"started"' in path.read_bytes() for path in scratch.glob("*/journal.jsonl")):
            assert process.poll() is None
            time.sleep(0.1)
        assert len(processes_below(scratch)) == 4  # Redis, the publisher, the worker and its child.
        yield process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_nothing_behind(tmp_path_factory, number):
    folder, scratch = tmp_path_factory.mktemp("run"), tmp_path_factory.mktemp("t")
    with lab_at_work(folder, scratch) as process:
        process.send_signal(number)
        assert process.wait(60) == 130
    assert processes_below(scratch) == []
    assert list(scratch.iterdir()) + list(folder.iterdir()) == []


def test_a_kill_leaves_no_process_behind(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("t")
    with lab_at_work(tmp_path_factory.mktemp("run"), scratch) as process:
        process.kill()
    deadline = time.monotonic() + 30
    while processes_below(scratch):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_recorder_keeps_times_and_drops_the_applications_data(tmp_path):
    output = tmp_path / "events.jsonl"
    with private_redis() as server:
        command = ["acksim-lab", "events", "--broker", server.url, "--output", output]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert "Recording" in process.stderr.readline()
            with celery.Celery(broker=server.url).events.default_dispatcher("w@host") as dispatcher:
                while not output.read_text():  # Redis drops what is sent before the subscription is in.
                    dispatcher.send("worker-heartbeat")
                    time.sleep(0.1)
                sent = time.time()
                far_west = {"utcoffset": lambda: 7}
                dispatcher.send("task-received", uuid="a", name="mail", args="('SECRET',)", **far_west)
                dispatcher.send("task-started", uuid="a", **far_west)
                dispatcher.send("task-failed", uuid="a", exception="KeyError('SECRET')", traceback="SECRET")
            while "task-failed" not in output.read_text():
                assert process.poll() is None
                time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert "task_send_sent_event" in process.stderr.read()
        assert process.returncode == 0
        assert lab(*command[1:]).returncode == 2  # The file is not overwritten.

    assert "SECRET" not in output.read_text()
    received, _, failed = map(json.loads, output.read_text().splitlines()[-3:])
    assert received["timestamp"] == pytest.approx(sent, abs=600)
    assert failed["exception"] == "KeyError()"
    assert acksim.import_attempts(output).outcome.tolist() == ["failed"]
