"""Open another capture, and write files to the working folder."""

import tempfile
from itertools import count
from pathlib import Path
from typing import Any

from workbench.captures.load import load
from workbench.captures.readers.sources import column_names
from workbench.captures.sample import path_or_sample
from workbench.insights.suggest import Draft, suggest
from workbench.replaying.trial import Trial
from workbench.spreadsheet import to_csv
from workbench.views.explorer.editor import DRAFT, Editor
from workbench.views.explorer.state import State
from workbench.views.explorer.tabs import selection


def open_path(state: State, name: str) -> str:
    if name != state.typed:
        state.ask_for(name, Path(path_or_sample(name)))
    return _load(state)


def upload(state: State, name: str, start: int, size: int, chunk: bytes = b"") -> str:
    """Take a piece of a file. The file is kept while it is open, so that it can be read in another way."""
    if start == 0:
        folder = tempfile.TemporaryDirectory()
        state.ask_for("", Path(folder.name, Path(name).name), folder)
    with state.path.open("ab") as file:
        if file.tell() != start:
            raise ValueError("A piece of the upload was lost. Upload the file again.")
        end = start + file.write(chunk)
    return _load(state) if end == size else f"Uploading: {end / size:.0%}"


def read_as(state: State, key: str, value: str) -> str:
    state.reading[key] = value
    return _load(state)


def _load(state: State) -> str:
    columns = {key: name for key, name in state.reading.items() if name}
    encoding = columns.pop("encoding", None)
    state.columns = column_names(state.path, encoding)
    capture = load(state.path, columns=columns, encoding=encoding)
    if state.folder:
        capture.path = Path(state.path.name)  # The labels of an upload go to the working folder.
    candidates = {
        name: suggest(capture) if isinstance(one, Draft) else one for name, one in state.trial.candidates.items()
    }
    trial = Trial(capture, candidates, state.trial.options)
    if state.editor.form is state.editor.start and not state.editor.earlier:
        state.editor = Editor(trial)
    state.editor.meet(trial)
    state.start(trial)
    return "The capture is open."


def save_selection(state: State) -> str:
    return f"Wrote {to_csv(selection(state), _free_path('selection.csv'))}."


def save_report(state: State) -> str:
    return f"Wrote {state.replay.report(_free_path('report.html'))}."


def export(state: State, method: str, name: str, options: dict[str, Any]) -> str:
    """Write the draft to a file of this name, as this method of `Replay` gives it."""
    if state.editor.problem:
        raise ValueError("Mend the draft first. Its code would not be what this tab shows.")
    state.exported = getattr(state.replay.including({DRAFT: state.editor.gate}), method)(DRAFT, **options)
    path = _free_path(name)
    path.write_text(state.exported, encoding="utf-8")
    return f"Wrote {path}."


def _free_path(name: str) -> Path:
    """A path in the working folder at which nothing would be overwritten."""
    path = Path(name)
    numbers = count(2)
    while path.exists():
        path = path.with_stem(f"{Path(name).stem}_{next(numbers)}")
    return path


ACTIONS = (open_path, upload, read_as, save_selection, save_report, export)
