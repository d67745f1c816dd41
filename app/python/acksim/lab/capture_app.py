"""What a Celery application tells of itself once it is loaded, with no broker and no worker."""

import os
from collections.abc import Mapping
from typing import Any
from unittest import mock

import celery
from celery import Celery, Task
from celery.app.defaults import _TO_OLD_KEY, SETTING_KEYS

from .capture_filter import TASK_OPTIONS, plain, public_options, public_settings
from .recorder import loaded_app, loading

# What a class that takes a lock, or skips or repeats work, overrides.
WRAPPING_METHODS = ("__call__", "apply_async", "before_start", "retry")


class Application:
    def __init__(self, module: str, broker: str | None) -> None:
        # Celery copies the settings into each task as it binds it. What a task had before is its own.
        self._before_binding: dict[type, set[str]] = {}
        bind = Task.bind.__func__

        def note_and_bind(task_class: type, app: Celery) -> Any:
            self._before_binding.setdefault(task_class, _stated_by(task_class))
            return bind(task_class, app)

        os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # Django's checks may need its database.
        with mock.patch.object(Task, "bind", classmethod(note_and_bind)):
            self.app = loaded_app(module, broker)
            with loading(module):
                self.app.loader.import_default_modules()
                self.app.finalize()

        conf = self.app.conf
        settings, self._ignored = self.in_force(conf.table(censored=False))
        # Variables override the first three, and add_periodic_task writes among the defaults.
        for name in ("broker_url", "broker_read_url", "result_backend", "beat_schedule"):
            if value := getattr(conf, name):
                settings[name] = value
        self.settings = public_settings(plain(settings))

    def in_force(self, written: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The settings that Celery reads, by today's names; and the keys that only look like settings."""
        prefix = f"{self.app.namespace.rstrip('_')}_" if self.app.namespace else ""
        reads_old_names = "CELERYD_LOG_FORMAT" in self.app.conf.table(with_defaults=True, censored=False)
        settings, read = {}, set()
        for name in sorted(SETTING_KEYS):
            prefixed = prefix + (name.upper() if prefix.isupper() else name)
            keys = [key for key in (prefixed, name, reads_old_names and _TO_OLD_KEY[name]) if key in written]
            read.update(keys)
            if keys:
                settings[name] = written[str(keys[0])]
        looks = ("celery", "task_", "worker_", "broker_", prefix.lower() or "celery")
        return settings, sorted(key for key in written if key.lower().startswith(looks) and key not in read)

    def describe(self) -> dict[str, Any]:
        tasks = sorted(name for name in self.app.tasks if not name.startswith("celery."))
        return {
            "acksim_capture": 1,
            "celery": celery.__version__,
            "settings": self.settings,
            "ignored": self._ignored,
            "tasks": {name: self._describe_task(self.app.tasks[name]) for name in tasks},
        }

    def _describe_task(self, task: Task) -> dict[str, Any]:
        classes = task.__class__.__mro__
        stated = set[str]().union(*(self._before_binding.get(each, _stated_by(each)) for each in classes))
        options = {name: getattr(task, name, None) for name in (*TASK_OPTIONS, "retry_kwargs")}
        options = {
            name: value for name, value in options.items() if value is not None or name == "max_retries"
        }
        wrappers = [
            each.__qualname__
            for each in classes[:-1]
            if not each.__module__.startswith("celery.")
            and any(name in vars(each) for name in WRAPPING_METHODS)
        ]
        return {
            "options": public_options(plain(options)),
            "own": sorted(name for name, _ in task.from_config if name in stated and name in TASK_OPTIONS),
            "queue": self._queue_of(task),
            "base": wrappers[0] if wrappers else None,
        }

    def _queue_of(self, task: Task) -> str | None:
        """For a call without arguments. None if the router needs some, or an exchange decides."""
        try:
            route = self.app.amqp.router.route(dict(task._get_exec_options()), task.name, (), {}, task)
            queue = route["queue"]
            return str(queue.name) if route.get("routing_key") in (None, queue.routing_key) else None
        except Exception:  # The router is the application's own code.
            return None


def _stated_by(task_class: type) -> set[str]:
    return {name for name, value in vars(task_class).items() if value is not None}
