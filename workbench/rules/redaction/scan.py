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
# A batch of this many texts stays in the processor's cache, and shares out Kingfisher's cost per call.
_BATCH, _LONG = 64, vendors.WINDOW // 4
# Wider than the gap that any of Kingfisher's rules lets pass between a name and its value.
_BETWEEN = b"\n" * 12


def _has_own_rules(secrets: Secrets) -> bool:
    return bool(secrets.patterns or secrets.fields or secrets.personal)


def _spans(text: str, secrets: Secrets) -> list[Span]:
    """What each rule finds in each reading of the text."""
    found = []
    for view in readings(text):
        data = utf8(view.text)
        spans = [*vendors.find(view.text, data), *context.find(view.text, data)]
        if _has_own_rules(secrets):
            spans += custom.find(view.text, secrets)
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
    for first in range(0, len(texts), _BATCH):
        batch = texts[first : first + _BATCH]
        try:
            found.update(first + index for index in _suspects(batch, secrets))
        except ScanError:
            found.update(range(first, first + len(batch)))
    return found


def _suspects(texts: Sequence[str], secrets: Secrets) -> Iterator[int]:
    owners, views = [], []
    for index, text in enumerate(texts):
        if len(text) > _LONG:
            yield from [index] if _spans(text, secrets) else []
        elif is_plain(text):
            owners.append(index)
            views.append(text)
        else:
            for view in readings(text):
                owners.append(index)
                views.append(view.text)
    encoded = list(map(utf8, views))
    data = _BETWEEN.join(encoded)
    ends = list(accumulate(len(one) + len(_BETWEEN) for one in encoded))
    matched = {
        owners[at]
        for start, end, _ in vendors.matches(data)
        for at in range(bisect_right(ends, start), bisect_right(ends, end - 1) + 1)
    }
    # Many a match is the Base64 of a cursor, which takes a closer look to clear.
    yield from (index for index in matched if _spans(texts[index], secrets))
    for at in {bisect_right(ends, start) for start, _, _ in context.leads(data)}:
        if any(context.find(views[at], encoded[at])):
            yield owners[at]
    if _has_own_rules(secrets):
        yield from (owner for owner, view in zip(owners, views, strict=True) if any(custom.find(view, secrets)))
