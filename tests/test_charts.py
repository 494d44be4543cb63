"""The Altair charts, which draw offline."""

import re

import pytest
from helpers import capture_of, take_last
from pages import chat

import workbench as wb
from workbench.markup import colour


def texts(chart):
    return re.findall(r">([^<>]+)</text>", chart._repr_mimebundle_()[0]["image/svg+xml"])


def test_the_chart_prints_its_counts_in_the_reasons_own_colours_without_a_script():
    chart = wb.replay(wb.sample(), ["stop_on_first_tool", wb.Gate()]).chart()
    rows = [row for data in chart.to_dict()["datasets"].values() for row in data if row["count"]]
    counts = {row["label"]: row["count"] for row in rows}
    assert counts == {"tool_failed": 4, "invalid_json": 1, "duplicate": 1, "sensitive": 1}
    bundle, _ = chart._repr_mimebundle_()
    assert set(bundle) == {"image/svg+xml", "image/png", "text/plain"}
    assert all(part in bundle["image/svg+xml"] for part in (">4<", colour("duplicate"), "stop_on_first_tool"))


def test_a_chart_of_nothing_and_of_very_many_reasons_both_draw():
    quiet = wb.replay(capture_of("1"), take_last)
    noisy = wb.replay(capture_of(*map(str, range(99))), lambda ctx, results: wb.reject(f"r{results[0].output}"))
    assert "No turn is rejected" in texts(quiet.chart())
    assert "the first 30 of 99" in noisy.chart().to_json()


def test_the_savings_chart_sets_saved_calls_against_harm_by_tool():
    capture = wb.load([chat("pay", "{}", "Paid."), chat("pay", "{}", "Paid."), chat("find", "Error: down", "Sorry.")])
    chart = wb.replay(capture, take_last).savings_chart()
    rows = [row for data in chart.to_dict()["datasets"].values() for row in data]
    assert {(row["label"], row["column"]): row["count"] for row in rows if row["column"] != "runs ended"} == {
        ("pay", "raw data for a reply"): 2,
        ("find", "raw data for a reply"): 0,
        ("pay", "model calls saved"): 2,
        ("pay", "runs harmed"): 0,
        ("find", "model calls saved"): 1,
        ("find", "runs harmed"): 1,
    }


@pytest.mark.parametrize(
    ("candidate", "text"), [(take_last, "unknown"), ("run_llm_again", "No candidate ends a run, so nothing is saved")]
)
def test_the_savings_chart_says_when_there_is_no_number(candidate, text):
    assert text in texts(wb.replay(capture_of("1"), candidate).savings_chart())


def test_a_long_name_is_drawn_whole():
    name = "the gate that the payments team proposed after the incident in November"
    assert name in texts(wb.replay(capture_of("1"), {name: lambda ctx, results: wb.reject("no")}).chart())


def test_the_timeline_ticks_counts_at_whole_numbers():
    capture = wb.load([{"tool": "t", "output": str(day), "timestamp": f"2026-11-0{day}T10:00:00Z"} for day in (1, 5)])
    assert [text for text in texts(wb.replay(capture, take_last).timeline()) if re.fullmatch(r"[\d.]+", text)] == [
        "0",
        "1",
    ]
