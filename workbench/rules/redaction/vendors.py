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
from workbench.rules.redaction.names import is_identifier, is_object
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
_HOLDS_BASE64 = re.compile(r"whsec_|AQE|A{21}|fm[12]|glc_|sntrys_|JQQJ|Atz|\bM(?:I[IG]|Hc|C4)")
_BASE64_LETTERS = string.ascii_letters + string.digits + "+/-_"
_PREFIX = re.compile(r"(?:(?![a-f\d]{8}-)(?:[A-Z]?[a-z][a-z\d]{0,11}|[A-Z]{2,8}\d?)[_.-]){1,3}")
_PUBLIC = re.compile(
    r"(?i)(?:pk|pub|public|cs(?=_[lt])|tok(?=_\w{24}$)|phc|sha\d*|git|rev|tx|cur|page|next|chatcmpl|wamid)[_.-]"
)
# After such a prefix even hexadecimal is no id. Initials that end in `k` or `at` stand for a key or an access token.
_INITIALS = r"(?<![a-z])(?!(?:ch|bl?|ln|[tw]r|w|st|o)k)(?:(?:[a-z]?|[^aeiou_.-]{2,4})(?:s?k|[op]at)|at)"
_STAGE = r"(?:(?:prod|live|test|dev|sand)[a-z]*[_-])?"
_SECRET_PREFIX = re.compile(rf"(?i)(?:key|to?ke?n|secret|access|pw|live|{_INITIALS})[_-]{_STAGE}$")
_LIKELY_PREFIX = re.compile(r"(?i)(?<![a-z])(?:sk|pat|key|sec|secret|ap[ip]|prod(?:uction)?|server)[_-]")
# The name before a token, past any markup.
_NAMED = re.compile(r"(?<![\w-])([\w-]++)(?:[^\w\n]|\b(?:[Vv]alue|t[dh]|string|CDATA|[bS])\b){1,32}\Z", re.ASCII)
# No token is shorter than a run, and the vendor's name that a rule wants before one lies within the lead.
_RUN, _LEAD = 16, 63
_SOLID = bytes(ord(" ") < byte < 128 and byte != ord('"') for byte in range(256))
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
    kept = [finding for finding in findings if finding.visible and not _SKIPPED.search(finding.rule_id)]
    return [(finding.location["start_offset"], finding.location["end_offset"], finding.rule_id) for finding in kept]


def _few_excerpts(data: bytes) -> bytes:
    """What `matches` cuts out of a text, found run by run, which is quicker for one short text."""
    solid, excerpts, end = data.translate(_SOLID) + b"\0", b"", 0
    while (start := solid.find(b"\1" * _RUN, end)) >= 0:
        excerpts += data[start - _LEAD if start - _LEAD > end else end : (end := solid.find(0, start) + 1)]
    return excerpts


def matches(data: bytes) -> list[tuple[int, int, str]]:
    """The byte span and rule of each match. Only the surroundings of long runs without blanks are searched."""
    if len(data) <= _OVERLAP and not ((excerpts := _few_excerpts(data)) and _scan(excerpts)):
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
    windows = range(0, max(len(excerpts) - _OVERLAP, 1), WINDOW - _OVERLAP)
    found = [(at + start, at + end, rule) for at in windows for start, end, rule in _scan(excerpts[at : at + WINDOW])]
    origin = np.flatnonzero(near if found else ())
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
        return not (start and re.match(r"(?a)[\w/+.-]", text[start - 1])) and _is_likely(
            token, name[1] if name else "", rule
        )
    return proves(token, "token", Proof.ANY) and (is_random(token) or bool(re.search(r"[A-Za-z0-9]{16}", token)))


def _is_likely(token: str, name: str, rule: str) -> bool:
    """Whether an unknown vendor's prefix and what follows are more like a key than like the id of an object."""
    body = token[len(prefix := token[: _end(_PREFIX, token, 0, len(token))]) :]
    if not prefix or _PUBLIC.match(token) or is_identifier(prefix) or is_identifier(name):
        return False
    # An id's prefix is the name of its object, or short for the word before it, as in `shipment shp_`.
    if is_object(prefix) or re.match(".*?".join(re.findall("[a-z]", prefix.lower())[:8]), name.lower()):
        return False
    secret = _SECRET_PREFIX.search(prefix)
    if (secret and len(body) >= 24) or (len(body) >= 28 and (rule.endswith("hex-token") or is_dense(body))):
        return proves(body, "token", Proof.RANDOM)
    return bool(secret or _LIKELY_PREFIX.search(prefix)) and len(body) >= 20 and proves(body, "token", Proof.CASED)
