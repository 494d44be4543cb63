import pytest
from agents import Agent, AgentHooks, WebSearchTool, handoff
from desk import ledger_server
from helpers import returning

import workbench as wb

AGENT = Agent("desk", tools=[returning("charge", "{}")])
GATED = wb.Gate(tools=["charge"]).attach(AGENT)
HOLDING = wb.Gate(once=["entry"], store="memory").attach(Agent("ledger"))
REFUNDS = Agent("refunds", tools=[returning("refund", "{}")])
SHARED = wb.Gate(tools=["charge", "refund"])
INNER = Agent("inner", tool_use_behavior="stop_on_first_tool")


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        (AGENT, []),
        (GATED, []),
        (wb.Gate().attach(AGENT, shadow=True), []),
        (AGENT.clone(tool_use_behavior={"stop_at_tools": ["charge"]}), ["misspelt_key"]),
        (AGENT.clone(tool_use_behavior={"stop_at_tool_names": "charge"}), ["string_for_list"]),
        (AGENT.clone(tool_use_behavior={"stop_at_tool_names": ["chrage"]}), ["unknown_tool"]),
        (wb.Gate(once=["chrage"], store="memory").attach(AGENT), ["unknown_tool"]),
        (AGENT.clone(tool_use_behavior="stop_on_first_tool", output_type=int), ["output_type_not_enforced"]),
        (AGENT.clone(handoffs=[INNER]), ["inner_agent_finalises"]),
        (AGENT.clone(handoffs=[Agent("between", handoffs=[handoff(INNER)])]), ["inner_agent_finalises"]),
        (AGENT.clone(tools=[INNER.as_tool("ask", "")]), ["inner_agent_finalises"]),
        (AGENT.clone(tool_use_behavior=wb.Gate()), ["gate_not_attached"]),
        (GATED.clone(handoffs=[Agent("support", handoffs=[AGENT])]), ["gate_not_attached"]),
        (GATED.clone(tools=[*GATED.tools, returning("late", ""), WebSearchTool()]), ["unguarded_tool"]),
        (HOLDING.clone(mcp_servers=[ledger_server(max_retry_attempts=1)]), ["unguarded_tool"]),
        (GATED.clone(hooks=AgentHooks()), ["gate_not_attached"]),
        (Agent("triage", handoffs=[GATED]), []),
        (Agent("triage", handoffs=[AGENT]), ["gate_not_attached"]),
        (wb.Gate().attach(Agent("triage", handoffs=[handoff(AGENT)])), ["gate_not_attached"]),
        (wb.Gate(once=["refund"], store="memory").attach(Agent("triage", handoffs=[handoff(REFUNDS)])), []),
        (GATED.clone(handoffs=[REFUNDS]), ["unguarded_agent"]),
        (SHARED.attach(Agent("desk", tools=AGENT.tools, handoffs=[SHARED.attach(REFUNDS.clone())])), []),
        (SHARED.attach(AGENT.clone(handoffs=[SHARED.attach(REFUNDS, shadow=True)]), shadow=True), []),
        (SHARED.attach(AGENT.clone(handoffs=[Agent("other", tools=REFUNDS.tools)])), ["unknown_tool"]),
        (GATED.clone(tools=[*GATED.tools, REFUNDS.as_tool("ask", "")]), ["unguarded_agent"]),
        (wb.Gate(once={"charge": wb.Once(reset_by="cancle")}).attach(AGENT, shadow=True), ["unknown_tool"]),
    ],
)
def test_each_misconfiguration_is_reported(agent, expected):
    assert list(wb.lint(agent).problem) == expected


def test_a_cycle_of_handoffs_ends():
    agent = AGENT.clone(handoffs=[])
    agent.handoffs.append(Agent("support", handoffs=[agent]))
    assert wb.lint(agent).empty


def test_the_stop_mode_is_held_to_what_the_user_expects():
    assert wb.lint(GATED, expect="gate").empty
    assert wb.lint(GATED, expect=wb.Gate(tools=["charge"])).empty
    assert list(wb.lint(AGENT, expect="stop_on_first_tool").problem) == ["unexpected_mode"]


def test_a_route_keeps_the_case_of_its_agent():
    table = wb.lint(GATED.clone(handoffs=[Agent("EU Support", handoffs=[AGENT])]))
    assert "from EU Support" in table.detail[0]
