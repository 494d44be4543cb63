"""A drafted gate lets only kinds that are known to be good end a run."""

import json

import pytest
from helpers import capture_of, decided

import workbench as wb
from workbench.insights.labels import Labels


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def labelled(*rows):
    return wb.load(
        [{"tool": "tool", "arguments": {"n": n}, "output": o, "label": label} for n, (o, label) in enumerate(rows)]
    )


def ends(gate, *outputs):
    return [outcome == "accepted" for outcome, _ in decided(capture_of(*outputs), gate)]


def chat(*turns):
    """A conversation of (tool, output, what the model says next, or None if it calls another tool)."""
    messages = [{"role": "user", "content": "go"}]
    for n, (tool, output, reply) in enumerate(turns):
        call = {"id": f"c{n}", "type": "function", "function": {"name": tool, "arguments": json.dumps({"n": n})}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{n}", "content": json.dumps(output)})
        if reply:
            messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": "more"}]
    return wb.load(messages)


def test_a_suggestion_for_the_week_makes_no_mistake_against_its_labels():
    week = wb.sample("week")
    gate = wb.suggest(week)
    assert set(gate.tools) == {"charge_card", "issue_refund", "track_parcel", "search_help"}
    assert wb.replay(week, gate).score().mistakes.empty
    assert eval(repr(gate), {"Gate": wb.Gate}) == gate


def test_without_labels_a_plain_success_is_expected_and_the_rest_wait():
    outputs = [{"id": 1, "status": status} for status in ("succeeded", "requires_action", "requires_action", "parked")]
    gate = wb.suggest(capture_of(*outputs, *outputs[1:2] * 9))
    assert ends(gate, *outputs, {"note": "see you"}) == [True, False, False, False, False]
    assert "2 kinds" in gate.notes[0]


def test_without_labels_the_usual_answer_is_expected():
    outputs = [{"seat": "1A", "flight": 7}, {"seat": "2B", "flight": 8}, {"note": "see you"}]
    gate = wb.suggest(capture_of(*outputs))
    assert ends(gate, *outputs) == [True, True, False]
    assert gate.evidence.why.tolist() == ["the usual answer", "waits for review"]


def test_a_good_flag_does_not_vouch_for_an_unknown_status():
    outputs = [{"ok": True, "decision": decision} for decision in ("approved", "declined", "referred")]
    assert ends(wb.suggest(capture_of(*outputs)), *outputs) == [True, False, False]


@pytest.mark.parametrize("code", ["tool_failed", "needs_review", "sensitive"])
def test_one_labelled_failure_that_the_diagnosis_misses_keeps_its_kind_out(code):
    gate = wb.suggest(labelled(*[({"ok": True}, "ok")] * 9, ({"ok": True}, code)))
    assert ends(gate, {"ok": True}) == [False]


def test_the_draft_follows_the_label_of_a_kind():
    outputs = [{"status": "succeeded"}, {"status": "pending"}]
    capture = capture_of(*outputs)
    for kind_id, label in zip(capture.kinds.kind_id, ["test_mode", "ok"], strict=True):
        Labels(capture).set_kind(kind_id, label)
    assert ends(wb.suggest(capture), *outputs) == [False, True]


def test_a_pattern_is_left_out_if_it_would_let_another_kinds_failure_through():
    gate = wb.suggest(labelled(("Order 1", "ok"), ("Order 2 went back", "tool_failed")))
    assert ends(gate, "Order 3 went back") == [False]
    assert "would also let through a kind that is not expected" in gate.evidence.why.tolist()


def test_a_text_that_another_pattern_covers_is_not_listed():
    gate = wb.suggest(labelled(("Order 1", "ok"), ("Order 2 sent", "ok")))
    assert gate.expect == {"tool": ["Order *"]}


def test_a_pattern_that_two_actions_share_is_listed_once():
    rows = [{"tool": "run", "arguments": {"name": name}, "output": "3"} for name in ("add", "count")]
    assert wb.suggest(wb.load(rows).split("run", by="name")).expect == {"run": [float]}


@pytest.mark.parametrize("text", ["支付未成功", "Zahlung nicht erfolgreich"])
def test_a_denied_success_in_another_language_waits_for_review(text):
    assert ends(wb.suggest(capture_of(text)), text) == [False]


def test_a_failure_that_only_the_recording_flags_counts_as_missed():
    rows = [{"tool": "tool", "output": "Order 1 sent", "is_error": flag} for flag in (False, False, True)]
    assert ends(wb.suggest(rows), "Order 2 sent") == [False]


@pytest.mark.parametrize(("count", "label", "expected"), [(50, None, False), (2, "ok", False), (3, "ok", True)])
def test_any_text_is_expected_only_on_enough_labels(count, label, expected):
    assert ends(wb.suggest(labelled(*[(f"x{n}", label) for n in range(count)])), "Dolor") == [expected]


def test_any_object_is_not_expected_on_one_label():
    assert ends(wb.suggest(labelled(({"Ingrid": 1}, "ok"))), {"Aviso": "Sin datos"}) == [False]


def test_a_few_odd_texts_do_not_open_a_busy_tool_to_any_text():
    gate = wb.suggest(labelled(*[("Order 1 sent", "ok")] * 100, *[("Lorem ipsum", "ok")] * 5))
    assert ends(gate, "Order 2 sent", "Dolor") == [True, False]


def test_the_model_calls_tell_which_tools_end_runs_and_what_to_reply():
    turns = []
    for n in range(1000, 1005):
        turns += [("find", {"id": n}, None), ("pay", {"receipt": f"R-{n}", "born": "1990"}, f"Your receipt is R-{n}.")]
    gate = wb.suggest(chat(*turns))
    assert gate.endings.to_numpy().tolist() == [["find", 5, 0, False], ["pay", 5, 5, True]]
    assert gate.reply == {"pay": "Receipt: {receipt}"}


def test_a_draft_says_so_when_no_tool_usually_ends_a_run():
    rows = [{"run": "r", "turn": n, "tool": "find", "output": {"id": n}} for n in range(5)]
    gate = wb.suggest(rows)
    assert not gate.tools
    assert all("No tool usually ends a run" in shown for shown in (str(gate), gate._repr_html_()))
    assert list(wb.suggest(rows, tools=["find"]).expect) == ["find"]


def test_a_tool_that_the_capture_lacks_is_refused():
    with pytest.raises(ValueError, match="chrage"):
        wb.suggest(capture_of("1"), tools=["chrage"])


@pytest.mark.parametrize(("false_ones", "expected"), [(2, False), (18, True)])
def test_a_false_flag_is_no_report_of_success(false_ones, expected):
    outputs = [{"status": "confirmed", "id": n, "ticketed": n >= false_ones} for n in range(20)]
    assert ends(wb.suggest(capture_of(*outputs)), outputs[0], outputs[-1]) == [expected, True]


@pytest.mark.parametrize(
    ("sound", "other"),
    [
        ({"stdout": "Updating 1..2\nFast-forward", "stderr": ""}, {"stdout": "Auto-merging f\nCONFLICT", "stderr": ""}),
        ({"FailedEntryCount": 0, "Entries": [{"EventId": "1"}]}, {"FailedEntryCount": 1, "Entries": [{"Code": "X"}]}),
    ],
)
def test_what_a_command_printed_and_a_count_of_failures_tell_kinds_apart(sound, other):
    assert ends(wb.suggest(capture_of(*[sound] * 10)), sound, other) == [True, False]


def test_a_range_of_commits_makes_no_kind():
    assert len(capture_of(*(f"To origin\n   {n}a7f..b{n}c9e  main -> main" for n in range(8))).kinds) == 1


def test_beside_an_exit_code_what_a_command_printed_makes_no_kind():
    outputs = [{"stdout": words, "stderr": "", "returncode": 0} for words in ("Saved it", "No changes", "3 files")]
    assert len(capture_of(*outputs).kinds) == 1
