"""Tokens that their shape gives away, by Kingfisher's rules and those in data/shapes.toml."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from workbench.errors import ScanError
from workbench.rules.redaction.patterns import PATTERNS
from workbench.rules.redaction.prefixed import is_likely, name_before
from workbench.rules.redaction.proof import is_random
from workbench.rules.redaction.stretches import Stretch

# Kingfisher's time grows faster than its input where it finds much, so it sees a long text through windows.
WINDOW = 30_000
_OVERLAP = 4_000
# Its rules want white space or a quote after a token, it panics on some non-ASCII text, and NUL bytes would make it
# read the text as UTF-16. So all else becomes a space.
_BLANK = re.sub(rb"""[^\w\n"'!$%*+./:=@|~-]""", b" ", bytes(range(256)))
_LATER_BYTES = bytes(range(0x80, 0xC0))
_FULL_STOP = re.compile(rb"\.(?![\w-])(?<=\S{16})")
_LONG_WORD = re.compile(rb"\S{16}")
_loading = threading.Lock()


@cache
def _load() -> Any:
    from kingfisher_sdk import Rules, Scanner

    # Without a policy the scanner honours no inline "ignore" comment. Base64 is decoded by our own scan.
    return Scanner(Rules([Path(__file__).parent / "data" / "shapes.toml"]), base64=False)


class _Rule(NamedTuple):
    is_ours: bool
    """Of two rules that name a vendor, Kingfisher's is the more exact, and sorts first."""
    name: str
    marks: str
    """A pattern for what in a token is this vendor's alone."""
    hint: str
    """A pattern for the leading words of a token that the rule spells out."""


@cache
def _rule(rule: str) -> _Rule | None:
    """What a rule's matches are, or None if the rule is skipped."""
    detail = _load().rules.detail(rule)
    # A rule that needs a second match would find it in the next text of a batch.
    needs_another = any(not other["optional"] for other in detail["depends_on_rule"])
    if needs_another or not detail["visible"] or PATTERNS.skipped_rule.search(rule):
        return None
    words = re.findall(r"[A-Za-z0-9]+", re.sub(r"\\.|\[.*?\]|\{.*?\}", " ", detail["pattern"]))
    marks = [word if len(word) > 3 else f"^{word}" for word in words if not PATTERNS.shared_word.fullmatch(word)]
    is_ours = rule.startswith("custom.")
    if is_ours:
        marks = [] if rule == "custom.token" else ["^"]
    name = re.sub(r"^\w+\.(?:secrets/)?|\.\d$", "", rule).replace("-", "_")
    return _Rule(is_ours, name, "|".join(marks) or "(?!)", rf"(?:(?:{'|'.join(words)})[\W_](?=.{{9}}))+")


def blanked(raw: bytes) -> bytes:
    """UTF-8 as Kingfisher may see it, with one byte for each character."""
    return _FULL_STOP.sub(b" ", raw.translate(_BLANK, _LATER_BYTES))


def _findings(data: bytes) -> Any:
    try:
        with _loading:
            scanner = _load()
        return scanner.scan(data)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A Rust panic is no Exception, and its message may quote the text.
        raise ScanError(f"The token scanner failed with {type(error).__name__}.") from None


def vendor_tokens(text: str, data: bytes) -> Iterator[Stretch]:
    """The tokens in a text, in order. `data` is the text, blanked."""
    if not _LONG_WORD.search(data):
        return
    found = []
    for at in range(0, len(data), WINDOW):
        for finding in _findings(data[at : at + WINDOW + _OVERLAP]):
            start = at + finding.location["start_offset"]
            end = at + finding.location["end_offset"]
            if rule := _rule(finding.rule_id):
                found.append((start, not re.search(rule.marks, text[start:end]), rule, end))
    done = 0
    for start, unnamed, rule, end in sorted(found):
        if end <= done or PATTERNS.attachment.fullmatch(text, start - 64, start):
            continue
        rest = PATTERNS.base64_rest if PATTERNS.holds_base64.search(text, start, end) else PATTERNS.token_rest
        end = rest.match(text, end).end()
        token = text[start:end][:256]
        hint = re.match(rule.hint, token[:33])
        if rule.name == "token":
            is_token = is_likely(text, start, end)
        elif unnamed and not hint and PATTERNS.identifier.fullmatch(name_before(text, start)):
            is_token = False  # Only the vendor's name stands before it, as in `datadog_trace_id`.
        else:
            is_drawn = PATTERNS.long_word.search(token) or is_random(token)
            is_token = is_drawn and not PATTERNS.placeholder_token.search(token)
        if is_token:
            done = end
            yield Stretch(start, end, "token" if unnamed else rule.name, hint[0] if hint else "")
