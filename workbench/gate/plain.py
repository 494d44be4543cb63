"""The helpers that conditions, patterns and replies are written in.

A gate runs them from here, and an exported callback gets a copy of those that it uses.
So they need only the standard library, and their lines fit ruff's default width.
"""

import json
import re
from collections.abc import Mapping
from enum import Enum
from fnmatch import fnmatchcase
from numbers import Number
from typing import Any


def get(value: Any, *steps: str | int, default: Any = None) -> Any:
    """The field at the end of these keys and indexes, or `default`."""
    for step in steps:
        fields = dict(enumerate(value)) if isinstance(value, list) else value
        if not isinstance(fields, dict) or step not in fields:
            return default
        value = fields[step]
    return value


def attribute(value: Any, *steps: str | int, default: Any = None) -> Any:
    """Like `get`, for a run context: it also reads public data attributes."""
    for step in steps:
        if isinstance(value, Mapping):
            value = value.get(step, ...)
        elif isinstance(step, int) and isinstance(value, list | tuple):
            value = get(list(value), step, default=...)
        elif isinstance(step, str) and not step.startswith("_"):
            value = getattr(value, step, ...)
        else:
            return default
        if value is ... or callable(value):
            return default
    return value.value if isinstance(value, Enum) else value


def each(value: Any) -> list[Any]:
    """The items of a list. Anything else counts as one item that is absent."""
    return list(value) if isinstance(value, list | tuple | set) else [None]


def number(value: Any) -> Any:
    """The value if it is a number. Otherwise NaN, which fails every comparison."""
    is_number = isinstance(value, Number) and not isinstance(value, bool)
    return value if is_number else float("nan")


def text(value: Any) -> str:
    """A string as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def like(value: Any, pattern: str) -> bool:
    """Whether the value is a string of this form, where `*` stands for anything."""
    return isinstance(value, str) and fnmatchcase(value, pattern)


def found(value: Any, pattern: str) -> bool:
    """Whether the regular expression occurs in the value's text."""
    return value is not None and re.search(pattern, str(value)) is not None


def fill(template: str, *values: Any) -> str | None:
    """The filled template. None if a value is missing or does not suit its format."""
    as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
    shown = [as_json(v) if isinstance(v, dict | list) else v for v in values]
    try:
        return None if None in values else template.format(*shown)
    except (OverflowError, TypeError, ValueError):
        return None


def listed(template: str, values: list[Any]) -> str | None:
    """Each value in this format, with commas between. None if any or all are missing."""
    return fill(", ".join([template] * len(values)), *values) if values else None
