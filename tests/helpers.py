"""Small captures, and the real Runner with a scripted model."""

import asyncio
import itertools
import random
import string

from agents import Runner, ToolsToFinalOutputResult, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

import workbench as wb

call_ids = (f"call_{number}" for number in itertools.count())


def token(seed=0):
    """A realistic secret, which no file of the project holds."""
    return "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=30)) + "x7"


def capture_of(*outputs, tool="tool"):
    """One conversation, in which each output is a run of its own with its own arguments."""
    return wb.load([{"tool": tool, "arguments": {"n": n}, "output": output} for n, output in enumerate(outputs)])


def turn_of(**outputs):
    return wb.load([{"run": "r", "turn": 0, "tool": tool, "output": output} for tool, output in outputs.items()])


def decided(capture, candidate, **options):
    decisions = wb.replay(capture, candidate, **options).decisions
    return list(zip(decisions.outcome, decisions.reason, strict=True))


def take_last(ctx, results):
    return ToolsToFinalOutputResult(True, results[-1].output)


def returning(name, output, **options):
    async def tool():
        if isinstance(output, Exception):
            raise output
        return output

    return function_tool(tool, name_override=name, **options)


def scripted(*turns, last="MODEL"):
    """A model that makes each turn's (tool, arguments) calls, then says `last`."""
    steps = [[function_call(tool, arguments, call_id=next(call_ids)) for tool, arguments in turn] for turn in turns]
    return ScriptedModel([*steps, [assistant_message(last)]])


async def finish(agent, given="go", streamed=False, **options):
    if not streamed:
        return await Runner.run(agent, given, **options)
    result = Runner.run_streamed(agent, given, **options)
    async for _ in result.stream_events():
        pass
    return result


def run(agent, *turns, **options):
    return asyncio.run(finish(agent.clone(model=scripted(*turns)), **options))
