"""Our two JSONL formats: captures, which hold outputs, and audit logs, which never do."""

import json
import logging
import os
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from workbench.rules import tagged
from workbench.rules.result import Result

VERSION = 1
logger = logging.getLogger("workbench")

_TEXTS = ("conversation", "run", "call_id", "agent", "namespace", "label")
_FLAGS = ("error", "handoff", "uncertain", "rebuilt")
_lock = threading.Lock()


def iso(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat()


def line(kind: str, fields: dict[str, Any]) -> bytes:
    row = {"workbench": kind, "format": VERSION, **fields}
    return json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def append(path: Path, data: bytes) -> None:
    """Add whole lines to a file that only its owner may read. One unbuffered write keeps writers from mixing."""
    with _lock:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            status = os.fstat(file.fileno())
            if status.st_mode & 0o077 and path.is_file():
                path.chmod(0o600)
            if status.st_size:
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # A killed writer's half line must not take this one with it.
                    data = b"\n" + data
            while data:
                data = data[file.write(data) :]


def result_line(result: Result, output: Any) -> bytes:
    fields = {"tool": result.tool, "arguments": tagged.encode(result.arguments), "output": tagged.encode(output)}
    fields |= {"type": type(output).__name__, "timestamp": iso(result.timestamp)}
    fields |= {name: value for name in (*_TEXTS, "turn") if (value := getattr(result, name)) is not None}
    return line("capture", fields | {name: value for name in (*_FLAGS, "position") if (value := getattr(result, name))})


def check_kind(row: dict[str, Any], kind: str) -> None:
    """Raise ValueError unless `row` is of this kind, in a version that we read."""
    if row.get("workbench") != kind:
        other = "read it with wb.read_audit" if row.get("workbench") == "audit" else "read it with wb.load"
        raise ValueError(f"this is not a row of {'an audit log' if kind == 'audit' else 'a capture'}: {other}")
    if row.get("format") != VERSION:
        raise ValueError(f"its format version is not {VERSION}: upgrade callback-workbench to read it")


def read_result(row: dict[str, Any]) -> Result:
    """The result in one row of a capture file. Raises ValueError."""
    check_kind(row, "capture")
    missing: list[str] = []
    try:
        result = Result(
            str(row["tool"]),
            tagged.decode(row["output"], missing),
            tagged.decode(row.get("arguments"), []),
            turn=turn if isinstance(turn := row.get("turn"), int | str) else None,
            timestamp=datetime.fromisoformat(row["timestamp"]).timestamp() if row.get("timestamp") else None,
            position=int(row.get("position", 0)),
            exact=True,
        )
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError):
        raise ValueError("the row is damaged: restore the file from a copy, or delete the line") from None
    for name in _TEXTS:
        if row.get(name) is not None:
            setattr(result, name, sys.intern(str(row[name])) if name == "agent" else str(row[name]))
    for name in _FLAGS:
        if row.get(name):
            setattr(result, name, True)
    result.rebuilt |= bool(missing)
    return result
