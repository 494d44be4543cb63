"""Python objects as JSON text and back, so that one set of rules serves both."""

import copy
import json
from collections import deque
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from workbench.errors import ScanError
from workbench.rules.jsontext import MAX_DEPTH, attributes, to_data, with_attributes

_COLLECTIONS = (list, tuple, set, frozenset, deque)


class _Key(str):
    """A key's text. Two keys may print alike, as 1 and "1" do, and a dict must keep both."""

    __hash__ = object.__hash__


def write(value: Any) -> str:
    """JSON text that holds every key and value that a caller could see. Raises ScanError past the limit of nesting."""
    try:
        return json.dumps(to_data(value, _visible), ensure_ascii=False)
    except RecursionError:
        raise ScanError(f"The value contains itself or is nested more than {MAX_DEPTH} levels deep.") from None


def _visible(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="surrogateescape")
    if (fields := _fields(value)) is not None:
        return {_key(key): part for key, part in fields.items()}
    if isinstance(value, _COLLECTIONS):
        return list(value)
    # A caller sees the str() of an object, but the repr() of one inside a container.
    return [str(value), repr(value)]


def _key(key: Any) -> str:
    if isinstance(key, str):
        return key
    return _Key(_visible(key) if isinstance(key, bytes) else key)


def _fields(value: Any) -> Mapping[Any, Any] | None:
    """The named parts of a value, if it has any."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        return dict(value) | {name: getattr(value, name) for name in type(value).model_computed_fields}
    return vars(value) if isinstance(value, SimpleNamespace) else attributes(value)


def changed_alike(value: Any, before: str, after: str) -> Any:
    """A copy of the value that differs from it as `after` does from `before`. Unchanged parts are shared."""
    # Two masked keys may be equal, and NaN is not equal to itself.
    read = json.JSONDecoder(object_pairs_hook=list, parse_constant=tuple).decode
    return _rebuild(value, read(before), read(after))


def _rebuild(value: Any, old: Any, new: Any) -> Any:
    if old == new:
        return value
    if isinstance(value, bytes | bytearray):
        return type(value)(new.encode(errors="surrogateescape"))
    if isinstance(new, str):
        return new
    if (fields := _fields(value)) is not None:
        parts: dict[Any, Any] = {}
        for key, part in map(_rebuild, fields.items(), old, new):
            # Two secret keys become one marker, and neither of their values may be lost.
            if key in parts:
                key = f"{key} {len(parts) + 1}"
            parts[key] = part
        return _with_fields(value, parts)
    if isinstance(value, _COLLECTIONS):
        return type(value)(map(_rebuild, value, old, new))
    raise ScanError(f"A {type(value).__name__} holds a secret that cannot be removed. Return text or plain data.")


def _with_fields(value: Any, parts: dict[Any, Any]) -> Any:
    match value:
        case dict():  # A subclass may have a constructor and a state of its own, as a defaultdict has.
            twin = copy.copy(value)
            twin.clear()
            twin.update(parts)
            return twin
        case Mapping():
            return type(value)(parts)  # type: ignore[call-arg]
        case BaseModel():
            parts = {name: parts[name] for name, part in value if parts[name] is not part}
    return with_attributes(value, parts)
