"""Collects all that `acksim import` can use of a Celery service. It only reads."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .capture_app import Application
from .capture_filter import TASK_OPTIONS, public_command, public_queues, public_settings, public_stats
from .errors import LabError
from .recorder import check_connection, record_events

USUAL_PROCFILE = Path("Procfile")
ROLL_CALL_SECONDS = 2.0
REPLY_SECONDS = 15.0  # A solo worker answers only between tasks.


def capture(
    module: str,
    folder: Path,
    *,
    broker: str | None,
    procfile: Path | None,
    seconds: float | None,
    say: Callable[[str], None],
) -> None:
    """Without `seconds` it loads the application, and contacts nothing."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise LabError(f"{folder} exists, and is no empty folder\n  fix: name a new --output")
    files = {}
    if procfile is not None or USUAL_PROCFILE.is_file():
        files["Procfile"] = _public_procfile(procfile or USUAL_PROCFILE)
    application = Application(module, broker)
    exports = {"app": application.describe()}
    if seconds is not None:
        check_connection(application.app)
        exports |= _ask_workers(application, say)
    files |= {f"{name}.json": json.dumps(export, indent=1) + "\n" for name, export in exports.items()}

    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    say(f"Tasks: {len(exports['app']['tasks'])}. Saved {', '.join(files)} in {folder}.")
    if seconds is not None:
        events = folder / "events.jsonl"
        with events.open("x") as output:
            saw_tasks = record_events(application.app, output, seconds, say)
        if not saw_tasks:
            events.unlink()  # The settings can be imported without it.


def _public_procfile(path: Path) -> str:
    lines = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        name, colon, command = line.strip().partition(":")
        if not name or name.startswith("#"):
            continue
        try:
            if not colon or not name.strip().replace("-", "_").isidentifier():
                raise ValueError("this is no line of a Procfile")
            lines.append(f"{name.strip()}: {public_command(command)}\n")
        except ValueError as error:
            raise LabError(f"{path}:{number}: {error}\n  fix: write NAME: COMMAND, all on one line") from None
    return "".join(lines) or "# It starts nothing.\n"


def _ask_workers(application: Application, say: Callable[[str], None]) -> dict[str, Any]:
    control = application.app.control
    names = sorted(control.inspect(timeout=ROLL_CALL_SECONDS).ping() or {})
    if not names:
        say("No worker answered, so only the application's own settings are kept.")
        return {}
    say(f"Workers: {len(names)}.")

    def ask(question: str, *arguments: str, among: list[str] = names) -> dict[str, Any]:
        inspect = control.inspect(destination=among, timeout=REPLY_SECONDS)
        replies = getattr(inspect, question)(*arguments) or {}
        good = {name: replies[name] for name in among if name in replies and "error" not in replies[name]}
        if silent := [name for name in among if name not in good]:
            say(f"No answer to `inspect {question}` from {', '.join(silent)}.")
        return good

    conf = {name: _worker_settings(application, reply) for name, reply in ask("conf").items()}
    stats = {name: public_stats(reply) for name, reply in ask("stats").items()}
    # Each countdown that a worker holds widens its window, which would pass for a larger multiplier.
    if wide := [name for name in stats if _has_wide_window(stats[name], conf.get(name, {}))]:
        for name, held in ask("scheduled", among=wide).items():
            stats[name]["scheduled"] = len(held)
    queues = {name: public_queues(reply) for name, reply in ask("active_queues").items()}
    exports = {
        "conf": conf,
        "stats": stats,
        "active_queues": queues,
        "registered": ask("registered", *TASK_OPTIONS),
    }
    return {name: export for name, export in exports.items() if export}


def _worker_settings(application: Application, reply: dict[str, Any]) -> dict[str, Any]:
    settings = application.in_force(reply)[0]
    # Publishers and beat use these, and a worker's reply masks or lacks parts of them.
    own = ["task_routes", "beat_schedule"] + ["task_queues"] * isinstance(settings.get("task_queues"), str)
    if "predefined_queues" in (settings.get("broker_transport_options") or {}):
        own.append("broker_transport_options")
    kept = public_settings({name: value for name, value in settings.items() if name not in own})
    kept |= {name: application.settings[name] for name in own if name in application.settings}
    return kept | {"deprecated_settings": None}  # By which `acksim import` knows a reply that states nothing.


def _has_wide_window(stats: dict[str, Any], settings: dict[str, Any]) -> bool:
    slots = stats.get("autoscaler", {}).get("max") or stats.get("pool", {}).get("max-concurrency", 1)
    return bool(stats.get("prefetch_count", 0) != slots * int(settings.get("worker_prefetch_multiplier", 4)))
