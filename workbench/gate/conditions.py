"""A rule about fields, written as data so that it can be edited in a panel and printed as code."""

import copy
import dataclasses
import json
import re
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from numbers import Real
from types import EllipsisType
from typing import Any

from workbench.gate.expressions import compiled, equal, literal
from workbench.gate.paths import Call, FieldPath, read_path
from workbench.rules.reasons import OK, PASSED

TESTS = ("equals", "matches", "missing", "above", "below", "one_of", "not_one_of")
_UNKNOWN = Call()


@dataclass(frozen=True, eq=False)
class When:
    """A rule that rejects a result when a field meets one test. `a & b` rejects when both hold.

    A rule that cannot tell rejects: `above`, `below` and `not_one_of` also hold for a field that is absent or of
    another type, and any rule on arguments holds if they are not known. As in JSON, neither True nor "1" equals 1.
    """

    field: str
    """Such as `card.brand`, `items[0].sku`, `items[*].sku` (any), `call.arguments.order` or `call.context.tier`."""
    _: KW_ONLY
    equals: Any = ...
    """The field has this value."""
    matches: str | EllipsisType = ...
    """This regular expression occurs in the field's text."""
    missing: bool | EllipsisType = ...
    """The field is absent or null or, with False, it is neither."""
    above: float | EllipsisType = ...
    """The field is greater than this number."""
    below: float | EllipsisType = ...
    """The field is less than this number."""
    one_of: Collection[Any] | EllipsisType = ...
    """The field has one of these values."""
    not_one_of: Collection[Any] | EllipsisType = ...
    """The field has none of these values."""
    reason: str | None = None
    """The reason code of a rejection. By default it names the field and the test, as `amount_above` does."""

    path: FieldPath = dataclasses.field(init=False)
    test: str = dataclasses.field(init=False)
    """Which of the tests is set."""
    also: tuple["When", ...] = dataclasses.field(init=False, default=())
    """The conditions that `&` joined to this one. They have no reason of their own."""
    expression: str = dataclasses.field(init=False)
    """What the whole rule means, in Python."""

    def __post_init__(self) -> None:
        tests = [test for test in TESTS if getattr(self, test) is not ...]
        if len(tests) != 1:
            raise ValueError(f"When takes exactly one of {'=, '.join(TESTS)}=. Join two conditions with &.")
        if self.reason is not None and (not isinstance(self.reason, str) or self.reason.strip() in ("", OK, PASSED)):
            raise ValueError("reason= is a code for the rejection, such as reason='declined'.")
        test = tests[0]
        operand = _checked(test, getattr(self, test))
        path = read_path(self.field)
        expression = _expression(path, test, operand)
        vars(self).update({test: operand}, path=path, test=test, expression=expression)

    @property
    def parts(self) -> list["When"]:
        """The single conditions that must all hold, without reasons."""
        return [dataclasses.replace(self, reason=None), *self.also]

    @property
    def code(self) -> str:
        """The reason code that the rule gives."""
        if self.reason:
            return self.reason
        words = "_and_".join(f"{part.field}_{part.test}" for part in (self, *self.also))
        return re.sub(r"[\W_]+", "_", words).strip("_")

    def __call__(self, result: Any, call: Call | None = None) -> str | None:
        """The reason code if the rule holds for this parsed result, else None."""
        call = call or _UNKNOWN
        cannot_tell = call.arguments is None and "call.arguments" in self.expression
        return self.code if cannot_tell or compiled(self.expression)(result, call) else None

    def __and__(self, other: "When") -> "When":
        if not isinstance(other, When):
            raise TypeError("& joins two When conditions. Write anything else as one function.")
        if self.reason and other.reason and self.reason != other.reason:
            raise ValueError("Conditions that are joined with & give one reason. Set reason= on only one of them.")
        both = copy.copy(self)
        vars(both).update(
            also=(*self.also, *other.parts),
            reason=self.reason or other.reason,
            expression=f"{self.expression} and {other.expression}",
        )
        return both

    def __bool__(self) -> bool:
        raise TypeError(
            "`and` and `or` would drop a condition. Join conditions with &, or list them as separate rules."
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, When) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self.expression)

    def __repr__(self) -> str:
        calls = [f"When({literal(one.field)}, {one.test}={literal(getattr(one, one.test))}" for one in self.parts]
        reason = f", reason={literal(self.reason)}" if self.reason else ""
        return ") & ".join(calls) + f"{reason})"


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
        holds = f"{field} is None" if operand else f"{field} is not None"
    elif test == "matches":
        holds = f"found({field}, {literal(operand)})"
    elif test == "above":
        holds = f"not number({field}) <= {operand}"
    elif test == "below":
        holds = f"not number({field}) >= {operand}"
    elif len(values) == 1:
        holds = equal(field, values[0], negated=test == "not_one_of")
    elif 0 in values or 1 in values:  # Python's `in` would take these for False and True.
        either = " or ".join(equal(field, value) for value in values)
        holds = f"({either})" if test == "one_of" else f"not ({either})"
    else:
        holds = f"{field} in {literal(values)}" if test == "one_of" else f"{field} not in {literal(values)}"
    return f"any({holds}{loops})" if loops else holds
