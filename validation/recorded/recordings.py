"""Unpacks and reads the recorded runs, and calls the program on them."""

import atexit
import csv
import shutil
import subprocess
import tarfile
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from os import cpu_count
from pathlib import Path
from typing import Any, TypeVar

ARCHIVE = Path(__file__).with_name("recordings.tar.xz")

Row = dict[str, str]
Run = list[Row]
Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def unpacked() -> Path:
    """A folder with all the recordings, which lasts as long as this process."""
    folder = Path(tempfile.mkdtemp(prefix="acksim-recordings-"))
    atexit.register(shutil.rmtree, folder)
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


def acksim(*words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["acksim", *map(str, words)], capture_output=True, text=True, check=False)


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(work, items))


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_runs(path: Path) -> dict[str, Run]:
    runs: dict[str, Run] = defaultdict(list)
    for row in sorted(read_rows(path), key=lambda row: float(row["started"] or "inf")):
        runs[row["run"]].append(row)
    return runs


@dataclass(frozen=True)
class Recording:
    folder: Path
    entry: Row  # Of index.csv.
    runs: list[Run]
    ready: set[int]
    end: float
    stalled: bool  # In every run a dead child waited for the pool's tick, as none does without jitter.

    @property
    def name(self) -> str:
        return self.entry["recording"]

    @property
    def scenario(self) -> Path:
        return self.folder / "scenario.toml"

    def settings(self) -> dict[str, Any]:
        return tomllib.loads(self.scenario.read_text())

    @staticmethod
    def load(entry: Row) -> "Recording":
        folder = unpacked() / entry["recording"]
        runs, events = read_runs(folder / "attempts.csv"), read_rows(folder / "events.csv")
        smooth = runs.keys() - {event["run"] for event in events if event["event"] == "stalled_run"}
        kept = sorted(smooth or runs)
        ends = [event for event in events if event["event"] == "end" and event["run"] in kept]
        return Recording(
            folder,
            entry,
            runs=[runs[name] for name in kept],
            ready={int(event["detail"].removeprefix("ready=")) for event in ends},
            end=min(float(event["time"]) for event in ends),
            stalled=not smooth,
        )


def repeatable(every: int = 1, first: int = 0) -> list[Recording]:
    """The recordings that hinge on no race or accident."""
    entries = [entry for entry in read_rows(unpacked() / "index.csv") if entry["set"] != "open"]
    return [Recording.load(entry) for entry in entries[first % every :: every]]
