"""Decisions period by period, as the explorer and the report show them."""

import pandas as pd
import pytest
from clicking import User
from helpers import capture_of, take_last

import workbench as wb


@pytest.fixture(scope="module")
def replay():
    """Halfway, `pay` changes the name of its field and `find` begins to fail. `list` stays as it is."""
    rows = []
    for number, moment in enumerate(pd.date_range("2026-11-02", periods=200, freq="30min", tz="UTC")):
        outputs = {"pay": {"receipt": number}, "find": {"order": number}, "list": [number]}
        if number >= 100:
            outputs |= {"pay": {"ticket": number}, "find": "Error: down"}
        for tool, output in outputs.items():
            rows.append({"conversation": f"{tool}{number}", "tool": tool, "output": output, "timestamp": str(moment)})
    return wb.replay(rows, wb.Gate(tools=["pay", "list"]))


def over_time(replay, tool=""):
    user = User(replay.explore())
    user.press("Over time")
    user.fill("tool", tool)
    return user.text(".tab > div:last-child")


def test_a_chosen_tool_shows_no_other_tools_change(replay):
    assert "find: tool_failed rose" in over_time(replay)
    assert "find:" not in over_time(replay, "pay")
    assert "No sudden change was found in list." in over_time(replay, "list")


def test_kinds_that_appear_and_vanish_are_told(replay):
    page = over_time(replay, "pay")
    assert '{"ticket": ...} appeared' in page
    assert '{"receipt": ...} vanished' in page


def test_a_tool_that_the_candidate_passes_still_shows_its_change(replay):
    page = over_time(replay, "find")
    assert "neither ends a run nor rejects a turn of find" in page
    assert "tool_failed rose" in page


def test_the_scale_runs_from_zero_to_the_fullest_period(replay):
    assert "Turns that ended the run 6 0 " in over_time(replay, "list")


def test_a_capture_without_times_says_so():
    assert "Does the capture have timestamps?" in over_time(wb.replay(capture_of("1"), take_last))
