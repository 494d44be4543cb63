"""The calls that the model remembers. They tie a run to its conversation, as the SDK does not name its Session."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from agents import get_conversation_history_wrappers

from workbench.live.notes import Notes
from workbench.rules.diagnosis import digest
from workbench.rules.record import Record, namespace_of

# Other APIs give their messages no id, and the SDK fills in one that is the same for all.
_OWN_ID = re.compile(r"msg_\w{24,}")


class History(NamedTuple):
    said: str = ""
    """A hash of all that the user has said."""
    calls: Sequence[Notes] = ()
    """Those that have an output, in order."""
    message: str = ""
    """The id of the model's latest message, if it has one of its own."""


def read_history(items: list[Any]) -> History:
    """What a model's input holds."""
    said = ""
    waiting = {}
    calls = []
    message = ""
    for item in _unfolded(items):
        if item.get("role") == "user":
            said = digest(f"{said}{item.get('content')}")
        elif item.get("role") == "assistant" and _OWN_ID.fullmatch(str(item.get("id"))):
            message = item["id"]
        elif item.get("type") == "function_call":
            waiting[item["call_id"]] = requested(item, said)
        elif item.get("type") == "function_call_output" and item.get("call_id") in waiting:
            call = waiting.pop(item["call_id"])
            call.answer(item["output"])
            calls.append(call)
    return History(said, calls, message)


def _unfolded(items: list[Any]) -> Iterator[dict[str, Any]]:
    """Under `nest_handoff_history`, one message lists the earlier items: as JSON, or as `user: text`."""
    opening, _ = get_conversation_history_wrappers()
    for item in map(dict, items):
        text = item.get("content")
        if item.get("role") != "assistant" or not isinstance(text, str) or opening not in text:
            yield item
            continue
        for said, listed in re.findall(r'(?m)^\d+\. (?:user: (.*)|(\{".*))$', text):
            with suppress(ValueError):
                yield json.loads(listed) if listed else {"role": "user", "content": said}


def requested(item: dict[str, Any], said: str) -> Notes:
    """Notes on a `function_call` item, with two links.

    The first tells conversations apart whose model reuses call ids. The second holds when a history is trimmed.
    """
    tool = item["name"]
    arguments = item["arguments"]
    call_id = item["call_id"]
    record = Record(tool, None, arguments, call_id=call_id, namespace=namespace_of(tool, item.get("namespace")))
    call = f"{call_id} {tool} {arguments}"
    return Notes(record, f"call:{digest(said + call, 32)}", f"call:{digest(call, 32)}")
