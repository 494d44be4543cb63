"""The right verdicts that a user has marked on results and on kinds, kept in a file beside the capture."""

import re
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel

from workbench import atomic
from workbench.captures.capture import Capture
from workbench.captures.masker import strings
from workbench.captures.sample import bundled
from workbench.errors import CaptureError
from workbench.rules.diagnosis import digest
from workbench.rules.reasons import CHECKS, DUPLICATE, OK, SENSITIVE

_WORDING = re.compile(r'[^{}\[\]",:]+')


class _ResultMark(BaseModel, str_to_lower=True, str_strip_whitespace=True):
    label: str
    row: int
    outline: str
    masked: bool
    unwrapped: bool = False
    """A mark without it may have been made when some formats' outputs were read as other text."""


class _KindMark(BaseModel):
    label: str
    tool: str
    example: str


class _LabelsFile(BaseModel):
    workbench: str = "labels"
    format: Literal[1]
    labels: dict[str, _ResultMark] = {}
    """By tool, call id, hash of the masked output, and which such result it is. So a capture may grow."""
    kinds: dict[str, _KindMark] = {}
    """By a hash, since a pattern can be a whole output."""


class Labels:
    """What is right for each result. A mark on it comes first, then its recorded label, then the label of its kind."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._masked = capture.masked()
        self._table = self._masked.table
        self._results = capture.contents.results
        source = (capture.path or Path("capture")).absolute()
        if source.parent == bundled("sample_results"):  # Nothing is written into the installed package.
            source = Path(source.name).absolute()
        self.path = source.with_name(f"{source.name}.labels.json")

    def get(self, row: int) -> str:
        """The label of a row of `capture.results`, or an empty string."""
        return self.column().fillna("").iloc[row]

    def set(self, row: int, label: str | None) -> None:
        """Label a row of `capture.results`, or clear its label with None. It is saved at once."""
        number = self._capture.items[row].number
        stored = self._read()
        key = self._keys(self._table.result_hash == self._table.result_hash[number])[number]
        outline = self._outline(number, key)
        masked = number in self._masked.known
        stored.labels[key] = _ResultMark(
            label=self._code(label), row=number, outline=outline, masked=masked, unwrapped=True
        )
        self._write(stored)

    def set_kind(self, kind_id: int, label: str | None) -> None:
        """Label the kind with this `kind_id` in `capture.kinds`, or clear its label with None. It is saved at once."""
        if kind_id not in range(len(self._kind_keys)):
            raise ValueError(f"There is no kind {kind_id!r}. Give a kind_id from capture.kinds.")
        first = self._table.iloc[self._capture.grouped.firsts[kind_id]]
        stored = self._read()
        mark = _KindMark(label=self._code(label), tool=first.tool, example=first.result_hash)
        stored.kinds[self._kind_keys[kind_id]] = mark
        self._write(stored)

    def column(self) -> "pd.Series[str]":
        """The label of each row of `capture.results`, missing where it has none."""
        labels = self._table.label.str.strip().str.lower()
        stored = self._read()
        labels.update(strings(self._by_result(stored.labels)))
        labels = labels.mask(labels == "")
        if stored.kinds:
            of_kinds = strings(self.by_kind().array.take(self._capture.grouped.ids))
            # A kind is the same whether or not a result is a repeat or holds a secret, so `ok` does not speak to that.
            labels = labels.fillna(of_kinds.mask((of_kinds == OK) & self._table.diagnosis.isin([DUPLICATE, SENSITIVE])))
        return strings(labels.array.take(self._capture.numbers))

    def by_kind(self) -> "pd.Series[str]":
        """The label of each kind by its `kind_id`, missing where it has none."""
        marks = self._read().kinds
        kinds = self._capture.grouped
        table = self._table
        labels = [marks.pop(key).label if key in marks else None for key in self._kind_keys]
        # As a capture grows, a pattern can change. A text's may then take in others, which no `ok` was meant for.
        for mark in reversed(marks.values()):
            for kind_id in kinds.ids[(table.result_hash == mark.example) & (table.tool == mark.tool)][:1]:
                if labels[kind_id] is None and (mark.label != OK or isinstance(kinds.all.kind[kind_id], dict)):
                    labels[kind_id] = mark.label
        return strings([label or None for label in labels])

    def codes(self) -> list[str]:
        """The built-in reason codes, and any others that are in use."""
        return list(dict.fromkeys([OK, *CHECKS, *self.by_kind().dropna(), *self.column().dropna().unique()]))

    @cached_property
    def _kind_keys(self) -> list[str]:
        return [digest(repr(kind)) for kind in self._capture.grouped.all.itertuples(index=False, name=None)]

    def _by_result(self, marks: dict[str, _ResultMark]) -> dict[int, str]:
        """The labels of these marks, by the number of their result."""
        keys = self._keys(self._table.result_hash.isin([key.split(" ")[-2] for key in marks]))
        found = {number: marks.pop(key).label for number, key in keys.items() if key in marks}
        return self._strays(marks) | found if marks else found

    def _strays(self, marks: dict[str, _ResultMark]) -> dict[int, str]:
        """The same for marks whose results have another hash now, because they are masked or read in another way."""
        table = self._table
        known = self._masked.known
        named = table.call_id.isin([key.split(" ")[-3] for key in marks])
        stayed = table.index.isin([*known, *(mark.row for mark in marks.values())])
        alike = defaultdict(list)
        found = dict[int, str]()
        for number, key in self._keys(named | stayed).items():
            alike[self._outline(number, key)].append(number)
            if self._capture.path and named[number]:
                alike[_call_in(key)].append(number)
        for key, mark in marks.items():
            numbers = [number for number in alike[mark.outline] if mark.masked or number in known]
            if not numbers and not mark.unwrapped:
                numbers = alike[_call_in(key)]
            found |= {number: mark.label for number in numbers if number == mark.row or len(numbers) == 1}
        return found

    def _keys(self, chosen: "pd.Series[bool]") -> dict[int, str]:
        """The keys of the chosen results, by number."""
        keys = {}
        seen = Counter[str]()
        for number, tool, call_id, hashed in self._table[["tool", "call_id", "result_hash"]][chosen].itertuples():
            name = f"{tool} {call_id if self._results[number].record.call_id else '-'} {hashed}"
            keys[number] = f"{name} {seen[name]}"
            seen[name] += 1
        return keys

    def _outline(self, number: int, key: str) -> str:
        """A hash of a result's call and punctuation, which no masking changes."""
        return digest(f"{_call_in(key)} {_WORDING.sub('x', self._results[number].diagnosis.text)}")

    def _code(self, label: str | None) -> str:
        label = (label or "").strip()
        if not re.fullmatch(r"[\w .-]{0,60}", label) or self._masked.masker.mask([label]) != [label]:
            raise ValueError("A label is a short reason code, such as ok, tool_failed or needs_review.")
        return label.lower()

    def _read(self) -> _LabelsFile:
        try:
            return _LabelsFile.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return _LabelsFile(format=1)
        except ValueError:
            raise CaptureError(
                f"{self.path.name} is not a labels file in format 1. Restore it or move it away, "
                "or upgrade callback-workbench if a later version wrote it."
            ) from None

    def _write(self, stored: _LabelsFile) -> None:
        atomic.replace(self.path, [stored.model_dump_json(indent=1).encode()])


def _call_in(key: str) -> str:
    return key.rsplit(" ", 2)[0]
