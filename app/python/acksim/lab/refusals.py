"""What the lab will not run: too much for one machine, or nothing that real programs can be made to do."""

import math
import os
import re
from collections.abc import Iterator
from importlib import metadata
from urllib.parse import urlsplit

from .errors import LabError
from .fleet import booted_ahead
from .plan import Celery, Consumer, Plan, Run, Worker
from .servers import CHANNEL_TICK_INTERVAL, CONSUMER_TIMEOUT

MOST_PROCESSES = 128
MOST_THREADS = 512
MOST_MEMORY = 2 << 30

# Other programs take some of each core, so a scenario may state a little less than a whole number of them.
CORE_SLACK = 0.1

Problem = tuple[str, str]  # The cause and the fix.


def refuse_if_unfaithful(plan: Plan, url: str | None, jobs: int) -> None:
    """`url` is the user's own broker, and `jobs` the number of runs at a time."""
    problems = [*_of_scenario(plan), *_of_production(plan), *_of_machine(plan, jobs), *_of_packages(plan)]
    if url is not None:
        problems += _of_shared_broker(plan, url)
    _refuse(plan, problems)


def refuse_other_release(plan: Plan, version: str) -> None:
    if plan.broker.kind == "rabbitmq" and not _stands_for(plan.broker.version, version):
        cause = f"broker.version is {plan.broker.version}, but the broker is RabbitMQ {version}"
        _refuse(
            plan, [(cause, f"add --set broker.version={_release(version)}, or name that release with --env")]
        )


def _refuse(plan: Plan, problems: list[Problem]) -> None:
    if problems:
        lines = (f"{plan.name}: {cause}\n  fix: {fix}" for cause, fix in dict.fromkeys(problems))
        raise LabError("\n".join(lines))


def _release(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _stands_for(stated: str, installed: str) -> bool:
    """A version that states no patch level stands for its whole series."""
    return re.match(rf"{re.escape(stated)}(?!\d)", installed) is not None


def _of_scenario(plan: Plan) -> Iterator[Problem]:
    if not plan.workers:
        yield "there is no worker", "add a [workers.NAME] table"
    if len({type(worker.program) for worker in plan.workers.values()}) > 1:
        yield "the lab does not mix plain consumers with Celery workers", "give all workers one `kind`"
    for worker in plan.workers.values():
        if worker.autoscaled:
            yield f"the lab has no autoscaler for {worker.path('autoscale')}", "state a fixed `count` instead"
        if isinstance(worker.program, Celery) and worker.program.memory["limit"] is not None:
            yield f"the lab has no containers to enforce {worker.path('memory.limit')}", "remove it"
        if isinstance(worker.program, Consumer):
            yield from _of_consumer(plan, worker, worker.program)
        if (
            isinstance(worker.program, Celery)
            and worker.program.settings["worker_deduplicate_successful_tasks"]
        ):
            backend = worker.program.settings["result_backend"] or ""
            if plan.has_ties and backend.startswith(("db", "database")):
                yield (
                    f"the lab has no SQL database, and {worker.path('settings.result_backend')} "
                    "decides what a skipped task publishes",
                    'use "file://"',
                )
            expires = worker.program.settings["result_expires"]
            if expires is not None and not plan.counts_chords and any(expires < run.end for run in plan.runs):
                yield (
                    f"the lab keeps results in files, past {worker.path('settings.result_expires')}",
                    "remove it",
                )
    for index, fault in enumerate(plan.faults):
        point = fault.point and fault.point.point
        if point == "ack_in_flight" and fault.signal is None:
            yield (
                f"faults.{index} is no signal and strikes at ack_in_flight, where a real ack cannot be held",
                "use before_ack",
            )
        elif point in ("before_start", "before_ack", "ack_in_flight") and fault.target == "child":
            yield (
                f"faults.{index} strikes a child at {point}, where the lab cannot hold one",
                'use before_commit or after_commit, or target = "main"',
            )
    publishers = {(queue.publisher.confirms, queue.publisher.retries_for) for queue in plan.queues.values()}
    if plan.uses_celery and plan.strikes_broker and len(publishers) > 1:
        yield (
            "the lab has one Celery app, whose queues all share `confirms` and `retries_for`",
            "give every queue the same `publisher`",
        )
    for run in plan.runs:
        if run.loops and plan.until is None:
            yield "a message goes round without end", "say when to stop, as in --set until=20s"


def _of_consumer(plan: Plan, worker: Worker, program: Consumer) -> Iterator[Problem]:
    if program.heartbeat % 1:
        yield f"AMQP can state {worker.path('heartbeat')} only in whole seconds", "round it"
    if program.on_term == "drain" and program.blocking:
        yield (
            f'{worker.path("on_term")} is "drain", and pika requeues its own buffer when it cancels',
            f"add --set {worker.path('blocking')}=false",
        )
    if program.time_limit is not None and any(task.uses or task.lock for task in plan.tasks.values()):
        yield (
            f"the lab cannot end a wait for a resource or a lock at {worker.path('time_limit')}",
            'set it to "never"',
        )


def _memory_taken(plan: Plan, run: Run) -> int:
    """With every slot at the largest footprint, and each job's leak kept unless its child is replaced."""
    footprint = max((task.memory["footprint"] for task in plan.tasks.values()), default=0)
    leaks = sum(plan.tasks[job.task].memory["leak"] for job in run.jobs.values())
    taken = kept = 0
    for worker in plan.workers.values():
        if isinstance(worker.program, Celery):
            most = worker.program.settings["worker_max_memory_per_child"]
            taken += worker.concurrency * footprint
            kept += worker.children * most * 1024 if worker.children and most else leaks
    return taken + min(kept, leaks)


def _of_production(plan: Plan) -> Iterator[Problem]:
    """What Kubernetes or a real dependency would do."""
    for index, deploy in enumerate(plan.deploys):
        if not deploy.batch:
            yield (
                f"deploys.{index} is a rolling update, and the lab starts no worker beside an old one",
                f"restart them in place: --set deploys.{index}.batch=1",
            )
    for index, fault in enumerate(plan.faults):
        if fault.broker == "failover":
            yield f"the lab has no replica for the failover of faults.{index}", 'use broker = "restart"'
        if fault.notice is not None:
            yield f"the lab evicts no pods, as faults.{index}.notice asks", 'use signal = "TERM" with a grace'
        if fault.workers:
            yield f"the lab picks no workers at random, as faults.{index}.workers asks", "name a `worker`"
    for worker in plan.workers.values():
        if worker.restart_backoff:
            yield f"the lab has no {worker.path('restart_backoff')}", "set it to false"
    for name, resource in plan.resources.items():
        stated = {
            f'kind = "{resource.kind}"': resource.kind not in ("lock", "cpu"),
            'when_full = "fail"': resource.when_full == "fail",
            "timeout": resource.timeout is not None,
            "outages": bool(resource.outages),
        }
        for key in (key for key, is_stated in stated.items() if is_stated):
            yield f"resources.{name} has {key}, and the lab has only plain locks and CPUs", "remove it"


def _of_machine(plan: Plan, jobs: int) -> Iterator[Problem]:
    slots = sum(worker.concurrency for worker in plan.workers.values())
    processes = jobs * sum(
        booted_ahead(max(run.starts[name] for run in plan.runs)) * (1 + worker.children)
        for name, worker in plan.workers.items()
    )
    if processes > MOST_PROCESSES or slots * jobs > MOST_THREADS:
        yield (
            f"it needs {processes} processes with {slots * jobs} slots at one time, "
            f"and the lab's limits are {MOST_PROCESSES} and {MOST_THREADS}",
            "scale the workers and the arrivals down together" + (", or lower --jobs" if jobs > 1 else ""),
        )
    if (taken := jobs * max(_memory_taken(plan, run) for run in plan.runs)) > MOST_MEMORY:
        yield (
            f"its tasks could take {taken >> 20} MiB, and the lab's limit is {MOST_MEMORY >> 20} MiB",
            "scale their `memory` and worker_max_memory_per_child down together",
        )
    cpus = {name: resource.capacity for name, resource in plan.resources.items() if resource.kind == "cpu"}
    for name, capacity in cpus.items():
        if capacity < math.ceil(capacity) * (1 - CORE_SLACK):
            yield f"resources.{name}.capacity is {capacity:g}, and the lab hands out whole cores", "round it"
    if (needed := sum(map(math.ceil, cpus.values()))) > (present := len(os.sched_getaffinity(0))):
        yield f"its CPU resources need {needed} cores, and this machine has {present}", "lower their capacity"
    if cpus and jobs > 1:
        yield "runs at one time would share the cores of its CPU resources", "use --jobs 1"


def _of_packages(plan: Plan) -> Iterator[Problem]:
    for package in plan.packages:
        try:
            version = metadata.version(package)
        except metadata.PackageNotFoundError:
            extra = "sqs" if plan.broker.kind == "sqs" else "lab"
            yield f"it needs the Python package {package}", f"pip install '.[{extra}]' in acksim's source"
            continue
        for worker in plan.workers.values():
            program = worker.program
            if (
                package == "celery"
                and isinstance(program, Celery)
                and not _stands_for(program.version, version)
            ):
                path = worker.path("version")
                yield (
                    f"{path} is {program.version}, but Celery {version} is installed",
                    f"add --set {path}={_release(version)}, or name that release with --env",
                )


def _of_shared_broker(plan: Plan, url: str) -> Iterator[Problem]:
    private = "leave out --broker, and the lab starts a broker of its own"
    scheme = urlsplit(url).scheme
    if plan.broker.kind != ("redis" if scheme.startswith("redis") else "rabbitmq"):
        yield (
            f"broker.kind is {plan.broker.kind}, but --broker names {scheme}",
            (private if plan.broker.kind == "sqs" else "name a broker of that kind"),
        )
    stated = plan.broker.consumer_timeout, plan.broker.channel_tick_interval
    if plan.broker.kind == "rabbitmq" and stated != (CONSUMER_TIMEOUT, CHANNEL_TICK_INTERVAL):
        yield "broker.consumer_timeout and channel_tick_interval would change the whole broker", private
    if plan.strikes_broker:
        yield "the lab stops or blocks only a broker that it has started", private
    if plan.broker.permit_transient_nonexcl_queues is not None:
        yield "broker.permit_transient_nonexcl_queues would change the whole broker", private
    if plan.uses_celery and plan.has_quorum_queue:
        yield "beside a quorum queue Celery declares the celery_delayed queues, which all apps share", private
    if scheme in ("amqps", "rediss") and any(map(plan.needs_relay, plan.workers)):
        yield "network_delay and disconnect need a relay, which cannot stand inside TLS", private
