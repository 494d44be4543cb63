"""Label a result or a kind. The draft follows the labels of kinds."""

from typing import Any

import pandas as pd

from workbench.gate.plain import text
from workbench.gate.source import source
from workbench.insights.review import review
from workbench.views.explorer.drafting import edit
from workbench.views.explorer.state import State


def reviewed(state: State) -> Any:
    """The kinds of the draft's tools first, with each pattern as code, and without the secrets of any gate."""
    return state.kept(_reviewed, state, labelled=True)


def _reviewed(state: State) -> pd.DataFrame:
    capture = state.trial.capture
    masked = state.trial.masked
    kinds = review(capture)
    if "action" in kinds:
        kinds["action"] = masked.masker.mask(kinds.action)
    kinds["example"] = [text(masked.value(number)) for number in capture.numbers[kinds.result]]
    kinds["kind"] = kinds.kind_id.map(pd.Series(capture.grouped.codes(masked.masker)))
    return kinds.sort_values("tool", key=lambda tools: tools.map(list(state.editor.form.tools).index), kind="stable")


def label(state: State, row: int, code: str) -> str:
    state.replay.labels.set(row, code)
    return f"The label is saved in {state.replay.labels.path.name}."


def label_kind(state: State, tool: str, kind_id: int, code: str) -> str:
    """The draft follows for this kind, and for any other that the label bears on. The user's own edits stay."""
    terms = state.editor.form.tools[tool]
    place = state.place
    expected = "expected and tool == @tool"
    others = set(reviewed(state).query(f"{expected} and kind_id != @kind_id").kind if terms.restricted else ())
    state.replay.labels.set_kind(kind_id, code)
    now = reviewed(state).query(expected).kind.tolist()
    unwanted = {*others, source(state.trial.capture.grouped.all.kind[kind_id])}.difference(now)
    expect = [one for one in terms.expect if one not in unwanted] + [one for one in now if one not in others]
    edit(state, ["tools", tool], dict(terms, restricted=True, expect=list(dict.fromkeys(expect))))
    state.place = place
    return f"The label is saved in {state.replay.labels.path.name}."


ACTIONS = (label, label_kind)
