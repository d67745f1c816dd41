"""`acksim-lab capture` on a stock Celery application, and the CI gate that is built on it."""

import json
import os
import subprocess
import tomllib

import celery
import pytest
from program import acksim

from acksim.lab.group import Group
from acksim.lab.servers import private_rabbitmq, private_redis

APP = """\
import os
from celery import Celery
from celery.schedules import crontab

class Settings:
    STRIPE = "SECRET-1"
    JOBS_BROKER_URL = os.environ.get("BROKER", "redis://:SECRET-2@127.0.0.1:1")
    JOBS_BROKER_TRANSPORT_OPTIONS = {"visibility_timeout": 60, "sentinel_kwargs": {"pw": "SECRET-3"}}
    JOBS_TASK_ACKS_LATE = True
    JOBS_TASK_REJECT_ON_WORKER_LOST = True
    JOBS_TASK_SEND_SENT_EVENT = True
    JOBS_TASK_ROUTES = [{"shop.reset_password": "mail"}, lambda name, *_, **__: {"queue": "slow"}]
    JOBS_WEBHOOK = "SECRET-4"

app = Celery("shop")
app.config_from_object(Settings, namespace="JOBS")

@app.task(autoretry_for=(OSError,), retry_kwargs={"max_retries": None}, rate_limit="50/s")
def reset_password(word):
    return word

@app.task(acks_late=True)
def export():
    pass

@app.on_after_finalize.connect
def schedule(sender, **_):
    sender.add_periodic_task(crontab(minute=[0, 30]), reset_password.s("SECRET-5"), name="twice")
"""
PROCFILE = "web: serve SECRET-6\nworker: KEY=SECRET-7 celery -A shop worker -Q mail,slow -c2 -f SECRET-8\n"


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop.py").write_text(APP)
    (tmp_path / "Procfile").write_text(PROCFILE)
    return tmp_path


def lab(folder, *words):
    return subprocess.run(["acksim-lab", *words], cwd=folder, capture_output=True, text=True)


def import_of(folder, *options):
    assert not [file.name for file in folder.iterdir() if "SECRET-" in file.read_text()]
    done = acksim("import", folder, *options, "-o", folder.parent / "imported.toml", "--overwrite")
    assert done.returncode == 0, done.stderr
    assert "needs an edit" not in done.stderr
    return tomllib.loads((folder.parent / "imported.toml").read_text())


def test_offline_it_needs_no_broker(shop):
    assert lab(shop, "capture", "--app", "shop", "--offline", "-o", "app").returncode == 0
    scenario = import_of(shop / "app")
    assert scenario["broker"] == {"kind": "redis"}
    assert scenario["tasks"] == {
        "shop.export": {"queue": "slow", "options": {"acks_late": True}},
        "shop.reset_password": {
            "queue": "mail",
            "options": {
                "autoretry_for": ["OSError"],
                "rate_limit": "50/s",
                "retry_kwargs": {"max_retries": "none"},
            },
        },
    }
    workers = scenario["workers"]["w"]
    assert (workers["concurrency"], workers["version"]) == (2, celery.__version__)
    assert workers["settings"]["broker_transport_options"] == {"visibility_timeout": 60}
    assert workers["settings"]["beat_schedule"]["twice"]["schedule"] == "0,30 * * * *"
    assert '"JOBS_WEBHOOK"' in (shop / "imported.toml").read_text()

    again = lab(shop, "capture", "--app", "shop", "--offline", "-o", "app")
    assert (again.returncode, "no empty folder" in again.stderr) == (2, True)


def test_predefined_queues_keep_their_backoff_and_no_credentials(shop):
    queue = {"url": "SECRET-a", "secret_access_key": "SECRET-b", "backoff_policy": {1: 10}}
    options = {"predefined_queues": {"mail": queue}}
    (shop / "shop.py").write_text(APP + f"Settings.JOBS_BROKER_TRANSPORT_OPTIONS = {options}\n")
    assert lab(shop, "capture", "--app", "shop", "--offline", "-o", "app").returncode == 0
    kept = json.loads((shop / "app/app.json").read_text())["settings"]["broker_transport_options"]
    assert kept == {"predefined_queues": {"mail": {"backoff_policy": {"1": 10}}}}


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("", "", 0),
        ("JOBS_TASK_REJECT_ON_WORKER_LOST", "JOBS_REJECT_ON_WORKER_LOST", 1),
        ("@app.on_after", "@app.task(acks_late=False)\ndef added():\n    pass\n\n@app.on_after", 1),
    ],
    ids=["as it is", "a setting misspelled", "a task added"],
)
@pytest.mark.parametrize("broker", ["amqp://", "redis://"])
def test_the_gate_fails_a_change_that_makes_loss_possible(shop, monkeypatch, broker, before, after, status):
    monkeypatch.setenv("BROKER", broker)
    (shop / "shop.py").write_text(APP.replace(before, after))
    (shop / "service.toml").write_text('extends = "imported.toml"\n[workers.w]\ncount = 2\n')
    assert lab(shop, "capture", "--app", "shop", "--offline", "-o", "app").returncode == 0
    import_of(shop / "app", "--duration", "1s")
    options = "--property", "no_loss", "--faults", 1, "--no-remedies", "--allow-unavoidable"
    done = acksim("check", shop / "service.toml", *options)
    assert done.returncode == status, done.stdout + done.stderr


@pytest.mark.parametrize("broker", [private_redis, private_rabbitmq])
def test_a_running_service(shop, broker):
    with broker() as server:
        environment = os.environ | {"BROKER": server.url}
        command = "celery -A shop worker -Q mail,slow -c2 -E --without-mingle --prefetch-multiplier=3".split()  # noqa: SIM905
        worker = Group(command, shop / "worker.log", environment, shop)
        try:
            with celery.Celery(broker=server.url, task_send_sent_event=True) as client:
                while not client.control.ping(timeout=0.5):
                    assert worker.program.poll() is None, worker.output()
                client.send_task("shop.export", queue="slow", countdown=3600)
                command = ["acksim-lab", "capture", "-A", "shop", "--seconds", "3", "-o", "live"]
                with subprocess.Popen(
                    command, cwd=shop, env=environment, stderr=subprocess.PIPE, text=True
                ) as capture:
                    assert any("Recording" in line for line in capture.stderr)
                    while capture.poll() is None:
                        client.send_task("shop.reset_password", ["SECRET-9"], queue="mail")
                        client.control.ping(timeout=0.2)
                assert capture.returncode == 0
        finally:
            worker.kill()
    (stats,) = json.loads((shop / "live/stats.json").read_text()).values()
    assert (stats["prefetch_count"], stats["scheduled"]) == (7, 1)
    scenario = import_of(shop / "live")
    assert scenario["workers"]["w"]["settings"]["worker_prefetch_multiplier"] == 3
    assert scenario["workers"]["w"]["settings"]["task_acks_late"] is True
    assert scenario["tasks"]["shop.reset_password"]["options"]["rate_limit"] == "50/s"
    assert acksim("run", shop / "imported.toml").returncode == 0


def test_events_come_from_the_broker_that_is_named(shop):
    (shop / "shop.py").write_text(APP + "app.conf.broker_read_url = 'redis://127.0.0.1:1'\n")
    with private_redis() as server:
        done = lab(shop, "events", "--app", "shop", "--broker", server.url, "--seconds", "1")
    assert done.returncode == 0, done.stderr
