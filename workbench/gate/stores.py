"""Where a gate keeps small JSON values that expire: SQLite, in a file or in memory, or Redis."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

MEMORY = "memory"
CHOICES = "a SQLite file's path (for one machine), a redis:// URL (for several), or 'memory' (for one process)"
TIMEOUT = 5
_REDIS = ("redis://", "rediss://", "unix://")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS workbench (key TEXT PRIMARY KEY, value TEXT NOT NULL, expires REAL NOT NULL);
CREATE INDEX IF NOT EXISTS workbench_expires ON workbench (expires);
"""
Update = Callable[[Any], Any]


def _lock() -> threading.Lock:
    """A lock that a fork waits for, since a child would inherit an open transaction that nobody ends."""
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


# There are two, so that a file which is busy does not hold up the stores in memory.
_FILE_LOCK = _lock()
_MEMORY_LOCK = _lock()


class SqliteStore:
    """Without a path it is in memory. Past `limit` writes, the oldest values are dropped."""

    def __init__(self, path: Path | None = None, limit: int = 2**62) -> None:
        self.path = path
        self.limit = limit
        if path is None:
            self._memory = sqlite3.connect(":memory:", check_same_thread=False, factory=_ClosedWhenDropped)
            self._memory.executescript(_SCHEMA)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if self.path is None:
            with _MEMORY_LOCK, self._memory:
                yield self._memory
            return
        with _FILE_LOCK:
            if not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600)
            with closing(sqlite3.connect(self.path, TIMEOUT)) as connection, connection:
                connection.executescript(_SCHEMA)
                yield connection

    def update(self, key: str, change: Update, seconds: float = 1) -> Any:
        """Atomically replace a value with what `change` makes of it, and give that. None stands for no value.

        A new value is kept for `seconds`. If `change` gives back the value that it got, nothing is written.
        """
        with self._connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.execute("DELETE FROM workbench WHERE expires < ?", [time.time()])
            row = connection.execute("SELECT value FROM workbench WHERE key = ?", [key]).fetchone()
            old = json.loads(row[0]) if row else None
            new = change(old)
            if new is not old:
                row = key, json.dumps(new), time.time() + seconds
                number = connection.execute("REPLACE INTO workbench VALUES (?, ?, ?)", row).lastrowid
                connection.execute("DELETE FROM workbench WHERE rowid <= ? - ?", [number, self.limit])
            return new

    def starting_with(self, prefix: str) -> list[str]:
        """The keys with this prefix, which has no wildcard."""
        with self._connection() as connection:
            return [key for (key,) in connection.execute("SELECT key FROM workbench WHERE key GLOB ?", [f"{prefix}*"])]


class _ClosedWhenDropped(sqlite3.Connection):
    __del__ = sqlite3.Connection.close


class RedisStore:
    """The same on a Redis server, under keys that begin with `workbench:`."""

    def __init__(self, url: str) -> None:
        try:
            import redis
        except ImportError:
            raise ImportError("A Redis store needs redis-py: pip install redis") from None
        self._client: Any = redis.Redis.from_url(
            url, socket_timeout=TIMEOUT, socket_connect_timeout=TIMEOUT, decode_responses=True
        )

    def update(self, key: str, change: Update, seconds: float = 1) -> Any:
        name = f"workbench:{key}"

        def attempt(pipeline: Any) -> Any:
            old = json.loads(pipeline.get(name) or "null")
            new = change(old)
            pipeline.multi()
            if new is not old:
                pipeline.set(name, json.dumps(new), ex=int(seconds))
            return new

        return self._client.transaction(attempt, name, value_from_callable=True)

    def starting_with(self, prefix: str) -> list[str]:
        names = self._client.scan_iter(f"workbench:{prefix}*", count=10_000)
        return [name.removeprefix("workbench:") for name in names]


Store = SqliteStore | RedisStore


def check_store(setting: Any) -> None:
    """Raise ValueError for a `store=` that would be taken for a file by mistake."""
    is_path = isinstance(setting, str | Path) and "://" not in str(setting) and setting not in ("", ":memory:")
    if not (setting is None or is_path or str(setting).startswith(_REDIS)):
        raise ValueError(f"store= is {CHOICES}.")


def open_store(setting: str | Path) -> Store:
    """The store that a `store=` names. Nothing is connected to until it is used."""
    if setting == MEMORY:
        return SqliteStore()
    if str(setting).startswith(_REDIS):
        return RedisStore(str(setting))
    return SqliteStore(Path(setting).expanduser().absolute())
