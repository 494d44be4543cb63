"""Long runs that no vendor's rule knows: tokens that a prefix gives away, and Base64 that may hide a secret."""

import base64
import re
import string

from workbench.rules.redaction.named import normal_name
from workbench.rules.redaction.patterns import PATTERNS, table
from workbench.rules.redaction.proof import Claim, proves
from workbench.rules.redaction.stretches import Stretch

_PREFIXED = table("prefixed")
_SOLID = bytes(bytes([byte]).isalnum() for byte in range(256))
_RUN = b"\1" * 16
# Base64 that is longer than this is a file, whose runs are not worth a look one by one.
_LONGEST = 200
_LETTERS = string.ascii_letters + string.digits + "-_"


def long_runs(text: str, data: bytes) -> tuple[list[Stretch], list[Stretch]]:
    """The tokens, and the Base64 that has yet to be looked into. `data` has a byte for each character."""
    tokens = []
    encoded = []
    end = 0
    solid = data.translate(_SOLID)
    while (start := solid.find(_RUN, end)) >= 0:
        if dull := PATTERNS.dull_run.match(text, start):
            end = dull.end()
            continue
        first = _start_of(text, start, _LETTERS + ".")
        end = PATTERNS.token_rest.match(text, start).end()
        # After one of these it is part of an address or of Base64.
        if text[first - 1] not in "/+#" and is_likely(text, first, end):
            tokens.append(Stretch(first, end, "token"))
        stop = PATTERNS.base64_rest.match(text, end).end()
        for first in sorted({_start_of(text, start, _LETTERS + "+/"), start}):
            if from_base64(text[first : first + 32]):
                encoded.append(Stretch(first, stop, "base64"))
                end = stop
                break
        if stop - start > _LONGEST:
            end = stop
    return tokens, encoded


def _start_of(text: str, at: int, letters: str) -> int:
    return at - 400 + len(text[at - 400 : at].rstrip(letters))


def from_base64(encoded: str) -> str:
    """The text that standard or URL-safe Base64 stands for, or "" if it does not start as text."""
    letters = PATTERNS.no_base64.sub("", encoded)
    # One letter too many would be an error, and one more makes it a byte.
    text = base64.urlsafe_b64decode(letters + ("A==" if len(letters) % 4 == 1 else "==")).decode(errors="replace")
    return text if PATTERNS.printable.match(text) else ""


def name_before(text: str, start: int) -> str:
    """The name that stands before a token in snake case, or ""."""
    name = PATTERNS.name_before.search(text, start - 64, start)
    return normal_name(name[1]) if name else ""


def is_likely(text: str, start: int, end: int) -> bool:
    """Whether an unknown vendor's prefix and what follows are more like a key than like the id of an object."""
    token = text[start : min(end, start + _LONGEST)]
    head = PATTERNS.prefix.match(token)
    proof = head and next((row.proof for row in _PREFIXED if row.regex.fullmatch(token)), None)
    if not proof or not proves(token[head.end() :], Claim("token", proof)):
        return False
    prefix = normal_name(head[0])
    name = name_before(text, start)
    # An id's prefix is the name of its object, or short for the word before it, as in `shipment shp_`.
    abbreviated = re.match(".*?".join(re.findall("[a-z]", prefix)[:8]), name)
    return not (abbreviated or PATTERNS.id_prefix.fullmatch(prefix) or PATTERNS.identifier.fullmatch(name))
