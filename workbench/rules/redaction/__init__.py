"""Find secrets in tool results, remove them, and describe the change without showing them."""

from workbench.rules.redaction.changes import Change, Redaction, fingerprint, redact
from workbench.rules.redaction.compare import Piece, diff
from workbench.rules.redaction.display import mask, survives
from workbench.rules.redaction.scan import suspects
from workbench.rules.redaction.settings import Secrets
from workbench.rules.redaction.spans import MARKER

__all__ = [
    "MARKER",
    "Change",
    "Piece",
    "Redaction",
    "Secrets",
    "diff",
    "fingerprint",
    "mask",
    "redact",
    "survives",
    "suspects",
]
