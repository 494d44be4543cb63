"""The words and patterns that the rules go by, which are kept as TOML files beside them."""

import re
import tomllib
from importlib import resources
from typing import Any


def read_vocabulary(name: str) -> dict[str, Any]:
    """The contents of `NAME.toml`, where the name is a path from this folder such as `verbs`."""
    return tomllib.loads(resources.files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


def read_patterns(vocabulary: dict[str, Any], section: str, flags: int = re.IGNORECASE) -> dict[str, re.Pattern[str]]:
    """A regular expression for each name in a section, which matches where any of that name's entries does.

    An entry has a `pattern`, an example that it `matches` and one that it `misses`. A pattern ignores its own
    line breaks, and case unless other `flags` are given. `%name%` in it stands for that one of the vocabulary's
    `fragments`. A fragment may use those below it.
    """
    patterns = {}
    for name, entries in vocabulary[section].items():
        source = "|".join(entry["pattern"] for entry in entries)
        for fragment, text in vocabulary.get("fragments", {}).items():
            source = source.replace(f"%{fragment}%", f"(?:{text})")
        patterns[name] = re.compile(source.replace("\n", ""), flags)
    return patterns
