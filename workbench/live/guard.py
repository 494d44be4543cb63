"""The two things that a callback comes too late for: stopping a repeat, and keeping a secret out of the history."""

import asyncio
import copy
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from agents import (
    FunctionTool,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from agents.tool_context import ToolContext

from workbench.errors import ScanError
from workbench.live import sdk
from workbench.live.logs import logged
from workbench.live.notes import Notes
from workbench.live.observer import watch
from workbench.live.runs import Run, runs_of
from workbench.live.watch import Watch, scanning
from workbench.rules.diagnosis import OVERSIZE
from workbench.rules.jsontext import is_plain
from workbench.rules.reasons import SENSITIVE
from workbench.rules.record import Record
from workbench.rules.redaction import redact
from workbench.rules.result import Result

NOT_CHECKED = "Error: the tool's output was withheld, because it could not be checked for secrets."
NO_STORE = "Error: this call was not run, because earlier calls could not be looked up. It may be tried again later."


def as_record(tool: Any, **more: Any) -> Record:
    """A record with a tool's name and namespace, and no output."""
    namespace = getattr(tool, "qualified_name", tool.name).removesuffix(tool.name).removesuffix(".")
    return Record(tool.name, None, namespace=namespace or None, **more)


class Guard(Watch):
    """The hooks of an attached gate, and its guardrails.

    The store is used in guardrails and not in `invoke`, where the wait would count against the tool's timeout.
    """

    may_fail = True

    def guarded(self, tool: Tool) -> Tool:
        """A guarded copy of a function tool. Any other tool is given back."""
        if not isinstance(tool, FunctionTool):
            return tool
        twin = copy.copy(tool)
        twin.on_invoke_tool = sdk.Invoker(partial(self.invoke, tool), tool.on_invoke_tool)
        twin.tool_output_guardrails = [ToolOutputGuardrail(self.after, "workbench_check_result")]
        for theirs in tool.tool_output_guardrails or ():
            twin.tool_output_guardrails.append(ToolOutputGuardrail(partial(self.ask, theirs), theirs.get_name()))
        if once := self.ledger.by_tool.get(self.ledger.tool_of(as_record(tool))):
            arguments = tool.params_json_schema.get("properties")
            for key in once.key or ():  # Under a key that no call has, every call would repeat the first.
                if arguments and key.partition(".")[0] not in arguments:
                    raise ValueError(f"Once(key=) names {key!r}, which is not an argument of {tool.name}.")
            # It goes last, so that a call which another guardrail refuses is not claimed.
            ours: ToolInputGuardrail[Any] = ToolInputGuardrail(partial(self.before, tool), "workbench_stop_repeats")
            twin.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), ours]
        return twin

    async def before(self, tool: FunctionTool, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        """Claim a call for the current task. If that ends before the tool starts, as for an approval, let go again."""
        ctx = data.context
        refusal = NO_STORE
        run, call = await self.call_at(ctx)
        task: Any = asyncio.current_task()
        call.token = token = f"{run.attempt} {call.number} {task.get_name()}"
        call.read_as(tool)
        call.answer(None)
        result = call.result()
        claimed = []

        def claim() -> str:
            self._adopt(ctx, run, tool, result)
            for conversation in self.keeper.conversations(ctx):
                if refusal := self.ledger.claim(conversation, result, token):
                    return refusal
                claimed.append(conversation)
                let_go(task)  # The run may have been cancelled meanwhile.
            return ""

        def let_go(task: Any) -> None:
            for conversation in claimed if task.done() and not call.invoked else ():
                with logged("A call that never ran is still held, since the gate's store failed"):
                    self.ledger.release(conversation, result, token)

        with logged("A call was not run, since the gate's store failed"):
            if self.keeper in run.done:
                task.add_done_callback(let_go)
                refusal = await asyncio.to_thread(claim)
        if not refusal:
            return ToolGuardrailFunctionOutput.allow()
        call.finish(refusal)
        return ToolGuardrailFunctionOutput.reject_content(refusal)

    def _adopt(self, ctx: ToolContext, run: Run, tool: FunctionTool, result: Result) -> None:
        """Hold the same call if the model remembers it and the store does not, as when the gate is new."""
        ledger = self.ledger
        name = runs_of(ctx).names[self.keeper]
        for earlier in reversed(run.history.calls):
            if earlier.record.qualified != result.record.qualified:
                continue
            earlier.read_as(tool)
            is_same = ledger.entry(name, earlier.result())[0] == ledger.entry(name, result)[0]
            if is_same and ledger.conversation_at(earlier.links) != name:
                for conversation in self.keeper.conversations(ctx):
                    ledger.rehearse(conversation, [earlier.result()], ctx.context)
                ledger.link(name, earlier.record, earlier.links)

    async def invoke(self, tool: FunctionTool, ctx: ToolContext, arguments: str) -> Any:
        def redacted(value: Any) -> Any:
            return self._without_secrets(conversation, run, Notes(call.record._replace(output=value)), value)

        run, call = await self.call_at(ctx)
        conversation = self.keeper.conversations(ctx)[0]
        watch(call, tool, ctx.agent)
        call.invoked = True
        call.redact = redacted
        # A tool with its own `failure_error_function` has its exception's text put in its span.
        sdk.when_tool_raises(lambda report: report.update({"data": redacted(report["data"])}))
        try:
            output = await tool.on_invoke_tool(ctx, arguments)
        except (Exception, asyncio.CancelledError) as error:
            call.fail(error)
            if isinstance(error, Exception):  # The run dies before any guardrail, and its spans quote the error.
                text = redacted(str(error))
                if text != str(error):
                    error.args = (text,)
                await self._settle(ctx, call)
            raise
        return await self._hand_on(ctx, output)

    async def _hand_on(self, ctx: ToolContext, output: Any) -> Any:
        run, call = await self.call_at(ctx)
        call.answer(output)
        conversation = self.keeper.conversations(ctx)[0]
        call.handed_on = await scanning(call, self._without_secrets, conversation, run, call, output)
        sdk.replace_span_output(call.handed_on)
        return call.handed_on

    def _without_secrets(self, conversation: str, run: Run, call: Notes, output: Any) -> Any:
        """The output in its own form or else as text, without its own secrets and those of the conversation."""
        diagnosis = call.result().diagnosis
        leaks = self.keeper.leaks(conversation, [call], run)
        if SENSITIVE in self.keeper.gate.skip:
            return output
        if diagnosis.shape == OVERSIZE:
            return NOT_CHECKED
        if not leaks and is_plain(output):
            return output
        secrets = self.keeper.echoes.secrets_for(conversation, diagnosis.text)
        for form in (output, diagnosis.body):
            with suppress(ScanError):
                clean = redact(form, secrets, tool=call.record.tool).value
                # The history gets the str() of an object, which can show what its fields do not.
                shows_none = is_plain(clean) or not redact(str(clean), secrets, tool=call.record.tool).changes
                if shows_none and (clean is not form or not leaks):
                    return clean
        return NOT_CHECKED

    async def after(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        _, call = await self.call_at(data.context)
        call.answer(data.output)
        await self._settle(data.context, call)
        if data.output is NOT_CHECKED:
            return ToolGuardrailFunctionOutput.reject_content(NOT_CHECKED)
        return ToolGuardrailFunctionOutput.allow()

    async def _settle(self, ctx: ToolContext, call: Notes) -> None:
        with logged("The outcome of a call was not stored, so it counts as unknown"):
            for conversation in self.keeper.conversations(ctx) if call.record.among(self.ledger.tools) else ():
                await asyncio.to_thread(self.ledger.settle, conversation, call.result(), call.token, ctx.context)

    async def ask(self, theirs: ToolOutputGuardrail[Any], data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        """The user's own guardrail sees the raw output, as it would without a gate."""
        _, call = await self.call_at(data.context)
        answer = await theirs.run(replace(data, output=call.record.output))
        if answer.behavior["type"] != "reject_content":
            return answer
        message = await self._hand_on(data.context, answer.behavior["message"])
        return ToolGuardrailFunctionOutput.reject_content(message, answer.output_info)
