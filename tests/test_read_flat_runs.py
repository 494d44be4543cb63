"""A table of calls gives the same runs, turns and savings in whatever state it was exported."""

import pandas as pd
import pytest

import workbench as wb

STEPS = [(1, "lookup", None), (2, "charge", "Paid.")]
TABLE = pd.DataFrame(
    {
        "conversation": 7,
        "run": run,
        "turn": turn,
        "call_id": f"c{run}{turn}",
        "tool": tool,
        "output": f'{{"order": {run}}}',
        "timestamp": f"2026-03-01T09:0{run}:0{turn}",
        "model_reply": reply,
        "tokens": 100,
        "error": None,
        "label": None,
    }
    for run in range(2)
    for turn, tool, reply in STEPS
)


def told(source):
    """What each of two candidates saves and lets through."""
    replay = wb.replay(source, {"first": "stop_on_first_tool", "gate": wb.Gate(tools=["charge"])})
    return replay.savings.groupby("candidate")[["model_calls", "model_calls_share", "harmful"]].sum().to_dict("index")


def exported(folder, *pages, **options):
    for number, page in enumerate(pages):
        page.to_csv(folder / f"{number}.csv", index=False, **options)
    return folder


def test_the_whole_table():
    assert told(TABLE) == {
        "first": {"model_calls": 0, "model_calls_share": 0, "harmful": 2},
        "gate": {"model_calls": 2, "model_calls_share": 2 / 6, "harmful": 0},
    }


@pytest.mark.parametrize(
    "pages",
    [
        [TABLE[:1], TABLE[1:]],
        [TABLE[::-1][:1], TABLE[::-1][1:]],
        [TABLE[1::2], TABLE[::2]],
        [TABLE[:3], TABLE[1:]],
        [TABLE[:1], TABLE[1:].astype({"run": float, "conversation": float})],
    ],
    ids=["in pages", "newest first", "by tool", "overlapping", "with floats"],
)
def test_the_files_of_a_folder_are_one_table(tmp_path, pages):
    assert told(exported(tmp_path, *pages)) == told(TABLE)


def test_rows_that_only_share_a_made_up_id_both_stay(tmp_path):
    page = TABLE[:1].drop(columns="timestamp")
    assert len(wb.load(exported(tmp_path, page, page))) == 2


@pytest.mark.parametrize("null", ["NULL", "\\N"])
def test_a_databases_null_is_an_empty_cell(tmp_path, null):
    table = TABLE.assign(run=None, turn=None)
    assert told(exported(tmp_path, table, na_rep=null)) == told(table)
    assert wb.load(tmp_path).results.label.isna().all()


@pytest.mark.parametrize("missing", [["run"], ["tokens"], ["run", "turn"], ["run", "turn", "tokens"]])
def test_the_savings_do_not_need_every_column(missing):
    assert told(TABLE.assign(turn=range(4)).drop(columns=missing))["gate"] == told(TABLE)["gate"]


@pytest.mark.parametrize("table", [TABLE, TABLE[1::2].assign(model_reply=["Paid.", "Paid again."])])
def test_turn_numbers_that_begin_again_without_runs_are_ignored_and_named(table):
    capture = wb.load(table.drop(columns="run"))
    assert len(capture.turns) == len(table)
    assert "Add a run column" in capture.problems.problem[0]


def test_a_narrowed_capture_warns_of_the_early_stops_that_it_hides():
    capture = wb.load(TABLE.drop(columns=["tokens", "model_reply"])).query("tool == 'lookup'")
    [warning] = wb.replay(capture, "stop_on_first_tool").warnings
    assert warning.endswith("because the capture has been narrowed.")
    assert wb.suggest(capture).tools == ()
