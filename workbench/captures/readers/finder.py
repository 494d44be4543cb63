"""Find the spans, messages and flat records in one record, wherever they sit."""

import re
from typing import Any

from workbench.captures.readers.conventions import read_span
from workbench.captures.readers.fields import Fields, json_in, list_in, mapping, name_in
from workbench.captures.readers.flat import FlatRecords
from workbench.captures.readers.histories import MessageList
from workbench.captures.readers.messages import INHERITED, MESSAGE_KEYS, find_message, read_message
from workbench.captures.readers.run_state import read_run_state
from workbench.rules.jsontext import MAX_DEPTH
from workbench.rules.record import Record

_HOLDS_MESSAGES = re.compile(r'\s*[\[{].*?"(role|call_id|tool_call_id|span_id)"', re.DOTALL)


def find(value: Any, setting: Fields, flat: FlatRecords, path: tuple[Any, ...]) -> list[Any]:
    """Each TraceSpan and flat Record in a value, and a MessageList for each message.

    `setting` has the line, the scope, and the inherited fields of the records around it. `path` leads to it.
    """
    if len(path) > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, (list, tuple)):
        inside = [find(element, setting, flat, (*path, at)) for at, element in enumerate(value)]
        if not all(inside) and any(flat.layout(tuple(mapping(element))) for element in value):
            # Among flat records, any other element is one without a tool.
            inside = [found or [Record("", None, line=setting["line"])] for found in inside]
        return [each for found in inside for each in found]
    record = mapping(value)
    if not record:
        return []
    if span := read_span(record, setting):
        below = setting | {"trace": span.trace, "parent": span.id}
        return [span, *find(span.fields.get("children"), below, flat, (*path, "children"))]
    fields = find_message(record)
    if not INHERITED.isdisjoint(fields):
        setting = setting | {name: fields[name] for name in INHERITED.intersection(fields)}
        setting["scope"] = tuple(filter(None, map(name_in, map(setting.get, MESSAGE_KEYS["scope"]))))
    if "role" in fields:
        return [MessageList(setting, read_message(fields, setting), path[:-1])]
    if "run_items" in fields:
        # The responses tell again of each step, with its usage.
        return [
            read_run_state(fields, setting),
            *find(fields.get("run_responses"), setting, flat, (*path, "responses")),
        ]
    return _find_in_fields(record, setting, flat, path)


def _find_in_fields(record: Fields, setting: Fields, flat: FlatRecords, path: tuple[Any, ...]) -> list[Any]:
    found = []
    layout = flat.layout(tuple(record))
    if not (layout and layout.certain):
        for at, inner in enumerate(_best_telling(record)):
            if isinstance(inner, str) and _HOLDS_MESSAGES.match(inner):
                inner = json_in(inner)
            if isinstance(inner, (dict, list, tuple)):
                found += find(inner, setting, flat, (*path, at))
    if layout and (len(path) == 1 or isinstance(record[layout.keys["tool"]], str)):
        # What is inside a result is no result of its own.
        found = [each for each in found if not isinstance(each, Record)]
        found.append(flat.result(record, layout, setting["line"], name_in(setting.get("conversation"))))
    return found


def _best_telling(record: Fields) -> list[Any]:
    """A record's values, responses last, and without those that tell the same again in pieces."""
    match record:
        case {"finishReason": _, "response": {"messages": _} as response}:  # The AI SDK
            return [response]
        case {"events": events, "messages": [_, *_] as messages}:  # Inspect, whose events leave long texts out.
            events = map(mapping, list_in(events))
            return [messages, *(event.get("output") for event in events if event.get("event") == "model")]
    return [record[key] for key in sorted(record, key=MESSAGE_KEYS["responses"].__contains__)]
