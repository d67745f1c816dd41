"""`acksim explain` and `acksim check` from the command line."""

import csv
import io
import json

import pytest
from program import acksim

CURE = ["--set", "tasks.job.unique_key=true", "--set", "tasks.job.quarantine_after=5"]


def test_check_exits_with_1_on_a_violation_and_0_once_it_is_cured():
    assert acksim("check", "profile-d", "--faults", 1).returncode == 1
    cured = acksim("check", "profile-d", *CURE)
    assert cured.returncode == 0
    assert "Passed: with up to 2 faults" in cured.stdout


def test_a_flaw_in_the_topology_fails_the_check():
    result = acksim("check", "profile-d", *CURE, "--faults", 0, "--set", "broker.consumer_timeout=2s")
    assert result.returncode == 1
    assert "consumer_timeout" in result.stdout


def test_saved_counterexamples_reproduce_under_run(tmp_path):
    acksim("check", "profile-b", "--faults", 1, "--save", tmp_path / "new" / "folder")
    shows = {"lost-ack-on-worker-lost": "lost", "duplicate": "duplicate_effects", "endless": "unfinished"}
    files = sorted((tmp_path / "new" / "folder").iterdir())
    assert {file.stem for file in files} == set(shows)
    for file in files:
        assert "`until` is ignored" in " ".join(file.read_text().replace("#", "").split())
        (cell,) = json.loads(acksim("run", file, "--format", "json").stdout)["cells"]
        assert cell["metrics"][shows[file.stem]]["mean"] >= 1


def test_save_never_replaces_the_scenario(tmp_path):
    acksim("check", "profile-b", "--faults", 1, "--save", tmp_path)
    source = tmp_path / "duplicate.toml"
    source.write_text(text := "# mine\n" + source.read_text())
    assert acksim("check", source, "--faults", 1, "--save", tmp_path).returncode == 2
    assert source.read_text() == text


@pytest.mark.parametrize("command", [["explain"], ["check", "--faults", 1]])
def test_every_format_gives_every_case(command):
    names = ["no key", "unique key"]
    cells = json.loads(acksim(*command, "profile-d", "--format", "json").stdout)["cells"]
    assert [cell["name"] for cell in cells] == names
    rows = csv.DictReader(io.StringIO(acksim(*command, "profile-d", "--format", "csv").stdout))
    assert sorted({row["cell"] for row in rows}) == names
    table = acksim(*command, "profile-d").stdout.splitlines()
    assert set(names) <= set(table)
    assert max(map(len, table)) <= 100


def test_dot_draws_the_topology():
    assert acksim("check", "flaky-task", "--case", 1, "--format", "dot").stdout.startswith("digraph")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["explain", "profile-a", "--message", 9], "there is no message 9"),
        (["explain", "profile-d", "--case", "no kye"], "no key"),
        (["check", "profile-a", "--faults", 9], "--faults"),
        (["check", "profile-a", "--only", "deploy"], "term_then_kill"),
        (["check", "profile-a", "--property", "loss"], "no_loss"),
        (["check", "profile-a", "--task", "jbo"], '"job"'),
    ],
)
def test_bad_input_is_refused(arguments, words):
    result = acksim(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_team_gates_on_one_property_of_some_tasks():
    gate = ["check", "profile-d", "--faults", 1, "--no-remedies", "--task", "job", "--property"]
    assert acksim(*gate, "no_duplicate").returncode == 1
    done = acksim(*gate, "no_loss", "--format", "json")
    assert done.returncode == 0
    assert json.loads(done.stdout)["cells"][0]["holds"] == {"no_loss": True}
