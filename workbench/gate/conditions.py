"""A rule about fields, written as data so that it can be edited in a panel and printed as code."""

import copy
import dataclasses
import json
import re
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

from workbench.gate.expressions import compiled, equal, literal
from workbench.gate.paths import Call, FieldPath, read_path
from workbench.rules.reasons import OK, PASSED

TESTS = ("equals", "matches", "missing", "above", "below", "one_of", "not_one_of")
_MEANINGS = {"matches": "found({}, {})", "above": "not number({}) <= {}", "below": "not number({}) >= {}"}
_UNKNOWN = Call()


class Condition(NamedTuple):
    """One test of one field."""

    path: FieldPath
    test: str
    operand: Any

    def __repr__(self) -> str:
        return f"{literal(str(self.path))}, {self.test}={literal(self.operand)}"


@dataclass(frozen=True, init=False)
class When:
    """A rule that rejects a result when a field meets one test. `a & b` rejects when both hold.

    field: such as `card.brand`, `items[0].sku`, `items[*].sku` (any), `call.arguments.order` or `call.context.tier`.
    equals, one_of, not_one_of: the field has this value, one of these, or none of these.
    above, below: the field is greater, or less, than this number.
    matches: this regular expression occurs in the field's text.
    missing: the field is absent or null or, with False, it is neither.
    reason: the reason code of a rejection. By default it names the field and the test, as `amount_above` does.

    A rule that cannot tell rejects: `above`, `below` and `not_one_of` also hold for a field that is absent or of
    another type, and any rule on arguments holds if they are not known. As in JSON, neither True nor "1" equals 1.
    """

    parts: list[Condition] = dataclasses.field(compare=False)
    """The conditions that must all hold."""
    roots: set[str] = dataclasses.field(compare=False)
    """What they read: `result`, or parts of the call."""
    reason: str | None
    code: str
    """The reason code that the rule gives."""
    expression: str
    """What the whole rule means, in Python."""

    def __init__(
        self,
        field: str,
        *,
        equals: Any = ...,
        matches: Any = ...,
        missing: Any = ...,
        above: Any = ...,
        below: Any = ...,
        one_of: Any = ...,
        not_one_of: Any = ...,
        reason: str | None = None,
    ) -> None:
        operands = equals, matches, missing, above, below, one_of, not_one_of
        given = [(test, operand) for test, operand in zip(TESTS, operands, strict=True) if operand is not ...]
        if len(given) != 1:
            raise ValueError(f"When takes exactly one of {'=, '.join(TESTS)}=. Join two conditions with &.")
        if reason is not None and (not isinstance(reason, str) or reason.strip() in ("", OK, PASSED)):
            raise ValueError("reason= is a code for the rejection, such as reason='declined'.")
        [(test, operand)] = given
        self._set([Condition(read_path(field), test, _checked(test, operand))], reason)

    def _set(self, parts: list[Condition], reason: str | None) -> None:
        words = "_and_".join(f"{part.path}_{part.test}" for part in parts)
        vars(self).update(
            parts=parts,
            roots={part.path.root for part in parts},
            reason=reason,
            code=reason or re.sub(r"[\W_]+", "_", words).strip("_"),
            expression=" and ".join(_expression(*part) for part in parts),
        )

    def __call__(self, result: Any, call: Call = _UNKNOWN) -> str | None:
        """The reason code if the rule holds for this parsed result, else None."""
        cannot_tell = call.arguments is None and "call.arguments" in self.roots
        return self.code if cannot_tell or compiled(self.expression)(result, call) else None

    def __and__(self, other: "When") -> "When":
        if not isinstance(other, When):
            raise TypeError("& joins two When conditions. Write anything else as one function.")
        if self.reason and other.reason and self.reason != other.reason:
            raise ValueError("Conditions that are joined with & give one reason. Set reason= on only one of them.")
        both = copy.copy(self)
        both._set(self.parts + other.parts, self.reason or other.reason)
        return both

    def __bool__(self) -> bool:
        raise TypeError(
            "`and` and `or` would drop a condition. Join conditions with &, or list them as separate rules."
        )

    def __repr__(self) -> str:
        reason = f", reason={literal(self.reason)}" if self.reason else ""
        return f"When({') & When('.join(map(repr, self.parts))}{reason})"


def _checked(test: str, operand: Any) -> Any:
    """The operand as JSON data of the rule's own, if the test can work with it."""
    try:
        operand = json.loads(json.dumps(operand, allow_nan=False, default=_as_json))
    except (TypeError, ValueError):
        raise TypeError(f"{test}= takes what JSON can hold: text, finite numbers, True, False or None.") from None
    if test.endswith("one_of") and not (operand and isinstance(operand, list)):
        raise TypeError(f"{test}= is a list of one or more values, such as ['USD', 'EUR'].")
    if test in ("above", "below") and type(operand) not in (int, float):
        raise TypeError(f"{test}= is a number, without quotes.")
    if test == "missing" and not isinstance(operand, bool):
        raise TypeError("missing= is True or False.")
    if test == "matches":
        try:
            re.compile(operand)
        except (re.error, TypeError) as error:
            raise ValueError(f"matches= is not a regular expression: {error}.") from None
    return operand


def _as_json(value: Any) -> Any:
    """A limit that was worked out in pandas, or is money, is seldom a built-in number, nor its list a built-in list."""
    if isinstance(value, Real | Decimal):
        return int(float(value)) if float(value).is_integer() else float(value)
    return sorted(value, key=repr)


def _expression(path: FieldPath, test: str, operand: Any) -> str:
    values = operand if test.endswith("one_of") else [operand]
    field, loops = path.lookup(exact=None in values)
    if test == "missing":
        holds = equal(field, None, negated=not operand)
    elif test in _MEANINGS:
        holds = _MEANINGS[test].format(field, literal(operand))
    elif len(values) == 1:
        holds = equal(field, values[0], negated=test == "not_one_of")
    elif 0 in values or 1 in values:  # Python's `in` would take these for False and True.
        either = " or ".join(equal(field, value) for value in values)
        holds = f"({either})" if test == "one_of" else f"not ({either})"
    else:
        holds = f"{field} in {literal(values)}" if test == "one_of" else f"{field} not in {literal(values)}"
    return f"any({holds}{loops})" if loops else holds
