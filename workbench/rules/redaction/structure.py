"""Where a secret lies in JSON or in a Python repr, and how to take it out without breaking either."""

import codecs
import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from workbench.rules.redaction.escapes import Reading, decoded
from workbench.rules.redaction.patterns import PATTERNS
from workbench.rules.redaction.stretches import MARKER, Stretch, in_marker

_MAX_STEPS = 256


class Edit(NamedTuple):
    stretch: Stretch
    path: str = ""
    """Such as `.items[2].url`."""
    new: str = MARKER


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The text after these edits, given in order."""
    parts, done = [], 0
    for stretch, _, new in edits:
        parts += [text[done : stretch.start], new]
        done = stretch.end
    return "".join(parts) + text[done:]


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=str, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def locate(text: str, stretches: list[Stretch]) -> list[Edit]:
    """An edit for each stretch, given in order. In valid JSON a stretch is cut to the values that it touches."""
    valid = _is_json(text)
    edits = _edits(text, stretches, valid) if valid or PATTERNS.starts_structured.match(text) else map(Edit, stretches)
    return [edit for edit in edits if not in_marker(text, edit.stretch.start, edit.stretch.end)]


def _edits(text: str, stretches: list[Stretch], valid: bool) -> Iterator[Edit]:
    for token, touching, path in _touched(text, stretches):
        start, end = token.span(token.lastgroup or 0)
        covered = touching[0].start, touching[-1].end
        if token["body"] and (valid or (start <= covered[0] and covered[1] <= end)):
            yield from _in_string(token, touching, path)
        elif token["word"] and (valid or (covered == (start, end) and token[0].isdigit())):
            # A number becomes a string.
            yield Edit(touching[0].moved(start, end), path, f'"{MARKER}"')
        elif not valid:
            yield from (Edit(stretch, path) for stretch in touching if stretch.end <= token.end())


def _touched(text: str, stretches: list[Stretch]) -> Iterator[tuple[re.Match[str], list[Stretch], str]]:
    """Each token of the text that stretches touch, with those stretches and its path."""
    steps: list[str | int] = []
    index = end = 0
    while index < len(stretches):
        token = PATTERNS.syntax_token.search(text, end)
        sign, end = token[0], token.end()
        touching = stretches[index : bisect_left(stretches, (end,))]
        if steps and token.lastgroup and PATTERNS.key_end.match(text, end):
            steps[-1] = MARKER if touching else sign.strip("\"'")
        if touching:
            yield token, touching, "".join(map(step_of, steps[:_MAX_STEPS]))
            index += sum(stretch.end <= end for stretch in touching)
        if sign in ("[", "{", "("):
            steps.append("" if sign == "{" else 0)
        elif sign in ("]", "}", ")"):
            del steps[-1:]
        if steps and index < len(stretches) and sign in ("[", "{", "(", ","):
            commas = sign.count(",")
            # Items without a secret are passed over whole.
            while item := PATTERNS.whole_item.match(text, end, stretches[index].start):
                end = item.end()
                commas += 1
            if isinstance(steps[-1], int):
                steps[-1] += commas


def _in_string(token: re.Match[str], stretches: list[Stretch], path: str) -> Iterator[Edit]:
    """The edits inside a string, which may hold a document of its own."""
    body, quote, offset = token["body"], token["quote"], token.start("body")
    inside = Reading(body).undo("\\", "{literal_escape}", lambda escapes: codecs.decode(escapes[0], "unicode_escape"))
    inner = []
    for stretch in stretches:
        start, end = inside.reach(max(stretch.start - offset, 0), min(stretch.end - offset, len(body)))
        if start < end:
            inner.append(stretch.moved(start, end))
    nested = inner and inner[0][:2] != (0, len(inside.text)) and PATTERNS.starts_structured.match(inside.text)
    for stretch, deeper, new in locate(inside.text, inner) if nested else map(Edit, inner):
        start, end = inside.origin(stretch.start, stretch.end)
        escaped = new.replace("\\", "\\\\").replace(quote, "\\" + quote)
        yield Edit(stretch.moved(offset + start, offset + end), path + deeper, escaped)


def step_of(step: str | int) -> str:
    """An index or a key as part of a path."""
    if isinstance(step, int):
        return f"[{step}]"
    key = decoded(step).encode(errors="replace").decode()
    if PATTERNS.simple_key.fullmatch(key):
        return f".{key}"
    return key and f"[{json.dumps(key, ensure_ascii=False)}]"


def is_allowed(path: str, entry: str) -> bool:
    """Whether the path leads to or below the one in the entry, or through a field of that name."""
    # The `$.` may be left out, and any key may be in brackets.
    wanted = re.sub(r"^(?![$[])", ".", entry).removeprefix("$")
    wanted = re.sub(r'\["([^"]*)"\]', lambda key: step_of(key[1]), wanted)
    from_root = re.escape(wanted).replace(r"\[\*\]", r"\[\d+\]")
    return bool(re.match(rf"(?:{from_root}|{PATTERNS.path_step.pattern}*{re.escape(step_of(entry))})(?:$|[.\[])", path))
