"""Put turns to one candidate, as the Runner would."""

import asyncio
import inspect
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from agents import ToolsToFinalOutputResult

from workbench.errors import RuleError, origin
from workbench.gate.decide import Situation, decide
from workbench.live.behaviors import as_callback
from workbench.live.gate import Gate
from workbench.live.keeper import Keeper, keeper_for
from workbench.progress import progress
from workbench.replaying.assess import NEUTRAL, Assessment, Assessor, sources
from workbench.replaying.job import Job, Role
from workbench.replaying.loop import finish
from workbench.replaying.memory import Memory
from workbench.replaying.network import no_network, stopped_calls
from workbench.replaying.stage import Stage
from workbench.rules.echoes import in_arguments
from workbench.rules.reasons import CRASHED, DUPLICATE, FINALISED, NETWORK, PASSED
from workbench.rules.result import Turn
from workbench.rules.schema import declared

# A second pass covers the first turns and the first final outputs, since those are what a callback remembers.
_TURNS = 25
_FINALS = 5
_FURTHEST = 5000

Asker = Callable[[Turn], Awaitable[Assessment]]


class Pass(NamedTuple):
    assessments: list[Assessment]
    """One for each turn."""
    remembers: bool
    """The candidate wrote to its copy of its memory."""


def ask(job: Job) -> Pass:
    """One pass of a fresh copy of the candidate over the turns. Unless `job.network`, it can send nothing."""
    memory = Memory()
    attempts: list[list[str]] = []
    with nullcontext() if job.network else no_network():
        assessments = finish(_each_turn(job, memory, attempts))
    # Only now, since a thread that a turn has started may try to send long after it.
    for turn, calls in enumerate(attempts):
        if calls:
            evidence = f"it called {calls[0]}, which was stopped: pass network=True to allow that"
            assessments[turn] = Assessment(CRASHED, NETWORK, evidence=evidence)
    return Pass(assessments, memory.changed())


def is_steady(job: Job, assessments: list[Assessment]) -> bool:
    """Whether a second pass over the first turns, in this process, answers alike."""
    if job.network:  # It could send something twice.
        return True
    finals = (place for place, one in enumerate(assessments[:_FURTHEST], 1) if one.outcome in FINALISED)
    count = max([_TURNS, *islice(finals, _FINALS)])
    again = ask(replace(job, turns=job.turns[:count])).assessments
    return all((a.outcome, a.final) == (b.outcome, b.final) for a, b in zip(again, assessments, strict=False))


async def _each_turn(job: Job, memory: Memory, attempts: list[list[str]]) -> list[Assessment]:
    behaviors = {agent: memory.own(role.behavior) for agent, role in job.roles.items()}
    stage = Stage(job, memory)
    # Each gate is lent an empty keeper, also one that a callback calls, so its live memory and log are left alone.
    keeper_for.set(cache(lambda own: _LentKeeper(own, stage)))
    askers: dict[str | None, Asker] = {}
    for agent, behavior in behaviors.items():
        if isinstance(behavior, Gate) and type(behavior).__call__ is Gate.__call__:
            askers[agent] = _as_if_attached(behavior, job.roles[agent], job.turns, stage)
        else:
            askers[agent] = _called(behavior, job.roles[agent], stage)
    assessments = []
    for turn in progress(job.turns, f"Replaying {job.name}", "turns"):
        stage.conversation = turn[0].record.conversation
        if not job.network:
            attempts.append([])
            stopped_calls.set(attempts[-1])
        try:
            assessments.append(await askers.get(turn[0].record.agent, askers[None])(turn))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            assessments.append(_crash(error))
    return assessments


def _crash(error: BaseException) -> Assessment:
    task = asyncio.current_task()
    if isinstance(error, asyncio.CancelledError) and task and task.cancelling():  # The replay itself was interrupted.
        raise error
    evidence = str(error) if isinstance(error, RuleError) else f"{origin(error)}: {error}"
    return Assessment(CRASHED, type(error).__name__, evidence=evidence)


def _as_if_attached(gate: Gate, role: Role, turns: Sequence[Turn], stage: Stage) -> Asker:
    """A gate knows the arguments and error flags, as its hooks would have noted them."""
    keeper = keeper_for.get()(gate.keeper)
    assessor = Assessor(role.leaks, declared(gate.output_type or role.output_type), DUPLICATE in gate.skip)
    present = {result.number: result.record for turn in turns for result in turn}
    numbers = list(present)
    named = {numbers[index]: found for index, found in in_arguments(list(present.values()), gate.secrets).items()}

    async def asker(turn: Turn) -> Assessment:
        conversation = stage.conversation
        context = stage.context_of(turn)
        for result in turn:
            # A narrowed capture may lack the first of two calls. The gate would have seen it.
            if result.repeats and result.repeats.number not in present:
                keeper.repeats.earlier(conversation, result.repeats)
                keeper.rehearsal.rehearse(conversation, [result.repeats], context)
            if result.number in named:
                keeper.echoes.learn(conversation, [named[result.number]])
        if gate.once:
            turn = keeper.rehearsal.rehearse(conversation, turn, context)
        leaks = keeper.echoes.follow(conversation, turn, role.gate_leaks)
        situation = Situation(conversation, keeper.repeats, leaks, role.output_type, context)
        outcome, reason, position, evidence, final = decide(gate, turn, situation)
        if outcome in FINALISED:
            return assessor.acceptance(turn, final, [position], reason)
        return NEUTRAL if outcome == PASSED else Assessment(outcome, reason, position, evidence)

    return asker


def _called(behavior: Any, role: Role, stage: Stage) -> Asker:
    callback = as_callback(behavior)
    assessor = Assessor(role.leaks, declared(role.output_type))

    async def asker(turn: Turn) -> Assessment:
        if turn[0].record.handoff:  # The SDK does not call the callback.
            return NEUTRAL
        given = [stage.tool_result(result) for result in turn]
        printed = vars(given[0].run_item)["raw_item"]["output"]
        answer: Any = callback(stage.wrapper(turn), given.copy())
        if not isinstance(answer, ToolsToFinalOutputResult) and inspect.isawaitable(answer):
            answer = await answer
        if not isinstance(answer, ToolsToFinalOutputResult):
            evidence = f"returned {type(answer).__name__}, not a ToolsToFinalOutputResult"
            return Assessment(CRASHED, "UserError", evidence=evidence)
        reason = getattr(answer, "reason", None)
        reason = str(getattr(reason, "value", reason)) if reason else None
        if not answer.is_final_output:
            return assessor.rejection(turn, reason)
        final = answer.final_output
        return assessor.acceptance(turn, final, sources(turn, given, final), reason, printed, given[0].output)

    return asker


class _LentKeeper(Keeper):
    def __init__(self, own: Keeper, stage: Stage) -> None:
        super().__init__(own.gate, shadow=own.shadow, limit=sys.maxsize)
        self.stage = stage

    def conversations(self, ctx: Any) -> list[str]:
        return [self.stage.conversation]

    def audit(self, *args: Any, **more: Any) -> None:
        pass
