"""What a callback answers, and the built-in behaviours as callbacks."""

from dataclasses import dataclass
from typing import Any

from agents import FunctionToolResult, RunContextWrapper, ToolsToFinalOutputFunction, ToolsToFinalOutputResult

from workbench.gate.settings import Settings
from workbench.gate.source import source
from workbench.rules.diagnosis import digest
from workbench.rules.reasons import OK, PASSED
from workbench.rules.redaction import mask


@dataclass
class ResultWithReason(ToolsToFinalOutputResult):
    """The SDK's answer to a turn, with the reason code that tables and charts show."""

    reason: str = OK


def accept(value: Any) -> ResultWithReason:
    """An answer that ends the run with `value` as its final output."""
    return ResultWithReason(True, value)


def reject(reason: str) -> ResultWithReason:
    """An answer that sends the results back to the model. The reason `"passed"` counts as neutral."""
    return ResultWithReason(False, None, reason)


def as_callback(behavior: Any) -> ToolsToFinalOutputFunction:
    """A callable that does what the Runner does under this `tool_use_behavior`, quirks included."""
    if callable(behavior) and not isinstance(behavior, type):
        return behavior  # type: ignore[no-any-return]
    if not isinstance(behavior, dict) and behavior not in ("run_llm_again", "stop_on_first_tool"):
        raise TypeError(
            "A candidate is 'run_llm_again', 'stop_on_first_tool', StopAtTools(stop_at_tool_names=[...]) or a callable."
        )
    names = behavior.get("stop_at_tool_names", []) if isinstance(behavior, dict) else []
    first = behavior == "stop_on_first_tool"

    def built_in(ctx: RunContextWrapper, results: list[FunctionToolResult]) -> ResultWithReason:
        for result in results:
            if first or result.tool.name in names or result.tool.qualified_name in names:
                return accept(result.output)
        return reject(PASSED)

    return built_in


def behavior_name(behavior: Any) -> str:
    """A name by which a replay knows the `tool_use_behavior` that was recorded. It holds no setting's value."""
    if isinstance(behavior, str):
        return behavior
    if isinstance(behavior, Settings | dict):
        return f"{'Gate' if isinstance(behavior, Settings) else 'StopAtTools'} {digest(mask(source(behavior)), 8)}"
    name: str = getattr(behavior, "__qualname__", type(behavior).__qualname__)
    if name.endswith("<lambda>"):
        return f"{name} in line {behavior.__code__.co_firstlineno}"
    return name
