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
        divider = regex(layout.divider)
        at = head.end()
        # Where cells are aligned to the right, a row goes on after its cell for as long as the titles do.
        rows = regex(layout.row.replace("TAIL", str(len(head[0]) - 1)))
        lead = text[max(end - 2000, 0) : end].rpartition("\n" if head[0].endswith("\n") else "\0")[2]
        earlier = len(divider.findall(lead))
        later = len(divider.findall(head[1]))
        cell = regex(f"(?s)(?:^|{layout.divider}) *+({{cell_string}}?(?:(?!{layout.divider}).)*+)")
        width = 0
        while at >= done.get((rows, later), 0) and (row := rows.match(text, at)):
            cells = list(cell.finditer(row[1]))
            # The titles may start anywhere in a line, such as after the key of the JSON string that holds them.
            width = width or min(len(cells), earlier + 1 + later)
            if len(cells) < width or width <= max(later, 1):
                break
            at = done[rows, later] = row.end()
            left, right = cells[width - later - 1].span(1)
            if layout.aligned and _ends_before_title(text, start, head.end(), row.start(1), right):
                continue
            yield from secret_at(text, row.start(1) + left, claim.needing(layout.proof), row.start(1) + right)


def _ends_before_title(text: str, title: int, titles_end: int, row: int, right: int) -> bool:
    """Whether a table that is aligned to the right shows that a cell, which ends `right` into its row, was miscounted.

    That happens where only one blank divides two later cells.
    """
    line = PATTERNS.indented_line.search(text, title - 400, title)
    if not line:
        return False
    length = titles_end - 1 - line.start()
    return right <= len(line[0]) and text.startswith(("\n", '"', "'"), row + length)
