"""A run as a series of steps, which is what both messages and spans are read into."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from workbench.captures.problem import Problem
from workbench.captures.readers.fields import ABSENT, Entry, json_in
from workbench.captures.readers.messages import CALL, MessagePart
from workbench.captures.readers.usage import BYTES_PER_TOKEN
from workbench.rules.record import ModelCall, Moment, Record

HANDED_OFF = object()
"""The output of a call that was a handoff."""
_UNANSWERED = "A tool call has no recorded output, though its run went on. Export the whole history again."


@dataclass(eq=False, repr=False)
class RunStep:
    """One response of the model, and the tools that ran because of it."""

    asked: bool
    """The recording shows the model call, and not only the tools."""
    finished: bool = False
    """The model gave an answer, which ends the run unless it has calls or another step follows."""
    calls: dict[object, Record] = field(default_factory=dict)
    """In call order, by id if that is their own. An output is ABSENT until it arrives."""
    waiting: dict[object, Record] = field(default_factory=dict)
    """Those that have no output yet."""
    words: list[str] = field(default_factory=list)
    response: str | None = None
    tokens: int | None = None
    seconds: float | None = None
    size: int = 0
    """The bytes of text that the model saw and said."""
    end: float = 0
    """When its last span ended."""
    final_output: object = None
    """What the recording says that the caller got, if nothing followed."""

    def hear(self, part: MessagePart) -> None:
        """Add a call or some words of the model's response."""
        if part.role == CALL:
            key = part.id if part.id and part.id not in self.calls else object()
            self.calls[key] = self.waiting[key] = part.record
        elif part.words:
            self.words.append(part.words)
            self.finished = True
        else:
            self.response = part.id or self.response
            self.tokens = part.tokens or self.tokens
            self.seconds = part.seconds or self.seconds

    def answer(self, result: Record) -> object:
        """Complete the call that a result answers, or add it as a call of its own. Gives its key."""
        key = result.call_id if result.call_id in self.waiting else self._match(result)
        call = self.waiting.pop(key, result)
        # A tool span may abridge the arguments, or wrap them in details of that one step.
        trusted = result.arguments is None or (call.arguments and key == result.call_id)
        self.calls[key] = result._replace(
            tool=call.tool or "(unknown)",
            arguments=call.arguments if trusted else result.arguments,
            call_id=call.call_id or result.call_id,
            namespace=call.namespace,
        )
        return key

    def _match(self, result: Record) -> object:
        """The first waiting call that may be a result's, if possible with the same arguments, or else a new key."""
        namesakes = []
        # The bound keeps a turn of very many calls linear.
        for key, call in islice(self.waiting.items(), 256):
            ids_agree = call.call_id == result.call_id or not (call.call_id and result.call_id)
            if ids_agree and result.tool in ("", call.tool):
                with suppress(RecursionError):
                    if result.arguments is None or json_in(call.arguments) == json_in(result.arguments):
                        return key
                namesakes.append(key)
        return namesakes[0] if namesakes else object()


def run_entries(steps: list[RunStep], source: str, conversation: str, run: str) -> Iterator[Entry]:
    """The model calls and results of one run. Its turns are the steps that have results, numbered from 1."""
    turn = 0
    after = None
    for step in steps:
        final = step is steps[-1]
        if step.asked:
            tokens = step.tokens or round(step.size / BYTES_PER_TOKEN) or None
            reply = "".join(step.words) or None
            last = final and step.finished and not step.calls
            yield ModelCall(conversation, run, after, last, reply, tokens, step.seconds, tokens != step.tokens)
            after = None
        answered = [call for call in step.calls.values() if call.output is not ABSENT]
        results = [call for call in answered if call.output is not HANDED_OFF]
        if results:
            turn = after = turn + 1
        handoff = len(results) < len(answered)
        for result in results:
            yield result._replace(source=source, conversation=conversation, run=run, turn=turn, handoff=handoff)
        if not final:
            # A run may well stop at a call. A model span's calls have no line, since handoffs are among them.
            yield from (Problem(source, call.line, _UNANSWERED) for call in step.waiting.values() if call.line)
        elif results and step.final_output is not None:
            yield Moment(conversation, run, turn, ended=True, final_output=str(step.final_output))
