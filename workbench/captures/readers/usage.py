"""What a model call cost in tokens and time."""

from typing import Any

from workbench.captures.readers.dialects import Dialects
from workbench.captures.readers.fields import KEYS, Fields, amount, json_in, mapping

_COUNTS = Dialects(KEYS["usage"])
# About right for English and for JSON. A Chinese character takes three bytes and a little under one token.
BYTES_PER_TOKEN = 4


def tokens_in(fields: Fields) -> int | None:
    """Input and output tokens together. Providers that count nothing report zero, which is None here."""
    if "usage" not in fields:
        return None
    counts = _COUNTS.read(mapping(json_in(fields["usage"])))
    return round(amount(counts.get("total")) or sum(map(amount, counts.values()))) or None


def seconds_in(fields: Fields) -> float | None:
    """How long a message or a response says it took."""
    seconds = amount(fields.get("seconds")) or amount(fields.get("milliseconds")) / 1000
    # `time` may also be a date, which no model call lasts as long as.
    return seconds if 0 < seconds < 86_400 else None


def billed_text(value: Any) -> str:
    """What a value is to the model, as text. Images and files, which are not billed by their length, are left out."""
    if isinstance(value, str):
        return value
    if value is None or mapping(value).get("type") in KEYS["media"]:
        return ""
    try:
        return "".join(map(billed_text, value)) if isinstance(value, list) else str(value)
    except (RecursionError, ValueError):  # The capture refuses this one result, and the others must still load.
        return ""


def size_of(value: Any) -> int:
    """How many bytes of text a value is to the model."""
    return len(billed_text(value).encode(errors="replace"))
