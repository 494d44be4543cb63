"""Where a secret lies in JSON or in a Python repr, and how to take it out without breaking either."""

import codecs
import json
import re
from bisect import bisect_left
from collections.abc import Iterator

from workbench.rules.redaction.escapes import Reading, decoded
from workbench.rules.redaction.patterns import PATTERNS
from workbench.rules.redaction.stretches import MARKER, Stretch, in_marker

_MAX_STEPS = 256


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=str, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def locate(text: str, stretches: list[Stretch]) -> list[Stretch]:
    """The stretches, given in order, with their paths. In valid JSON they are cut to the values that they touch."""
    valid = _is_json(text)
    if not valid and not PATTERNS.starts_structured.match(text):
        return stretches
    located: list[Stretch] = []
    for token, touching, path in _touched(text, stretches):
        start, end = token.span(token.lastgroup or 0)
        first = touching[0]
        last = touching[-1]
        if token["body"] and (valid or (start <= first.start and last.end <= end)):
            located += _in_string(token, touching, path)
        elif token["word"] and (valid or (first[:2] == (start, end) and token[0].isdigit())):
            # A number becomes a string.
            located.append(first._replace(start=start, end=end, path=path, new=f'"{MARKER}"'))
        elif not valid:
            located += [stretch._replace(path=path) for stretch in touching if stretch.end <= token.end()]
    return located


def _touched(text: str, stretches: list[Stretch]) -> Iterator[tuple[re.Match[str], list[Stretch], str]]:
    """Each token of the text that stretches touch, with those stretches and its path."""
    steps: list[str | int] = []
    index = end = 0
    while index < len(stretches):
        # An item without a secret is passed over as one token, which ends with its comma.
        token = PATTERNS.whole_item.match(text, end, stretches[index].start) or PATTERNS.syntax_token.search(text, end)
        sign = token[0]
        end = token.end()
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
        elif steps and isinstance(steps[-1], int) and sign.endswith(","):
            steps[-1] += 1


def _in_string(token: re.Match[str], stretches: list[Stretch], path: str) -> Iterator[Stretch]:
    """The parts of the stretches that lie in a string, which may hold a document of its own."""
    body = token["body"]
    quote = token["quote"]
    offset = token.start("body")
    inside = Reading(body).undo("\\", "{literal_escape}", lambda escapes: codecs.decode(escapes[0], "unicode_escape"))
    inner = []
    for stretch in stretches:
        start, end = inside.reach(max(stretch.start - offset, 0), min(stretch.end - offset, len(body)))
        if start < end and not in_marker(inside.text, start, end):
            inner.append(stretch._replace(start=start, end=end))
    if inner and inner[0][:2] != (0, len(inside.text)) and PATTERNS.starts_structured.match(inside.text):
        inner = locate(inside.text, inner)
    for start, end, kind, hint, deeper, new in inner:
        start, end = inside.origin(start, end)
        escaped = new.replace("\\", "\\\\").replace(quote, "\\" + quote)
        yield Stretch(offset + start, offset + end, kind, hint, path + deeper, escaped)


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
