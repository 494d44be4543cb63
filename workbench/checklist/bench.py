"""Put a host's cases to a candidate, and write down what happened without any secret."""

import random
import re
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from workbench.captures.masked import Masked
from workbench.checklist.card import Checklist
from workbench.checklist.delivery import Delivery
from workbench.checklist.hosts import Host
from workbench.checklist.mistakes import Standard, shows
from workbench.checklist.plants import Plant, ToolUse, plants
from workbench.checklist.playbook import MISTAKES, OUTPUTS, words

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")

Deliver = Callable[[list[list[ToolUse]]], Delivery]
"""Gives what comes of the last of some runs in one conversation, from a candidate that starts afresh."""


class Bench:
    """`wb.check` and the lessons' graders differ only in how they deliver a case, and in their `sheet`.

    A sheet has `checks` as in `checks.toml`, and the `origin` of the hosts: `recorded`, `made-up` or `exercise`.
    That of an exercise also has the fields that the caller `needs`, and `hints` of its own.
    """

    def __init__(self, sheet: dict[str, Any], output_type: Any, seed: int | None) -> None:
        self.sheet, self.output_type, draw = sheet, output_type, random.Random(seed)
        self.values = {"filler": "Goods stay ours until paid for. " * 160}
        for name, letters in OUTPUTS["values"].items():
            self.values[name] = "".join(draw.choice(OUTPUTS["alphabets"][letter]) for letter in letters)
        secrets = " ".join(self.values[name] for name in ("key", "second_key", "password"))
        # Eight characters of a secret in a row are a leak. The last four, as on a card statement, are not.
        pieces = "|".join(re.findall(r"(?=(\w{8}))", secrets))
        self._secret = re.compile(f"(?:sk-)?(?:{pieces})[a-z0-9]*", re.IGNORECASE)
        self.rows: list[dict[str, Any]] = []

    def run(self, host: Host, deliver: Deliver, excused: Sequence[str] = ()) -> None:
        """Try each case. If the host itself is answered wrongly, nothing more can be learnt from it."""
        usual = ""
        for name, check in self.sheet["checks"].items():
            for plant in plants(host, check, self.values, self.sheet["origin"]):
                if any(deliver([[control]]).final is None for control in plant.controls):
                    continue
                delivery = deliver([*([use] for use in plant.earlier), plant.turn])
                standard = Standard(host, usual, self._secret, self.output_type, self.sheet.get("needs", ()))
                possible = [one for one in plant.mistakes if one not in excused]
                mistake = next((one for one in possible if shows(one, plant.turn, delivery, standard)), "")
                self.note(name, plant, words("came_out", delivery), mistake)
                if name == "sound" and mistake:
                    return
                usual = usual or delivery.final or ""

    def note(self, name: str, plant: Plant, came_out: str, mistake: str) -> None:
        """Add a case of the check of this name."""
        symptom = f"{self.sheet['origin']} {name} {mistake}: {plant.what} => {came_out}"
        hints = self.sheet.get("hints", []) + MISTAKES["hints"]
        fitting = (hint["text"] for hint in hints if re.search(hint["pattern"], symptom))
        advice = mistake in MISTAKES["advice"]
        row = {
            "check": name,
            "tool": words("tool", plant),
            "case": plant.what,
            "went_in": words("went_in", plant, came_out),
            "came_out": came_out,
            "passed": advice or not mistake,
            "advice": advice,
            "mistake": mistake,
            "problem": MISTAKES["problems"][mistake],
            "hint": mistake and next(fitting, self.sheet["checks"][name]["mend"]),
            "size": sum(len(str(use.document)) for use in plant.earlier + plant.turn),
        }
        self.rows.append(row)

    def checklist(self, masked: Masked, scope: str) -> Checklist:
        """The cases so far. A planted secret gets its own mark, or a leak would look like a redaction."""
        cases = pd.DataFrame(self.rows, dtype=object)
        for column in ("tool", "case", "went_in", "came_out"):
            texts = masked.masker.mask(self._secret.sub("<secret>", text) for text in cases[column])
            cases[column] = [words("shortened", _CONTROL.sub("\ufffd", text)) for text in texts]
        return Checklist(cases.infer_objects(), scope, self.sheet["checks"])
