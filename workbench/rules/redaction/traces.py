"""Where secrets that are already known turn up in a text, whole or in pieces."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from ahocorasick_rs import BytesAhoCorasick, Implementation

from workbench.rules.redaction.escapes import comparable, positions, utf8
from workbench.rules.redaction.names import HEADS
from workbench.rules.redaction.spans import Span, in_marker, merge

PIECE = 6
"""So many characters in a row are a piece of a secret. Fewer turn up by chance, and count only as a whole word."""
_SHORTEST = 4
# A password that is "password" would take every such key with it.
_EVERYWHERE = {*HEADS, "true", "false", "null"}
_MID_WORD = re.compile(r"(?<=[A-Za-z0-9])[A-Za-z0-9]|(?<=[0-9])\.[0-9]|(?<=[0-9]\.)[0-9]")


def spellings(secret: str) -> list[str]:
    return [view.text for view in comparable(secret)]


def pieces(secret: str) -> list[str]:
    """The piece that starts at each character of a secret, or the secret itself if it is shorter."""
    return [secret[at : at + PIECE] for at in range(max(1, len(secret) - PIECE + 1))]


# The same two texts are searched once for each secret in a result.
_views = lru_cache(maxsize=2)(comparable)


@lru_cache(maxsize=8)
def _searcher(sought: frozenset[str]) -> tuple[BytesAhoCorasick, list[str]]:
    """It searches bytes, since native code refuses surrogates and leaves a UTF-8 copy on a string that it reads."""
    listed = list(sought - {""})
    # A DFA would take quadratic time to build for a long, repetitive secret.
    return BytesAhoCorasick(map(utf8, listed), implementation=Implementation.NoncontiguousNFA), listed


def occurrences(text: str, sought: Iterable[str], alone_below: int = PIECE) -> Iterator[tuple[str, int, int]]:
    """Each needle and its place in the text, in any escaping. Numbers and short ones count only as a whole word."""
    searcher, listed = _searcher(frozenset(sought))
    for view in _views(text) if listed else ():
        text = view.text
        found = searcher.find_matches_as_indexes(data := utf8(text), overlapping=True)
        position = positions(data, {offset for _, offset, _ in found})
        for index, offset, _ in found:
            start = position[offset]
            end = start + len(listed[index])
            alone = end - start < alone_below or (end - start > PIECE and listed[index].isdigit())
            if alone and (_MID_WORD.match(text, start) or _MID_WORD.match(text, end)):
                continue
            if not in_marker(text, start, end):
                yield listed[index], *view.origin(start, end)


def repeats(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    """Every place in the text where the secret of one of these spans stands."""
    known = {text[span.start : span.end]: span for span in spans}
    spelt = {
        spelling: span
        for secret, span in known.items()
        for spelling in spellings(secret)
        if len(spelling) >= _SHORTEST and spelling.lower() not in _EVERYWHERE
    }
    for spelling, start, end in occurrences(text, spelt, alone_below=8):
        yield spelt[spelling]._replace(start=start, end=end)


def needles(known: Mapping[str, str]) -> set[str]:
    """The pieces and the short ends of these secrets. `known` gives each one's public prefix, which is left out."""
    found: set[str] = set()
    for secret, hint in known.items():
        for spelling in spellings(secret.removeprefix(hint)):
            found.update(pieces(spelling), *((spelling[:n], spelling[-n:]) for n in range(_SHORTEST, PIECE)))
    return found


def remnants(text: str, sought: Iterable[str], alone_below: int = PIECE) -> list[Span]:
    """The stretches of the text that the needles cover."""
    return merge(Span(start, end, "remnant") for _, start, end in occurrences(text, sought, alone_below))
