"""OpenTelemetry, Phoenix and Langfuse traces."""

import json

import pandas as pd
import pytest
from recordings import (
    START,
    chat_turn,
    genai_tool,
    iso,
    jsonl,
    loaded,
    observation,
    openinference_tool,
    otlp,
    records,
    span,
    table,
    turn_tools,
    user,
)

import workbench as wb

AGENT = {"openinference.span.kind": "AGENT", "agent.name": "desk", "session.id": "s"}
MODEL = {"openinference.span.kind": "LLM"}
SPANS = [
    span("t2", "a", "b", 3, openinference_tool("b", "y"), status={"code": "ERROR"}),
    span("t1", "a", "a", 2, openinference_tool("a", "x")),
    span("m1", "a", "chat", 1, MODEL),
    span("t3", "a", "execute_tool c", 5, genai_tool("c", "z")),
    span("m2", "a", "chat", 4, {"gen_ai.operation.name": "chat"}),
    span("a", None, "desk", 0, AGENT, seconds=9),
]
OBSERVATIONS = [
    observation("t2", "a", "TOOL", "b", 3, '"y"', level="ERROR"),
    observation("t1", "a", "SPAN", "run", 2, "x", metadata=json.dumps({"attributes": {"gen_ai.tool.name": "a"}})),
    observation("m1", "a", "GENERATION", "chat", 1),
    observation("t3", "a", "TOOL", "c", 5, "z"),
    observation("m2", "a", "GENERATION", "chat", 4),
    observation("a", None, "AGENT", "desk", 0),
]
SNAKE = {"traceId": "trace_id", "parentObservationId": "parent_observation_id", "startTime": "start_time"}
BLOB_EXPORT = [{SNAKE.get(key, key): value for key, value in row.items()} | {"session_id": "s"} for row in OBSERVATIONS]


def console(each):
    """A span as the Python SDK's console exporter prints it."""
    return {
        "name": each["name"],
        "context": {"trace_id": "0xtrace", "span_id": f"0x{each['span_id']}"},
        "parent_id": each["parent_span_id"] and f"0x{each['parent_span_id']}",
        "start_time": iso(each["start_time"] // 10**9 - START),
        "status": {"status_code": "ERROR" if "status" in each else "UNSET"},
        "attributes": each["attributes"],
    }


def nested(attributes):
    tree = {}
    for key, value in attributes.items():
        *path, last = key.split(".")
        branch = tree
        for name in path:
            branch = branch.setdefault(name, {})
        branch[last] = value
    return tree


PHOENIX = pd.json_normalize([console(each) for each in SPANS]).rename(columns={"status.status_code": "status_code"})
EXPORTS = {
    "flat list": json.dumps(SPANS),
    "otlp": json.dumps(otlp(SPANS), indent=1),
    "otlp lines": jsonl(otlp([each]) for each in SPANS),
    "console": "\n".join(json.dumps(console(each), indent=4) for each in SPANS),
    "nested attributes": jsonl(console(each) | {"attributes": nested(each["attributes"])} for each in SPANS),
    "phoenix csv": PHOENIX.to_csv(),
    "phoenix parquet": PHOENIX.to_parquet(),
    "langfuse download": json.dumps(
        {
            "trace": {
                "id": "trace-1",
                "sessionId": "s",
                "output": json.dumps({"messages": chat_turn(("1", "a", "x"))}),
                "observations": [row | {"output": None} for row in OBSERVATIONS],
            },
            "observations": OBSERVATIONS,
        }
    ),
    "langfuse api": json.dumps({"data": [{"id": "trace-1", "sessionId": "s", "observations": OBSERVATIONS}]}),
    "langfuse jsonl": jsonl(BLOB_EXPORT),
    "langfuse csv": table(BLOB_EXPORT),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_of_a_trace_gives_the_same_results(tmp_path, export):
    content = EXPORTS[export]
    (tmp_path / "trace").write_bytes(content.encode() if isinstance(content, str) else content)
    capture = wb.load(tmp_path / "trace")
    assert [(r.turn, r.tool, r.output, r.error, r.timestamp - START) for r in records(capture)] == [
        (1, "a", "x", False, 2),
        (1, "b", "y", True, 3),
        (2, "c", "z", False, 5),
    ]
    assert {(r.conversation, r.agent, r.arguments) for r in records(capture)} == {("s", "desk", "{}")}
    assert len({result.run for result in records(capture)}) == 1
    assert not capture.contents.problems


def test_without_model_spans_calls_that_overlap_are_a_turn():
    starts = {"a": 0, "b": 1, "c": 5}
    spans = [span(tool, None, tool, start, genai_tool(tool, "x"), seconds=2) for tool, start in starts.items()]
    assert turn_tools(spans) == [["a", "b"], ["c"]]


def test_the_model_span_gives_call_order_and_ids():
    prefix = "llm.output_messages.0.message."
    asked = {f"{prefix}role": "assistant"}
    for number, tool in enumerate("ba"):
        call = f"{prefix}tool_calls.{number}.tool_call."
        asked |= {f"{call}id": f"id-{tool}", f"{call}function.name": tool, f"{call}function.arguments": "{}"}
    capture = wb.load([*SPANS[:2], span("m1", "a", "chat", 1, MODEL | asked)])
    assert [(result.tool, result.call_id) for result in records(capture)] == [("b", "id-b"), ("a", "id-a")]


def test_a_handoff_span_is_not_a_result():
    handoff = span("h", "a", "handoff to refunds", 3, {"openinference.span.kind": "TOOL", "output.value": "refunds"})
    assert [(r.tool, r.handoff) for r in loaded([*SPANS, handoff])] == [("a", True), ("b", True), ("c", False)]


@pytest.mark.parametrize("hidden", [None, "__REDACTED__"])
def test_a_tool_span_without_its_output_is_a_problem(hidden):
    capture = wb.load([*SPANS, span("t4", "a", "d", 6, openinference_tool("d", hidden))])
    assert len(records(capture)) == 3
    assert [(problem.line, "without its output" in problem.problem) for problem in capture.contents.problems] == [
        (7, True)
    ]


def test_a_call_that_two_instrumentations_recorded_counts_once():
    assert turn_tools([*SPANS, span("inner", "t3", "c", 5, genai_tool("c", "z"))]) == [["a", "b"], ["c"]]


def test_content_in_a_tool_message_or_in_events():
    message = json.dumps({"type": "tool", "data": {"content": "x", "tool_call_id": "1", "status": "error"}})
    events = [
        {"name": "gen_ai.tool.message", "attributes": {"content": "{}"}},
        {"name": "gen_ai.choice", "attributes": {"message": '[{"text": "y"}]'}},
    ]
    spans = [
        span("1", None, "a", 0, openinference_tool("a", message)),
        span("2", None, "b", 1, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "b"}, events=events),
        span("3", None, "c", 2, openinference_tool("c", '{"type": "text", "text": "z"}')),
    ]
    assert [(r.output, r.arguments, r.error, r.rebuilt) for r in loaded(spans)] == [
        ("x", "{}", True, True),
        ("y", "{}", False, True),
        ({"type": "text", "text": "z"}, "{}", False, True),
    ]


def test_requests_stand_in_only_when_no_tool_span_has_an_output():
    messages = [user(), *chat_turn(("1", "f", "x")), *chat_turn(("2", "g", "y"))]
    definition = {"role": "tool", "content": {"type": "function", "function": {"name": "f"}}}
    requests = [
        span(f"r{end}", None, "chat", end, MODEL | {"gen_ai.input.messages": json.dumps([*messages[:end], definition])})
        for end in (1, 3, 5)
    ]
    assert turn_tools(requests) == [["f"], ["g"]]
    assert turn_tools([*requests, SPANS[1]]) == [["a"]]


def test_long_chains_and_loops_of_parents_end():
    chain = [span(str(n), str((n + 1) % 5000), "f", n, genai_tool(f"f{n}", "x")) for n in range(5000)]
    assert len(loaded(chain)) == 5000


def test_a_repeat_is_seen_through_arguments_that_a_span_wrapped():
    spans = []
    for at, id in ((0, "1"), (2, "2")):
        wrapped = {"gen_ai.tool.call.id": id, "gen_ai.tool.call.arguments": json.dumps({"inputs": {}, "step": at})}
        spans.append(
            span(f"m{id}", None, "chat", at, MODEL | {"output.value": json.dumps(chat_turn((id, "f", ""))[0])})
        )
        spans.append(span(f"t{id}", None, "f", at + 1, genai_tool("f", "x") | wrapped))
    assert list(wb.load(spans).results.diagnosis) == ["ok", "duplicate"]


def test_an_empty_langfuse_output_does_not_hide_the_adk_response():
    metadata = json.dumps({"attributes": {"gcp.vertex.agent.tool_response": '{"ok": false}'}})
    assert wb.load([observation("t", None, "TOOL", "f", 0, "{}", metadata=metadata)]).raw(0) == '{"ok": false}'


def test_a_log_record_without_a_kind_is_a_tool_span_if_it_holds_a_tool_message():
    outputs = ["words", json.dumps({"type": "tool", "name": "f", "tool_call_id": "1", "content": "x"})]
    events = [[{"body": {"output": {"messages": [{"content": output}]}}}] for output in outputs]
    assert turn_tools([span(str(at), None, "log", at, {}, span_events=each) for at, each in enumerate(events)]) == [
        ["f"]
    ]


def test_the_agent_span_names_the_agent_before_a_tool_span_does():
    tool = span("t", "a", "f", 1, genai_tool("f", "x") | {"gen_ai.agent.name": "any agent"})
    assert list(wb.load([tool, SPANS[-1]]).results.agent) == ["desk"]


def test_requests_stand_in_where_tool_spans_record_only_errors():
    messages = [user(), *chat_turn(("1", "a", "x"), ("2", "b", "declined"))]
    request = span("r", None, "chat", 4, MODEL | {"gen_ai.input.messages": json.dumps(messages)})
    tools = [span("a", None, "a", 1, genai_tool("a", None)), SPANS[0] | {"attributes": genai_tool("b", None)}]
    assert [result.output for result in loaded([*tools, request])] == ["x", "declined"]


@pytest.mark.parametrize("exports", [("flat list", "otlp"), ("langfuse download", "langfuse download")])
def test_a_trace_that_two_exports_hold_counts_once(tmp_path, exports):
    for number, export in enumerate(exports):
        (tmp_path / str(number)).write_text(EXPORTS[export])
    capture = wb.load(tmp_path)
    assert (turn_tools(capture), len(capture.contents.model_calls)) == ([["a", "b"], ["c"]], 2)
    assert capture.problems.empty


def test_spans_that_only_share_made_up_ids_stay_apart(tmp_path):
    for start in (0, 60):
        (tmp_path / str(start)).write_text(jsonl([span("1", None, "f", start, genai_tool("f", "x"))]))
    assert len(loaded(tmp_path)) == 2


@pytest.mark.parametrize("prompt", [json.dumps, lambda messages: json.dumps({"messages": messages})])
def test_a_prompt_attribute_may_hold_all_messages(prompt):
    request = span("r", None, "chat", 0, MODEL | {"gen_ai.prompt": prompt([user(), *chat_turn(("1", "f", "x"))])})
    assert turn_tools([request]) == [["f"]]


def test_calls_of_one_tool_without_ids_are_told_apart_by_their_arguments():
    calls = [{"id": id, "function": {"name": "f", "arguments": f"[{id}]"}} for id in "12"]
    asked = MODEL | {"output.value": json.dumps({"role": "assistant", "tool_calls": calls})}
    tools = [span(id, None, "f", 1, genai_tool("f", id) | {"gen_ai.tool.call.arguments": f"[{id}]"}) for id in "21"]
    results = loaded([span("m", None, "chat", 0, asked), *tools])
    assert [(result.call_id, result.output) for result in results] == [("1", "1"), ("2", "2")]
