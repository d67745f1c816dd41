"""What holds for every command: output loses nothing, names stay text, and endless input is refused."""

import csv
import io
import os
import resource
import signal
import subprocess
import time
from functools import cache
from pathlib import Path

import pytest

SCENARIO = """\
title = "=title"
[queues."=queue"]
[tasks."+task"]
count = 3
duration = { file = "samples.csv" }
[workers."@worker"]
ack = "early"
[[cases]]
name = "-case()"
"""
TABLE = """\
run,message,worker,task,queue,published,started,finished,outcome,task_id
=run,1,@worker,+task,=queue,0,0,1,ok,=id
=run,2,@worker,+task,=queue,0,1,2,ok,+id
=run,3,@worker,+task,=queue,0,2,3,ok,@id
"""
INPUTS = {"s.toml": SCENARIO, "samples.csv": "duration\n1\n", "table.csv": TABLE}
STUDIES = {
    "run": "run s.toml",
    "explain": "explain s.toml --message 1",
    "check": "check s.toml --messages 1 --faults 1",
    "estimate": "estimate s.toml",
    "tune": "tune s.toml --vary workers.@worker.count=1,2 --faults 0",
    "validate": "validate s.toml table.csv",
    "calibrate": "calibrate s.toml table.csv",
}
READERS = {**STUDIES, "import": "import table.csv"}
PRINTERS = {**READERS, "examples": "examples", "schema": "schema"}
SAVERS = [
    ("run", "--attempts"),
    ("import", "--overwrite --output"),
    ("calibrate", "--output"),
    *((command, "--report") for command in ("run", "check", "tune", "validate")),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in INPUTS.items():
        Path(name).write_text(text)


def acksim(line, stdout=subprocess.PIPE, limit=None):
    return subprocess.run(
        ["acksim", *line.split()],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit and (lambda: resource.setrlimit(limit[0], (limit[1], limit[1]))),
    )


@cache
def has_reports():
    return acksim("run s.toml --report /dev/null").returncode == 0


def saving(command, option):
    if option == "--report" and not has_reports():
        pytest.skip("this build has no report page")
    return f"{PRINTERS[command]} {option}"


def files():
    return {str(path): path.read_text() for path in Path().rglob("*") if path.is_file()}


def assert_refused(done, words, expected=INPUTS):
    assert done.returncode == 2
    assert words in done.stderr
    assert files() == expected


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", PRINTERS)
def test_a_full_disk_is_named(command):
    with Path("/dev/full").open("w") as full:
        assert_refused(acksim(PRINTERS[command], full), "the disk is full")


@pytest.mark.parametrize("command", PRINTERS)
def test_a_closed_pipe_is_named(command):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        assert_refused(acksim(PRINTERS[command], pipe), "has closed the pipe")


@pytest.mark.parametrize(("command", "option"), SAVERS)
def test_a_write_that_fails_keeps_the_earlier_file(command, option):
    Path("out").write_text("earlier")
    done = acksim(f"{saving(command, option)} out", limit=(resource.RLIMIT_FSIZE, 20))
    assert_refused(done, "The earlier file is unchanged", {**INPUTS, "out": "earlier"})


@pytest.mark.parametrize("line", [STUDIES["check"] + " --save saved", "examples profile-a --output new.toml"])
def test_a_write_that_fails_leaves_no_part_of_a_new_file(line):
    assert_refused(acksim(line, limit=(resource.RLIMIT_FSIZE, 20)), "cannot write")


def inputs_of(command):
    return [name for name in INPUTS if name.replace("samples.csv", "s.toml") in READERS[command].split()]


@pytest.mark.parametrize(("command", "option"), [*SAVERS, ("run", "--format csv --resume")])
def test_no_input_is_replaced(command, option):
    for name in inputs_of(command):
        assert_refused(acksim(f"{saving(command, option)} ./{name}"), "it is the input")


@pytest.mark.parametrize("command", READERS)
def test_nothing_is_appended_to_an_input(command):
    for name in inputs_of(command):
        with Path(name).open("a") as file:
            assert_refused(acksim(READERS[command], file), "standard output goes to")


@pytest.mark.parametrize(("command", "option"), SAVERS)
def test_ctrl_c_keeps_the_earlier_file(command, option):
    # Ctrl-C comes while the command waits for its input, so it cannot be too late.
    line, piped = saving(command, option), inputs_of(command)[0]
    Path("out").write_text("earlier")
    os.mkfifo("pipe")
    words = ["acksim", *line.replace(piped, "pipe").split(), "out"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        with Path("pipe").open("w") as pipe:
            process.send_signal(signal.SIGINT)
            pipe.write(INPUTS[piped])
        assert "interrupted" in process.communicate()[1]
    assert process.returncode == 130
    assert files() == {**INPUTS, "out": "earlier"}


@pytest.mark.parametrize(
    "line",
    [*(f"{line} --format csv" for line in STUDIES.values()), "import table.csv", "run s.toml --attempts out"],
)
def test_no_name_becomes_a_formula(line):
    done = acksim(line)
    text = files().get("out", done.stdout)
    fields = [field.strip() for row in csv.reader(io.StringIO(text)) for field in row]
    assert any(name in text for name in ("=title", "+task", "-case")), done.stderr
    for field in fields:
        assert not field.startswith(("=", "+", "@", "-")) or field.removeprefix("-")[0].isdigit()


@pytest.mark.parametrize("command", READERS)
def test_endless_input_is_refused_within_a_gibibyte(command):
    for name in inputs_of(command):
        Path(name).unlink()
        Path(name).symlink_to("/dev/zero")
        done = acksim(READERS[command], limit=(resource.RLIMIT_AS, 1 << 30))
        assert (done.returncode, done.stdout) == (2, "")
        assert "larger than the limit" in done.stderr
        Path(name).unlink()
        Path(name).write_text(INPUTS[name])


def test_a_file_that_one_run_resumes_is_refused_to_a_second():
    sweep = "run prefetch-matrix --set tasks.job.count=100000 --sweep seed=1..100000 -j 1 --resume out.csv"
    with subprocess.Popen(["acksim", *sweep.split()], stderr=subprocess.DEVNULL) as first:
        try:
            while not (Path("out.csv").exists() and Path("out.csv").stat().st_size):
                assert first.poll() is None
                time.sleep(0.01)
            first.send_signal(signal.SIGSTOP)
            second = acksim(sweep)
        finally:
            first.kill()
    assert second.returncode == 2
    assert "in use by another run" in second.stderr
    # The killed run has left no lock behind: this refusal is about what the file holds.
    assert "not what this run writes" in acksim("run s.toml --resume out.csv").stderr


def test_import_writes_only_files_that_are_named_and_new():
    rows = "".join(f"{n},w,job,q,{n},{n},{n + 0.1 + n % 7 / 10},ok\n" for n in range(1, 2501))
    Path("long.csv").write_text("message,worker,task,queue,published,started,finished,outcome\n" + rows)
    Path("prod-1.csv").write_text("mine")
    before = files()
    line = "import long.csv --concurrency 1 --prefetch 1 --ack late -o prod.toml"
    assert_refused(acksim(f"{line} --samples prod"), "prod-1.csv: the file exists already", before)

    assert acksim(line).returncode == 0
    after = files()
    assert after == {**before, "prod.toml": after["prod.toml"]}
    assert acksim("run prod.toml").returncode == 0
    assert_refused(acksim(line), "prod.toml: the file exists already", after)

    assert acksim(f"{line} --samples lists --overwrite").returncode == 0
    assert set(files()) == {*after, "lists-1.csv"}
    assert acksim("run prod.toml").returncode == 0


@pytest.mark.parametrize("change", ["--set seed=2", "--sweep seed=2,3"])
def test_expectations_can_be_kept_under_overrides(change):
    Path("s.toml").write_text(SCENARIO + "[expect]\npublished = 4\n")
    skipped = acksim(f"run s.toml {change}")
    assert skipped.returncode == 0
    assert "--keep-expect" in skipped.stderr
    assert acksim(f"run s.toml {change} --keep-expect").returncode == 1
    assert acksim(f"run s.toml {change} --keep-expect --set tasks.+task.count=4").returncode == 0
