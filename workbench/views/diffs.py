"""A result beside what the caller gets, with each secret and each destroyed piece of text marked."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from markupsafe import Markup

from workbench import markup
from workbench.insights.quotes import left_out
from workbench.replaying.trial import Trial
from workbench.rules.redaction import Piece

MAX_COMPARED = 100_000
MAX_SECRETS = 100
"""Past this many characters or secrets, a result is not compared word by word. Its secrets are listed instead."""
_SEARCHED, _SEARCHED_LENGTH = 200, 5_000
"""How many rewritten results are searched for destroyed text, and up to what length."""


def diff_of(trial: Trial, decision: int) -> Markup:
    """For a finalised row of `decisions`. It is empty if the result held no secret and lost no text."""
    tables = trial.tables
    row = tables.decisions.iloc[decision]
    secrets = tables.redactions[tables.redactions.decision == decision]
    pieces = []
    if len(tables.results.output[row.result]) + len(row.final_output) <= MAX_COMPARED and len(secrets) <= MAX_SECRETS:
        pieces = trial.pieces(decision)
    marks = _marks(pieces)
    if secrets.empty and not marks:
        return Markup()
    return markup.render("diff.html", pieces=pieces, secrets=secrets, marks=marks)


def missed(trial: Trial, decision: Any) -> list[tuple[str, Any]]:
    """For a finalised row of `decisions`, the values that the model mentioned and the final output leaves out."""
    result = trial.masked.value(trial.capture.numbers[decision.result])
    return left_out(result, decision.model_reply or "", decision.final_output)


def _marks(pieces: list[Piece]) -> set[str]:
    """A final output that keeps less than it loses was written anew, as a reply is, and has destroyed nothing."""
    lengths = Counter[str]()
    for piece in pieces:
        lengths[piece.kind] += len(piece.before)
    marks = set(lengths) - {"same", "changed"}
    if lengths["same"] <= lengths["destroyed"]:
        marks.discard("destroyed")
    return marks


def _found(trial: Trial, rows: Any) -> Iterator[tuple[Any, Markup]]:
    for row in rows.itertuples():
        is_short = len(trial.tables.results.output[row.result]) <= _SEARCHED_LENGTH
        if (row.secret or is_short) and (html := diff_of(trial, row.Index)):
            yield row, html


def diffs(trial: Trial, candidate: str | None, limit: int) -> Markup:
    """For each candidate, decisions with secrets and then those in which it overwrote something, reached ones first."""
    tables = trial.tables
    examples = {}
    for name in [candidate] if candidate else tables.names:
        rows = tables.of(name)
        rows = rows.assign(secret=rows.index.isin(tables.redactions.decision))
        edited = rows.final_hash.notna() & (rows.final_hash != rows.result_hash) & (rows.findings == "")
        rows = rows[rows.secret | edited].sort_values(["secret", "reached"], ascending=False)
        examples[name] = list(islice(_found(trial, rows.head(limit + _SEARCHED)), limit)), rows
    return markup.render("diffs.html", examples=examples)
