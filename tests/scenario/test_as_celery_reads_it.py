"""Command lines, settings and crontabs come to the same in acksim as in Celery itself."""

import calendar
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import celery
import pytest
from celery.app.defaults import _TO_OLD_KEY, DEFAULTS
from celery.schedules import crontab

import acksim

# What an empty app said when it ran with the delivery settings and flags of each of 19 public services.
SERVICES = [json.loads(line) for line in Path(__file__).with_name("services.jsonl").read_text().splitlines()]
TASKS = ["shop.mail", "shop.export", "feed.load"]
QUEUES = ["celery", "slow", "bulk"]


def as_written(value):
    return json.loads(json.dumps(value).replace("null", '"none"'))


def in_force(scenario):
    return acksim.plan(as_written(scenario))[0]["settings"]


@pytest.mark.parametrize("service", SERVICES, ids=lambda service: service["name"])
def test_a_public_service_pastes_and_runs(service):
    worker = {"command": service["command"], "settings": service["conf"]}
    scenario = {
        "tasks": {"job": {"count": 9, "duration": "1s", "queue": service["queues"][0]}},
        "workers": {"w": worker},
    }
    assert acksim.run(as_written(scenario))["succeeded"].item() == 9
    read = in_force(scenario)["workers"]["w"]
    settings = read["settings"]
    assert sorted(read["queues"]) == service["queues"]
    assert service["pool"].startswith(f"celery.concurrency.{read['pool'].removesuffix('s')}:")
    # Without a concurrency it took the machine's two cores.
    assert service["prefetch_count"] / settings["worker_prefetch_multiplier"] in (
        read["concurrency"],
        2 * (read["concurrency"] == 1),
    )
    if read["pool"] == "prefork":
        assert service["timeouts"] == [
            settings["task_soft_time_limit"] or 0,
            settings["task_time_limit"] or 0,
        ]
        assert service["max_tasks_per_child"] == (settings["worker_max_tasks_per_child"] or "N/A")


@pytest.mark.parametrize("service", SERVICES, ids=lambda service: service["name"])
def test_a_public_service_runs_a_scheduled_fan_out_of_chords_under_a_lock(service):
    task = {"duration": "1s", "queue": service["queues"][0]}
    scan = {"count": 2, "arrivals": {"schedule": "*/5 * * * *"}, "lock": {"when_held": "skip"}}
    scenario = {
        "tasks": {
            "scan": task | scan | {"publishes": [{"workflow": "report", "count": 3}]},
            "page": task,
            "merge": task,
        },
        "workflows": {"report": {"steps": [{"group": "page", "count": 4}, "merge"]}},
        "workers": {"w": {"command": service["command"], "settings": service["conf"]}},
    }
    result = acksim.run(as_written(scenario), metrics=["succeeded", "workflows.report.completed"])
    assert result["succeeded"].item() == 2 + 6 * 5
    assert result["workflows.report.completed"].item() == 6


@pytest.mark.parametrize("spell", [str, _TO_OLD_KEY.get, lambda name: f"CELERY_{name.upper()}"])
def test_every_setting_of_celery_pastes_with_its_default(spell):
    defaults = json.loads(json.dumps(DEFAULTS, default=str).replace("Infinity", "null"))
    settings = {spell(name): value for name, value in defaults.items()}
    scenario = {"tasks": {"job": {"count": 3, "duration": "1s"}}, "workers": {"w": {"flags": "-c 1"}}}
    plain = in_force(scenario)
    scenario["workers"]["w"]["settings"] = settings
    assert in_force(scenario)["tasks"] == plain["tasks"]
    assert acksim.run(as_written(scenario))["succeeded"].item() == 3


def test_every_old_name_of_celerys_table_and_every_django_name_is_known():
    def with_settings(settings):
        return {
            "tasks": {"job": {"count": 1, "duration": "1s"}},
            "workers": {"w": {"flags": "-c 1", "settings": settings}},
        }

    modelled = in_force(with_settings({}))["workers"]["w"]["settings"]
    checked = 0
    for new, old in _TO_OLD_KEY.items():
        if new.endswith(("_durable", "backend", "options")) or new not in modelled:
            continue
        default = celery.Celery(set_as_current=False).conf[new]
        value = (
            not default if isinstance(modelled[new], bool) or new.endswith(("exclusive", "startup")) else 7
        )
        for name in (old, f"CELERY_{new.upper()}"):
            assert in_force(with_settings({name: value}))["workers"]["w"]["settings"][new] == value, name
        checked += 1
    assert checked > 20


def some(draw, table):
    return {key: value for key, value in table.items() if draw.random() < 0.5}


def invent(draw):
    """The settings by today's names, the flags, and each task's decorator."""

    def options():
        return some(
            draw,
            {
                "time_limit": draw.randint(50, 90),
                "acks_late": draw.random() < 0.5,
                "max_retries": draw.randint(0, 9),
                "retry_backoff": draw.randint(1, 5),
            },
        ) | (
            some(draw, {"queue": draw.choice(QUEUES), "priority": draw.randint(1, 9)})
            if draw.random() < 0.4
            else {}
        )

    def router():
        keys = draw.sample([*TASKS, "shop.*", "*.load", "*"], 3)
        return {
            key: draw.choice(
                [draw.choice(QUEUES), {"queue": draw.choice(QUEUES), "priority": draw.randint(1, 9)}]
            )
            for key in keys
        }

    settings = {"task_default_queue": draw.choice(QUEUES)} | some(
        draw,
        {
            "worker_concurrency": draw.randint(1, 9),
            "worker_prefetch_multiplier": draw.randint(0, 9),
            "worker_max_tasks_per_child": draw.randint(1, 9),
            "worker_pool": draw.choice(["prefork", "threads"]),
            "task_time_limit": draw.randint(50, 90),
            "task_default_priority": draw.randint(1, 9),
            "task_routes": draw.choice(
                [router(), [router(), router()], [[list(pair) for pair in router().items()]]]
            ),
            "task_annotations": draw.choice([1, 2])
            * [some(draw, {name: options() for name in [*TASKS, "*"]})],
            "task_queues": {name: {"routing_key": name} for name in QUEUES},
        },
    )
    flags = some(
        draw,
        {
            "--prefetch-multiplier": draw.randint(0, 9),
            "--time-limit": draw.randint(50, 90),
            "--max-tasks-per-child": draw.randint(1, 9),
            "--pool": draw.choice(["prefork", "threads", "processes"]),
            "-Q": ",".join(draw.sample(QUEUES, 2)),
        },
    )
    if "worker_concurrency" not in settings or draw.random() < 0.5:
        flags["-c"] = draw.randint(1, 9)
    if ("-Q" in flags or "task_queues" in settings) and draw.random() < 0.5:
        flags["-X"] = draw.choice(QUEUES)
    return (
        settings,
        [str(word) for pair in flags.items() for word in pair],
        {name: options() for name in TASKS},
    )


def do_nothing():
    pass


def real_worker(conf, namespace, flags, decorators):
    app = celery.Celery("shop", set_as_current=False, fixups=[])
    app.config_from_object(json.loads(json.dumps(conf)), namespace=namespace)
    for name, options in decorators.items():
        app.task(do_nothing, name=name, lazy=False, shared=False, **options)
    made = []

    class Unstarted(app.WorkController):
        exitcode = 0

        def start(self):
            made.append(self)

    app.Worker = Unstarted
    app.worker_main(["worker", *flags])
    return made[0]


@pytest.mark.parametrize("seed", range(60))
def test_random_settings_and_flags_outrank_one_another_as_in_celery(seed):
    draw = random.Random(seed)
    settings, flags, decorators = invent(draw)
    namespace, spell = draw.choice(
        [(None, str), (None, _TO_OLD_KEY.get), ("CELERY", lambda name: f"CELERY_{name.upper()}")]
    )
    conf = {spell(name): value for name, value in settings.items()}
    real = real_worker(conf | {spell("broker_url"): "memory://"}, namespace, flags, decorators)
    tasks = {name: {"count": 1, "duration": "1s", "options": options} for name, options in decorators.items()}
    read = in_force({"tasks": tasks, "workers": {"w": {"flags": flags, "settings": conf}}})

    worker = read["workers"]["w"]
    assert worker["concurrency"] == real.concurrency
    assert worker["pool"].startswith(real.pool_cls.__module__.rpartition(".")[2])
    assert worker["queues"] == list(real.app.amqp.queues.consume_from)
    assert worker["settings"]["worker_prefetch_multiplier"] == real.prefetch_multiplier
    assert worker["settings"]["worker_max_tasks_per_child"] == real.max_tasks_per_child
    assert worker["settings"]["task_time_limit"] == real.time_limit
    for name, task in read["tasks"].items():
        bound = real.app.tasks[name]
        message = real.app.amqp.router.route(dict(bound._get_exec_options()), name)
        assert task["queue"] == [message["queue"].name]
        assert (task["priority"] or [None]) == [message.get("priority")]
        assert task["options"]["time_limit"] == bound.time_limit
        assert task["options"]["max_retries"] == bound.max_retries
        assert bool(task["options"]["acks_late"]) == bound.acks_late
        assert task["options"]["retry_backoff"] == decorators[name].get(
            "retry_backoff", getattr(bound, "retry_backoff", 0)
        )


def cron_field(draw, least, most, names=()):
    def value():
        number = draw.randint(least, most)
        return names[number - least] if names and draw.random() < 0.4 else str(number)

    def part():
        step = draw.choice(["", f"/{draw.randint(1, 7)}"])
        return draw.choice([value(), f"*{step}", f"{value()}-{value()}{step}"])

    return "*" if draw.random() < 0.3 else ",".join(part() for _ in range(draw.randint(1, 3)))


@pytest.mark.parametrize("seed", range(60))
def test_a_random_crontab_is_due_when_celerys_is(seed):
    draw = random.Random(seed)
    weekdays = ["sun", "Mon", "tuesday", "wed", "THU", "fri", "sat"]
    ranges = [(0, 59), (0, 23), (1, 28), (1, 12, calendar.month_abbr[1:]), (0, 6, weekdays)]
    text = " ".join(cron_field(draw, *each) for each in ranges)
    zero = now = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=draw.randrange(10**8))
    real = crontab.from_string(text)
    real.app, real.nowfun = celery.Celery(set_as_current=False), lambda: now
    expected = []
    while len(expected) < 40 and (now := now + real.remaining_estimate(now)) < zero + timedelta(days=3000):
        expected.append((now - zero).total_seconds())

    scenario = {
        "until": "3000d",
        "beat": {"clock": f"{zero:%Y-%m-%d %H:%M:%S}"},
        "tasks": {"job": {"count": 40, "duration": "1s", "arrivals": {"schedule": text}}},
        "queues": {"jobs": {}},
        "workers": {"w": {}},
    }
    assert list(acksim.attempts(scenario)["published"]) == expected, text
