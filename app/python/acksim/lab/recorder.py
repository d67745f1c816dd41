"""Writes the events of a Celery cluster as JSON lines, which `acksim import` and `acksim validate` read."""

import json
import math
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from celery import Celery
from celery.app.utils import find_app
from celery.events import EventReceiver

from .errors import LabError

# Of Celery's own events. Any other field may hold the application's data.
PUBLIC_FIELDS = frozenset(
    "type hostname timestamp utcoffset pid clock local_received uuid name root_id parent_id "  # noqa: SIM905
    "retries eta expires queue exchange routing_key runtime exception requeue terminated signum expired "
    "freq sw_ident sw_ver sw_sys loadavg active processed".split()
)


def as_line(event: dict[str, Any]) -> str:
    """One event without arguments and results; of an exception, only the name of its class is kept."""
    kept = {key: value for key, value in event.items() if key in PUBLIC_FIELDS}
    if "exception" in kept:
        name = re.match(r"[\w.]+(?=\()", str(kept["exception"]))
        if name and name[0] == "ExceptionWithTraceback":  # The pool's wrapper around its own exceptions.
            name = re.search(r"WorkerLostError|TimeLimitExceeded", str(event.get("traceback"))) or name
        kept["exception"] = f"{name[0]}()" if name else None
    return json.dumps(kept, default=str) + "\n"


@contextmanager
def loading(module: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # It is the application's own code that runs.
        raise LabError(
            f"cannot load the app {module}: {type(error).__name__}: {error}\n"
            "  fix: name it as for `celery -A`, and run this where its workers could start"
        ) from None


def loaded_app(module: str | None, url: str | None) -> Celery:
    """The user's app or a bare one. `url` outranks every address in its settings."""
    if module is None and url is None and not os.environ.get("CELERY_BROKER_URL"):
        raise LabError(
            "no broker is named\n  fix: give --broker URL or --app MODULE, or set CELERY_BROKER_URL"
        )
    # Nothing else overrides these variables.
    addresses = {f"CELERY_BROKER{use}_URL": url for use in ("", "_READ", "_WRITE") if url is not None}
    os.environ.update(addresses)
    with loading(module):
        app = Celery() if module is None else find_app(module)
        app.conf.finalize()
    os.environ.update(addresses)  # The app may have loaded a file of variables over them.
    return app


def check_connection(app: Celery) -> None:
    try:
        with app.connection_for_read() as connection:
            connection.connect()
    except Exception as error:  # Each transport has errors of its own, and those of a bad address quote it.
        raise LabError(
            f"cannot connect to the broker ({type(error).__name__})\n  fix: check its address and password"
        ) from None


def record_events(app: Celery, output: TextIO, seconds: float | None, say: Callable[[str], None]) -> bool:
    """Until the time is up, or Ctrl-C. False if no worker told of a task."""
    length = "" if seconds is None else f" for {seconds:g} s"
    recorder = Recorder(app, output, seconds, lambda: say(f"Recording{length}. Ctrl-C ends it."))
    with suppress(KeyboardInterrupt):
        recorder.run()
    say(f"Recorded {recorder.kinds.total()} events.")
    saw_tasks = any(recorder.kinds[f"task-{step}"] for step in ("received", "started", "succeeded"))
    if not saw_tasks:
        say("No worker told of a task: workers send task events only when started with -E.")
    elif not recorder.kinds["task-sent"]:
        say("There are no publish times: publishers send them only with task_send_sent_event = True.")
    return saw_tasks


class Recorder(EventReceiver):  # type: ignore[misc]
    """Listens only: it sends nothing to the workers. It reconnects when the broker goes away."""

    def __init__(
        self, app: Celery, output: TextIO, seconds: float | None, on_ready: Callable[[], None]
    ) -> None:
        super().__init__(app.connection_for_read(), handlers={"*": self._write}, app=app)
        self.kinds: Counter[str] = Counter()
        self._output = output
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._on_ready = on_ready

    def event_from_message(self, body: dict[str, Any], *_: Any, **__: Any) -> Any:
        # Timestamps are epoch seconds already; localizing would shift hosts in other time zones by hours.
        return super().event_from_message(body, localize=False)

    def on_consume_ready(self, *_: Any, **__: Any) -> None:
        """Takes the place of the broadcast with which Celery's receiver wakes every worker."""
        self._on_ready()

    def on_connection_error(self, exc: Exception, interval: float) -> None:
        if self.should_stop:
            raise LabError("the broker went away and did not come back; the events until then are kept")
        super().on_connection_error(exc, interval)

    @property
    def should_stop(self) -> bool:
        return time.monotonic() >= self._deadline

    def _write(self, event: dict[str, Any]) -> None:
        try:
            self._output.write(as_line(event))
            self._output.flush()
        except OSError as error:  # The receiver would take it for a lost connection, and go on.
            raise LabError(f"cannot write the events: {error.strerror}") from None
        self.kinds[event["type"]] += 1
