"""Text that is safe to show, and what is left of a secret in what a callback delivered."""

import base64
from collections.abc import Iterable, Sequence
from itertools import chain

from workbench.errors import ScanError
from workbench.rules.redaction.changes import DOTS, Change, redact
from workbench.rules.redaction.remnants import PIECE, fragments, is_common, pieces_of, present, remnants, spelling
from workbench.rules.redaction.secrets import DEFAULT, Secrets
from workbench.rules.redaction.stretches import edited
from workbench.rules.redaction.structure import locate

DISGUISED = "whole, in another case or in Base64"
WITHHELD = "[not shown: the text could not be scanned for secrets]"


def mask(text: str, secrets: Secrets = DEFAULT, known: Iterable[str] = ()) -> str:
    """The text without its secrets, and without any piece of the `known` ones. Never raises."""
    try:
        return mask_known(redact(text, secrets).value, known)
    except ScanError:
        return WITHHELD


def mask_known(text: str, known: Iterable[str]) -> str:
    """A text that is redacted already, without any piece of the `known` secrets either. Never raises."""
    try:
        stretches = remnants(text, fragments([known] if isinstance(known, str) else known))
        return edited(text, locate(text, stretches)) if stretches else text
    except Exception:
        return WITHHELD


def survives(change: Change, delivered: str, *, original: str = "") -> str:
    """How much of the secret the text holds, such as "whole" or "last 14 of 32 characters"; "" if it is gone.

    A public prefix does not count, nor does a piece that `original` also holds outside the secret.
    """
    return survivors([change], delivered, original=original)[0]


def survivors(changes: Sequence[Change], delivered: str, *, original: str = "") -> list[str]:
    """What `survives` says of each change. The texts are read once for all of them."""
    try:
        secrets = [spelling(change.secret) for change in changes]
        disguised = present(delivered.lower(), chain.from_iterable(map(_disguises, secrets)))
        left = present(delivered, fragments(secrets).union(secrets))
        if left:
            # What redaction leaves in the original too, such as an amount that equals a PIN, counts only where named.
            rare = [spelling(change.secret) for change in changes if not is_common(change.secret, change.kind)]
            by_chance = present(mask(edited(original, remnants(original, rare))), left)
            if by_chance:
                left -= by_chance - {change.secret for change in redact(delivered).changes}
    except ScanError:
        return ["perhaps whole: the text could not be scanned"] * len(changes)
    return [_fate(change, left, disguised) for change in changes]


def _disguises(secret: str) -> set[str]:
    """In lower case, the secret and its three spellings inside longer Base64, if they are too long for chance."""
    encoded = [base64.b64encode(secret.encode(errors="replace")[skip:]).decode()[:-4] for skip in range(3)]
    return {form.lower() for form in (secret, *encoded) if len(form) >= 8 and not is_common(secret, "password")}


def _fate(change: Change, left: set[str], disguised: set[str]) -> str:
    secret = spelling(change.secret)
    if secret in left:
        return "whole"
    if disguised & _disguises(secret):
        return DISGUISED
    private = secret.removeprefix(change.before.removesuffix(DOTS))
    kept = "".join("x" if piece in left else " " for piece in pieces_of(private))
    longest = max(kept.split(), key=len, default="")
    if not longest:
        return ""
    amount = f"{len(longest) + PIECE - 1} of {len(secret)} characters"
    if kept.endswith(longest):
        return f"last {amount}"
    return f"first {amount}" if kept.startswith(longest) and private == secret else amount
