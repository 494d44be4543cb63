"""The one diagnosis that captures, findings and the `Gate` share."""

import hashlib
from collections.abc import Sequence
from typing import Any

import jiter

from workbench.errors import ScanError
from workbench.rules.jsontext import MAX_DEPTH, MAX_SIZE, encodable, to_json
from workbench.rules.markers import mentions_timeout
from workbench.rules.reasons import DUPLICATE, INVALID_JSON, TOOL_FAILED
from workbench.rules.redaction import Redaction, Secrets, mask, redact, suspects
from workbench.rules.result import Result
from workbench.rules.unwrap import as_text, unwrap

Leaks = dict[Result, Redaction[str] | None]
"""The results that hold a secret, each with its redacted text, or None where the scan failed."""

OVERSIZE = "oversize"
STOPPED_REPEAT = "This call was not run: the same call was already made in this conversation. Do not repeat it."
"""What the model is told in place of a tool's output."""
_BATCH = 1000
_SETTLED = {str, int, bool, type(None)}


def examine(result: Result) -> None:
    """Fill in a result's shape, text, body, fault, evidence and key. This is the only time that it is parsed."""
    output, shape = result.output, ""
    if isinstance(output, str):
        text = output
    else:
        try:
            shape, text = as_text(output)
        except (ValueError, RecursionError) as error:
            if isinstance(error, RecursionError) or "Circular" in str(error) or "depth" in str(error):
                return _refuse(result, OVERSIZE, f"is nested more than {MAX_DEPTH} levels deep, or contains itself")
            result.text = result.body = encodable(str(output))
            return _refuse(result, "object", "has no JSON form")
    if len(text) > MAX_SIZE:
        return _refuse(result, OVERSIZE, f"is larger than {MAX_SIZE // 2**20} MB")
    inner, body, result.prose, fault, evidence = unwrap(text)
    if fault or result.prose:  # Text that parsed has been encoded already.
        if evidence.startswith("is nested too deeply"):
            return _refuse(result, OVERSIZE, f"is nested more than {MAX_DEPTH} levels deep")
        if (safe := encodable(text)) != text:
            text, body = safe, encodable(body)
        if text == STOPPED_REPEAT:
            fault, evidence = DUPLICATE, "a gate stopped this repeat before it ran"
    if result.error and fault != TOOL_FAILED:
        fault, evidence = TOOL_FAILED, "is flagged as an error"
    if fault == TOOL_FAILED and not result.uncertain:
        result.uncertain = mentions_timeout(body)
    result.shape = shape if shape and inner != "mcp" else inner
    result.text, result.body, result.fault, result.evidence = text, body, fault, evidence
    result.key = call_key(result) or f"{result.qualified}\0\0{digest(body, 32)}"
    return None


def _refuse(result: Result, shape: str, evidence: str) -> None:
    result.shape, result.fault, result.evidence = shape, INVALID_JSON, evidence
    result.key = call_key(result)


def call_key(result: Result) -> str:
    """What a call shares with its repeats, whatever the key order and spacing. Empty if the arguments are unknown."""
    tool, arguments = result.qualified, result.arguments
    if arguments is None:
        return ""
    try:
        text = arguments if isinstance(arguments, str) else to_json(arguments)
        return f"{tool}\0{_canonical(jiter.from_json(text.encode() or b'{}'))}"
    except (ValueError, RecursionError):
        return f"{tool}\0{arguments!r}"


def _canonical(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: item if type(item) in _SETTLED else _canonical(item) for key, item in sorted(value.items())}
    if kind is list:
        return [_canonical(item) for item in value]
    return int(value) if kind is float and value.is_integer() else value


def digest(text: str, length: int = 16) -> str:
    """A short hash. One that is shown must be taken of masked text, or it would confirm a guessed password."""
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:length]


def flagged(texts: Sequence[str], secrets: Secrets) -> list[int]:
    """The indexes of the texts that may hold a secret."""
    starts = range(0, len(texts), _BATCH)
    return [start + index for start in starts for index in sorted(suspects(texts[start : start + _BATCH], secrets))]


def find_leaks(results: Sequence[Result], secrets: Secrets) -> Leaks:
    leaks: Leaks = {}
    if len(results) > 1:  # For just one, the batch scan has nothing to save.
        results = [results[index] for index in flagged([result.text for result in results], secrets)]
    for result in results:
        try:
            redaction = redact(result.text, secrets, tool=result.tool)
        except ScanError:
            leaks[result] = None
        else:
            if redaction.changes:
                leaks[result] = redaction
    return leaks


def leak_evidence(redaction: Redaction[str] | None) -> str:
    if redaction is None:
        return "could not be scanned for secrets"
    first, more = redaction.changes[0], len(redaction.changes) - 1
    return f"{first.path} holds a secret ({first.kind})" + (f", and {more} more" if more else "")


def raw_secrets(text: str, secrets: Secrets) -> list[str]:
    """The raw secrets in a text, to be masked wherever else they turn up."""
    try:
        return [change.secret for change in redact(text, secrets).changes]
    except ScanError:
        return []


def secrets_in(result: Result, secrets: Secrets) -> list[str]:
    return [*raw_secrets(arguments_text(result), secrets), *raw_secrets(result.text, secrets)]


def shown_hash(result: Result, secrets: Secrets, text: str | None = None) -> str:
    """The hash by which logs and errors name a result, or a `text` made from it: that of what a table would show."""
    secrets = secrets.changed(allow=None)
    known = raw_secrets(arguments_text(result), secrets)
    return digest(mask(result.text if text is None else text, secrets, known))


def arguments_text(result: Result) -> str:
    if result.arguments is None or isinstance(result.arguments, str):
        return result.arguments or ""
    try:
        return to_json(result.arguments)
    except (ValueError, RecursionError):
        return "(arguments that have no JSON form)"
