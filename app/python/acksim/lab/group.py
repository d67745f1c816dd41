"""How the lab starts a program: in a process group of its own. No other process is ever signalled."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# Its input ends when the lab does, even by KILL. It must outlast the signals that a scenario sends the group.
KEEPER = "trap '' HUP QUIT TERM; read line; kill -KILL 0"

LAST_LINES = 15


class Group:
    """A shell leads the group, so that it ends with the lab and its number is not reused before `kill`."""

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        environment: Mapping[str, str],
        cwd: Path | None = None,
    ) -> None:
        self._log = log
        with log.open("ab") as output:
            self._keeper = subprocess.Popen(
                ["/bin/sh", "-c", KEEPER],
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                process_group=0,
            )
            self.program = subprocess.Popen(
                command,
                cwd=cwd,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=self._keeper.pid,
            )

    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def last_words(self) -> str:
        return "Its last words:\n" + "\n".join(self.output().splitlines()[-LAST_LINES:])

    def send(self, number: signal.Signals, pid: int | None = None) -> bool:
        """Signals one process of the group, or all of it. False if that is gone."""
        if self._keeper.returncode is not None:
            return False
        with suppress(ProcessLookupError):
            if pid is None:
                os.killpg(self._keeper.pid, number)
                return True
            if os.getpgid(pid) == self._keeper.pid:
                os.kill(pid, number)
                return True
        return False

    def kill(self) -> int:
        """Ends what is left of the group, and gives the program's exit code."""
        if self.send(signal.SIGKILL):
            self._keeper.communicate()
        return self.program.wait()
