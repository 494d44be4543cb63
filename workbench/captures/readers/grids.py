"""Split CSV, TSV, Parquet and DataFrames into rows, with every cell as it was typed."""

import csv
import re
from collections.abc import Iterator
from itertools import count
from typing import IO, Any, NamedTuple

from workbench.captures.readers.fields import Row
from workbench.captures.readers.flat import FlatRecords, safe_names
from workbench.captures.readers.json_rows import MAX_FAULTS
from workbench.errors import CaptureError

# Prose has commas too, but with a space after them.
_ONLY_NAMES = re.compile(r'(?:[\w.$()/#:%",;\t|-]|(?<![,;|]) )*+')
_OPEN_QUOTE = "A quote in this row is not closed or not doubled, so {:,} line(s) were left out. Mend it."
_TOO_WIDE = "The row has more cells than the header. Quote cells that hold separators."


class Header(NamedTuple):
    above: int
    """How many lines of titles and blanks come before it."""
    separator: str
    cells: list[str]


def find_header(head: list[str], flat: FlatRecords) -> Header | None:
    """The first line that names a tool and an output column, or else the widest that holds only names."""
    named = []
    for above, line in enumerate(head):
        for separator in ",;\t|":
            if separator in line and len(line) < 100_000:
                header = Header(above, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
                if flat.layout(tuple(header.cells)):
                    return header
                if above < 5 and len(safe_names(header.cells)) > 1 and _ONLY_NAMES.fullmatch(line.strip()):
                    named.append(header)
    return max(named, key=lambda header: len(header.cells), default=None)


def csv_rows(lines: list[str], header: Header, flat: FlatRecords) -> Iterator[Row]:
    """The rows below a header, each at the line where it starts."""
    keys = [cell.strip() for cell in header.cells]
    _refuse_repeats(keys, flat)
    spaced = f"{header.separator} " in lines[header.above]
    # The csv module's limit on a cell is global, and far below what tools return.
    limit = csv.field_size_limit(2**31 - 1)
    try:
        done = header.above
        for faults in count():
            start = done
            rest = map(lines.__getitem__, range(start, len(lines)))
            reader = csv.reader(rest, delimiter=header.separator, skipinitialspace=spaced, strict=True)
            try:
                for cells in reader:
                    if any(cells[len(keys) :]):
                        yield done + 1, CaptureError(_TOO_WIDE)
                    elif cells != header.cells and any(map(str.strip, cells)):
                        yield done + 1, dict(zip(keys, cells, strict=False))
                    done = start + reader.line_num
                return
            except csv.Error:
                # The quote swallowed the lines after it, so they are read again.
                lost = 1 if faults < MAX_FAULTS else start + reader.line_num - done
                yield done + 1, CaptureError(_OPEN_QUOTE.format(lost))
                done += lost
    finally:
        csv.field_size_limit(limit)


def parquet_rows(stream: IO[bytes]) -> Iterator[Row]:
    import pyarrow.parquet

    try:
        return enumerate(pyarrow.parquet.ParquetFile(stream).read().to_pylist(), 1)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError, LookupError):
        raise CaptureError("The Parquet file is damaged or cut short. Export it again.") from None


def frame_rows(frame: Any, flat: FlatRecords) -> Iterator[Row]:
    """The rows of a pandas DataFrame, with a named index as columns and None for every missing cell."""
    if any(frame.index.names) and frame.columns.intersection(frame.index.names).empty:
        frame = frame.reset_index()
    keys = list(frame.columns)
    _refuse_repeats(keys, flat)
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    for number, cells in enumerate(rows, 1):
        if any(cell is not None for cell in cells):
            yield number, dict(zip(keys, map(_without_arrays, cells), strict=True))


def _without_arrays(cell: Any, depth: int = 12) -> Any:
    """A cell with lists in place of the arrays that Arrow hands them over as."""
    if depth and type(cell) is dict:
        return {key: _without_arrays(value, depth - 1) for key, value in cell.items()}
    if depth and type(cell).__name__ == "ndarray" and cell.ndim:
        return [_without_arrays(element, depth - 1) for element in cell.tolist()]
    return cell


def _refuse_repeats(keys: list[Any], flat: FlatRecords) -> None:
    layout = flat.layout(tuple(keys))
    for key in layout.keys.values() if layout else ():
        if keys.count(key) > 1:
            raise CaptureError(f"Two columns are named {key!r}. Rename or remove one.")
