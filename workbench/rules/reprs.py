"""Rebuild an object from the `str()` that the SDK stored for it. The text is parsed, never evaluated."""

import codecs
import re
from collections import OrderedDict
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import jiter

from workbench.rules import standins

_START = re.compile(
    r"""\{['(<\d\-TFNbd]|\[?\{"[^"']*+'|\[(?!\{"|"[^"']*+")|\(|b['"]|[A-Za-z_][\w.<>]{0,200}+[=(]|(?:None|True|False)\Z"""
)
# Python uses double quotes only around a single one. A search that started at escaped quotes would be quadratic.
_STRING = re.compile(
    r"""('(?<!\\')[^'\\\n]*+(?:\\.[^'\\\n]*+)*+'|"(?<!\\")(?=[^"']*+')[^"\\\n]*+(?:\\.[^"\\\n]*+)*+")"""
)
_TOKEN = re.compile(
    r"(?P<separator>,\s++|:\ |\ |)(?:(?P<field>[^\W\d]\w*+)=)?"
    + rf"(?: (?P<string>b?{_STRING.pattern})"
    + r"""
      | (?P<opaque>
            (?<=':\ )(?=[^\n,'"{}]{0,200}\w\ \ )[^\n,'"{}]*+\n[^'"{}]+?(?=,\ '|\})  # a DataFrame
          | (?:array|tensor)\((?:[^()]++|\([^()]*+\))*+\) | NaT\b | \(-?[\d.e]++[-+][\d.e]++j\)
          | <(?!\w++\.\w++:)[^<>]*+(?:<[^<>]*+>[^<>]*+)*+>
        )
      | (?<=TzInfo\()(?P<offset>[+-]\d\d:\d\d)
      | (?P<number>-?(?:\d[\d.]*+(?:e[-+]\d++)?|inf\b|nan\b))
      | (?P<call>[^\W\d](?:[\w.]|<locals>)*+(?:\[[\w\[\], .]*+\])?)\(
      | (?P<word>None\b|True\b|False\b|datetime\.timezone\.utc\b|UTC\b)
      | <(?P<member>\w++\.\w++):\x20
      | (?P<bracket>[\[({])
      | (?P<closer>,\)|[\])}>]|\Z)
      | (?P<other>[\s\S])
    )""",
    re.VERBOSE,
)
# How Python lays out a list, a tuple, a set, a dict, a call, an enum member and the whole text.
# `v` stands for a value and `=` for a named one. pprint may break a line after a comma.
_LAYOUT = re.compile(
    r"""\[(v(,v)*)?\] | \((v,|v(,v)+)?\) | \{(v(,v)*)?\} | \{v:v(,v:v)*\}
      | f(v(,v)*(,=)*|=(,=)*)?\) | <v> | v | =(\ =)*""",
    re.VERBOSE,
)
_CALL = re.compile(r"[\w.<>]++\(")
_BAD_ESCAPE = re.compile(r"""\\[^'nrtxuU]""")
_WORDS = {"None": None, "True": True, "False": False}
_BUILDERS: dict[str, Any] = {
    "date": date,
    "datetime": datetime,
    "time": time,
    "timedelta": timedelta,
    "timezone": timezone,
    "TzInfo": lambda offset: timezone(timedelta(seconds=offset)) if type(offset) is int else offset,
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
    """Whether the text starts as a repr does. This is a quick test before `rebuild`."""
    return bool(_START.match(text))


def rebuild(text: str) -> Any:
    """The object that Python would print as `text`. Raises ValueError for any other text, a cut-off repr included."""
    _require(looks_like_repr(text))
    try:
        return _plain(text)
    except ValueError:
        _require(text[0] not in "{[" or text[-1] in "}]")
    try:
        return _Parser(text).document()
    except (TypeError, ArithmeticError, LookupError, OSError, RecursionError, SyntaxError):
        raise ValueError("not a repr") from None


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("not a repr")


def _plain(text: str) -> Any:
    """Most reprs are JSON but for their quotes and three words, and the JSON parser is many times as fast.

    The translation may be rough, since what it gives must print as the text again.
    """
    rough = _STRING.sub(_double_quoted, text) if '"' in text else text.replace("'", '"')
    rough = rough.replace('": True', '": true').replace('": False', '": false').replace('": None', '": null')
    value = jiter.from_json(rough.replace("\\x", "\\u00").encode())
    _require(repr(value) == text)
    return value


def _double_quoted(string: re.Match[str]) -> str:
    inside = string[0][1:-1].replace('"', '\\"').replace("\\'", "'")
    return f'"{inside}"'


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = _TOKEN.finditer(text)
        self.end = 0
        # Only a dataclass prints its name at the top level. A pydantic model prints as `a=1 b=2`.
        self.instance = standins.dataclass if _CALL.match(text) else standins.model

    def document(self) -> Any:
        items, fields, _ = self.contents("")
        value = standins.model("Model", fields) if fields else items[0]
        _require(type(value) not in (standins.Opaque, str, int, float))
        return value

    def contents(self, layout: str) -> tuple[list[Any], dict[str, Any], str]:
        """The plain values and the named ones up to the next closing bracket, and their layout."""
        items: list[Any] = []
        fields: dict[str, Any] = {}
        for match in self.tokens:
            if match.lastgroup == "closer":
                _require(_LAYOUT.fullmatch(layout + match[0]) and len(fields) == layout.count("="))
                self.end = match.end()
                return items, fields, layout
            layout += match["separator"][:1]
            if name := match["field"]:
                fields[name] = self.value(match)
                layout += "="
            else:
                items.append(self.value(match))
                layout += "v"
        raise ValueError("not a repr")

    def value(self, match: Any) -> Any:
        kind = match.lastgroup
        token = match[kind]
        if kind == "string":
            return _string(token)
        if kind == "number":
            number = int(token) if token.lstrip("-").isdigit() else float(token)
            _require(repr(number) == token)
            return number
        if kind == "word":
            return _WORDS.get(token, UTC)
        if kind == "offset":
            return datetime.strptime(token, "%z").tzinfo
        if kind == "bracket":
            return self.collection(token)
        if kind == "call":
            return self.call(token, match)
        if kind == "member":
            name, key = token.split(".")
            (value,), _, _ = self.contents("<")
            return standins.member(name, key, value)
        _require(kind == "opaque")
        return standins.Opaque(token)

    def collection(self, bracket: str) -> Any:
        items, _, layout = self.contents(bracket)
        if bracket == "[":
            return items
        if bracket == "(":
            return tuple(items)
        if items and ":" not in layout:
            return set(items)
        pairs = dict(zip(items[::2], items[1::2], strict=True))
        _require(2 * len(pairs) == len(items))  # No key is printed twice.
        return pairs

    def call(self, path: str, match: Any) -> Any:
        items, fields, _ = self.contents("f")
        start = match.start("call")
        name = path.partition("[")[0].rpartition(".")[2]
        if name in _BUILDERS:
            return _BUILDERS[name](*items, **fields)
        if not items and (name[:1].isupper() or name == "namespace"):
            return self.instance(name, fields)
        if len(items) == 1 and not fields and start > 0:  # Such as AnyUrl('...') or np.float64(1.5).
            return items[0]
        return standins.Opaque(match.string[start : self.end])


def _string(token: str) -> str | bytes:
    text = token.removeprefix("b")[1:-1]
    if "\\" in text:
        _require(not _BAD_ESCAPE.search(text.replace("\\\\", "")))  # The codec would warn about one.
        text = codecs.decode(text.encode("latin-1", "backslashreplace"), "unicode_escape")
    return text.encode("latin-1") if token[0] == "b" else text
