"""Secrets that their name gives away."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from workbench.rules.redaction.columns import cells_below
from workbench.rules.redaction.patterns import ENTRIES, PATTERNS, regex, table
from workbench.rules.redaction.proof import Claim, secret_at
from workbench.rules.redaction.stretches import Stretch

_NAMES = table("names")
_NOTATIONS = table("notations")
# The commonest first, which makes stripping them quicker.
_NAME_CHARACTERS = "etaoinsrhldcumfpgwybvkxjqz_.-ETAOINSRHLDCUMFPGWYBVKXJQZ0123456789"


class Name(NamedTuple):
    start: int
    end: int
    claim: Claim


def _cues(*lists: str) -> Iterator[str]:
    """The words of these lists, as they may stand in a text whose ASCII letters are in lower case."""
    for word in " ".join(map(ENTRIES.__getitem__, lists)).split():
        for spelling in (word, word.title(), word.upper()):
            for end in ENTRIES["word_ends"]:
                yield spelling.replace("+", end).encode().lower().decode()


NAME_CUES = dict.fromkeys(_cues("token_heads", "vague_heads", "key_heads", "token_cues"), PATTERNS.token_onward)
"""For each cue, a pattern from its last character to the end of its name. Most names fail it, as no value follows."""
NAME_CUES |= dict.fromkeys(_cues("password_heads", "pin_heads", "password_cues"), PATTERNS.password_onward)


def normal_name(name: str) -> str:
    """The name in snake case, whatever style it came in."""
    if name.isupper() and not name.isascii():
        name = name.title()
    return "_".join(PATTERNS.word_of_name.findall(name)).lower()


@lru_cache(maxsize=8192)
def _classify(name: str, lead: str = "") -> Claim | None:
    """What a value under this name would be. The words that `lead` up to it tell `API key` from `public key`."""
    spelt = f"{normal_name(lead)} {normal_name(name)}"
    for row in _NAMES:
        if row.regex.fullmatch(spelt):
            return Claim(row.kind, row.proof) if row.kind else None
    return None


def name_at(text: str, cue: int, end: int) -> Name | None:
    """The name that holds a cue and ends at `end`, if it announces a secret."""
    start = cue - 48 + len(text[cue - 48 : cue].rstrip(_NAME_CHARACTERS))
    claim = _classify(text[start:end])
    # In `name=value` the words before belong to something else.
    if claim and text[end] != "=" and (lead := PATTERNS.two_words.match(text[start - 32 : start][::-1])):
        claim = _classify(text[start:end], lead[0][::-1])
    return claim and Name(start, end, claim)


def named_values(text: str, names: Iterable[Name]) -> Iterator[Stretch]:
    """The secret values of these names, given in order."""
    # How far the text has been read for each purpose. Names inside what was read are not followed again.
    done: dict[object, int] = {}
    value_end = 0
    for start, end, claim in names:
        if start < value_end:
            continue
        yield from cells_below(text, start, end, claim, done)
        for at, proof in _value_starts(text, end):
            if PATTERNS.compound.match(text, at):
                if proof == "none" and at >= done.get(claim, 0):
                    found, done[claim] = _members(text, at, claim)
                    yield from found
                break
            if found := secret_at(text, at, claim.needing(proof), len(text)):
                value_end = found[0].end
                yield from found
                break


def _value_starts(text: str, end: int) -> Iterator[tuple[int, str]]:
    """Each place where the value of the name that ends here may start, with the proof that its notation needs."""
    for row in _NOTATIONS:
        join = row.regex.match(text, end)
        if join and (lead := regex(row.before).search(text, end - 320, end)):
            yield lead.end(1) if lead.re.groups else join.end(), row.proof


def _members(text: str, at: int, claim: Claim) -> tuple[list[Stretch], int]:
    """What goes from the list or object that opens here, and where it ends. Facts about a secret stay."""
    found = []
    depth = 0
    wanted = _member_claim("", claim)
    for member in PATTERNS.member.finditer(text, at):
        if member["open"]:
            depth += 1
        elif member["close"]:
            depth -= 1
        elif PATTERNS.key_end.match(text, member.end()):
            wanted = _member_claim(normal_name(member["value"] or member[0]), claim)
        elif wanted:
            found += secret_at(text, member.start(), wanted, member.end())
        if not depth or member[0] == "\0":
            break
    return found, member.end()


def _member_claim(key: str, claim: Claim) -> Claim | None:
    if claim.proof == "none" or PATTERNS.own_member.fullmatch(key):
        return claim
    if not key or key.isdigit():
        return claim.needing("mixed")
    if PATTERNS.plain_member.fullmatch(key) or (claim.proof in ("strong", "cased") and claim.kind != "cookie"):
        return None
    return claim.needing("strong")
