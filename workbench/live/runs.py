"""What the SDK does not tell a callback: the run, the turn, and each call's arguments and fate.

Hooks, guardrails and the callback are each given another context object. All of one run share its `usage`, so that
is the key. After an approval pause even that is new, and the run is found again by the ids of its waiting calls.
"""

import itertools
import os
import sys
import time
import weakref
from collections.abc import Callable, Collection, Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from agents import (
    Agent,
    FunctionToolResult,
    Handoff,
    ModelResponse,
    RunContextWrapper,
    SpanError,
    get_current_span,
    get_current_trace,
)
from agents.tool_context import ToolContext

from workbench.rules.diagnose import Leaks, examine, find_leaks
from workbench.rules.markers import mentions_timeout
from workbench.rules.redaction import Secrets
from workbench.rules.result import Result

Context = RunContextWrapper[Any]
Conversation = Callable[[Context], Any]

MAX_PAUSED = 10_000
replaying: ContextVar[list[str] | None] = ContextVar("replaying", default=None)
"""During a replay, a list whose one item is the conversation being replayed."""

numbers = itertools.count(1)


@dataclass(eq=False, repr=False)
class Call:
    result: Result
    finished: bool = False
    replacement: str | None = None
    """The redacted text that a guardrail handed on in place of the output."""
    recorders: list[object] = field(default_factory=list)
    scans: dict[Secrets, Leaks] = field(default_factory=dict)

    def finish(self, output: Any) -> None:
        """Note the output, unless it is the one already noted or our own replacement for it."""
        if self.finished and (output is self.result.output or (isinstance(output, str) and output == self.replacement)):
            return
        self.result.output, self.result.timestamp, self.result.shape = output, time.time(), ""
        self.finished, self.scans = True, {}

    def examined(self) -> Result:
        if not self.result.shape:
            examine(self.result)
        return self.result

    def leaks(self, secrets: Secrets) -> Leaks:
        if secrets not in self.scans:
            self.scans[secrets] = find_leaks([self.examined()], secrets)
        return self.scans[secrets]


@dataclass(eq=False, repr=False)
class Thread:
    """A run's own turns, or those of an agent that it uses as a tool."""

    id: str = field(default_factory=lambda: f"run_{os.urandom(8).hex()}")
    turn: int = -1
    response: ModelResponse | None = None


@dataclass(eq=False, repr=False)
class Run:
    context_id: int
    main: Thread = field(default_factory=Thread)
    calls: dict[tuple[str, str], Call] = field(default_factory=dict)
    """The latest turn's calls, by agent name and call id."""
    conversation: Hashable = None
    """As an attached gate names it, so that a recording agrees with the gate."""

    @cached_property
    def inner(self) -> weakref.WeakKeyDictionary[Context, Thread]:
        return weakref.WeakKeyDictionary()

    def calls_of(self, agent: Agent[Any]) -> list[Call]:
        return [call for (name, _), call in list(self.calls.items()) if name == agent.name]


_runs: dict[int, Run] = {}
_waiting: dict[Run, None] = {}


def run_of(ctx: Context, agent: str = "", call_ids: Collection[str] = ()) -> Run:
    """The run of `ctx`. If it is resuming, give the calls at hand to find it by."""
    key = id(ctx.usage)
    if key not in _runs:
        _runs[key] = (call_ids and ctx.usage.requests and _paused(ctx, agent, call_ids)) or Run(id(ctx.context))
        weakref.finalize(ctx.usage, _forget, key)
    return _runs[key]


def _paused(ctx: Context, agent: str, call_ids: Collection[str]) -> Run | None:
    """The latest run with one of these calls. Only a scripted model reuses ids, and then the context decides."""
    paused = [run for run in list(_waiting) if any((agent, call_id) in run.calls for call_id in call_ids)]
    return max(reversed(paused), key=lambda run: run.context_id == id(ctx.context), default=None)


def _forget(key: int) -> None:
    run = _runs.pop(key)
    if all(call.finished for call in run.calls.values()):
        _waiting.pop(run, None)


def start_turn(ctx: Context, agent: Agent[Any], response: ModelResponse) -> None:
    """Note the function calls of a model response. Several hooks may report the same one."""
    run = run_of(ctx)
    thread = run.inner.setdefault(ctx, Thread()) if isinstance(ctx, ToolContext) else run.main
    if thread.response is response:
        return
    thread.response, thread.turn = response, thread.turn + 1
    for key, call in list(run.calls.items()):
        if call.result.run == thread.id:
            del run.calls[key]
    handoffs = {h.tool_name if isinstance(h, Handoff) else Handoff.default_tool_name(h) for h in agent.handoffs}
    items = [item for item in response.output if item.type == "function_call"]
    hands_off = any(item.name in handoffs for item in items)
    for position, item in enumerate(items):
        if item.name not in handoffs:
            result = _add(run, thread, agent.name, item.name, item.call_id, item.arguments).result
            result.position, result.handoff = position, hands_off
    _waiting.pop(run, None)
    if run.calls:
        _waiting[run] = None
    if len(_waiting) > MAX_PAUSED:
        _waiting.pop(next(iter(list(_waiting))), None)


def _add(run: Run, thread: Thread, agent: str, tool: str, call_id: str, arguments: str | None) -> Call:
    result = Result(tool, None, arguments, run=thread.id, turn=max(thread.turn, 0), call_id=call_id, agent=agent)
    result.number = next(numbers)
    return run.calls.setdefault((agent, call_id), Call(result))


def call_of(ctx: Context, agent: Agent[Any], tool: str, call_id: str) -> Call:
    """The notes on one call. They are started here if no hook saw the model make it, as in another process."""
    run = run_of(ctx, agent.name, [call_id])
    if known := run.calls.get((agent.name, call_id)):
        return known
    run.main.turn = max(run.main.turn, 0)
    own = isinstance(ctx, ToolContext) and ctx.tool_call_id == call_id
    return _add(run, run.main, agent.name, tool, call_id, getattr(ctx, "tool_arguments", None) if own else None)


def current_call(ctx: Any, agent: Any) -> Call:
    """The notes on the call that a `ToolContext` is for."""
    return call_of(ctx, agent, ctx.tool_name, ctx.tool_call_id)


def note(ctx: Context, agent: Any, result: FunctionToolResult, watched: bool) -> Call:
    """A callback's result together with what hooks and guardrails noted of its call, if it was `watched`."""
    item: Any = result.run_item
    name, call_id = result.tool.name, getattr(item, "call_id", None) or ""
    if watched:
        call = call_of(ctx, agent, name, call_id)
    else:
        call = Call(Result(name, None, call_id=call_id, agent=agent and agent.name, number=next(numbers)))
    if not call.finished:
        call.finish(result.output)
        refused = ctx.is_tool_approved(name, call_id) is False
        call.result.error |= refused or (getattr(item, "custom_data", None) or {}).get("is_error") is True
    return call


def conversation_of(ctx: Context, choose: Conversation | None) -> Hashable:
    """What `choose` says, else the trace's group, else the run."""
    chosen = choose(ctx) if choose else None
    if chosen is None or chosen == "":
        return getattr(get_current_trace(), "group_id", None) or run_of(ctx).main.id
    try:
        hash(chosen)
    except TypeError:
        return repr(chosen)
    return chosen  # type: ignore[no-any-return]


def watch_for_exception(call: Call, clean: Callable[[SpanError], SpanError] = lambda error: error) -> None:
    """Mark the call as failed if the tool raises. Call this as the tool starts.

    The SDK turns an exception into ordinary text, the same for a declined card as for a lost answer. The one moment
    at which the exception can be seen is while the SDK reports it to the tool's span, which exists with tracing off.
    """
    span = get_current_span()
    if span is None:
        return
    report = span.set_error

    def set_error(error: SpanError) -> None:
        call.result.error, exception = True, sys.exception()
        for _ in range(10):
            if exception is not None:
                call.result.timed_out |= mentions_timeout(f"{type(exception).__name__} {exception}")
                exception = exception.__cause__ or exception.__context__
        report(clean(error))

    span.set_error = set_error  # type: ignore[method-assign]
