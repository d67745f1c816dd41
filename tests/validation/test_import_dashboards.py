"""`acksim import` makes a scenario from what Prometheus and Grafana export."""

import csv
import io
import json
import tomllib
from datetime import UTC, datetime
from itertools import accumulate
from statistics import mean

import pytest
from celery_events import ANSWERS, ZERO, attempts_of
from importing import imported, saved
from program import acksim

WORKERS = ("--workers", 2, "--concurrency", 8, *ANSWERS)
TIMES = [ZERO + 60 * step for step in range(13)]
RATES = [0] + [1.5] * 8 + [4.5] * 4  # Of the minute before.
SENT = list(accumulate(round(60 * rate) for rate in RATES))
LABELS = {"name": "shop.mail", "queue_name": "mail"}


def counters(hostname="a"):
    """Nine in ten take up to 100 ms, and the rest 1 to 2.5 s. The mean is 150 ms."""
    series = [("celery_task_sent_total", {}, 1), ("celery_task_runtime_sum", {}, 0.15)]
    series += [
        ("celery_task_runtime_bucket", {"le": le}, share)
        for le, share in (("0.1", 0.9), ("1.0", 0.9), ("2.5", 1), ("+Inf", 1))
    ]
    return [
        (
            {"__name__": name, **LABELS, "hostname": hostname, **more},
            [share * (1000 + count) for count in SENT],
        )
        for name, more, share in series
    ]


def selector(labels):
    return (
        labels["__name__"] + "{" + ",".join(f'{k}="{v}"' for k, v in labels.items() if k != "__name__") + "}"
    )


def as_json(series):
    result = [
        {"metric": labels, "values": [[t, str(v)] for t, v in zip(TIMES, values, strict=True)]}
        for labels, values in series
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


def as_text(series):
    return "# TYPE celery_task_sent_total counter\ngo_goroutines 8\n" + "".join(
        f"{selector(labels)} {value} {1000 * time}\n"
        for labels, values in series
        for time, value in zip(TIMES, values, strict=True)
    )


def as_csv(series, heading=selector, delimiter=","):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(["Time", *(heading(labels) for labels, _ in series)])
    for step, time in enumerate(TIMES):
        writer.writerow(
            [f"{datetime.fromtimestamp(time, UTC):%F %T}", *(values[step] for _, values in series)]
        )
    return text.getvalue()


def test_rates_and_runtimes_make_a_scenario(tmp_path):
    scenario = tmp_path / "shop.toml"
    imported(saved(tmp_path, as_json(counters()), "query.json"), *WORKERS, "-o", scenario)
    rows = attempts_of(scenario)
    assert {(row["task"], row["queue"]) for row in rows} == {("shop.mail", "mail")}
    early = sum(float(row["published"]) < 480 for row in rows)
    assert (early, len(rows) - early) == pytest.approx((720, 1080), rel=0.1)
    # Spread evenly over their buckets, they would take 220 ms.
    assert mean(float(row["finished"]) - float(row["started"]) for row in rows) == pytest.approx(
        0.15, rel=0.15
    )


@pytest.mark.parametrize(
    "spell",
    [
        as_text,
        as_csv,
        lambda series: "\ufeffsep=;\r\n" + as_csv(series, delimiter=";"),
        lambda series: json.dumps(json.loads(as_json(series)), sort_keys=True, indent=2),
    ],
)
def test_every_format_reads_alike(tmp_path, spell):
    expected = imported(saved(tmp_path, as_json(counters()), "query.json"), *WORKERS)
    assert imported(saved(tmp_path, spell(counters()), "export"), *WORKERS) == expected


def arrivals_of(tmp_path, text, name):
    scenario = tomllib.loads(imported(saved(tmp_path, text, name), *WORKERS))
    return {
        name: (task["arrivals"]["poisson"], scenario["profiles"][name]["factors"])
        for name, task in scenario["tasks"].items()
    }


def test_rates_sums_resets_and_legends_give_the_same_arrivals(tmp_path):
    expected = {"shop.mail": ("2.5/s", [0.6] * 8 + [1.8] * 4)}
    reset = [count - SENT[5] * (step > 5) for step, count in enumerate(SENT)]
    named = {"__name__": "celery_task_sent_total", **LABELS}
    assert arrivals_of(tmp_path, as_json([(named, reset)]), "a.json") == expected
    assert arrivals_of(tmp_path, as_json([(LABELS, SENT)]), "celery_task_sent_total.json") == expected
    assert arrivals_of(tmp_path, as_json([(LABELS, RATES)]), "celery_task_sent.json") == expected
    legend = as_csv([(LABELS, RATES)], lambda labels: labels["name"])
    assert arrivals_of(tmp_path, legend, "Task sent-data-2026-01-05.csv") == expected


def test_a_query_as_a_heading_names_its_task(tmp_path):
    text = as_csv([(LABELS, RATES)], lambda _: 'rate(celery_task_sent_total{name="shop.mail"}[1m])')
    assert list(arrivals_of(tmp_path, text, "celery_task_sent.csv")) == ["shop.mail"]


def test_a_heatmap_counts_each_runtime_once(tmp_path):
    buckets = [({"le": le}, [rate] * len(TIMES)) for le, rate in (("0.1", 1.5), ("1.0", 0.5), ("+Inf", 0))]
    heatmap = saved(tmp_path, as_csv(buckets, lambda labels: labels["le"]), "celery_task_runtime_bucket.csv")
    scenario = tomllib.loads(imported(saved(tmp_path, as_json(counters()[:1])), heatmap, *WORKERS))
    assert scenario["tasks"]["shop.mail"]["duration"]["histogram"]["counts"] == [1080, 360]


SENT_BY = {"__name__": "celery_task_sent_total", **LABELS}
AN_HOUR_LATER = as_csv([(LABELS, SENT)], lambda labels: labels["name"]).replace(
    f" {datetime.fromtimestamp(ZERO, UTC):%H}:", f" {datetime.fromtimestamp(ZERO + 3600, UTC):%H}:"
)


@pytest.mark.parametrize(
    ("named", "text", "said"),
    [
        (
            1,
            as_json([(LABELS, [count + (400, 9000)[step < 6] + 9000 for step, count in enumerate(SENT)])]),
            "only some",
        ),
        (
            1,
            as_json([({**SENT_BY, "instance": name}, SENT) for name in "ab"]),
            '"instance=a" and "instance=b"',
        ),
        (0, as_json([(LABELS, SENT)]), "give only one"),
        (1, AN_HOUR_LATER, "another stretch of time"),
        (1, as_csv([(LABELS, RATES)], lambda _: "increase(celery_task_sent_total[1m])"), "use rate()"),
    ],
    ids=range(5),
)
def test_series_that_would_give_a_wrong_load_are_refused(tmp_path, named, text, said):
    files = saved(tmp_path, as_json(counters()[named:])), saved(tmp_path, text, "celery_task_sent_total")
    done = acksim("import", *files, *WORKERS)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in " ".join(done.stderr.split())


def test_retries_are_no_arrivals(tmp_path):
    retried = ({"__name__": "celery_task_retried_total", **LABELS}, [count // 5 for count in SENT])
    task = tomllib.loads(imported(saved(tmp_path, as_json([*counters(), retried])), *WORKERS))["tasks"][
        "shop.mail"
    ]
    assert (task["arrivals"]["poisson"], task["failures"]) == ("2/s", [{"kind": "retry", "probability": 0.2}])


def test_the_brokers_count_is_shared_as_a_scrape_shares_the_executions(tmp_path):
    published = [
        ({"__name__": "rabbitmq_detailed_queue_messages_published_total", "queue": queue}, SENT)
        for queue in ("mail", "celeryev.1")
    ]
    scrape = "".join(
        f'celery_task_runtime_bucket{{le="{le}",name="{name}",queue_name="mail"}} {count}\n'
        for name, count in (("a", 80), ("b", 20))
        for le in ("1.0", "+Inf")
    )
    files = saved(tmp_path, as_json(published), "broker.json"), saved(tmp_path, scrape, "metrics")
    tasks = tomllib.loads(imported(*files, *WORKERS))["tasks"]
    assert {name: task["arrivals"]["poisson"] for name, task in tasks.items()} == {"a": "2/s", "b": "0.5/s"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('celery_task_sent_total{name="a"} 5\n', "no rate of arrivals"),
        ('celery_task_sent_total{name="a"} five\n', "export:1:"),
        (as_json([(LABELS, RATES)]), "name the file after the metric"),
        (as_csv(counters()).replace(",1090,", ",1.09 K,"), "Formatted data"),
    ],
    ids=range(4),
)
def test_what_a_dashboard_leaves_open_is_refused(tmp_path, text, said):
    done = acksim("import", saved(tmp_path, text, "export"), *WORKERS)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in " ".join(done.stderr.split())
