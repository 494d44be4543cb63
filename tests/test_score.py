"""Candidates against labels."""

import pytest
from helpers import capture_of, take_last

import workbench as wb


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def replay():
    rows = [("1", "ok"), ("2", "Tool_Failed"), ("Error: x", "tool_failed"), ("words", "ok"), ("3", None)]
    capture = wb.load([{"tool": "t", "output": output, "label": label} for output, label in rows])
    return wb.replay(capture, {"naive": take_last, "gate": wb.Gate()})


def test_scores_count_wrong_accepts_and_wrong_rejects(replay):
    score = replay.score()
    assert score.summary.to_numpy().tolist() == [["naive", 4, 2, 0], ["gate", 4, 1, 1]]
    failed = score.by_reason.query("candidate == 'gate' and reason == 'tool_failed'").iloc[0]
    assert (failed.precision, failed.recall) == (1, 0.5)
    assert "the label says" in score.chart()._repr_mimebundle_()[0]["image/svg+xml"]


def test_each_mistake_leads_to_its_decision_and_its_result(replay):
    mistakes = replay.score().mistakes.query("candidate == 'gate'")
    assert mistakes.mistake.tolist() == ["wrong accept", "wrong reject"]
    assert replay.capture.results.output[mistakes.result].tolist() == ["2", "words"]
    decisions = replay.decisions.loc[mistakes.decision]
    assert decisions[["candidate", "outcome"]].to_numpy().tolist() == [["gate", "accepted"], ["gate", "rejected"]]


def test_a_users_own_code_on_a_kind_is_scored_like_any_other():
    capture = capture_of({"status": "paid"}, {"status": "held"}, {"status": "held"})
    careful = wb.Gate(rules=[wb.When("status", equals="held", reason="On_Hold")])
    replay = wb.replay(capture, {"careful": careful, "naive": take_last})
    replay.labels.set_kind(capture.kinds.kind_id[0], "On_Hold")
    score = replay.score()
    assert score.summary.to_numpy().tolist() == [["careful", 2, 0, 0], ["naive", 2, 2, 0]]
    assert score.by_reason.query("reason == 'on_hold'").recall.tolist() == [1, 0]


def test_a_turn_takes_the_label_of_its_failed_result():
    rows = [("a", "tool_failed"), ("b", "ok")]
    capture = wb.load([{"run": "r", "turn": 0, "tool": tool, "output": tool, "label": label} for tool, label in rows])
    assert wb.replay(capture, take_last).score().mistakes.label.tolist() == ["tool_failed"]


def test_without_labels_nothing_is_scored():
    score = wb.replay(capture_of("1"), take_last).score()
    assert (score.summary.labelled.tolist(), score.mistakes.empty) == ([0], True)


def test_the_ok_of_a_kind_does_not_make_it_wrong_to_reject_a_repeat():
    capture = wb.load([{"tool": "refund", "arguments": {"order": 1}, "output": {"id": n}} for n in (1, 2)])
    replay = wb.replay(capture, wb.Gate())
    replay.labels.set_kind(0, "ok")
    assert replay.score().summary.to_numpy().tolist() == [["gate", 1, 0, 0]]


def test_the_warning_names_the_tools_and_labels_of_the_faults_that_end_runs(replay):
    assert replay.warnings[0].endswith("labelled with a fault: 2 on t (tool_failed).")
