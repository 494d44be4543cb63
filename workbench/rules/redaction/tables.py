"""Values that are named by the head of their column: CSV, Markdown, HTML, aligned text, SQL and JSON rows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from workbench.rules.redaction.syntax import QUOTE, Value, read


class _Layout(NamedTuple):
    divider: re.Pattern[str]
    head_end: re.Pattern[str]
    """From the end of a column's name to the first row."""
    row: re.Pattern[str]
    cell: re.Pattern[str]
    firm: bool


_TITLE = rf"{QUOTE}?(?:[^\W\d][\w ./()-]{{0,40}}?)?{QUOTE}?"
_IS_TITLE = re.compile(rf"[ \t]*{_TITLE}[ \t]*")
_STRING = r"""'[^'\n]{0,512}'|\\*"[^"\n]{0,512}\""""
_LINE = r"([^\r\n]+)(?:\r?\n)?"
_GROUP = rf"\s*+,?\s*+[(\[]((?:{_STRING}|\w+\(\)|[^()\[\]])++)[)\]]"


def _layout(divider: str, head_end: str, row: str, *, firm: bool) -> _Layout:
    return _Layout(
        re.compile(divider),
        re.compile(
            rf"{QUOTE}?(?>[ ]*?(?:{divider})\s??[ ]*+(?:{_TITLE})(?=[ ]*?(?:{divider}|{head_end}))){{0,40}}{head_end}",
            re.I,
        ),
        re.compile(row, re.DOTALL),
        re.compile(rf"(?:^|{divider})[ ]*+((?:{_STRING})?(?:(?!{divider}).)*+)", re.DOTALL),
        firm,
    )


_LAYOUTS = [
    _layout(r"[|│]", r" *+\r?\n[-+:| ─┼├┤]{3,400}\r?\n", _LINE, firm=True),
    _layout(",", r"`?\s{0,9}\)\s{0,40}values", _GROUP, firm=True),
    _layout(",", rf"\],\s{{0,40}}(?:{QUOTE}\w+{QUOTE}: ?\[)?", _GROUP, firm=False),
    _layout(
        r"</t[hd]>\s{0,40}<t[hd]\b[^<>]{0,80}>",
        r"</t[hd]>\s{0,40}</tr>",
        r".{0,200}?<td\b[^<>]*>(.{0,4000}?)</tr>",
        firm=False,
    ),
    *(_layout(divider, r" *+\r?\n", _LINE, firm=False) for divider in (",", ";", "\t", "  +")),
]


def column(text: str, start: int, end: int, done: dict[object, int]) -> Iterator[tuple[Value, bool]]:
    """The cells below the name at `start:end`, and whether the layout leaves no doubt.

    `done` keeps how far each column has been read, so that a text of many heads is still read once.
    """
    for layout in _LAYOUTS:
        if not (head := layout.head_end.match(text, end)):
            continue
        *before, own = layout.divider.split(text[max(0, start - 600) : start])
        index = 0
        for title in [own, *reversed(before)][:-1]:
            if not _IS_TITLE.fullmatch(title):
                break
            index += 1
        width = (
            index
            + 1
            + len(
                layout.divider.findall(
                    head[0].partition("\n")[0] if layout.row.pattern == _LINE else head[0].partition("]")[0]
                )
            )
        )
        at = head.end()
        if width < 2 or at < done.get((layout, index), 0):
            continue
        while (row := layout.row.match(text, at)) and len(cells := list(layout.cell.finditer(row[1]))) >= width:
            at = done[layout, index] = row.end()
            left, right = (row.start(1) + edge for edge in cells[index].span(1))
            yield read(text, left, right), layout.firm
