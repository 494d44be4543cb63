"""The ways in which a text pairs a name with a value."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from workbench.rules.redaction.values import CJK

QUOTE = r"""(?:\\*+["'`＂＇])"""
_PAIRS = dict(zip("\"'`＂＇“‘「『«", "\"'`＂＇”’」』»", strict=True))
_OPEN = re.compile(rf"""(?:[A-Za-z]{{0,12}}\(|[bfru@N])?(?<!\\)(\\*+)([{"".join(_PAIRS)}])|<!\[CDATA\[""")
_CLOSERS = {opener: re.compile(rf'(?<!\\)(\\*+)([{closer}"])') for opener, closer in _PAIRS.items()}
_AFTER_STRING = re.compile(r"""\s{0,40}(?:[}\]]|[,:]\s{0,40}(?:[\d{\[-]|\\*["']|true|false|null)|$)""")
_AFTER_VALUE = re.compile(r"[\s,;:)}\]/>]|$")
# Punctuation ends a value without quotes only where something else plainly starts, since passwords hold it too.
_BARE = re.compile(
    rf"""(?:[^\s\x00-\x1f"'`\\&;,<“”‘’«»{CJK}]++|["'`](?=[A-Za-z0-9])(?<![(\[=].)|\\++(?!["'\s]|$)|<(?![/!]|\w+[ ]?/?>)
    |[&;,](?![\w.\[\] -]{{1,40}}=|[\s"'\\{{]|\w+:|$))++""",
    re.VERBOSE,
)
_LINE = re.compile(rf"""(?:(?!{QUOTE}(?![\w/+=])(?<!=.)(?!, ?\w+=))[^\r\n])*""")

_NAME_END = rf"(?P<closed>{QUOTE})?(?:[\])*”’」】]{{1,2}}|__)?"
_ASIDE = (
    r"(?: ?[(（\[][^\n()（）\[\]]{1,40}[)）\]]"
    r"| (?:for|of|to|on|für|von|des?|du|pour|para|del|d[oa]|per|di|voor|dla|для|от|d['’]\w+)(?: [^\s:=]{1,40}){0,4}?)"
)
_VERBS = """is was are has have been now set reset changed updated rotated to as remains ist lautet est es é è era är er
    jest to будет это api""".split()
_COPULA = (
    rf"(?:(?: (?:{'|'.join(_VERBS)})\b){{1,5}} ?[:：]?| [–—-] "
    rf"| ?(?:[{CJK}]{{0,5}}?[是为為成はがをも는은가이를을]|如下)[:：、]?| ?[:：])"
)
_JOINS = [
    (firm, re.compile(pattern, re.IGNORECASE))
    for firm, pattern in [
        (True, rf"{_NAME_END}:[ \t]*[|>][-+]?\r?\n[ \t]+"),
        (True, rf"{_NAME_END}[ \t]*+(?:: ?[a-z]\w*(?:\[\w+\])? =|[:?]=|=>|->|={{1,3}}|[:：＝])(?:\*\*(?= ))?[ \t　]*+"),
        (True, rf"{QUOTE}\s{{0,80}}:\s{{0,80}}(?={QUOTE})|{QUOTE}\r?\n\r?\n"),
        (False, r"(?:\*\*)?[:：]?(?:\*\*)?[ \t]*\r?\n\s{0,80}(?:- |```\w*\n)?(?![\w-]+ ?[:=])"),
        (False, r"[:：]?(?:\s{0,40}</?\w+[^<>]{0,80}>){1,4}[:：]?\s{0,40}"),
        (False, rf"{_NAME_END}{_ASIDE}?{_COPULA}[ 　]?(?:\*\*)?"),
        (False, rf"{_NAME_END}[ \t]*+(?:[|│][ \t]*+|(?<=[ \t{CJK}]))(?:\*\*)?"),
    ]
]
_ELEMENT = re.compile(rf"(?:{QUOTE}|\s)?[^<>\n]{{0,120}}>\s{{0,80}}")
_ARGUMENT = re.compile(rf"{QUOTE}, ?(?=b?{QUOTE})")
_LABEL = re.compile(
    rf"(?:name|key|field|type|id|header|param|variable|label|property|\b[kn]){QUOTE}? ?[:=>] ?{QUOTE}?[\w/:]*$", re.I
)
_VALUE_KEY = re.compile(rf"\b(?:\w*value|val|content|v){QUOTE}? ?[:=] ?", re.IGNORECASE)
_RECORD_EDGE = re.compile(r"[{}]|<[\w/]|\n\s{0,40}- |\n\n|\), ")
_MEMBER = re.compile(r"[\s,]*+(?:(?P<open>[\[{(])|(?P<close>[\]})])|(?P<colon>[:=]))?")
_BARE_MEMBER = re.compile(r"""[^\s,:=\[\]{}()"'\\]+""")


class Value(NamedTuple):
    start: int
    end: int
    quoted: bool
    after: int
    """Where the text goes on, past any closing quote."""


def read(text: str, start: int, limit: int) -> Value:
    """The value that begins at `start`, with or without quotes, looking no further than `limit`."""
    if not (opened := _OPEN.match(text, start, limit)):
        end = start + len(_trimmed(bare[0])) if (bare := _BARE.match(text, start, limit)) else start
        return Value(start, end, False, end)
    start = opened.end()
    if not opened[2]:
        end = text.find("]]>", start, limit)
        return Value(start, limit if end < 0 else end, True, limit if end < 0 else end + 3)
    depth, closer = len(opened[1]), _PAIRS[opened[2]]
    for quote in _CLOSERS[opened[2]].finditer(text, start, limit):
        slashes = len(quote[1])
        if quote[2] != closer:
            # The string around this one ends here, so this one was cut off.
            if not slashes and _AFTER_STRING.match(text, quote.end()):
                limit = quote.start()
                break
        elif slashes <= depth or ((slashes - depth) % (2 * depth + 2) == 0 and _AFTER_VALUE.match(text, quote.end())):
            end = quote.start(2) - min(slashes, depth)
            if text.find("\n", start, end) < 0 or _AFTER_VALUE.match(text, quote.end()):
                return Value(start, end, True, quote.end())
            break
    end = text.find("\n", start, limit)
    end = start + len(text[start : limit if end < 0 else end].rstrip("\\\r"))
    return Value(start, end, True, end)


def _trimmed(value: str) -> str:
    """The value without the full stop or the closing brackets of what surrounds it."""
    for _ in range(8):
        opener = {")": "(", "]": "[", "}": "{", ">": "<"}.get(value[-1:])
        if not (value.count(opener) < value.count(value[-1]) if opener else value.endswith((".", ",", ";", "|"))):
            break
        value = value[:-1]
    return value


def line_end(text: str, start: int, limit: int) -> int:
    """Where a header's value ends: with its line, or with the string that holds it."""
    return (line := _LINE.match(text, start, limit)) and line.end() or start


def value_starts(text: str, start: int, end: int) -> Iterator[tuple[int, bool]]:
    """Each place where the value of the name at `start:end` may begin, and whether the syntax leaves no doubt."""
    lead = text[max(0, start - 48) : start]
    if _LABEL.search(lead):
        left = max(
            [0, start - 200, *(edge.end() - 1 for edge in _RECORD_EDGE.finditer(text, max(0, start - 200), start))]
        )
        right = edge.start() if (edge := _RECORD_EDGE.search(text, end, end + 200)) else end + 200
        if key := _VALUE_KEY.search(text, end, right) or _VALUE_KEY.search(text, left, start):
            yield key.end(), True
    if re.search(r"""<(?:\w+:)?$|<\w+ (?:name|key)=\\*["']$""", lead) and (tag := _ELEMENT.match(text, end)):
        yield tag.end(), True
    if (comma := _ARGUMENT.match(text, end)) and re.search(rf"[(\[,] ?b?{QUOTE}$", lead):
        yield comma.end(), False
    # A flag's value, or a quoted one after a keyword as in SQL, is as sure as an assignment.
    if text.startswith(" ", end) and (text.startswith("--", start) or text.startswith(("'", "\\'"), end + 1)):
        yield end + 1, text[start] == "-" != text[end + 1 : end + 2] or text[start:end].isupper()
    for firm, pattern in _JOINS:
        # After an open name, a quote that is followed by more structure closes the string that the name is in.
        if (join := pattern.match(text, end)) and (join.groupdict().get("closed") or not _closes(text, join.end())):
            yield join.end(), firm


def _closes(text: str, at: int) -> bool:
    return bool((quote := _OPEN.match(text, at)) and quote[2] and _AFTER_STRING.match(text, quote.end()))


def members(text: str, at: int) -> Iterator[tuple[str, Value]]:
    """Each plain value in the list or object that opens at `at`, with the key that it stands under."""
    depth, key = 0, ""
    while (step := _MEMBER.match(text, at)) and at < len(text):
        at, depth = step.end(), depth + bool(step["open"]) - bool(step["close"])
        if not depth:
            return
        if step.lastgroup:
            continue
        if _OPEN.match(text, at):
            value = read(text, at, len(text))
        elif bare := _BARE_MEMBER.match(text, at):
            value = Value(at, bare.end(), False, bare.end())
        else:
            return
        at = value.after
        if text.startswith((":", " :", "="), at):
            key = text[value.start : value.end]
        else:
            yield key, value
