"""Whether a real run of a mix is the one that acksim predicts. docs/lab.md gives the measure."""

import io
from collections import Counter
from csv import DictReader

import strict
from recordings import Recording, read_rows, read_runs

import acksim

MEASURE = {"checks": "history order timing", "tolerance": "0.03", "slack": "0.12"}
RACES = 1000


def by_lineage(run):
    """A race can change the numbers of published messages, so they go by their parent and their turn."""
    names, siblings = {}, Counter()
    for row in sorted(run, key=lambda row: float(row["published"])):
        if row["message"] not in names:
            family = f"{names.get(row['parent'], '')}/{row['task']}"
            siblings[family] += 1
            names[row["message"]] = f"{family}{siblings[family]}"
    return [row | {"message": names[row["message"]]} for row in run]


def predictions(folder, jitter, replications):
    table = acksim.attempts(
        folder / "scenario.toml", set={"timing.jitter": jitter}, replications=replications
    )
    table["parent"] = table["parent"].astype("Int64")
    table["redelivered"] = table["redelivered"].map({True: "true", False: "false"})
    runs = {}
    for row in DictReader(io.StringIO(table.sort_values("started", kind="stable").to_csv(index=False))):
        runs.setdefault(row["run"], []).append(row)
    return map(by_lineage, runs.values())


def judge(folder):
    """Gives "agrees", "race" or "differs", and the first difference from the run without jitter."""
    (run,) = read_runs(folder / "attempts.csv").values()
    end = float(read_rows(folder / "events.csv")[-1]["time"])
    real = Recording(folder, MEASURE, [by_lineage(run)], set(), end, False)

    def difference(predicted):
        checks = (strict.history_fault, strict.CHECKS["order"], strict.CHECKS["timing"])
        return next(filter(None, (check(predicted, real) for check in checks)), "")

    if not (first := difference(next(predictions(folder, False, 1)))):
        return "agrees", ""
    return ("differs" if all(map(difference, predictions(folder, True, RACES))) else "race"), first
