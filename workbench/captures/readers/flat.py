"""Flat records: one result a row, under the usual spellings of the column names."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from workbench.captures.problem import Problem
from workbench.captures.readers.fields import KEYS, Fields, flagged, json_in, name_in
from workbench.captures.readers.times import days_come_first, plain_time, seconds
from workbench.errors import CaptureError
from workbench.rules.record import Record

_COLUMNS = KEYS["columns"]
INCOMPLETE = (
    "The record has no tool name or no output. Add them, name their columns with columns=, or remove the record. "
    'If it holds whole columns, give one record for each result, as orient="records" does.'
)
_BAD_COLUMNS = 'columns= maps keys to your column names, as in columns={"tool": "fn"}. Keys: '
_NO_TIME = (
    "The timestamp cannot be read, or could be day first or month first, so {} result(s) from here on were loaded "
    "without a time. Write times year first, as in 2024-01-31 09:30:00."
)
_SHORT_WORDS = re.compile(r"(?:[^\W\d]|[ .$-]){1,24}(?:\d| #| \([^\W\d]{1,12}\))?")


class Columns(NamedTuple):
    """Where records of one shape keep each field."""

    keys: Fields
    """The record's key for each field of a Record that it has."""
    sequel: Fields
    """The keys that tell of the model call that followed the result."""
    certain: bool
    """False when messages and spans have such keys too, so that those readers come first."""


@lru_cache(maxsize=4096)
def _spelling(name: object) -> str:
    """A column's name without its case, spaces, punctuation or a unit in brackets."""
    return re.sub(r"\(.*|[\W_]", "", unicodedata.normalize("NFKC", str(name)[:80]).casefold())


def safe_names(keys: Iterable[object]) -> list[str]:
    """The keys that are safe to show in a message: short words, which a secret is not."""
    return [key for key in keys if isinstance(key, str) and _SHORT_WORDS.fullmatch(key)]


class FlatRecords:
    """Makes the results of one source's flat records."""

    def __init__(self, source: str, chosen: Mapping[str, str]) -> None:
        """`chosen` is the user's `columns=`."""
        if not (isinstance(chosen, Mapping) and all(key in _COLUMNS and name_in(chosen[key]) for key in chosen)):
            raise CaptureError(_BAD_COLUMNS + ", ".join(_COLUMNS))
        self.source = source
        self.layout = lru_cache(maxsize=4096)(self._match)
        """Where a record with these keys keeps each field. None without a tool and an output."""
        self._chosen = chosen
        self._matched: set[str] = set()

    def _match(self, keys: tuple[Any, ...]) -> Columns | None:
        # A key that is spelled exactly as a name wins over one that only resembles it.
        spelled = {_spelling(key): key for key in reversed(keys)} | {key: key for key in keys}
        chosen = self._chosen
        found: Fields = {}
        for ours in {**chosen, **_COLUMNS}:  # The user's come first, since no column is read twice.
            for name in (chosen[ours], _spelling(chosen[ours])) if ours in chosen else _COLUMNS[ours]:
                if name in spelled and spelled[name] not in found.values():
                    found.setdefault(ours, spelled[name])
        if "tool" not in found or "output" not in found:
            return None
        tool = _spelling(found["tool"])
        output = _spelling(found["output"])
        named = "tool" in chosen or "output" in chosen or tool == "tool"
        if not named and {tool, output}.issubset(KEYS["vague"]):
            return None
        for key in found.values():
            if keys.count(key) > 1:
                raise CaptureError(f"Two columns are named {key!r}. Rename or remove one.")
        self._matched.update(found)
        own = {ours: found.pop(ours) for ours in _READERS if ours in found}
        certain = named or (tool not in KEYS["vague"] and spelled.keys().isdisjoint(KEYS["of_others"]))
        # Seconds alone may as well be the tool's.
        return Columns(own, found if found.keys() != {"seconds"} else {}, certain)

    def result(self, row: Fields, layout: Columns, line: int, within: str | None = None) -> Record:
        """The result in a row. Its conversation is the one that it names, or is `within`, or else the source."""
        cells = {}
        for ours, key in layout.keys.items():
            try:
                cells[ours] = _READERS[ours](row[key])
            except TypeError:
                cells[ours] = None  # A collection is no name.
        cells["conversation"] = cells.get("conversation") or within or self.source
        if layout.sequel:
            cells["sequel"] = {ours: name_in(row[key]) for ours, key in layout.sequel.items()}
        return Record(**cells, source=self.source, line=line)

    def settle(self, records: list[Any]) -> Iterator[Problem]:
        """Make all of a source's records ready to be arranged, in place, and give what is wrong with them."""
        yield from (Problem(self.source, record.line, INCOMPLETE) for record in records if not record.tool)
        records[:] = [record for record in records if record.tool]
        yield from self._settle_times(records)
        for ours in sorted(self._chosen.keys() - self._matched):
            cause = f"columns= names {self._chosen[ours]!r} for {ours}, but no record with a tool and an output has it."
            yield Problem(self.source, None, cause)

    def _settle_times(self, records: list[Any]) -> Iterator[Problem]:
        """Read the times that are still text. They had to wait, since one 13/02/2024 settles what 01/02/2024 means."""
        written = {at: record.timestamp for at, record in enumerate(records) if isinstance(record.timestamp, str)}
        day_first = days_come_first(written.values())
        for at, value in written.items():
            records[at] = records[at]._replace(timestamp=seconds(value, day_first=day_first))
        lines = [records[at].line for at in written if records[at].timestamp is None]
        if lines:
            yield Problem(self.source, lines[0], _NO_TIME.format(len(lines)))


@lru_cache(maxsize=4096)
def _name(value: Any) -> str | None:
    """A name that many rows repeat, as one string however its accents were composed."""
    name = name_in(value)
    return name and unicodedata.normalize("NFC", name)


@lru_cache(maxsize=4096)
def _id(value: Any) -> str | None:
    """pandas writes whole numbers as `7.0` in each file that lacks one of them."""
    name = _name(value)
    return name[:-2] if name and name.endswith(".0") and name[:-2].isdigit() else name


def _arguments(value: Any) -> Any:
    """None for an empty cell, which pandas makes a NaN."""
    if isinstance(value, str):
        return name_in(value) and value
    return None if isinstance(value, float) else value


@lru_cache(maxsize=4096)
def _turn(value: Any) -> int | str | None:
    name = name_in(value)
    with suppress(ValueError):
        if name and "_" not in name and float(name).is_integer() and len(name) < 16:
            return int(float(name))
    return name


_READERS: dict[str, Callable[[Any], Any]] = {
    "tool": _name,
    "output": lambda value: value,
    "arguments": _arguments,
    "conversation": _id,
    "run": _id,
    "turn": _turn,
    "call_id": name_in,
    "agent": _name,
    "timestamp": plain_time,
    "label": _name,
    "error": flagged,
    "read_only": lambda value: name_in(value) and flagged(value),
    "custom_data": lambda value: json_in(_arguments(value)),
}
