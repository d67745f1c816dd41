"""The program against the recorded real runs, and the scripts that give the docs' figures on them."""

import filecmp
import shutil

import mistakes
import pytest
import strict
import what_if
from program import acksim
from recordings import ARCHIVE, on_all_cores, repeatable, unpacked

MATRIX = "amqp/matrix-X-w3-p10-4.2-classic"


@pytest.fixture(scope="module")
def recordings():
    return {real.name: real for real in repeatable()}


def test_every_recording_is_predicted(recordings):
    faults = dict(zip(recordings, on_all_cores(strict.first_fault, recordings.values()), strict=True))
    assert len(faults) == 791
    assert {name: fault for name, fault in faults.items() if fault} == {}


def test_the_strict_check_can_fail(recordings):
    assert strict.first_fault(recordings[MATRIX], ["--set=workers.w.slowdown=1.1"]).startswith("timing")


def test_a_folder_of_recordings_agrees(tmp_path, recordings):
    for real in list(recordings.values())[::40]:
        shutil.copytree(real.folder, tmp_path / real.name)
    done = acksim("validate", tmp_path)
    assert "20 of 20 agree" in done.stdout
    assert done.returncode == 0


def test_the_mistakes_in_one_scenario_are_rejected_and_named(recordings):
    trials = mistakes.trials(recordings[MATRIX], seed=1)
    assert len(trials) >= 3
    assert [one for one in trials if one.not_rejected or one.not_named] == []


@pytest.mark.parametrize("name", ["chain-1", "fair-rabbitmq-1"])
def test_a_real_service_gets_through_import_validate_and_a_what_if(name):
    assert what_if.first_fault(unpacked() / "field" / name) is None


def test_the_examples_are_those_of_the_archive():
    examples = [file.relative_to(ARCHIVE.parent) for file in ARCHIVE.parent.glob("*/*/*.*")]
    assert examples
    assert [each for each in examples if not filecmp.cmp(ARCHIVE.parent / each, unpacked() / each)] == []
