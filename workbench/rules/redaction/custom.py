"""Secrets by the user's own rules: patterns, field names and personal data."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from workbench.rules.redaction.context import named
from workbench.rules.redaction.names import Name, words
from workbench.rules.redaction.settings import Secrets
from workbench.rules.redaction.spans import Span
from workbench.rules.redaction.values import Proof


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _passes_mod_11(number: str) -> bool:
    """The check of ISO 7064 that ends a Chinese resident number."""
    return sum((10 if digit in "xX" else int(digit)) << place for place, digit in enumerate(reversed(number))) % 11 == 1


def _number(pattern: str) -> re.Pattern[str]:
    """The pattern where it is not part of a longer id or of a decimal."""
    return re.compile(rf"(?=[\d+(])(?<![\w-])(?<!\d\.)(?:{pattern})(?![\w]|[.-]\d)", re.ASCII)


_PERSONAL: dict[str, tuple[re.Pattern[str], Callable[[str], bool]]] = {
    "email": (
        re.compile(r"(?<![\w.+-])[\w.+-]{1,64}+@(?!\dx\.)(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}\b", re.ASCII | re.I),
        bool,
    ),
    "phone": (
        _number(
            r"\+[1-9](?:[ .-]?\(?\d\)?){7,14}|1[3-9]\d(?:[ -]?\d{4}){2}|(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}"
            r"|0\d{1,3}-\d{3,4}-?\d{4}"
        ),
        bool,
    ),
    "card": (_number(r"(?:[3-6]\d|2[2-7])\d\d(?:\d{10,15}|(?:[ -]\d{4}){3}|[ -]\d{6}[ -]\d{4,5})"), _passes_luhn),
    "resident_id": (_number(r"[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dxX]"), _passes_mod_11),
}


@lru_cache(maxsize=64)
def _field_names(fields: tuple[str, ...]) -> re.Pattern[str]:
    spellings = ("[_ .-]?".join(words(field).split("_")) or re.escape(field) for field in fields)
    either = "|".join([*spellings, *map(re.escape, fields)])
    return re.compile(rf"(?:--|(?<![a-z0-9_-]))(?:{either})(?![a-z0-9_-])", re.IGNORECASE)


def find(text: str, secrets: Secrets) -> Iterator[Span]:
    for pattern in secrets.patterns:
        for match in re.finditer(pattern, text):
            yield Span(*match.span("secret" if "secret" in match.re.groupindex else 0), "pattern")
    if secrets.fields:
        name = Name("field", Proof.NONE)
        yield from named(text, ((*match.span(), name) for match in _field_names(secrets.fields).finditer(text)))
    for kind in reversed(secrets.personal):
        shape, check = _PERSONAL[kind]
        yield from (Span(*match.span(), kind) for match in shape.finditer(text) if check(match[0]))
