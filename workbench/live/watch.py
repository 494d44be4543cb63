"""The agent hooks of an attached gate. In shadow mode they are all that is attached."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from agents import AgentHooks

from workbench.live import sdk
from workbench.live.keeper import LONG_TEXT, Keeper
from workbench.live.logs import logged
from workbench.live.notes import Notes
from workbench.live.observer import Observer
from workbench.live.runs import Run, runs_of

T = TypeVar("T")


class Watch(Observer, AgentHooks):
    def __init__(self, keeper: Keeper, theirs: AgentHooks | None) -> None:
        self.keeper = keeper
        self.ledger = keeper.ledger
        self.choose = keeper.gate.conversation
        super().__init__(keeper, "A gate could not follow a turn", theirs)

    async def find(self, ctx: sdk.Context, run: Run, links: list[str]) -> Any:
        return await asyncio.to_thread(self.ledger.conversation_at, links)

    async def began(self, ctx: sdk.Context, run: Run) -> None:
        self.keeper.conversations(ctx)  # If that is going to fail, it must be before any tool runs.
        with logged(self.trouble):
            for call in run.calls.values():
                await asyncio.to_thread(self.ledger.link, runs_of(ctx).names[self.name], call.record, call.links)

    async def finished(self, ctx: sdk.Context, run: Run, call: Notes) -> None:
        if self.keeper.shadow:
            await scanning(call, self.keeper.leaks, self.keeper.conversations(ctx)[0], [call], run)

    def closed(self, ctx: sdk.Context, run: Run, ended: bool | None, output: Any) -> None:
        """Judge a turn in shadow. One that an attached gate was not asked about is passed, but remembered."""
        keeper = self.keeper
        calls = list(run.calls.values())
        if not (calls and run.is_complete() and keeper in watching(run.agent)):
            return
        if keeper.shadow:
            keeper.judge(ctx, run.agent, calls, run, asked=True, agent_finalised=ended)
        elif calls[0].record.handoff or run.agent.tool_use_behavior is not keeper.gate:
            keeper.judge(ctx, run.agent, calls, run, asked=False)


def watching(agent: Any) -> list[Keeper]:
    """The keepers of the gates whose hooks an agent has."""
    keepers = []
    hooks = agent.hooks
    while isinstance(hooks, Watch):
        keepers.append(hooks.keeper)
        hooks = hooks.theirs
    return keepers


async def scanning(call: Notes, scan: Callable[..., T], *args: Any) -> T:
    """What `scan` gives. For a large call it runs in a thread, so that other runs go on meanwhile."""
    if len(call.result().diagnosis.text) + len(call.record.arguments) > LONG_TEXT:
        return await asyncio.to_thread(scan, *args)
    return scan(*args)
