"""A gate as a plain callback, in a module that does not need this package."""

import re
from dataclasses import asdict, replace
from itertools import compress

from agents import FunctionToolResult, RunContextWrapper, ToolsToFinalOutputResult
from pydantic import TypeAdapter

from workbench.errors import ExportError
from workbench.gate import plain
from workbench.gate.decide import call_of
from workbench.gate.expectations import pattern_test, patterns_test
from workbench.gate.paths import Call
from workbench.gate.settings import Terms
from workbench.insights.definitions import Definitions, names_in
from workbench.insights.export import differences, gate_of, render_code, run_code
from workbench.insights.suggest import suggest
from workbench.live.gate import Gate
from workbench.replaying.trial import Trial
from workbench.rules.reasons import FINALISED
from workbench.rules.result import Result
from workbench.rules.schema import declared

_NEEDED = (Call, FunctionToolResult, RunContextWrapper, ToolsToFinalOutputResult, TypeAdapter, asdict)


def callback_code(trial: Trial, name: str) -> str:
    """A module whose `to_final` is this gate. Its docstring lists the turns that it decides otherwise."""
    gate = gate_of(trial, name)
    definitions = Definitions()
    functions = render_code(
        "callback.py" if gate.all_terms() else "callback_idle.py",
        tools=gate.all_terms(),
        asides=_asides(trial, name, gate),
        output_type=declared(gate.output_type),
        agents_type=declared(trial.agents(trial.candidates[name])[None][1]),
        shapes=set(trial.tables.results["shape"]),
        definitions=definitions,
        names_in=names_in,
        proves_success=_proves_success,
        reads_arguments=_reads_arguments,
    )
    definitions.add_names(functions, vars(plain) | {needed.__name__: needed for needed in _NEEDED})
    for own in re.findall(r"^def (\w+)", functions, re.MULTILINE):
        definitions.claim(own, functions)
    code = definitions.module(first=functions)
    if needed := re.search(r"^(import|from) workbench\b.*", code, re.MULTILINE):
        raise ExportError(f"One of your functions needs `{needed[0]}`, and a plain callback runs without this package.")
    names = run_code(trial, code)
    turns = [list(map(_with_arguments, turn)) for turn in trial.capture.turns]
    found = differences(trial, name, names["to_final"], replace(trial.capture, turns=turns))
    return f"{render_code('callback_docstring', differences=found, turns=len(turns), names=names)}\n\n{code}"


def _asides(trial: Trial, name: str, gate: Gate) -> dict[str, str]:
    """For each tool that was called beside one that ended a run, the test for its known-good kinds of result.

    The callback has no diagnosis, so this is its evidence that such a result did not fail.
    """
    ended = compress(trial.capture.turns, trial.tables.of(name).outcome.isin(FINALISED))
    records = [result.record for turn in ended for result in turn]
    tools = {record.tool for record in records if not (gate.may_stop(record) or gate.terms(record).rules)}
    drafted = suggest(trial.capture, tools).expect if tools else {}
    return {tool: patterns_test(patterns) for tool, patterns in drafted.items() if patterns and "*" not in patterns}


def _with_arguments(result: Result) -> Result:
    """The result as it would be if its tool had `keep_arguments`."""
    custom_data = {"arguments": call_of(result.record, None).arguments}
    return result._replace(record=result.record._replace(custom_data=custom_data))


def _proves_success(terms: Terms) -> bool:
    """A pattern that asks for a certain value is evidence of success. One that takes any value is not."""
    return bool(terms.patterns) and all(re.search(" == | is True| is False", pattern_test(p)) for p in terms.patterns)


def _reads_arguments(terms: Terms) -> bool:
    """Whether a condition or the template names the call's arguments. A function that gets the call is taken to."""
    parts = [getattr(part, "function", part) for part in (*terms.rules, terms.reply) if part and part.takes_call]
    return any("call.arguments" in getattr(part, "roots", ["call.arguments"]) for part in parts)
