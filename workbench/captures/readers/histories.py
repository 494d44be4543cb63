"""Tell which lists of messages repeat or continue each other, as those of a request log do."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from workbench.captures.readers.fields import Entry, Fields
from workbench.captures.readers.messages import CALL, MODEL, OUTPUT, SYSTEM, USER, MessagePart
from workbench.captures.readers.steps import RunStep
from workbench.captures.readers.transcript import Transcript
from workbench.captures.readers.usage import seconds_in, tokens_in

# No provider's call ids are shorter. Shorter ones are counters, which every conversation starts again.
UNIQUE_ID = 9

_Point = tuple[int, int, bool]
"""A place in a history: how many parts lead up to it, a key, and whether a unique id went into the key.

Keys are equal for equal parts, counted from the start or from the last output with a unique id.
"""


@dataclass
class MessageList:
    """What one list of messages says."""

    setting: Fields
    """Its line, the inherited fields of the records around it, and its scope. Lists of two scopes never join."""
    parts: list[MessagePart]
    place: object = field(default_factory=object)
    """The path to it in its source, which is empty for messages that are records themselves."""


class Histories:
    """Collects the transcripts of one source. A list joins an earlier one only on evidence."""

    def __init__(self) -> None:
        self._transcripts: dict[Transcript, int] = {}
        """With the key of the point that each has come to."""
        self._certain: dict[int, Transcript] = {}
        self._endings: dict[int, Transcript] = {}
        self._latest: dict[object, tuple[list[MessagePart], Transcript]] = {}
        """The last list that was added in each scope."""

    def add(self, history: MessageList) -> None:
        setting = history.setting
        parts = history.parts
        scope = setting["scope"]
        if all(part.role in (MODEL, CALL) for part in parts):
            if parts and scope in self._latest:
                self._respond(setting, parts)
            return
        points = _points(parts, scope)
        transcript, start = self._repeated(points)
        transcript = transcript or Transcript(setting)
        self._tell(transcript, setting, parts, start, points)
        if "step_end" in setting:
            _charge(transcript.step, setting)

    def entries(self, source: str) -> Iterator[Entry]:
        for number, transcript in enumerate(self._transcripts, 1):
            yield from transcript.entries(source, f"{source}#{number}")

    def _repeated(self, points: list[_Point]) -> tuple[Transcript | None, int]:
        """The transcript that holds the beginning of a history already, and how many parts that is."""
        for at, key, _ in reversed(points):
            goes_on = at < points[-1][0]
            # Without unique ids, equal lists may be equal tasks. Only a longer list repeats another, and only once.
            transcript = self._endings.pop(key) if goes_on and key in self._endings else self._certain.get(key)
            if transcript:
                if goes_on and self._transcripts[transcript] != key and not transcript.open:
                    transcript.add(MessagePart(USER))  # A history that forks from the middle is a new run.
                return transcript, at
        return None, 0

    def _tell(
        self, transcript: Transcript, setting: Fields, parts: list[MessagePart], start: int, points: list[_Point]
    ) -> None:
        """Add the parts from `start` on."""
        scope = setting["scope"]
        self._latest[scope] = parts, transcript
        if not points or points[-1][0] <= start:
            return
        for part in parts[start:]:
            transcript.add(part)
        for call_id in transcript.step.waiting:
            self._endings[hash((scope, call_id))] = transcript
        transcript.step.final_output = setting.get("final_output")
        self._transcripts[transcript] = ending = points[-1][1]
        self._certain.update({key: transcript for _, key, certain in points if certain})
        if any(part.role == USER or part.id for part in parts):
            self._endings[ending] = transcript

    def _respond(self, setting: Fields, response: list[MessagePart]) -> None:
        """The model's words alone answer the request before them, or tell again of a step with what it cost."""
        request, transcript = self._latest[setting["scope"]]
        part = response[-1]
        step = transcript.steps.get(part.id or part.words)
        retold = step and part.role == CALL and part.id and (_unique(part) or not step.tokens)
        if not (retold or transcript.open):
            whole = request + response
            self._tell(transcript, setting, whole, len(request), _points(whole, setting["scope"]))
            step = transcript.step
        if step:
            _charge(step, setting)


def _charge(step: RunStep, setting: Fields) -> None:
    """Give a step the usage that stands beside its messages."""
    step.tokens = step.tokens or tokens_in(setting)
    step.seconds = step.seconds or seconds_in(setting)


def _unique(part: MessagePart) -> bool:
    return len(part.id or "") >= UNIQUE_ID


def _points(parts: list[MessagePart], scope: object) -> list[_Point]:
    """System prompts play no part, since they may tell the time, and neither do arguments, which clients rewrite."""
    points: list[_Point] = []
    key = request = hash(scope)
    certain = False
    for at, part in enumerate(parts, 1):
        if part.role == SYSTEM or not (part.words or part.record):
            continue
        is_unique = part.role == OUTPUT and _unique(part)
        if part.role == OUTPUT and (not points or (is_unique and parts[at - 2].role != OUTPUT)):
            # With previous_response_id, a request holds only the outputs for the calls of the response before it.
            points.append((at - 1, hash((scope, part.id)), False))
        if is_unique:
            # What came before may have been trimmed or cleared since.
            key = request
            certain = True
        elif part.role == USER:
            request = hash((scope, part.words))
        elif part.role == CALL and not part.id:
            certain = False
        key = hash((key, part.role, part.id, "" if part.role == CALL and part.id else part.words))
        points.append((at, key, certain))
    return points
