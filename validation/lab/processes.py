"""The processes that the lab starts, each in a process group of its own. No others are ever signalled."""

import asyncio
import os
import resource
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from .errors import LabError
from .stage import URL_VARIABLE

# These would override the scenario, and could point a worker at the user's real broker.
FOREIGN_SETTINGS = ("CELERY_", "REMAP_SIGTERM")


class Process:
    """It boots well ahead of its time, and waits at each of its gates until that is opened."""

    def __init__(
        self, module: str, stage: Path, name: str, log: Path, url: str, environment: Mapping[str, str]
    ) -> None:
        self.name = name
        self.log = log
        self.reached: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self.opened: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self.exited = asyncio.Event()
        self.exit_code: int | None = None
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(FOREIGN_SETTINGS)}
        own = {URL_VARIABLE: url, "TMPDIR": str(stage.parent), "C_FORCE_ROOT": "1"}
        with self.log.open("ab") as output:
            self._child = subprocess.Popen(
                # The warning that is silenced is Celery's on running as root.
                [
                    sys.executable,
                    "-P",
                    "-W",
                    "ignore:You're running",
                    "-m",
                    f"{__package__}.{module}",
                    stage,
                    name,
                ],
                env={**inherited, **environment, **own},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )
        self.pid = self._child.pid
        resource.prlimit(
            self.pid, resource.RLIMIT_CORE, (0, 0)
        )  # QUIT would otherwise dump a plain consumer's core.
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
            words = "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])
            raise LabError(
                f"{self.name or 'the publisher'} exited with code {self.exit_code}. Its last words:\n{words}"
            )

    def send(self, number: signal.Signals, pid: int | None) -> bool:
        """Signals one process of the group, or all of it. False if that is gone."""
        # Until the leader is reaped, no other process can be given the number of its group.
        if self.exit_code is not None:
            return False
        with suppress(ProcessLookupError):
            if pid is None:
                os.killpg(self.pid, number)
                return True
            if os.getpgid(pid) == self.pid:
                os.kill(pid, number)
                return True
        return False

    def children(self) -> list[int]:
        with suppress(FileNotFoundError):
            return [
                int(pid) for pid in Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
            ]
        return []

    def kill(self) -> None:
        """Ends what is left of the group, and reaps the leader."""
        if self.exit_code is None:
            self.send(signal.SIGKILL, None)
            self.exit_code = self._child.wait()
            self.exited.set()

    def _await_exit(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(ChildProcessError, RuntimeError):  # It is reaped already, or the loop has ended.
            os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
            loop.call_soon_threadsafe(self.kill)
