"""A replay for a terminal, a script or a spreadsheet."""

import json
from pathlib import Path

import pandas as pd

from workbench.markup import say
from workbench.replaying.tables import Tables
from workbench.spreadsheet import to_csv
from workbench.views.bars import reason_bars
from workbench.views.replay import Replay

_TABLES = ("savings", "summary", "reasons", "findings", "problems")


def for_terminal(replay: Replay, tables: Tables, changes: pd.DataFrame | None) -> str:
    """`changes` are the turns that are not as in a baseline."""
    text = say("printed", replay, reason_bars(tables, findings=False), changes)
    # A tool's name is captured text, and must not be able to send a terminal commands.
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def as_json(replay: Replay, changes: pd.DataFrame | None) -> str:
    frames = {name: getattr(replay, name) for name in (*_TABLES, "rises")}
    if changes is not None:
        frames["changes"] = changes
    records = {name: json.loads(frame.to_json(orient="records", date_format="iso")) for name, frame in frames.items()}
    return json.dumps({"sentences": replay.sentences, "warnings": replay.warnings, **records, "notes": replay.notes})


def write_tables(replay: Replay, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in (*_TABLES, "decisions", "redactions", "runs"):
        to_csv(getattr(replay, name), folder / f"{name}.csv")
