"""Every workaround for what the SDK does not offer. Each says which of the SDK's habits it relies on."""

import copy
import inspect
import os
import re
import sys
import weakref
from collections.abc import Awaitable, Callable
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    Handoff,
    ModelBehaviorError,
    RunContextWrapper,
    SpanError,
    Tool,
    UserError,
    get_current_span,
)
from agents.tool_context import ToolContext

from workbench.rules.record import Record

Context = RunContextWrapper
Listener = Callable[[ToolContext, Any, Any], Any]
"""Gets a tool call's context, and the last argument and the answer of a function called for it. Gives the answer."""


def shared_by_run(ctx: Context) -> dict[str, Any]:
    """Attributes that all of a run's hooks, guardrails and tools can reach, and that go when the run does.

    Each of them is given another context object, but all share one `usage`, as do agents that are used as tools.
    A `RunState` takes a deep copy of it, and leaves extra attributes out of its JSON.
    """
    return vars(ctx.usage)


def mark_of(ctx: Context) -> str:
    """A name for a context wrapper. A `RunState` copies it with the wrapper, but leaves it out of its JSON."""
    return str(vars(ctx).setdefault("workbench", os.urandom(8).hex()))


def when_span_ends(action: Callable[[bool], None]) -> None:
    """Call `action` as the current turn or tool call ends, with whether an exception ended it.

    No hook says that a run has paused or died. A span is always finished, and exists with tracing off too.
    """
    span: Any = get_current_span()
    finish = span.finish
    handling = sys.exception()

    def finishing(reset_current: bool = False) -> None:
        span.finish = finish
        action(sys.exception() is not handling)
        finish(reset_current)

    span.finish = finishing


def when_tool_raises(listener: Callable[[SpanError], None]) -> None:
    """The SDK turns a tool's exception into ordinary text. It is in hand only while it is reported to the span."""
    span: Any = get_current_span()
    report = span.set_error

    def set_error(error: SpanError) -> None:
        listener(error)
        report(error)

    span.set_error = set_error


def replace_span_output(output: Any) -> None:
    """An MCP tool puts its raw output in its span, where it stays if a guardrail then ends the run."""
    span: Any = get_current_span()
    if getattr(span.span_data, "output", None):
        span.span_data.output = output


def refused_its_arguments(error: BaseException | None, record: Record) -> bool:
    """Whether the SDK raised this before it ran the tool. The type alone may come from an agent inside the tool."""
    words = rf"Invalid JSON input for tool {re.escape(record.tool)}(:|$)"
    words += rf"|Failed to call tool '{re.escape(record.own_name)}' .*: missing required parameters"
    return isinstance(error, ModelBehaviorError | UserError) and bool(re.match(words, str(error)))


class _Tap:
    """Stands in for one of the user's functions, and shows a listener what passes through."""

    def __init__(self, theirs: Any, listener: Listener) -> None:
        self.theirs = theirs
        self.listener = listener
        self.users = 0
        self.__name__ = getattr(theirs, "__name__", type(theirs).__name__)

    async def __call__(self, *args: Any) -> Any:
        answer = self.theirs(*args) if self.theirs else None
        if inspect.isawaitable(answer):
            answer = await answer
        for value in (args[0], *vars(args[0]).values()):
            if isinstance(value, ToolContext):
                return self.listener(value, args[-1], answer)
        return answer


def tap(owner: Any, name: str, listener: Listener) -> None:
    """Listen to the owner's function until the current span ends.

    MCP's `isError`, `custom_data`, a timeout and a guardrail's refusal reach no hook. A look-alike cannot take a
    server's place, since approval policies compare it with `is`.
    """
    tapped = getattr(owner, name, None)
    if not isinstance(tapped, _Tap):
        tapped = _Tap(tapped, listener)
    tapped.users += 1
    setattr(owner, name, tapped)

    def restore(died: bool) -> None:
        tapped.users -= 1
        if not tapped.users:
            setattr(owner, name, tapped.theirs)

    when_span_ends(restore)


class Invoker:
    """Takes the place of a tool's `on_invoke_tool`, which is the only way to change a result and keep its form.

    Before it asks an approval policy, the SDK validates the arguments if the invoker is of its own class. So this
    passes for that class, or a coerced argument could slip past the policy.
    """

    def __init__(self, ours: Callable[[Any, str], Awaitable[Any]], theirs: Any) -> None:
        self.ours = ours
        self.theirs = theirs
        self.prepare_arguments = getattr(theirs, "prepare_arguments", None)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self.theirs.__class__ if self.prepare_arguments else Invoker

    async def __call__(self, ctx: Any, arguments: str) -> Any:
        return await self.ours(ctx, arguments)


def with_tools_changed(agent: Agent, change: Callable[[Tool], Tool], **attributes: Any) -> Agent:
    """A copy of an agent whose every tool goes through `change`, and whose class has these attributes.

    The tools of MCP servers and sandboxes exist only at run time. Only a subclass survives `clone`, and `clone`
    cannot make the copy, since it calls an `__init__` that may be the user's own.
    """
    base = type(agent)

    async def get_all_tools(self: Agent, run_context: Context) -> list[Tool]:
        return [change(tool) for tool in await base.get_all_tools(self, run_context)]

    twin = copy.copy(agent)
    twin.__class__ = type(base.__name__, (base,), {"get_all_tools": get_all_tools, **attributes})
    return twin


def list_mcp_tools_as(twin: Agent, original: Agent) -> None:
    """An MCP server's filter or approval policy gets the agent that lists its tools, and may compare it with `is`."""
    vars(twin).update(get_mcp_tools=original.get_mcp_tools)


def agents_behind(way: Any) -> list[Agent]:
    """The agent behind a handoff or an agent tool. The SDK has no public name for it, so go by its type."""
    if isinstance(way, Agent):
        return [way]
    held = vars(way).values() if isinstance(way, Handoff | FunctionTool) else []
    agents = [value() if isinstance(value, weakref.ref) else value for value in held]
    return [value for value in agents if isinstance(value, Agent)]


def redirected(way: Handoff, change: Callable[[Agent], Agent]) -> Handoff:
    """A handoff to what `change` makes of the agent. A stored run is resumed through its weak reference."""

    async def on_invoke_handoff(ctx: Context, arguments: str) -> Agent:
        return change(await way.on_invoke_handoff(ctx, arguments))

    twin = copy.copy(way)
    twin.on_invoke_handoff = on_invoke_handoff
    for name, value in vars(way).items():
        for agent in agents_behind(value()) if isinstance(value, weakref.ref) else ():
            setattr(twin, name, weakref.ref(change(agent)))
    return twin


def renames(server: str, tool: str) -> bool:
    """Whether a tool's own name cannot be read from the name that carries its server's: it is cut or respelt."""
    is_intact = len(f"mcp_{server}__{tool}") <= 64 and re.fullmatch(r"[A-Za-z0-9]+([-_][A-Za-z0-9]+)*", tool)
    return not is_intact and not tool.startswith("mcp_")
