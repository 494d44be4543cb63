"""The JSON of the SDK's RunState."""

from workbench.captures.readers.fields import Fields, json_in, list_in, mapping
from workbench.captures.readers.histories import MessageList
from workbench.captures.readers.messages import USER, MessagePart, outputs, parts_in
from workbench.captures.readers.steps import HANDED_OFF
from workbench.rules.record import Record


def read_run_state(state: Fields, setting: Fields) -> MessageList:
    """The run's input and items."""
    parts = []
    for item in map(mapping, list_in(state["run_items"])):
        if item.get("type") != "tool_approval_item":
            told = parts_in(item, setting | {"agent": mapping(item.get("agent")).get("name")})
            parts += [part._replace(record=_kept(part.record, item)) for part in outputs(told)] or told
    given = state.get("run_input")
    earlier = [MessagePart(USER, given)] if isinstance(given, str) else parts_in(given, setting)
    own = {part.id for part in parts if part.record}
    return MessageList(setting, [part for part in earlier if not part.record or part.id not in own] + parts)


def _kept(shown: Record, item: Fields) -> Record:
    """An item keeps the output as JSON, beside what the model was shown."""
    match item:
        case {"type": "handoff_output_item"}:
            return shown._replace(output=HANDED_OFF)
        case {"raw_item": _, "output": output}:
            exact = isinstance(output, str) or str(output) == shown.output
            # A repr still has the class, the dates and the decimals, all of which the JSON lost.
            if exact or not isinstance(shown.output, str) or json_in(shown.output) is not shown.output:
                shown = shown._replace(output=output, exact=exact, rebuilt=not exact)
            data = item.get("custom_data")
            return shown._replace(error=mapping(data).get("is_error") is True, custom_data=data)
    return shown
