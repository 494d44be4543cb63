"""The lessons' exercises, widgets and saved outputs. nbmake runs the notebooks themselves."""

import ast
import asyncio
import html
import inspect
import json
import re
from functools import cache

import pytest
from agents import Agent, function_tool

import workbench as wb
from workbench.captures.sample import bundled
from workbench.views.lesson import run

LESSONS = {int(path.name[0]): path for path in sorted((bundled("notebooks") / "lessons").glob("*.ipynb"))}
each_lesson = pytest.mark.parametrize("lesson", range(1, 6))


def cells(lesson):
    return json.loads(LESSONS[lesson].read_text(encoding="utf-8"))["cells"]


def tagged(lesson, tag):
    (cell,) = [cell for cell in cells(lesson) if tag in cell["metadata"].get("tags", [])]
    return "".join(cell["source"])


def execute(source, names):
    """The value of a cell's last expression, if it ends in one."""
    tree = ast.parse(source)
    last = ast.Expression(tree.body.pop().value) if isinstance(tree.body[-1], ast.Expr) else None
    if inspect.iscoroutine(work := eval(compile(tree, "cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)):
        asyncio.run(work)
    return last and eval(compile(last, "cell", "eval"), names)


@cache
def worked_through(lesson):
    """A lesson's names after its last cell, and the value of each tagged cell."""
    names, values = {"__name__": "__main__"}, {}
    for cell in cells(lesson):
        if cell["cell_type"] == "code":
            value = execute("".join(cell["source"]), names)
            values |= dict.fromkeys(cell["metadata"].get("tags", []), value)
    return names, values


@each_lesson
def test_the_starter_fails_and_the_solution_passes(lesson):
    names, values = worked_through(lesson)
    assert not values["exercise"].ok
    (solution,) = re.findall(r"```python\n(.*?)```", tagged(lesson, "solution"), re.DOTALL)
    execute(solution, names)
    checklist = execute(tagged(lesson, "exercise").splitlines()[-1], names)
    assert checklist.ok, checklist
    assert not checklist.untested
    if lesson == 1:  # As its last paragraph says.
        failed = wb.check(names["my_callback"], wb.sample()).results.query("not passed").check
        assert {"tool_failed", "invalid_json", "duplicate", "sensitive"} <= set(failed)


def shown_for(lesson, value):
    """The widget's table, as text rows by their first cell."""
    play = worked_through(lesson)[1]["widget"]
    play.control.value = value
    rows = [re.findall(r"<td.*?>(.*?)</td>", row) for row in play.view.value.split("<tr")[2:]]
    texts = [[html.unescape(re.sub("<.*?>", "", cell)).removeprefix("● ") for cell in row] for row in rows]
    return {first: rest for first, *rest in texts}


@pytest.mark.parametrize(
    ("lesson", "value", "row", "expected"),
    [
        (1, "looks up and charges in one turn", '"stop_on_first_tool"', "1 .*paid"),
        (1, "charges and looks up in one turn", '"stop_on_first_tool"', "1 .*receipt"),
        (1, "only looks up", "to_final", "2 .*own answer"),
        (1, "calls no tool", "StopAtTools", "1 .*own answer"),
        (2, '{"ok": true, "decision": "declined"}', "by_contract", "accepted"),
        (2, '{"ok": true, "decision": "declined"}', "gate", "rejected declined"),
        (2, "", "gate", "rejected invalid_json"),
        (2, "<b>typed</b>", "trusting", "accepted  <b>typed"),
        (3, 0, "repairing", r"\(rejected\)"),
        (3, 50, "repairing", ".*: 120}"),
        (3, 52, "parsing", ".*True"),
        (4, 0, "ok", "437 1$"),
        (4, 100, "duplicate", "30 30$"),
        (5, "in a URL", "final output", "LEAKED LEAKED – – –"),
        (5, "in JSON inside JSON", "history", "(LEAKED ){4}–"),
        (5, "glued to other text", "final output", "(LEAKED ?){5}"),
    ],
)
def test_the_widget_follows_its_control(lesson, value, row, expected):
    assert re.match(expected, " ".join(shown_for(lesson, value)[row]))


@each_lesson
def test_the_saved_lesson_reads_without_a_kernel(lesson):
    text = LESSONS[lesson].read_text(encoding="utf-8")
    code = [cell for cell in cells(lesson) if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    assert not re.search(r'jupyter\.widget|"execution"|"stderr"|"traceback"|/tmp/|/home/|site-packages', text)
    for cell in code:
        if cell["metadata"].get("tags"):
            assert "<table" in "".join(cell["outputs"][0]["data"]["text/html"])
    for target in re.findall(r"\]\(([\w./-]+\.ipynb)\)", text):
        assert (LESSONS[lesson].parent / target).exists()


def test_a_story_shows_no_secret():
    token = "Zq81" + "xK4mWv7Tn2Lp9Rd5"
    tool = function_tool(lambda: f"Bearer {token}", name_override="t")
    story = run(Agent("a", tools=[tool], tool_use_behavior="stop_on_first_tool"), ("t", {}))
    assert story.stopped
    assert token in story.final_output
    assert token not in repr(story)
