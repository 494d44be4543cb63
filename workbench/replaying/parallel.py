"""Share a pass among processes, or a Dask cluster, by whole conversations."""

import dataclasses
from collections import defaultdict
from typing import Any

import cloudpickle
import joblib

from workbench.captures.contents import turn_key
from workbench.progress import progress
from workbench.replaying.ask import ask, is_steady
from workbench.replaying.assess import NEUTRAL, Assessment
from workbench.replaying.job import Job

_MOST_TURNS = 20_000


def ask_in_parallel(job: Job, n_jobs: int) -> list[Assessment]:
    """What `ask` gives. A candidate that remembers is refused, since each worker would see only its own share."""
    try:
        cloudpickle.dumps(_part(job, []))
    except Exception as error:
        cause = f"{job.name!r} cannot be sent to other processes ({type(error).__name__})"
        raise TypeError(f"{cause}: it holds a lock, a connection or the like. Replay it with n_jobs=1.") from None
    shares = _shares(job, 2 * joblib.effective_n_jobs(n_jobs) + len(job.turns) // _MOST_TURNS)
    passes = joblib.Parallel(n_jobs, return_as="generator")(joblib.delayed(ask)(_part(job, share)) for share in shares)
    assessments = [NEUTRAL] * len(job.turns)
    remembers = False
    for share, done in zip(shares, progress(passes, f"Replaying {job.name}", "parts", len(shares)), strict=True):
        remembers |= done.remembers
        for index, assessment in zip(share, done.assessments, strict=True):
            assessments[index] = assessment
    # A worker imports the user's modules anew, so it can differ from this process though it remembers nothing.
    if (remembers and len(shares) > 1) or not is_steady(job, assessments):
        raise ValueError(
            f"{job.name!r} remembers, depends on chance, or reads what has changed since its module was imported, "
            "so workers would differ. Use n_jobs=1."
        )
    return assessments


def _shares(job: Job, count: int) -> list[list[int]]:
    """The indexes of the turns, in up to `count` shares."""
    conversations: dict[str, int] = {}
    shares = defaultdict(list)
    for index, turn in enumerate(job.turns):
        shares[conversations.setdefault(turn[0].record.conversation, len(conversations)) % count].append(index)
    return list(shares.values())


def _part(job: Job, share: list[int]) -> Job:
    turns = [job.turns[index] for index in share]
    numbers = {result.number for turn in turns for result in turn}
    roles = {
        agent: role._replace(leaks=_only(role.leaks, numbers), gate_leaks=_only(role.gate_leaks, numbers))
        for agent, role in job.roles.items()
    }
    moments = _only(job.moments, {turn_key(turn[0].record) for turn in turns})
    return dataclasses.replace(job, roles=roles, turns=turns, moments=moments)


def _only(mapping: Any, keys: set[Any]) -> Any:
    return {key: mapping[key] for key in keys if key in mapping}
