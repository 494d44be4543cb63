"""`workbench replay --baseline` and `--fail-on-findings` in CI."""

import json
import sys
from pathlib import Path

import pytest
from helpers import token

from workbench.cli import main

COMMAND = ["replay", "c.jsonl", "--candidate", "app.py:gate", "--baseline", "base.jsonl"]
HELD = "rules=[wb.When('status', equals='held', reason='held')]"


def write_app(options):
    Path("app.py").write_text(f"import workbench as wb\ngate = wb.Gate({options})\n")


def write_capture(*statuses, tail=""):
    rows = [{"tool": "charge", "output": {"status": status, "api_key": token()}} for status in statuses]
    Path("c.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows) + tail)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write_app(HELD)
    write_capture("paid", "held")
    assert main([*COMMAND, "--update"]) == 0
    capsys.readouterr()


def test_the_same_decisions_pass_and_the_file_holds_no_output():
    assert main(COMMAND) == 0
    assert "paid" not in Path("base.jsonl").read_text()


def test_a_deleted_rule_fails_and_the_changed_turn_is_printed(capsys):
    write_app("")
    assert main(COMMAND) == 1
    printed = capsys.readouterr().out
    assert "charge call_1: rejected (held) -> redacted (sensitive)" in printed
    assert token() not in printed


def test_another_final_output_fails(capsys):
    write_capture("sent", "held")
    assert main(COMMAND) == 1
    assert 'the caller now gets: {"status":"sent"' in capsys.readouterr().out


@pytest.mark.parametrize(
    ("statuses", "column", "expected"),
    [(["paid"], "now", "not replayed"), (["paid", "held", "new"], "before", "not in the baseline")],
)
def test_a_turn_that_only_one_side_has_fails(capsys, statuses, column, expected):
    write_capture(*statuses)
    assert main([*COMMAND, "--json"]) == 1
    assert [change[column] for change in json.loads(capsys.readouterr().out)["changes"]] == [expected]


@pytest.mark.parametrize("command", [COMMAND, [*COMMAND[:4], "--fail-on-findings"]])
def test_a_record_that_could_not_be_read_fails(capsys, command):
    write_capture("paid", "held", tail='{"tool": \n')
    assert main(command) == 1
    assert "could not be read" in capsys.readouterr().err


def test_a_missing_or_damaged_baseline_names_the_remedy(capsys):
    Path("base.jsonl").write_text(Path("base.jsonl").read_text() + "<<<<<<< ours\n")
    assert main(COMMAND) == main([*COMMAND[:-1], "other.jsonl"]) == 2
    damaged, missing = capsys.readouterr().err.splitlines()
    assert "line 9" in damaged
    assert "--update" in missing
