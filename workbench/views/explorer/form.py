"""A gate as the Rules tab edits it: plain data, which may be half filled in and is never run as code."""

import ast
import json
import re
from collections.abc import Iterable
from functools import reduce
from operator import and_
from typing import Any, Literal

from pydantic import BaseModel

from workbench.gate.conditions import When
from workbench.gate.source import source
from workbench.live.gate import Gate
from workbench.rules.redaction import MARKER


class ConditionForm(BaseModel):
    field: str = ""
    test: str = "equals"
    value: str = ""
    type: str = ""
    """The field's. A value for one that holds `text` needs no quotes. Any other value is JSON."""

    def operand(self) -> Any:
        """The value, read by its type. Raises ValueError."""
        text = self.value.strip()
        if self.test == "matches":
            return self.value
        if text.startswith("[") or not self.test.endswith("one_of"):
            return self._read(text)
        if self.type == "number" and re.search(r"\d[,，]\d", text):  # 1,500 may be one number or two.
            raise ValueError(f"Write numbers for {self.field} with no comma between digits, as in 1500.5 or 10, 20.")
        return list(map(self._read, _filled(re.split("[,，]", text))))

    def _read(self, text: str) -> Any:
        if self.type == "text" and self.test in ("equals", "one_of", "not_one_of") and text[0] not in "\"'[":
            return text
        try:
            return json.loads(text.lower() if text.isalpha() else text)
        except ValueError:
            raise ValueError(
                f"The value for {self.field} cannot be read. "
                "Write a number with no comma between digits, true or false, or text in double quotes."
            ) from None


class RuleForm(BaseModel):
    parts: list[ConditionForm] = [ConditionForm()]
    reason: str = ""

    def when(self) -> When | None:
        """The conditions that are filled in, joined. Raises ValueError or TypeError."""
        filled = [part for part in self.parts if part.field and part.value.strip()]
        parts = [When(part.field, **{part.test: part.operand()}, reason=self.reason.strip() or None) for part in filled]
        return reduce(and_, parts) if parts else None


class ToolForm(BaseModel):
    ends: bool = False
    prose: bool = False
    restricted: bool = False
    """Whether the tool has an entry in `expect`, which may be empty."""
    expect: list[str] = []
    rules: list[RuleForm] = []
    reply: str = ""


class GateForm(BaseModel):
    tools: dict[str, ToolForm]
    skip: list[str] = []
    on_secret: Literal["redact", "reject"] = "redact"
    personal: list[str] = []
    patterns: list[str] = []
    fields: list[str] = []

    def gate(self, base: Gate) -> Gate:
        """This form as a gate, with the functions and the other options of `base`. Raises ValueError or TypeError."""
        if f'"{MARKER}"' in self.model_dump_json():
            raise ValueError(f"A secret in it was not saved. Type it again where it says {MARKER}, or remove that.")
        ending = {tool: terms for tool, terms in self.tools.items() if terms.ends}
        expect = {}
        rules = {}
        replies = {}
        for tool, terms in ending.items():
            if terms.restricted:
                expect[tool] = list(map(_pattern, _filled(terms.expect)))
            whens = [when for rule in terms.rules if (when := rule.when()) is not None]
            if listed := whens + rule_functions(base, tool):
                rules[tool] = listed
            reply = _given(base.reply, tool)
            if terms.reply.strip() or callable(reply):
                replies[tool] = terms.reply.strip() or reply
        secrets = {"patterns": _filled(self.patterns), "fields": _filled(self.fields), "personal": self.personal}
        changes: dict[str, Any] = {
            "tools": list(ending),
            "text_tools": [tool for tool, terms in ending.items() if terms.prose],
            "expect": expect,
            "rules": rules,
            "reply": replies,
            "skip": self.skip,
            "on_secret": self.on_secret,
            "secrets": base.secrets.changed(**secrets),
        }
        return Gate(**base.settings() | changes)


def form_of(gate: Gate, tools: Iterable[str]) -> GateForm:
    """The form of a gate, with an entry for each of these tools and for each that it names."""
    forms = {}
    for tool in [*(gate.tools or ()), *filter(None, gate.all_terms()), *tools]:
        reply = _given(gate.reply, tool)
        forms[tool] = ToolForm(
            ends=gate.tools is None or tool in (*gate.tools, *gate.text_tools),
            prose=tool in gate.text_tools,
            restricted=tool in gate.expect,
            expect=list(map(source, gate.expect.get(tool, ()))),
            rules=[_rule_form(rule) for rule in _given(gate.rules, tool) or () if isinstance(rule, When)],
            reply=reply if isinstance(reply, str) else "",
        )
    return GateForm.model_validate(
        vars(gate.secrets) | {"tools": forms, "skip": gate.skip, "on_secret": gate.on_secret}
    )


def rule_functions(gate: Gate, tool: str) -> list[Any]:
    """A tool's rules that a form cannot hold."""
    return [rule for rule in _given(gate.rules, tool) or () if not isinstance(rule, When)]


def _given(setting: Any, tool: str) -> Any:
    """What a setting says about a tool, whether it is given by tool or for all."""
    return setting.get(tool) if isinstance(setting, dict) else setting


def _rule_form(rule: When) -> RuleForm:
    parts = []
    for path, test, operand in rule.parts:
        value = operand if test == "matches" else json.dumps(operand, ensure_ascii=False)
        parts.append(ConditionForm(field=str(path), test=test, value=value))
    return RuleForm(parts=parts, reason=rule.reason or "")


def _filled(texts: list[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]


class _TypeNames(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant({"list": list, "float": float}[node.id])  # type: ignore[arg-type]


def _pattern(text: str) -> Any:
    try:
        return ast.literal_eval(_TypeNames().visit(ast.parse(text, mode="eval")))
    except (SyntaxError, ValueError, KeyError, RecursionError):
        raise ValueError('Write an expected kind like {"status": "paid", "id": ...} or "Sent to *".') from None
