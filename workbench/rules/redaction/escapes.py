"""Readings of a text with its escapes undone, each able to point back into the text."""

import html
import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from urllib.parse import unquote

from workbench.errors import ScanError
from workbench.rules.redaction.patterns import PATTERNS, regex

# An encoded quote is read as its full-width twin, so that it never closes a string that a bare quote opened.
_TO_TWIN = str.maketrans("\"'", "＂＇")


@dataclass
class Reading:
    """A text made from another by swapping stretches of it."""

    text: str
    parent: "Reading | None" = None
    swaps: Iterable[tuple[int, int, int]] = ()
    """Each is a stretch of the parent and its new length. They are read only if a place is asked for."""

    @cached_property
    def _edges(self) -> tuple[list[int], list[int]]:
        """The places that correspond, in the parent and here."""
        old = [0]
        new = [0]
        for start, end, length in self.swaps:
            here = new[-1] + start - old[-1]
            old += [start, end]
            new += [here, here + length]
        return old, new

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of this reading lies in the first text."""
        if self.parent is None:
            return start, end
        return self.parent.origin(*_carry(start, end, *reversed(self._edges)))

    def reach(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of the parent lies in this reading."""
        return _carry(start, end, *self._edges)

    def undo(self, sign: str, escape: str, meaning: Callable[[re.Match[str]], str] | str) -> "Reading":
        """The reading with each match of `escape`, which starts with `sign`, swapped for its shorter meaning."""
        if sign not in self.text:
            return self
        one = regex(escape)
        # A function is slow to call, so it gets the escapes that stand in a row all at once.
        text = (regex(f"{escape}{escape}{{0,63}}+") if callable(meaning) else one).sub(meaning, self.text)
        if len(text) == len(self.text):
            return self
        return Reading(text, self, ((*at.span(), len(one.sub(meaning, at[0]))) for at in one.finditer(self.text)))


def _carry(start: int, end: int, source: list[int], target: list[int]) -> tuple[int, int]:
    """A stretch of one text as a stretch of another, given the places that correspond."""
    left = bisect_right(source, start) - 1
    right = bisect_left(source, end, hi=len(source) - 1)
    return target[left] + start - source[left], target[right] + end - source[right]


def _meaning(escapes: re.Match[str]) -> str:
    return _characters(escapes[0])


@lru_cache(maxsize=1024)
def _characters(escapes: str) -> str:
    """What escapes of one kind stand for."""
    if escapes.startswith("&"):
        meaning = html.unescape(escapes)
    elif escapes.startswith("%"):
        meaning = unquote(escapes)
    else:
        meaning = json.loads('"' + re.sub(r"\\+", r"\\", escapes).replace("x", "u00") + '"')
    return meaning.translate(_TO_TWIN)


def lacks_escapes(text: str) -> bool:
    """Whether the text is its own only reading."""
    return "\\" not in text and "%" not in text and "&" not in text and "\x1b" not in text


def readings(reading: Reading, layers: int = 24) -> list[Reading]:
    """The text without backslash escapes, colours and HTML entities. Then its URL-encoded words, for each layer.

    URL layers are read one by one because `%26` in a password is part of it, while one layer further in it ends it.
    """
    if not layers:
        raise ScanError("The text is escaped too many times over to be scanned.")
    reading = reading.undo("\\", "{newline_escape}", "\n").undo("\\", "{coded_escape}", _meaning)
    reading = reading.undo("\x1b", "{colour_escape}", "")
    if (inner := reading.undo("&", "{entity_escape}", _meaning)) is not reading:
        return readings(inner, layers - 1)
    found = [reading]
    text = reading.text
    done = 0
    for word in PATTERNS.encoded_word.finditer(text) if "%" in text else ():
        # The words just before may name it.
        start = max(done, text.rfind(" ", done, max(0, word.start() - 40)))
        done = word.end()
        excerpt = Reading(text[start:done].replace("+", " "), reading, [(0, start, 0)])
        found += readings(excerpt.undo("%", "{percent_escape}", _meaning), layers - 1)
    return found


def decoded(text: str) -> str:
    """A secret as its owner would type it."""
    if lacks_escapes(text):
        return text
    shorter = PATTERNS.any_escape.sub(_meaning, text)
    if shorter != text:
        return decoded(bare_quotes(shorter))
    return regex("{spare_backslashes}").sub("", text)


def bare_quotes(text: str) -> str:
    """The text with each twin of a quote as that quote again."""
    return text.replace("＂", '"').replace("＇", "'")
