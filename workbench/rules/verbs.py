"""Whether a tool's name says that it only reads."""

import re
from functools import lru_cache
from itertools import pairwise

from workbench.rules.patterns.words import words_of
from workbench.rules.vocabulary import read_vocabulary

_VERBS = read_vocabulary("verbs")
_PREFIX = re.compile(r"__|[./:]")


@lru_cache(maxsize=4096)
def is_read(tool_name: str) -> bool:
    """Whether the name has a plain reading verb and no writing one. In doubt it is not a read.

    A namespace or an MCP server's prefix, as in `orders.get` or `mcp__shop__get_order`, is not looked at.
    """
    words = words_of(_PREFIX.split(tool_name)[-1])
    for word, following in pairwise([*words, ""]):
        if word in _VERBS["writes"] or f"{word} {following}" in _VERBS["writes"]:
            return False
        if word in _VERBS["joins"] and following not in _VERBS["reads"]:
            return False
    for word in words:
        if word in _VERBS["reads"]:
            return True
        if word in _VERBS["writes_or_nouns"]:
            return False
    return False
