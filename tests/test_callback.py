"""`replay.callback`: a gate as a module that needs only the SDK."""

import json
import subprocess
import sys
from collections import namedtuple
from dataclasses import dataclass

import pytest
from agents import Agent, function_tool
from helpers import capture_of, returning, run, token, turn_of
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import workbench as wb
from workbench.errors import ExportError

NAMES = st.sampled_from(["a", "b", "x y"])
TEXTS = st.sampled_from(["p", "p*", "1", 'it\'s "q"', "{a}\n", "茶"])
SCALARS = st.none() | st.booleans() | st.sampled_from([0, 1, 2.5]) | TEXTS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner), max_leaves=3)
RESULTS = st.dictionaries(NAMES, VALUES, min_size=2)
OUTPUTS = RESULTS | RESULTS.map(json.dumps) | st.sampled_from(["p q", "Error: x", '{"a": 1', {"ok": False, "a": 1}])
PATHS = st.sampled_from(["a", "b", '["x y"]', "a.b", "a[0]", "b[*]", "a[*].b", "call.arguments.n", "call.context.n"])
TESTS = st.one_of(
    st.tuples(st.just("equals"), SCALARS),
    st.tuples(st.just("matches"), st.sampled_from(["^p", r"\d"])),
    st.tuples(st.just("missing"), st.booleans()),
    st.tuples(st.sampled_from(["above", "below"]), st.sampled_from([-1, 1, 3])),
    st.tuples(st.sampled_from(["one_of", "not_one_of"]), st.lists(SCALARS, min_size=1, max_size=3)),
)
WHENS = st.builds(lambda path, test: wb.When(path, **dict([test])), PATHS, TESTS)
PATTERNS = st.dictionaries(NAMES, SCALARS | st.sampled_from([..., list, float, {}]), max_size=2) | st.just("p *")
TEMPLATES = st.builds(str.replace, st.sampled_from(["is {@}", "{@:.1f}", '"{@}"', "{{'@'}}"]), st.just("@"), PATHS)
GATES = st.builds(
    wb.Gate,
    tools=st.sampled_from([None, ["tool"]]),
    expect=st.just({}) | st.fixed_dictionaries({"tool": st.lists(PATTERNS, max_size=3)}),
    rules=st.lists(WHENS | st.builds(wb.When.__and__, WHENS, WHENS), max_size=2),
    reply=st.none() | TEMPLATES,
)


def module_of(gate, capture, **options):
    names = {"__name__": "__main__"}
    exec(wb.replay(capture, {"g": gate}, **options).callback("g"), names)
    return names


@settings(derandomize=True, deadline=None, max_examples=60)
@given(GATES, st.lists(OUTPUTS, min_size=8, max_size=8))
def test_a_callback_decides_as_its_gate_replayed_and_live(gate, outputs):
    module = module_of(gate, capture_of(*outputs), context={"n": 1})
    assert "all 8 turns alike" in module["__doc__"]

    def tool(n: int):
        return outputs[n]

    agent = Agent("a", tools=[function_tool(tool, custom_data_extractor=module.get("keep_arguments"))])
    for n in range(2):
        attached, plain = (
            run(one, [("tool", {"n": n})], context={"n": 1}).final_output
            for one in (gate.attach(agent), agent.clone(tool_use_behavior=module["to_final"]))
        )
        assert plain == attached


class Paid(BaseModel):
    status: str = "paid"
    cents: int = 5


@dataclass
class PaidRecord:
    status: str = "paid"
    cents: int = 5


@pytest.mark.parametrize("output", [Paid(), PaidRecord(), {"type": "text", "text": Paid().model_dump_json()}])
@pytest.mark.parametrize(
    "options", [{}, {"reply": "{cents}"}, {"output_type": Paid}, {"reply": lambda r: [r["cents"]]}]
)
def test_objects_and_mcp_blocks_are_read_as_the_gate_reads_them(output, options):
    gate = wb.Gate(expect={"tool": [{"status": "paid"}]}, **options)
    agent = Agent("a", tools=[returning("tool", output)], output_type=options.get("output_type"))
    plain = agent.clone(tool_use_behavior=module_of(gate, capture_of(output))["to_final"])
    assert run(plain, [("tool", {})]).final_output == run(gate.attach(agent), [("tool", {})]).final_output != "MODEL"


@pytest.mark.parametrize(
    "rule",
    [wb.When("call.arguments.n", equals=5), lambda result, call: "".join(call.arguments[key] for key in result)],
)
def test_without_the_extractor_a_rule_on_arguments_lets_nothing_end_the_run(rule):
    module = module_of(wb.Gate(rules=[rule]), capture_of("{}"))
    agent = Agent("a", tools=[returning("tool", "{}")], tool_use_behavior=module["to_final"])
    assert "keep_arguments" in module["__doc__"]
    assert run(agent, [("tool", {})]).final_output == "MODEL"


def test_the_turns_that_differ_are_listed():
    rows = [{"tool": "t", "call_id": f'k{n}"""', "arguments": {}, "output": {"password": token()}} for n in range(2)]
    listed = module_of(wb.Gate(), wb.load(rows))["__doc__"]
    assert "redacted (sensitive) and this code accepted: turn 0 (k0" in listed
    assert "rejected (duplicate) and this code accepted: turn 1 (k1" in listed


@pytest.mark.parametrize(
    "output",
    [
        "An error occurred while running the tool.",
        "Tool 'tool' timed out after 1 seconds.",
        "Exit code 1\nno such file",
        "MCP error -32602: bad input",
        "",
        '[{"a": 1}, {',
        [{"type": "text", "text": "Starting"}, {"type": "text", "text": "Error: no such file"}],
    ],
)
def test_a_pattern_that_takes_anything_does_not_let_a_plain_failure_through(output):
    assert "differently" not in module_of(wb.Gate(expect={"tool": ["*"]}), capture_of(output))["__doc__"]


@pytest.mark.parametrize(("other", "ends"), [("{}", True), ("Error: x", False)])
def test_a_failed_sibling_keeps_the_run_going(other, ends):
    capture = turn_of(a="{}", b=other)
    replay = wb.replay(capture, module_of(wb.Gate(), capture)["to_final"])
    assert (replay.decisions.outcome[0] == "accepted") == ends


@pytest.mark.parametrize(
    ("order", "ends"),
    [({"id": 9, "status": "shipped"}, True), ({"id": 9, "status": "on_hold"}, False), ("Error: x", False)],
)
def test_beside_another_tool_a_run_ends_only_on_a_kind_of_result_that_the_capture_showed_sound(order, ends):
    capture = turn_of(order={"id": 1, "status": "shipped"}, track={"at": "Oslo"})
    module = module_of(wb.Gate(tools=["track"], reply="In {at}"), capture)
    assert "all 1 turns alike" in module["__doc__"]
    tools = [returning("order", order), returning("track", {"at": "Bergen"})]
    result = run(Agent("a", tools=tools, tool_use_behavior=module["to_final"]), [("order", {}), ("track", {})])
    assert result.final_output == ("In Bergen" if ends else "MODEL")


def test_a_gate_without_tools_gives_a_callback_that_says_so():
    module = module_of(wb.Gate(tools=[]), capture_of("{}"))
    assert "saves nothing" in module["__doc__"]
    assert not module["to_final"](None, []).is_final_output


def test_the_gate_of_an_agent_is_exported_under_its_output_type():
    gate = wb.Gate(reply=lambda result: {"cents": result["n"]})
    agent = Agent("a", tools=[returning("tool", {"n": 7})], output_type=Paid, tool_use_behavior=gate)
    module = module_of(agent, capture_of({"n": 7}, {"n": "many"}))
    assert "Paid" not in module
    assert "all 2 turns alike" in module["__doc__"]
    assert run(agent.clone(tool_use_behavior=module["to_final"]), [("tool", {})]).final_output == Paid(cents=7)


def test_text_is_not_handed_to_an_agent_that_promises_a_type():
    to_final = module_of(wb.Gate(reply="{n}"), capture_of({"n": 7}))["to_final"]
    assert list(wb.replay(capture_of({"n": 7}), to_final, output_type=Paid).decisions.outcome) == ["rejected"]


def test_a_function_that_needs_this_package_is_refused():
    with pytest.raises(ExportError, match="import workbench as wb"):
        module_of(wb.Gate(reply=lambda result: wb.redact(result).value), capture_of("{}"))


def test_the_module_stands_alone_and_is_clean_under_ruff(tmp_path):
    pytest.importorskip("ruff")
    large = wb.When("call.arguments.amount", above=500) & wb.When("call.context.tier", not_one_of=["gold", "platinum"])
    lists = [
        wb.When("n", **{test: values}) for test in ("one_of", "not_one_of") for values in ([0], [True], [0, 1, "a"])
    ]
    gate = wb.Gate(
        tools=["charge", "shop.refund"],
        text_tools=["note"],
        expect={
            "charge": [{"status": "succeeded", "receipt": "R-*", "amount": float}, {"status": "free"}],
            "refund": [{"ok": "yes"}],
        },
        rules={
            "charge": [large, wb.When("items[*].sku", matches="^X"), *lists],
            "note": [lambda text: text[5:] or None],
        },
        reply={"charge": "Paid {amount:,.2f} {currency} for {items[*].name}. Your receipt is {receipt}."},
    )
    (tmp_path / "ship.py").write_text(wb.replay(capture_of("{}"), gate).callback("gate"))
    for command in (
        ["-m", "ruff", "check", "--isolated"],
        ["-m", "ruff", "format", "--isolated", "--diff"],
        ["-c", "import sys; sys.modules['workbench'] = None; import ship"],
    ):
        ran = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr


def test_a_named_tuple_is_read_by_its_fields():
    charge = namedtuple("Charge", "order ok")
    capture = capture_of(charge("A", True), charge("B", False))
    exec(wb.replay(capture, wb.Gate()).callback("gate"), names := {})
    assert wb.replay(capture, names["to_final"]).decisions.final_output.tolist() == ['{"order":"A","ok":true}', None]
