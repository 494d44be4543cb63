"""A run's context as plain data, for a recording."""

from collections import deque
from collections.abc import Mapping
from datetime import date, time, timedelta
from enum import Enum
from numbers import Number
from typing import Any
from uuid import UUID

from workbench.rules import standins
from workbench.rules.jsontext import attributes, with_attributes

LIMIT = 5_000
"""The most that is kept of one context, counting one for each item or field, and one for each 100 characters."""
_DEPTH = 20


def snapshot(context: Any) -> Any:
    """A copy of the context, with None in place of what is not plain data or needs half of the remaining room."""
    room = LIMIT

    def fits(size: int) -> bool:
        nonlocal room
        if size > room / 2:
            return False
        room -= size
        return True

    def copied(value: Any, depth: int) -> Any:
        if isinstance(value, Number | date | time | timedelta | UUID | Enum):
            return value
        if isinstance(value, str | bytes):
            return value if fits(len(value) // 100) else None
        is_list = type(value) in (list, tuple, set, frozenset, deque)
        parts = value if is_list else _fields(value, depth)
        if parts is None or depth > _DEPTH or not fits(len(parts)):
            return None
        if is_list:
            kind = list if isinstance(value, deque) else type(value)  # A capture has no form for a deque.
            return kind(copied(item, depth + 1) for item in value)
        return _with_fields(value, {name: copied(field, depth + 1) for name, field in parts.items()})

    return copied(context, 0)


def _fields(value: Any, depth: int) -> Any:
    if isinstance(value, Mapping):
        return value
    if (declared := attributes(value)) is not None:
        return declared
    held = getattr(value, "__dict__", {})
    public = {name: field for name, field in held.items() if not name.startswith("_")}
    # Private attributes tell a client, a lock or a logger from a holder of data. The context itself may have them.
    return public if public and (public.keys() == held.keys() or not depth) else None


def _with_fields(value: Any, fields: dict[Any, Any]) -> Any:
    if isinstance(value, Mapping):
        return fields
    if attributes(value) is None:
        return standins.dataclass(type(value).__name__, fields)
    return with_attributes(value, fields)
