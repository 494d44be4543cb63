"""A run on the real Runner with a scripted model, told step by step."""

import uuid
from dataclasses import dataclass
from typing import Any

from agents import Agent, RunConfig, Runner, RunResult
from agents.testing import ScriptedModel, assistant_message, function_call

from workbench.markup import templates
from workbench.replaying.loop import finish
from workbench.rules.redaction import mask

Request = tuple[str, dict[str, Any]]
"""The name of a tool that the model calls, and the arguments."""


@dataclass(frozen=True, repr=False)
class Story:
    """A finished run. It displays as the steps that the Runner took, masked."""

    result: RunResult
    model: ScriptedModel

    @property
    def final_output(self) -> Any:
        """What the caller gets."""
        return self.result.final_output

    @property
    def stopped(self) -> bool:
        """Whether a tool's result ended the run, so that the model never got to its last word."""
        return self.model.remaining_steps > 0 and not self.result.interruptions

    def __repr__(self) -> str:
        return templates().get_template("lesson/story.txt").render(result=self.result, stopped=self.stopped, mask=mask)


def run(
    agent: Agent, *turns: Request | list[Request], last_word: str = "(the model's own answer)", **options: Any
) -> Story:
    """A run on the real Runner, whose model makes these calls and then says `last_word`.

    A list of calls is one parallel turn. Other options, such as `context` and `session`, go to `Runner.run`.
    """
    steps: list[Any] = []
    for turn in turns:
        requests = turn if isinstance(turn, list) else [turn]
        steps.append([function_call(*request, call_id=uuid.uuid4().hex) for request in requests])
    model = ScriptedModel([*steps, [assistant_message(last_word)]])
    work = Runner.run(agent, "Go ahead.", run_config=RunConfig(model=model, tracing_disabled=True), **options)
    return Story(finish(work), model)  # A widget's handler cannot await.
