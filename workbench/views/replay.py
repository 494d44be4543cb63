"""A replay as a notebook sees it."""

from typing import Any

from workbench.analysis.replayed import Replayed
from workbench.captures.load import load


class Replay(Replayed):
    pass


def replay(capture: Any, candidates: Any, *, output_type: Any = None, context: Any = None, n_jobs: int = 1) -> Replay:
    return Replay(load(capture), candidates, output_type, context, n_jobs)
