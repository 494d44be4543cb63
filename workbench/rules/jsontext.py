"""Strict JSON, to and from text."""

import marshal
import os
import re
from decimal import Decimal
from typing import Any, Literal

import jiter
import pydantic_core

MAX_SIZE = 32 * 2**20
MAX_DEPTH = 200
_UNQUOTE = os.urandom(12).hex()

# "[INFO] started", "[1] See the note" and "{{ name }}" are prose.
_OPENING = re.compile(
    r"""\s*(?:
        \{(?![{%])
      | \[\s*(?:[{\["'\]]|\Z|(?:-?[\d.eE+]*|true|false|null|NaN|-?Infinity|True|False|None)\s*(?:,|\Z|\]\s*(?:[,\]]|\Z))
             |(?:t|tr|tru|f|fa|fal|fals|n|nu|nul)\Z)
      | "\s*(?:\{|\[[{\\\[])
    )""",
    re.VERBOSE,
)


def parse(text: str) -> Any:
    """The value of a JSON document. Raises ValueError on NaN, trailing text or a repeated key."""
    return jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)


def is_json(text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def opens_as_json(text: str) -> bool:
    return bool(_OPENING.match(text))


def to_json(value: Any) -> str:
    """Any object as JSON text. NaN is written as it is, so that `parse` refuses it and nothing turns it into null."""
    try:
        return _written(value, "utf8")
    except ValueError:  # It may hold bytes that are not text.
        return _written(value, "base64")


def _written(value: Any, bytes_mode: Literal["utf8", "base64"]) -> str:
    options: dict[str, Any] = {"inf_nan_mode": "constants", "bytes_mode": bytes_mode, "fallback": str}
    if is_plain(value):
        return pydantic_core.to_json(value, **options).decode()
    text = pydantic_core.to_json(pydantic_core.to_jsonable_python(_marked(value), **options), **options).decode()
    return text.replace(f'"{_UNQUOTE}', "").replace(f'{_UNQUOTE}"', "")


def is_plain(value: Any) -> bool:
    """Whether `value` is made of built-in types alone, without even a subclass of one."""
    try:
        marshal.dumps(value)
    except ValueError:
        return False
    return True


def _marked(value: Any) -> Any:
    """Pydantic would write a Decimal as a string, and has no way to write it as the number that it is."""
    if isinstance(value, dict):
        return {key: _marked(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [_marked(item) for item in value]
    return f"{_UNQUOTE}{value}{_UNQUOTE}" if isinstance(value, Decimal) else value


def encodable(text: str) -> str:
    """`text` with any lone surrogate written as an escape, since no file, table or hash can hold one."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
