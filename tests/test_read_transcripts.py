"""Lists of messages, in each dialect and wherever they sit."""

import json

import pandas as pd
import pytest
from recordings import anthropic_turn, chat_turn, jsonl, loaded, records, responses_turn, table, turn_tools, user

import workbench as wb
from workbench.captures.readers.sources import read

TURNS = [chat_turn, responses_turn, anthropic_turn]
ARGS = {"id": 1}


def shape(source):
    return [(result.run, result.turn, result.tool, result.output) for result in loaded(source)]


def outputs(source):
    return [result.output for result in loaded(source)]


@pytest.mark.parametrize("turn", TURNS)
def test_user_messages_start_runs_and_responses_start_turns(turn):
    messages = [user(), *turn(("1", "a", "w"), ("2", "b", "x")), *turn(("3", "c", "y")), user(), *turn(("4", "d", "z"))]
    assert shape(messages) == [("1", 1, "a", "w"), ("1", 1, "b", "x"), ("1", 2, "c", "y"), ("2", 1, "d", "z")]


def test_results_come_in_call_order():
    asked, one, two = chat_turn(("1", "a", "x"), ("2", "b", "y"))
    assert shape([asked, two, one]) == [("1", 1, "a", "x"), ("1", 1, "b", "y")]


@pytest.mark.parametrize("turn", TURNS)
@pytest.mark.parametrize("id", ["same", "", None])
def test_call_ids_may_be_reused_or_missing(turn, id):
    messages = [*turn((id, "a", "x"), (id, "b", "y")), *turn((id, "c", "z"))]
    assert shape(messages) == [("1", 1, "a", "x"), ("1", 1, "b", "y"), ("1", 2, "c", "z")]


def test_an_output_without_a_call_is_a_result():
    orphan = {"type": "function_call_output", "call_id": "0", "output": "x"}
    assert shape([orphan]) == [("1", 1, "(unknown)", "x")]


def test_a_lost_output_is_a_problem_but_a_hosted_or_pending_call_is_not():
    hosted = {"type": "web_search_call", "id": "ws", "status": "completed"}
    lost, pending = responses_turn(("1", "a", ""))[0], responses_turn(("3", "c", ""))[0]
    capture = wb.load([hosted, lost, *responses_turn(("2", "b", "x")), pending])
    assert [(problem.line, "no recorded output" in problem.problem) for problem in capture.contents.problems] == [
        (2, True)
    ]


def test_a_tool_that_is_only_named_like_a_handoff_is_a_result():
    (result,) = loaded(chat_turn(("1", "transfer_to_human_agents", "Transfer successful")))
    assert not result.handoff


def langchain(wrap):
    calls = [{"name": "f", "args": ARGS, "id": "1", "type": "tool_call"}]
    repeated = [{"type": "tool_use", "id": "1", "name": "f", "input": ARGS}]
    return [
        wrap("human", {"content": "Go."}),
        wrap("ai", {"content": repeated, "tool_calls": calls, "additional_kwargs": {}}),
        wrap("tool", {"content": "x", "tool_call_id": "1", "name": "f", "status": "error"}),
    ]


CLASSES = {"human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage"}
VERCEL = {"toolCallId": "1", "toolName": "f"}
PYDANTIC = {"tool_name": "f", "tool_call_id": "1"}
OPENHANDS = {"tool_call_metadata": {"tool_call_id": "1", "function_name": "f"}}
CODEX = {"id": "1", "type": "mcp_tool_call", "server": "s", "tool": "f", "arguments": ARGS, "result": None}
OPENHANDS_SDK = {"tool_name": "f", "tool_call_id": "1"}
FAILURES = {
    "atif": [
        {
            "step_id": 1,
            "source": "agent",
            "tool_calls": [{"tool_call_id": "1", "function_name": "f", "arguments": ARGS}],
            "observation": {"results": [{"content": "x", "extra": {"tool_result_is_error": True}}]},
        }
    ],
    "codex exec": [
        {"type": "item.started", "item": CODEX | {"status": "in_progress"}},
        {"type": "item.completed", "item": CODEX | {"status": "failed", "error": {"message": "x"}}},
        {"type": "turn.completed"},
    ],
    "copilot": [
        {
            "type": "assistant.message",
            "data": {"content": "", "toolRequests": [{"toolCallId": "1", "name": "f", "arguments": ARGS}]},
        },
        {"type": "tool.execution_start", "data": {"toolCallId": "1", "toolName": "f", "arguments": ARGS}},
        {"type": "tool.execution_complete", "data": {"toolCallId": "1", "success": False, "error": {"message": "x"}}},
    ],
    "gemini cli": [
        {
            "type": "gemini",
            "content": "",
            "toolCalls": [{"id": "1", "name": "f", "args": ARGS, "result": "x", "status": "error"}],
        }
    ],
    "opencode": [
        {
            "info": {"role": "assistant"},
            "parts": [
                {"type": "tool", "callID": "1", "tool": "f", "state": {"status": "error", "input": ARGS, "error": "x"}}
            ],
        }
    ],
    "openhands sdk": [
        {"source": "agent", "llm_response_id": "r", "tool_call": {"arguments": ARGS}, **OPENHANDS_SDK},
        {
            "source": "environment",
            "action_id": "a",
            "observation": {"content": [{"type": "text", "text": "x"}], "is_error": True},
            **OPENHANDS_SDK,
        },
    ],
    "anthropic": [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "f", "input": ARGS}]},
        user(
            [{"type": "tool_result", "tool_use_id": "1", "is_error": True, "content": [{"type": "text", "text": "x"}]}]
        ),
    ],
    "langchain model_dump": langchain(lambda kind, fields: {"type": kind, **fields}),
    "langchain messages_to_dict": langchain(lambda kind, fields: {"type": kind, "data": fields}),
    "langchain dumpd": langchain(
        lambda kind, fields: {"lc": 1, "type": "constructor", "id": ["messages", CLASSES[kind]], "kwargs": fields}
    ),
    "autogen": [
        {"type": "TextMessage", "source": "user", "content": "Look it up."},
        {"type": "ToolCallRequestEvent", "content": [{"id": "1", "name": "f", "arguments": ARGS}]},
        {"type": "ToolCallExecutionEvent", "content": [{"call_id": "1", "content": "x", "is_error": True}]},
    ],
    "openhands": [
        {"source": "user", "action": "message", "args": {"content": "Look it up."}},
        {"source": "agent", "action": "run", "args": ARGS | {"thought": "Now."}, **OPENHANDS},
        {"source": "agent", "observation": "run", "content": "x", "success": False, **OPENHANDS},
    ],
    "pydantic-ai": [
        {"kind": "response", "parts": [{"part_kind": "tool-call", "args": ARGS, **PYDANTIC}]},
        {"kind": "request", "parts": [{"part_kind": "retry-prompt", "content": "x", **PYDANTIC}]},
        {"kind": "request", "parts": [{"part_kind": "retry-prompt", "content": "Answer again.", "tool_name": None}]},
    ],
    "ai sdk": [
        {"role": "assistant", "content": [{"type": "tool-call", "input": ARGS, **VERCEL}]},
        {
            "role": "tool",
            "content": [{"type": "tool-result", "output": {"type": "error-text", "value": "x"}, **VERCEL}],
        },
    ],
    "ai sdk ui": [
        {
            "role": "assistant",
            "parts": [{"type": "tool-f", "toolCallId": "1", "state": "output-error", "input": ARGS, "errorText": "x"}],
        }
    ],
    "bedrock": [
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "name": "f", "input": ARGS}}]},
        user([{"toolResult": {"toolUseId": "1", "status": "error", "content": [{"text": "x"}]}}]),
    ],
}
INVOCATION = {"state": "result", "args": ARGS, "result": "x", **VERCEL}
SUCCESSES = {
    "legacy functions": [
        {"role": "assistant", "content": None, "function_call": {"name": "f", "arguments": ARGS}},
        {"role": "function", "name": "f", "content": "x"},
    ],
    "semantic kernel": [
        {"role": "assistant", "items": [{"content_type": "function_call", "id": "1", "name": "f", "arguments": ARGS}]},
        {"role": "tool", "items": [{"content_type": "function_result", "id": "1", "result": "x"}]},
    ],
    "simulated user": [
        {"role": "user", "content": None, "tool_calls": [{"id": "1", "name": "f", "arguments": ARGS}]},
        {"role": "tool", "id": "1", "content": "x", "error": False},
    ],
    "gemini": [
        {"role": "model", "parts": [{"functionCall": {"name": "f", "args": ARGS}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": "x"}}]},
    ],
    "genai": [
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "1", "name": "f", "arguments": ARGS}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "1", "response": "x"}]},
    ],
    "ai sdk 4 parts": [{"role": "assistant", "parts": [{"type": "tool-invocation", "toolInvocation": INVOCATION}]}],
    "ai sdk 4 invocations": [{"role": "assistant", "content": "", "toolInvocations": [INVOCATION]}],
    "wrapped items": [
        {"type": "response_item", "payload": {"type": "function_call", "call_id": "1", "name": "f", "arguments": ARGS}},
        {"type": "response_item", "payload": {"type": "function_call_output", "call_id": "1", "output": "x"}},
    ],
}


@pytest.mark.parametrize("dialect", FAILURES | SUCCESSES)
def test_other_frameworks_dialects(dialect):
    capture = wb.load((FAILURES | SUCCESSES)[dialect])
    assert [(r.tool, r.arguments, r.output, r.error) for r in records(capture)] == [
        ("f", ARGS, "x", dialect in FAILURES)
    ]
    assert not capture.contents.problems


def test_steps_of_a_ui_message_are_turns():
    def part(id):
        return {"type": "tool-f", "toolCallId": id, "state": "output-available", "input": {}, "output": id}

    parts = [part("a"), part("b"), {"type": "step-start"}, part("c")]
    assert [turn for _, turn, _, _ in shape([{"role": "assistant", "parts": parts}])] == [1, 1, 2]


def test_stored_parts_become_the_mcp_blocks_that_the_callback_got():
    part, block = {"type": "input_text", "text": "x"}, {"type": "text", "text": "x"}
    capture = wb.load(responses_turn(("1", "a", [part]), ("2", "a", [part, part])))
    assert [(result.output, result.rebuilt) for result in records(capture)] == [(block, True), ([block, block], True)]


def test_one_wrapped_message_a_line(tmp_path):
    """A response split over lines is one turn, a sub-agent has its own run, and a rewritten line counts once."""

    def lines(id, response, **more):
        asked, answered = anthropic_turn((id, id, "x"))
        common = {"sessionId": "s", "isSidechain": False, "timestamp": "1970-01-01T00:01:00Z", **more}
        return [
            {"type": "assistant", "uuid": f"{id}1", "message": asked | {"id": response, "model": "m"}, **common},
            {"type": "user", "uuid": f"{id}2", "message": answered, "toolUseResult": {"stdout": "x"}, **common},
        ]

    rows = [{"type": "summary"}, *lines("a", "m1"), *lines("sub", "m9", agentId="7"), *lines("b", "m1")]
    (tmp_path / "log").write_text(jsonl([*rows, *lines("a", "m1"), *lines("c", "m2")]))
    capture = wb.load(tmp_path / "log")
    assert turn_tools(capture) == [["a", "b"], ["c"], ["sub"]]
    assert {(result.conversation, result.timestamp) for result in records(capture)} == {("s", 60)}
    assert not capture.contents.problems


MESSAGES = [user(), *chat_turn(("call_0123456789", "a", "x"))]


@pytest.mark.parametrize(
    "content",
    [
        jsonl(MESSAGES),
        jsonl([{"request": {"body": json.dumps({"messages": MESSAGES})}}]),
        json.dumps({"runs": [{"name": "case", "output": "done", "log": {"history": MESSAGES}}]}),
        json.dumps({"messages": MESSAGES, "copy": MESSAGES, "calls": [{"tool": "a", "output": "x"}]}),
        table([{"id": 1, "messages": json.dumps(MESSAGES)}]),
        pd.DataFrame({"messages": [MESSAGES]}).to_parquet(),
    ],
    ids=range(6),
)
def test_messages_are_found_wherever_they_sit(tmp_path, content):
    (tmp_path / "log").write_bytes(content.encode() if isinstance(content, str) else content)
    assert shape(tmp_path / "log") == [("1", 1, "a", "x")]


def test_messages_inside_an_output_are_not_results():
    assert len(loaded(chat_turn(("1", "sub_agent", json.dumps(MESSAGES))))) == 1


def history(name, id):
    turns = [chat_turn((id and f"{id}{name}{n}", "f", f"{name}{n}")) for n in range(3)]
    return [user(name), *turns[0], *turns[1], user("More."), *turns[2]]


@pytest.mark.parametrize("id", ["call_0123456789abcdef", "c", None])
def test_interleaved_requests_that_repeat_their_history_count_once(id):
    capture = wb.load([{"messages": history(name, id)[:end]} for end in range(1, 9) for name in "ab"])
    conversations = {}
    for result in records(capture):
        conversations.setdefault(result.conversation, []).append((result.run, result.turn, result.output))
    assert list(conversations.values()) == [[("1", 1, f"{n}0"), ("1", 2, f"{n}1"), ("2", 1, f"{n}2")] for n in "ab"]
    assert not capture.contents.problems


def test_a_history_that_is_trimmed_or_elided_still_counts_once():
    whole = history("a", "call_0123456789abcdef")
    elided = [*whole[:2], whole[2] | {"content": "(cleared)"}, *whole[3:5]]
    requests = [whole[:3], whole[:5], [*elided, *whole[5:]], [whole[0], *whole[3:]]]
    assert outputs([{"messages": each} for each in requests]) == ["a0", "a1", "a2"]


def test_a_fork_adds_only_its_own_results():
    start = [user(), *chat_turn(("call_shared", "f", "shared"))]
    forks = [start, start + chat_turn((None, "f", "left")), start + chat_turn((None, "f", "right"))]
    assert shape({"tries": forks}) == [("1", 1, "f", "shared"), ("1", 2, "f", "left"), ("2", 1, "f", "right")]


def test_trials_are_conversations_of_their_own_however_alike():
    assert outputs([{"trial": n, "messages": MESSAGES} for n in range(2)]) == ["x", "x"]
    assert outputs(
        [{"messages": [user(), *chat_turn(("1", "a", "x")), *chat_turn(("2", "b", end))]} for end in "yz"]
    ) == ["x", "y", "x", "z"]


def test_requests_chained_by_response_id_find_their_calls():
    call1, output1 = responses_turn(("1", "a", "x"))
    call2, output2 = responses_turn(("2", "b", "y"))
    log = [{"input": [user()], "output": [call1]}, {"input": [output1], "output": [call2]}, {"input": [output2]}]
    assert shape(log) == [("1", 1, "a", "x"), ("1", 2, "b", "y")]
    assert not wb.load(log).contents.problems


@pytest.mark.parametrize(("named", "conversations"), [({}, 2), ({"session_id": "s"}, 1)])
def test_files_share_a_conversation_only_by_a_real_id_and_never_a_turn(tmp_path, named, conversations):
    for name in "ab":
        (tmp_path / name).write_text(json.dumps({**named, "messages": MESSAGES}))
    capture = wb.load(tmp_path)
    assert len(capture.turns) == 2
    assert len({result.conversation for result in records(capture)}) == conversations


def test_an_output_past_the_limits_does_not_take_its_transcript_with_it():
    deep = {}
    for _ in range(5000):
        deep = {"in": deep}
    assert outputs(chat_turn(("1", "a", deep), ("2", "b", "x"))) == ["x"]


def test_a_record_without_messages_among_transcripts_is_a_problem():
    assert [problem.line for problem in wb.load([{"messages": MESSAGES}, {"messages": "lost"}]).contents.problems] == [
        2
    ]
    assert [problem.line for problem in wb.load([*MESSAGES, {"type": "reasoning"}, 7]).contents.problems] == [5]


def test_a_record_that_contains_itself_is_a_problem():
    loop = []
    loop += [loop, loop]
    (problem,) = read([{"messages": loop}])
    assert "200 levels" in problem.problem


def test_samples_of_an_evaluation_stay_apart_and_their_events_add_nothing():
    answer = {"role": "tool", "tool_call_id": "1", "function": "f", "content": "x"}
    sample = {"epoch": 1, "messages": [user(), answer], "events": [{"input": [answer | {"content": "elsewhere"}]}]}
    results = wb.load({"samples": [sample | {"id": 1}, sample | {"id": 2}]}).results
    assert (list(results.tool), results.conversation.nunique()) == (["f", "f"], 2)


@pytest.mark.parametrize("id", ["call_0", None])
def test_equal_tasks_without_unique_ids_are_not_merged(id):
    messages = [user(), *chat_turn((id, "pay", "paid"))]
    tasks = [{"id": number, "messages": messages} for number in range(3)]
    assert outputs(tasks) == outputs({"tasks": tasks}) == ["paid"] * 3


def test_a_reply_in_a_list_of_its_own_repeats_no_result():
    step = [{"role": "assistant", "content": "pay()"}, {"role": "tool", "content": "paid"}]
    assert outputs([{"step_0": step, "step_1": [{"role": "assistant", "content": "Done."}]}]) == ["paid"]


def test_a_request_log_may_be_newest_first():
    whole = history("a", "call_0123456789abcdef")
    assert outputs([{"messages": whole[:end]} for end in (8, 5, 3, 3)]) == ["a0", "a1", "a2"]


def test_a_tool_message_in_an_unknown_dialect_is_a_problem():
    strange = {"kind": "ToolReturn", "call_id": "2", "value": "PRIVATE"}
    (problem,) = wb.load([{"messages": MESSAGES}, {"messages": [user(), strange]}]).contents.problems
    assert (problem.line, problem.problem.startswith("1 tool message")) == (2, True)


def test_the_javascript_sdk_wraps_text_and_handoffs():
    def turn(name, words):
        output = {"type": "function_call_result", "callId": name, "output": {"type": "text", "text": words}}
        return [{"type": "function_call", "callId": name, "name": name, "arguments": "{}"}, output]

    (result,) = loaded([*turn("transfer_to_till", '{"assistant":"till"}'), *turn("pay", "paid")])
    assert (result.tool, result.output, result.agent) == ("pay", "paid", "till")


def test_the_steps_of_the_ai_sdk_count_once_and_have_their_usage():
    steps, messages = [], []
    for number in (1, 2):
        call = {"type": "tool-call", "toolCallId": str(number), "toolName": "f", "input": {}}
        answer = call | {"type": "tool-result", "output": {"type": "text", "value": "x"}}
        messages = [*messages, {"role": "assistant", "content": [call]}, {"role": "tool", "content": [answer]}]
        step = {"content": [call, answer], "finishReason": "tool-calls", "usage": {"totalTokens": number}}
        steps.append(step | {"response": {"messages": messages}})
    capture = wb.load(steps)
    assert (outputs(capture), [call.tokens for call in capture.contents.model_calls]) == (["x", "x"], [1, 2])


def test_messages_that_pandas_read_from_parquet_keep_their_calls(tmp_path):
    pd.DataFrame({"messages": [MESSAGES], "request": [{"messages": MESSAGES}]}).to_parquet(tmp_path / "log")
    for column in ("messages", "request"):
        assert shape(pd.read_parquet(tmp_path / "log", columns=[column])) == [("1", 1, "a", "x")]


def test_an_invocation_that_a_message_holds_twice_counts_once():
    assert outputs([SUCCESSES["ai sdk 4 parts"][0] | {"toolInvocations": [INVOCATION]}]) == ["x"]


def test_a_tool_message_whose_output_is_not_found_is_a_problem_and_no_null():
    capture = wb.load([*MESSAGES, {"role": "tool", "tool_call_id": "b", "said": "PRIVATE"}])
    assert (outputs(capture), list(capture.problems.line)) == (["x"], [4])


def test_a_trajectory_of_steps_with_observations():
    calls = [{"tool_call_id": id, "function_name": "f", "arguments": ARGS} for id in "12"]
    results = [{"source_call_id": id, "content": id} for id in "21"]
    acts = {"tool_calls": calls, "observation": {"results": results}, "metrics": {"prompt_tokens": 7}}
    steps = [("user", "Go.", {}), ("agent", "", acts), ("agent", "Done.", {"metrics": {"prompt_tokens": 9}})]
    capture = wb.load({"steps": [{"step_id": 1, "source": who, "message": said} | more for who, said, more in steps]})
    assert shape(capture) == [("1", 1, "f", "1"), ("1", 1, "f", "2")]
    assert [(call.reply, call.tokens) for call in capture.contents.model_calls] == [(None, 7), ("Done.", 9)]


@pytest.mark.parametrize("blank", ["", "None", float("nan")])
def test_a_blank_cell_of_tool_calls_is_no_call(blank):
    capture = wb.load([*MESSAGES, {"role": "assistant", "content": "Done.", "tool_calls": blank}])
    assert capture.contents.model_calls[-1].last


def test_the_system_prompt_of_openhands_is_no_model_call():
    prompt = {"source": "agent", "action": "system", "args": {"content": "Be brief."}}
    assert len(wb.load([prompt, *FAILURES["openhands"]]).contents.model_calls) == 1


def test_a_resumed_log_in_another_file_adds_only_its_new_lines(tmp_path):
    messages = [user(), *anthropic_turn(("1", "a", "x")), *anthropic_turn(("2", "b", "y"))]
    lines = [{"uuid": str(at), "isSidechain": False, "message": each} for at, each in enumerate(messages)]
    (tmp_path / "1").write_text(jsonl(lines[:3]))
    (tmp_path / "2").write_text(jsonl(lines))
    assert outputs(tmp_path) == ["x", "y"]


def test_a_sub_agent_in_a_stream_does_not_end_the_turn_that_started_it():
    asked, answered = anthropic_turn(("1", "task", "x"))
    inner = [{"message": each, "parent_tool_use_id": "1"} for each in [user(), *anthropic_turn(("2", "read", "y"))]]
    capture = wb.load([{"message": asked}, *inner, {"message": answered}])
    assert (turn_tools(capture), len(capture.problems)) == ([["task"], ["read"]], 0)


def test_a_stream_that_tells_of_a_message_several_times_counts_it_once():
    call = {"role": "assistant", "content": [{"type": "toolCall", "id": "1", "name": "read", "arguments": {}}]}
    names = {"toolCallId": "1", "toolName": "read"}
    answer = {"role": "toolResult", "content": "x", **names}
    events = [
        {"type": "message_end", "message": user()},
        {"type": "message_update", "message": call},
        {"type": "message_end", "message": call},
        {"type": "tool_execution_end", "result": "x", **names},
        {"type": "message_start", "message": answer},
        {"type": "message_end", "message": answer},
        {"type": "turn_end", "message": call, "toolResults": [answer]},
        {"type": "agent_end", "messages": [user(), call, answer]},
    ]
    capture = wb.load(events)
    assert (turn_tools(capture), len(capture.problems)) == ([["read"]], 0)
    assert len(wb.load([events[3]])) == 1
