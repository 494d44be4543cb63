"""Read one chat message, by the dialects in messages.toml."""

from typing import Any, NamedTuple

from workbench.captures.readers.dialects import Dialects, elements
from workbench.captures.readers.fields import ABSENT, Fields, flagged, json_in, list_in, mapping, name_in
from workbench.captures.readers.times import seconds
from workbench.captures.readers.usage import billed_text, seconds_in, tokens_in
from workbench.rules.record import Record, namespace_of
from workbench.rules.vocabulary import read_vocabulary

USER = "user"
MODEL = "model"
TOOL = "tool"
SYSTEM = "system"
CALL = "call"
OUTPUT = "output"
MESSAGE_KEYS = read_vocabulary("../captures/readers/messages")
INHERITED = frozenset(MESSAGE_KEYS["inherited"])

_DIALECTS = Dialects(MESSAGE_KEYS)


class MessagePart(NamedTuple):
    """What every dialect is read into: the start of a message, some of its words, a CALL, or an OUTPUT."""

    role: str
    words: str = ""
    """What it is to the model, as text."""
    id: str | None = None
    """A call's id. At the start of the model's message, the id of its response."""
    record: Any = None
    """The Record of an output, or that of a call, whose output is ABSENT. Its tool is empty if none is named."""
    tokens: int | None = None
    seconds: float | None = None


def outputs(parts: list[MessagePart]) -> list[MessagePart]:
    return [part for part in parts if part.role == OUTPUT]


def find_message(record: Fields, depth: int = 3) -> Fields:
    """A record's fields. They have a `role` if it is a message or wraps one, and then include that message's."""
    fields = _DIALECTS.read(record)
    role = fields.pop("role", None) or fields.get("direction") or fields.get("item")
    # A call that holds its own output is a flat record.
    if "messages" in record or (fields.get("part") == CALL and "own_output" in fields):
        return fields
    if role:
        fields["role"] = USER if fields.get("source") == USER and role == MODEL else role
        return fields
    for key in MESSAGE_KEYS["wrappers"]:
        if depth and key in record:
            inner = mapping(json_in(record[key]) if key == "message_data" else record[key])
            # LangChain's wrappers keep the type outside, or name the class in their id.
            kind = (list_in(record.get("id")) or [record.get("type")])[-1]
            found = find_message({"type": kind} | inner, depth - 1)
            if "role" in found:
                return {name: fields[name] for name in INHERITED.intersection(fields)} | found
    return fields


def parts_in(value: Any, setting: Fields, depth: int = 6) -> list[MessagePart]:
    """What the messages in a request or a response say."""
    parts = []
    for element in elements(value) if depth else ():
        record = mapping(element)
        message = find_message(record)
        if "role" in message:
            parts += read_message(message, setting)
        else:
            for inner in filter(None, [list_in(element), *map(record.get, MESSAGE_KEYS["lists"])]):
                parts += parts_in(inner, setting, depth - 1)
    return parts


def read_message(message: Fields, setting: Fields) -> list[MessagePart]:
    """What a message says. `setting` has its line, and the inherited fields of the records around it."""
    role = message["role"]
    parts = _read_parts(message.get("content"), role, setting)
    # Words beside an output start no run.
    if role in (TOOL, USER) and outputs(parts):
        return outputs(parts)
    if role == TOOL:
        return _output(message, setting)
    calls = []
    for call in map(_DIALECTS.read, filter(None, map(mapping, elements(json_in(message.get("calls")))))):
        calls.append(_call(call, setting))
        if "output" in call:
            calls += _output(call, setting)
    if calls:
        # LangChain may repeat them inside the content.
        parts = [part for part in parts if part.role != CALL] + calls
    elif message.get("part") in (CALL, "invocation"):
        parts = _read_part(message, role, setting)
    if role != MODEL:
        return [MessagePart(role), *parts]
    start = MessagePart(role, "", name_in(message.get("response")), None, tokens_in(message), seconds_in(message))
    return [start, *parts, *_read_parts(message.get("after"), role, setting, TOOL)]


def _read_parts(content: Any, role: str, setting: Fields, default: str | None = None) -> list[MessagePart]:
    """`default` is the kind of a part that states none."""
    parts = []
    for element in elements(content):
        if isinstance(element, str):
            parts.append(MessagePart(role, element))
        else:
            parts += _read_part({"part": default} | _DIALECTS.read(mapping(element)), role, setting)
    return parts


def _read_part(part: Fields, role: str, setting: Fields) -> list[MessagePart]:
    match None if part.get("hidden") else part["part"]:
        case "text":
            return [MessagePart(role, billed_text(part.get("words")))]
        case "user" | "model" as speaker:
            return [MessagePart(speaker, billed_text(part.get("words")))]
        case "call":
            return [_call(part, setting)]
        case "tool":
            return _output(part, setting)
        case "invocation":
            part.setdefault("name", str(part.get("typed_name")).removeprefix("tool-"))
            return [MessagePart(MODEL, id=f"step {part.get('step')}"), _call(part, setting), *_output(part, setting)]
    return []


def _call(call: Fields, setting: Fields) -> MessagePart:
    tool = name_in(call.get("name")) or ""
    arguments = call.get("arguments")
    id = name_in(call.get("id"))
    if "aside" in call:
        arguments = {key: value for key, value in mapping(arguments).items() if key != call["aside"]}
    namespace = namespace_of(tool, name_in(call.get("namespace")))
    record = Record(tool, ABSENT, arguments, call_id=id, line=setting["line"], namespace=namespace)
    return MessagePart(CALL, tool + billed_text(arguments), id, record)


def _output(part: Fields, setting: Fields) -> list[MessagePart]:
    if "output" not in part and "blank" not in part:
        return []
    stored = part.get("output", part.get("blank"))
    output = part["unwrapped"] if "unwrapped" in part else original(stored)
    if isinstance(output, str) and not output:
        output = part.get("failure", "")
    record = Record(
        name_in(part.get("name")) or "",
        output,
        call_id=name_in([*list_in(part.get("ids")), part.get("id")][0]),
        agent=name_in(setting.get("agent")),
        timestamp=seconds(setting.get("time")),
        line=setting["line"],
        error="failed" in part or flagged(part.get("error")),
        rebuilt=output is not stored,
    )
    return [MessagePart(OUTPUT, billed_text(output), record.call_id, record)]


def original(parts: Any) -> Any:
    """What a tool returned, given the content parts that a history stores for it."""
    if not list_in(parts):
        return parts
    blocks = list(map(mapping, parts))
    if all(block.get("type") in ("input_text", "input_image", "input_file") for block in blocks):
        # The SDK hands the callback one MCP block as a dict and several as a list.
        blocks = [block | {"type": block["type"].removeprefix("input_")} for block in blocks]
        return blocks[0] if len(blocks) == 1 else blocks
    match blocks:
        case [{"type": "text", "text": value} | {"type": "text", "content": value}]:
            return value
        case [{"text": value} | {"json": value} as block] if len(block) == 1:
            return value
    return parts
