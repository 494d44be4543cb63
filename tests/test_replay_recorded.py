"""A recording replays as it ran, and "recorded" says what happened."""

import dataclasses
import json
import socket
import tempfile
from pathlib import Path

import pytest
from agents import Agent, RunContextWrapper, function_tool
from agents import ToolsToFinalOutputResult as Final
from helpers import decided, returning, run, take_last, token
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import workbench as wb


@dataclasses.dataclass
class Cart:
    items: list = dataclasses.field(default_factory=list)
    asked: int = 0


@function_tool
def add(ctx: RunContextWrapper[Cart], price: int) -> dict:
    ctx.context.items.append(price)
    return {"ok": price > 0, "price": price}


def reads(ctx, results):
    return Final(sum(ctx.context.items) > 3, ctx.context.items)


def writes(ctx, results):
    ctx.context.asked += 1
    return Final(ctx.context.asked > 1 and results[0].output["ok"], f"asked {ctx.context.asked}")


async def empties(ctx, results):
    total, ctx.context.items = sum(ctx.context.items), []
    return Final(total % 2, {"total": total, "results": len(results)})


def record(path, behavior, *runs, **options):
    agent, finals = Agent("shop", tools=[add], tool_use_behavior=behavior), []
    for turns in runs:
        calls = ([("add", {"price": price}) for price in turn] for turn in turns)
        finals.append(run(agent, *calls, context=Cart(), hooks=wb.Recorder(path), **options).final_output)
    return finals


turns = st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=2), min_size=1, max_size=3)


@settings(max_examples=40)
@given(
    st.sampled_from([reads, writes, empties, "stop_on_first_tool", "run_llm_again"]),
    st.lists(turns, min_size=1, max_size=2),
    st.booleans(),
)
def test_record_then_replay_equals_the_live_run(behavior, runs, streamed):
    with tempfile.TemporaryDirectory() as folder:
        live = record(Path(folder, "c.jsonl"), behavior, *runs, streamed=streamed)
        replay = wb.replay(Path(folder, "c.jsonl"), {"recorded": "recorded", "again": behavior})
    for name in ("recorded", "again"):
        last_turns = replay.decisions[replay.decisions.candidate == name].drop_duplicates("run_id", keep="last")
        assert list(last_turns.final_output.fillna("MODEL")) == live
    assert replay.decisions.reached.all()
    assert (len(replay.compare("recorded", "again")), replay.notes) == (0, [])


def test_a_recorded_callback_that_replays_differently_is_pointed_out_with_the_cause(tmp_path):
    record(tmp_path / "c.jsonl", reads, [[2], [2]])
    [note] = wb.replay(tmp_path / "c.jsonl", reads, context=Cart()).notes
    assert "decides 1 turn otherwise" in note
    assert "context=" in note
    assert wb.replay(tmp_path / "c.jsonl", take_last).notes == []


def test_a_stopped_network_call_is_not_blamed_on_a_change_of_code(tmp_path):
    def looks_up(ctx, results):
        return Final(True, socket.gethostbyname("127.0.0.1"))

    record(tmp_path / "c.jsonl", looks_up, [[2]])
    replay = wb.replay(tmp_path / "c.jsonl", looks_up)
    assert (list(replay.decisions.reason), replay.notes) == (["network"], [])


def test_custom_data_is_replayed(tmp_path):
    tool = returning("t", "{}", custom_data_extractor=lambda data: {"tier": "gold"})
    run(Agent("a", tools=[tool]), [("t", {})], hooks=wb.Recorder(tmp_path / "c.jsonl"))
    replay = wb.replay(tmp_path / "c.jsonl", lambda ctx, results: Final(True, results[0].run_item.custom_data["tier"]))
    assert list(replay.decisions.final_output) == ["gold"]


def test_a_masked_copy_keeps_what_happened_and_its_leaks_but_no_secret(tmp_path):
    agent = Agent("a", tools=[returning("t", json.dumps({"api_key": token()}))], tool_use_behavior=take_last)
    run(agent, [("t", {})], hooks=wb.Recorder(tmp_path / "c.jsonl"))
    saved = wb.load(tmp_path / "c.jsonl").save(tmp_path / "saved.jsonl")
    assert token() not in saved.read_text()
    assert list(wb.replay(saved, ["recorded", take_last]).findings.finding) == ["sensitive"] * 2


@pytest.mark.parametrize(("behavior", "last"), [("run_llm_again", "rejected"), ("stop_on_first_tool", "accepted")])
def test_a_history_shows_whether_the_run_went_on(behavior, last):
    result = run(Agent("a", tools=[returning("t", "{}")], tool_use_behavior=behavior), [("t", {})])
    replay = wb.replay(result.to_input_list(), ["recorded", behavior])
    assert replay.decisions.outcome[0] == last
    assert replay.compare("recorded", behavior).empty


def test_a_history_that_ends_on_a_failure_shows_that_harm():
    agent = Agent("a", tools=[returning("t", '{"ok": false}')], tool_use_behavior="stop_on_first_tool")
    replay = wb.replay(run(agent, [("t", {})]).to_input_list(), "recorded")
    assert list(replay.findings.finding) == ["tool_failed"]


def test_where_the_end_of_a_run_was_not_recorded_that_is_said():
    replay = wb.replay([{"run": "r", "tool": "t", "output": "{}"}] * 2, "recorded")
    assert list(replay.decisions.reason) == ["went_on", "not_recorded"]
    assert "does not show how 1 run ended" in replay.notes[0]


class Receipt(BaseModel):
    receipt: str


def test_each_turn_is_judged_by_the_agent_that_made_it_under_its_output_type():
    billing = Agent("billing", output_type=Receipt, tool_use_behavior=wb.Gate())
    notes = Agent("notes", tool_use_behavior="stop_on_first_tool")
    triage = Agent("triage", handoffs=[billing], tools=[notes.as_tool("ask", "")])
    rows = [{"agent": agent, "tool": agent, "output": "{}"} for agent in ("triage", "billing", "notes")]
    assert decided(rows, triage) == [("passed", "passed"), ("rejected", "schema_mismatch"), ("accepted", "ok")]
    [note] = wb.replay([{"agent": "sales", "tool": "t", "output": "{}"}], triage).notes
    assert "sales" in note


LEDGER = []


@dataclasses.dataclass
class Till:
    number: int

    def book(self):
        LEDGER.append(self.number)
        return len(LEDGER)


def test_recorded_objects_keep_their_class_and_their_methods_write_to_none_of_the_users_state(tmp_path):
    def books(ctx, results):
        output = results[0].output
        return Final(type(output) is Till and output == Till(2), ctx.context.book() + output.book())

    agent = Agent("a", tools=[returning("t", Till(2))], tool_use_behavior=books)
    run(agent, [("t", {})], context=Till(1), hooks=wb.Recorder(tmp_path / "c.jsonl"))
    LEDGER.clear()
    replay = wb.replay(tmp_path / "c.jsonl", books)
    assert (list(replay.decisions.final_output), replay.notes, LEDGER) == (["3"], [], [])
