"""Times acksim through the command and through Python, and prints the table of docs/speed.md."""

import argparse
import contextlib
import re
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

from jobs import GROUPS
from measure import HEADING, row

PAGE = Path(__file__).resolve().parents[2] / "docs" / "speed.md"


def table(groups: list[str], rounds: int) -> Iterator[str]:
    yield HEADING
    for name in groups:
        yield f"| **{GROUPS[name].__doc__}** |" + " |" * 8
        for job in GROUPS[name]():
            yield row(job, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="of which a time is the median (default: 3)")
    parser.add_argument("--write", action="store_true", help="also put the table into docs/speed.md")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    if options.write and options.groups:
        parser.error("--write needs every group, so name none")
    warnings.simplefilter("ignore")  # The importer gives its notes as warnings.
    text = ""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for line in table(options.groups or list(GROUPS), options.rounds):
            print(line, flush=True)
            text += line + "\n"
    if options.write:
        PAGE.write_text(re.sub(r"(?m)^(\|.*\n)+", lambda _: text, PAGE.read_text(), count=1))


if __name__ == "__main__":
    main()
