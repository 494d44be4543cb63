"""Where secrets that are already known turn up in a text, whole or in pieces."""

from collections.abc import Iterable, Iterator

from ahocorasick_rs import AhoCorasick, Implementation

from workbench.rules.redaction.escapes import Reading, bare_quotes, decoded, lacks_escapes, readings
from workbench.rules.redaction.patterns import PATTERNS, regex
from workbench.rules.redaction.stretches import Stretch, in_marker, merge

PIECE = 6
"""So many characters in a row are a piece of a secret. Fewer turn up by chance, and count only as a whole word."""
_SHORT = 500


def _comparable(text: str) -> Iterator[Reading]:
    """Readings in which a secret is spelt alike however it was escaped: no backslashes, and bare quotes.

    Nor do they hold a surrogate, which native code refuses.
    """
    for reading in readings(Reading(text)):
        reading.text = bare_quotes(reading.text).encode(errors="replace").decode()
        yield reading.undo("\\", r"\\\\*", "")


def spelling(secret: str) -> str:
    """The secret as it is sought."""
    return next(_comparable(secret)).text


def pieces_of(secret: str) -> list[str]:
    """The piece that starts at each character of a secret, or the secret itself if it is shorter."""
    return [secret[at : at + PIECE] for at in range(max(1, len(secret) - PIECE + 1))]


def fragments(secrets: Iterable[str]) -> set[str]:
    """The pieces and the short ends of these secrets."""
    found: set[str] = set()
    for secret in map(spelling, secrets):
        found.update(pieces_of(secret), [secret[:4], secret[:5], secret[-5:], secret[-4:]])
    return found


def _occurrences(text: str, sought: Iterable[str], as_word: str = "{short_end}") -> Iterator[tuple[str, int, int]]:
    """Each of the sought texts with its place, in any escaping. Those that match `as_word` count only as a word."""
    comparable = list(_comparable(text))
    needles = list(filter(None, sought))
    if len(text) < _SHORT:  # Trying each is then quicker than building an automaton.
        joined = "\0".join(reading.text for reading in comparable)
        needles = [needle for needle in needles if needle in joined]
    if not needles:
        return
    # A DFA would take quadratic time to build for a long, repetitive needle.
    automaton = AhoCorasick(needles, implementation=Implementation.NoncontiguousNFA)
    for reading in comparable:
        for index, start, end in automaton.find_matches_as_indexes(reading.text, overlapping=True):
            needle = needles[index]
            is_part = PATTERNS.mid_word.match(reading.text, start) or PATTERNS.mid_word.match(reading.text, end)
            if not (is_part and regex(as_word).fullmatch(needle)) and not in_marker(reading.text, start, end):
                yield needle, *reading.origin(start, end)


def present(text: str, sought: Iterable[str]) -> set[str]:
    """Those of the sought texts that occur."""
    return {needle for needle, _, _ in _occurrences(text, sought)}


def remnants(text: str, sought: Iterable[str]) -> list[Stretch]:
    """The stretches of the text that the sought texts cover."""
    return merge(Stretch(start, end) for _, start, end in _occurrences(text, sought))


def is_common(secret: str, kind: str) -> bool:
    """Whether a text may well hold the same value by chance, as an amount or an ordinary word."""
    return kind in ("password", "pin") and bool(PATTERNS.common_value.fullmatch(secret))


def everywhere(text: str, stretches: list[Stretch]) -> list[Stretch]:
    """The stretches in order, with the other places where their secrets stand."""
    found = list(stretches)
    kinds = {}
    for stretch in stretches:
        secret = text[stretch.start : stretch.end]
        # A shorter one goes only where it is named. Most others stand just once, which is quick to tell for a few.
        if len(secret) >= 4 and not (len(stretches) < 9 and lacks_escapes(text) and text.count(secret) == 1):
            kinds[spelling(secret)] = kinds[spelling(decoded(secret))] = stretch.kind
    for secret, start, end in _occurrences(text, kinds, "{plain_secret}"):
        # A sentence may repeat a PIN. The same number in another field is that field's own.
        if not is_common(secret, kinds[secret]) or PATTERNS.number_in_prose.match(text, start):
            found.append(Stretch(start, end, kinds[secret]))
    return merge(found)
