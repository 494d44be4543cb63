"""Secrets that a fixed form gives away: URLs, headers, command lines, private keys. See data/forms.toml."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.rules.redaction.patterns import regex, table
from workbench.rules.redaction.proof import Claim, proves, secret_at
from workbench.rules.redaction.stretches import Stretch

FORMS = defaultdict(list)
"""The forms that each cue calls for."""
for _form in table("forms"):
    for _cue in _form.cues:
        FORMS[_cue].append(_form)


def formed(text: str, cue: str, at: int, done: dict[str, int]) -> Iterator[Stretch]:
    """The secrets in the forms that stand at a cue. `done` keeps how far each form has been read."""
    for form in FORMS[cue]:
        floor = done.get(form.pattern, 0)
        if form.behind:
            match = form.regex.search(text, max(floor, at - form.behind), at + 160)
        else:
            match = at >= floor and form.regex.match(text, at)
        if not match:
            continue
        claim = Claim(form.kind, form.proof)
        done[form.pattern] = match.end()
        if not form.regex.groups:
            for secret in secret_at(text, match.end(), claim, len(text)):
                done[form.pattern] = secret.end
                yield secret
        elif form.each:
            for each in regex(form.each).finditer(text, *match.span(1)):
                yield from secret_at(text, each.end(), claim, match.end(1))
        elif proves(match[1], claim):
            yield Stretch(match.start(1), match.end(1), form.kind)
