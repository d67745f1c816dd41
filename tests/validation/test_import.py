"""`acksim import` on files that real workers produced, and on tables as people save them."""

import csv
import io
import json
import tomllib
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest
from program import acksim

SAMPLES = Path(__file__).parent / "samples"
INSPECTED = [
    SAMPLES / name for name in ("inspect-conf.txt", "inspect-stats.txt", "inspect-active-queues.json")
]
TABLE = """\
message,worker,published,started,finished,outcome
1,w1,0.000,0.250,1.500,ok
2,w2,0.125,0.375,2.125,failed
3,,0.500,,,pending
"""


def imported(*words):
    done = acksim("import", *words)
    assert done.returncode == 0, done.stderr
    assert "SECRET-" not in done.stdout + done.stderr
    return done.stdout


def rows_of(*words):
    return list(csv.DictReader(io.StringIO(imported(*words))))


def saved(tmp_path, text, name="file.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


def truth_of(folder):
    with (folder / "seen-by-the-tasks.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["began"]]


@pytest.mark.parametrize(
    "name",
    [
        "events.jsonl",
        "events-raw.jsonl",
        "events-dump.txt",
        "celery-5.2/events-raw.jsonl",
        "celery-5.2/events-dump.txt",
    ],
)
def test_events_give_every_execution_that_the_tasks_saw(name):
    truth = sorted(truth_of((SAMPLES / name).parent), key=lambda row: (row["id"], float(row["began"])))
    rows = rows_of(SAMPLES / name)
    ran = sorted(
        (row for row in rows if row["started"]), key=lambda row: (row["task_id"], float(row["started"]))
    )
    keys = ("task_id", "task", "worker", "retries", "redelivered")
    assert [[row[key] for key in keys] for row in ran] == [
        [row[key] for key in ("id", "name", "hostname", "retries", "redelivered")] for row in truth
    ]
    for row, seen in zip(ran, truth, strict=True):
        wait = float(row["started"]) - float(row["published"])
        assert wait == pytest.approx(float(seen["began"]) - float(seen["sent"]), abs=0.05)
    outcomes = Counter(row["outcome"] for row in rows)
    # Without its traceback, this sample's hard limit is like a lost child.
    limits = 2 if name == "events.jsonl" else 4
    assert outcomes == {
        "ok": 14,
        "retry": 4,
        "failed": 4,
        "timeout": limits,
        "killed": 7 - limits,
        "pending": 1,
    }


@pytest.mark.parametrize("folder", [SAMPLES, SAMPLES / "celery-5.2"])
def test_logs_give_each_success_and_retry(folder):
    rows, truth = rows_of(folder / "worker-info.log", folder / "worker-debug.log"), truth_of(folder)
    for outcome, state in (("ok", "SUCCESS"), ("retry", "RETRY")):
        assert sorted(
            (r["task_id"], r["worker"], r["retries"]) for r in rows if r["outcome"] == outcome
        ) == sorted((r["id"], r["hostname"], r["retries"]) for r in truth if r["state"] == state)
    lengths = {
        row["id"]: float(row["ended"]) - float(row["began"]) for row in truth if row["state"] == "SUCCESS"
    }
    for row in rows:
        assert row["published"] == ""
        if row["outcome"] == "ok":
            assert float(row["finished"]) - float(row["started"]) == pytest.approx(
                lengths[row["task_id"]], abs=0.02
            )


def test_flower_gives_the_last_execution_of_each_task():
    rows = rows_of(SAMPLES / "flower-tasks.json")
    assert len(rows) == 24
    assert {row["task_id"] for row in rows if row["outcome"] == "ok"} == {
        row["id"] for row in truth_of(SAMPLES) if row["state"] == "SUCCESS"
    }


def events_with(tmp_path, change):
    events = [json.loads(line) for line in (SAMPLES / "events.jsonl").read_text().splitlines()]
    for event in events:
        change(event)
    return saved(tmp_path, "".join(json.dumps(event) + "\n" for event in events))


@pytest.mark.parametrize(("offset", "said"), [(7200, "that is corrected"), (3, "ahead of the recorder")])
def test_a_workers_clock(tmp_path, offset, said):
    def shift(event):
        event["timestamp"] += offset * (event["hostname"] == "w2@shop")

    done = acksim("import", events_with(tmp_path, shift))
    assert said in " ".join(done.stderr.split())
    assert (done.stdout == imported(SAMPLES / "events.jsonl")) == (offset == 7200)


def test_a_recording_that_was_cut_off_loses_only_its_last_line(tmp_path):
    text = (SAMPLES / "events.jsonl").read_text()
    assert imported(saved(tmp_path, text + '{"type": "task-rec')) == imported(SAMPLES / "events.jsonl")
    broken = acksim("import", saved(tmp_path, text.replace("}\n", "\n", 30).replace("\n", "}\n", 29)))
    assert broken.returncode == 2
    assert "file.csv:31" in broken.stderr


def with_times(spell):
    rows = [line.split(",") for line in TABLE.splitlines()]
    for row in rows[1:]:
        row[2:5] = [f'"{spell(1_768_435_199 + float(time))}"' if time else "" for time in row[2:5]]
    return "".join(",".join(row) + "\n" for row in rows)


def dated(pattern):
    return with_times(lambda time: datetime.fromtimestamp(time, UTC).strftime(pattern))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        "Load test, Tuesday;;;\n;;;\n" + TABLE.replace(",", ";").replace(".", ",") + ";;;\n\n",
        TABLE.replace(",", "\t").replace("ok", "SUCCESS").replace("worker", "Host name"),
        TABLE.replace(",", " , ").replace("pending", '"Pending"') + "Exported by our tool\n",
        TABLE.replace("3,,0.500,,,", "3.0,NULL,0.500,NaN,None,"),
        TABLE.replace("0.250", "250ms"),
        with_times(lambda time: time),
        with_times(lambda time: round(time * 1000)),
        with_times(lambda time: f"{time:,.3f}"),
        dated("%Y-%m-%dT%H:%M:%S.%fZ"),
        dated("%Y-%m-%d %H:%M:%S,%f+00:00"),
        dated("%d.%m.%Y %H:%M:%S,%f"),
        dated("%m/%d/%Y %I:%M:%S.%f %p"),
        dated("%d %b %Y %H:%M:%S.%f"),
    ],
)
def test_a_table_reads_alike_however_it_is_saved(tmp_path, text):
    assert imported(saved(tmp_path, text)) == imported(saved(tmp_path, TABLE, "clean.csv"))


def test_a_column_mapping_with_units_and_words(tmp_path):
    table = saved(
        tmp_path,
        "Job;Queued;Took (ms);Done;Result\n"
        "b;2026-01-05 11:00:01+01:00;250;2026-01-05 10:00:03Z;fine\n"
        "a;2026-01-05 10:00:00Z;1500;2026-01-05 10:00:02Z;fine\n",
    )
    mapping = ["message=job", "published=Queued", "duration=Took (ms)", "finished=Done", "outcome=Result"]
    rows = rows_of(table, *(f"--column={each}" for each in mapping), "--outcome", "fine=ok")
    assert [(row["task_id"], row["published"], row["started"], row["outcome"]) for row in rows] == [
        ("a", "0.000000", "0.500000", "ok"),
        ("b", "1.000000", "2.750000", "ok"),
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (TABLE.replace("2.125", "soon"), 'file.csv:3: "soon" is not a time'),
        (TABLE.replace("failed", "meh"), "--outcome"),
        (TABLE.replace("0.375", "0,375"), "decimal comma"),
        (TABLE.replace("1.500", '"1,500"'), "part thousands"),
        (TABLE.replace("1.500", "1.76761E+09"), "lost its last digits"),
        (TABLE.replace("1.500", "1767607200"), "ten years apart"),
        ("id,started\na,01/02/2026 10:00\nb,02/02/2026 10:00\n", "--dates day-first"),
        ("Job,Began\n1,2\n", "--column"),
        ("id,started\na,46037.416667\n", "--time-unit d"),
        ("just words\n", "no table"),
        ('{"hello": 1}', "neither"),
        ("[" * 100_000, "nested too deeply"),
        ("\n", "the file is empty"),
        (TABLE + "," * 20_000 + "x\n", "file.csv:5: this row has more than 16384 fields"),
        (TABLE + "1\n" * 10_000_000, "more than 10,000,000 executions"),
        ('{"queues": [{"vhost": "/"}]}', "key 'name' not found"),
        ('{"queues": []}\n{"queues": []}', "file.csv:2: this is not JSON. A second document"),
    ],
    ids=range(17),
)
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, text, said):
    done = acksim("import", saved(tmp_path, text))
    assert (done.returncode, done.stdout) == (2, "")
    assert said in " ".join(done.stderr.split())


def test_a_late_date_settles_the_order_of_those_before_it(tmp_path):
    rows = rows_of(saved(tmp_path, "id,started\na,12/01/2026 10:00\nb,13/01/2026 10:00\n"))
    assert [row["started"] for row in rows] == ["0.000000", "86400.000000"]


def test_names_stay_text_and_survive_a_second_import(tmp_path):
    once = imported(saved(tmp_path, TABLE.replace("w1", "=1+1")))
    assert ",'=1+1," in once
    assert imported(saved(tmp_path, once)) == once


def test_an_input_is_never_overwritten(tmp_path):
    table = saved(tmp_path, TABLE)
    assert acksim("import", table, "-o", table).returncode == 2
    assert table.read_text() == TABLE


def test_definitions_follow_policies_and_bindings():
    scenario = tomllib.loads(imported(SAMPLES / "definitions.json"))
    assert scenario["broker"] == {"version": "4.2"}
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


def test_old_and_django_names_of_settings(tmp_path):
    conf = {
        "CELERY_ACKS_LATE": True,
        "CELERYD_PREFETCH_MULTIPLIER": 1,
        "CELERY_WORKER_CONCURRENCY": 8,
        "SECRET_KEY": "SECRET-X",
    }
    conf |= {
        "BROKER_URL": "redis://:SECRET-X@h",
        "CELERY_BROKER_TRANSPORT_OPTIONS": {
            "visibility_timeout": 60,
            "sentinel_kwargs": {"password": "SECRET-X"},
        },
    }
    scenario = tomllib.loads(imported(saved(tmp_path, json.dumps({"celery@a": conf}))))
    assert scenario["broker"] == {"kind": "redis"}
    assert scenario["workers"]["w"]["concurrency"] == 8
    assert scenario["workers"]["w"]["settings"] == {
        "task_acks_late": True,
        "worker_prefetch_multiplier": 1,
        "broker_transport_options": {"visibility_timeout": 60},
    }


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
    imported(trace, "--concurrency", 1, "--prefetch", 2, "--ack", "late", "-o", replay)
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


def test_run_numbers_with_decimals_still_find_their_events(tmp_path):
    recording = Path(__file__).parents[2] / "validation/recorded/celery/A-early-kill-group-5.6"
    saved(tmp_path, (recording / "attempts.csv").read_text(), "attempts.csv")
    saved(tmp_path, (recording / "events.csv").read_text().replace("\n1,", "\n1.0,"), "events.csv")
    results = [
        acksim("validate", recording / "scenario.toml", folder, "--format", "csv").stdout
        for folder in (recording, tmp_path)
    ]
    assert results[0] == results[1] != ""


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
