"""Stretches of text that must go."""

from collections.abc import Iterable
from typing import NamedTuple

MARKER = "[REDACTED]"


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    hint: str = ""
    """The vendor's public prefix, with which the secret starts."""


def merge(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, overlapping ones joined. Of those that start together, the first given names the kind."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        elif span.start < span.end:
            merged.append(span)
    return merged


def in_marker(text: str, start: int, end: int) -> bool:
    """Whether the stretch is a marker or part of one, and so was removed already."""
    return text.find(MARKER, max(0, end - len(MARKER)), start + len(MARKER)) >= 0
