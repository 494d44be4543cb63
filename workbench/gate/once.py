"""The settings of a tool that must not do the same thing twice."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from workbench.gate.source import source

DAY = 86_400


@dataclass(frozen=True, kw_only=True, repr=False)
class Once:
    """When two calls of a tool are the same, and what proves that one may be made again."""

    key: Collection[str] | None = None
    """The arguments that identify a call, such as `order` or `payment.order`. None means all of them."""
    retry_on: Any = ()
    """What proves that a call did nothing: a `When`, a function shaped like a rule, an exception type, or a list."""
    reset_by: Collection[str] = ()
    """The tools whose success undoes a call, unless an argument that both have differs."""
    ttl: Any = DAY
    """How long a call is held, in seconds or as a `timedelta`."""

    def __post_init__(self) -> None:
        proofs = tuple(self.retry_on) if isinstance(self.retry_on, list | tuple) else (self.retry_on,)
        ttl = self.ttl.total_seconds() if isinstance(self.ttl, timedelta) else self.ttl
        if not all(map(callable, proofs)):
            raise TypeError("retry_on= takes When conditions, functions and exception types.")
        if not isinstance(ttl, int | float) or not 0 < ttl <= 36_500 * DAY:
            raise ValueError("ttl= is a number of seconds or a timedelta, above zero and at most 100 years.")
        key = None if self.key is None else tool_names(self.key)
        vars(self).update(key=key, retry_on=proofs, reset_by=tool_names(self.reset_by), ttl=ttl)

    def __repr__(self) -> str:
        return source(self)


def tool_names(tools: Any) -> tuple[str, ...]:
    """Names from a name, a tool, or a collection of either."""
    if isinstance(tools, str) or not isinstance(tools, Collection):
        tools = [tools] if tools else []
    names = [str(getattr(tool, "name", tool)) for tool in tools]
    return tuple(sorted(names) if isinstance(tools, set | frozenset) else names)


def read_once(setting: Any) -> Collection[str]:
    """A gate's `once` as names, or as a dict with the settings of each tool."""
    if not isinstance(setting, Mapping):
        return tool_names(setting)
    if not all(isinstance(once, Once) for once in setting.values()):
        raise TypeError("once= is a list of tools, or a dict such as {'charge': Once(key=['order'])}.")
    return dict(setting) or ()


def once_by_tool(setting: Collection[str]) -> dict[str, Once]:
    """The settings of each tool in a gate's `once`."""
    return setting if isinstance(setting, dict) else dict.fromkeys(setting, Once())


def resetters(setting: Collection[str]) -> set[str]:
    """The tools that undo one in a gate's `once`."""
    return {tool for once in once_by_tool(setting).values() for tool in once.reset_by}
