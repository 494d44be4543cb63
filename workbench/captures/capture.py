"""Recorded tool results, grouped into turns and diagnosed."""

from collections.abc import Iterable, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench import markup
from workbench.captures.contents import Contents
from workbench.captures.kinds import Kinds
from workbench.captures.masked import Masked, in_last_turn, problem_table
from workbench.captures.masker import column_of
from workbench.captures.save import save
from workbench.rules.leaks import Leaks, find_leaks
from workbench.rules.reasons import CHECKS, OK, SCHEMA_MISMATCH
from workbench.rules.record import UNNAMED_RUN
from workbench.rules.redaction import Secrets
from workbench.rules.result import Result, Turn

_DEFAULT = Secrets()


@dataclass(eq=False, repr=False)
class Capture:
    """Recorded tool results, from `load` or `sample`. Its tables hold masked text; `raw` gives a real output."""

    contents: Contents
    """All that was read, also if this capture has been narrowed."""
    turns: list[Turn]
    path: Path | None = None
    """The file or folder that it was loaded from."""
    splits: tuple[tuple[str, str], ...] = ()
    """The tools and arguments given to `split`."""
    _masked: dict[Secrets, Masked] = field(default_factory=dict)
    _grouped: dict[Any, Kinds] = field(default_factory=dict)

    @cached_property
    def items(self) -> list[Result]:
        """The rows of `results`, unmasked."""
        return list(chain.from_iterable(self.turns))

    @cached_property
    def numbers(self) -> NDArray[np.int_]:
        """For each row of `results`, its row in the capture that this one was narrowed from."""
        return np.array([result.number for result in self.items], int)

    def masked(self, secrets: Secrets = _DEFAULT) -> Masked:
        """The whole capture without these secrets. It is scanned once for each setting, and the last few are kept."""
        if secrets not in self._masked:
            for stale in [other for other in self._masked if other != _DEFAULT][:-2]:
                del self._masked[stale]
            self._masked[secrets] = Masked(self.contents, secrets)
        return self._masked[secrets]

    def leaks(self, secrets: Secrets) -> Leaks:
        """The results that hold a secret which these settings do not allow."""
        leaks = self.masked(secrets.changed(allow=None)).leaks
        if not secrets.allow:
            return leaks
        return find_leaks([self.contents.results[number] for number in leaks], secrets)

    def table(self, secrets: Secrets) -> pd.DataFrame:
        """`results`, without these secrets."""
        table = self.masked(secrets).table
        if self.turns is self.contents.turns:
            return table.copy(deep=False)
        table = table.take(self.numbers).reset_index(drop=True)
        return table.assign(turn_id=pd.factorize(table.turn_id)[0])

    def model_calls(self, secrets: Secrets) -> pd.DataFrame:
        """The model calls of these runs, masked. `turn_id` is that of the turn which a call followed, or -1."""
        masked = self.masked(secrets)
        calls = masked.model_calls
        if self.turns is self.contents.turns:
            return calls
        kept = masked.table.take([turn[0].number for turn in self.turns])
        calls = calls[calls.run_id.isin(kept.run_id) | calls.turn_id.isin(kept.turn_id)]
        return calls.assign(turn_id=pd.Index(kept.turn_id).get_indexer(pd.Index(calls.turn_id)))

    @cached_property
    def results(self) -> pd.DataFrame:
        """One row per result, masked. `turn_id` and `run_id` join it to a replay's tables."""
        return self.table(_DEFAULT)

    @cached_property
    def ends_run(self) -> NDArray[np.bool_]:
        """For each result, whether it is in the last turn of its run in the whole capture."""
        return in_last_turn(self.masked().table)[self.numbers]

    @cached_property
    def loose_ends(self) -> "pd.Series[bool]":
        """For each result, whether a stop there may be too early though no later turn of its run is here to show it.

        Either those turns were left out, or the run has no name and no reply, and another tool follows.
        """
        results = self.results
        unnamed = results[results.run.str.startswith(UNNAMED_RUN)]
        following = unnamed.groupby("conversation").tool.shift(-1).fillna(unnamed.tool)
        answered = self.model_calls(_DEFAULT).dropna(subset="reply").turn_id
        unanswered = unnamed.index[(following != unnamed.tool) & ~unnamed.turn_id.isin(answered)]
        return pd.Series((in_last_turn(results) & ~self.ends_run) | results.index.isin(unanswered))

    @cached_property
    def problems(self) -> pd.DataFrame:
        """One row per record that could not be read, with the cause and the remedy."""
        return problem_table(self.contents.problems)

    @cached_property
    def profile(self) -> pd.DataFrame:
        """One row per tool: its results, counted by diagnosis and then by shape."""
        results = self.table(_DEFAULT)
        codes = [code for code in (OK, *CHECKS) if code != SCHEMA_MISMATCH]
        diagnoses = results.groupby(["tool", "diagnosis"]).size().unstack(fill_value=0)
        parts = [
            results.groupby("tool").agg(results=("shape", "size")),
            diagnoses.reindex(columns=codes, fill_value=0),
            results.groupby(["tool", "shape"]).size().unstack(fill_value=0),
            results.groupby("tool").rebuilt.sum(),
        ]
        table = pd.concat(parts, axis=1).sort_values("results", ascending=False, kind="stable")
        return table.rename_axis(columns=None).reset_index()

    @property
    def grouped(self) -> Kinds:
        """The kinds of the whole capture, which are worked out once."""
        if self.splits not in self._grouped:
            self._grouped[self.splits] = Kinds(self.masked(), dict(self.splits))
        return self._grouped[self.splits]

    @cached_property
    def kinds(self) -> pd.DataFrame:
        """One row per tool and kind of result. `kind` is a pattern that `Gate(expect=)` takes."""
        return self.grouped.table(self.table(_DEFAULT), self.numbers)

    def split(self, tool: str, *, by: str) -> "Capture":
        """The same capture, in which a tool that dispatches to others has kinds for each value of the argument `by`."""
        split = replace(self, splits=(*self.splits, (tool, by)))
        if not split.grouped.all.action[split.grouped.all.tool == tool].any():
            raise ValueError(f"No call of {tool!r} has the argument {by!r}. See capture.results.arguments.")
        return split

    def raw(self, row: int) -> Any:
        """The unmasked output in a row of `results`."""
        return self.items[row].value()

    def query(self, expression: str) -> "Capture":
        """The results that a pandas query on `results` selects, with the diagnoses that they have here."""
        return self.take(self.results.query(expression, level=1).index)

    def take(self, rows: Iterable[int]) -> "Capture":
        """The results in these rows of `results`. A turn loses any result that is not among them."""
        results = [self.items[row] for row in sorted(set(rows))]
        turns = groupby(results, lambda result: self.contents.turn_ids[result.number])
        return replace(self, turns=[list(turn) for _, turn in turns])

    def save(self, path: str | Path, *, masked: bool = True, secrets: Secrets | None = None) -> Path:
        """Write a capture file that `load` reads back, gzipped if its name ends in `.gz`.

        Unless `masked` is false, an obvious fake stands in for each secret. `secrets` adds your own rules for them.
        """
        path = Path(path)
        if masked and self.path and path.exists() and path.samefile(self.path):
            raise ValueError(f"Saving would replace {path.name} with a masked copy: choose another name.")
        masking = self.masked((secrets or _DEFAULT).changed(allow=None)) if masked else None
        save(path, self.contents, self.items, masking)
        return path

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        records = column_of(self.items, "record")
        counted: dict[str, Sized] = {
            "result": records,
            "turn": self.turns,
            "conversation": set(column_of(records, "conversation")),
            "tool": set(column_of(records, "tool")),
            "problem": self.contents.problems,
        }
        counts = [markup.counted(len(things), noun) for noun, things in counted.items()]
        if rebuilt := sum(column_of(records, "rebuilt")):
            counts.append(f"{rebuilt:,} rebuilt")
        return f"<Capture: {', '.join(counts)}>"

    def _repr_html_(self) -> str:
        return str(markup.render("capture.html", capture=self, title=repr(self)[1:-1]))
