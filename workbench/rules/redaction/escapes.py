"""Readings of a text with its escapes undone, each able to point back into the text."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from workbench.errors import ScanError

_MAX_ROUNDS = 24
# An encoded quote is read as its full-width twin, so that it never closes a string that a bare quote opened.
_TO_TWIN, _FROM_TWIN = str.maketrans("\"'", "＂＇"), str.maketrans("＂＇", "\"'")
_CONTROLS = dict(zip("nrtbf/", "\n\r\t\b\f/", strict=True))


class _Escape(NamedTuple):
    sign: str
    pattern: re.Pattern[str]
    read: Callable[[re.Match[str]], str]


def _escape(sign: str, rest: str, read: Callable[[str], str]) -> _Escape:
    cached = lru_cache(maxsize=1024)(read)
    return _Escape(sign, re.compile(re.escape(sign) + rest, re.DOTALL), lambda match: cached(match[0]))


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
    rf"(?<!\\\\)(\\*+)(?:[nrtbf/]|x{_HEX}{{2}}|u{_HEX}{{4}}(?:\\\1u{_HEX}{{4}}){{0,63}})",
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

    def __init__(
        self, text: str, parent: "View | None" = None, swaps: Callable[[], Iterable[tuple[int, int, int]]] = tuple
    ) -> None:
        """`swaps` gives each replaced stretch's start, end and new length. Most views are never asked for them."""
        self.text, self._parent, self._swaps = text, parent, swaps

    @cached_property
    def _map(self) -> list[tuple[int, int, int, int]]:
        rows, shift = [(-1, 0, -1, 0)], 0
        for start, end, length in self._swaps():
            rows.append((start + shift, start + shift + length, start, end))
            shift += length - (end - start)
        return rows

    def _source(self, index: int) -> tuple[int, int]:
        _, end, source_start, source_end = self._map[bisect_right(self._map, (index + 1,)) - 1]
        if index < end:
            return source_start, source_end
        return source_end + index - end, source_end + index - end + 1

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
        return (
            bisect_right(indexes, start, key=lambda index: self._source(index)[1]),
            bisect_right(indexes, end - 1, key=lambda index: self._source(index)[0]),
        )

    def undo(self, escape: _Escape) -> "View":
        if escape.sign not in self.text or (text := escape.pattern.sub(escape.read, self.text)) == self.text:
            return self

        def swaps() -> Iterable[tuple[int, int, int]]:
            for match in escape.pattern.finditer(self.text):
                width = len(match[0]) // len(escape.read(match))
                yield from ((at, at + width, 1) for at in range(match.start(), match.end(), width))

        return View(text, self, swaps)


def splice(text: str, edits: Iterable[tuple[int, int, str]]) -> View:
    """The text with each stretch, given in order, replaced."""
    parts, swaps, done = [], [], 0
    for start, end, new in edits:
        parts += [text[done:start], new]
        swaps.append((start, end, len(new)))
        done = end
    return View("".join([*parts, text[done:]]), View(text), lambda: swaps)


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
    views = (view.undo(_STRAY).undo(_SURROGATES) for view in readings(text))
    return [View(_encodable(view.text).replace("＂", '"').replace("＇", "'"), view) for view in views]


def decoded(text: str) -> str:
    """A secret as its owner would type it."""
    view = View(text)
    while (undone := view.undo(_BACKSLASH).undo(_ENTITY).undo(_PERCENT)) is not view:
        view = undone
    text = view.undo(_SURROGATES).text
    return re.sub(r"""\\+(["']?)""", lambda match: match[1] or "\\", text).translate(_FROM_TWIN)


def _encodable(text: str) -> str:
    """The text at the same length without surrogates, which native code refuses."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def positions(data: bytes, offsets: Iterable[int]) -> dict[int, int]:
    """The character position of each byte offset."""
    found, offset, position = {}, 0, 0
    for following in sorted(offsets):
        position += len(data[offset:following].decode("utf-8", "surrogatepass"))
        found[offset := following] = position
    return found
