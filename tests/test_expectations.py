"""What a pattern of `expect=` matches."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.gate.expectations import matcher
from workbench.gate.source import source

CASES = [
    ({"status": "paid"}, {"status": "paid", "more": 1}, True),
    ({"status": "paid"}, {"status": "unpaid"}, False),
    ({"status": "paid"}, "status: paid", False),
    ({"ok": True}, {"ok": 1}, False),
    ({"code": 0}, {"code": False}, False),
    ({"code": 1}, {"code": 1.0}, True),
    ({"code": "1"}, {"code": 1}, False),
    ({"id": ...}, {"id": 0}, True),
    ({"id": ...}, {"id": None}, False),
    ({"id": ...}, {}, False),
    ({"error": None}, {"error": None}, True),
    ({"error": None}, {}, True),
    ({"error": None}, {"error": 0}, False),
    ({"error": None}, "fine", False),
    ({"n": float}, {"n": 1}, True),
    (float, True, False),
    ({"card": {"brand": "vi*"}}, {"card": {"brand": "visa"}}, True),
    ({"card": {"brand": "*"}}, {"card": {"brand": 5}}, False),
    ({"card": {}}, {"card": []}, False),
    ({"items": list}, {"items": []}, True),
    ({"items": []}, {"items": [1]}, False),
    ([{"id": ...}], [{"id": 1}], True),
    (list, {}, False),
    ("Added * to *", "Added 7\nand 8 to u1", True),
    ("Added *", "Not Added 7", False),
    ("Done", "Done.", False),
    ("[ok]? *", "[ok]? yes", True),
    ("[ok]? *", "o! yes", False),
    ("2 [*] *", "2 * 3", True),
    ("2 [*] *", "2 + 3", False),
    ("*.*", 2.5, True),
]


@pytest.mark.parametrize(("pattern", "value", "expected"), CASES)
def test_a_pattern_matches_its_kind_and_prints_as_itself(pattern, value, expected):
    assert matcher(pattern)(value) is expected
    assert eval(source(pattern)) == pattern


@pytest.mark.parametrize("pattern", [str, {"a": int}, {1: "a"}, {"a": {"x", "y"}}, {"a": float("nan")}, len])
def test_a_pattern_that_cannot_work_is_refused(pattern):
    with pytest.raises(TypeError):
        matcher(pattern)({})


@settings(derandomize=True, deadline=None)
@given(st.text("*[]?!^-\\'\"\n a{}"), st.text())
def test_escaped_text_matches_only_itself(text, more):
    escaped = text.replace("*", "[*]")
    assert matcher(escaped + "*")(text + more)
    assert matcher({text: escaped})({text: text + more}) is (more == "")


def test_many_stars_do_not_backtrack():
    assert not matcher("*a" * 30 + "*b")("a" * 200_000)
