"""The one file to which every process of a run adds what it sees, stamped by the monotonic clock."""

import json
import os
import time
from pathlib import Path
from typing import Any

Entry = dict[str, Any]


class Journal:
    """Each entry is one append, so it is whole and in place even if its writer is killed right after."""

    def __init__(self, path: Path, worker: str = "") -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self._worker = worker

    def note(self, event: str, **fields: Any) -> float:
        now = time.monotonic()
        entry = {"time": now, "event": event, "worker": self._worker, "pid": os.getpid(), **fields}
        os.write(self._descriptor, json.dumps(entry).encode() + b"\n")
        return now

    def close(self) -> None:
        os.close(self._descriptor)


class JournalReader:
    """Follows a journal as it grows."""

    def __init__(self, path: Path) -> None:
        self.entries: list[Entry] = []
        self._open: dict[str, Entry] = {}
        self._path = path
        self._offset = 0

    def catch_up(self) -> None:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            text = file.read()
        text = text[: text.rfind(b"\n") + 1]
        self._offset += len(text)
        for entry in map(json.loads, text.splitlines()):
            self.entries.append(entry)
            if entry["event"] == "started":
                self._open[entry["execution"]] = entry
            elif entry["event"] == "finished":
                self._open.pop(entry["execution"], None)

    def running(self) -> list[Entry]:
        """The `started` entry of each unfinished execution whose process lives, oldest first."""
        self.catch_up()
        self._open = {key: entry for key, entry in self._open.items() if _lives(entry["pid"])}
        return list(self._open.values())


def _lives(pid: int) -> bool:
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return False
    return state not in "ZX"
