"""The command acksim-lab."""

import argparse
import json
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import acksim

from .environments import use_environments
from .errors import LabError
from .experiment import record

EXAMPLES = """examples:
  acksim-lab run profile-d
  acksim-lab run orders.toml --case "late ack" --output recording
  acksim-lab capture --app shop --seconds 600 -o live/
  acksim-lab events --broker amqp://localhost --output events.jsonl --seconds 600
"""


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    for number in (signal.SIGTERM, signal.SIGHUP):  # These clean up as Ctrl-C does.
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return {"run": _run, "capture": _capture, "events": _events}[options.command](options)
    except (LabError, acksim.InputError, OSError) as error:
        _say(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        _say("Interrupted. What the lab had started is stopped, and finished cells are kept.")
        return 130


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="acksim-lab",
        description="Runs an acksim scenario on a real broker with real workers.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"acksim-lab {acksim.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    summary = "Run a scenario for real, record it, and hold it against the prediction"
    add = commands.add_parser("run", help=summary, description=summary).add_argument
    add("scenario", metavar="SCENARIO", help="a file, or the name of a bundled example")
    add("--output", metavar="FOLDER", help="for the recordings (default: lab- and the run's ID)")
    add("--case", metavar="NAME", help="only this case, by name or number")
    add("--set", metavar="PATH=VALUE", action="append", default=[], help="override a setting; repeatable")
    add("--seed", metavar="N", type=int, help="for arrivals, durations and failures")
    add("--replications", metavar="N", type=_positive, default=3, help="real runs of each cell (default: 3)")
    add(
        "--jobs",
        metavar="N",
        type=_positive,
        default=1,
        help="runs at a time; more add a little noise (default: 1)",
    )
    add("--broker", metavar="URL", help="use this RabbitMQ or Redis, and not a private one")
    add(
        "--env",
        metavar="FOLDER",
        action="append",
        default=[],
        help="take the broker or Celery from this conda or virtual environment; repeatable",
    )
    add(
        "--time-limit",
        metavar="MINUTES",
        type=_positive,
        default=30,
        help="refuse what takes longer (default: 30)",
    )
    add("--format", choices=("table", "json"), default="table", help="of the verdict")

    summary = "Collect what `acksim import` needs of a Celery service, without secrets, arguments or results"
    capture = commands.add_parser("capture", help=summary, description=summary)
    add, add_either = capture.add_argument, capture.add_mutually_exclusive_group().add_argument
    add("--app", "-A", metavar="MODULE", required=True, help="the Celery app, as for celery -A")
    add("--output", "-o", metavar="FOLDER", type=Path, required=True, help="a new or empty folder")
    add_either("--seconds", metavar="N", type=_positive, default=60, help="of events (default: 60)")
    add_either("--offline", action="store_true", help="only load the app; it needs no broker or worker")
    add("--broker", metavar="URL", help="the workers' broker (default: the app's)")
    add("--procfile", metavar="FILE", type=Path, help="the workers' command lines (default: ./Procfile)")

    summary = "Record the events of running Celery workers as JSON lines, without task arguments"
    add = commands.add_parser("events", help=summary, description=summary).add_argument
    add("--broker", metavar="URL", help="the workers' broker (default: the app's, or CELERY_BROKER_URL)")
    add("--app", "-A", metavar="MODULE", help="take the broker and its settings from this Celery app")
    add("--output", "-o", metavar="FILE", help="a new file (default: standard output)")
    add("--seconds", metavar="N", type=_positive, help="stop after this long (default: at Ctrl-C)")
    return parser


def _run(options: argparse.Namespace) -> int:
    use_environments(options.env)
    folder = record(
        options.scenario,
        options.output,
        set=options.set,
        seed=options.seed,
        case=options.case,
        replications=options.replications,
        jobs=options.jobs,
        broker=options.broker,
        time_limit=options.time_limit * 60,
        say=_say,
    )
    _say(f"The recordings are in {folder}.\n")
    verdict = acksim.validate(folder)
    print(json.dumps(verdict.details, indent=2) if options.format == "json" else verdict.text.rstrip())
    return 0 if verdict.ok else 1


@contextmanager
def _needing_celery() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise LabError(
            f"this needs the Python package {error.name}\n  fix: pip install '.[lab]' in acksim's source"
        ) from None


def _capture(options: argparse.Namespace) -> int:
    with _needing_celery():
        from .capture import capture

    capture(
        options.app,
        options.output,
        broker=options.broker,
        procfile=options.procfile,
        seconds=None if options.offline else options.seconds,
        say=_say,
    )
    return 0


def _events(options: argparse.Namespace) -> int:
    with _needing_celery():
        from .recorder import check_connection, loaded_app, record_events

    app = loaded_app(options.app, options.broker)
    check_connection(app)
    if options.output is not None and Path(options.output).exists():
        raise LabError(f"{options.output} exists\n  fix: name a new --output")
    with nullcontext(sys.stdout) if options.output is None else Path(options.output).open("x") as output:
        record_events(app, output, options.seconds, _say)
    return 0
