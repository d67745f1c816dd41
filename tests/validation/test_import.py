"""`acksim import` reads the measurements of real workers, and tables as people save them."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest
from importing import SAMPLES, TABLE, events_with, imported, rows_of, saved, truth_of
from program import acksim


@pytest.mark.parametrize(
    "name",
    [
        "events.jsonl",
        "events-raw.jsonl",
        "events-dump.txt",
        "celery-5.2/events-raw.jsonl",
        "celery-5.2/events-dump.txt",
    ],
)
def test_events_give_every_execution_that_the_tasks_saw(name):
    truth = sorted(truth_of((SAMPLES / name).parent), key=lambda row: (row["id"], float(row["began"])))
    rows = rows_of(SAMPLES / name)
    ran = sorted(
        (row for row in rows if row["started"]), key=lambda row: (row["task_id"], float(row["started"]))
    )
    keys = ("task_id", "task", "worker", "retries", "redelivered")
    assert [[row[key] for key in keys] for row in ran] == [
        [row[key] for key in ("id", "name", "hostname", "retries", "redelivered")] for row in truth
    ]
    for row, seen in zip(ran, truth, strict=True):
        wait = float(row["started"]) - float(row["published"])
        assert wait == pytest.approx(float(seen["began"]) - float(seen["sent"]), abs=0.05)
    outcomes = Counter(row["outcome"] for row in rows)
    # Without its traceback, this sample's hard limit is like a lost child.
    limits = 2 if name == "events.jsonl" else 4
    assert outcomes == {
        "ok": 14,
        "retry": 4,
        "failed": 4,
        "timeout": limits,
        "killed": 7 - limits,
        "pending": 1,
    }


@pytest.mark.parametrize("folder", [SAMPLES, SAMPLES / "celery-5.2"])
def test_logs_give_each_success_and_retry(folder):
    rows, truth = rows_of(folder / "worker-info.log", folder / "worker-debug.log"), truth_of(folder)
    for outcome, state in (("ok", "SUCCESS"), ("retry", "RETRY")):
        assert sorted(
            (r["task_id"], r["worker"], r["retries"]) for r in rows if r["outcome"] == outcome
        ) == sorted((r["id"], r["hostname"], r["retries"]) for r in truth if r["state"] == state)
    lengths = {
        row["id"]: float(row["ended"]) - float(row["began"]) for row in truth if row["state"] == "SUCCESS"
    }
    for row in rows:
        assert row["published"] == ""
        if row["outcome"] == "ok":
            assert float(row["finished"]) - float(row["started"]) == pytest.approx(
                lengths[row["task_id"]], abs=0.02
            )


def test_flower_gives_the_last_execution_of_each_task():
    rows = rows_of(SAMPLES / "flower-tasks.json")
    assert len(rows) == 24
    assert {row["task_id"] for row in rows if row["outcome"] == "ok"} == {
        row["id"] for row in truth_of(SAMPLES) if row["state"] == "SUCCESS"
    }


@pytest.mark.parametrize(("offset", "said"), [(7200, "that is corrected"), (3, "ahead of the recorder")])
def test_a_workers_clock(tmp_path, offset, said):
    def shift(event):
        event["timestamp"] += offset * (event["hostname"] == "w2@shop")

    done = acksim("import", events_with(tmp_path, shift))
    assert said in " ".join(done.stderr.split())
    assert (done.stdout == imported(SAMPLES / "events.jsonl")) == (offset == 7200)


def test_a_recording_that_was_cut_off_loses_only_its_last_line(tmp_path):
    text = (SAMPLES / "events.jsonl").read_text()
    assert imported(saved(tmp_path, text + '{"type": "task-rec')) == imported(SAMPLES / "events.jsonl")
    broken = acksim("import", saved(tmp_path, text.replace("}\n", "\n", 30).replace("\n", "}\n", 29)))
    assert broken.returncode == 2
    assert "file.csv:31" in broken.stderr


def with_times(spell):
    rows = [line.split(",") for line in TABLE.splitlines()]
    for row in rows[1:]:
        row[2:5] = [f'"{spell(1_768_435_199 + float(time))}"' if time else "" for time in row[2:5]]
    return "".join(",".join(row) + "\n" for row in rows)


def dated(pattern):
    return with_times(lambda time: datetime.fromtimestamp(time, UTC).strftime(pattern))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        "Load test, Tuesday;;;\n;;;\n" + TABLE.replace(",", ";").replace(".", ",") + ";;;\n\n",
        TABLE.replace(",", "\t").replace("ok", "SUCCESS").replace("worker", "Host name"),
        TABLE.replace(",", " , ").replace("pending", '"Pending"') + "Exported by our tool\n",
        TABLE.replace("3,,0.500,,,", "3.0,NULL,0.500,NaN,None,"),
        TABLE.replace("0.250", "250ms"),
        with_times(lambda time: time),
        with_times(lambda time: round(time * 1000)),
        with_times(lambda time: f"{time:,.3f}"),
        dated("%Y-%m-%dT%H:%M:%S.%fZ"),
        dated("%Y-%m-%d %H:%M:%S,%f+00:00"),
        dated("%d.%m.%Y %H:%M:%S,%f"),
        dated("%m/%d/%Y %I:%M:%S.%f %p"),
        dated("%d %b %Y %H:%M:%S.%f"),
        dated("%A, %B %d, %Y %I:%M:%S.%f\u202f%p GMT+0000"),
        dated("%d-%b-%y %H:%M:%S.%f UTC"),
        dated("%Y/%m/%d %H:%M:%S.%f -00"),
    ],
)
def test_a_table_reads_alike_however_it_is_saved(tmp_path, text):
    assert imported(saved(tmp_path, text)) == imported(saved(tmp_path, TABLE, "clean.csv"))


def test_a_column_mapping_with_units_and_words(tmp_path):
    table = saved(
        tmp_path,
        "Job;Queued;Took (ms);Done;Result\n"
        "b;2026-01-05 11:00:01+01:00;250;2026-01-05 10:00:03Z;fine\n"
        "a;2026-01-05 10:00:00Z;1500;2026-01-05 10:00:02Z;fine\n",
    )
    mapping = ["message=job", "published=Queued", "duration=Took (ms)", "finished=Done", "outcome=Result"]
    rows = rows_of(table, *(f"--column={each}" for each in mapping), "--outcome", "fine=ok")
    assert [(row["task_id"], row["published"], row["started"], row["outcome"]) for row in rows] == [
        ("a", "0.000000", "0.500000", "ok"),
        ("b", "1.000000", "2.750000", "ok"),
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (TABLE.replace("2.125", "soon"), 'file.csv:3: "soon" is not a time'),
        (TABLE.replace("failed", "meh"), "--outcome"),
        (TABLE.replace("0.375", "0,375"), "decimal comma"),
        (TABLE.replace("1.500", '"1,500"'), "part thousands"),
        (TABLE.replace("1.500", "1.76761E+09"), "lost its last digits"),
        (TABLE.replace("1.500", "1767607200"), "ten years apart"),
        ("id,started\na,01/02/2026 10:00\nb,02/02/2026 10:00\n", "--dates day-first"),
        ("Job,Began\n1,2\n", "--column"),
        ("id,started\na,46037.416667\n", "--time-unit d"),
        ("just words\n", "no table"),
        ('{"hello": 1}', "none of the exports"),
        ("[" * 100_000, "nested too deeply"),
        ("\n", "the file is empty"),
        (TABLE + "," * 20_000 + "x\n", "file.csv:5: this row has more than 16384 fields"),
        (TABLE + "1\n" * 30_000_000, "more than 30,000,000 executions"),
        ('{"queues": [{"vhost": "/"}]}', "key 'name' not found"),
        ('{"queues": []}\n{"queues": []}', "file.csv:2: this is not JSON. A second document"),
    ],
    ids=range(17),
)
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, text, said):
    done = acksim("import", saved(tmp_path, text))
    assert (done.returncode, done.stdout) == (2, "")
    assert said in " ".join(done.stderr.split())


def test_a_late_date_settles_the_order_of_those_before_it(tmp_path):
    rows = rows_of(saved(tmp_path, "id,started\na,12/01/2026 10:00\nb,13/01/2026 10:00\n"))
    assert [row["started"] for row in rows] == ["0.000000", "86400.000000"]


def test_names_stay_text_and_survive_a_second_import(tmp_path):
    once = imported(saved(tmp_path, TABLE.replace("w1", "=1+1")))
    assert ",'=1+1," in once
    assert imported(saved(tmp_path, once)) == once


def test_an_input_is_never_overwritten(tmp_path):
    table = saved(tmp_path, TABLE)
    assert acksim("import", table, "-o", table).returncode == 2
    assert table.read_text() == TABLE


def test_run_numbers_with_decimals_still_find_their_events(tmp_path):
    recording = Path(__file__).parents[2] / "validation/recorded/celery/A-early-kill-group-5.6"
    saved(tmp_path, (recording / "attempts.csv").read_text(), "attempts.csv")
    saved(tmp_path, (recording / "events.csv").read_text().replace("\n1,", "\n1.0,"), "events.csv")
    results = [
        acksim("validate", recording / "scenario.toml", folder, "--format", "csv").stdout
        for folder in (recording, tmp_path)
    ]
    assert results[0] == results[1] != ""
