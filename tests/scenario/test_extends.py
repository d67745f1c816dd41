"""A file that `extends` another changes only the keys that it names."""

import json
import pickle

import jsonschema
import pytest
from program import acksim

from acksim import Scenario

BASE = """\
[queues.jobs]
arguments = { x-max-length = 50 }

[tasks."shop.mail"]
count = 4
duration = { file = "times.csv", column = "seconds" }

[workers.w]
count = 2
command = "celery -A shop worker -c 4 --prefetch-multiplier=8"
settings = { task_acks_late = true }

[[faults]]
at = "1h"
worker = "w1"
signal = "KILL"
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "imported").mkdir()
    (tmp_path / "imported/base.toml").write_text(BASE)
    (tmp_path / "imported/times.csv").write_text("seconds\n1\n2\n3\n4\n")
    return tmp_path


def extending(folder, text="", base="imported/base.toml", name="own.toml"):
    (folder / name).write_text(f'extends = "{base}"\n{text}')
    return folder / name


def cell(*words):
    done = acksim("run", *words, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["cells"][0]


def refusal(*words):
    done = acksim(*words)
    assert done.returncode == 2
    return done.stderr


def test_it_changes_what_set_would(folder):
    own = extending(
        folder,
        "faults = []\n[queues.jobs]\n[workers.w]\nconcurrency = 1\nsettings.worker_prefetch_multiplier = 1\n",
    )
    sets = ["faults=[]", "workers.w.concurrency=1", "workers.w.settings.worker_prefetch_multiplier=1"]
    changed = cell(folder / "imported/base.toml", *(f"--set={each}" for each in sets))["metrics"]
    assert cell(own)["metrics"] == changed != cell(folder / "imported/base.toml")["metrics"]
    assert Scenario(own).to_dict()["queues"] == {"jobs": {"arguments": {"x-max-length": 50}}}


def test_a_chain_with_cases_and_set(folder):
    extending(folder, '[tasks."shop.mail"]\ncount = 3\n', name="middle.toml")
    cases = '[[cases]]\nname = "few"\nset.workers.w.count = 1\n[expect]\npublished = 3\n'
    own = extending(folder, cases, "middle.toml")
    assert cell(own)["metrics"]["published"]["mean"] == 3
    assert cell(own, "--set", "tasks.shop.mail.count=2")["metrics"]["published"]["mean"] == 2


def test_another_kind_of_distribution_and_an_entry_of_a_list(folder):
    own = extending(folder, '[tasks."shop.mail"]\nduration.exponential = "1s"\n[faults.0]\nat = "2s"\n')
    table = Scenario(own).to_dict()
    assert table["tasks"]["shop.mail"]["duration"] == {"exponential": "1s"}
    assert table["faults"] == [{"at": "2s", "worker": "w1", "signal": "KILL"}]


def test_an_error_names_the_file_that_has_it(folder):
    assert "own.toml:3: workers.w.count" in refusal("run", extending(folder, "[workers.w]\ncount = -1\n"))
    assert 'no workers called "ww"' in refusal("run", extending(folder, "[workers.ww]\ncount = 1\n"))
    assert "own.toml:1: extends: there is no file" in refusal("run", extending(folder, base="base.toml"))
    (folder / "imported/base.toml").write_text(BASE.replace("count = 4", "count = -4"))
    assert "base.toml:5: tasks" in refusal("run", extending(folder, '[tasks."shop.mail"]\npriority = 1\n'))


def test_a_circle_is_refused(folder):
    extending(folder, base="./own.toml", name="other.toml")
    assert "leads back to this file" in refusal("run", extending(folder, base="other.toml"))


def test_no_output_replaces_a_base_or_its_samples(folder):
    for name in ("base.toml", "times.csv"):
        before = (folder / "imported" / name).read_text()
        refusal("run", extending(folder), "--attempts", folder / "imported" / name)
        assert (folder / "imported" / name).read_text() == before


def test_what_is_stored_needs_no_base(folder):
    scenario = Scenario(extending(folder, "[workers.w]\ncount = 3\n"))
    stored, table = pickle.dumps(scenario), scenario.to_dict()
    assert Scenario({"extends": str(folder / "own.toml")}).to_dict()["workers"] == table["workers"]
    (folder / "imported/base.toml").unlink()
    assert "extends" not in table
    assert pickle.loads(stored).to_dict() == table


def test_a_bundled_example_can_be_extended(folder):
    assert cell(extending(folder, base="profile-a"))["metrics"] == cell("profile-a")["metrics"]


def test_the_schema_leaves_required_keys_to_the_base():
    validator = jsonschema.Draft7Validator(json.loads(acksim("schema").stdout))
    for change in ({"tasks": {"job": {"count": 5}}}, {"workers": {"w": {"autoscale": {"min": 1}}}}):
        assert not validator.is_valid(change)
        assert validator.is_valid({"extends": "base.toml", **change})
    # A list replaces that of the base, so its entries must be whole.
    assert not validator.is_valid({"extends": "base.toml", "deploys": [{"grace": "5s"}]})
