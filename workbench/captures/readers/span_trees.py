"""Rebuild conversations, runs and turns from the trees of one source's spans."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator

from workbench.captures.problem import Problem
from workbench.captures.readers.conventions import AGENT, HANDOFF, STRANGE, TURN, TraceSpan
from workbench.captures.readers.dialects import elements
from workbench.captures.readers.fields import ABSENT, Entry, amount, json_in, name_in
from workbench.captures.readers.histories import MessageList
from workbench.captures.readers.messages import (
    CALL,
    MODEL,
    OUTPUT,
    TOOL,
    USER,
    MessagePart,
    outputs,
    parts_in,
    read_message,
)
from workbench.captures.readers.steps import HANDED_OFF, RunStep, run_entries
from workbench.captures.readers.usage import size_of, tokens_in
from workbench.rules.record import Record

_NO_OUTPUT = (
    "A tool span was recorded without its output: it returned None or awaited approval, content capture was off, or "
    "the tracer is not known. Turn it on (trace_include_sensitive_data in the SDK), or load the run's messages instead."
)
# Parents may form a loop.
_MAX_ANCESTORS = 50
_MAX_BLOCKS = 64

Trace = list[TraceSpan]
"""The spans of one trace, in order of time."""


def traces_of(spans: list[TraceSpan], seen: set[object]) -> list[Trace]:
    """Spans by trace, in order of time. Those in `seen` are left out, and the others are added to it."""
    # Made-up ids may recur, so a span that an earlier file held must have the same time too.
    keys = {span: (span.trace, span.id, round(span.start), "output" in span.fields) for span in spans}
    traces: defaultdict[object, dict[object, TraceSpan]] = defaultdict(dict)
    # A Langfuse download lists each observation twice, once without its content.
    for span in spans:
        if keys[span] not in seen and len(span.fields) > len(traces[span.trace].setdefault(span.id, span).fields):
            traces[span.trace][span.id] = span
    seen.update(keys.values())
    ordered = [
        sorted(trace.values(), key=lambda span: (span.start, span.kind != TURN, span.end)) for trace in traces.values()
    ]
    return sorted(ordered, key=lambda trace: trace[-1].start)


def stand_ins(traces: list[Trace]) -> list[MessageList]:
    """Where tool spans do not tell the results, the messages that do: in model spans, or else in any other."""
    results = [span.result for trace in traces for span in trace if span.result]
    # Some tracers record errors and no other output.
    lacking = [result for result in results if result.output is ABSENT]
    if results and (not lacking or any(result.output is not ABSENT and not result.error for result in results)):
        return []
    requests = []
    outcomes = []
    for trace in traces:
        session = name_in(ChainMap(*(span.fields for span in trace)).get("conversation"))
        tellings = (_history(span, side, session) for span in trace for side in ("got", "sent"))
        outcomes.append(max(tellings, key=lambda history: len(outputs(history.parts))))
        for span in trace:
            if span.kind == MODEL:
                request = _history(span, "sent", session)
                # What comes before the last user message belongs to earlier traces.
                asked = [at for at, part in enumerate(request.parts) if part.role == USER]
                request.parts = request.parts[max(asked, default=0) :] + _response(span)
                requests.append(request)
    for lists in (requests, outcomes):
        if any(outputs(history.parts) for history in lists):
            return lists
    return []


def trace_entries(trace: Trace, source: str) -> Iterator[Entry]:
    """The model calls and results of one trace."""
    by_id: dict[object, TraceSpan] = {span.id: span for span in trace}
    lineages = {span: _lineage(span, by_id) for span in trace}
    # Of model and turn spans inside each other, the innermost is the call.
    wrappers = {outer for span in trace if span.kind == MODEL for outer in lineages[span]}
    run_under = _runs(trace)
    runs: defaultdict[object, list[RunStep]] = defaultdict(list)
    latest: dict[object, RunStep] = {}
    for span, above in lineages.items():
        if above and _same_call(span.result, above[0].result):
            continue
        run = run_under.get(above[-1]) if above else None
        # A tool belongs to the latest step under the nearest span above it.
        scopes = [*(outer.id for outer in above), run]
        step = earlier = next(filter(None, map(latest.get, scopes)), None)
        if span.kind in (MODEL, TURN) and span not in wrappers:
            step = latest[span.id] = _model_step(span, earlier)
        elif span.kind in (TOOL, HANDOFF):
            # Without model spans, a turn is the calls that overlap in time.
            if step is None or not (step.asked or span.start < step.end):
                step = RunStep(asked=False)
            step.end = max(step.end, span.end)
            result = span.result or Record(HANDOFF, HANDED_OFF)
            step.answer(result._replace(agent=_agent([*above, span]), timestamp=span.start or None))
        if span.kind == STRANGE or (span.result and span.result.output is ABSENT):
            yield Problem(source, span.fields["line"], _NO_OUTPUT)
        if step and step is not earlier:
            runs[run].append(step)
            latest.update(dict.fromkeys(scopes, step))
    name = trace[0].trace or source
    stated = dict(ChainMap(*(span.fields for span in trace)))
    conversation = name_in(stated.get("conversation")) or name
    for run, steps in runs.items():
        steps[-1].final_output = stated.pop("final_output", None)
        yield from run_entries(steps, source, conversation, f"{name}/{run}" if run else name)


def _lineage(span: TraceSpan, by_id: dict[object, TraceSpan]) -> list[TraceSpan]:
    """The spans above a span, nearest first, up to the agent or the tool that it ran in."""
    above: list[TraceSpan] = []
    while span.parent in by_id and len(above) < _MAX_ANCESTORS:
        span = by_id[span.parent]
        above.append(span)
        if span.kind in (AGENT, TOOL):
            break
    return above


def _runs(trace: Trace) -> dict[TraceSpan, object]:
    """The run of what is inside each agent and tool span. Agents that hand off are siblings, one after the other."""
    runs: dict[TraceSpan, object] = {}
    busy_until: dict[object, float] = {}
    for span in trace:
        if span.kind == AGENT and span.start >= busy_until.get(span.parent, 0):
            runs[span] = span.parent
            busy_until[span.parent] = span.end
        elif span.kind in (AGENT, TOOL):
            runs[span] = span.id
    return runs


def _same_call(inner: Record | None, outer: Record | None) -> bool:
    """Whether two instrumentations recorded one call of a tool, one inside the other."""
    return bool(inner and outer and inner.tool == outer.tool and outer.output is not ABSENT)


def _agent(spans: list[TraceSpan]) -> str | None:
    for span in spans:
        if "agent" in span.fields or span.kind == AGENT:
            return name_in(span.fields.get("agent")) or span.name.removeprefix("invoke_agent ")
    return None


def _history(span: TraceSpan, side: str, session: str | None) -> MessageList:
    setting = {"line": span.fields["line"], "conversation": session, "scope": session, "time": span.start or None}
    parts = parts_in(json_in(span.fields.get(side)), setting)
    # Langfuse lists tool definitions as tool messages, which have neither an id nor a name.
    return MessageList(setting, [part for part in parts if part.role != OUTPUT or part.id or part.record.tool])


def _response(span: TraceSpan) -> list[MessagePart]:
    """What the model said, and then what that cost."""
    got = json_in(span.fields.get("got"))
    setting = {"line": None}
    parts = parts_in(got, setting) or read_message({"role": MODEL, "content": got}, setting)
    # A turn span lasts for its tools too.
    seconds = span.end - span.start if span.kind == MODEL and 0 < span.start < span.end else None
    tokens = round(amount(span.fields.get("tokens"))) or tokens_in(span.fields)
    return [*parts, MessagePart(MODEL, tokens=tokens, seconds=seconds)]


def _model_step(span: TraceSpan, earlier: RunStep | None) -> RunStep:
    step = RunStep(asked=True, finished=not span.failed, end=span.end)
    said = [part for part in _response(span) if part.role in (MODEL, CALL)]
    for part in said:
        step.hear(part)
    if not step.tokens and "sent" in span.fields:
        sent = elements(json_in(span.fields["sent"]))
        step.size = size_of([span.fields.get("prompt"), sent, *(part.words for part in said)])
    if earlier and step.tokens and step.tokens == earlier.tokens and span.start < earlier.end:
        earlier.asked = False  # Two instrumentations recorded this call side by side.
    elif earlier and step.calls and len(earlier.waiting) == len(earlier.calls) < _MAX_BLOCKS:
        # Some record each block of one response as a model call, and its tools come after the last.
        step.calls = earlier.calls | step.calls
        step.waiting = step.calls.copy()
    return step
