"""The two things that a callback comes too late for: keeping a secret out of the history, and stopping a repeat."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from agents import (
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)

from workbench.errors import ScanError
from workbench.live import runs
from workbench.live.calls import Call
from workbench.live.memory import Recall
from workbench.live.policy import safe_body
from workbench.rules.diagnose import OVERSIZE, STOPPED_REPEAT, call_key
from workbench.rules.jsontext import is_plain
from workbench.rules.reasons import SENSITIVE
from workbench.rules.redaction import redact

if TYPE_CHECKING:
    from workbench.live.gate import Gate

WITHHELD = "Error: the tool's output was withheld, because it could not be checked for secrets."


class StopRepeats(ToolInputGuardrail[Any]):
    """Goes last among a tool's input guardrails, so that a call which another one refuses is not counted as made."""

    def __init__(self, gate: "Gate") -> None:
        super().__init__(self.check, "workbench_stop_repeats")
        self.gate = gate

    def check(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        call = runs.current_call(data.context, data.agent)
        result = call.result
        if result.among(self.gate.once):
            seen = Recall(self.gate.memory, runs.conversation_of(data.context, self.gate.conversation))
            if seen.setdefault(call_key(result), result.number) != result.number:
                call.finish(STOPPED_REPEAT)
                return ToolGuardrailFunctionOutput.reject_content(STOPPED_REPEAT)
        return ToolGuardrailFunctionOutput.allow()


class RemoveSecrets(ToolOutputGuardrail[Any]):
    """Goes first among a tool's output guardrails, since the first that replaces the output ends the series."""

    def __init__(self, gate: "Gate", others: Sequence[ToolOutputGuardrail[Any]]) -> None:
        super().__init__(self.check, "workbench_remove_secrets")
        self.gate, self.others = gate, others

    async def check(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        call = runs.current_call(data.context, data.agent)
        call.finish(data.output)
        if (replacement := self.replacement(call)) is None:
            return ToolGuardrailFunctionOutput.allow()
        for other in self.others:  # The SDK will not get to them, and they keep their say.
            answer = await other.run(data)
            if answer.behavior["type"] == "raise_exception":
                return answer
            if answer.behavior["type"] == "reject_content":
                call.finish(answer.behavior["message"])
                replacement = self.replacement(call) or answer.behavior["message"]
                break
        call.replacement = replacement
        return ToolGuardrailFunctionOutput.reject_content(replacement)

    def replacement(self, call: Call) -> str | None:
        if SENSITIVE in self.gate.skip:
            return None
        result, leaks = call.examined(), call.leaks(self.gate.secrets)
        if result.shape == OVERSIZE:
            return WITHHELD
        if result in leaks:
            return safe_body(self.gate, result, leaks) or WITHHELD
        if isinstance(result.output, str) or is_plain(result.output):
            return None
        # The history gets str() of an object, which can show a field that its JSON leaves out.
        try:
            return result.body if redact(str(result.output), self.gate.secrets, tool=result.tool).changes else None
        except ScanError:
            return result.body
