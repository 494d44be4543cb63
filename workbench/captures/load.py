"""Open a recording, whatever its format."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from workbench.captures.capture import Capture
from workbench.captures.problem import Problem
from workbench.errors import CaptureError
from workbench.rules.result import Result


def load(source: Any, *, columns: Mapping[str, str] | None = None, encoding: str | None = None) -> Capture:
    """The tool results in a JSON or JSONL file, a DataFrame or a list of dicts."""
    if isinstance(source, Capture):
        return source
    path = Path(source) if isinstance(source, str | Path) else None
    if path:
        text = path.read_text(encoding=encoding or "utf-8-sig")
        source = json.loads(text) if text.startswith("[") else map(json.loads, text.splitlines())
    elif hasattr(source, "to_dict"):
        source = source.to_dict("records")
    capture = Capture(_records(source, path.name if path else "records", columns or {}), path)
    if not capture.items:
        raise CaptureError("No tool results were found. Each record needs a tool and an output.")
    return capture


def files(source: str | Path) -> list[Path]:
    """The files that a path stands for."""
    path = Path(source)
    return sorted(path.rglob("*.json*")) if path.is_dir() else [path]


def _records(rows: Iterable[Any], source: str, columns: Mapping[str, str]) -> Iterator[Result | Problem]:
    keys = ["tool", "output", "arguments", "conversation", "run", "turn", "call_id", "agent", "timestamp", "label"]
    for line, row in enumerate(rows, 1):
        if "workbench" in row:
            from workbench.live import logs

            result = logs.read_result(row)
        else:
            result = Result(**{key: row[columns.get(key, key)] for key in keys if columns.get(key, key) in row})
        result.source, result.line, result.conversation = source, line, result.conversation or source
        yield result
