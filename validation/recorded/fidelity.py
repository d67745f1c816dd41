"""Reproduces the docs' figures on how well acksim matches the recorded real runs. It runs `acksim` from PATH.

predictions  the recordings whose histories, order and times `run` predicts
acceptance   the recordings that `validate` accepts with their own scenario
mistakes     the wrong scenarios that `validate` rejects, and those whose mistake it names first
calibration  the error in the drain rate at other windows, after `calibrate` on a run at prefetch 1
services     the Celery services that get through `import`, `validate` and one what-if
"""

import argparse
import statistics
from collections.abc import Iterable

import drain
import mistakes
import strict
import what_if
from recordings import Recording, on_all_cores, repeatable, unpacked

FIGURES = ("predictions", "acceptance", "mistakes", "calibration", "services")


def report(figure: str, names: Iterable[str], faults: list[str | None]) -> None:
    for name, fault in zip(names, faults, strict=True):
        if fault:
            print(f"  {name}: {fault}")
    print(f"{figure}: {faults.count(None)} of {len(faults)}", flush=True)


def report_mistakes(recordings: list[Recording], seed: int) -> None:
    core = [real for real in recordings if real.entry["set"] == "core"]
    trials = [one for each in on_all_cores(lambda real: mistakes.trials(real, seed), core) for one in each]
    report("mistakes rejected", (one.name for one in trials), [one.not_rejected for one in trials])
    rejected = [one for one in trials if not one.not_rejected]
    report("of those, named first", (one.name for one in rejected), [one.not_named for one in rejected])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("figures", nargs="*", metavar="FIGURE", help="all of them by default")
    parser.add_argument("--every", type=int, default=1, help="take every Nth recording, for a quick look")
    parser.add_argument("--seed", type=int, default=1, help="picks the wrong values and the first recording")
    arguments = parser.parse_args()
    if unknown := set(arguments.figures) - set(FIGURES):
        parser.error(f"there is no figure {unknown.pop()}; choose from {', '.join(FIGURES)}")
    wanted = arguments.figures or FIGURES

    recordings = repeatable(arguments.every, arguments.seed)
    names = [real.name for real in recordings]
    if "predictions" in wanted:
        report("predictions", names, on_all_cores(strict.first_fault, recordings))
    if "acceptance" in wanted:
        report("acceptance", names, on_all_cores(mistakes.not_accepted, recordings))
    if "mistakes" in wanted:
        report_mistakes(recordings, arguments.seed)
    if "calibration" in wanted:
        errors = drain.errors(repeatable())
        median, worst = statistics.median(errors), max(errors)
        print(f"calibration: {len(errors)} predictions, median error {median:.1%}, worst {worst:.1%}")
    if "services" in wanted:
        services = sorted((unpacked() / "field").iterdir())
        report("services", (each.name for each in services), on_all_cores(what_if.first_fault, services))


if __name__ == "__main__":
    main()
