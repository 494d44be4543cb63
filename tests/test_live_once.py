"""A `once` call runs again only on proof."""

import asyncio
import datetime
import json
import time

import pytest
from agents import (
    Agent,
    ModelBehaviorError,
    RunConfig,
    RunHooks,
    ToolExecutionConfig,
    ToolGuardrailFunctionOutput,
    UserError,
    function_tool,
    tool_input_guardrail,
    tool_namespace,
    tool_output_guardrail,
)
from desk import CHARGE, DeclinedError, Desk, both_ways, charge, customer, outputs, resumed, saying
from helpers import decided, finish, returning, run, scripted
from pydantic import BaseModel

import workbench as wb
from workbench.rules.diagnosis import STOPPED_REPEAT

DECLINED = {"ok": False, "code": "declined"}
ON_DECLINE = wb.When("code", equals="declined")


def once(**settings):
    return {"charge": wb.Once(**settings)}


@both_ways
def test_a_repeat_is_stopped_before_it_runs_also_within_a_turn(tmp_path, streamed):
    desk = Desk(tmp_path, conversation=customer)
    assert desk.run(CHARGE * 2, context="a", streamed=streamed).final_output == '{"receipt":1}'
    assert desk.run(CHARGE, context="a", streamed=streamed).final_output == "MODEL"
    assert desk.run(CHARGE, context="b", streamed=streamed).final_output == '{"receipt":2}'
    assert desk.reasons() == ["ok", "duplicate", "ok"]


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ({"receipt": 1}, "succeeded"),
        (None, "succeeded"),
        (DECLINED, "reported a failure"),
        ({"ok": False, "error": "Connection lost"}, "reported a failure"),
        (ConnectionRefusedError(), "unknown"),
        (ModelBehaviorError("Invalid JSON input for tool inner"), "unknown"),
        ("hang", "unknown"),
        ('{"receipt":', "unknown"),
    ],
)
def test_without_proof_a_call_is_held_and_the_model_is_told_the_truth(tmp_path, answer, told):
    timeout = {"timeout": 0.05, "timeout_error_function": lambda ctx, error: '{"note": "the bank is quiet"}'}
    desk = Desk(tmp_path, answer, tools=[], tool=timeout if answer == "hang" else {})
    refusal = outputs(desk.run(CHARGE, CHARGE))[1]
    assert desk.charges == [1]
    assert refusal.startswith(STOPPED_REPEAT)
    assert told in refusal


@pytest.mark.parametrize(
    ("retry_on", "answer", "tries"),
    [
        (ON_DECLINE, DECLINED, 2),
        (ON_DECLINE, {"ok": False, "code": "unknown"}, 1),
        (DeclinedError, DeclinedError(), 2),
        (LookupError, KeyError(), 2),
        ([DeclinedError, ON_DECLINE], OSError(), 1),
        (lambda result: result["code"] == "declined", DECLINED, 2),
        (lambda result: result["code"] == "declined", OSError(), 1),
        (lambda result, call: call.arguments["order"] == 1 and not result["ok"], DECLINED, 2),
        (wb.When("code", not_one_of=["paid"]), DECLINED, 2),
        (wb.When("code", not_one_of=["paid"]), {"error": "lost"}, 1),
        (wb.When("receipt", missing=True), OSError(), 1),
        (wb.When("receipt", missing=True), "hang", 1),
    ],
)
def test_retry_on_is_proof_only_where_it_can_tell_and_a_replay_agrees(tmp_path, retry_on, answer, tries):
    timeout = {"timeout": 0.05, "timeout_error_function": lambda ctx, error: "{}"} if answer == "hang" else {}
    gated, plain = (Desk(tmp_path / name, answer, once=once(retry_on=retry_on), tool=timeout) for name in "ab")
    gated.run(CHARGE, CHARGE)
    run(plain.plain, CHARGE, CHARGE, hooks=plain.recorder)
    assert len(gated.charges) == tries
    assert [reason for _, reason in decided(plain.recorder.path, plain.gate)] == gated.reasons()


@pytest.mark.parametrize(("error", "tries"), [(DeclinedError(), 2), (OSError(), 1)])
def test_the_rule_holds_when_the_run_dies_before_the_callback(tmp_path, error, tries):
    options = {"once": once(retry_on=DeclinedError), "conversation": customer}
    desk = Desk(tmp_path, error, tool={"failure_error_function": None}, **options)
    with pytest.raises(UserError):
        desk.run(CHARGE, context="a")
    desk.run(CHARGE, context="a")
    assert len(desk.charges) == tries


def test_a_call_that_is_claimed_but_never_starts_is_let_go(tmp_path):
    class Failing(RunHooks):
        async def on_tool_start(self, *args):
            raise OSError

    desk = Desk(tmp_path, conversation=customer)
    with pytest.raises(UserError):
        run(desk.agent, CHARGE, context="a", hooks=Failing())
    desk.run(CHARGE, context="a")
    assert desk.charges == [1]


def test_a_call_with_invalid_arguments_may_be_mended(tmp_path):
    desk = Desk(tmp_path, once=once(key=["order"]))
    desk.run([("charge", {"order": 1, "memo": ["no text"]})], CHARGE)
    assert (desk.charges, desk.reasons()) == ([1], ["tool_failed", "ok"])


def test_a_guardrails_refusal_may_be_retried_but_its_replacement_of_a_result_may_not(tmp_path):
    answers = [ToolGuardrailFunctionOutput.allow(), ToolGuardrailFunctionOutput.reject_content("Verify first.")]
    before = tool_input_guardrail(lambda data: answers.pop() if answers else ToolGuardrailFunctionOutput.allow())
    after = tool_output_guardrail(lambda data: ToolGuardrailFunctionOutput.reject_content("Error: withheld"))
    desk = Desk(tmp_path, tool={"tool_input_guardrails": [before], "tool_output_guardrails": [after]})
    desk.run(CHARGE, CHARGE, CHARGE)
    assert (desk.charges, desk.reasons()) == ([1], ["tool_failed", "tool_failed", "duplicate"])


@pytest.mark.parametrize("early_guardrails", [False, True])
@pytest.mark.parametrize("through_json", [False, True])
def test_a_call_that_was_not_approved_or_abandoned_may_be_made_later(tmp_path, early_guardrails, through_json):
    desk = Desk(tmp_path, tool={"needs_approval": True}, conversation=lambda ctx: "a")
    config = {
        "run_config": RunConfig(tool_execution=ToolExecutionConfig(pre_approval_tool_input_guardrails=early_guardrails))
    }

    async def ask_three_times():
        for approve in (None, False, True):
            agent = desk.agent.clone(model=scripted(CHARGE))
            paused = await finish(agent, **config)
            if approve is not None:
                await resumed(agent, paused, approve=approve, through_json=through_json, **config)

    asyncio.run(ask_three_times())
    assert desk.charges == [1]


@pytest.mark.parametrize(
    ("key", "second", "charges"),
    [
        (None, {"memo": "none", "order": 1}, 1),
        (None, {"order": "1"}, 1),
        (None, {"order": 1.0}, 1),
        (None, {"order": 1, "memo": "again"}, 2),
        (["order"], {"order": 1, "memo": "again"}, 1),
        (["order"], {"order": 2}, 2),
        ([], {"order": 2}, 1),
    ],
)
def test_calls_are_the_same_when_the_tool_takes_their_key_alike(tmp_path, key, second, charges):
    gated, plain = (Desk(tmp_path / name, once=once(key=key), conversation=lambda ctx: "a") for name in "ab")
    for turn in (CHARGE, [("charge", second)]):
        gated.run(turn)
        run(plain.plain, turn, hooks=wb.Recorder(plain.recorder.path, conversation=lambda ctx: "a"))
    assert len(gated.charges) == charges
    assert [reason for _, reason in decided(plain.recorder.path, plain.gate)] == gated.reasons()


def test_a_default_inside_an_argument_counts_as_given():
    class Line(BaseModel):
        sku: str
        count: int = 1
        notes: list[str] = []

    orders = []

    @function_tool(strict_mode=False)
    def order(lines: list[Line] | None = None):
        orders.append(lines)

    turns = [[("order", {"lines": [line]})] for line in ({"sku": "a"}, {"sku": "a", "count": 1, "notes": []})]
    run(wb.Gate(tools=[], once=[order], store="memory").attach(Agent("a", tools=[order])), *turns)
    assert len(orders) == 1


@pytest.mark.parametrize(
    ("arguments", "answer", "charges"),
    [({}, {"ok": True}, 2), ({"order": 1}, None, 2), ({"order": 2}, {"ok": True}, 1), ({}, {"ok": False}, 1)],
)
def test_only_a_successful_reset_of_that_call_lets_it_run_again(tmp_path, arguments, answer, charges):
    cancel = function_tool(lambda order=None: answer, name_override="cancel", strict_mode=False)
    gated, plain = (Desk(tmp_path / name, once=once(reset_by=[cancel]), conversation=customer) for name in "ab")
    for turn in (CHARGE, [("cancel", arguments)], CHARGE, CHARGE):
        run(gated.agent.clone(tools=[*gated.plain.tools, cancel]), turn, context="a", hooks=gated.recorder)
        recorder = wb.Recorder(plain.recorder.path, conversation=customer)
        run(plain.plain.clone(tools=[*plain.plain.tools, cancel]), turn, context="a", hooks=recorder)
    assert len(gated.charges) == charges
    assert [reason for _, reason in decided(plain.recorder.path, plain.gate)] == gated.reasons()


@pytest.mark.parametrize(("ttl", "hours", "charges"), [({}, 23, 1), ({}, 25, 2), ({"ttl": 60}, 1, 2)])
def test_a_call_is_held_until_its_ttl_is_over_though_the_model_remembers_it(tmp_path, monkeypatch, ttl, hours, charges):
    desk, now = Desk(tmp_path, once=once(**ttl)), time.time
    history = desk.run(CHARGE).to_input_list()
    monkeypatch.setattr(time, "time", lambda: now() + hours * 3600)
    desk.run(CHARGE, given=[*history, {"role": "user", "content": "again"}])
    assert len(desk.charges) == charges


def test_a_replay_goes_by_the_recorded_times():
    row = {"conversation": "c", "tool": "charge", "arguments": {}, "output": "{}"}
    capture = wb.load([row | {"timestamp": f"2026-11-02T{hour}:00:00Z"} for hour in (10, 11, 13)])
    gate = wb.Gate(once=once(ttl=datetime.timedelta(hours=2)))
    assert [reason for _, reason in decided(capture, gate)] == ["ok", "duplicate", "ok"]


def test_a_replay_touches_no_store_and_no_audit_function(tmp_path):
    rows = []
    gate = wb.Gate(once=["charge"], store=tmp_path / "once.db", audit=rows.append)
    capture = wb.load([{"conversation": "c", "tool": "charge", "arguments": {}, "output": "{}"}] * 2)
    for candidate in (gate, lambda ctx, results: gate(ctx, results)):
        assert [reason for _, reason in decided(capture, candidate)] == ["ok", "duplicate"]
    assert (rows, list(tmp_path.iterdir())) == ([], [])


@pytest.mark.parametrize("name", ["charge", "billing.charge"])
def test_tools_of_one_name_in_two_namespaces_are_two_tools(tmp_path, name):
    desk = Desk(tmp_path, once=[name], tools=[])
    tools = [t for n in ("billing", "ship") for t in tool_namespace(name=n, description=n, tools=desk.plain.tools[:1])]
    model = saying(*([charge(str(n), namespace=space)] for n, space in enumerate(["ship", "billing", "billing"])))
    asyncio.run(finish(desk.gate.attach(desk.plain.clone(tools=tools, model=model))))
    assert desk.charges == [1, 1]


def test_a_tool_with_an_output_type_can_be_stopped():
    class Receipt(BaseModel):
        id: int

    tool = returning("charge", Receipt(id=1), output_type=Receipt)
    result = run(
        wb.Gate(tools=[], once=[tool], store="memory").attach(Agent("a", tools=[tool])), *[[("charge", {})]] * 2
    )
    assert json.loads(outputs(result)[0]) == {"id": 1}
    assert STOPPED_REPEAT in outputs(result)[1]


@pytest.mark.parametrize(
    "build",
    [
        lambda: wb.Gate(once={"charge": ["order"]}),
        lambda: wb.Gate(store="postgres://db/app"),
        lambda: wb.Once(retry_on="declined"),
        lambda: wb.Once(ttl=0),
        lambda: wb.Gate(audit=finish),
    ],
)
def test_a_setting_that_cannot_work_is_refused(build):
    with pytest.raises((TypeError, ValueError), match=r"\w+= (is|takes)"):
        build()


def test_a_key_that_the_tool_does_not_have_is_refused(tmp_path):
    with pytest.raises(ValueError, match="ordre"):
        Desk(tmp_path, once=once(key=["ordre"]))


def test_attaching_without_a_store_names_the_three_choices():
    with pytest.raises(ValueError, match=r"SQLite.*redis://.*'memory'"):
        wb.Gate(once=["charge"]).attach(Agent("a"))


def test_a_gate_prints_as_the_code_that_builds_it():
    gate = wb.Gate(
        once=once(key="order", retry_on=[ON_DECLINE, DeclinedError], reset_by="cancel", ttl=60), store="memory"
    )
    assert eval(repr(gate), {"Gate": wb.Gate, "Once": wb.Once, "When": wb.When, "DeclinedError": DeclinedError}) == gate


UNDONE = [
    None,
    True,
    "Booking cancelled.",
    "订单取消成功",
    {"ok": True, "error": None},
    {"status": "cancelled", "address": {"street": "1 Main St", "state": "CA"}},
    {"refund_id": "r1"},
    {"code": 0, "msg": "Thank you"},
    {"id": "re_1", "status": "succeeded", "created": 1, "livemode": False},
]
NOT_UNDONE = [
    False,
    "Come back on Monday.",
    "Only flexible fares can be cancelled.",
    "The booking was not cancelled.",
    {"status": "pending"},
    {"status": "shipped"},
    {"refunded": False},
    {"refund_id": None},
    {"order_id": 1, "amount_refunded": 0},
    {"order_id": 1, "note": "Ask the front desk"},
    {"ok": True, "status": "in_transit"},
    {"ok": True, "refunds": [{"refund_state": "x", "status": "requires_action"}]},
]
ON_REFUND = {"rules": {"refund": [wb.When("status", not_one_of=["refunded"], reason="tool_failed")]}}
STORNIERT = {"expect": {"refund": [{"status": "storniert"}]}}


@pytest.mark.parametrize(
    ("answer", "options", "charges"),
    [
        *((answer, {}, 2) for answer in UNDONE),
        *((answer, {}, 1) for answer in NOT_UNDONE),
        ({"status": "refunded"}, ON_REFUND, 2),
        ({"status": "cancelled"}, ON_REFUND, 1),
        (None, ON_REFUND, 1),
        ({"status": "storniert"}, {}, 1),
        ({"status": "storniert"}, STORNIERT, 2),
        (None, STORNIERT, 1),
    ],
    ids=str,
)
def test_a_reset_frees_a_call_only_if_its_answer_says_that_it_worked(tmp_path, answer, options, charges):
    desk = Desk(tmp_path, once=once(reset_by=["refund"]), **options)
    agent = desk.agent.clone(tools=[*desk.plain.tools, returning("refund", answer)])
    for turn in (CHARGE, [("refund", {})], CHARGE):
        run(agent, turn, run_config=RunConfig(group_id="a"))
    assert len(desk.charges) == charges


def test_the_sdks_own_timeout_message_is_no_proof(tmp_path):
    desk = Desk(tmp_path, "hang", tool={"timeout": 0.01}, once=once(retry_on=lambda result: "receipt" not in result))
    desk.run(CHARGE, CHARGE)
    assert desk.charges == [1]
    assert desk.reasons() == ["tool_failed", "duplicate"]
