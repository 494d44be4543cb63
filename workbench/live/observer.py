"""The hooks that follow a run from turn to turn, for a recorder or a gate."""

import sys
import time
from collections.abc import Hashable
from contextlib import nullcontext
from functools import partial
from typing import Any

from agents import Agent, FunctionTool, ModelResponse
from agents.tool_context import ToolContext

from workbench.gate.ledger import NOT_APPROVED
from workbench.gate.settings import Conversation
from workbench.live import sdk
from workbench.live.history import read_history
from workbench.live.logs import logged
from workbench.live.notes import Notes
from workbench.live.runs import Run, run_at, runs_of
from workbench.rules.diagnosis import digest


class Observer:
    """Its hooks go on to call the user's own. Several observers share one run's notes."""

    may_fail = False
    """It guards the run, so an error of its own should end that."""
    choose: Conversation | None = None
    """How it names a conversation, if other observers should agree."""

    def __init__(self, name: Hashable, trouble: str, theirs: Any) -> None:
        """Observers with one `name` do each thing once between them. `trouble` is logged when a hook fails."""
        self.name = name
        self.trouble = trouble
        self.theirs = theirs
        for hook in dir(self):
            if hook.startswith("on_"):
                setattr(self, hook, partial(self._both, hook))

    async def _both(self, hook: str, *args: Any, **kwargs: Any) -> None:
        with nullcontext() if self.may_fail else logged(self.trouble):
            await getattr(type(self), hook)(self, *args, **kwargs)
        if hasattr(self.theirs, hook):
            await getattr(self.theirs, hook)(*args, **kwargs)

    async def find(self, ctx: sdk.Context, run: Run, links: list[str]) -> Any:
        """The name of the conversation that the first known link leads to, or None."""

    def closed(self, ctx: sdk.Context, run: Run, ended: bool | None, output: Any) -> None:
        """The turn is over: it `ended` the run with `output`, or did not. With None, it died or has to wait."""

    async def on_llm_start(
        self, context: sdk.Context, agent: Agent, system_prompt: str | None, input_items: list[Any]
    ) -> None:
        run = run_at(context, agent)
        run.input = context.turn_input
        if run.resumed or not run.response:
            run.history = read_history(input_items if context.usage.requests else run.input)
        await self._locate(context, run)
        if not run.is_complete():
            for call in read_history(input_items).calls:
                run.calls.get(call.record.call_id or "", call).finish(call.record.output)
        self.close(context, run, False)
        run.asked_at = time.monotonic()

    async def on_llm_end(self, context: sdk.Context, agent: Agent, response: ModelResponse) -> None:
        run = run_at(context, agent)
        run.begin(agent, response)
        run.seconds = round(time.monotonic() - run.asked_at, 3)
        sdk.when_span_ends(lambda died: self.close(context, run, None if died else False))
        for owner in [*agent.tools, *agent.mcp_servers]:
            for guardrail in getattr(owner, "tool_input_guardrails", None) or ():
                sdk.tap(guardrail, "guardrail_function", _hear)
        await self.began(context, run)

    async def began(self, ctx: sdk.Context, run: Run) -> None:
        """The model has answered, and no tool has run yet."""

    async def on_tool_start(self, context: Any, agent: Agent, tool: Any) -> None:
        if isinstance(tool, FunctionTool):
            _, call = await self.call_at(context)
            watch(call, tool, agent)

    async def on_tool_end(self, context: Any, agent: Agent, tool: Any, result: object) -> None:
        if isinstance(tool, FunctionTool):
            run, call = await self.call_at(context)
            call.started = True
            call.finish(result)
            await self.finished(context, run, call)

    async def finished(self, ctx: sdk.Context, run: Run, call: Notes) -> None:
        """A tool has answered."""

    async def on_end(self, context: sdk.Context, agent: Agent, output: Any) -> None:
        if run := runs_of(context).closest(context, agent):
            self.close(context, run, True, output)
            run.ended = True

    def close(self, ctx: sdk.Context, run: Run, ended: bool | None, output: Any = None) -> None:
        for call_id, call in run.calls.items():
            if ctx.is_tool_approved(call.record.tool, call_id) is False:
                call.finish(ctx.get_rejection_message(call.record.tool, call_id) or NOT_APPROVED)
        is_over = ended or run.is_complete()
        if (run.response or run.calls) and run.first(self.name, "close", run.turn, is_over):
            with logged(self.trouble):
                self.closed(ctx, run, ended if is_over else None, output)

    async def call_at(self, ctx: ToolContext) -> tuple[Run, Notes]:
        """The notes on a call in progress. After a resume from JSON, they start here."""
        runs = runs_of(ctx)
        runs.group = getattr(ctx.run_config, "group_id", None) or runs.group
        run = runs.closest(ctx, ctx.agent, ctx.tool_call_id)
        if not run:
            run = runs.closest(ctx, ctx.agent)
            if not run or run.ended or run.input != ctx.turn_input:
                run = Run(ctx, ctx.agent)
                run.history = read_history(ctx.turn_input)
                run.resumed = True
                runs.members.append(run)
            run.note(ctx.tool_call)
        await self._locate(ctx, run)
        return run, run.calls[ctx.tool_call_id]

    async def _locate(self, ctx: sdk.Context, run: Run) -> None:
        """Name the conversation that has the run's history. Until that has worked, it is tried again."""
        if self.name in run.done:
            return
        runs = runs_of(ctx)
        history = run.history
        runs.choose = self.choose or runs.choose
        # Each tool's latest call is tried. Handoffs have no links, and those of a `once` tool last longest.
        latest: dict[str, Notes] = {}
        for call in reversed([*history.calls, *run.calls.values()]):
            latest.setdefault(call.record.tool, call)
        links = [link for call in latest.values() for link in call.links]
        with logged(self.trouble):
            name = await self.find(ctx, run, links) if links else None
            if not name and (history.message or links):
                # Runs that go on from one point agree on this. Those that only begin with the same examples do not.
                name = f"run_{digest(history.message or history.said + links[0])}"
            runs.names.setdefault(self.name, name or runs.id)
            run.done.add(self.name)


def watch(call: Notes, tool: FunctionTool, agent: Any) -> None:
    """Listen for what a result does not show. Call this as the tool starts."""
    call.started = True
    call.read_as(tool)
    hints = getattr(tool, "mcp_annotations", None)
    call.amend(read_only=hints and hints.model_dump(by_alias=True).get("readOnlyHint"))
    sdk.when_tool_raises(lambda report: call.fail(sys.exception()))
    for server in agent.mcp_servers:
        sdk.tap(server, "custom_data_extractor", _hear)
    for name in ("custom_data_extractor", "timeout_error_function"):
        if getattr(tool, name):
            sdk.tap(tool, name, _hear)


def _hear(ctx: ToolContext, given: Any, answer: Any) -> Any:
    run = runs_of(ctx).closest(ctx, ctx.agent, ctx.tool_call_id)
    return run.calls[ctx.tool_call_id].hear(given, answer) if run else answer
