"""Try a condition, a pattern or a field on recorded results."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from workbench.gate.decide import parsed
from workbench.replaying.trial import Trial
from workbench.rules.result import Result


def matching(trial: Trial, results: Iterable[Result], test: Callable[..., Any]) -> Iterator[bool]:
    """For each result, whether it is sound and `test(result, call)` holds."""
    for result in results:
        yield not result.diagnosis.fault and bool(test(parsed(result, result.diagnosis.body), trial.call_of(result)))
