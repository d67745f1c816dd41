"""Turns the journal of a run into the attempts table and events.csv."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from acksim import _core

from .journal import Entry
from .stage import Stage
from .store import Store

# A child that is replaced later than this after its death waited for the pool's tick.
STALL = 0.6

# A start or an outage that is further than this from its stated time gets the observed one in the recording.
TOLERANCE = 0.02

# Of a message that is gone, by the outcome of its last execution.
FATES = {"killed": "lost", "failed": "failed", "timeout": "failed"}


class Attempt(NamedTuple):
    run: int
    message: int
    worker: str
    retries: int | None
    redelivered: bool | None
    published: float
    started: float | None
    committed: float | None
    finished: float | None
    outcome: str
    task: str
    parent: int | None
    task_id: str  # Empty for plain consumers.


class Event(NamedTuple):
    run: int
    time: float
    event: str
    worker: str = ""
    message: int | None = None
    detail: str = ""


@dataclass(frozen=True)
class Observed:
    """One run. Times are seconds from its time zero."""

    anchor: float  # Time zero, in epoch seconds.
    attempts: list[Attempt]
    events: list[Event]
    logs: dict[str, str]


def observe(
    stage: Stage, entries: list[Entry], origin: float, running: set[str], dead_letters: list[tuple[int, str]]
) -> Observed:
    """`running` names the executions that were under way at the end. What came later is left out."""
    run = stage.run.number
    last = next(entry for entry in entries if entry["event"] == "end")
    seen = [{**entry, "time": entry["time"] - origin} for entry in entries if entry is not last]
    end = last["time"] - origin
    seen = sorted((entry for entry in seen if entry["time"] <= end), key=lambda entry: entry["time"])
    commits = {
        key: at - origin for key, at in Store(stage.store).commit_times().items() if at <= last["time"]
    }
    # A job can finish between the end and the look at what is running.
    running = running | {
        e["execution"] for e in entries if e["event"] == "finished" and e["time"] > last["time"]
    }
    # What a task could not publish is no message.
    refused = {entry["message"] for entry in seen if entry["event"] == "publish_refused" and entry["worker"]}
    published = {e["message"]: e for e in seen if e["event"] == "published" and e["message"] not in refused}
    attempts = list(_attempts(stage, seen, published, commits, running))

    events = [
        Event(
            run, entry["time"], entry["event"], entry["worker"], entry.get("message"), entry.get("detail", "")
        )
        for entry in seen
        if entry["event"] not in ("published", "started", "finished")
    ]
    if stage.plan.uses_celery:
        from .celery_app import final_states

        if _stalled([e for e in events if e.worker and stage.plan.workers[e.worker].children], end):
            events.append(Event(run, end, "stalled_run", detail="a dead child waited for the pool's tick"))
        states = final_states(stage, {number: published[number]["task_id"] for number in sorted(published)})
        events += [Event(run, end, "final_state", "", message, state) for message, state in states.items()]
    events += [
        Event(run, end, "in_dead_letter_queue", "", message, reason) for message, reason in dead_letters
    ]
    if last["ready"] == len(dead_letters) and last["nothing_unacked"]:
        events += [
            Event(run, end, "fate", "", message, fate)
            for message, fate in _fates(stage, published, attempts, events)
        ]
    events.append(Event(run, end, "end", detail=f"ready={last['ready']}"))
    logs = {log.name: text for log in stage.folder.glob("*.log") if (text := log.read_text(errors="replace"))}
    return Observed(origin + time.time() - time.monotonic(), attempts, events, logs)


def _attempts(
    stage: Stage, seen: list[Entry], published: dict[int, Entry], commits: dict[str, float], running: set[str]
) -> Iterator[Attempt]:
    starts: list[Entry] = []
    latest: dict[int, str] = {}
    endings: dict[str, tuple[float | None, str]] = {}
    for entry in seen:
        if entry["event"] == "started":
            starts.append(entry)
            latest[entry["pid"]] = entry["execution"]
        elif entry["event"] == "finished":
            endings[entry["execution"]] = entry["time"], entry["outcome"]
        elif entry["event"] == "hard_limit" and entry["child"] in latest:
            endings.setdefault(latest[entry["child"]], (None, "timeout"))

    run, jobs = stage.run.number, stage.run.jobs
    for start in starts:
        number, execution = start["message"], start["execution"]
        finished, outcome = endings.get(execution, (None, "running" if execution in running else "killed"))
        yield Attempt(
            run=run,
            message=number,
            worker=start["worker"],
            retries=start["retries"],
            redelivered=start["redelivered"],
            published=published[number]["time"],
            started=start["time"],
            committed=commits.get(execution),
            finished=finished,
            outcome=outcome,
            task=jobs[published[number]["job"]].task,
            parent=published[number]["parent"],
            task_id=published[number]["task_id"],
        )
    for number in sorted(published.keys() - {start["message"] for start in starts}):
        entry = published[number]
        about = jobs[entry["job"]].task, entry["parent"], entry["task_id"]
        yield Attempt(run, number, "", None, None, entry["time"], None, None, None, "pending", *about)


def _fates(
    stage: Stage, published: dict[int, Entry], attempts: list[Attempt], events: list[Event]
) -> Iterator[tuple[int, str]]:
    """What the broker's being empty proves of messages that did not succeed, unless a queue dropped them."""
    acked = {event.message for event in events if event.event == "ack"}
    told = {event.message for event in events if event.event == "in_dead_letter_queue"}
    told |= {attempt.message for attempt in attempts if attempt.outcome == "ok"}
    # Deduplication takes a stored success for the message's own, whichever execution stored it.
    skipped = {event.message for event in events if event.event == "deduplicated"} - told
    yield from ((number, "succeeded") for number in published if number in skipped)
    told |= skipped
    # The consumer may have given these up without running them.
    told |= {event.message for event in events if event.event == "redelivery_failed"}
    can_discard = stage.plan.queues_can_discard or stage.plan.stops_broker
    for number, outcome in {attempt.message: attempt.outcome for attempt in attempts}.items():
        could_drop = stage.run.jobs[published[number]["job"]].expires is not None or (
            can_discard and number not in acked
        )
        if outcome in FATES and number not in told and not could_drop:
            yield number, FATES[outcome]


def _stalled(events: list[Event], end: float) -> bool:
    deaths: dict[str, list[float]] = {}
    for event in events:
        waiting = deaths.setdefault(event.worker, [])
        signalled = event.event == "fault" and event.detail.endswith(
            ("KILL target=child already_gone=false", "TERM target=child already_gone=false")
        )
        if (
            signalled
            or event.event == "hard_limit"
            or (event.event, event.detail) == ("self_kill", "target=process")
        ):
            waiting.append(event.time)
        elif event.event == "child_up" and waiting and event.time - waiting.pop(0) > STALL:
            return True
        elif event.event == "exit":
            waiting.clear()
    return any(waiting and end - waiting[0] > STALL for waiting in deaths.values())


def write_table(path: Path, columns: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        file.write(_core.csv_row(columns))
        file.writelines(_core.csv_row([_field(value) for value in row]) for row in rows)


def _field(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6f}"
    return "" if value is None else str(value)
