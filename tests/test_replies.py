"""What a reply template gives."""

import pytest

from workbench.gate.paths import Call
from workbench.gate.replies import Template
from workbench.rules.schema import Mismatch

RESULT = {"n": 1250, "note": "{n}", "gone": None, "card": {"brand": "银联"}, "items": [{"p": 1}, {"p": 2.5}], "a:b": 1}
CALL = Call("charge", {"order": "A-1"})


@pytest.mark.parametrize(
    ("template", "reply"),
    [
        ("{call.arguments.order}: {n:,.2f} by {card.brand}", "A-1: 1,250.00 by 银联"),
        ("{{n}} {note}", "{n} {n}"),
        ("{items[0].p} of {items[*].p:.1f}", "1 of 1.0, 2.5"),
        ("{card}", '{"brand": "银联"}'),
        ('{["a:b"]}', "1"),
        ("[{card.brand}]", "[银联]"),
    ],
)
def test_a_template_is_filled_from_paths(template, reply):
    assert Template(template).render(RESULT, CALL) == reply


@pytest.mark.parametrize(
    "template", ["{absent}", "{gone}", "{note:.2f}", "{items[*].q}", "{note.__class__}", "{call.context.__doc__}"]
)
def test_what_is_not_there_is_a_mismatch(template):
    with pytest.raises(Mismatch):
        Template(template).render(RESULT, CALL)


@pytest.mark.parametrize(
    "template", ["", "{", "a}", "{}", "{0}", "{n:{note}}", "{n:money}", "{n!x}", "{call.secret}", '["{note}"]']
)
def test_a_template_that_cannot_work_is_refused(template):
    with pytest.raises(ValueError, match=r"template|path|call"):
        Template(template)
