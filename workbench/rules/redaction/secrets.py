"""The user's own rules for what is secret."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

PERSONAL_KINDS = ("card", "email", "phone", "resident_id")


@dataclass(frozen=True, init=False, repr=False)
class Secrets:
    """What to remove beyond the built-in rules, and what to leave in. The repr is the code that builds it."""

    patterns: tuple[str, ...]
    """Regular expressions. The group named `secret` is removed if there is one, else the whole match."""
    fields: tuple[str, ...]
    """Field names whose values are removed, in any case style."""
    allow: tuple[tuple[str, tuple[str, ...]], ...]
    """By tool, the field names or paths (`files[*].url`) that are delivered as they are."""
    personal: tuple[str, ...]
    """The kinds of personal data that are removed."""

    def __init__(
        self,
        patterns: Iterable[str | re.Pattern[str]] = (),
        fields: Iterable[str] = (),
        allow: Mapping[str, Iterable[str]] | None = None,
        personal: bool | Collection[str] = False,
    ) -> None:
        kinds = PERSONAL_KINDS if personal is True else _names(personal or ())
        if unknown := sorted(set(kinds) - set(PERSONAL_KINDS)):
            raise ValueError(f"Unknown kind of personal data {unknown[0]!r}. Use True, or some of {PERSONAL_KINDS}.")
        listed = [patterns] if isinstance(patterns, str | re.Pattern) else patterns
        # The instance is frozen, so its fields cannot be assigned in the usual way.
        vars(self).update(
            patterns=_names(_source(pattern, number) for number, pattern in enumerate(listed, 1)),
            fields=_names(fields),
            allow=tuple(sorted((tool, _names(names)) for tool, names in dict(allow or {}).items())),
            personal=kinds,
        )

    @classmethod
    def union(cls, many: Iterable["Secrets"]) -> "Secrets":
        """Rules that remove whatever any of `many` removes, and allow nothing."""
        many = list(many)
        return cls(
            patterns=[pattern for one in many for pattern in one.patterns],
            fields=[name for one in many for name in one.fields],
            personal=[kind for one in many for kind in one.personal],
        )

    def changed(self, **changes: Any) -> "Secrets":
        return replace(self, **changes)

    def __repr__(self) -> str:
        arguments = {
            "patterns": list(self.patterns),
            "fields": list(self.fields),
            "allow": {tool: list(names) for tool, names in self.allow},
            "personal": self.personal == PERSONAL_KINDS or list(self.personal),
        }
        return f"Secrets({', '.join(f'{name}={value!r}' for name, value in arguments.items() if value)})"


def _names(names: Iterable[str]) -> tuple[str, ...]:
    """Names in one order, so that equal rules compare equal. A lone string is one name, not its letters."""
    unique = {names} if isinstance(names, str) else set(names)
    if not all(isinstance(name, str) and name.strip() for name in unique):
        raise ValueError("Patterns, field names and kinds of personal data must be non-empty strings.")
    return tuple(sorted(unique))


def _source(pattern: str | re.Pattern[str], number: int) -> str:
    """The pattern as text, flags included. Errors give its number, since a pattern may spell out a secret."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise ValueError(f"Pattern {number} is not a regular expression: {error}.") from None
    if compiled.fullmatch(""):
        raise ValueError(f"Pattern {number} matches empty text. Make it require at least one character.")
    flags = "".join(letter for letter in "aimsx" if compiled.flags & re.RegexFlag[letter.upper()])
    return f"(?{flags}){compiled.pattern}" if flags and not isinstance(pattern, str) else compiled.pattern


DEFAULT = Secrets()
