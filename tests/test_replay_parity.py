"""A replayed callback is given what the Runner would give it, and ends a run as it would."""

import _thread
import asyncio
import json
import signal
import threading
from contextlib import closing

import pytest
from agents import Agent, StopAtTools
from agents import ToolsToFinalOutputResult as Final
from helpers import capture_of, decided, returning, run, take_last
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import workbench as wb


class Order(BaseModel):
    order: str


async def describes(ctx, results):
    await asyncio.sleep(0)
    items = [r.run_item for r in results]
    seen = [(r.tool.name, type(r.output), hasattr(r, "ok")) for r in results]
    return Final(True, [seen, [(i.raw_item["output"], i.custom_data, i.agent.name) for i in items], ctx.usage.requests])


CANDIDATES = [
    "run_llm_again",
    "stop_on_first_tool",
    StopAtTools(stop_at_tool_names=["b"]),
    {"stop_at_tool_names": "abc"},
    take_last,
    describes,
    wb.Gate(),
    wb.Gate(tools=["b"], text_tools=["c"]),
    lambda ctx, results: Final(True, json.loads(results[0].output)),
    lambda ctx, results: Final("no", None),
    lambda ctx, results: Final(len(results) > 1, ""),
    lambda ctx, results: True,
]
outputs = st.sampled_from(['{"n": 1}', '{"n":', "", None, "done", "Error: x", 7, b"ab", Order(order="A")]) | st.builds(
    lambda value, wrap: wrap({"名": value}),
    st.lists(st.integers() | st.none(), max_size=2),
    st.sampled_from([dict, json.dumps, lambda value: {"type": "text", "text": json.dumps(value)}]),
)


@settings(max_examples=200)
@given(st.sampled_from(CANDIDATES), st.lists(st.lists(outputs, min_size=1, max_size=3), min_size=1, max_size=3))
def test_a_replay_ends_a_run_as_the_runner_does(candidate, turns):
    named = [[("abc"[i] + "_" * t, output) for i, output in enumerate(turn)] for t, turn in enumerate(turns)]
    rows = [
        {"run": "r", "turn": t, "agent": "x", "tool": n, "output": o} for t, turn in enumerate(named) for n, o in turn
    ]
    last = wb.replay(wb.load(rows), {"x": candidate}).decisions.query("reached").iloc[-1]
    agent = Agent("x", tools=[returning(*pair) for turn in named for pair in turn], tool_use_behavior=candidate)
    try:
        real = run(agent, *([(name, {}) for name, _ in turn] for turn in named)).final_output
    except Exception:
        real = "CRASH"
    assert {"accepted": last.final_output, "crashed": "CRASH"}.get(last.outcome, "MODEL") == real


def test_a_crash_gives_its_type_and_line_and_the_replay_goes_on():
    def parses(ctx, results):
        return Final(True, json.loads(results[0].output))

    decisions = wb.replay(capture_of("words", "1"), parses).decisions
    assert list(decisions.outcome) == ["crashed", "accepted"]
    assert decisions.evidence[0].startswith(f"JSONDecodeError in parses, line {parses.__code__.co_firstlineno + 1}:")


def test_an_async_candidate_replays_inside_a_running_loop():
    async def cell():
        return decided(capture_of("1"), describes)

    assert asyncio.run(cell()) == [("accepted", "ok")]


def test_a_plain_callback_has_a_running_loop_as_under_the_runner():
    assert decided(capture_of("1"), lambda c, r: Final(asyncio.get_running_loop(), "x")) == [("accepted", "ok")]


@pytest.fixture
def interruptible():
    """A shell has its background jobs ignore interrupts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("in_loop", [False, True])
@pytest.mark.parametrize("is_async", [False, True])
def test_an_interrupt_stops_the_replay_and_leaves_no_thread(is_async, in_loop, interruptible):
    def plain(ctx, results):
        raise KeyboardInterrupt

    async def waiting(ctx, results):
        await asyncio.sleep(0.2)
        _thread.interrupt_main()
        await asyncio.Event().wait()

    def interrupted():
        with pytest.raises(KeyboardInterrupt):
            wb.replay(capture_of("1", "2"), waiting if is_async else plain)

    async def cell():
        interrupted()

    threads = set(threading.enumerate())
    with closing(asyncio.new_event_loop()) as loop:
        loop.run_until_complete(cell()) if in_loop else interrupted()
    assert set(threading.enumerate()) <= threads


def test_long_work_shows_a_progress_bar(monkeypatch, capsys):
    capture = capture_of("1", "2")
    monkeypatch.setattr("workbench.progress.PATIENCE", -1)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert len(decided(capture, take_last)) == 2
    assert "Replaying take_last" in capsys.readouterr().err
