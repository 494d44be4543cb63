"""What sets one result apart from its tool's others: its fields, and what its flags and statuses say."""

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from types import NoneType
from typing import Any

from workbench.rules.patterns.texts import template
from workbench.rules.patterns.words import DOUBTFUL, GOOD, TEXT, VOCABULARY, WORD, is_listed, snake_case, words_of
from workbench.rules.vocabulary import read_patterns

Path = tuple[str, ...]
Outline = tuple[tuple[Path, Any], ...]
"""Each part is `...` for a plain field, `list`, `float`, a template, or other JSON as bytes, where true is not 1."""

_ROLES = read_patterns(VOCABULARY, "fields", re.VERBOSE)
_EXACT = read_patterns(VOCABULARY, "exact", re.VERBOSE)
_FEW_FIELDS = 4
_DEEPEST = 3


class Outliner:
    """Outlines the results of one tool, given its `usual_words`."""

    def __init__(self, usual: frozenset[str]) -> None:
        self._usual = usual
        self._roles = cache(self._named)

    def outline(self, value: Any) -> Outline:
        """The outline of a parsed result, or of the text of one that is prose."""
        if type(value) is dict:
            return tuple(self._fields(value, ())) or (((), b"{}"),)
        if type(value) in (int, float):
            return (((), float),)
        return (((), self._said(value, "message")),)

    def _fields(self, value: dict[str, Any], parent: Path) -> Iterator[tuple[Path, Any]]:
        # The values of a map are all of one type. Its keys are data, and may be people's names.
        is_record = len(set(map(type, value.values())) - {float, NoneType}) > 1
        for key, role in self._roles(tuple(value), is_record).items():
            item = value[key]
            path = (*parent, key)
            if item is None:
                continue
            if role == "message" and len(value) > _FEW_FIELDS:
                role = None
            if role and (role != "flag" or type(item) is bool):
                yield path, self._said(item, role)
            elif not parent and type(item) is str and item.lower() in GOOD:
                yield path, self._said(item, "status")
            elif not parent or role_of(key):
                yield path, ...
            if type(item) is dict and len(path) < _DEEPEST:
                yield from self._fields(item, path)

    def _named(self, keys: tuple[str, ...], is_record: bool) -> dict[str, str | None]:
        """The keys that name a field, each with what it tells."""
        roles = {}
        for key in filter(TEXT["name"].fullmatch, keys):
            is_usual = self._usual.issuperset(WORD.findall(key))
            if is_usual or all(map(is_listed, words_of(key))) or (is_record and key[0].islower()):
                roles[key] = role_of(key)
        printed = "message" if {"code", "status"}.isdisjoint(roles.values()) else None
        return {key: printed if role == "printed" else role for key, role in roles.items()}

    def _said(self, value: Any, role: str) -> Any:
        if isinstance(value, dict):
            return b"{}"
        if isinstance(value, list):
            return list if value or role == "message" else b"[]"
        exact = _EXACT.get(role)
        if value is None or isinstance(value, bool) or (exact and exact.fullmatch(str(value))):
            return json.dumps(value).encode()
        if not isinstance(value, str) or (role == "code" and not TEXT["code"].fullmatch(value)):
            return ...
        said = template(value, self._usual)
        return ... if role == "code" and said == "*" else said


@lru_cache(maxsize=4096)
def role_of(key: str) -> str | None:
    """One of the lists of fields in words.toml, or `flag` for a name such as `ok`, `is_paid` or `refunded`."""
    name = snake_case(key)
    for role, names in _ROLES.items():
        if names.fullmatch(name):
            return role
    if name.endswith("ed") or any(word in GOOD or word in DOUBTFUL for word in words_of(name)):
        return "flag"
    return None
