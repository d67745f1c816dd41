"""Runs what the docs tell their readers to type, and holds the docs to what comes out.

A page's `sh` blocks run in order in a scratch copy of the checkout, and must print every line of its `text`
blocks. Its `python` blocks run as one program, if one of them imports acksim. A `bash` block sets a machine
up or starts a server, and is not run.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from acksim.lab.group import Group
from acksim.lab.servers import private_rabbitmq

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# Status 1 is a finding, which is what the examples of these commands are there to show.
SHELL_PRELUDE = """
set -o pipefail
trap 'status=$? command=$BASH_COMMAND
      [[ $status = 1 && $command =~ ^acksim(\\ check|\\ tune|\\ validate|-lab\\ run) ]] ||
        { echo "exit status $status: $command" >&2; exit $status; }' ERR
"""


def blocks(page, language):
    return [text for each, text in BLOCK.findall(page.read_text()) if each == language]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def squeezed(text):
    return " ".join(text.split())


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


@pytest.fixture
def output_in_copy(tmp_path):
    copy = tmp_path / "acksim"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "dist", "node_modules"))

    def run(*command, **environment):
        # A group, so that workers which a page starts in the background end with it.
        group = Group(command, tmp_path / "output", os.environ | environment, copy)
        try:
            assert group.program.wait(timeout=300) == 0, group.output()[-4000:]
        finally:
            group.kill()
        return group.output()

    return run


@each([page for page in PAGES if blocks(page, "sh") or blocks(page, "text")])
def test_commands_run_and_print_what_is_shown(page, output_in_copy):
    script = "".join(blocks(page, "sh"))
    if "acksim-lab" in script and not shutil.which("rabbitmq-server") and not os.environ.get("CI"):
        pytest.skip("it needs a broker")
    with ExitStack() as stack:
        environment = {}
        if "CELERY_BROKER_URL" in script:
            environment["CELERY_BROKER_URL"] = stack.enter_context(private_rabbitmq()).url
        output = squeezed(output_in_copy("bash", "-c", SHELL_PRELUDE + script + "exit 0", **environment))
    assert [line for line in "".join(blocks(page, "text")).splitlines() if squeezed(line) not in output] == []


@each([page for page in PAGES if any("import acksim" in block for block in blocks(page, "python"))])
def test_python_runs(page, output_in_copy):
    output_in_copy(sys.executable, "-c", "".join(blocks(page, "python")))


@each(PAGES)
def test_no_command_of_acksim_escapes_being_run(page):
    assert blocks(page, "") == []
    assert re.findall(r"^(?:\./dev env )?acksim.*", "".join(blocks(page, "bash")), re.MULTILINE) == []


@each(PAGES)
def test_links_and_dev_commands_exist(page):
    text = page.read_text()
    for link, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"
    for name in re.findall(r"\./dev ([a-z-]+)", text):
        assert (ROOT / f"app/dev/commands/{name}.sh").exists(), name


def test_every_option_is_in_the_docs():
    def printed(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    names = re.findall(r"^  ([a-z]+)  ", printed("acksim", "--help"), re.MULTILINE)
    commands = [("acksim", name) for name in names]
    commands += [("acksim-lab", name) for name in ("run", "capture", "events")]
    options = {each for command in commands for each in re.findall(r"--[a-z-]+", printed(*command, "--help"))}
    assert "--attempts" in options
    assert options - set(re.findall(r"--[a-z-]+", "".join(page.read_text() for page in PAGES))) == set()


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []
