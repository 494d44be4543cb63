"""Read the records of one source, count each result once, and name what was not understood."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from workbench.captures.problem import Problem
from workbench.captures.readers.census import tool_outputs
from workbench.captures.readers.conventions import TraceSpan
from workbench.captures.readers.fields import KEYS, Entry, Fields, Row, mapping, name_in
from workbench.captures.readers.finder import find
from workbench.captures.readers.flat import INCOMPLETE, FlatRecords, safe_names
from workbench.captures.readers.histories import Histories, MessageList
from workbench.captures.readers.json_rows import TOO_DEEP
from workbench.captures.readers.messages import MODEL, TOOL, outputs
from workbench.captures.readers.span_trees import stand_ins, trace_entries, traces_of
from workbench.errors import CaptureError
from workbench.live.capture_rows import read_event
from workbench.rules.record import Record

_UNKNOWN = "It holds {} record(s), with the keys {}, and no tool and output. Name those with columns=."
_OVERLOOKED = (
    "{:,} tool message(s) are in a form that was not understood. "
    "Export them in one of the formats that the manual lists, or as records with a tool and an output."
)


class Reader:
    """Reads one source."""

    def __init__(self, flat: FlatRecords, seen: set[object]) -> None:
        """`seen` tells the spans and the lines of logs that were read before, in any file, and gets the new ones."""
        self._flat = flat
        self._seen = seen
        self.records: list[Record] = []
        """The flat records, which `read` keeps back, since other files may hold more of their runs."""
        self._spans: list[TraceSpan] = []
        self._lists: dict[tuple[Any, object], MessageList] = {}
        """By place and scope."""
        self._answered: set[object] = set()
        """The call ids of the outputs that were read."""
        self._unknown: list[tuple[int, list[Any]]] = []
        """The line and keys of each record in which nothing was found."""

    def read(self, rows: Iterable[Row]) -> Iterator[Entry]:
        """Our own events as they come, and then all else, which later rows may add to or reorder."""
        flat = self._flat
        source = flat.source
        total = 0
        retold = []
        for total, (line, value) in enumerate(rows, 1):
            record = mapping(value)
            event = name_in(record.get("type"))
            if event in retold:
                continue
            if event == "message_end" and "role" in mapping(record.get("message")):
                retold = KEYS["retold"]
            if isinstance(value, CaptureError):
                yield Problem(source, line, str(value))
            elif "workbench" in record:
                yield _own(record, source, line)
            elif (layout := flat.layout(tuple(record))) and layout.certain:
                self.records.append(flat.result(record, layout, line))
            else:
                try:
                    if (overlooked := self._take(record or value, line, total)) > 0:
                        yield Problem(source, line, _OVERLOOKED.format(overlooked))
                except RecursionError:
                    yield Problem(source, line, TOO_DEEP)
        yield from flat.settle(self.records)
        traces = traces_of(self._spans, self._seen)
        histories = Histories()
        in_spans = stand_ins(traces)
        for trace in () if in_spans else traces:
            yield from trace_entries(trace, source)
        for history in [*self._lists.values(), *in_spans]:
            histories.add(history)
        yield from histories.entries(source)
        yield from self._not_understood(source, total)

    def _take(self, value: Any, line: int, number: int) -> int:
        """Take in one record, and give the number of tool outputs that it seems to hold beyond those that were read.

        It may tell of a call in several ways: spans count first, then messages, then rows.
        """
        found: defaultdict[type, list[Any]] = defaultdict(list)
        for each in find(value, {"line": line, "scope": ()}, self._flat, (number,)):
            found[type(each)].append(each)
        if not found:
            self._unknown.append((line, list(mapping(value))))
        spans = found[TraceSpan]
        lists = found[MessageList]
        self._spans += spans
        uuid = name_in(lists[0].setting.get("uuid")) if lists else None
        if any(span.kind in (TOOL, MODEL) for span in spans) or (uuid and uuid in self._seen):
            return 0
        self._seen.add(uuid)
        ids = []
        for history in lists:
            ids += [part.id for part in outputs(history.parts)]
            first = self._lists.setdefault((history.place, history.setting["scope"]), history)
            if first is not history:
                first.parts += history.parts
        if spans:
            return 0
        if not ids:
            self.records += found[Record]
        self._answered.update(ids)
        seeming = tool_outputs(value)
        return min(len(seeming) - len(ids + found[Record]), len(seeming - self._answered))

    def _not_understood(self, source: str, total: int) -> Iterator[Problem]:
        """The records in which nothing was found, of `total` in all."""
        if not total:
            yield Problem(source, None, "It holds no records. Remove it, or export it again.")
        elif len(self._unknown) == total:
            line, keys = self._unknown[0]
            yield Problem(source, line, _UNKNOWN.format(total, ", ".join(safe_names(keys)[:20]) or "(none to show)"))
        else:
            # A log of single messages or spans has other events between them, such as reasoning and summaries.
            has_events = not self.records and (self._spans or any(not place for place, _ in self._lists))
            yield from (Problem(source, line, INCOMPLETE) for line, keys in self._unknown if not (has_events and keys))


def _own(row: Fields, source: str, line: int) -> Entry:
    try:
        event = read_event(row, source, line)
    except ValueError as error:
        return Problem(source, line, str(error))
    return event if event.conversation else event._replace(conversation=source)
