"""The word lists, patterns and tables in data/, by name.

A string there is a list of words. A table holds a `pattern`, in which `{name}` stands for another entry and line breaks
are left out. An array of tables stands for any of their patterns. Each pattern has an example that it matches, `yes`,
and one that it does not, `no`. An example is matched whole, or from its caret (‸) if it has one.
"""

import re
from functools import cache
from types import SimpleNamespace
from typing import Any

from workbench.rules.vocabulary import read_vocabulary

ENTRIES: dict[str, Any] = {}
for _file in ("names", "notations", "values", "forms", "prefixes", "escapes"):
    ENTRIES |= read_vocabulary(f"redaction/data/{_file}")
_DEFAULTS = {"kind": "", "proof": "none", "bare": False, "aligned": False, "behind": 0, "before": "", "each": ""}


def _expand(source: str) -> str:
    """The pattern as one group, with the entries that it names written out."""
    source = re.sub(r"\A {4}|\n *", "", source)
    source = re.sub(r"(?<!\\)\{([a-z][a-z_\d]+)\}", _written_out, source)
    # Leading flags become those of the group.
    return re.sub(r"\A(?:\(\?([ais]+)\))?", r"(?\1:", source) + ")"


def _written_out(name: re.Match[str]) -> str:
    entry = ENTRIES[name[1]]
    if isinstance(entry, dict):
        return _expand(entry["pattern"])
    choices = entry.split() if isinstance(entry, str) else [row["pattern"] for row in entry]
    return _expand("|".join(map(_expand, choices)))


@cache
def regex(source: str) -> re.Pattern[str]:
    """The compiled pattern, which may name entries."""
    return re.compile(_expand(source))


def table(name: str) -> list[SimpleNamespace]:
    """The rows of an array of tables, each with its pattern compiled as `regex`."""
    return [SimpleNamespace(**_DEFAULTS | row, regex=regex(row["pattern"])) for row in ENTRIES[name]]


PATTERNS = SimpleNamespace(**{name: regex(row["pattern"]) for name, row in ENTRIES.items() if isinstance(row, dict)})
"""All are compiled now, so that no result has to wait for one."""
