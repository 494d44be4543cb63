"""Wire a `Gate` into a copy of an agent."""

import copy
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any, TypeVar

from agents import (
    Agent,
    AgentHooks,
    AgentOutputSchemaBase,
    FunctionTool,
    FunctionToolResult,
    ModelResponse,
    SpanError,
    ToolsToFinalOutputResult,
)
from agents.tool_context import ToolContext

from workbench.errors import RuleError
from workbench.live import runs
from workbench.live.calls import Call
from workbench.live.decision import as_callback
from workbench.live.guardrails import RemoveSecrets, StopRepeats
from workbench.live.hooks import chain
from workbench.live.logs import logger
from workbench.live.policy import place
from workbench.rules.redaction import mask
from workbench.rules.schema import declared

if TYPE_CHECKING:
    from workbench.live.gate import Gate

T = TypeVar("T")


def attach(gate: "Gate", agent: Agent[T], shadow: bool) -> Agent[T]:
    hooks = agent.hooks
    if isinstance(hooks, Watch) and not shadow:  # This gate takes over from one attached before.
        hooks = hooks.theirs
    changes: dict[str, Any] = {
        "hooks": Watch(gate, hooks, shadow),
        "mcp_servers": [_view(server, None if shadow else gate) for server in agent.mcp_servers],
        "tool_use_behavior": Shadow(gate, agent.tool_use_behavior) if shadow else gate,
        "tools": [tool if shadow else _guarded(tool, gate) for tool in agent.tools],
    }
    if not shadow and declared(gate.output_type) and agent.output_type in (None, str):
        changes["output_type"] = KeepInstance()
    return agent.clone(**changes)


def is_guarded(tool: Any, gate: "Gate") -> bool:
    return any(isinstance(g, RemoveSecrets) and g.gate is gate for g in tool.tool_output_guardrails or ())


def _guardrails(owner: Any, gate: "Gate") -> dict[str, list[Any]]:
    before = [g for g in owner.tool_input_guardrails or [] if not isinstance(g, StopRepeats)]
    after = [g for g in owner.tool_output_guardrails or [] if not isinstance(g, RemoveSecrets)]
    return {
        "tool_input_guardrails": [*before, StopRepeats(gate)] if gate.once else before,
        "tool_output_guardrails": [RemoveSecrets(gate, after), *after],
    }


def _guarded(tool: Any, gate: "Gate") -> Any:
    if not isinstance(tool, FunctionTool):
        return tool
    guarded = copy.copy(tool)
    vars(guarded).update(_guardrails(tool, gate))
    return guarded


def _view(server: Any, gate: "Gate | None") -> Any:
    """The same MCP server, connection and all, with our guardrails, and an extractor that notes `isError`.

    A copy would not do: the user connects and closes the original, perhaps after attaching.
    """

    def extract(data: Any) -> Any:
        ctx = data.run_context
        if data.is_error and isinstance(ctx, ToolContext) and ctx.agent:
            runs.current_call(ctx, ctx.agent).result.error = True
        return server.custom_data_extractor(data) if server.custom_data_extractor else None

    own = {"custom_data_extractor": extract, **(_guardrails(server, gate) if gate else {})}
    properties = {name: property(lambda self, value=value: value) for name, value in own.items()}  # type: ignore[misc]
    view: Any = object.__new__(type(type(server).__name__, (type(server),), properties))
    view.__dict__ = server.__dict__
    return view


class KeepInstance(AgentOutputSchemaBase):
    """Leaves the model to answer in prose as before, but keeps the Runner's str() off the gate's instance."""

    def is_plain_text(self) -> bool:
        return True

    def name(self) -> str:
        return "str"

    def json_schema(self) -> dict[str, Any]:
        return {"type": "string"}

    def is_strict_json_schema(self) -> bool:
        return False

    def validate_json(self, json_str: str) -> str:
        return json_str


class Watch(AgentHooks[Any]):
    """Takes the notes on each call that the gate needs."""

    def __init__(self, gate: "Gate", theirs: AgentHooks[Any] | None, shadow: bool) -> None:
        self.gate, self.theirs, self.shadow = gate, theirs, shadow
        chain(self, theirs)

    async def on_llm_end(self, context: runs.Context, agent: Agent[Any], response: ModelResponse) -> None:
        runs.start_turn(context, agent, response)
        runs.run_of(context).choose = self.gate.conversation
        if not self.shadow:  # If it is going to fail, that must be before any tool runs.
            runs.conversation_of(context, self.gate.conversation)

    async def on_tool_start(self, context: runs.Context, agent: Agent[Any], tool: Any) -> None:
        if isinstance(tool, FunctionTool):
            runs.current_call(context, agent).watch(self.clean)

    async def on_tool_end(self, context: runs.Context, agent: Agent[Any], tool: Any, result: object) -> None:
        if isinstance(tool, FunctionTool):
            runs.current_call(context, agent).finish(result)

    async def on_handoff(self, context: runs.Context, agent: Agent[Any], source: Agent[Any]) -> None:
        """The callback is skipped in a turn that hands off, but its tools ran, and must be remembered."""
        if calls := [call for call in runs.run_of(context).calls_of(source) if call.finished and call.result.handoff]:
            if self.shadow:
                _judge_in_shadow(self.gate, context, source, calls)
            else:
                self.gate.judge(context, source, calls)

    def clean(self, error: SpanError) -> SpanError:
        """A tool with its own `failure_error_function` has its exception's text put in its span."""
        if self.shadow or not error["data"]:
            return error
        data = {key: mask(v, self.gate.secrets) if isinstance(v, str) else v for key, v in error["data"].items()}
        return SpanError(message=error["message"], data=data)


class Shadow:
    """The agent's own behaviour, with the gate's ruling written down beside it."""

    def __init__(self, gate: "Gate", behavior: Any) -> None:
        self.gate, self.behavior, self.callback = gate, behavior, as_callback(behavior)

    def __call__(
        self, ctx: runs.Context, results: list[FunctionToolResult]
    ) -> ToolsToFinalOutputResult | Awaitable[ToolsToFinalOutputResult]:
        if not runs.replaying.get():
            agent = getattr(results[0].run_item, "agent", None)
            _judge_in_shadow(self.gate, ctx, agent, [runs.note(ctx, agent, result, True) for result in results])
        return self.callback(ctx, results)


def _judge_in_shadow(gate: "Gate", ctx: runs.Context, agent: Any, calls: list[Call]) -> None:
    try:
        gate.judge(ctx, agent, calls, shadow=True)
    except Exception as error:
        logger.error("A gate in shadow mode failed: %s", error if isinstance(error, RuleError) else place(error))
