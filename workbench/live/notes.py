"""What is known of one live tool call, gathered by hooks and guardrails."""

import itertools
import json
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

from agents import FunctionTool, ToolGuardrailFunctionOutput

from workbench.live import sdk
from workbench.live.arguments import as_taken
from workbench.rules.diagnosis import Diagnosis, diagnose
from workbench.rules.leaks import Leaks, find_leaks
from workbench.rules.record import Record
from workbench.rules.redaction import Secrets
from workbench.rules.result import Result

_NUMBERS = itertools.count()


class Notes:
    started = False
    """Neither a person nor a guardrail refused it."""
    invoked = finished = False
    handed_on = object()
    """What the run got, which a gate may have put in place of the output."""
    token = ""
    """What it was claimed under, if it is a `once` call."""
    redact: Callable[[Any], Any] | None = None
    """Gives a value without its secrets. A guard sets it as it invokes the tool."""
    _diagnosis: Diagnosis | None = None

    def __init__(self, record: Record, *links: str) -> None:
        """`links` are the keys under which the call leads to its conversation."""
        self.record = record
        self.links = links
        self.number = next(_NUMBERS)
        self._leaks: dict[Hashable, Leaks] = {}

    def amend(self, **fields: Any) -> None:
        self.record = self.record._replace(**fields)
        self._diagnosis = None

    def answer(self, output: Any) -> None:
        """Note the output, unless it is a gate's replacement for the one already noted."""
        if output is not self.handed_on:
            self.amend(output=output, timestamp=time.time())

    def finish(self, output: Any) -> None:
        """Note what the run got, the first time. If the call never started, that is a refusal."""
        if not self.finished:
            self.finished = True
            self.answer(output)
            if not self.started:
                self.amend(error=True, refused=True)

    def result(self) -> Result:
        self._diagnosis = self._diagnosis or diagnose(self.record)
        return Result(self.record, self._diagnosis, self.number)

    def leaks(self, secrets: Secrets) -> Leaks:
        result = self.result()
        key = secrets, result.diagnosis.text
        if key not in self._leaks:
            self._leaks[key] = find_leaks([result], secrets)
        return self._leaks[key]

    def read_as(self, tool: FunctionTool) -> None:
        """Note the arguments as this tool gets them."""
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            given = json.loads(self.record.arguments or "{}")
            schema = tool.params_json_schema
            taken = as_taken(given, schema, schema.get("$defs", {}))
            if taken != given:
                self.amend(arguments=json.dumps(taken, ensure_ascii=False))

    def fail(self, error: BaseException | None) -> None:
        raised = [f"{kind.__module__}.{kind.__qualname__}" for kind in type(error).__mro__[:-2]]
        self.amend(error=True, raised=raised, refused=sdk.refused_its_arguments(error, self.record))

    def hear(self, given: Any, answer: Any) -> Any:
        """Note the answer of a timeout's formatter, an input guardrail or an extractor, and give what the run gets."""
        if getattr(given, "is_error", False):
            self.amend(error=True)
        if isinstance(given, BaseException):
            self.fail(given)
        elif isinstance(answer, ToolGuardrailFunctionOutput) and answer.behavior["type"] == "reject_content":
            self.finish(answer.behavior["message"])
        elif answer and isinstance(answer, dict):
            self.amend(custom_data=(self.record.custom_data or {}) | answer)
            # An MCP server's extractor sees the result before the guard does, and may copy a secret out of it.
            if self.redact and hasattr(given, "tool_output"):
                self.redact(given.tool_output)
                return self.redact(answer)
        return answer
