"""Find the secrets that a gate's own code spells, such as one that was given as a pattern."""

import re
from collections.abc import Collection

from workbench.rules.redaction import MARKER, Secrets, redact

_STRING_OR_COMMENT = re.compile(r"""("{3}|'{3}|["'])((?:\\.|[^\\])*?)\1|#([^\n]*)""", re.DOTALL)
# What a regular expression adds to plain words: escapes, groups and anchors.
_REGEX_SYNTAX = re.compile(r"\\(\W)|\[(.)\]|\\b|\(\?(?:P<\w+>|\w*[:)])|[()^$]")
_WILDCARD = re.compile(r"[\\\[{*?]|[.)]\+")


def without_secrets(code: str, secrets: Secrets, known: Collection[str]) -> str:
    """The code with a marker for each string or comment that spells a secret, also as a regular expression."""

    def hidden(token: re.Match[str]) -> str:
        text = (token[2] or token[3] or "").replace("\\\\", "\\")
        if not spells_secret(text, secrets, known):
            return token[0]
        return f'"{MARKER}"' if token[1] else f"# {MARKER}"

    return _STRING_OR_COMMENT.sub(hidden, code)


def spells_secret(text: str, secrets: Secrets, known: Collection[str]) -> bool:
    """Whether a text gives a secret away, as it stands or as a regular expression."""
    words = _REGEX_SYNTAX.sub(r"\1\2", text)
    both = f"{text}\n{words}"
    if text in known or words in known or any(len(secret) >= 8 and secret in both for secret in known):
        return True
    # What has a wildcard in it is only the shape of a secret, even if a rule finds it.
    if any(not _WILDCARD.search(change.secret) for change in redact(text).changes):
        return True
    is_shape = _WILDCARD.search(_REGEX_SYNTAX.sub("", text))
    return not is_shape and bool(redact(words, Secrets(patterns=secrets.patterns)).changes)
