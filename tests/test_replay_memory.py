"""A replay gives a callback its own copy of what it remembers, and writes to none of the user's objects."""

import abc
import asyncio
import dataclasses
import functools
import importlib
import itertools
import queue
import sqlite3
import threading
import types
from collections import namedtuple
from types import SimpleNamespace

import pandas as pd
import pytest
from agents import ToolsToFinalOutputResult as Final
from helpers import capture_of, decided, take_last
from pydantic import BaseModel, create_model

import workbench as wb

SEEN = set()


class Order(BaseModel):
    order: str


def remembers(ctx, results):
    new = results[0].output not in SEEN
    SEEN.add(results[0].output)
    return Final(new, "x")


def closure():
    seen, lock, database = set(), threading.Lock(), sqlite3.connect(":memory:")

    def callback(ctx, results):
        with lock:
            new = results[0].output not in seen and database.execute("select 1").fetchone()
            seen.add(results[0].output)
        return Final(new, "x")

    return callback


class Remembering:
    seen = set()  # noqa: RUF012

    def __call__(self, ctx, results):
        new = results[0].output not in self.seen
        self.seen.add(results[0].output)
        return Final(new, "x")


def in_context(ctx, results):
    ctx.context.append(results[0].output)
    return Final(ctx.context.count(results[0].output) == 1, "x")


class Inherits(Remembering):
    pass


class Store:
    def is_new(self, output):
        return remembers(None, [SimpleNamespace(output=output)]).is_final_output


@functools.cache
def store():
    return set()


def counting():
    count = 0

    def callback(ctx, results):
        nonlocal count
        count += 1
        store().add(count)
        return Final(len(store()) != 2 and count < 4, "x")

    return callback


STATEFUL = [remembers, closure(), Remembering(), Inherits().__call__, in_context, counting()]
STATEFUL += [functools.partial(lambda own, ctx, results: Final(own.is_new(results[0].output), "x"), Store())]


@pytest.mark.parametrize("candidate", STATEFUL)
def test_running_a_cell_twice_gives_the_same_table(candidate):
    capture, context = capture_of("1", "1", "2"), []
    outcomes = [[outcome for outcome, _ in decided(capture, candidate, context=context)] for _ in range(2)]
    assert outcomes == [["accepted", "rejected", "accepted"]] * 2
    assert not (SEEN or Remembering.seen or context)


CALLS, IDS, FRAME, PAIR = [], itertools.count(1), pd.DataFrame({"n": [0]}), namedtuple("Pair", "calls")([])
note = CALLS.append


def count():
    note(1)
    return len(CALLS)


class Base(abc.ABC):
    @abc.abstractmethod
    def next(self):
        return count()


class Policy(Base):
    total = 0
    static, attribute, cached = staticmethod(count), property(lambda _: count()), functools.cached_property(Base.next)

    def next(self):
        return super(Policy, self).next()  # noqa: UP008

    @classmethod
    def bump(cls):
        cls.total += 1
        return cls.total


@dataclasses.dataclass(frozen=True, slots=True)
class Basket:
    name: str = "a"

    def next(self):
        return count()


class Single:
    only = None

    def __new__(cls):
        if cls.only is None:
            cls.only = super().__new__(cls)
            cls.only.ids = itertools.count(1)
        return cls.only


POLICY, BASKET, SINGLE = Policy(), Basket(), Single()


def imports_it():
    from test_replay_memory import count

    return count()


def in_a_class_body():
    class Local:
        number = count()

    return Local.number


def in_a_frame():
    FRAME.loc[0, "n"] += 1
    return FRAME.n[0]


WAYS = {
    "abstract base": lambda: POLICY.next(),
    "static method": lambda: Policy.static(),
    "class method": lambda: Policy.bump(),
    "property": lambda: POLICY.attribute,
    "cached property": lambda: Policy().cached,
    "dataclass": lambda: BASKET.next(),
    "singleton": lambda: next(Single().ids),
    "named tuple": lambda: PAIR.calls.append(1) or len(PAIR.calls),
    "counter": lambda: next(IDS),
    "import": imports_it,
    "class body": in_a_class_body,
    "data frame": in_a_frame,
}


@pytest.mark.parametrize("way", WAYS)
def test_memory_is_copied_however_the_callback_reaches_it(way):
    counter = WAYS[way]
    for _ in range(2):
        replay = wb.replay(capture_of("1", "2"), lambda ctx, results: Final(True, counter()))
        assert (list(replay.decisions.final_output), replay.notes) == (["1", "2"], [])


def test_what_the_app_has_put_in_a_cached_getters_object_is_seen_and_left_alone():
    @functools.cache
    def allowed():
        return {"default"}

    allowed().add("1")

    def callback(ctx, results):
        known = results[0].output in allowed()
        allowed().add(results[0].output)
        return Final(known, "x")

    assert [outcome for outcome, _ in decided(capture_of("1", "2"), callback)] == ["accepted", "rejected"]
    assert allowed() == {"default", "1"}


def test_a_settings_object_is_not_written_to():
    base = create_model("BaseSettings", __module__="pydantic")  # As pydantic-settings has it.

    class Settings(base):
        hits: int = 0

    settings = Settings()

    def callback(ctx, results):
        settings.hits += 1
        return Final(True, settings.hits)

    assert list(wb.replay(capture_of("1", "2"), callback).decisions.final_output) == ["1", "2"]
    assert settings.hits == 0


@pytest.mark.parametrize("kind", [queue.Queue, asyncio.Queue])
def test_nothing_reaches_the_queue_of_a_background_worker(kind):
    jobs = kind(1)

    def callback(ctx, results):
        jobs.put_nowait(results[0].output)
        return Final(True, "x")

    assert decided(capture_of("1", "2"), callback) == [("accepted", "ok")] * 2
    assert jobs.empty()


def test_nothing_reaches_the_queue_that_a_thread_holds():
    class Mailer(threading.Thread):
        def __init__(self):
            super().__init__()
            self.jobs = queue.Queue()

    mailer = Mailer()
    assert decided(capture_of("1"), lambda ctx, results: Final(True, mailer.jobs.put("receipt"))) == [
        ("accepted", "ok")
    ]
    assert mailer.jobs.empty()


@dataclasses.dataclass
class Refund:
    order: str


REPLIES = {Refund: "Refunded."}


def test_a_class_that_is_a_key_is_still_found():
    replay = wb.replay(capture_of(Refund("A")), lambda ctx, results: Final(True, REPLIES[type(results[0].output)]))
    assert list(replay.decisions.final_output) == ["Refunded."]


def test_a_context_function_makes_one_for_each_conversation():
    capture = wb.load([{"conversation": name, "tool": "t", "output": "1"} for name in "aba"])
    assert [outcome for outcome, _ in decided(capture, in_context, context=lambda name: [])] == ["accepted"] * 2 + [
        "rejected"
    ]


@pytest.mark.parametrize("output", [{"order": "A"}, Order(order="A")])
def test_a_candidate_that_changes_its_input_affects_no_other(output):
    def vandal(ctx, results):
        given = results[0].output
        (given if isinstance(given, dict) else vars(given))["order"] = "B"
        return Final(True, given)

    finals = wb.replay(capture_of(output), [vandal, take_last]).decisions.final_output
    assert ["B" in text for text in finals] == [True, False]
    assert "B" not in str(output)


def test_a_gate_inside_another_callback_knows_the_conversation_and_writes_no_audit_row(tmp_path):
    gate = wb.Gate(audit=tmp_path / "audit.jsonl")
    capture = wb.load([{"conversation": name, "tool": "t", "output": "1"} for name in "aba"])
    assert [reason for _, reason in decided(capture, lambda ctx, results: gate(ctx, results))] == [
        "ok",
        "ok",
        "duplicate",
    ]
    assert not list(tmp_path.iterdir())


def test_another_threads_work_is_not_undone():
    class App:
        def __init__(self):
            self.limit, self.jobs, self.orders = 5, queue.Queue(), []

    app = App()
    app.jobs.put("job")
    worker = threading.Thread(target=lambda: app.orders.append(app.jobs.get()))
    finished = threading.Event()

    def callback(ctx, results):
        if not finished.is_set():
            worker.start()
            worker.join()
            finished.set()
        return Final(app.limit > 0, "x")

    assert decided(capture_of("1"), callback) == [("accepted", "ok")]
    assert (app.orders, app.jobs.qsize()) == (["job"], 0)


STATE = """
import weakref
seen, calls = set(), 0
class Ledger:
    entries = []
"""
CALLBACK = """
import functools
import workbench as wb
from . import state
from .state import Ledger

def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        state.calls += 1
        return function(*args)
    return wrapper

@logged
def to_final(ctx, results):
    output = results[0].output
    if output in state.seen or output in Ledger.entries or state.calls > 3:
        return wb.reject("duplicate")
    state.seen.add(output)
    Ledger.entries.append(output)
    return wb.accept(output)
"""


@pytest.mark.parametrize("folder", ["src", "site-packages"])
def test_a_package_keeps_its_state_whether_or_not_it_is_installed(tmp_path, monkeypatch, folder):
    package = tmp_path / folder / f"shop_{folder[:3]}"
    package.mkdir(parents=True)
    for name, text in {"__init__": "", "state": STATE, "callback": CALLBACK}.items():
        (package / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(package.parent)
    module = importlib.import_module(f"{package.name}.callback")
    for _ in range(2):
        replay = wb.replay(capture_of("1", "1", "2"), module.to_final)
        assert (list(replay.decisions.outcome), replay.notes) == (["accepted", "rejected", "accepted"], [])
    assert (module.state.seen, module.state.calls, module.Ledger.entries) == (set(), 0, [])


@dataclasses.dataclass(frozen=True, slots=True)
class Slotted:
    tries: list


class Typed(BaseModel):
    tries: list


@pytest.mark.parametrize("kind", [Slotted, Typed, types.SimpleNamespace])
def test_a_context_keeps_its_class_and_is_not_written_to(kind):
    def counts(ctx, results):
        ctx.context.tries.append(1)
        return Final(isinstance(ctx.context, kind), len(ctx.context.tries))

    context = kind(tries=[])
    assert list(wb.replay(capture_of("1", "2"), counts, context=context).decisions.final_output) == ["1", "2"]
    assert context.tries == []


def test_a_gates_rule_gets_its_own_memory_too():
    seen = []

    def first_only(result):
        seen.append(result)
        return "later" if len(seen) > 1 else None

    gate = wb.Gate(rules=[first_only])
    assert [decided(capture_of("1", "2"), gate) for _ in range(2)] == [[("accepted", "ok"), ("rejected", "later")]] * 2
    assert not seen


def test_memory_that_cannot_be_copied_is_noticed_where_the_numbers_are_shown(tmp_path):
    database = sqlite3.connect(":memory:")
    database.execute("create table seen (output primary key)")

    def callback(ctx, results):
        return Final(database.execute("insert or ignore into seen values (?)", [results[0].output]).rowcount, "x")

    replay = wb.replay(capture_of("1", "1"), callback)
    assert list(replay.decisions.outcome) == ["accepted", "rejected"]
    report = replay.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert all("second pass" in text for text in (replay.notes[0], repr(replay), replay._repr_html_(), report))
