"""Sound results for a candidate that comes without a capture: a receipt, or a document of its `output_type`."""

import json
from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter

from workbench.captures.capture import Capture
from workbench.captures.load import capture_of
from workbench.checklist.playbook import OUTPUTS
from workbench.rules.record import Record
from workbench.rules.schema import Mismatch, fit

_MADE_UP = OUTPUTS["made_up"]


def made_up(tools: Iterable[str | None], output_type: Any) -> Capture:
    """For each tool, one sound document as JSON text, as a dict and as an MCP block."""
    document = _MADE_UP["result"] if output_type is None else _instance(output_type)
    text = json.dumps(document)
    outputs = text, document, {"type": "text", "text": text}
    return capture_of(
        Record(tool or "charge_card", output, _MADE_UP["arguments"], exact=True) for tool in tools for output in outputs
    )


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
