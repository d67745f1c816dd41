"""Each function against its command."""

import ast
import io
import json
import warnings
from pathlib import Path

import pandas as pd
import pytest

import acksim

SAMPLES = Path(__file__).parents[1] / "validation/samples"


@pytest.fixture
def recording(fleet, tmp_path):
    """A folder with a scenario, and attempts that stand in for its measurement."""
    acksim.Scenario(fleet).save(tmp_path / "scenario.toml")
    acksim.attempts(fleet).to_csv(tmp_path / "attempts.csv", index=False)
    return tmp_path


def assert_same(result, command, *words):
    done = command(*words, "--format", "json")
    assert result.details == json.loads(done.stdout)
    assert result.ok == (done.returncode == 0)
    assert result.text == command(*words, "--format", "table").stdout
    rows = pd.read_csv(io.StringIO(command(*words, "--format", "csv").stdout))
    assert result.shape == rows.shape
    assert list(result.columns) == list(rows.columns)
    assert len(result) > 0


def test_explain(command):
    result = acksim.explain("prefetch-matrix", 30, case=3)
    assert_same(result, command, "explain", "prefetch-matrix", "--message", 30, "--case", 3)
    assert set(acksim.explain("profile-a", [1, 3]).message) == {1, 3}


def test_check_saves_counterexamples_that_replay(command, tmp_path):
    result = acksim.check("profile-a", faults=1, save=tmp_path)
    assert_same(result, command, "check", "profile-a", "--faults", 1)
    assert not result.ok
    assert acksim.run(next(tmp_path.glob("lost*.toml"))).lost[0] == 1
    assert "Profile A" in result.report().html
    assert acksim.topology("profile-a") == command("check", "profile-a", "--format", "dot").stdout


def test_tune(command, recording):
    path = recording / "scenario.toml"
    result = acksim.tune(
        path, vary={"workers.w.count": range(1, 9)}, require={"latency_p95": "<500ms", "failed": 0}
    )
    bounds = ["--require", "latency_p95<500ms", "--require", "failed=0"]
    assert_same(result, command, "tune", path, "--vary", "workers.w.count=1..8", *bounds)
    assert result.ok
    assert "workers.w.count" in result.report().html
    assert not acksim.tune(path, vary="workers.w.count=1,2", require="latency_p95<1ms").ok


def test_estimate(command):
    assert_same(acksim.estimate("fleet", theory_only=True), command, "estimate", "fleet", "--theory-only")


def test_validate_takes_files_folders_and_frames(command, recording, fleet):
    files = recording / "scenario.toml", recording / "attempts.csv"
    result = acksim.validate(*files)
    assert_same(result, command, "validate", *files)
    assert result.ok
    assert "latency" in result.report().html
    assert acksim.validate(recording).ok
    slower = acksim.attempts(fleet, set={"workers.w.slowdown": 1.4})
    assert not acksim.validate(
        fleet, slower.rename(columns={"started": "Begin"}), columns={"started": "Begin"}
    ).ok


def test_calibrate_gives_a_scenario_that_fits(fleet):
    slower = {"tasks.job.duration": {"exponential": "130ms"}}
    calibrated = acksim.calibrate(fleet, acksim.attempts(fleet, set=slower)).scenario
    busy = "workers.w1.utilization"
    assert acksim.run(calibrated)[busy][0] == pytest.approx(acksim.run(fleet, set=slower)[busy][0], rel=0.1)


def test_no_output_replaces_a_measurement(recording):
    measured = recording / "attempts.csv"
    calibrated = acksim.calibrate(recording / "scenario.toml", measured).scenario
    for output in (calibrated, acksim.validate(recording).report()):
        with pytest.raises(acksim.OutputError):
            output.save(measured)


def test_import(command, tmp_path):
    events = SAMPLES / "events.jsonl"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        attempts = acksim.import_attempts(events)
        answers = {"concurrency": 2, "prefetch_multiplier": 4, "ack": "late"}
        replays = [
            acksim.import_scenario(events, output=path, **answers)
            for path in (None, tmp_path / "replay.toml")
        ]
    expected = pd.read_csv(io.StringIO(command("import", events).stdout))
    pd.testing.assert_frame_equal(attempts, expected)
    assert [acksim.run(replay).published[0] for replay in replays] == [attempts.message.nunique()] * 2


def test_examples_and_schema(command):
    assert "profile-a" in set(acksim.examples().name)
    assert acksim.schema() == json.loads(command("schema").stdout)


def test_the_stub_has_the_names_of_the_compiled_module():
    def declared(body):
        names = {
            getattr(node, "name", None) or getattr(getattr(node, "target", None), "id", "_") for node in body
        }
        return {name for name in names if not name.startswith("_")}

    def public(thing):
        return {name for name in vars(thing) if not name.startswith("_")}

    stub = ast.parse(Path(acksim.__file__).with_name("_core.pyi").read_text()).body
    assert declared(stub) == public(acksim._core)
    for node in stub:
        if isinstance(node, ast.ClassDef) and not node.bases:
            assert declared(node.body) == public(getattr(acksim._core, node.name))


def test_names_reach_a_frame_as_they_were_typed(fleet):
    for name in ("=1+1", "null", '-a,"b"', "007"):
        scenario = fleet | {"cases": [{"name": name}]}
        assert set(acksim.explain(scenario, 1).cell) == set(acksim.run(scenario).cell) == {name}


@pytest.mark.parametrize(
    "call",
    [
        lambda: acksim.check("profile-a", faults=99),
        lambda: acksim.explain("profile-a", 0),
        lambda: acksim.explain("profile-a", 99),
        lambda: acksim.validate({}),
        lambda: acksim.validate("profile-a", "missing.csv"),
        lambda: acksim.calibrate("profile-a"),
        lambda: acksim.import_attempts(SAMPLES / "events.jsonl", dates="backwards"),
    ],
)
def test_bad_input_raises(call):
    with pytest.raises(acksim.InputError):
        call()


def test_check_gates_on_a_property_and_tasks(command):
    result = acksim.check("profile-d", faults=1, property="no_loss", task=["job"], allow_failures=True)
    assert result.ok
    options = ["--property", "no_loss", "--task", "job", "--allow-failures"]
    assert_same(result, command, "check", "profile-d", "--faults", 1, *options)
