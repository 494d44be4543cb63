"""Write a capture in our own format."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from workbench import atomic
from workbench.captures.contents import Contents, turn_key
from workbench.captures.masked import Masked
from workbench.live.capture_rows import event_line
from workbench.rules import tagged
from workbench.rules.record import Event, Record
from workbench.rules.redaction import MARKER, lookalike
from workbench.rules.result import Packed, Result

_NAMES = ("conversation", "run", "turn", "after", "call_id", "agent", "tool", "namespace", "label", "callback")
_VALUES = ("reply", "final_output", "context", "custom_data")


def save(path: Path, contents: Contents, results: Sequence[Result], masked: Masked | None) -> None:
    lines = map(event_line, events_of(contents, results, masked))
    atomic.replace(path, [gzip.compress(b"".join(lines))] if path.suffix == ".gz" else lines)


def events_of(contents: Contents, results: Sequence[Result], masked: Masked | None) -> list[Event]:
    """These results, with the moments of their turns and the model calls of their runs, ready to be written."""
    turns = {turn_key(result.record) for result in results}
    runs = {turn[:2] for turn in turns}
    everything = len(results) == len(contents.results)
    others: list[Event] = [moment for turn, moment in contents.moments.items() if turn in turns]
    others += [call for call in contents.model_calls if everything or (call.conversation, call.run) in runs]
    if masked is None:
        return [*(result.record._replace(output=result.value()) for result in results), *others]
    disguise = _Disguise(masked)
    return list(disguise.events([*map(disguise.record, results), *others]))


class _Disguise:
    """Puts a look-alike in place of each secret, so that a replay of the saved file finds the same leaks."""

    def __init__(self, masked: Masked) -> None:
        self.masked = masked
        self.numbers: dict[frozenset[str], int] = {}

    def record(self, result: Result) -> Record:
        known = self.masked.known.get(result.number, set())
        output = result.value()
        shown = self.masked.outputs[result.number]
        if isinstance(output, str | bytes):
            if shown != result.diagnosis.text:
                text = self._faked(shown, known)
                output = text if isinstance(output, str) else text.encode()
        elif type(result.record.output) is not Packed or shown != result.diagnosis.text:
            output = self._value(output, known)
        arguments = result.record.arguments
        if arguments is not None:
            # Only the call's own secrets choose its look-alike, so that exactly the same calls are duplicates.
            own = {secret for secret in known if secret in result.diagnosis.key}
            arguments = self._faked(self.masked.arguments[result.number], own)
        return result.record._replace(output=output, arguments=arguments)

    def events(self, events: Sequence[Event]) -> Iterator[Event]:
        """The events with their names, replies and contexts masked too."""
        names = sorted({name for event in events for name in _fields(event, _NAMES).values() if isinstance(name, str)})
        safe = dict(zip(names, self.masked.masker.names(names), strict=True))
        known: dict[Any, set[str]] = defaultdict(set)
        for number, secrets in self.masked.known.items():
            known[turn_key(self.masked.contents.results[number].record)] |= secrets
        for event in events:
            fields = {field: safe.get(name, name) for field, name in _fields(event, _NAMES).items()}
            # A model call and a moment both begin with the key of their turn.
            own = set() if isinstance(event, Record) else known[event[:3]]
            fields |= {field: self._value(value, own) for field, value in _fields(event, _VALUES).items()}
            yield event._replace(**fields)

    def _value(self, value: Any, known: set[str]) -> Any:
        """Any object without its secrets. The tagged form holds every field, also those that its JSON leaves out."""
        text = json.dumps(tagged.encode(value), ensure_ascii=False)
        [shown] = self.masked.masker.mask([text], {0: known})
        if shown == text:
            return value
        shown = self._faked(shown, known)
        with suppress(ValueError, TypeError, LookupError, ArithmeticError):  # A secret stood in a typed value.
            return tagged.decode(json.loads(shown), [])
        return shown

    def _faked(self, text: str, secrets: set[str]) -> str:
        if MARKER not in text or not secrets:
            return text
        return text.replace(MARKER, lookalike(self.numbers.setdefault(frozenset(secrets), len(self.numbers) + 1)))


def _fields(event: Event, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(event, name) for name in names if getattr(event, name, None) is not None}
