"""A capture as it may be shown. Every piece of captured text reaches a table through here, masked."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import ahocorasick_rs
import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.rules.diagnose import arguments_text, digest, flagged, leak_evidence, raw_secrets
from workbench.rules.jsontext import encodable
from workbench.rules.reasons import DUPLICATE, OK, SENSITIVE
from workbench.rules.redaction import Secrets, mask

if TYPE_CHECKING:
    from workbench.captures.capture import Capture

# Otherwise JupyterLab typesets whatever stands between two dollar signs in a cell of any DataFrame that we return.
pd.set_option("display.html.use_mathjax", False)


def objects(values: Any) -> "pd.Series[Any]":
    """A column that refers to its texts, where pandas' string type would copy them."""
    return pd.Series(values, dtype=object)


def strings(values: Any) -> "pd.Series[str]":
    return pd.Series(values, dtype="str")


class Shown:
    def __init__(self, capture: "Capture", secrets: Secrets) -> None:
        self.items, self.secrets, self.leaks = capture.items, secrets, capture.leaks(secrets)
        self.turn_sizes = np.fromiter(map(len, capture.turns), int, len(capture.turns))
        self.turn_starts = self.turn_sizes.cumsum() - self.turn_sizes
        arguments = [encodable(arguments_text(result)) for result in self.items]
        suspect = flagged(arguments, secrets)
        in_arguments = {row: found for row in suspect if (found := raw_secrets(arguments[row], secrets))}
        by_row, outputs, unscanned = dict(in_arguments), [result.text for result in self.items], []
        for row, result in enumerate(self.items if self.leaks else ()):
            if leak := self.leaks.get(result):
                outputs[row], by_row[row] = leak.value, [*by_row.get(row, ()), *(c.secret for c in leak.changes)]
            elif result in self.leaks:
                unscanned.append(row)
        self.finder: tuple[ahocorasick_rs.BytesAhoCorasick, list[str]] | None = None
        if capture.whole is not capture:
            self.finder = capture.whole.shown(secrets).finder
        # A secret may recur in another result with nothing to give it away. A plain word would match too much.
        elif known := [s for s in set().union(*by_row.values()) if len(s) >= (16 if s.isalpha() else 8)]:
            self.finder = ahocorasick_rs.BytesAhoCorasick([s.encode(errors="replace") for s in known]), known
        self.arguments = self._mask(arguments, suspect, self._with_recurring(arguments, by_row))
        in_outputs = self._with_recurring(outputs, in_arguments)
        before = {row: outputs[row] for row in in_outputs}
        self.outputs = self._mask(outputs, unscanned, in_outputs)
        self.echoes = {row for row, text in before.items() if self.outputs[row] != text}
        """The rows whose output holds a secret that only an argument or another result gives away."""
        self.turn_of = np.arange(len(self.turn_sizes)).repeat(self.turn_sizes)
        self.known: dict[int, list[str]] = {}
        """The raw secrets of each turn that has any."""
        for row, found in [*by_row.items(), *in_outputs.items()]:
            self.known.setdefault(int(self.turn_of[row]), []).extend(found)

    def _with_recurring(self, texts: list[str], known: Mapping[int, list[str]]) -> dict[int, list[str]]:
        """`known`, and for each text the secrets of the whole capture that stand in it."""
        found = {index: own for index, own in known.items() if texts[index]}
        if self.finder:
            find, secrets = self.finder[0].find_matches_as_indexes, self.finder[1]
            for index, text in enumerate(texts):
                if matches := find(text.encode(), overlapping=True):
                    found[index] = [*found.get(index, ()), *{secrets[match[0]] for match in matches}]
        return found

    def _mask(self, texts: list[str], suspect: Iterable[int], known: Mapping[int, list[str]]) -> list[str]:
        for index in {*suspect, *known}:
            texts[index] = mask(texts[index], self.secrets, known.get(index, ()))
        return texts

    def mask(self, texts: Iterable[str], turns: Sequence[int] = ()) -> list[str]:
        """Any texts, masked. Give the turn that each was made from, so that pieces of its secrets go too."""
        safe = list(map(encodable, texts))
        known = {index: self.known[turn] for index, turn in enumerate(turns) if turn in self.known}
        return self._mask(safe, flagged(safe, self.secrets), self._with_recurring(safe, known))

    def has_stray(self, text: str, turn: int) -> bool:
        """Whether a text made in this turn holds a secret other than those found in the turn's own outputs."""
        start, text = int(self.turn_starts[turn]), encodable(text)
        leaks = [self.leaks.get(result) for result in self.items[start : start + int(self.turn_sizes[turn])]]
        own = {change.secret for leak in leaks if leak for change in leak.changes}
        # Where the turn has secrets of its own, whatever a callback put in their place would look like one.
        found = [*self._with_recurring([text], {}).get(0, ()), *(() if own else raw_secrets(text, self.secrets))]
        return any(secret not in own and not any(secret in other for other in own) for secret in found)

    def names(self, values: Sequence[str | None]) -> "pd.Series[str]":
        """A column of short texts that mostly repeat. Two that differ only in a secret stay different."""
        distinct = [value for value in dict.fromkeys(values) if value is not None]
        masked = self.mask(distinct)
        if masked == distinct:
            return strings(values)
        taken: dict[str, int] = {}
        swaps: dict[str | None, str] = {}
        for value, safe in zip(distinct, masked, strict=True):
            if safe != value:
                taken[safe] = taken.get(safe, 0) + 1
                swaps[value] = safe if taken[safe] == 1 else f"{safe} ({taken[safe]})"
        return strings([swaps.get(value, value) for value in values])

    def _column(self, name: str) -> list[Any]:
        return list(map(attrgetter(name), self.items))

    @cached_property
    def places(self) -> pd.DataFrame:
        """Where each result stands, which every table repeats."""
        numbers = strings(pa.array(self._column("number"), pa.int64()).cast(pa.string()))
        table = pd.DataFrame({name: self.names(self._column(name)) for name in ("conversation", "run", "call_id")})
        table = table.assign(run=table.run.fillna("run#" + numbers), call_id=table.call_id.fillna("call_" + numbers))
        run_numbers = table.groupby(["conversation", "run"], sort=False).ngroup().to_numpy()
        ordinals = pd.Series(0, index=self.turn_starts).groupby(run_numbers[self.turn_starts]).cumcount()
        turns = self._column("turn")
        table["turn"] = ordinals.to_numpy().repeat(self.turn_sizes)
        if turns.count(None) < len(turns):
            turns = [ordinal if turn is None else turn for turn, ordinal in zip(turns, table.turn, strict=True)]
            table["turn"] = turns if set(map(type, turns)) == {int} else self.names(list(map(str, turns)))
        return table.assign(
            agent=self.names(self._column("agent")),
            tool=self.names(self._column("tool")),
            timestamp=_times(self._column("timestamp")),
            result_hash=strings(list(map(digest, self.outputs))),
            run_number=run_numbers,
        )

    @cached_property
    def results(self) -> pd.DataFrame:
        diagnoses = [result.fault or OK for result in self.items]
        evidence = self._column("evidence")
        for row, result in enumerate(self.items):
            if result.repeats:
                diagnoses[row], evidence[row] = DUPLICATE, f"repeats {result.repeats.name}"
            elif not result.fault and result in self.leaks:
                diagnoses[row], evidence[row] = SENSITIVE, leak_evidence(self.leaks[result])
        arguments = [None if r.arguments is None else text for r, text in zip(self.items, self.arguments, strict=True)]
        places = self.places
        return places[["conversation", "run", "turn", "call_id", "agent", "tool"]].assign(
            arguments=objects(arguments),
            output=objects(self.outputs),
            timestamp=places.timestamp,
            label=self.names(self._column("label")),
            shape=strings(self._column("shape")),
            diagnosis=strings(diagnoses),
            evidence=self.names(evidence),
            rebuilt=np.array(self._column("rebuilt"), bool),
            source=self.names(self._column("source")),
            line=pd.array(self._column("line"), "Int64"),
            result_hash=places.result_hash,
        )


def _times(seconds: list[float | None]) -> pd.DatetimeIndex:
    micros = np.round(np.array(seconds, float) * 1e6)
    with np.errstate(invalid="ignore"):
        return pd.DatetimeIndex(micros.astype("datetime64[us]"), tz="UTC")
