"""Runs `acksim import`, and gives it files to read."""

import csv
import io
import json
from pathlib import Path

from program import acksim

SAMPLES = Path(__file__).parents[1] / "validation" / "samples"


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


def events_with(tmp_path, change):
    events = [json.loads(line) for line in (SAMPLES / "events.jsonl").read_text().splitlines()]
    for event in events:
        change(event)
    return saved(tmp_path, "".join(json.dumps(event) + "\n" for event in events))
