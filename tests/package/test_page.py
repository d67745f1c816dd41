"""pip's build of a bare checkout, as of a git URL, has the report's page or fails."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def configure_for_pip(tmp_path):
    """Configures a project that has only the page, with this program as its npm."""
    shutil.copytree(
        ROOT / "app/web", tmp_path / "app/web", ignore=shutil.ignore_patterns("node_modules", "dist")
    )
    shutil.copy(ROOT / "LICENSE", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\n"
        "project(page LANGUAGES NONE)\n"
        "add_custom_target(acksim_core ALL)\n"
        "include(app/web/bundle.cmake)\n"
    )
    return lambda npm: subprocess.run(
        ["cmake", "-B", "build", "-GNinja", "-DSKBUILD=2", f"-DACKSIM_NPM={npm}"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )


def test_it_fetches_the_libraries_and_bundles_the_page(configure_for_pip, tmp_path):
    npm = tmp_path / "npm"
    npm.write_text(f"#!/bin/sh\n[ \"$1\" = ci ] && ln -s '{ROOT}/app/web/node_modules' .\n")
    npm.chmod(0o755)
    assert configure_for_pip(npm).returncode == 0
    subprocess.run(["ninja", "-C", tmp_path / "build"], check=True)
    assert "<!-- page -->" in (tmp_path / "build/generated/bundled_page.cpp").read_text()


def test_without_npm_it_stops_and_says_what_to_install(configure_for_pip):
    done = configure_for_pip("OFF")
    assert done.returncode != 0
    assert "apt-get install nodejs npm" in " ".join(done.stderr.split())
