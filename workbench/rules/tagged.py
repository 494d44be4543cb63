"""Any tool output as JSON that keeps its types, for our own capture files. Decoding imports and runs nothing."""

import base64
import dataclasses
import datetime
import enum
import math
import sys
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from workbench.rules import standins

_TAG = "$type"
_SCALARS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "time": (datetime.time, str, datetime.time.fromisoformat),
    "timedelta": (datetime.timedelta, datetime.timedelta.total_seconds, lambda s: datetime.timedelta(seconds=s)),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "float": (float, str, float),
    "bytes": (bytes, lambda data: base64.b64encode(data).decode(), base64.b64decode),
}
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


def encode(value: Any) -> Any:
    """`value` itself if it is JSON data. Anything else becomes `{"$type": ..., "value": ...}`."""
    if isinstance(value, enum.Enum):
        return _instance("enum", value, {value.name: value.value})
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list):
        return [encode(item) for item in value]
    if isinstance(value, dict):
        if _TAG not in value and all(type(key) is str for key in value):
            return {key: encode(item) for key, item in value.items()}
        return {_TAG: "dict", "value": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, BaseModel):
        return _instance("pydantic", value, {**vars(value), **(value.model_extra or {})})
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _instance("dataclass", value, {f.name: getattr(value, f.name) for f in dataclasses.fields(value)})
    for tag, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return {_TAG: tag, "value": [encode(item) for item in value]}
    for tag, (kind, write, _) in _SCALARS.items():
        if isinstance(value, kind):
            return {_TAG: tag, "value": write(value)}
    return {_TAG: "object", "value": str(value)}


def _instance(tag: str, value: Any, fields: dict[str, Any]) -> dict[str, Any]:
    return {_TAG: tag, "class": f"{type(value).__module__}:{type(value).__qualname__}", "value": encode(fields)}


def decode(data: Any, missing: list[str]) -> Any:
    """The value that `encode` was given. Each class that needed a stand-in is appended to `missing`."""
    if type(data) is list:
        return [decode(item, missing) for item in data]
    if type(data) is not dict:
        return data
    if _TAG not in data:
        return {key: decode(item, missing) for key, item in data.items()}
    tag, value = data[_TAG], decode(data["value"], missing)
    if tag in _SCALARS:
        return _SCALARS[tag][2](value)
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](value)
    if tag == "dict":
        return dict(value)
    if tag == "object":
        missing.append(tag)
        return standins.Opaque(str(value))
    module, _, name = data["class"].partition(":")
    real = _real(tag, getattr(sys.modules.get(module), "__dict__", {}).get(name), value)
    if real is not None:
        return real
    missing.append(name)
    name = name.rpartition(".")[2]
    if tag == "enum":
        return standins.member(name, *value.popitem())
    return {"pydantic": standins.model, "dataclass": standins.dataclass}[tag](name, value)


def _real(tag: str, kind: Any, fields: dict[str, Any]) -> Any:
    """An instance of a class that is already imported and still has these fields, made without its own code."""
    if not isinstance(kind, type):
        return None
    if tag == "enum" and issubclass(kind, enum.Enum):
        return kind.__members__.get(next(iter(fields)))
    if tag == "pydantic" and issubclass(kind, BaseModel) and kind.model_fields.keys() <= fields.keys():
        return kind.model_construct(**fields)
    if tag == "dataclass" and dataclasses.is_dataclass(kind) and kind.__dataclass_fields__.keys() == fields.keys():
        instance = object.__new__(kind)
        for name, value in fields.items():
            object.__setattr__(instance, name, value)
        return instance
    return None
