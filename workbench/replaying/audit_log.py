"""Live decisions, read back from an audit log."""

from pathlib import Path
from typing import Any

import jiter
import pandas as pd

from workbench.captures.masked import problem_table
from workbench.captures.masker import strings
from workbench.captures.problem import Problem
from workbench.errors import CaptureError
from workbench.live.gate import Gate
from workbench.live.logs import check_kind
from workbench.replaying.tables import Tables, reached
from workbench.rules.reasons import OUTCOMES

_PLACE = ["conversation", "run", "turn", "agent", "tool", "call_id"]
_TEXTS = ["conversation", "run", "agent", "tool", "call_id", "outcome", "reason", "result_hash", "final_hash"]
_TEXTS += ["version", "trace_id"]
_FINDINGS = {"candidate": object, "tool": object, "finding": object, "reached": bool, "decision": int}


def audit_tables(source: str | Path | Gate) -> Tables:
    """Each version of the gate, and its shadow, is a candidate."""
    problems: list[Problem] = []
    log = source.audit if isinstance(source, Gate) else source
    if callable(log):
        raise CaptureError("This gate gives its audit rows to a function. Write them to a file, and pass its path.")
    if isinstance(source, Gate) and not log:
        name = "The gate"
        rows = list(source.shadow_keeper.rows)
    else:
        path = Path(log or "")
        name = path.name
        rows = _read(path, problems)
    if not rows:
        cause = f" Line {problems[0].line}: {problems[0].problem}." if problems else ""
        raise CaptureError(f"{name} holds no decisions.{cause}")
    decisions = _decisions(rows)
    findings = pd.DataFrame(columns=list(_FINDINGS)).astype(_FINDINGS)
    return Tables(list(decisions.candidate.unique()), decisions, findings, problem_table(problems), source=name)


def _read(path: Path, problems: list[Problem]) -> list[dict[str, Any]]:
    if not path.is_file():
        raise CaptureError(f"There is no file {path}. A gate writes it at its first decision.")
    rows = []
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if not line.isspace():
                    rows.append(_row(line))
            except ValueError as error:
                problems.append(Problem(path.name, number, str(error)))
    return rows


def _row(line: bytes) -> dict[str, Any]:
    try:
        row = jiter.from_json(line.removeprefix(b"\xef\xbb\xbf"))
    except ValueError:
        raise ValueError("the line is not JSON, as when a writer is killed: delete it") from None
    check_kind(row if isinstance(row, dict) else {}, "audit")
    if row.get("outcome") not in OUTCOMES or not all(isinstance(row.get(key), str) for key in ("tool", "reason")):
        raise ValueError("the row has no tool, outcome or reason: restore or delete it")
    return dict(row)


def _decisions(rows: list[dict[str, Any]]) -> pd.DataFrame:
    columns = dict.fromkeys([*_PLACE, *_TEXTS, "timestamp", "finalised", "agent_finalised", "shadow"])
    table = pd.DataFrame(rows, columns=list(columns))
    table = table.assign(**{name: strings(table[name]) for name in _TEXTS})
    names = ("gate " + table.version).fillna("gate")
    table.insert(0, "candidate", names.mask(table.shadow.eq(True), names + " (shadow)"))
    return table.assign(
        timestamp=pd.to_datetime(table.timestamp, utc=True, format="ISO8601", errors="coerce"),
        inferred=False,
        final_output=None,
        reached=reached(table.finalised.eq(True).to_numpy(), [table.candidate, table.run]),
    )
