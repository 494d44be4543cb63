"""Promises about the project as a whole."""

import ast
import graphlib
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import workbench as wb

ROOT = Path(__file__).parent.parent
LAYERS = [
    "rules",
    "gate",
    "live",
    "captures",
    "replaying",
    "insights",
    "checklist",
    "views",
    "cli",
    "__main__",
    "__init__",
]
SOURCES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in (ROOT / "workbench").rglob("*.py")}
PAGES = [page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if "```python" in page.read_text("utf-8")]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer(module):
    name = [*module.split("."), ""][1]
    return LAYERS.index(name) if name in LAYERS else -1


def test_imports_point_down_and_use_only_the_sdks_public_names():
    for module, path in SOURCES.items():
        for name in imports(path):
            assert not name.startswith("workbench.") or layer(name) <= layer(module), (module, name)
            assert not name.startswith("agents") or not re.search(r"\._|run_internal", name), (module, name)


def test_no_files_import_each_other_in_a_circle():
    def home(name):
        parent = name.rpartition(".")[0]
        return next((m for m in (name, f"{name}.__init__", parent, f"{parent}.__init__") if m in SOURCES), None)

    graph = {module: set(map(home, imports(path))) - {None, module} for module, path in SOURCES.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(SOURCES)


def test_a_name_has_one_meaning():
    files = Counter(path.name for path in SOURCES.values() if path.name != "__init__.py")
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in SOURCES.values()]
    defined = [node for tree in trees for node in tree.body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
    names = Counter(node.name for node in defined if isinstance(node, ast.ClassDef) or not node.name.startswith("_"))
    assert [name for name, count in (files + names).items() if count > 1] == []


def test_every_public_member_of_a_replay_is_documented():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    members = [name for name in dir(wb.replay(wb.sample(), wb.Gate())) if not name.startswith("_")]
    assert [name for name in members if f"`{name}" not in page] == []


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import workbench.cli; workbench.cli.parser().format_help()", "agents pydantic pandas kingfisher_sdk"),
        (
            "import workbench as wb, agents; wb.Gate().attach(agents.Agent('a')); wb.Recorder('x')",
            "pandas altair IPython",
        ),
        ("import workbench as wb; wb.replay(wb.sample(), wb.Gate()).decisions", "altair ipywidgets joblib"),
    ],
)
def test_nothing_heavy_is_imported_until_it_is_used(code, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert not set(loaded.split()) & set(unwanted.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_in_the_docs_run(page, tmp_path):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
    (tmp_path / "example.py").write_text(f"import agents\nagents.set_trace_processors([])\n{code}", encoding="utf-8")
    ran = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


def test_every_public_name_is_in_the_api_page():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in wb.__all__ if not getattr(wb, name) or f"`{name}" not in page] == []


def test_the_notebooks_are_saved_with_outputs_and_without_widget_state():
    for path in ROOT.glob("notebooks/**/[0-9]*.ipynb"):
        if ".ipynb_checkpoints" not in path.parts:
            notebook = json.loads(path.read_text(encoding="utf-8"))
            assert any(cell.get("outputs") for cell in notebook["cells"]), path
            assert "widgets" not in notebook["metadata"], path


def test_the_script_makes_the_committed_samples(tmp_path):
    subprocess.run([sys.executable, ROOT / "sample_results" / "make.py", tmp_path], check=True)
    for name in ("billing", "week"):
        # The SDK's text for a failure differs between its versions.
        made, committed = (
            c.results.drop(columns=["output", "result_hash"])
            for c in (wb.load(tmp_path / f"{name}.jsonl"), wb.sample(name))
        )
        assert made.equals(committed)
