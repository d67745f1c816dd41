"""Runs what the docs tell their readers to type.

A page's `sh` blocks run in order in a scratch copy of the checkout. So do its `python` blocks, as one
program, if one of them imports acksim. `bash` blocks set a machine up or take long, so only the names of
their ./dev commands are checked.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

# Status 1 is a finding, which is what the examples of these three commands are there to show.
SHELL_PRELUDE = """
set -o pipefail
trap 'status=$? command=$BASH_COMMAND
      [[ $status = 1 && $command =~ ^acksim\\ (check|tune|validate) ]] ||
        { echo "exit status $status: $command" >&2; exit $status; }' ERR
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


@pytest.fixture
def run_in_copy(tmp_path):
    copy = tmp_path / "acksim"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "dist", "node_modules"))
    (copy / "build").mkdir()
    (copy / "build/acksim").symlink_to(shutil.which("acksim"))

    def run(*command):
        done = subprocess.run(command, cwd=copy, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]

    return run


@each([page for page in PAGES if blocks(page, "sh")])
def test_commands_run(page, run_in_copy):
    run_in_copy("bash", "-c", SHELL_PRELUDE + "".join(blocks(page, "sh")) + "exit 0")


@each([page for page in PAGES if any("import acksim" in block for block in blocks(page, "python"))])
def test_python_runs(page, run_in_copy):
    run_in_copy(sys.executable, "-c", "".join(blocks(page, "python")))


@each(PAGES)
def test_links_and_dev_commands_exist(page):
    text = page.read_text()
    links = [page.parent / link for link in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", text)]
    commands = [ROOT / f"app/dev/commands/{name}.sh" for name in re.findall(r"\./dev ([a-z-]+)", text)]
    assert [path for path in links + commands if not path.exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []
