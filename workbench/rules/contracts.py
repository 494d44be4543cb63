"""Failures that are told by a field of the result's own envelope. Rows of business data are never looked at.

contracts.toml gives each field its roles by its name, and lists the breaches: the values that a role must not have.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from workbench.rules.markers import marker
from workbench.rules.vocabulary import read_patterns, read_vocabulary

_WORDS = read_vocabulary("contracts")
_ROLES = read_patterns(_WORDS, "roles")
_VALUES = read_patterns(_WORDS, "values")
_SEPARATORS = re.compile(r"[\s_-]")
_RECORD_FIELDS = 5


def inspect(envelope: dict[str, Any]) -> tuple[str, list[str]]:
    """The evidence that a field reports a failure, such as `.ok is false`, and the fields to look into next.

    Those are the ones that may be envelopes in their turn, and not records that this one delivers.
    """
    plan = _plan(tuple(envelope))
    for key, breach in plan.breaches:
        value = envelope[key]
        if not _is(breach["value"], value) or not all(_shows(envelope, sign) for sign in breach.get("needs", ())):
            continue
        if not any(_shows(envelope, sign) for sign in breach.get("unless", ())):
            if _is("showable", value):  # Text could hold anything, so evidence gives only flags and numbers.
                return f".{key} is {str(value).lower()}", []
            return f".{key} {breach.get('evidence', 'is a failure code')}", []
    return "", [key for key in plan.holders if _encloses(envelope, key)]


def is_bare(envelope: dict[str, Any]) -> bool:
    """Whether every field is part of an envelope, so that none of it is a business record."""
    return _plan(tuple(envelope)).bare


class _Plan(NamedTuple):
    breaches: list[tuple[str, Any]]
    """Each key with a breach that it could be."""
    bare: bool
    holders: list[str]
    """The fields that may hold another envelope."""


@lru_cache(maxsize=1024)
def _plan(keys: tuple[str, ...]) -> _Plan:
    """What to look at in an object with these keys. A tool's results mostly have the same ones."""
    roles = {role for key in keys for role in _roles(key)}
    usual = set(_WORDS["envelope"]["always"])
    for role in roles:
        usual.update(_WORDS["envelope"]["beside"].get(role, ()))
    own = [key for key in keys if usual.isdisjoint(_roles(key))]
    record = len(own) >= _RECORD_FIELDS and "cause" not in roles and any(_is("identity", key) for key in own)
    breaches = []
    for breach in _WORDS["breaches"]:
        if len(own) <= breach.get("own_fields", len(own)) and not (record and breach.get("not_in_records")):
            breaches += [(key, breach) for key in keys if breach["role"] in _roles(key)]
    holders = [key for key in keys if not own and "holder" in _roles(key)]
    return _Plan(breaches, not own, holders)


@lru_cache(maxsize=8192)
def _roles(key: str) -> list[str]:
    name = _SEPARATORS.sub("", key[:64])
    return [role for role, pattern in _ROLES.items() if pattern.fullmatch(name)]


def _is(kind: str, value: Any) -> bool:
    if kind in _SHAPES:
        return bool(_SHAPES[kind](value))
    return isinstance(value, (str, int)) and _VALUES[kind].fullmatch(str(value).strip()[:300]) is not None


def _shows(envelope: dict[str, Any], sign: str) -> bool:
    kinds = _WORDS["signs"][sign]
    for key, value in envelope.items():
        if any(role in kinds and _is(kinds[role], value) for role in _roles(key)):
            return True
    return False


def _encloses(envelope: dict[str, Any], key: str) -> bool:
    inner = envelope[key]
    if isinstance(inner, dict):
        return is_bare(inner) or not ("delivery" in _roles(key) or _shows(envelope, "affirmed"))
    return bool(inner) and not _is("blank", inner)


def _is_report(value: Any) -> bool:
    """Whether the value of an error field says anything, other than that all is well."""
    if isinstance(value, dict):
        return _shows(value, "bad code") or (any(value.values()) and not _shows(value, "good code"))
    return any(value) if isinstance(value, list) else _is("error text", value)


def _lists_invalid_fields(value: Any) -> bool:
    """Pydantic's validation errors, as FastAPI sends them."""
    return type(value) is list and any(type(item) is dict and "loc" in item for item in value)


def _holds_user_errors(value: Any) -> bool:
    """GraphQL reports a refused mutation under the mutation's own name."""
    return type(value) is dict and any(type(item) is dict and item.get("userErrors") for item in value.values())


_SHAPES: dict[str, Any] = {
    "anything": lambda value: True,
    "filled": bool,
    "announcement": lambda value: isinstance(value, str) and marker(value),
    "report": _is_report,
    "invalid fields": _lists_invalid_fields,
    "user errors": _holds_user_errors,
}
"""The kinds of value that no pattern can tell."""
