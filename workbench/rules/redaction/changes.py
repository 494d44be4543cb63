"""Remove the secrets from a value, and say what went without showing it."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from workbench.errors import ScanError
from workbench.rules.redaction import objects
from workbench.rules.redaction.escapes import decoded
from workbench.rules.redaction.remnants import everywhere
from workbench.rules.redaction.scan import scan
from workbench.rules.redaction.secrets import DEFAULT, Secrets
from workbench.rules.redaction.stretches import MARKER, Stretch, edited
from workbench.rules.redaction.structure import is_allowed, locate

T = TypeVar("T")
DOTS = "••••••"
# Never stored, so that nobody can test a guess against a fingerprint.
_KEY = os.urandom(32)
# So many characters stay in the processor's cache, and share the cost of one scan.
_BATCH = 300_000


@dataclass(frozen=True)
class Change:
    """One occurrence of a secret."""

    path: str
    """Such as `$.items[2].url`, also through JSON inside JSON; `$` in prose."""
    kind: str
    before: str
    """Dots, after the vendor's public prefix if there is one."""
    after: str
    fingerprint: str
    """Equal for equal secrets, within one process."""
    secret: str = field(repr=False)
    """The secret itself, with its escapes undone."""


@dataclass(frozen=True)
class Redaction(Generic[T]):
    """A value without its secrets, and what went from it."""

    value: T = field(repr=False)
    """Of the type that came in, and the same object if nothing changed. Not in the repr: allowed secrets stay in it."""
    changes: tuple[Change, ...] = ()


def redact(value: T, secrets: Secrets = DEFAULT, *, tool: str | None = None) -> Redaction[T]:
    """The value without its secrets, and a change for each. `tool` selects what `secrets.allow` lets through.

    Raises ScanError if the value cannot be scanned or a secret cannot be taken out of it.
    """
    try:
        text = value if isinstance(value, str) else objects.write(value)
        stretches = secrets_in(text, secrets, tool)
        if not stretches:
            return Redaction(value)
        redaction = _redaction(text, stretches)
        if text is value:
            return redaction
        clean = objects.changed_alike(value, text, redaction.value)
        # A computed field or a custom constructor may bring a secret back.
        written = objects.write(clean)
        if written != redaction.value and secrets_in(written, secrets, tool):
            raise ScanError(f"A copy of the {type(value).__name__} still holds a secret. Return text or plain data.")
        return Redaction(clean, redaction.changes)
    except ScanError:
        raise
    except Exception as error:
        # The value's own methods run here, and their messages may quote it.
        failure = type(error).__name__
    raise ScanError(f"Scanning a {type(value).__name__} failed with {failure}.")


def redact_all(
    texts: Sequence[str], secrets: Secrets = DEFAULT, tools: Sequence[str] = ()
) -> dict[int, Redaction[str] | None]:
    """By index, the redaction of each text that holds a secret, or None where the scan failed.

    `tools` gives each text's tool, which selects what `secrets.allow` lets through.
    """
    if len(texts) < 2 or sum(map(len, texts)) < _BATCH:
        try:
            return {index: _redaction(texts[index], stretches) for index, stretches in _located(texts, secrets, tools)}
        except Exception:
            if len(texts) < 2:
                return {0: None}
    # The batch is too large, or one of its texts has failed, which must not cost the others their scan.
    half = len(texts) // 2
    later = redact_all(texts[half:], secrets, tools[half:])
    return redact_all(texts[:half], secrets, tools) | {half + index: later[index] for index in later}


def secrets_in(text: str, secrets: Secrets, tool: str | None = None) -> list[Stretch]:
    """Where the secrets of a text are, in order, outside the fields that the tool is allowed."""
    return dict(_located([text], secrets, [tool or ""])).get(0, [])


def _located(texts: Sequence[str], secrets: Secrets, tools: Sequence[str]) -> Iterator[tuple[int, list[Stretch]]]:
    for index, found in sorted(scan(texts, secrets).items()):
        stretches = locate(texts[index], everywhere(texts[index], found))
        for entry in dict(secrets.allow).get(tools[index], ()) if tools else ():
            stretches = [stretch for stretch in stretches if not is_allowed(stretch.path, entry)]
        if stretches:
            yield index, stretches


def _redaction(text: str, stretches: list[Stretch]) -> Redaction[Any]:
    changes = []
    for start, end, kind, hint, path, _ in stretches:
        secret = decoded(text[start:end])
        fingerprint = hashlib.blake2s(secret.encode(errors="replace"), key=_KEY, digest_size=6).hexdigest()
        changes.append(Change("$" + path, kind, hint + DOTS, MARKER, fingerprint, secret))
    return Redaction(edited(text, stretches), tuple(changes))


def suspects(texts: Sequence[str], secrets: Secrets = DEFAULT) -> set[int]:
    """The indexes of the texts that `redact` changes or refuses."""
    return set(redact_all(texts, secrets))


def lookalike(number: int) -> str:
    """A plainly fake secret that the scan finds in any context. Each number gives another."""
    return f"FAKExKEYx{number}xFAKE"


def prepare() -> None:
    """Make the scanner ready, so that the first result does not wait for it."""
    redact("a-word-that-is-long-enough-for-the-token-scanner")
