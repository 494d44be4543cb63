"""Which kinds of result may end a run, and why."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.captures.capture import Capture
from workbench.gate.expectations import matcher
from workbench.insights.labels import Labels
from workbench.rules.patterns.tone import tones
from workbench.rules.reasons import DUPLICATE, OK, SENSITIVE

WAITS = "waits for review"
_LABELLED, _SUCCESS, _USUAL = "labelled ok", "reports success", "the usual answer"
"""The reasons for which a kind is expected."""
_ENOUGH, _ENOUGH_SHARE = 3, 0.1
"""How many of a tool's results must be labelled sound, and need it, before a pattern for any text is relied on."""
_TRIED = 200
"""How many results of each other kind a pattern is tried on."""


def kind_ids(capture: Capture) -> Any:
    """The `kind_id` of each row of `capture.results`."""
    return capture.grouped.ids[capture.numbers]


def review(capture: Capture) -> pd.DataFrame:
    """`capture.kinds` with each kind's `label`, its labelled `failures`, whether it is `expected`, and `why`."""
    labels, kinds, ids = Labels(capture), capture.kinds, kind_ids(capture)
    column = labels.column()
    # A repeat is the caller's fault, and a secret that was found gets redacted. Any other label is a failure.
    sound = column.isin([OK, DUPLICATE]) | ((column == SENSITIVE) & (capture.results.diagnosis != OK))
    failed = column.notna() & ~sound
    kinds = kinds.assign(
        label=kinds.kind_id.map(labels.by_kind()), failures=kinds.kind_id.map(failed.groupby(ids).sum())
    )
    facts = kinds.assign(
        label=kinds.label.fillna(""),
        sound=kinds.kind_id.map(sound.groupby(ids).sum()),
        total=kinds.groupby(list(kinds.filter(["tool", "action", "diagnosis"]))).results.transform("sum"),
    )
    kinds["why"] = list(map(_why, facts.itertuples()))
    kinds["expected"] = kinds.why.isin([_LABELLED, _SUCCESS, _USUAL])

    # A pattern is no use if it would also let through a failure, or a result that waits for review.
    held = np.isin(ids, kinds.kind_id[~kinds.expected & (kinds.diagnosis == OK)])
    held = (held | (capture.results.evidence == "is flagged as an error")) & ~sound
    tried = pd.Series(capture.numbers)[held].groupby([ids[held], failed[held]]).head(_TRIED)
    for tool, numbers in tried.groupby(capture.results.tool[tried.index]):
        values = list(map(capture.masked().value, numbers))
        for row, pattern in kinds.kind[kinds.expected & (kinds.tool == tool)].items():
            if any(map(matcher(pattern), values)):
                kinds.loc[row, ["expected", "why"]] = False, "would also let through a kind that is not expected"
    return kinds


def _why(kind: Any) -> str:
    said = set(tones(kind.kind))
    if kind.diagnosis != OK:
        return "the diagnosis rejects it"
    if kind.failures and kind.label in (OK, ""):
        return "has labelled failures that the diagnosis misses"
    if kind.label:
        return f"labelled {kind.label}"
    if said == {"open"} and kind.sound < max(_ENOUGH_SHARE * kind.total, _ENOUGH):
        return f"{WAITS}: matches almost anything"
    if kind.sound:
        return _LABELLED
    if "doubtful" in said:
        return f"{WAITS}: may not be a success"
    if said - {"field"} == {"good"}:
        return _SUCCESS
    return _USUAL if kind.results > kind.total / 2 else WAITS
