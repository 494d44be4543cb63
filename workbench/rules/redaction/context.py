"""Secrets that their surroundings give away."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from workbench.rules.redaction import names
from workbench.rules.redaction.escapes import positions
from workbench.rules.redaction.forms import FORMS, Form
from workbench.rules.redaction.names import Name, classify
from workbench.rules.redaction.spans import Span
from workbench.rules.redaction.syntax import QUOTE, Sure, Value, line_end, members, read, value_starts
from workbench.rules.redaction.tables import column
from workbench.rules.redaction.values import Proof, is_random, proves

# A value is judged by this much of it, so that a text full of names is still read in linear time.
_GLANCE = 320
_NAME_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789_.-"
# Harmless names that are in so many results that it pays not to look at them.
_EVERYDAY = [*(f'{count}_tokens"' for count in ("total", "input", "output", "prompt", "completion")), 'page_token"']
_QUALIFIERS = re.compile(r"(?:(?!(?:is|has|by) )(?<![A-Za-z])[^\W\d]{1,12} ){0,2}[^\W\d]{0,8}\Z")
_COMPLEMENT = re.compile(rf"(?i)(?: d[eo'’] ?|[ _]){names.COMPLEMENT}\b|(?<=[a-z])[à-ɏ]\w{{0,16}}")
_SCHEME = re.compile(r"([A-Za-z][\w.-]{1,24}) +(?=\S)")
_SCHEMES = ("bearer", "basic", "token", "bot")
_PARAMETERS = re.compile(r"[A-Za-z_-]+=[^=\s]")
_COOKIE = re.compile(r"([\w.%\[\]-]{1,64}+)=(?!=|$)")
_PLAIN_COOKIE = re.compile(r"(?i)_ga\w*|_gid|_fbp|_gcl\w+|_*utm\w+|hm_\w+|path|domain|expires|.*consent.*")
_MORE_WORDS = re.compile(r"(?: [^\W\d_]++(?![:=]))+")
_ASSIGNMENT = re.compile(r"(?:[a-z_]+|sha\d+)(?:=[^=\s]| = |: )|[A-Za-z]+:\d+\b|//|--?[a-z]")
_NO_PASSWORD = re.compile(r"[/:,;=(){}]|\.\w+\.|[a-z]Token|[a-z]Key")
_COMPOUND = re.compile(rf"\[\s{{0,80}}(?:{QUOTE}|[\[{{\d])|\{{\s{{0,80}}{QUOTE}")


@cache
def _searchers() -> list[tuple[BytesAhoCorasick, list[list[Form] | None]]]:
    """Automata for all cues, with the forms that each cue calls for. A cue without forms is part of a name."""
    # These come first to share an automaton with the short cue in them, which they hide.
    cues: list[tuple[str, list[Form] | None]] = [(name, None) for name in _EVERYDAY]
    cues += [(cue, []) for cue in sorted(names.cues(), key=lambda cue: (len(cue), cue))]
    cues += [(cue, forms) for several, forms in FORMS.items() for cue in several]
    # Cues that start with a rare byte are the quickest to search for, and lose that beside the others.
    groups = [[row for row in cues if row[0][0].isascii() is plain] for plain in (True, False)]
    # The library searches with SIMD, several times faster, only for the leftmost of at most 64 patterns.
    parts = [group[at : at + 64] for group in groups for at in range(0, len(group), 64)]
    build = partial(BytesAhoCorasick, matchkind=MatchKind.LeftmostLongest, implementation=Implementation.DFA)
    return [(build([cue.encode() for cue, _ in part]), [forms for _, forms in part]) for part in parts]


@lru_cache(maxsize=8192)
def _is_telling(name: bytes) -> bool:
    return classify(name.decode(errors="ignore")) is not None


def leads(data: bytes) -> list[tuple[int, int, list[Form]]]:
    """The byte spans of names that may announce a secret, and of cues for a form. Most texts have none."""
    lower, found = data.lower(), []
    for searcher, forms in _searchers():
        for cue, start, end in searcher.find_matches_as_indexes(lower):
            if called := forms[cue]:
                found.append((start, end, called))
            elif called is not None:
                # A cue may take in the punctuation on either side of a short name.
                start, end = start + (lower[start] in b"?&"), end - (lower[end - 1] in b"\"'\\=: ]<")
                left, right = lower[start - 48 if start > 48 else 0 : start], lower[end : end + 48]
                start -= len(left) - len(left.rstrip(_NAME_BYTES))
                end += len(right) - len(right.lstrip(_NAME_BYTES))
                if _is_telling(data[start:end]):
                    found.append((start, end, called))
    return found


def find(text: str, data: bytes) -> Iterator[Span]:
    """Secrets under the built-in names and in the built-in forms. `data` is the text in UTF-8."""
    if not (found := leads(data)):
        return
    for form in dict.fromkeys(form for _, _, forms in found for form in forms):
        yield from form(text)
    ends = {start: end for start, end, forms in sorted(found, key=lambda lead: lead[:2]) if not forms}
    # In scripts without spaces, a name that runs into another only qualifies it.
    spans = [(start, end) for start, end in ends.items() if end not in ends or min(data[end - 1 : end + 1]) < 128]
    position = positions(data, (offset for span in spans for offset in span))
    yield from named(text, (_in_phrase(text, position[start], position[end]) for start, end in spans))


def _in_phrase(text: str, start: int, end: int) -> tuple[int, int, Name | None]:
    """The name as the words before it qualify it: `API key` is a secret's, `public key` is not."""
    lead = _QUALIFIERS.search(text, max(0, start - 32), start)
    if complement := _COMPLEMENT.match(text, end):
        end = complement.end()
    name, alone = classify((lead[0] if lead else "") + text[start:end]), classify(text[start:end])
    # In `name=value` the words before belong to something else.
    if alone and alone.proof < Proof.CASED and text.startswith("=", end) and text[start:end].isascii():
        name = alone
    if text[start - 1 : start] == ":" and re.match(r":\w", text[end : end + 2]):
        return start, end, None  # One part of a longer id, such as an ARN.
    # A URL's parameters and environment variables are credentials more often than a record's fields are.
    setting = text[start - 1 : start] in ("?", "&") or (text[start:end].isupper() and name == names.HEADS["key"])
    if name and name.proof >= Proof.RANDOM and setting and text.startswith("=", end):
        return start, end, Name(name.kind, Proof.RANDOM)
    if name and name.kind == "signature":
        return start, end, None
    # An English word before a vague name says nothing, whereas a prefix joined to it names a vendor.
    return start, end, alone if name and alone and name.proof is Proof.RANDOM else name


def named(text: str, found: Iterable[tuple[int, int, Name | None]]) -> Iterator[Span]:
    """The secret values of the names at these places, given in order."""
    # How far the text has been read for each purpose. Names inside what was read are not followed again.
    done: dict[object, int] = {}
    for start, end, name in found:
        if name is None or start < done.get("value", 0):
            continue
        for cell, firm in column(text, start, end, done):
            yield from _judge(text, cell, name, firm)
        for at, sure in value_starts(text, start, end):
            if at < done.get(name, 0) and (name.kind == "cookie" or _COMPOUND.match(text, at)):
                break
            if _COMPOUND.match(text, at):
                for key, value in members(text, at) if sure is Sure.FIRM else ():
                    done[name] = value.after
                    yield from _member(text, key, value, name)
                break
            value, spans = _plain(text, at, name, sure is Sure.FIRM, at + _GLANCE)
            if value.end > at + _GLANCE - 8 and (spans or name.kind == "cookie"):
                value, spans = _plain(text, at, name, sure is Sure.FIRM, len(text))
                done["value" if name.kind != "cookie" else name] = value.end
            if spans and (sure is not Sure.FAINT or _stands_out(text[spans[0].start : spans[0].end], name)):
                done["value"] = max(spans[-1].end, done.get("value", 0))
                yield from spans
                break


def _stands_out(value: str, name: Name) -> bool:
    """Whether a value some words away from its name is more like a secret than like a ticket or version number."""
    if name.kind == "password":
        return len(value) >= 8 and value != value.upper() and not _NO_PASSWORD.search(value)
    return name.kind == "token" and proves(value, name.kind, Proof.RANDOM)


def _member(text: str, key: str, value: Value, name: Name) -> list[Span]:
    """What goes from a list or an object under a secret's name. Facts about the secret stay."""
    if name.proof is Proof.NONE or key.lower() in ("", "value", "plaintext", "s", "stringvalue"):
        return _judge(text, value, name, bool(key) or name.proof is Proof.NONE)
    if (name.proof >= Proof.RANDOM and name.kind != "cookie") or names.is_metadata(key) or _PLAIN_COOKIE.fullmatch(key):
        return []
    return _judge(text, value, Name(name.kind, Proof.MIXED if name.kind == "password" else Proof.RANDOM), True)


def _plain(text: str, at: int, name: Name, firm: bool, limit: int) -> tuple[Value, list[Span]]:
    """The single value that begins here, and what goes from it."""
    value = read(text, at, limit := min(limit, len(text)))
    if not firm and name.kind != "cookie" and _ASSIGNMENT.match(text, value.start, limit):
        return value, []
    if not value.quoted:
        word = text[at : value.end]
        if name.kind in ("authorization", "cookie") and firm:
            value = value._replace(end=line_end(text, at, limit))
        elif name.kind == "token" and word.lower() in _SCHEMES and text.startswith(" ", value.end):
            value = read(text, value.end + 1, limit)
        elif name.kind in ("password", "field") and word.isalpha() and text[at - 1] != "=":
            more = _MORE_WORDS.match(text, value.end, limit)
            if more and not is_random(word):
                value = value._replace(end=more.end())
                # Several words are a passphrase only if the line ends with them; otherwise a sentence goes on.
                whole_line = firm and more[0].count(" ") > 2 and value.end == line_end(text, at, limit)
                firm = whole_line or (firm and name.kind == "field")
    return value, _judge(text, value, name, firm)


def _cookies(text: str, at: int, end: int) -> Iterator[Span]:
    """The values in a cookie header that could identify a session."""
    while pair := _COOKIE.search(text, at, end):
        start, stop, _, at = read(text, pair.end(), end)
        proof = Proof.MIXED if re.search("(?i)sess|sid|auth", pair[1]) else Proof.RANDOM
        if not _PLAIN_COOKIE.fullmatch(pair[1]) and proves(text[start:stop], "cookie", proof):
            yield Span(start, stop, "cookie")


def _judge(text: str, value: Value, name: Name, firm: bool) -> list[Span]:
    """What goes from a value under this name."""
    (start, end, quoted, _), (kind, proof) = value, name
    if kind == "cookie" and _COOKIE.match(text, start, end):
        return list(_cookies(text, start, end))
    scheme = _SCHEME.match(text, start, end)
    if kind == "authorization" or (kind == "token" and scheme and scheme[1].lower() in _SCHEMES):
        if scheme and (scheme[1].isupper() or not is_random(scheme[1])):
            start = scheme.end()
            if _PARAMETERS.match(text, start, end):
                return [Span(start, end, kind)] if re.search(r"\d", text[start:end]) else []
            proof = Proof.ANY if " " not in text[start:end] and end - start > 15 else Proof.MIXED
        elif end - start < 16:
            return []  # Card payments have authorization codes, which are short.
        start, end, quoted, _ = read(text, start, end)
    if not firm:
        kind, proof = "password" if kind == "field" else kind, max(proof, Proof.MIXED)
    return [Span(start, end, name.kind)] if proves(text[start:end], kind, proof, quoted=quoted) else []
