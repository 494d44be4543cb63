"""What has become of a turn's secrets in a final output."""

from typing import NamedTuple

from workbench.rules.leaks import Leaks
from workbench.rules.redaction import Change, survivors
from workbench.rules.result import Turn


class Fate(NamedTuple):
    position: int
    change: Change
    left: str
    """How much of the secret is in the final output, such as "whole". Empty if it is gone."""

    @property
    def removed(self) -> bool:
        return not self.left

    @property
    def after(self) -> str:
        return f"still there: {self.left}" if self.left else self.change.after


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
    return [Fate(*place, rest) for place, rest in zip(places, left, strict=True)]
