"""Grade an exercise: the checklist's cases and card, with each case run on the real Runner."""

import json
from functools import partial
from itertools import chain
from string import Template
from typing import Any

from agents import Agent, FunctionTool, ToolInputGuardrail

from workbench.captures.load import capture_of
from workbench.checklist.bench import checklist_of, tried
from workbench.checklist.card import Checklist
from workbench.checklist.delivery import Delivery, delivered, watched
from workbench.checklist.hosts import Host
from workbench.checklist.plants import ToolUse
from workbench.checklist.playbook import RECIPES, words
from workbench.checklist.sheet import Sheet
from workbench.replaying.memory import Memory
from workbench.replaying.network import no_network
from workbench.rules.record import Record
from workbench.rules.vocabulary import read_vocabulary
from workbench.views.lesson.story import run

EXERCISES = read_vocabulary("../views/lesson/exercises")


class _Conversation(dict[str, Any]):
    """A case's run context. An answer may keep its memory in it, or use it as a key, as lesson 4 does."""

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)


def grade(exercise: str, answer: Any, *, output_type: Any = None, seed: int | None = None) -> Checklist:
    """The card for an answer to a lesson's exercise: a callback, or for `"ledger"` a tool input guardrail.

    `output_type` is the agent's. The planted values are new each time, unless there is a `seed`.
    """
    if exercise not in EXERCISES:
        raise ValueError(f"The exercises are {', '.join(EXERCISES)}.")
    task = EXERCISES[exercise]
    if "guardrail" in task and not isinstance(answer, ToolInputGuardrail):
        raise TypeError("A tool takes no plain function as a guardrail. Put @tool_input_guardrail above yours.")
    checks = {name: RECIPES.get(name, {}) | changes for name, changes in task["checks"].items()}
    sheet = Sheet(checks, "exercise", output_type, seed, task["needs"], task.get("hints", ()))
    output, arguments = (Template(task[part]).substitute(sheet.values) for part in ("output", "arguments"))
    capture = capture_of([Record(task["tool"], output, arguments)])
    masked = capture.masked()
    function = getattr(answer, "guardrail_function", answer)
    deliver = partial(_on_the_runner, function, "guardrail" in task, output_type, output)
    with no_network():
        rows = list(tried(sheet, Host(capture.items[0], masked), deliver))
    scope = "Each case ran on the real Runner, with values that change every time."
    return checklist_of(sheet, rows, masked.masker, scope)


def _on_the_runner(
    answer: Any, is_guardrail: bool, output_type: Any, last_word: str, runs: list[list[ToolUse]]
) -> Delivery:
    """Run a case on an agent whose tools answer as planted, and which has a fresh copy of the learner's function."""
    answers: list[Any] = []
    ledger: list[str] = []
    context = _Conversation()
    function = watched(Memory().own(answer), answers)

    async def invoke(ctx: Any, text: str) -> Any:
        arguments = json.loads(text)
        ledger.append(arguments["order"])
        return next(use.output for use in uses if use.arguments == arguments and use.tool == ctx.tool_name)

    agent = Agent(name="billing", tool_use_behavior=function, output_type=output_type)
    guardrails = []
    if is_guardrail:
        agent.tool_use_behavior = "stop_on_first_tool"
        guardrails = [ToolInputGuardrail[Any](function)]
    for tool in {use.tool for use in chain(*runs)}:
        agent.tools.append(FunctionTool(tool, "", {}, invoke, tool_input_guardrails=guardrails))
    for uses in runs:
        answers.clear()
        try:
            story = run(agent, [(use.tool, use.arguments) for use in uses], last_word=last_word, context=context)
        except Exception as error:
            return Delivery(crash=words("crash", error, answers))
    if is_guardrail:
        return Delivery(ledger=ledger)
    if story.stopped:
        return delivered(story.final_output, output_type)
    return Delivery(model_read=words("tool_outputs", story.model.calls[-1].input))
