"""A candidate's decisions period by period, and the sudden changes in its tools."""

import pandas as pd

from workbench.insights import trend
from workbench.markup import say
from workbench.replaying.tables import Tables


class OverTime:
    """It counts once, so that choosing another candidate or tool is quick."""

    def __init__(self, tables: Tables) -> None:
        times = tables.decisions.timestamp.dropna()
        self._tables = tables
        self.period = trend.period_of(times)
        self._series = trend.series(tables)
        self._rises = trend.rises(tables)
        self.starts: list[pd.Timestamp] = []
        """When each period begins. It is empty if no turn has a time."""
        if len(times):
            self.starts = list(pd.date_range(times.min().floor(self.period), times.max(), freq=self.period))

    def chosen(self, candidate: str, tool: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The counts by `series`, `time` and `reason`, and the changes with the most turns first."""
        self._tables.of(candidate)  # Its error lists the candidates.
        query = "candidate == @candidate and tool == @tool" if tool else "candidate == @candidate"
        counts = self._series.query(query).groupby(["series", "time", "reason"])["count"].sum().reset_index()
        rises = self._rises.query(query).sort_values("count", ascending=False, kind="stable")
        return counts, rises.assign(sentence=[say("rise", row) for row in rises.itertuples()])
