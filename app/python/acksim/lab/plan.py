"""One cell of a scenario, with the draws of each run. Times are seconds; None is never or no limit."""

from dataclasses import dataclass, field, replace
from typing import Any

from acksim import _core

UNLOCK_TASK = "celery.chord_unlock"


@dataclass(frozen=True)
class Broker:
    kind: str
    version: str
    network_delay: float
    consumer_timeout: float | None
    channel_tick_interval: float
    permit_transient_nonexcl_queues: bool | None = None
    persistence: str = "off"  # Of Redis.
    snapshot_every: float | None = None

    def server_settings(self) -> "Broker":
        """Equal for cells that can share one server."""
        return replace(self, version="", network_delay=0, persistence="off", snapshot_every=None)


@dataclass(frozen=True)
class Publishing:
    persistent: bool = True
    confirms: bool = False
    retries_for: float | None = None  # None is the client's own default, and infinity is for ever.


@dataclass(frozen=True)
class Queue:
    type: str
    exchange_type: str
    arguments: dict[str, Any]  # As RabbitMQ takes them, but for the dead-letter route.
    dead_letter_queue: str | None
    attributes: dict[str, Any]  # On SQS.
    message_groups: int | None
    publisher: Publishing
    durable: bool = True


@dataclass(frozen=True)
class Failure:
    kind: str
    messages: frozenset[int]  # Empty is all.
    during: tuple[float, float] | None
    times: int | None
    while_retries_below: int | None
    after: float | None
    countdown: list[float]
    autoretry: bool


@dataclass(frozen=True)
class Lock:
    when_held: str
    expires: float | None


@dataclass(frozen=True)
class Task:
    unique_key: bool
    external: dict[str, Any] | None
    quarantine_after: int | None
    uses: list[dict[str, Any]]
    options: dict[str, Any]
    failures: list[Failure]
    lock: Lock | None
    stores_success_at: float | None
    memory: dict[str, int]  # In bytes.
    retry_queue: str | None = None


@dataclass(frozen=True)
class Resource:
    kind: str
    capacity: float
    when_full: str
    timeout: float | None
    outages: list[dict[str, Any]] | None


@dataclass(frozen=True)
class Consumer:
    prefetch: int
    global_qos: bool
    consumer_priority: int
    ack: str
    ack_batch: int
    ack_flush_after: float | None
    heartbeat: float
    blocking: bool
    connect: float | None
    reconnect_after: float | None
    poll: float | None
    delays: str
    on_term: str
    cancel_on_term: bool
    shutdown_timeout: float | None
    on_exception: str
    error_queue: str | None
    immediate_retries: int
    immediate_retry_delay: float
    max_retries: int
    retry_delay: list[float] | None
    retry_backoff: float
    retry_delay_max: float | None
    retry_jitter: list[float] | None
    reject_retried: bool
    redelivery_fails: bool
    time_limit: float | None
    time_limit_exits: bool


@dataclass(frozen=True)
class Celery:
    version: str
    settings: dict[str, Any]
    flags: list[str]
    environment: dict[str, str]
    pool: str
    pool_autoscale: dict[str, int] | None
    memory: dict[str, Any]  # In bytes.

    @property
    def has_children(self) -> bool:
        return self.pool == "prefork"

    @property
    def is_green(self) -> bool:
        return self.pool in ("gevent", "eventlet")


@dataclass(frozen=True)
class Worker:
    group: str
    queues: list[str]
    concurrency: int
    slowdown: float
    start: float | None
    restart_after: float | None
    restarts: int | None
    restart_backoff: bool | None
    autoscaled: bool
    program: Consumer | Celery

    @property
    def children(self) -> int:
        """The most that it has at one time."""
        return self.concurrency if isinstance(self.program, Celery) and self.program.has_children else 0

    def path(self, key: str) -> str:
        """Of one of its settings, as `--set` takes it."""
        return f"workers.{_core.toml_key(self.group)}.{key}"


@dataclass(frozen=True)
class Point:
    message: int
    execution: int
    point: str


@dataclass(frozen=True)
class Fault:
    worker: str | None
    point: Point | None  # Without one, each run has its times.
    signal: str | None
    target: str
    message: int | None
    grace: float | None
    disconnect: float | None
    raises: bool
    workers: str | None
    notice: float | None
    broker: str | None
    length: float | None  # Of a fault of the broker.


@dataclass(frozen=True)
class Deploy:
    group: str
    at: float
    every: float | None
    grace: float | None
    startup: float
    batch: int  # 0 is a rolling update.


@dataclass(frozen=True)
class Call:
    at: float | None
    jobs: list[str]  # Or runs of a workflow.


@dataclass(frozen=True)
class Step:
    jobs: list[str]
    is_group: bool


@dataclass(frozen=True)
class WorkflowRun:
    arrival: float | None  # None if a task starts it.
    steps: list[Step]


@dataclass(frozen=True)
class Message:
    """A job. One that a task or a workflow publishes has the number 0, and gets another each time."""

    number: int
    task: str
    queue: str
    arrival: float
    duration: float
    commit_at: float | None
    priority: int | None
    countdown: float | None
    expires: float | None
    # For each failure, a 1 for each execution that chance lets it strike. Empty is always.
    chances: list[str]
    job: str  # Its path. The fields below name other jobs by theirs.
    calls: list[Call] = field(default_factory=list)
    link: list[str] = field(default_factory=list)
    link_error: list[str] = field(default_factory=list)
    poll: str | None = None  # Of a chord's body: the job that polls for its header.
    key: str | None = None
    lock_key: str | None = None

    @property
    def lock_name(self) -> str:
        return f"{self.lock_key} {self.task}"


@dataclass(frozen=True)
class Run:
    number: int
    messages: list[Message]  # Those that arrive by themselves.
    jobs: dict[str, Message]  # Those, and all that they or the workflows could lead to.
    workflows: dict[str, WorkflowRun]
    numbers: dict[str, list[int]]  # Of each job's messages in the prediction.
    most_predicted: int
    fault_times: list[list[float]]
    # What acksim predicts. It says how long to watch and how many processes to have ready, and nothing else.
    end: float  # Of observation, even if the real system is still busy.
    busy_until: float
    loops: bool
    sticks: bool
    refused: list[str]  # The workers that the broker is predicted never to accept.
    starts: dict[str, int]


@dataclass(frozen=True)
class Plan:
    name: str
    toml: str
    settings: dict[str, Any]  # All of them, as results record them.
    until: float | None
    broker: Broker
    queues: dict[str, Queue]
    tasks: dict[str, Task]
    resources: dict[str, Resource]
    workers: dict[str, Worker]
    faults: list[Fault]
    deploys: list[Deploy]
    runs: list[Run]
    has_ties: bool  # A task publishes another, or has a key, a lock or a backend that fails.
    counts_chords: bool  # So it needs Redis as its result backend.

    @property
    def uses_celery(self) -> bool:
        return any(isinstance(worker.program, Celery) for worker in self.workers.values())

    @property
    def strikes_broker(self) -> bool:
        return any(fault.broker for fault in self.faults)

    @property
    def stops_broker(self) -> bool:
        return any(fault.broker in ("restart", "kill") for fault in self.faults)

    @property
    def has_backend_errors(self) -> bool:
        return any(each.kind == "backend_error" for task in self.tasks.values() for each in task.failures)

    @property
    def packages(self) -> list[str]:
        """The Python packages that a run needs."""
        programs = [worker.program for worker in self.workers.values() if isinstance(worker.program, Celery)]
        green = sorted({program.pool for program in programs if program.is_green})
        clients = {"rabbitmq": ["pika"], "redis": ["redis"], "sqs": ["boto3", "pycurl", "moto"]}[
            self.broker.kind
        ]
        return list(
            dict.fromkeys([*clients, *["celery"] * self.uses_celery, *["redis"] * self.counts_chords, *green])
        )

    @property
    def has_quorum_queue(self) -> bool:
        return any(queue.type == "quorum" for queue in self.queues.values())

    @property
    def consumed_queues(self) -> set[str]:
        return {queue for worker in self.workers.values() for queue in worker.queues}

    @property
    def queues_can_discard(self) -> bool:
        """Whether one may let a message go by itself: by a time to live, a length or a delivery limit."""
        limits = {"x-message-ttl", "x-max-length"}
        return self.has_quorum_queue or any(
            queue.dead_letter_queue is not None or limits & queue.arguments.keys()
            for queue in self.queues.values()
        )

    def needs_relay(self, worker: str) -> bool:
        """Other workers connect directly, since a relay adds to every trip."""
        is_cut = any(fault.disconnect is not None and fault.worker in (None, worker) for fault in self.faults)
        return is_cut or self.stops_broker or self.broker.network_delay > 0
