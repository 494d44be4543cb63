"""What the caller gets from a candidate, and how a replay finds that out."""

import inspect
from collections.abc import Sequence
from functools import wraps
from itertools import chain
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from workbench.captures.load import capture_of
from workbench.checklist.plants import ToolUse
from workbench.live.behaviors import as_callback
from workbench.live.gate import Gate
from workbench.replaying.ask import ask
from workbench.replaying.assess import Assessment
from workbench.replaying.job import Job, Role
from workbench.rules.jsontext import to_json
from workbench.rules.leaks import find_leaks
from workbench.rules.reasons import CRASHED, FINALISED, SCHEMA_MISMATCH
from workbench.rules.record import Record
from workbench.rules.result import Turn
from workbench.rules.schema import Mismatch, fit


class Delivery(NamedTuple):
    """How the last run of a case ended. It is not masked."""

    final: str | None = None
    """The final output as text. None if the run went on or crashed."""
    type_name: str = "str"
    mistyped: bool = False
    """The final output is no instance of the `output_type`."""
    reason: str = ""
    crash: str = ""
    ledger: Sequence[str] = ()
    """The order of each call that really ran. It is a list only if a guardrail was on trial."""
    model_read: str = ""
    """What the model was sent after the turn. Only the real Runner tells this."""


def delivered(value: Any, output_type: Any) -> Delivery:
    """What the Runner makes of an accepted value: text, or under an `output_type` the value as it is."""
    if output_type is None:
        return Delivery(final=str(value))
    delivery = Delivery(final=str(value), type_name=type(value).__name__)
    try:
        if hasattr(output_type, "is_plain_text"):  # The user's own schema names no type, and only validates text.
            fit(to_json(value), output_type)
        else:  # Like `isinstance`, but also for a type such as `list[Card]`, and for the fields inside.
            TypeAdapter(output_type).dump_python(value, warnings="error")
    except (Mismatch, TypeError, ValueError):
        return delivery._replace(mistyped=True)
    return delivery


def watched(function: Any, answers: list[Any]) -> Any:
    """An async function that does the same, and adds what it returns to `answers`."""

    def noted(answer: Any) -> Any:
        """A replay shares this function, where it would copy a list that `watcher` held itself."""
        answers.append(answer)
        return answer

    @wraps(function, updated=())  # By this a replay knows to copy the function's memory.
    async def watcher(*arguments: Any) -> Any:
        answer = function(*arguments)
        return noted(await answer if inspect.isawaitable(answer) else answer)

    return watcher


def assess(
    candidate: Any, output_type: Any, context: Any, turns: Sequence[Turn], moments: Any = None
) -> list[Assessment]:
    """A fresh copy's answers. The caller holds the network guard, once for all cases."""
    leaks = find_leaks(list(chain(*turns)), candidate.secrets) if isinstance(candidate, Gate) else {}
    role = Role(candidate, output_type, {}, leaks)
    return ask(Job("the check", {None: role}, turns, moments, context, network=True)).assessments


def replayed(candidate: Any, output_type: Any, context: Any, agent: str | None, runs: list[list[ToolUse]]) -> Delivery:
    """What comes of the last of these runs in a replay."""
    turns = capture_of(
        Record(use.tool, use.output, use.arguments, "check", str(run), 0, agent=agent, exact=True)
        for run, uses in enumerate(runs)
        for use in uses
    ).turns
    answers: list[Any] = []
    if not isinstance(candidate, Gate):  # A gate is replayed as if attached, and makes its own instances.
        candidate = watched(as_callback(candidate), answers)
    last = assess(candidate, output_type, context, turns)[-1]
    if last.outcome == CRASHED:
        return Delivery(crash=last.evidence)
    if last.outcome not in FINALISED:
        return Delivery(reason="" if last.inferred else last.reason)
    if answers:
        return delivered(answers[-1].final_output, output_type)
    final = last.final or turns[-1][last.position].diagnosis.text
    misfit = any(found.finding == SCHEMA_MISMATCH for found in last.findings)
    return Delivery(final=final, type_name=getattr(output_type, "__name__", "str"), mistyped=misfit)
