"""A capture that is saved or narrowed keeps its results."""

from pathlib import Path

import pytest
from helpers import token

import workbench as wb


@pytest.mark.parametrize("name", ["saved.jsonl", "saved.jsonl.gz"])
def test_a_saved_capture_loads_as_it_was_but_for_its_secrets(tmp_path, name):
    week = wb.sample("week")
    columns = ["conversation", "run", "turn", "call_id", "agent", "tool", "output", "timestamp", "label", "shape"]
    masked, raw = wb.load(week.save(tmp_path / name)), wb.load(week.save(tmp_path / f"raw-{name}", masked=False))
    assert masked.results[columns].equals(week.results[columns])
    assert masked.results.diagnosis.equals(week.results.diagnosis)
    assert raw.results.diagnosis.equals(week.results.diagnosis)
    with pytest.raises(ValueError, match="another name"):
        raw.save(raw.path)


def test_calls_that_differ_only_in_a_secret_are_not_saved_as_duplicates(tmp_path):
    capture = wb.load([{"tool": "t", "arguments": {"password": token(seed)}, "output": "1"} for seed in (1, 2, 1)])
    assert list(wb.load(capture.save(tmp_path / "c.jsonl")).results.diagnosis) == ["ok", "ok", "duplicate"]


def test_a_narrowed_capture_keeps_its_diagnoses_in_a_replay():
    wanted = "duplicate"  # noqa: F841
    repeats = wb.sample("week").query("diagnosis == @wanted")
    assert set(repeats.results.diagnosis) == set(wb.replay(repeats, wb.Gate()).decisions.reason) == {"duplicate"}
    nothing = wb.replay(repeats.query("tool == 'none'"), wb.Gate())
    assert (len(nothing.decisions), len(nothing.runs), nothing.summary.turns[0]) == (0, 0, 0)
    assert "turns" in nothing._repr_html_()


def test_a_capture_stored_in_format_2_opens_whole():
    def describes(ctx, results):
        return wb.accept(f"{ctx.context['user']} {results[0].run_item.custom_data}")

    replay = wb.replay(Path(__file__).parent / "stored" / "capture-2.jsonl", ["recorded", describes])
    finals = replay.decisions.final_output.fillna("").tolist()
    assert finals == ["", '{"receipt": "R-1"}', "", "c1 None", "c1 {'tier': 'gold'}", "c2 None"]
    assert replay.decisions.model_reply[2] == "MODEL"
    assert replay.problems.empty


def test_half_an_emoji_in_a_reply_or_an_object_is_saved(tmp_path):
    rows = [{"tool": "t", "output": {"note": "cut \ud83d", "api_key": token()}, "model_reply": "cut \ud83d"}]
    saved = wb.load(rows).save(tmp_path / "saved.jsonl")
    assert token() not in saved.read_text(encoding="utf-8")
    assert wb.load(saved).raw(0)["note"] == "cut \ud83d"
