"""Plain consumers and their libraries, what survives a broker's failure, and SQS."""

import json
import tomllib

import pytest
from importing import SAMPLES, TABLE, imported, saved
from program import acksim

CONSUMERS = SAMPLES / "api-consumers.json"
CONNECTIONS = SAMPLES / "api-connections.json"
LOAD = '[tasks.job]\ncount = 10\nduration = "1s"\n'


def as_json(tmp_path, content, name):
    return saved(tmp_path, json.dumps(content), name)


def test_the_brokers_lists_give_the_consumers():
    text = imported(CONSUMERS, CONNECTIONS, "--concurrency", 2, "--ack", "late")
    scenario = tomllib.loads(text)
    shared = {"concurrency": 2, "heartbeat": "1m"}
    assert scenario["workers"] == {
        "orders-": {"count": 2, "queues": ["orders"], "prefetch": 20, "ack": "late", **shared},
        "audit": {"queues": ["audit"], "prefetch": 0, "ack": "auto", "consumer_priority": 5, **shared},
        "mail": {"client": "bunny", "queues": ["mail"], "prefetch": 0, "ack": "late", **shared},
    }
    assert scenario["broker"] == {"consumer_timeout": "30m"}
    assert "127.0.0.1" not in text


def test_what_the_lists_do_not_show_is_asked_for():
    done = acksim("import", CONSUMERS, CONNECTIONS)
    assert done.returncode == 2
    assert all(option in done.stderr for option in ("--concurrency", "--ack", "--client"))
    assert "--prefetch" not in done.stderr


@pytest.mark.parametrize(
    ("properties", "client"),
    [
        ({"product": "aiormq"}, "aio-pika"),
        ({"product": "RabbitMQ", "client_api": "MassTransit"}, "masstransit"),
        ({"product": "RabbitMQ", "client_api": "NServiceBus"}, "nservicebus"),
        ({"product": "RabbitMQ", "connection_name": "rabbitConnectionFactory#5e9f:0"}, "spring-amqp"),
    ],
)
def test_a_library_is_known_by_its_properties(tmp_path, properties, client):
    consumers = as_json(tmp_path, json.loads(CONSUMERS.read_text())[:1], "consumers.json")
    connections = [each | {"client_properties": properties} for each in json.loads(CONNECTIONS.read_text())]
    file = tmp_path / "service.toml"
    imported(consumers, as_json(tmp_path, connections, "c.json"), saved(tmp_path, TABLE), "-o", file)
    worker = tomllib.loads(file.read_text())["workers"]["w"]
    assert worker == {"count": 1, "client": client, "queues": ["orders"], "heartbeat": "1m", "prefetch": 20}
    assert "needs an edit" not in file.read_text()
    assert tomllib.loads(file.read_text())["tasks"]["job"]["queue"] == "orders"


def test_the_queue_of_a_trace_is_asked_for_if_there_are_several(tmp_path):
    words = CONSUMERS, saved(tmp_path, TABLE), "--client", "spring-amqp"
    assert "--set tasks.NAME.queue" in " ".join(acksim("import", *words).stderr.split())
    assert tomllib.loads(imported(*words, "--set", "tasks.job.queue=mail"))["tasks"]["job"]["queue"] == "mail"


def test_a_client_answers_for_its_defaults(tmp_path):
    table = saved(tmp_path, TABLE)
    workers = tomllib.loads(imported(table, "--client", "dramatiq"))["workers"]
    assert workers == {"w": {"count": 2, "client": "dramatiq", "queues": ["jobs"]}}
    done = acksim("import", table, "--client", "sidekiq")
    assert (done.returncode, "spring-amqp" in done.stderr) == (2, True)


def lost_in_a_restart(tmp_path, *files):
    imported(*files, "--concurrency", 1, "-o", tmp_path / "service.toml")
    fault = '[[faults]]\nbroker = "restart"\nat = "500ms"\nfor = "5s"\n'
    mine = saved(tmp_path, f'extends = "service.toml"\n{LOAD}{fault}', "mine.toml")
    done = acksim("run", mine, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["cells"][0]["metrics"]["succeeded"]["mean"] < 10


@pytest.mark.parametrize(
    ("settings", "loses"),
    [
        ({}, False),
        ({"task_default_delivery_mode": "transient"}, True),
        ({"task_default_delivery_mode": 1}, True),
        ({"task_queues": [{"name": "celery", "durable": False}]}, True),
        ({"task_queues": [{"name": "celery", "exchange": {"name": "celery", "delivery_mode": 1}}]}, True),
    ],
)
def test_settings_decide_what_survives_a_restart(tmp_path, settings, loses):
    conf = as_json(tmp_path, {"w@h": {"broker_url": "amqp://", **settings}}, "conf.json")
    assert lost_in_a_restart(tmp_path, conf) == loses


@pytest.mark.parametrize("durable", [True, False])
def test_an_export_decides_what_survives_a_restart(tmp_path, durable):
    conf = as_json(tmp_path, {"w@h": {"broker_url": "amqp://"}}, "conf.json")
    export = as_json(tmp_path, {"queues": [{"name": "celery", "durable": durable}]}, "definitions.json")
    assert lost_in_a_restart(tmp_path, conf, export) != durable


def test_confirms_and_publish_retries_are_kept(tmp_path):
    settings = {"broker_transport_options": {"confirm_publish": True}, "task_publish_retry": False}
    conf = as_json(tmp_path, {"w@h": {"broker_url": "amqp://", **settings}}, "conf.json")
    assert tomllib.loads(imported(conf, "--concurrency", 1))["workers"]["w"]["settings"] == settings


def sqs_conf(tmp_path, **options):
    settings = {
        "broker_url": "sqs://",
        "task_default_queue": "shop.jobs",
        "broker_transport_options": options,
    }
    return as_json(tmp_path, {"w@h": settings}, "conf.json")


def test_an_sqs_queue_has_the_attributes_that_aws_reports(tmp_path):
    arn = "arn:aws:sqs:eu-west-1:SECRET-account:prod-"
    attributes = {
        "QueueArn": arn + "shop-jobs",
        "VisibilityTimeout": "30",
        "DelaySeconds": "0",
        "Policy": "SECRET-policy",
        "RedrivePolicy": json.dumps({"deadLetterTargetArn": arn + "dead", "maxReceiveCount": 3}),
    }
    conf = sqs_conf(tmp_path, queue_name_prefix="prod-", wait_time_seconds=20)
    text = imported(conf, as_json(tmp_path, {"Attributes": attributes}, "jobs.json"), "--concurrency", 1)
    redrive = {"deadLetterTargetArn": "prod-dead", "maxReceiveCount": 3}
    assert tomllib.loads(text)["queues"] == {
        "prod-dead": {},
        "shop.jobs": {"attributes": {"RedrivePolicy": redrive, "VisibilityTimeout": 30}},
    }
    assert "wait_time_seconds = 20" in text
    assert "needs an edit" not in text


def test_celery_gives_its_attributes_to_the_queues_that_it_creates(tmp_path):
    conf = sqs_conf(tmp_path, **{"sqs-creation-attributes": {"MessageRetentionPeriod": "600"}})
    text = imported(conf, "--concurrency", 1)
    assert tomllib.loads(text)["queues"] == {"shop.jobs": {"attributes": {"MessageRetentionPeriod": 600}}}
    assert "needs an edit" not in text


def test_a_predefined_queue_without_attributes_is_pointed_out(tmp_path):
    conf = sqs_conf(tmp_path, predefined_queues={"shop.jobs": {"url": "SECRET-url"}})
    assert "VisibilityTimeout" in imported(conf, "--concurrency", 1)
