"""What a candidate saves, and the sentence that says so."""

import pandas as pd
import pytest
from helpers import capture_of
from pydantic import BaseModel

import workbench as wb
from workbench.captures.load import capture_of as capture_of_events
from workbench.rules.record import ModelCall, Record


def shop(seconds=2.0):
    """A lookup before a charge, a charge alone, and a charge on which the recorded run ended."""
    events = [ModelCall("c", run, tokens=100, seconds=seconds) for run in "abcd"]
    for run, turn, tool, reply in [
        ("a", 0, "lookup", None),
        ("a", 1, "charge", "Paid A."),
        ("b", 0, "charge", "Paid B."),
    ]:
        events.append(Record(tool, "{}", {"run": run}, "c", run, turn))
        events.append(ModelCall("c", run, turn, bool(reply), reply, 200, seconds))
    return capture_of_events([*events, Record("charge", "{}", {}, "c", "c", 0)])


def by_tool(replay):
    return replay.savings.set_index("tool")


def test_a_turn_that_ends_its_run_saves_the_last_model_call():
    row = by_tool(wb.replay(shop(), wb.Gate(tools=["charge"]))).loc["charge"]
    assert (row.runs_ended, row.model_calls, row.tokens, row.seconds, row.estimated) == (3, 2, 400, 4.0, False)
    assert (row.model_calls_share, row.tokens_share) == (2 / 7, 0.4)


def test_the_repr_of_a_model_is_raw_data_too():
    class Paid(BaseModel):
        receipt: str

    rows = [{"tool": "t", "output": output, "model_reply": "Paid."} for output in (Paid(receipt="R-1"), "Paid, R-1.")]
    assert list(wb.replay(rows, "stop_on_first_tool").savings.raw_replies) == [1]


def test_an_early_stop_saves_nothing_and_nor_does_a_turn_that_is_never_reached():
    table = by_tool(wb.replay(shop(), "stop_on_first_tool"))
    assert table.model_calls.to_dict() == {"charge": 1, "lookup": 0}
    assert table.harmful.to_dict() == {"charge": 0, "lookup": 1}


def test_going_on_where_the_recorded_run_ended_adds_a_call():
    replay = wb.replay(shop(), "run_llm_again")
    assert by_tool(replay).extra_calls.to_dict() == {"lookup": 0, "charge": 1}
    assert "saves 0 of 7 model calls and adds 1" in repr(replay)


def test_what_cannot_be_known_is_empty():
    assert by_tool(wb.replay(shop(seconds=None), wb.Gate())).seconds.isna().all()
    flat = wb.replay(capture_of("{}"), wb.Gate())
    assert flat.savings[["model_calls", "tokens", "seconds", "model_calls_share"]].isna().all(axis=None)
    assert "saves an unknown amount" in repr(flat)


def test_the_models_reply_stands_beside_the_final_output_also_in_a_narrowed_or_saved_capture(tmp_path):
    replies = wb.replay(shop(), wb.Gate()).decisions.model_reply
    assert list(replies.fillna("")) == ["", "Paid A.", "Paid B.", ""]
    assert list(wb.replay(shop().query("run == 'b'"), wb.Gate()).decisions.model_reply) == ["Paid B."]
    saved = wb.replay(shop().save(tmp_path / "saved.jsonl"), wb.Gate())
    pd.testing.assert_frame_equal(saved.savings, wb.replay(shop(), wb.Gate()).savings)


def test_the_display_opens_with_a_sentence():
    assert " ".join(repr(wb.replay(shop(), {"first": "stop_on_first_tool"})).split()).startswith(
        "first ends 3 runs; saves 1 of 7 model calls (14.3%, 200 tokens, 2 seconds); answers with raw data in place of "
        "the model's words in 1 run; lets through 1 early stop; and sends no rejected turn back to the model."
    )


def two_steps(without):
    """Conversations in which a lookup is followed by a refund."""
    steps = [("lookup", None), ("refund", "Refunded.")]
    rows = [
        {"conversation": n, "run": n, "tool": tool, "output": {"id": n}, "tokens": 100, "model_reply": reply}
        for n in range(4)
        for tool, reply in steps
    ]
    return pd.DataFrame(rows).drop(columns=without)


@pytest.mark.parametrize("missing", [[], ["run"]])
def test_a_flat_file_counts_the_call_that_begins_each_run(missing):
    row = by_tool(wb.replay(two_steps(missing), wb.Gate(tools=["refund"]))).loc["refund"]
    assert (row.model_calls, row.model_calls_share, row.tokens_share) == (4, 1 / 3, 1 / 3)


@pytest.mark.parametrize("missing", [["run"], ["run", "model_reply"], ["run", "model_reply", "tokens"]])
def test_without_runs_a_stop_before_another_tool_is_warned_of_and_not_suggested(missing):
    capture = wb.load(two_steps(missing))
    gate = wb.suggest(capture)
    [warning] = wb.replay(capture, {"first": "stop_on_first_tool", "gate": gate}).warnings
    assert warning.startswith("first ends 4 runs just before another call, most often on lookup.")
    assert gate.tools == ("refund",)


def test_without_runs_a_row_saves_a_call_only_if_the_model_replied():
    table = by_tool(wb.replay(two_steps("run"), "stop_on_first_tool"))
    assert table.model_calls.to_dict() == {"refund": 4, "lookup": 0}
