"""How a job is timed, and the row of the table that shows it."""

import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

HEADING = (
    "| Job | Size | Command | At ten times the size: command | Python | Messages a second | Peak memory "
    "| Tiny: command | Python |\n|---|---|--:|--:|--:|--:|--:|--:|--:|"
)


@dataclass
class Work:
    """One job of one size: as a command and, if it has one, as a call in Python."""

    words: Sequence[object]
    call: Callable[[], object] | None = None
    messages: int | None = None


@dataclass
class Job:
    label: str
    work: Callable[[int], Work]
    size: int = 200_000
    unit: str = "messages"
    tiny: int | None = 30
    by_the_clock: bool = False  # For several threads. Otherwise CPU time counts.


def execute(words: Sequence[object]) -> None:
    """A whole process, whose output is thrown away. Status 1 is a finding, and no failure."""
    done = subprocess.run([str(word) for word in words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode not in (0, 1):
        raise RuntimeError(done.stderr.decode())


def peak_bytes(words: Sequence[object]) -> int:
    """Through GNU time, since a child of Python would report Python's own peak."""
    with tempfile.TemporaryDirectory() as folder:
        peak = Path(folder, "peak")
        execute(["time", "--quiet", "--format", "%M", "--output", peak, *words])
        return int(peak.read_text()) * 1024


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def median_time(action: Callable[[], object], clock: Callable[[], float], rounds: int) -> float:
    def once() -> float:
        start = clock()
        action()
        return clock() - start

    return statistics.median(once() for _ in range(rounds))


def span(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.2f} s" if seconds >= 1 else f"{float(f'{seconds * 1000:.3g}'):g} ms"


def rate(per_second: float) -> str:
    return f"{per_second / 1e6:.3g}M" if per_second >= 1e6 else f"{per_second / 1e3:.3g}k"


def row(job: Job, rounds: int) -> str:
    def of_command(work: Work, rounds: int = rounds) -> float:
        clock = time.perf_counter if job.by_the_clock else cpu_of_children
        return median_time(lambda: execute(work.words), clock, rounds)

    def of_call(work: Work, rounds: int = rounds) -> float | None:
        clock = time.perf_counter if job.by_the_clock else time.process_time
        return None if work.call is None else median_time(work.call, clock, rounds)

    cells = [job.label, f"{job.size:,} {job.unit}", span(of_command(job.work(job.size)))]
    large = job.work(10 * job.size)
    seconds = of_command(large)
    cells += [span(seconds), span(of_call(large)), rate(large.messages / seconds) if large.messages else ""]
    cells.append(f"{peak_bytes(large.words) / 2**20:,.0f} MiB")
    tiny = None if job.tiny is None else job.work(job.tiny)
    cells += [span(of(tiny, 3 * rounds)) if tiny else "" for of in (of_command, of_call)]
    return "| " + " | ".join(cells) + " |"
