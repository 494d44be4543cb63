"""Two `once` calls are the same when the tool gets the same arguments."""

from decimal import Decimal

import pytest
from agents import Agent, FunctionTool, function_tool
from helpers import decided, returning, run
from pydantic import BaseModel

import workbench as wb


class Payment(BaseModel):
    order: str
    amount: Decimal = Decimal(5)
    capture: bool = True
    memo: str = ""


def charges_after(tmp_path, once, *turns):
    """How many charges run under the gate. The replay of an ungated run must stop as many."""
    charges = []

    @function_tool(strict_mode=False)
    def charge(payment: Payment, tip: float | None = None):
        charges.append(payment)
        return {"receipt": len(charges)}

    agent = Agent("a", tools=[charge, returning("refund", {"ok": True})])
    gate = wb.Gate(tools=[], once={"charge": once}, store="memory")
    run(agent, *turns, hooks=wb.Recorder(tmp_path / "capture.jsonl"))
    made = len(charges)
    charges.clear()
    run(gate.attach(agent), *turns)
    replayed = decided(tmp_path / "capture.jsonl", wb.Gate(tools=["charge"], once={"charge": once}))
    assert [reason for _, reason in replayed].count("duplicate") == made - len(charges)
    return len(charges)


def pay(order="1.1", tip=2.5, **fields):
    return [("charge", {"payment": {"order": order, **fields}, "tip": tip})]


@pytest.mark.parametrize(
    ("second", "charges"),
    [
        (pay(tip="2.50"), 1),
        (pay(amount="5.00"), 1),
        (pay(capture="true"), 1),
        (pay(capture=1), 1),
        (pay(attempt=2), 1),
        (pay(amount="5.01"), 2),
        (pay(order="1.10"), 2),
    ],
)
def test_a_spelling_that_the_tool_takes_alike_is_the_same_call(tmp_path, second, charges):
    assert charges_after(tmp_path, wb.Once(), pay(), second) == charges


@pytest.mark.parametrize(("second", "charges"), [(pay(memo="again"), 1), (pay(order="2"), 2)])
def test_a_key_may_name_a_field_of_an_argument(tmp_path, second, charges):
    assert charges_after(tmp_path, wb.Once(key=["payment.order"]), pay(), second) == charges


def test_a_key_that_names_no_field_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not an argument of charge"):
        charges_after(tmp_path, wb.Once(key=["paymnet.order"]), pay())


@pytest.mark.parametrize(("order", "charges"), [("1.1", 2), ("2", 1)])
def test_a_reset_finds_the_order_inside_an_argument(tmp_path, order, charges):
    turns = pay(), [("refund", {"order": order})], pay()
    assert charges_after(tmp_path, wb.Once(reset_by=["refund"]), *turns) == charges


@pytest.mark.parametrize(("more", "charges"), [({}, 1), ({"additionalProperties": True}, 2)])
def test_an_undeclared_argument_counts_only_where_the_schema_allows_it(more, charges):
    made = []

    async def charge(ctx, arguments):
        made.append(arguments)
        return "{}"

    schema = {"type": "object", "properties": {"order": {"type": "string"}}, **more}
    tool = FunctionTool("charge", "", schema, charge, strict_json_schema=False)
    agent = wb.Gate(tools=[], once=[tool], store="memory").attach(Agent("a", tools=[tool]))
    run(agent, [("charge", {"order": "A"})], [("charge", {"order": "A", "attempt": 2})])
    assert len(made) == charges
