"""`n_jobs=` gives the tables of one process, or refuses."""

import asyncio
import sys
import threading
from collections import UserDict

import joblib
import pandas as pd
import pytest
from agents import ToolsToFinalOutputResult as Final
from helpers import capture_of

import workbench as wb


async def describes(ctx, results):
    await asyncio.sleep(0)
    items = [r.run_item for r in results]
    seen = [(r.tool.name, type(r.output), hasattr(r, "ok")) for r in results]
    return Final(True, [seen, [(i.raw_item["output"], i.custom_data, i.agent.name) for i in items], ctx.usage.requests])


def same_tables(n_jobs):
    def local(ctx, results):
        return Final("ok" in str(results[0].output), results[-1].output)

    candidates = {"local": local, "async": describes, "gate": wb.Gate(once=["charge_card"])}
    serial, parallel = (wb.replay(wb.sample("week"), candidates, n_jobs=jobs) for jobs in (1, n_jobs))
    for name in ("decisions", "findings", "redactions", "runs", "summary"):
        pd.testing.assert_frame_equal(getattr(serial, name), getattr(parallel, name))


def test_processes_give_the_same_tables_as_one():
    same_tables(2)


def test_a_dask_cluster_gives_the_same_tables():
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster), joblib.parallel_config("dask"):
        same_tables(-1)
        assert cluster.scheduler.n_tasks


def test_a_callback_that_cannot_be_sent_to_workers_is_told_so():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="n_jobs=1"):
        wb.replay(capture_of("1"), lambda ctx, results: Final(lock.locked()), n_jobs=2)


@pytest.mark.parametrize("kind", [dict, UserDict])
def test_a_callback_that_remembers_is_refused_though_its_first_turns_agree(kind):
    seen = kind()

    def remembers(ctx, results):
        new = results[0].output not in seen
        seen[results[0].output] = True
        return Final(new, "x")

    capture = wb.load([{"conversation": f"c{n}", "tool": "t", "output": str(n % 90)} for n in range(100)])
    with pytest.raises(ValueError, match=r"remembers.*n_jobs=1"):
        wb.replay(capture, remembers, n_jobs=2)


LIMIT = 500


def under_the_limit(ctx, results):
    return Final(int(results[0].output) < LIMIT, "x")


def test_a_setting_that_the_workers_do_not_see_is_refused(monkeypatch):
    monkeypatch.setattr(sys.modules[__name__], "LIMIT", 10)
    with pytest.raises(ValueError, match=r"has changed.*n_jobs=1"):
        wb.replay(capture_of("5", "50"), under_the_limit, n_jobs=2)
