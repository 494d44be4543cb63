"""What a pattern says about how the call went."""

from collections.abc import Iterator
from typing import Any

from workbench.rules.patterns.outline import role_of
from workbench.rules.patterns.words import DOUBTFUL, GOOD, TEXT, words_of


def tones(pattern: Any, field: str = "") -> Iterator[str]:
    """For each of its parts: `good`, `doubtful`, `unclear`, `field` for any value, or `open` for any text or object."""
    named = set(words_of(field))
    if (isinstance(pattern, str) and TEXT["open"].fullmatch(pattern)) or (pattern == {} and not field):
        yield "open"
    elif pattern is ...:
        yield "field"
    elif isinstance(pattern, dict):
        for key, inner in pattern.items():
            yield from tones(inner, key)
    elif isinstance(pattern, int) and role_of(field) == "code":
        yield "good" if pattern == 0 or 200 <= pattern <= 201 else "unclear"
    elif named & DOUBTFUL:
        if pattern:
            yield "doubtful"
    elif isinstance(pattern, bool):
        if named & GOOD or role_of(field) != "flag":
            yield "good" if pattern else "doubtful"
        elif not pattern:  # It is as well that a charge is not `refunded`, but not that a booking is not `ticketed`.
            yield "unclear"
    elif pattern and isinstance(pattern, str | int):
        said = set(words_of(str(pattern)))
        if said & DOUBTFUL:
            yield "doubtful"
        else:
            yield "good" if said & GOOD or pattern == 200 else "unclear"
