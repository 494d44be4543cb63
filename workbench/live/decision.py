"""What a callback answers, and the built-in behaviours as callbacks."""

from dataclasses import dataclass
from typing import Any

from agents import FunctionToolResult, RunContextWrapper, ToolsToFinalOutputFunction, ToolsToFinalOutputResult

from workbench.rules.reasons import OK, PASSED


@dataclass
class Decision(ToolsToFinalOutputResult):
    reason: str = OK


def accept(value: Any) -> Decision:
    """An answer that ends the run with `value` as its final output."""
    return Decision(True, value)


def reject(reason: str) -> Decision:
    """An answer that sends the results back to the model. The reason `"passed"` counts as neutral."""
    return Decision(False, None, reason)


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

    def built_in(ctx: RunContextWrapper[Any], results: list[FunctionToolResult]) -> Decision:
        for result in results:
            if first or result.tool.name in names or result.tool.qualified_name in names:
                return accept(result.output)
        return reject(PASSED)

    return built_in
