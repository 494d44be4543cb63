"""Values that are named by the head of their column: CSV, Markdown, HTML, aligned text, SQL and JSON rows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from workbench.rules.redaction.syntax import QUOTE, Value, read

# Letters, and digits only as in `line2`: with more it is the value in a table of names and values.
_TITLE = rf"{QUOTE}?[^\W\d](?:[^\W\d]|[./-]| (?=[^\W\d])| ?\(\w{{1,12}}\)){{0,40}}+\d?{QUOTE}?"
_IS_TITLE = re.compile(rf"\s*(?:{_TITLE}|{QUOTE})?\s*")
_STRING = r"""'[^'\n]{0,512}'|\\{0,15}"[^"\n]{0,512}\""""
_LINE = r"([^\r\n]+)(?:\r?\n)?"
_GROUP = rf"\s*+,?\s*+[(\[]((?:{_STRING}|\w++(?:\(\))?|[^()\[\]])++)[)\]]"


class _Layout(NamedTuple):
    divider: re.Pattern[str]
    head: re.Pattern[str]
    """From the end of a column's name to the first row. Its group holds the later names."""
    row: re.Pattern[str]
    cell: re.Pattern[str]
    firm: bool


def _layout(divider: str, head_end: str, row: str, *, firm: bool) -> _Layout:
    head = rf"{QUOTE}?((?:(?:{divider}){_TITLE}){{0,40}}){head_end}"
    cell = rf"(?:^|{divider})[ ]*+((?:{_STRING})?(?:(?!{divider}).)*+)"
    return _Layout(re.compile(divider), re.compile(head, re.I), re.compile(row, re.S), re.compile(cell, re.S), firm)


_LAYOUTS = [
    _layout(r" {0,80}+[|│] {0,80}+", r"[ |│]{0,80}\r?\n[-+:| ─┼├┤]{3,400}\r?\n", _LINE, firm=True),
    _layout(r",\s{0,9}", r"\s{0,9}\)\s{0,40}values", _GROUP, firm=True),
    _layout(r", ?", rf"\],\s{{0,40}}(?:{QUOTE}\w+{QUOTE}: ?\[)?", _GROUP, firm=False),
    _layout(
        r"</t[hd]>\s{0,40}<t[hd]\b[^<>]{0,80}>",
        r"</th>\s{0,40}</tr>",
        r"(?:\s|</?t(?:head|body|r)\b[^<>]{0,80}>){0,200}<td\b[^<>]{0,80}>(.{0,4000}?)</tr>",
        firm=True,
    ),
    _layout(",", r"\r?\n", _LINE, firm=True),
    *(_layout(divider, r" {0,80}\r?\n", _LINE, firm=False) for divider in ("[,;] ?", "\t", " {2,80}+")),
]


def column(text: str, start: int, end: int, done: dict[object, int]) -> Iterator[tuple[Value, bool]]:
    """The cells below the name at `start:end`, and whether the layout leaves no doubt.

    `done` keeps how far each column has been read, so that a text of many heads is still read once.
    """
    for number, layout in enumerate(_LAYOUTS):
        if not (head := layout.head.match(text, end)):
            continue
        lead = text[max(0, start - 400) : start]
        titles = layout.divider.split(lead.rpartition("\n")[2] if layout.row.pattern == _LINE else lead)
        # The head's row may start anywhere in a line, such as after the key of the JSON string that holds it.
        index = next((n for n, title in enumerate(reversed(titles)) if not _IS_TITLE.fullmatch(title)), len(titles) - 1)
        at, width = head.end(), index + 1 + len(layout.divider.findall(head[1]))
        if not (head[1] or "".join(titles[-index - 1 : -1]).strip()) or at < done.get((number, index), 0):
            continue
        while (row := layout.row.match(text, at)) and len(cells := list(layout.cell.finditer(row[1]))) >= width:
            at = done[number, index] = row.end()
            yield read(text, *(row.start(1) + edge for edge in cells[index].span(1))), layout.firm
        if at > head.end():
            return
