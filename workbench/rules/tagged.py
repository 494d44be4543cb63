"""Any tool output as JSON that keeps its types, for our own capture files. Decoding imports and runs nothing."""

import base64
import dataclasses
import enum
import math
import sys
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import IPv4Address, IPv6Address
from pathlib import PurePath
from typing import Any, cast
from uuid import UUID

from pydantic import AnyUrl, BaseModel, SecretStr

from workbench.rules import standins
from workbench.rules.jsontext import attributes, to_data

OBJECT = "object"
"""The tag of a value of which only the text is kept."""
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
# A model cannot be written as JSON with a stand-in in place of one of these. A secret comes back as its stars.
_MADE_FROM_TEXT = (AnyUrl, SecretStr, PurePath, IPv4Address, IPv6Address)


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
        case BaseModel():
            return _instance("pydantic", value, attributes(value)) | {"set": sorted(value.model_fields_set)}
    if (fields := attributes(value)) is not None:
        return _instance("dataclass", value, fields)
    for tag, (kind, write, _) in _TYPES.items():
        if isinstance(value, kind):
            return {_TAG: tag, "value": write(value)}
    return _instance(OBJECT, value, str(value))


def _instance(tag: str, value: Any, fields: Any) -> dict[str, Any]:
    return {_TAG: tag, "class": f"{type(value).__module__}:{type(value).__qualname__}", "value": fields}


def decode(data: Any, missing: list[str]) -> Any:
    """The value that `encode` was given. Each class that needed a stand-in is appended to `missing`.

    So is `OBJECT`, for each value that is made from its text alone.
    """
    if type(data) is list:
        return [decode(item, missing) for item in data]
    if type(data) is not dict:
        return data
    if _TAG not in data:
        return {key: decode(item, missing) for key, item in data.items()}
    tag = data[_TAG]
    value = decode(data["value"], missing)
    if tag in _TYPES:
        *_, read = _TYPES[tag]
        return read(value)
    module, _, name = data.get("class", "").partition(":")
    kind = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    real = _real(kind, value, data.get("set")) if isinstance(kind, type) else None
    if tag == OBJECT:
        missing.append(OBJECT)
        return standins.Opaque(str(value)) if real is None else real
    if real is not None:
        return real
    missing.append(name)
    name = name.rpartition(".")[2]
    if tag == "enum":
        return standins.member(name, *value.popitem())
    build = {"pydantic": standins.model, "dataclass": standins.dataclass}[tag]
    return build(name, value)


def _real(kind: Any, fields: Any, given: list[str] | None) -> Any:
    """An instance of a class that still has these fields, made without its own code. A model was `given` some."""
    if isinstance(fields, str):
        with suppress(ValueError, NotImplementedError):  # A URL may have been masked, or a path be of another system.
            return kind(fields) if issubclass(kind, _MADE_FROM_TEXT) else None
        return None
    if issubclass(kind, enum.Enum):
        [key] = fields
        return kind.__members__.get(key)
    if issubclass(kind, BaseModel) and kind.model_fields.keys() <= fields.keys():
        return kind.model_construct(None if given is None else set(given), **fields)
    if issubclass(kind, tuple) and getattr(kind, "_fields", None) == tuple(fields):
        return tuple.__new__(kind, fields.values())
    if dataclasses.is_dataclass(kind) and kind.__dataclass_fields__.keys() <= fields.keys():
        instance: Any = object.__new__(cast(type, kind))
        for name, value in fields.items():
            object.__setattr__(instance, name, value)
        return instance
    return None
