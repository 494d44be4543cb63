"""What a recording says: tool results, and the model calls and endings around them."""

import re
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

UNNAMED_RUN = "run#"
"""How the name begins that is made up for a run which the recording does not name."""
_WITH_SERVER = re.compile(r"mcp_.{1,60}__(.+?)(?:_[0-9a-f]{8})?")


class Record(NamedTuple):
    """A tool's output and where it came from. It holds raw text, so its repr shows none of it."""

    tool: str
    output: Any
    """Any Python object. A capture rebuilds it from a stored repr, unless it is `exact`."""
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
    """As in the SDK's `tool_namespace`. Pass it through `namespace_of` first."""
    handoff: bool = False
    """Its turn also handed off, so the SDK did not call the callback."""
    exact: bool = False
    """`output` is known to be the very value that the callback got."""
    rebuilt: bool = False
    """`output` was reconstructed from another form of it."""
    read_only: bool | None = None
    """MCP's `readOnlyHint` for the tool, where the recording has it."""
    custom_data: Any = None
    """What the tool's `custom_data_extractor` gave."""
    refused: bool = False
    """The tool never ran: a person or a guardrail refused the call, or the SDK refused its arguments."""
    raised: Sequence[str] = ()
    """The full names of the class of the exception that the tool raised, and of its bases."""
    printed: str | None = None
    """The stored repr that `output` was rebuilt from."""
    sequel: Any = None
    """A flat row's cells about the model call that followed, until its reader has made a `ModelCall` of them."""
    tagged: Any = None
    """The stored form of an `output` that holds a stand-in, since its class may yet be imported."""

    @property
    def own_name(self) -> str:
        """The tool's name without the MCP server's, which `include_server_in_tool_names` puts before it."""
        carried = self.tool.startswith("mcp_") and _WITH_SERVER.fullmatch(self.tool)
        return carried[1] if carried else self.tool

    @property
    def qualified(self) -> str:
        return f"{self.namespace}.{self.tool}" if self.namespace else self.tool

    def among(self, tools: Container[str]) -> bool:
        """Whether its tool is listed, by its bare, its qualified or its own name."""
        return self.tool in tools or self.qualified in tools or self.own_name in tools

    def __repr__(self) -> str:
        return "<Record>"


def namespace_of(tool: str, namespace: str | None) -> str | None:
    """A call's namespace. A deferred tool that is in none is called with its own name as one."""
    return None if namespace == tool else namespace


class ModelCall(NamedTuple):
    """One request to the model. What the recording does not tell is None, never zero."""

    conversation: str
    run: str | None
    after: int | str | None = None
    """The `turn` of this run whose results it was the first to see. None for a run's first call."""
    last: bool = False
    """It called no tool and handed off to nobody, so its reply ended the run."""
    reply: str | None = None
    """The text that it answered with, raw."""
    tokens: int | None = None
    """Input and output together."""
    seconds: float | None = None
    estimated: bool = False
    """`tokens` was worked out from the length of the text, since the recording has no usage."""

    def __repr__(self) -> str:
        return "<ModelCall>"


class Moment(NamedTuple):
    """How things stood when the callback was asked about a turn, and whether the run ended there."""

    conversation: str
    run: str | None
    turn: int | str
    context: Any = None
    """`ctx.context` as the callback found it, without secrets. None if there was none, or it was not kept."""
    ended: bool | None = None
    """Whether this turn's results ended the run. None if that is not known."""
    final_output: str | None = None
    """The `str()` of what the caller got, if the run ended here."""
    callback: str | None = None
    """The agent's `tool_use_behavior`, as `behavior_name` names it."""

    def __repr__(self) -> str:
        return "<Moment>"


Event = Record | ModelCall | Moment
