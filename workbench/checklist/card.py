"""The outcome of a check: as tables, as text, as a card and as files. All that it holds is masked."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from workbench import markup
from workbench.checklist.playbook import words
from workbench.spreadsheet import to_csv


@dataclass(frozen=True, repr=False, eq=False)
class Checklist:
    """What `check` found. In a notebook it displays as a card."""

    cases: pd.DataFrame
    """One row per planted case, the gravest first: what `went_in`, what `came_out`, and any `mistake`."""
    untested: list[str]
    """The checks for which nothing could be planted."""
    scope: str
    """What the faults were planted in."""

    @property
    def ok(self) -> bool:
        """Whether every check passed. Advice fails none."""
        return bool(self.cases.passed.all())

    @cached_property
    def results(self) -> pd.DataFrame:
        """One row per check, the gravest first. `caught` counts right answers, and `detail` tells of a wrong one."""
        table = pd.DataFrame(self._summaries)
        table["smallest"] = table.went_in.mask(table.passed, "")
        table["detail"] = [words("detail", summary) for summary in self._summaries]
        return table[["check", "passed", "advice", "planted", "caught", "share", "smallest", "hint", "detail"]]

    def write(self, folder: str | Path) -> list[Path]:
        """The paths of `before_after.json`, with every case, and `final_output_fn_fail.csv`, with those that failed."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        every = Path(folder, "before_after.json")
        failed = Path(folder, "final_output_fn_fail.csv")
        cases = self.cases.drop(columns=["promise", "why"]).rename(columns={"went_in": "before", "came_out": "after"})
        checks = self.results.to_dict("records")
        report = {"ok": self.ok, "checks": checks, "untested": self.untested, "cases": cases.to_dict("records")}
        every.write_text(json.dumps(report, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
        to_csv(cases[~cases.passed].drop(columns="passed"), failed)
        return [every, failed]

    @cached_property
    def _summaries(self) -> list[dict[Any, Any]]:
        """For each check its gravest case and its counts."""
        counts = self.cases.mistake.eq("").groupby(self.cases.check).agg(planted="size", caught="sum", share="mean")
        return self.cases.drop_duplicates("check").join(counts, "check").to_dict("records")

    def __repr__(self) -> str:
        return words("card", self, self._summaries)

    def _repr_html_(self) -> str:
        return markup.render("checklist/card.html", checklist=self, rows=self._summaries)
