"""Whether the answer of a `reset_by` tool says that it has undone something. In doubt it does not."""

from typing import Any

from workbench.gate.decide import parsed
from workbench.gate.paths import leaves, names_of
from workbench.rules.patterns.outline import role_of
from workbench.rules.patterns.words import DOUBTFUL, words_of
from workbench.rules.result import Result
from workbench.rules.vocabulary import read_vocabulary

_WORDS = read_vocabulary("../gate/resets")
_DONE = set(words_of(_WORDS["done"]))
_NOT_DONE = DOUBTFUL.union(words_of(_WORDS["not_done"]))


def says_undone(result: Result) -> bool:
    """No part of a sound answer may speak against it. One must confirm it, or it is a record with an id and no text."""
    if result.diagnosis.shape == "empty":
        return True
    answer = parsed(result, result.diagnosis.body)
    tones = {_tone(names_of(["status", *steps])[-1], value) for steps, value in leaves(answer)}
    return "no" not in tones and ("yes" in tones or ("id" in tones and "text" not in tones))


def _tone(field: str, value: Any) -> str:
    role = role_of(field)
    named = set(words_of(field))
    said = set(words_of(str(value)))
    if value is None or (named & DOUBTFUL and not value):
        return "nothing"
    if "id" in named and not role:
        return "id"
    if role and ((named | said) & _NOT_DONE or (role == "flag" and not value)):
        return "no"
    if role and (said & _DONE or (role in ("status", "code") and value in (0, 200, 201, 204))):
        return "yes"
    if role == "status":
        return "no"
    return "text" if role not in (None, "flag") or " " in str(value) else "nothing"
