"""A damaged recording gives results, problems or a CaptureError, and nothing else."""

import copy
import gzip
import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import chat_turn, jsonl, otlp, records, responses_turn, sdk_span, user
from test_read_tables import CSV, ROWS
from test_read_tracers import langsmith, logfire, mlflow, opik, scene, weave
from test_read_traces import EXPORTS, OBSERVATIONS, SPANS
from test_read_transcripts import FAILURES, SUCCESSES

import workbench as wb

ITEMS = [user(), *responses_turn(("1", "a", [{"type": "input_text", "text": "x"}]), ("2", "b", "y"))]
STATE_ITEMS = [{"type": "tool_call_output_item", "raw_item": raw, "agent": {"name": "a"}, "output": 1} for raw in ITEMS]
REQUEST = {"gen_ai.operation.name": "chat", "llm.input_messages.0.message.role": "tool", "output.value": ITEMS}
DOCUMENTS = {
    "flat": [
        row | {"arguments": {}, "call_id": "1", "agent": "a", "label": "ok", "error": False, "tokens": 1}
        for row in ROWS
    ],
    "ours": [{"workbench": "capture", "format": 1, "tool": "a", "output": "x", "turn": 1, "timestamp": "2024-01-01"}],
    "chat": [{"session_id": "s", "messages": [user(), *chat_turn(("1", "a", "x"))]}] * 2,
    "run state": [{"$schemaVersion": "1.18", "original_input": ITEMS, "generated_items": STATE_ITEMS}],
    "sdk spans": [sdk_span("1", "2", 0, {"type": "function", "name": "a", "input": "{}", "output": "x"})],
    "requests": [SPANS[2] | {"attributes": REQUEST}],
    "spans": SPANS,
    "otlp": [otlp(SPANS[:2])],
    "langfuse": OBSERVATIONS,
    **{tracer.__name__: scene(tracer) for tracer in (langsmith, logfire, mlflow, opik, weave)},
    "request log": [{"input": ITEMS, "response": {"output": ITEMS[1:2], "usage": {"total_tokens": 1}}, "tools": []}]
    * 2,
    **FAILURES,
    **SUCCESSES,
}


def session_file():
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA page_size = 512")
        database.execute("CREATE TABLE agent_messages (session_id, message_data, created_at)")
        database.executemany("INSERT INTO agent_messages VALUES ('s', ?, 1)", [(json.dumps(item),) for item in ITEMS])
        database.commit()
        return database.serialize()


FILES = {
    "csv": CSV,
    "json": json.dumps(DOCUMENTS["chat"], indent=1),
    "jsonl": jsonl(ROWS),
    "gzip": gzip.compress(jsonl(ROWS).encode(), mtime=0),
    "parquet": pd.DataFrame(ROWS).to_parquet(),
    "sqlite": session_file(),
    "console": EXPORTS["console"],
    "langfuse csv": EXPORTS["langfuse csv"],
}


def slots(value):
    """Every (container, key) in a document."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [slot for key in keys for slot in ((value, key), *slots(value[key]))]


PIECES = [container[key] for container, key in slots(list(DOCUMENTS.values()))]
KEYS = sorted({key for _, key in slots(list(DOCUMENTS.values())) if isinstance(key, str)})
ODDITIES = st.sampled_from(
    [None, True, -1, 10**400, float("nan"), float("inf"), "", "\ud800", "²", [], {}, [[]], [None]]
)


def assert_sound(source):
    try:
        capture = wb.load(source)
    except wb.CaptureError as error:
        assert "Accepted:" in str(error) or "path" in str(error)
    else:
        assert all(type(result.tool) is str and result.conversation and result.source for result in records(capture))
        assert len(capture.results) == len(records(capture)) > 0
        assert len(capture.problems) == len(capture.contents.problems)


@pytest.mark.parametrize("name", DOCUMENTS)
@given(data=st.data())
def test_fields_that_are_missing_misplaced_or_of_another_type(name, data):
    document = copy.deepcopy(DOCUMENTS[name])
    for _ in range(data.draw(st.integers(1, 4))):
        container, key = data.draw(st.sampled_from(slots(document)))
        change = data.draw(
            st.sampled_from(["replace", "add", "remove"] if isinstance(container, dict) else ["replace"])
        )
        if change == "remove":
            del container[key]
        else:
            key = key if change == "replace" else data.draw(st.sampled_from(KEYS))
            container[key] = copy.deepcopy(data.draw(ODDITIES | st.sampled_from(PIECES)))
    before = json.dumps(document)
    assert_sound(document)
    assert json.dumps(document) == before


@pytest.mark.parametrize("name", FILES)
@given(data=st.data())
def test_files_that_are_cut_or_overwritten(tmp_path, name, data):
    content = bytearray(FILES[name].encode() if isinstance(FILES[name], str) else FILES[name])
    places = st.integers(0, len(content) - 1)
    for at, byte in data.draw(st.lists(st.tuples(places, st.sampled_from(b'\0\n\r",:[]{}\\9\xff')), max_size=4)):
        content[at] = byte
    (tmp_path / "damaged").write_bytes(content[: data.draw(st.none() | places)])
    assert_sound(tmp_path / "damaged")
