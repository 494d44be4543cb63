"""Python objects as JSON text and back, so that one set of rules serves both."""

import copy
import dataclasses
import json
from collections import deque
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from workbench.errors import ScanError

_MAX_DEPTH = 250
_COLLECTIONS = (list, tuple, set, frozenset, deque)
_quote = json.JSONEncoder(ensure_ascii=False).encode


def _fields(value: Any) -> list[tuple[Any, Any]] | None:
    """The named parts of a value, if it has any."""
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, BaseModel):
        return [*value, *((name, getattr(value, name)) for name in type(value).model_computed_fields)]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [(field.name, getattr(value, field.name, None)) for field in dataclasses.fields(value)]
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return list(zip(value._fields, value, strict=True))
    return list(vars(value).items()) if isinstance(value, SimpleNamespace) else None


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return value.decode(errors="surrogateescape") if isinstance(value, bytes | bytearray) else str(value)


def write(value: Any, depth: int = 0) -> str:
    """JSON text that holds every key and value."""
    if value is None or isinstance(value, str | int | float):
        return _quote(value)
    if depth > _MAX_DEPTH:
        raise ScanError(f"The value contains itself or is nested more than {_MAX_DEPTH} levels deep.")
    if (fields := _fields(value)) is not None:
        return "{" + ", ".join([f"{_quote(_text(key))}: {write(part, depth + 1)}" for key, part in fields]) + "}"
    if isinstance(value, _COLLECTIONS):
        return "[" + ", ".join([write(part, depth + 1) for part in value]) + "]"
    # A caller sees the str() of an object, but the repr() of one inside a container.
    return _quote(_text(value) if isinstance(value, bytes | bytearray) else [str(value), repr(value)])


def rebuild(value: Any, before: str, after: str) -> Any:
    """A copy of the value that differs from it as `after` does from `before`. Unchanged parts are shared."""
    old, new = (
        json.loads(text, object_pairs_hook=list, parse_constant=lambda name: (name,)) for text in (before, after)
    )
    return _rebuild(value, old, new)


def _rebuild(value: Any, old: Any, new: Any) -> Any:
    if old == new:
        return value
    if isinstance(value, bytes | bytearray):
        return type(value)(new.encode(errors="surrogateescape"))
    if value is None or isinstance(value, str | int | float):
        return new
    if (fields := _fields(value)) is not None:
        parts: dict[Any, Any] = {}
        for (key, part), (old_key, old_part), (new_key, new_part) in zip(fields, old, new, strict=True):
            # Two secret keys would become one marker, and one of their values would be lost.
            if new_key != old_key and (new_key in parts or new_key in value):
                new_key = f"{new_key} {len(parts) + 1}"
            parts[_rebuild(key, old_key, new_key)] = _rebuild(part, old_part, new_part)
        return _with_fields(value, parts)
    if isinstance(value, _COLLECTIONS) and isinstance(new, list):
        return type(value)([_rebuild(*three) for three in zip(value, old, new, strict=True)])
    raise ScanError(f"A {type(value).__name__} holds a secret that cannot be removed. Return text or plain data.")


def _with_fields(value: Any, parts: dict[Any, Any]) -> Any:
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: parts[name] for name, part in value if parts[name] is not part})
    if isinstance(value, tuple):
        return type(value)(*parts.values())
    if isinstance(value, Mapping) and not isinstance(value, dict):
        return type(value)(parts)  # type: ignore[call-arg]
    twin = copy.copy(value)
    if isinstance(twin, dict):
        twin.clear()
        twin.update(parts)
    else:
        for name, part in parts.items():
            object.__setattr__(twin, name, part)
    return twin
