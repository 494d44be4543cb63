"""A `tool_use_behavior` callback that fails closed."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from agents import Agent, FunctionToolResult

from workbench.gate.settings import Settings
from workbench.live import sdk
from workbench.live.attach import attach, guards
from workbench.live.behaviors import ResultWithReason, reject
from workbench.live.guard import as_record
from workbench.live.keeper import Keeper, keeper_for
from workbench.live.notes import Notes
from workbench.live.runs import Run, runs_of
from workbench.live.watch import Watch
from workbench.rules.reasons import FINALISED, PASSED
from workbench.rules.redaction import prepare

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Gate(Settings):
    """A callback that ends a run with a tool's result only if it is sound, new and free of secrets.

    Replay it as a candidate, or put it on an agent with `attach`. Its repr is the code that builds it.

    tools: the tools that may end a run. None means all.
    text_tools: tools that may end a run with prose. From any other, prose is `invalid_json`.
    output_type: what the final output must validate as. By default, the agent's.
    expect: by tool, patterns for its known-good kinds of result. A sound result that matches none is `unexpected`.
    rules: `When` conditions, and functions `f(result)` or `f(result, call)` that give a reason code or None.
        A list is for all tools that may end a run. A dict has a list for each tool.
    reply: the final output in place of the result: a template such as "Paid {amount}", a function shaped like a rule,
        or a dict of them by tool. It sees redacted values, and a field that is missing is a `schema_mismatch`.
    skip: reason codes whose checks are off.
    on_secret: "redact" accepts a result without its secrets, and "reject" sends it back to the model.
    secrets: your own `Secrets`: what to remove beyond the built-in rules, and what to leave in.
    once: tools whose repeats an attached gate stops before they run: a list, or a dict with a `Once` for each.
    store: where an attached gate holds `once` calls: a SQLite file's path, a `redis://` URL, or "memory".
    conversation: names the conversation, given the run context. By default it is the trace's group, or the model's
        history.
    audit: a JSONL file that gets one row per live decision, or a function that gets each row as a dict.
    version: a name for these settings, which tables and audit rows repeat.
    """

    def attach(self, agent: Agent[T], shadow: bool = False) -> Agent[T]:
        """A copy of `agent` that this gate guards or, with `shadow`, only watches.

        The tools of the agents that it hands off to are guarded too. Raises ValueError if `once` could not be kept.
        """
        prepare()
        if not shadow:
            return attach(self.keeper, agent)
        twin = copy.copy(agent)
        twin.hooks = Watch(self.shadow_keeper, agent.hooks)
        return twin

    def __call__(self, ctx: sdk.Context, results: list[FunctionToolResult]) -> ResultWithReason:
        if not results:
            return reject(PASSED)
        keeper = keeper_for.get()(self.keeper)
        agent = getattr(results[0].run_item, "agent", None)
        is_attached = keeper in guards(agent)
        run = runs_of(ctx).closest(ctx, agent) if is_attached else None
        calls = [_notes(ctx, agent, run, result) for result in results]
        # A call that ran before the run was stored as JSON may have failed in a way that its output does not show.
        unseen = [call for call in calls if is_attached and call.started and not call.links]
        for call in unseen:
            call.amend(error=True)
        decision = keeper.judge(ctx, agent, calls, run, asked=not unseen)
        return ResultWithReason(decision.outcome in FINALISED, decision.final, decision.reason)

    @cached_property
    def keeper(self) -> Keeper:
        return Keeper(self)

    @cached_property
    def shadow_keeper(self) -> Keeper:
        return Keeper(self, shadow=True)

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts with no memory."""
        return {name: value for name, value in vars(self).items() if not isinstance(value, Keeper)}


def _notes(ctx: sdk.Context, agent: Any, run: Run | None, result: FunctionToolResult) -> Notes:
    """A callback's result, together with what was noted of its call."""
    call_id = getattr(result.run_item, "call_id", None) or ""
    call = run.calls.get(call_id) if run else None
    if not call:
        call = Notes(as_record(result.tool, call_id=call_id, agent=agent and agent.name))
        call.started = ctx.is_tool_approved(result.tool.name, call_id) is not False
    call.finish(result.output)
    if (getattr(result.run_item, "custom_data", None) or {}).get("is_error") is True:
        call.amend(error=True)
    return call
