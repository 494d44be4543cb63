"""Decisions over time, and the moment at which a tool's behaviour changed."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from workbench.insights.stretch import stretch
from workbench.replaying.tables import Tables
from workbench.rules.reasons import CHECKS, CRASHED, FINALISED, OK, REDACTED, REJECTED, SCHEMA_MISMATCH

_PERIODS = pd.to_timedelta(["1s", "10s", "1min", "10min", "1h", "3h", "6h", "1D", "7D", "30D", "365D"])
_COLUMNS = ["candidate", "tool", "reason", "kind", "change", "since", "until", "before", "after", "count"]


def series(tables: Tables) -> pd.DataFrame:
    """Reached turns per candidate, period, series, reason and tool."""
    times = tables.decisions.timestamp
    table = tables.decisions[["candidate", "tool", "reason"]].assign(time=times.dt.floor(period_of(times)))
    off_schema = tables.harm.decision[tables.harm.finding == SCHEMA_MISMATCH]
    parts = {
        "finalised": table[tables.courses.isin(FINALISED)].assign(reason="finalised"),
        REJECTED: table[tables.courses == REJECTED],
        "finalised but off-schema": table.loc[off_schema].assign(reason=SCHEMA_MISMATCH),
    }
    events = pd.concat(part.dropna(subset="time").assign(series=name) for name, part in parts.items())
    return events.groupby(["candidate", "time", "series", "reason", "tool"]).size().reset_index(name="count")


def period_of(times: "pd.Series[Any]") -> pd.Timedelta:
    """The shortest round period that gives at most 60 bars."""
    span = times.max() - times.min()
    return next((period for period in _PERIODS if span <= 60 * period), _PERIODS[-1])


def rises(tables: Tables) -> pd.DataFrame:
    """Each sudden change in a tool: a reason or a kind whose share rose, or a kind that appeared or vanished."""
    changes: list[tuple[Any, ...]] = []
    results = tables.results
    decisions = tables.decisions
    if tables.kinds and results.timestamp.notna().any():
        changes += _changes(results, results.diagnosis.mask(results.diagnosis == OK))
        changes += _changes(results, **tables.kinds())
    # A candidate that accepts anything shows a change in what it lets through instead.
    harm = tables.findings[tables.findings.finding.isin(CHECKS)].groupby("decision").finding.first()
    reasons = decisions.reason.where(decisions.outcome.isin([REJECTED, REDACTED, CRASHED]), harm)
    rows = [(name, *change) for name in tables.names for change in [*changes, *_changes(tables.of(name), reasons)]]
    return pd.DataFrame(rows, columns=_COLUMNS).drop_duplicates(_COLUMNS[:5], ignore_index=True)


def _changes(table: pd.DataFrame, reason: Any, kind: Any = "") -> Iterator[tuple[Any, ...]]:
    """The changes in each tool's share of each reason and kind, which are given for the table's rows."""
    table = table[["tool", "timestamp", "conversation", "run"]].assign(reason=reason, kind=kind)
    for tool, turns in table.dropna(subset="timestamp").sort_values("timestamp", kind="stable").groupby("tool"):
        groups: Any = turns.groupby(["reason", "kind"]).indices
        backwards = turns[::-1]
        for (reason, kind), places in groups.items():
            rise = stretch(places, turns)
            if rise and kind and not rise.before:
                yield tool, reason, kind, "appeared", *rise
            elif rise and (reason == OK or not kind):  # The rise of a failing kind is told by that of its reason.
                yield tool, reason, kind or None, "rose", *rise
            # Seen backwards, a kind that vanished is one that appeared, and that stayed until the start.
            fall = kind and stretch(len(turns) - 1 - places[::-1], backwards)
            if fall and not fall.before and fall.until is pd.NaT:
                yield tool, reason, kind, "vanished", *fall._replace(before=fall.after, after=0.0)
