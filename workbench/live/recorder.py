"""Run hooks that write a capture: each tool result, each model call, and how each turn was decided."""

import asyncio
import json
import mmap
from contextlib import suppress
from pathlib import Path
from typing import Any

from agents import Agent, ItemHelpers, RunHooks

from workbench.gate.settings import Conversation, Settings
from workbench.live import logs, sdk
from workbench.live.behaviors import behavior_name
from workbench.live.capture_rows import event_line
from workbench.live.history import read_history
from workbench.live.logs import logged
from workbench.live.notes import Notes
from workbench.live.observer import Observer
from workbench.live.runs import Run, conversations, run_at, runs_of
from workbench.live.snapshot import snapshot
from workbench.rules import tagged
from workbench.rules.diagnosis import digest
from workbench.rules.record import Event, ModelCall, Moment, Record
from workbench.rules.redaction import Secrets, prepare, redact

SEARCHED_BYTES = 64 * 2**20
_UNANSWERED = {"output": None, "custom_data": None}


class Recorder(Observer, RunHooks):
    """Pass it as `hooks=`. The file holds raw outputs, secrets included, and only its owner may read it.

    `hooks` are your own run hooks, which are called too. `conversation` is as for a `Gate`, whose own is the default.
    """

    def __init__(
        self, path: str | Path, *, hooks: RunHooks | None = None, conversation: Conversation | None = None
    ) -> None:
        self.path = Path(path)
        self.conversation = conversation
        super().__init__(self.path, f"Part of a run was not recorded in {path}", hooks)
        prepare()

    async def on_agent_end(self, context: sdk.Context, agent: Agent, output: Any) -> None:
        # A stored run whose waiting calls were all rejected can end without any other hook.
        if not runs_of(context).members:
            run = run_at(context, agent)
            runs_of(context).names[self.name] = await self.find(context, run, [_pause_link(context, agent)])
            # Another user may have been paused after the same words.
            if all(context.is_tool_approved(call.record.tool, key) is None for key, call in run.calls.items()):
                logs.logger.warning("%s: it ended on a rejection, and its pause was not found.", self.trouble)
                return
        await Observer.on_end(self, context, agent, output)

    async def find(self, ctx: sdk.Context, run: Run, links: list[str]) -> Any:
        """A moment's row has its turn's links, and the calls that were waiting. A resumed run goes on from there."""
        row = await asyncio.to_thread(self._row_with, links)
        if row.get("waiting") and ctx.usage.requests and not run.response:
            run.id = row["run"]
            run.turn = row["turn"]
            run.context = tagged.decode(row.get("context"), [])
            for fields, own_links in row["waiting"]:
                call = run.calls.setdefault(fields["call_id"], Notes(Record(**fields), *own_links))
                call.amend(position=fields["position"], handoff=fields["handoff"])
        return row.get("conversation")

    def _row_with(self, links: list[str]) -> Any:
        # The file may be missing or empty, and a killed writer may have cut the row short.
        with (
            suppress(OSError, ValueError),
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            for link in links:
                at = data.rfind(link.encode(), -SEARCHED_BYTES)
                if at >= 0:
                    data.seek(data.rfind(b"\n", 0, at) + 1)
                    return json.loads(data.readline())
        return {}

    async def began(self, ctx: sdk.Context, run: Run) -> None:
        run.context = snapshot(ctx.context) if run.calls else None

    async def finished(self, ctx: sdk.Context, run: Run, call: Notes) -> None:
        def after_the_users_hooks(died: bool) -> None:
            with logged(self.trouble):
                run.context = snapshot(ctx.context)
                if run.resumed:  # Nothing will tell if such a turn is paused again, or if its callback raises.
                    self.closed(ctx, run, None, None)

        self._write_results(ctx, run)
        sdk.when_span_ends(after_the_users_hooks)

    def closed(self, ctx: sdk.Context, run: Run, ended: bool | None, output: Any) -> None:
        self._write_results(ctx, run)
        # The model call has waited until now, since the run's group is not known before a tool starts.
        if run.response and run.first(self.name, run.turn):
            reply = "".join(ItemHelpers.extract_text(item) or "" for item in run.response.output) or None
            after = run.turn - 1 if run.turn else None
            last = bool(ended) and not run.calls
            tokens = run.response.usage.total_tokens or None
            self._write(ctx, ModelCall("", run.id, after, last, reply, tokens, run.seconds))
        if not run.calls:
            return
        behavior = run.agent.tool_use_behavior
        calls = run.calls.values()
        moment = Moment("", run.id, run.turn, None, ended, str(output) if ended else None, behavior_name(behavior))
        with logged(self.trouble):
            secrets = behavior.secrets if isinstance(behavior, Settings) else Secrets()
            moment = moment._replace(context=redact(run.context, secrets).value)
        links = [call.links for call in calls]
        waiting = [(call.record._asdict() | _UNANSWERED, call.links) for call in calls if not call.finished]
        self._write(ctx, moment, links=links, waiting=waiting, pause=waiting and _pause_link(ctx, run.agent))

    def _write_results(self, ctx: sdk.Context, run: Run) -> None:
        for call in run.calls.values():
            if call.finished and run.first(self.name, "write", call.number):
                self._write(ctx, call.record._replace(run=run.id, turn=run.turn))

    def _write(self, ctx: sdk.Context, event: Event, **more: Any) -> None:
        conversation = runs_of(ctx).id  # So that a faulty `conversation` loses no row.
        with logged(self.trouble):
            conversation = conversations(ctx, self.name, self.conversation or runs_of(ctx).choose)[0]
        with logged(self.trouble):
            logs.append(self.path, event_line(event._replace(conversation=conversation), **more))


def _pause_link(ctx: sdk.Context, agent: Agent) -> str:
    """What a paused run shares with its resumption."""
    return digest(f"{read_history(ctx.turn_input).said} {agent.name} {ctx.usage.total_tokens}", 32)
