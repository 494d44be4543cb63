"""How a `Gate` decides a turn. Live runs and replays both come through `decide`."""

import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.errors import RuleError, ScanError
from workbench.live.memory import Seen
from workbench.rules.diagnose import Leaks, leak_evidence, shown_hash
from workbench.rules.jsontext import parse
from workbench.rules.reasons import (
    ACCEPTED,
    DUPLICATE,
    INVALID_JSON,
    OK,
    PASSED,
    REDACTED,
    REJECTED,
    SCHEMA_MISMATCH,
    SENSITIVE,
    TOOL_FAILED,
)
from workbench.rules.redaction import mask, redact
from workbench.rules.result import Result
from workbench.rules.schema import Mismatch, fit

if TYPE_CHECKING:
    from workbench.live.gate import Gate

Rule = Callable[[Any], str | None]
Objection = tuple[str, str]
"""A reason code and its evidence."""


class Ruling(NamedTuple):
    outcome: str
    reason: str
    position: int
    """Which of the turn's results it is about."""
    evidence: str = ""
    final: Any = None


def decide(gate: "Gate", turn: Sequence[Result], seen: Seen, leaks: Leaks, output_type: Any) -> Ruling:
    """The ruling on a turn of examined results. Their calls are remembered in `seen`, whatever it is."""
    objections = [_screen(gate, result, seen, leaks) for result in turn]
    stoppers = [position for position, result in enumerate(turn) if gate.may_stop(result)]
    if not stoppers or turn[0].handoff:
        return Ruling(PASSED, PASSED, 0)
    for position, objection in enumerate(objections):
        if objection and objection[0] in (TOOL_FAILED, INVALID_JSON):
            return Ruling(REJECTED, objection[0], position, objection[1])
    refusals = []
    for position in stoppers:
        if objection := objections[position]:
            ruling = Ruling(REJECTED, objection[0], position, objection[1])
        else:
            ruling = _finalise(gate, turn[position], position, leaks, output_type)
        if ruling.outcome != REJECTED:
            return ruling
        refusals.append(ruling)
    return refusals[0]


def _screen(gate: "Gate", result: Result, seen: Seen, leaks: Leaks) -> Objection | None:
    """What speaks against a result, whichever tool gave it."""
    once, repeat = result.among(gate.once), (DUPLICATE, "the same call was made earlier in this conversation")
    if result.fault == DUPLICATE or (once and seen.get(result.key) not in (None, result.number)):
        return repeat
    objection = (result.fault, result.evidence) if result.fault and result.fault not in gate.skip else None
    if gate.rules and not objection:
        objection = _apply_rules(gate, result, leaks)
    if once:
        if TOOL_FAILED in (result.fault, objection and objection[0]) and not result.uncertain:
            seen.pop(result.key, None)
        else:
            seen.setdefault(result.key, result.number)
    elif not objection and not result.fault and DUPLICATE not in gate.skip:
        return repeat if seen.setdefault(result.key, result.number) != result.number else None
    return objection


def _apply_rules(gate: "Gate", result: Result, leaks: Leaks) -> Objection | None:
    rules = gate.rules_for(result)
    if not rules or result.fault == INVALID_JSON:
        return None
    # A prose result that cannot end the run as prose is refused anyway, and rules on fields would only trip on it.
    if result.prose and gate.may_stop(result) and not result.among(gate.text_tools):
        return None
    value = result.body if result.prose else parse(result.body)
    for rule in rules:
        try:
            reason = rule(value)
            trouble = "" if reason is None or isinstance(reason, str) else "returned neither a reason code nor None"
        except Exception as error:
            trouble = f"raised {place(error)}"
        if trouble:  # Raised out here, so that the original, which may quote the result, is not chained to it.
            where = f"a result of {result.tool} with hash {shown_hash(result, gate.secrets)}"
            raise RuleError(mask(f"The rule {_name(rule)} {trouble} on {where}.", gate.secrets))
        if reason:
            leak = leaks.get(result)
            code = mask(reason, known=[change.secret for change in leak.changes]) if leak else reason
            return code, f"rule {_name(rule)}"
    return None


def _name(rule: Rule) -> str:
    return getattr(rule, "__name__", None) or repr(rule)


def place(error: BaseException) -> str:
    """An exception's type and the line of the user's own code that it came from, without its message."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return type(error).__name__ + (f" in {own[-1].name}, line {own[-1].lineno}" if own else "")


def safe_body(gate: "Gate", result: Result, leaks: Leaks) -> str | None:
    """The body of a result in `leaks`, without its secrets. None if it could not be scanned."""
    leak = leaks[result]
    if leak is None or result.body == result.text:
        return leak.value if leak else None
    try:
        return redact(result.body, gate.secrets, tool=result.tool).value
    except ScanError:
        return None


def _finalise(gate: "Gate", result: Result, position: int, leaks: Leaks, output_type: Any) -> Ruling:
    if result.prose and not result.among(gate.text_tools) and INVALID_JSON not in gate.skip:
        return Ruling(REJECTED, INVALID_JSON, position, "is prose, and the tool is not in text_tools")
    try:
        final = _typed(gate, result.body, output_type)
    except Mismatch as mismatch:
        return Ruling(REJECTED, SCHEMA_MISMATCH, position, str(mismatch))
    if result not in leaks or SENSITIVE in gate.skip:
        return Ruling(ACCEPTED, OK, position, "", final)
    evidence, body = leak_evidence(leaks[result]), safe_body(gate, result, leaks)
    if body is None or gate.on_secret == "reject":
        return Ruling(REJECTED, SENSITIVE, position, evidence)
    try:
        return Ruling(REDACTED, SENSITIVE, position, evidence, _typed(gate, body, output_type))
    except Mismatch as mismatch:
        return Ruling(REJECTED, SENSITIVE, position, f"{evidence}; once redacted, {mismatch}")


def _typed(gate: "Gate", body: str, output_type: Any) -> Any:
    if output_type is None:
        return body
    try:
        return fit(body, output_type)
    except Mismatch:
        if SCHEMA_MISMATCH in gate.skip:
            return body
        raise
