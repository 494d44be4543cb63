"""Find secrets in tool results, remove them, and describe the change without showing them."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from workbench.rules.redaction.settings import DEFAULT, Secrets

__all__ = ["MARKER", "Change", "Piece", "Redaction", "Secrets", "diff", "mask", "redact", "survives", "suspects"]
MARKER = "[REDACTED]"
T = TypeVar("T")
_KEY = os.urandom(32)
_SECRET = re.compile(r"""(?i)(?:bearer |(?:password|api_key|secret)\\?["']?[:=] ?\\?["']?)([\w.!@#-]{8,})""")


@dataclass(frozen=True)
class Change:
    path: str
    kind: str
    before: str
    after: str
    fingerprint: str
    secret: str = field(repr=False)


@dataclass(frozen=True)
class Redaction(Generic[T]):
    value: T
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Piece:
    kind: str
    before: str
    after: str


def redact(value: T, secrets: Secrets = DEFAULT, *, tool: str | None = None) -> Redaction[T]:
    found = _SECRET.findall(str(value))

    def walk(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: walk(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return [walk(inner) for inner in item]
        return mask(item, known=found) if isinstance(item, str) else item

    prints = [hashlib.blake2s(s.encode(), key=_KEY, digest_size=6).hexdigest() for s in found]
    changes = tuple(Change("$", "token", "••••••", MARKER, p, s) for p, s in zip(prints, found, strict=True))
    return Redaction(walk(value) if found else value, changes)


def suspects(texts: Sequence[str], secrets: Secrets = DEFAULT) -> set[int]:
    return {index for index, text in enumerate(texts) if _SECRET.search(text)}


def mask(text: str, secrets: Secrets = DEFAULT, known: Iterable[str] = ()) -> str:
    for secret in [*_SECRET.findall(text), *known]:
        text = text.replace(secret, MARKER)
    return text


def survives(change: Change, delivered: str, *, original: str = "") -> str:
    return "whole" if change.secret in delivered else ""


def diff(original: str, delivered: str, secrets: Secrets = DEFAULT) -> list[Piece]:
    return [Piece("same" if original == delivered else "changed", mask(original), mask(delivered))]
