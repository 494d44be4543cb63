"""Draft a `Gate` from what a capture shows."""

from collections.abc import Collection, Iterable
from typing import Any

import pandas as pd

from workbench import markup
from workbench.captures.capture import Capture
from workbench.captures.load import load
from workbench.gate.expectations import matcher
from workbench.gate.source import source
from workbench.insights.quotes import draft_reply
from workbench.insights.review import WAITS, kind_ids, review
from workbench.live.gate import Gate
from workbench.rules.reasons import OK
from workbench.rules.redaction import Secrets

ENDS_RUNS = 0.75


class Draft(Gate):
    """A `Gate` that says why it is as it is."""

    evidence: pd.DataFrame
    """One row per kind of its tools: whether it is `expected`, and `why`."""
    endings: pd.DataFrame
    """One row per tool: its sound `results`, how many of them `ends_run`, and whether it was `chosen`."""
    notes: list[str]
    """What to know before relying on it."""

    def __str__(self) -> str:
        return "".join(f"# {note}\n" for note in self.notes) + repr(self)

    def _repr_html_(self) -> str:
        return markup.render("draft.html", draft=self, source=source)


def suggest(capture: Any, tools: Collection[str] | None = None) -> Draft:
    """A first `Gate` to read and edit: which tools may end a run, with which kinds of result, and with what reply.

    `capture` is anything that `load` takes. `tools` names the tools to draft for. By default they are those whose
    sound results usually end a run.
    """
    capture = load(capture)
    sound = _sound_results(capture)
    endings = sound.groupby("tool").agg(results=("ends", "size"), ends_run=("ends", "sum")).reset_index()
    if tools is None:
        tools = endings.tool[endings.ends_run >= ENDS_RUNS * endings.results].tolist()
    tools = Gate(tools=tools).tools or ()
    kinds = review(capture)
    if unknown := set(tools) - set(kinds.tool):
        raise ValueError(f"The capture has no result of {sorted(unknown)}. Its tools are in capture.profile.")
    kinds = kinds[kinds.tool.isin(tools)].reset_index(drop=True)
    expected = kinds[kinds.expected]
    patterns = expected.groupby("tool").kind.agg(list)
    expect = {tool: _widest(patterns.get(tool, [])) for tool in tools}
    reply = {}
    for tool, said in sound[sound.ends & sound.kind_id.isin(expected.kind_id)].dropna().groupby("tool"):
        if template := draft_reply(zip(map(capture.masked().value, said.number), said.reply, strict=True)):
            reply[str(tool)] = template
    draft = Draft(tools=tools, expect=expect, reply=reply)
    draft.evidence = kinds
    draft.endings = endings.assign(chosen=endings.tool.isin(tools))
    waiting = kinds.why.str.startswith(WAITS).sum()
    draft.notes = markup.say("draft_notes", draft, waiting).splitlines()
    return draft


def _widest(patterns: Iterable[Any]) -> list[Any]:
    """These patterns, each once, without any text that another of them covers."""
    distinct = {repr(pattern): pattern for pattern in patterns}.values()
    texts = [pattern for pattern in distinct if isinstance(pattern, str)]
    covered = [text for wider in texts for text in filter(matcher(wider), texts) if text != wider]
    return [pattern for pattern in distinct if pattern not in covered]


def _sound_results(capture: Capture) -> pd.DataFrame:
    """The results without a fault, each with whether it `ends` its run and with the model's `reply` to it."""
    table = capture.results[["tool", "turn_id"]].assign(number=capture.numbers, kind_id=kind_ids(capture))
    calls = capture.model_calls(Secrets()).groupby("turn_id")[["last", "reply"]].first()
    table = table.join(calls, "turn_id")
    # Without the model call that followed, a turn is taken to have ended its run if no other came after it.
    is_last = pd.Series(capture.ends_run)
    table["ends"] = is_last.where(table["last"].isna(), table.pop("last").eq(True))
    # A log that names no conversations either is most likely of many, so its order tells nothing.
    table["ends"] &= ~capture.loose_ends | (capture.results.conversation == capture.results.source)
    return table[table.kind_id.map(capture.grouped.all.diagnosis == OK)]
