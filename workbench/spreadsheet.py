"""Tables as CSV that a spreadsheet opens safely."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell there too.
_FORMULA = re.compile(r"""(\A|[;\t\r\n])(?=[\s"]*[=@＝＠]|[\s"]*[-+＋－](?!\d+(?:\.\d+)?\Z))""")


def _inert(value: Any) -> Any:
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value


def to_csv(table: "pd.DataFrame", path: str | Path) -> Path:
    """Write a table so that Excel shows Chinese intact and runs no formula: text that would be one gets a `'`."""
    named_index = any(name is not None for name in table.index.names)
    safe = (table.reset_index() if named_index else table).rename(columns=_inert)
    for column in safe.select_dtypes(["object", "string", "category"]):
        safe[column] = safe[column].map(_inert)
    safe.to_csv(path, index=False, encoding="utf-8-sig")
    return Path(path)
