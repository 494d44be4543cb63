"""The rows of our own capture files. Format 1 has only results; format 2 adds model calls and moments."""

from datetime import datetime
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from workbench.live import logs
from workbench.rules import tagged
from workbench.rules.record import Event, ModelCall, Moment, Record

_KINDS: dict[str | None, Any] = {None: Record, "model_call": ModelCall, "moment": Moment}
_ROWS = {ModelCall: "model_call", Moment: "moment"}
_NOT_STORED = ("source", "line", "exact", "printed", "sequel", "tagged")


def event_line(event: Event, **more: Any) -> bytes:
    """One line of a capture file. A moment's may hold `more`, which is for the recorder and is not read back."""
    fields: dict[str, Any] = {"row": _ROWS[type(event)]} if type(event) in _ROWS else {}
    for name, value in event._asdict().items():
        if name not in _NOT_STORED and value is not event._field_defaults.get(name, ...):
            fields[name] = logs.iso(value) if name == "timestamp" else tagged.encode(value)
    return logs.line("capture", fields | more)


def read_event(row: dict[str, Any], source: str, line: int | None) -> Event:
    """What one row of a capture file says. Raises ValueError."""
    logs.check_kind(row, "capture")
    try:
        kind = _KINDS[row.get("row")]
        fields: dict[str, Any] = {"run": None}
        stand_ins: list[str] = []
        for name in kind._fields:
            if row.get(name) is not None and name not in ("output", "tagged"):
                fields[name] = tagged.decode(row[name], [])
        if kind is Record:
            fields.update(output=tagged.decode(row["output"], stand_ins), source=source, line=line, exact=True)
            if stand_ins:
                fields["rebuilt"] = True
            if set(stand_ins) - {tagged.OBJECT}:
                fields["tagged"] = row["output"]
            if "timestamp" in fields:
                fields["timestamp"] = datetime.fromisoformat(row["timestamp"]).timestamp()
        event: Event = _checker(kind).validate_python(fields)
        return event
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError):
        raise ValueError("the row is damaged: restore the file from a copy, or delete the line") from None


@cache
def _checker(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config={"coerce_numbers_to_str": True})
