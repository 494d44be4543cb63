"""An audit log against a recording that no Recorder made."""

from pathlib import Path

import pytest

import workbench as wb

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("has_ids", [True, False])
def test_turns_are_paired_by_call_id_or_else_by_hash(has_ids):
    audit, capture = wb.read_audit(STORED / "audit.jsonl"), wb.load(STORED / "capture.jsonl")
    rows = [
        {"tool": row.tool, "output": capture.raw(row.Index), "call_id": row.call_id if has_ids else None}
        for row in capture.results.itertuples()
    ]
    assert audit.reconcile(rows).empty
    assert audit.reconcile(rows[1:]).only_in.tolist() == ["audit"]
    assert audit.reconcile([*rows, rows[1] | {"conversation": "another"}]).only_in.tolist() == ["recording"]
