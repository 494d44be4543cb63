"""Secrets that their surroundings give away."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from workbench.rules.redaction import names
from workbench.rules.redaction.escapes import positions
from workbench.rules.redaction.forms import FORMS, Form
from workbench.rules.redaction.names import Name, classify
from workbench.rules.redaction.spans import Span, in_marker
from workbench.rules.redaction.syntax import QUOTE, Sure, Value, line_end, members, read, value_starts
from workbench.rules.redaction.tables import column
from workbench.rules.redaction.values import Proof, is_random, proves

# A value is judged by this much of it, so that a text full of names is still read in linear time.
_GLANCE = 320
_NAME_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789_.-"
_QUALIFIERS = re.compile(r"(?:[^\W\d]{1,12} ){0,2}[^\W\d]{0,8}\Z")
_COMPLEMENT = re.compile(r"(?i)(?: d[eo'’] ?| )(?:api|acc?ess?o|accès|secr[eè]t[ae]|priv[aé]\w+|доступа)\b")
_SCHEME = re.compile(r"([A-Za-z][\w.-]{1,24}) +(?=\S)")
_SCHEMES = ("bearer", "basic", "token", "bot")
_PARAMETERS = re.compile(r"[A-Za-z_-]+=[^=\s]")
_COOKIE = re.compile(r"([\w.%\[\]-]{1,64})=")
_PLAIN_COOKIE = re.compile(r"(?i)_ga\w*|_gid|_fbp|_gcl\w+|_*utm\w+|hm_\w+|path|domain|expires|.*consent.*")
_MORE_WORDS = re.compile(r"(?: [^\W\d_]++(?![:=]))+")
_ASSIGNMENT = re.compile(r"[a-z_]+=[^=\s]|--?[a-z]")
_COMPOUND = re.compile(rf"\[\s{{0,80}}(?:{QUOTE}|[\[{{\d])|\{{\s{{0,80}}{QUOTE}")


@cache
def _searchers() -> list[tuple[BytesAhoCorasick, list[list[Form]]]]:
    """Automata for all cues, with the forms that each cue calls for. A cue without forms is part of a name."""
    cues: list[tuple[str, list[Form]]] = [(cue, []) for cue in sorted(names.cues(), key=lambda cue: (len(cue), cue))]
    cues += [(cue, forms) for several, forms in FORMS.items() for cue in several]
    # Cues that start with a rare byte are the quickest to search for, and lose that beside the others.
    groups = [[row for row in cues if row[0][0].isascii() is plain] for plain in (True, False)]
    # The library searches with SIMD, several times faster, only for the leftmost of at most 64 patterns.
    parts = [group[at : at + 64] for group in groups for at in range(0, len(group), 64)]
    return [
        (
            BytesAhoCorasick([cue.encode() for cue, _ in part], MatchKind.LeftmostLongest, Implementation.DFA),
            [forms for _, forms in part],
        )
        for part in parts
    ]


@lru_cache(maxsize=8192)
def _is_telling(name: bytes) -> bool:
    return classify(name.decode(errors="ignore")) is not None


def leads(data: bytes) -> list[tuple[int, int, list[Form]]]:
    """The byte spans of names that may announce a secret, and of cues for a form. Without any there is no such secret."""
    lower, found = data.lower(), []
    for searcher, forms in _searchers():
        for cue, start, end in searcher.find_matches_as_indexes(lower):
            if not forms[cue]:
                # A cue may take in the punctuation on either side of a short name.
                start, end = start + (lower[start] in b"?&"), end - (lower[end - 1] in b"\"'\\=: ")
                left, right = lower[start - 48 if start > 48 else 0 : start], lower[end : end + 48]
                start -= len(left) - len(left.rstrip(_NAME_BYTES))
                end += len(right) - len(right.lstrip(_NAME_BYTES))
                if not _is_telling(data[start:end]):
                    continue
            found.append((start, end, forms[cue]))
    return found


def find(text: str, data: bytes) -> Iterator[Span]:
    """Secrets under the built-in names and in the built-in forms. `data` is the text in UTF-8."""
    if not (found := leads(data)):
        return
    for form in dict.fromkeys(form for _, _, forms in found for form in forms):
        yield from form(text)
    spans = sorted({(start, end) for start, end, forms in found if not forms})
    position = positions(data, (offset for span in spans for offset in span))
    yield from named(text, (_in_phrase(text, position[start], position[end]) for start, end in spans))


def _in_phrase(text: str, start: int, end: int) -> tuple[int, int, Name | None]:
    """The name as the words before it qualify it: `API key` is a secret's, `public key` is not."""
    lead = _QUALIFIERS.search(text, max(0, start - 32), start)
    if complement := _COMPLEMENT.match(text, end):
        end = complement.end()
    name = classify((lead[0] if lead else "") + text[start:end])
    if text[start - 1 : start] == ":" and re.match(r":\w", text[end : end + 2]):
        return start, end, None  # One part of a longer id, such as an ARN.
    if name and name.proof >= Proof.RANDOM and text[start - 1 : start] in ("?", "&") and text.startswith("=", end):
        return start, end, Name(name.kind, Proof.RANDOM)
    if name and name.kind == "signature":
        return start, end, None
    # An English word before a vague name says nothing, whereas a prefix joined to it names a vendor.
    alone = classify(text[start:end])
    return start, end, alone if name and alone and name.proof is Proof.RANDOM else name


def named(text: str, found: Iterable[tuple[int, int, Name | None]]) -> Iterator[Span]:
    """The secret values of the names at these places, given in order."""
    done: dict[object, int] = {}
    for start, end, name in found:
        if name is None or start < done.get("value", 0):
            continue
        for cell, firm in column(text, start, end, done):
            yield from _judge(text, cell, name, firm)
        for at, sure in value_starts(text, start, end):
            firm = sure is Sure.FIRM
            if _COMPOUND.match(text, at):
                if firm and at >= done.get(name, 0):
                    for key, value in members(text, at):
                        done[name] = value.after
                        yield from _member(text, key, value, name)
                break
            spans = _plain(text, at, name, firm)
            if spans and (sure is not Sure.FAINT or _stands_out(text[spans[0].start : spans[0].end], name)):
                done["value"] = spans[-1].end
                yield from spans
                break


def _stands_out(value: str, name: Name) -> bool:
    """Whether a value some words away from its name is more like a secret than like a ticket or version number."""
    if name.kind == "password":
        return len(value) >= 8 and value != value.upper() and not re.search(r"[/:]|\.\w+\.", value)
    return name.kind == "token" and proves(value, name.kind, Proof.RANDOM)


def _member(text: str, key: str, value: Value, name: Name) -> list[Span]:
    """What goes from a list or an object under a secret's name. Facts about the secret stay."""
    if name.proof is Proof.NONE or key.lower() in ("value", "plaintext"):
        return _judge(text, value, name, True)
    if not key:
        return _judge(text, value, name, False)
    vague = name.proof >= Proof.RANDOM and name.kind != "cookie"
    if vague or names.is_metadata(key) or _PLAIN_COOKIE.fullmatch(key):
        return []
    proof = Proof.MIXED if name.kind == "password" else Proof.RANDOM
    return _judge(text, value, Name(name.kind, proof), True)


def _plain(text: str, at: int, name: Name, firm: bool) -> list[Span]:
    """What goes from the single value that begins here."""
    spans: list[Span] = []
    for limit in (min(at + _GLANCE, len(text)), len(text)):
        value = read(text, at, limit)
        if not value.quoted:
            words = _MORE_WORDS.match(text, value.end, limit) if text[at : value.end].isalpha() else None
            if name.kind in ("authorization", "cookie") and firm:
                value = value._replace(end=line_end(text, at, limit))
            elif words and text[at - 1] != "=" and name.kind in ("password", "field"):
                value = value._replace(end=words.end())
                # Several words are a passphrase only if the line ends with them; otherwise a sentence goes on.
                firm = firm and words[0].count(" ") > 2 and value.end == line_end(text, at, limit)
            elif name.kind == "token" and text.startswith(" ", value.end) and text[at : value.end].lower() in _SCHEMES:
                value = read(text, value.end + 1, limit)
        if not firm and _ASSIGNMENT.match(text, value.start):
            break
        spans = _judge(text, value, name, firm)
        if value.end < limit - 8 or not (spans or name.kind == "cookie"):
            break
    return spans


def _judge(text: str, value: Value, name: Name, firm: bool) -> list[Span]:
    (start, end, quoted, _), (kind, proof) = value, name
    if in_marker(text, start, end):
        return []
    if kind == "cookie" and (pairs := list(_COOKIE.finditer(text, start, end))):
        crumbs = [(pair[1], read(text, pair.end(), min(end, pair.end() + 4096))) for pair in pairs]
        return [
            Span(crumb.start, crumb.end, kind)
            for key, crumb in crumbs
            if not _PLAIN_COOKIE.fullmatch(key)
            and proves(
                text[crumb.start : crumb.end], kind, Proof.MIXED if re.search("(?i)sess|sid|auth", key) else proof
            )
        ]
    scheme = _SCHEME.match(text, start, end)
    if kind == "authorization" or (kind == "token" and scheme and scheme[1].lower() in _SCHEMES):
        if scheme and (scheme[1].isupper() or not is_random(scheme[1])):
            start = scheme.end()
            if _PARAMETERS.match(text, start, end):
                return [Span(start, end, kind)] if re.search(r"\d", text[start:end]) else []
            proof = Proof.ANY if " " not in text[start:end] and end - start > 15 else Proof.MIXED
        elif end - start < 16:
            # Card payments have authorization codes, which are short.
            return []
        start, end, quoted, _ = read(text, start, end)
    if not firm and (proof := max(proof, Proof.MIXED)) is Proof.MIXED and kind == "field":
        kind = "password"
    return [Span(start, end, name.kind)] if proves(text[start:end], kind, proof, quoted=quoted) else []
