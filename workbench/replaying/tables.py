"""All that a replay or an audit log shows: a few masked tables that join on ids, and the counts that follow."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.captures.masker import texts
from workbench.rules.reasons import (
    ACCEPTED,
    CRASHED,
    FINALISED,
    FINDINGS,
    INVALID_JSON,
    NEVER_REACHED,
    NOT_RECORDED,
    OUTCOMES,
    PASSED,
    REDACTED,
    REJECTED,
    TOOL_FAILED,
)

COURSES = (*OUTCOMES, NEVER_REACHED)
"""What may become of a turn."""


def reached(ends: NDArray[np.bool_], runs: Any) -> NDArray[np.bool_]:
    """Whether each turn comes no later than the first that `ends` its run."""
    return np.asarray(pd.Series(ends).groupby(runs, dropna=False).cumsum().to_numpy() == ends)


def missed_tools(results: pd.DataFrame, is_reached: NDArray[np.bool_]) -> dict[int, list[str]]:
    """By `run_id`, the tool of each call that the recording shows in a turn which is not reached."""
    rows = ~is_reached[results.turn_id]
    missed = defaultdict(list)
    for run, tool in zip(results.run_id[rows].tolist(), results.tool[rows].tolist(), strict=True):
        missed[run].append(tool)
    return dict(missed)


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """`result` is a row of `results`, and `decision` one of `decisions`. `turn_id` and `run_id` are the same in all.

    Counts are of reached turns only. An audit log has no outputs, so it has no `results` and its `findings` are empty.
    """

    names: list[str]
    """The candidates, in the order given."""
    decisions: pd.DataFrame
    findings: pd.DataFrame
    problems: pd.DataFrame
    results: pd.DataFrame = field(default_factory=pd.DataFrame)
    redactions: pd.DataFrame = field(default_factory=pd.DataFrame)
    model_calls: pd.DataFrame = field(default_factory=pd.DataFrame)
    """`turn_id` is that of the turn which a call followed, or -1."""
    source: str = ""
    """The name of the capture's file or folder, or of the log."""
    notes: list[str] = field(default_factory=list)
    """Reasons to doubt the numbers, to be shown wherever they are."""
    recorded: tuple[str, ...] = ()
    """The names of the candidates that stand for what really happened."""
    kinds: Callable[[], dict[str, Any]] | None = None
    """Gives, for each of `results`, its `kind` as code and that kind's diagnosis as `reason`."""

    def of(self, candidate: str) -> pd.DataFrame:
        """One candidate's rows of `decisions`."""
        if candidate not in self.names:
            raise KeyError(f"There is no candidate {candidate!r}. The candidates are {self.names}.")
        if self.results.empty:
            return self.decisions[self.decisions.candidate == candidate]
        turns = len(self.decisions) // len(self.names)
        start = self.names.index(candidate) * turns
        return self.decisions.iloc[start : start + turns]

    @cached_property
    def courses(self) -> "pd.Series[str]":
        """For each decision, its outcome or `never_reached`."""
        return self.decisions.outcome.where(self.decisions.reached, NEVER_REACHED)

    @cached_property
    def harm(self) -> pd.DataFrame:
        """The findings in reached turns."""
        return self.findings[self.findings.reached]

    @cached_property
    def summary(self) -> pd.DataFrame:
        turns = _counts(self.decisions.candidate, self.courses).reindex(columns=COURSES)
        harm = _counts(self.harm.candidate, self.harm.finding).reindex(columns=FINDINGS)
        turns.insert(0, "turns", turns.sum(axis=1))
        harm.insert(0, "findings", harm.sum(axis=1))
        table = turns.join(harm).reindex(self.names).fillna(0).astype(int)
        if "rebuilt" in self.results:
            table["rebuilt"] = self.results.rebuilt.sum()
        return table.rename_axis(index="candidate", columns=None).reset_index()

    @cached_property
    def reasons(self) -> pd.DataFrame:
        columns = ["candidate", "tool", "outcome", "reason"]
        table = self.decisions[columns][self.courses.isin([REJECTED, REDACTED, CRASHED])]
        return table.groupby(columns, sort=False).size().reset_index(name="count")

    @cached_property
    def runs(self) -> pd.DataFrame:
        runs = self.results.groupby("run_id").agg(
            conversation=("conversation", "first"), run=("run", "first"), calls=("tool", "size")
        )
        tables = {}
        for name in self.names:
            own = self.of(name)
            stops = own[own.reached & own.outcome.isin([*FINALISED, CRASHED])].set_index("run_id").reindex(runs.index)
            missed = missed_tools(self.results, own.reached.to_numpy())
            tools = [missed.get(run, ()) for run in runs.index]
            tables[name] = runs.assign(
                ended_by=stops.outcome.fillna("model"),
                stop_turn=stops.turn.convert_dtypes(),
                stop_tool=stops.tool,
                stop_call_id=stops.call_id,
                never_reached=np.array(list(map(len, tools)), int),
                never_reached_tools=texts(list(map(", ".join, tools))),
            )
        return pd.concat(tables, names=["candidate"]).reset_index("candidate").reset_index(drop=True)

    @cached_property
    def unreached(self) -> pd.DataFrame:
        calls = self.decisions[["candidate", "turn_id"]][~self.decisions.reached]
        calls = calls.merge(self.results[["turn_id", "run_id", "tool", "diagnosis"]])
        calls = calls.assign(sound=calls.run_id.mask(calls.diagnosis.isin([TOOL_FAILED, INVALID_JSON])))
        groups = calls.groupby(["candidate", "tool"], sort=False)
        table = groups.agg(runs=("run_id", "nunique"), runs_before_success=("sound", "nunique")).reset_index()
        return table.sort_values(["candidate", "runs"], ascending=[True, False], ignore_index=True)

    def beside(self, a: str, b: str) -> pd.DataFrame:
        """Every turn, indexed by `turn_id`, with both candidates' decisions and whether they `differ`."""
        first = self._side(a)
        second = self._side(b)
        table = second[["conversation", "run", "turn", "tool", "call_id"]].copy()
        for column in ("outcome", "reason", "final_output", "findings", "reached"):
            table[f"{column}_a"] = first[column]
            table[f"{column}_b"] = second[column]
        outcomes = table[["outcome_a", "outcome_b"]]
        new_output = first.reached & first.final_hash.notna() & (first.final_hash != second.final_hash)
        if a in self.recorded or b in self.recorded:
            # A recording shows whether the run went on and what the caller got, but not why.
            outcomes = outcomes.replace({PASSED: REJECTED, REDACTED: ACCEPTED})
            new_output &= (first.reason != NOT_RECORDED) & (second.reason != NOT_RECORDED)
        differs = (outcomes.outcome_a != outcomes.outcome_b) | new_output
        return table.assign(model_reply=second.model_reply, differs=differs)

    def _side(self, candidate: str) -> pd.DataFrame:
        table = self.of(candidate)
        return table.assign(outcome=self.courses[table.index]).reset_index(drop=True)

    def moves(self, a: str, b: str) -> pd.DataFrame:
        matrix = _counts(self._side(a).outcome, self._side(b).outcome)
        return matrix.filter(COURSES, axis="index").filter(COURSES).rename_axis(index=a, columns=b)


def _counts(rows: "pd.Series[str]", columns: "pd.Series[str]") -> pd.DataFrame:
    """As `pd.crosstab`, which is many times slower."""
    return rows.groupby([rows, columns]).size().unstack(fill_value=0)
