"""A capture of a running service begins and ends amid its work."""

import json
import re
import shutil
import tomllib

import pytest
from importing import imported
from program import acksim
from recordings import unpacked


def captured(tmp_path, service, keeps=lambda event: True, start=10, end=30):
    """Some seconds of a real service."""
    source, folder = unpacked() / "field" / service, tmp_path / "live"
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.log", "*.csv", "change.json"))
    events = [json.loads(line) for line in (source / "events.jsonl").read_text().splitlines()]
    began = events[0]["timestamp"]
    kept = [event for event in events if start < event["local_received"] - began < end and keeps(event)]
    (folder / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in kept))
    return folder


def verdict_on(folder):
    imported(folder, "-o", folder.with_suffix(".toml"))
    return json.loads(acksim("validate", folder.with_suffix(".toml"), folder, "--format", "json").stdout)[
        "verdict"
    ]


@pytest.mark.parametrize("service", ["solo-1", "fair-rabbitmq-1", "decorators-1", "fan-out-1"])
def test_it_agrees_with_its_import(tmp_path, service):
    assert verdict_on(captured(tmp_path, service)) == "agrees"


def test_a_task_that_is_left_out_is_not_blamed(tmp_path):
    assert verdict_on(captured(tmp_path, "decorators-1", start=7, end=37)) == "agrees"


def test_what_workers_already_held_stays_on_their_queues_and_is_no_workflow(tmp_path):
    folder = captured(tmp_path, "routes-1")
    for file in (folder / name for name in ("Procfile", "active_queues.json", "events.jsonl")):
        file.write_text(
            re.sub(r'(-Q |slow,|"(?:queue|routing_key|name)": ?")celery\b', r"\1fast", file.read_text())
        )
    text = imported(folder)
    assert "no event names the task of" in text
    assert tomllib.loads(text)["tasks"]["unnamed"]["queue"] == "fast"
    assert "unnamed_to" not in imported(captured(tmp_path / "chords", "chord-1"))


@pytest.mark.parametrize("service", ["chain-1", "chord-1"])
def test_rates_take_no_workflow_that_the_recording_cuts_for_a_shorter_one(tmp_path, service):
    scenario = tomllib.loads(imported(captured(tmp_path, service), "--rates"))
    assert [name for name, task in scenario["tasks"].items() if "arrivals" in task] == []
    assert len(scenario["workflows"]) == 1


def test_a_worker_without_task_events_leaves_too_little_data(tmp_path):
    def is_heard(event):
        return event["hostname"] != "w2@host" or event["type"].startswith("worker")

    assert verdict_on(captured(tmp_path, "one-more-1", is_heard)) == "too little data"
