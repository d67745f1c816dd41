import io
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import acksim
from acksim import frames

ENDLESS = {"replications": 1_000_000, "tasks.job.count": 1_000_000}


def assert_same_values(frame, csv, **tolerance):
    expected = pd.read_csv(io.StringIO(csv), float_precision="round_trip")
    assert list(frame.columns) == list(expected.columns)
    for name in expected:
        if expected[name].dtype.kind in "ifb" and expected[name].notna().any():
            np.testing.assert_allclose(
                frame[name].astype(float), expected[name].astype(float), rtol=0, **tolerance
            )
        else:
            assert (
                frame[name].astype(object).fillna("").tolist()
                == expected[name].astype(object).fillna("").tolist()
            )


def test_run_gives_what_the_command_gives(command):
    result = acksim.run("prefetch-matrix")
    assert isinstance(result, pd.DataFrame)
    assert_same_values(result, command("run", "prefetch-matrix", "--format", "csv").stdout)
    assert result.details == json.loads(command("run", "prefetch-matrix", "--format", "json").stdout)
    assert result.text.splitlines()[:30] == command("run", "prefetch-matrix").stdout.splitlines()[:30]
    assert result.ok


@pytest.mark.parametrize("cells", [4, 300])
def test_a_sweep_with_every_option_gives_what_the_command_gives(command, fleet, tmp_path, cells):
    path = tmp_path / "fleet.toml"
    acksim.Scenario(fleet).save(path)
    options = {"seed": 7, "replications": 2, "warmup": "1s", "metrics": "latency_*,lost", "baseline": 2}
    result = acksim.sweep(
        path, {"workers.w.prefetch": range(1, cells + 1)}, set={"workers.w.count": 4}, **options
    )
    words = ["run", path, "--sweep", f"workers.w.prefetch=1..{cells}", "--set", "workers.w.count=4"]
    words += [word for name, value in options.items() for word in (f"--{name}", value)]
    assert_same_values(result, command(*words, "--format", "csv").stdout)
    assert result.details == json.loads(command(*words, "--format", "json").stdout)


def test_attempts_are_those_of_the_command(command, tmp_path):
    command("run", "profile-d", "--attempts", tmp_path / "attempts.csv")
    attempts = acksim.attempts("profile-d")
    assert_same_values(attempts, (tmp_path / "attempts.csv").read_text(), atol=1e-6)
    assert "killed" in set(attempts.outcome)
    pd.testing.assert_frame_equal(acksim.run("profile-d").attempts(), attempts)


def test_intervals_surround_the_means(fleet):
    result = acksim.run(fleet)
    assert result.low.latency_p95[0] < result.latency_p95[0] < result.high.latency_p95[0]
    assert acksim.run("prefetch-matrix").low.latency_p95.isna().all()


def test_precision_adds_replications(fleet):
    result = acksim.run(fleet, precision="latency_mean=5%")
    assert result.precise[0]
    assert result.replications[0] > 3


def test_settings_keep_their_types(fleet):
    axes = {
        "workers.w.count": np.arange(2, 4),
        "workers.w.slowdown": [1, 1.5],
        "timing.jitter": (False, True),
        "broker.network_delay": [timedelta(milliseconds=2)],
        "workers.w.prefetch": "1..2",
    }
    result = acksim.sweep(fleet, axes)
    assert len(result) == 16
    assert [result[path].dtype.kind for path in axes] == ["i", "f", "b", "f", "i"]
    assert result["broker.network_delay"][0] == 0.002


def test_every_form_of_a_scenario_gives_the_same(fleet, tmp_path):
    scenario = acksim.Scenario(fleet).changed(seed=5)
    scenario.save(tmp_path / "saved.toml")
    forms = [
        scenario.to_dict(),
        acksim.Scenario.from_toml(scenario.to_toml()),
        pickle.loads(pickle.dumps(scenario)),
        tmp_path / "saved.toml",
    ]
    assert {acksim.run(form).latency_mean[0] for form in forms} == {acksim.run(fleet, seed=5).latency_mean[0]}
    assert acksim.run(fleet).latency_mean[0] != acksim.run(scenario).latency_mean[0]


def test_a_missed_expectation_is_a_finding_and_no_error(fleet):
    result = acksim.run(fleet | {"expect": {"latency_p95": "<1ms"}})
    assert not result.ok
    assert "latency_p95" in result.notes[-1]


def test_a_pickle_or_a_selection_is_a_plain_frame():
    result = acksim.run("prefetch-matrix")
    for frame in (pickle.loads(pickle.dumps(result)), result[result.lost == 0], result.copy()):
        assert type(frame) is pd.DataFrame
        assert frame.equals(result)


def test_pandas_before_3_gets_the_same_frame(monkeypatch):
    expected = acksim.run("prefetch-matrix")
    assert frames._from_blocks or pd.__version__ < "3"
    monkeypatch.setattr(frames, "_from_blocks", None)
    assert acksim.run("prefetch-matrix").astype(expected.dtypes).equals(expected)


def test_an_error_carries_the_commands_message(command, tmp_path):
    path = tmp_path / "typo.toml"
    path.write_text('[queues.jobs]\n[tasks.job]\ncount = 1\nduration = "1s"\n[workers.w]\nprefech = 1\n')
    with pytest.raises(acksim.InputError) as raised:
        acksim.run(path)
    error = pickle.loads(pickle.dumps(raised.value))
    assert str(error) in command("run", path).stderr
    assert (error.file, error.line) == (str(path), 6)
    assert "prefech" in error.cause
    assert "prefetch" in error.fix


def circular():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"set": {"workers.w.count": object()}}, "not object"),
        ({"set": {"workers.w.slowdown": float("nan")}}, "not finite"),
        ({"set": {"tasks.job.duration": circular()}}, "holds itself"),
        ({"set": {"tasks.job.duration": 2}}, "unit"),
        ({"set": {"tasks.job.count": 10**30}}, "count"),
        ({"axes": {"workers.w.count": 3}}, "no list"),
        ({"axes": {"workers.w.count": []}}, "no list"),
        ({"axes": {"workers.w.count": range(10**12)}}, "more than"),
        ({"jobs": 0}, "jobs"),
        ({"replications": 0}, "replications"),
        ({"shard": "3/2"}, "shard"),
        ({"metrics": "latncy_p95"}, "latency_p95"),
        ({"max_replications": 5}, "precision"),
    ],
)
def test_bad_arguments_are_named(fleet, options, cause):
    with pytest.raises(acksim.InputError, match=cause):
        acksim.sweep(fleet, **options)


def test_no_output_replaces_the_scenario(fleet, tmp_path):
    path = tmp_path / "fleet.toml"
    acksim.Scenario(fleet).save(path)
    before = path.read_text()
    for output in (acksim.Scenario(path), acksim.run(path).report()):
        with pytest.raises(acksim.OutputError):
            output.save(path)
    assert path.read_text() == before


def test_a_timeline_keeps_names_as_text(fleet):
    page = acksim.run(fleet | {"cases": [{"name": '"></iframe><b>'}]}).timeline()
    assert page.html.lower().startswith("<!doctype html>")
    assert page._repr_html_().count("<") == 2


def raise_interrupt(*_):
    raise KeyboardInterrupt


@contextmanager
def ctrl_c_soon(handler):
    """Another thread sends it, which it could not while the GIL was held."""
    previous = signal.signal(signal.SIGINT, handler)
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    try:
        yield
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("handler", [signal.default_int_handler, raise_interrupt])
def test_ctrl_c_keeps_the_finished_cells(fleet, handler):
    cases = [{"name": "quick"}, {"name": "hours", "set": ENDLESS}]
    with pytest.raises(acksim.Interrupted) as raised, ctrl_c_soon(handler):
        acksim.run(fleet | {"cases": cases})
    assert raised.value.finished.cell.tolist() == ["quick"]


@pytest.mark.parametrize("function", [acksim.explain, acksim.estimate, acksim.attempts])
def test_ctrl_c_stops_the_other_commands(fleet, function):
    with pytest.raises(KeyboardInterrupt), ctrl_c_soon(signal.default_int_handler):
        function(fleet, set=ENDLESS | {"tasks.job.count": 10**8})


def test_a_handler_that_does_not_raise_lets_the_run_finish(fleet):
    heard = []
    with ctrl_c_soon(lambda *_: heard.append(True)):
        result = acksim.run(fleet, set={"tasks.job.count": 8_000_000}, replications=1)
    assert heard
    assert result.succeeded[0] == 8_000_000


def test_importing_the_package_leaves_pandas_alone():
    subprocess.run(
        [sys.executable, "-c", "import sys, acksim; assert 'pandas' not in sys.modules"], check=True
    )


def test_expectations_can_be_kept_under_overrides():
    scenario = acksim.Scenario.from_toml(
        '[queues.q]\n[tasks.job]\ncount = 3\nduration = "1s"\n[workers.w]\n[expect]\npublished = 3'
    )
    assert acksim.run(scenario, set="tasks.job.count=4").ok
    assert not acksim.run(scenario, set="tasks.job.count=4", keep_expect=True).ok


def test_swept_times_and_rates_are_numbers():
    axes = {"tasks.job.duration": ["1s", "200ms", "2m"], "tasks.job.arrivals": [{"every": "1s"}]}
    swept = acksim.sweep("profile-a", axes, set={"workers.w.restart_after": "never", "title": "5m"})
    assert sorted(swept["tasks.job.duration"]) == [0.2, 1, 120]
    assert (swept["workers.w.restart_after"][0], swept["title"][0]) == (float("inf"), "5m")
    rates = acksim.sweep("fleet", {"tasks.job.arrivals.poisson": ["2/s", "30/m"]}, set="tasks.job.count=5")
    assert list(rates["tasks.job.arrivals.poisson"]) == [2, 0.5]


@pytest.mark.parametrize(
    "samples", [np.array([1.5, np.nan]), pd.Series([1.5]), pd.to_timedelta(pd.Series(["1.5s", None]))]
)
def test_an_array_serves_as_samples(samples):
    changes = {"tasks.job.duration": {"samples": samples}, "faults": [], "timing.overheads": "none"}
    assert acksim.run("profile-a", set=changes)["workers.w1.busy"][0] == 6


def test_replications_and_stretches_are_to_hand():
    result = acksim.run("fleet", set={"tasks.job.count": 2000}, window="10s")
    runs = result.runs()
    assert list(runs["run"]) == [1, 2, 3, 4, 5]
    assert runs["worst_latency_p95"].mean() == pytest.approx(result["worst_latency_p95"][0])
    assert result.series()["published"].sum() == pytest.approx(2000)


def test_a_wrong_keyword_names_the_right_one():
    with pytest.raises(TypeError, match=r"run\(\) has no keyword 'replicatons'; did you mean 'replications'"):
        acksim.run("profile-a", replicatons=2)
