"""How a gate decides a turn. Live runs and replays both come through `decide`."""

import json
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import ValidationError

from workbench.errors import RuleError, ScanError, origin
from workbench.gate.conditions import When
from workbench.gate.expressions import compiled
from workbench.gate.paths import Call, FieldPath, names_of, read_path
from workbench.gate.plain import get
from workbench.gate.replies import Template
from workbench.gate.settings import Function, Settings, Terms
from workbench.rules.diagnosis import arguments_text
from workbench.rules.echoes import with_known
from workbench.rules.jsontext import is_json, is_plain, parse, to_json
from workbench.rules.leaks import Leaks, leak_of, secrets_of, shown_hash
from workbench.rules.reasons import (
    ACCEPTED,
    DROPPED_SIBLING,
    DUPLICATE,
    INVALID_JSON,
    OK,
    PASSED,
    REDACTED,
    REJECTED,
    SCHEMA_MISMATCH,
    SENSITIVE,
    TOOL_FAILED,
    UNEXPECTED,
    Objection,
)
from workbench.rules.record import Record
from workbench.rules.redaction import MARKER, mask, mask_known, redact
from workbench.rules.repeats import Repeats
from workbench.rules.result import Result, Turn, dropped_siblings
from workbench.rules.schema import Mismatch, declared, fit

_REPEAT = Objection(DUPLICATE, "the same call was made earlier in this conversation")


class Situation(NamedTuple):
    """All that a gate knows about a turn besides its results."""

    conversation: Hashable
    repeats: Repeats
    leaks: Leaks
    """Found with the gate's own `secrets`."""
    output_type: Any
    """The agent's."""
    context: Any
    """The run's `ctx.context`."""
    asked: bool = True
    """Otherwise the turn is only to be remembered, and is passed."""


class Decision(NamedTuple):
    outcome: str
    reason: str
    position: int = 0
    """Which of the turn's results it is about."""
    evidence: str = ""
    final: Any = None
    """What the caller gets."""


_PASSED = Decision(PASSED, PASSED)


def decide(gate: Settings, turn: Turn, situation: Situation) -> Decision:
    """The decision on a turn. Whatever it is, the turn's calls are remembered. Raises RuleError."""
    stoppers = []
    failure = None
    for position, result in enumerate(turn):
        terms = gate.terms(result.record)
        objection = _screen(gate, terms, result, situation)
        refusal = objection and Decision(REJECTED, objection.reason, position, objection.evidence)
        if refusal and not failure and refusal.reason in (TOOL_FAILED, INVALID_JSON, UNEXPECTED):
            failure = refusal
        if terms.may_stop:
            stoppers.append((position, terms, refusal))
    if not (stoppers and situation.asked) or turn[0].record.handoff:
        return _PASSED
    if failure:
        return failure
    refusals = []
    for position, terms, refusal in stoppers:
        decision = refusal or _finalise(gate, terms, turn, position, situation)
        if decision.outcome != REJECTED:
            return decision
        refusals.append(decision)
        if decision.reason == DROPPED_SIBLING:  # A later tool's result would drop both.
            break
    return refusals[0]


def _screen(gate: Settings, terms: Terms, result: Result, situation: Situation) -> Objection | None:
    """What speaks against a result, whichever tool gave it."""
    record = result.record
    fault = result.diagnosis.fault
    if fault == DUPLICATE:
        return _REPEAT
    if result.diagnosis.shape == "empty" and not record.error and not terms.may_stop:
        return None  # A tool that only does something need not answer.
    if fault and fault not in gate.skip:
        return result.fault
    objection = objection_to(gate, terms, result, situation.context, situation.leaks)
    # A call that failed, or that a rule refused, is not remembered, so it may be tried again.
    # The repeats of a `once` call have been stopped by a ledger.
    if objection or fault or DUPLICATE in gate.skip or (gate.once and record.among(gate.once)):
        return objection
    return None if situation.repeats.earlier(situation.conversation, result) is None else _REPEAT


def objection_to(gate: Settings, terms: Terms, result: Result, context: Any, leaks: Leaks) -> Objection | None:
    """What the gate's patterns, and then its rules, have against a result."""
    if not (terms.rules or terms.expected):
        return None
    value = parsed(result, result.diagnosis.body)
    if terms.expected and not compiled(terms.expected)(value):
        return Objection(UNEXPECTED, "matches none of the tool's patterns")
    stray_prose = result.diagnosis.prose and not (terms.prose or terms.expected)
    if stray_prose and INVALID_JSON not in gate.skip:
        return None  # It is refused as prose, which says more than a rule on fields would.
    for rule in terms.rules:
        if (stray_prose or result.diagnosis.fault == INVALID_JSON) and not isinstance(rule.function, When):
            continue  # It was written for fields, and would raise.
        call = call_of(result.record, context) if rule.takes_call else None
        reason = _run(gate, rule, result, value, call, is_rule=True)
        if reason:
            return Objection(mask_known(reason, secrets_of(leaks.get(result.number))), rule.label)
    return None


def parsed(result: Result, body: str) -> Any:
    """A result's body as patterns, rules and replies get it: JSON data, or else text."""
    return body if result.diagnosis.prose or result.diagnosis.fault == INVALID_JSON else parse(body)


def call_of(record: Record, context: Any) -> Call:
    """The call that gave a record, as rules and replies get it."""
    try:
        arguments = None if record.arguments is None else json.loads(arguments_text(record) or "{}")
    except (ValueError, RecursionError):
        arguments = None
    return Call(record.tool, arguments, context, record.agent)


def _run(gate: Settings, own: Function, result: Result, value: Any, call: Call | None, is_rule: bool) -> Any:
    """What a rule or a reply function gives. A reply that misses a field gives None."""
    try:
        answer = own.function(value, call) if own.takes_call else own.function(value)
        if not is_rule or isinstance(answer, str | None):
            return answer
        trouble = "returned neither a reason code nor None"
    except Exception as error:
        if not is_rule and isinstance(error, LookupError | ValidationError):
            return None
        trouble = f"raised {origin(error)}"
    # Raised out here, so that the original, which may quote the result, is not chained to it.
    where = f"a result of {result.record.tool} with hash {shown_hash(result, gate.secrets)}"
    raise RuleError(mask(f"The gate's {own.label} {trouble} on {where}.", gate.secrets))


def _finalise(gate: Settings, terms: Terms, turn: Turn, position: int, situation: Situation) -> Decision:
    """The decision on a result that may end the run, and that `_screen` has let through."""
    result = turn[position]
    if result.diagnosis.prose and not (terms.prose or terms.expected or INVALID_JSON in gate.skip):
        return Decision(REJECTED, INVALID_JSON, position, "is prose, and the tool is not in text_tools or expect")
    if len(turn) > 1 and DROPPED_SIBLING not in gate.skip and dropped_siblings(turn, [position]):
        return Decision(REJECTED, DROPPED_SIBLING, position, "the turn holds another sound result of this tool")
    leak = None if SENSITIVE in gate.skip else leak_of(result, situation.leaks)
    try:
        final = body = _safe_body(gate, result, situation.leaks) if leak else result.diagnosis.body
        if terms.reply:
            final = _reply(gate, terms.reply, result, body, situation.context)
            if not leak and MARKER in str(final) and MARKER not in body:
                leak = Objection(SENSITIVE, "the reply quotes a secret of the call")
        final = _typed(gate, final, declared(gate.output_type or situation.output_type))
    except Mismatch as mismatch:
        if leak and not terms.reply:
            return Decision(REJECTED, SENSITIVE, position, f"{leak.evidence}; once redacted, {mismatch}")
        return Decision(REJECTED, SCHEMA_MISMATCH, position, str(mismatch))
    except ScanError:
        return Decision(REJECTED, SENSITIVE, position, "could not be scanned for secrets")
    if not leak:
        return Decision(ACCEPTED, OK, position, "", final)
    if gate.on_secret == "reject":
        return Decision(REJECTED, SENSITIVE, position, leak.evidence)
    return Decision(REDACTED, SENSITIVE, position, leak.evidence, final)


def _safe_body(gate: Settings, result: Result, leaks: Leaks) -> str:
    """The body of a result in `leaks`, without its secrets. Raises ScanError."""
    redaction = leaks[result.number]
    body = result.diagnosis.body
    if not redaction:
        raise ScanError
    if body != result.diagnosis.text:
        redaction = redact(body, with_known(gate.secrets, secrets_of(redaction), body), tool=result.record.tool)
    return redaction.value


def _reply(gate: Settings, reply: Template | Function, result: Result, body: str, context: Any) -> Any:
    """What the reply makes of a body that has no secrets. Raises Mismatch and ScanError."""

    def clean(path: FieldPath, value: Any) -> Any:
        """A value of the call is scanned under its own path, since names give secrets away and `allow` goes by them."""
        if SENSITIVE in gate.skip:
            return value
        names = [*path.root.split("."), *names_of(path.steps)]
        for name in reversed(names):
            value = {name: value}
        return get(redact(value, gate.secrets, tool=result.record.tool).value, *names)

    value = parsed(result, body)
    call = call_of(result.record, context) if reply.takes_call else None
    if isinstance(reply, Template):
        return reply.render(value, call, clean)
    if call:
        call = replace(call, arguments=clean(read_path("call.arguments"), call.arguments))
        if is_plain(context):  # Any other is the application's own object, which cannot be copied.
            call = replace(call, context=clean(read_path("call.context"), context))
    final = _run(gate, reply, result, value, call, is_rule=False)
    if final is None:
        raise Mismatch(f"the {reply.label} gave nothing, or needs a field that is missing")
    return final


def _typed(gate: Settings, value: Any, output_type: Any) -> Any:
    """A body or a reply as an instance of the output type or, without one, as text. Raises Mismatch."""
    if type(value) is output_type:
        return value
    # The Runner would print any other object as a Python repr.
    text = value if isinstance(value, str) else to_json(value)
    try:
        return text if output_type is None else fit(text if is_json(text) else to_json(text), output_type)
    except Mismatch:
        if SCHEMA_MISMATCH in gate.skip:
            return text
        raise
