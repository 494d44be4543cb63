"""A replay as a notebook sees it."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.captures.load import load
from workbench.insights.callback import callback_code
from workbench.insights.export import python_code
from workbench.insights.labels import Labels
from workbench.insights.pinning import pytest_code
from workbench.insights.savings import savings, unseen_stops
from workbench.insights.unused import unused
from workbench.replaying.candidates import Candidates
from workbench.replaying.trial import Options, Trial
from workbench.views.bars import savings_bars
from workbench.views.decided import Decided
from workbench.views.diffs import diffs
from workbench.views.displays import Html, Score
from workbench.views.examples import Examples

if TYPE_CHECKING:
    from workbench.views.explorer import Explorer


def replay(
    capture: Any,
    candidates: Candidates,
    *,
    output_type: Any = None,
    context: Any = None,
    n_jobs: int = 1,
    network: bool = False,
) -> "Replay":
    """What each candidate would have done with each turn of a capture, or of anything that `load` takes.

    Each callback works on its own copy of what it remembers, so your objects stay as they were.

    candidates: a dict of them by name, a list, or just one.
    output_type: the agent's. An `Agent` as a candidate brings its own.
    context: what callbacks find in `ctx.context`, in place of what a `Recorder` kept. It is one value for all runs,
        or a function that makes it from a conversation's id.
    n_jobs: how many processes share the callback's calls, as in joblib. A callback that remembers is refused.
    network: lets callbacks use the network. Otherwise a turn in which one tries is `crashed`, and nothing is sent.
    """
    options = Options(output_type=output_type, context=context, n_jobs=n_jobs, network=network)
    return Replay(Trial(load(capture), candidates, options))


class Replay(Decided):
    """What the candidates decided, from `replay`. Its tables are masked, and its counts are of reached turns."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial.tables)
        self._trial = trial
        self.capture = trial.capture
        self.candidates = dict(trial.candidates)
        """The candidates as they were given, by name."""
        self.findings = trial.tables.findings
        """One row per harm that a candidate let through. `decision` is a row of `decisions`."""
        self.redactions = trial.tables.redactions
        """One row per secret in a finalised result. Equal fingerprints are the same secret."""
        self.notes = trial.tables.notes
        """Reasons to doubt the numbers, such as a callback that answers differently on a second pass."""

    @property
    def runs(self) -> pd.DataFrame:
        """One row per candidate and run: where it stops, and the calls never reached."""
        return self._tables.runs

    @property
    def unreached(self) -> pd.DataFrame:
        """One row per candidate and tool: the runs that end before a call of it, and before one that went well."""
        return self._tables.unreached

    @cached_property
    def savings(self) -> pd.DataFrame:
        """One row per candidate and tool: the model calls, tokens and seconds saved, and their shares of the whole."""
        return savings(self._tables)

    @cached_property
    def labels(self) -> Labels:
        """The right diagnoses that you have marked, which are kept in a file beside the capture."""
        return Labels(self.capture)

    def compare(self, a: str, b: str) -> pd.DataFrame:
        """The turns on which two candidates differ in outcome or in final output, indexed by `turn_id`."""
        table = self._tables.beside(a, b)
        return table[table.pop("differs")]

    def moves(self, a: str, b: str) -> pd.DataFrame:
        """A matrix of turns, by their outcome under `a` (rows) and under `b` (columns)."""
        return self._tables.moves(a, b)

    def including(self, candidates: Candidates) -> "Replay":
        """A replay with these candidates added or replaced. The others are not run again."""
        return Replay(self._trial.including(candidates))

    def score(self) -> Score:
        """Wrong accepts, wrong rejects, and precision and recall by reason, against the labels."""
        return Score(self._tables, self.labels)

    def savings_chart(self) -> Any:
        """An Altair chart of the model calls saved and the runs harmed, by candidate and tool."""
        from workbench.views import charts

        return charts.bar_chart(
            savings_bars(self._tables, self.savings), "No candidate ends a run, so nothing is saved"
        )

    def diff(self, candidate: str | None = None, *, limit: int = 3) -> Html:
        """Up to `limit` results beside their final outputs, marking secrets and any harmless text destroyed."""
        return Html(diffs(self._trial, candidate, limit))

    def explore(self) -> "Explorer":
        """The interactive workbench, for JupyterLab."""
        from workbench.views.explorer import Explorer

        return Explorer(self._trial, Replay)

    @cached_property
    def unused(self) -> pd.DataFrame:
        """One row per tool, pattern, rule or field that a gate names and the capture never showed."""
        return unused(self._trial)

    def callback(self, candidate: str) -> str:
        """The source of a module whose `to_final` is this gate as a plain callback, which needs only the SDK."""
        return callback_code(self._trial, candidate)

    def python(self, candidate: str) -> str:
        """The source of a module that builds this gate. Raises ExportError if that would decide otherwise."""
        return python_code(self._trial, candidate)

    def pytest(self, candidate: str, turns: Iterable[int] | None = None, *, imports: str | None = None) -> str:
        """A pytest file that pins a candidate's decisions on these turns: by default one per tool, reason and rule.

        With `imports`, such as "app:gate", it tests that object. Otherwise it holds a copy of the candidate.
        """
        return pytest_code(self._trial, candidate, turns, imports)

    @property
    def warnings(self) -> list[str]:
        """The `notes`, and sentences on runs that end on labelled faults or where an early stop could not be seen."""
        return [*self.notes, *self.score().warnings().values(), *unseen_stops(self._tables, self.capture)]

    def _page(self) -> dict[str, Any]:
        saved = savings_bars(self._tables, self.savings)
        return super()._page() | {"replay": self, "saved": saved, "examples": Examples(self._trial)}
