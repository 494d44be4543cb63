"""Read one span, by the tracers' conventions in conventions.toml."""

import re
from typing import Any

from workbench.captures.readers.census import says_tool
from workbench.captures.readers.dialects import Dialects
from workbench.captures.readers.fields import ABSENT, Fields, flagged, json_in, list_in, mapping, name_in
from workbench.captures.readers.messages import OUTPUT, TOOL, original, parts_in
from workbench.captures.readers.times import seconds
from workbench.rules.record import Record
from workbench.rules.vocabulary import read_vocabulary

AGENT = "agent"
TURN = "turn"
HANDOFF = "handoff"
CHAIN = "chain"
STRANGE = "strange"
"""The kind of a span that says it is a tool's, in a convention that is not known."""

_TABLE = read_vocabulary("../captures/readers/conventions")
_SPAN_KEYS = frozenset(_TABLE["keys"])
# A string or an MCP block that an exporter wrote as JSON. Any other JSON may be the very text that the tool returned.
_WRITTEN_AS_JSON = re.compile(r'"|\[?\{"type": ?"text", ?"text"')
_REDACTED = "__REDACTED__"


class TraceSpan:
    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.id = name_in(fields.get("id")) or self
        self.trace = name_in(fields.get("trace")) or name_in(fields.get("root"))
        self.parent = name_in(fields.get("parent"))
        self.name = name_in(fields.get("name")) or ""
        self.start = seconds(fields.get("start")) or 0
        """Zero if it is not known."""
        self.end = seconds(fields.get("end")) or 0
        self.failed = "failed" in fields or flagged(fields.get("error"))
        self.kind = _kind(fields, self.name)
        self.result: Any = self._result() if self.kind == TOOL else None
        """A tool's Record, whose output is ABSENT if it was not recorded."""

    def _result(self) -> Record:
        fields = self.fields
        stored = fields.get("output", fields.get("wrapped", ABSENT))
        output = _output(fields, stored)
        arguments = _decoded(fields.get("arguments"))
        told = _tool_message(fields.get("got") if output is ABSENT else output) or Record("", output)
        output = told.output
        failed = self.failed or told.error
        if output is ABSENT and failed and arguments is not None and name_in(arguments) != _REDACTED:
            # Content was being recorded, so the tool raised, and its message is all that there is.
            output = name_in(fields.get("failure")) or ""
        return Record(
            name_in(fields.get("tool")) or told.tool or self.name.removeprefix("execute_tool "),
            output,
            arguments,
            call_id=name_in(fields.get("call_id")) or told.call_id,
            line=fields["line"],
            error=failed,
            rebuilt=output is not stored,
        )


def read_span(record: Fields, setting: Fields) -> TraceSpan | None:
    """The span that a record is, or None. `setting` has its line, and what the records around it say."""
    if _SPAN_KEYS.isdisjoint(record):
        return None
    # A table has an empty cell for null.
    own = {key: value for key, value in record.items() if not isinstance(value, str) or value not in ("", "null")}
    attributes = _opened(next(filter(None, map(own.get, _TABLE["attributes"])), None))
    # Langfuse keeps them inside its metadata.
    attributes = _opened(attributes.get("attributes", attributes))
    if _TABLE["encoded"] in attributes:
        attributes = {key: json_in(value) for key, value in attributes.items()}
    fields = _CONVENTIONS.read(own | {"attributes": attributes or None})
    if "span" not in fields:
        return None
    span = TraceSpan(setting | {"usage": None} | fields)
    if span.kind in (None, CHAIN) and says_tool(own | attributes):
        span.kind = STRANGE
    return span


def _kind(fields: Fields, name: str) -> str | None:
    kind: str | None = fields.get("kind")
    tool = name_in(fields.get("tool"))
    if kind not in (None, CHAIN, TOOL):
        return kind
    if "(merged" in f"{tool} {name}":
        return "other"  # Google's ADK adds one span that sums up parallel calls, each of which has its own.
    if not tool and name.lower().startswith("handoff to "):
        return HANDOFF
    if kind == TOOL or name.startswith("execute_tool ") or (tool and not kind):
        return TOOL
    # AWS's log records lose the kind, and only a tool's output is a ToolMessage.
    if "log_record" in fields and not kind and _tool_message(fields.get("output")):
        return TOOL
    return TURN if name == "turn" else kind


def _output(fields: Fields, stored: Any) -> Any:
    if "blocks" in fields:
        return original(json_in(fields["blocks"]))
    if stored is fields.get("wrapped"):
        wrapper = mapping(json_in(stored))
        if wrapper.keys() - {"kwargs"} == {"output"}:
            return wrapper["output"]
    return ABSENT if name_in(stored) == _REDACTED else _decoded(stored)


def _decoded(value: Any) -> Any:
    return json_in(value) if isinstance(value, str) and _WRITTEN_AS_JSON.match(value) else value


def _tool_message(output: Any) -> Any:
    """The Record in an output that is a message, as LangChain's tool spans and some of GenAI's have it. Else None."""
    if isinstance(output, str) and "tool_call" not in output:
        return None
    match parts_in(json_in(output), {"line": None}):
        case [part] if part.role == OUTPUT and part.id:
            return part.record
    return None


def _opened(value: Any) -> Fields:
    """The fields of a value, which may be written as JSON. Lists of attributes and of events are really maps."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        value = json_in(value)
    fields: Fields = {}
    for position, element in enumerate(list_in(value)):
        match mapping(element):
            case {"key": key, "value": wrapped}:
                fields[name_in(key)] = _otlp_value(wrapped)
            case {"name": name, "attributes": attributes}:
                fields[name_in(name)] = attributes
            case _:
                fields[position] = element
    return fields or mapping(value)


def _otlp_value(value: Any) -> Any:
    """OTLP wraps each value in an object whose only key names the type."""
    for kind, inner in mapping(value).items():
        if kind in ("arrayValue", "array_value"):
            return list(map(_otlp_value, list_in(mapping(inner).get("values"))))
        return _opened(inner.get("values")) if isinstance(inner, dict) else inner
    return value or None


_CONVENTIONS = Dialects(_TABLE, _opened)
