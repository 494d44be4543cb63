"""Find the stretch of a sequence in which something happens far more often than before."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_BASELINE = 20
"""How many turns it takes to know what is normal."""
# The log-likelihood ratio that counts as a rise. Chance alone stays under it: see tests/test_rises.py.
_EVIDENCE = 15
_NOVELTY = 4
"""How much less it takes for something never seen before, and still seen: only one stretch can show that."""
_ENDING = 7
"""How much better an end must explain the hits than that the stretch goes on."""
_FEWEST_RUNS = 3
"""One run that retries a call is no change in the tool."""
Counts = NDArray[np.int_]


class Rise(NamedTuple):
    """As the columns of `rises`."""

    since: Any
    until: Any
    before: float
    after: float
    hits: int


def stretch(hits: Counts, turns: pd.DataFrame) -> Rise | None:
    """The stretch that stands out by more than chance, and twofold, and that spans several runs.

    `turns` each have a `timestamp`, `conversation` and `run`. `hits` are the places among them at which it happened.
    """
    length = len(turns)
    starts = np.flatnonzero(hits >= _BASELINE)
    if len(starts) < 5:
        return None

    def evidence(first: Counts, end: Counts) -> NDArray[np.float64]:
        """How much better two rates, before and inside each stretch, explain the hits so far than one rate does."""
        start = hits[first]
        so_far = hits.searchsorted(end)
        gain = _likelihood(first, start) + _likelihood(so_far - first, end - start) - _likelihood(so_far, end)
        gain += np.where((first == 0) & (end == length), _NOVELTY, 0)
        return np.where((end > start) & ((so_far - first) * start > 2 * first * (end - start)), gain, 0.0)

    coarse = starts[:: max(len(starts) // 200, 1)]
    ends = np.append(hits[coarse] + 1, length)
    by_end = evidence(coarse[:, None], ends).max(axis=0)
    by_end[-1] += _ENDING
    end = ends[by_end.argmax()]
    scores = evidence(starts, end)
    first = starts[scores.argmax()]
    inside = hits[first : hits.searchsorted(end)]
    if scores.max() <= _EVIDENCE or len(turns.take(inside).drop_duplicates(["conversation", "run"])) < _FEWEST_RUNS:
        return None
    start = inside[0]
    times = turns.timestamp.array
    until = times[end - 1] if end < length else pd.NaT
    return Rise(times[start], until, first / start, len(inside) / (end - start), len(inside))


def _likelihood(hits: Counts, size: Counts) -> NDArray[np.float64]:
    rate = np.clip(hits / np.maximum(size, 1), 1e-12, 1 - 1e-12)
    return np.asarray(hits * np.log(rate) + (size - hits) * np.log1p(-rate))
