import dataclasses
import datetime
import enum
import json
from decimal import Decimal
from uuid import UUID

import pytest
from agents import ToolOutputText
from helpers import capture_of, token
from hypothesis import assume, given
from hypothesis import strategies as st
from pydantic import BaseModel

import workbench as wb
from workbench.rules import tagged
from workbench.rules.jsontext import to_json
from workbench.rules.reprs import rebuild


class Status(enum.StrEnum):
    PAID = "paid"


class Line(BaseModel):
    sku: str
    price: Decimal


class Invoice(BaseModel):
    id: UUID
    status: Status
    issued: datetime.datetime
    lines: list[Line]
    ok: bool = True


@dataclasses.dataclass
class Customer:
    name: str
    since: datetime.date
    error: str | None = None


INVOICE = Invoice(
    id=UUID(int=7), status="paid", issued="2026-11-02T09:00:00+08:00", lines=[{"sku": "茶'", "price": "1.10"}]
)
CUSTOMER = Customer('a "b"\n', datetime.date(2026, 1, 2))


def block(text):
    return {"type": "text", "text": text}


def gemini(**response):
    return [{"functionResponse": {"id": "c1", "name": "shell", "response": response}}]


TRACE = 'Traceback (most recent call last):\n  File "ship.py", line 3, in <module>\nKeyError: 7\n'


def diagnosis(output):
    return capture_of(output).results.diagnosis[0]


FAILED = [
    "An error occurred while running the tool.",
    "An error occurred while running the tool. Please try again.",
    "An error occurred while running the tool. Please try again. Error: boom",
    "An error occurred while parsing tool arguments. Please try again with valid JSON.",
    "Tool 'charge' timed out after 0.5 seconds.",
    "Tool execution was not approved.",
    "Error executing tool charge",
    "ERROR timeout",
    "Error: no seats",
    "[ERROR] disk full",
    "❌ Failed to fetch the page",
    "Traceback (most recent call last):\n  File ...",
    "requests.exceptions.ConnectionError: refused",
    "HTTP/1.1 503 Service Unavailable",
    "404 Client Error: Not Found for url",
    "bash: frob: command not found",
    "bash: line 1: HOST: unbound variable",
    "/usr/bin/python: No module named frob",
    "rmdir: failed to remove 'build': Directory not empty",
    "jq: error (at a.json:0): Cannot iterate over number (3)",
    "Parse error near line 1: no such column: x",
    "fatal: not a git repository",
    "Exit code 2\nusage: x",
    "Tool call timed out.",
    "查询失败：订单不存在",
    "错误: 参数不合法",
    "<html><head><title>502 Bad Gateway</title></head></html>",
    "\x1b[31mError:\x1b[0m bad flag",
    "OBSERVATION:\nERROR:\nno such path",
    "Sorry, an error occurred.",
    "Upload failed: disk full",
    "Catalog Error: no such view",
    "(sqlite3.IntegrityError) UNIQUE constraint failed",
    "Cell In[4], line 2\n    x =",
    "3 validation errors for Order",
    "refund is not a valid tool, try one of [charge].",
    "Missing required argument: sku",
    "Customer 12 not found.",
    "usage: ship [-h]\nship: error: no such flag",
    "<returncode>2</returncode>",
    '<s:Envelope xmlns:s="x"><s:Body><s:Fault><faultcode>1</faultcode>',
    "【错误】库存不足",
    '```json\n{"ok": false}\n```',
    {"error": True},
    {"error": "no"},
    {"message": "Bad credentials"},
    {"code": -7, "message": "请求不合法", "ttl": 1},
    {"rspCode": "E7", "rspMsg": "x"},
    {"name": "RangeError", "message": "too far"},
    {"type": "https://shop.example/stock", "title": "Sold out", "detail": "None left"},
    {"data": {"orderCreate": {"userErrors": [{"message": "no lines"}]}}},
    {"output": "", "metadata": {"exit_code": 3}},
    {"charge_id": "c", "status": "failed", "amount": 5},
    {"id": 4, "status": "failed", "a": 1, "b": 2, "c": 3, "d": 4, "failure_reason": "declined"},
    {"ok": False},
    {"Success": "false"},
    {"error": {"code": 401, "message": "no"}},
    {"ok": True, "error": "partly"},
    {"status": "error", "data": None},
    {"status": 500, "body": "x"},
    {"errcode": 40001, "errmsg": "invalid credential"},
    {"code": 99991663, "msg": "token invalid"},
    {"code": "InvalidParameter", "message": "bad", "RequestId": "1"},
    {"status": "0", "info": "INVALID_USER_KEY", "infocode": "10001"},
    {"return_code": "FAIL", "return_msg": "签名错误"},
    {"Response": {"Error": {"Code": "AuthFailure"}, "RequestId": "1"}},
    {"alipay_trade_pay_response": {"code": "40004", "msg": "Business Failed", "sub_code": "ACQ.X"}, "sign": "s"},
    {"base_resp": {"status_code": 1004, "status_msg": "no auth"}},
    {"jsonrpc": "2.0", "id": 1, "error": {"code": -32601, "message": "no"}},
    {"data": None, "errors": [{"message": "no"}]},
    {"stdout": "", "stderr": "x", "exit_code": 1},
    {"detail": "Not Found"},
    {"detail": [{"loc": ["body"], "msg": "required"}]},
    {"error": "", "response": "{'error': 'quota'}"},
    {"statusCode": 200, "body": '{"ok": false}'},
    {"ok": True, "result": "Error: no such user"},
    json.dumps(json.dumps({"ok": False})),
    block('{"success": false}'),
    [block('{"a": 1}'), block("Error: second")],
    {"content": [block("fine words")], "isError": True},
    "meta=None content=[TextContent(type='text', text='no', annotations=None)] isError=True",
    ToolOutputText(text="Error: x"),
    INVOICE.model_copy(update={"ok": False}),
    Customer("a", datetime.date.min, "unknown"),
    [block("no luck") | {"error": True}, block("Done")],
    [block("3 rows"), block("\nCommand completed with return code: 2")],
    f"=== STDOUT ===\n3 rows\n=== STDERR ===\n{TRACE}",
    "3 rows\n[Current working directory: /app]\n[Command finished with exit code 1]",
    '{"rows": 3}\nexit code: 1',
    "### Result\nTimeoutError: locator.click: Timeout 5000ms exceeded.",
    gemini(error="No such line"),
    gemini(output="Command: ls x\nOutput: (empty)\nError: (none)\nExit Code: 2\nSignal: (none)"),
    {"output": "", "metadata": {"exit_code": 1, "duration_seconds": 0.2}},
    {"content": [], "structuredContent": {"ok": False}},
    "<!DOCTYPE html>\n<html><head><title>Shop API - Error</title></head>",
    "<html><body><h1>Access denied</h1></body></html>",
    {"error": "", "response": "A session token is required for this endpoint"},
    {"status": "UPSTREAM_ERROR"},
    'Button "Pay" not found on page 2.',
    "The file is too large to read.",
]
INVALID = [
    "",
    "  ",
    None,
    '{"a": 1',
    '{"a": NaN}',
    '{"a": 1} thanks',
    '{"a": 1}{"a": 2}',
    "[1, 2",
    '{"ok": false, "ok": true}',
]
INVALID += ["{'a': 1, ", {"a": float("inf")}, block('{"a":'), json.dumps('{"a":'), {"body": '{"a":'}, '{"a": "\ud800"}']
INVALID += ['[{"a": 1},]', "[1, 2,]", '[{"a": "it\'s", "a": 2}]', '```json\n{"a": [1\n```']
INVALID += ["meta=None content=[TextContent(type='text', text='cut"]
NOT_PRINTED_BY_PYTHON = ["[012]", "[2.e3]", "[１]", "{1:1}", "{'a':1}", "['a','b']", "['a', \"b\"]", "{'a': 1.10}"]
NOT_PRINTED_BY_PYTHON += ["{'a': 1, 'a': 2}", "{'a': (1)}", "{'a': 1, }", "{'a': Item(n=1, n=2)}", "{'a': 1, 'b'}"]
INVALID += NOT_PRINTED_BY_PYTHON
SOUND = [
    {"image": b"\xff\xd8"},
    "Error rates fell in May.",
    "Failed payments are refunded within a day.",
    "Timeout settings are under Options.",
    "支付失败率下降了",
    "没有错误。",
    "[File: a.py (1 lines total)]",
    "[1] The first source says so",
    "[2026-11-02 10:00] started",
    "Unable to sleep? Try tea.",
    "Error: none",
    "error: 0.04\nrecall: 0.9",
    "Standard Error: about a point",
    "Timeout: 20 seconds",
    "Tests failed: 0",
    "Error 410 means that a page is gone.",
    "No results found.",
    "<response><error>0</error></response>",
    "{guest} has arrived",
    "[[1. 0.]\n [0. 1.]]",
    "{'a': array([1.], dtype=float32), 'at': NaT, 'z': (1+2j), 'rows':    a  b\n0  1  2}",
    {"result": "512"},
    {"success": 0, "failure": 0},
    {"errorCode": 1, "errorMsg": "ok"},
    {"resultCode": "Authorised"},
    {"ticker": "A", "ret": 3},
    {"lat": 59, "lon": 10, "error": 15},
    {"status": "ok", "errors": ["row 2 was skipped"]},
    {"path": "old.log", "content": "Error: an old line"},
    {"id": 4, "status": "failed", "branch": "main", "commit": "a1", "author": "li", "stage": "test"},
    "007",
    "[]",
    '\ufeff{"a": 1}',
    '{"big": 123456789012345678901234567890}',
    {"error": None, "note": "the last attempt failed with an error"},
    {"error": "", "errors": [], "errcode": 0, "errmsg": "ok"},
    {"order": 1, "status": "cancelled"},
    {"code": 110000, "name": "北京", "message": "capital"},
    {"code": 200, "msg": "操作成功", "data": {}},
    {"code": 1, "msg": "success", "data": [1]},
    {"status": "1", "info": "OK", "infocode": "10000"},
    {"mean": 4.2, "error": 0.03},
    {"passed": 8, "failed": 2, "errors": 1},
    {"ok": True, "data": {"job": 7, "status": "failed", "error": "disk"}},
    {"rows": [{"ok": False, "error": "x"}]},
    [{"id": 1, "status": "error"}, {"id": 2, "status": "ok"}],
    {"path": "log.txt", "size": 9, "content": "Error: an old line"},
    {"stdout": "done", "stderr": "warning", "returncode": 0},
    {"content": [block("a")], "isError": False},
    [block("Cloning into 'shop'...") | {"error": True}, block("Command completed with return code: 0")],
    f"Exit code: 0\nOutput:\n{TRACE}",
    gemini(output="Command: ls\nOutput: a.py\nError: (none)\nExit Code: 0"),
    f"09:00 started\n{TRACE}09:01 retried\n",
    "$ ship\nExit code: 1\n\nThat is how the command reports a failure.",
    "Return code: 200\nBody: paid",
    "ship.py:12:    raise LookupError('order not found')",
    "a1b2c3d Fix order not found in cache",
    "    timeout: int = 60,\n    retries: int = 3,",
    "Smoking is not allowed in the rooms.",
    "<!doctype html><title>TypeError: x is undefined - Questions</title>",
    {"message": "Booked. A passport is required at the desk."},
    "{'rows': [1,\n          2],\n 'note': \"Li's\"}",
    INVOICE,
    CUSTOMER,
]
CASES = [(o, "tool_failed") for o in FAILED] + [(o, "invalid_json") for o in INVALID] + [(o, "ok") for o in SOUND]


@pytest.mark.parametrize(("output", "expected"), CASES, ids=range(len(CASES)))
def test_diagnosis_is_the_same_live_and_as_the_sdk_stores_it(output, expected):
    assert (diagnosis(output), diagnosis(str(output))) == (expected, expected)


def test_evidence_names_the_field_and_quotes_no_text():
    results = capture_of({"ok": False}, block('{"error": "private words"}'), '{"private": 1, "private": 2}').results
    assert list(results.evidence[:2]) == ["$.ok is false", "$.text.error is not empty"]
    assert "private" not in results.evidence[2]


def test_the_first_diagnosis_that_holds_wins():
    secret = {"password": token()}
    rows = [{"tool": "t", "arguments": {}, "output": output} for output in ({"ok": False, **secret}, secret, secret)]
    assert list(wb.load(rows).results.diagnosis) == ["tool_failed", "sensitive", "duplicate"]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"arguments": '{"a": 1, "b": [2.0]}'}, {"arguments": {"b": [2], "a": 1}, "output": "2"}, "duplicate"),
        ({}, {}, "duplicate"),
        ({"arguments": {"a": 1}}, {"arguments": {"a": True}}, "ok"),
        ({"arguments": {"a": 1}, "output": "Error: x"}, {"arguments": {"a": 1}}, "ok"),
        ({"conversation": "a"}, {"conversation": "b"}, "ok"),
        ({}, {"tool": "other"}, "ok"),
        ({"output": "x" * 99 + "a"}, {"output": "x" * 99 + "b"}, "ok"),
    ],
)
def test_a_duplicate_is_the_same_call_after_a_sound_result(first, second, expected):
    capture = wb.load([{"tool": "t", "output": "1"} | row for row in (first, second)])
    assert capture.results.diagnosis[1] == expected


@pytest.mark.parametrize("value", [INVOICE, CUSTOMER, {"a": INVOICE, 1: (1,), "s": {2}, "b": b"\xff"}])
def test_a_rebuilt_object_reads_like_the_original(value):
    capture = capture_of(str(value), "plain words")
    assert list(capture.results.rebuilt) == [True, False]
    assert wb.replay(capture, "stop_on_first_tool").summary.rebuilt[0] == 1
    rebuilt = capture.raw(0)
    if value is CUSTOMER:
        assert (str(rebuilt), dataclasses.asdict(rebuilt)) == (str(value), dataclasses.asdict(value))
    else:
        invoice = rebuilt["a"] if isinstance(value, dict) else rebuilt
        assert invoice.model_dump() == INVOICE.model_dump()


def test_a_rebuilt_time_keeps_its_offset():
    text = "at=datetime.datetime(2026, 1, 2, 9, 0, tzinfo=TzInfo(-05:00))"
    assert rebuild(text).at.isoformat() == "2026-01-02T09:00:00-05:00"


def test_a_repr_is_never_evaluated(tmp_path):
    target = tmp_path / "made"
    capture = capture_of(f"[open({str(target)!r}, 'w')]", f"{{'a': __import__('os').mkdir({str(target)!r})}}")
    assert len(capture) == 2
    assert not target.exists()


def test_a_result_past_a_limit_is_a_problem_and_the_rest_loads():
    deep, loop = {}, []
    for _ in range(5000):
        deep = {"a": deep}
    loop.append(loop)
    capture = capture_of(deep, loop, "[" * 5000, "x" * (2**25 + 1), "{}")
    assert (len(capture), list(capture.problems.line)) == (1, [1, 2, 3, 4])


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
data = st.recursive(scalars, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4))
rich = st.recursive(
    scalars | st.dates() | st.datetimes() | st.decimals(allow_nan=False) | st.uuids() | st.binary() | st.timedeltas(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(st.text() | st.integers(), inner, max_size=3)
    ),
)
words = st.sampled_from(["ok", "error", "code", "status", "data", "result", "message", "type", "text", "content", "id"])
envelopes = st.recursive(scalars | words, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner))


@given(rich)
def test_rebuilding_inverts_repr(value):
    assert rebuild(str({"value": value})) == {"value": value}


@given(rich, st.data())
def test_a_repr_cut_anywhere_is_not_rebuilt(value, draw):
    text = str({"value": value})
    with pytest.raises(ValueError, match="not a repr"):
        rebuild(text[: draw.draw(st.integers(0, len(text) - 1))])


@given(rich)
def test_the_stored_form_of_an_object_gives_it_back(value):
    assume("timedelta" not in repr(value))  # It is stored as a float, which cannot hold every one.
    assert tagged.decode(json.loads(json.dumps(tagged.encode(value))), []) == value


def test_a_stored_member_of_an_unknown_enum_gets_a_stand_in():
    stored = {"$type": "enum", "class": "shop:Size", "value": {"BOX": [2, 3]}}
    assert tagged.decode(stored, []).value == [2, 3]


def test_the_json_of_an_object_keeps_each_number():
    class Reading(BaseModel):
        value: float

    assert to_json({"due": (Decimal("1.10"),), "last": Reading(value="nan")}) == '{"due":[1.10],"last":{"value":NaN}}'


@given(data, st.data())
def test_json_cut_anywhere_is_invalid(value, draw):
    text = json.dumps({"rows": value}, ensure_ascii=False)
    assert diagnosis(text[: draw.draw(st.integers(0, len(text) - 1))]) == "invalid_json"


@given(envelopes)
def test_wrappers_do_not_change_a_diagnosis(value):
    text = json.dumps({"result": value})
    wrapped = [text, json.loads(text), block(text), json.dumps(text), {"content": [block(text)], "isError": False}]
    assert capture_of(*wrapped).results.diagnosis.nunique() == 1


@given(st.text() | st.text("{}[]()<>'\",:= \\abN1.") | envelopes | rich)
def test_any_output_gets_a_diagnosis_and_a_decision(output):
    decision = wb.replay(capture_of(output), wb.Gate()).decisions.iloc[0]
    assert decision.outcome in ("accepted", "redacted", "rejected")
    if decision.outcome != "rejected":
        json.loads(decision.final_output)
