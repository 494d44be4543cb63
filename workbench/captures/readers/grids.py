"""Split CSV, TSV, Parquet and DataFrames into rows, with every cell as it was typed."""

import csv
import re
from collections.abc import Iterator
from itertools import count
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.parquet

from workbench.captures.readers.fields import Row
from workbench.captures.readers.flat import FlatRecords, safe_names
from workbench.captures.readers.json_rows import MAX_FAULTS, TOO_DEEP
from workbench.errors import CaptureError
from workbench.rules.jsontext import to_data

# Prose has commas too, but with a space after them.
_ONLY_NAMES = re.compile(r'(?:[\w.$()/#:%",;\t|-]|(?<![,;|]) )*+')
_OPEN_QUOTE = "A quote in this row is not closed or not doubled, so {:,} line(s) were left out. Mend it."
_TOO_WIDE = "The row has more cells than the header. Quote cells that hold separators."


class Header(NamedTuple):
    above: int
    """How many lines of titles and blanks come before it."""
    separator: str
    cells: tuple[str, ...]


def find_header(head: list[str], flat: FlatRecords) -> Header | None:
    """The first line that names a tool and an output column, or else the widest that holds only names."""
    named = []
    for above, line in enumerate(head):
        for separator in ",;\t|":
            if separator in line and len(line) < 100_000:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                header = Header(above, separator, tuple(map(str.strip, cells)))
                if flat.layout(header.cells):
                    return header
                if above < 5 and len(safe_names(cells)) > 1 and _ONLY_NAMES.fullmatch(line.strip()):
                    named.append(header)
    return max(named, key=lambda header: len(header.cells), default=None)


def csv_rows(lines: list[str], header: Header) -> Iterator[Row]:
    """The rows below a header, each at the line where it starts."""
    done, separator, keys = header
    spaced = f"{separator} " in lines[done]
    # The csv module's limit on a cell is global, and far below what tools return.
    limit = csv.field_size_limit(2**31 - 1)
    try:
        for faults in count():
            start = done
            rest = map(lines.__getitem__, range(start, len(lines)))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=spaced, strict=True)
            try:
                for cells in reader:
                    stripped = tuple(map(str.strip, cells))
                    if any(cells[len(keys) :]):
                        yield done + 1, CaptureError(_TOO_WIDE)
                    elif any(stripped) and stripped != keys:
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
    try:
        return enumerate(pyarrow.parquet.ParquetFile(stream).read().to_pylist(), 1)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError, LookupError):
        raise CaptureError("The Parquet file is damaged or cut short. Export it again.") from None


def frame_rows(frame: pd.DataFrame, flat: FlatRecords) -> Iterator[Row]:
    """The rows of a DataFrame, with a named index as columns and None for every missing cell."""
    if any(frame.index.names) and set(frame).isdisjoint(frame.index.names):
        frame = frame.reset_index()
    keys = tuple(frame)
    flat.layout(keys)  # It refuses a column that is there twice, which a row would hide.
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    for number, cells in enumerate(rows, 1):
        try:
            if any(cell is not None for cell in cells):
                yield number, to_data(dict(zip(keys, cells, strict=True)), _as_list)
        except RecursionError:
            yield number, CaptureError(TOO_DEEP)


def _as_list(value: Any) -> Any:
    """Arrow hands lists over as arrays."""
    return value.tolist() if isinstance(value, np.ndarray) else value
