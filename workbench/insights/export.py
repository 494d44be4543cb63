"""A candidate as Python. Code is handed over only after it has been replayed beside the candidate."""

import re
from typing import Any

from agents import Agent

from workbench.captures.capture import Capture
from workbench.errors import ExportError
from workbench.gate.expressions import literal
from workbench.insights.definitions import Definitions
from workbench.insights.spelling import without_secrets
from workbench.live.gate import Gate
from workbench.markup import say, templates
from workbench.replaying.trial import Trial
from workbench.rules.reasons import PASSED, REJECTED
from workbench.rules.redaction import mask


def python_code(trial: Trial, name: str) -> str:
    """A module that builds this gate as `gate`. Raises ExportError if that would not decide as the gate did."""
    definitions = Definitions()
    code = definitions.module(last=f"gate = {definitions.source(gate_of(trial, name))}")
    if differing := differences(trial, name, run_code(trial, code)["gate"], trial.capture):
        raise ExportError(
            f"Written out, {name} decides otherwise: {differing[0]} "
            "One of its functions uses something that has changed since the replay, or that its source does not show."
        )
    return code


def render_code(template: str, **values: Any) -> str:
    """Code from a template. Nothing is escaped, so any captured text must go through `literal`."""
    return templates().get_template(f"exports/{template}.jinja").render(values, literal=literal).strip()


def gate_of(trial: Trial, name: str) -> Gate:
    """The candidate if it is a gate, or the gate of an agent. Raises ExportError."""
    trial.tables.of(name)  # Its error lists the candidates.
    gate, _ = trial.agents(trial.candidates[name])[None]
    if not isinstance(gate, Gate):
        raise ExportError(f"Only a Gate, or an Agent that has one, can be written out as code. {name} is neither.")
    return gate


def run_code(trial: Trial, code: str) -> dict[str, Any]:
    """The names that exported code defines. Raises ExportError if it spells a secret or cannot run."""
    safe = without_secrets(code, trial.secrets, trial.masked.found)
    for line, shown in zip(code.splitlines(), safe.splitlines(), strict=False):
        if line != shown:
            raise ExportError(
                f"The exported code would spell out a secret, in `{shown.strip()}`. "
                "Use a pattern for its shape, or read it from the environment."
            )
    names: dict[str, Any] = {"__name__": "__main__"}
    try:
        exec(code, names)
    except Exception as error:
        raise ExportError(f"The exported code does not run: {mask(repr(error), trial.secrets)}") from None
    return names


def differences(trial: Trial, name: str, exported: Any, capture: Capture) -> list[str]:
    """A sentence for each way in which the exported candidate decides turns otherwise than the one it came from."""
    compared = ["outcome", "final_output", "reason"] if isinstance(exported, Gate) else ["outcome", "final_output"]
    if isinstance(trial.candidates[name], Agent):
        exported = trial.candidates[name].clone(tool_use_behavior=exported)
    tables = Trial(capture, trial.candidates | {"(exported)": exported}, trial.options, trial).tables
    gate, code = (tables.of(one).set_index("turn_id") for one in (name, "(exported)"))
    # A plain callback cannot say that it passed a turn.
    ours, theirs = (table[compared].fillna("").replace(PASSED, REJECTED) for table in (gate, code))
    groups = gate.assign(other=code.outcome)[(ours != theirs).any(axis=1)].groupby(["outcome", "reason", "other"])
    # Ids and reasons go into a docstring.
    return [re.sub(r"[^\w (),.:-]", "?", say("difference", rows)) for _, rows in groups]
