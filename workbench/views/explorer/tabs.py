"""The tabs. Each function gives the values for the template of its tab's name."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from workbench.gate.settings import SKIPPABLE
from workbench.gate.source import source
from workbench.insights.paths_seen import fields_of, matched
from workbench.insights.review import kind_ids
from workbench.insights.savings import unseen_stops
from workbench.rules.reasons import SCHEMA_MISMATCH
from workbench.rules.redaction.secrets import PERSONAL_KINDS
from workbench.views.bars import savings_bars
from workbench.views.explorer import decisions
from workbench.views.explorer.form import RuleForm, rule_functions
from workbench.views.explorer.labelling import reviewed
from workbench.views.explorer.listing import Listing
from workbench.views.explorer.state import State
from workbench.views.over_time import OverTime


def _savings(state: State) -> dict[str, Any]:
    against_labels = state.kept(state.replay.score, labelled=True).warnings().values()
    warnings = [*against_labels, *state.kept(unseen_stops, state.tables, state.trial.capture)]
    return {"saved": savings_bars(state.tables, state.replay.savings), "warnings": warnings}


def _compare(state: State) -> dict[str, Any]:
    names = state.tables.names
    return _moves(state, state.chosen.get("a", names[0]), state.chosen.get("b", names[-1]))


def _moves(state: State, a: str, b: str) -> dict[str, Any]:
    """The values for `moves.html`: the turns in the chosen cell of the matrix, or else all that differ."""
    table = state.kept(state.tables.beside, a, b)
    chosen = state.chosen
    keep = table.differs
    if "before" in chosen:
        keep = (table.outcome_a == chosen["before"]) & (table.outcome_b == chosen["after"])
    matrix = state.kept(state.tables.moves, a, b)
    return {"a": a, "b": b, "matrix": matrix, "listing": Listing(table, keep, state.place)}


def _kinds(state: State) -> dict[str, Any]:
    kinds = reviewed(state)
    chosen = state.chosen
    keep = kinds.tool == chosen.get("tool", kinds.tool)
    if "waiting" in chosen:
        keep &= kinds.why.str.startswith("waits")
    if "kind" in chosen:
        keep = kind_ids(state.trial.capture) == chosen["kind"]
    return {"kinds": kinds, "listing": Listing(state.tables.results if "kind" in chosen else kinds, keep, state.place)}


def _rules(state: State) -> dict[str, Any]:
    editor = state.editor
    chosen = state.chosen
    tool = chosen.setdefault("tool", next(iter(editor.form.tools)))
    rules = [_checked(state, tool, rule) for rule in editor.form.tools[tool].rules]
    values = _moves(state, editor.baseline, state.drafted)
    if "rule" in chosen:
        values["listing"] = Listing(state.tables.results, rules[chosen["rule"]]["mask"], state.place)
    turns = state.tables.of(state.drafted)
    of_tool = turns.tool == tool
    return values | {
        "fields": state.kept(fields_of, state.trial, tool),
        "rules": rules,
        "functions": map(source, rule_functions(editor.base, tool)),
        "finalised": turns.index[of_tool & turns.final_hash.notna()],
        "misfits": turns.evidence[of_tool & (turns.reason == SCHEMA_MISMATCH)].value_counts(),
        "checks": SKIPPABLE,
        "personal": PERSONAL_KINDS,
    }


def _checked(state: State, tool: str, rule: RuleForm) -> dict[str, Any]:
    """A rule's reason code and the results that it matches, or its problem. Nothing, until it is filled in."""
    try:
        when = rule.when()
    except (ValueError, TypeError) as error:
        return {"problem": str(error)}
    if when is None:
        return {}
    if (tool, when) not in state.masks:
        state.masks[tool, when] = matched(state.trial, tool, when)
    return {"code": when.code, "mask": state.masks[tool, when]}


def _over_time(state: State) -> dict[str, Any]:
    return {"time": state.kept(OverTime, state.tables)}


def _score(state: State) -> dict[str, Any]:
    scored = state.kept(state.replay.score, labelled=True)
    chosen = state.chosen
    table = scored.mistakes
    keep = table.mistake.notna()
    if chosen:  # A row and a column of the summary, such as `wrong_accepts`.
        mistake = chosen["mistakes"].replace("_", " ").removesuffix("s")
        keep = (table.candidate == state.tables.names[chosen["candidate"]]) & (table.mistake == mistake)
    return {"scored": scored, "listing": Listing(table, keep, state.place)}


TABS: dict[str, Callable[[State], dict[str, Any]]] = {
    "savings": _savings,
    "decisions": decisions.tab,
    "compare": _compare,
    "kinds": _kinds,
    "rules": _rules,
    "over_time": _over_time,
    "score": _score,
}


def selection(state: State) -> pd.DataFrame:
    """All pages of the table on show, or else of the decisions."""
    listing: Listing = TABS[state.tab](state).get("listing") or decisions.tab(state)["listing"]
    return listing.table.take(listing.order)
