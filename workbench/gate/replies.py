"""Reply templates: format strings over field paths."""

import re
import string
from collections.abc import Callable
from typing import Any

from workbench.gate.expressions import compiled, literal
from workbench.gate.paths import Call, FieldPath, read_path
from workbench.gate.plain import fill
from workbench.rules.schema import Mismatch

_JSON = re.compile(r'[\s\[]*(\{\{|\[)\s*"')


class Template:
    """A template that has been read. Raises ValueError for one that cannot work.

    Python's own formatting never sees a path, so a template reaches only what a path can.
    """

    def __init__(self, template: str) -> None:
        if not template.strip() or _JSON.match(template):  # In JSON, captured text could add a field.
            raise ValueError("A reply template is text, such as 'Paid {amount}.' To reply with JSON, use a function.")
        try:
            pieces = list(string.Formatter().parse(template))
        except ValueError as error:
            raise ValueError(f"A reply template has a stray brace ({error}). Write {{{{ or }}}} for one.") from None
        self.format = ""
        """The template with its paths left out."""
        self.fields: list[tuple[FieldPath, str]] = []
        """Each path, with the expression for what takes its place."""
        for words, field, spec, conversion in pieces:
            self.format += words.replace("{", "{{").replace("}", "}}")
            if field is not None:
                self._add(read_path(field), spec, conversion)
        self.roots = {path.root for path, _ in self.fields}
        self.takes_call = bool(self.roots - {"result"})
        values = ", ".join(value for _, value in self.fields)
        self.expression = f"fill({literal(self.format)}, {values})" if values else literal(self.format.format())
        """The reply in Python. It gives None where `render` raises."""

    def _add(self, path: FieldPath, spec: str | None, conversion: str | None) -> None:
        placeholder = f"{{:{spec}}}" if spec else "{}"
        # A brace within a format would let captured text choose it.
        if conversion or "{" in placeholder[1:] or all(fill(placeholder, sample) is None for sample in (1, "")):
            raise ValueError(f"In a reply template, the format of {path} suits neither a number nor text.")
        value, loops = path.lookup()
        if loops:
            value = f"listed({literal(placeholder)}, {path.listing()})"
            placeholder = "{}"
        self.format += placeholder
        self.fields.append((path, value))

    def render(self, result: Any, call: Call | None, clean: Callable[[FieldPath, Any], Any] | None = None) -> str:
        """The reply to a parsed result, with each value of the call as `clean` gives it. Raises `Mismatch`."""
        values = []
        for path, expression in self.fields:
            value = compiled(expression)(result, call)
            if value is None:
                raise Mismatch(f"the reply needs {path}, which is missing")
            values.append(clean(path, value) if clean and path.root != "result" else value)
        reply = fill(self.format, *values)
        if reply is None:
            raise Mismatch("a value does not suit its format in the reply")
        return reply
