"""The bundled scenarios, and the commands that hand them and the schema out."""

import json
import tomllib
from pathlib import Path

import jsonschema
import pytest
from program import acksim

ROOT = Path(__file__).parents[2]
FILES = sorted((ROOT / "scenarios").rglob("*.toml"))
NAMES = [str(file.relative_to(ROOT / "scenarios").with_suffix("")) for file in FILES]


@pytest.mark.parametrize("name", NAMES)
def test_example_meets_its_expectations_by_name(name, tmp_path):
    scenario = tomllib.loads(acksim("examples", name).stdout)
    assert "expect" in scenario or all("expect" in case for case in scenario["cases"])
    result = acksim("run", name, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_example_is_listed():
    assert set(NAMES) <= set(acksim("examples").stdout.split())


def test_an_example_is_written_out_but_never_over_a_file(tmp_path):
    mine = tmp_path / "mine.toml"
    assert acksim("examples", "profile-a", "--output", mine).returncode == 0
    assert mine.read_bytes() == (ROOT / "scenarios/profile-a.toml").read_bytes()
    mine.write_text("my changes")
    assert acksim("examples", "profile-b", "--output", mine).returncode == 2
    assert mine.read_text() == "my changes"


def test_an_unknown_example_gets_the_nearest_name():
    result = acksim("examples", "flaky-tsak")
    assert result.returncode == 2
    assert "flaky-task" in result.stderr


def test_the_schema_accepts_real_scenarios_and_no_slip():
    schema = json.loads(acksim("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for file in [*FILES, ROOT / "tests/fuzz/inputs/scenarios/everything.toml"]:
        validator.validate(tomllib.loads(file.read_text()))
    for slip in [{"prefech": 1}, {"prefetch": -1}, {"ack": "never"}, {"restart_after": 5}, {"start": "5"}]:
        assert not validator.is_valid({"workers": {"w": slip}})
