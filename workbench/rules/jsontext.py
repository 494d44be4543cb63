"""Strict JSON, to and from text."""

import re
from typing import Any

import jiter
import pydantic_core

MAX_SIZE = 32 * 2**20
MAX_DEPTH = 200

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
    plain = pydantic_core.to_jsonable_python(value, fallback=str, inf_nan_mode="constants")
    return pydantic_core.to_json(plain, inf_nan_mode="constants").decode()


def encodable(text: str) -> str:
    """`text` with any lone surrogate written as an escape, since no file, table or hash can hold one."""
    return text.encode(errors="backslashreplace").decode()
