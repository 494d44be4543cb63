"""Take the fields out of a record by a table that says where each program keeps them."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from workbench.captures.readers.fields import Fields, list_in, mapping


class Dialects:
    """A table whose `dialect` rows each give paths for some fields.

    In a path, a dot stands for nesting or is part of a key. A path that ends in a dot gathers all that begins so.
    A null counts only for a path that ends in `=null`.
    The first path that has a value counts, from the top row down. In place of paths, a row may state the value.
    A row with `needs` applies only to a record in which it finds those fields. `sign` serves only to be needed.
    A field that has `words` is read as the meaning of its first value that is among them, in any letter case.
    """

    def __init__(self, table: Fields, opened: Callable[[Any], Fields] = mapping) -> None:
        """`opened` gives the fields of a value that a path leads into."""
        self._rows = table["dialect"]
        self._opened = opened
        self._words = {
            field: {word: meaning for meaning in meanings for word in meanings[meaning]}
            for field, meanings in table.get("words", {}).items()
        }
        self._paths = {path for row in self._rows for paths in row.values() for path in list_in(paths)}
        self._gathering = tuple(path for path in self._paths if path.endswith("."))
        self._branches = {path[: dot.start()] for path in self._paths for dot in re.finditer(r"\.", path)}
        self._branches.difference_update(table.get("closed", ()))
        # Records of one shape come by the thousand, so what to do with a shape is worked out once.
        self._plan = lru_cache(4096)(self._make_plan)

    def read(self, record: Fields) -> Fields:
        """The fields that a record has."""
        values: Fields = {}
        self._collect(record, "", values)
        stated, sources = self._plan(tuple(values))
        fields = stated.copy()
        for field, path, words in sources:
            if not words:
                fields[field] = values[path]
            elif meaning := words.get(str(values[path]).lower()):
                fields[field] = meaning
        return fields

    def _collect(self, record: Fields, prefix: str, values: Fields) -> None:
        for key, value in record.items():
            path = f"{prefix}{key}=null" if value is None else f"{prefix}{key}"
            if path in self._paths:
                values[path] = value
            if path in self._branches:
                self._collect(self._opened(value), f"{path}.", values)
            elif "." in path and value is not None and path.startswith(self._gathering):
                start = next(filter(path.startswith, self._gathering))
                values.setdefault(start, {})[path.removeprefix(start)] = value

    def _make_plan(self, present: tuple[str, ...]) -> tuple[Fields, list[tuple[str, str, Fields | None]]]:
        """The stated values, and each other field with a path and its words. The best paths come last."""
        stated: Fields = {}
        sources = []
        for row in self._rows:
            found = [(field, path) for field in row for path in list_in(row[field]) if path in present]
            if dict(found).keys() >= set(row.get("needs", ())):
                for field, path in found:
                    if field not in stated and not field.endswith("sign"):
                        sources.append((field, path, self._words.get(field)))
                stated = {field: value for field, value in row.items() if not isinstance(value, list)} | stated
        return stated, sources[::-1]


def elements(value: Any) -> list[Any]:
    """A list, the elements of one that was spread over keys such as `0.role`, or a lone value in a list."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict):
        return [] if value is None else [value]
    numbered: dict[int, Fields] = {}
    for key, inner in value.items():
        found = re.fullmatch(r"(\d{1,6})(?:\.(.+))?", str(key))
        if not found:
            return [value]
        numbered.setdefault(int(found[1]), {}).update({found[2]: inner} if found[2] else mapping(inner))
    return [numbered[number] for number in sorted(numbered)]
