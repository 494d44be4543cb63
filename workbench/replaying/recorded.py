"""The candidate "recorded": what really happened at each turn."""

from collections.abc import Iterator, Sequence

from workbench.captures.capture import Capture
from workbench.captures.contents import turn_key
from workbench.markup import counted
from workbench.replaying.assess import NEUTRAL, Assessment, Assessor, Finding, sources
from workbench.rules.reasons import ACCEPTED, NOT_RECORDED, PASSED, REJECTED
from workbench.rules.result import Turn

_WENT_ON = Assessment(REJECTED, "went_on", evidence="the results went back to the model")
_NO_CALL = "no model call follows, so the run ended here; its final output was not recorded"
_UNKNOWN = Assessment(PASSED, NOT_RECORDED, evidence="the recording does not show how this run ended", inferred=True)


def what_happened(capture: Capture, assessor: Assessor) -> list[Assessment]:
    """Only a `Recorder` notes it outright. Otherwise it follows from the model calls and turns that come next."""
    contents = capture.contents
    answered = set(contents.followed)
    runs_with_calls = set(contents.calling_runs)
    last_turns = {run_id: turn_id for turn_id, run_id in enumerate(contents.run_ids)}
    assessments = []
    for turn in capture.turns:
        moment = contents.moments.get(turn_key(turn[0].record))
        turn_id = contents.turn_ids[turn[0].number]
        run_id = contents.run_ids[turn_id]
        if turn[0].record.handoff:
            assessments.append(NEUTRAL)
        elif moment and moment.ended and moment.final_output is not None:
            final = moment.final_output
            assessments.append(assessor.acceptance(turn, final, sources(turn, (), final)))
        elif turn_id in answered or turn_id != last_turns[run_id] or (moment and moment.ended is False):
            assessments.append(_WENT_ON)
        elif run_id in runs_with_calls and not moment:
            assessments.append(_ended_on(turn))
        else:
            assessments.append(_UNKNOWN)
    return assessments


def _ended_on(turn: Turn) -> Assessment:
    """Without the final output, only the harm that the results themselves show is known."""
    harms = [result.fault for result in turn]
    if len(turn) == 1:  # Of several, the repeat need not be the one that the caller got.
        harms[0] = harms[0] or turn[0].duplicate
    findings = tuple(Finding(position, *harm) for position, harm in enumerate(harms) if harm)
    return Assessment(ACCEPTED, NOT_RECORDED, evidence=_NO_CALL, inferred=True, findings=findings)


def gaps(name: str, assessments: Sequence[Assessment]) -> Iterator[str]:
    if unknown := assessments.count(_UNKNOWN):
        yield (
            f"The capture does not show how {counted(unknown, 'run')} ended, so {name} counts their last turns "
            "as passed. A Recorder keeps that."
        )
