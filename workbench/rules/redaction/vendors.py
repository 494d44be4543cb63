"""Tokens that their shape gives away, by Kingfisher's rules and those in shapes.yml."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.errors import ScanError
from workbench.rules.redaction.escapes import positions
from workbench.rules.redaction.spans import Span
from workbench.rules.redaction.values import Proof, is_cased, is_random, proves

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

BASE64 = "base64"
# Kingfisher's time grows faster than its input where it finds much, so it sees a long text through windows.
WINDOW, _OVERLAP = 32_768, 4_096
# Its rules want white space or a quote after a token, it panics on some non-ASCII text, and NUL bytes would make it
# read the text as UTF-16. So all else becomes a space.
_BLANK = bytes(byte if re.match(rb"""[\w\n"'!$%*+./:=@|~-]""", bytes([byte])) else 32 for byte in range(256))
_FULL_STOP = re.compile(rb"\.(?![\w-])")
# Public identifiers, and forms whose secret part forms.py finds more exactly.
_SKIPPED = re.compile(
    r"(?:client|access|api)-id|public-key|-pub-|posthog-project|curl-|credential-uri|\.private-key|connection-string"
    r"|gcp-service|kubernetes|nuget|credentials$|slack-webhook"
)
_TOKEN_REST = re.compile(r"(?:[\w-]++|[.~](?=[\w-]))*+", re.ASCII)
_BASE64_REST = re.compile(r"(?:[\w+/-]++|[.~](?=[\w-]))*+=*", re.ASCII)
_WRAPPED_REST = re.compile(r"(?:[\w+/-]++|(?<=[\w+/-]{60})\r?\n(?=[\w+/-]++=*(?![^\s\"'\\])))*+=*", re.ASCII)
_BLOB = re.compile(r"[A-Za-z0-9+/]{80}")
_loading = threading.Lock()


@cache
def _load() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    # Without a policy the scanner honours no inline "ignore" comment. Base64 is decoded by our own scan.
    return Scanner(Rules([Path(__file__).with_name("shapes.yml")]), base64=False)


def matches(data: bytes) -> list[tuple[int, int, str]]:
    """The byte span and rule of each match in one window."""
    try:
        with _loading:
            scanner = _load()
        findings = scanner.scan(_FULL_STOP.sub(b" ", data.translate(_BLANK)))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A Rust panic is no Exception, and its message may quote the text.
        raise ScanError(f"The token scanner failed with {type(error).__name__}.") from None
    return [
        (finding.location["start_offset"], finding.location["end_offset"], finding.rule_id)
        for finding in findings
        if finding.visible and not _SKIPPED.search(finding.rule_id)
    ]


@cache
def _pattern_words(rule: str) -> frozenset[str]:
    return frozenset(
        re.findall(r"[A-Za-z0-9]+", re.sub(r"\\.|\[.*?\]|\{.*?\}", " ", _load().rules.detail(rule)["pattern"]))
    )


def _hint(token: str, rule: str) -> str:
    """The leading words of the token that the rule itself spells out, and that are therefore public."""
    hint = ""
    for word in re.finditer(r"([A-Za-z0-9]*)[^A-Za-z0-9]", token[:24]):
        if word[1] not in _pattern_words(rule):
            break
        hint += word[0]
    return hint


def find(text: str, data: bytes) -> Iterator[Span]:
    """Vendor tokens, and stretches of kind BASE64 that have yet to be looked into. `data` is the text in UTF-8."""
    found = [
        (at + start, at + end, rule)
        for at in range(0, max(len(data) - _OVERLAP, 1), WINDOW - _OVERLAP)
        for start, end, rule in matches(data[at : at + WINDOW])
    ]
    if not found:
        return
    # A rule that spans blanks may stop inside a character.
    found = [row for row in found if data[row[0]] < 128 and data[row[1] - 1] < 128]
    position = positions(data, (offset for row in found for offset in row[:2]))
    done = {True: 0, False: 0}
    # Where two rules match, Kingfisher's is the more exact about the vendor.
    for first, last, rule in sorted(found, key=lambda row: (row[0], row[2].startswith("workbench."), row[2])):
        start, end = position[first], position[last]
        kind = re.sub(r"^\w+\.(?:secrets/)?|\.\d$", "", rule).replace("-", "_")
        if end <= done[kind == BASE64]:
            continue
        rest = (
            _WRAPPED_REST
            if kind == BASE64
            else _BASE64_REST
            if re.search("whsec|fm[12]|glc_|JQQJ|Atz", text[start:end])
            else _TOKEN_REST
        )
        end = done[kind == BASE64] = more.end() if (more := rest.match(text, end)) else end
        token = text[start:end]
        if kind == BASE64:
            yield Span(start, end, kind)
        elif _is_token(token, rule) and not (token.isalnum() and _in_blob(text, start, end)):
            yield Span(start, end, kind, _hint(token, rule))


def _is_token(token: str, rule: str) -> bool:
    """Whether a match is more than a placeholder or a long name that starts like a token."""
    if not rule.startswith("workbench."):
        return not re.search(r"(?i)x{12}|0{24}", token)
    if rule.endswith("labelled-key") and not is_cased(token):
        return False
    return proves(token, "token", Proof.MIXED) and (is_random(token) or bool(re.search(r"[A-Za-z0-9]{16}", token)))


def _in_blob(text: str, start: int, end: int) -> bool:
    """Whether the match is a chance part of long Base64, such as an image."""
    return bool(_BLOB.match(text, end) or (start >= 80 and _BLOB.match(text, start - 80)))
