"""Read a file, a folder or data in memory, whatever its format."""

import codecs
import glob
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd

from workbench.captures.problem import Problem
from workbench.captures.readers.documents import Reader
from workbench.captures.readers.fields import Entry, Row, mapping
from workbench.captures.readers.flat import FlatRecords, safe_names
from workbench.captures.readers.flat_runs import arranged
from workbench.captures.readers.grids import csv_rows, find_header, frame_rows, parquet_rows
from workbench.captures.readers.json_rows import STARTS_JSON, json_rows
from workbench.captures.readers.sessions import session_rows
from workbench.errors import CaptureError
from workbench.rules.redaction import mask

FORMATS = (
    "Accepted: records with a tool and an output (JSON, JSONL, CSV, TSV, Parquet, DataFrame); Responses, Chat "
    "Completions and Anthropic messages; the SDK's Session databases, RunState and spans; OpenTelemetry, "
    "Langfuse, LangSmith, Logfire and MLflow traces; and the others in docs/formats.md."
)
# A gzip file may unpack to the larger of these two.
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_UNPACKED_RATIO = 200
_PATH = (str, os.PathLike)
_SIDE_FILES = ("-wal", "-shm", "-journal", ".labels.json")
_DAMAGED_GZIP = (EOFError, zlib.error, gzip.BadGzipFile)
_OTHER_ENCODING = 'Name the file\'s encoding with encoding=, such as encoding="gb18030", "cp1252" or "utf-16".'
_ARCHIVE = (
    "It is a workbook or a zip archive. Save the sheet as CSV, or unpack the archive. "
    "Convert an Inspect .eval log with `inspect log convert FILE --to json --output-dir FOLDER`."
)
_HEAD_LINES = 50
# What bytes that are no text are read as. Decoding never gives half a surrogate pair, while outputs do hold U+FFFD.
_UNDECODABLE = "\udfff"
codecs.register_error("workbench.undecodable", lambda error: (_UNDECODABLE, error.end))


def read(source: Any, *, columns: Mapping[str, str] | None = None, encoding: str | None = None) -> Iterator[Entry]:
    """The results, model calls, endings and problems that `load` makes a Capture of, as the readers give them."""
    columns = columns or {}
    flat = FlatRecords("records", columns)
    if isinstance(source, pd.DataFrame):
        return _read_rows(frame_rows(source, flat), flat)
    values = _in_memory(source)
    if values and all(isinstance(value, _PATH) for value in values):
        return _read_files(values, columns, encoding or "utf-8")
    return _read_rows(enumerate(values, 1), flat)


def files(source: str | os.PathLike[str]) -> list[Path]:
    """The files that a path, folder or glob stands for, with run2 before run10."""
    name = os.path.expanduser(source)
    if len(name) > 4096 or re.search(r'[\n\0]|^\s*\[?\s*\{\s*"', name):
        raise CaptureError("The source is text, not a path. Parse it with json.loads, or save it to a file.")
    if os.path.exists(name) and not os.path.isdir(name):
        return [Path(name)]
    matches = [name] if os.path.isdir(name) else glob.glob(name, recursive=True)
    paths = set(map(Path, matches))
    for folder in matches:
        paths.update(each for each in Path(folder).rglob("*") if "/." not in f"/{each.relative_to(folder).as_posix()}")
    found = [path for path in paths if os.path.isfile(path) and not path.name.endswith(_SIDE_FILES)]
    if not found:
        remedy = f"Check the path, which is relative to {mask(os.getcwd())}. A URL must be downloaded first."
        raise CaptureError(f"No such file, and no file is in it or matches it: {mask(name)}. {remedy}")
    return sorted(found, key=lambda file: (re.sub(r"\d+", lambda digits: digits[0].zfill(24), str(file)), file))


def column_names(source: str | os.PathLike[str], encoding: str | None = None) -> list[str]:
    """The keys of the first record in a source's first file that are safe to show. Empty if there is none."""
    with suppress(CaptureError):
        for _, record in islice(_file_rows(files(source)[0], FlatRecords("", {}), encoding or "utf-8"), 20):
            if isinstance(record, dict):
                return safe_names(record)
    return []


def nothing_read(problems: list[Problem]) -> str:
    """The message for a source without any result. It has the first problem of each cause."""
    firsts: dict[str, str] = {}
    for name, line, cause in problems:
        if cause not in firsts:
            place = f", line {line}" if line else ""
            firsts[cause] = f"{mask(name)}{place}: {cause}"
    causes = list(firsts.values())[:5] or ["The recording was understood, but no function tool gave an output in it."]
    return "\n".join(["No tool results could be read.", *causes, FORMATS])


def _in_memory(source: Any) -> list[Any]:
    """The paths or the records that a source stands for."""
    if hasattr(source, "to_input_list"):  # A run's result.
        return [
            {"items": source.to_input_list(), "responses": source.raw_responses, "final_output": source.final_output}
        ]
    if isinstance(source, _PATH) or mapping(source):
        return [source]
    if not isinstance(source, Iterable) or isinstance(source, bytes | io.IOBase):
        kind = type(source).__name__
        raise CaptureError(f"Cannot load a {kind}. Pass a path, a DataFrame or a list of dicts.\n{FORMATS}")
    return list(source)


def _read_rows(rows: Iterable[Row], flat: FlatRecords) -> Iterator[Entry]:
    reader = Reader(flat, set())
    yield from reader.read(rows)
    yield from arranged(reader.records)


def _read_files(paths: list[Any], columns: Mapping[str, str], encoding: str) -> Iterator[Entry]:
    found = dict.fromkeys(file for path in paths for file in files(path))
    # A file is named with as many folders as tell it from the others.
    folders = [*filter(os.path.isdir, paths), *(file.parent for file in found)]
    root = os.path.commonpath(list(map(os.path.abspath, folders)))
    seen: set[object] = set()
    records = []
    for file in found:
        flat = FlatRecords(Path(os.path.relpath(file, root)).as_posix(), columns)
        reader = Reader(flat, seen)
        try:
            yield from reader.read(_file_rows(file, flat, encoding))
            records += reader.records
        except CaptureError as error:
            yield Problem(flat.source, None, str(error))
    yield from arranged(records)


def _file_rows(path: Path, flat: FlatRecords, encoding: str) -> Iterator[Row]:
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            stream = _unpacked(file) if packed else file
            magic = stream.peek(16)
            if magic.startswith(b"SQLite format 3\0"):
                yield from session_rows(stream, None if packed else path.resolve())
            elif magic.startswith(b"PAR1"):
                yield from parquet_rows(io.BytesIO(stream.read()))
            elif magic.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
                raise CaptureError(_ARCHIVE)
            else:
                yield from _text_rows(stream, flat, encoding)
    except _DAMAGED_GZIP:
        raise CaptureError("The gzip file is damaged. Copy or export it again.") from None
    except OSError as error:
        raise CaptureError(f"The file cannot be read ({error.strerror}).") from None


def _unpacked(file: IO[bytes]) -> Any:
    """The content of a gzip file. Its size is measured first, since the header's figure can be anything."""
    limit = max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * os.fstat(file.fileno()).st_size)
    with suppress(*_DAMAGED_GZIP):
        if gzip.GzipFile(fileobj=file).seek(limit + 1) > limit:
            raise CaptureError(f"It unpacks to more than {limit // 2**20} MB. If that is right, gunzip it first.")
    file.seek(0)
    return gzip.GzipFile(fileobj=file)


def _lines(stream: IO[bytes], encoding: str, damage: list[Row]) -> Iterator[str]:
    """The lines of a text. One that is not text is given as a blank, and noted in `damage`."""
    try:
        with io.TextIOWrapper(stream, encoding, errors="workbench.undecodable", newline="") as text:
            for number, line in enumerate(text, 1):
                if _UNDECODABLE in line:
                    cause = f"The line is cut inside a character, or is not {encoding} text. {_OTHER_ENCODING}"
                    damage.append((number, CaptureError(cause)))
                    line = "\n"
                yield line.removeprefix("\ufeff")
    except LookupError:
        raise CaptureError(f"Python has no text encoding {encoding!r}. Correct encoding=.") from None
    except (UnicodeError, *_DAMAGED_GZIP):
        damage.append((None, CaptureError("The file is damaged or cut short, and its end is lost. Copy it again.")))


def _text_rows(stream: IO[bytes], flat: FlatRecords, encoding: str) -> Iterator[Row]:
    damage: list[Row] = []
    rest = _lines(stream, encoding, damage)
    head = list(islice(rest, _HEAD_LINES))
    opening = next(filter(str.strip, head), "")
    header = None if STARTS_JSON.match(opening) or "\0" in opening else find_header(head, flat)
    has_json = any(map(STARTS_JSON.match, head))
    if header and (not has_json or flat.layout(header.cells)):
        yield from csv_rows([*head, *rest], header)
    elif has_json:
        yield from json_rows(head, rest)
    elif damage or "\0" in opening:
        raise CaptureError(f"The file is binary, or not {encoding} text. {_OTHER_ENCODING}")
    elif head:
        raise CaptureError("The text is neither JSON nor a table whose header names a tool and an output column.")
    yield from damage
