"""What a replay's display and its report quote: a few turns of each sort, and the candidates."""

from typing import Any

import pandas as pd
from agents import Agent

from workbench.insights.savings import spared
from workbench.insights.spelling import without_secrets
from workbench.live.gate import Gate
from workbench.replaying.trial import Trial
from workbench.rules.reasons import CRASHED, REJECTED


class Examples:
    """All of it is masked, and is worked out only when a page asks for it."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._tables = trial.tables

    def replaced(self) -> pd.DataFrame:
        """A final output beside the model's reply for each candidate and tool, the most frequent first."""
        groups = spared(self._tables).dropna(subset="model_reply").groupby(["candidate", "tool"], as_index=False)
        return groups.first().assign(runs=groups.size()["size"]).sort_values("runs", ascending=False)

    def harm(self) -> pd.DataFrame:
        rows = _few(self._tables.harm, "finding")
        return rows.join(self._tables.decisions[["final_output", "model_reply"]], "decision")

    def refused(self) -> pd.DataFrame:
        tables = self._tables
        refused = tables.courses.isin([REJECTED, CRASHED]) & ~tables.decisions.candidate.isin(tables.recorded)
        return _few(tables.decisions[refused], "reason").join(tables.results.output, "result")

    def described(self, candidate: Any) -> str:
        """A candidate as code. A function is only named."""
        if isinstance(candidate, Gate | str | dict):
            code = repr(candidate).strip("'")
        elif isinstance(candidate, Agent):
            code = f"Agent(name={candidate.name!r})"
        else:
            code = f"{getattr(candidate, '__qualname__', type(candidate).__qualname__)}(context, results)"
        code = without_secrets(code, self._trial.secrets, self._trial.masked.found)
        return self._trial.masked.masker.mask([code])[0]


def _few(rows: pd.DataFrame, code: str) -> pd.DataFrame:
    """Three rows for each candidate and code, no two of them with the same tool and evidence."""
    rows = rows.drop_duplicates(["candidate", code, "tool", "evidence"])
    return rows.groupby(["candidate", code]).head(3).sort_values(code, kind="stable")
