"""Secrets that the title of their column gives away: CSV, Markdown, HTML, aligned text, pandas, SQL and JSON rows."""

from collections.abc import Iterator

from workbench.rules.redaction.patterns import PATTERNS, regex, table
from workbench.rules.redaction.proof import Claim, secret_at
from workbench.rules.redaction.stretches import Stretch

_LAYOUTS = table("layouts")


def cells_below(text: str, start: int, end: int, claim: Claim, done: dict[object, int]) -> Iterator[Stretch]:
    """The secrets below the title that starts and ends here.

    `done` keeps how far each column has been read, so that a text of many titles is still read once.
    """
    for layout in _LAYOUTS:
        head = layout.regex.match(text, end)
        if not head:
            continue
        at = _rows_above(text, layout.before, end, done) if layout.before else head.end()
        divider = regex(layout.divider)
        lead = text[max(end - 2000, 0) : end].rpartition("\n" if head[0].endswith("\n") else "\0")[2]
        # Where cells are aligned, a row has as many characters before or after its cell as the line of titles has.
        reach = len(lead.rpartition('"')[2]) - 1
        rows = regex(layout.row.replace("LEAD", str(reach)).replace("TAIL", str(len(head[0]) - 1)))
        earlier = len(divider.findall(lead))
        later = len(divider.findall(head[1]))
        cell = regex(f"(?s)(?:^|{layout.divider}) *+({{cell_string}}?(?:(?!{layout.divider}).)*+)")
        width = 0
        while at >= done.get((rows, later), 0) and (row := rows.match(text, at)):
            cells = list(cell.finditer(row[rows.groups]))
            # The titles may start anywhere in a line, such as after the key of the JSON string that holds them.
            width = width or min(len(cells), earlier + 1 + later)
            if len(cells) < width or width <= max(later, 1):
                break
            at = done[rows, later] = row.end()
            begin = row.start(rows.groups)
            left, right = cells[width - later - 1].span(1)
            if layout.aligned and _ends_before_title(text, start, head.end(), begin, right):
                continue
            yield from secret_at(text, begin + left, claim.needing(layout.proof), begin + right)


def _rows_above(text: str, opening: str, title: int, done: dict[object, int]) -> int:
    """Where the rows start that come before their titles. Without any, it is the end of the text."""
    floor = done.get(opening, 0)
    found = regex(opening).search(text, max(floor, text.rfind("\0", floor, title)), title)  # A NUL ends a text.
    done[opening] = found.start() if found else title
    return found.end() if found else len(text)


def _ends_before_title(text: str, title: int, titles_end: int, row: int, right: int) -> bool:
    """Whether a table that is aligned to the right shows that a cell, which ends `right` into its row, was miscounted.

    That happens where only one blank divides two later cells.
    """
    line = PATTERNS.indented_line.search(text, title - 400, title)
    if not line:
        return False
    length = titles_end - 1 - line.start()
    return right <= len(line[0]) and text.startswith(("\n", '"', "'"), row + length)
