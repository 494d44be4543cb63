"""What has become of a turn's secrets in a final output."""

from typing import NamedTuple

from workbench.rules.leaks import Leaks
from workbench.rules.redaction import MARKER, survivors
from workbench.rules.result import Turn


class Fate(NamedTuple):
    """A row of the redactions table."""

    position: int
    path: str
    kind: str
    before: str
    after: str
    removed: bool
    fingerprint: str
    left: str
    """How much of the secret is in the final output, such as "whole". Empty if it is gone."""


def fates(turn: Turn, leaks: Leaks, final: str) -> list[Fate]:
    held = {position: redaction for position, result in enumerate(turn) if (redaction := leaks.get(result.number))}
    places = [(position, change) for position, redaction in held.items() for change in redaction.changes]
    original = "\n".join(turn[position].diagnosis.text for position in held)
    if final == original:
        left = ["whole"] * len(places)
    elif not held or [final] == [redaction.value for redaction in held.values()]:
        left = [""] * len(places)
    else:
        left = survivors([change for _, change in places], final, original=original)
    found = []
    for (position, change), rest in zip(places, left, strict=True):
        after = f"still there: {rest}" if rest else MARKER
        found.append(Fate(position, change.path, change.kind, change.before, after, not rest, change.fingerprint, rest))
    return found
