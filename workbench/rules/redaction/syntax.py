"""The ways in which a text pairs a name with a value."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from workbench.rules.redaction.names import is_metadata
from workbench.rules.redaction.values import CJK, one_of


class Sure(Enum):
    """How surely a piece of syntax gives a name its value."""

    FIRM = "an assignment"
    LOOSE = "a sentence, or mere neighbourhood"
    FAINT = "a sentence with other words in between"


QUOTE = r"""(?:\\{0,255}+["'`＂＇])"""
_PAIRS = dict(zip("\"'`＂＇“‘「『«", "\"'`＂＇”’」』»", strict=True))
_OPEN = re.compile(
    rf"""(?:Secret\w*\(|[bfru@N])?(?:{QUOTE}{{2}}(?={QUOTE}\w))?(?<!\\)(\\*+)([{"".join(_PAIRS)}])|<!\[CDATA\["""
)
_CLOSERS = {opener: re.compile(rf'(?<!\\)(\\*+)([{closer}"\'])') for opener, closer in _PAIRS.items()}
_AFTER_STRING = re.compile(r"""\s{0,40}(?:[}\]]|[,:]\s{0,40}(?:[\d{\[-]|\\*["']|true|false|null)|$)""")
_NEXT_STRING = re.compile(r"""[\s}\]]{0,40}[,:][\s{\[]{0,40}["']""")
_AFTER_VALUE = re.compile(r"[\s,;:)}\]/>]|$")
# Punctuation ends a value without quotes only where something else plainly starts, since passwords hold it too.
_BARE = re.compile(
    rf"""(?:[^\s\x00-\x1f"'`\\&;,<“”‘’«»{CJK})]++|\)(?![\]"])
    |["'`](?=[A-Za-z0-9])(?<![(\[=].)|\\++(?!["'\s]|$)|<(?![/!]|\w+[ ]?/?>)
    |[&;,](?![\w.\[\] -]{{1,40}}=|[\s"'\\{{]|\w+:|$))++""",
    re.VERBOSE,
)
_CONTENT = re.compile(r'[^<>"\n]+(?=</)')
_LINE = re.compile(rf"""(?:(?!{QUOTE}(?![\w/+=])(?<!=.)(?!, ?\w+=))[^\r\n])*""")

_NAME_END = rf"(?P<closed>{QUOTE})?(?:[\])*”’」】]{{1,2}}|__)?"
_ASIDE = (
    r"(?: ?[(（\[][^\n()（）\[\]]{1,40}[)）\]]"
    r"| (?:for|of|to|on|für|von|des?|du|pour|para|del|d[oa]|per|di|voor|dla|для|от|d['’]\w+)(?: [^\s:=]{1,40}){0,4}?)"
)
_ASSIGNS = r"(?:: ?[a-z]\w*(?:\[\w+\])? =|[:?]=|:-|=>|->|={1,3}|[:：＝])"
_VERBS = one_of("""is was are has have been now set reset changed updated rotated generated to as remains
    ist lautet est es é è era är er jest будет это""")
_COPULA = (
    rf"(?:(?: {_VERBS}\b){{1,5}}(?: for [^\s:]{{1,40}}:| ?[:：]?)|['’]s | [–—-] "
    rf"| ?(?:[{CJK}]{{0,5}}?[是为為成はがをも는은가이를을]了?|如下)[:：、]?| ?[:：])"
)
# Words that stand between a name and its value in one notation or another, and name no field of their own.
_WRAPPER = r"(?:\w{0,9}value|val|str(?:ing)?|text|type|new|old|null|some|optional|code|span|s:\d+|\d{1,4}(?=\)))\b"
_GLUE = (
    rf"(?:{QUOTE}?{_WRAPPER}|{QUOTE}(?!\w)|,(?= ?{QUOTE})|\s{{1,40}}+(?={_WRAPPER}|<)|</|->|\.{{2,80}}+|!!"
    rf"|[ \t]{{1,80}}+|[:;=<>()\[\]{{|*→⇒】─-╿]){{1,32}}+(?<![</])(?!{QUOTE}?[\w-]{{1,80}}+{QUOTE}? ?(?::|=[^=\s\"']))"
)
# Digits, both cases and a sign in one word make a password in any language.
_STRONG = rf"(?-i:(?={QUOTE}?(?=[!-~]{{0,32}}\d)(?=[!-~]{{0,32}}[A-Z])[\w-]{{1,32}}[!#$%^&*@](?![\w-]+\.\w)))"
_JOINS = [
    (Sure.FIRM, rf"{_NAME_END}:[ \t]*[|>][-+]?\r?\n[ \t]+"),
    (Sure.FIRM, rf"{_NAME_END}[ \t]*+{_ASSIGNS}(?:\*\*(?= ))?[ \t　]*+"),
    (Sure.FIRM, rf"{QUOTE}\s{{0,80}}:\s{{0,80}}(?={QUOTE})|{QUOTE}\r?\n\r?\n"),
    (Sure.LOOSE, rf"\((?={QUOTE})|,(?=[^\s,]+(?:[\r\n]|\Z))|{QUOTE} \{{[^{{}}]{{0,200}}?\b(?:default|value) *= "),
    (Sure.LOOSE, r"(?:\*\*)?[:：]?(?:\*\*)?[ \t]*\r?\n\s{0,80}(?:- |```\w*\n)?(?![\w.-]{1,80} ?[:=(])"),
    (Sure.LOOSE, r"[:：]?(?:\s{0,40}</?\w+[^<>]{0,80}>){1,4}[:：]?\s{0,40}"),
    (Sure.LOOSE, rf"{_NAME_END}{_ASIDE}?{_COPULA}[ 　]?(?:\*\*)?"),
    (Sure.LOOSE, rf"{_NAME_END}[ \t]*+(?:[|│][ \t]*+|(?<=[ \t{CJK}]))(?:\*\*)?"),
    (Sure.FAINT, rf"(?P<between>(?: [^\W\d]{{1,16}}){{1,3}}?){_ASIDE}?{_COPULA} ?(?![^\W\d]+\s)"),
    (Sure.FAINT, _GLUE),
    (Sure.FAINT, rf"(?P<between>(?:[^\W\d]|[ ,:：'’]){{1,60}}?)(?<![A-Za-z_]){_STRONG}"),
    # The rest of a quoted name, and the input that a validation error repeats.
    (Sure.FAINT, rf"(?P<between>[^\"'\n:=,.]{{1,32}}+)(?P<closed>{QUOTE}) ?[:=]>? ?"),
    (Sure.FAINT, rf"(?:{QUOTE},?[\])]|\n  )[^{{}}\n]{{0,200}}?\binput(?:_value)?{QUOTE}?[:=] ?"),
]
_COMPILED_JOINS = [(sure, re.compile(pattern, re.IGNORECASE)) for sure, pattern in _JOINS]
_ELEMENT = re.compile(rf"(?:{QUOTE}|\s)?[^<>\n]{{0,120}}>\s{{0,80}}+(?=<!\[|[^<]{{1,320}}</|[^\s<@]{{8}})")
_NAME_PART = re.compile(r"\A[\w.-]+")
_TAG_START = re.compile(r"""(?:<(?:\w+:)?|<\w+ (?:name|key)=\\*["'＂])\Z""")
_KEYWORD = re.compile(r"--[\w.-]+ [^\s-]|[A-Z_]+ \\?'")
_VALUE_FIRST = re.compile(r"(?: [ai]s (?:your|the)|(?<=['\"]) for) (?:\w+ ){0,2}\Z")
_ARGUMENT = re.compile(rf"{QUOTE}, ?(?=b?{QUOTE})")
_LABELS = r"(?:name|key|field|type|id|header|param|variable|label|property|\b[kn])"
_LABEL = re.compile(rf"{_LABELS}{QUOTE}? ?[:=>] ?{QUOTE}?(?:[\w/:]*|[^\x00-\x7f]+ )\Z", re.IGNORECASE)
_AFTER_LABELLED = tuple("\\\"'＂＇,; \r\n<")
_VALUE_KEY = re.compile(rf"\b(?:\w*value|val|content(?==)|v){QUOTE}? ?[:=] ?", re.IGNORECASE)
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
        if text[start - 1 : start] == ">" and (content := _CONTENT.match(text, start, limit)):
            return Value(start, content.end(), True, content.end())
        end = start + len(_trimmed(bare[0])) if (bare := _BARE.match(text, start, limit)) else start
        return Value(start, end, False, end)
    start = opened.end()
    if not opened[2]:
        end = text.find("]]>", start, limit)
        return Value(start, limit if end < 0 else end, True, limit if end < 0 else end + 3)
    depth, closer, cut = len(opened[1]), _PAIRS[opened[2]], limit
    for quote in _CLOSERS[opened[2]].finditer(text, start, limit):
        slashes = len(quote[1])
        if quote[2] != closer:
            # If the string around this one ends here, this one was cut off.
            if not slashes and _AFTER_STRING.match(text, quote.end()):
                cut = min(cut, quote.start())
                if _NEXT_STRING.match(text, quote.end()):
                    break
        elif slashes <= depth or ((slashes - depth) % (2 * depth + 2) == 0 and _AFTER_VALUE.match(text, quote.end())):
            end = quote.start(2) - min(slashes, depth)
            if (end <= cut and text.find("\n", start, end) < 0) or _AFTER_VALUE.match(text, quote.end()):
                return Value(start, end, True, quote.end())
            break
    end = start + len(text[start:cut].partition("\n")[0].rstrip("\\\r"))
    return Value(start, end, True, end)


def _trimmed(value: str) -> str:
    """The value without the full stop or the closing brackets of what surrounds it."""
    for _ in range(8):
        opener = {")": "(", "]": "[", "}": "{", ">": "<"}.get(value[-1:])
        if not (value.count(opener) < value.count(value[-1]) if opener else value.endswith(tuple(".,;:|"))):
            break
        value = value[:-1]
    return value


def line_end(text: str, start: int, limit: int) -> int:
    """Where a header's value ends: with its line, or with the string that holds it."""
    return line.end() if (line := _LINE.match(text, start, limit)) else start


def value_starts(text: str, start: int, end: int) -> Iterator[tuple[int, Sure]]:
    """Each place where the value of the name at `start:end` may begin, and how surely."""
    # A name in another script is found by its last part alone.
    lead = _NAME_PART.sub("", text[max(0, start - 64) : start][::-1], 1)[::-1]
    if lead.endswith("</"):
        return
    if text.startswith(_AFTER_LABELLED, end) and _LABEL.search(lead):
        left = max(0, start - 200)
        left = max([left, *(edge.end() - 1 for edge in _RECORD_EDGE.finditer(text, left, start))])
        right = edge.start() if (edge := _RECORD_EDGE.search(text, end, end + 200)) else end + 200
        key = _VALUE_KEY.search(text, end, right) or _VALUE_KEY.search(text, left, start)
        # A value that comes first must end before the name, or it is just the string that holds the name.
        if key and (key.start() >= end or read(text, key.end(), end).after < start):
            yield key.end(), Sure.FIRM
    if _TAG_START.search(lead) and (tag := _ELEMENT.match(text, end)):
        yield tag.end(), Sure.FIRM
    if (comma := _ARGUMENT.match(text, end)) and (re.search(rf"[(\[]\s*b?{QUOTE}\Z", lead) or text[start] == "-"):
        yield comma.end(), Sure.LOOSE
    # A flag's value, or a quoted one after a keyword as in SQL, is as sure as an assignment.
    if _KEYWORD.match(text, start, end + 3):
        yield end + 1, Sure.FIRM
    tried: set[int] = set()
    for sure, pattern in _COMPILED_JOINS:
        if not (join := pattern.match(text, end)) or is_metadata(join.groupdict().get("between", "")):
            continue
        # Several joins may lead to one place, and the first is the surest.
        if join.end() not in tried and (join.groupdict().get("closed") or not _closes(text, join.end())):
            tried.add(join.end())
            yield join.end(), sure
    if (link := _VALUE_FIRST.search(lead)) and not is_metadata(text[end : end + 8]):
        stop = start - len(link[0])
        yield stop - len(re.split(r'\s|[:=>]\\*"', text[max(0, stop - 256) : stop])[-1]), Sure.FAINT


def _closes(text: str, at: int) -> bool:
    """Whether a quote here ends the string that the name is in, rather than opens a value."""
    return bool((quote := _OPEN.match(text, at)) and quote[2] and _AFTER_STRING.match(text, quote.end()))


def members(text: str, at: int) -> Iterator[tuple[str, Value]]:
    """Each plain value in the list or object that opens at `at`, with its key. An empty one marks the end."""
    depth, key = 0, ""
    while (step := _MEMBER.match(text, at)) and at < len(text):
        at, depth = step.end(), depth + bool(step["open"]) - bool(step["close"])
        if not depth:
            break
        if step.lastgroup:
            continue
        if _OPEN.match(text, at):
            value = read(text, at, len(text))
        elif bare := _BARE_MEMBER.match(text, at):
            value = Value(at, bare.end(), False, bare.end())
        else:
            break
        at = value.after
        if text.startswith((":", " :", "="), at):
            key = text[value.start : value.end]
        else:
            yield key, value
    yield "", Value(at, at, False, at)
