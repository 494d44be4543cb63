"""One tool result, as every reader, rule and table sees it."""

from dataclasses import dataclass
from typing import Any


@dataclass(slots=True, eq=False, repr=False)
class Result:
    """A tool's output and where it came from. It holds raw text, so it has no repr."""

    tool: str
    output: Any
    """Any Python object. Text that is a Python repr is rebuilt when a capture is made, unless `exact`."""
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
    handoff: bool = False
    """Its turn also handed off, so the SDK did not call the callback."""
    exact: bool = False
    """`output` is known to be the very value that the callback got."""
    rebuilt: bool = False
    """`output` was reconstructed from another form of it."""
