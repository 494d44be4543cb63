"""What the SDK does not tell a callback: which conversation, run and turn this is, and which calls were made in it."""

import copy
import operator
import os
from collections.abc import Hashable
from typing import Any

from agents import Agent, Handoff, ModelResponse, get_current_trace
from agents.tool_context import ToolContext

from workbench.gate.settings import Conversation
from workbench.live import sdk
from workbench.live.history import History, requested
from workbench.live.notes import Notes


def _new_id() -> str:
    return f"run_{os.urandom(8).hex()}"


class Run:
    """One run, and its latest turn. It does not hold the run's context."""

    history = History()
    """What the model remembered as the run began or was resumed."""
    turn = 0
    response: ModelResponse | None = None
    """None before the first turn, and in a turn that is resumed from JSON."""
    resumed = ended = False
    wrapper: str | None = None
    """The mark on its context wrapper."""
    asked_at = seconds = 0.0
    context: Any = None
    """A recorder's plain copy of the run's context."""

    def __init__(self, ctx: sdk.Context, agent: Any) -> None:
        self.id = self.attempt = _new_id()
        """Each resumption of a run has an `attempt` of its own."""
        self.agent = agent
        self.input = ctx.turn_input
        self.calls: dict[str, Notes] = {}
        self.done: set[Hashable] = set()

    def first(self, *task: Hashable) -> bool:
        """Whether this is the first time that the run is asked about a task."""
        is_new = task not in self.done
        self.done.add(task)
        return is_new

    def begin(self, agent: Agent, response: ModelResponse) -> None:
        """Start the turn of a model response. Several hooks may report the same one."""
        if self.response is response:
            return
        if self.response or self.calls:
            self.turn += 1
        self.agent = agent
        self.response = response
        self.calls = {}
        self.resumed = False
        handoffs = {getattr(way, "tool_name", None) or Handoff.default_tool_name(way) for way in self.agent.handoffs}
        items = [item for item in response.output if item.type == "function_call"]
        hands_off = any(item.name in handoffs for item in items)
        for position, item in enumerate(items):
            if item.name not in handoffs:
                self.note(item, position=position, handoff=hands_off)

    def note(self, item: Any, **more: Any) -> None:
        """Start the notes on a call that the model has made."""
        call = self.calls.setdefault(item.call_id, requested(dict(item), self.history.said))
        call.amend(agent=self.agent.name, **more)

    def is_complete(self) -> bool:
        return all(call.finished for call in self.calls.values())

    def is_idle(self) -> bool:
        return all(call.finished or not call.started for call in self.calls.values())

    def resumption(self) -> "Run":
        twin = copy.copy(self)
        twin.calls = {call_id: copy.copy(call) for call_id, call in self.calls.items()}
        twin.done = self.done.copy()
        twin.resumed = True
        twin.attempt = _new_id()
        return twin


class Runs:
    """A run together with those of the agents that it uses as tools."""

    group: str | None = None
    """The run's `group_id`, which no trace has while tracing is off."""
    choose: Conversation | None = None
    """How an attached gate names the conversation, so that a recording agrees with it."""

    def __init__(self) -> None:
        self.id = _new_id()
        self.members: list[Run] = []
        self.names: dict[Hashable, str] = {}
        """For each observer that has looked it up, the name of the conversation that has this history."""

    def __deepcopy__(self, memo: Any) -> "Runs":
        """A `RunState` gets notes of its own, since it may be resumed more than once."""
        twin = Runs()
        vars(twin).update(vars(self), members=[run.resumption() for run in self.members])
        return twin

    def __reduce__(self) -> Any:
        """A pickled `usage` holds no results."""
        return type(None), ()

    def closest(self, ctx: sdk.Context, agent: Any, call_id: str | None = None) -> Run | None:
        """The agent's run that a context is of. One agent may be in several at once, which their inputs tell apart."""

        def likeness(run: Run) -> tuple[bool, ...]:
            return any(map(operator.is_, run.input, ctx.turn_input)), not run.ended, run.input == ctx.turn_input

        runs = [run for run in self.members if run.agent.name == agent.name]
        return max((run for run in runs if call_id is None or call_id in run.calls), key=likeness, default=None)


def runs_of(ctx: sdk.Context) -> Runs:
    shared = sdk.shared_by_run(ctx)
    runs: Runs = shared.get("workbench") or Runs()
    shared["workbench"] = runs
    return runs


def run_at(ctx: sdk.Context, agent: Agent) -> Run:
    """The run whose own context wrapper this is. It starts here if it is new."""
    runs = runs_of(ctx)
    wrapper = sdk.mark_of(ctx)
    for run in runs.members:
        # A run that was stored as JSON has a new wrapper. It is not the one that asks while it has a call going.
        if not run.ended and (run.wrapper == wrapper or (not run.wrapper and run.is_idle())):
            break
    else:
        if not isinstance(ctx, ToolContext) and all(run.is_idle() for run in runs.members):
            runs = sdk.shared_by_run(ctx)["workbench"] = Runs()  # The user may pass one `usage` to many runs.
        run = Run(ctx, agent)
        runs.members.append(run)
    run.wrapper = wrapper
    return run


def conversations(ctx: sdk.Context, observer: Hashable, choose: Conversation | None) -> list[str]:
    """The conversation's name, first, and any other that it goes by: what `choose` says, else group and history."""
    chosen = choose(ctx) if choose else None
    if chosen in (None, ""):
        runs = runs_of(ctx)
        group = getattr(get_current_trace(), "group_id", None) or runs.group
        name = runs.names.get(observer, runs.id)
        return [group, name] if group else [name]
    if not isinstance(chosen, Hashable) or " at 0x" in str(chosen):
        kind = type(chosen).__name__
        raise TypeError(f"conversation= returned a {kind}, which can change. Return an id, as in ctx.context.user_id.")
    return [str(chosen)]
