"""Timing, and the tables that show it."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

Job = Callable[[], object]


def command(*words: object) -> Job:
    """A whole process, whose output is thrown away. Status 1 is a finding, and no failure."""

    def run() -> None:
        done = subprocess.run(
            [str(word) for word in words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        if done.returncode not in (0, 1):
            raise RuntimeError(done.stderr.decode())

    return run


def race(*jobs: Job, rounds: int = 3) -> list[float]:
    """Each job's median seconds. They take turns, so that a slow spell of the machine falls on all."""
    samples: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, seconds in zip(jobs, samples, strict=True):
            start = time.perf_counter()
            job()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds) for seconds in samples]


def cost(*words: object) -> tuple[float, int]:
    """The seconds and the peak bytes of one process. A child of Python would report Python's own peak."""
    with tempfile.TemporaryDirectory() as folder:
        peak = Path(folder, "peak")
        [seconds] = race(command("time", "--quiet", "--format", "%M", "--output", peak, *words), rounds=1)
        return seconds, int(peak.read_text()) * 1024


def span(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{float(f'{seconds * 1000:.3g}'):g} ms"


def rate(per_second: float) -> str:
    return f"{per_second / 1e6:.3g}M" if per_second >= 1e6 else f"{per_second / 1e3:.3g}k"


def mebibytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MiB"


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    print("| " + " | ".join(heading) + " |\n|---|" + "--:|" * (len(heading) - 1))
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
    print()
