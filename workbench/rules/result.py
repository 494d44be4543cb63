"""A tool result as gates, replays and tables see it: its record and its diagnosis."""

import copy
import marshal
from collections.abc import Collection
from typing import Any, NamedTuple

from workbench.rules import tagged
from workbench.rules.diagnosis import Diagnosis
from workbench.rules.reasons import DUPLICATE, Objection
from workbench.rules.record import Record


class Packed(bytes):
    """Plain data in `marshal`'s form, which is far smaller than its objects and far quicker to copy."""

    __slots__ = ()


class Result(NamedTuple):
    record: Record
    diagnosis: Diagnosis
    number: int
    """Tells it from the others. In a capture that has not been narrowed, it is the row."""
    repeats: "Result | None" = None
    """The earlier result of its capture that this one duplicates."""

    @property
    def name(self) -> str:
        """The call id, or a stand-in where the recording has none."""
        return self.record.call_id or f"call_{self.number}"

    @property
    def fault(self) -> Objection | None:
        """Why it cannot be used at all: it failed, is cut off, or never ran."""
        return Objection(self.diagnosis.fault, self.diagnosis.evidence) if self.diagnosis.fault else None

    @property
    def duplicate(self) -> Objection | None:
        return Objection(DUPLICATE, f"repeats {self.repeats.name}") if self.repeats else None

    def value(self) -> Any:
        """The output as a callback gets it: a copy that it may change freely."""
        output = self.record.output
        if type(output) is str:
            return output
        if type(output) is Packed:
            return marshal.loads(output)
        if self.record.tagged:
            return tagged.decode(self.record.tagged, [])
        try:
            return copy.deepcopy(output)
        except (TypeError, copy.Error):  # It holds a lock, a socket or the like.
            return output


Turn = list[Result]
"""The results of one model response, in call order. The SDK hands them to the callback together."""


def dropped_siblings(turn: Turn, used: Collection[int]) -> list[int]:
    """The positions of the sound results that are lost when the caller gets only those at `used`, of the same tool."""
    tools = {turn[position].record.qualified for position in used}
    delivered = {(turn[position].diagnosis.key, turn[position].diagnosis.body) for position in used}
    return [
        position
        for position, (record, diagnosis, _, _) in enumerate(turn)
        if record.qualified in tools and not diagnosis.fault and (diagnosis.key, diagnosis.body) not in delivered
    ]
