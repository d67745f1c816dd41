"""Runs random mixes of features for real, and counts those that acksim predicted: ./dev lab mixes --help"""

import argparse
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import celery_mix
import service_mix
from dice import Dice
from judge import judge

import acksim
from acksim.lab.experiment import record

FAMILIES = {"celery": celery_mix.draw, "services": service_mix.draw}
BASE = {"queues": {"q": {}}, "tasks": {"a": {"duration": "1s", "count": 0}}, "workers": {"w": {}}}


def scenario_of(family, seeds):
    """With a case for each seed, so that they share their brokers."""
    cases = []
    for seed in seeds:
        mix = FAMILIES[family](dice := Dice(seed))
        cases.append({"name": " ".join([str(seed), *dice.tags]), "set": mix})
    return acksim.Scenario(BASE | {"cases": cases})


def main():
    parser = argparse.ArgumentParser(prog="./dev lab mixes", description=__doc__.partition(":")[0])
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("first", type=int, help="the seed of the first mix")
    parser.add_argument("count", type=int, help="how many mixes, with one seed after another")
    parser.add_argument("--output", type=Path, required=True, help="a new folder, or one to judge again")
    parser.add_argument("--jobs", type=int, default=3, help="real runs at a time (default: 3)")
    options = parser.parse_args()
    if not options.output.exists():
        scenario = scenario_of(options.family, range(options.first, options.first + options.count))
        say = partial(print, file=sys.stderr, flush=True)
        record(scenario, options.output, replications=1, jobs=options.jobs, time_limit=86400, say=say)
    counts = Counter()
    for folder in sorted(path.parent for path in options.output.glob("*/attempts.csv")):
        verdict, difference = judge(folder)
        counts[verdict] += 1
        if difference:
            print(f"{verdict:8}{folder.name}\n{'':8}{difference}")
    print(
        f"Of {counts.total()} mixes, {counts['agrees']} agree, {counts['race']} agree by a race, and "
        f"{counts['differs']} differ."
    )
    return 0 if counts["differs"] <= counts.total() / 10 else 1


if __name__ == "__main__":
    sys.exit(main())
