import inspect
import json
import traceback
from decimal import Decimal

import pytest
from agents import Agent, AgentOutputSchema, function_tool
from helpers import capture_of, decided, returning, run, token, turn_of
from pydantic import BaseModel, Field

import workbench as wb


class Receipt(BaseModel):
    cents: int
    link: str = Field("", pattern=r"^[^\[]*$")


def final(output, gate, **agent):
    return run(gate.attach(Agent("a", tools=[returning("t", output)], **agent)), [("t", {})]).final_output


@pytest.mark.parametrize(
    ("gate", "outputs", "expected"),
    [
        (wb.Gate(), {"a": "{}", "b": "Error: x"}, ("rejected", "tool_failed")),
        (wb.Gate(tools=["a"]), {"a": "{}", "b": '{"cut'}, ("rejected", "invalid_json")),
        (wb.Gate(tools=["a"]), {"b": "Error: x"}, ("passed", "passed")),
        (wb.Gate(), {"a": "words"}, ("rejected", "invalid_json")),
        (wb.Gate(), {"a": "words", "b": "{}"}, ("accepted", "ok")),
        (wb.Gate(tools=[], text_tools=["a"]), {"a": "words"}, ("accepted", "ok")),
        (wb.Gate(text_tools=["a"]), {"a": "Error: x"}, ("rejected", "tool_failed")),
        (wb.Gate(skip=["tool_failed"]), {"a": {"ok": False}}, ("accepted", "ok")),
        (wb.Gate(output_type=Receipt), {"a": {"cents": "many"}}, ("rejected", "schema_mismatch")),
        (wb.Gate(), {"a": {"password": token()}}, ("redacted", "sensitive")),
        (wb.Gate(on_secret="reject"), {"a": {"password": token()}}, ("rejected", "sensitive")),
        (wb.Gate(output_type=Receipt), {"a": {"cents": 1, "link": f"Bearer {token()}"}}, ("rejected", "sensitive")),
        (wb.Gate(secrets=wb.Secrets(allow={"a": ["password"]})), {"a": {"password": token()}}, ("accepted", "ok")),
        (wb.Gate(secrets=wb.Secrets(patterns=["ACME-\\d+"])), {"a": {"n": "ACME-12"}}, ("redacted", "sensitive")),
        (wb.Gate(rules=[lambda r: "large" if r["n"] > 5 else None]), {"a": {"n": 6}}, ("rejected", "large")),
        (wb.Gate(rules={"b": [lambda r: "never"]}), {"a": {"n": 6}}, ("accepted", "ok")),
        (wb.Gate(rules=[wb.When("a.b[0]", matches="^x", reason="x")]), {"a": {"a": {"b": ["xy"]}}}, ("rejected", "x")),
        (wb.Gate(rules=[wb.When("n", equals=False, reason="x")]), {"a": {"n": 0}}, ("accepted", "ok")),
        (wb.Gate(rules=[wb.When("n", missing=True, reason="x")]), {"a": {"n": None}}, ("rejected", "x")),
    ],
)
def test_settings_decide_the_same_in_a_replay_and_live(gate, outputs, expected):
    assert decided(turn_of(**outputs), gate) == [expected]
    agent = gate.attach(Agent("a", tools=[returning(*pair) for pair in outputs.items()]))
    live = run(agent, [(name, {}) for name in outputs]).final_output
    assert (live != "MODEL") == (expected[0] in ("accepted", "redacted"))


def test_the_final_output_is_json_text_with_its_numbers_as_they_were():
    text = '{"a": 0.12345678901234567890123, "b": 1e999, "c": 123456789012345678901234567890}'
    assert final(text, wb.Gate()) == text
    assert final({"名": Decimal("1.10"), "b": None}, wb.Gate()) == '{"名":1.10,"b":null}'
    assert final({"type": "text", "text": "[1]"}, wb.Gate()) == "[1]"


def test_a_type_that_would_round_a_number_does_not_get_it():
    text = '{"a": 0.12345678901234567890123}'
    assert final(text, wb.Gate(output_type=dict[str, Decimal])) == {"a": Decimal("0.12345678901234567890123")}
    assert final(text, wb.Gate(output_type=dict[str, float])) == "MODEL"
    assert final('{"a": 0.30000000000000004}', wb.Gate(output_type=dict[str, float])) == {"a": 0.1 + 0.2}


@pytest.mark.parametrize(
    ("gate", "agent"),
    [
        (wb.Gate(output_type=Receipt), {}),
        (wb.Gate(), {"output_type": Receipt}),
        (wb.Gate(), {"output_type": AgentOutputSchema(Receipt, strict_json_schema=False)}),
    ],
)
def test_with_an_output_type_the_caller_gets_an_instance(gate, agent):
    assert final('{"cents": 5}', gate, **agent) == Receipt(cents=5)


def test_a_result_that_a_rule_refused_may_be_retried():
    rows = [{"tool": "t", "arguments": {}, "output": {"state": state}} for state in ("busy", "done", "done")]
    replay = wb.replay(wb.load(rows), wb.Gate(rules=[wb.When("state", equals="busy", reason="busy")]))
    assert list(replay.decisions.reason) == ["busy", "ok", "duplicate"]
    assert replay.findings.empty


def test_a_failed_scan_rejects(monkeypatch):
    def fail(*args, **kwargs):
        return {0: None}

    monkeypatch.setattr("workbench.rules.leaks.redact_all", fail)
    assert decided(capture_of("{}"), wb.Gate()) == [("rejected", "sensitive")]


def test_a_rule_that_raises_names_the_tool_and_hash_but_no_secret():
    def careless(result):
        raise ValueError(result["password"])

    gate, output = wb.Gate(rules=[careless]), json.dumps({"password": token()})
    with pytest.raises(wb.RuleError, match=r"careless\) raised ValueError .* of t with hash") as caught:
        final(output, gate)
    assert capture_of(output).results.result_hash[0] in str(caught.value)
    assert caught.value.__context__ is None
    assert token() not in "".join(traceback.format_exception(caught.value))
    assert decided(capture_of(output), gate) == [("crashed", "RuleError")]


def test_the_repr_is_the_code():
    gate = wb.Gate(
        tools="charge",
        output_type=list[Receipt],
        rules={"charge": [wb.When("a", equals="it's", reason="x"), wb.When("b", missing=True, reason="y")]},
        secrets=wb.Secrets(patterns=[r"\d+"], personal=True),
        skip={"duplicate"},
    )
    assert eval(repr(gate), {"Gate": wb.Gate, "When": wb.When, "Secrets": wb.Secrets, "Receipt": Receipt}) == gate
    assert repr(wb.Gate(conversation=lambda ctx: ctx.context)) == "Gate(conversation=lambda ctx: ctx.context)"


@pytest.mark.parametrize(
    "options", [{"skip": ["failed"]}, {"on_secret": "drop"}, {"rules": ["x"]}, {"conversation": "c"}]
)
def test_a_wrong_setting_is_refused_by_name(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        wb.Gate(**options)


PAID = {"t": [{"status": "paid"}, "Sent to *"]}


@pytest.mark.parametrize(
    ("options", "output", "expected"),
    [
        ({"expect": PAID}, {"status": "paid"}, '{"status":"paid"}'),
        ({"expect": PAID}, {"status": "held"}, "unexpected"),
        ({"expect": PAID}, "Sent to Oslo", "Sent to Oslo"),
        ({"expect": PAID}, "Closed for the night", "unexpected"),
        ({"expect": PAID}, {"status": "paid", "ok": False}, "tool_failed"),
        ({"expect": {"t": []}}, {"status": "paid"}, "unexpected"),
        ({"expect": PAID, "rules": [wb.When("$", matches="Oslo")]}, "Sent to Oslo", "matches"),
        ({"rules": [wb.When("n", above=1)], "skip": ["invalid_json"]}, '{"n": 0', "n_above"),
        ({"rules": [lambda result, call: f"{call.tool}_{call.agent}_{call.context['tier']}"]}, {}, "t_a_gold"),
        ({"rules": [lambda result, limit=5: f"over_{limit}"]}, {}, "over_5"),
        ({"reply": "{n} for {call.arguments.order}"}, {"n": 5}, "5 for A-1"),
        ({"reply": "{m}"}, {"n": 5}, "schema_mismatch"),
        ({"reply": lambda result: result["m"]}, {"n": 5}, "schema_mismatch"),
        ({"reply": lambda result: {"n": result["n"]}}, {"n": 5, "m": 6}, '{"n":5}'),
        ({"reply": lambda result: result["password"]}, {"password": token()}, "[REDACTED]"),
        ({"reply": "{call.arguments.api_key} {call.context.password}"}, {}, "[REDACTED] [REDACTED]"),
        ({"reply": lambda _, call: call.arguments["api_key"] + call.context["password"]}, {}, "[REDACTED][REDACTED]"),
        ({"reply": "{call.arguments.api_key}", "on_secret": "reject"}, {}, "sensitive"),
        ({"reply": lambda result: Receipt(cents=result["n"]), "output_type": Receipt}, {"n": 5}, "cents=5 link=''"),
        ({"reply": lambda result: Receipt(cents=result["n"]), "output_type": Receipt}, {"n": "x"}, "schema_mismatch"),
        ({"reply": "Paid {n}", "output_type": Receipt}, {"n": 5}, "schema_mismatch"),
    ],
)
def test_patterns_rules_and_replies_give_the_same_replayed_and_live(options, output, expected):
    gate, context = wb.Gate(**options), {"tier": "gold", "password": "otter-pond"}
    arguments = {"order": "A-1", "api_key": token(1)}
    capture = wb.load([{"tool": "t", "agent": "a", "arguments": arguments, "output": output}])
    replay = wb.replay(capture, gate, context=context)
    row = replay.decisions.iloc[0]
    assert (row.reason if row.outcome == "rejected" else row.final_output) == expected
    assert replay.findings.empty

    def t(order: str, api_key: str):
        return output

    live = run(gate.attach(Agent("a", tools=[function_tool(t)])), [("t", arguments)], context=context)
    assert str(live.final_output) == ("MODEL" if row.outcome == "rejected" else expected)


def test_an_unexpected_result_keeps_its_whole_turn_from_ending_the_run():
    assert decided(turn_of(mail="{}", t={"status": "held"}), wb.Gate(expect=PAID)) == [("rejected", "unexpected")]


def test_a_gate_that_is_not_attached_cannot_tell_the_arguments_and_so_rejects():
    gate = wb.Gate(rules=[wb.When("call.arguments.currency", equals="RUB")])
    assert final("{}", gate) == "{}"
    assert run(Agent("a", tools=[returning("t", "{}")], tool_use_behavior=gate), [("t", {})]).final_output == "MODEL"


def test_an_allowed_field_reaches_the_reply():
    gate = wb.Gate(reply="Key {api_key}", secrets=wb.Secrets(allow={"t": ["api_key"]}))
    assert final({"api_key": token()}, gate) == f"Key {token()}"


def test_a_tool_in_a_namespace_gets_the_rules_for_both_its_names():
    row = {"workbench": "capture", "format": 1, "tool": "t", "namespace": "shop"}
    capture = wb.load([row | {"output": {"n": n}} for n in range(3)])
    rules = {"t": [wb.When("n", equals=0, reason="bare")], "shop.t": [wb.When("n", equals=1, reason="full")]}
    for tools in (["t"], ["shop.t"]):
        assert list(wb.replay(capture, wb.Gate(tools=tools, rules=rules)).decisions.reason) == ["bare", "full", "ok"]


@pytest.mark.parametrize(
    "options",
    [
        {"rules": {"b": [wb.When("n", above=1)]}, "tools": ["a"]},
        {"rules": [wb.When("n", above=1)], "tools": []},
        {"rules": [lambda result, call, more: None]},
        {"expect": {"b": [{}]}, "tools": ["a"]},
        {"expect": {"a": {"status": "paid"}}},
        {"expect": {"a": "Sent *"}},
        {"expect": [{"status": "paid"}]},
        {"reply": {"b": "Done"}, "tools": ["a"]},
        {"reply": "Paid {amount"},
        {"reply": 5},
        {"reply": '{{"cents": {n}}}'},
    ],
)
def test_a_setting_that_cannot_work_is_refused_by_name(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        wb.Gate(**options)


def test_a_rule_may_call_the_result_of_a_tool_that_never_ends_a_run_failed():
    bounced = wb.When("mail", equals="bounced", reason="tool_failed")
    gate = wb.Gate(tools=["charge"], rules={"notify": [bounced]})
    assert decided(turn_of(charge="{}", notify={"mail": "bounced"}), gate) == [("rejected", "tool_failed")]
    assert decided(turn_of(charge="{}", notify={"mail": "sent"}), gate) == [("accepted", "ok")]


def test_an_mcp_tool_gets_the_settings_for_its_name_with_and_without_its_server():
    capture = wb.load([{"tool": "mcp_pay__charge", "output": {"n": n}} for n in range(2)])
    rules = {"charge": [wb.When("n", equals=0, reason="own")]}
    for options in ({"tools": ["mcp_pay__charge"]}, {"expect": {"mcp_pay__charge": [{"n": ...}]}}):
        assert list(wb.replay(capture, wb.Gate(rules=rules, **options)).decisions.reason) == ["own", "ok"]


def test_tools_may_be_named_by_a_generator():
    assert wb.Gate(tools=(name for name in "ab")) == wb.Gate(tools=["a", "b"])


@pytest.mark.parametrize("kind", [wb.Gate, wb.Once])
def test_the_help_in_a_notebook_describes_each_option(kind):
    assert [name for name in inspect.signature(kind).parameters if f"\n{name}: " not in inspect.getdoc(kind)] == []


def test_two_results_of_one_tool_are_not_passed_over_for_a_later_tool():
    rows = [{"run": "r", "turn": 0, "tool": tool, "output": {"n": n}} for n, tool in enumerate("aab")]
    assert decided(wb.load(rows), wb.Gate()) == [("rejected", "dropped_sibling")]
