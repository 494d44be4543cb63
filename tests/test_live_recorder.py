"""A recording holds enough to replay a run as it went."""

import asyncio
import dataclasses
import datetime
import json
import threading
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    MaxTurnsExceeded,
    RunConfig,
    RunContextWrapper,
    RunHooks,
    ToolGuardrailFunctionOutput,
    ToolOutputGuardrailTripwireTriggered,
    ToolsToFinalOutputResult,
    function_tool,
    tool_input_guardrail,
    tool_namespace,
    tool_output_guardrail,
)
from desk import CHARGE, Desk, both_ways, charge, ledger_server, resumed, saying
from helpers import decided, finish, returning, run, scripted, take_last, token
from openai import AsyncOpenAI
from pydantic import BaseModel, HttpUrl, SecretStr

import workbench as wb

CALL = [("t", {})]


class Paid(BaseModel):
    on: datetime.date
    parts: tuple[int, ...]


@dataclasses.dataclass
class Deps:
    paid: Paid
    client: object

    def day(self):
        return self.paid.on.day


class Simple:
    def __init__(self):
        self.user, self._lock = SimpleNamespace(tier="gold"), threading.Lock()


@pytest.fixture
def recorder(tmp_path):
    return wb.Recorder(tmp_path / "c.jsonl")


def moments(recorder):
    return list(wb.load(recorder.path).contents.moments.values())


def kept(recorder, context):
    run(Agent("a", tools=[returning("t", "1")]), CALL, context=context, hooks=recorder)
    return moments(recorder)[0].context


class Login(NamedTuple):
    user: str
    password: str
    ok: bool = True


class Account(BaseModel):
    url: HttpUrl
    key: SecretStr
    folder: Path
    note: str | None = None


@dataclasses.dataclass
class Price:
    cents: int

    def __post_init__(self):
        self.dollars = self.cents / 100


@pytest.mark.parametrize(
    "output",
    [Paid(on="2026-11-02", parts=[1]), Login("etl", ""), "{'a': 1}", {1: b"\xff", "$type": (float("inf"),)}, None],
)
def test_a_recording_gives_back_the_very_value(recorder, output):
    run(Agent("a", tools=[returning("t", output)]), CALL, hooks=recorder)
    capture = wb.load(recorder.path)
    assert (capture.raw(0), type(capture.raw(0)), capture.results.rebuilt[0]) == (output, type(output), False)
    assert recorder.path.stat().st_mode & 0o077 == 0


ACCOUNT = Account(url="https://example.com/r/1", key="fake", folder="/srv")


@pytest.mark.parametrize(
    ("output", "behavior"),
    [
        (ACCOUNT, lambda ctx, results: wb.accept(results[0].output.model_dump_json(exclude_unset=True))),
        (ACCOUNT, wb.Gate()),
        (Price(150), lambda ctx, results: wb.accept(results[0].output.dollars)),
        (Price(150), lambda ctx, results: wb.accept({Price: "A price."}.get(type(results[0].output)))),
        (Login("etl", ""), lambda ctx, results: wb.accept(results[0].output.user)),
    ],
)
def test_a_typed_output_replays_as_it_ran(recorder, output, behavior):
    live = run(Agent("a", tools=[returning("t", output)], tool_use_behavior=behavior), CALL, hooks=recorder)
    assert list(wb.replay(recorder.path, behavior).decisions.final_output) == [live.final_output]


def test_a_named_tuple_is_judged_by_the_names_of_its_fields():
    def final(output):
        return run(wb.Gate().attach(Agent("a", tools=[returning("t", output)])), CALL).final_output

    assert final([Login("etl", token())]) == '[{"user":"etl","password":"[REDACTED]","ok":true}]'
    assert final(Login("etl", "", ok=False)) == "MODEL"


def test_a_class_may_be_imported_after_its_capture_is_loaded(recorder, monkeypatch):
    run(Agent("a", tools=[returning("t", Paid(on="2026-11-02", parts=[1]))]), CALL, hooks=recorder)
    with monkeypatch.context() as patch:
        patch.delitem(globals(), "Paid")
        capture = wb.load(recorder.path)
    replay = wb.replay(capture, lambda ctx, results: wb.accept(isinstance(results[0].output, Paid)))
    assert list(replay.decisions.final_output) == ["True"]


def test_a_dataclass_context_keeps_its_class_and_loses_its_client(recorder):
    context = kept(recorder, Deps(Paid(on="2026-11-02", parts=[1]), AsyncOpenAI(api_key=token())))
    assert (type(context), context.day(), context.client) == (Deps, 2, None)
    assert token() not in recorder.path.read_text()


def test_a_simple_object_keeps_its_attributes(recorder):
    assert kept(recorder, Simple()).user.tier == "gold"


def test_a_context_loses_its_secrets_its_locks_and_what_is_too_large(recorder):
    context = {"rows": list(range(10**6)), "lock": threading.Lock(), "api_key": token(), "tier": "gold"}
    assert kept(recorder, context) == {"rows": None, "lock": None, "api_key": "[REDACTED]", "tier": "gold"}


def test_a_context_that_contains_itself_is_cut(recorder):
    context = {"tier": "gold"}
    context["a"] = context["b"] = context["c"] = context
    assert kept(recorder, context)["tier"] == "gold"


@both_ways
def test_the_context_is_as_the_callback_found_it(recorder, streamed):
    @function_tool
    async def t(ctx: RunContextWrapper, pause: float):
        await asyncio.sleep(pause)
        ctx.context.append(pause)

    class Own(AgentHooks):
        async def on_tool_end(self, context, *args):
            await asyncio.sleep(0.01)
            context.context.append("hook")

    def callback(ctx, results):
        found.append(ctx.context.copy())
        ctx.context.append("callback")
        return ToolsToFinalOutputResult(len(found) == 2, "done")

    found, agent = [], Agent("a", tools=[t], hooks=Own(), tool_use_behavior=callback)
    run(agent, *[[("t", {"pause": 0.03}), ("t", {"pause": 0})]] * 2, context=[], hooks=recorder, streamed=streamed)
    assert [(one.context, one.ended, one.final_output) for one in moments(recorder)] == [
        (found[0], False, None),
        (found[1], True, "done"),
    ]


@both_ways
@pytest.mark.parametrize("turn_spans", [False, True])
def test_a_callback_that_raises_leaves_its_context_and_no_ending(recorder, streamed, turn_spans):
    agent = Agent("a", tools=[returning("t", "1")], tool_use_behavior=lambda ctx, results: 1 / 0)
    config = RunConfig(tracing={"include_task_and_turn_spans": turn_spans})
    with pytest.raises(ZeroDivisionError):
        run(agent, CALL, context={"n": 1}, hooks=recorder, streamed=streamed, run_config=config)
    assert [(one.context, one.ended) for one in moments(recorder)] == [({"n": 1}, None)]


def test_the_last_turn_before_max_turns_went_on(recorder):
    with pytest.raises(MaxTurnsExceeded):
        run(Agent("a", tools=[returning("t", "1")]), CALL, CALL, hooks=recorder, max_turns=1)
    assert [one.ended for one in moments(recorder)] == [False]


@both_ways
def test_each_model_call_names_the_turn_that_it_followed_across_a_handoff(recorder, streamed):
    support = Agent("support", tools=[returning("t", "1")], model=scripted(CALL, last="Done."))
    agent = support.clone(name="a", handoffs=[support])
    run(agent, [*CALL, ("transfer_to_support", {})], hooks=recorder, streamed=streamed)
    calls = wb.load(recorder.path).contents.model_calls
    assert [(call.after, call.last, call.reply) for call in calls] == [
        (None, False, None),
        (0, False, None),
        (1, True, "Done."),
    ]
    assert all(call.seconds >= 0 for call in calls)


@pytest.mark.parametrize("through_json", [False, True])
def test_a_resumed_turn_is_recorded_once_with_its_ending(tmp_path, through_json):
    desk = Desk(tmp_path)
    agent = desk.plain.clone(model=scripted([*CHARGE, ("ask", {})]), tool_use_behavior=take_last)

    async def approved():
        paused = await finish(agent, context={"n": 1}, hooks=desk.recorder)
        await resumed(agent, paused, through_json=through_json, hooks=wb.Recorder(desk.recorder.path))

    asyncio.run(approved())
    assert [len(turn) for turn in wb.load(desk.recorder.path).turns] == [2]
    assert [(one.context, one.final_output, one.callback) for one in moments(desk.recorder)] == [
        ({"n": 1}, "1", "take_last")
    ]


def test_a_guardrails_refusal_that_ends_the_run_is_recorded(recorder):
    refusing = tool_input_guardrail(lambda data: ToolGuardrailFunctionOutput.reject_content("Not now."))
    run(
        Agent("a", tools=[returning("t", "1", tool_input_guardrails=[refusing])], tool_use_behavior=take_last),
        CALL,
        hooks=recorder,
    )
    assert wb.load(recorder.path).results[["output", "diagnosis"]].to_numpy().tolist() == [["Not now.", "tool_failed"]]


def test_a_shadow_does_not_hide_the_callback_that_was_recorded(recorder):
    agent = Agent("a", tools=[returning("t", "1")], tool_use_behavior=take_last)
    run(wb.Gate().attach(agent, shadow=True), CALL, hooks=recorder)
    assert moments(recorder)[0].callback == "take_last"


def test_custom_data_is_kept_and_its_extractor_is_called_once(recorder):
    counts = iter(range(9))
    run(
        Agent("a", tools=[returning("t", "1", custom_data_extractor=lambda data: {"n": next(counts)})]),
        CALL,
        hooks=recorder,
    )
    assert (wb.load(recorder.path).items[0].record.custom_data, next(counts)) == ({"n": 0}, 1)


def test_mcps_error_flag_and_read_only_hint_are_kept_without_a_gate(recorder):
    async def ask():
        async with ledger_server() as server:
            agent = Agent("a", mcp_servers=[server], model=scripted([("entry", {"key": "refused"}), ("tally", {})]))
            await finish(agent, hooks=recorder)
            assert server.custom_data_extractor is None

    asyncio.run(ask())
    [turn] = wb.load(recorder.path).turns
    hint = True if hasattr(FunctionTool, "mcp_annotations") else None  # Older SDKs do not pass it on.
    assert [(result.record.error, result.record.read_only) for result in turn] == [(True, None), (False, hint)]


def test_call_order_is_kept_and_inner_runs_stay_apart(recorder):
    @function_tool
    async def slow():
        await asyncio.sleep(0.05)
        return "1"

    inner = Agent("inner", tools=[returning("deep", "2")], model=scripted([("deep", {})]), tool_use_behavior=take_last)
    agent = Agent("outer", tools=[slow, inner.as_tool("ask", "", hooks=recorder)])
    run(agent, [("slow", {}), ("ask", {"input": "q"})], hooks=recorder)
    turns = wb.load(recorder.path).turns
    assert sorted([result.record.tool for result in turn] for turn in turns) == [["deep"], ["slow", "ask"]]
    assert [one.ended for one in moments(recorder)] == [True, False]


def test_the_users_hooks_are_called_and_a_write_error_never_fails_the_run(tmp_path, caplog):
    seen = []

    class Own(RunHooks):
        async def on_tool_end(self, context, agent, tool, result):
            seen.append(result)

    result = run(Agent("a", tools=[returning("t", "1")]), CALL, hooks=wb.Recorder(tmp_path, hooks=Own()))
    assert (result.final_output, seen) == ("MODEL", ["1"])
    assert "was not recorded" in caplog.text


def test_a_result_is_on_disk_before_the_callback_is_asked(recorder):
    def count(ctx, results):
        return ToolsToFinalOutputResult(True, len(wb.load(recorder.path)))

    assert (
        run(Agent("a", tools=[returning("t", "1")], tool_use_behavior=count), CALL, hooks=recorder).final_output == "1"
    )


def test_a_killed_writer_costs_one_line_and_reconciling_finds_its_partner(tmp_path):
    desk = Desk(tmp_path)
    desk.run(CHARGE)
    desk.recorder.path.write_bytes(desk.recorder.path.read_bytes()[:90])
    desk.run(CHARGE)
    desk.gate.audit.write_bytes(desk.gate.audit.read_bytes()[:-9])
    desk.run(CHARGE)
    capture, audit = wb.load(desk.recorder.path), wb.read_audit(desk.gate.audit)
    assert (len(capture), list(capture.problems.line), list(audit.problems.line)) == (2, [1], [2])
    assert list(audit.reconcile(capture).only_in) == ["audit", "recording"]


def test_a_row_in_format_1_still_opens():
    row = {"workbench": "capture", "format": 1, "tool": "t", "output": "{}", "error": True, "uncertain": True}
    assert list(wb.load([row]).results.diagnosis) == ["tool_failed"]


@pytest.mark.parametrize("stored", ["recorder", "items", "state", "chained"])
def test_each_kind_of_record_keeps_two_namespaces_apart(tmp_path, stored):
    desk = Desk(tmp_path)
    tools = [t for n in ("billing", "ship") for t in tool_namespace(name=n, description=n, tools=desk.plain.tools[:1])]
    model = saying(*([charge(name, namespace=name)] for name in ["ship", "billing"]))
    result = asyncio.run(finish(desk.plain.clone(tools=tools, model=model), hooks=desk.recorder))
    items = result.to_input_list()
    source = {
        "recorder": desk.recorder.path,
        "items": items,
        "state": json.loads(result.to_state().to_string()),
        "chained": [{"messages": items[:2]}, {"messages": items[2:4]}, {"messages": items[4:]}],
    }[stored]
    assert list(wb.load(source).results.diagnosis) == ["ok", "ok"]
    stops = decided(source, {"stop_at_tool_names": ["billing.charge"]})
    assert [outcome for outcome, _ in stops] == ["passed", "accepted"]


def test_a_saved_namespace_is_masked_like_any_other_name(tmp_path):
    call = {"type": "function_call", "call_id": "1", "name": "t", "arguments": "{}", "namespace": f"token={token()}"}
    capture = wb.load([call, {"type": "function_call_output", "call_id": "1", "output": "{}"}])
    assert token() not in capture.save(tmp_path / "saved.jsonl").read_text()


def test_a_turn_that_an_output_guardrail_ends_keeps_its_moment(recorder, caplog):
    tripping = tool_output_guardrail(lambda data: ToolGuardrailFunctionOutput.raise_exception())
    tools = [returning("t", "1"), returning("u", Paid(on="2026-11-02", parts=[1]), tool_output_guardrails=[tripping])]
    agent = wb.Gate().attach(Agent("a", tools=tools))
    run(agent, CALL, hooks=recorder)
    with pytest.raises(ToolOutputGuardrailTripwireTriggered):
        run(agent, [("u", {})], hooks=recorder)
    assert [one.ended for one in moments(recorder)] == [True, None]
    assert "was not recorded" not in caplog.text


def test_a_class_that_was_found_at_loading_stays_though_one_of_its_fields_is_inexact(recorder, monkeypatch):
    """The command lends a file's classes only while the capture is read."""
    run(Agent("a", tools=[returning("t", ACCOUNT)]), CALL, hooks=recorder)
    capture = wb.load(recorder.path)
    monkeypatch.delitem(globals(), "Account")
    assert type(capture.raw(0)) is type(ACCOUNT)
