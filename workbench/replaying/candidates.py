"""What may be replayed, and the names that tables give it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from agents import Agent, StopAtTools, ToolsToFinalOutputFunction

from workbench.live.behaviors import as_callback
from workbench.live.gate import Gate
from workbench.rules.redaction import mask

RECORDED = "recorded"
Candidate: TypeAlias = (
    Literal["run_llm_again", "stop_on_first_tool", "recorded"] | StopAtTools | ToolsToFinalOutputFunction | Agent
)
"""Anything that `Agent.tool_use_behavior` takes, a whole `Agent`, or "recorded" for what really happened."""
Candidates: TypeAlias = Candidate | Sequence[Candidate] | Mapping[str, Candidate]


def named(candidates: Any) -> dict[str, Any]:
    """Candidates by name, from a dict of them, a list of them or just one. Raises TypeError for anything else."""
    if isinstance(candidates, Mapping) and "stop_at_tool_names" not in candidates:
        found = {mask(str(name)): candidate for name, candidate in candidates.items()}
    else:
        found = {}
        for candidate in candidates if isinstance(candidates, list | tuple) else [candidates]:
            name = _name(candidate)
            if name in found:
                name = f"{name} {len(found) + 1}"
            found[name] = candidate
    if not found:
        raise ValueError("Give at least one candidate, such as 'stop_on_first_tool' or wb.Gate().")
    for name, candidate in found.items():
        try:
            if not isinstance(candidate, Agent) and candidate != RECORDED:
                as_callback(candidate)
        except TypeError as error:
            raise TypeError(
                f"{name!r} is not a candidate. {error} A replay also takes an Agent or 'recorded'."
            ) from None
    return found


def _name(candidate: Any) -> str:
    if isinstance(candidate, str):
        return candidate
    if isinstance(candidate, Agent):
        return mask(candidate.name)
    if isinstance(candidate, Gate):
        return "gate"
    if isinstance(candidate, dict):
        return "stop_at_tools"
    return str(getattr(candidate, "__name__", type(candidate).__name__)).strip("<>")
