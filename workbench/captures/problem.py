"""A record that could not be read."""

from typing import NamedTuple


class Problem(NamedTuple):
    source: str
    """Raw, since a path may hold a secret."""
    line: int | None
    problem: str
    """The cause and the remedy, without any captured text."""
