"""Decisions against labels, which are the evidence that does not come from our own diagnosis."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.insights.labels import Labels
from workbench.markup import say
from workbench.replaying.tables import Tables
from workbench.rules.reasons import ACCEPTED, FINALISED, INVALID_JSON, OK, REJECTED, SENSITIVE, TOOL_FAILED

_COLUMNS = ["candidate", "tool", "call_id", "outcome", "reason", "final_output", "reached", "turn_id", "result"]
_SPOILS_TURN = [TOOL_FAILED, INVALID_JSON]


class Scored:
    """Every labelled turn, reached or not. Turns that were passed or crashed say nothing about a result."""

    def __init__(self, tables: Tables, labels: Labels) -> None:
        table = tables.decisions[_COLUMNS].assign(label=_turn_labels(tables, labels.column()))
        table = table[table.label.notna() & table.outcome.isin([*FINALISED, REJECTED])]
        label = table.label
        ended = table.outcome != REJECTED
        # A secret is no reason to refuse a result, nor a fault once removed. Delivering it is.
        accepts = ended & (label != OK) & ((label != SENSITIVE) | (table.outcome == ACCEPTED))
        rejects = ~ended & (label == OK)
        counts = table[["candidate"]].assign(labelled=1, wrong_accepts=accepts, wrong_rejects=rejects)
        self.summary = counts.groupby("candidate").sum().reindex(tables.names, fill_value=0).reset_index()
        """Per candidate: labelled turns that it accepted or rejected, wrong accepts and wrong rejects."""
        keys = [table.candidate, label, table.reason.rename("decided")]
        self.confusion = table.groupby(keys, sort=False).size().reset_index(name="count")
        """Per candidate: how often each label met each reason that was `decided`."""
        self.by_reason = _by_reason(self.confusion).reindex(tables.names, level="candidate").reset_index()
        """Per candidate and reason code: precision and recall."""
        table.insert(1, "mistake", np.where(ended, "wrong accept", "wrong reject"))
        self.mistakes = table[accepts | rejects].reset_index(names="decision")
        """The wrong decisions. `decision` is a row of `decisions`, and `result` one of `capture.results`."""

    def warnings(self) -> dict[Any, str]:
        """A sentence for each candidate that ends runs on labelled faults, which its findings may not show."""
        accepts = self.mistakes.query("reached and mistake == 'wrong accept'").groupby("candidate", sort=False)
        return {name: say("against_labels", name, rows) for name, rows in accepts}

    def __repr__(self) -> str:
        return self.summary.to_string(index=False)


def _turn_labels(tables: Tables, labels: "pd.Series[str]") -> "pd.Series[str]":
    """For each decision, the label of its turn's failed or cut-off result, or else that of the result decided on."""
    turn_ids = tables.results.turn_id
    spoils = labels.isin(_SPOILS_TURN)
    siblings = turn_ids.map(labels[spoils].groupby(turn_ids).first())
    return tables.decisions.result.map(labels.where(spoils | siblings.isna(), siblings))


def _by_reason(confusion: pd.DataFrame) -> pd.DataFrame:
    label, decided = confusion.label, confusion.decided.str.lower()  # A rule may spell its code in any case.
    sums = {}
    for name, codes in {"labelled": label, "decided": decided, "agreed": label[label == decided]}.items():
        sums[name] = confusion.groupby(["candidate", codes.rename("reason")])["count"].sum()
    table = pd.DataFrame(sums).fillna(0).astype(int)
    return table.assign(precision=table.agreed / table.decided, recall=table.agreed / table.labelled)
