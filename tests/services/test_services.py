"""Public services can be stated, and their exports import to what the real workers said of themselves."""

import json
import tomllib
from pathlib import Path

import pytest
from importing import imported
from program import acksim

HERE = Path(__file__).parent
SCENARIOS = sorted(HERE.glob("*.toml"))
EXPORTS = [json.loads(line) for line in (HERE / "exports.jsonl").read_text().splitlines()]


def test_there_are_thirty():
    assert len(SCENARIOS) == 30


@pytest.mark.parametrize("file", SCENARIOS, ids=lambda file: file.stem)
def test_a_service_does_what_is_particular_to_it(file):
    assert tomllib.loads(file.read_text())["expect"]
    done = acksim("run", file)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("has_procfile", [True, False], ids=["procfile", "replies"])
@pytest.mark.parametrize("service", EXPORTS, ids=lambda service: service["name"])
def test_exports_import_to_what_the_stats_say(tmp_path, service, has_procfile):
    for name, content in service["files"].items():
        if has_procfile or name != "Procfile":
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    file = tmp_path / "service.toml"
    imported(tmp_path, "-o", file)
    scenario = tomllib.loads(file.read_text())
    (worker,), (stats,) = scenario["workers"].values(), service["files"]["stats.json"].values()
    (queues,) = service["files"]["active_queues.json"].values()
    pool, settings = stats["pool"], worker["settings"]

    assert scenario.get("broker", {}).get("kind", "amqp") == stats["broker"]["transport"]
    assert worker["queues"] == sorted(queue["name"] for queue in queues)
    assert f".{worker.get('pool', 'prefork').removesuffix('s')}:" in pool["implementation"]
    if scaler := stats.get("autoscaler"):
        assert worker["pool_autoscale"] == {"max": scaler["max"], "min": scaler["min"]}
    else:
        assert worker["concurrency"] == pool["max-concurrency"]
    slots = scaler["max"] if scaler else pool["max-concurrency"]
    assert slots * settings.get("worker_prefetch_multiplier", 4) == stats["prefetch_count"]
    if "pool" not in worker:
        assert [settings.get(f"task_{kind}time_limit", 0) for kind in ("soft_", "")] == pool["timeouts"]
        assert settings.get("worker_max_tasks_per_child", "N/A") == pool["max-tasks-per-child"]

    done = acksim("run", file, "--replications", 1, "--format", "json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["cells"][0]["metrics"]["succeeded"]["mean"] == 4
