"""Decisions over time, and changes in what a tool answers."""

import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import capture_of, take_last

import workbench as wb
from workbench.insights.stretch import stretch
from workbench.markup import say

START = pd.Timestamp("2026-11-02", tz="UTC")
FOUND, HELD, FAILED = {"status": "open"}, {"status": "held"}, "Error: no database"
ELSEWHERE = wb.Gate(tools=["charge"])


@pytest.fixture(scope="module")
def week():
    return wb.sample("week")


def traffic(*stretches):
    """A call a minute. Each stretch is its length, and the outputs to draw from."""
    draw = random.Random(0)
    outputs = [draw.choice(choices) for count, choices in stretches for _ in range(count)]
    return [
        {"conversation": str(n), "tool": "lookup", "output": output, "timestamp": START.timestamp() + 60 * n}
        for n, output in enumerate(outputs)
    ]


def changes(rows):
    rises = wb.replay(rows, ELSEWHERE).rises
    return list(zip(rises.change, rises.kind.fillna(rises.reason), strict=True))


@pytest.mark.parametrize("candidate", [wb.Gate(), "stop_on_first_tool", "run_llm_again"])
def test_the_midweek_change_is_found_and_the_other_days_are_quiet(week, candidate):
    rises, change = wb.replay(week, candidate).rises, pd.Timestamp("2026-11-04 14:00Z")
    assert rises[["tool", "reason", "change"]].to_numpy().tolist() == [
        ["issue_refund", "tool_failed", "rose"],
        ["issue_refund", "tool_failed", "appeared"],
    ]
    assert ((rises.since - change).abs() < pd.Timedelta("2h")).all()
    for days in ("timestamp < @change", "timestamp >= @change"):
        assert wb.replay(week.query(days), candidate).rises.empty


def test_failures_show_in_a_tool_that_the_candidate_passes():
    assert ("rose", "tool_failed") in changes(traffic((100, [FOUND]), (100, [FOUND, *[FAILED] * 4])))


def test_a_kind_appears_though_the_diagnosis_finds_nothing():
    (rise,) = wb.replay(traffic((120, [FOUND]), (100, [FOUND, HELD])), ELSEWHERE).rises.itertuples()
    assert say("rise", rise).startswith('lookup: the kind {"status": "held"} appeared on Monday 2026-11-02 02:0')
    assert pd.isna(rise.until)


def test_a_rise_holds_no_piece_of_what_a_gate_calls_a_secret():
    rows = traffic((50, ["Order sent"]), (200, ["Door blue heron 42 is open"]))
    rises = wb.replay(rows, wb.Gate(secrets=wb.Secrets(patterns=[r"blue heron \d+"]))).rises
    assert "appeared" in rises.change.tolist()
    assert "heron" not in rises.to_csv()


def test_a_kind_vanishes():
    assert changes(traffic((600, [HELD, *[FOUND] * 9]), (600, [FOUND]))) == [("vanished", json.dumps(HELD))]


def test_a_rare_kind_becomes_common():
    assert changes(traffic((400, [HELD, *[FOUND] * 30]), (100, [HELD, FOUND, FOUND]))) == [("rose", json.dumps(HELD))]


def test_steady_traffic_and_one_run_of_retries_raise_no_alarm():
    usual = (1000, [*[FOUND] * 40, *[HELD] * 9, FAILED])
    rows = traffic(usual, (8, ["Tool call timed out."]), usual)
    for turn, row in enumerate(rows[1000:1008]):
        row.update(conversation="retries", run="r", turn=turn)
    assert changes(rows) == []


def test_chance_alone_and_a_fall_are_no_rise():
    draw, turns = np.random.default_rng(0), pd.DataFrame({"timestamp": START, "conversation": "", "run": range(2000)})
    for rates in [[0.01], [0.1], [0.3], [0.5, 0.05]] * 25:
        hits = draw.random(2000) < np.repeat(rates, 2000 // len(rates))
        assert stretch(np.flatnonzero(hits), turns) is None


def test_an_outage_has_a_start_and_an_end():
    rises = wb.replay(traffic((600, [FOUND]), (60, [FAILED]), (600, [FOUND])), ELSEWHERE).rises
    assert set(zip(rises.since.dt.hour, rises.until.dt.round("h").dt.hour, strict=True)) == {(10, 11)}


def test_an_audit_log_shows_a_rise_in_its_rejections(tmp_path):
    lines = (Path(__file__).with_name("stored") / "audit.jsonl").read_text(encoding="utf-8").splitlines()
    accepted, rejected = map(json.loads, lines[:2])
    rows = [
        row | {"run": str(n), "timestamp": (START + pd.Timedelta(minutes=n)).isoformat()}
        for n, row in enumerate([accepted] * 50 + [rejected] * 30)
    ]
    (tmp_path / "audit.jsonl").write_text("\n".join(map(json.dumps, rows)))
    rises = wb.read_audit(tmp_path / "audit.jsonl").rises
    assert rises[["reason", "change", "count"]].to_numpy().tolist() == [["tool_failed", "rose", 30]]


def test_the_series_add_up_to_the_reached_decisions(week):
    replay = wb.replay(week, "stop_on_first_tool", output_type=dict[str, int])
    totals, summary = replay.series.groupby("series")["count"].sum(), replay.summary.iloc[0]
    assert summary.accepted < summary.turns
    assert totals.to_dict() == {"finalised": summary.accepted, "finalised but off-schema": summary.schema_mismatch}
    with pytest.raises(ValueError, match="timestamps"):
        wb.replay(capture_of("1"), take_last).timeline()
