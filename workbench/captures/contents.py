"""From what the readers give to diagnosed results, in turns and runs."""

import marshal
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from workbench.captures.problem import Problem
from workbench.collector import seldom_collecting
from workbench.rules.diagnosis import OVERSIZE, Diagnosis, diagnose
from workbench.rules.jsontext import MAX_SIZE, is_json
from workbench.rules.record import Event, ModelCall, Moment, Record
from workbench.rules.repeats import Repeats
from workbench.rules.reprs import looks_like_repr, rebuild
from workbench.rules.result import Packed, Result, Turn

TurnKey = tuple[str, str | None, int | str | None]
"""A conversation, a run and a turn, as the recording names them."""


def turn_key(record: Record) -> TurnKey:
    return record.conversation, record.run, record.turn


class Contents:
    """All that a source holds, unmasked. Turns are in the order that they began, and `results` is them end to end."""

    @seldom_collecting()
    def __init__(self, events: Iterable[Event | Problem]) -> None:
        self.problems: list[Problem] = []
        self.model_calls: list[ModelCall] = []
        self.moments: dict[TurnKey, Moment] = {}
        self.results: list[Result] = []
        self.turns: list[Turn] = []
        self.turn_ids: list[int] = []
        """For each result, the place of its turn in `turns`."""
        self.run_ids: list[int] = []
        """For each turn, the number of its run."""
        turns: defaultdict[Any, list[tuple[Record, Diagnosis]]] = defaultdict(list)
        for event in events:
            if isinstance(event, Record):
                record, diagnosis = _diagnosed(event)
                if diagnosis.shape == OVERSIZE:
                    cause = f"The result {diagnosis.evidence}, which is past the limit: shorten it or leave it out."
                    self.problems.append(Problem(record.source, record.line, cause))
                else:
                    turns[len(turns) if record.turn is None else turn_key(record)].append((record, diagnosis))
            elif isinstance(event, ModelCall):
                self.model_calls.append(event)
            elif isinstance(event, Moment):
                self.moments[event[:3]] = event
            else:
                self.problems.append(event)
        repeats = Repeats()
        runs = dict[Any, int]()
        for turn_id, members in enumerate(turns.values()):
            if len(members) > 1:
                members.sort(key=lambda member: member[0].position)
            for record, diagnosis in members:
                result = Result(record, diagnosis, len(self.results))
                first = None if diagnosis.fault else repeats.earlier(record.conversation, result)
                self.results.append(result if first is None else result._replace(repeats=self.results[first]))
                self.turn_ids.append(turn_id)
            self.turns.append(self.results[-len(members) :])
            run = turn_id if record.run is None else (record.conversation, record.run)
            self.run_ids.append(runs.setdefault(run, len(runs)))
        named = {key: turn_id for turn_id, key in enumerate(turns)} if self.model_calls else {}
        self.followed = [named.get(call[:3], -1) for call in self.model_calls]
        """For each model call, the turn whose results it was the first to see, or -1."""
        self.calling_runs = [runs.get(call[:2], -1) for call in self.model_calls]
        """For each model call, its run, or -1 if that has no results."""


def _diagnosed(record: Record) -> tuple[Record, Diagnosis]:
    """The record as it is kept, with the object in place of a stored repr and with plain data packed."""
    text = record.output
    if type(text) is str and not record.exact and len(text) <= MAX_SIZE and _may_be_repr(text):
        with suppress(ValueError):
            record = record._replace(output=rebuild(text), rebuilt=True, printed=text)
    diagnosis = diagnose(record)
    if type(record.output) in (dict, list):
        with suppress(ValueError):  # It may hold something other than plain data.
            record = Record._make((record.tool, Packed(marshal.dumps(record.output)), *record[2:]))
    return record, diagnosis


def _may_be_repr(text: str) -> bool:
    return text.startswith("{'") or (not text.startswith(('{"', '["')) and looks_like_repr(text) and not is_json(text))
