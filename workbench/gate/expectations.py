"""The patterns of `Gate(expect=)`, each of which describes one kind of result."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from workbench.gate.expressions import compiled, equal, literal
from workbench.gate.paths import FieldPath

# fnmatch also gives a meaning to ? and [, which a pattern takes as they are.
_FOR_FNMATCH = re.compile(r"\[(?!\*\])|\?")


def matcher(pattern: Any) -> Callable[[Any], bool]:
    """A test of whether a parsed result, or the text of one that is prose, is of this kind."""
    return compiled(pattern_test(pattern))


def pattern_test(pattern: Any) -> str:
    """What the pattern means, as an expression. Raises TypeError for one that cannot work."""
    if isinstance(pattern, str):
        return _string_test("text(result)", pattern)
    return " and ".join(_tests(pattern, ()))


def patterns_test(patterns: Sequence[Any]) -> str:
    """The expression that holds if any of the patterns matches."""
    if len(patterns) == 1:
        return pattern_test(patterns[0])
    tests = [f"({pattern_test(one)})" if isinstance(one, dict) else pattern_test(one) for one in patterns]
    return " or ".join(tests) or "False"


def _tests(pattern: Any, steps: tuple[str | int, ...]) -> Iterator[str]:
    field, _ = FieldPath("result", steps).lookup()
    if pattern is ...:
        yield f"{field} is not None"
    elif pattern is list:
        yield f"isinstance({field}, list)"
    elif pattern is float:
        yield f"type({field}) in [int, float]"
    elif isinstance(pattern, str):
        yield _string_test(field, pattern)
    elif isinstance(pattern, dict):
        if all(inner is None for inner in pattern.values()):  # These alone would hold for what is no object.
            yield f"isinstance({field}, dict)"
        for key, inner in pattern.items():
            if not isinstance(key, str):
                raise TypeError("A pattern's field names are strings, as in JSON.")
            yield from _tests(inner, (*steps, key))
    elif isinstance(pattern, list):
        yield f"isinstance({field}, list) and len({field}) == {len(pattern)}"
        for index, inner in enumerate(pattern):
            yield from _tests(inner, (*steps, index))
    elif pattern is None or isinstance(pattern, int | float):
        yield equal(field, pattern)
    else:
        raise TypeError(
            "A pattern is made of dicts, JSON values, ... (any value), list (any list), float (any number) and '*'."
        )


def _string_test(field: str, pattern: str) -> str:
    if "*" not in pattern:
        return equal(field, pattern)
    return "like({}, {})".format(field, literal(_FOR_FNMATCH.sub(r"[\g<0>]", pattern)))
