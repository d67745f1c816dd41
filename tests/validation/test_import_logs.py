"""`acksim import` reads logs as they lie about: split, rotated, packed, merged under a prefix, or as JSON."""

import gzip
import json
from collections import Counter
from datetime import UTC, datetime

import pytest
from importing import TABLE, imported, rows_of, saved
from program import acksim

ZERO = 1_767_607_200


def lines_of(worker, tasks=4, zero=0):
    """(time, process, message) for a worker with two children."""
    lines = [(zero, "MainProcess", f"celery@{worker} ready.")]
    for task in range(tasks):
        name = f"Task shop.job[{worker}-{task}]"
        lines.append((zero + task + 1.25, "MainProcess", f"{name} received"))
        lines.append(
            (zero + task + 1.75, f"ForkPoolWorker-{task % 2 + 1}", f"{name} succeeded in 0.5s: None")
        )
    return lines


def spelled(time, pattern="%Y-%m-%d %H:%M:%S,%f"):
    return datetime.fromtimestamp(ZERO + time, UTC).strftime(pattern)


def plain(time, process, message):
    return f"[{spelled(time)[:-3]}: INFO/{process}] {message}"


def log_of(lines, spell=plain):
    return "".join(spell(*line) + "\n" for line in lines)


def shares(*files):
    return sorted(Counter(row["worker"] for row in rows_of(*files) if row["outcome"] == "ok").values())


def test_the_logs_of_children_belong_to_their_worker(tmp_path):
    for worker in "ab":
        for process in ("MainProcess", "ForkPoolWorker-1", "ForkPoolWorker-2", "ForkPoolWorker-3"):
            own = [line for line in lines_of(worker) if line[1] == process]
            saved(tmp_path, log_of(own), f"{worker}-{process[-1]}.log")
    assert Counter(row["worker"] for row in rows_of(*tmp_path.iterdir())) == {"celery@a": 4, "celery@b": 4}


@pytest.mark.parametrize("suffix", [".1", ".2.gz", "-20260105.gz", ".2026-01-05"])
def test_rotated_and_packed_logs_are_one_worker(tmp_path, suffix):
    for worker in ("w1", "w2"):
        older = log_of(lines_of(worker)[:4]).encode()
        (tmp_path / f"{worker}.log{suffix}").write_bytes(gzip.compress(older) if "gz" in suffix else older)
        saved(tmp_path, log_of(lines_of(worker)[4:]), f"{worker}.log")
    assert Counter(row["worker"] for row in rows_of(*tmp_path.iterdir())) == {"celery@w1": 4, "celery@w2": 4}


@pytest.mark.parametrize("older", ["w-2026-01-05.log", "w.1.log"])
def test_a_rotation_may_stand_before_the_ending(tmp_path, older):
    lines = lines_of("w")[1:]
    assert shares(saved(tmp_path, log_of(lines[:4]), older), saved(tmp_path, log_of(lines[4:]), "w.log")) == [
        4
    ]


def test_numbered_logs_of_the_same_time_are_several_workers(tmp_path):
    assert shares(*(saved(tmp_path, log_of(lines_of(n)[1:]), f"worker.{n}.log") for n in "12")) == [4, 4]


def test_files_of_one_name_in_several_folders_are_several_workers(tmp_path):
    for worker in "abc":
        (tmp_path / worker).mkdir()
        saved(tmp_path, log_of(lines_of(worker)[1:]), f"{worker}/worker.log")
    assert {row["worker"] for row in rows_of(*tmp_path.glob("*/*"))} == set("abc")


def test_a_container_that_comes_back_under_another_name_is_one_worker(tmp_path):
    assert shares(saved(tmp_path, log_of(lines_of("a") + lines_of("b", zero=60)))) == [8]


def test_logs_that_were_appended_to_one_another(tmp_path):
    assert shares(saved(tmp_path, log_of(lines_of("a", 9) + lines_of("b", 8)))) == [8, 9]


FORMATS = {
    "kubectl": lambda w, t, *rest: f"[pod/{w}/celery] {spelled(t + 0.3, '%FT%T.%fZ')} {plain(t, *rest)}",
    "journald": lambda w, t, *rest: f"{spelled(t, '%b %d %T')} {w} celery[12]: {plain(t, *rest)}",
    "one host": lambda w, t, *rest: f"{spelled(t, '%FT%T+0000')} host celery[{ord(w)}]: {plain(t, *rest)}",
    "compose": lambda w, *line: f"worker-{w}  | {plain(*line)}",
    "honcho": lambda w, t, *rest: f"{spelled(t, '%T')} worker.{w} | {plain(t, *rest)}",
    "level first": lambda w, t, _, text: f"{w} | {'INFO' if t % 2 < 1 else 'ERROR'} | {spelled(t)} | {text}",
    "no-break space": lambda w, *line: f"{w} | {plain(*line)}".replace(" ", "\u00a0"),
    "structlog": lambda w, t, _, text: json.dumps(
        {"event": text, "timestamp": spelled(t, "%FT%T.%fZ"), "host": w}
    ),
    "elastic": lambda w, t, _, text: json.dumps(
        {"@timestamp": spelled(t, "%FT%T.%fZ"), "agent": {"name": "a"}, "host": {"name": w}, "message": text}
    ),
    "cloudwatch": lambda w, *line: json.dumps({"message": plain(*line), "logStreamName": w}),
    "epoch": lambda w, t, _, text: f"[pod/{w}/c] " + json.dumps({"ts": (ZERO + t) * 1000, "msg": text}),
    "fluent bit": lambda w, t, *rest: json.dumps(
        {"time": spelled(t + 1, "%FT%TZ"), "log": plain(t, *rest) + "\n", "kubernetes": {"pod_name": w}}
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_merged_log_reads_like_the_workers_own(tmp_path, name):
    workers = {"a": lines_of("a"), "b": lines_of("b", 3, zero=0.125)}
    merged = sorted((line, worker) for worker, lines in workers.items() for line in lines)
    text = "".join(FORMATS[name](worker, *line) + "\n" for line, worker in merged)
    own = [saved(tmp_path, log_of(lines), f"{worker}.log") for worker, lines in workers.items()]
    assert imported(saved(tmp_path, text)) == imported(*own)


def test_lines_whose_time_cannot_be_read_are_counted(tmp_path):
    text = log_of(lines_of("a")) + "[yesterday: INFO/MainProcess] Task shop.job[x] received\n"
    assert "1 line of" in acksim("import", saved(tmp_path, text)).stderr


def test_a_packed_file_that_is_cut_off_is_refused(tmp_path):
    (tmp_path / "w.log.gz").write_bytes(gzip.compress(log_of(lines_of("a")).encode())[:-20])
    done = acksim("import", tmp_path / "w.log.gz")
    assert (done.returncode, done.stdout) == (2, "")
    assert "cut off" in done.stderr


def test_a_folder_of_unreadable_files_tells_their_fault(tmp_path):
    (tmp_path / "w.log.gz").write_bytes(gzip.compress(log_of(lines_of("w")).encode())[:-20])
    done = acksim("import", tmp_path)
    assert (done.returncode, "w.log.gz" in done.stderr) == (2, True)


def test_explain_reads_a_rotated_log(tmp_path):
    assert (
        "Message 1"
        in acksim("explain", saved(tmp_path, log_of(lines_of("w")), "w.log.1"), "--message", 1).stdout
    )


def test_a_long_table_is_read_in_pieces(tmp_path):
    header = TABLE.splitlines()[0]
    rows = "".join(f'{n},w1,{n},{n},{n},ok,"{"a" * 499}\n{"b" * 9}"\n' for n in range(1, 5001))
    assert len(rows_of(saved(tmp_path, f"{header},remark\n{rows}"))) == 5000
    assert (
        "file.csv:10002:" in acksim("import", saved(tmp_path, f"{header},remark\n{rows}1,w1,soon\n")).stderr
    )


def test_long_events_are_read_in_pieces(tmp_path):
    events = [
        {"type": "task-started", "uuid": str(n), "timestamp": n, "hostname": "w", "args": "a" * 2000}
        for n in range(1200)
    ]
    assert len(rows_of(saved(tmp_path, json.dumps(events, indent=1)))) == 1200
    lines = "".join(json.dumps(event) + "\n" for event in events)
    assert "file.csv:1201:" in acksim("import", saved(tmp_path, lines + "{oops}\n")).stderr
