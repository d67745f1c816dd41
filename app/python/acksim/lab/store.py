"""The business database that the jobs of a run share."""

import json
import math
import os
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE executions (message INTEGER PRIMARY KEY, count INTEGER NOT NULL);
CREATE TABLE effects (execution TEXT NOT NULL, unique_key TEXT UNIQUE, time REAL NOT NULL);
CREATE TABLE messages (number INTEGER PRIMARY KEY, job TEXT NOT NULL);
CREATE INDEX messages_by_job ON messages (job);
CREATE TABLE locks (name TEXT PRIMARY KEY, holder TEXT NOT NULL, expires REAL NOT NULL);
CREATE TABLE backend_down (message INTEGER PRIMARY KEY);
"""


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._connections: dict[tuple[int, int], sqlite3.Connection] = {}

    def create(self) -> None:
        with closing(sqlite3.connect(self._path)) as connection:
            connection.executescript(SCHEMA)

    def warm_up(self) -> None:
        self.executions(0)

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

    def commit(self, execution: str, unique_key: str | None) -> bool:
        """False if the unique key refused the effect."""
        query = "INSERT OR IGNORE INTO effects VALUES (?, ?, ?)"
        return self._connection().execute(query, (execution, unique_key, time.monotonic())).rowcount == 1

    def number_message(self, job: str, predicted: list[int], most_predicted: int) -> int:
        """The next of the job's predicted numbers, or else one above all of them."""
        query = """
            INSERT INTO messages VALUES (coalesce(
                (SELECT value FROM json_each(:predicted)
                 WHERE key = (SELECT count(*) FROM messages WHERE job = :job)),
                1 + max(:most, coalesce((SELECT max(number) FROM messages), 0))
            ), :job) RETURNING number"""
        values = {"job": job, "predicted": json.dumps(predicted), "most": most_predicted}
        return int(self._connection().execute(query, values).fetchall()[0][0])

    def job_of(self, message: int) -> str:
        query = "SELECT job FROM messages WHERE number = ?"
        return str(self._connection().execute(query, (message,)).fetchall()[0][0])

    def take_lock(self, name: str, holder: str, lasts: float | None) -> bool:
        query = """
            INSERT INTO locks VALUES (?1, ?2, ?3)
            ON CONFLICT DO UPDATE SET holder = ?2, expires = ?3 WHERE expires <= ?4"""
        now = time.monotonic()
        expires = math.inf if lasts is None else now + lasts
        return self._connection().execute(query, (name, holder, expires, now)).rowcount == 1

    def release_lock(self, name: str, holder: str) -> None:
        self._connection().execute("DELETE FROM locks WHERE name = ? AND holder = ?", (name, holder))

    def set_backend_down(self, message: int, is_down: bool) -> None:
        """For all that any process writes about this message."""
        query = (
            "REPLACE INTO backend_down VALUES (?)"
            if is_down
            else "DELETE FROM backend_down WHERE message = ?"
        )
        self._connection().execute(query, (message,))

    def is_backend_down(self, message: int) -> bool:
        query = "SELECT 1 FROM backend_down WHERE message = ?"
        return bool(self._connection().execute(query, (message,)).fetchall())

    def commit_times(self) -> dict[str, float]:
        with closing(sqlite3.connect(self._path)) as connection:
            return dict(connection.execute("SELECT execution, time FROM effects"))

    def _connection(self) -> sqlite3.Connection:
        # A connection may cross neither a fork nor a thread, but greenlets can share one.
        owner = os.getpid(), threading.get_native_id()
        if owner not in self._connections:
            self._connections[owner] = sqlite3.connect(self._path, timeout=600, isolation_level=None)
            # Only processes are killed, never the machine, so a commit need not wait for the disk.
            self._connections[owner].execute("PRAGMA synchronous = OFF")
        return self._connections[owner]
