"""What --report and --timeline refuse, and that they then leave every file as it was."""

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
