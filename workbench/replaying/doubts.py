"""Signs that a replay's numbers are not what would really happen."""

from collections.abc import Iterator, Sequence
from functools import cache

from workbench.captures.contents import turn_key
from workbench.captures.masked import Masked
from workbench.live.behaviors import behavior_name
from workbench.markup import counted
from workbench.replaying.assess import Assessment
from workbench.replaying.job import Job
from workbench.rules.reasons import FINALISED, NETWORK
from workbench.rules.result import Turn


def doubts(job: Job, assessments: Sequence[Assessment], masked: Masked) -> Iterator[str]:
    """Sentences about turns that were not judged as they would be live."""
    if len(job.roles) > 1:
        strangers = {turn[0].record.agent for turn in job.turns} - job.roles.keys()
        if strangers:
            names = ", ".join(masked.masker.mask(sorted(map(str, strangers))[:5]))
            yield f"{job.name} does not lead to the agents {names}, so its own setting has judged their turns."
    if differing := list(_differing(job, assessments, masked)):
        yield (
            f"{job.name} is the callback that was recorded, but it decides {counted(len(differing), 'turn')} otherwise "
            f"now. {_cause(job, differing)} compare('recorded', …) lists them."
        )


def _differing(job: Job, assessments: Sequence[Assessment], masked: Masked) -> Iterator[Turn]:
    if not job.moments:
        return
    name_for = cache(lambda agent: behavior_name(job.role(agent).behavior))
    for turn, assessment in zip(job.turns, assessments, strict=True):
        moment = job.moments.get(turn_key(turn[0].record))
        if not moment or moment.ended is None or moment.callback != name_for(turn[0].record.agent):
            continue
        if assessment.reason == NETWORK:  # Its row names the cause.
            continue
        final = turn[assessment.position].diagnosis.text if assessment.final is None else assessment.final
        same_output = final == moment.final_output or masked.known_in(turn)  # A secret may have been masked since.
        if moment.ended != (assessment.outcome in FINALISED) or (moment.ended and not same_output):
            yield turn


def _cause(job: Job, turns: Sequence[Turn]) -> str:
    if job.context is not None:
        return "The likely cause is context=, which takes the place of the recorded context."
    if any(result.record.rebuilt for turn in turns for result in turn):
        return "The likely cause is a result whose class was not imported when the capture was loaded."
    return (
        "Either its code has changed, or it reads what was not recorded: a database, ctx.usage, or a part of the "
        "context that is secret or is not plain data. You can give it a real context with context=."
    )
