"""The SDK's own objects, holding what a live callback would see and no more."""

import copy
import inspect
from functools import cache
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    FunctionToolResult,
    ItemHelpers,
    RunContextWrapper,
    ToolCallOutputItem,
    ToolOrigin,
    ToolOriginType,
    Usage,
    tool_namespace,
)
from openai.types.responses import ResponseFunctionToolCall

from workbench.captures.contents import turn_key
from workbench.replaying.job import Job
from workbench.replaying.memory import Memory
from workbench.rules.result import Result, Turn


async def _never_run(ctx: Any, arguments: str) -> str:
    raise RuntimeError("A replay does not run tools.")


class Stage:
    """Builds the arguments of one candidate's calls.

    Items and usages are copied from one made by its constructor, which would take a fifth of a replay's time.
    """

    def __init__(self, job: Job, memory: Memory) -> None:
        self.conversation = ""
        """That of the turn which is being judged."""
        self._moments = job.moments
        self._memory = memory
        self._context = memory.own(job.context)
        self._context_for = cache(self._context) if inspect.isfunction(self._context) else lambda _: self._context
        self._last_turns = {turn_key(turn[0].record)[:2]: turn for turn in job.turns if turn[0].record.run is not None}
        self._open_runs: dict[tuple[str, str | None], RunContextWrapper] = {}
        self._usage = vars(Usage())
        agents = cache(lambda name: Agent(name or "agent", output_type=job.role(name).output_type))
        self._template = cache(lambda agent, *tool: _template(agents(agent), *tool))

    def context_of(self, turn: Turn) -> Any:
        """What the callback finds in `ctx.context`: the one that was given, or else the one that was recorded."""
        if self._context is not None:
            return self._context_for(self.conversation)
        moment = self._moments and self._moments.get(turn_key(turn[0].record))
        return self._memory.adopt(copy.deepcopy(moment.context)) if moment else None

    def wrapper(self, turn: Turn) -> RunContextWrapper:
        """The run's context wrapper, which is one object for all its turns."""
        run = self.conversation, turn[0].record.run
        ctx = self._open_runs.pop(run, None)
        if ctx is None:
            usage = object.__new__(Usage)
            usage.__dict__ = self._usage.copy()
            ctx = RunContextWrapper(None, usage)
        ctx.context = self.context_of(turn)
        ctx.usage.requests += 1
        if self._last_turns.get(run, turn) is not turn:
            self._open_runs[run] = ctx
        return ctx

    def tool_result(self, result: Result) -> FunctionToolResult:
        record = result.record
        output = result.value()
        if output is not record.output:
            output = self._memory.adopt(output)
        tool, template = self._template(record.agent, record.tool, record.namespace, result.diagnosis.shape == "mcp")
        raw: Any
        if type(output) is str or (type(output) is dict and "type" not in output):
            raw = {"call_id": result.name, "output": record.printed or str(output), "type": "function_call_output"}
        else:  # It may be one of the SDK's structured outputs.
            call = ResponseFunctionToolCall(arguments="", call_id=result.name, name=record.tool, type="function_call")
            raw = ItemHelpers.tool_call_output_item(call, output)
        item = object.__new__(ToolCallOutputItem)
        item.__dict__ = {**template, "raw_item": raw, "output": output}
        if record.custom_data is not None:
            item.custom_data = copy.deepcopy(record.custom_data)
        return FunctionToolResult(tool, output, item)


def _template(agent: Agent, name: str, namespace: str | None, mcp: bool) -> tuple[FunctionTool, dict[str, Any]]:
    tool = FunctionTool(name, "", {"type": "object", "properties": {}}, _never_run, strict_json_schema=False)
    if namespace:
        [tool] = tool_namespace(name=namespace, description=namespace, tools=[tool])
    agent.tools.append(tool)
    origin = ToolOrigin(ToolOriginType.MCP if mcp else ToolOriginType.FUNCTION)
    return tool, vars(ToolCallOutputItem(agent, {}, None, tool_origin=origin))
