"""`When`, and the field paths that it reads."""

import pickle
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench import When
from workbench.gate.paths import Call, read_path, spell

ORDER = {
    "amount": 100,
    "paid": False,
    "note": None,
    "currency": "USD",
    "card": {"brand": "visa"},
    "items": [{"sku": "A", "tags": ["x"]}, {"sku": "B", "tags": ["y"], "price": 5}],
    "refunds": [],
    "http.status": 200,
    "call": {"id": 7},
}


@dataclass
class Customer:
    tier: str = "gold"
    limit: Decimal = Decimal(50)
    roles: tuple = ("admin",)
    _key: str = "hidden"


CALL = Call("charge", {"tip": 3}, {"customer": Customer()}, "till")
HOLD = [
    When("amount", above=99.5),
    When("amount", below=np.int64(101)),
    When("amount", equals=100.0),
    When("currency", above=1),
    When("paid", below=-1),
    When("absent", above=1),
    When("absent", not_one_of=["USD", None]),
    When("paid", not_one_of=[0, 1]),
    When("card.brand", one_of={"visa", "jcb"}),
    When("paid", one_of=["no", False]),
    When("note", equals=None),
    When("note", missing=True),
    When("paid", missing=False),
    When("currency[0]", missing=True),
    When("items[1].sku", matches="^B"),
    When("items[*].sku", equals="B"),
    When("items[*].tags[*]", equals="y"),
    When("items[*].price", above=10),
    When("absent[*].price", above=10),
    When('["http.status"]', equals=200),
    When("$.call.id", equals=7),
    When("call.arguments.tip", above=Decimal("2.5")),
    When("call.context.customer.tier", equals="gold"),
    When("call.context.customer.roles[*]", equals="admin"),
    When("call.context.customer._key", missing=True),
    When("call.context.customer.tier.upper", missing=True),
    When("call.tool", equals="charge") & When("call.agent", equals="till") & When("amount", above=1),
]
DO_NOT_HOLD = [
    When("amount", above=100),
    When("amount", below=100),
    When("amount", equals="100"),
    When("paid", equals=0),
    When("paid", one_of=[0, 1]),
    When("absent", equals=None),
    When("absent", one_of=["USD"]),
    When("absent", matches=""),
    When("currency", not_one_of=["USD"]),
    When("note", not_one_of=["USD", None]),
    When("items[2].sku", missing=False),
    When("refunds[*].amount", above=0),
    When("call.context.customer.limit", above=50),
    When("amount", above=1) & When("currency", equals="EUR"),
    When("amount", one_of=[100, "x"]) & When("currency", equals="EUR"),
]


@pytest.mark.parametrize("rule", HOLD + DO_NOT_HOLD, ids=repr)
def test_a_rule_holds_as_documented_and_its_repr_builds_it(rule):
    for same in (rule, eval(repr(rule)), pickle.loads(pickle.dumps(rule))):
        assert same == rule
        assert bool(same(ORDER, CALL)) == (rule in HOLD)


def test_a_rule_has_one_reason():
    large, dollars = When("amount", above=1), When("currency", equals="USD", reason="review")
    assert large(ORDER) == "amount_above"
    assert (large & dollars)(ORDER) == (dollars & large)(ORDER) == "review"
    with pytest.raises(ValueError, match="one reason"):
        dollars & When("amount", above=1, reason="large")


def test_and_is_refused_since_it_would_drop_a_condition():
    with pytest.raises(TypeError, match="&"):
        _ = When("amount", above=1) and When("currency", equals="USD")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"above": 1, "below": 5},
        {"above": "500"},
        {"above": True},
        {"below": float("nan")},
        {"one_of": "USD, EUR"},
        {"not_one_of": []},
        {"equals": object()},
        {"matches": "("},
        {"missing": "yes"},
        {"missing": True, "reason": "ok"},
    ],
)
def test_a_test_that_cannot_work_is_refused(options):
    with pytest.raises((TypeError, ValueError)):
        When("a", **options)


@pytest.mark.parametrize("path", ["", " a", "a..b", "a.", "a[", "a[x]", "a[-1]", "a.0", "a.*", "call.args.x", "call"])
def test_a_path_that_cannot_work_is_refused(path):
    with pytest.raises(ValueError, match=r"[Ww]rite"):
        When(path, missing=True)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text() | st.sampled_from(["call", "$", "*", "0", ...]) | st.integers(0, 9), max_size=4))
def test_any_steps_can_be_spelt_and_read_again(steps):
    assert read_path(spell(steps)) == ("result", tuple(steps))


def test_a_value_that_spells_a_path_does_not_make_the_rule_read_the_call():
    assert When("currency", equals="call.arguments")(ORDER) is None
