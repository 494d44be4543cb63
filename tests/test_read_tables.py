"""Flat records: lists, JSON, CSV, Parquet and DataFrames, and the files and folders that hold them."""

import copy
import csv
import gzip
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import jsonl, loaded, records, table

import workbench as wb
from workbench.captures.readers.sources import column_names, files

ROWS = [
    {
        "conversation": "007",
        "run": "NA",
        "turn": 1,
        "tool": "查询",
        "output": '{"a": "x;y"}',
        "timestamp": "2024-02-13",
    },
    {"conversation": "007", "run": "NA", "turn": 2, "tool": "pay", "output": "one,\ntwo", "timestamp": "2024-02-14"},
]
CSV = table(ROWS, lineterminator="\n")
FEBRUARY_13 = datetime(2024, 2, 13, tzinfo=UTC).timestamp()
AFTERNOON = FEBRUARY_13 + 15.5 * 3600


def saved(folder, content, name="recording"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def facts(capture):
    return [(r.conversation, r.run, r.turn, r.tool, r.output, r.timestamp) for r in records(capture)]


@pytest.mark.parametrize(
    "content",
    [
        jsonl(ROWS),
        "\ufeff" + jsonl(ROWS).replace("\n", " \r\n\r\n"),
        jsonl({key.upper(): value for key, value in row.items()} for row in ROWS),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        json.dumps({"exported": "today", "results": ROWS}, indent=2),
        "".join(json.dumps(row, indent=2) for row in ROWS),
        gzip.compress(jsonl(ROWS).encode()),
        CSV,
        "\ufeff" + table(ROWS, delimiter=";"),
        table(ROWS, delimiter="\t"),
        "sep=;\n" + table(ROWS, delimiter=";", quoting=csv.QUOTE_ALL),
        "Tool results, February\n\n,,,\n" + CSV + ",,,,,\n\n",
        CSV.replace("conversation,run,turn,tool,output", "Session ID,Run_ID,TURN,Tool Name,Result"),
        gzip.compress(CSV.encode()),
        pd.DataFrame(ROWS).to_parquet(),
        gzip.compress(pd.DataFrame(ROWS).to_parquet()),
    ],
    ids=range(17),
)
def test_every_way_to_save_a_table_gives_the_same_results(tmp_path, content):
    capture = wb.load(saved(tmp_path, content))
    assert facts(capture) == [
        ("007", "NA", 1, "查询", '{"a": "x;y"}', FEBRUARY_13),
        ("007", "NA", 2, "pay", "one,\ntwo", FEBRUARY_13 + 86_400),
    ]
    assert not capture.contents.problems


def test_sources_in_memory_agree_and_are_left_unchanged():
    rows, frame = copy.deepcopy(ROWS), pd.DataFrame(ROWS)
    capture = wb.load(rows)
    for source in (iter(rows), tuple(rows), frame, frame.set_index("run"), frame.convert_dtypes()):
        assert facts(wb.load(source)) == facts(capture)
    assert rows == ROWS
    assert frame.equals(pd.DataFrame(ROWS))
    assert wb.load(capture) is capture


def test_missing_cells_of_a_frame_are_none_and_do_not_turn_ids_into_floats():
    frame = pd.DataFrame({"tool": ["a", "b"], "output": ["x", None], "run": [7, None], "timestamp": pd.NaT})
    assert facts(wb.load(frame)) == [("records", "7", None, "a", "x", None), ("records", None, None, "b", None, None)]


def test_an_output_is_any_object_and_a_row_without_one_is_a_problem():
    capture = wb.load([{"tool": "a", "output": None}, {"tool": "b"}, {"tool": "c", "output": date(2024, 1, 1)}, 7])
    assert [result.output for result in records(capture)] == [None, date(2024, 1, 1)]
    assert [problem.line for problem in capture.contents.problems] == [2, 4]


def test_an_incomplete_record_in_a_nested_list_is_a_problem():
    capture = wb.load({"session_id": "s", "calls": [{"type": "tool_call", "name": "a", "output": "x"}, {"name": "b"}]})
    assert [(result.conversation, result.tool) for result in records(capture)] == [("s", "a")]
    assert len(capture.contents.problems) == 1


def test_one_turn_or_conversation_spelled_in_two_ways_is_one(tmp_path):
    text = "session,run,turn,tool,output\nCaf\u00e9,r,1,a,x\n Cafe\u0301,r,1.0,b,y\nCaf\u00e9,r,1E+00,c,z\n"
    assert len(wb.load(saved(tmp_path, text)).turns) == 1


def test_numbers_are_not_changed(tmp_path):
    line = '{"tool": "a", "call_id": 12345678901234567890123, "output": [0.1, 0.12345678901234567890123, 1e999]}\n'
    (result,) = loaded(saved(tmp_path, line))
    assert result.call_id == "12345678901234567890123"
    assert result.output == [0.1, Decimal("0.12345678901234567890123"), Decimal("1e999")]


def test_named_columns_win_over_usual_names():
    (result,) = loaded([{"FN": "a", "got": "x", "output": "other"}], columns={"tool": "fn", "output": "got"})
    assert (result.tool, result.output) == ("a", "x")


def test_mistakes_in_columns_are_named():
    with pytest.raises(wb.CaptureError, match="Keys: tool, output"):
        wb.load(ROWS, columns={"tol": "fn"})
    with pytest.raises(wb.CaptureError, match="'fn' for tool"):
        wb.load(ROWS, columns={"tool": "fn"})
    assert "'who' for agent" in wb.load(ROWS, columns={"agent": "who"}).contents.problems[0].problem


def test_an_error_column_is_read_however_false_is_spelled(tmp_path):
    text = "tool,output,is_error\na,x,FALSE\na,x,\na,x,0\na,x,TRUE\na,x,timeout\n"
    assert [result.error for result in loaded(saved(tmp_path, text))] == [False, False, False, True, True]


@pytest.mark.parametrize(
    "written",
    [
        *("2024-02-13T15:30:00Z", "2024-02-13 15:30", "2024-02-13T23:30:00+0800", "2024-02-13 15:30:00 UTC"),
        *("13/02/2024 15:30", "2/13/2024 3:30:00 PM", "13.02.2024 15:30:00", "2024/2/13 15:30", "2024年2月13日 15:30"),
        *("13-Feb-2024 15:30", "February 13, 2024 10:30 -05:00", "Tue, 13 Feb 2024 15:30:00 GMT", "20240213153000"),
        *("45335.645833333336", "1707838200", AFTERNOON, AFTERNOON * 1e3, int(AFTERNOON) * 10**9),
        *(datetime(2024, 2, 13, 15, 30), pd.Timestamp("2024-02-13 15:30"), np.datetime64("2024-02-13T15:30")),
    ],
)
def test_spellings_of_a_time(written):
    assert loaded([{"tool": "a", "output": "x", "timestamp": written}])[0].timestamp == AFTERNOON


@pytest.mark.parametrize(("other", "month"), [("13/02/2024", 2), ("02/13/2024", 1)])
def test_a_later_row_settles_the_order_of_day_and_month(other, month):
    capture = wb.load([{"tool": "a", "output": "x", "date": day} for day in ("01/02/2024", other)])
    assert datetime.fromtimestamp(records(capture)[0].timestamp, UTC).month == month
    assert not capture.contents.problems


@pytest.mark.parametrize(("written", "cause"), [("01/02/2024", "day first or month first"), ("soon", "cannot be read")])
def test_a_doubtful_time_is_left_out_and_reported(written, cause):
    capture = wb.load([{"tool": "a", "output": "x", "timestamp": written}])
    assert records(capture)[0].timestamp is None
    assert cause in capture.contents.problems[0].problem


GOOD = '{"tool": "a", "output": "x"}'
DEEP = '{"tool": "a", "output": ' + "[" * 100_000 + "]" * 100_000 + "}"


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (f'{GOOD}\n{{"tool": "PRIVATE\n{GOOD}\n', 2),
        (f'PRIVATE"}}\n{GOOD}\n{GOOD}\n', 1),
        (f'{{"tool": "PRIVATE",\n{GOOD}\n{GOOD}\n', 2),
        (f"{GOOD}\n{DEEP}\n{GOOD}\n", 2),
        (f"[{GOOD},\n{DEEP},\n{GOOD}]", 2),
        (f'[{GOOD},\n{GOOD},\n{{"tool": "PRIV', 3),
        (f'{GOOD}\n{GOOD}\n{{"tool": "查'.encode()[:-1], 3),
        (gzip.compress(f"{GOOD}\n{GOOD}\n".encode())[:-4], None),
        ("tool,output\na,x\na,PRIVATE,y\na,x\n", 3),
        ('tool,output\na,x\na,x\na,"PRIVATE', 4),
        ("tool,output\na,x\n,PRIVATE\na,x\n", 3),
    ],
    ids=range(11),
)
def test_a_broken_record_is_one_problem_and_the_rest_loads(tmp_path, content, line):
    capture = wb.load(saved(tmp_path, content))
    assert len(records(capture)) == 2
    assert [(problem.source, problem.line) for problem in capture.contents.problems] == [("recording", line)]
    assert "PRIV" not in capture.contents.problems[0].problem


def test_a_long_cell_loads_and_the_csv_module_keeps_its_limit(tmp_path):
    limit = csv.field_size_limit()
    assert len(wb.load(saved(tmp_path, f"tool,output\na,{'x' * 200_000}\n")).raw(0)) == 200_000
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("text", [CSV, jsonl(ROWS)], ids=["csv", "jsonl"])
def test_another_encoding_must_be_named(tmp_path, text, encoding):
    path = saved(tmp_path, text.encode(encoding))
    try:
        told = wb.load(path).problems.problem[0]
    except wb.CaptureError as error:
        told = str(error)
    assert "encoding=" in told
    assert facts(wb.load(path, encoding=encoding)) == facts(wb.load(ROWS))


@pytest.mark.parametrize(
    ("content", "found"),
    [
        ("", "no records"),
        ("tool,output\n", "no records"),
        ("PRIVATE notes, and more, in prose\n", "neither JSON nor a table"),
        ("city,price\nPRIVATE,3\n", "keys city, price.*columns="),
        ("Chat #,When (UTC)\nPRIVATE,3\n", r"keys Chat #, When \(UTC\),"),
        ('{"city": "PRIVATE", "PRIVATE-0000-0000": 1}', "keys city,"),
        ('[{"role": "user", "content": "PRIVATE"}]', "no function tool gave an output"),
        ("tool,output,output\na,PRIVATE,y\n", "Two columns"),
        (b"PK\3\4PRIVATE", "Save the sheet as CSV"),
        (b"PAR1PRIVATE", "Parquet file is damaged"),
        ('{"workbench": "audit", "format": 1}', "read_audit"),
    ],
)
def test_a_file_without_results_says_what_was_found_and_what_is_accepted(tmp_path, content, found):
    with pytest.raises(wb.CaptureError, match=f"(?s)recording.*{found}.*Accepted:") as caught:
        wb.load(saved(tmp_path, content))
    assert "PRIVATE" not in str(caught.value)


@pytest.mark.parametrize(
    "source", [None, 7, b"{}", [], "absent.jsonl", "absent/*.json", GOOD, pd.DataFrame()], ids=repr
)
def test_any_other_source_is_a_capture_error(source):
    with pytest.raises(wb.CaptureError):
        wb.load(source)


def test_a_gzip_bomb_is_refused(tmp_path):
    with pytest.raises(wb.CaptureError, match="more than 256 MB"):
        wb.load(saved(tmp_path, gzip.compress(b"\n" * 2**20) * 1000))


def test_a_folder_loads_in_natural_order_around_an_unreadable_file(tmp_path):
    for name in ("run10", "run2", "a/run2", ".hidden", ".git/x", "s.db-wal", "s.db-shm", "run2.labels.json"):
        saved(tmp_path, GOOD, name)
    saved(tmp_path, b"\xff\xd8\xff", "photo")
    capture = wb.load(tmp_path)
    assert [(r.source, r.conversation) for r in records(capture)] == [
        (name, name) for name in ("a/run2", "run2", "run10")
    ]
    assert [problem.source for problem in capture.contents.problems] == ["photo"]
    assert capture.path == tmp_path
    assert files(f"{tmp_path}/run*") == [tmp_path / "run2", tmp_path / "run10"]
    assert len(loaded([tmp_path / "run2", f"{tmp_path}/run*"])) == 2
    assert len(loaded(f"{tmp_path}/**/run2")) == 2


def test_a_saved_capture_is_read_back(tmp_path):
    capture = wb.load(ROWS)
    assert facts(wb.load(capture.save(tmp_path / "saved.jsonl"))) == facts(capture)


def test_a_line_cut_inside_a_character_costs_only_itself(tmp_path):
    line = jsonl(ROWS[:1]).encode()
    capture = wb.load(saved(tmp_path, line + line[: line.index("查".encode()) + 1] + b"\n" + line))
    assert (len(capture), list(capture.problems.line)) == (2, [2])


@pytest.mark.parametrize("later", ["a,x\n", 'a,"x, y"\n'])
def test_an_open_quote_costs_only_its_own_row(tmp_path, later):
    capture = wb.load(saved(tmp_path, 'tool,output\na,"cut\n' + later * 5))
    assert ([record.line for record in records(capture)], list(capture.problems.line)) == ([3, 4, 5, 6, 7], [2])


@given(st.permutations(range(6)), st.booleans())
def test_rows_in_any_order_are_put_in_order_of_time_and_turn(order, timed):
    rows = [{"tool": "a", "output": n, "run": str(n // 3), "turn": n % 3, "time": n if timed else None} for n in order]
    got = [record.output for record in loaded(rows)]
    assert [n for n in got if n < 3] + [n for n in got if n >= 3] == list(range(6))
    assert got == sorted(got) or not timed


def test_a_long_file_that_is_newest_first_is_sorted_whole():
    rows = [{"tool": "a", "output": n, "time": n} for n in reversed(range(2500))]
    assert [record.output for record in loaded(rows)] == list(range(2500))


def test_hints_and_custom_data_have_columns(tmp_path):
    text = 'tool,output,readOnlyHint,custom_data\na,x,TRUE,"{""n"": 1}"\na,x,false,\na,x,,\n'
    assert [(r.read_only, r.custom_data) for r in loaded(saved(tmp_path, text))] == [
        (True, {"n": 1}),
        (False, None),
        (None, None),
    ]


def test_an_inspect_log_names_the_command_that_converts_it(tmp_path):
    with pytest.raises(wb.CaptureError, match="inspect log convert"):
        wb.load(saved(tmp_path, b"PK\3\4", "run.eval"))


def test_a_secret_in_a_path_or_url_is_masked(tmp_path):
    secret = "ghp_" + "aB3dE5gH7jK9" * 3
    assert secret not in wb.load(saved(tmp_path, f"{GOOD}\n{{cut\n", f"export?token={secret}")).problems.to_csv()
    for source in (saved(tmp_path, "", f"empty?token={secret}"), f"postgresql://app:{secret}@db/sessions"):
        with pytest.raises(wb.CaptureError) as caught:
            wb.load(source)
        assert secret not in str(caught.value)


@pytest.mark.parametrize("content", ["fn,got\na,x\n", '[{"fn": "a", "got": "x", "PRIVATE-0000": 1}]'])
def test_the_columns_of_a_file_that_does_not_load_can_be_listed(tmp_path, content):
    assert column_names(saved(tmp_path, content)) == ["fn", "got"]
    assert column_names(tmp_path / "absent") == []


def test_rows_are_sorted_however_late_the_disorder_begins():
    rows = [{"tool": "a", "output": n, "time": n} for n in (*range(1, 2500), 0)]
    assert [record.output for record in loaded(rows)] == list(range(2500))


def test_a_secret_in_a_path_is_masked_where_a_result_is_past_the_limits(tmp_path):
    secret = "ghp_" + "aB3dE5gH7jK9" * 3
    deep = '{"tool": "a", "output": ' + "[" * 300 + "]" * 300 + "}"
    problems = wb.load(saved(tmp_path, f"{GOOD}\n{deep}\n", f"export?token={secret}")).problems
    assert (list(problems.line), secret in problems.to_csv()) == ([2], False)


def test_a_frame_with_a_column_twice_is_refused():
    with pytest.raises(wb.CaptureError, match="Two columns are named 'output'"):
        wb.load(pd.DataFrame([["a", "x", "y"]], columns=["tool", "output", "output"]))


def test_a_cell_that_contains_itself_costs_only_its_row():
    loop = {}
    loop["in"] = loop
    capture = wb.load(pd.DataFrame({"tool": ["a", "b"], "output": [loop, "x"]}))
    assert (list(capture.results.tool), list(capture.problems.line)) == (["b"], [1])
