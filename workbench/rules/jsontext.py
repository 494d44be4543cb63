"""Strict JSON, to and from text, and the one walk that turns an object into JSON data."""

import copy
import dataclasses
import marshal
import os
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Literal

import jiter
import pydantic_core
from pydantic import BaseModel

MAX_SIZE = 32 * 2**20
MAX_DEPTH = 200
_UNQUOTE = os.urandom(12).hex()
_AS_THEY_ARE = {str, int, bool, type(None)}


def parse(text: str) -> Any:
    """The value of a JSON document. Raises ValueError on NaN, trailing text or a repeated key."""
    return jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)


def is_json(text: str) -> bool:
    """Whether `parse` takes the text."""
    try:
        parse(text)
    except ValueError:
        return False
    return True


def is_plain(value: Any) -> bool:
    """Whether `value` is made of built-in types alone, without even a subclass of one."""
    try:
        marshal.dumps(value)
    except ValueError:
        return False
    return True


def encodable(text: str) -> str:
    """`text` with any lone surrogate written as an escape, since no file, table or hash can hold one."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def attributes(value: Any) -> dict[str, Any] | None:
    """The fields of a pydantic model, a dataclass instance or a named tuple. None for any other value."""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return dict(value._asdict())
    if isinstance(value, BaseModel):
        return {**vars(value), **(value.model_extra or {})}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
        # `__post_init__` may have added to them.
        for name, part in getattr(value, "__dict__", {}).items():
            if name not in fields and not name.startswith("_") and is_plain(part):
                fields[name] = part
        return fields
    return None


def with_attributes(value: Any, changes: dict[str, Any]) -> Any:
    """A copy of a pydantic model or another instance, frozen or not, with these attributes changed."""
    if isinstance(value, BaseModel):
        return value.model_copy(update=changes)
    if isinstance(value, tuple):
        return value._replace(**changes)  # type: ignore[attr-defined]
    twin = copy.copy(value)
    for name, part in changes.items():
        object.__setattr__(twin, name, part)
    return twin


def to_data(value: Any, convert: Callable[[Any], Any], depth: int = 0) -> Any:
    """`value` with `convert` applied to it, and again to each part of the dict or list that this gives.

    Raises RecursionError for a value that contains itself or is nested more than `MAX_DEPTH` levels deep.
    """
    if type(value) in _AS_THEY_ARE:
        return value
    if depth > MAX_DEPTH:
        raise RecursionError
    value = convert(value)
    match value:
        case dict():
            return {key: to_data(part, convert, depth + 1) for key, part in value.items()}
        case list():
            return [to_data(part, convert, depth + 1) for part in value]
    return value


def to_json(value: Any) -> str:
    """Any object as JSON text. NaN is written as it is, so that `parse` refuses it and nothing turns it into null."""
    try:
        return _written(value, "utf8")
    except ValueError:  # It may hold bytes that are not text.
        return _written(value, "base64")


def _written(value: Any, bytes_mode: Literal["utf8", "base64"]) -> str:
    if is_plain(value):
        return pydantic_core.to_json(value, bytes_mode=bytes_mode, fallback=str).decode()
    # A model that wrote its own JSON would turn NaN into null.
    data = pydantic_core.to_jsonable_python(to_data(value, _prepared), bytes_mode=bytes_mode, fallback=str)
    return pydantic_core.to_json(data).decode().replace(f'"{_UNQUOTE}', "").replace(f'{_UNQUOTE}"', "")


def _prepared(value: Any) -> Any:
    """Pydantic would write a Decimal as a string, and a named tuple without the names that give its secrets away."""
    if isinstance(value, Decimal):
        return f"{_UNQUOTE}{value}{_UNQUOTE}"
    if isinstance(value, tuple):
        return attributes(value) or list(value)
    return value
