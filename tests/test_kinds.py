"""A tool's results fall into a few kinds, each with a pattern that matches them."""

import html
import json
import random
import re

import pytest
from helpers import capture_of, token
from hypothesis import example, given
from hypothesis import strategies as st

import workbench as wb
from workbench.gate.expectations import matcher
from workbench.rules.patterns.words import VOCABULARY
from workbench.rules.vocabulary import read_patterns

NAMES = ["Alice", "Mohamed", "Ingrid", "张伟", "bob"]


def kinds(*outputs):
    return capture_of(*outputs).kinds.kind.tolist()


def kinds_in_conversations(*outputs, **fields):
    rows = [{"conversation": str(n), "tool": "tool", "output": output, **fields} for n, output in enumerate(outputs)]
    return wb.load(rows).kinds.kind.tolist()


def test_a_rare_state_in_capitals_is_pinned():
    assert {"state": "WAITLISTED"} in kinds(*[{"state": "TICKETED"}] * 9, {"state": "WAITLISTED"})


def test_a_status_splits_a_kind_and_an_id_does_not():
    statuses = ["succeeded", "succeeded", "requires_action"] * 5
    table = capture_of(*[{"id": f"ch_{n}", "status": status} for n, status in enumerate(statuses)]).kinds
    assert table.kind.tolist() == [{"status": "succeeded", "id": ...}, {"status": "requires_action", "id": ...}]
    assert (table.results.tolist(), table.result.tolist()) == ([10, 5], [0, 2])
    assert json.loads(table.example[1]) == {"id": "ch_2", "status": "requires_action"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"id": 1, "paid": True}, {"id": 2, "paid": False}),
        ({"data": {"id": 1, "status": "sent"}}, {"data": {"id": 2, "status": "parked"}}),
        ({"id": 1, "payment_status": "paid"}, {"id": 2, "payment_status": "pending"}),
        ({"id": 1, "amount": 5}, {"id": 2, "amount": 5, "decline_reason": "velocity"}),
        ({"id": 1, "receipt": "R1"}, {"id": 2, "note": "see you soon"}),
        ({"id": 1, "time": 2, "receipt": "R1", "amount": 5}, {"id": 2, "time": 3, "note": "see you soon"}),
        ({"status": True}, {"status": 1}),
        ({"message": "Order 1 was created"}, {"message": "Order 2 is waiting for stock"}),
        ("Your payment of $5 was approved.\nReference 1", "Your payment of $6 was declined.\nReference 2"),
        ("订单 1 已发货", "订单 2 等待发货"),
        ("Zahlung 1 erfolgreich", "Zahlung 2 abgelehnt"),
    ],
)
def test_the_pattern_of_a_sound_kind_does_not_match_a_doubtful_one(first, second):
    sound, _ = kinds(*[first] * 4, *[second] * 3)
    assert matcher(sound)(first)
    assert not matcher(sound)(second)


@pytest.mark.parametrize(
    ("usual", "unseen"),
    [
        ("Droplet 1 is healthy", "Droplet 1 is unreachable"),
        ("Kargo 1 teslim edildi", "Kargo 1 kayıp"),
        ("予約 1 を受け付けました", "予約 1 は満席です"),
        ("Deploy report\nResult: healthy\nTook 5 ms", "Deploy report\nResult: rolled back\nTook 5 ms"),
        ({"Latitud": 1, "Longitud": 2}, {"Aviso": "Sin datos"}),
        ({"specimen": 1, "qc": "passed"}, {"specimen": 1, "qc": "haemolysed"}),
        ({"id": 1, "rejected": []}, {"id": 1, "rejected": ["x"]}),
        ({"response": "{'bairro': 'Centro'}"}, {"response": "{'aviso': 'CEP inexistente'}"}),
    ],
)
def test_a_tools_usual_answer_has_a_narrow_pattern_in_any_vocabulary(usual, unseen):
    (pattern,) = kinds_in_conversations(*[usual] * 6)
    assert matcher(pattern)(usual)
    assert not matcher(pattern)(unseen)


def test_one_record_is_enough_to_name_its_fields():
    assert kinds({"specimen": "a1", "titre": 5}) == [{"specimen": ..., "titre": ...}]


@pytest.mark.parametrize("text", ["已为{}挂号", "{} paid", "Ticket assigned to {}", "{} Page moved to New York"])
def test_a_few_people_who_recur_are_in_no_pattern(text):
    names = ["张伟", "王芳"] if "挂" in text else ["Ingrid", "Omar"]
    (pattern,) = kinds_in_conversations(*[text.format(name) for name in names] * 10)
    assert not [name for name in (*"张伟王芳", "Ingrid", "Omar", "Page", "York") if name in pattern]


@pytest.mark.parametrize("text", ["Ingrid Olsen paid", "Thank you, Ingrid!", "Assigned to ingrid", "owner: ingrid"])
def test_a_word_that_stands_as_a_name_does_is_in_no_pattern_however_usual(text):
    assert "ngrid" not in str(kinds_in_conversations(*[text] * 9))


def test_a_word_of_one_conversation_or_of_the_arguments_is_in_no_pattern():
    assert kinds_in_conversations(*["Ingrid paid"] * 9, conversation="c") == ["* paid"]
    assert kinds_in_conversations(*["Ingrid paid"] * 9, arguments={"who": "Ingrid"}) == ["* paid"]


def test_a_tools_words_are_learnt_from_a_log_that_names_no_conversations(tmp_path):
    (tmp_path / "log.csv").write_text("tool,output\n" + "t,Kiln 1 is hot\n" * 3)
    assert wb.load(tmp_path / "log.csv").kinds.kind.tolist() == ["Kiln * is hot"]


def test_optional_fields_do_not_multiply_kinds():
    draw = random.Random(0)
    optional = {"note": "x", "coupon": "C1", "gift": True, "phone": "1", "tags": [], "discount": 5, "email": None}
    outputs = [
        {"id": n, "total": n} | {key: value for key, value in optional.items() if draw.random() < 0.5}
        for n in range(300)
    ]
    assert kinds(*outputs) == [{"id": ..., "total": ...}]


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("Certificate {n} added to user {name}_{n}.", "Certificate * added to user *."),
        ("{name} paid ${n}.50 on 2026-11-0{n}", "* paid * on *"),
        ("Saved '{name} list' to /home/{name}/{n}.txt", "Saved * to *"),
        ("Found {n} orders\n- {name}", "Found * orders*"),
        ("https://example.com/{name}/{n}", "https://*"),
    ],
)
def test_ids_numbers_and_names_do_not_split_a_text(text, pattern):
    assert kinds(*[text.format(n=n, name=name) for name in NAMES for n in range(5)]) == [pattern]


def test_the_state_of_an_address_does_not_split_a_kind():
    assert len(kinds(*[{"id": 1, "address": {"state": state}} for state in ("New York", "Texas", "ID", "CA")])) == 1


def test_lists_numbers_and_cut_off_documents_are_one_kind_each():
    table = capture_of("[]", [1], [{"a": 1}], "1", "-2.5", '{"id": 1, "na', '{"i').kinds
    assert list(zip(table.kind, table.diagnosis, strict=True)) == [
        (list, "ok"),
        (float, "ok"),
        ("{*", "invalid_json"),
    ]


def test_free_text_makes_few_kinds():
    draw, words = random.Random(0), VOCABULARY["words"]["plain"].split()
    assert len(kinds(*[" ".join(draw.choices(words, k=6)) for _ in range(1000)])) <= 8


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize(
    "output",
    [
        "Ingrid Olsen lives at 12 Elm Street",
        "Sent to ingrid.olsen@example.com",
        "ingrid_olsen",
        "jennifer",
        "已为张伟退款",
        {"ingrid": 3, "Olsen": 4, "张伟": 5, "ingrid@example.com": 6},
        {"state": "Ingrid", "result": "olsen", "code": 48291, "marital_status": "divorced"},
        {"status": "Assigned to Ingrid", "message": "Hello Olsen"},
    ],
)
def test_a_pattern_holds_no_personal_value_however_few_the_results(output, copies):
    shown = str(kinds(*[output] * copies)).lower()
    assert not [word for word in ("ingrid", "olsen", "elm", "张伟", "jennifer", "48291", "divorced") if word in shown]


def test_a_kind_holds_no_secret_and_still_matches_the_real_result():
    outputs = [f"Your password: {token()} was saved", {"status": f"Bearer {token()}", "api_key": token()}]
    table = capture_of(*outputs).kinds
    assert token() not in table.to_csv()
    assert all(matcher(kind)(output) for kind, output in zip(table.kind, outputs, strict=True))


def test_a_tool_that_dispatches_is_split_by_an_argument():
    calls = [("add", "3"), ("add", "4"), ("mail", "Message sent")]
    capture = wb.load([{"tool": "run", "arguments": {"name": name}, "output": output} for name, output in calls])
    table = capture.split("run", by="name").kinds
    assert table[["action", "kind", "results"]].to_numpy().tolist() == [["add", float, 2], ["mail", "Message sent", 1]]
    assert "action" not in capture.kinds
    with pytest.raises(ValueError, match="No call of 'run' has the argument 'nme'"):
        capture.split("run", by="nme")


def test_a_narrowed_capture_keeps_the_kinds_of_the_whole():
    capture = capture_of("Order 1 sent", {"id": 1}, {"id": 2, "note": "x"})
    assert capture.take([2]).kinds[["kind", "results", "result"]].to_numpy().tolist() == [[{"id": ...}, 1, 0]]
    assert capture.take([]).kinds.empty


def test_the_table_shows_each_pattern_as_code_and_captured_text_as_text():
    page = capture_of({"id": "<b>"}).kinds._repr_html_()
    assert '{"id": ...}' in html.unescape(page)
    assert "<b>" not in page


def test_a_kind_says_when_it_was_first_and_last_seen():
    kind = wb.load([{"tool": "t", "output": "1", "timestamp": f"2026-11-0{day}T00:00Z"} for day in (3, 2, 5)]).kinds
    assert (kind.first_seen[0].day, kind.last_seen[0].day) == (2, 5)


PIECES = [
    "Order",
    "not",
    "Ann",
    "7",
    " ",
    "\n",
    "\r\n",
    "*",
    "[*]",
    "[",
    "]",
    "'",
    '"',
    "/",
    "已",
    "成功",
    "→",
    "\t",
    "{",
    ":",
    "to",
    "zork",
    "_",
]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(max_size=200)
keys = st.sampled_from(["id", "status", "ok", "data", "error", "message", "code", "Ann", "", "result", "paid"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 300) | st.just(1.5) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=8,
)


@given(st.lists(values, min_size=1, max_size=30))
@example(["[@]", {"id": 1.5}, {"id": {"status": False}}])
@example([True, {}, *VOCABULARY["words"]["plain"].split()[:20]])
def test_every_result_matches_the_pattern_of_its_kind(outputs):
    capture = capture_of(*outputs)
    grouped = capture.grouped
    for number, kind_id in enumerate(grouped.ids):
        assert matcher(grouped.all.kind[kind_id])(capture.masked().value(number))


@pytest.mark.parametrize("section", ["fields", "exact", "text"])
def test_the_vocabulary_does_what_its_examples_say(section):
    for name, pattern in read_patterns(VOCABULARY, section, re.VERBOSE).items():
        [entry] = VOCABULARY[section][name]
        assert pattern.fullmatch(entry["matches"])
        assert not pattern.fullmatch(entry["misses"])
