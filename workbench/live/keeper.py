"""What a gate keeps between turns, and whom it tells of its decisions."""

import time
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any

from agents import custom_span, get_current_trace

from workbench.errors import RuleError
from workbench.gate.decide import Decision, Situation, decide
from workbench.gate.ledger import Ledger
from workbench.gate.settings import Settings
from workbench.gate.stores import SqliteStore, open_store
from workbench.live import logs, sdk
from workbench.live.notes import Notes
from workbench.live.runs import Run, conversations, runs_of
from workbench.rules.diagnosis import digest
from workbench.rules.echoes import Echoes, in_arguments
from workbench.rules.leaks import Leaks, shown_hash
from workbench.rules.reasons import CRASHED, FINALISED, SENSITIVE
from workbench.rules.redaction import mask
from workbench.rules.repeats import Repeats
from workbench.rules.result import Result

REMEMBERED = 200_000
LONG_TEXT = 20_000
"""A text of more characters is not scanned on the event loop."""
_CRASH = Decision(CRASHED, RuleError.__name__)


class Keeper:
    """One gate's memory, and its audit log. Past `limit` calls or conversations, it forgets the oldest."""

    def __init__(self, gate: Settings, *, shadow: bool = False, limit: int = REMEMBERED) -> None:
        self.gate = gate
        self.shadow = shadow
        self.limit = limit
        self.repeats = Repeats(limit)
        self.echoes = Echoes(gate.secrets, limit)
        self.rows: deque[dict[str, Any]] = deque(maxlen=10_000)
        """The latest shadow decisions, when there is no audit file to hold them."""

    @cached_property
    def rehearsal(self) -> Ledger:
        """For calls that nothing could stop: in shadow mode, in a replay, or under a gate that is not attached."""
        return Ledger(self.gate, SqliteStore(limit=self.limit))

    @cached_property
    def ledger(self) -> Ledger:
        if self.shadow or not self.gate.store:
            return self.rehearsal
        return Ledger(self.gate, open_store(self.gate.store))

    def conversations(self, ctx: sdk.Context) -> list[str]:
        return conversations(ctx, self, self.gate.conversation)

    def leaks(self, conversation: str, calls: list[Notes], run: Run | None) -> Leaks:
        """The secrets in these calls' results: their own, and those that the conversation has had before."""
        found: Leaks = {}
        if SENSITIVE in self.gate.skip:
            return found
        if run:
            new = [call.record for call in [*run.history.calls, *run.calls.values()] if run.first(self, call.number)]
            self.echoes.learn(conversation, in_arguments(new, self.gate.secrets).values())
        for call in calls:
            found |= call.leaks(self.gate.secrets)
        return self.echoes.follow(conversation, [call.result() for call in calls], found)

    def judge(
        self, ctx: sdk.Context, agent: Any, calls: list[Notes], run: Run | None, asked: bool, **more: Any
    ) -> Decision:
        """The decision on a live turn, which is audited with `more`. It has no `run` unless it was watched."""
        conversation = self.conversations(ctx)[0]
        turn = [call.result() for call in calls]
        decision = _CRASH
        leaks = self.leaks(conversation, calls, run)
        output_type = getattr(agent, "output_type", None)
        try:
            if self.gate.once and (self.shadow or not run):
                turn = self.rehearsal.rehearse(conversation, turn, ctx.context)
            situation = Situation(conversation, self.repeats, leaks, output_type, ctx.context, asked)
            decision = decide(self.gate, turn, situation)
        finally:
            self.audit(ctx, run, turn[decision.position], decision, leaks, **more)
        return decision

    def audit(
        self, ctx: sdk.Context, run: Run | None, result: Result, decision: Decision, leaks: Leaks, **more: Any
    ) -> None:
        """Give a decision a span in the trace, and a row in the audit log. Neither holds any output."""
        gate = self.gate
        trace = get_current_trace()
        if not (trace or gate.audit or self.shadow):
            return
        row = {
            "tool": result.record.tool,
            "call_id": result.record.call_id,
            "outcome": decision.outcome,
            "reason": mask(decision.reason, gate.secrets),
            "version": gate.version,
            "shadow": self.shadow,
        }
        if trace:
            with custom_span("gate decision", row):
                pass
        if not (gate.audit or self.shadow):
            return

        def hashed(text: str) -> str:
            """A large text that is free of secrets already is not scanned again on the event loop."""
            is_clean = not gate.secrets.allow and SENSITIVE not in gate.skip and None not in leaks.values()
            return digest(text) if is_clean and len(text) > LONG_TEXT else shown_hash(result, gate.secrets, text)

        redaction = leaks.get(result.number)
        finalised = decision.outcome in FINALISED
        self._write(
            timestamp=logs.iso(time.time()),
            trace_id=trace.trace_id if trace and trace.trace_id != "no-op" else None,
            conversation=mask(self.conversations(ctx)[0], gate.secrets),
            run=(run or runs_of(ctx)).id,
            turn=run.turn if run else max(ctx.usage.requests - 1, 0),
            agent=result.record.agent,
            result_hash=hashed(redaction.value if redaction else result.diagnosis.text),
            finalised=finalised,
            final_hash=hashed(str(decision.final)) if finalised else None,
            **row,
            **more,
        )

    def _write(self, **row: Any) -> None:
        log = self.gate.audit or self.rows.append
        # The tool has run by now, and failing the run would not undo that.
        with logs.logged(f"Could not write to the audit log. The lost row is {row}"):
            if callable(log):
                log(logs.stamped("audit", row))
            else:
                logs.append(Path(log), logs.line("audit", row))


keeper_for: ContextVar[Callable[[Keeper], Keeper]] = ContextVar("keeper_for", default=lambda keeper: keeper)
"""Gives the keeper to use in place of a gate's own. Whoever calls a callback outside a run lends it other keepers."""
