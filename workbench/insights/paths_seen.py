"""What the Rules tab needs to know of a tool's results. Only masked names and row numbers leave this file."""

from collections import Counter
from itertools import compress
from typing import Any

from workbench.gate.conditions import When
from workbench.gate.decide import parsed
from workbench.gate.paths import leaves, spell
from workbench.insights.matches import matching
from workbench.replaying.trial import Trial
from workbench.rules.jsontext import attributes

_SAMPLE = 500
_MOST = 300
_TYPES = {str: "text", int: "number", float: "number", bool: "flag"}


def fields_of(trial: Trial, tool: str) -> dict[str, str]:
    """The paths that a rule can read, each with its usual type."""
    results = list(compress(trial.capture.items, (trial.tables.results.tool == tool).tolist()))
    seen: Counter[tuple[str, Any, type]] = Counter()
    for result in results[:: len(results) // _SAMPLE + 1]:
        call = trial.call_of(result)
        roots = {
            "result": {} if result.diagnosis.fault else parsed(result, result.diagnosis.body),
            "call.arguments": call.arguments or {},
            "call.context": attributes(call.context) or call.context or {},
        }
        seen.update({(root, steps, type(leaf)) for root in roots for steps, leaf in leaves(roots[root])})
    fields: dict[str, str] = {}
    for (root, steps, kind), _ in seen.most_common(_MOST):
        path = spell(steps, root)
        if trial.masked.masker.mask([path]) == [path]:
            fields[path] = fields.get(path) or _TYPES.get(kind, "")
    return dict(sorted(fields.items(), key=lambda field: (field[0].startswith("call."), field)))


def matched(trial: Trial, tool: str, rule: When) -> Any:
    """A mask of the tool's sound results for which the rule holds."""
    keep = (trial.tables.results.tool == tool).to_numpy(copy=True)
    keep[keep] = list(matching(trial, compress(trial.capture.items, keep), rule))
    return keep
