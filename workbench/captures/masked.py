"""A capture as it may be shown. Every piece of captured text reaches a table through here."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.captures.contents import Contents
from workbench.captures.masker import Masker, column_of, objects, texts
from workbench.captures.problem import Problem
from workbench.mathjax import leave_frames_alone
from workbench.rules.diagnosis import arguments_text, digest
from workbench.rules.jsontext import parse
from workbench.rules.leaks import find_leaks, leak_of, secrets_of
from workbench.rules.reasons import OK, Objection, gravest
from workbench.rules.record import UNNAMED_RUN
from workbench.rules.redaction import Secrets, redact_all
from workbench.rules.result import Result, Turn

leave_frames_alone()

_NONE = Objection(OK, "")


class Masked:
    """Lists and tables here have an entry for each result, by its number."""

    def __init__(self, contents: Contents, secrets: Secrets) -> None:
        self.contents = contents
        self.leaks = find_leaks(contents.results, secrets)
        arguments = [arguments_text(result.record) for result in contents.results]
        scanned = redact_all(arguments, secrets)
        in_arguments = {number: secrets_of(redaction) for number, redaction in scanned.items()}
        self.known = in_arguments | {
            number: secrets_of(leak) | secrets_of(scanned.get(number)) for number, leak in self.leaks.items()
        }
        """The raw secrets in a result or in its arguments, for those that have any."""
        self.found: set[str] = set().union(*self.known.values())
        """The raw secrets of the whole capture."""
        self.masker = Masker(secrets, self.found)
        self.arguments = self.masker.finish(arguments, scanned, self.known)
        outputs = [result.diagnosis.text for result in contents.results]
        self.outputs = self.masker.finish(outputs, self.leaks, in_arguments)
        changed = [number for number, text in enumerate(outputs) if self.outputs[number] is not text]
        for index, echoed in self.masker.recurring([outputs[number] for number in changed]).items():
            self.known.setdefault(changed[index], set()).update(echoed)

    def known_in(self, turn: Turn) -> set[str]:
        return {secret for result in turn for secret in self.known.get(result.number, ())}

    def value(self, number: int) -> Any:
        """What a pattern is matched against: a parsed result, or the text of one that is prose."""
        diagnosis = self.contents.results[number].diagnosis
        body = self.outputs[number]
        if body == diagnosis.text:
            body = diagnosis.body
        elif diagnosis.body != diagnosis.text:
            (body,) = self.masker.mask([diagnosis.body], {0: self.known.get(number, set())})
        return body if diagnosis.prose else parsed_or_text(body)

    @cached_property
    def table(self) -> pd.DataFrame:
        results = self.contents.results
        names = self.masker.names
        given = partial(column_of, [result.record for result in results])
        turn_ids = np.array(self.contents.turn_ids, int)
        run_ids = np.array(self.contents.run_ids, int)[turn_ids]
        # A turn that the recording does not name gets its place in the run.
        places = pd.Series(turn_ids).groupby(run_ids).rank("dense").tolist()
        turns = [int(place) - 1 if turn is None else turn for turn, place in zip(given("turn"), places, strict=True)]
        objections = list(map(self._objection, results))
        columns = {
            "conversation": names(given("conversation")),
            "run": names(given("run"), missing=UNNAMED_RUN),
            "turn": np.array(turns) if set(map(type, turns)) <= {int} else names(list(map(str, turns))),
            "call_id": names(given("call_id"), missing="call_"),
            "agent": names(given("agent")),
            "tool": names(given("tool")),
            "arguments": objects(self.arguments).where(objects(given("arguments")).notna(), None),
            "output": objects(self.outputs),
            "timestamp": _times(given("timestamp")),
            "label": names(given("label")),
            "shape": texts([result.diagnosis.shape for result in results]),
            "diagnosis": texts(column_of(objections, "reason")),
            "evidence": names(column_of(objections, "evidence")),
            "rebuilt": np.array(given("rebuilt"), bool),
            "source": names(given("source")),
            "line": pd.array(np.array(given("line"), float), "Int64"),
            "result_hash": texts(list(map(digest, self.outputs))),
            "turn_id": turn_ids,
            "run_id": run_ids,
        }
        return pd.DataFrame(columns, copy=False)

    def _objection(self, result: Result) -> Objection:
        if result.diagnosis.fault or result.repeats or result.number in self.leaks:
            return gravest([result.fault, result.duplicate, leak_of(result, self.leaks)]) or _NONE
        return _NONE

    @cached_property
    def model_calls(self) -> pd.DataFrame:
        """One row per model call, with the id of the turn that it followed and of its run. Either may be -1."""
        contents = self.contents
        given = partial(column_of, contents.model_calls)
        replies = [(turn >= 0 and reply) or "" for turn, reply in zip(contents.followed, given("reply"), strict=True)]
        known = {at: self.known_in(contents.turns[contents.followed[at]]) for at, reply in enumerate(replies) if reply}
        columns = {
            "turn_id": np.array(contents.followed, int),
            "run_id": np.array(contents.calling_runs, int),
            "last": np.array(given("last"), bool),
            "reply": objects([reply or None for reply in self.masker.mask(replies, known)]),
            "tokens": np.array(given("tokens"), float),
            "seconds": np.array(given("seconds"), float),
            "estimated": np.array(given("estimated"), bool),
        }
        return pd.DataFrame(columns)


def in_last_turn(results: pd.DataFrame) -> NDArray[np.bool_]:
    """Whether each of these results is in the last turn that they show of its run."""
    return (results.turn_id == results.groupby("run_id").turn_id.transform("max")).to_numpy()


def parsed_or_text(text: str) -> Any:
    try:
        return parse(text)
    except ValueError:
        return text


def problem_table(problems: Sequence[Problem]) -> pd.DataFrame:
    given = partial(column_of, problems)
    sources = Masker(Secrets(), ()).names(given("source"))
    return pd.DataFrame(
        {"source": sources, "line": pd.array(given("line"), "Int64"), "problem": texts(given("problem"))}
    )


def _times(seconds: Sequence[float | None]) -> pd.DatetimeIndex:
    micros = np.round(np.array(seconds, float) * 1e6)
    return pd.DatetimeIndex(micros.astype("datetime64[us]"), tz="UTC")
