"""Pair the calls and outputs of one conversation's messages, and group them into runs and steps."""

import re
from collections.abc import Iterator

from workbench.captures.readers.fields import Entry, Fields, json_in, name_in
from workbench.captures.readers.messages import CALL, MODEL, OUTPUT, SYSTEM, USER, MessagePart
from workbench.captures.readers.steps import HANDED_OFF, RunStep, run_entries
from workbench.captures.readers.usage import size_of
from workbench.rules.record import Record

_HANDED_TO = re.compile(r"""\{["']assistant["']: ?("(?:[^"\\]|\\.){0,300}"|'[^']{0,300}')\}""")
_SECOND_HANDOFF = "Multiple handoffs detected, ignoring this one."


class Transcript:
    """One conversation, told part by part."""

    def __init__(self, setting: Fields) -> None:
        self.step = RunStep(asked=False)
        """The latest step. Each run begins with an empty one."""
        self.steps: dict[str | None, RunStep] = {}
        """The latest step that has a part with each id or, for a part without one, with those words."""
        self.open = False
        """The model has begun a response, and nothing else has happened since."""
        self._conversation = name_in(setting.get("conversation"))
        self._runs = [[self.step]]
        self._handed_to: str | None = None
        self._size = size_of([setting.get("instructions"), setting.get("tools")])

    def add(self, part: MessagePart) -> None:
        self._size += size_of(part.words)
        if part.role == OUTPUT:
            self._answer(part.record)
        elif part.role == USER:
            self._runs.append([])
            self._begin(asked=False)
        elif part.role in (MODEL, CALL):
            self._hear(part)
        if part.role not in (SYSTEM, CALL):
            self.open = part.role == MODEL

    def entries(self, source: str, name: str) -> Iterator[Entry]:
        # Other transcripts and files may add runs to a conversation that has an id of its own.
        prefix = f"{name}/" if self._conversation else ""
        runs = [steps for steps in self._runs if steps[-1].asked or steps[-1].calls]
        for number, steps in enumerate(runs, 1):
            yield from run_entries(steps, source, self._conversation or name, f"{prefix}{number}")

    def _begin(self, *, asked: bool) -> RunStep:
        self.step = RunStep(asked)
        self._runs[-1].append(self.step)
        return self.step

    def _hear(self, part: MessagePart) -> None:
        if part.role == MODEL:
            goes_on = part.id == self.step.response if part.id and self.step.response else self.open
            if not goes_on:
                self._begin(asked=True)
        self.step.hear(part)
        self.step.size = self._size
        self.steps[part.id or part.words] = self.step

    def _answer(self, result: Record) -> None:
        """An output belongs to the step that called for it, or else to the response before it."""
        step = self.steps.get(result.call_id, self.step)
        if not step.waiting:
            step = self.step if self.step.asked or self.step.waiting else self._begin(asked=False)
        key = step.answer(result)
        result = step.calls[key]
        said = result.output if isinstance(result.output, str) else ""
        target = result.tool.startswith("transfer_to_") and _HANDED_TO.fullmatch(said)
        if target:
            self._handed_to = str(json_in(target[1])).strip("'")
        if target or said == _SECOND_HANDOFF:
            step.calls[key] = result._replace(output=HANDED_OFF)
        elif self._handed_to and not result.agent:
            step.calls[key] = result._replace(agent=self._handed_to)
