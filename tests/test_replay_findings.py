"""The harm that a replay finds, and the reasons that it gives."""

import base64
import json
import re

import pytest
from agents import ToolsToFinalOutputResult as Final
from helpers import capture_of, decided, take_last, token, turn_of
from pydantic import BaseModel

import workbench as wb


class Order(BaseModel):
    order: str


def test_each_kind_of_harm_in_the_billing_sample_is_found():
    replay = wb.replay(wb.sample(), "stop_on_first_tool")
    assert list(zip(replay.findings.call_id, replay.findings.finding, strict=True)) == [
        ("call_2", "duplicate"),
        ("call_3", "tool_failed"),
        ("call_4", "tool_failed"),
        ("call_5", "tool_failed"),
        ("call_6", "invalid_json"),
        ("call_7", "sensitive"),
        ("call_8", "python_repr"),
        ("call_8", "early_stop"),
        ("call_11", "failed_sibling"),
    ]
    assert list(replay.decisions.query("not reached").call_id) == ["call_9"]
    cut = replay.runs.query("never_reached > 0")
    assert cut[["stop_call_id", "never_reached_tools"]].to_numpy().tolist() == [["call_8", "charge_card"]]
    assert replay.unreached.to_numpy().tolist() == [["stop_on_first_tool", "charge_card", 1, 1]]


def test_a_plain_rejection_takes_the_diagnosis_of_its_input():
    capture = capture_of("Error: x", {"order": "A"}, {"n": 1})
    replay = wb.replay(
        capture, {"plain": lambda c, r: Final(False), "own": lambda c, r: wb.reject("why")}, output_type=Order
    )
    assert list(replay.decisions.reason) == ["tool_failed", "unexplained", "unexplained"] + ["why"] * 3
    assert list(replay.decisions.inferred) == [True] * 3 + [False] * 3
    assert list(wb.replay(capture, take_last, output_type=Order).findings.finding) == ["tool_failed", "schema_mismatch"]


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda results: results[1].output, ["tool_failed"]),
        (lambda results: json.dumps(json.loads(results[0].output), indent=1), ["failed_sibling"]),
        (lambda results: " ".join(r.output for r in results), ["tool_failed"]),
        (lambda results: "done", ["failed_sibling"]),
    ],
)
def test_a_final_output_is_traced_to_its_result_in_a_parallel_turn(make, expected):
    capture = turn_of(a='{"receipt": "R1"}', b='{"ok": false}')
    assert list(wb.replay(capture, lambda ctx, results: wb.accept(make(results))).findings.finding) == expected


def test_redactions_tell_what_a_callbacks_own_regex_left_and_destroyed():
    def own(ctx, results):
        return Final(True, re.sub(r"Bearer \w{8}|R-\d+", "***", results[0].output))

    text = json.dumps({"receipt": "R-1", "Authorization": f"Bearer {token()}", "note": "thanks for your order"})
    replay = wb.replay(capture_of(text, text), {"own": own, "gate": wb.Gate()})
    assert list(replay.redactions.removed) == [False, False, True, True]
    assert set(replay.redactions.path) == {"$.Authorization"}
    assert replay.redactions.fingerprint.nunique() == 1
    view = repr(replay.diff("own"))
    assert "harmless text destroyed" in view
    assert "last 24 of 32" in view


def test_compare_lists_the_turns_that_differ_and_moves_counts_them():
    replay = wb.replay(capture_of("1", {"a": None}, "Error: x"), {"old": "stop_on_first_tool", "new": wb.Gate()})
    assert list(replay.compare("old", "new").outcome_b) == ["accepted", "rejected"]
    assert replay.moves("old", "new").loc["accepted"].to_dict() == {"accepted": 2, "rejected": 1}
    with pytest.raises(KeyError, match="old"):
        replay.compare("olde", "new")


@pytest.mark.parametrize("disguise", [str.upper, lambda text: base64.b64encode(text.encode()).decode()])
def test_a_secret_that_is_only_re_encoded_is_still_a_leak(disguise):
    capture = capture_of(json.dumps({"password": token()}))
    replay = wb.replay(capture, lambda ctx, results: wb.accept(disguise(results[0].output)))
    assert (list(replay.findings.finding), replay.decisions.final_output[0]) == (["sensitive"], "••••••")


def test_a_secret_from_an_earlier_turn_or_an_argument_is_a_finding():
    def collects(ctx, results):
        ctx.context.append(results[0].output)
        return Final(len(ctx.context) > 1, " ".join(ctx.context))

    later = wb.replay(capture_of(json.dumps({"api_key": token()}), "2"), collects, context=[])
    echoed = wb.replay([{"tool": "t", "arguments": {"password": token()}, "output": f'["{token()}"]'}], take_last)
    assert list(later.findings.finding) == list(echoed.findings.finding) == ["sensitive"]
    assert echoed.decisions.final_output[0] == '["••••••"]'


def test_schema_mismatch_is_inferred_only_for_a_tool_whose_fitting_results_are_accepted():
    def orders_only(ctx, results):
        return Final(results[0].tool.name == "order" and "order" in results[0].output, results[0].output)

    capture = wb.load([{"tool": t, "output": o} for t, o in [("order", {"order": "A"}), ("order", {}), ("look", {})]])
    decisions = wb.replay(capture, orders_only, output_type=Order).decisions
    assert list(decisions.reason) == ["ok", "schema_mismatch", "unexplained"]
    assert decisions.evidence[2].endswith("of type dict")


def two_charges(*receipts):
    rows = [{"arguments": {"order": n}, "output": json.dumps({"receipt": n})} for n in receipts]
    return wb.load([{"run": "r", "turn": 0, "tool": "charge", **row} for row in rows])


def test_a_second_sound_result_of_one_tool_must_not_be_dropped():
    def both(ctx, results):
        return Final(True, json.dumps([json.loads(result.output) for result in results]))

    replay = wb.replay(two_charges("R1", "R2"), {"first": "stop_on_first_tool", "both": both, "gate": wb.Gate()})
    assert replay.findings[["candidate", "finding", "result"]].to_numpy().tolist() == [["first", "dropped_sibling", 1]]
    assert list(replay.decisions.reason) == ["ok", "ok", "dropped_sibling"]
    assert decided(two_charges("R1", "R1"), wb.Gate()) == [("accepted", "ok")]


def test_only_reached_turns_are_counted_and_the_others_stay_in_the_tables():
    capture = wb.load([{"run": "r", "tool": "t", "output": text} for text in ("{}", "Error: no")])
    replay = wb.replay(capture, {"first": "stop_on_first_tool", "gate": wb.Gate(), "never": "run_llm_again"})
    counts = replay.summary.iloc[0]
    assert (counts.turns, counts.accepted, counts.never_reached, counts.tool_failed) == (2, 1, 1, 0)
    assert list(replay.findings.query("not reached").finding) == ["tool_failed"]
    assert replay.reasons.empty
    assert replay.compare("first", "gate").empty
    assert list(replay.compare("first", "never").outcome_a) == ["accepted", "never_reached"]
    assert replay.moves("never", "gate").loc["passed"].to_dict() == {"accepted": 1, "never_reached": 1}


@pytest.mark.parametrize(
    ("tool", "answers", "expected"),
    [
        ("get_status", [1, 2, 1, 1], ["ok", "ok", "ok", "duplicate"]),
        ("refund", [1, 2], ["ok", "duplicate"]),
    ],
)
def test_a_read_whose_answer_has_changed_is_no_duplicate(tool, answers, expected):
    capture = wb.load([{"tool": tool, "arguments": {}, "output": {"n": n}} for n in answers])
    assert list(capture.results.diagnosis) == [reason for _, reason in decided(capture, wb.Gate())] == expected


def test_an_empty_answer_from_a_tool_that_may_not_end_the_run_rejects_nothing():
    turn = turn_of(log="", charge="{}")
    assert decided(turn, wb.Gate(tools=["charge"])) == [("accepted", "ok")]
    assert decided(turn, wb.Gate()) == [("rejected", "invalid_json")]


def test_a_callbacks_version_is_shown_as_text_even_if_it_is_zero():
    def first(ctx, results):
        return Final(False)

    first.version = 0
    assert list(wb.replay(capture_of("1"), first).decisions.version) == ["0"]
