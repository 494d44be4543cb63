"""Flat records: one result a row, under the usual spellings of the column names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from workbench.captures.problem import Problem
from workbench.captures.readers.fields import KEYS, Entry, Fields, amount, flagged, parsed, text
from workbench.captures.readers.times import days_come_first, plain_time, seconds
from workbench.errors import CaptureError
from workbench.rules.record import ModelCall, Moment, Record

_COLUMNS = KEYS["columns"]
_BLANK: list[Any] = list(Record("", None))
_OUTPUT, _CONVERSATION, _SOURCE, _LINE = map(Record._fields.index, ("output", "conversation", "source", "line"))
INCOMPLETE = (
    "The record has no tool name or no output. Add them, name their columns with columns=, or remove the record. "
    'If it holds whole columns, give one record for each result, as orient="records" does.'
)
_NO_TIME = (
    "The timestamp cannot be read, or could be day first or month first, so {} result(s) from here on were loaded "
    "without a time. Write times year first, as in 2024-01-31 09:30:00."
)
_NO_NUMBER = "The {} cell is no positive number, so the result was loaded without it. Write only digits there."
_SHORT_WORDS = re.compile(r"(?:[^\W\d]|[ .$-]){1,24}\d?")


class Columns(NamedTuple):
    """Where records of one shape keep each field."""

    keys: Fields
    """The record's key for each of our names that it has."""
    cells: list[tuple[int, Any, Callable[[Any], Any]]]
    """The place in a Record, the key, and what reads the cell."""
    sequel: Fields
    """The keys that tell what followed the result: a model call or the final output."""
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
        self.source = source
        self.layout = lru_cache(maxsize=4096)(self._match)
        """Where a record with these keys keeps each field. None without a tool and an output."""
        self._chosen = dict(chosen)
        self._names = {ours: [name, _spelling(name)] for ours, name in chosen.items()}
        """The names of each column. The user's come first, since no column is read twice."""
        self._names |= {ours: [ours, *names] for ours, names in _COLUMNS.items() if ours not in chosen}
        self._matched: set[str] = set()
        self._sequels: defaultdict[tuple[Any, ...], Fields] = defaultdict(dict)

    def _match(self, keys: tuple[Any, ...]) -> Columns | None:
        # A key that is spelled exactly as a name wins over one that only resembles it.
        spelled = {_spelling(key): key for key in reversed(keys)} | {key: key for key in keys}
        found: dict[str, Any] = {}
        for ours, names in self._names.items():
            for key in filter(None, map(spelled.get, names)):
                if key not in found.values():
                    found.setdefault(ours, key)
        if "tool" not in found or "output" not in found:
            return None
        tool, output = _spelling(found["tool"]), _spelling(found["output"])
        named = "tool" in self._chosen or "output" in self._chosen or tool == "tool"
        if not named and {tool, output}.issubset(KEYS["vague"]):
            return None
        self._matched.update(found)
        cells = [(Record._fields.index(ours), key, _READERS[ours]) for ours, key in found.items() if ours in _READERS]
        sequel = {ours: key for ours, key in found.items() if ours not in Record._fields}
        certain = named or (tool not in KEYS["vague"] and spelled.keys().isdisjoint(KEYS["of_others"]))
        # Seconds alone may as well be the tool's.
        return Columns(found, cells, sequel if sequel.keys() != {"seconds"} else {}, certain)

    def result(self, row: Fields, layout: Columns, line: int, within: str) -> Record:
        """The result in a row. `within` is its conversation unless it names one."""
        # Every result of a large capture passes here, and filling a list is twice as quick as calling Record.
        fields = _BLANK.copy()
        for place, key, read in layout.cells:
            try:  # noqa: SIM105  `suppress` is slow.
                fields[place] = read(row[key])
            except TypeError:
                pass  # A collection is no name.
        fields[_OUTPUT] = row[layout.keys["output"]]
        fields[_SOURCE], fields[_LINE] = self.source, line
        fields[_CONVERSATION] = fields[_CONVERSATION] or within
        record = tuple.__new__(Record, fields)
        if layout.sequel:
            # What followed a turn refers to it by name.
            if record.turn is None:
                name = f"{self.source}:{len(self._sequels) + 1}"
                record = record._replace(run=record.run or name, turn=name if record.run else 1)
            told = {ours: text(row[key]) for ours, key in layout.sequel.items() if text(row[key])}
            self._sequels[record.conversation, record.run, record.turn].update(told)
        return record

    def arranged(self, records: list[Any]) -> Iterator[Entry]:
        """All of a source's results in the order that they happened, and then what followed each turn."""
        yield from (Problem(self.source, record.line, INCOMPLETE) for record in records if not record.tool)
        records = [record for record in records if record.tool]
        yield from self._settle_times(records)
        _sort(records, "timestamp", within="conversation")
        _sort(records, "turn", within="run")
        yield from records
        if self._sequels:
            yield from self._sequel_entries(records)
        for ours in sorted(self._chosen.keys() - self._matched):
            cause = f"columns= names {self._chosen[ours]!r} for {ours}, but no record has it. Check it."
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

    def _sequel_entries(self, records: list[Any]) -> Iterator[Entry]:
        last_turns = {(record.conversation, record.run): record.turn for record in records}
        for record in records:
            conversation, run, turn = record.conversation, record.run, record.turn
            sequel = self._sequels.pop((conversation, run, turn), {})
            # Tokens are whole, so a mark before three digits groups them. In seconds, a comma is a decimal point.
            tokens = round(amount(re.sub(r"\b\W(?=\d{3}\b)", "", sequel.get("tokens", "")))) or None
            duration = amount(re.sub("[,．]", ".", sequel.get("seconds", ""))) or None
            for ours, number in (("tokens", tokens), ("seconds", duration)):
                if not number and flagged(sequel.get(ours, "").strip("0.,")):
                    yield Problem(self.source, record.line, _NO_NUMBER.format(ours))
            if tokens or "model_reply" in sequel:
                last = run is None or last_turns[conversation, run] == turn
                yield ModelCall(conversation, run, turn, last, sequel.get("model_reply"), tokens, duration)
            elif "final_output" in sequel:
                yield Moment(conversation, run, turn, ended=True, final_output=sequel["final_output"])


def check_columns(columns: Mapping[str, str]) -> None:
    """Raise CaptureError unless `columns=` maps our keys to names."""
    if not (isinstance(columns, Mapping) and all(key in _COLUMNS and text(columns[key]) for key in columns)):
        raise CaptureError(
            f'columns= maps keys to your column names, as in columns={{"tool": "fn"}}. Keys: {", ".join(_COLUMNS)}.'
        )


def _sort(records: list[Record], field: str, *, within: str) -> None:
    """Sort each conversation or run by a number. It keeps its places among the others, so sorted records stay put."""
    number, group = attrgetter(field), attrgetter(within)
    numbers = {at: value for at, value in enumerate(map(number, records)) if type(value) in (int, float)}
    if sorted(numbers.values()) == list(numbers.values()):
        return
    groups = defaultdict(list)
    for at in numbers:
        groups[records[at].conversation, group(records[at]) or at].append(at)
    for places in groups.values():
        for place, record in zip(places, sorted(map(records.__getitem__, places), key=number), strict=True):
            records[place] = record


@lru_cache(maxsize=4096)
def _name(value: Any) -> str | None:
    """A name that many rows repeat, as one string however its accents were composed."""
    name = text(value)
    return name and unicodedata.normalize("NFC", name)


def _arguments(value: Any) -> Any:
    """None for an empty cell, which pandas makes a NaN."""
    if isinstance(value, str):
        return value or None
    return None if isinstance(value, float) else value


@lru_cache(maxsize=4096)
def _turn(value: Any) -> int | str | None:
    name = text(value)
    with suppress(ValueError):
        if name and "_" not in name and float(name).is_integer() and len(name) < 16:
            return int(float(name))
    return name


_READERS: dict[str, Callable[[Any], Any]] = {
    "tool": _name,
    "arguments": _arguments,
    "conversation": _name,
    "run": text,
    "turn": _turn,
    "call_id": text,
    "agent": _name,
    "timestamp": plain_time,
    "label": _name,
    "error": flagged,
    "read_only": lambda value: text(value) and flagged(value),
    "custom_data": lambda value: parsed(_arguments(value)),
}
