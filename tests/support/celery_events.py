"""Makes the events that Celery would send, and compares a scenario with its replay."""

import csv
import json
from collections import defaultdict

from importing import imported, saved
from program import acksim

ZERO = 1_767_607_200
ANSWERS = ("--prefetch-multiplier", 4, "--ack", "early")


def event(time, kind, hostname, **more):
    return {"type": kind, "timestamp": ZERO + time, "hostname": hostname, **more}


def execution(uuid, worker, sent, started, finished, name="job", **more):
    return [
        event(sent, "task-sent", "app", uuid=uuid, name=name, queue="q", retries=0, **more),
        event(sent + 0.001, "task-received", worker, uuid=uuid, name=name, retries=0, **more),
        event(started, "task-started", worker, uuid=uuid),
        event(finished, "task-succeeded", worker, uuid=uuid, runtime=finished - started),
    ]


def heartbeats(worker, begin, end):
    return [event(time, "worker-heartbeat", worker) for time in range(begin, end, 2)]


def events_file(tmp_path, events):
    lines = (json.dumps(each) + "\n" for each in sorted(events, key=lambda each: each["timestamp"]))
    return saved(tmp_path, "".join(lines), "events.jsonl")


def attempts_of(scenario, *words):
    table = scenario.with_suffix(".csv")
    table.unlink(missing_ok=True)
    done = acksim("run", scenario, "--replications", 1, "--attempts", table, *words)
    assert done.returncode == 0, done.stderr
    with table.open() as file:
        return [row for row in csv.DictReader(file) if row["finished"]]


def events_of(rows):
    """Of a simulated run, all on one machine."""
    events = []
    for row in rows:
        uuid, worker, retries = f"id{row['message']}", f"{row['worker']}@host", int(row["retries"])
        sent, started, finished = (float(row[key]) for key in ("published", "started", "finished"))
        labels = {
            "uuid": uuid,
            "name": row["task"],
            "retries": retries,
            "parent_id": row["parent"] and f"id{row['parent']}",
        }
        if retries == 0:
            events.append(event(sent, "task-sent", "app", queue=row["queue"], **labels))
        ending = {"ok": "task-succeeded", "retry": "task-retried"}.get(row["outcome"], "task-failed")
        events += [
            event(started - 1e-4, "task-received", worker, **labels),
            event(started, "task-started", worker, uuid=uuid),
            event(finished, ending, worker, uuid=uuid, runtime=finished - started),
        ]
    return events


def replay_of(tmp_path, source, concurrency, *words):
    """The scenario that `import` makes from the events of this one's run."""
    events = events_file(tmp_path, events_of(attempts_of(source)))
    replay = tmp_path / "replay.toml"
    imported(events, "--concurrency", concurrency, *ANSWERS, "-o", replay, *words)
    return replay


def by_task(rows, figure):
    found = defaultdict(list)
    for row in rows:
        found[row["task"], row["outcome"]].append(figure(row))
    return {key: sorted(values) for key, values in found.items()}
