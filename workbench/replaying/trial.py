"""A capture, its candidates, and the tables of what each decided."""

import dataclasses
from typing import Any, NamedTuple

import pandas as pd
from agents import Agent

from workbench.captures.capture import Capture
from workbench.captures.contents import turn_key
from workbench.collector import seldom_collecting
from workbench.gate.decide import call_of
from workbench.gate.paths import Call
from workbench.live.attach import reachable
from workbench.live.gate import Gate
from workbench.replaying.ask import ask, is_steady
from workbench.replaying.assess import Assessment, Assessor, without_guesses
from workbench.replaying.candidates import RECORDED, named
from workbench.replaying.context import secrets_in_context
from workbench.replaying.doubts import doubts
from workbench.replaying.finals import pieces
from workbench.replaying.job import Job, Role
from workbench.replaying.recorded import gaps, what_happened
from workbench.replaying.rows import RowMaker, Rows
from workbench.replaying.tables import Tables
from workbench.rules.redaction import Piece, Secrets
from workbench.rules.result import Result
from workbench.rules.schema import check_type, declared


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """As `replay` describes them."""

    output_type: Any = None
    context: Any = None
    n_jobs: int = 1
    network: bool = False


class _Part(NamedTuple):
    assessments: list[Assessment]
    rows: Rows
    notes: list[str]


class Trial:
    """It holds raw text. Whatever is shown comes from its `tables` and `pieces`."""

    @seldom_collecting()
    def __init__(self, capture: Capture, candidates: Any, options: Options, earlier: "Trial | None" = None) -> None:
        """An `earlier` trial has the same capture, options and first names. What it has run is not run again."""
        check_type(options.output_type)
        self.capture = capture
        self.candidates = named(candidates)
        self.options = options
        # What any one gate calls a secret is masked, and counts as a finding, for all candidates.
        behaviors = [behavior for one in self.candidates.values() for behavior, _ in self.agents(one).values()]
        of_gates = [behavior.secrets for behavior in behaviors if isinstance(behavior, Gate)]
        self.secrets = Secrets.union([*of_gates, secrets_in_context(options.context)])
        self.masked = capture.masked(self.secrets)
        self._maker = RowMaker(capture, self.secrets)
        self._parts: dict[str, _Part] = {}
        for name, candidate in self.candidates.items():
            if earlier and earlier.secrets == self.secrets and earlier.candidates.get(name) is candidate:
                self._parts[name] = earlier._parts[name]
            else:
                self._parts[name] = self._part(name, candidate)
        self.tables = self._tables()

    def including(self, candidates: Any) -> "Trial":
        """A trial with these candidates added or replaced."""
        return Trial(self.capture, self.candidates | named(candidates), self.options, self)

    def call_of(self, result: Result) -> Call:
        """The call that gave a result, unmasked, with the context that was given or else the recorded one."""
        moment = self.capture.contents.moments.get(turn_key(result.record))
        return call_of(result.record, self.options.context or (moment and moment.context))

    def pieces(self, decision: int) -> list[Piece]:
        """The masked diff of a finalised row of `decisions`."""
        place, turn = divmod(decision, len(self.capture.turns))
        assessment = self._parts[self.tables.names[place]].assessments[turn]
        return pieces(self.capture.turns[turn], assessment, self.masked)

    def agents(self, candidate: Any) -> dict[str | None, tuple[Any, Any]]:
        """The `tool_use_behavior` and `output_type` by agent. None stands for the first, and for any other."""
        if not isinstance(candidate, Agent):
            return {None: (candidate, self.options.output_type)}
        found: dict[str | None, tuple[Any, Any]] = {}
        for agent, _ in reachable(candidate):
            found.setdefault(agent.name, (agent.tool_use_behavior, agent.output_type or self.options.output_type))
        return found | {None: found[candidate.name]}

    def _role(self, behavior: Any, output_type: Any) -> Role:
        if not isinstance(behavior, Gate):
            return Role(behavior, output_type, self.masked.leaks, {})
        leaks = self.capture.leaks(self.secrets.changed(allow=dict(behavior.secrets.allow)))
        return Role(behavior, output_type, leaks, self.capture.leaks(behavior.secrets))

    def _part(self, name: str, candidate: Any) -> _Part:
        if candidate == RECORDED:
            assessments = what_happened(self.capture, Assessor(self.masked.leaks, None))
            notes = list(gaps(name, assessments))
        else:
            roles = {agent: self._role(*settings) for agent, settings in self.agents(candidate).items()}
            options = self.options
            moments = self.capture.contents.moments
            job = Job(name, roles, self.capture.turns, moments, options.context, options.network)
            assessments, notes = self._assess(job)
        version = getattr(candidate, "version", None)
        version = None if version is None else str(version)
        first = len(self._parts) * len(self.capture.turns)
        return _Part(assessments, self._maker.rows(name, version, assessments, first), notes)

    def _assess(self, job: Job) -> tuple[list[Assessment], list[str]]:
        if self.options.n_jobs == 1:
            assessments = ask(job).assessments
        else:
            from workbench.replaying.parallel import ask_in_parallel

            assessments = ask_in_parallel(job, self.options.n_jobs)
        notes = list(doubts(job, assessments, self.masked))
        if self.options.n_jobs == 1 and not is_steady(job, assessments):
            notes.append(
                f"{job.name} answers differently on a second pass, so its numbers may be wrong. It depends on chance "
                "or the time, or it remembers in something that cannot be copied, such as a database."
            )
        if any(declared(role.output_type) for role in job.roles.values()):
            assessments = without_guesses(job.turns, assessments)
        return assessments, notes

    def _kinds(self) -> dict[str, Any]:
        return self.capture.grouped.columns(self.capture.numbers, self.masked.masker)

    def _tables(self) -> Tables:
        parts = zip(*(part.rows for part in self._parts.values()), strict=True)
        decisions, findings, redactions = (pd.concat(tables, ignore_index=True) for tables in parts)
        return Tables(
            names=list(self.candidates),
            decisions=decisions,
            findings=findings,
            redactions=redactions,
            results=self._maker.results,
            model_calls=self._maker.model_calls,
            problems=self.capture.problems,
            source=self.masked.masker.mask([self.capture.path.name])[0] if self.capture.path else "",
            notes=[note for part in self._parts.values() for note in part.notes],
            recorded=tuple(name for name, candidate in self.candidates.items() if candidate == RECORDED),
            kinds=self._kinds,
        )
