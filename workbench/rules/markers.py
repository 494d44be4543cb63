"""Failures that are told in prose. Only how a text begins and ends counts, never a word in between."""

import re

from workbench.rules.vocabulary import read_patterns, read_vocabulary

# How many characters are looked at. An HTML page may have its title far down.
_HEAD = 4000
_MESSAGE = 1100
_TAIL = 1000
_FOOTER = 400
_WORDS = read_vocabulary("markers")
_FRAME = read_patterns(_WORDS, "frame")
_COLOUR = re.compile(r"\x1b\[[\d;]*+[mK]")
_CASED = read_patterns(_WORDS, "cased")
_ENDS = read_patterns(_WORDS, "ends")
# These get the text in lower case, which is quicker than ignoring case.
_STARTS = read_patterns(_WORDS, "starts", re.NOFLAG)


def marker(text: str) -> str:
    """The evidence that `text` announces a failure, or an empty string."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    status = exit_status(text)
    if status:
        return f"reports the exit status {status}"
    head = text[:_HEAD]
    # A command that succeeded may have printed anything, so nothing behind a banner or at the end counts then.
    if status is None:
        if evidence := _evidence(_ENDS, text[-_TAIL:]):
            return evidence
        head = _FRAME["banner"].sub("", head, 1)
    head = _FRAME["decoration"].sub("", head, 1)
    return _evidence(_CASED, head) or _evidence(_STARTS, head[:_MESSAGE].lower())


def _evidence(patterns: dict[str, re.Pattern[str]], text: str) -> str:
    for evidence, pattern in patterns.items():
        if pattern.match(text):
            return evidence
    return ""


def exit_status(text: str) -> int | None:
    """The exit status that a harness put above or below a command's output. None if the text has none."""
    status = _FRAME["status_above"].match(text, 0, _HEAD) or _FRAME["status_below"].match(text[-_FOOTER:])
    return int(status[1]) if status else None
