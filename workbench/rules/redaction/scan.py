"""All rules together: the edits that make a text safe, and a quick test of many texts at once."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from workbench.errors import ScanError
from workbench.rules.redaction import context, custom, vendors
from workbench.rules.redaction.escapes import View, is_plain, readings, splice, utf8
from workbench.rules.redaction.forms import from_base64
from workbench.rules.redaction.settings import DEFAULT, Secrets
from workbench.rules.redaction.spans import Span, merge
from workbench.rules.redaction.structure import Edit, is_allowed, place
from workbench.rules.redaction.traces import repeats

_MAX_PASSES = 8
# A batch of about this many characters stays in the processor's cache, and shares out the cost per call.
_BATCH = 100_000
# Wider than the gap that any of Kingfisher's rules lets pass between a name and its value.
_BETWEEN = "\n" * 12


def _spans(text: str, secrets: Secrets) -> list[Span]:
    """What each rule finds in each reading of the text."""
    found = []
    for view in readings(text):
        data = utf8(view.text)
        spans = [*vendors.find(view.text, data), *context.find(view.text, data), *custom.find(view.text, secrets)]
        for start, end, kind, hint in spans:
            if start < end and (kind != vendors.BASE64 or _spans(from_base64(view.text[start:end]), secrets)):
                found.append(Span(*view.origin(start, end), kind, hint))
    # A label that only says how a secret was encoded yields to one that says what it is.
    return sorted(found, key=lambda span: span.kind == vendors.BASE64)


def apply(text: str, edits: Sequence[Edit]) -> View:
    return splice(text, ((span.start, span.end, new) for span, _, new in edits))


def scan(text: str, secrets: Secrets, allowed: Sequence[str] = ()) -> list[Edit]:
    """The edits, in order, after which the text holds no secret outside the allowed fields."""
    found = _spans(text, secrets)
    spans: list[Span] = []
    edits: list[Edit] = []
    # Removing one secret can change how its neighbours read. Going on until nothing is new makes redaction idempotent.
    for _ in range(_MAX_PASSES):
        if not found:
            return edits
        spans = merge([*spans, *found])
        spans = merge([*spans, *repeats(text, [*spans, *found])])
        before, edits = edits, [edit for edit in place(text, spans) if not is_allowed(edit.path, allowed)]
        if edits == before:
            return edits
        after = apply(text, edits)
        found = [Span(*after.origin(start, end), kind, hint) for start, end, kind, hint in _spans(after.text, secrets)]
    raise ScanError("Each removal uncovered another secret. Check for a pattern that matches part of the marker.")


def suspects(texts: Sequence[str], secrets: Secrets = DEFAULT) -> set[int]:
    """The indexes of the texts that `redact` may change or refuse. It leaves all others as they are."""
    found: set[int] = set()
    step = 1 + _BATCH * len(texts) // (1 + sum(map(len, texts)) + len(_BETWEEN) * len(texts))
    for first in range(0, len(texts), step):
        batch = texts[first : first + step]
        try:
            found.update(first + index for index in _suspects(batch, secrets))
        except ScanError:
            found.update(range(first, first + len(batch)))
    return found


def _suspects(texts: Sequence[str], secrets: Secrets) -> Iterator[int]:
    owners: Sequence[int] = range(len(texts))
    views = texts
    if not is_plain(joined := _BETWEEN.join(texts)):
        several = [[text] if is_plain(text) else [view.text for view in readings(text)] for text in texts]
        owners = [index for index, one in enumerate(several) for _ in one]
        joined = _BETWEEN.join(views := [view for one in several for view in one])
    data = utf8(joined)
    matches, leads = vendors.matches(data), [start for start, _, _ in context.leads(data)]
    if matches or leads:
        ends = list(accumulate(len(utf8(view)) + len(_BETWEEN) for view in views))
        touched = (range(bisect_right(ends, start), bisect_right(ends, end - 1) + 1) for start, end, _ in matches)
        matched = {owners[at] for places in touched for at in places}
        # Many a match is the Base64 of a cursor, which takes a closer look to clear.
        yield from (index for index in matched if _spans(texts[index], secrets))
        for at in {bisect_right(ends, start) for start in leads}:
            if any(context.find(views[at], utf8(views[at]))):
                yield owners[at]
    if secrets.patterns or secrets.fields or secrets.personal:
        yield from (owner for owner, view in zip(owners, views, strict=True) if any(custom.find(view, secrets)))
