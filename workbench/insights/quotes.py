"""Which of a result's values the model's own reply quoted. Everything here takes masked results and replies."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from itertools import islice
from typing import Any

from workbench.gate.paths import Step, leaves, names_of, spell
from workbench.rules.redaction import MARKER

_FEWEST, _MOST = 3, 200
"""How many examples a draft needs, and how many it reads."""
_QUOTED, _PRESENT = 0.5, 0.9
"""The shares of the examples in which a drafted field is quoted, and in which it has a value."""
_LINES = 8
# Other letters are words of their own, since Chinese has no spaces.
_WORD = re.compile(r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?(?![a-z0-9])|[a-z0-9]+|[^\W_]")


def draft_reply(examples: Iterable[tuple[Any, str]]) -> str | None:
    """A template that lists the fields which the model usually quoted. None without enough evidence.

    Each example is a parsed result of one tool and the reply that the model gave to it.
    It prefers top-level fields, then the most quoted. A result without fields gets no draft.
    No words are taken from the replies, since they were written for one customer.
    """
    present = Counter[tuple[Step, ...]]()
    quoted = Counter[tuple[Step, ...]]()
    distinct = {reply: result for result, reply in islice(examples, _MOST) if reply}
    for reply, result in distinct.items():
        words = _words(reply)
        fields = list(leaves(result))
        paths = {steps: 1 for steps, value in fields if value is not None}
        present.update(paths)
        quoted.update(paths | {steps: 0 for steps, value in fields if not _is_quoted(value, words)})
    needed = max(_FEWEST, _QUOTED * len(distinct))
    usual = [steps for steps in quoted if quoted[steps] >= needed and present[steps] >= _PRESENT * len(distinct)]
    if sum(quoted[steps] for steps in usual) < _QUOTED * quoted.total():
        return None  # The model mostly said things that the draft would not.
    lines: dict[str, str] = {}
    for steps in sorted(usual, key=lambda steps: (len(steps), -quoted[steps])):
        names = names_of(steps)
        # A key with a long number in it is one customer's id, and a template cannot spell a brace or bracket in one.
        if names and not re.search(r"\d{3}|[\[\]{}@]", " ".join(names)):
            label = names[-1].replace("_", " ").capitalize()
            lines.setdefault(label, f"{label}: {{{spell(steps)}}}")
    return "\n".join(islice(lines.values(), _LINES)) or None


def left_out(result: Any, model_reply: str, final_output: str) -> list[tuple[str, Any]]:
    """The path and value of each field of a parsed result that the model mentioned and the final output lacks."""
    said = _words(model_reply)
    delivered = _words(final_output)
    missed = [
        (spell(steps), value)
        for steps, value in leaves(result)
        if _is_quoted(value, said) and not _is_quoted(value, delivered)
    ]
    return list(dict.fromkeys(missed))


def _is_quoted(value: Any, words: str) -> bool:
    if value is None or isinstance(value, bool) or MARKER in str(value):
        return False
    with suppress(TypeError, ValueError):
        day = date.fromisoformat(value)
        if _words(f"{day:%B} {day.day}") in words:
            return True
    own = _words(str(value))
    return len(own.strip()) > 1 and own in words  # Any reply may hold a single digit or letter by chance.


def _words(text: str) -> str:
    """The words with a space around each, so that `Basic Economy` is `basic_economy` and `1,250.00` is 1250."""
    words = []
    for found in _WORD.finditer(text.casefold()):
        word = found[0].replace(",", "")
        words.append(word.rstrip("0").rstrip(".") if "." in word else word)
    return f" {' '.join(words)} "
