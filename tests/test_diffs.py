"""A result beside what the caller gets."""

import json

from bs4 import BeautifulSoup
from helpers import capture_of, take_last, token

import workbench as wb


def test_a_secret_is_marked_as_removed_or_as_left_in():
    replay = wb.replay(capture_of(json.dumps({"api_key": token()})), [wb.Gate(), take_last])
    assert "secret removed" in repr(replay.diff("gate"))
    assert "secret left in" in repr(replay.diff("take_last"))


def test_a_printed_diff_has_a_line_for_each_part():
    lines = repr(wb.replay(capture_of(json.dumps({"api_key": token()})), wb.Gate()).diff()).splitlines()
    assert lines[1] == "The tool returned"
    assert lines[3:] == ["The caller gets secret removed", '{"api_key": "[REDACTED]"}']


def test_reached_turns_come_first_and_the_others_are_marked():
    outputs = [("a", 0, "1"), ("a", 1, json.dumps({"api_key": token(1)})), ("b", 0, json.dumps({"api_key": token(2)}))]
    rows = [{"run": run, "turn": n, "tool": "t", "call_id": f"{run}{n}", "output": text} for run, n, text in outputs]
    replay = wb.replay(rows, take_last)
    assert "never reached" not in repr(replay.diff(limit=1))
    assert "a1 ● never reached" in repr(replay.diff(limit=2))


def test_a_result_with_very_many_secrets_lists_them():
    text = json.dumps([{"api_key": token(seed)} for seed in range(300)])
    shown = repr(wb.replay(capture_of(text), wb.Gate()).diff())
    assert "It holds 300 secrets. Removed: 300." in shown
    assert "$[0].api_key" in shown


def test_a_reply_is_not_said_to_destroy_what_it_leaves_out():
    capture = capture_of(json.dumps({"receipt": "R-1", "note": "thanks for your order", "api_key": token()}))
    shown = repr(wb.replay(capture, wb.Gate(reply="Your receipt is {receipt}.")).diff())
    assert "secret removed" in shown
    assert "destroyed" not in shown


def test_a_replys_own_words_are_not_marked_as_a_removed_secret():
    booking = {
        "pnr": "GXLOVK",
        "total": 1956,
        "city": "Oslo",
        "manage": f"https://air.example/m?access_token={token()}",
    }
    html = wb.replay(capture_of(booking), wb.Gate(reply="{pnr}: ${total} to {city}, fee $5")).diff().html
    result, reply = BeautifulSoup(html, "html.parser").select("pre")
    assert result.select("span") and not reply.select("span")
    assert reply.get_text().strip() == "GXLOVK: $1956 to Oslo, fee $5"
