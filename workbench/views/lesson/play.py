"""The lessons' tables: a count by label, and one that follows a control."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from IPython.display import DisplayHandle, display

from workbench import markup
from workbench.rules.reasons import FINALISED
from workbench.views.replay import Replay


def finalised(replay: Replay) -> pd.DataFrame:
    """For each label, how many results were recorded with it and how many of them each candidate finalised."""
    labels = replay.capture.results.label
    counts = labels.value_counts().to_frame("recorded")
    ends = replay.decisions[replay.decisions.outcome.isin(FINALISED)]
    for name in replay.candidates:
        counts[name] = labels[ends.result[ends.candidate == name]].value_counts()
    return counts.fillna(0).astype(int).rename_axis(None)


class Play:
    """An ipywidgets control, and under it the table that `show` makes of its value.

    The table is an ordinary output and no widget, so a saved notebook keeps it.
    """

    _output: Any

    def __init__(self, show: Callable[[Any], pd.DataFrame], control: Any) -> None:
        self.show = show
        self.control = control
        self._output = DisplayHandle()  # type: ignore[no-untyped-call]
        control.style.description_width = "initial"
        control.layout.width = "min(48em, 95%)"
        control.observe(lambda change: self._output.update(self._bundle(), raw=True), "value")

    def _bundle(self) -> dict[str, str]:
        table = self.show(self.control.value)
        return {"text/html": markup.render("lesson/play.html", control=self.control, table=table)}

    def _ipython_display_(self) -> None:
        display(self.control)  # type: ignore[no-untyped-call]
        self._output.display(self._bundle(), raw=True)
