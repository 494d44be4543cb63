import functools
import subprocess
import sys

import nbclient
import nbformat
import pytest

import workbench as wb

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
    assert all(f"'{reason}',\n" in (tmp_path / "test_gate.py").read_text("utf-8") for reason in ("large", "old"))
    ran = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout


def test_what_has_no_source_is_refused_by_name():
    replay = wb.replay(wb.sample(), wb.Gate(rules=[functools.partial(lambda limit, result: None, 5)]))
    with pytest.raises(ValueError, match="partial"):
        replay.python("gate")
