"""A worker or the publisher, as the conductor sees it."""

import asyncio
import os
import resource
import sys
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from .errors import LabError
from .group import Group
from .stage import URL_VARIABLE

# These would override the scenario, and could point a worker at the user's real broker.
FOREIGN_SETTINGS = ("CELERY_", "REMAP_SIGTERM")

# As the `celery` command does, it patches the standard library before anything else is imported.
GREEN_MAIN = (
    "import celery, runpy; celery.maybe_patch_concurrency(['', '--pool={pool}']); "
    "runpy.run_module({module!r}, run_name='__main__')"
)


class Process:
    """It boots well ahead of its time, and waits at each of its gates until that is opened."""

    def __init__(
        self,
        module: str,
        stage: Path,
        name: str,
        log: Path,
        url: str,
        environment: Mapping[str, str],
        green_pool: str | None = None,
    ) -> None:
        self.name = name
        self.reached: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self.opened: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self.exited = asyncio.Event()
        self.exit_code: int | None = None
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(FOREIGN_SETTINGS)}
        own = {URL_VARIABLE: url, "TMPDIR": str(stage.parent), "C_FORCE_ROOT": "1"}
        python = [sys.executable, "-P", "-W", "ignore:You're running"]  # Celery's warning on running as root.
        module = f"{__package__}.{module}"
        python += ["-c", GREEN_MAIN.format(pool=green_pool, module=module)] if green_pool else ["-m", module]
        self.group = Group([*python, stage, name], log, {**inherited, **environment, **own})
        self.pid = self.group.program.pid
        # QUIT would otherwise dump a plain consumer's core.
        resource.prlimit(self.pid, resource.RLIMIT_CORE, (0, 0))
        threading.Thread(target=self._await_exit, args=(asyncio.get_running_loop(),), daemon=True).start()

    async def wait_for(self, gate: str) -> bool:
        """False if it exits before it gets there."""
        waits = [asyncio.create_task(event.wait()) for event in (self.reached[gate], self.exited)]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        return self.reached[gate].is_set()

    async def require(self, gate: str) -> None:
        if not await self.wait_for(gate):
            who = self.name or "the publisher"
            raise LabError(f"{who} exited with code {self.exit_code}. {self.group.last_words()}")

    def children(self) -> list[int]:
        with suppress(FileNotFoundError):
            return [
                int(pid) for pid in Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
            ]
        return []

    def kill(self) -> None:
        self.exit_code = self.group.kill()
        self.exited.set()

    def _await_exit(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(ChildProcessError, RuntimeError):  # It is reaped already, or the loop has ended.
            os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
            loop.call_soon_threadsafe(self.kill)
