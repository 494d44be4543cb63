"""What a callback did to a result, piece by piece and safe to show."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from workbench.errors import ScanError
from workbench.rules.redaction.changes import DOTS
from workbench.rules.redaction.display import WITHHELD
from workbench.rules.redaction.escapes import decoded, readings
from workbench.rules.redaction.scan import apply, scan
from workbench.rules.redaction.settings import DEFAULT, Secrets
from workbench.rules.redaction.spans import MARKER, Span, merge
from workbench.rules.redaction.traces import PIECE, needles, occurrences, remnants, spellings
from workbench.rules.redaction.values import CJK

_WORD = re.compile(rf"{re.escape(MARKER)}|[*•]{{3,}}|(?=\w)[{CJK}]|[^\W{CJK}]+")
_AS_JSON = {"True": "true", "False": "false", "None": "null"}


@dataclass(frozen=True)
class Piece:
    """A stretch of the original beside what became of it, both masked."""

    kind: str
    """`same`, `removed` (a secret is gone), `leaked` (a secret or part of it is left), `destroyed` (harmless text is
    gone) or `changed` (text was added)."""
    before: str
    after: str


class _Word(NamedTuple):
    """A word or a secret. Punctuation and spacing are left out of the comparison, as serialisers differ in them."""

    key: object
    gap: str
    shown: str
    secret: bool = False


def _words(text: str, hidden: Sequence[Span]) -> list[_Word]:
    words, done = [], 0
    for span in [*hidden, Span(len(text), len(text), "end")]:
        offset, view = done, readings(text[done : span.start])[0]
        for match in _WORD.finditer(view.text):
            start, end = (offset + at for at in view.origin(*match.span()))
            words.append(_Word(_AS_JSON.get(match[0], match[0]), text[done:start], text[start:end]))
            done = end
        gap, done = text[done : span.start], span.end
        if span.kind == "end":
            words.append(_Word("", gap, ""))
        else:
            words.append(_Word((decoded(text[span.start : done]),), gap, span.hint + DOTS, span.kind != "stub"))
    return words


def _align(
    old: list[_Word], new: list[_Word], widths: Sequence[int]
) -> Iterator[tuple[list[_Word], list[_Word], bool]]:
    """Stretches of both sides in order, and whether they are equal.

    After a difference both sides are read ahead in step until they share a run of words, which takes linear time.
    What lay between is then compared by shorter runs.
    """
    keys, at = ([word.key for word in old], [word.key for word in new]), [0, 0]
    while widths and at[0] < len(old) and at[1] < len(new):
        i, j = at
        if keys[0][i] == keys[1][j]:
            yield [old[i]], [new[j]], True
            at = [i + 1, j + 1]
            continue
        at = _next_agreement(keys, at, widths[0])
        yield from _align(old[i : at[0]], new[j : at[1]], widths[1:])
    if old[at[0] :] or new[at[1] :]:
        yield old[at[0] :], new[at[1] :], False


def _next_agreement(keys: tuple[list[object], list[object]], at: list[int], width: int) -> list[int]:
    seen: list[dict[tuple[object, ...], int]] = [{}, {}]
    for step in range(max(len(keys[0]) - at[0], len(keys[1]) - at[1])):
        for side in (0, 1):
            if run := tuple(keys[side][at[side] + step : at[side] + step + width]):
                seen[side].setdefault(run, at[side] + step)
                if run in seen[1 - side]:
                    return [seen[0][run], seen[1][run]]
    return [len(keys[0]), len(keys[1])]


def _differences(old: list[_Word], new: list[_Word], surplus: Counter[object]) -> Iterator[Piece]:
    """The pieces of one unequal stretch. `surplus` counts how much oftener the original holds each word.

    A word that neither side has more of has only moved, as when keys are sorted.
    """
    lost: list[bool] = []
    added: list[bool] = []
    for words, flags, sign in (old, lost, 1), (new, added, -1):
        for word in words:
            flags.append(extra := surplus[word.key] * sign > 0)
            surplus[word.key] -= sign * extra
    tail = any(word.secret and extra for word, extra in zip(new, added, strict=True))
    befores = [
        ("removed" if extra and not tail else "leaked") if word.secret else "destroyed" if extra else "same"
        for word, extra in zip(old, lost, strict=True)
    ]
    # What the callback wrote belongs to the gravest loss in the stretch.
    written = next((kind for kind in ("leaked", "removed", "destroyed") if kind in befores), "changed")
    afters = ["leaked" if word.secret else written if extra else "same" for word, extra in zip(new, added, strict=True)]
    left, right = _runs(old, befores), _runs(new, afters)
    at = next((index for index, (kind, _) in enumerate(left) if kind == written), len(left))
    to = next((index for index, (kind, _) in enumerate(right) if kind == written), len(right))
    yield from (Piece(kind, text, "") for kind, text in left[:at])
    yield from (Piece(kind, "", text) for kind, text in right[: to + 1])
    yield from (Piece(kind, text, "") for kind, text in left[at:])
    yield from (Piece(kind, "", text) for kind, text in right[to + 1 :])


def _runs(words: list[_Word], kinds: list[str]) -> list[tuple[str, str]]:
    """One side's text by kind. The punctuation before a word shares its kind only between two of that kind."""
    parts = []
    for word, kind, previous in zip(words, kinds, ["", *kinds], strict=False):
        parts += [(kind if kind == previous and not word.secret else "same", word.gap), (kind, word.shown)]
    grouped = groupby((part for part in parts if part[1]), key=lambda part: part[0])
    return [(kind, "".join(text for _, text in run)) for kind, run in grouped]


def _hidden(original: str, delivered: str, secrets: Secrets) -> tuple[list[Span], list[Span]]:
    """What to mask on each side. A span of kind `stub` is masked to be safe, but is no leak."""
    edits = scan(original, secrets)
    known = {decoded(original[start:end]): hint for (start, end, _, hint), _, _ in edits}
    sought = needles(known)
    sought -= {piece for piece, _, _ in occurrences(apply(original, edits).text, sought)}
    whole = [spelling for secret in known for spelling in spellings(secret)]
    leaks = remnants(delivered, whole, alone_below=8)
    ends = remnants(delivered, sought)
    leaks += [span for span in ends if span.end - span.start >= PIECE]
    # What a callback writes in a secret's place can look like a secret itself.
    found = [edit.span._replace(kind="stub") for edit in scan(delivered, secrets)]
    starts = [span.start for span in merge(leaks)]
    masked = [
        span._replace(kind="leak" if bisect_left(starts, span.start) < bisect_left(starts, span.end) else "stub")
        for span in merge([*found, *leaks, *ends])
    ]
    return [edit.span for edit in edits], masked


def diff(original: str, delivered: str, secrets: Secrets = DEFAULT) -> list[Piece]:
    """Pieces in order, whose `before` texts make up the masked original and whose `after` texts the masked delivery."""
    try:
        old, new = map(_words, (original, delivered), _hidden(original, delivered, secrets))
    except ScanError:
        return [Piece("changed", WITHHELD, WITHHELD)]
    surplus = Counter(word.key for word in old)
    surplus.subtract(word.key for word in new)
    pieces: list[Piece] = []
    for before, after, equal in _align(old, new, (8, 3, 1)):
        if equal:
            [was], [now] = before, after
            pieces += [Piece("same", was.gap, now.gap), Piece("leaked" if was.secret else "same", was.shown, now.shown)]
        else:
            pieces += _differences(before, after, surplus)
    runs = groupby((piece for piece in pieces if piece.before or piece.after), key=lambda piece: piece.kind)
    return [
        Piece(kind, "".join(piece.before for piece in run), "".join(piece.after for piece in run))
        for kind, run in ((kind, list(run)) for kind, run in runs)
    ]
