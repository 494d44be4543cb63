"""One scene as Logfire, MLflow, LangSmith and Langfuse write it: a call, a call that raises, and a reply."""

import json

import pytest
from recordings import chat_turn, genai_tool, iso, jsonl, loaded, span, table, user

import workbench as wb

REPLY = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}]
USAGE = {"input_tokens": 30, "output_tokens": 12}
SCENE = [("model", "chat", []), ("tool", "find", "found"), ("failed", "pay", "declined"), ("model", "chat", REPLY)]


def as_json(attributes):
    return {key: json.dumps(value) for key, value in attributes.items()}


def logfire(at, kind, name, output):
    if kind == "model":
        template = "Responses API with {gen_ai.request.model!r}"
        attributes = as_json({"response": {"output": output}, "usage": USAGE})
    else:
        template, attributes = "Function: {name}", {"name": name, "input": "{}", "output": output}
    attributes |= {"logfire.msg_template": template, "group_id": "s"}
    return span(
        str(at), None, template, at, attributes, status={"status_code": "ERROR" if kind == "failed" else "UNSET"}
    )


def mlflow(at, kind, name, output):
    fields = {"spanType": "CHAT_MODEL" if kind == "model" else "TOOL", "spanInputs": {}, "spanOutputs": output}
    attributes = as_json({f"mlflow.{key}": value for key, value in (fields | {"chat.tokenUsage": USAGE}).items()})
    status = {"code": "STATUS_CODE_ERROR" if kind == "failed" else "STATUS_CODE_OK"}
    return span(str(at), None, name, at, attributes | as_json({"session.id": "s"}), status=status)


def langsmith(at, kind, name, output):
    return {
        "id": str(at),
        "trace_id": "t",
        "session_id": "the project",
        "name": name,
        "run_type": "llm" if kind == "model" else "tool",
        "start_time": iso(at),
        "end_time": iso(at + 1),
        "inputs": {},
        "outputs": None if kind == "failed" else {"output": output},
        "error": output if kind == "failed" else None,
        "extra": {"metadata": {"thread_id": "s", "usage_metadata": USAGE}},
    }


def langfuse(at, kind, name, output):
    fields = {"type": "generation" if kind == "model" else "tool", "level": "ERROR" if kind == "failed" else "DEFAULT"}
    fields |= as_json({"input": {}, "output": output, "usage_details": {"input": 30, "output": 12}})
    attributes = {f"langfuse.observation.{key}": value for key, value in fields.items()}
    return span(str(at), None, name, at, attributes | {"session.id": "s"})


def braintrust(at, kind, name, output):
    ids = {"id": f"row {at}", "span_id": str(at), "root_span_id": "s", "span_parents": ["s"]}
    content = {"input": "{}", "output": output, "error": output if kind == "failed" else None}
    attributes = {"name": name, "type": "llm" if kind == "model" else "tool"}
    return ids | content | {"span_attributes": attributes, "metrics": {"start": at + 1, "end": at + 2, "tokens": 42}}


def opik(at, kind, name, output):
    ids = {
        "id": str(at),
        "trace_id": "s",
        "project_name": "p",
        "name": name,
        "type": "llm" if kind == "model" else "tool",
    }
    content = {
        "input": {},
        "output": {"output": output},
        "error_info": {"message": output} if kind == "failed" else None,
    }
    return ids | content | {"start_time": iso(at), "end_time": iso(at + 1), "usage": USAGE}


def agentops(at, kind, name, output):
    attributes = {"agentops.span.kind": "llm" if kind == "model" else "tool", "session.id": "s"}
    if kind != "model":
        attributes |= {"tool.name": name, "tool.parameters": "{}", "tool.result": output}
    elif output:
        attributes |= {"gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.content": "Done."}
    if kind == "failed":
        attributes["error.type"] = "AgentError"
    return span(str(at), None, name, at, attributes | {"gen_ai.usage.total_tokens": 42})


def laminar(at, kind, name, output):
    attributes = as_json({"lmnr.span.input": "{}", "lmnr.span.output": output})
    attributes |= {"lmnr.span.type": "LLM" if kind == "model" else "TOOL", "llm.usage.total_tokens": 42}
    attributes |= {"gen_ai.usage.input_tokens": 30, "gen_ai.usage.cache_read_input_tokens": 20, "session.id": "s"}
    return span(str(at), None, name, at, attributes, status={"code": 2 if kind == "failed" else 0})


def weave(at, kind, name, output):
    call = {"id": str(at), "trace_id": "s", "op_name": name, "started_at": iso(at), "ended_at": iso(at + 1)}
    if kind == "model":
        # The OpenAI client's own call, whose request repeats the results.
        response = {"object": "response", "output": output, "usage": USAGE}
        return call | {"inputs": {"input": [user(), *chat_turn(("1", "find", "found"))]}, "output": response}
    result = {"output": output, "error": {"message": "It raised."} if kind == "failed" else None}
    return call | {"display_name": name, "attributes": {"type": "function"}, "output": result}


def scene(tracer):
    return [tracer(at, *step) for at, step in enumerate(SCENE)]


def cells(row):
    return {key: json.dumps(value) if isinstance(value, dict) else value for key, value in row.items()}


TRACERS = (logfire, mlflow, langsmith, langfuse, braintrust, opik, agentops, laminar, weave)
OPIK_TRACE = {"id": "t", "name": "desk", "thread_id": "s", "start_time": iso(0), "last_updated_at": iso(9)}
OPIK_TRACE |= {"project_name": "p"}
OPIK_TRACE |= {"input": {"input": [user(), *chat_turn(("1", "find", "found"))]}, "output": {"output": REPLY}}
EXPORTS = {tracer.__name__: jsonl(scene(tracer)) for tracer in TRACERS} | {
    "mlflow trace": json.dumps({"info": {"trace_id": "tr"}, "data": {"spans": scene(mlflow)}}),
    "langsmith tree": json.dumps(langsmith(9, "tool", "", "") | {"run_type": "chain", "child_runs": scene(langsmith)}),
    "opik with its trace": jsonl([OPIK_TRACE, *(each | {"trace_id": "t"} for each in scene(opik))]),
    "opik tree": json.dumps(OPIK_TRACE | {"spans": [each | {"trace_id": None} for each in scene(opik)]}),
    "langsmith csv": table([cells(row) for row in scene(langsmith)]),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_every_tracer_gives_the_same_results_and_model_calls(tmp_path, export):
    (tmp_path / "trace").write_text(EXPORTS[export])
    capture = wb.load(tmp_path / "trace")
    assert [(r.conversation, r.turn, r.tool, r.output, r.error) for r in loaded(capture)] == [
        ("s", 1, "find", "found", False),
        ("s", 1, "pay", "declined", True),
    ]
    assert [call[2:] for call in capture.contents.model_calls] == [
        (None, False, None, 42, 1, False),
        (1, True, "Done.", 42, 1, False),
    ]
    assert capture.problems.empty


def test_guardrails_and_handoffs_in_langsmith_are_no_results():
    guardrail = langsmith(2, "tool", "polite", "") | {"outputs": {}, "extra": {"metadata": {"triggered": False}}}
    handoff = langsmith(3, "tool", "Handoff", "") | {"run_type": "chain", "inputs": {"from_agent": "desk"}}
    capture = wb.load([*scene(langsmith)[:2], guardrail, handoff])
    assert [(record.tool, record.handoff) for record in loaded(capture)] == [("find", True)]
    assert capture.problems.empty


@pytest.mark.parametrize(
    "handoff",
    [
        braintrust(2, "tool", "Handoff", None) | {"metadata": {"from_agent": "desk"}},
        span("h", None, "agents.handoff", 2, {"lmnr.span.type": "TOOL", "openai.agents.handoff.from": "d"}, trace="s"),
        span("h", None, "handoff", 2, {"from_agent": "desk"}, trace="s"),
    ],
    ids=["braintrust", "laminar", "agentops"],
)
def test_a_handoff_marks_its_turn(handoff):
    capture = wb.load([*scene(weave)[:2], handoff | {"start_time": iso(2), "metrics": None}])
    assert ([record.handoff for record in loaded(capture)], len(capture.problems)) == ([True], 0)


def test_a_tool_may_look_like_a_handoff():
    assert len(loaded([langsmith(0, "tool", "route", "x") | {"inputs": {"from_agent": "desk"}}])) == 1
    assert [record.tool for record in loaded([braintrust(0, "tool", "handoff", "x")])] == ["handoff"]


def test_braintrust_names_the_group_and_the_agent():
    agent = braintrust(0, "tool", "desk", None) | {"span_id": "s", "span_parents": []}
    (record,) = loaded([agent | {"metadata": {"handoffs": [], "group_id": "g"}}, braintrust(1, "tool", "f", "x")])
    assert (record.conversation, record.agent) == ("g", "desk")


def test_an_agent_that_runs_during_its_sibling_has_a_run_of_its_own():
    def agent(name, start, seconds):
        inner = span(f"{name} tool", name, "f", start, genai_tool(name, "x"))
        return [span(name, "root", name, start, {"gen_ai.operation.name": "invoke_agent"}, seconds=seconds), inner]

    first, after, during = loaded([*agent("a", 0, 5), *agent("b", 2, 1), *agent("c", 5, 1)])
    assert first.run == after.run != during.run


def test_a_model_call_that_was_recorded_twice_side_by_side_counts_once():
    assert len(wb.load([*scene(mlflow), scene(mlflow)[3] | {"span_id": "twin"}]).contents.model_calls) == 2


def test_traceloop_keeps_the_arguments_among_the_details_of_a_step():
    def call(at):
        details = json.dumps({"inputs": {"order": "A"}, "metadata": {"langgraph_step": at}})
        attributes = {"gen_ai.tool.call.arguments": details, "traceloop.entity.input": details}
        return span(str(at), None, "pay", at, genai_tool("pay", "x") | attributes)

    assert list(wb.load([call(0), call(2)]).results.diagnosis) == ["ok", "duplicate"]


def test_a_model_call_that_two_instrumentations_recorded_counts_once():
    inner = mlflow(0, "model", "client", []) | {"span_id": "inner", "parent_span_id": "0"}
    assert len(wb.load([*scene(mlflow), inner]).contents.model_calls) == 2


def test_mlflow_states_the_final_output():
    root = as_json({"mlflow.spanType": "AGENT", "mlflow.openai.agent_run_root": True, "mlflow.spanOutputs": "Found."})
    (moment,) = wb.load([*scene(mlflow)[:2], span("root", None, "run", 0, root)]).contents.moments.values()
    assert (moment.turn, moment.ended, moment.final_output) == (1, True, "Found.")


def test_a_tool_span_in_an_unknown_convention_is_a_problem():
    strange = span("2", None, "g", 1, {"acme.span.kind": "tool", "acme.result": "PRIVATE"})
    (problem,) = wb.load([span("1", None, "f", 0, genai_tool("f", "x")), strange]).contents.problems
    assert (problem.line, "tracer is not known" in problem.problem) == (2, True)


def test_an_export_of_root_runs_alone_gives_the_results_in_their_messages():
    root = langsmith(0, "chain", "graph", None) | {"run_type": "chain"}
    root["outputs"] = {"messages": [user(), *chat_turn(("1", "find", "found"))]}
    assert [(r.conversation, r.tool, r.output) for r in loaded([root])] == [("s", "find", "found")]


def test_an_export_of_traces_alone_gives_the_results_in_their_input():
    assert [(r.conversation, r.tool, r.output) for r in loaded([OPIK_TRACE])] == [("s", "find", "found")]


def test_the_span_that_sums_up_parallel_calls_is_neither_a_result_nor_a_problem():
    spans = [span(name, None, name, 0, genai_tool(name, "x")) for name in ("a", "(merged tools)")]
    assert repr(wb.load(spans)) == repr(wb.load(spans[:1]))
