"""Stretches of text that must go."""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

MARKER = "[REDACTED]"


class Stretch(NamedTuple):
    start: int
    end: int
    kind: str = ""
    hint: str = ""
    """The vendor's public prefix, with which the secret starts."""
    path: str = ""
    """Such as `.items[2].url`."""
    new: str = MARKER
    """What takes its place."""


def merge(stretches: Iterable[Stretch]) -> list[Stretch]:
    """The stretches in order, overlapping ones joined. Of those that start together, the first given names the kind."""
    merged: list[Stretch] = []
    for stretch in sorted(stretches, key=attrgetter("start")):
        if not merged or stretch.start >= merged[-1].end:
            merged.append(stretch)
        elif stretch.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=stretch.end)
    return merged


def edited(text: str, stretches: Iterable[Stretch]) -> str:
    """The text without these stretches, given in order."""
    parts = []
    done = 0
    for stretch in stretches:
        parts += [text[done : stretch.start], stretch.new]
        done = stretch.end
    return "".join(parts) + text[done:]


def in_marker(text: str, start: int, end: int) -> bool:
    """Whether the stretch is a marker or part of one, and so was removed already."""
    return text.find(MARKER, max(0, end - len(MARKER)), start + len(MARKER)) >= 0
