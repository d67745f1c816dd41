"""What --report states, what it and --timeline refuse, and that they then leave every file as it was."""

import json
import re
import subprocess

import pytest

SCENARIO = '[queues.q]\n[tasks.job]\ncount = 2\nduration = "1s"\n[workers.w]\n'


def acksim(folder, *words):
    (folder / "jobs.toml").write_text(SCENARIO)
    return subprocess.run(["acksim", *words], cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("run jobs.toml --report jobs.toml", "jobs.toml"),
        ("check jobs.toml --report jobs.toml", "jobs.toml"),
        ("tune jobs.toml --vary workers.w.count=1,2 --report jobs.toml", "jobs.toml"),
        ("run jobs.toml --report missing/page.html", "missing"),
        ("run jobs.toml --report same --attempts same", "same file"),
        ("run jobs.toml --report page.html --resume sweep.csv", "cannot be resumed"),
        ("run jobs.toml --report page.html --set workers.w.prefetch=-1", "prefetch"),
        ("run jobs.toml --timeline --format json", "--timeline"),
    ],
)
def test_a_refusal_comes_before_any_output(tmp_path, words, complaint):
    result = acksim(tmp_path, *words.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert complaint in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"jobs.toml": SCENARIO}


def test_a_report_changes_no_output_and_is_the_same_on_any_number_of_threads(tmp_path):
    words = ["run", "jobs.toml", "--sweep", "workers.w.count=1..20", "--format", "csv"]
    plain = acksim(tmp_path, *words)
    for jobs in "12":
        assert acksim(tmp_path, *words, "--jobs", jobs, "--report", f"{jobs}.html").stdout == plain.stdout
    assert (tmp_path / "1.html").read_bytes() == (tmp_path / "2.html").read_bytes()


def page_in(folder):
    return json.loads(re.search(r'id="page">(.*?)</script>', (folder / "page.html").read_text())[1])


@pytest.mark.parametrize("command", ["run", "check --faults 0", "tune --vary workers.w.count=1,2"])
def test_a_report_states_the_options_that_made_it(tmp_path, command):
    name, *own = command.split()
    acksim(
        tmp_path,
        name,
        "jobs.toml",
        *own,
        "--set",
        "workers.w.prefetch=3",
        "--case",
        "1",
        "-j1",
        "--report=page.html",
    )
    stated = " ".join(page_in(tmp_path)["options"]).split()
    assert sorted(stated) == sorted([*own, "--set", "workers.w.prefetch=3", "--case", "1"])


def test_the_report_of_check_has_every_word_that_it_prints(tmp_path):
    printed = acksim(
        tmp_path, "check", "profile-d", "--faults", "1", "--case", "1", "--report", "page.html"
    ).stdout
    assert "Violation 1" in printed
    page = json.dumps(page_in(tmp_path), ensure_ascii=False)

    def words_of(text):
        return set(re.findall(r"[a-z_]+", text.lower()))

    headings = "time what happens and the setting behind it; bounds; the story is that of; what else it costs"
    assert words_of(printed) - words_of(page.replace("\\n", " ")) - words_of(headings) == set()
    assert re.search(r"^Caused by: +(.*)", printed, re.MULTILINE)[1] in page
