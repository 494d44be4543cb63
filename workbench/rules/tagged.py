"""Any tool output as JSON that keeps its types, for our own capture files. Decoding imports and runs nothing."""

import base64
import dataclasses
import enum
import math
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from workbench.rules import standins
from workbench.rules.jsontext import attributes, to_data

_TAG = "$type"
_TYPES: dict[str, Any] = {
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, str, date.fromisoformat),
    "time": (time, str, time.fromisoformat),
    "timedelta": (timedelta, timedelta.total_seconds, lambda s: timedelta(seconds=s)),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "float": (float, str, float),
    "bytes": (bytes, lambda data: base64.b64encode(data).decode(), base64.b64decode),
    "tuple": (tuple, list, tuple),
    "set": (set, list, set),
    "frozenset": (frozenset, list, frozenset),
    "dict": (dict, lambda pairs: list(map(list, pairs.items())), dict),
}
"""Each tag's type, how its value is written, and how that is read."""


def encode(value: Any) -> Any:
    """`value` itself if it is JSON data. Anything else becomes `{"$type": ..., "value": ...}`."""
    return to_data(value, _tagged)


def _tagged(value: Any) -> Any:
    match value:
        case enum.Enum():
            return _instance("enum", value, {value.name: value.value})
        case str() | int() | list():
            return value
        case float() if math.isfinite(value):
            return value
        case dict() if _TAG not in value and all(type(key) is str for key in value):
            return value
    if (fields := attributes(value)) is not None:
        return _instance("pydantic" if isinstance(value, BaseModel) else "dataclass", value, fields)
    for tag, (kind, write, _) in _TYPES.items():
        if isinstance(value, kind):
            return {_TAG: tag, "value": write(value)}
    return {_TAG: "object", "value": str(value)}


def _instance(tag: str, value: Any, fields: dict[str, Any]) -> dict[str, Any]:
    return {_TAG: tag, "class": f"{type(value).__module__}:{type(value).__qualname__}", "value": fields}


def decode(data: Any, missing: list[str]) -> Any:
    """The value that `encode` was given. Each class that needed a stand-in is appended to `missing`."""
    if type(data) is list:
        return [decode(item, missing) for item in data]
    if type(data) is not dict:
        return data
    if _TAG not in data:
        return {key: decode(item, missing) for key, item in data.items()}
    tag = data[_TAG]
    value = decode(data["value"], missing)
    if tag == "object":
        missing.append(tag)
        return standins.Opaque(str(value))
    if tag in _TYPES:
        *_, read = _TYPES[tag]
        return read(value)
    module, _, name = data["class"].partition(":")
    real = _real(getattr(sys.modules.get(module), "__dict__", {}).get(name), value)
    if real is not None:
        return real
    missing.append(name)
    name = name.rpartition(".")[2]
    if tag == "enum":
        return standins.member(name, *value.popitem())
    build = {"pydantic": standins.model, "dataclass": standins.dataclass}[tag]
    return build(name, value)


def _real(kind: Any, fields: dict[str, Any]) -> Any:
    """An instance of a class that is already imported and still has these fields, made without its own code."""
    if not isinstance(kind, type):
        return None
    if issubclass(kind, enum.Enum):
        [key] = fields
        return kind.__members__.get(key)
    if issubclass(kind, BaseModel) and kind.model_fields.keys() <= fields.keys():
        return kind.model_construct(**fields)
    if dataclasses.is_dataclass(kind) and kind.__dataclass_fields__.keys() == fields.keys():
        instance = object.__new__(kind)
        for name, value in fields.items():
            object.__setattr__(instance, name, value)
        return instance
    return None
