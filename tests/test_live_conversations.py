"""A conversation is what the model remembers, across runs, pauses and processes."""

import asyncio
import json
import time

import pytest
from agents import (
    Agent,
    RunConfig,
    RunContextWrapper,
    RunState,
    SessionSettings,
    SQLiteSession,
    ToolsToFinalOutputResult,
    Usage,
    UserError,
    function_tool,
    handoff,
    trace,
)
from agents.extensions.handoff_filters import remove_all_tools
from agents.testing import ScriptedModel, assistant_message, function_call
from desk import CHARGE, DeclinedError, Desk, both_ways, charge, customer, resumed, saying
from helpers import decided, finish, returning, run, scripted

import workbench as wb

LOOK, ASK = [("look", {})], [("ask", {})]


def conversations(desk):
    return list(wb.load(desk.recorder.path).results.groupby("conversation", sort=False).ngroup())


@both_ways
def test_a_session_is_one_conversation_for_a_new_gate_and_recorder(tmp_path, streamed):
    desk = Desk(tmp_path, store=tmp_path / "once.db")
    for name in "aab":
        desk.restart()
        desk.run(CHARGE, session=SQLiteSession(name, tmp_path / "sessions.db"), streamed=streamed)
    assert (desk.reasons(), conversations(desk)) == (["ok", "duplicate", "ok"], [0, 0, 1])


def test_a_recorder_alone_follows_a_history_that_is_passed_on(tmp_path):
    desk, history = Desk(tmp_path), []
    for _ in range(3):
        given = [*history, {"role": "user", "content": "pay"}]
        history = run(desk.plain, CHARGE, given=given, hooks=wb.Recorder(desk.recorder.path)).to_input_list()
    assert list(wb.load(desk.recorder.path).results.diagnosis) == ["ok", "duplicate", "duplicate"]


def test_a_session_stays_one_conversation_as_its_window_moves(tmp_path):
    desk, session = Desk(tmp_path), SQLiteSession("s", session_settings=SessionSettings(limit=4))
    for turn in (CHARGE, LOOK, LOOK, CHARGE):
        desk.run(turn, session=session)
    assert (desk.charges, conversations(desk)) == ([1], [0] * 4)


def test_a_call_made_before_the_gate_was_attached_is_held(tmp_path):
    desk, session = Desk(tmp_path), SQLiteSession("s")
    run(desk.plain, CHARGE, session=session)
    desk.run(LOOK, session=session)
    desk.run(CHARGE, session=session)
    assert desk.charges == [1]


def test_a_first_call_that_the_session_never_got_is_held_after_a_reply_with_an_id(tmp_path):
    desk, session = Desk(tmp_path, OSError(), tool={"failure_error_function": None}), SQLiteSession("s")
    greeting = ScriptedModel([[assistant_message("Hello", item_id="msg_" + "0a" * 24)]])
    asyncio.run(finish(desk.agent.clone(model=greeting), session=session))
    with pytest.raises(UserError):
        desk.run(CHARGE, session=session)
    desk.run(CHARGE, session=session)
    assert desk.charges == [1]


def test_runs_that_begin_with_the_same_examples_or_greeting_stay_apart(tmp_path):
    desk = Desk(tmp_path)
    for opening in (run(desk.plain, LOOK), desk.run()):
        for name in "ab":
            desk.run(CHARGE, given=[*opening.to_input_list(), {"role": "user", "content": name}])
    assert desk.charges == [1] * 4


def test_sessions_stay_apart_whose_model_reuses_call_ids(tmp_path):
    desk, sessions = Desk(tmp_path), {name: SQLiteSession(name) for name in "ab"}
    for turn in ([function_call("look", {}, call_id="call_0")], [charge("call_1")]):
        for name, session in sessions.items():
            asyncio.run(finish(desk.agent.clone(model=saying(turn)), name, session=session, hooks=desk.recorder))
    assert (desk.charges, conversations(desk)) == ([1, 1], [0, 1, 0, 1])


@pytest.mark.parametrize("tracing_disabled", [False, True])
def test_a_trace_group_is_a_conversation(tmp_path, tracing_disabled):
    desk = Desk(tmp_path)
    for group in (None, None, "g", "g", "h"):
        desk.run(CHARGE, run_config=RunConfig(group_id=group, tracing_disabled=tracing_disabled))
    assert desk.reasons() == ["ok", "ok", "ok", "duplicate", "ok"]


def test_a_new_group_does_not_end_a_sessions_conversation(tmp_path):
    desk, session = Desk(tmp_path), SQLiteSession("s")
    for group in "gh":
        desk.run(CHARGE, session=session, run_config=RunConfig(group_id=group))
    assert desk.charges == [1]


def test_runs_that_share_a_context_wrapper_or_a_usage_are_not_one_conversation(tmp_path):
    desk, wrapper = Desk(tmp_path), RunContextWrapper(None, usage := Usage())
    for context in (wrapper, wrapper, RunContextWrapper(None, usage)):
        desk.run(CHARGE, context=context)
    assert desk.reasons() == ["ok"] * 3


@both_ways
@pytest.mark.parametrize("how", ["in memory", "through JSON", "in another process"])
@pytest.mark.parametrize("approve", [False, True])
def test_memory_and_the_recording_survive_an_approval_pause(tmp_path, streamed, how, approve):
    desk, model = Desk(tmp_path, tools=[], store=tmp_path / "once.db"), scripted(CHARGE, LOOK + ASK, CHARGE)

    async def paused_and_resumed():
        with trace("first request"):
            paused = await finish(desk.agent.clone(model=model), streamed=streamed, hooks=desk.recorder)
        if how == "in another process":
            desk.restart()
        options = {"approve": approve, "through_json": how != "in memory", "streamed": streamed}
        with trace("second request"):
            await resumed(desk.agent.clone(model=model), paused, hooks=desk.recorder, **options)

    asyncio.run(paused_and_resumed())
    results = wb.load(desk.recorder.path).results
    assert desk.charges == [1]
    assert list(results.diagnosis) == ["ok", "ok", "ok" if approve else "tool_failed", "duplicate"]
    assert (list(results.turn), results.run.nunique(), results.conversation.nunique()) == ([0, 1, 1, 2], 1, 1)
    assert len(desk.reasons()) == 3


@pytest.mark.parametrize("through_json", [False, True])
@pytest.mark.parametrize(("answer", "reason"), [(OSError(), "tool_failed"), ({"receipt": 1}, "large")])
def test_a_sibling_is_judged_after_a_pause_or_else_goes_to_the_model(tmp_path, through_json, answer, reason):
    rules = [lambda result, call: "large" if call.arguments["order"] == 1 else None]
    desk = Desk(tmp_path, answer, tool={"failure_error_function": lambda ctx, error: "{}"}, rules=rules)
    agent = desk.agent.clone(model=scripted(CHARGE + ASK))

    async def paused_and_resumed():
        paused = await finish(agent, hooks=desk.recorder)
        return await resumed(agent, paused, through_json=through_json, hooks=desk.recorder)

    assert asyncio.run(paused_and_resumed()).final_output == "MODEL"
    assert list(wb.read_audit(desk.gate).decisions.reason) == ["passed" if through_json else reason]
    assert decided(desk.recorder.path, desk.gate) == [("rejected", reason)]


@pytest.mark.parametrize("through_json", [False, True])
@pytest.mark.parametrize("verdicts", [(True, True), (False, True), (True, False), (False, False)])
def test_a_turn_that_is_paused_twice_is_recorded_whole_and_in_order(tmp_path, through_json, verdicts):
    desk = Desk(tmp_path, tool={"needs_approval": True}, conversation=lambda ctx: "chat")
    agent = desk.agent.clone(model=scripted(LOOK, CHARGE + LOOK + ASK))

    async def one_at_a_time():
        result = await finish(agent, hooks=desk.recorder)
        for approve in verdicts:
            result = await resumed(agent, result, approve=approve, through_json=through_json, hooks=desk.recorder)

    asyncio.run(one_at_a_time())
    capture = wb.load(desk.recorder.path)
    assert [[result.record.tool for result in turn] for turn in capture.turns] == [["look"], ["charge", "look", "ask"]]
    assert (set(capture.results.conversation), capture.results.run.nunique()) == ({"chat"}, 1)
    assert wb.read_audit(desk.gate).reconcile(capture).empty


def test_a_turn_that_is_refused_whole_after_json_is_reconciled(tmp_path):
    desk = Desk(tmp_path, tool={"needs_approval": True})
    agent = desk.agent.clone(model=scripted(LOOK, CHARGE))
    paused = asyncio.run(finish(agent, hooks=desk.recorder))
    asyncio.run(resumed(agent, paused, approve=False, hooks=desk.recorder))
    assert desk.reasons() == ["passed", "tool_failed"]


def test_calls_that_are_approved_together_are_judged_in_another_process(tmp_path):
    desk = Desk(tmp_path, tool={"needs_approval": True})

    async def both_at_once():
        paused = await finish(desk.agent.clone(model=scripted(CHARGE + ASK)))
        desk.restart()
        state = await RunState.from_string(desk.agent, paused.to_state().to_string())
        for waiting in state.get_interruptions():
            state.approve(waiting)
        return await finish(desk.agent, state)

    assert asyncio.run(both_at_once()).final_output == '{"receipt":1}'


def test_paused_runs_that_share_call_ids_get_their_own_results():
    @function_tool
    def balance(user: str):
        return json.dumps({"user": user})

    async def both():
        gate, agents, tools = wb.Gate(), {}, [balance, returning("ask", "1", needs_approval=True)]
        for user in ("a", "b"):
            turn = [function_call("balance", {"user": user}, call_id="0"), function_call("ask", {}, call_id="1")]
            agents[user] = gate.attach(Agent("x", tools=tools, model=saying(turn)))
        paused = {user: await finish(agent) for user, agent in agents.items()}
        return [(await resumed(agents[user], paused[user], through_json=False)).final_output for user in agents]

    assert asyncio.run(both()) == ['{"user": "a"}', '{"user": "b"}']


def test_a_state_that_is_resumed_twice_charges_once(tmp_path):
    desk = Desk(tmp_path, tool={"needs_approval": True})
    agent = desk.agent.clone(model=ScriptedModel([[charge("twice")], *[[assistant_message("MODEL")]] * 2]))

    async def double_click():
        paused = await finish(agent)
        await asyncio.gather(resumed(agent, paused), resumed(agent, paused))
        await resumed(agent, paused)

    asyncio.run(double_click())
    assert desk.charges == [1]


@pytest.mark.parametrize("context", [{"user": 1}, object()])
def test_a_conversation_that_is_no_id_is_refused_before_any_tool_runs(tmp_path, context):
    desk = Desk(tmp_path, conversation=customer)
    with pytest.raises(TypeError, match="Return an id"):
        desk.run(CHARGE, context=context)
    assert desk.charges == []


def test_handoffs_do_not_hide_a_sessions_conversation(tmp_path):
    desk, session = (
        Desk(tmp_path, DeclinedError(), once={"charge": wb.Once(retry_on=DeclinedError)}),
        SQLiteSession("s"),
    )
    triage, transfer = Agent("triage", handoffs=[desk.agent]), [("transfer_to_billing", {})]
    for turns in ([CHARGE], [], [], [], [CHARGE]):
        config = RunConfig(model=scripted(transfer, *turns))
        run(triage, session=session, run_config=config, hooks=desk.recorder)
    assert desk.charges == [1, 1]
    assert wb.load(desk.recorder.path).results.conversation.nunique() == 1


def test_a_ttl_ends_though_the_later_calls_of_its_conversation_are_forgotten(tmp_path, monkeypatch):
    desk, session, now = Desk(tmp_path, tools=[]), SQLiteSession("s"), time.time
    desk.run(CHARGE, *([("look", {"page": page})] for page in range(3)), session=session)
    monkeypatch.setattr(time, "time", lambda: now() + 30 * 86_400)
    desk.run(CHARGE, session=session)
    assert desk.charges == [1, 1]


def test_a_history_that_a_handoff_folds_into_one_message_is_still_read(tmp_path):
    desk, sessions = Desk(tmp_path), {user: SQLiteSession(user) for user in "ab"}
    triage = Agent("triage", handoffs=[desk.agent])
    for user in "aab":
        config = RunConfig(model=scripted([("transfer_to_billing", {})], CHARGE), nest_handoff_history=True)
        run(triage, given=f"Pay for {user}", session=sessions[user], run_config=config)
    assert desk.charges == [1, 1]


def test_lint_objects_to_a_filter_that_hides_the_history_from_the_gate(tmp_path):
    def triage(agent):
        return Agent("triage", handoffs=[handoff(agent, input_filter=remove_all_tools)])

    desk = Desk(tmp_path)
    assert list(wb.lint(triage(desk.agent)).problem) == ["history_hidden"]
    assert wb.lint(triage(Desk(tmp_path, conversation=customer).agent)).empty
    assert "history_hidden" not in list(wb.lint(desk.gate.attach(triage(desk.agent))).problem)


@both_ways
def test_a_rejection_that_ends_a_stored_run_is_recorded(tmp_path, streamed):
    desk, session = Desk(tmp_path), SQLiteSession("s")
    agent = desk.plain.clone(tool_use_behavior="stop_on_first_tool", model=scripted(CHARGE, [("ask", {})]))
    options = {"session": session, "hooks": desk.recorder, "streamed": streamed}

    async def ask_twice():
        await finish(agent, **options)
        return await resumed(agent, await finish(agent, **options), approve=False, **options)

    assert asyncio.run(ask_twice()).final_output == "Not today."
    decisions = wb.replay(desk.recorder.path, "recorded").decisions
    assert list(decisions.final_output)[1:] == ["Not today."]
    assert decisions.conversation.nunique() == 1


@pytest.mark.parametrize("ends", [False, True])
def test_a_turn_that_is_rejected_in_another_process_keeps_its_context(tmp_path, ends):
    def callback(ctx, results):
        ctx.context["asked"] += 1
        return ToolsToFinalOutputResult(ends, f"Asked {ctx.context['asked']} times")

    desk = Desk(tmp_path)
    agent = desk.plain.clone(tool_use_behavior=callback, model=scripted([("ask", {})]))
    paused = asyncio.run(finish(agent, context={"asked": 1}, hooks=desk.recorder))
    result = asyncio.run(resumed(agent, paused, approve=False, hooks=desk.recorder))
    replayed = wb.replay(desk.recorder.path, callback).decisions
    assert list(replayed.outcome) == ["accepted" if ends else "rejected"]
    assert result.final_output == (replayed.final_output[0] if ends else "MODEL")
