"""What a candidate's answer to one turn amounts to: its outcome, and the harm that it let through."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from agents import FunctionToolResult
from pydantic import BaseModel

from workbench.replaying.fates import Fate, fates
from workbench.rules.jsontext import is_json, to_json
from workbench.rules.leaks import Leaks, leak_of
from workbench.rules.reasons import (
    ACCEPTED,
    DROPPED_SIBLING,
    FAILED_SIBLING,
    OK,
    PASSED,
    PYTHON_REPR,
    REDACTED,
    REJECTED,
    SCHEMA_MISMATCH,
    SENSITIVE,
    TOOL_FAILED,
    UNEXPLAINED,
    Objection,
    gravest,
)
from workbench.rules.reprs import rebuild
from workbench.rules.result import Packed, Result, Turn, dropped_siblings
from workbench.rules.schema import Mismatch, fit

_WORD = re.compile(r"\w+")


class Finding(NamedTuple):
    position: int
    finding: str
    evidence: str


class Assessment(NamedTuple):
    """A candidate's decision on a turn and its harm, not masked yet. Positions count the turn's results."""

    outcome: str
    reason: str
    position: int = 0
    evidence: str = ""
    inferred: bool = False
    """The candidate did not say this itself."""
    final: str | None = None
    """What the caller gets. None also when that is just the result's text."""
    findings: tuple[Finding, ...] = ()
    fates: tuple[Fate, ...] = ()
    faithful: bool = False
    """The final output is the result in another form, with nothing added, so it needs no scan of its own."""
    fitted: bool = False
    """The result was accepted, and fits the `output_type` as it is."""


_REPR = "the caller gets Python's str() of an object, which is not JSON"
_JUST_A_REPR = (Finding(0, PYTHON_REPR, _REPR),)
_AS_IT_IS = Assessment(ACCEPTED, OK)
NEUTRAL = Assessment(PASSED, PASSED)


@dataclasses.dataclass(frozen=True)
class Assessor:
    leaks: Leaks
    output_type: Any
    finds_duplicates: bool = True
    """False for a gate that checks for them, as it knows best: its rules can make one a retry."""

    def rejection(self, turn: Turn, reason: str | None) -> Assessment:
        """A rejection with the callback's own reason or, if it gave none, the diagnosis of its input."""
        if reason == PASSED:
            return NEUTRAL
        objections = [
            gravest([self._harm(result, result.diagnosis.body), leak_of(result, self.leaks)]) for result in turn
        ]
        objection = gravest(objections)
        wanted = reason or (objection and objection.reason)
        if not wanted:
            return unexplained(turn)
        for position, found in enumerate(objections):
            if found and found.reason == wanted:
                return Assessment(REJECTED, wanted, position, found.evidence, inferred=not reason)
        return Assessment(REJECTED, wanted, objections.index(objection))

    def acceptance(
        self,
        turn: Turn,
        final: Any,
        used: Sequence[int],
        reason: str | None = None,
        printed: Any = None,
        given: Any = None,
    ) -> Assessment:
        """An acceptance of a final output that was made from the results at `used`.

        `given` is the first result as the callback got it, and `printed` is the text that the model would see for it.
        """
        chosen = turn[used[0]]
        is_packed = type(chosen.record.output) is Packed
        if len(turn) == 1 and reason != SENSITIVE and self._is_clean(chosen):  # Most turns are this simple.
            if final is chosen.diagnosis.text:
                return _AS_IT_IS
            if is_packed and final is given and str(printed).startswith("{'") and final == chosen.value():
                return Assessment(ACCEPTED, OK, final=printed, findings=_JUST_A_REPR, faithful=True)
        text = str(final)
        made_from = set(used)
        found = tuple(fate for fate in fates(turn, self.leaks, text) if fate.left or fate.position in made_from)
        findings = list(self._findings(turn, final, made_from, found))
        if self.output_type is None and _is_repr(final, text, chosen):
            findings.append(Finding(used[0], PYTHON_REPR, _REPR))
        accepted = Assessment(
            ACCEPTED,
            OK,
            used[0],
            final=None if text == chosen.diagnosis.text else text,
            findings=tuple(findings),
            fates=found,
            faithful=text == chosen.diagnosis.body or (is_packed and not used[0] and text == printed),
            fitted=self.output_type is not None and not self._misfit(chosen.diagnosis.body),
        )
        if any(fate.left for fate in found) or not (found or reason == SENSITIVE):
            return accepted
        # Without `found`, the callback knows of a secret that we do not.
        leak = leak_of(turn[found[0].position], self.leaks) if found else None
        evidence = leak.evidence if leak else ""
        return accepted._replace(outcome=REDACTED, reason=SENSITIVE, evidence=evidence, inferred=reason != SENSITIVE)

    def _is_clean(self, result: Result) -> bool:
        """Whether the result's own text is a harmless final output."""
        diagnosis = result.diagnosis
        flawed = diagnosis.fault or diagnosis.shape == "repr" or result.repeats or result.number in self.leaks
        return not flawed and self.output_type is None

    def _findings(self, turn: Turn, final: Any, used: set[int], found: Sequence[Fate]) -> Iterator[Finding]:
        first_left = {fate.position: fate for fate in reversed(found) if fate.left}
        for position, result in enumerate(turn):
            if position in used:
                if harm := self._harm(result, final):
                    yield Finding(position, *harm)
            elif result.diagnosis.fault == TOOL_FAILED:
                yield Finding(position, FAILED_SIBLING, result.diagnosis.evidence)
            if fate := first_left.get(position):
                yield Finding(position, SENSITIVE, f"{fate.change.path} is in the final output ({fate.left})")
            elif position in used and self.leaks.get(result.number, ()) is None:
                yield Finding(position, SENSITIVE, "could not be scanned for secrets")
        for position in dropped_siblings(turn, used):
            yield Finding(position, DROPPED_SIBLING, "this sound result is not in the final output")

    def _harm(self, result: Result, value: Any) -> Objection | None:
        """What is wrong with delivering `value` for a result, secrets aside."""
        return gravest([result.fault, result.duplicate if self.finds_duplicates else None, self._misfit(value)])

    def _misfit(self, value: Any) -> Objection | None:
        if self.output_type is None or type(value) is self.output_type:
            return None
        try:
            fit(value if isinstance(value, str) else to_json(value), self.output_type)
        except Mismatch as mismatch:
            return Objection(SCHEMA_MISMATCH, str(mismatch))
        except (ValueError, RecursionError):
            return Objection(SCHEMA_MISMATCH, "has no JSON form")
        return None


def unexplained(turn: Turn) -> Assessment:
    """A rejection of sound results. Often the callback expected another type than the one that it was given."""
    types = dict.fromkeys(type(result.value()).__name__ for result in turn)
    evidence = f"the callback gave no reason, and result.output was of type {', '.join(types)}"
    return Assessment(REJECTED, UNEXPLAINED, 0, evidence, inferred=True)


def without_guesses(turns: Sequence[Turn], assessments: Sequence[Assessment]) -> list[Assessment]:
    """The assessments, with `schema_mismatch` inferred only for tools whose fitting results the callback accepts.

    Any other tool's results need not fit, so the callback has merely ignored them.
    """
    pairs = list(zip(turns, assessments, strict=True))
    fitted = {turn[one.position].record.qualified for turn, one in pairs if one.fitted}
    honest = []
    for turn, one in pairs:
        guessed = one.inferred and one.reason == SCHEMA_MISMATCH and turn[one.position].record.qualified not in fitted
        honest.append(unexplained(turn) if guessed else one)
    return honest


def _is_repr(final: Any, text: str, result: Result) -> bool:
    diagnosis = result.diagnosis
    if not isinstance(final, str):
        shaped = isinstance(final, dict | list | tuple | set | bytes | BaseModel) or dataclasses.is_dataclass(final)
        return shaped and (text.startswith("{'") or not is_json(text))
    if text in (diagnosis.text, diagnosis.body):
        return text == diagnosis.text and diagnosis.shape == "repr"
    if diagnosis.prose or is_json(text):
        return False
    with suppress(ValueError):  # The callback applied str() itself.
        rebuild(text)
        return True
    return False


def sources(turn: Turn, given: Sequence[FunctionToolResult], final: Any) -> list[int]:
    """The positions of the results that a final output was made from, judged by the words that only each one has."""
    if len(turn) == 1:
        return [0]
    for position, result in enumerate(given):
        if result.output is final:
            return [position]
    said = set(_WORD.findall(str(final).lower()))
    words = [set(_WORD.findall(result.diagnosis.body.lower())) for result in turn]
    counts = Counter(word for own in words for word in own)
    shares = [_share({word for word in own if counts[word] == 1}, said) for own in words]
    if used := [position for position, share in enumerate(shares) if share > 0.5]:
        return used
    return [max(range(len(turn)), key=lambda at: (shares[at], _share(words[at], said), not turn[at].fault))]


def _share(words: set[str], said: set[str]) -> float:
    return len(words & said) / max(len(words), 1)
