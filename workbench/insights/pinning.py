"""A pytest file that pins a candidate's decisions on some recorded turns."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from workbench.captures.load import load
from workbench.captures.save import events_of
from workbench.errors import ExportError
from workbench.gate.source import changed_fields
from workbench.insights.definitions import Definitions
from workbench.insights.export import render_code, run_code
from workbench.insights.review import kind_ids
from workbench.insights.spelling import spells_secret
from workbench.live.capture_rows import event_line
from workbench.live.gate import Gate
from workbench.replaying.trial import Options, Trial
from workbench.rules.diagnosis import digest
from workbench.rules.record import ModelCall
from workbench.rules.redaction import Secrets
from workbench.rules.result import Result

_PINNED = ["outcome", "reason", "final_output"]
_EARLIER = 20


def pytest_code(trial: Trial, name: str, turns: Iterable[int] | None = None, imports: str | None = None) -> str:
    """A test file for these turns, by default one of each sort. Each secret is replaced with a fake one.

    With `imports`, such as "app:gate", it tests that object. Otherwise it holds a copy of the candidate.
    Raises ExportError if there is no turn to pin, or if one that was asked for cannot be pinned.
    """
    decisions = trial.tables.of(name).set_index("turn_id")
    definitions = Definitions()
    setup = f"OPTIONS = {definitions.source(changed_fields(replace(trial.options, n_jobs=1), Options))}"
    if imports is None:
        setup += f"\ncandidate = {definitions.source(trial.candidates[name])}"
    written = run_code(trial, definitions.module(last=setup))
    candidate = written.get("candidate", trial.candidates[name])
    if imports is not None:
        found = re.fullmatch(r"([\w.]+?)(?:\.py)?:(\w+)", imports)
        if not found:
            raise ExportError("imports= names a module and an object in it, such as 'app:gate'.")
        definitions.imports.append(f"from {found[1]} import {found[2]} as candidate")

    held = set()
    for behavior, _ in trial.agents(candidate).values():
        if isinstance(behavior, Gate):
            held |= behavior.ledger_tools()
    cases = {}
    lost = []
    for row in _typical_turns(trial, decisions) if turns is None else turns:
        turn = trial.tables.decisions.turn_id.get(row)
        if turn is None:
            raise ExportError(f"There is no turn {row}. Give values of turn_id, or rows of the decisions table.")
        records = _records(trial, turn, held)
        decision = decisions.loc[turn, _PINNED].fillna("").to_dict()
        again = Trial(load(records), {name: candidate}, Options(**written["OPTIONS"])).tables.decisions.iloc[-1]
        case = f"{decisions.call_id[turn]} (turn {turn})"
        if again[_PINNED].fillna("").to_dict() == decision:
            cases[case] = {"decision": decision, "records": records}
        else:
            lost.append(case)
    if lost and turns is not None:
        raise ExportError(f"These turns cannot be pinned, as they are decided otherwise alone or masked: {lost}.")
    if not cases:
        raise ExportError("There is no turn that can be pinned, and a test without cases would always pass.")
    own = getattr(getattr(candidate, "tool_use_behavior", candidate), "secrets", Secrets())
    rules = [*own.patterns, *own.fields, *own.personal]
    # The hash of a pattern that spells a secret would confirm a guess.
    hashes = [digest(rule, 8) for rule in rules if not spells_secret(rule, own, trial.masked.found)]
    code = render_code("test.py", setup=setup, cases=cases, lost=lost, own_rules=len(rules), hashes=hashes)
    definitions.imports += ["import pytest", "import workbench"]
    if rules:
        definitions.imports.append("import hashlib")
    return f'"""Decisions pinned from a capture. Its secrets are fake."""\n\n{definitions.module(last=code)}'


def _typical_turns(trial: Trial, decisions: pd.DataFrame) -> list[int]:
    """The first turn for each kind of result, outcome, reason and rule, so that each check has one that needs it."""
    by_rule = decisions.evidence.where(decisions.evidence.str.startswith("rule ", na=False))
    kinds = kind_ids(trial.capture)[decisions.result]
    return list(decisions[["outcome", "reason"]].assign(rule=by_rule, kind=kinds).drop_duplicates().index)


def _records(trial: Trial, turn: int, held: set[str]) -> list[dict[str, Any]]:
    """A turn as masked rows of a capture, after the earlier results that could make it a duplicate.

    Any call of the `held` tools, which are those in `once` and their resets, can bear on a later one.
    """

    def call(result: Result) -> Any:
        return result.record.conversation, result.record.among(held) or result.diagnosis.key

    results = list(trial.capture.turns[turn])
    calls = set(map(call, results))
    before = trial.capture.contents.results[: results[0].number]
    results[:0] = [one for one in before if call(one) in calls][:_EARLIER]
    events = events_of(trial.capture.contents, results, trial.masked)
    return [json.loads(event_line(event)) for event in events if not isinstance(event, ModelCall)]
