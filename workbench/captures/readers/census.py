"""Tell tool outputs by their looks alone, so that what the readers overlook is noticed."""

import re
from typing import Any

from workbench.captures.readers.fields import KEYS, Fields, listed, text

_KEYS = KEYS["census"]
_OUTPUT_KIND = re.compile(r"(?i)(function|tool)([-_ ]?(call)?[-_ ]?(result|output|response|return))?(message|part)?")
_KIND_KEY = re.compile(r"(?i).*(kind|type|operation\.name)")


def tool_outputs(value: Any) -> set[object]:
    """The call id of each tool message, or a stand-in if it has none."""
    if isinstance(value, dict):
        keys = value.keys()
        if not (keys.isdisjoint(_KEYS["name"]) or keys.isdisjoint(_KEYS["arguments"])):
            return set()  # A call's arguments may look like anything.
        kind = _first(value, "kind")
        if not kind or _OUTPUT_KIND.fullmatch(str(kind)):
            call_id, output = text(_first(value, "call_id")), _first(value, "value")
            # It takes two signs out of three.
            if sum(map(bool, (kind, call_id, output))) > 1 and not value.get("providerExecuted"):
                # A tool message without an id may hold several outputs.
                return {call_id} if call_id else tool_outputs(value.get("content")) or {object()}
        value = list(value.values())
    found: set[object] = set()
    for element in listed(value):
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


def _first(record: Fields, field: str) -> Any:
    return next(filter(None, map(record.get, _KEYS[field])), None)
