"""One row per live decision, without any output."""

import time
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agents import get_current_trace

from workbench.live import logs, runs
from workbench.live.policy import Ruling
from workbench.rules.diagnose import shown_hash
from workbench.rules.reasons import FINALISED
from workbench.rules.redaction import mask
from workbench.rules.result import Result

if TYPE_CHECKING:
    from workbench.live.gate import Gate


def write(
    gate: "Gate", ctx: runs.Context, conversation: Hashable, turn: Sequence[Result], ruling: Ruling, shadow: bool
) -> None:
    result, finalised, trace = turn[ruling.position], ruling.outcome in FINALISED, get_current_trace()
    secrets = gate.secrets.changed(allow=None)
    row = {
        "timestamp": logs.iso(time.time()),
        "trace_id": trace.trace_id if trace and trace.trace_id != "no-op" else None,
        "conversation": mask(str(conversation), secrets),
        "run": result.run or runs.run_of(ctx).id,
        "turn": max(ctx.usage.requests - 1, 0) if result.turn is None else result.turn,
        "agent": result.agent,
        "tool": result.tool,
        "call_id": result.call_id,
        "result_hash": shown_hash(result, secrets),
        "finalised": finalised,
        "outcome": ruling.outcome,
        "reason": mask(ruling.reason, secrets),
        "final_hash": shown_hash(result, secrets, str(ruling.final)) if finalised else None,
        "version": gate.version,
        "shadow": shadow,
    }
    if not gate.audit:
        gate.shadow_rows.append(row)
        return
    try:
        logs.append(Path(gate.audit), logs.line("audit", row))
    except OSError as error:  # The tool has run by now, and failing the run would not undo that.
        logs.logger.error("Could not write to the audit log (%s). The lost row: %s", error, row)
