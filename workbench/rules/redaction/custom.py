"""Secrets by the user's own rules: patterns, field names and personal data."""

import re
from collections.abc import Iterator

from workbench.rules.redaction.named import Name, named_values, normal_name
from workbench.rules.redaction.patterns import PATTERNS
from workbench.rules.redaction.proof import Claim
from workbench.rules.redaction.secrets import Secrets
from workbench.rules.redaction.stretches import Stretch


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
    return sum(digits[::2] + doubled) % 10 == 0


def _passes_mod_11(number: str) -> bool:
    """The check of ISO 7064 that ends a Chinese resident number. Its weights, the powers of 2, equal those of 13."""
    return int(number.upper().replace("X", "A"), 13) % 11 == 1


_CHECKS = {"card": _passes_luhn, "resident_id": _passes_mod_11}


def _field_names(fields: tuple[str, ...]) -> re.Pattern[str]:
    spellings = [normal_name(field).replace("_", "[_ .-]?") for field in fields]
    either = "|".join(filter(None, [*spellings, *map(re.escape, fields)]))
    return re.compile(rf"(?:--|(?<![a-z0-9_-])(?<!</))(?:{either})(?![a-z0-9_-])", re.IGNORECASE)


def pattern_matches(texts: list[str], starts: list[int], secrets: Secrets) -> Iterator[Stretch]:
    """What the user's patterns find in texts with these starts. They may be anchored, so each is read alone."""
    for pattern in map(re.compile, secrets.patterns):
        for text, offset in zip(texts, starts, strict=False):
            for match in pattern.finditer(text):
                start, end = match.span(pattern.groupindex.get("secret", 0))
                yield Stretch(offset + start, offset + end, "pattern")


def own_secrets(text: str, secrets: Secrets) -> Iterator[Stretch]:
    """The values of the user's fields, and the personal data that the user asks to remove."""
    if secrets.fields:
        names = _field_names(secrets.fields).finditer(text)
        yield from named_values(text, [Name(*name.span(), Claim("field", "none")) for name in names])
    for kind in reversed(secrets.personal):
        for match in getattr(PATTERNS, kind).finditer(text):
            if _CHECKS.get(kind, bool)(match[0]):
                yield Stretch(match.start(), match.end(), kind)
