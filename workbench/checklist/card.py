"""The outcome of a check: as tables, as text, as a card and as files. All that it holds is masked."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from workbench import markup
from workbench.checklist.playbook import MISTAKES, words
from workbench.spreadsheet import to_csv


@dataclass(frozen=True, repr=False, eq=False)
class Checklist:
    """What `check` found. In a notebook it displays as a card."""

    cases: pd.DataFrame
    """One row per planted case: `check tool case went_in came_out passed advice mistake problem hint size`."""
    scope: str
    """What the faults were planted in."""
    _checks: dict[str, Any]

    @property
    def ok(self) -> bool:
        """Whether every check passed. Advice fails none."""
        return bool(self.cases.passed.all())

    @property
    def untested(self) -> list[str]:
        """The checks for which nothing could be planted."""
        return [name for name in self._checks if name not in set(self.cases.check)]

    @cached_property
    def results(self) -> pd.DataFrame:
        """One row per check, the gravest first. `caught` counts right answers, and `detail` tells of a wrong one."""
        table = pd.DataFrame(self._summaries)
        table["share"] = table.caught / table.planted
        table["smallest"] = table.went_in.mask(table.passed, "")
        table["detail"] = [words("detail", summary) for summary in self._summaries]
        return table[["check", "passed", "advice", "planted", "caught", "share", "smallest", "hint", "detail"]]

    def write(self, folder: str | Path) -> list[Path]:
        """The paths of `before_after.json`, with every case, and `final_output_fn_fail.csv`, with those that failed."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        every, failed = Path(folder, "before_after.json"), Path(folder, "final_output_fn_fail.csv")
        cases = self.cases.drop(columns="size").rename(columns={"went_in": "before", "came_out": "after"})
        checks = self.results.to_dict("records")
        report = {"ok": self.ok, "checks": checks, "untested": self.untested, "cases": cases.to_dict("records")}
        every.write_text(json.dumps(report, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
        to_csv(cases[~cases.passed].drop(columns="passed"), failed)
        return [every, failed]

    @cached_property
    def _summaries(self) -> list[dict[str, Any]]:
        """For each check its words, its counts and its gravest case."""
        summaries: dict[str, Any] = {}
        for case in sorted(self.cases.to_dict("records"), key=self._gravity):
            check = self._checks[case["check"]]
            why = MISTAKES["why"].get(case["mistake"], check["why"])
            summary = summaries.setdefault(case["check"], {**check, **case, "why": why, "planted": 0, "caught": 0})
            summary["planted"] += 1
            summary["caught"] += not case["mistake"]
        return list(summaries.values())

    def _gravity(self, case: dict[Any, Any]) -> tuple[float, ...]:
        """Sorts the gravest mistake first, and by its smallest input. An empty one says least, so it comes last."""
        mistakes, checks = list(MISTAKES["problems"]), list(self._checks)
        return mistakes.index(case["mistake"]), checks.index(case["check"]), case["size"] or float("inf")

    def __repr__(self) -> str:
        return words("card", self, self._summaries)

    def _repr_html_(self) -> str:
        return markup.render("checklist/card.html", checklist=self, rows=self._summaries)
