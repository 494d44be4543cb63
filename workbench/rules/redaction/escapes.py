"""Readings of a text with its escapes undone, each able to point back into the text."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from workbench.errors import ScanError

_Parts = tuple[Sequence[str], Sequence[str]]
_MAX_ROUNDS = 24
# An encoded quote is read as its full-width twin, so that it never closes a string that a bare quote opened.
_TO_TWIN, _FROM_TWIN = str.maketrans("\"'", "＂＇"), str.maketrans("＂＇", "\"'")
_CONTROLS = dict(zip("nrtbf/", "\n\r\t\b\f/", strict=True))


class _Escape(NamedTuple):
    sign: str
    pattern: re.Pattern[str]
    read: Callable[[str], str]


def _escape(sign: str, rest: str, read: Callable[[str], str]) -> _Escape:
    return _Escape(sign, re.compile(f"({re.escape(sign)}{rest})", re.DOTALL), lru_cache(maxsize=1024)(read))


def _backslashed(escape: str) -> str:
    codes = escape.replace("\\", "")
    return _CONTROLS.get(codes) or re.sub("[ux]", r"\\\g<0>", codes).encode().decode("unicode_escape")


def _entity(escape: str) -> str:
    return character.translate(_TO_TWIN) if len(character := html.unescape(escape)) == 1 else escape


def _one_level(escape: str) -> str:
    return chr(int(escape[2:], 16)) if len(escape) > 2 else _CONTROLS.get(escape[1], escape[1])


_HEX = "[0-9a-fA-F]"
# A whole run of backslashes is taken at once, which undoes any depth of nesting. Those before a quote stay, because
# their number tells which string the quote belongs to.
_BACKSLASH = _escape(
    "\\",
    rf"(?<!\\\\)(\\*+)(?:[nrtbf/]|x{_HEX}{{2}}|u{_HEX}{{4}}(?:\\\2u{_HEX}{{4}}){{0,63}})",
    lambda escape: _backslashed(escape).translate(_TO_TWIN),
)
_ENTITY = _escape("&", rf"(?:[A-Za-z]{{2,8}}|#[0-9]{{1,7}}|#[xX]{_HEX}{{1,6}});", _entity)
_PERCENT = _escape(
    "%",
    rf"(?:[0-7]{_HEX}|[c-dC-D]{_HEX}%[89abAB]{_HEX}|[eE]{_HEX}(?:%[89abAB]{_HEX}){{2}}|[fF][0-4](?:%[89abAB]{_HEX}){{3}})",
    lambda escape: unquote(escape)[0].translate(_TO_TWIN),
)
# Terminal colour codes split names from their values. Each is read as the character after it.
_COLOUR = _escape("\x1b", r"\[[\d;]{0,20}m(?:\x1b\[[\d;]{0,20}m){0,8}.", lambda escape: escape[-1])
_LITERAL = _escape("\\", rf"(?:u{_HEX}{{4}}|.)", _one_level)
_SURROGATES = _escape(
    "", "[\ud800-\udbff][\udc00-\udfff]", lambda pair: pair.encode("utf-16", "surrogatepass").decode("utf-16")
)
_STRAY = _escape("\\", r"\\*+.?", lambda escape: escape[-1])


class View:
    """A text made from another by replacing stretches of it."""

    def __init__(self, text: str, parent: "View | None" = None, parts: _Parts = ((), ()), spliced: bool = False):
        """`parts` are those of the old text and of this, kept and replaced in turn. Without any, all stays put."""
        self.text, self._parent, self._parts, self._spliced = text, parent, parts, spliced

    @cached_property
    def _edges(self) -> list[list[int]]:
        return [list(accumulate(map(len, parts or [self.text]), initial=0)) for parts in self._parts]

    def _source(self, index: int) -> tuple[int, int]:
        old, new = self._edges
        part = bisect_right(new, index, hi=len(new) - 1) - 1
        if part % 2 and self._spliced:
            return old[part], old[part + 1]
        # A run of escapes, all of one width, is read as one character each.
        width = (old[part + 1] - old[part]) // (new[part + 1] - new[part]) if part % 2 else 1
        start = old[part] + (index - new[part]) * width
        return start, start + width

    def origin(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of this view lies in the first text. It never cuts an escape in two."""
        if self._parent is None:
            return start, end
        return self._parent.origin(self._source(start)[0], self._source(end - 1)[1])

    def reach(self, start: int, end: int) -> tuple[int, int]:
        """The stretch of this view that covers a stretch of its parent."""
        if start >= end:
            return 0, 0
        indexes = range(len(self.text))
        first = bisect_right(indexes, start, key=lambda index: self._source(index)[1])
        return first, bisect_right(indexes, end - 1, key=lambda index: self._source(index)[0])

    def undo(self, escape: _Escape) -> "View":
        if escape.sign not in self.text or len(old := escape.pattern.split(self.text)) == 1:
            return self
        if escape.pattern.groups > 1:
            del old[2::3]
        new = old.copy()
        new[1::2] = map(escape.read, old[1::2])
        return self if new == old else View("".join(new), self, (old, new))


def splice(text: str, edits: Iterable[tuple[int, int, str]]) -> View:
    """The text with each stretch, given in order, replaced."""
    old, new, done = [], [], 0
    for start, end, replacement in edits:
        old += [text[done:start], text[start:end]]
        new += [old[-2], replacement]
        done = end
    return View("".join([*new, text[done:]]), View(text), ([*old, text[done:]], [*new, text[done:]]), True)


def is_plain(text: str) -> bool:
    """Whether the text is its own only reading."""
    return "\\" not in text and "%" not in text and "&" not in text and "\x1b" not in text


def readings(text: str) -> list[View]:
    """The text without backslash escapes and HTML entities, then once more for each layer of URL encoding.

    URL layers are read one by one because `%26` in a password is part of it, while one layer further in it ends it.
    """
    views: list[View] = []
    view = View(text)
    for _ in range(_MAX_ROUNDS):
        before, view = view, view.undo(_BACKSLASH).undo(_ENTITY).undo(_COLOUR)
        if is_plain(view.text):
            return [*views, view]
        if view is before:
            views.append(view)
            if not _PERCENT.pattern.search(view.text):
                return views
            view = View(view.text.replace("+", " "), view).undo(_PERCENT)
    raise ScanError("The text is escaped too many times over to be scanned.")


def literal(body: str) -> View:
    """What the inside of a JSON or Python string stands for."""
    return View(body).undo(_LITERAL)


def comparable(text: str) -> list[View]:
    """Readings in which a secret is spelt alike however it was escaped: no backslashes, and bare quotes."""
    views = (view.undo(_STRAY) for view in readings(text))
    # Every surrogate starts with this byte, which is far quicker to look for.
    views = (view.undo(_SURROGATES) if b"\xed" in utf8(view.text) else view for view in views)
    return [View(view.text.replace("＂", '"').replace("＇", "'"), view) for view in views]


def decoded(text: str) -> str:
    """A secret as its owner would type it."""
    view = View(text)
    while (undone := view.undo(_BACKSLASH).undo(_ENTITY).undo(_PERCENT)) is not view:
        view = undone
    text = view.undo(_SURROGATES).text
    return re.sub(r"""\\+(["']?)""", lambda match: match[1] or "\\", text).translate(_FROM_TWIN)


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def positions(data: bytes, offsets: Iterable[int]) -> dict[int, int]:
    """The character position of each byte offset."""
    found, offset, position = {}, 0, 0
    for following in sorted(offsets):
        position += len(data[offset:following].decode("utf-8", "surrogatepass"))
        found[offset := following] = position
    return found
