"""The settings of a gate that a capture gave nothing to do. A misspelt name shows up here."""

import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from workbench.gate.conditions import When
from workbench.gate.expectations import pattern_test
from workbench.gate.expressions import compiled
from workbench.gate.replies import Template
from workbench.gate.source import source
from workbench.insights.matches import matching
from workbench.insights.spelling import without_secrets
from workbench.live.gate import Gate
from workbench.replaying.trial import Trial
from workbench.rules.result import Result


def unused(trial: Trial) -> pd.DataFrame:
    """A row for each tool, pattern, rule and field that a gate names and that the capture never showed."""
    rows = []
    for name, candidate in trial.candidates.items():
        for gate in dict.fromkeys(gate for gate, _ in trial.agents(candidate).values() if isinstance(gate, Gate)):
            for tool, setting, problem in _idle(trial, gate, trial.tables.of(name)):
                rows.append((name, tool, without_secrets(setting, gate.secrets, trial.masked.found), problem))
    return pd.DataFrame(rows, columns=["candidate", "tool", "setting", "problem"]).drop_duplicates(ignore_index=True)


def _idle(trial: Trial, gate: Gate, decisions: pd.DataFrame) -> Iterator[tuple[str | None, str, str]]:
    """The tool, the setting as code, and what is wrong with it. The tool is None if the setting is for all."""
    results: dict[str | None, dict[int, Result]] = defaultdict(dict)
    for row, result in enumerate(trial.capture.items):
        record = result.record
        for name in {record.qualified, record.tool, record.own_name, None if gate.may_stop(record) else ""}:
            results[name][row] = result

    def never(tool: str | None, test: str) -> bool:
        if "call.context" in test and inspect.isfunction(trial.options.context):
            return False  # A function that makes contexts is the user's code, which only the replay runs.
        return tool in results and not any(matching(trial, results[tool].values(), compiled(test)))

    for option, setting in (gate.settings() | {"secrets": dict(gate.secrets.allow)}).items():
        if option in ("tools", "text_tools", "once") or isinstance(setting, dict):
            yield from ((tool, option, "no result is of this tool") for tool in setting if tool not in results)
    for tool, patterns in _by_tool(gate.expect):
        for pattern in patterns:
            if never(tool, pattern_test(pattern)):
                yield tool, source(pattern), "the pattern never matched"
    paths = []
    for tool, rules in _by_tool(gate.rules):
        for number, rule in enumerate(rules, 1):
            if isinstance(rule, When):
                paths += [(tool, part.path) for part in rule.parts]
                is_idle = never(tool, rule.expression)
            else:  # Nor is a function run again. The evidence of a rejection names it.
                evidence = decisions.evidence[decisions.result.isin(results.get(tool, ()))]
                is_idle = not evidence.str.startswith(f"rule {number} ({getattr(rule, '__name__', '')}").any()
            if is_idle:
                yield tool, source(rule), "the rule never matched"
    for tool, reply in _by_tool(gate.reply):
        if isinstance(reply, str):
            paths += [(tool, path) for path, _ in Template(reply).fields]
    for tool, path in paths:
        if never(tool, f"any(value is not ... for value in {path.listing(exact=True)})"):
            yield tool, source(str(path)), "no result has this field"


def _by_tool(setting: Any) -> Iterable[tuple[str | None, Any]]:
    return setting.items() if isinstance(setting, dict) else [(None, setting)]
