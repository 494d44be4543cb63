"""Split JSON text into records: one a line, the elements of an array, or documents one after another."""

import re
from collections.abc import Iterator
from itertools import chain

from workbench.captures.readers.fields import DECODER, NOT_JSON, Row
from workbench.errors import CaptureError
from workbench.rules.jsontext import MAX_DEPTH

TOO_DEEP = f"The record is nested more than {MAX_DEPTH} levels deep. Flatten it or leave it out."
# The standard parser counts lines from the top to report a fault, so faults in one document cannot be unlimited.
MAX_FAULTS = 100
STARTS_JSON = re.compile(r'\s*(\{\s*("[^"]|\}|$)|\[\s*([\[\]{"]|\d+,|$))')
_NO_GAP = re.compile(r"[^\s,\ufeff]")
_DOCUMENT = re.compile(r"\n[\[{]")
_BRACKET_OR_STRING = re.compile(r'[\[\]{}]|"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def json_rows(head: list[str], rest: Iterator[str]) -> Iterator[Row]:
    """The records of a JSON or JSONL file whose first lines are `head`."""
    lines = chain(head, rest)
    first, *others = filter(STARTS_JSON.match, head)
    if not others or _runs_on(first):
        yield from _documents("".join(lines))
        return
    for number, line in enumerate(lines, 1):
        try:
            yield number, DECODER.decode(line)
        except NOT_JSON:
            yield from ((number, value) for _, value in _documents(line.rstrip()))


def _runs_on(line: str) -> bool:
    """Whether a line is the sound beginning of a longer document."""
    try:
        DECODER.decode(line)
    except NOT_JSON as error:
        return getattr(error, "pos", 0) >= len(line.rstrip())
    return False


def _documents(text: str) -> Iterator[Row]:
    """Each document at its line. The elements of a leading array are records, numbered from 1."""
    at = _find(_NO_GAP, text, 0)
    in_array = text.startswith("[", at)
    if in_array:
        at += 1
    line = 1
    elements = 0
    faults = 0
    counted = 0
    while (at := _find(_NO_GAP, text, at)) < len(text) and faults < MAX_FAULTS:
        if in_array and text[at] == "]":
            in_array = False
            at += 1
            continue
        line += text.count("\n", counted, at)
        counted = at
        elements += 1
        try:
            value, at = DECODER.raw_decode(text, at)
            yield elements if in_array else line, value
        except NOT_JSON as error:
            faults += 1
            yield getattr(error, "lineno", line), CaptureError(_cause(error))
            at = _next_element(text, at) if in_array else _find(_DOCUMENT, text, at)
    if at < len(text):
        yield line, CaptureError(f"After {MAX_FAULTS} faults the rest was not read. Export the file again.")
    elif in_array and not faults:
        yield line, CaptureError("The array is not closed, so it was cut short. Export it again.")


def _find(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.search(text, at)
    return found.start() if found else len(text)


def _next_element(text: str, at: int) -> int:
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(text, at):
        depth += {"[": 1, "{": 1, "]": -1, "}": -1}.get(token[0], 0)
        if depth <= 0:
            return token.end()
    return len(text)


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    where = f"at column {error.colno}" if hasattr(error, "colno") else "(a number is too long)"
    return f"The JSON is broken or cut short {where}. Mend or remove this record."
