"""All that the explorer remembers. The page is drawn from this alone, so a reload loses nothing."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.replaying.trial import Trial
from workbench.views.explorer.editor import DRAFT, Editor

LARGE = 5_000
"""With more results than this, a replay is not instant."""


class State:
    def __init__(self, trial: Trial, public: Callable[[Trial], Any], send: Callable[[Any], None]) -> None:
        """`public` makes a `Replay` of a trial, and `send` tells the page something while an action still runs."""
        self.public = public
        self.send = send
        self.editor = Editor(trial)
        self.ask_for("", Path())
        self.start(trial)
        self.tab = "savings"

    def ask_for(self, typed: str, path: Path, folder: Any = None) -> None:
        """Note the file to open, which may prove unreadable. An upload's temporary `folder` lasts until the next."""
        self.typed = typed
        self.path = path
        self.folder = folder
        self.columns: list[str] = []
        self.reading: dict[str, str] = {}
        """The chosen `encoding`, and the chosen column for each of our keys."""

    def start(self, trial: Trial) -> None:
        """Show a replay of another capture."""
        self.choices: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self.pinned: set[int] = set()
        self.masks: dict[Any, Any] = {}
        """By tool and rule, the results that it matches. No change of the draft outdates these."""
        self.counts = trial.tables.results.tool.value_counts()
        self.show(trial)

    def show(self, trial: Trial) -> None:
        """Show another replay of the same capture."""
        self.trial = trial
        self.tables = trial.tables
        self.replay = self.public(trial)
        self.drafted = DRAFT if DRAFT in trial.candidates else self.editor.baseline
        """The candidate that stands for the draft."""
        self.place: dict[str, Any] = {}
        """Where the user is in a table: its `sort` column, whether `descending`, its `page` and the `opened` row."""
        self.exported = ""
        self._kept: dict[Any, Any] = {}

    def kept(self, function: Callable[..., Any], *arguments: Any, labelled: bool = False) -> Any:
        """What the function gives, worked out once for this replay. If `labelled`, a new label outdates it too."""
        key = (function, arguments)
        path = self.replay.labels.path
        marks = labelled and path.exists() and path.read_bytes()
        if key not in self._kept or self._kept[key][0] != marks:
            self._kept[key] = marks, function(*arguments)
        return self._kept[key][1]

    def masked(self, text: str) -> str:
        return self.trial.masked.masker.mask([text])[0]

    @property
    def chosen(self) -> dict[str, Any]:
        """The filters and other choices of the tab on show."""
        return self.choices[self.tab]

    def show_tab(self, tab: str, choices: dict[str, Any] | None = None) -> None:
        self.tab = tab
        self.place = {}
        if choices is not None:
            self.choices[tab] = choices

    def choose(self, names: list[str], *values: Any) -> None:
        """Set some of the tab's choices. An empty value takes one back."""
        choices = self.chosen | dict(zip(names, values, strict=True))
        self.show_tab(self.tab, {name: value for name, value in choices.items() if value != ""})

    def sort(self, column: str) -> None:
        is_ascending = self.place.get("sort") == column and not self.place["descending"]
        self.place = {"sort": column, "descending": is_ascending}

    def go(self, page: int) -> None:
        self.place["page"] = page

    def open_row(self, index: int) -> None:
        if self.place.pop("opened", None) != index:
            self.place["opened"] = index

    def pin(self, turn: int) -> None:
        self.pinned ^= {turn}


ACTIONS = (State.show_tab, State.choose, State.sort, State.go, State.open_row, State.pin)
