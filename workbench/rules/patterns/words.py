"""The words that a pattern may hold: listed ones, and those that a tool uses. Any other could be a name."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from workbench.rules.vocabulary import read_patterns, read_vocabulary

VOCABULARY = read_vocabulary("patterns/words")
USUAL = 2 / 3
"""The share of results in which a word or a wording must stand to be the tool's own."""
RECURRING = 3
"""In how many conversations it must stand."""


def _forms(name: str) -> set[str]:
    forms = set()
    for word in VOCABULARY["words"][name].split():
        stem = word.removesuffix("e")
        forms.update([word, word + "s", word + "es", word + "ly", stem + "ed", stem + "ing"])
    return forms


TEXT = read_patterns(VOCABULARY, "text", re.VERBOSE)
DOUBTFUL = _forms("doubtful")
# "Completing" is not yet "completed".
GOOD = {word for word in _forms("good") if not word.endswith("ing")}
FILLER = set(VOCABULARY["words"]["filler"].split())
_LISTED = DOUBTFUL | GOOD | FILLER | _forms("plain")
# In a script without spaces, listed words are cut out of the text, and each other character counts as a word.
_UNSPACED = "|".join(sorted(filter(TEXT["unspaced"].fullmatch, _LISTED), reverse=True))
WORD = re.compile(f"{_UNSPACED}|{TEXT['word'].pattern}", re.VERBOSE)


def is_listed(word: str) -> bool:
    return word.lower() in _LISTED or bool(TEXT["participle"].fullmatch(word))


def snake_case(name: str) -> str:
    return TEXT["hump"].sub("_", name).lower()


def words_of(text: str) -> list[str]:
    """The words of a text or of a field's name, in lower case."""
    return WORD.findall(snake_case(text))


def usual_words(results: Sequence[tuple[Hashable, str, str]]) -> frozenset[str]:
    """The words that most of a tool's results hold. Each is given as its conversation, its arguments and its text."""
    holders = defaultdict(list)
    for conversation, arguments, text in results:
        echoed = WORD.findall(TEXT["key"].sub("", arguments))
        for word in set(WORD.findall(text)).difference(echoed):
            holders[word].append(conversation)
    needed = USUAL * len(results)
    return frozenset(word for word, held in holders.items() if len(held) >= needed and len(set(held)) >= RECURRING)
