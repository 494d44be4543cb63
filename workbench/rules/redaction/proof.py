"""Read a value, and weigh how much it looks like a secret."""

import re
from types import SimpleNamespace
from typing import NamedTuple
from urllib.parse import unquote

from workbench.rules.redaction.patterns import PATTERNS, table
from workbench.rules.redaction.stretches import MARKER, Stretch

# From the least to the most that a value must show. With `none`, anything goes. See data/values.toml.
_PROOFS = ["none", "any", "mixed", "strong", "cased"]
_FAMILIES = {"password": "password", "field": "password", "pin": "pin"}
_VALUES = table("values")
# A value is judged by this much of it, so that a text full of names is still read in linear time.
_GLANCE = 320


class Claim(NamedTuple):
    """What a name or a form says that a value is, and what the value must show for it."""

    kind: str
    proof: str

    def needing(self, proof: str) -> "Claim":
        """The same claim, with at least this proof."""
        return Claim(self.kind, max(self.proof, proof, key=_PROOFS.index))


def is_random(value: str) -> bool:
    """Whether the value changes between digits and letter cases too often to be made of words and numbers."""
    changes = 0
    for chunk in re.findall("[A-Za-z0-9]+", value):
        pieces = len(PATTERNS.like_characters.findall(chunk))
        if len(chunk) < 3.6 * pieces or len(chunk) >= 24:
            changes += pieces - 1
    return changes >= 3 and len("".join(PATTERNS.camel_word.findall(value))) < 0.65 * len(value)


def proves(value: str, claim: Claim) -> bool:
    """Whether the value is to be taken for a secret."""
    value = value[:256].strip()
    if claim.proof == "none":
        return value not in ("", "null", "None")
    family = _FAMILIES.get(claim.kind, "token")
    if not getattr(PATTERNS, f"{family}_{claim.proof}").fullmatch(value):
        return False
    is_vague = family == "token" and claim.proof in ("strong", "cased")
    # Letters in both cases may also be a name in a program.
    is_cased = claim.proof != "any" and value.isalpha() and not value.islower()
    if (is_vague or is_cased) and not is_random(value[:96]):
        return False
    return family == "pin" or not PATTERNS.stand_in.fullmatch(unquote(value))


def secret_at(text: str, at: int, claim: Claim, limit: int) -> list[Stretch]:
    """The value that begins here, if it is a secret or the marker of one. `limit` is where it must end."""
    row, match = _read(text, at, min(limit, at + _GLANCE))
    value = match["value"]
    if claim.proof != "none":
        claim = claim.needing(row.proof)
        if row.bare and PATTERNS.source_code.fullmatch(value):
            return []
    if value != MARKER and not proves(value, claim):
        return []
    if match.end() > at + _GLANCE - 8:
        _, match = _read(text, at, limit)
    return [Stretch(*match.span("value"), claim.kind)]


def _read(text: str, at: int, limit: int) -> tuple[SimpleNamespace, re.Match[str]]:
    """The first way to read a value here, and its match. The last way reads anything."""
    return next((row, match) for row in _VALUES if (match := row.regex.match(text, at, limit)))
