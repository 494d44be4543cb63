"""Take the wrappers off a tool's output, and say whether what is inside failed or is cut off."""

import dataclasses
import re
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from workbench.rules import contracts
from workbench.rules.jsontext import encodable, opens_as_json, parse, to_json
from workbench.rules.markers import marker
from workbench.rules.reasons import INVALID_JSON, TOOL_FAILED
from workbench.rules.reprs import rebuild

Inside = tuple[str, str, bool, str | None, str]
"""Shape, body, whether the body is prose, fault and evidence."""

_MAX_WRAPPERS = 12
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_BLOCKS = (*_TEXT_BLOCKS, "image", "input_image", "audio", "file", "input_file", "resource", "resource_link")
_BLOCK_KEYS = {"type", "text", "annotations", "meta", "_meta", "cache_control", "citations"}
_MEDIA_KEYS = {"data", "image_url", "file_id", "file_url", "file_data", "resource", "uri", "source"}
_MCP_KEYS = {"content", "isError", "is_error", "structuredContent", "structured_content", "meta", "_meta"}
_MCP_KEYS |= {"resultType", "result_type"}
_MCP_REPR = re.compile(r"CallToolResult\(|(?:meta=(?:None|\{.{0,2000}?\}) )?content=\[(?:\w+Content\(|\])")

# A template's `{name}`, RTF or TeX, and a printed NumPy array only look like the start of JSON.
_LOOKALIKE = re.compile(r"\s*+(?:\{(?:\\[a-z]{2}|[^\W\d][\w.]*\})|\[\[++ *+-?[\d.]++ ++-?\d)")
_FENCE = re.compile(r"\s*```(?:json)?\r?\n(?=\{)")


def as_text(output: Any) -> tuple[str, str]:
    """The shape of an object that is not a str, and its text: JSON where it has a JSON form."""
    if output is None:
        return "empty", ""
    if isinstance(output, bytes | bytearray):
        return "bytes", output.decode(errors="backslashreplace")
    if isinstance(output, BaseModel):
        return "pydantic", to_json(output)
    if dataclasses.is_dataclass(output):
        return "dataclass", to_json(output)
    if isinstance(output, dict):
        return "dict", to_json(output)
    if isinstance(output, list | tuple | set | frozenset):
        return "list", to_json(output)
    if isinstance(output, int | float):
        return "number", to_json(output)
    return "object", encodable(str(output))


def unwrap(text: str, path: str = "$", depth: int = 0) -> Inside:
    """What `text` holds, through MCP blocks, `CallToolResult`s, reprs and JSON inside JSON."""
    try:
        value = parse(text)
    except ValueError as error:
        return _not_json(text, error, path, depth)
    if type(value) is dict and "type" not in value and "content" not in value:
        fault, evidence = _judge(value, path, depth)
        return "json", text, False, fault, evidence
    if depth < _MAX_WRAPPERS:
        if isinstance(value, str):
            _, body, prose, fault, evidence = unwrap(value, path, depth + 1)
            return ("json", text, False, fault, evidence) if prose else ("json in json", body, False, fault, evidence)
        if inside := _mcp(value, text, path, depth + 1):
            return inside
    return "json", text, False, *_judge(value, path, depth)


def _not_json(text: str, error: ValueError, path: str, depth: int) -> Inside:
    where = "" if path == "$" else f"{path} "
    if text.startswith("\ufeff"):
        return unwrap(text.lstrip("\ufeff"), path, depth)
    if not text or text.isspace():
        return "empty", text, False, INVALID_JSON, f"{where}is empty"
    as_json = opens_as_json(text) and not _LOOKALIKE.match(text)
    if (as_json or _MCP_REPR.match(text)) and depth < _MAX_WRAPPERS:
        with suppress(ValueError):
            shape, *rest = unwrap(to_json(rebuild(text.strip())), path, depth + 1)
            return "repr" if shape == "json" else shape, *rest  # type: ignore[return-value]
        return "broken json", text, False, INVALID_JSON, where + (_why(error) if as_json else "is a cut-off repr")
    if (fence := _FENCE.match(text)) and depth < _MAX_WRAPPERS:
        inner, _, after = text[fence.end() :].partition("\n```")
        if not after.strip():  # It stays prose, since whoever gets it gets the fence too.
            return "text", text, True, *unwrap(inner, path, depth + 1)[3:]
    evidence = marker(text)
    return "text", text, True, TOOL_FAILED if evidence else None, evidence and where + evidence


def _why(error: ValueError) -> str:
    """The parser's complaint in our words: its own can quote a key."""
    message = str(error)
    place = message[message.rfind(" at line ") :] if " at line " in message else ""
    for start, words in [
        ("EOF", "is cut off"),
        ("trailing characters", "has text after its JSON"),
        ("Detected duplicate", "repeats a key"),
        ("recursion limit", "is nested too deeply"),
    ]:
        if message.startswith(start):
            return words + place
    return "is not valid JSON" + place


def _judge(value: Any, path: str, depth: int) -> tuple[str | None, str]:
    """The fault and evidence of a parsed document."""
    if type(value) is list and len(value) == 1 and type(value[0]) is dict and contracts.bare(value[0]):
        value, path = value[0], f"{path}[0]"
    if type(value) is not dict:
        return None, ""
    breach, enclosed = contracts.inspect(value)
    if breach:
        return TOOL_FAILED, path + breach
    if enclosed and depth < _MAX_WRAPPERS:
        for key in enclosed:
            inner = value[key]
            if isinstance(inner, str):
                fault, evidence = (None, "") if inner.isspace() else unwrap(inner, f"{path}.{key}", depth + 1)[3:]
            elif inside := _mcp(inner, "", f"{path}.{key}", depth + 1):
                fault, evidence = inside[3:]
            else:
                fault, evidence = _judge(inner, f"{path}.{key}", depth + 1) if type(inner) is dict else (None, "")
            if fault:
                return fault, evidence
    return None, ""


def _is_block(value: Any) -> bool:
    if type(value) is not dict or value.get("type") not in _BLOCKS:
        return False
    if value["type"] in _TEXT_BLOCKS:
        return isinstance(value.get("text"), str) and value.keys() <= _BLOCK_KEYS
    return not _MEDIA_KEYS.isdisjoint(value)


def _mcp(value: Any, text: str, path: str, depth: int) -> Inside | None:
    """What a content block, a list of them or a whole `CallToolResult` holds. None for any other value."""
    whole = type(value) is dict and type(value.get("content")) is list and value.keys() <= _MCP_KEYS
    blocks = value["content"] if whole else value if type(value) is list else [value]
    if not (blocks or (whole and len(value) > 1)) or not all(map(_is_block, blocks)):
        return None
    inner = f"{path}.content" if whole else path
    parts = [
        unwrap(block["text"], f"{inner}.text" if block is value else f"{inner}[{index}].text", depth)
        for index, block in enumerate(blocks)
        if block["type"] in _TEXT_BLOCKS
    ]
    if whole and (structured := value.get("structuredContent") or value.get("structured_content")):
        extra = [unwrap(to_json(structured), f"{path}.structuredContent", depth)]
    else:
        extra = []
    faults = [part[3:] for wanted in (TOOL_FAILED, INVALID_JSON) for part in parts + extra if part[3] == wanted]
    if whole and (evidence := contracts.inspect(value)[0]):
        faults.insert(0, (TOOL_FAILED, path + evidence))
    fault, evidence = faults[0] if faults else (None, "")
    parts = parts or extra
    if not parts or len(parts) < len(blocks):  # Images and files have no other form than their blocks.
        return "mcp", text, False, fault, evidence
    if any(part[2] for part in parts) or len(parts) == 1:
        return "mcp", "\n".join(part[1] for part in parts), any(part[2] for part in parts), fault, evidence
    return "mcp", f"[{', '.join(part[1] for part in parts)}]", False, fault, evidence
