"""What one record's output is, and whether it failed. Captures, findings and gates all rely on this."""

import hashlib
from typing import Any, NamedTuple

import jiter

from workbench.rules.jsontext import MAX_DEPTH, MAX_SIZE, encodable, to_json
from workbench.rules.reasons import DUPLICATE, INVALID_JSON, TOOL_FAILED
from workbench.rules.record import Record
from workbench.rules.unwrap import as_text, unwrap

OVERSIZE = "oversize"
STOPPED_REPEAT = "This call was not run: the same call was already made in this conversation."
"""How the text begins that the model gets in place of a tool's output."""
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep, or contains itself"
_SCALARS = {str, int, bool, type(None)}


class Diagnosis(NamedTuple):
    shape: str
    text: str
    """The whole output as text: itself, or the JSON of an object."""
    body: str
    """What is inside any wrappers: JSON text, unless `prose`."""
    prose: bool
    fault: str | None
    """`tool_failed`, `invalid_json`, or `duplicate` for a call that a gate stopped."""
    evidence: str
    key: str
    """The same for every repeat of this call."""

    def __repr__(self) -> str:
        return f"<Diagnosis: {self.shape}>"


def diagnose(record: Record) -> Diagnosis:
    """The diagnosis of a record. This is the only time that its output is parsed."""
    outer_shape = ""
    text = record.output
    if not isinstance(text, str):
        try:
            outer_shape, text = as_text(record.output)
        except (ValueError, RecursionError) as error:
            if isinstance(error, RecursionError) or "Circular" in str(error) or "depth" in str(error):
                return _unusable(record, OVERSIZE, _TOO_DEEP)
            return _unusable(record, "object", "has no JSON form", encodable(str(record.output)))
    if len(text) > MAX_SIZE:
        return _unusable(record, OVERSIZE, f"is larger than {MAX_SIZE // 2**20} MB")
    shape, body, objection, prose = unwrap(text)
    fault, evidence = objection or (None, "")
    if fault or prose:  # Text that parsed as JSON is known to be encodable.
        if evidence.startswith("is nested too deeply"):
            return _unusable(record, OVERSIZE, _TOO_DEEP)
        text = encodable(text)
        body = encodable(body)
        if text.startswith(STOPPED_REPEAT):
            fault = DUPLICATE
            evidence = "a gate stopped this repeat before it ran"
    if record.error and fault not in (TOOL_FAILED, DUPLICATE):
        fault = TOOL_FAILED
        evidence = "is flagged as an error"
    if outer_shape and shape != "mcp":
        shape = outer_shape
    # Where the arguments are unknown, the whole output stands in for them.
    key = call_key(record) or f"{record.qualified}\0\0{digest(body, 32)}"
    return Diagnosis(shape, text, body, prose, fault, evidence, key)


def _unusable(record: Record, shape: str, evidence: str, text: str = "") -> Diagnosis:
    return Diagnosis(shape, text, text, False, INVALID_JSON, evidence, call_key(record))


def arguments_text(record: Record) -> str:
    """A call's arguments as JSON text, which is empty if they are unknown."""
    if record.arguments is None:
        return ""
    if isinstance(record.arguments, str):
        return encodable(record.arguments)
    try:
        return to_json(record.arguments)
    except (ValueError, RecursionError):
        return encodable(repr(record.arguments))


def call_key(record: Record) -> str:
    """What a call shares with its repeats, whatever the key order and spacing. Empty if the arguments are unknown."""
    if record.arguments is None:
        return ""
    text = arguments_text(record) or "{}"
    try:
        return f"{record.qualified}\0{_canonical(jiter.from_json(text.encode()))}"
    except ValueError:
        return f"{record.qualified}\0{text}"


def _canonical(value: Any) -> Any:
    """`value` with its keys in order, and 2.0 as 2."""
    if type(value) in _SCALARS:
        return value
    if type(value) is dict:
        return {key: _canonical(item) for key, item in sorted(value.items())}
    if type(value) is list:
        return [_canonical(item) for item in value]
    return int(value) if value.is_integer() else value


def digest(text: str, length: int = 16) -> str:
    """A short hash. One that is shown must be taken of masked text, or it would confirm a guessed password."""
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:length]
