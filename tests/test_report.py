"""The report, which is for someone who was not there and has no kernel."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import capture_of, take_last, token
from pages import chat, words

import workbench as wb
from workbench import markup


@pytest.fixture
def report(tmp_path):
    return lambda replay: replay.report(tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    replay = wb.replay(wb.sample("week"), {"today": "stop_on_first_tool", "mine": take_last, "gate": wb.Gate()})
    return replay, replay.report(tmp_path_factory.mktemp("week") / "report.html").read_text(encoding="utf-8")


def test_it_names_the_capture_its_period_and_each_candidate(week):
    replay, html = week
    times = replay.capture.results.timestamp
    assert "Callback report: week.jsonl" in words(html)
    assert re.search(rf"from \w+ {times.min():%Y-%m-%d} .* to \w+ {times.max():%Y-%m-%d}", words(html))
    assert "today stop_on_first_tool. The SDK's setting" in words(html)
    assert "mine take_last(context, results) gate Gate()" in words(html)


def test_its_first_section_is_the_sentences(week):
    replay, html = week
    assert " ".join(repr(replay).splitlines()[:3]) in words(html.split("<h2>")[1])


def test_it_explains_every_term_in_full(week):
    page = words(week[1])
    codes = [code for section in ("outcomes", "reasons", "findings") for code in markup.GLOSSARY[section]]
    assert [code for code in codes if markup.meaning(code) not in page] == []


def test_it_is_one_file_that_needs_no_script_network_or_kernel(week):
    assert not re.search(r"<script|<link|<img|<a |url\(", week[1])
    assert not re.search(r"[Ss]ee \.|replay\.\w|the explorer", words(week[1]))


def test_it_shows_a_rejection_and_a_replaced_reply(report):
    capture = wb.load([chat("pay", '{"paid": true}', "It is paid."), chat("pay", "Error: no funds", "That failed.")])
    page = words(report(wb.replay(capture, wb.Gate())))
    assert '{"paid": true} It is paid.' in page
    assert "Error: no funds That failed." in page


def test_estimated_savings_are_marked_and_missing_ones_are_unknown(report):
    page = words(report(wb.replay(wb.load([chat("pay", '{"paid": true}', "It is paid.")]), wb.Gate())))
    assert re.search(r"gate pay 1 \(50.0%\) about \d+ \([\d.]+%\) unknown", page)


def test_a_pattern_that_spells_a_secret_is_not_printed(report):
    secret = "plum-" + "orchard-gate"
    gate = wb.Gate(secrets=wb.Secrets(patterns=[re.escape(secret)]))
    page = report(wb.replay(capture_of({"note": secret}), gate))
    assert "patterns=" in page
    assert "orchard" not in page


def test_an_audit_log_has_a_report_without_savings(report):
    page = words(report(wb.read_audit(Path(__file__).parent / "stored" / "audit.jsonl")))
    assert "What did each candidate do?" in page
    assert "Which tools should end the run?" not in page


def test_a_replay_of_nothing_has_a_report(report):
    assert "holds 0 tool results" in words(report(wb.replay(capture_of("1").take([]), [take_last, wb.Gate()])))


@pytest.mark.parametrize(
    "rows",
    [
        [{"tool": "t", "output": json.dumps({"api_key": token(), "text": "many words " * 100_000})}],
        [{"tool": "t", "output": json.dumps([{"api_key": token(seed)} for seed in range(2000)])}],
        [{"tool": f"tool_{n}", "output": output} for n in range(400) for output in ("1", "Error: down")],
    ],
    ids=["a large result", "2,000 secrets", "400 tools"],
)
def test_it_stays_short_on_a_large_input(report, rows):
    assert len(words(report(wb.replay(rows, [take_last, wb.Gate()])))) < 25_000


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_it_is_written_in_4_gb_of_address_space_without_the_chart_engine(tmp_path):
    code = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
import workbench as wb
replay = wb.replay(wb.sample("week"), wb.Gate())
replay.report("report.html"), replay._repr_html_(), replay.score()._repr_html_()
assert not {"altair", "vl_convert"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert "Terms" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_it_opens_with_the_labelled_failures_that_the_diagnosis_misses(report):
    rows = [{"tool": "pay", "output": {"result": "referred"}, "label": label} for label in ("declined", "ok")]
    opening = words(report(wb.replay(rows, {"gate": wb.Gate()})).split("<h2>")[1])
    assert "gate ends 1 run in a turn that has a result labelled with a fault" in opening
