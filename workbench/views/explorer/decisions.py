"""The Decisions tab: bars, filters and the table."""

import re
from typing import Any

import numpy as np
import pandas as pd

from workbench.markup import shown
from workbench.replaying.tables import COURSES, Tables
from workbench.rules.reasons import FINDINGS
from workbench.views.bars import Bars, reason_bars
from workbench.views.explorer.listing import Listing
from workbench.views.explorer.state import State


def tab(state: State) -> dict[str, Any]:
    """The bars follow three of the filters. A click on a bar sets all the others."""
    filters = state.chosen.items()
    return {
        "options": state.kept(_options, state.tables),
        "bars": state.kept(_bars, state, *(one for one in filters if one[0] in ("tool", "agent", "text"))),
        "listing": Listing(state.tables.decisions, _meeting(state, filters), state.place),
    }


def _options(tables: Tables) -> dict[str, Any]:
    options = {name: sorted(tables.decisions[name].dropna().unique()) for name in ("tool", "agent", "reason")}
    return options | {"candidate": tables.names, "outcome": COURSES, "finding": FINDINGS}


def _bars(state: State, *filters: Any) -> list[Bars]:
    return reason_bars(state.tables, keep=_meeting(state, filters))


def _meeting(state: State, filters: Any) -> Any:
    keep = np.ones(len(state.tables.decisions), bool)
    for name, value in filters:
        keep &= np.asarray(state.kept(_mask, state.tables, name, value))
    return keep


def _mask(tables: Tables, name: str, value: str) -> Any:
    if name == "text":
        return _search(tables, value.strip().lower())
    if name == "finding":
        return tables.decisions.index.isin(tables.harm.decision[tables.harm.finding == value])
    return (tables.courses if name == "outcome" else tables.decisions[name]) == value


def _search(tables: Tables, needle: str) -> Any:
    """The decisions that show this text, or whose turn holds it. Only masked text is searched."""
    caseless = max(re.findall(r"[\W\d_\u3000-\U0010ffff]*", needle), key=len)

    def holding(table: pd.DataFrame) -> Any:
        """Lowering a long text is slow, so the part of the needle that has no case is looked for first."""
        found = np.zeros(len(table), bool)
        for _, texts in table.items():
            if texts.dtype == object:
                found |= [bool(text) and caseless in text and needle in text.lower() for text in texts.tolist()]
            else:
                found |= texts.str.lower().str.contains(needle, regex=False, na=False).to_numpy()
        return found

    decisions = tables.decisions
    results = tables.results
    minutes = results.timestamp.dt.floor("min")
    in_time = minutes.isin([minute for minute in minutes.dropna().unique() if needle in f"{minute}"[:16]])
    in_result = in_time | holding(results[["conversation", "run", "agent", "tool", "call_id", "arguments", "output"]])
    rewritten = decisions.final_output.where(decisions.final_hash != decisions.result_hash, None)
    words = decisions[["candidate", "outcome", "reason", "findings", "evidence", "model_reply"]].assign(final=rewritten)
    in_course = tables.courses.isin([course for course in COURSES if needle in shown(course)])
    return in_course | holding(words) | decisions.turn_id.isin(results.turn_id[in_result])
