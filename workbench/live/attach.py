"""Wire a gate into a copy of an agent, and of the agents that it hands off to."""

import copy
import weakref
from collections.abc import Iterator
from itertools import product
from typing import Any, cast

from agents import Agent, AgentOutputSchema, FunctionTool, HostedMCPTool

from workbench.gate.stores import CHOICES
from workbench.live import sdk
from workbench.live.guard import Guard, as_record
from workbench.live.keeper import Keeper
from workbench.live.watch import Watch
from workbench.rules.schema import declared

Copies = dict[int, Agent]
"""The guarded copies of agents, by the ids of those, so that handoffs may go in a circle."""


class _Attached(weakref.ref[Any]):
    """Marks an agent for as long as it has a gated copy, and changes nothing in it."""


def attach(keeper: Keeper, agent: Agent) -> Agent:
    gate = keeper.gate
    if gate.once and not gate.store:
        raise ValueError(f"A gate with once= needs store=, to hold the calls that were made. It is {CHOICES}.")
    unguarded = copy.copy(agent)  # This gate takes over from any that was attached before.
    while isinstance(unguarded.hooks, Watch):
        unguarded.hooks = unguarded.hooks.theirs
    while guards(unguarded):
        unguarded.__class__ = type(unguarded).__bases__[0]
    twin = _guarded_copy(keeper, {}, unguarded, agent)
    type(twin).workbench_mark = _Attached(agent)
    twin.tool_use_behavior = gate
    if declared(gate.output_type) and agent.output_type in (None, str):
        # The model answers in prose as before, but the Runner's str() is kept off the gate's instance.
        twin.output_type = AgentOutputSchema(str)
    for problem in beyond_reach(keeper, twin):
        raise ValueError(f"once= cannot be kept: {problem}")
    return cast(Agent, twin)


def guards(agent: Any) -> tuple[Keeper, ...]:
    """The keepers of the gates that guard an agent's tools."""
    return getattr(agent, "workbench_keepers", ())


def has_gated_copy(agent: Agent) -> bool:
    """Whether a gate was attached to this agent, or to the one that it is a guarded copy of."""
    original = getattr(agent, "workbench_original", agent)
    return any(isinstance(mark, _Attached) for mark in weakref.getweakrefs(original))


def _guarded_copy(keeper: Keeper, copies: Copies, agent: Agent, original: Agent) -> Any:
    hooks = Guard(keeper, agent.hooks)
    keepers = (*guards(agent), keeper)
    twin = copies[id(original)] = sdk.with_tools_changed(
        agent, hooks.guarded, workbench_keepers=keepers, workbench_original=original
    )
    twin.hooks = hooks
    twin.tools = list(agent.tools)
    twin.handoffs = []
    for tool in agent.tools:
        hooks.guarded(tool)  # So that a setting which does not fit a tool is refused now, and not in a run.
    for way in agent.handoffs:
        targets = [_follow(keeper, copies, target) for target in sdk.agents_behind(way)]
        # A handoff may choose a new agent in each run, which must not be kept.
        redirect = lambda target: _follow(keeper, copies.copy(), target)  # noqa: E731
        twin.handoffs.append(targets[0] if isinstance(way, Agent) else sdk.redirected(way, redirect))
    return twin


def _follow(keeper: Keeper, copies: Copies, target: Agent) -> Agent:
    if id(target) not in copies and keeper not in guards(target):
        sdk.list_mcp_tools_as(_guarded_copy(keeper, copies, target, target), target)
    return copies.get(id(target), target)


def reachable(agent: Agent) -> list[tuple[Agent, str]]:
    """An agent and all that it hands off to or uses as tools, each with the name of the one that it is reached from."""
    found = [(agent, "")]
    for current, _ in found:
        for way in [*current.handoffs, *current.tools]:
            for target in sdk.agents_behind(way):
                if not any(target is other for other, _ in found):
                    found.append((target, current.name))
    return found


def beyond_reach(keeper: Keeper, root: Agent) -> Iterator[str]:
    """The ways in which a `once` tool could run twice though the gate is attached."""
    ledger = keeper.ledger
    agents = [agent for agent, _ in reachable(root)]
    remote = ledger.by_tool.keys() - {ledger.tool_of(as_record(tool)) for agent in agents for tool in agent.tools}
    for agent in agents:
        names = set(remote if agent.mcp_servers else ())
        for tool in agent.tools:
            if name := ledger.tool_of(as_record(tool)):
                names.add(name)
            if (name and not isinstance(tool, FunctionTool)) or (remote and isinstance(tool, HostedMCPTool)):
                yield f"{tool.name} is not a function tool, so nothing can stop its calls. Use a local tool or server."
        if names.difference(*(other.gate.once for other in guards(agent))):
            yield f"{agent.name} is used as a tool, where the gate cannot reach. Attach to it before as_tool."
        for server, name in product(agent.mcp_servers, remote):
            if getattr(server, "max_retry_attempts", 0):
                yield f"an MCP server that may have {name} resends calls that time out. Set its max_retry_attempts=0."
            if agent.mcp_config.get("include_server_in_tool_names") and sdk.renames(server.name, name):
                yield f"the SDK will rewrite the MCP name of {name}. List it under the name that the model sees."
