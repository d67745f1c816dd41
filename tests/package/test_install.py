"""`cmake --install` gives a program and a library that work away from the checkout."""

import shutil
import subprocess
from pathlib import Path

import pytest


def output_of(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", Path(shutil.which("acksim")).parent, "--prefix", prefix)
    return prefix


def test_the_program_carries_its_examples(prefix, tmp_path):
    assert "prefetch 100" in output_of(prefix / "bin/acksim", "run", "prefetch-matrix", cwd=tmp_path)


def test_find_package(prefix, tmp_path):
    output_of(
        "cmake", "-S", Path(__file__).parent, "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    output_of("cmake", "--build", tmp_path)
    assert output_of(tmp_path / "uses_acksim") == "10 s\n"
