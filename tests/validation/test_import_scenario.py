"""`acksim import` makes a scenario from settings, definitions and traces."""

import json
import tomllib

import pytest
from importing import SAMPLES, TABLE, imported, rows_of, saved
from program import acksim

INSPECTED = [
    SAMPLES / name for name in ("inspect-conf.txt", "inspect-stats.txt", "inspect-active-queues.json")
]


def test_definitions_follow_policies_and_bindings():
    scenario = tomllib.loads(imported(SAMPLES / "definitions.json"))
    assert scenario["broker"] == {"version": "4.2.5"}
    queues = scenario["queues"]
    assert set(queues) == {"audit", "mail", "mail.retry", "orders", "orders.dead"}
    assert queues["orders"]["arguments"] == {
        "x-dead-letter-exchange": "",
        "x-dead-letter-routing-key": "orders.dead",
        "x-max-length": 10000,
        "x-max-priority": 5,
    }
    assert queues["audit"] == {
        "type": "quorum",
        "arguments": {"x-delivery-limit": 5, "x-max-length": 500, "x-overflow": "reject-publish"},
    }
    assert queues["mail.retry"]["arguments"]["x-dead-letter-routing-key"] == "mail"


def test_dead_letters_cross_topic_exchanges_and_the_lower_limit_holds(tmp_path):
    arguments = {
        "x-message-ttl": 9000,
        "x-dead-letter-exchange": "out",
        "x-dead-letter-routing-key": "a.b.c",
        "x-expires": 5,
    }
    definitions = {
        "parameters": [{"component": "shovel", "value": {"src-uri": "amqp://u:SECRET-X@h"}}],
        "queues": [
            {"name": "q", "vhost": "v", "arguments": arguments},
            *({"name": n, "vhost": "v"} for n in ("no", "yes")),
            {"name": "q", "vhost": "w"},
        ],
        "policies": [{"vhost": "v", "pattern": "^(?!no|yes)", "definition": {"message-ttl": 4000}}],
        "exchanges": [
            {"name": "out", "vhost": "v", "type": "fanout"},
            {"name": "in", "vhost": "v", "type": "topic"},
        ],
        "bindings": [
            {"source": "out", "vhost": "v", "destination": "in", "destination_type": "exchange"},
            {"source": "in", "vhost": "v", "destination": "no", "routing_key": "a.*"},
            {"source": "in", "vhost": "v", "destination": "yes", "routing_key": "#.c"},
        ],
    }
    file = saved(tmp_path, json.dumps(definitions))
    assert "--vhost" in acksim("import", file).stderr
    text = imported(file, "--vhost", "v")
    queues = tomllib.loads(text)["queues"]
    assert queues["q"]["arguments"]["x-message-ttl"] == 4000
    assert queues["q"]["arguments"]["x-dead-letter-routing-key"] == "yes"
    assert "x-expires would change the outcome" in text.replace("\n# ", " ")


@pytest.mark.parametrize("name", ["inspect-conf.txt", "inspect-conf.json"])
def test_concurrency_is_asked_for(name):
    done = acksim("import", SAMPLES / name)
    assert (done.returncode, done.stdout) == (2, "")
    assert "--concurrency" in done.stderr
    workers = tomllib.loads(imported(SAMPLES / name, "--concurrency", 3))["workers"]["w"]
    assert (workers["count"], workers["concurrency"]) == (2, 3)
    assert workers["settings"]["worker_prefetch_multiplier"] == 2
    assert "broker_url" not in workers["settings"]


def test_djangos_settings_leave_their_secrets_behind(tmp_path):
    conf = {
        "CELERY_WORKER_CONCURRENCY": 8,
        "SECRET_KEY": "SECRET-X",
        "CELERY_BROKER_URL": "redis://:SECRET-X@h",
        "CELERY_BROKER_TRANSPORT_OPTIONS": {
            "visibility_timeout": 60,
            "sentinel_kwargs": {"password": "SECRET-X"},
        },
    }
    scenario = tomllib.loads(imported(saved(tmp_path, json.dumps({"celery@a": conf}))))
    assert scenario["broker"] == {"kind": "redis"}
    assert scenario["workers"]["w"]["concurrency"] == 8
    assert scenario["workers"]["w"]["settings"] == {"broker_transport_options": {"visibility_timeout": 60}}


def test_settings_of_results_connections_and_later_releases(tmp_path):
    kept = {"task_ignore_result": True, "task_acks_on_timeout": False, "task_publish_retry": False}
    conf = kept | {
        "worker_concurrency": 1,
        "result_backend": "redis://:SECRET-X@h/1",
        "broker_connection_max_retries": None,
        "task_of_our_own": 1,
    }
    text = imported(saved(tmp_path, json.dumps({"celery@a": conf})))
    worker = tomllib.loads(text)["workers"]["w"]
    assert worker["version"] == "5.7"
    assert worker["settings"] == kept | {
        "result_backend": "redis://",
        "broker_connection_max_retries": "none",
    }
    assert '"task_of_our_own"' in text


def test_workers_that_ran_on_rabbitmq_4_3_are_not_refused(tmp_path):
    definitions = saved(tmp_path, (SAMPLES / "definitions.json").read_text().replace("4.2.5", "4.3.1"))
    scenario = tomllib.loads(imported(definitions, *INSPECTED))
    assert scenario["broker"] == {"version": "4.3.1", "permit_transient_nonexcl_queues": True}


def test_a_real_trace_becomes_a_scenario_that_runs(tmp_path):
    imported(
        SAMPLES / "events-raw.jsonl", SAMPLES / "definitions.json", *INSPECTED, "-o", tmp_path / "shop.toml"
    )
    assert "SECRET-" not in (tmp_path / "shop.toml").read_text()
    metrics = json.loads(acksim("run", tmp_path / "shop.toml", "--format", "json").stdout)["cells"][0][
        "metrics"
    ]
    assert (metrics["published"]["mean"], metrics["retries"]["mean"]) == (24, 4)


@pytest.mark.parametrize("count", [200, 2500])
def test_a_replay_agrees_with_its_trace(tmp_path, count):
    source = saved(
        tmp_path,
        f'[queues.q]\n[tasks.job]\ncount = {count}\narrivals = {{ poisson = "20/s" }}\n'
        'duration = { exponential = "100ms" }\n[workers.w]\ncount = 3\nprefetch = 2\n',
        "s.toml",
    )
    trace, replay = tmp_path / "trace.csv", tmp_path / "replay.toml"
    acksim("run", source, "--attempts", trace)
    imported(trace, "--concurrency", 1, "--prefetch", 2, "--ack", "late", "-o", replay, "--samples=replay")
    assert (tmp_path / "replay-1.csv").exists() == (count > 2000)
    assert acksim("validate", replay, trace, "--replications", 4).returncode == 0


def test_rates_give_a_load_that_can_be_changed(tmp_path):
    source = saved(
        tmp_path,
        '[queues.q]\n[tasks.job]\ncount = 5000\narrivals = { poisson = "20/s" }\n'
        'duration = { uniform = ["10ms", "90ms"] }\n'
        'failures = [{ kind = "retry", probability = 0.2, countdown = "1s" },'
        ' { kind = "raise", probability = 0.1 }]\n'
        '[workers.w]\nkind = "celery"\nconcurrency = 4\n',
        "s.toml",
    )
    trace, model = tmp_path / "trace.csv", tmp_path / "model.toml"

    def means(*words):
        metrics = json.loads(acksim("run", *words, "--format", "json").stdout)["cells"][0]["metrics"]
        return [metrics[name]["mean"] for name in ("published", "retries", "failed")]

    real = means(source, "--attempts", trace)
    imported(trace, "--rates", "--concurrency", 4, "--prefetch-multiplier", 4, "--ack", "early", "-o", model)
    assert means(model) == pytest.approx(real, rel=0.06)
    doubled = means(model, "--set", "tasks.job.arrivals.poisson=40/s")
    assert doubled == pytest.approx([2 * mean for mean in real], rel=0.06)


@pytest.mark.parametrize(("offline", "outcome", "length"), [(True, "running", "8s"), (False, "killed", "1s")])
def test_a_task_that_outlasts_its_workers_events(tmp_path, offline, outcome, length):
    steps = [(0, "task-started", "a"), (1, "task-succeeded", "a"), (2, "task-started", "b")]
    steps += [(10, "worker-offline", "")] * offline + [(20, "worker-online", "")]
    events = [{"type": kind, "timestamp": time, "uuid": uuid, "hostname": "w"} for time, kind, uuid in steps]
    file = saved(tmp_path, json.dumps(events))
    assert [row["outcome"] for row in rows_of(file)] == ["ok", outcome]
    text = imported(file, "--concurrency", 1, "--prefetch-multiplier", 1, "--ack", "late")
    assert tomllib.loads(text)["tasks"]["job"]["duration"] in (length, ["1s", length])


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("->", "\x1b[1;36m->\x1b[0m").replace(" OK", " \x1b[1;32mOK\x1b[0m"),
        lambda text: text.replace('"task_acks_late"', '"a": Infinity, "b": ["->", NaN,], "task_acks_late"'),
    ],
)
def test_a_reply_reads_alike_however_it_was_captured(tmp_path, change):
    clean = SAMPLES / "inspect-conf.txt"
    changed = change(clean.read_text())
    assert changed != clean.read_text()
    assert imported(saved(tmp_path, changed), "--concurrency", 1) == imported(clean, "--concurrency", 1)


def test_a_policy_that_would_backtrack_for_years(tmp_path):
    policy = {"pattern": "^(a*)*b", "definition": {"max-length": 1}}
    file = saved(tmp_path, json.dumps({"queues": [{"name": "a" * 200}], "policies": [policy]}))
    assert tomllib.loads(imported(file))["queues"] == {"a" * 200: {}}


@pytest.mark.parametrize("option", ["--workers", "--concurrency", "--prefetch"])
def test_an_answer_past_its_limit_is_refused(tmp_path, option):
    answers = {"--workers": 1, "--concurrency": 1, "--prefetch": 1, "--ack": "late", option: 10**18}
    done = acksim("import", saved(tmp_path, TABLE), *(f"{key}={value}" for key, value in answers.items()))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"error: {option}")


RETRY_IN_A_BACKLOG = [
    {"type": "task-started", "timestamp": 100},
    {"type": "task-received", "timestamp": 100.99, "retries": 1, "eta": "1970-01-01T00:01:43+00:00"},
    {"type": "task-retried", "timestamp": 101},
    {"type": "task-started", "timestamp": 130},
]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([{"uuid": "a", "name": "t", "hostname": "w", **event} for event in RETRY_IN_A_BACKLOG]),
        "[2026-01-05 10:00:00,000: INFO/MainProcess] Task t[a] received\n"
        "[2026-01-05 10:00:01,000: INFO/ForkPoolWorker-1] Task t[a] retry: Retry in 2s: OSError()\n"
        "[2026-01-05 10:00:31,000: INFO/ForkPoolWorker-1] Task t[a] succeeded in 1.0s: None\n",
    ],
    ids=["events", "log"],
)
def test_a_retrys_countdown_leaves_out_its_wait_in_a_backlog(tmp_path, text):
    made = imported(saved(tmp_path, text), "--concurrency", 1, "--prefetch-multiplier", 1, "--ack", "late")
    assert tomllib.loads(made)["tasks"]["t"]["failures"][0]["countdown"] == ["2s"]
