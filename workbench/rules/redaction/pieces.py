"""What a callback did to a result, piece by piece and safe to show."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from workbench.errors import ScanError
from workbench.rules.redaction.changes import DOTS, secrets_in
from workbench.rules.redaction.escapes import decoded
from workbench.rules.redaction.masking import WITHHELD
from workbench.rules.redaction.patterns import PATTERNS
from workbench.rules.redaction.remnants import PIECE, fragments, present, remnants
from workbench.rules.redaction.secrets import DEFAULT, Secrets
from workbench.rules.redaction.stretches import Stretch, edited, merge

_AS_JSON = {"True": "true", "False": "false", "None": "null"}
# The key of every secret. No word is like it.
_SECRET = " "
_Part = tuple[str, str, str]
"""The fields of a piece, before it is joined to its neighbours of the same kind."""


@dataclass(frozen=True)
class Piece:
    """A stretch of the original beside what became of it, both masked."""

    kind: str
    """`same`, `removed` (a secret is gone), `leaked` (a secret or part of it is left), `destroyed` (harmless text is
    gone) or `changed` (text was added)."""
    before: str
    after: str


class _Word(NamedTuple):
    """A word or a secret. The gap before it is left out of the comparison, as serialisers differ in punctuation."""

    key: str
    gap: str
    shown: str


def _words(text: str, hidden: list[Stretch]) -> deque[_Word]:
    """The words of a text. Each hidden stretch is one, with its kind as its key, and an empty one comes last."""
    words: deque[_Word] = deque()
    done = 0
    for start, end, kind, hint, *_ in [*hidden, Stretch(len(text), 0)]:
        *parts, last_gap = PATTERNS.word.split(text[done:start])
        for gap, word in zip(parts[::2], parts[1::2], strict=True):
            words.append(_Word(_AS_JSON.get(word) or decoded(word), gap, word))
        words.append(_Word(kind, last_gap, kind and hint + DOTS))
        done = end
    return words


def _align(old: deque[_Word], new: deque[_Word]) -> Iterator[_Part]:
    """Both sides in order, in small pieces and in linear time.

    Where the sides differ, a word is lost or added only if one side has more of it. Otherwise it has moved, as when
    keys are sorted.
    """
    keys = Counter(word.key for word in old)
    others = Counter(word.key for word in new)
    missing = keys - others
    extra = others - keys
    while old:
        lost = _take(old, new, missing)
        added = _take(new, old, extra)
        if lost or added:
            yield from _difference(lost, added)
            continue
        was = old.popleft()
        now = new.popleft()
        yield "same", was.gap, now.gap
        yield "leaked" if was.key == _SECRET else "same", was.shown, ""
        yield "leaked" if now.key == _SECRET else "same", "", now.shown


def _take(side: deque[_Word], other: deque[_Word], surplus: Counter[str]) -> list[_Word]:
    """The next words of a side, as long as it has too many of them and the other side does not go on alike."""
    taken = []
    while surplus[key := side[0].key] and key != other[0].key:
        surplus[key] -= 1
        taken.append(side.popleft())
    return taken


def _difference(lost: list[_Word], added: list[_Word]) -> Iterator[_Part]:
    """Words that are gone, and those that took their place."""
    kind = "changed"
    if added:
        yield "same", "", added[0].gap
    for word in lost:
        previous = kind
        kind = "removed" if word.key == _SECRET else "destroyed"
        # The punctuation before a word shares its kind only between two that are destroyed.
        yield kind if kind == previous == "destroyed" else "same", word.gap, ""
        yield kind, word.shown, ""
    for number, word in enumerate(added):
        yield kind, "", word.gap if number else ""
        yield "leaked" if word.key == _SECRET else kind, "", word.shown


def _hidden(original: str, delivered: str, secrets: Secrets) -> tuple[list[Stretch], list[Stretch]]:
    """What to mask on each side."""
    hidden = [stretch._replace(kind=_SECRET) for stretch in secrets_in(original, secrets)]
    known = {decoded(original[start:end]).removeprefix(hint) for start, end, _, hint, *_ in hidden}
    # What the original holds outside its secrets is harmless.
    sought = fragments(known)
    sought -= present(edited(original, hidden), sought)
    telling = known | {piece for piece in sought if len(piece) == PIECE}
    masked = []
    # What a callback writes in a secret's place can look like a secret itself. It is masked, but it is no leak.
    for stretch in merge(secrets_in(delivered, secrets) + remnants(delivered, sought)):
        is_leak = telling & fragments([decoded(delivered[stretch.start : stretch.end])])
        masked.append(stretch._replace(kind=_SECRET if is_leak else DOTS))
    return hidden, masked


def diff(original: str, delivered: str, secrets: Secrets = DEFAULT) -> list[Piece]:
    """Pieces in order, whose `before` texts make up the masked original and whose `after` texts the masked delivery."""
    try:
        old, new = map(_words, (original, delivered), _hidden(original, delivered, secrets))
    except ScanError:
        return [Piece("changed", WITHHELD, WITHHELD)]
    parts = [part for part in _align(old, new) if part[1] or part[2]]
    pieces = []
    for kind, run in groupby(parts, itemgetter(0)):
        _, befores, afters = zip(*run, strict=True)
        pieces.append(Piece(kind, "".join(befores), "".join(afters)))
    return pieces
