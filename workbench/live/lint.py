"""Find stop settings that the SDK accepts without complaint and that do not do what they seem to."""

import difflib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from agents import Agent, FunctionTool

from workbench.live.attach import beyond_reach, guards, has_gated_copy, reachable
from workbench.live.gate import Gate
from workbench.live.keeper import Keeper
from workbench.live.sdk import agents_behind
from workbench.live.watch import watching
from workbench.rules.schema import declared
from workbench.rules.vocabulary import read_vocabulary

if TYPE_CHECKING:
    import pandas as pd

MODES = ("run_llm_again", "stop_on_first_tool", "stop_at_tools", "gate", "callback")
_KEY = "stop_at_tool_names"
Problems = Iterator[tuple[Any, ...]]
"""Each is the name of a message in `lint.toml`, and the values that go into it."""


def lint(agent: Agent, *, expect: Any = None) -> "pd.DataFrame":
    """A table of problems (`agent problem detail`) in `agent` and those that it hands off to or uses as tools.

    `expect` is the stop mode that you believe `agent` has: one of `MODES`, or a `tool_use_behavior` value.
    """
    import pandas as pd

    if isinstance(expect, str) and expect not in MODES:
        raise ValueError(f"expect= is a tool_use_behavior setting or one of {', '.join(MODES)}.")
    messages = read_vocabulary("../live/lint")
    rows = []
    for current, source in reachable(agent):
        for name, *values in _problems(current, source, agent, None if source else expect):
            code, detail = messages[name]
            rows.append((current.name, code, detail.format(*values)))
    return pd.DataFrame(rows, columns=["agent", "problem", "detail"])


def _mode(behavior: Any) -> str:
    if isinstance(behavior, str):
        return behavior
    if isinstance(behavior, dict):
        return "stop_at_tools"
    return "gate" if isinstance(behavior, Gate) else "callback"


def _problems(agent: Agent, source: str, first: Agent, expect: Any) -> Problems:
    behavior: Any = agent.tool_use_behavior
    mode = _mode(behavior)
    if expect not in (None, mode, behavior):
        yield "unexpected_mode", mode, _mode(expect)
    if mode not in MODES:
        yield "unknown_mode", mode
    if mode == "stop_at_tools":
        yield from _stop_at_tools(agent, behavior)
    if mode.startswith("stop_") and declared(agent.output_type):
        yield "unchecked_type", mode
    if mode == "gate" and behavior.keeper in guards(agent):
        for problem in beyond_reach(behavior.keeper, agent):
            yield "beyond_reach", problem
    elif mode == "gate":
        yield ("bare",)
    elif source and has_gated_copy(agent):
        yield "original", source
    elif source and mode != "run_llm_again":
        yield "inner_stops", source
    elif source and guards(first) and not guards(agent) and (agent.tools or agent.mcp_servers):
        yield "unguarded_agent", source
    yield from _unguarded(agent) if guards(agent) else _hidden_histories(agent)
    for keeper in _judges(agent):
        stops = set(filter(None, keeper.gate.all_terms()))
        yield from _unknown([other for other, _ in reachable(first) if keeper in _judges(other)], stops)
        yield from _unknown([other for other, _ in reachable(agent)], keeper.gate.ledger_tools() - stops)


def _judges(agent: Any) -> list[Keeper]:
    """The keepers of the gates that judge an agent's turns, and do not merely guard its tools."""
    keepers = [keeper for keeper in watching(agent) if keeper.shadow]
    if isinstance(agent.tool_use_behavior, Gate):
        keepers.append(agent.tool_use_behavior.keeper)
    return keepers


def _unguarded(agent: Agent) -> Problems:
    if set(guards(agent)) - set(watching(agent)):
        yield ("no_hooks",)
    for tool in agent.tools:
        if not isinstance(tool, FunctionTool):
            yield "hosted_tool", tool.name


def _hidden_histories(agent: Agent) -> Problems:
    for way in agent.handoffs:
        for target in agents_behind(way) if getattr(way, "input_filter", None) else ():
            if any(keeper.gate.once and not keeper.gate.conversation for keeper in guards(target)):
                yield "history_hidden", target.name


def _stop_at_tools(agent: Agent, behavior: dict[str, Any]) -> Problems:
    if list(behavior) != [_KEY]:
        yield "misspelt_key", list(behavior)
    names = behavior.get(_KEY, [])
    if isinstance(names, str):
        yield "string_for_list", names
    elif not all(isinstance(name, str) for name in names):
        yield ("tool_for_name",)
    else:
        yield from _unknown([agent], set(names))


def _unknown(agents: list[Agent], names: set[str]) -> Problems:
    tools = [tool for agent in agents for tool in agent.tools if isinstance(tool, FunctionTool)]
    known = {name for tool in tools for name in (tool.name, tool.qualified_name)}
    # The tools of an MCP server or a sandbox are not known until a run, so there only a near miss is reported.
    has_more = any(agent.mcp_servers or getattr(agent, "capabilities", None) for agent in agents)
    for name in sorted(names - known):
        if close := difflib.get_close_matches(name, known, cutoff=0.8):
            yield "near_miss", name, close[0]
        elif not has_more:
            yield "no_tool", name
