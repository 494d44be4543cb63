"""A shadowed run equals the plain run."""

import asyncio
import json
import re

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    Runner,
    RunState,
    SQLiteSession,
    ToolGuardrailFunctionOutput,
    handoff,
    output_guardrail,
    tool_input_guardrail,
)
from agents.testing import function_call
from desk import CHARGE, Desk, both_ways, ledger_server, resumed, saying
from helpers import finish, returning, run, scripted, take_last, token

import workbench as wb

BEHAVIORS = ["run_llm_again", "stop_on_first_tool", {"stop_at_tool_names": ["charge"]}, take_last]
polite = output_guardrail(lambda ctx, agent, output: GuardrailFunctionOutput(None, False))
refusing = tool_input_guardrail(lambda data: ToolGuardrailFunctionOutput.reject_content("No."), name="refusing")


class Billing(Agent):
    def __init__(self, options):
        super().__init__("billing", **options)


def calls(*names):
    return [function_call(name.partition(" ")[0], {"key": "k", "input": "i"}, call_id=name) for name in names]


def build(kind, behavior, server):
    """An agent that makes the same call twice, and meets `kind` on the way."""
    charge = returning("charge", {"password": token()}, needs_approval=kind in ("approved", "rejected"))
    options = {"tools": [charge], "tool_use_behavior": behavior, "output_guardrails": [polite]}
    turn = ["charge 1"]
    if kind == "mcp":
        options |= {
            "mcp_servers": [server],
            "mcp_config": {"tool_needs_approval": lambda ctx, one, tool: one is server},
        }
        turn.append("entry")
    elif kind == "handoff":
        options["handoffs"] = [handoff(Agent("support", model=saying()), tool_name_override="leave")]
        turn.append("leave")
    elif kind != "subclass":
        options["tools"].append(
            {
                "guardrail": returning("other", "", tool_input_guardrails=[refusing]),
                "exception": returning("other", OSError()),
                "agent": Agent("inner", model=saying()).as_tool("other", ""),
            }.get(kind, returning("other", {"n": 1}, custom_data_extractor=lambda data: {"own": 1}))
        )
        turn.append("other")
    options["model"] = saying(calls(*turn), calls("charge 2"))
    return Billing(options) if kind == "subclass" else Agent("billing", **options)


async def everything(agent, kind, streamed):
    """All that a caller can see of a run, through any pauses."""
    seen, given, session = [], "go", SQLiteSession("s")
    while True:
        if streamed:
            result = Runner.run_streamed(agent, given, session=session)
            seen.append([(event.type, getattr(event, "name", None)) async for event in result.stream_events()])
        else:
            result = await Runner.run(agent, given, session=session)
        stored = result.to_state().to_json() | {"trace": None}
        seen += [result.final_output, result.to_input_list(), await session.get_items(), result.last_agent.name]
        seen.append(re.sub(r"[0-9a-f]{32}", "", json.dumps(stored, sort_keys=True)))
        if not result.interruptions:
            return seen
        given = await RunState.from_json(agent, result.to_state().to_json())
        for waiting in given.get_interruptions():
            (given.reject if kind == "rejected" else given.approve)(waiting)


@pytest.mark.parametrize(
    "kind", ["approved", "rejected", "mcp", "guardrail", "exception", "agent", "handoff", "subclass", "extractor"]
)
def test_a_shadowed_run_equals_the_plain_run(tmp_path, caplog, kind):
    async def compare(server):
        for behavior in BEHAVIORS:
            for streamed in (False, True):
                gate = wb.Gate(once=["charge"], store=tmp_path / "once.db")
                plain = await everything(build(kind, behavior, server), kind, streamed)
                assert plain == await everything(
                    gate.attach(build(kind, behavior, server), shadow=True), kind, streamed
                )
                assert gate.shadow_keeper.rows or kind == "rejected"

    async def with_server():
        async with ledger_server() as server:
            await compare(server)

    asyncio.run(with_server() if kind == "mcp" else compare(None))
    assert not list(tmp_path.iterdir())
    assert not [line for line in caplog.records if line.name == "workbench"]


def test_a_run_that_was_paused_before_shadow_mode_ends_in_it(tmp_path):
    desk, session = Desk(tmp_path, tool={"needs_approval": True}), SQLiteSession("s")
    plain = desk.plain.clone(model=scripted(CHARGE), output_guardrails=[polite])

    async def switched():
        return await resumed(
            desk.gate.attach(plain, shadow=True), await finish(plain, session=session), session=session
        )

    assert asyncio.run(switched()).final_output == "MODEL"
    assert list(wb.read_audit(desk.gate).decisions.reason) == ["ok"]


@both_ways
@pytest.mark.parametrize("behavior", BEHAVIORS)
def test_a_row_says_what_the_gate_and_the_agents_own_setting_decided(tmp_path, streamed, behavior):
    desk = Desk(tmp_path, {"ok": False}, audit=None)
    run(desk.gate.attach(desk.plain.clone(tool_use_behavior=behavior), shadow=True), CHARGE, CHARGE, streamed=streamed)
    rows = wb.read_audit(desk.gate).decisions[["candidate", "reason", "agent_finalised"]].to_numpy().tolist()
    if behavior == "run_llm_again":
        assert rows == [["gate (shadow)", "tool_failed", False], ["gate (shadow)", "duplicate", False]]
    else:
        assert rows == [["gate (shadow)", "tool_failed", True]]


def test_an_error_in_a_rule_is_audited_and_does_not_reach_the_run(tmp_path):
    desk = Desk(tmp_path, rules=[lambda result: 1 / 0])
    assert run(desk.gate.attach(desk.plain, shadow=True), CHARGE).final_output == "MODEL"
    assert list(wb.read_audit(desk.gate).decisions.reason) == ["RuleError"]
