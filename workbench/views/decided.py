"""What a replay and an audit log have in common."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from workbench import markup
from workbench.insights import trend
from workbench.replaying.tables import Tables
from workbench.views.bars import reason_bars
from workbench.views.over_time import OverTime


class Decided:
    """Decisions, with their counts, charts and report. Tables are masked, and counts are of reached turns."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self.decisions = tables.decisions
        """One row per candidate and turn, in recorded order. `result` is a row of `capture.results`."""
        self.problems = tables.problems
        """The records that could not be read, and so are in no count."""

    @property
    def summary(self) -> pd.DataFrame:
        """One row per candidate: its turns by outcome, and its findings by kind."""
        return self._tables.summary

    @property
    def reasons(self) -> pd.DataFrame:
        """The turns that were rejected, redacted or crashed, counted by candidate, tool and reason."""
        return self._tables.reasons

    @cached_property
    def series(self) -> pd.DataFrame:
        """Turns per period: finalised, finalised but off-schema, and rejected by reason and tool."""
        return trend.series(self._tables)

    @cached_property
    def rises(self) -> pd.DataFrame:
        """Each sudden change in what a tool answers, and when it began."""
        return trend.rises(self._tables)

    def chart(self, *, by_tool: bool = False, findings: bool = False) -> Any:
        """An Altair chart of rejections by reason code. `by_tool` splits the bars, and `findings` adds the harm."""
        from workbench.views import charts

        return charts.bar_chart(reason_bars(self._tables, by_tool=by_tool, findings=findings), "No turn is rejected")

    def timeline(self, candidate: str | None = None, *, tool: str | None = None) -> Any:
        """An Altair chart of a candidate's decisions over time, by default the last one's, for one `tool` or all."""
        from workbench.views import charts

        return charts.timeline_chart(OverTime(self._tables), candidate or self._tables.names[-1], tool)

    def report(self, path: str | Path) -> Path:
        """Write one self-contained HTML file, for someone who has no notebook."""
        page = markup.templates().get_template("report.html").render(self._page(), time=OverTime(self._tables))
        Path(path).write_text(page, encoding="utf-8", errors="replace")
        return Path(path)

    @cached_property
    def sentences(self) -> dict[Any, str]:
        """By candidate: what it saves, lets through and sends back. Each sentence begins with the candidate's name."""
        saved = getattr(self, "savings", None)  # An audit log has none.
        return {row.candidate: markup.say("sentence", self._tables, row, saved) for row in self.summary.itertuples()}

    @property
    def warnings(self) -> list[str]:
        """What to know before trusting the numbers."""
        return []

    def _page(self) -> dict[str, Any]:
        """The values of a display and of a report. An audit log is no `replay`, as it has no outputs."""
        return {"decided": self, "tables": self._tables, "reason_bars": reason_bars, "replay": None}

    def __repr__(self) -> str:
        return markup.say("summary", self)

    def _repr_html_(self) -> str:
        return markup.render("overview.html", **self._page())
