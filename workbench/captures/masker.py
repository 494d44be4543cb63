"""Mask texts by the rules, and by the secrets that were found elsewhere in their capture."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import pandas as pd
import pyarrow
from ahocorasick_rs import AhoCorasick, Implementation
from pandas.api.extensions import ExtensionArray

from workbench.rules.jsontext import encodable
from workbench.rules.redaction import WITHHELD, Redaction, Secrets, mask_known, redact_all

_TEXT = pd.api.types.pandas_dtype("string[pyarrow_numpy]" if pd.__version__ < "3" else "str")
_END = 8

Known = Mapping[int, set[str]]
"""By a text's index, raw secrets of which no piece may be left in it."""


class Masker:
    def __init__(self, secrets: Secrets, found: Iterable[str]) -> None:
        """A secret that was `found` may recur in another text, with nothing there to give it away."""
        self.secrets = secrets
        self._sought = set(map(encodable, filter(is_distinct, found)))
        self._lengths = set(map(len, self._sought))
        # Only their ends are searched for, so that the automaton stays in the processor's cache.
        ends = {secret[-_END:] for secret in self._sought}
        self._finder = AhoCorasick(ends, implementation=Implementation.DFA if len(ends) < 10_000 else None)

    def recurring(self, raw: Sequence[str]) -> dict[int, set[str]]:
        """By index, the capture's secrets that stand in each text."""
        found: dict[int, set[str]] = {}
        for index, text in enumerate(raw if self._sought else ()):
            for _, _, end in self._finder.find_matches_as_indexes(text, overlapping=True):
                if secrets := self._sought.intersection(text[max(end - length, 0) : end] for length in self._lengths):
                    found.setdefault(index, set()).update(secrets)
        return found

    def mask(self, raw: Iterable[str], known: Known | None = None) -> list[str]:
        """Any texts, as they may be shown."""
        raw = list(map(encodable, raw))
        return self.finish(raw, redact_all(raw, self.secrets), known or {})

    def finish(self, raw: Sequence[str], scanned: Mapping[int, Redaction[str] | None], known: Known) -> list[str]:
        """As `mask`, for texts that have been `scanned` already."""
        masked = list(raw)
        for index, redaction in scanned.items():
            masked[index] = redaction.value if redaction else WITHHELD
        recurring = self.recurring(masked)
        for index in {*filter(known.get, known), *recurring}:
            masked[index] = mask_known(masked[index], {*known.get(index, ()), *recurring.get(index, ())})
        return masked

    def names(self, values: Sequence[str | None], *, missing: str = "") -> ExtensionArray:
        """A column of short texts that mostly repeat. Two that differ only in a secret stay different.

        With `missing`, each None becomes that and its row.
        """
        distinct = list(filter(None, dict.fromkeys(values)))
        taken: Counter[str] = Counter()
        swaps: dict[str | None, str] = {}
        for value, safe in zip(distinct, self.mask(distinct), strict=True):
            if safe != value:
                taken[safe] += 1
                swaps[value] = safe if taken[safe] == 1 else f"{safe} ({taken[safe]})"
        if swaps:
            values = [swaps.get(value, value) for value in values]
        if missing:
            values = [f"{missing}{row}" if value is None else value for row, value in enumerate(values)]
        return texts(values)


def is_distinct(secret: str) -> bool:
    """Whether a secret may be sought everywhere. A short one, or a plain word, would match too much."""
    return len(secret) >= (16 if secret.isalpha() else _END)


def column_of(rows: Iterable[Any], name: str) -> list[Any]:
    return list(map(attrgetter(name), rows))


def texts(values: Sequence[str | None]) -> ExtensionArray:
    """Short texts, in the type that pandas 3 gives them by default. Arrow converts a list twice as fast."""
    return pd.array(pyarrow.array(values, pyarrow.large_string()), _TEXT)


def strings(values: Any) -> "pd.Series[Any]":
    return pd.Series(values, dtype=_TEXT, copy=False)


def objects(values: Any) -> "pd.Series[Any]":
    """A column that refers to its texts, where pandas' string type would copy them."""
    return pd.Series(values, dtype=object)
