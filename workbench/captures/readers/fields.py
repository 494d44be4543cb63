"""Take values out of records that other programs wrote, where any field may be absent or of another type."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from workbench.captures.problem import Problem
from workbench.rules.jsontext import attributes
from workbench.rules.record import Event
from workbench.rules.vocabulary import read_vocabulary

Fields = dict[Any, Any]
Entry = Event | Problem
"""What a reader yields."""
Row = tuple[Any, Any]
"""A line, row or record number with its value, which is a CaptureError if it could not be read."""

ABSENT: Any = object()
"""An output that was not recorded. None is an output like any other."""
NOT_JSON = (ValueError, ArithmeticError, RecursionError)
KEYS = read_vocabulary("../captures/readers/keys")


def _exact(digits: str) -> float | Decimal:
    """A float, unless that would change the number."""
    value = float(digits)
    if repr(value) == digits or Decimal(repr(value)) == Decimal(digits):
        return value
    return Decimal(digits)


# Not jiter: a recording may hold half a surrogate pair where text was cut, and several documents in a row.
DECODER = json.JSONDecoder(parse_float=_exact, strict=False)


def json_in(value: Any) -> Any:
    """What JSON text stands for. Any other value comes back as it is."""
    try:
        return DECODER.decode(value) if isinstance(value, str) else value
    except NOT_JSON:
        return value


def name_in(value: Any) -> str | None:
    """A name or an id as text, or None when it is blank, a database's null, NaN or a container."""
    if isinstance(value, str):
        return None if value in ("NULL", "\\N") else value.strip() or None
    if value is None or isinstance(value, (dict, list)) or str(value) in ("nan", "<NA>", "NaT"):
        return None
    # pandas turns a column of whole numbers into floats as soon as one is missing.
    return str(value).removesuffix(".0")


def amount(value: Any) -> float:
    """A count or a duration, and zero for anything else."""
    try:
        number = float(value or 0)
    except (TypeError, ValueError, OverflowError):
        return 0
    return number if 0 < number < 1e15 else 0


def flagged(value: Any) -> bool:
    """Whether a flag or an error message is set, however false or empty is spelled."""
    if isinstance(value, dict | list):
        return bool(value)
    return (name_in(value) or "").lower() not in KEYS["false"]


def mapping(value: Any) -> Fields:
    """The fields of a dict or of a live message, span or row, and none for anything else. Not a copy."""
    if isinstance(value, dict):
        return value
    if value is None or isinstance(value, (str, list, int, float, type)):
        return {}
    if isinstance(value, Mapping):
        return dict(value)
    for method in KEYS["dump_methods"]:
        if callable(getattr(value, method, None)):
            return mapping(getattr(value, method)())
    return attributes(value) or {}


def list_in(value: Any) -> list[Any]:
    """A list as it is, and an empty one for anything else."""
    return value if isinstance(value, list) else []
