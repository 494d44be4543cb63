"""Ways in which a call could be made twice, refused wrongly, or taken for another customer's."""

import asyncio
import json

import pytest
from agents import (
    Agent,
    RunConfig,
    RunState,
    StopAtTools,
    ToolGuardrailFunctionOutput,
    function_tool,
    tool_input_guardrail,
    tool_namespace,
    tool_output_guardrail,
)
from agents.testing import ScriptedModel, assistant_message, function_call
from helpers import decided, finish, returning, run, token
from pydantic import BaseModel, Field
from test_live import CHARGE, Desk

import workbench as wb


def saying(*turns):
    return ScriptedModel([*turns, [assistant_message("MODEL")]])


def charge(call_id, **options):
    return function_call("charge", {"order": 1}, call_id=call_id, **options)


async def approved(agent, paused, **options):
    state = await RunState.from_json(agent, paused.to_state().to_json())
    state.approve(state.get_interruptions()[0])
    return await finish(agent, state, **options)


def test_paused_runs_that_share_call_ids_get_their_own_results():
    @function_tool
    def balance(user: str):
        return json.dumps({"user": user})

    async def both():
        gate, agents, options = wb.Gate(), {}, {"run_config": RunConfig(tracing_disabled=True)}
        for user in ("a", "b"):
            model = saying(
                [function_call("balance", {"user": user}, call_id="0"), function_call("ask", {}, call_id="1")]
            )
            agents[user] = gate.attach(
                Agent("x", tools=[balance, returning("ask", "1", needs_approval=True)], model=model)
            )
        paused = {user: await finish(agent, **options) for user, agent in agents.items()}
        return [(await approved(agents[user], paused[user], **options)).final_output for user in agents]

    assert asyncio.run(both()) == ['{"user": "a"}', '{"user": "b"}']


def test_a_state_that_is_resumed_twice_charges_once(tmp_path):
    desk = Desk(tmp_path, tool={"needs_approval": True})
    agent = desk.agent.clone(model=ScriptedModel([[charge("twice")], *[[assistant_message("MODEL")]] * 2]))

    async def double_click():
        paused = await finish(agent)
        await asyncio.gather(approved(agent, paused), approved(agent, paused))
        await approved(agent, paused)

    asyncio.run(double_click())
    assert desk.charges == [1]


def test_an_agent_used_twice_as_a_tool_charges_once_though_its_ids_repeat(tmp_path):
    desk = Desk(tmp_path)
    inner = desk.agent.clone(model=saying([charge("0")], [charge("0")]))
    run(Agent("outer", tools=[inner.as_tool("pay", "")]), [("pay", {"input": "a"})], [("pay", {"input": "b"})])
    assert desk.charges == [1]


def test_a_guardrails_refusal_may_be_retried_but_its_replacement_of_a_result_may_not(tmp_path):
    answers = [ToolGuardrailFunctionOutput.allow(), ToolGuardrailFunctionOutput.reject_content("Verify first.")]
    before = tool_input_guardrail(lambda data: answers.pop() if answers else ToolGuardrailFunctionOutput.allow())
    after = tool_output_guardrail(lambda data: ToolGuardrailFunctionOutput.reject_content("Error: withheld"))
    desk = Desk(tmp_path, tool={"tool_input_guardrails": [before], "tool_output_guardrails": [after]})
    desk.run(CHARGE, CHARGE, CHARGE)
    assert (desk.charges, desk.reasons()) == ([1], ["tool_failed", "tool_failed", "duplicate"])


@pytest.mark.parametrize("once", ["charge", "billing.charge"])
def test_tools_of_one_name_in_two_namespaces_are_two_tools(tmp_path, once):
    desk = Desk(tmp_path, once=[once], tools=[])
    tools = [t for n in ("billing", "ship") for t in tool_namespace(name=n, description=n, tools=desk.plain.tools[:1])]
    model = saying(*([charge(str(n), namespace=name)] for n, name in enumerate(["ship", "billing", "billing"])))
    asyncio.run(finish(desk.gate.attach(desk.plain.clone(tools=tools, model=model)), hooks=desk.recorder))
    assert desk.charges == [1, 1]
    stops = decided(desk.recorder.path, StopAtTools(stop_at_tool_names=["billing.charge"]))
    assert [outcome for outcome, _ in stops] == ["passed", "accepted", "accepted"]


@pytest.mark.parametrize("stored", ["items", "state", "chained"])
def test_the_sdks_own_records_keep_two_namespaces_apart(tmp_path, stored):
    desk = Desk(tmp_path)
    tools = [t for n in ("billing", "ship") for t in tool_namespace(name=n, description=n, tools=desk.plain.tools[:1])]
    model = saying(*([charge(name, namespace=name)] for name in ["ship", "billing"]))
    result = asyncio.run(finish(desk.plain.clone(tools=tools, model=model)))
    items = result.to_input_list()
    source = {
        "items": items,
        "state": result.to_state().to_json(),
        "chained": [{"messages": items[:2]}, {"messages": items[2:4]}, {"messages": items[4:]}],
    }[stored]
    assert list(wb.load(source).results.diagnosis) == ["ok", "ok"]
    stops = decided(source, StopAtTools(stop_at_tool_names=["billing.charge"]))
    assert [outcome for outcome, _ in stops] == ["passed", "accepted"]


def test_a_saved_namespace_is_masked_like_any_other_name(tmp_path):
    call = {"type": "function_call", "call_id": "1", "name": "t", "arguments": "{}", "namespace": f"token={token()}"}
    capture = wb.load([call, {"type": "function_call_output", "call_id": "1", "output": "{}"}])
    assert '"token=[REDACTED]"' in capture.save(tmp_path / "saved.jsonl").read_text()


def test_a_conversation_that_is_no_id_is_refused_before_any_tool_runs(tmp_path):
    desk = Desk(tmp_path, conversation=lambda ctx: ctx.context)
    with pytest.raises(TypeError, match="Return an id"):
        desk.run(CHARGE, context={"user": 1})
    assert desk.charges == []


def test_a_field_that_json_leaves_out_does_not_reach_the_history():
    class Login(BaseModel):
        api_key: str = Field(exclude=True)

    result = run(wb.Gate().attach(Agent("a", tools=[returning("t", [Login(api_key=token())])])), [("t", {})])
    assert token() not in str(result.to_input_list())
