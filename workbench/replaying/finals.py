"""Final outputs as they may be shown."""

from collections.abc import Sequence

from workbench.captures.masked import Masked
from workbench.replaying.assess import Assessment
from workbench.rules.jsontext import encodable
from workbench.rules.leaks import secrets_of
from workbench.rules.reasons import FINALISED
from workbench.rules.redaction import DISGUISED, DOTS, MARKER, Piece, diff, redact_all
from workbench.rules.result import Turn


def shown_finals(
    turns: Sequence[Turn], assessments: Sequence[Assessment], masked: Masked
) -> tuple[list[str | None], list[int]]:
    """Each turn's masked final output, and the turns where it holds a secret that their own results do not show."""
    finals: list[str | None] = [None] * len(turns)
    unchecked: dict[int, str] = {}
    for index, (turn, assessment) in enumerate(zip(turns, assessments, strict=True)):
        if assessment.outcome not in FINALISED:
            continue
        result = turn[assessment.position]
        final = assessment.final
        text = result.diagnosis.text
        shown = masked.outputs[result.number]
        if final is None:
            redaction = masked.leaks.get(result.number)
            if shown == (redaction.value if redaction else text):
                finals[index] = _shown(shown, assessment, leaked=False) if assessment.fates else shown
            else:  # It echoes a secret from elsewhere.
                unchecked[index] = text
        elif final == shown or (assessment.faithful and shown == text):
            finals[index] = final
        else:
            unchecked[index] = encodable(final)
    texts = list(unchecked.values())
    strays = []
    scanned = redact_all(texts, masked.masker.secrets)
    recurring = masked.masker.recurring(texts)
    known = {place: masked.known_in(turns[index]) for place, index in enumerate(unchecked)}
    for place, (index, shown) in enumerate(zip(unchecked, masked.masker.finish(texts, scanned, known), strict=True)):
        leaked = _is_stray(turns[index], masked, secrets_of(scanned.get(place)), recurring.get(place, set()))
        finals[index] = _shown(shown, assessments[index], leaked)
        if leaked:
            strays.append(index)
    return finals, strays


def _is_stray(turn: Turn, masked: Masked, scanned: set[str], recurring: set[str]) -> bool:
    own = {secret for result in turn for secret in secrets_of(masked.leaks.get(result.number))}
    if not own:
        return bool(scanned or recurring)
    # The scan tells nothing here, since whatever a callback put in a secret's place would look like one.
    joined = "\0".join(own)
    return any(secret not in joined for secret in recurring - own)


def _shown(masked_final: str, assessment: Assessment, leaked: bool) -> str:
    """Where the candidate leaked, our own masking must not look like its work."""
    if _is_disguised(assessment):
        return DOTS
    if leaked or any(fate.left for fate in assessment.fates):
        return masked_final.replace(MARKER, DOTS)
    return masked_final


def _is_disguised(assessment: Assessment) -> bool:
    return any(fate.left == DISGUISED for fate in assessment.fates)


def pieces(turn: Turn, assessment: Assessment, masked: Masked) -> list[Piece]:
    """A finalised result beside its final output, masked."""
    result = turn[assessment.position]
    if _is_disguised(assessment):
        return [Piece("leaked", masked.outputs[result.number], DOTS)]
    text = result.diagnosis.text
    body = result.diagnosis.body
    final = text if assessment.final is None else assessment.final
    original = min(text, body, key=lambda form: abs(len(form) - len(final)))
    found = diff(original, final, masked.masker.secrets)
    # Once more, for secrets that only the call's arguments or another result give away.
    sides = [side for piece in found for side in (piece.before, piece.after)]
    sides = masked.masker.mask(sides, dict.fromkeys(range(len(sides)), masked.known_in(turn)))
    return [
        Piece(piece.kind, before, after) for piece, before, after in zip(found, sides[::2], sides[1::2], strict=True)
    ]
