"""Put flat records in order, in runs and turns, and work out the model calls between them.

It takes the records of all files at once, since a table may have been exported in pages.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from workbench.captures.contents import TurnKey, turn_key
from workbench.captures.problem import Problem
from workbench.captures.readers.fields import Entry, Fields, amount, flagged
from workbench.captures.readers.histories import UNIQUE_ID
from workbench.rules.record import UNNAMED_RUN, ModelCall, Record

_NO_NUMBER = "The {} cell is no positive number, so the result was loaded without it. Write only digits there."
_TURNS_RECUR = (
    "The same turn number stands for several turns of a conversation, so each row without a run was loaded as a turn "
    "of its own. Add a run column, or name it with columns=."
)


def arranged(records: list[Record]) -> Iterator[Entry]:
    """The results in the order that they happened, and then the model call after each turn."""
    if records and records[0].source != records[-1].source:
        records = list(_without_copies(records))
    _sort(records, "timestamp", within="conversation")
    _sort(records, "turn", within="run")
    if line := _recurring_turn(records):
        yield Problem(*line, _TURNS_RECUR)
        records = [record if record.run else record._replace(turn=None) for record in records]
    sequels: defaultdict[TurnKey, Fields] = defaultdict(dict)
    names: dict[object, str] = {}
    for at, record in enumerate(records):
        if told := record.sequel:
            # What followed a turn refers to it by name.
            place = at if record.turn is None else turn_key(record)
            name = names.setdefault(place, f"{record.source}:{len(names) + 1}")
            turn = (name if record.run else 1) if record.turn is None else record.turn
            records[at] = record._replace(run=record.run or UNNAMED_RUN + name, turn=turn, sequel=None)
            sequel = sequels[turn_key(records[at])]
            sequel.update({ours: cell or sequel.get(ours, "") for ours, cell in told.items()})
    yield from records
    if sequels:
        yield from _model_calls(records, sequels)


def _without_copies(records: list[Record]) -> Iterator[Record]:
    """Exports may overlap. A row that an earlier file holds counts once, if its call id or its time shows that."""
    firsts: dict[object, Record] = {}
    for record in records:
        if record.call_id and (record.timestamp or len(record.call_id) >= UNIQUE_ID):
            conversation = record.conversation != record.source and record.conversation
            first = firsts.setdefault((conversation, record.run, record.turn, record.call_id, record.timestamp), record)
            if first.source != record.source and str(first[:3]) == str(record[:3]):
                continue
        yield record


def _recurring_turn(records: list[Record]) -> tuple[str, int | None] | None:
    """The first place where a turn's number, in a row without a run, comes back after another turn or another reply."""
    latest: dict[str, Any] = {}
    replies: dict[TurnKey, Any] = {}
    for record in records:
        if record.run is None and type(record.turn) is int:
            reply = record.sequel and record.sequel.get("model_reply")
            key = turn_key(record)
            earlier = replies.get(key)
            if key in replies and (latest[record.conversation] != key or (reply and earlier and reply != earlier)):
                return record.source, record.line
            latest[record.conversation] = key
            replies[key] = reply or earlier
    return None


def _model_calls(records: list[Any], sequels: dict[TurnKey, Fields]) -> Iterator[Entry]:
    last_in_run = {(record.conversation, record.run): record.turn for record in records}
    last_in_conversation = {record.conversation: turn_key(record) for record in records}
    for record in records:
        conversation, run, turn = key = turn_key(record)
        sequel = sequels.pop(key, None)
        if sequel is None:
            continue
        # Tokens are whole, so a mark before three digits groups them. In seconds, a comma is a decimal point.
        tokens = round(amount(re.sub(r"\b\W(?=\d{3}\b)", "", sequel.get("tokens", "")))) or None
        duration = amount(re.sub("[,．]", ".", sequel.get("seconds", ""))) or None
        for ours, number in (("tokens", tokens), ("seconds", duration)):
            if not number and flagged(sequel.get(ours, "").strip("0.,")):
                yield Problem(record.source, record.line, _NO_NUMBER.format(ours))
        reply = sequel.get("model_reply") or None
        last = last_in_run[conversation, run] == turn
        if "model_reply" in sequel and str(run).startswith(UNNAMED_RUN):
            last = bool(reply)  # A model that said nothing has called another tool.
        if tokens or reply or (not last and last_in_conversation[conversation] != key):
            if last:  # No row tells of the call with which the run began.
                yield ModelCall(conversation, run)
            yield ModelCall(*key, last, reply, tokens, duration)


def _sort(records: list[Record], field: str, *, within: str) -> None:
    """Sort each conversation or run by a number. It keeps its places among the others, so sorted records stay put."""
    number = attrgetter(field)
    group = attrgetter(within)
    numbers = {at: value for at, value in enumerate(map(number, records)) if type(value) in (int, float)}
    if sorted(numbers.values()) == list(numbers.values()):
        return
    groups = defaultdict(list)
    for at in numbers:
        groups[records[at].conversation, group(records[at]) or at].append(at)
    for places in groups.values():
        for place, record in zip(places, sorted(map(records.__getitem__, places), key=number), strict=True):
            records[place] = record
