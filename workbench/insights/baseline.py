"""Decisions kept in a file, so that CI notices when one changes. The file holds hashes, and no output."""

import json
from pathlib import Path

import pandas as pd

from workbench import atomic
from workbench.errors import CaptureError

_HEADER = {"workbench": "baseline", "format": 1}
_TURN = ["candidate", "conversation", "run", "turn", "tool", "call_id"]
_COLUMNS = [*_TURN, "decision", "final_hash"]


def _pinned(decisions: pd.DataFrame) -> pd.DataFrame:
    table = decisions.assign(decision=decisions.outcome + " (" + decisions.reason + ")")
    return table[_COLUMNS].fillna("").astype(str)


def write_baseline(decisions: pd.DataFrame, path: Path) -> None:
    rows = [_HEADER, *_pinned(decisions).to_dict("records")]
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.replace(path, (json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows))


def _read(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise CaptureError(f"There is no baseline {path}. Write it with --update.")
    rows = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            if line.strip() and (row := json.loads(line)) != _HEADER:
                rows.append([row[column] for column in _COLUMNS])
        except (ValueError, TypeError, KeyError):
            raise CaptureError(f"{path}, line {number} is no row of a baseline. Write it anew with --update.") from None
    return pd.DataFrame(rows, columns=_COLUMNS, dtype=str)


def changes(decisions: pd.DataFrame, path: Path) -> pd.DataFrame:
    """One row per turn that is decided otherwise than in the file, or that only one of the two has."""
    before = _read(path).rename(columns={"decision": "before"})
    now = _pinned(decisions).rename(columns={"decision": "now"}).assign(final_output=decisions.final_output)
    for side in (before, now):
        side["nth"] = side.groupby(_TURN).cumcount()
    table = before.merge(now, how="outer", on=[*_TURN, "nth"])
    table = table[(table.before != table.now) | (table.final_hash_x != table.final_hash_y)]
    table = table.fillna({"before": "not in the baseline", "now": "not replayed"})
    return table[[*_TURN, "before", "now", "final_output"]]
