"""Find secrets in tool results, remove them, and describe the change without showing them."""

from workbench.rules.redaction.changes import DOTS, Change, Redaction, redact
from workbench.rules.redaction.compare import Piece, diff
from workbench.rules.redaction.display import mask, survives
from workbench.rules.redaction.scan import suspects
from workbench.rules.redaction.settings import Secrets
from workbench.rules.redaction.spans import MARKER

__all__ = [
    "DOTS",
    "MARKER",
    "Change",
    "Piece",
    "Redaction",
    "Secrets",
    "diff",
    "mask",
    "redact",
    "survives",
    "suspects",
]
