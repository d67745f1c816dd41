"""The business database that the jobs of a run share."""

import os
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE executions (message INTEGER PRIMARY KEY, count INTEGER NOT NULL);
CREATE TABLE effects (execution TEXT NOT NULL, unique_key INTEGER UNIQUE, time REAL NOT NULL);
"""


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._connections: dict[tuple[int, int], sqlite3.Connection] = {}

    def create(self) -> None:
        with closing(sqlite3.connect(self._path)) as connection:
            connection.executescript(SCHEMA)

    def count_execution(self, message: int) -> int:
        """The number of the execution that begins, from 1."""
        query = (
            "INSERT INTO executions VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count"
        )
        return int(self._connection().execute(query, (message,)).fetchall()[0][0])

    def executions(self, message: int) -> int:
        rows = (
            self._connection()
            .execute("SELECT count FROM executions WHERE message = ?", (message,))
            .fetchall()
        )
        return int(rows[0][0]) if rows else 0

    def commit(self, execution: str, unique_key: int | None) -> bool:
        """False if the unique key refused the effect."""
        query = "INSERT OR IGNORE INTO effects VALUES (?, ?, ?)"
        return self._connection().execute(query, (execution, unique_key, time.monotonic())).rowcount == 1

    def commit_times(self) -> dict[str, float]:
        with closing(sqlite3.connect(self._path)) as connection:
            return dict(connection.execute("SELECT execution, time FROM effects"))

    def _connection(self) -> sqlite3.Connection:
        # A connection may cross neither a fork nor a thread.
        owner = os.getpid(), threading.get_ident()
        if owner not in self._connections:
            self._connections[owner] = sqlite3.connect(self._path, timeout=600, isolation_level=None)
            # Only processes are killed, never the machine, so a commit need not wait for the disk.
            self._connections[owner].execute("PRAGMA synchronous = OFF")
        return self._connections[owner]
