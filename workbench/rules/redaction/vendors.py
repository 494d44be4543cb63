"""Tokens that their shape gives away, by Kingfisher's rules and those in shapes.yml."""

import re
import string
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.errors import ScanError
from workbench.rules.redaction.escapes import positions
from workbench.rules.redaction.names import is_identifier
from workbench.rules.redaction.spans import Span
from workbench.rules.redaction.values import Proof, is_dense, is_random, proves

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
_HOLDS_BASE64 = re.compile(r"whsec_|AQE|A{21}|fm[12]|glc_|sntrys_|JQQJ|Atz")
_BASE64_LETTERS = string.ascii_letters + string.digits + "+/-_"
_PREFIX = re.compile(r"^(?:(?![a-f\d]{8}-)(?:[a-z][a-z0-9]{1,11}|[a-z](?=\.)|[A-Z]{3,8}|[A-Z][a-z]{2,11})[_.-]){1,3}")
_PUBLIC = re.compile(
    r"(?:pk|pub|public|cs(?=_[lt])|phc|sha\d*|hash|blob|git|rev|tx|cur|cursor|page|next|chatcmpl)[_.-]"
)
# After such a prefix even hexadecimal is no id.
_SECRET_PREFIX = re.compile(r"(?i)(?:key|token|secret|access|^live)[_-](?:(?:prod|live|test|dev|sand)[a-z]*[_-])?$")
# The name before a token, past any markup.
_NAMED = re.compile(r"(?<![\w-])([\w-]++)(?:[^\w\n]|\b(?:[Vv]alue|t[dh]|string|[bS])\b){1,32}\Z", re.ASCII)
_JOINED = re.compile(r"[\w/+.-]", re.ASCII)
# No token is shorter than a run, and the vendor's name that a rule wants before one lies within the lead.
_RUN, _LEAD = 16, 63
_OWN, _LONGEST = "workbench.", 256
_loading = threading.Lock()


@cache
def _load() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    # Without a policy the scanner honours no inline "ignore" comment. Base64 is decoded by our own scan.
    return Scanner(Rules([Path(__file__).with_name("shapes.yml")]), base64=False)


def _scan(data: bytes) -> list[tuple[int, int, str]]:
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


def matches(data: bytes) -> list[tuple[int, int, str]]:
    """The byte span and rule of each match. Only the surroundings of long runs without blanks are searched."""
    # Searching all of one short text is quicker than cutting it.
    if len(data) <= _OVERLAP and not _scan(data):
        return []
    import numpy as np

    codes = np.frombuffer(data, np.int8)
    starts = (codes > ord(" ")) & (codes != ord('"'))
    # Each step widens what an entry speaks for. The steps add up to _RUN - 1, and below to _RUN + _LEAD.
    for step in 1, 2, 4, 8:
        starts = starts[step:] & starts[:-step]
    near = np.concatenate([np.zeros(_RUN, bool), starts, np.zeros(_RUN - 1 + _LEAD, bool)])
    for step in 1, 2, 4, 8, 16, 32, 16:
        near = near[step:] | near[:-step]
    excerpts = codes[near[: len(data)]].tobytes()
    found = [
        (at + start, at + end, rule)
        for at in range(0, max(len(excerpts) - _OVERLAP, 1), WINDOW - _OVERLAP)
        for start, end, rule in _scan(excerpts[at : at + WINDOW])
    ]
    if not found:
        return []
    origin = np.flatnonzero(near)
    return [(origin.item(start), origin.item(end - 1) + 1, rule) for start, end, rule in found]


@cache
def _pattern_words(rule: str) -> frozenset[str]:
    literals = re.sub(r"\\.|\[.*?\]|\{.*?\}", " ", _load().rules.detail(rule)["pattern"])
    return frozenset(re.findall(r"[A-Za-z0-9]+", literals))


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
    if not (found := matches(data)):
        return
    # A rule that spans blanks may stop inside a character.
    found = [row for row in found if data[row[0]] < 128 and data[row[1] - 1] < 128]
    position = positions(data, (offset for row in found for offset in row[:2]))
    done = 0
    # Where two rules match, Kingfisher's is the more exact about the vendor, and one for any vendor the least.
    found.sort(key=lambda row: (row[0], row[2].startswith(_OWN), bool(re.search("likely|labelled", row[2])), row[2]))
    found = [(position[start], position[end], rule) for start, end, rule in found]
    yield from _base64(text, [(start, end) for start, end, rule in found if rule == _OWN + BASE64])
    for start, end, rule in found:
        if end <= done or rule == _OWN + BASE64:
            continue
        rest = _BASE64_REST if _HOLDS_BASE64.search(text, start, end) else _TOKEN_REST
        end = _end(rest, text, end, end + _LONGEST)
        if _is_token(text, start, end, rule):
            done = end = _end(rest, text, end, len(text))
            kind = re.sub(r"^\w+\.(?:secrets/)?|\.\d$", "", rule).replace("-", "_")
            yield Span(start, end, kind, _hint(text[start:end], rule))


def _end(pattern: re.Pattern[str], text: str, at: int, limit: int) -> int:
    return match.end() if (match := pattern.match(text, at, limit)) else at


def _base64(text: str, found: list[tuple[int, int]]) -> Iterator[Span]:
    """The run around each match, in step with the match's groups of four, which may not be those of the run."""
    done = [0] * 4
    for start, end in found:
        if start >= (floor := done[start % 4]):
            before = text[floor:start]
            ahead = len(before) - len(before.rstrip(_BASE64_LETTERS))
            done[start % 4] = _end(_WRAPPED_REST, text, end, len(text))
            yield Span(start - ahead // 4 * 4, done[start % 4], BASE64)


def _is_token(text: str, start: int, end: int, rule: str) -> bool:
    """Whether a match is more than a placeholder, an id, a long name or a chance part of an image's Base64."""
    token = text[start:end]
    if token.isalnum() and (_BLOB.match(text, end) or (start >= 80 and _BLOB.match(text, start - 80))):
        return False
    if not rule.startswith(_OWN):
        return not re.search(r"(?i)x{12}|0{24}", token)
    if rule.startswith(_OWN + "likely"):
        name = _NAMED.search(text, max(0, start - 64), start)
        # After a slash or the like it is part of a path.
        joined = start and _JOINED.match(text, start - 1)
        return not (joined or (name and is_identifier(name[1]))) and _is_likely(token, rule)
    return proves(token, "token", Proof.ANY) and (is_random(token) or bool(re.search(r"[A-Za-z0-9]{16}", token)))


def _is_likely(token: str, rule: str) -> bool:
    """Whether the part after an unknown vendor's prefix is longer and more random than that of an id."""
    prefix = token.removesuffix(body := _PREFIX.sub("", token))
    if not prefix or _PUBLIC.match(token) or is_identifier(prefix):
        return False
    if rule.endswith("hex-token") or (_SECRET_PREFIX.search(prefix) and len(body) >= 24):
        return proves(body, "token", Proof.RANDOM)
    long_enough = len(body) >= 20 if rule.endswith("key") else len(body) >= 32 and is_dense(body)
    return long_enough and proves(body, "token", Proof.CASED)
