"""`replay.python` and `replay.pytest`, and what every export refuses."""

import functools
import subprocess
import sys
import types

import nbclient
import nbformat
import pytest
from helpers import capture_of, token

import workbench as wb
from workbench.errors import ExportError

LIMIT = 5
CELLS = [
    "import re\nfrom pydantic import BaseModel\nimport workbench as wb\nLIMIT, NUMBER = 4000, re.compile('R-[15]')",
    "class Receipt(BaseModel):\n    receipt: str\n    amount_cents: int",
    "def large(result):\n    return 'large' if result.get('amount_cents', 0) > LIMIT else None",
    "rules = [large, lambda r: 'old' if NUMBER.match(str(r.get('receipt'))) else None]",
    "gate = wb.Gate(output_type=Receipt, rules=rules)",
    "open('test_gate.py', 'w', encoding='utf-8').write(wb.replay(wb.sample(), gate).pytest('gate'))",
]


def test_a_notebooks_types_functions_and_constants_go_with_its_gate(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    nbclient.execute(notebook, cwd=tmp_path, kernel_name="python3")
    assert all(f'"reason": "{reason}"' in (tmp_path / "test_gate.py").read_text("utf-8") for reason in ("large", "old"))
    ran = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout


def over(limit):
    def too_large(result):
        return "large" if result["n"] > limit else None

    return too_large


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        (functools.partial(lambda limit, result: None, 5), "partial"),
        (over(900), "too_large"),
        ([lambda result, limit=limit: None for limit in (1, 2)][1], "lambda"),
    ],
)
@pytest.mark.parametrize("export", ["python", "pytest", "callback"])
def test_what_its_source_does_not_build_again_is_refused_by_name(rule, name, export):
    replay = wb.replay(capture_of({"n": 1}), wb.Gate(rules=[rule]))
    with pytest.raises(ExportError, match=name):
        getattr(replay, export)("gate")


def test_code_that_would_decide_otherwise_is_refused(monkeypatch):
    replay = wb.replay(capture_of({"n": 6}), wb.Gate(rules=[lambda result: "large" if result["n"] > LIMIT else None]))
    assert "LIMIT = 5" in replay.python("gate")
    monkeypatch.setitem(globals(), "LIMIT", 7)
    with pytest.raises(ExportError, match=r"rejected \(large\) and this code accepted: turn 0"):
        replay.python("gate")


@pytest.mark.parametrize(
    ("options", "secret"),
    [
        ({"secrets": wb.Secrets(patterns=[r"blue\.heron\+42"])}, "heron"),
        ({"secrets": wb.Secrets(patterns=[r"(?i)\b(?P<secret>otter[.]7|x9)\b"])}, "otter"),
        ({"rules": [wb.When("password", equals=token())]}, token()),
        ({"rules": [wb.When("pin", one_of=["4821"])]}, "4821"),
        ({"reply": f"Use Bearer {token(1)}"}, token(1)),
    ],
)
def test_no_export_or_report_spells_a_secret(options, secret, tmp_path):
    replay = wb.replay(capture_of({"password": token(), "pin": "4821"}), wb.Gate(**options))
    replay.report(tmp_path / "report.html")
    assert secret not in (tmp_path / "report.html").read_text("utf-8")
    for export in (replay.python, replay.pytest):
        with pytest.raises(ExportError, match="spell out a secret") as caught:
            export("gate")
        assert secret not in str(caught.value)


def test_the_shape_of_a_secret_is_no_secret():
    gate = wb.Gate(
        reply="Password: {password}",
        secrets=wb.Secrets(patterns=[r"acme_live_[a-z0-9]+", r"password=(?P<secret>\S+)"], personal=True),
    )
    names = {}
    exec(wb.replay(capture_of({"note": "acme_live_k3j4h5g6"}), gate).python("gate"), names)
    assert names["gate"] == gate


APP = """
import workbench as wb
from agents import ToolsToFinalOutputResult

gate = wb.Gate(
    rules=[wb.When("n", equals=1, reason="held"), wb.When("n", equals=2, reason="held")],
    reply="Door {door}",
    secrets=wb.Secrets(patterns=[r"ACME-\\d+"]),
)

def plain(ctx, results):
    return ToolsToFinalOutputResult(results[0].output["n"] > 1, f"Got {results[0].output['n']}")
"""


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("gate", ', wb.When("n", equals=2, reason="held")', ""),
        ("gate", "Door {door}", "Gate {door}"),
        ("gate", r"ACME-\d+", "other"),
        ("plain", "Got", "Have"),
    ],
)
def test_an_exported_test_fails_when_the_application_changes(name, old, new, monkeypatch):
    app = types.ModuleType("app")
    monkeypatch.setitem(sys.modules, "app", app)
    exec(APP, vars(app))
    capture = capture_of(
        *({"n": n, "door": "front", "password": token()} for n in range(3)), {"n": 3, "door": "ACME-4711"}
    )
    code = wb.replay(capture, {"c": getattr(app, name)}).pytest("c", imports=f"app:{name}")
    assert name == "plain" or "4711" not in code
    assert token() not in code

    def run_cases():
        exec(code, names := {})
        for case in names["CASES"]:
            names["test_pinned_decision"](case)
        if name == "gate":
            names["test_own_rules_for_secrets_are_kept"]()

    run_cases()
    exec(APP.replace(old, new), vars(app))
    with pytest.raises(AssertionError):
        run_cases()


def test_each_kind_of_result_is_pinned_so_that_a_looser_pattern_fails():
    outputs = [{"status": "paid", "receipt": "R-1"}, {"note": "later"}, {"status": "pending", "receipt": "R-2"}]
    gate = wb.Gate(expect={"tool": [{"status": "paid", "receipt": ...}]})
    exec(wb.replay(capture_of(*outputs), gate).pytest("gate"), names := {})
    names["candidate"] = wb.Gate(expect={"tool": [{"receipt": ...}]})
    with pytest.raises(AssertionError):
        list(map(names["test_pinned_decision"], names["CASES"]))


def test_a_call_that_once_holds_or_frees_is_pinned_with_the_calls_before_it():
    calls = [("charge", 5), ("charge", 6), ("refund", 5), ("charge", 5)]
    rows = [
        {"tool": tool, "arguments": {"order": "A", "amount": amount}, "output": {"ok": True, "n": n}}
        for n, (tool, amount) in enumerate(calls)
    ]
    replay = wb.replay(wb.load(rows), wb.Gate(once={"charge": wb.Once(key=["order"], reset_by=["refund"])}))
    exec(replay.pytest("gate", turns=[1, 3]), names := {})
    assert [case["decision"]["reason"] for case in names["CASES"].values()] == ["duplicate", "ok"]
    list(map(names["test_pinned_decision"], names["CASES"]))


@pytest.mark.parametrize("options", [{"turns": []}, {"turns": [9]}, {"imports": "app"}, {"imports": "os; x:gate"}])
def test_a_test_file_that_would_test_nothing_is_refused(options):
    with pytest.raises(ExportError):
        wb.replay(capture_of("{}"), wb.Gate()).pytest("gate", **options)
