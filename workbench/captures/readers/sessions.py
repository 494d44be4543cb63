"""The SQLite files of the SDK's SQLiteSession, SQLAlchemySession and AdvancedSQLiteSession."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from workbench.captures.readers.fields import Row, json_in, mapping, name_in
from workbench.errors import CaptureError

# The header's two version bytes are 2 in a database that writes ahead to a -wal file.
_VERSIONS = slice(18, 20)
_TABLES = """
    SELECT name, instr(sql, 'created_at') FROM sqlite_master
    WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%' AND instr(sql, 'session_id') AND instr(sql, 'message_data')
"""
_BRANCHED = "SELECT \"table\", id FROM pragma_foreign_key_list('message_structure')"
# A branch shares the rows before its fork. Each row counts once, for the branch that wrote it.
_BRANCHES = "SELECT message_id, branch_id FROM message_structure ORDER BY id DESC"


def session_rows(stream: Any, path: Path | None) -> Iterator[Row]:
    """Each stored item with its session and time, at its row id. `path` is None for a database that was packed.

    Nothing is written, and a writer may be at work.
    """
    try:
        with closing(_connect(stream, path)) as connection:
            rows = list(_messages(connection))
    except (sqlite3.Error, UnicodeDecodeError):
        raise CaptureError("The SQLite file is damaged or locked. Load a backup of it, or try again.") from None
    if not rows:
        raise CaptureError(
            "The SQLite file has no Session messages (a table with session_id and message_data). "
            "If it is a copy of an open database, copy its -wal file too."
        )
    for number, session, stored, created, branch in rows:
        item = mapping(json_in(stored))
        if "__enc__" in item:
            yield number, CaptureError("The item is encrypted. Load `await session.get_items()` instead.")
        elif not item:
            yield number, CaptureError("message_data is not a JSON object. Mend or remove this row.")
        else:
            conversation = name_in(session) if branch in (None, "main") else f"{session}@{branch}"
            yield number, item | {"conversation_id": conversation, "timestamp": created}


def _connect(stream: Any, path: Path | None) -> sqlite3.Connection:
    if path and (stream.peek(20)[_VERSIONS] != b"\2\2" or Path(f"{path}-wal").exists()):
        return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
    # Nobody has it open. mode=ro would leave side files behind, and fail in a read-only folder.
    image = bytearray(stream.read())
    image[_VERSIONS] = b"\1\1"
    connection = sqlite3.connect(":memory:")
    connection.deserialize(image)
    return connection


def _messages(connection: sqlite3.Connection) -> Iterator[tuple[Any, ...]]:
    connection.execute("BEGIN")
    branched = dict(connection.execute(_BRANCHED))
    for table, has_times in connection.execute(_TABLES):
        branches = dict(connection.execute(_BRANCHES)) if table in branched else {}
        created = "created_at" if has_times else "NULL"
        quoted = table.replace('"', '""')
        query = f'SELECT rowid, session_id, CAST(message_data AS TEXT), {created} FROM "{quoted}" ORDER BY rowid'
        for row in connection.execute(query):
            yield *row, branches.get(row[0])
