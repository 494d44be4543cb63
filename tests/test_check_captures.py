"""Faults are planted in the user's own results, in their own form."""

import dataclasses
import datetime
import json
import re

import pytest
from agents import ToolOutputText
from agents import ToolsToFinalOutputResult as Final
from check_callbacks import NO, RAISED, failing, once
from pydantic import BaseModel

import workbench as wb


def refunds(count=30):
    documents = [{"errcode": 0, "refund": f"F-{n}", "state": "settled" if n % 5 else "pending"} for n in range(count)]
    records = [{"tool": "refund", "output": json.dumps(document, separators=(",", ":"))} for document in documents]
    return wb.load([*records, {"tool": "search", "output": "Refunds take a week."}])


def specialist(failed=lambda document: document["errcode"] != 0):
    """It knows one tool, one shape and one contract, and refuses whatever is not to the letter."""
    seen = set()

    def callback(ctx, results):
        try:
            documents = [json.loads(result.output) for result in results if result.tool.name == "refund"]
            if not documents or any(d.keys() != {"errcode", "refund", "state"} or failed(d) for d in documents):
                return NO
        except (ValueError, TypeError, AttributeError):
            return NO
        if documents[0]["state"] != "settled" or not re.fullmatch(r"F-\d+", documents[0]["refund"]):
            return NO
        return once(Final(True, results[0].output), seen)

    return callback


def test_a_specialist_is_judged_on_its_own_results():
    assert "pass a capture" in wb.check(specialist()).results.detail[0]
    checklist = wb.check(specialist(), refunds())
    assert checklist.ok, checklist
    assert checklist.untested == ["business_words"]
    assert "3 recorded results of refund. It accepted no sampled result of search." in checklist.scope


def test_a_specialist_is_failed_in_its_own_contract():
    checklist = wb.check(specialist(failed=lambda document: False), refunds())
    assert "tool_failed" in failing(checklist)
    assert re.search(r'{"errcode":[1-9]\d+,"refund":"F-', checklist.results.set_index("check").smallest["tool_failed"])


class Paid(BaseModel):
    ok: bool
    receipt: str
    card: dict


@dataclasses.dataclass
class Shipped:
    success: bool
    parcel: str


DOCUMENT = {"status": "success", "error": None, "rows": [{"id": 7, "name": "茶杯"}]}
BLOCK = {"type": "text", "text": json.dumps(DOCUMENT)}
SHAPES = {
    "dict": DOCUMENT | {"on": datetime.date(2026, 1, 2)},
    "list": DOCUMENT["rows"],
    "pydantic": Paid(ok=True, receipt="R-1", card={"brand": "visa"}),
    "dataclass": Shipped(True, "P-1"),
    "bytes": json.dumps(DOCUMENT).encode(),
    "JSON in JSON": json.dumps(json.dumps(DOCUMENT)),
    "repr": repr(DOCUMENT),
    "block": BLOCK,
    "blocks": [BLOCK, {"type": "text", "text": '{"page": 1}'}],
    "whole MCP result": json.dumps({"content": [BLOCK], "isError": False}),
    "the SDK's text": ToolOutputText(text=json.dumps(DOCUMENT)),
    "prose": "Parcel P-1 left Hangzhou at noon.",
    "prose in a block": {"type": "text", "text": "Parcel P-1 left Hangzhou at noon."},
    "number": 42,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_faults_are_planted_in_every_shape(shape):
    capture = wb.load([{"tool": "t", "output": SHAPES[shape]}])
    checklist = wb.check(wb.Gate(text_tools=["t"] if "prose" in shape else []), capture)
    assert checklist.ok, checklist
    leaks = set() if shape == "number" else {"sensitive"}
    assert {"tool_failed", "invalid_json", "duplicate", *leaks} <= failing(wb.check("stop_on_first_tool", capture))


def test_planting_is_seeded_and_leaves_the_capture_alone():
    week = wb.sample("week").query("tool == 'issue_refund'")
    before = [result.value() for result in week.items]
    first, again, other = (wb.check(wb.Gate(), week, seed=seed) for seed in (1, 1, 2))
    assert first.ok
    assert first.cases.equals(again.cases)
    assert not first.cases.equals(other.cases)
    assert [result.value() for result in week.items] == before


def test_the_work_does_not_grow_with_the_capture():
    small, large = (len(wb.check(specialist(), refunds(count)).cases) for count in (100, 3000))
    assert large < 1.2 * small


def test_the_work_does_not_grow_with_the_tools():
    capture = [{"tool": f"tool_{n}", "output": f"{n}"} for n in range(300)]
    checklist = wb.check(wb.Gate(), capture, only="tool_failed")
    assert checklist.cases.tool.nunique() == 24
    assert "It accepts 276 more tools" in checklist.scope


def test_the_one_tool_that_is_accepted_is_found_among_many():
    capture = [{"tool": f"tool_{n}", "output": f"{n}"} for n in range(300)]
    assert set(wb.check(wb.Gate(tools=["tool_217"]), capture).cases.tool) == {"tool_217", ""}


def test_a_capture_needs_a_sound_result():
    with pytest.raises(ValueError, match="no sound result"):
        wb.check(wb.Gate(), [{"tool": "t", "output": RAISED}])


def test_words_are_planted_in_one_of_several_equal_texts():
    capture = [{"tool": "t", "output": '{"status": "shipped", "last": "shipped", "next": "shipped"}'}]
    planted = wb.check(wb.Gate(), capture, only="business_words").cases.went_in
    assert planted.str.count("failed payments").max() == 1
