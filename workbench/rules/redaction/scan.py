"""All rules together, over many texts at once.

Native code searches the joined texts for tokens and cues. Python sees only the places that it finds.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from ahocorasick_rs import BytesAhoCorasick, Implementation

from workbench.rules.redaction.custom import own_secrets, pattern_matches
from workbench.rules.redaction.escapes import Reading, lacks_escapes, readings
from workbench.rules.redaction.forms import FORMS, formed
from workbench.rules.redaction.named import NAME_CUES, Name, name_at, named_values
from workbench.rules.redaction.prefixed import from_base64, long_runs
from workbench.rules.redaction.secrets import Secrets
from workbench.rules.redaction.stretches import Stretch, in_marker
from workbench.rules.redaction.vendors import blanked, vendor_tokens

# No pattern reads past the NUL, and the gap is wider than Kingfisher's rules let pass between a name and its value.
_BETWEEN = "\n\0" + "\n" * 8
# Rules look this far back, so the first text has a margin.
_MARGIN = _BETWEEN * 40
_CUES = list({*NAME_CUES, *FORMS})
_AUTOMATON = BytesAhoCorasick(map(str.encode, _CUES), implementation=Implementation.DFA)


def scan(texts: Sequence[str], secrets: Secrets) -> dict[int, list[Stretch]]:
    """By index, the secrets of the texts that hold any. Where several start together, the best kind comes first."""
    # A text with escapes gives way to its readings.
    parts = list(texts)
    escaped = {}
    for index, text in enumerate(texts):
        if not lacks_escapes(text):
            parts[index] = ""
            for reading in readings(Reading(text)):
                escaped[len(parts)] = index, reading
                parts.append(reading.text)
    starts = list(accumulate((len(part) + len(_BETWEEN) for part in parts), initial=len(_MARGIN)))
    stretches = _scan_joined(_MARGIN + _BETWEEN.join([*parts, ""]), secrets)
    found = defaultdict(list)
    for stretch in [*stretches, *pattern_matches(parts, starts, secrets)]:
        part = bisect_right(starts, stretch.start) - 1
        index, reading = escaped.get(part) or (part, Reading(parts[part]))
        start = stretch.start - starts[part]
        end = min(stretch.end - starts[part], len(reading.text))
        if start < end and not in_marker(reading.text, start, end):
            start, end = reading.origin(start, end)
            found[index].append(stretch._replace(start=start, end=end))
    return found


def _scan_joined(text: str, secrets: Secrets) -> list[Stretch]:
    raw = text.encode(errors="replace")
    data = blanked(raw)
    found = list(vendor_tokens(text, data))
    names: dict[int, Name] = {}
    done: dict[str, int] = {}
    end = counted = 0
    for index, _, offset in _AUTOMATON.find_matches_as_indexes(raw.lower(), overlapping=True):
        # The offset counts bytes, and the text is read by characters.
        end += len(raw[counted:offset].decode())
        cue = _CUES[index]
        counted = offset
        if cue in FORMS:
            found += formed(text, cue, end - len(cue), done)
        rest = cue in NAME_CUES and NAME_CUES[cue].match(text, end - 1)
        if rest and (name := name_at(text, end - len(cue), rest.end())):
            # Several cues may stand in one name.
            names[name.end] = name
    tokens, encoded = long_runs(text, data)
    found += [*named_values(text, names.values()), *own_secrets(text, secrets), *tokens]
    if encoded:
        hidden = [from_base64(text[run.start : run.end]) for run in encoded]
        found += [encoded[index] for index in scan(hidden, secrets)]
    return found
