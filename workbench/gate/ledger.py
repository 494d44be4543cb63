"""Which `once` calls each conversation has made. Live runs and replays both come through here."""

import math
from collections.abc import Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any, NamedTuple
from uuid import uuid4

from workbench.errors import RuleError
from workbench.gate.decide import call_of, objection_to, parsed
from workbench.gate.expressions import compiled
from workbench.gate.once import DAY, Once
from workbench.gate.paths import Call, leaves, names_of
from workbench.gate.resets import says_undone
from workbench.gate.settings import Settings, as_function
from workbench.gate.stores import Store
from workbench.rules.diagnosis import STOPPED_REPEAT, digest
from workbench.rules.reasons import DUPLICATE, INVALID_JSON, TOOL_FAILED
from workbench.rules.record import Record
from workbench.rules.result import Result, Turn

NOT_APPROVED = "Tool execution was not approved."
_TIMED_OUT = "agents.exceptions.ToolTimeoutError"
_TOLD = {
    "succeeded": "The earlier call succeeded. Use its result, and do not repeat it.",
    "failed": "The earlier call reported a failure, but nothing proves that it had no effect. Do not repeat it. "
    "Check what happened with another tool, or tell the user.",
    "unknown": "The outcome of the earlier call is unknown: it may have taken effect, or still be running. "
    "Do not repeat it. Check what happened with another tool, or tell the user.",
}
Arguments = list[tuple[str, str, str]]
"""The path, the own name and the value of each argument, or field of one."""


class Hold(NamedTuple):
    """What the store has of a call."""

    token: str
    """Tells the call that holds it from its repeats."""
    outcome: str
    until: float
    arguments: dict[str, str]
    """Hashes of the names and values that identify the call."""


class Ledger:
    """A call is held from before it runs until there is proof that it may be made again. Times are the records'."""

    def __init__(self, gate: Settings, store: Store) -> None:
        self.gate = gate
        self.store = store
        self.by_tool = gate.once_by_tool()
        self.tools = gate.ledger_tools()
        """The tools that it has to hear of."""

    def tool_of(self, record: Record) -> str:
        """The name under which a record's tool is in `once`. It is empty for any other tool."""
        return next((name for name in (record.qualified, record.tool, record.own_name) if name in self.by_tool), "")

    def link(self, conversation: str, record: Record, links: Sequence[str]) -> None:
        """Let later runs find a conversation by the links of one of its calls."""
        longest = max((once.ttl for once in self.by_tool.values()), default=0)
        # A `once` call that has lost its links would be held anew for as long as the model remembers it.
        days = 400 if self.tool_of(record) else 1
        for link in links:
            self.store.update(link, lambda old: conversation, longest + days * DAY)

    def conversation_at(self, links: Sequence[str]) -> str | None:
        """The conversation that the first known link leads to."""
        return next(filter(None, (self.store.update(link, lambda name: name) for link in links)), None)

    def entry(self, conversation: str, result: Result, token: str = "") -> tuple[str, Hold, Once]:
        """The key that a `once` call shares with its repeats, what the store keeps of it, and its tool's settings."""
        record = result.record
        tool = self.tool_of(result.record)
        once = self.by_tool[tool]
        arguments = _arguments(result, once.key)
        key = _prefix(conversation, tool) + digest(f"{record.qualified} {arguments}", 32)
        return key, Hold(token, "unknown", (record.timestamp or math.inf) + once.ttl, _by_name(arguments)), once

    def claim(self, conversation: str, result: Result, token: str) -> str | None:
        """Hold a call that is about to run. If it is a repeat, give the text that the model gets in its place."""
        key, mine, once = self.entry(conversation, result, token)

        def take(held: Any) -> Any:
            return held if held and Hold(*held).until > (result.record.timestamp or 0) else mine

        holder = Hold(*self.store.update(key, take, once.ttl + DAY))
        if holder.token == token:
            return None
        told = f"{STOPPED_REPEAT} {_TOLD[holder.outcome]}"
        if once.reset_by:
            told += f" It can be made again after {' or '.join(once.reset_by)} has succeeded."
        return told

    def settle(self, conversation: str, result: Result, token: str, context: Any) -> None:
        """Note how a call ended that was not stopped: a `once` call, or one that may undo such calls."""
        outcome = self._outcome(result, context)
        for tool, once in self.by_tool.items():
            if outcome == "succeeded" and result.record.among(once.reset_by):
                self._reset(_prefix(conversation, tool), result)
        if self.tool_of(result.record):
            key, hold, once = self.entry(conversation, result, token)
            if _did_nothing(result, once, context):
                self.release(conversation, result, token)
            else:
                self.store.update(key, lambda held: hold._replace(outcome=outcome), once.ttl + DAY)

    def _reset(self, prefix: str, result: Result) -> None:
        """Cancelling one order does not undo the charge for another, however deep each tool has its `order`."""

        def undo(held: Any) -> Any:
            differs = held and any(given.get(name, value) != value for name, value in Hold(*held).arguments.items())
            return held if differs else None

        given = _by_name(_arguments(result, None))
        if self.gate.terms(result.record).expected or says_undone(result):
            for key in self.store.starting_with(prefix):
                self.store.update(key, undo)

    def release(self, conversation: str, result: Result, token: str) -> None:
        """Let a call be made again, unless another than the one with this token holds it."""
        key, _, _ = self.entry(conversation, result)
        self.store.update(key, lambda held: None if held and Hold(*held).token == token else held)

    def rehearse(self, conversation: str, turn: Turn, context: Any) -> Turn:
        """A turn whose calls have all run, with those that an attached gate would have stopped marked as repeats."""
        results = []
        allowed = []
        for result in turn:
            if result.record.among(self.tools) and not result.record.refused and result.diagnosis.fault != DUPLICATE:
                token = uuid4().hex
                if self.tool_of(result.record) and self.claim(conversation, result, token):
                    result = result._replace(diagnosis=result.diagnosis._replace(fault=DUPLICATE))
                else:
                    allowed.append((result, token))
            results.append(result)
        for result, token in allowed:
            self.settle(conversation, result, token, context)
        return results

    def _outcome(self, result: Result, context: Any) -> str:
        record = result.record
        diagnosis = result.diagnosis
        if record.raised:
            return "unknown"
        # A tool that only does something need not answer.
        if not diagnosis.fault or (diagnosis.shape == "empty" and not record.error):
            with suppress(RuleError):
                if not objection_to(self.gate, self.gate.terms(record), result, context, {}):
                    return "failed" if diagnosis.body == "false" else "succeeded"
        return "failed" if diagnosis.fault == TOOL_FAILED else "unknown"


def _prefix(conversation: str, tool: str) -> str:
    return f"once:{digest(conversation, 32)}:{digest(tool)}:"


def _arguments(result: Result, key: Any) -> Arguments:
    """The fields of a call that are under the `key`. Values such as 2, 2.0 and "2" are alike, as are none and null."""
    arguments = call_of(result.record, None).arguments
    fields = []
    if not isinstance(arguments, dict):
        return [("", result.record.tool, result.diagnosis.key)]
    for steps, value in leaves(arguments):
        names = names_of(steps)
        path = ".".join(names)
        if value is not None and (key is None or any(f"{path}.".startswith(f"{name}.") for name in key)):
            text = str(float(value)).removesuffix(".0") if isinstance(value, float | bool) else str(value)
            fields.append((path, names[-1], text))
    return sorted(fields, key=itemgetter(0))


def _by_name(fields: Arguments) -> dict[str, str]:
    hashes: dict[str, str] = {}
    for _, name, value in fields:
        hashes[digest(name)] = digest(hashes.get(digest(name), "") + value, 32)
    return hashes


def _did_nothing(result: Result, once: Once, context: Any) -> bool:
    record = result.record
    diagnosis = result.diagnosis
    if record.refused or diagnosis.text == NOT_APPROVED:
        return True
    timed_out = _TIMED_OUT in record.raised or diagnosis.text.startswith(f"Tool '{record.tool}' timed out after")
    for proof in once.retry_on:
        if isinstance(proof, type):
            if f"{proof.__module__}.{proof.__qualname__}" in record.raised:
                return True
        elif diagnosis.fault != INVALID_JSON and diagnosis.body and not timed_out:
            with suppress(Exception):  # A function that cannot read the result proves nothing.
                if _holds(proof, parsed(result, diagnosis.body), call_of(record, context)):
                    return True
    return False


def _holds(proof: Any, value: Any, call: Call) -> bool:
    """As a rule, a `When` also holds where it cannot tell. That is no proof."""
    for path, test, operand in getattr(proof, "parts", ()):
        is_there = any(field is not None for field in compiled(path.listing())(value, call))
        if not (isinstance(value, dict) if test == "missing" and operand else is_there):
            return False
    return bool(proof(value, call) if as_function("retry_on", proof, "").takes_call else proof(value))
