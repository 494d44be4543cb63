"""One tool result, as every reader, rule and table sees it."""

import copy
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import jiter


@dataclass(slots=True, eq=False, repr=False)
class Result:
    """A tool's output and where it came from. It holds raw text, so it has no repr."""

    tool: str
    output: Any
    """Any Python object. A capture rebuilds it from a repr, unless `exact`, and may pack it: read it with `value`."""
    arguments: Any = None
    """JSON text or a mapping. None when the recording does not have them."""
    conversation: str = ""
    run: str | None = None
    """Unique within its conversation. None makes the result a run of its own."""
    turn: int | str | None = None
    """Unique within its run. None makes the result a turn of its own."""
    call_id: str | None = None
    agent: str | None = None
    timestamp: float | None = None
    """Seconds since the epoch."""
    label: str | None = None
    source: str = ""
    line: int | None = None
    position: int = 0
    """Its place among the turn's calls, for recordings that are not in call order."""
    error: bool = False
    """The recording marks it as failed: `is_error`, `isError`, a span's error status."""
    namespace: str | None = None
    """As in the SDK's `tool_namespace`."""
    handoff: bool = False
    """Its turn also handed off, so the SDK did not call the callback."""
    exact: bool = False
    """`output` is known to be the very value that the callback got."""
    rebuilt: bool = False
    """`output` was reconstructed from another form of it."""
    uncertain: bool = False
    """It failed in a way that leaves open whether the side effect happened."""

    # The rest is filled in by `diagnose.examine`, and by the capture that holds the result.
    shape: str = ""
    text: str = ""
    """The whole output as text: itself, or the JSON of an object."""
    body: str = ""
    """What is inside any wrappers: JSON text, unless `prose`."""
    prose: bool = False
    fault: str | None = None
    """`tool_failed`, `invalid_json`, or `duplicate` for a call that a gate stopped."""
    evidence: str = ""
    key: str = ""
    """The same for every repeat of this call."""
    number: int = 0
    repeats: "Result | None" = None
    """The earlier sound result that this one duplicates."""
    packed: bool = False
    """`output` was plain JSON data and is kept only as `text`, which takes a fraction of the memory."""

    def value(self) -> Any:
        """The output as a callback gets it: a copy that it may change freely."""
        if self.packed:
            return jiter.from_json(self.text.encode())
        try:
            return copy.deepcopy(self.output)
        except (TypeError, copy.Error):  # It holds a lock, a socket or the like.
            return self.output

    def set_namespace(self, namespace: str | None) -> None:
        """A deferred tool that is in no namespace is called with its own name as one."""
        self.namespace = None if namespace == self.tool else namespace

    @property
    def qualified(self) -> str:
        return f"{self.namespace}.{self.tool}" if self.namespace else self.tool

    def among(self, tools: Container[str]) -> bool:
        """Whether its tool is listed, by its bare or its qualified name, as the SDK matches them."""
        return self.tool in tools or (self.namespace is not None and self.qualified in tools)

    @property
    def name(self) -> str:
        """The call id, or a stand-in where the recording has none."""
        return self.call_id or f"call_{self.number}"
