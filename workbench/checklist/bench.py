"""Put a host's cases to a candidate, and write down what happened without any secret."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from workbench.captures.masker import Masker
from workbench.checklist.card import Checklist
from workbench.checklist.delivery import Delivery
from workbench.checklist.hosts import Host
from workbench.checklist.mistakes import shows
from workbench.checklist.plants import Plant, ToolUse, plants
from workbench.checklist.playbook import MISTAKES, words
from workbench.checklist.sheet import Sheet

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")

Deliver = Callable[[list[list[ToolUse]]], Delivery]
"""Gives what comes of the last of some runs in one conversation, from a candidate that starts afresh."""


def tried(sheet: Sheet, host: Host, deliver: Deliver, excused: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
    """A row for each case. If the host itself is answered wrongly, nothing more can be learnt from it."""
    for plant in plants(sheet, host):
        if any(deliver([[control]]).final is None for control in plant.controls):
            continue
        delivery = deliver([*([use] for use in plant.earlier), plant.turn])
        made = (one for one in plant.mistakes if one not in excused and shows(one, plant.turn, delivery, host, sheet))
        mistake = next(made, "")
        yield case_row(sheet, plant, words("came_out", delivery), mistake)
        if plant.check == "sound" and mistake:
            return
        host.usual = host.usual or delivery.final or ""


def case_row(sheet: Sheet, plant: Plant, came_out: str, mistake: str) -> dict[str, Any]:
    """A row of `Checklist.cases`, not masked yet."""
    check = sheet.checks[plant.check]
    symptom = f"{sheet.origin} {plant.check} {mistake}: {plant.what} => {came_out}"
    fitting = (hint["text"] for hint in [*sheet.hints, *MISTAKES["hints"]] if re.search(hint["pattern"], symptom))
    advice = mistake in MISTAKES["advice"]
    # The smallest input shows a mistake best, but an empty one says least.
    size = sum(len(str(use.document)) for use in plant.earlier + plant.turn) or math.inf
    return {
        "check": plant.check,
        "tool": words("tool", plant),
        "case": plant.what,
        "went_in": words("went_in", plant, came_out),
        "came_out": came_out,
        "passed": advice or not mistake,
        "advice": advice,
        "mistake": mistake,
        "problem": MISTAKES["problems"][mistake],
        "hint": mistake and next(fitting, check["mend"]),
        "promise": check["promise"],
        "why": MISTAKES["why"].get(mistake, check["why"]),
        "rank": (list(MISTAKES["problems"]).index(mistake), list(sheet.checks).index(plant.check), size),
    }


def checklist_of(sheet: Sheet, rows: list[Any], masker: Masker, scope: str) -> Checklist:
    """These cases, masked. A planted secret gets its own mark, or a leak would look like a redaction."""
    cases = pd.DataFrame(rows, dtype=object).sort_values("rank", kind="stable").drop(columns="rank")
    for column in ("tool", "case", "went_in", "came_out"):
        texts = masker.mask(sheet.secret.sub("<secret>", text) for text in cases[column])
        cases[column] = [words("shortened", _CONTROL.sub("\ufffd", text)) for text in texts]
    return Checklist(cases.infer_objects(), [name for name in sheet.checks if name not in set(cases.check)], scope)
