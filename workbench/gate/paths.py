"""Field paths, such as `items[*].sku` or `call.arguments.order`, and the call that they can read."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import EllipsisType
from typing import Any, NamedTuple

from workbench.gate.expressions import literal

Step = str | int | EllipsisType
"""A key, an index, or `...` for every item of a list."""

_STEP = re.compile(r'\.(?P<name>[^.\[\]]+)|\[(?P<json>[0-9]+|"(?:[^"\\]|\\.)*")\]|\[\*\]')
_NOTATION = 'Write it like card.brand, items[0].sku, items[*].sku, headers["a.b"] or call.arguments.order.'


@dataclass(frozen=True)
class Call:
    """The call that gave a result. A rule or a reply with a second parameter gets one."""

    tool: str = ""
    """The tool's name."""
    arguments: Any = field(default=None, repr=False)
    """What the model passed, parsed. None if that is not known."""
    context: Any = field(default=None, repr=False)
    """The run's context, which is `ctx.context` in a callback."""
    agent: str | None = None
    """The name of the agent that made the call."""


class FieldPath(NamedTuple):
    """A path that has been read. Its `str` is the path as it is written."""

    root: str
    """`result`, or a part of the call such as `call.arguments`."""
    steps: tuple[Step, ...]

    def lookup(self, *, exact: bool = False) -> tuple[str, str]:
        """An expression for the field, and the `for` clauses that it needs if it is one of many.

        An absent field is None, unless `exact` tells it from null by giving `...`.
        """
        helper = "attribute" if self.root == "call.context" else "get"
        arguments = [self.root]
        item = "item"
        loops = ""

        def fetched(default: str = "") -> str:
            return f"{helper}({', '.join(arguments)}{default})" if arguments[1:] else arguments[0]

        for step in self.steps:
            if step is ...:
                loops += f" for {item} in each({fetched()})"
                arguments = [item]
                item = f"sub{item}"
            else:
                arguments.append(literal(step))
        return fetched(", default=..." if exact else ""), loops

    def listing(self, *, exact: bool = False) -> str:
        """An expression for a list of the field's values, absent ones included."""
        return "[{}{}]".format(*self.lookup(exact=exact))

    def __str__(self) -> str:
        return spell(self.steps, self.root)


def read_path(path: str) -> FieldPath:
    """The path that this text spells. `$` is the result itself. Raises ValueError."""
    if not isinstance(path, str) or path != path.strip():
        raise ValueError(f"A field path is text without spaces around it. {_NOTATION}")
    rooted = path == "$" or path.startswith(("$.", "$[", "["))
    rest = path.removeprefix("$") if rooted else f".{path}"
    if _STEP.sub("", rest):
        raise ValueError(f"{path!r} is not a field path. {_NOTATION}")
    steps = tuple(map(_step, _STEP.finditer(rest)))
    if rooted or steps[0] != "call":
        return FieldPath("result", steps)
    if steps[1:2] in [("arguments",), ("context",)] or steps[1:] in [("tool",), ("agent",)]:
        return FieldPath(f"call.{steps[1]}", steps[2:])
    raise ValueError(
        f"A call has only tool, arguments, context and agent. For a field of the result, write '$.{path}'."
    )


def _step(found: re.Match[str]) -> Any:
    name = found["name"]
    if name is None:
        return json.loads(found["json"]) if found["json"] else ...
    if name.isdecimal() or name == "*":
        raise ValueError(f'In a field path, write [{name}] for a list, or ["{name}"] for a field of that name.')
    return name


def spell(steps: Iterable[Step], root: str = "result") -> str:
    """The path of these steps, as `read_path` and a template take it."""
    path = "" if root == "result" else root
    for step in steps:
        if step is ...:
            path += "[*]"
        elif isinstance(step, str) and re.fullmatch(r"[\w-]+", step) and not step.isdecimal():
            path += f".{step}"
        else:
            path += f"[{json.dumps(step, ensure_ascii=False)}]"
    if not path or re.match(r"\.call(?![\w-])", path):
        return f"${path}"
    return path.removeprefix(".")


def names_of(steps: Iterable[Step]) -> list[str]:
    """The keys among these steps."""
    return [step for step in steps if isinstance(step, str)]


def leaves(value: Any, steps: tuple[Step, ...] = ()) -> Iterator[tuple[tuple[Step, ...], Any]]:
    """Each string, number, flag and null of a parsed result, with its steps. List items have `...` as theirs."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, (*steps, key))
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, (*steps, ...))
    else:
        yield steps, value
