"""`replay.unused`: the settings that a capture gave nothing to do."""

from agents import Agent
from helpers import capture_of, token

import workbench as wb


def unused(gate, *outputs, **options):
    table = wb.replay(capture_of(*outputs), gate, **options).unused
    return dict(zip(table.setting, table.problem, strict=True))


def never(result):
    return None


def test_each_idle_setting_is_named():
    gate = wb.Gate(
        tools=["tool", "tol"],
        expect={"tool": [{"n": ...}, {"m": 1}]},
        rules=[wb.When("n", above=5), wb.When("curency", not_one_of=["USD"]), never],
        reply="{items[*].skew} {call.arguments.n} {call.context.teir}",
    )
    assert unused(gate, {"n": 1, "items": [{"sku": 1}]}, context={"tier": 1}) == {
        "tools": "no result is of this tool",
        '{"m": 1}': "the pattern never matched",
        'When("n", above=5)': "the rule never matched",
        "never": "the rule never matched",
        '"curency"': "no result has this field",
        '"items[*].skew"': "no result has this field",
        '"call.context.teir"': "no result has this field",
    }


def test_a_rule_that_matched_behind_another_is_in_use():
    gate = wb.Gate(rules=[lambda result: "first", wb.When("n", equals=None), wb.When("call.context.a", equals=1)])
    assert unused(gate, {"n": 1}, {"n": None}, context={"a": 1}) == {}


def test_one_lambda_does_not_stand_for_another():
    gate = wb.Gate(rules=[lambda result: None, lambda result: "always"])
    assert list(unused(gate, {"n": 1})) == ["lambda result: None"]


def test_one_tools_function_does_not_stand_for_another_tools():
    capture = wb.load([{"tool": "a", "output": "{}"}, {"tool": "b", "output": "{}"}])
    gate = wb.Gate(rules={"a": [lambda result: "always"], "b": [lambda result: None]})
    assert wb.replay(capture, gate).unused.tool.tolist() == ["b"]


def test_a_list_of_rules_is_in_use_if_any_tool_needs_it():
    capture = wb.load([{"tool": "a", "output": "{}"}, {"tool": "b", "output": '{"n": 1}'}])
    assert wb.replay(capture, wb.Gate(rules=[wb.When("n", equals=1)])).unused.empty


def test_no_secret_is_shown():
    [setting] = unused(wb.Gate(expect={"tool": [{"password": token(), "n": 2}]}), {"password": token(), "n": 1})
    assert setting == '{"password": "[REDACTED]", "n": 2}'


def test_the_gates_of_an_agent_and_its_handoffs_are_looked_at():
    billing = Agent("billing", tool_use_behavior=wb.Gate(reply="{amonut}"))
    desk = Agent("desk", handoffs=[billing], tool_use_behavior=wb.Gate(tools=["tol"]))
    assert list(unused(desk, {"amount": 1})) == ["tools", '"amonut"']
