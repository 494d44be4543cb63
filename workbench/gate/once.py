"""The settings of a tool that must not do the same thing twice."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from workbench.gate.source import source

DAY = 86_400


@dataclass(frozen=True, kw_only=True, repr=False)
class Once:
    """When two calls of a tool are the same, and what proves that one may be made again.

    key: the arguments that identify a call, such as `order` or `payment.order`. None means all of them.
    retry_on: what proves that a call did nothing: a `When`, a function shaped like a rule, an exception type, or a
        list of these.
    reset_by: the tools whose success undoes a call, unless an argument that both have differs.
    ttl: how long a call is held, in seconds or as a `timedelta`.
    """

    key: Collection[str] | None = None
    retry_on: Any = ()
    reset_by: Collection[str] = ()
    ttl: Any = DAY

    def __post_init__(self) -> None:
        vars(self).update(
            key=None if self.key is None else tool_names(self.key),
            retry_on=several(self.retry_on),
            reset_by=tool_names(self.reset_by),
            ttl=self.ttl.total_seconds() if isinstance(self.ttl, timedelta) else self.ttl,
        )
        if not all(map(callable, self.retry_on)):
            raise TypeError("retry_on= takes When conditions, functions and exception types.")
        if not isinstance(self.ttl, int | float) or not 0 < self.ttl <= 36_500 * DAY:
            raise ValueError("ttl= is a number of seconds or a timedelta, above zero and at most 100 years.")

    def __repr__(self) -> str:
        return source(self)


def several(given: Any) -> tuple[Any, ...]:
    """The things of a collection, or else the one thing that was given in its place."""
    if callable(given):
        return (given,)
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(given)
    return (given,) if given else ()


def tool_names(tools: Any) -> tuple[str, ...]:
    """Names from a name, a tool, or a collection of either."""
    names = [str(getattr(tool, "name", tool)) for tool in several(tools)]
    return tuple(sorted(names) if isinstance(tools, set | frozenset) else names)
