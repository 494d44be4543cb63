"""The draft that the explorer's Rules and Kinds tabs build."""

import runpy
from pathlib import Path

import pytest
from clicking import Refused, User, number
from helpers import capture_of, token

import workbench as wb

PAYMENTS = [
    {"status": "paid", "amount": 100, "code": "4001", "http": 200, "live": True, "currency": "USD"},
    {"status": "paid", "amount": 40000, "code": "4002", "http": 4001, "live": False, "currency": "RUB"},
    {"status": "paid", "amount": 50000, "code": "4003", "http": 200, "live": True, "currency": "EUR"},
    {"status": "requires_action", "amount": 5, "code": "4004", "http": 200, "live": True, "currency": "USD"},
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drafting(gate=None, outputs=PAYMENTS):
    user = User(wb.replay(capture_of(*outputs, tool="pay"), {"gate": gate or wb.Gate(tools=["pay"])}).explore())
    user.press("Rules")
    return user


def reasons(user):
    return user.explorer.replay.decisions.query("candidate == 'draft'").reason.tolist()


def is_small(result):
    return "small" if result["amount"] < 10 else None


@pytest.mark.parametrize(
    ("field", "test", "typed", "meant", "count"),
    [
        ("code", "equals", "4001", "4001", 1),
        ("http", "equals", "4001", 4001, 1),
        ("live", "equals", "False", False, 1),
        ("currency", "equals", "RUB ", "RUB", 1),
        ("currency", "equals", '"RUB "', "RUB ", 0),
        ("amount", "above", "30000", 30000, 2),
        ("amount", "below", "5.5", 5.5, 1),
        ("currency", "not_one_of", "USD, EUR", ["USD", "EUR"], 1),
        ("currency", "one_of", '"RUB", "EUR"', ["RUB", "EUR"], 2),
        ("http", "one_of", "200, 4001", [200, 4001], 4),
        ("call.arguments.n", "equals", "2", 2, 1),
    ],
)
def test_a_value_is_read_by_its_fields_type(field, test, typed, meant, count):
    user = drafting()
    user.add_rule(field, test, typed)
    rule = wb.When(field, **{test: meant})
    assert user.explorer.gate == wb.Gate(tools=["pay"], rules={"pay": [rule]})
    assert reasons(user).count(rule.code) == number(user.text(".rule .count")) == count
    user.send(user.all(".rule .selects button")[0])
    assert user.listed() == count


def test_conditions_join_under_one_reason():
    user = drafting()
    user.add_rule("amount", "above", "30000")
    user.press("+ and")
    user.fill_condition("currency", "equals", "EUR")
    user.fill("reason", "needs_review")
    assert reasons(user) == ["ok", "ok", "needs_review", "ok"]


@pytest.mark.parametrize(("test", "typed"), [("equals", "> 30000"), ("above", "30,000"), ("matches", "[")])
def test_a_value_that_cannot_work_is_explained_in_place_and_stops_an_export(test, typed):
    user = drafting()
    user.add_rule("amount", test, typed)
    assert user.text(".rule .error")
    with pytest.raises(Refused, match="Mend the draft"):
        user.press("a plain callback")
    assert (user.explorer.gate, list(Path().glob("*.py"))) == (wb.Gate(tools=["pay"]), [])


def test_a_change_keeps_every_other_setting_and_lists_the_functions():
    rules = [wb.When("code", one_of=["a,b", 1]) & wb.When("live", missing=False, reason="odd"), is_small]
    settings = {
        "tools": ["pay"],
        "expect": {"pay": [{"status": ..., "amount": float, "tags": None}, list]},
        "rules": {"pay": [wb.When("code", matches=r"^\d3"), *rules]},
        "reply": {"pay": is_small},
        "once": ["pay"],
        "secrets": wb.Secrets(patterns=[r"T-\d+"], allow={"pay": ["url"]}, personal=["card"]),
        "version": "7",
    }
    user = drafting(wb.Gate(**settings))
    user.send(user.all('[aria-label="duplicate"]')[0])
    assert user.explorer.gate == wb.Gate(**settings, skip=["duplicate"])
    assert "is_small" in user.text(".terms")


def test_a_reply_is_previewed():
    user = drafting()
    user.fill("reply", "Paid {amount} {currency}.")
    assert "Paid 100 USD." in user.text(".preview")
    assert "Paid {amount}" in repr(user.explorer.gate)


def test_the_draft_survives_a_suggestion_another_capture_and_a_restart():
    user = drafting()
    user.add_rule("amount", "above", "30000")
    user.press("Suggest from the data")
    gate = user.explorer.gate
    assert (gate.rules, list(gate.expect)) == ({"pay": (wb.When("amount", above=30000),)}, ["pay"])
    user.explorer.act("open_path", "billing")
    assert user.explorer.gate == user.explorer.replay.candidates["draft"] == gate
    assert drafting().explorer.replay.candidates["draft"] == gate


def test_undo_takes_back_a_change_and_a_discard():
    user = drafting()
    user.fill("reply", "One")
    user.fill("reply", "Two")
    user.press("Undo")
    user.press("Discard the draft")
    assert user.explorer.gate == drafting().explorer.gate == wb.Gate(tools=["pay"])
    user.press("Undo")
    assert user.explorer.gate.reply == {"pay": "One"}


def test_undo_does_not_delete_the_draft_from_last_time():
    drafting().fill("reply", "One")
    user = drafting()
    user.fill("reply", "Two")
    user.press("Undo")
    user.press("Undo")
    assert user.explorer.gate.reply == drafting().explorer.gate.reply == {"pay": "One"}


def test_single_quotes_are_not_taken_for_part_of_a_value():
    user = drafting()
    user.add_rule("currency", "one_of", "'RUB', 'EUR'")
    assert "double quotes" in user.text(".rule .error")


def test_a_threshold_on_text_says_why_it_matches_everything():
    user = drafting()
    user.add_rule("code", "above", "4003")
    assert "matches 4 results" in user.text(".rule")
    assert "code holds no numbers" in user.text(".rule")


def test_a_suggested_gate_is_drafted_anew_for_another_capture():
    user = drafting(wb.suggest(capture_of(*PAYMENTS, tool="pay")))
    user.explorer.act("open_path", "billing")
    assert user.explorer.gate == user.explorer.replay.candidates["gate"] == wb.suggest(wb.sample("billing"))


def test_a_secret_in_the_draft_is_neither_shown_nor_saved():
    outputs = [{"password": token(), "note": "a"}]
    user = drafting(outputs=outputs)
    user.add_rule("note", "equals", token())
    assert user.explorer.gate.rules["pay"] == (wb.When("note", equals=token()),)
    assert token() not in user.explorer.html + next(Path().glob(".*.draft.json")).read_text()
    assert "Type it again" in drafting(outputs=outputs).text(".error")


def test_an_expected_kind_is_never_run_as_code():
    user = drafting(wb.Gate(expect={"pay": [{}]}))
    user.fill("expected kind", "open('ran', 'w')")
    assert "Write an expected kind like" in user.text(".error")
    assert not Path("ran").exists()


def test_a_damaged_draft_file_is_reported():
    drafting().fill("reply", "One")
    next(Path().glob(".*.draft.json")).write_text("{")
    assert "is damaged" in User(wb.replay(capture_of("1"), wb.Gate()).explore()).text(".failure")


def test_the_three_exports_are_of_the_draft_and_pinned_turns_are_the_ones_tested():
    user = drafting()
    user.add_rule("amount", "above", "30000")
    user.open_row()
    user.press("Pin for the pytest file")
    for words in ("a plain callback", "a Gate", "a pytest file of 1 pinned turn"):
        user.press(words)
    replay = user.explorer.replay
    assert Path("to_final.py").read_text() == replay.callback("draft")
    assert runpy.run_path("gate.py")["gate"] == user.explorer.gate
    assert Path("test_gate.py").read_text() == replay.pytest("draft", [1])


def test_one_click_labels_a_kind_and_the_draft_and_the_score_follow():
    user = drafting()
    user.press("Kinds")
    user.fill("Your own reason code", "unpaid")
    assert reasons(user) == ["ok", "ok", "ok", "unexpected"]
    assert user.explorer.replay.score().summary.wrong_accepts.tolist() == [1, 0]
    user.press("ok", -1)
    assert reasons(user) == ["ok"] * 4
    user.press("tool_failed", 0)
    assert reasons(user)[0] == "unexpected"


def test_a_kinds_count_lists_its_results():
    user = drafting()
    user.press("Kinds")
    for count in user.all(".listing td button.plain"):
        user.send(count)
        assert number(count.get_text()) == user.listed()


def test_the_kinds_of_a_split_capture_name_their_action():
    rows = [{"tool": "run", "arguments": {"name": name}, "output": "Done"} for name in ("mail", "pay")]
    user = User(wb.replay(wb.load(rows).split("run", by="name"), wb.Gate()).explore())
    user.press("Kinds")
    assert user.explorer.selection.action.tolist() == ["mail", "pay"]


def test_on_a_large_capture_the_page_hears_of_a_sample_before_the_draft_is_replayed(monkeypatch):
    sent = []
    monkeypatch.setattr("workbench.views.explorer.drafting.LARGE", 3)
    monkeypatch.setattr("workbench.views.explorer.drafting._SAMPLE", 2)
    monkeypatch.setattr("anywidget.AnyWidget.send", lambda widget, message: sent.append(message))
    drafting().add_rule("amount", "above", "30000")
    assert "In the first 2 results, the draft ends 1 run" in sent[-1]["note"]


def test_a_label_does_not_widen_an_expected_kind_that_the_user_narrowed():
    narrow = {"status": "paid", "currency": "USD"}
    user = drafting(wb.Gate(tools=["pay"], expect={"pay": [narrow]}))
    user.press("Kinds")
    user.press("tool_failed", -1)
    assert list(user.explorer.gate.expect["pay"]) == [narrow]
    user.press("ok", -1)
    assert reasons(user) == ["ok", "unexpected", "unexpected", "ok"]


def test_the_kinds_tab_says_where_the_draft_goes_against_a_label():
    user = drafting()
    user.press("Kinds")
    user.press("tool_failed", -1)
    assert "labelled with a fault" not in user.text(".status")
    user.press("Rules")
    user.press("Undo")
    user.press("Kinds")
    assert "draft ends 1 run in a turn that has a result labelled with a fault" in user.text(".status")


def test_a_kinds_example_is_json():
    user = drafting()
    user.press("Kinds")
    assert '"live": true' in user.text(".listing")


def test_a_reply_that_cannot_be_filled_in_names_its_field():
    user = drafting()
    user.fill("reply", "Paid {amuont}")
    assert "amuont" in user.text(".preview")


@pytest.mark.parametrize(("test", "typed"), [("above", "30,000"), ("one_of", "1,500, 40,000"), ("one_of", "9,99")])
def test_a_comma_within_a_number_is_refused_with_the_remedy(test, typed):
    user = drafting()
    user.add_rule("amount", test, typed)
    assert "no comma between digits" in user.text(".rule .error")
    assert not user.explorer.gate.rules


def test_a_ticked_tool_without_an_expected_kind_says_where_to_choose_one():
    user = drafting(wb.Gate(tools=["pay"], expect={"pay": []}))
    assert "No kind is expected yet" in user.text()
    user.press("Kinds")
    user.press("ok")
    user.press("Rules")
    assert "No kind is expected yet" not in user.text()


def test_the_kinds_tab_shows_what_the_draft_does_beside_what_is_suggested():
    user = drafting(wb.Gate(tools=["pay"], expect={"pay": []}))
    user.press("Kinds")
    assert user.text(".listing").count("rejected") == len(user.explorer.selection)
    assert "Suggested: reports success" in user.text(".listing")
