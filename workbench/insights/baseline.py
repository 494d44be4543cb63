"""Decisions kept in a file, so that CI notices when one changes. The file holds hashes, and no output."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from workbench import atomic
from workbench.errors import CaptureError


def _by_name(decisions: pd.DataFrame) -> Any:
    """Each turn's decision and final output, under a name that no other has."""
    turns = {}
    for row in decisions.fillna({"final_hash": ""}).itertuples():
        name = f"{row.candidate}, {row.conversation}, {row.run}, turn {row.turn}, {row.tool} {row.call_id}"
        if name in turns:
            name += f" ({row.turn_id})"
        turns[name] = f"{row.outcome} ({row.reason}) {row.final_hash}".strip(), row.final_output
    return pd.DataFrame(turns.values(), list(turns), ["now", "final_output"])


def write_baseline(decisions: pd.DataFrame, path: Path) -> None:
    stored = {"workbench": "baseline", "format": 1, "turns": _by_name(decisions).now.to_dict()}
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.replace(path, [json.dumps(stored, ensure_ascii=False, indent=1).encode(), b"\n"])


def changes(decisions: pd.DataFrame, path: Path) -> Any:
    """One row per turn that is decided otherwise than in the file, or that only one of the two has."""
    try:
        before = pd.Series(json.loads(path.read_bytes())["turns"], name="before", dtype=object)
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise CaptureError(f"{path} cannot be read as a baseline ({error}). Write it with --update.") from None
    table = pd.concat([before, _by_name(decisions)], axis=1, sort=False).reset_index(names="turn")
    return table[table.before != table.now].fillna({"before": "not in the baseline", "now": "not replayed"})
