"""Rebuild an object from the `str()` that the SDK stored for it. The text is parsed, never evaluated."""

import re
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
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
    r"""'(?<!\\')[^'\\\n]*+(?:\\[\\'nrtxuU][^'\\\n]*+)*+'"""
    r'|"(?<!\\")(?=[^"\']*+\')[^"\\\n]*+(?:\\[\\nrtxuU][^"\\\n]*+)*+"'
)
# The start and the end of the text count as brackets around it.
_TOKEN = re.compile(
    r"(?P<start>\A)|(?P<separator>,\s++|:\ |\ |)(?:(?P<field>[^\W\d]\w*+)=)?"
    + rf"(?: (?P<string>b?(?:{_STRING.pattern}))"
    + r"""
      | (?P<opaque>
            (?<=':\ )(?=[^\n,'"{}]{0,200}\w\ \ )[^\n,'"{}]*+\n[^'"{}]+?(?=,\ '|\})  # a DataFrame
          | (?:array|tensor)\((?:[^()]++|\([^()]*+\))*+\) | NaT\b | \(-?[\d.e]++[-+][\d.e]++j\)
          | <(?!\w++\.\w++:)[^<>]*+(?:<[^<>]*+>[^<>]*+)*+>
        )
      | (?<=TzInfo\()(?P<offset>[+-]\d\d:\d\d)
      | (?P<number>-?(?:\d[\d.]*+(?:e[-+]\d++)?|inf\b|nan\b))
      | (?P<call>(?:\w++\.|<locals>\.)*(?P<name>\w++)(?:\[[\w\[\], .]*+\])?\()
      | (?P<word>None\b|True\b|False\b|datetime\.timezone\.utc\b|UTC\b)
      | (?P<member><(?P<enum>\w++)\.(?P<key>\w++):\x20)
      | (?P<list>\[) | (?P<tuple>\() | (?P<braces>\{)
      | (?P<closer>,\)|[\])}>]|\Z)
      | (?P<other>[\s\S])
    )""",
    re.VERBOSE,
)
# How Python lays out what each of these tokens opens. `v` stands for a value and `=` for a named one.
_LAYOUTS = {
    "start": "v|=( =)*",
    "list": r"(v(,v)*)?\]",
    "tuple": r"(v,|v(,v)+)?\)",
    "braces": r"(v(,v)*|v:v(,v:v)*)?\}",
    "call": r"(v(,v)*(,=)*|=(,=)*)?\)",
    "member": "v>",
}
_CALL = re.compile(r"[\w.<>]++\(")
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
    with suppress(ValueError):
        return _plain(text)
    _require(text[0] not in "{[" or text[-1] in "}]")
    tokens = _TOKEN.finditer(text)
    try:
        value = _value(next(tokens), tokens)
    except (TypeError, ArithmeticError, LookupError, OSError, RecursionError):
        raise ValueError("not a repr") from None
    _require(type(value) not in (standins.Opaque, str, int, float))
    return value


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


def _value(first: Any, tokens: Iterator[re.Match[str]]) -> Any:
    """The value that is this token, or that it opens."""
    kind = first.lastgroup
    if kind not in _LAYOUTS:
        return _SCALARS[kind](first[kind])
    items = []
    fields = {}
    layout = ""
    while (token := next(tokens)).lastgroup != "closer":
        layout += token["separator"][:1]
        if name := token["field"]:
            fields[name] = _value(token, tokens)
            layout += "="
        else:
            items.append(_value(token, tokens))
            layout += "v"
    _require(re.fullmatch(_LAYOUTS[kind], layout + token[0]) and len(fields) == layout.count("="))
    match kind:
        case "start":
            return standins.model("Model", fields) if fields else items[0]
        case "list":
            return items
        case "tuple":
            return tuple(items)
        case "braces" if items and ":" not in layout:
            return set(items)
        case "braces":
            pairs = dict(zip(items[::2], items[1::2], strict=True))
            _require(2 * len(pairs) == len(items))  # No key is printed twice.
            return pairs
        case "member":
            return standins.member(first["enum"], first["key"], *items)
    return _called(first, items, fields, token.end())


def _called(call: re.Match[str], items: list[Any], fields: dict[str, Any], end: int) -> Any:
    """The object that prints as a call with these arguments."""
    name = call["name"]
    start = call.start("call")
    if name in _BUILDERS:
        return _BUILDERS[name](*items, **fields)
    if not items and (name[0].isupper() or name == "namespace"):
        # Only a dataclass prints its name at the top level. A pydantic model prints as `a=1 b=2`.
        build = standins.dataclass if _CALL.match(call.string) else standins.model
        return build(name, fields)
    if len(items) == 1 and not fields and start > 0:  # Such as AnyUrl('...') or np.float64(1.5).
        return items[0]
    return standins.Opaque(call.string[start:end])


def _string(token: str) -> str | bytes:
    text = token.removeprefix("b")[1:-1]
    if "\\" in text:
        text = text.encode("latin-1", "backslashreplace").decode("unicode_escape")
    return text.encode("latin-1") if token[0] == "b" else text


def _number(token: str) -> float:
    number = int(token) if token.lstrip("-").isdigit() else float(token)
    _require(repr(number) == token)
    return number


_SCALARS: dict[str, Callable[[str], Any]] = {
    "string": _string,
    "number": _number,
    "word": lambda token: _WORDS.get(token, UTC),
    "offset": lambda token: datetime.strptime(token, "%z").tzinfo,
    "opaque": standins.Opaque,
}
