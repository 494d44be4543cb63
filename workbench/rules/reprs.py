"""Rebuild an object from the `str()` that the SDK stored for it. The text is parsed, never evaluated."""

import codecs
import datetime
import re
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import jiter

from workbench.rules import standins

_START = re.compile(r"""\{['(<\d\-TFNbd]|\{"[^"]*'|[\[(]|b['"]|[A-Za-z_][\w.<>]{0,200}[=(]|(?:None|True|False)\Z""")
_TOKEN = re.compile(
    r"""(?P<table>(?<=':)(?=[^\n,'"{}]*\w\ \ )[^\n,'"{}]*+\n[^'"{}]+?(?=,\ '|\}))|\s*+(?:
        (?P<string>b?(?:'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+"))
      | (?P<name>(?<=dtype=)\w++(?=[,)])|NaT\b|\(-?[\d.e]++[-+][\d.e]++j\))
      | (?P<number>-?(?:\d++(?:\.\d*+)?(?:e[-+]?\d++)?|inf\b|nan\b))
      | (?P<field>[^\W\d]\w*+)=
      | (?P<call>[^\W\d](?:[\w.]|<locals>)*+(?:\[[\w\[\], .]*+\])?)\(
      | (?P<word>None\b|True\b|False\b|datetime\.timezone\.utc\b|UTC\b|[+-]\d\d:\d\d)
      | <(?P<member>\w++\.\w++):
      | (?P<opaque><[^<>]*+(?:<[^<>]*+>[^<>]*+)*+>)
      | (?P<mark>[][{}(),:>])
      | (?P<end>\Z)
    )""",
    re.VERBOSE,
)
_WORDS = {"None": None, "True": True, "False": False}
_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_BUILDERS: dict[str, Callable[..., Any]] = {
    "date": datetime.date,
    "datetime": datetime.datetime,
    "time": datetime.time,
    "timedelta": datetime.timedelta,
    "timezone": datetime.timezone,
    "TzInfo": lambda offset: datetime.timezone(datetime.timedelta(seconds=offset)) if type(offset) is int else offset,
    "ZoneInfo": ZoneInfo,
    "Decimal": Decimal,
    "UUID": UUID,
    "PosixPath": PurePosixPath,
    "WindowsPath": PureWindowsPath,
    "OrderedDict": OrderedDict,
    "defaultdict": lambda factory, items: items,
    "Counter": dict,
    "set": set,
    "frozenset": frozenset,
}


def looks_like_repr(text: str) -> bool:
    return bool(_START.match(text))


def rebuild(text: str) -> Any:
    """The object that `text` is the repr of. Raises ValueError if it is anything else, a cut-off repr included."""
    if not looks_like_repr(text):
        raise ValueError("not a repr")
    if text[0] in "{[" and '"' in text and "'" not in text:
        raise ValueError("JSON, whose faults must not get in as Python")
    if text[0] in "{[" and '"' not in text and "\\" not in text:
        with suppress(ValueError):
            return _plain(text)
    try:
        return _Parser(text).document()
    except (TypeError, ArithmeticError, LookupError, OSError, RecursionError, SyntaxError):
        raise ValueError("not a repr") from None


def _plain(text: str) -> Any:
    """Most reprs are JSON but for their quotes and three words, and the JSON parser is twenty times as fast."""
    parts = text.split("'")
    outside = "'".join(parts[::2]).replace("True", "true").replace("False", "false").replace("None", "null")
    parts[::2] = outside.split("'")
    value = jiter.from_json('"'.join(parts).encode(), allow_inf_nan=False)
    if repr(value) != text:
        raise ValueError("not plain data")
    return value


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.end, self.in_dataclass = text, 0, False
        self.kind = self.token = ""
        self.advance()

    def advance(self) -> str:
        """The current token, moving on to the next."""
        token, match = self.token, _TOKEN.match(self.text, self.end)
        if not match or not match.lastgroup:
            raise ValueError("not a repr")
        self.kind, self.token, self.end = match.lastgroup, match[match.lastgroup], match.end()
        return token

    def skip(self, mark: str) -> bool:
        return self.token == mark and self.kind == "mark" and bool(self.advance())

    def expect(self, mark: str) -> None:
        if not self.skip(mark):
            raise ValueError("not a repr")

    def document(self) -> Any:
        # Only a dataclass prints its name at the top level. A pydantic model prints as `a=1 b=2`.
        self.in_dataclass = self.kind == "call"
        fields = {}
        while self.kind == "field":
            name = self.advance()
            fields[name] = self.value()
        value = standins.model("Model", fields) if fields else self.value()
        if self.kind != "end" or (isinstance(value, standins.Opaque | str | int | float) and type(value) is not bool):
            raise ValueError("not a repr")
        return value

    def value(self) -> Any:
        kind, start, token = self.kind, self.end - len(self.token) - 1, self.advance()
        if kind == "string":
            return _string(token)
        if kind == "number":
            return int(token) if token.lstrip("-").isdigit() else float(token)
        if kind == "word":
            return _WORDS.get(token, datetime.UTC)
        if kind in ("opaque", "name", "table"):
            return standins.Opaque(token.removeprefix(" "))
        if kind == "member":
            name, key = token.split(".")
            value = self.value()
            self.expect(">")
            return standins.member(name, key, value)
        if kind == "call":
            return self.call(token, start)
        items, fields, pairs, _ = self.contents(_CLOSERS[token])
        if fields or (pairs and (items or token != "{")):
            raise ValueError("not a repr")
        if token == "{":
            return set(items) if items else pairs
        return items if token == "[" else tuple(items)

    def contents(self, closer: str) -> tuple[list[Any], dict[str, Any], dict[Any, Any], int]:
        """The plain items, `name=value` fields and `key: value` pairs up to `closer`, and where that ends."""
        items, fields, pairs = [], {}, {}
        while self.token != closer:
            if self.kind == "field":
                name = self.advance()
                fields[name] = self.value()
            else:
                as_json = self.token.startswith('"') and "'" not in self.token
                item = self.value()
                if self.skip(":"):
                    if as_json:
                        raise ValueError("a key that Python would have quoted otherwise")
                    pairs[item] = self.value()
                else:
                    items.append(item)
            if not self.skip(","):
                break
            if self.token == closer != ")":
                raise ValueError("a trailing comma")
        end = self.end
        self.expect(closer)
        return items, fields, pairs, end

    def call(self, path: str, start: int) -> Any:
        items, fields, _, end = self.contents(")")
        name = path.partition("[")[0].rpartition(".")[2]
        if name in _BUILDERS:
            return _BUILDERS[name](*items, **fields)
        if not items and (name[:1].isupper() or name == "namespace"):
            return standins.dataclass(name, fields) if self.in_dataclass else standins.model(name, fields)
        if len(items) == 1 and not fields and start > 0:  # Such as AnyUrl('...') or np.float64(1.5).
            return items[0]
        return standins.Opaque(self.text[start:end])


def _string(token: str) -> str | bytes:
    binary = token[0] == "b"
    text = token[1 + binary : -1]
    if "\\" in text:
        # A repr has no other escapes, and the codec would warn about them.
        if re.search(r"""\\[^'"nrtxuU]""", text.replace("\\\\", "")):
            raise ValueError("not a repr")
        text = codecs.decode(text.encode("latin-1", "backslashreplace"), "unicode_escape")
    return text.encode("latin-1") if binary else text
