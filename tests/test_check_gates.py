"""A sound gate passes, whatever its settings, and one with a check turned off does not."""

import pytest
from check_callbacks import failing
from pydantic import BaseModel

import workbench as wb


class Paid(BaseModel):
    number: str
    total: float


CHARGED = {"status": "succeeded", "receipt": ..., "failure_code": None}
GATES = {
    "plain": wb.Gate(),
    "strict": wb.Gate(tools=["refund"], once=["refund"], on_secret="reject"),
    "once by key": wb.Gate(once={"book": wb.Once(key=["guest"])}, store="memory"),
    "everything": wb.Gate(
        tools=["charge_card"],
        expect={"charge_card": [CHARGED]},
        rules=[wb.When("call.arguments.amount", above=500, reason="needs_review")],
        reply="Paid {amount:.2f} {currency}. Please keep your receipt {receipt}.",
    ),
    "nested patterns": wb.Gate(tools=["t"], expect={"t": [{"rows": [{"id": "A-*", "n": float}], "tags": list}]}),
    "a list": wb.Gate(tools=["t"], expect={"t": [list]}),
    "expected prose": wb.Gate(tools=["ship"], expect={"ship": ["Parcel * has left *"]}),
    "prose": wb.Gate(tools=[], text_tools=["help"]),
    "conditions": wb.Gate(
        rules=[wb.When("state", not_one_of=["paid"]), wb.When("card.last4", missing=True), wb.When("n", below=3)]
    ),
    "a reply from lists": wb.Gate(reply="{items[*].sku}, {legs[1].to} for {call.arguments.guest}"),
    "a fixed reply": wb.Gate(reply="Done."),
    "a function": wb.Gate(reply=lambda result, call: f"{call.tool}: {result['receipt']}"),
    "a typed reply": wb.Gate(output_type=Paid, reply=lambda result: {"number": result["receipt"], "total": 1}),
    "a type and a pattern": wb.Gate(output_type=Paid, expect={"pay": [{"number": "P-*"}]}),
}


@pytest.mark.parametrize("name", GATES)
def test_a_sound_gate_passes_without_a_capture(name):
    checklist = wb.check(GATES[name])
    assert checklist.ok, checklist


def test_a_gate_gets_the_recorded_arguments():
    output = '{"status": "succeeded", "receipt": "R-1", "amount": 20, "currency": "EUR"}'
    checklist = wb.check(GATES["everything"], [{"tool": "charge_card", "arguments": {"amount": 20}, "output": output}])
    assert checklist.ok, checklist
    assert "Paid 20.00 EUR" in checklist.cases.came_out[0]


def test_a_gates_store_and_log_are_left_alone(tmp_path):
    assert wb.check(wb.Gate(once=["charge_card"], store=tmp_path / "calls.db", audit=tmp_path / "audit.jsonl")).ok
    assert not list(tmp_path.iterdir())


def test_a_drafted_gate_passes_on_its_capture():
    week = wb.sample("week")
    checklist = wb.check(wb.suggest(week), week)
    assert checklist.ok, checklist


@pytest.mark.parametrize("check", ["tool_failed", "invalid_json", "duplicate", "sensitive"])
def test_a_check_that_is_turned_off_is_missed(check):
    assert check in failing(wb.check(wb.Gate(skip=[check]), only=check))


def test_a_gate_that_accepts_nothing_fails():
    assert failing(wb.check(wb.Gate(rules=[lambda result: "never"]))) == {"sound"}
