"""What each format tells of the model calls around its results."""

import asyncio
import json

import pytest
from agents import Agent, Runner, Usage, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from hypothesis import given
from hypothesis import strategies as st
from recordings import anthropic_turn, chat_turn, genai_tool, responses_turn, sdk_span, span, user

from workbench.captures.problem import Problem
from workbench.captures.readers.sources import read
from workbench.rules.record import ModelCall, Moment, Record


def said(words, **more):
    return {"role": "assistant", "content": words, **more}


def only(kind, source):
    return [entry for entry in read(source) if isinstance(entry, kind)]


def told(source, *fields):
    """These fields of each model call, once it is sure that each follows a turn that has results."""
    turns = {(record.conversation, record.run, record.turn) for record in only(Record, source)}
    calls = only(ModelCall, source)
    assert all(call.after is None or call[:3] in turns for call in calls)
    return [tuple(getattr(call, field) for field in fields) for call in calls]


@pytest.mark.parametrize("turn", [chat_turn, responses_turn, anthropic_turn])
def test_each_response_is_one_model_call(turn):
    first = [user(), *turn(("1", "a", "x"), ("2", "b", "y")), *turn(("3", "c", "z")), said("Done.")]
    assert told([*first, user(), said("Welcome.")], "run", "after", "last", "reply") == [
        ("1", None, False, None),
        ("1", 1, False, None),
        ("1", 2, True, "Done."),
        ("2", None, True, "Welcome."),
    ]


def test_words_beside_a_call_do_not_end_the_run():
    messages = [user(), *responses_turn(("1", "a", "x")), said("One moment."), responses_turn(("2", "b", "y"))[0]]
    assert told(messages, "after", "last", "reply") == [(None, False, None), (1, False, "One moment.")]


def test_a_conversation_without_tools_counts_and_is_no_problem():
    entries = list(read([{"messages": [user(), said("Hello.")]}]))
    assert [type(entry) for entry in entries] == [ModelCall]


def test_missing_usage_is_estimated_from_all_that_the_model_saw_and_said():
    image = {"type": "image_url", "image_url": {"url": "A" * 9000}}
    asked = user([{"type": "text", "text": "q" * 400}, image])
    record = {"system": "s" * 4000, "messages": [asked, said("a" * 40), user("q" * 400), said("a" * 40)]}
    assert told([record], "tokens", "estimated", "seconds") == [(1110, True, None), (1220, True, None)]


@pytest.mark.parametrize(
    "usage",
    [
        {"usage": {"prompt_tokens": 30, "completion_tokens": 12}},
        {"usage": {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 12}},
        {"metadata": {"usage": {"prompt_tokens": 30, "completion_tokens": 12}}},
        {"metrics": {"total_tokens": 42}},
        {"usage_metadata": {"input_tokens": 30, "output_tokens": 12, "total_tokens": 42}},
    ],
)
def test_usage_in_a_message(usage):
    assert told([user(), said("Hello.", **usage)], "tokens", "estimated") == [(42, False)]


def test_the_usage_of_a_whole_conversation_is_not_that_of_a_call():
    record = {"messages": [user(), *chat_turn(("1", "a", "x")), said("Done.")], "usage": {"total_tokens": 9000}}
    assert told([record], "estimated") == [(True,), (True,)]


@given(turns=st.integers(1, 4), id=st.sampled_from(["call_0123456789_", "c", None]), response_first=st.booleans())
def test_a_request_log_gives_each_call_once_with_its_usage(turns, id, response_first):
    messages = [user()]
    for number in range(turns):
        messages += chat_turn((id and f"{id}{number}", "f", str(number)))
    messages.append(said("Done."))
    log = []
    for at in range(1, len(messages), 2):
        response = {"choices": [{"message": messages[at]}], "usage": {"total_tokens": at}}
        fields = [("request", {"messages": messages[:at]}), ("response", response), ("latency_ms", 500)]
        log.append(dict(reversed(fields) if response_first else fields))
    assert told(log, "after", "tokens", "seconds", "last") == [
        (number or None, 2 * number + 1, 0.5, number == turns) for number in range(turns + 1)
    ]
    assert len(only(Record, log)) == turns


@function_tool
def pay() -> str:
    return "paid"


def run_till(behavior="run_llm_again", **options):
    steps = [
        ModelStep(output=[function_call("pay", {}, call_id="1")], usage=Usage(requests=1, total_tokens=100)),
        ModelStep(output=[assistant_message("It is paid.")], usage=Usage(requests=1, total_tokens=200)),
    ]
    agent = Agent(name="till", model=ScriptedModel(steps), tools=[pay], tool_use_behavior=behavior)
    return asyncio.run(Runner.run(agent, "Pay.", **options))


def test_a_run_result_and_its_state_have_the_usage_of_each_call():
    result = run_till()
    for source in (result, result.to_state().to_json()):
        assert told(source, "after", "reply", "tokens", "estimated") == [
            (None, None, 100, False),
            (1, "It is paid.", 200, False),
        ]
        assert not only(Moment, source)


def test_a_run_that_ended_on_a_result_states_its_final_output():
    result = run_till("stop_on_first_tool")
    (record,), (moment,) = only(Record, result), only(Moment, result)
    assert moment == Moment(record.conversation, record.run, record.turn, ended=True, final_output="paid")


def test_a_model_span_gives_reply_usage_and_duration():
    chat = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 30, "gen_ai.usage.output_tokens": 12}
    reply = json.dumps([{"role": "assistant", "parts": [{"type": "text", "content": "Done."}]}])
    spans = [
        span("m1", None, "chat", 0, {"gen_ai.operation.name": "chat"}),
        span("t", None, "f", 1, genai_tool("f", "x")),
        span("m2", None, "chat", 2, chat | {"gen_ai.output.messages": reply}, seconds=3),
        span("m3", None, "chat", 9, chat, trace="no tools"),
    ]
    assert told(spans, "after", "last", "reply", "tokens", "seconds") == [
        (None, False, None, None, 1),
        (1, True, "Done.", 42, 3),
        (None, True, None, 42, 1),
    ]


def test_a_turn_span_stands_in_for_a_model_span():
    turn = {"type": "custom", "name": "turn", "data": {"sdk_span_type": "turn", "usage": {"input_tokens": 7}}}
    call = {"type": "function", "name": "f", "input": "{}", "output": "x"}
    spans = [sdk_span("t", "1", 0, call), sdk_span("1", None, 0, turn), sdk_span("2", None, 2, turn)]
    assert told(spans, "after", "last", "tokens", "seconds") == [(None, False, 7, None), (1, True, 7, None)]


def test_columns_tell_of_the_call_after_each_turn():
    row = {"run": "r", "tool": "f", "output": "x", "model_reply": "", "tokens": "", "seconds": ""}
    rows = [
        row | {"turn": 1, "tokens": "90"},
        row | {"turn": 2, "model_reply": "Done.", "tokens": "120", "seconds": "1.5"},
        row | {"turn": 2, "model_reply": "Done.", "tokens": "120", "seconds": "1.5"},
        row | {"run": "other", "turn": 1},
        {"tool": "f", "output": "x", "model_reply": "Alone."},
    ]
    assert told(rows, "after", "last", "reply", "tokens", "seconds") == [
        (1, False, None, 90, None),
        (None, False, None, None, None),
        (2, True, "Done.", 120, 1.5),
        (None, False, None, None, None),
        (1, True, "Alone.", None, None),
    ]


@pytest.mark.parametrize(
    ("tokens", "seconds"), [("1,200", "1.25"), ("1.200", "1,25"), ("1 200", "１．２５"), (1200.0, 1.25)]
)
def test_numbers_are_read_as_spreadsheets_write_them(tokens, seconds):
    row = {"tool": "f", "output": "x", "tokens": tokens, "seconds": seconds}
    assert told([row], "tokens", "seconds") == [(None, None), (1200, 1.25)]


@pytest.mark.parametrize(("column", "cell"), [("tokens", "many"), ("tokens", "-120"), ("seconds", "1.5 s")])
def test_a_number_that_cannot_be_read_is_a_problem(column, cell):
    row = {"tool": "f", "output": "x", "model_reply": "Done.", "tokens": "0", "seconds": "n/a"}
    (problem,) = only(Problem, [row, row | {column: cell}])
    assert (problem.line, column in problem.problem) == (2, True)


def test_a_request_log_that_reuses_a_call_id_keeps_the_usage_of_each_call():
    messages = [user(), *chat_turn(("call_0", "f", "x")), *chat_turn(("call_0", "f", "y")), said("Done.")]
    log = [{"input": messages[:at], "output": [messages[at]], "usage": {"total_tokens": at}} for at in (1, 3, 5)]
    assert told(log, "tokens") == [(1,), (3,), (5,)]
