"""The imports and definitions that exported code needs."""

import ast
import builtins
import inspect
import re
import sys
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from workbench.errors import ExportError
from workbench.gate import paths, plain
from workbench.gate.source import formatted, source

_COPIED = ("__main__", paths.__name__, plain.__name__)
"""The modules that an exported file cannot import from."""


class Definitions:
    """What a file must hold for some code to run in it. Raises ExportError, with its name, for what it cannot hold."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.imports: list[str] = []
        self.blocks: list[str] = []
        """Each comes after those that it uses."""

    def source(self, value: Any) -> str:
        """The code for a value, whose classes and functions are added."""
        return source(value, self._use)

    def _use(self, value: Any) -> None:
        name = getattr(value, "__name__", type(value).__name__)
        if name == "<lambda>":
            self._code_of(name, value)
        elif name not in ("NoneType", "UnionType", "Union"):
            self._add(name, value)

    def function(self, function: Any) -> str:
        """The name under which a function is added. A lambda gets a number."""
        name = self.source(function)
        if not name.isidentifier():
            name = next(
                (known for known in self.values if self.values[known] is function), f"lambda_{len(self.values)}"
            )
            self._add(name, function)
        return name

    def add_names(self, code: str, scope: Mapping[str, Any]) -> None:
        """Add whatever this code reads from its scope."""
        for name in names_in(code):
            if name in scope:
                self._add(name, scope[name])

    def claim(self, name: str, value: Any) -> None:
        """Keep a name for this value alone."""
        if self.values.setdefault(name, value) is not value:
            raise ExportError(f"The exported code would have two things called {name}. Rename yours.")

    def _add(self, name: str, value: Any) -> None:
        is_known = name in self.values or getattr(builtins, name, ...) is value
        self.claim(name, value)
        if is_known:
            return
        module = getattr(value, "__module__", None) or ""
        own = getattr(value, "__name__", name)
        # The package itself comes before its inner modules.
        homes = [one for one in (module.partition(".")[0], module) if getattr(sys.modules.get(one), own, ...) is value]
        if inspect.ismodule(value):
            self.imports.append(f"import {own} as {name}")
        elif homes and module not in _COPIED:
            self.imports.append(f"from {homes[0]} import {own} as {name}")
        elif inspect.isfunction(value) or inspect.isclass(value):
            code = self._code_of(name, value)
            if own == "<lambda>":
                code = re.sub(r"lambda(.*?):", rf"def {name}(\1): return", code, count=1)
            elif own != name:
                code += f"\n{name} = {own}"
            self.blocks.append(code)
        else:
            self.blocks.append(f"{name} = {self._constant(name, value)}")

    def _constant(self, name: str, value: Any) -> str:
        if isinstance(value, re.Pattern):
            self._add("re", re)
            return f"re.compile({value.pattern!r}, {value.flags})"
        with suppress(ValueError, SyntaxError):
            if ast.literal_eval(repr(value)) == value:
                return repr(value)
        raise ExportError(f"{name} cannot be written out as code. Use a plain function, a When or plain data.")

    def _code_of(self, name: str, value: Any) -> str:
        """The source of a function or class, if that builds it again. What it reads is added."""
        code = source(value) if value.__name__ == "<lambda>" else _in_cells(value)
        with suppress(OSError, TypeError):
            code = code or textwrap.dedent(inspect.getsource(value)).rstrip()
        if code in ("", "<lambda>"):
            raise ExportError(f"The source of {name} cannot be found. Define it in a module that can be imported.")
        if getattr(value, "__closure__", None) or any(map(_has_computed_default, ast.walk(ast.parse(code)))):
            raise ExportError(
                f"{name} remembers values from where it was made, and its source does not show them. "
                "Write it as a When, or as a function with the values in it."
            )
        self.add_names(code, getattr(value, "__globals__", None) or vars(sys.modules[value.__module__]))
        return code

    def module(self, *, first: str = "", last: str = "") -> str:
        """A file with the imports in isort's order, and the definitions between two pieces of code."""
        import isort

        imports = isort.code("\n".join(self.imports), profile="black", remove_redundant_aliases=True)
        return formatted("\n".join([imports, first, *self.blocks, last]).strip())


def names_in(code: str) -> list[str]:
    """The names that some code reads and does not set."""
    read = []
    local = set()
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.arg(name) | ast.Name(name, ast.Store()):
                local.add(name)
            case ast.Name(name):
                read.append(name)
    return [name for name in read if name not in local]


def _has_computed_default(node: ast.AST) -> bool:
    defaults = node.defaults + node.kw_defaults if isinstance(node, ast.arguments) else []
    return not all(isinstance(default, ast.Constant | None) for default in defaults)


def _in_cells(value: Any) -> str:
    """A notebook's class has no file, so its source is looked for in the cells that have run."""
    for cell in reversed(vars(sys.modules[value.__module__]).get("In", ())):
        with suppress(SyntaxError):
            for node in ast.parse(cell).body:
                if isinstance(node, ast.ClassDef) and node.name == value.__name__:
                    return ast.unparse(node)
    return ""
