"""The random mixes of `./dev lab mixes`, without their real runs."""

import importlib
from pathlib import Path

import pytest

import acksim
from acksim.lab.plan_json import read_plan
from acksim.lab.refusals import refuse_if_unfaithful


@pytest.fixture
def mixes(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).with_name("mixes"))
    return importlib.import_module("run")


@pytest.mark.parametrize("family", ["celery", "services"])
def test_the_lab_accepts_every_mix(mixes, family):
    cells = acksim.plan(mixes.scenario_of(family, range(60)), runs=1)
    assert len({cell["toml"] for cell in cells}) == 60
    for cell in cells:
        refuse_if_unfaithful(read_plan(cell), None, 3)


@pytest.mark.parametrize(
    ("real", "verdict"),
    [
        ({}, "agrees"),
        ({"timing.jitter": True, "seed": 1}, "race"),
        ({"tasks.a.duration": "1300ms"}, "differs"),
    ],
)
def test_the_judge_excuses_a_race_and_nothing_else(mixes, tmp_path, real, verdict):
    """Without jitter the first of two workers gets the message, and with it either does."""
    scenario = acksim.Scenario(
        {
            "broker": {"kind": "sqs"},
            "queues": {"q": {}},
            "tasks": {"a": {"arrivals": {"at": ["1s"]}, "duration": "1s"}},
            "workers": {"w": {"kind": "celery", "count": 2, "start": "0s"}},
        }
    )
    scenario.save(tmp_path / "scenario.toml")
    runs = acksim.attempts(scenario, set=real, replications=20)
    run = runs[runs.worker == ("w2" if verdict == "race" else "w1")].head(1).assign(redelivered="false")
    run.to_csv(tmp_path / "attempts.csv", index=False)
    (tmp_path / "events.csv").write_text("run,time,event\n1,9,end\n")
    assert mixes.judge(tmp_path)[0] == verdict
