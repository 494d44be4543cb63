"""Find secrets in tool results, remove them, and describe the change without showing them."""

from workbench.rules.redaction.changes import DOTS, Change, Redaction, lookalike, prepare, redact, redact_all, suspects
from workbench.rules.redaction.masking import DISGUISED, WITHHELD, mask, mask_known, survives, survivors
from workbench.rules.redaction.pieces import Piece, diff
from workbench.rules.redaction.secrets import Secrets
from workbench.rules.redaction.stretches import MARKER

__all__ = [
    "DISGUISED",
    "DOTS",
    "MARKER",
    "WITHHELD",
    "Change",
    "Piece",
    "Redaction",
    "Secrets",
    "diff",
    "lookalike",
    "mask",
    "mask_known",
    "prepare",
    "redact",
    "redact_all",
    "survives",
    "survivors",
    "suspects",
]
