"""Sound results for a candidate that comes without a capture: a receipt, bent to what the candidate declares."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter

from workbench.captures.capture import Capture
from workbench.captures.load import capture_of
from workbench.checklist.playbook import OUTPUTS
from workbench.gate.paths import FieldPath
from workbench.gate.plain import text
from workbench.gate.settings import Terms
from workbench.live.gate import Gate
from workbench.rules.record import Record
from workbench.rules.schema import Mismatch, fit

_MADE_UP = OUTPUTS["made_up"]


def made_up(gate: Gate, output_type: Any) -> Capture:
    """For each tool that the gate names, one sound document as JSON text, as a dict and as an MCP block."""
    records = []
    for tool, terms in (gate.all_terms() or Gate().all_terms()).items():
        call = {"result": _MADE_UP["result"], "call.arguments": _MADE_UP["arguments"]}
        if output_type is not None and not terms.reply:  # With a reply, the type is not the result's.
            call["result"] = _instance(output_type)
        for pattern in _patterns(terms):
            call = _matching(pattern, call)
        document = call["result"]
        for output in (text(document), document, {"type": "text", "text": text(document)}):
            records.append(Record(tool or "charge_card", output, call["call.arguments"], exact=True))
    return capture_of(records)


def _patterns(terms: Terms) -> Iterator[Any]:
    """What a gate's reply, conditions and `expect` ask of a call, as patterns."""
    for path, _ in getattr(terms.reply, "fields", ()):
        yield _pattern_at(path, ...)
    for rule in terms.rules:
        match getattr(rule.function, "parts", None):
            # A limit itself is allowed.
            case [(path, "not_one_of", [allowed, *_]) | (path, "above" | "below", allowed), *_]:
                yield _pattern_at(path, allowed)
            case [(path, "missing", True), *_]:
                yield _pattern_at(path, ...)
    if terms.patterns:
        yield {"result": terms.patterns[0]}


def _pattern_at(path: FieldPath, pattern: Any) -> Any:
    for step in reversed(path.steps):
        items = step + 1 if isinstance(step, int) else 1
        pattern = {step: pattern} if isinstance(step, str) else [pattern] * items
    return {path.root: pattern}


def _matching(pattern: Any, value: Any) -> Any:
    """`value`, changed as far as it takes to match a pattern of `expect`."""
    if isinstance(pattern, dict):
        fields = value if isinstance(value, dict) else {}
        return fields | {key: _matching(inner, fields.get(key)) for key, inner in pattern.items()}
    if isinstance(pattern, list):
        first = value[0] if isinstance(value, list) and value else None
        return [_matching(inner, first) for inner in pattern]
    if isinstance(pattern, str):
        return "*".join(part.replace("*", _MADE_UP["values"]["string"]) for part in pattern.split("[*]"))
    if pattern is list:
        return value if isinstance(value, list) else []
    if pattern is ... and value is not None:
        return value
    return _MADE_UP["values"]["number"] if pattern in (..., float) else pattern


def _instance(output_type: Any) -> Any:
    """A document that fits the type."""
    try:
        schema = (output_type if hasattr(output_type, "is_plain_text") else TypeAdapter(output_type)).json_schema()
        document = _example(schema, schema.get("$defs"), "")
        if "properties" in schema and "additionalProperties" not in schema:
            document = {"ok": True, **document}
        fit(json.dumps(document), output_type)
    except (Mismatch, RecursionError, TypeError):
        raise ValueError("No result could be made up for this output_type. Pass a capture that holds one.") from None
    return document


def _example(schema: Any, definitions: Any, name: str) -> Any:
    """A value that the JSON schema of a field allows, and that does not read as a failure."""
    match schema:
        case {"$ref": reference}:
            return _example(definitions[reference.rpartition("/")[2]], definitions, name)
        case {"enum": [value, *_]} | {"const": value} | {"default": value} | {"minimum": value} | {"maximum": value}:
            return value
        case {"anyOf": options} | {"oneOf": options}:
            return None if {"type": "null"} in options else _example(options[0], definitions, name)
        case {"type": "object"}:
            return {key: _example(field, definitions, key) for key, field in schema.get("properties", {}).items()}
        case {"items": item}:
            return [_example(item, definitions, name)]
    values = _MADE_UP["no_error"] if "err" in name or name.endswith("code") else _MADE_UP["values"]
    return values.get(schema.get("format") or schema.get("type", "string"))
