"""The lessons' tables: a count by label, and one that follows a control."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from IPython.display import display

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


@dataclass
class Play:
    """An ipywidgets control, and under it the table that `show` makes of its value.

    The table is an ordinary output and no widget, so a saved notebook keeps it.
    """

    show: Callable[[Any], pd.DataFrame]
    control: Any

    def _ipython_display_(self) -> None:
        control = self.control
        control.style.description_width, control.layout.width = "initial", "min(48em, 95%)"

        def table() -> dict[str, str]:
            return {"text/html": markup.render("lesson/play.html", control=control, table=self.show(control.value))}

        display(control)  # type: ignore[no-untyped-call]
        output = display(table(), raw=True, display_id=True)  # type: ignore[no-untyped-call]
        control.observe(lambda change: output.update(table(), raw=True), "value")
