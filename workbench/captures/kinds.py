"""Which kind each result of a capture is of."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from workbench import markup
from workbench.captures.masked import Masked, parsed_or_text
from workbench.captures.masker import Masker, strings
from workbench.gate.plain import get
from workbench.gate.source import source
from workbench.rules.patterns.grouping import kinds_of
from workbench.rules.patterns.outline import Outline, Outliner
from workbench.rules.patterns.words import WORD, usual_words
from workbench.rules.reasons import INVALID_JSON, OK

_COLUMNS = ["kind", "results", "diagnosis", "example", "first_seen", "last_seen", "kind_id", "result"]
_SAMPLE, _READ = 300, 600
"""From how many results a tool's words are learnt, and from how many characters of each."""


class _KindTable(pd.DataFrame):
    """Shown with each pattern as code, which pandas would cut short and spell with `Ellipsis`."""

    def _repr_html_(self) -> str:
        return markup.render("kinds.html", kinds=self.assign(kind=self["kind"].map(source)))


class Kinds:
    """The kinds of a whole capture. `splits` maps a tool that dispatches to others to the argument that names them."""

    def __init__(self, masked: Masked, splits: Mapping[str, str]) -> None:
        self._masked = masked
        self._splits = splits
        tools: defaultdict[tuple[str, str], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for result, tool in zip(masked.contents.results, masked.table.tool.tolist(), strict=True):
            action = ""
            if tool in splits:
                action = str(get(parsed_or_text(masked.arguments[result.number]), splits[tool], default=""))
            tools[tool, action][result.diagnosis.fault or OK].append(result.number)
        self.ids = np.zeros(len(masked.table), int)
        """Each result's `kind_id`, by its number."""
        rows: list[tuple[str, str, Any, str]] = []
        for (tool, action), sides in tools.items():
            for diagnosis, pattern, numbers in kinds_of({side: self._outlines(side, sides[side]) for side in sides}):
                self.ids[numbers] = len(rows)
                rows.append((tool, action, pattern, diagnosis))
        self.all = pd.DataFrame(rows, columns=["tool", "action", "kind", "diagnosis"]).astype({"kind": object})
        """One row per `kind_id`."""
        self.firsts = np.unique(self.ids, return_index=True)[1]
        """The number of each kind's first result."""

    def _outlines(self, diagnosis: str, numbers: list[int]) -> dict[Outline, list[int]]:
        """These results of one tool, by their outline."""
        masked = self._masked
        sample = []
        for number in numbers[:: len(numbers) // _SAMPLE + 1]:
            record = masked.contents.results[number].record
            # A log that names no conversations is read as one, though it is most likely of many.
            conversation = number if record.conversation in ("", record.source) else record.conversation
            sample.append((conversation, masked.arguments[number][:_READ], str(masked.value(number))[:_READ]))
        outliner = Outliner(usual_words(sample))
        outlines = defaultdict(list)
        for number in numbers:
            value = masked.value(number)
            if diagnosis == INVALID_JSON and isinstance(value, str) and value.startswith(("{", "[")):
                value = value[0]  # Where a document is cut off is chance.
            outlines[outliner.outline(value)].append(number)
        return outlines

    def table(self, results: pd.DataFrame, numbers: Any) -> pd.DataFrame:
        """The kinds among `results`, which have these numbers. Each tool's most common kind comes first."""
        table = pd.DataFrame({"kind_id": self.ids[numbers], "time": results.timestamp, "row": results.index})
        table = table.groupby("kind_id").agg(
            results=("row", "size"), first_seen=("time", "min"), last_seen=("time", "max"), result=("row", "first")
        )
        table = table.join(self.all).assign(example=results.output.to_numpy()[table.result]).reset_index()
        table = table.sort_values(["tool", "action", "results"], ascending=[True, True, False], ignore_index=True)
        return _KindTable(table[["tool", "action", *_COLUMNS] if self._splits else ["tool", *_COLUMNS]])

    def codes(self, masker: Masker) -> list[str]:
        """Each pattern as code, by `kind_id`, without any word that this masker takes for part of a secret."""
        examples = [self._masked.outputs[number] for number in self.firsts]
        return list(map(_without_secrets, map(source, self.all.kind), examples, masker.mask(examples)))

    def columns(self, numbers: Any, masker: Masker) -> dict[str, Any]:
        """For the results with these numbers, the `kind` as code and its diagnosis as `reason`."""
        ids = self.ids[numbers]
        return {"kind": strings(self.codes(masker)).array.take(ids), "reason": self.all.diagnosis.array.take(ids)}


def _without_secrets(code: str, example: str, masked: str) -> str:
    """A pattern may hold only a piece of a secret, which the masker would not know there."""
    secret = set(WORD.findall(example)).difference(WORD.findall(masked))
    return WORD.sub(lambda word: "*" if word[0] in secret else word[0], code)
