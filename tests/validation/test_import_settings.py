"""What Celery's replies, a Procfile and RabbitMQ's policies show is used, refused by name or asked for."""

import json
import shutil
import tomllib

import pytest
from importing import SAMPLES, imported, saved
from program import acksim

CONF = {"broker_url": "amqp://u:SECRET-X@host//", "include": ["shop"], "deprecated_settings": None}
TRACE = "message,task,published,started,finished\n1,shop.export,0,0,1\n2,api.sync,1,1,2\n"
ONE = ("--concurrency", 1)
LOAD = ("--set", "tasks.job={count=1,duration=1s}")


def replies(tmp_path, name, reply, workers=("w@host",)):
    return saved(tmp_path, json.dumps(dict.fromkeys(workers, reply)), name)


def conf(tmp_path, **settings):
    return replies(tmp_path, "conf.json", CONF | settings)


def stats(slots=2, window=8, pool="prefork", timeouts=(0, 0), recycle="N/A", **more):
    return {
        "broker": {"transport": "amqp"},
        "prefetch_count": window,
        "pool": {
            "implementation": f"celery.concurrency.{pool}:TaskPool",
            "max-concurrency": slots,
            "max-tasks-per-child": recycle,
            "timeouts": timeouts,
        },
    } | more


def notes(text):
    return " ".join(line[2:] for line in text.splitlines() if line.startswith("# "))


def scenario(*words):
    return tomllib.loads(imported(*words))


def refusal(*words):
    done = acksim(*words)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "SECRET-" not in done.stderr
    return " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("reply", "keys"),
    [
        (
            stats(window=2, timeouts=(20.0, 30.0), recycle=1),
            {
                "concurrency": 2,
                "settings": {
                    "task_soft_time_limit": 20,
                    "task_time_limit": 30,
                    "worker_max_tasks_per_child": 1,
                    "worker_prefetch_multiplier": 1,
                },
            },
        ),
        (stats(1, 40, autoscaler={"max": 10, "min": 1}), {"pool_autoscale": {"max": 10, "min": 1}}),
        (stats(1, 12, "solo", ()), {"concurrency": 3, "pool": "solo"}),
        (stats(6, 24, "thread"), {"concurrency": 6, "pool": "threads"}),
        (stats(6, 24, "gevent", ()), {"concurrency": 6, "pool": "gevent"}),
        (stats(window=0), {"concurrency": 2, "settings": {"worker_prefetch_multiplier": 0}}),
        (stats(window=11), {"concurrency": 2}),
        (stats(window=108, scheduled=100), {"concurrency": 2}),
    ],
    ids=["flags", "autoscale", "solo", "threads", "gevent", "no window", "countdowns", "counted countdowns"],
)
def test_stats_show_the_flags(tmp_path, reply, keys):
    files = conf(tmp_path), replies(tmp_path, "stats.json", reply)
    assert scenario(*files)["workers"]["w"] == {"count": 1, "kind": "celery", "queues": ["celery"]} | keys
    assert imported(*files) == imported(*reversed(files))


def test_a_procfile_gives_each_worker_its_flags(tmp_path):
    procfile = saved(
        tmp_path,
        "web: gunicorn shop\n# The queues\r\n"
        "fast: T=SECRET-X celery -A shop -b redis://:SECRET-X@h worker -n fast@%h -c $N --without-gossip\n"
        "slow: REMAP_SIGTERM=SIGQUIT celery -A shop worker -Q slow -c2 --time-limit=60 -l INFO\n"
        "mailer: ./start.sh\n",
        "Procfile",
    )
    settings = replies(tmp_path, "conf.json", CONF | {"task_time_limit": 5}, ("fast@a", "celery@slow.1"))
    assert 'Procfile:3: the value of -c is a variable, "$N"' in refusal("import", procfile, settings)
    reply = stats(3, 12, timeouts=(0, 5), broker={"transport": "redis"})
    text = imported(procfile, settings, replies(tmp_path, "stats.json", reply, ["fast@a"]))
    made = tomllib.loads(text)
    assert made["broker"] == {"kind": "redis"}
    assert made["workers"] == {
        "fast": {
            "kind": "celery",
            "queues": ["celery"],
            "concurrency": 3,
            "flags": ["--without-gossip"],
            "settings": {"task_time_limit": 5},
        },
        "slow.1": {
            "kind": "celery",
            "queues": ["slow"],
            "concurrency": 2,
            "environment": {"REMAP_SIGTERM": "SIGQUIT"},
            "settings": {"task_time_limit": 60},
        },
    }
    assert '"mailer"' in notes(text)


def test_one_line_of_a_procfile_can_be_answered_for(tmp_path):
    files = conf(tmp_path), saved(tmp_path, "w: celery worker\n", "Procfile")
    assert "--concurrency N" in refusal("import", *files)
    assert scenario(*files, "--set", "workers.w.concurrency=3")["workers"]["w"]["concurrency"] == 3
    assert 'no table called "ww"' in refusal("import", *files, *ONE, "--set", "workers.ww.count=3")


@pytest.mark.parametrize(
    ("written", "kept", "dead"),
    [
        ({"CELERYD_ACKS_LATE": True, "CELERYD_TIME_LIMIT": 1, "CONCURRENCY": 50}, {}, 3),
        ({"BROKER_URL": "amqp://", "CELERY_ACKS_LATE": True}, {"task_acks_late": True}, 0),
        ({"BROKER_URL": "amqp://", "CELERY_TASK_ACKS_LATE": True}, {}, 1),
        ({"CELERY_BROKER_URL": "amqp://", "CELERY_ACKS_LATE": True, "DEBUG": True}, {}, 1),
        ({"task_acks_late": False, "CELERY_TASK_ACKS_LATE": True}, {"task_acks_late": True}, 0),
        ({"CELERY_WORKER_PREFETCH_MULTIPLIER": "1"}, {"worker_prefetch_multiplier": 1}, 0),
        ({"JOBS_BROKER_URL": "amqp://", "JOBS_TASK_ACKS_LATE": True}, {"task_acks_late": True}, 0),
        ({"broker_heartbeat": None, "task_time_limit": None}, {"broker_heartbeat": "none"}, 0),
    ],
)
def test_only_the_names_that_celery_reads_count(tmp_path, written, kept, dead):
    text = imported(replies(tmp_path, "conf.json", written | {"deprecated_settings": None}), *ONE)
    assert tomllib.loads(text)["workers"]["w"].get("settings", {}) == kept
    assert sum(f'"{name}"' in notes(text) for name in written) == dead
    assert "needs an edit" not in notes(text)


def test_old_names_beside_djangos_are_asked_about(tmp_path):
    file = conf(tmp_path, CELERY_ACKS_LATE=True, CELERY_TASK_TIME_LIMIT=5)
    assert "either CELERY_ACKS_LATE or CELERY_TASK_TIME_LIMIT" in refusal("import", file, *ONE)


def test_annotations_hold_for_a_task_that_is_added_later(tmp_path):
    safe = {"task_acks_late": True, "task_reject_on_worker_lost": True}
    for annotations, status in ((None, 0), ({"*": {"acks_late": False}}, 1)):
        made = saved(tmp_path, imported(conf(tmp_path, **safe, task_annotations=annotations), *ONE, *LOAD))
        options = "--only", "worker_killed", "--faults", 1, "--property", "no_loss", "--no-remedies"
        assert acksim("check", made, *options).returncode == status


@pytest.mark.parametrize(
    "routes",
    [
        [[["shop.export", {"queue": "slow"}], ["api.*", {"queue": "web"}]]],
        {"shop.ex*": {"queue": "slow"}, "shop.*": {"queue": "celery"}, "*": "web"},
        {"*": "web", "shop.export": {"queue": "slow", "routing_key": "********"}},
    ],
)
def test_the_first_route_that_fits_decides(tmp_path, routes):
    tasks = scenario(conf(tmp_path, task_routes=routes), saved(tmp_path, TRACE), *ONE)["tasks"]
    assert {name: task["queue"] for name, task in tasks.items()} == {"shop.export": "slow", "api.sync": "web"}


@pytest.mark.parametrize(
    "routes",
    [
        {"api.*": "********", "shop.export": "slow"},
        [{"shop.export": "slow"}, "<function route at 0x7ff76743e020>"],
    ],
)
def test_a_route_that_cannot_be_read_is_asked_for(tmp_path, routes):
    files = conf(tmp_path, task_routes=routes), saved(tmp_path, TRACE), *ONE
    assert "--set 'tasks.\"api.sync\".queue=QUEUE'" in refusal("import", *files)
    text = imported(*files, "--set", "tasks.api.sync.queue=web")
    assert set(tomllib.loads(text)["queues"]) == {"slow", "web"}
    assert acksim("run", saved(tmp_path, text, "made.toml")).returncode == 0


def test_a_printed_reply_has_lost_the_order_of_its_patterns(tmp_path):
    reply = CONF | {"task_routes": {"shop.ex*": "slow", "shop.*": "celery", "api.*": "web"}}
    file = saved(tmp_path, "->  w@host: OK\n" + json.dumps(reply, sort_keys=True, indent=4), "conf.txt")
    assert 'the queue of "shop.export":' in refusal("import", file, saved(tmp_path, TRACE), *ONE)


@pytest.mark.parametrize("attribute", ["expires", "no_ack", "auto_delete", "max_length_bytes"])
def test_an_attribute_of_a_queue_that_is_not_modelled_is_refused_by_name(tmp_path, attribute):
    file = conf(tmp_path, task_queues=[{"name": "celery", "routing_key": "celery", attribute: 1}])
    made = saved(tmp_path, imported(file, *ONE, *LOAD), "made.toml")
    assert f"{attribute} would change the outcome" in refusal("run", made)


def test_a_broker_that_is_not_modelled_is_refused_by_name(tmp_path):
    assert '"gcpubsub"' in refusal("import", conf(tmp_path, broker_url="gcpubsub://SECRET-X"), *ONE)


def test_beat_keeps_its_schedule_and_no_arguments(tmp_path):
    entry = {"task": "job", "schedule": 3, "args": ["SECRET-X"], "options": {"headers": {"a": "SECRET-X"}}}
    settings = scenario(conf(tmp_path, beat_schedule={"x": entry}), *ONE)["workers"]["w"]["settings"]
    assert settings["beat_schedule"] == {"x": {"task": "job", "schedule": 3}}


REGISTERED = [
    "api.sync [acks_late=True max_retries=3 default_retry_delay=180]",
    "shop.export [acks_late=False rate_limit=2/s autoretry_for=(<class 'OSError'>, <class 'a.B'>) "
    "retry_kwargs={'max_retries': 5, 'countdown': 2} default_retry_delay=180]",
    "shop.rare [acks_late=True time_limit=9 max_retries=3]",
]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"w@host": REGISTERED}),
        "->  w@host: OK\n    * " + "\n    * ".join(REGISTERED) + "\n\n1 node",
    ],
    ids=["json", "printed"],
)
def test_decorators_keep_only_what_the_settings_do_not_give(tmp_path, text):
    files = conf(tmp_path, task_acks_late=True), saved(tmp_path, text, "registered"), saved(tmp_path, TRACE)
    made = scenario(*files, *ONE)
    assert "options" not in made["tasks"]["api.sync"]
    assert made["tasks"]["shop.export"]["options"] == {
        "acks_late": False,
        "autoretry_for": ["<class 'OSError'>", "<class 'a.B'>"],
        "max_retries": "none",
        "rate_limit": "2/s",
        "retry_kwargs": {"countdown": 2, "max_retries": 5},
    }
    assert made["workers"]["w"]["settings"]["task_annotations"] == {"shop.rare": {"time_limit": 9}}
    rare = scenario(*files, *ONE, "--duration", "2s")["tasks"]["shop.rare"]
    assert rare == {"queue": "celery", "count": 1, "duration": "2s", "options": {"time_limit": 9}}


def policy(pattern, definition, priority=0):
    return {"name": "p", "vhost": "/", "pattern": pattern, "priority": priority, "definition": definition}


def test_a_policy_with_a_key_that_the_type_lacks_does_not_match(tmp_path):
    definitions = {
        "queues": [{"name": "a"}, {"name": "b", "arguments": {"x-queue-type": "quorum"}}],
        "policies": [
            policy(".*", {"delivery-limit": 5, "message-ttl": 1}, 1),
            policy(".*", {"queue-mode": "lazy", "max-length": 100}, 2),
            policy(".*", {"delivery-limit": 9, "max-age": "1D"}, 3),
        ],
    }
    assert scenario(saved(tmp_path, json.dumps(definitions)))["queues"] == {
        "a": {"arguments": {"x-max-length": 100}},
        "b": {"type": "quorum", "arguments": {"x-delivery-limit": 5, "x-message-ttl": 1}},
    }


def test_the_vhosts_default_type_and_operator_policies_reach_queues_that_celery_declares(tmp_path):
    imposed = policy(".*", {"max-length": 50, "message-ttl": 900})
    definitions = {
        "vhosts": [{"name": "/", "metadata": {"default_queue_type": "quorum"}}],
        "queues": [{"name": "old", "vhost": "/", "type": "classic"}, {"name": "jobs", "vhost": "/"}],
        "policies": [policy("^celery", {"max-length": 100, "message-ttl": 500})],
        "parameters": [{"component": "operator_policy", "vhost": "/", "name": "cap", "value": imposed}],
    }
    queues = scenario(saved(tmp_path, json.dumps(definitions)), conf(tmp_path), *ONE)["queues"]
    assert [queues[name].get("type") for name in ("old", "jobs")] == [None, "quorum"]
    assert queues["celery"] == {"type": "quorum", "arguments": {"x-max-length": 50, "x-message-ttl": 500}}


def test_a_folder_is_read_whole_and_names_what_is_left(tmp_path):
    known = ["events.jsonl", "inspect-active-queues.json", "inspect-conf.json", "inspect-stats.txt"]
    folder = tmp_path / "live"
    (folder / "logs").mkdir(parents=True)
    for name in known:
        shutil.copy(SAMPLES / name, folder)
    shutil.copy(SAMPLES / "worker-info.log", folder / "logs")
    saved(folder, '{"name": "shop", "files": ["a"]}', "package.json")
    saved(folder, "Ask the night shift.", "notes.txt")
    shutil.make_archive(folder / "old", "zip", folder / "logs")
    done = acksim("import", folder, "-o", folder / "shop.toml")
    said = " ".join(done.stderr.split())
    assert 'does not know them: "notes.txt" and "package.json"' in said
    assert 'not with gzip: "old.zip"' in said
    assert 'shows more: "logs/worker-info.log"' in said
    assert (folder / "shop.toml").read_text() == imported(*(folder / name for name in known))
    assert imported(folder, "--to", "attempts") == imported(folder / "events.jsonl")
    verdicts = [
        acksim("validate", folder / "shop.toml", each, "--format", "csv", "--replications", 2)
        for each in (folder, folder / "events.jsonl")
    ]
    assert verdicts[0].stdout == verdicts[1].stdout != ""

    saved(folder, '{"w@host": {"broker_url": ', "cut.json")
    assert "cut.json:1: this is not JSON" in refusal("import", folder)


def test_a_procfile_that_was_copied_from_a_web_page(tmp_path):
    line = "worker: celery -A shop worker -c 3 -Q mail\n"
    answers = "--prefetch-multiplier", 4, "--ack", "late"
    clean = imported(saved(tmp_path, line, "Procfile"), *answers)
    assert imported(saved(tmp_path, line.replace(" ", "\u00a0"), "Procfile"), *answers) == clean
    assert "concurrency = 3" in clean
