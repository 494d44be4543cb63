"""Masked text, what a callback left of a secret, and the side-by-side pieces."""

import base64
import json
import random
import re
from urllib.parse import quote

import pytest
from secret_samples import fill

from workbench.rules.redaction import DISGUISED, MARKER, diff, mask, redact, survives, survivors

DRAW = random.Random(2)
TOKEN, GITHUB = fill("{a17}-{a14}", DRAW), fill("ghp_{a36}", DRAW)
RESULT = {"ok": True, "note": "订单 paid in full", "debug": f"Bearer {TOKEN}", "items": [{"sku": "A-1", "gift": None}]}
ORIGINAL = json.dumps(RESULT)
DOTS = "••••••"


@pytest.mark.parametrize("piece", [TOKEN, TOKEN[-14:], TOKEN[:9], TOKEN[5:15], TOKEN[-4:]], ids=len)
@pytest.mark.parametrize("escape", [str, lambda text: "".join(f"\\u{ord(letter):04x}" for letter in text)])
def test_any_piece_of_a_known_secret_is_masked(piece, escape):
    assert mask(f"bad value '{escape(piece)}'...", known=[TOKEN]) == f"bad value '{MARKER}'..."


@pytest.mark.parametrize("escape", [quote, lambda text: json.dumps(json.dumps(text))[3:-3]])
def test_a_known_secret_is_masked_whatever_it_is_made_of(escape):
    secret = 'a"b\\c 密😀&d1'
    assert mask(f"<{escape(secret)}>", known=[secret]) == f"<{MARKER}>"


@pytest.mark.parametrize(
    ("delivered", "left"),
    [
        (ORIGINAL, "whole"),
        (str(RESULT), "whole"),
        (quote(ORIGINAL), "whole"),
        (re.sub(r"Bearer \w+-", "***", ORIGINAL), "last 14 of 32 characters"),
        (TOKEN[:10], "first 10 of 32 characters"),
        (TOKEN[3:12], "9 of 32 characters"),
        (TOKEN.upper(), DISGUISED),
        (base64.b64encode(ORIGINAL.encode()).decode(), DISGUISED),
        ("****" + TOKEN[-4:], ""),
        (redact(ORIGINAL).value, ""),
    ],
    ids=range(10),
)
def test_survives_says_how_much_is_left(delivered, left):
    assert survives(redact(ORIGINAL).changes[0], delivered, original=ORIGINAL) == left


def test_a_public_prefix_or_ordinary_text_is_no_survivor():
    original = json.dumps({"city": "Lisbon", "password": "Lisbon#2041", "note": fill("github_pat_{a82}", DRAW)})
    delivered = '{"city": "Lisbon", "note": "github_pat_***"}'
    assert [survives(change, delivered, original=original) for change in redact(original).changes] == ["", ""]


def test_an_amount_that_equals_a_pin_is_no_survivor():
    original = '{"pin": 2500, "cents": 2500}'
    [change] = redact(original).changes
    assert survives(change, '{"cents": 2500}', original=original) == ""
    assert survives(change, '{"pin": 2500}', original=original) == "whole"


def test_each_of_many_secrets_has_its_own_fate():
    tokens = [fill("{a32}", DRAW) for _ in range(300)]
    original = json.dumps([{"api_key": token} for token in tokens])
    fates = survivors(redact(original).changes, " ".join(tokens[::2]), original=original)
    assert fates == ["whole", ""] * 150


def marked(original, delivered):
    return [(piece.kind, piece.before, piece.after) for piece in diff(original, delivered) if piece.kind != "same"]


@pytest.mark.parametrize(
    "serialise",
    [
        json.dumps,
        str,
        lambda value: json.dumps(value, indent=2, ensure_ascii=False),
        lambda v: json.dumps(json.dumps(v)),
    ],
)
def test_serialising_again_is_no_difference(serialise):
    assert marked(ORIGINAL, serialise(redact(RESULT).value)) == [("removed", DOTS, MARKER)]
    assert marked(ORIGINAL, serialise(RESULT)) == [("leaked", DOTS, DOTS)]


def test_sorting_keys_destroys_nothing():
    pieces = marked(ORIGINAL, json.dumps(redact(RESULT).value, sort_keys=True))
    assert sorted(pieces) == [("changed", "", MARKER), ("removed", DOTS, "")]
    assert {kind for kind, _, _ in marked(ORIGINAL, json.dumps(RESULT, sort_keys=True))} == {"leaked"}


def test_a_tail_and_lost_text_are_shown():
    delivered = re.sub(r"(?<=Bearer )\w+|paid in", "***", ORIGINAL) + " Thanks"
    assert marked(ORIGINAL, delivered) == [
        ("destroyed", "paid in", "***"),
        ("leaked", DOTS, DOTS),
        ("changed", "", "Thanks"),
    ]


def test_one_of_two_copies_can_leak():
    original = f"first {GITHUB} then a second {GITHUB} end"
    assert [kind for kind, _, _ in marked(original, original.replace(GITHUB, "x", 1))] == ["removed", "leaked"]


def test_a_pin_that_is_left_has_leaked_though_an_amount_equals_it():
    original = '{"pin": 2500, "cents": 2500}'
    assert marked(original, original) == [("leaked", DOTS, DOTS)]


def test_a_secret_that_the_callback_added_is_masked():
    assert marked("all done", f"all done {GITHUB}") == [("changed", "", "ghp_" + DOTS)]


def test_a_dropped_record_in_a_long_result_is_one_piece():
    records = [{"id": f"r{number}", "state": "open"} for number in range(3000)]
    [(kind, before, _)] = marked(json.dumps(records), json.dumps(records[:1500] + records[1501:]))
    assert kind == "destroyed"
    assert "r1500" in before
