"""One candidate's assessments as the rows of masked tables."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.captures.capture import Capture
from workbench.captures.masker import column_of, objects, strings, texts
from workbench.markup import clip, counted
from workbench.replaying.assess import Assessment, Finding
from workbench.replaying.finals import shown_finals
from workbench.replaying.tables import missed_tools, reached
from workbench.rules.diagnosis import digest
from workbench.rules.reasons import CHECKS, CRASHED, EARLY_STOP, FINALISED, OK, PASSED, SENSITIVE
from workbench.rules.redaction import Secrets

_PLACE = ["conversation", "run", "turn", "agent", "tool", "call_id"]
_OF_A_FATE = ["change.path", "change.kind", "change.before", "after", "removed", "change.fingerprint"]
_OUR_REASONS = (OK, PASSED, *CHECKS)
_STRAY = "the final output holds a secret from an argument, another result or the callback itself"


class Rows(NamedTuple):
    decisions: pd.DataFrame
    findings: pd.DataFrame
    redactions: pd.DataFrame


class RowMaker:
    def __init__(self, capture: Capture, secrets: Secrets) -> None:
        self.turns = capture.turns
        self.numbers = capture.numbers
        self.masked = capture.masked(secrets)
        self.results = capture.table(secrets)
        self.model_calls = capture.model_calls(secrets)
        self.starts = np.flatnonzero(np.diff(self.results.turn_id, prepend=-1))
        """The row of each turn's first result."""
        calls = self.model_calls[self.model_calls.turn_id >= 0][::-1]  # The first call after a turn is written last.
        self.replies = np.full(len(self.turns), None, object)
        self.replies[calls.turn_id] = calls.reply

    def rows(self, name: str, version: str | None, assessments: Sequence[Assessment], first: int) -> Rows:
        """`first` is the row at which this candidate's decisions begin among those of all."""
        given = partial(column_of, assessments)
        rows = self.starts + np.array(given("position"), int)
        chosen = {column: self.results[column].array.take(rows) for column in [*_PLACE, "result_hash"]}
        run_ids = self.results.run_id.to_numpy()[rows]
        outcomes = strings(texts(given("outcome")))
        is_reached = reached(outcomes.isin([*FINALISED, CRASHED]).to_numpy(), run_ids)
        finals, strays = shown_finals(self.turns, assessments, self.masked)
        findings = given("findings")
        for turn in strays:
            if all(found.finding != SENSITIVE for found in findings[turn]):
                findings[turn] += (Finding(assessments[turn].position, SENSITIVE, _STRAY),)
        missed = missed_tools(self.results, is_reached)
        for turn in np.flatnonzero(is_reached & np.isin(run_ids, list(missed))).tolist():
            if finals[turn] is not None:
                tools = missed[run_ids[turn]]
                names = clip(", ".join(dict.fromkeys(tools)), 120)
                words = f"ends the run before {counted(len(tools), 'more call')}: {names}"
                findings[turn] += (Finding(assessments[turn].position, EARLY_STOP, words),)
        hashes = chosen["result_hash"].to_numpy().tolist()
        for turn, (final, output) in enumerate(zip(finals, self.results.output.to_numpy()[rows], strict=True)):
            if final is not output:
                hashes[turn] = None if final is None else digest(final)
        kinds = {found: ", ".join(dict.fromkeys(one.finding for one in found)) for found in set(findings)}
        reasons, evidence = self._explanations(assessments)
        columns = {
            "candidate": texts([name] * len(rows)),
            **{column: chosen[column] for column in _PLACE},
            "outcome": outcomes.array,
            "reason": self.masked.masker.names(reasons),
            "inferred": np.array(given("inferred"), bool),
            "reached": is_reached,
            "final_output": objects(finals),
            "model_reply": objects(self.replies),
            "evidence": texts([clip(text, 300) for text in self.masked.masker.names(evidence).to_numpy()]),
            "findings": texts([kinds[found] for found in findings]),
            "result_hash": chosen["result_hash"],
            "final_hash": texts(hashes),
            "version": texts([version] * len(rows)),
            "timestamp": self.results.timestamp.array.take(rows),
            "result": rows,
            "turn_id": np.arange(len(rows)),
            "run_id": run_ids,
        }
        decisions = pd.DataFrame(columns, copy=False)
        decisions.index += first
        redactions = self._table(decisions, given("fates"), *_OF_A_FATE)
        return Rows(decisions, self._table(decisions, findings, "finding", "evidence"), redactions)

    def _explanations(self, assessments: Sequence[Assessment]) -> tuple[list[str], list[str]]:
        """The reasons and the evidence. A callback's own words may quote pieces of a secret in its input."""
        masker = self.masked.masker
        reasons = column_of(assessments, "reason")
        evidence = column_of(assessments, "evidence")
        holders = np.isin(self.numbers, list(self.masked.known))
        turns = [turn for turn in set(self.results.turn_id[holders]) if reasons[turn] not in _OUR_REASONS]
        known = {place: self.masked.known_in(self.turns[turn]) for place, turn in enumerate(turns)}
        for turn, reason in zip(turns, masker.mask([reasons[turn] for turn in turns], known), strict=True):
            reasons[turn] = reason
            if assessments[turn].outcome == CRASHED:  # An exception's message can quote pieces too small to know.
                evidence[turn] = evidence[turn].partition(": ")[0]
        return reasons, evidence

    def _table(self, decisions: pd.DataFrame, by_turn: list[Any], *fields: str) -> pd.DataFrame:
        """A table with a row for each of the turns' findings or fates."""
        turns = np.repeat(range(len(by_turn)), list(map(len, by_turn))).astype(int)
        given = partial(column_of, list(chain.from_iterable(by_turn)))
        rows = self.starts[turns] + np.array(given("position"), int)
        columns = {
            "candidate": decisions.candidate.array.take(turns),
            "call_id": self.results.call_id.array.take(rows),
            "tool": self.results.tool.array.take(rows),
        }
        for field in fields:
            name = field.removeprefix("change.")
            values = given(field)
            columns[name] = np.array(values, bool) if name == "removed" else self.masked.masker.names(values)
        columns.update(reached=decisions.reached.to_numpy()[turns], decision=decisions.index[turns], result=rows)
        return pd.DataFrame(columns, copy=False)
