"""Take the wrappers off a tool's output, and say whether what is inside failed or is cut off."""

from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel

from workbench.rules import contracts
from workbench.rules.jsontext import attributes, encodable, parse, to_json
from workbench.rules.markers import exit_status, marker
from workbench.rules.reasons import INVALID_JSON, TOOL_FAILED, Objection, gravest
from workbench.rules.reprs import rebuild
from workbench.rules.vocabulary import read_patterns, read_vocabulary

_MAX_WRAPPERS = 16
_WORDS = read_vocabulary("unwrap")
_NAMES = {name: frozenset(words) for name, words in _WORDS["names"].items()}
_OPENS_AS = read_patterns(_WORDS, "opens_as")


class Unwrapped(NamedTuple):
    """What a text holds."""

    shape: str
    body: str
    """What is inside any wrappers: JSON text, unless it is `prose`."""
    fault: Objection | None = None
    """That it failed or is cut off."""
    prose: bool = False


def as_text(output: Any) -> tuple[str, str]:
    """The shape of an object that is not a str, and its text: JSON where it has a JSON form."""
    match output:
        case dict():
            shape = "dict"
        case BaseModel():
            shape = "pydantic"
        case _ if attributes(output) is not None:
            shape = "dataclass"
        case list() | tuple() | set() | frozenset():
            shape = "list"
        case int() | float():
            shape = "number"
        case None:
            return "empty", ""
        case bytes() | bytearray():
            return "bytes", output.decode(errors="backslashreplace")
        case _:
            return "object", encodable(str(output))
    return shape, to_json(output)


def unwrap(text: str, path: str = "$", depth: int = 0) -> Unwrapped:
    """What `text` holds, through content blocks, `CallToolResult`s, reprs and JSON inside JSON."""
    text = text.lstrip("\ufeff")
    try:
        value = parse(text)
    except ValueError as error:
        return _not_json(text, str(error), path, depth)
    return _parsed(value, text, path, depth)


def _not_json(text: str, complaint: str, path: str, depth: int) -> Unwrapped:
    where = "" if path == "$" else f"{path} "
    if not text or text.isspace():
        return Unwrapped("empty", text, Objection(INVALID_JSON, f"{where}is empty"))
    structured = _OPENS_AS["data"].match(text) and not _OPENS_AS["lookalike"].match(text)
    if structured:
        with suppress(ValueError, RecursionError):
            body = to_json(rebuild(text.strip()))
            inner = _parsed(parse(body), body, path, depth)
            return inner._replace(shape="repr") if inner.shape == "json" else inner
    if evidence := marker(text):
        return Unwrapped("text", text, Objection(TOOL_FAILED, where + evidence), prose=True)
    if structured:
        return Unwrapped("broken json", text, Objection(INVALID_JSON, where + _reworded(complaint)))
    # Fenced JSON is checked but stays prose, since whoever gets it gets the fence too.
    fenced = _OPENS_AS["fence"].match(text)
    return Unwrapped("text", text, fenced and unwrap(fenced[1], path, depth).fault, prose=True)


def _reworded(complaint: str) -> str:
    """The parser's complaint in our words: its own can quote a key."""
    _, at, place = complaint.rpartition(" at line ")
    words: str = _WORDS["complaints"].get(" ".join(complaint.split()[:2]), "is not valid JSON")
    return words + at + place if at else words


def _parsed(value: Any, text: str, path: str, depth: int) -> Unwrapped:
    if depth > _MAX_WRAPPERS:
        return Unwrapped("json", text)
    depth += 1
    fault = None
    match value:
        case _ if _is_block(value):
            return _blocks({path: value}, text, depth)
        case dict() if value.keys() <= _NAMES["result_keys"] and _are_blocks(value.get("content")):
            return _call_result(value, text, path, depth)
        case dict():
            fault = _envelope_fault(value, path, depth)
        case [_, *_] if _are_blocks(value):
            return _blocks({f"{path}[{index}]": block for index, block in enumerate(value)}, text, depth)
        case [dict(only)] if contracts.is_bare(only):
            fault = _envelope_fault(only, f"{path}[0]", depth)
        case str():
            inner = unwrap(value, path, depth)
            if not inner.prose:
                return inner._replace(shape="json in json")
            fault = inner.fault
    return Unwrapped("json", text, fault)


def _envelope_fault(value: dict[str, Any], path: str, depth: int) -> Objection | None:
    evidence, holders = contracts.inspect(value)
    if evidence:
        return Objection(TOOL_FAILED, path + evidence)
    for key in holders:
        if fault := _parsed(value[key], "", f"{path}.{key}", depth).fault:
            return fault
    return None


def _are_blocks(value: Any) -> bool:
    return type(value) is list and all(map(_is_block, value))


def _is_block(value: Any) -> bool:
    if type(value) is not dict:
        return False
    kind = value.get("type")
    if type(kind) is not str:
        return len(value) == 1 and type(value.get("functionResponse")) is dict
    if kind in _NAMES["text_types"]:
        return type(value.get("text")) is str and value.keys() <= _NAMES["text_keys"]
    return kind in _NAMES["media_types"] and not _NAMES["media_keys"].isdisjoint(value)


def _call_result(value: dict[str, Any], text: str, path: str, depth: int) -> Unwrapped:
    structured = value.get("structuredContent") or value.get("structured_content")
    if structured and not value["content"]:
        inner = unwrap(to_json(structured), f"{path}.structuredContent", depth)
    else:
        inner = _parsed(value["content"], text, f"{path}.content", depth)
    # Its flag and its structured content are fields such as any envelope has.
    outer = _envelope_fault(value | {"content": None}, path, depth)
    return inner._replace(shape="mcp", fault=gravest([outer, inner.fault]))


def _blocks(blocks: dict[str, Any], text: str, depth: int) -> Unwrapped:
    """What the blocks at these paths hold together."""
    parts = []
    flags = []
    for path, block in blocks.items():
        if "type" not in block:
            response = to_json(block["functionResponse"].get("response"))
            parts.append(unwrap(response, f"{path}.functionResponse.response", depth))
        elif block["type"] in _NAMES["text_types"]:
            parts.append(unwrap(block["text"], f"{path}.text", depth))
        if any(map(block.get, _NAMES["flags"])):
            flags.append(Objection(TOOL_FAILED, f"{path} is flagged as an error"))
    bodies = [part.body for part in parts]
    # Some servers flag whatever a command wrote to stderr, though it succeeded.
    if flags and len(parts) > 1 and exit_status(bodies[-1]) == 0:
        flags.clear()
    fault = gravest(flags + [part.fault for part in parts])
    if len(parts) < len(blocks):  # Images and files have no other form than their blocks.
        return Unwrapped("mcp", text, fault)
    prose = any(part.prose for part in parts)
    body = "\n".join(bodies) if prose or len(parts) == 1 else f"[{', '.join(bodies)}]"
    return Unwrapped("mcp", body, fault, prose)
