"""What a candidate is tested on. `wb.check` and the lessons' graders differ only in this and in how they deliver."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workbench.checklist.playbook import OUTPUTS


@dataclass(frozen=True)
class Sheet:
    checks: dict[str, Any]
    """As in `checks.toml`."""
    origin: str
    """Where the hosts are from: `recorded`, `made-up` or `exercise`."""
    output_type: Any
    seed: int | None
    needs: Sequence[str] = ()
    """The fields whose values the caller must get."""
    hints: Sequence[Any] = ()
    """As in `mistakes.toml`, and tried before those."""

    @cached_property
    def values(self) -> dict[str, str]:
        """The secrets, codes and the like that are planted."""
        draw = random.Random(self.seed)
        values = {"filler": "Goods stay ours until paid for. " * 160}
        for name, letters in OUTPUTS["values"].items():
            values[name] = "".join(draw.choice(OUTPUTS["alphabets"][letter]) for letter in letters)
        return values

    @cached_property
    def secret(self) -> re.Pattern[str]:
        """Finds eight characters in a row of a planted secret. The last four, as on a card statement, are no leak."""
        pieces = re.findall(r"(?=(\w{8}))", "{key} {second_key} {password}".format_map(self.values))
        return re.compile(f"(?:sk-)?(?:{'|'.join(pieces)})[a-z0-9]*", re.IGNORECASE)
