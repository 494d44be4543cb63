"""Whether a result fits an `output_type`."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

import jiter
import pydantic_core
from pydantic import TypeAdapter, ValidationError

_LONG_NUMBER = re.compile(r"\d[\d.]{15}|\d[eE][-+]?\d{3}")


class Mismatch(Exception):
    """The message is the evidence: a path and the kind of error, never the value."""


def declared(output_type: Any) -> Any:
    """The type that results must fit, from anything that `Agent.output_type` takes. None for plain text."""
    if hasattr(output_type, "is_plain_text"):
        return None if output_type.is_plain_text() else getattr(output_type, "output_type", output_type)
    return None if output_type is str else output_type


@lru_cache(maxsize=256)
def _adapter(output_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(output_type)


def check_type(output_type: Any) -> None:
    """Raise TypeError now, and not at the first result, for an `output_type` that nothing can be validated as."""
    kind = declared(output_type)
    if kind is not None and not hasattr(kind, "is_plain_text"):
        try:
            _adapter(kind)
        except Exception:
            raise TypeError(
                "output_type= is a type that pydantic can validate, such as a model or a dataclass."
            ) from None


def fit(body: str, output_type: Any) -> Any:
    """A validated instance of `output_type` from JSON text. Raises `Mismatch`."""
    if hasattr(output_type, "is_plain_text"):  # The user's own AgentOutputSchemaBase.
        try:
            return output_type.validate_json(body)
        except Exception as error:
            evidence = f"$ is refused by the output schema ({type(error).__name__})"
        raise Mismatch(evidence)
    try:
        return _validated(body, _adapter(output_type))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        evidence = f"${path} does not fit the output type ({first['type']})"
    # Raised out here so that the ValidationError, which quotes its input, is not chained to it.
    raise Mismatch(evidence)


def _validated(body: str, adapter: TypeAdapter[Any]) -> Any:
    if not _LONG_NUMBER.search(body):
        return adapter.validate_json(body)
    exact = jiter.from_json(body.encode(), float_mode="decimal")
    # Pydantic reads a JSON number through a float, but a quoted one in full.
    for text in (body, pydantic_core.to_json(exact)):
        instance = adapter.validate_json(text)
        if not _rounded(exact, adapter.dump_python(instance, by_alias=True)):
            return instance
    raise Mismatch("$ has a number that the output type would round")


def _rounded(exact: Any, kept: Any) -> bool:
    """Whether any number of the document is another in the validated instance."""
    match exact, kept:
        case dict(), dict():
            return any(_rounded(value, kept.get(key)) for key, value in exact.items())
        case list(), list() | tuple():
            return any(map(_rounded, exact, kept))
        case int() | Decimal(), float():
            return bool(Decimal(str(kept)) != exact)
        case int() | Decimal(), int() | Decimal():
            return bool(kept != exact)
    return False
