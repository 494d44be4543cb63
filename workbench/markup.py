"""Pages from the templates in `templates/`, in which captured text stays text, and the terms that they explain."""

import tomllib
from functools import cache
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup


def read_toml(name: str) -> dict[str, Any]:
    """The contents of `templates/NAME.toml`."""
    return tomllib.loads(resources.files("workbench").joinpath(f"templates/{name}.toml").read_text(encoding="utf-8"))


GLOSSARY = read_toml("glossary")
_TERMS = {code: term for section in GLOSSARY.values() for code, term in section.items()}
_SPARE = ("#c9729b", "#6f7fd8", "#5aa9c9", "#b5893a", "#7aa874", "#cf7a4b")


def render(template: str, /, **values: Any) -> Markup:
    """A template as HTML that MathJax leaves alone. Whatever is not `Markup` is escaped."""
    return Markup(templates().get_template("block.html").render(values, template=template))


def say(macro: str, *arguments: Any, template: str = "words.txt") -> str:
    """Plain text from a macro. Nothing is escaped, so a page must get it as a value, and not import the macro."""
    return str(getattr(templates().get_template(template).module, macro)(*arguments)).strip()


@cache
def templates() -> jinja2.Environment:
    """Every template has the macros of `ui.html` as `ui`, and this file's functions as filters."""
    import pandas as pd

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("workbench"),
        autoescape=jinja2.select_autoescape(disabled_extensions=["txt", "jinja"], default=True),
        extensions=["jinja2.ext.do"],
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for function in (clip, colour, counted, meaning, figure, shown):
        environment.filters[function.__name__] = function
    environment.tests["missing"] = lambda value: pd.api.types.is_scalar(value) and pd.isna(value)
    environment.globals["glossary"] = GLOSSARY
    environment.globals["ui"] = environment.get_template("ui.html").module
    return environment


def colour(code: str) -> str:
    """The colour of a reason code, the same in every chart and table. A user's own code gets one by its spelling."""
    return str(_TERMS.get(code, {}).get("colour", _SPARE[sum(code.encode(errors="replace")) % len(_SPARE)]))


def meaning(code: str) -> str:
    """What an outcome, reason, finding or column means. It is empty for a user's own code."""
    return str(_TERMS.get(code, {}).get("means", ""))


def shown(code: str) -> str:
    """The words that a page has for a code, which are mostly the code itself."""
    return str(_TERMS.get(code, {}).get("shown", code))


def figure(value: float) -> str:
    """Such as "1,200" or "0.5"."""
    return f"{value:,.1f}".removesuffix(".0")


def counted(count: int, noun: str) -> str:
    """Such as "1 turn" or "1,200 turns"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def clip(text: str, length: int) -> str:
    """Give it masked text: a secret that is cut first may no longer be recognised."""
    return text if len(text) <= length else f"{text[:length]}…"
