"""What a cell shows for a capture and for a replay."""

import uuid

from helpers import capture_of, take_last
from pages import chat, words

import workbench as wb


def test_a_replay_opens_with_a_sentence_for_each_candidate():
    replay = wb.replay(
        wb.load([chat("pay", '{"paid": true}', "It is paid.")]), {"now": "run_llm_again", "new": take_last}
    )
    first, second = repr(replay).splitlines()[:2]
    assert first.startswith("now ends no run")
    assert second.startswith("new ends 1 run; saves 1 of 2 model calls")
    assert words(replay._repr_html_()).startswith(f"{first} {second}")


def test_the_models_reply_stands_beside_the_final_output():
    replay = wb.replay(wb.load([chat("pay", '{"paid": true}', "It is paid.")]), take_last)
    assert '{"paid": true} It is paid.' in words(replay._repr_html_())


def test_savings_that_the_recording_cannot_tell_are_unknown():
    page = words(wb.replay(capture_of("1", "Error: down", tool="pay"), take_last)._repr_html_())
    assert "runs ended model calls saved runs harmed raw data for a reply pay 2 unknown 1 unknown" in page


def test_harm_in_a_turn_that_is_never_reached_is_not_counted():
    rows = [{"run": "r", "turn": turn, "tool": "t", "output": text} for turn, text in enumerate(["1", "Error: down"])]
    page = words(wb.replay(rows, take_last)._repr_html_())
    assert "Harm let through take_last early_stop 1 What" in page
    assert "passed (not judged) crashed never reached take_last 2 1 0 0 0 0 1" in page


def test_reasons_to_doubt_the_numbers_come_before_the_charts():
    replay = wb.replay(capture_of("1", "2"), lambda ctx, results: wb.accept(str(uuid.uuid4())))
    [note] = replay.notes
    assert note in words(replay._repr_html_()).partition("Which tools should end the run?")[0]
    assert note in repr(replay)


def test_labelled_failures_that_the_diagnosis_misses_come_before_the_charts():
    rows = [{"tool": "pay", "output": {"result": "referred"}, "label": label} for label in ("declined", "ok")]
    replay = wb.replay(rows, wb.Gate())
    warning = "gate ends 1 run in a turn that has a result labelled with a fault"
    assert warning in words(replay._repr_html_()).partition("Which tools should end the run?")[0]
    assert warning in repr(replay)


def test_a_rule_that_never_matched_is_listed():
    replay = wb.replay(capture_of({"status": "paid"}), wb.Gate(rules=[wb.When("statsu", equals="failed")]))
    assert '"statsu" no result has this field' in words(replay._repr_html_())


def test_records_that_could_not_be_read_are_shown_with_the_capture_and_the_replay(tmp_path):
    (tmp_path / "c.jsonl").write_text('{"tool": "t", "output": "1"}\n{"tool": "t", "out\n{"tool": "t", "output": "2"}')
    capture = wb.load(tmp_path / "c.jsonl")
    for thing in (capture, wb.replay(capture, take_last)):
        assert "Records that could not be read: 1." in words(thing._repr_html_())


def test_a_display_has_no_style_sheet_or_image_and_is_kept_from_mathjax():
    replay = wb.replay(wb.sample(), wb.Gate())
    for thing in (replay.capture, replay, replay.diff(), replay.score()):
        html = thing._repr_html_()
        assert html.startswith('<div class="tex2jax_ignore mathjax_ignore">')
        assert "<style" not in html
        assert "<img" not in html
