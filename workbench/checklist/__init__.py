"""Test any callback by planting faults whose truth is known."""

from collections.abc import Collection
from functools import partial
from typing import Any

import pandas as pd
from agents import Agent

from workbench.captures.contents import turn_key
from workbench.captures.load import load
from workbench.checklist.bench import case_row, checklist_of, tried
from workbench.checklist.card import Checklist
from workbench.checklist.delivery import assess, replayed
from workbench.checklist.hosts import Host
from workbench.checklist.made_up import made_up
from workbench.checklist.plants import Plant
from workbench.checklist.playbook import MISTAKES, RECIPES, words
from workbench.checklist.sheet import Sheet
from workbench.gate.once import tool_names
from workbench.live.gate import Gate
from workbench.replaying.context import secrets_in_context
from workbench.replaying.network import no_network
from workbench.rules.reasons import CRASHED, FINALISED, NETWORK, PYTHON_REPR, SCHEMA_MISMATCH
from workbench.rules.redaction import Secrets
from workbench.rules.schema import check_type, declared

_GROUP = ["tool", "shape"]
_DRAWN_PER_GROUP = 40
_HOSTS_PER_GROUP = 3
_HOSTS = 24


def check(
    candidate: Any,
    capture: Any = None,
    *,
    output_type: Any = None,
    context: Any = None,
    seed: int = 0,
    only: str | Collection[str] | None = None,
    skip: str | Collection[str] = (),
) -> Checklist:
    """How a candidate answers faults planted in a made-up receipt, or in the results of `capture` that it accepts.

    An agent stands for its `tool_use_behavior` and `output_type`. `output_type` and `context` are as in `replay`, and
    `seed` chooses the results and the planted values. `only` names the checks to make, and `skip` those to leave out.
    `sound` is always made, or refusing everything would pass.
    """
    if isinstance(candidate, Agent):
        candidate, output_type = candidate.tool_use_behavior, output_type or candidate.output_type
    check_type(output_type)
    gate = candidate
    if not isinstance(gate, Gate):
        gate = Gate(tools=candidate.get("stop_at_tool_names") if isinstance(candidate, dict) else None)
    output_type = declared(gate.output_type or output_type)
    origin = "recorded"
    chosen = _chosen(only, skip, output_type)
    if capture is None:
        origin = "made-up"
        capture = made_up(gate, output_type)
    capture = load(capture)
    secrets = Secrets.union([gate.secrets, secrets_in_context(context)])
    masked = capture.masked(secrets)
    moments = capture.contents.moments
    sheet = Sheet(chosen, origin, output_type, seed)
    rows: list[Any] = []
    drawn = hosts = _drawn(capture.table(secrets), seed)
    with no_network() as attempts:
        if origin == "recorded":  # Not every result should end a run.
            turns = [[capture.items[row]._replace(repeats=None)] for row in drawn.index]
            drawn["outcome"] = [one.outcome for one in assess(candidate, output_type, context, turns, moments)]
            hosts = drawn[drawn.outcome.isin([*FINALISED, CRASHED])]
        hosts = _spread(hosts if len(hosts) else drawn)
        for row in hosts.index:
            host = Host(capture.items[row], masked)
            own = getattr(moments.get(turn_key(host.record)), "context", None) if context is None else context
            deliver = partial(replayed, candidate, output_type, own, host.record.agent)
            rows += tried(sheet, host, deliver, MISTAKES["up_to_a_reply"] if gate.terms(host.record).reply else ())
    if NETWORK in chosen:  # It plants nothing.
        plant = Plant(NETWORK, "every case", [], [], [], [])
        rows.append(case_row(sheet, plant, words("calls", attempts), NETWORK if attempts else ""))
    return checklist_of(sheet, rows, masked.masker, words("scope", origin, drawn, hosts))


def _chosen(only: str | Collection[str] | None, skip: str | Collection[str], output_type: Any) -> dict[str, Any]:
    possible = [name for name in RECIPES if name != (SCHEMA_MISMATCH if output_type is None else PYTHON_REPR)]
    wanted = {"sound", *tool_names(possible if only is None else only)}
    unwanted = set(tool_names(skip))
    if unknown := wanted.difference(possible) | unwanted.difference(RECIPES) | unwanted & {"sound"}:
        raise ValueError(words("unknown_checks", unknown, possible, output_type))
    return {name: RECIPES[name] for name in possible if name in wanted - unwanted}


def _drawn(results: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Some results of each tool and shape that nothing speaks against."""
    sound = results[~results.diagnosis.isin(["tool_failed", "invalid_json"]) & (results.label.fillna("ok") == "ok")]
    if sound.empty:
        raise ValueError("The capture has no sound result to plant faults in. Pass another, or none.")
    return sound.sample(frac=1, random_state=seed).groupby(_GROUP).head(_DRAWN_PER_GROUP).sort_index()


def _spread(results: pd.DataFrame) -> pd.DataFrame:
    """A few results of each tool and shape, and very long ones last. None gets a second before each has a first."""
    results = results.sort_values("output", key=lambda texts: texts.str.len() // 10_000, kind="stable")
    places = results.groupby(_GROUP).cumcount()
    return results.loc[places[places < _HOSTS_PER_GROUP].nsmallest(_HOSTS).index]
