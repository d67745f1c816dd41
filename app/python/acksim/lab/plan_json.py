"""Reads what `acksim.plan` gives into a Plan, with each setting as RabbitMQ, pika or Celery takes it."""

import math
from collections.abc import Callable
from inspect import signature
from typing import Any, TypeVar

from .errors import LabError
from .plan import (
    Broker,
    Call,
    Celery,
    Consumer,
    Deploy,
    Failure,
    Fault,
    Lock,
    Message,
    Plan,
    Point,
    Publishing,
    Queue,
    Resource,
    Run,
    Step,
    Task,
    Worker,
    WorkflowRun,
)

Table = dict[str, Any]
Made = TypeVar("Made")

# Keys that the plan's messages and times have worked in, or that concern only the prediction.
DRAWN = ("count", "arrivals", "queue", "duration", "commit_at", "priority", "countdown", "expires")
TIES = ("publishes", "link", "link_error", "key")
PREDICTION_ONLY = ("title", "seed", "replications", "warmup", "window", "timing")
ROLLING = ("max_surge", "max_unavailable", "available_after")

# Settings whose default differs between releases, or that most releases lack.
LEFT_TO_RELEASE = (
    "task_acks_on_failure",
    "task_acks_on_timeout",
    "control_queue_exclusive",
    "event_queue_exclusive",
    "broker_connection_retry_on_startup",
)

MILLISECOND_ARGUMENTS = ("x-message-ttl", "x-consumer-timeout")


def read_plan(cell: Table) -> Plan:
    settings = _without(cell["settings"], *PREDICTION_ONLY, "workflows", "beat", "traffic_scale", "profiles")
    pasted = cell["pasted"]
    groups = {
        name: _worker(name, group, pasted["workers"][name], settings["broker"]["kind"])
        for name, group in settings.pop("workers").items()
    }
    broker = {"version": "", "consumer_timeout": None, "channel_tick_interval": 0, **settings.pop("broker")}
    for name in cell["endless_publishers"]:
        publisher = settings["queues"][name]["publisher"] | {"retries_for": math.inf}
        settings["queues"] = settings["queues"] | {name: settings["queues"][name] | {"publisher": publisher}}
    return _make(
        Plan,
        settings,
        name=cell["name"],
        toml=cell["toml"],
        settings=cell["settings"],
        broker=_make(Broker, broker),
        queues={name: _queue(queue, pasted["queues"][name]) for name, queue in settings["queues"].items()},
        tasks={name: _task(task, pasted["tasks"].get(name, {})) for name, task in settings["tasks"].items()},
        resources={
            name: _make(Resource, _without(table, "rate"))
            for name, table in (settings["resources"] or {}).items()
        },
        workers={name: groups[group] for name, group in cell["workers"].items()},
        faults=[_fault(fault) for fault in settings["faults"] or []],
        deploys=[
            _make(
                Deploy, _without(each, "workers", *ROLLING), group=each["workers"], batch=each["batch"] or 0
            )
            for each in settings["deploys"] or []
        ],
        runs=[_run(run) for run in cell["runs"]],
        has_ties=cell["has_ties"],
        counts_chords=cell["counts_chords"],
    )


def _run(run: Table) -> Run:
    def message(table: Table) -> Message:
        return _make(Message, table, calls=[Call(**call) for call in table.get("calls", ())])

    messages = [message(table) for table in run["messages"]]
    return _make(
        Run,
        run,
        messages=messages,
        jobs={job.job: job for job in [*messages, *map(message, run["jobs"])]},
        workflows={
            path: WorkflowRun(each["arrival"], [Step(**step) for step in each["steps"]])
            for path, each in run["workflows"].items()
        },
    )


def _make(kind: Callable[..., Made], table: Table, **given: Any) -> Made:
    """A key that the lab does not know is refused, so that a new one is never ignored."""
    if unknown := table.keys() - signature(kind).parameters.keys():
        raise LabError(f"the lab cannot run the setting {min(unknown)}")
    return kind(**{**table, **given})


def _without(table: Table, *keys: str) -> Table:
    return {key: value for key, value in table.items() if key not in keys}


def _with_nones(table: Table) -> Table:
    """A scenario writes None as "none"."""
    return {
        key: _with_nones(value)
        if isinstance(value, dict)
        else None
        if str(value).lower() == "none"
        else value
        for key, value in table.items()
    }


def _queue(queue: Table, pasted: Table) -> Queue:
    stated = _with_nones(pasted) | queue.get("arguments", {})
    arguments = {key: value for key, value in stated.items() if value is not None}
    arguments.pop("x-dead-letter-exchange", None)
    target = arguments.pop("x-dead-letter-routing-key", None)
    for key in MILLISECOND_ARGUMENTS & arguments.keys():
        arguments[key] = round(arguments[key] * 1000)
    # A queue refuses some arguments of the other type, even at the value that means none.
    for key, none in (
        ("x-max-priority", 0),
        ("x-single-active-consumer", False),
        ("x-overflow", "drop-head"),
    ):
        if arguments.get(key) == none:
            del arguments[key]
    table = {"type": "classic", "exchange_type": "direct", "attributes": {}, "message_groups": 1, **queue}
    target = target or table["attributes"].get("RedrivePolicy", {}).get("deadLetterTargetArn")
    publisher = _make(Publishing, table.get("publisher", {}))
    return _make(Queue, table, arguments=arguments, dead_letter_queue=target, publisher=publisher)


def _task(task: Table, pasted: Table) -> Task:
    # None follows the worker's setting, but for max_retries, where it means no limit.
    stated = _with_nones(pasted) | task.get("options", {})
    options = {k: v for k, v in stated.items() if v is not None or k == "max_retries"}
    failures = [
        _make(
            Failure,
            # The lab does not know a message's number within its task, and so refuses `own_numbers`.
            _without(failure, "probability", *["own_numbers"] * (not failure["own_numbers"])),
            messages=frozenset(failure["messages"] or ()),
            countdown=failure["countdown"] or [],
        )
        for failure in task["failures"] or []
    ]
    lock = task["lock"] and _make(Lock, _without(task["lock"], "key"))
    uses = [task["uses"]] if isinstance(task["uses"], dict) else task["uses"] or []
    return _make(
        Task, _without(task, *DRAWN, *TIES), options=options, failures=failures, lock=lock, uses=uses
    )


def _worker(name: str, group: Table, pasted: Table, broker: str) -> Worker:
    kind = Celery if group["kind"] == "celery" else Consumer
    program = {key: group[key] for key in signature(kind).parameters}
    if kind is Celery:
        settings = {k: v for k, v in program["settings"].items() if v is not None or k not in LEFT_TO_RELEASE}
        transport = settings["broker_transport_options"] if broker != "rabbitmq" else {}
        settings["broker_transport_options"] = _with_nones(pasted["transport"]) | transport
        program["settings"] = _with_nones(pasted["settings"]) | settings
        program["flags"] = pasted["flags"] + [flag for flag in program["flags"] or [] if flag != "--beat"]
        environment = {key: str(value) for key, value in pasted["environment"].items()}
        program["environment"] = environment | (program["environment"] or {})
    elif program["blocking"] is None:
        program["blocking"] = group["concurrency"] == 1
    table = _without(group, "kind", "count", "autoscale", "price", *program)
    return _make(Worker, table, group=name, autoscaled=bool(group["autoscale"]), program=kind(**program))


def _fault(fault: Table) -> Fault:
    point = Point(**fault["at"]) if isinstance(fault["at"], dict) else None
    table = {"disconnect": None, **_without(fault, "at", "every", "raise", "share", "startup", "for")}
    table |= {"broker": fault.get("broker"), "length": fault.get("for")}
    return _make(Fault, table, point=point, message=fault["message"] or None, raises=fault["raise"])
