"""Which kinds of result may end a run, and why."""

from collections import defaultdict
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
    labels = Labels(capture)
    results = capture.results
    ids = kind_ids(capture)
    column = labels.column()
    # A repeat is the caller's fault, and a secret that was found gets redacted. Any other label is a failure.
    sound = column.isin([OK, DUPLICATE]) | ((column == SENSITIVE) & (results.diagnosis != OK))
    failed = column.notna() & ~sound
    kinds = capture.kinds.set_index("kind_id", drop=False)
    kinds = kinds.assign(label=labels.by_kind(), failures=failed.groupby(ids).sum())
    total = kinds.groupby(list(kinds.filter(["tool", "action", "diagnosis"]))).results.transform("sum")
    facts = kinds.fillna({"label": ""}).assign(sound=sound.groupby(ids).sum(), total=total)
    kinds["why"] = list(map(_why, facts.itertuples()))
    kinds["expected"] = kinds.why.isin([_LABELLED, _SUCCESS, _USUAL])

    # A pattern is no use if it would also let through a failure, or a result that waits for review.
    held = np.isin(ids, kinds.index[~kinds.expected & (kinds.diagnosis == OK)])
    held = (held | (results.evidence == "is flagged as an error")) & ~sound
    tools = results.tool[held].groupby([ids[held], failed[held]]).head(_TRIED)
    tried: dict[Any, list[Any]] = defaultdict(list)
    for tool, number in zip(tools, capture.numbers[tools.index], strict=True):
        tried[tool].append(capture.masked().value(number))
    wide = [bool(kind.expected) and any(map(matcher(kind.kind), tried[kind.tool])) for kind in kinds.itertuples()]
    kinds.loc[wide, ["expected", "why"]] = False, "would also let through a kind that is not expected"
    return kinds.reset_index(drop=True)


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
