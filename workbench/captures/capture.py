"""Recorded tool results, grouped into turns and diagnosed."""

from collections.abc import Iterable
from pathlib import Path

from workbench.captures.problem import Problem
from workbench.rules.result import Result


class Capture:
    def __init__(self, records: Iterable[Result | Problem], path: Path | None = None) -> None:
        self.path = path
        self.items: list[Result] = []
        self.unread: list[Problem] = []
        for record in records:
            if isinstance(record, Problem):
                self.unread.append(record)
            else:
                self.items.append(record)
