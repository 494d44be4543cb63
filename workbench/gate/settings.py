"""A gate's settings: checked when it is built, frozen afterwards, and printed as the code that builds them."""

import copy
import inspect
from collections.abc import Callable, Collection, KeysView, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

from agents import RunContextWrapper

from workbench.gate.conditions import When
from workbench.gate.expectations import patterns_test
from workbench.gate.once import Once, several, tool_names
from workbench.gate.replies import Template
from workbench.gate.source import changed_fields, formatted, source
from workbench.gate.stores import check_store
from workbench.rules.reasons import CHECKS, DROPPED_SIBLING, TOOL_FAILED
from workbench.rules.record import Record
from workbench.rules.redaction import Secrets
from workbench.rules.redaction.secrets import DEFAULT
from workbench.rules.schema import check_type

Rule = Callable[..., str | None]
Reply = str | Callable[..., Any]
Conversation = Callable[[RunContextWrapper], Any]
SKIPPABLE = (*CHECKS, DROPPED_SIBLING)


class Function(NamedTuple):
    """A rule, or a reply that is no template."""

    function: Callable[..., Any]
    takes_call: bool
    label: str
    """How evidence and errors name it. It has none of a rule's values, which may be secret."""


class Terms(NamedTuple):
    """All that a gate's settings say about one tool."""

    may_stop: bool
    prose: bool
    """It is in `text_tools`."""
    patterns: tuple[Any, ...]
    expected: str | None
    """An expression that holds if one of its patterns matches. None if it has no entry in `expect`."""
    rules: tuple[Function, ...]
    reply: Template | Function | None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Settings:
    """The options of a `Gate`, whose docstring describes them."""

    tools: Collection[str] | None = None
    text_tools: Collection[str] = ()
    output_type: Any = None
    expect: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    rules: Sequence[Rule] | Mapping[str, Sequence[Rule]] = ()
    reply: Reply | Mapping[str, Reply] | None = None
    skip: Collection[str] = ()
    on_secret: Literal["redact", "reject"] = "redact"
    secrets: Secrets = DEFAULT
    once: Collection[str] | Mapping[str, Once] = ()
    store: str | Path | None = None
    conversation: Conversation | None = None
    audit: str | Path | Callable[[dict[str, Any]], Any] | None = None
    version: str | None = None

    _terms: dict[str | None, Terms] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.expect, Mapping) or not all(isinstance(p, list | tuple) for p in self.expect.values()):
            raise TypeError("expect= is a dict of lists by tool, such as {'charge': [{'status': 'paid'}]}.")
        vars(self).update(
            tools=None if self.tools is None else tool_names(self.tools),
            text_tools=tool_names(self.text_tools),
            skip=tool_names(self.skip),
            once=dict(self.once) if isinstance(self.once, Mapping) and self.once else tool_names(self.once),
            expect=copy.deepcopy(dict(self.expect)),
            rules=_rules(self.rules),
            reply=dict(self.reply) or None if isinstance(self.reply, Mapping) else self.reply,
        )
        if not all(isinstance(once, Once) for once in self.once_by_tool().values()):
            raise TypeError("once= is a list of tools, or a dict such as {'charge': Once(key=['order'])}.")
        check_store(self.store)
        if inspect.iscoroutinefunction(self.audit):
            raise TypeError("audit= takes a path or a plain function, not an async one.")
        if unknown := set(self.skip) - set(SKIPPABLE):
            raise ValueError(f"skip= has {sorted(unknown)}, but the checks are {', '.join(SKIPPABLE)}.")
        check_type(self.output_type)
        if self.on_secret not in ("redact", "reject"):
            raise ValueError("on_secret= is 'redact' or 'reject'.")
        if self.conversation is not None and not callable(self.conversation):
            raise TypeError("conversation= is a function of the run context, such as lambda ctx: ctx.context.user_id.")
        by_tool = [setting for setting in (self.expect, self.rules, self.reply) if isinstance(setting, dict)]
        for tool in chain(self.tools or (), self.text_tools, *by_tool, [None]):
            self._terms[tool] = self._terms_for(tool)
        self._refuse_idle_settings()

    def _terms_for(self, tool: str | None) -> Terms:
        names = _names(tool)
        prose = bool(names & self.text_tools)
        may_stop = self.tools is None or prose or bool(names & self.tools)

        def given(setting: Any) -> list[Any]:
            if isinstance(setting, dict):
                return [setting[name] for name in names if name in setting]
            return [setting] if may_stop else []

        patterns = tuple(chain(*given(self.expect)))
        expected = patterns_test(patterns) if given(self.expect) else None
        rules = [as_function("rules", rule, f"rule {n}") for n, rule in enumerate(chain(*given(self.rules)), 1)]
        reply = next(iter(given(self.reply)), None)
        if reply is not None:
            reply = Template(reply) if isinstance(reply, str) else as_function("reply", reply, "reply")
        return Terms(may_stop, prose, patterns, expected, tuple(rules), reply)

    def _refuse_idle_settings(self) -> None:
        ending = {name for tool in self.all_terms() for name in _names(tool)}
        for tool, terms in self._terms.items():
            # A rule for any tool can reject a turn, by saying that its result failed.
            codes = {getattr(rule.function, "code", TOOL_FAILED) for rule in terms.rules} - {TOOL_FAILED}
            expects = terms.expected and tool not in self.resetters()
            if (expects or terms.reply or codes) and tool not in ending:
                raise ValueError(
                    f"expect=, rules= or reply= names {tool!r}, which can never end a run. Add it to tools=."
                )
        if not ending and (self.reply or (self.rules and isinstance(self.rules, tuple))):
            raise ValueError("rules= and reply= would never be used, since tools= lets no tool end a run.")

    def terms(self, record: Record) -> Terms:
        """What the settings say about a record's tool."""
        return (
            self._terms.get(record.qualified)
            or self._terms.get(record.tool)
            or self._terms.get(record.own_name, self._terms[None])
        )

    def may_stop(self, record: Record) -> bool:
        """Whether a record's tool may end a run."""
        return self.terms(record).may_stop

    def all_terms(self) -> dict[str | None, Terms]:
        """The terms of each tool that may end a run. None stands for the tools that no setting names."""
        return {tool: terms for tool, terms in self._terms.items() if terms.may_stop}

    def once_by_tool(self) -> dict[str, Once]:
        """The settings of each tool in `once`."""
        return self.once if isinstance(self.once, dict) else dict.fromkeys(self.once, Once())

    def resetters(self) -> set[str]:
        """The tools that undo one in `once`."""
        return {tool for once in self.once_by_tool().values() for tool in once.reset_by}

    def ledger_tools(self) -> set[str]:
        """The tools in `once` and those that undo one. A call of any of them can bear on a later call."""
        return self.resetters().union(self.once)

    def settings(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return changed_fields(self, Settings)

    def __repr__(self) -> str:
        return formatted(source(self)).rstrip()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.settings() == other.settings()

    def __hash__(self) -> int:
        return hash((self.tools, self.version))


def _names(tool: str | None) -> KeysView[Any]:
    """A tool also gets the settings for its name without its namespace, and without its MCP server."""
    bare = (tool or "").rpartition(".")[2]
    return dict.fromkeys([tool, bare, Record(bare, None).own_name] if tool else [tool]).keys()


def _rules(rules: Any) -> Any:
    if isinstance(rules, Mapping) and rules:
        return {tool: several(own) for tool, own in rules.items()}
    return several(rules)


def as_function(option: str, function: Any, label: str) -> Function:
    """A `When` or a function of the user's, with how it is called. Raises TypeError."""
    if isinstance(function, When):
        tests = " and ".join(f"{part.path} {part.test}" for part in function.parts)
        return Function(function, function.roots != {"result"}, f"{label} ({tests})")
    with suppress(TypeError, ValueError):
        signature = inspect.signature(function)
        # A second parameter with a default, as in `lambda result, limit=5`, is not for the call.
        second = list(signature.parameters.values())[1:2]
        takes_call = any(p.name == "call" or (p.default is p.empty and p.kind < p.VAR_POSITIONAL) for p in second)
        signature.bind(*range(1 + takes_call))
        if not inspect.iscoroutinefunction(function):
            return Function(function, takes_call, f"{label} ({getattr(function, '__name__', 'a callable')})")
    raise TypeError(f"{option}= takes plain functions of the form f(result) or f(result, call), and no async ones.")
