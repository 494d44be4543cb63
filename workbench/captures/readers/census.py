"""Tell tool outputs by their looks alone, so that what the readers overlook is noticed."""

import re
from typing import Any

from workbench.captures.readers.fields import KEYS, Fields, list_in, name_in

_KEYS = KEYS["census"]
_SIGNS = frozenset(_KEYS["call_id"] + _KEYS["value"])
_OUTPUT_KIND = re.compile(r"(?i)(function|tool)([-_ ]?(call)?[-_ ]?(result|output|response|return))?(message|part)?")
_KIND_KEY = re.compile(r"(?i).*(kind|type|operation\.name)")


def tool_outputs(value: Any) -> set[object]:
    """The call id of each tool message, or a stand-in if it has none."""
    if isinstance(value, dict):
        if ("name" in value or "function" in value) and not value.keys().isdisjoint(_KEYS["arguments"]):
            return set()  # A call's arguments may look like anything.
        if not _SIGNS.isdisjoint(value) and _is_output(value):
            call_id = name_in(_first(value, "call_id"))
            # A tool message without an id may hold several outputs.
            return {call_id} if call_id else tool_outputs(value.get("content")) or {object()}
        value = list(value.values())
    found: set[object] = set()
    for element in list_in(value):
        if isinstance(element, (dict, list)):
            found |= tool_outputs(element)
    return found


def says_tool(span: Fields) -> bool:
    """Whether any of a span's fields or attributes gives its kind as that of a tool."""
    return any(
        _KIND_KEY.fullmatch(str(key))
        for key, value in span.items()
        if isinstance(value, str) and value.lower() in ("tool", "execute_tool")
    )


def _is_output(record: Fields) -> bool:
    """It takes two of three signs: a tool's kind, a call id and a value."""
    kind = _first(record, "kind")
    if record.get("providerExecuted") or (kind and not _OUTPUT_KIND.fullmatch(str(kind))):
        return False
    return [kind, _first(record, "call_id"), _first(record, "value")].count(None) < 2


def _first(record: Fields, field: str) -> Any:
    return next(filter(None, map(record.get, _KEYS[field])), None)
