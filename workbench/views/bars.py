"""The numbers of the bar charts. The `bars` macro and the Altair charts draw the same."""

from typing import Any, NamedTuple

import pandas as pd

from workbench.replaying.tables import Tables
from workbench.rules.reasons import CRASHED, REDACTED, REJECTED

_TITLES = {
    REJECTED: "Rejected, by reason",
    REDACTED: "Accepted after redaction",
    CRASHED: "Crashed",
    "finding": "Harm let through",
}


class Bars(NamedTuple):
    """One section of a chart."""

    title: str
    counts: pd.DataFrame
    """A row for each line of bars, the longest first."""
    outcome: str = ""
    """With one, or `finding`, rows are reasons and columns are candidates. Without, they are tools and savings."""


def reason_bars(tables: Tables, *, by_tool: bool = False, findings: bool = True, keep: Any = True) -> list[Bars]:
    """Reached turns by reason. `by_tool` splits the bars, `findings` adds the harm, and `keep` picks decisions."""
    keep = keep & tables.decisions.reached.to_numpy()
    rows = tables.decisions[["candidate", "tool", "outcome", "reason"]][keep & tables.decisions.outcome.isin(_TITLES)]
    if findings:
        harm = tables.harm[keep[tables.harm.decision]].drop_duplicates(["decision", "finding"])
        harm = harm.assign(outcome="finding", reason=harm.finding)
        rows = pd.concat([rows, harm[rows.columns].astype(rows.dtypes)])
    labels = rows.tool + " · " + rows.reason if by_tool else rows.reason
    counts = rows.groupby(["outcome", labels, "candidate"]).size().unstack(fill_value=0)
    counts = counts.reindex(counts.sum(axis=1).sort_values(ascending=False).index, columns=tables.names, fill_value=0)
    return [Bars(title, counts.loc[outcome], outcome) for outcome, title in _TITLES.items() if outcome in counts.index]


def savings_bars(tables: Tables, savings: pd.DataFrame) -> list[Bars]:
    """For each candidate and each tool on which it ends runs: what that saves and what it harms."""
    table = savings.query("runs_ended > 0").set_index("tool")
    counts = table[["runs_ended", "model_calls", "harmful", "raw_replies"]].astype(float)
    # What really happened has no recording without it to be measured against.
    counts.loc[table.candidate.isin(tables.recorded) | table.model_calls.isna(), ["model_calls", "raw_replies"]] = None
    return [Bars(name, counts[table.candidate == name]) for name in table.candidate.unique()]
