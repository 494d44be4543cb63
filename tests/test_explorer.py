"""The explorer's tables, filters and files."""

import json
import re
import uuid
from pathlib import Path

import ipywidgets
import pytest
from agents import ToolsToFinalOutputResult
from clicking import Refused, User, number
from helpers import capture_of, take_last, token

import workbench as wb
from workbench.cli import main

STOPS = ["charge_card", "issue_refund", "track_parcel"]
TABS = ["Savings", "Decisions", "Compare", "Kinds", "Rules", "Over time", "Score"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def replay():
    return wb.replay(wb.sample("week"), {"today": "stop_on_first_tool", "gate": wb.Gate(tools=STOPS)})


@pytest.fixture
def user(replay):
    return User(replay.explore())


def conversation(output, reply):
    call = {"id": "c1", "type": "function", "function": {"name": "book", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Book it."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": json.dumps(output)},
        {"role": "assistant", "content": reply},
    ]
    return wb.load(messages)


def test_each_card_opens_with_its_sentence_and_savings_are_on_show(user, replay):
    for sentence in repr(replay).splitlines()[:2]:
        assert sentence in user.text(".card")
    assert "charge_card" in user.text(".tab .wb-bars")


def test_a_reason_to_doubt_the_numbers_is_on_show():
    def by_chance(ctx, results):
        return ToolsToFinalOutputResult(True, uuid.uuid4().hex)

    assert "answers differently on a second pass" in wb.replay(capture_of("1"), by_chance).explore().html


@pytest.mark.parametrize("tab", ["Decisions", "Compare", "Score"])
def test_each_count_lists_as_many_rows_as_it_shows(user, tab):
    user.press(tab)
    counts = user.all(".tab .selects [data-act]")
    assert counts
    for count in counts + user.all(".card [data-act]"):
        user.send(count)
        assert number(count.get_text()) == user.listed() == len(user.explorer.selection)


@pytest.mark.parametrize(("name", "value"), [("tool", "charge_card"), ("agent", "support"), ("Search", "timed out")])
def test_bars_follow_the_other_filters_and_keep_them(user, name, value):
    user.press("Decisions")
    whole = user.text(".wb-bars")
    user.fill(name, value)
    assert user.text(".wb-bars") != whole
    for bar in user.all(".wb-bars [data-act]"):
        user.send(bar)
        assert number(bar.get_text()) == user.listed()


@pytest.mark.parametrize(
    ("words", "query"),
    [
        ("Rejected", "outcome == 'rejected'"),
        ("never reached", "~reached"),
        ("early_stop", "findings.str.contains('early_stop')"),
        ("today", "candidate == 'today'"),
        ("2026-11-03 ", "timestamp.dt.day == 3"),
    ],
)
def test_search_finds_the_words_that_the_table_shows(user, replay, words, query):
    user.press("Decisions")
    user.fill("Search", words)
    assert user.explorer.selection.index.equals(replay.decisions.query(query).index)


def test_an_empty_table_says_so(user):
    user.press("Decisions")
    user.fill("Search", "杭州")
    assert user.listed()
    user.fill("tool", "charge_card")
    assert "No decision matches" in user.text()


def test_the_table_pages_and_sorts_and_sends_one_page(user):
    user.press("Decisions")
    user.press("Next ›")
    assert (user.text(".total")[:5], len(user.all(".listing tbody tr"))) == ("11–20", 10)
    user.explorer.act("sort", "tool")
    assert user.explorer.selection.tool.is_monotonic_increasing
    user.explorer.act("sort", "timestamp")
    user.explorer.act("sort", "timestamp")
    assert user.explorer.selection.timestamp.is_monotonic_decreasing


def test_a_row_opens_its_turn_and_its_run(user):
    user.press("Decisions")
    user.fill("outcome", "redacted")
    user.fill("tool", "charge_card")
    user.open_row()
    for expected in ('"amount_cents"', "secret removed", "secret left in", "■ stop", "never reached", "lookup_order"):
        assert expected in user.text(".opened")


def test_the_models_reply_stands_beside_the_final_output_with_what_is_left_out():
    capture = conversation({"code": "HX41", "total": 250}, "Booked HX41 for $250.")
    user = User(wb.replay(capture, wb.Gate(reply="Booked {code}.")).explore())
    user.press("Decisions")
    assert "Booked HX41. Booked HX41 for $250." in user.text(".listing tbody")
    user.open_row()
    assert "The model said Booked HX41 for $250." in user.text(".opened")
    assert user.text("mark") == "total: 250"


def test_the_selection_on_compare_is_its_own_table(user, replay):
    user.press("Compare")
    assert user.explorer.selection.drop(columns="differs").equals(replay.compare("today", "gate"))
    assert "never reached" in user.text(".tab .selects")
    user.press("Save selection as CSV")
    assert "outcome_a" in Path("selection.csv").read_text(encoding="utf-8")


def test_over_time_tells_of_the_chosen_tool_only(user):
    user.press("Over time")
    assert "Wednesday" in user.text()
    user.fill("tool", "track_parcel")
    assert "Wednesday" not in user.text()


def test_a_label_is_saved_at_once_and_the_score_opens_its_result():
    capture_of('{"n": 1}', "Error: x").save("c.jsonl")
    user = User(wb.replay("c.jsonl", wb.Gate()).explore())
    user.press("Decisions")
    user.open_row()
    user.press("tool_failed")
    assert wb.replay("c.jsonl", wb.Gate()).score().summary.wrong_accepts[0] == 1
    user.press("Score")
    user.open_row()
    assert '{"n": 1}' in user.text(".opened")


def test_the_same_path_is_read_again_and_a_bad_one_is_explained(user):
    user.explorer.act("open_path", "c.jsonl")
    assert "No such file" in user.text(".failure")
    for count in (1, 2):
        capture_of(*["1"] * count).save("c.jsonl")
        user.explorer.act("open_path", "c.jsonl")
        assert len(user.explorer.replay.capture) == count


def test_columns_and_encoding_can_be_chosen(user):
    Path("c.csv").write_text("fn,got\n收款,已付\n", encoding="gb18030")
    user.explorer.act("open_path", "c.csv")
    assert user.all("details[open]")
    for name, value in [("encoding", "gb18030"), ("tool column", "fn")]:
        with pytest.raises(Refused, match="No tool results could be read"):
            user.fill(name, value)
    user.fill("output column", "got")
    assert user.explorer.replay.capture.results.output.tolist() == ["已付"]


def test_a_file_that_cannot_be_read_says_what_is_still_on_show_and_a_missing_one_offers_no_columns(user):
    Path("c.csv").write_text("fn,got\npay,1\n")
    user.explorer.act("open_path", "c.csv")
    assert re.search("still shows week.jsonl.*Columns and encoding", user.text(".status"))
    user.explorer.act("open_path", "d.csv")
    assert not user.all("details[open]")


def test_the_columns_of_tokens_and_seconds_can_be_chosen(user):
    Path("c.csv").write_text('tool,output,used,took\nlook,"{}",900,2\n')
    user.explorer.act("open_path", "c.csv")
    user.fill("tokens column", "used")
    user.fill("seconds column", "took")
    assert "900 tokens, 2 seconds" in user.text(".card")


def test_the_first_tab_warns_of_labelled_faults_that_the_checks_miss(user):
    assert "gate ends 21 runs in a turn that has a result labelled with a fault" in user.text()


def test_over_time_says_how_long_a_column_is(user):
    user.press("Over time")
    assert re.search(r"Each column is \d+ hours, and times are UTC. A sudden", user.text())


def test_the_lab_command_names_the_columns_of_a_file_that_it_cannot_read(capsys):
    Path("c.csv").write_text("fn,got\npay,1\n")
    assert main(["lab", "c.csv"]) == 2
    assert re.search("fn, got.*--column tool=", capsys.readouterr().err, re.DOTALL)


def test_a_damaged_labels_file_is_reported(user):
    Path("week.jsonl.labels.json").write_text("{")
    with pytest.raises(Refused, match="is not a labels file"):
        user.press("Score")


def test_an_upload_with_a_lost_piece_is_refused(user):
    user.explorer.act("upload", "c.jsonl", 0, 30, b"0123456789")
    user.explorer.act("upload", "c.jsonl", 20, 30, b"0123456789")
    assert "Upload the file again" in user.text(".failure")


def test_no_file_is_overwritten(user):
    Path("report.html").write_text("mine")
    user.press("Save report")
    assert (Path("report.html").read_text(), Path("report_2.html").exists()) == ("mine", True)


def test_no_widget_holds_a_secret_or_live_markup_and_none_piles_up():
    markup = "<img src=x onerror=alert(1)>"
    output = {markup: markup, "password": token(1), "ticket": "T-4711", "T-4712": 1}
    rows = [{"tool": markup, "arguments": {"api_key": token()}, "output": output}]
    rows += [{"tool": "echo", "output": f"you said {token()} {markup} T-4711"}]
    gate = wb.Gate(secrets=wb.Secrets(patterns=[r"T-\d+"]))
    user = User(wb.replay(capture_of("1"), {markup: take_last, "gate": gate}).explore())
    widgets = len(ipywidgets.Widget.get_manager_state()["state"])
    content = "\n".join(map(json.dumps, rows)).encode()
    user.explorer.act("upload", "up.jsonl", 0, len(content), content)
    user.press("Rules")
    user.press("+ rule")
    user.press("Suggest from the data")
    for tab in TABS:
        user.press(tab)
        for row in [*user.all(".listing tr[data-act]"), user.all("nav .on")[0]]:
            user.send(row)
            state = ipywidgets.Widget.get_manager_state()["state"]
            assert not any(secret in str(state) for secret in (token(), token(1), "T-471"))
            assert (user.all("img[onerror]"), user.text(".failure")) == ([], "")
    assert (len(user.explorer.replay.capture), len(state)) == (2, widgets)
