"""Where a secret lies in JSON or in a Python repr, and how to take it out without breaking either."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from workbench.rules.redaction.escapes import decoded, literal
from workbench.rules.redaction.spans import MARKER, Span, in_marker

Path = tuple[str | int, ...]

_STARTS_STRUCTURED = re.compile(r"""\s*(?:[\[{("]|\w+\()""")
_STRING = r""""(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?"""
_TOKEN = re.compile(rf"""{_STRING}|[^\s"'\[\]{{}}(),:=]++|\S""", re.DOTALL)
# A whole list or object of up to four levels.
_CONTAINER = re.compile(rf"""[\[{{(](?:[^"'\[\]{{}}()]++|{_STRING}|""" * 4 + "(?!)" + r")*+[\]})]" * 4, re.DOTALL)
_IS_KEY = re.compile(r"\s*[:=]")
_NUMBER = re.compile(r"-?\d[\d.eE+-]*")
_MAX_PATH = 256


class Edit(NamedTuple):
    span: Span
    path: Path
    new: str = MARKER


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=str, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def place(text: str, spans: Sequence[Span], root: Path = ()) -> list[Edit]:
    """An edit for each span, given in order. In valid JSON a span is cut to the values that it touches."""
    valid = _is_json(text)
    if not valid and not _STARTS_STRUCTURED.match(text):
        return [Edit(span, root) for span in spans if not in_marker(text, span.start, span.end)]
    edits: list[Edit] = []
    path: list[str | int] = []
    index = end = 0
    while token := _TOKEN.search(text, end):
        (start, end), first, touching = token.span(), token[0][0], []
        while index < len(spans) and spans[index].start < end:
            touching.append(spans[index])
            if valid and spans[index].end > end:
                break
            index += 1
        is_key = bool(path) and first not in "[]{}(),:=" and bool(_IS_KEY.match(text, end))
        if is_key:
            path[-1] = MARKER if touching or (edits and edits[-1].span.end > start) else token[0].strip("\"'")
        if touching:
            edits += _edits(token, touching, (*root, *path[:_MAX_PATH]), valid)
        if index == len(spans):
            break
        if first in "[{(" and (clean := _CONTAINER.match(text, start, spans[index].start)):
            end = clean.end()
        elif first in "[{(":
            path.append("" if first == "{" else 0)
        elif path and first in "]})":
            path.pop()
        elif path and first == "," and isinstance(path[-1], int):
            path[-1] += 1
    edits += [] if valid else [Edit(span, root) for span in spans[index:]]
    return [edit for edit in edits if not in_marker(text, edit.span.start, edit.span.end)]


def _edits(token: re.Match[str], spans: list[Span], path: Path, valid: bool) -> Iterator[Edit]:
    (start, end), first = token.span(), token[0][0]
    if first not in "\"'":
        if valid and first not in "[]{},:":
            yield Edit(spans[0]._replace(start=start, end=end), path, f'"{MARKER}"')
        elif not valid:
            whole = spans[0][:2] == (start, end) and _NUMBER.fullmatch(token[0])
            yield from (Edit(span, path, f'"{MARKER}"' if whole else MARKER) for span in spans)
        return
    start, end = start + 1, end - (len(token[0]) > 1 and token[0].endswith(first))
    if not valid and (spans[0].start < start or spans[-1].end > end):
        yield from (Edit(span, path) for span in spans)
        return
    inside = literal(token.string[start:end])
    inner = [
        span._replace(start=left, end=right)
        for span in spans
        for left, right in [inside.reach(max(span.start, start) - start, min(span.end, end) - start)]
        if left < right
    ]
    nested = inner and inner[0][:2] != (0, len(inside.text)) and _STARTS_STRUCTURED.match(inside.text)
    for span, deeper, new in place(inside.text, inner, path) if nested else (Edit(span, path) for span in inner):
        left, right = inside.origin(span.start, span.end)
        escaped = new.replace("\\", "\\\\").replace(first, "\\" + first)
        yield Edit(span._replace(start=start + left, end=start + right), deeper, escaped)


def spell(path: Path) -> str:
    """The path as `$.items[2].url`."""
    return "$" + "".join(_step(step) for step in path if step != "")


@lru_cache(maxsize=1024)
def _step(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    key = decoded(step).encode(errors="replace").decode()
    return f".{key}" if key == MARKER or re.fullmatch(r"[\w-]+", key) else f"[{json.dumps(key, ensure_ascii=False)}]"


def is_allowed(path: Path, allowed: Sequence[str]) -> bool:
    """Whether the path is at or below one of these field names or paths."""
    for entry in allowed:
        if entry == "$" or entry.startswith(("$.", "$[")):
            if re.match(re.escape(entry).replace(r"\[\*\]", r"\[\d+\]") + r"(?:$|[.\[])", spell(path)):
                return True
        elif any(isinstance(step, str) and decoded(step) == entry for step in path):
            return True
    return False
