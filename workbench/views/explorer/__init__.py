"""The interactive workbench: one widget, which shows HTML made in the kernel and reports what the user does."""

import gc
import glob
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import anywidget
import pandas as pd
import traitlets

from workbench import markup
from workbench.errors import origin
from workbench.live.gate import Gate
from workbench.replaying.trial import Trial
from workbench.views.diffs import diff_of, missed
from workbench.views.explorer import drafting, files, labelling, state
from workbench.views.explorer.state import LARGE, State
from workbench.views.explorer.tabs import TABS, selection

_ACTIONS: dict[str, Any] = {
    action.__name__: action for action in (*state.ACTIONS, *files.ACTIONS, *labelling.ACTIONS, *drafting.ACTIONS)
}
"""Each takes the state and what the page sent. It may give a message to show."""


class Explorer(anywidget.AnyWidget):
    """A replay to click through. All that the page holds is masked, and filtering stays in the kernel."""

    _esm = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    html = traitlets.Unicode().tag(sync=True)

    def __init__(self, trial: Trial, public: Callable[[Trial], Any]) -> None:
        super().__init__()
        self._state = State(trial, public, self.send)
        self.on_msg(self._answer)
        self.act("restore")
        if len(trial.capture) > LARGE:  # A longer wait now, so that neither a tab nor the collector stalls a click.
            for tab in reversed(TABS):
                self.act("show_tab", tab)
            gc.collect()

    @property
    def replay(self) -> Any:
        """The `Replay` on show. It has the candidate `draft` once the draft has been changed."""
        return self._state.replay

    @property
    def gate(self) -> Gate:
        """The draft."""
        return self._state.editor.gate

    @property
    def selection(self) -> pd.DataFrame:
        """All pages of the table on show. On a tab without one, that of the Decisions tab."""
        return selection(self._state)

    def act(self, name: str, *arguments: Any) -> None:
        """Do what a click or a change on the page asks for, and draw the page again."""
        current = self._state
        try:
            self._draw(name, _ACTIONS[name](current, *arguments))
        except Exception as error:  # It would go to a log that nobody has open.
            failure = str(error) if isinstance(error, ValueError | OSError) else f"{origin(error)}: {error}"
            try:
                self._draw(name, None, failure)
            except Exception:  # The tab itself cannot be drawn, as when the labels file is damaged.
                current.show_tab("decisions", {})
                self._draw(name, None, failure)

    def _answer(self, widget: Any, request: dict[str, Any], buffers: list[memoryview]) -> None:
        self.act(*request["action"], *buffers)
        self.send({"id": request["id"]})

    def _draw(self, action: str, message: str | None, failure: str | None = None) -> None:
        current = self._state
        self.html = markup.render(
            "explorer/page.html",
            tabs=TABS,
            state=current,
            tables=current.tables,
            about=current.kept(repr, current.trial.capture),
            sentences=current.replay.sentences,
            nearby=glob.glob("*"),
            diff=partial(diff_of, current.trial),
            missed=partial(missed, current.trial),
            action=action,
            message=message,
            failure=failure,
            **TABS[current.tab](current),
        )

    def __repr__(self) -> str:
        return "The explorer. Run this cell in JupyterLab to use it."
