"""`acksim run` as a user meets it: formats, statuses, and everything that can go wrong with its output."""

import csv
import io
import json
import os
import pty
import re
import resource
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

JOBS = """
replications = 3
[queues.jobs]
[tasks.job]
count = 20
arrivals = { poisson = "20/s" }
duration = { exponential = "100ms" }
[workers.w]
count = 2
prefetch = 1
"""
SAMPLED = "jobs.toml --set 'tasks.job.duration={samples=\"samples.csv\"}'"
ENDLESS = "jobs.toml --sweep seed=1..1000 --sweep workers.w.prefetch=1..10000"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("jobs.toml").write_text(JOBS)


def command(line):
    return ["acksim", "run", *shlex.split(line)]


def run(line, status=0, **options):
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(command(line), stderr=subprocess.PIPE, text=True, timeout=60, **options)
    assert done.returncode == status, done.stderr
    return done


def cells(line):
    return json.loads(run(f"{line} --format json").stdout)["cells"]


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def files():
    return sorted(path.name for path in Path().iterdir())


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def interrupt(line, once, **options):
    with subprocess.Popen(command(line), stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            deadline = time.monotonic() + 30
            while not once():
                assert time.monotonic() < deadline
                time.sleep(0.005)
            process.send_signal(signal.SIGINT)
            messages = process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    return " ".join(messages.split())


def test_the_table_reconciles_and_tells_what_went_wrong():
    table = " ".join(run("profile-a").stdout.split())
    assert "published 4 = succeeded 3 + unfinished 0 + dropped 0 + failed 0 + lost 1" in table
    assert "Message 2 was lost" in table
    assert "Nothing here is random" in table
    assert "retries" not in table


def test_the_offered_explain_command_tells_of_the_same_loss():
    table = run(f"profile-a --sweep faults.0.at=30s,1s --set 'title={'a --b ' * 7}'").stdout
    offered = re.split(r"\n[-\n]", table.split("Step by step: ")[1])[0]
    assert "\\\n" in offered
    assert "Message 2 was lost" in subprocess.check_output(["sh", "-c", offered], text=True)


@pytest.mark.parametrize(
    "line",
    [
        "flaky-task",
        "jobs.toml --sweep workers.w.count=1,2,40",
        "jobs.toml --sweep workers.w.count=1..11 --sweep workers.w.prefetch=1..10 --metrics 'l*'",
        f"jobs.toml --set title={'long' * 50}",
    ],
)
def test_tables_keep_within_100_columns(line):
    assert 0 < max(map(len, run(line).stdout.splitlines())) <= 100


def test_json_and_csv_agree():
    line = "jobs.toml --sweep workers.w.count=1,2 --baseline 1"
    table = rows(run(f"{line} --format csv").stdout)
    for cell, row in zip(cells(line), table, strict=True):
        assert (row["cell"], int(row["workers.w.count"])) == (
            cell["name"],
            cell["parameters"]["workers.w.count"],
        )
        for group, infix in [("metrics", ""), ("differences", "_diff")]:
            for name, estimate in cell.get(group, {}).items():
                fields = [row[name + infix + suffix] for suffix in ["", "_low", "_high"]]
                assert [float(field) if field else None for field in fields] == list(estimate.values())[:3]
    assert [bool(row["workers.w2.busy"]) for row in table] == [False, True]
    assert [bool(row["latency_p95_diff"]) for row in table] == [False, True]


def test_a_case_that_leaves_a_setting_alone_shows_the_files_value():
    Path("jobs.toml").write_text(
        JOBS + '[[cases]]\nname = "a"\n[[cases]]\nname = "b"\nset.workers.w.count = 5'
    )
    assert [row["workers.w.count"] for row in rows(run("jobs.toml --format csv").stdout)] == ["2", "5"]


def test_a_loop_is_a_result_in_every_format():
    ending = next(cell["ending"] for cell in cells("profile-c") if cell["name"] == "poison")
    assert (ending["stop"], ending["loops"][0]["message"]) == ("loop", 2)
    assert "loop" in [row["ending"] for row in rows(run("profile-c --format csv").stdout)]
    assert "endless loop" in run("profile-c").stdout


def test_a_growing_backlog_is_flagged():
    line = "jobs.toml --set tasks.job.count=3000 --sweep workers.w.count=1,4"
    assert [cell["ending"]["backlog_grows"] for cell in cells(line)] == [3, 0]
    [p95] = [line for line in run(line).stdout.splitlines() if "latency p95" in line]
    assert p95.count("and growing") == 1


def test_the_warm_up_stays_out_of_the_latencies():
    metrics = cells("jobs.toml --set 'tasks.job.arrivals={every=1s}' --warmup 9.5s")[0]["metrics"]
    assert (metrics["succeeded"]["mean"], metrics["latency_samples"]["mean"]) == (20, 10)


def test_a_missed_expectation_is_status_1_unless_settings_are_overridden():
    Path("jobs.toml").write_text(JOBS + "[expect]\nsucceeded = 21")
    miss = "succeeded is 20, expected = 21 (jobs.toml:12)"
    assert miss in run("jobs.toml", status=1).stdout
    assert miss in run("jobs.toml --format json", status=1).stderr
    assert "[expect] is skipped" in run("jobs.toml --set workers.w.count=3").stderr
    for name in ["out.csv", "out.json"] * 2:
        run(f"jobs.toml --resume {name}", status=1)


def test_attempts_have_a_row_for_each_execution_and_each_message_without_one():
    run("jobs.toml --sweep workers.w.count=0,2 --attempts attempts.csv")
    text = Path("attempts.csv").read_text()
    assert text.startswith(
        "cell,run,message,worker,retries,redelivered,published,started,committed,finished,outcome,"
    )
    table = rows(text)
    assert len({(row["cell"], row["run"], row["message"]) for row in table}) == len(table) == 2 * 3 * 20
    assert {(row["outcome"], row["worker"], row["retries"], row["started"]) for row in table[:60]} == {
        ("pending", "", "", "")
    }
    latencies = [float(row["finished"]) - float(row["published"]) for row in table[60:]]
    assert sum(latencies) / 60 == pytest.approx(
        cells("jobs.toml")[0]["metrics"]["latency_mean"]["mean"], abs=1e-6
    )


def test_names_cannot_become_formulas_or_steer_a_terminal():
    cases = '[[cases]]\nname = "=1+1"\n[[cases]]\nname = "@x"\nset.title = "-2+3\\u001b[2J"'
    Path("jobs.toml").write_text(JOBS + cases)
    results = run("jobs.toml --format csv --attempts attempts.csv").stdout
    assert [(row["cell"], row["title"]) for row in rows(results)] == [("'=1+1", ""), ("'@x", "'-2+3 [2J")]
    assert {row["cell"] for row in rows(Path("attempts.csv").read_text())} == {"'=1+1", "'@x"}
    assert "\x1b" not in run("jobs.toml").stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "SCENARIO is required"),
        ("jobs.toml --job 2", "did you mean --jobs?"),
        ("jobs.toml --jobs 0", "from 1 up to 1024"),
        ("jobs.toml --jobs", "--jobs needs a value"),
        ("jobs.toml --seed 99999999999999999999", "a whole number"),
        ("jobs.toml --format xml", "table, json, csv or markdown"),
        ("jobs.toml --attempts --format json", "put its FILE.csv after it"),
        ("jobs.toml --attempts missing/attempts.csv", "its folder does not exist"),
        ("jobs.toml --attempts .", "it is a folder"),
        ("jobs.toml --metrics latncy_p95", 'did you mean "latency_p95"?'),
        ("jobs.toml --precision 0.02", "latency_p95=2%"),
        ("jobs.toml --precision 0%", "above 0"),
        ("jobs.toml --shard 0/2", "I from 1 to N"),
        ("jobs.toml --resume out.txt", "CSV or JSON"),
        ("jobs.toml --resume out.csv --attempts attempts.csv", "cannot be resumed"),
        ("jobs.toml --sweep workers.w.prefetch=1,-1,2 --sweep seed=1..99 --format csv", "-1"),
    ],
)
def test_bad_arguments_are_status_2_and_write_nothing(line, words):
    done = run(line, status=2)
    assert words in done.stderr
    assert (done.stdout, files()) == ("", ["jobs.toml"])


def test_help_and_version():
    assert "Examples:\n  acksim run" in run("--help").stdout
    assert "What will happen?" in subprocess.check_output(["acksim"], text=True)
    assert subprocess.check_output(["acksim", "--version"], text=True).startswith("acksim 0.")


@pytest.mark.parametrize("option", ["--attempts", "--format csv --resume"])
@pytest.mark.parametrize("name", ["jobs.toml", "./samples.csv", "soft-link", "hard-link"])
def test_no_input_is_overwritten(option, name):
    Path("samples.csv").write_text("duration\n1\n")
    Path("soft-link").symlink_to("jobs.toml")
    Path("hard-link").hardlink_to("samples.csv")
    line = f"{SAMPLED} {option} {name}"
    assert "it is the input" in run(line, status=2).stderr
    assert (Path("jobs.toml").read_text(), Path("samples.csv").read_text()) == (JOBS, "duration\n1\n")


def test_results_are_not_appended_to_the_scenario():
    with Path("jobs.toml").open("a") as scenario:
        assert "standard output goes to jobs.toml" in run("jobs.toml", status=2, stdout=scenario).stderr
    assert Path("jobs.toml").read_text() == JOBS


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named():
    with Path("/dev/full").open("w") as full:
        assert "standard output: the disk is full" in run("jobs.toml", status=2, stdout=full).stderr


def test_a_write_that_fails_midway_keeps_the_earlier_file():
    Path("attempts.csv").write_text("earlier")
    done = run("jobs.toml --attempts attempts.csv", status=2, preexec_fn=limit_files_to(1000))
    assert "The earlier file is unchanged" in done.stderr
    assert (Path("attempts.csv").read_text(), files()) == ("earlier", ["attempts.csv", "jobs.toml"])


def test_a_closed_pipe_ends_a_sweep_with_a_message():
    reading, writing = os.pipe()
    os.close(reading)
    assert "closed the pipe" in run(f"{ENDLESS} --format csv", status=2, stdout=writing).stderr
    os.close(writing)


def test_ctrl_c_leaves_well_formed_results_and_no_half_of_the_attempts():
    results = Path("out.json")
    with results.open("w") as out:
        line = f"{ENDLESS} --format json --attempts attempts.csv"
        messages = interrupt(line, lambda: results.stat().st_size > 20_000, stdout=out)
    kept = json.loads(results.read_text())
    assert not kept["complete"]
    assert [cell["number"] for cell in kept["cells"]] == list(range(1, len(kept["cells"]) + 1))
    assert f"{len(kept['cells']):,} of 10,000,000 cells are finished" in messages
    assert "attempts.csv was not written" in messages
    assert files() == ["jobs.toml", "out.json"]


def test_a_sweep_goes_on_after_ctrl_c():
    results = Path("out.csv")
    kept = ""
    for _ in range(2):
        enough = len(kept) + 20_000
        interrupt(
            f"{ENDLESS} --resume out.csv", lambda n=enough: results.exists() and results.stat().st_size > n
        )
        assert results.read_text().startswith(kept)
        kept = results.read_text()
    assert [int(row["number"]) for row in rows(kept)] == list(range(1, kept.count("\n")))


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_file_cut_off_anywhere_resumes_to_the_same_bytes(form):
    line = f"jobs.toml --sweep workers.w.count=1..6 --baseline 1 --shard 2/2 --format {form}"
    whole = run(line).stdout
    ends = [at for at, letter in enumerate(whole) if letter == "\n"]
    for size in sorted({0, 5, *(end + step for end in ends for step in (-9, -1, 0, 1))}):
        Path("out").write_text(whole[:size])
        run(f"{line} --resume out")
        assert Path("out").read_text() == whole, size

    Path("out").unlink()
    assert (
        "is kept" in run(f"{line} --resume out", status=2, preexec_fn=limit_files_to(len(whole) - 200)).stderr
    )
    Path("jobs.toml").write_text("# A comment changes no result.\n" + JOBS)
    run(f"{line} --resume out")
    assert Path("out").read_text() == whole


def test_a_csv_with_chosen_metrics_is_resumed_by_the_release_that_began_it():
    line = "profile-a --sweep workers.w.count=1..3 --metrics lost --resume out.csv"
    run(line)
    whole = Path("out.csv").read_text()
    Path("out.csv").write_text("".join(whole.splitlines(keepends=True)[:2]))
    run(line)
    assert Path("out.csv").read_text() == whole


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_file_that_release_0_1_began_is_finished(form):
    stored = Path(__file__).parent / "stored"
    begun = (stored / f"begun-by-0.1.{form}").read_text()
    Path("study.toml").write_text((stored / "study.toml").read_text())
    Path(f"out.{form}").write_text(begun)
    run(f"study.toml --sweep workers.w.count=1..3 --resume out.{form}")
    whole = Path(f"out.{form}").read_text()
    assert whole.startswith(begun)
    if form == "csv":
        assert [(row["succeeded"], row["number"]) for row in rows(whole)] == [("4", n) for n in "123"]
    else:
        assert [cell["number"] for cell in json.loads(whole)["cells"]] == [1, 2, 3]


@pytest.mark.parametrize("name", ["out.csv", "out.json"])
@pytest.mark.parametrize("change", ["--seed 2", "--shard 2/2", "--metrics lost", "samples"])
def test_results_of_another_run_are_not_resumed(name, change):
    Path("samples.csv").write_text("duration\n1\n")
    line = f"{SAMPLED} --sweep workers.w.count=1..4 --resume {name}"
    run(line)
    before = Path(name).read_text()
    if change == "samples":
        Path("samples.csv").write_text("duration\n2\n")
    else:
        line += f" {change}"
    assert "not what this run writes" in run(line, status=2).stderr
    assert Path(name).read_text() == before


def test_shards_join_to_the_rows_of_one_machine():
    line = "jobs.toml --sweep workers.w.count=1..7 --sweep seed=1..10 --baseline 25 --format csv"
    header, *whole = run(line).stdout.splitlines()
    shards = [run(f"{line} --shard {shard}/3").stdout.splitlines() for shard in (1, 2, 3)]
    assert [shard[0] for shard in shards] == [header] * 3
    assert [row for shard in shards for row in shard[1:]] == whole


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        command(f"{ENDLESS} --format csv"), stdout=subprocess.DEVNULL, stderr=theirs
    ) as process:
        os.close(theirs)
        try:
            shown = b""
            while b" left" not in shown:
                shown += os.read(ours, 200)
        finally:
            process.kill()
    os.close(ours)
    assert b"of 10,000,000 cells" in shown


def test_series_has_a_row_for_each_stretch_of_each_cell():
    run("jobs.toml --sweep workers.w.count=1,2 --set until=3s --window 1s --series s.csv --jobs 1")
    rows = list(csv.DictReader(Path("s.csv").read_text().splitlines()))
    assert [(row["cell"], row["time"]) for row in rows] == [
        (f"count={count}", time) for count in (1, 2) for time in "012"
    ]
    assert sum(float(row["published"]) for row in rows[:3]) == pytest.approx(20)
    assert (rows[0]["workers.w2.busy"], "elapsed" in rows[0]) == ("", False)
    assert "name the same file" in run("jobs.toml --series s.csv --attempts s.csv", 2).stderr
    assert run("jobs.toml --series jobs.toml", 2).stderr
    assert Path("jobs.toml").read_text() == JOBS


def test_one_case_as_markdown_keeps_names_as_text():
    text = run("profiles --case D --format markdown --set 'title=a|*b*'").stdout
    assert text.startswith(r"### a\|\*b\*: D")
    assert "| duplicate effects | 1 |" in text


def test_attempts_are_the_same_with_a_thread_to_write_them():
    for jobs in (1, 2):
        run(f"jobs.toml --set tasks.job.count=9000 --replications 2 --attempts {jobs}.csv --jobs {jobs}")
    assert Path("1.csv").read_text() == Path("2.csv").read_text()
