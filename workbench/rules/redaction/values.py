"""How much a value looks like a secret, and how much it must."""

import re
from enum import IntEnum
from urllib.parse import unquote

CJK = "\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef"


class Proof(IntEnum):
    """What a value must show. The vaguer its name, the more."""

    NONE = 0
    """Anything goes: the user named this field."""
    ANY = 1
    """Not a placeholder, a reference or a sentence."""
    MIXED = 2
    """Not made of words alone."""
    RANDOM = 3
    """Long, and drawn by a machine."""
    CASED = 4
    """Random in both letter cases, which digests and most ids are not."""


def one_of(listed: str) -> str:
    """A pattern for any of these white-space-separated patterns."""
    return f"(?:{'|'.join(listed.split())})"


def _any_of(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{alternative})" for alternative in alternatives), re.IGNORECASE | re.DOTALL)


_THING = r"(?:pass(?:word|wd|phrase)?|pwd|key|token|secret|credentials?)"
_STATES = """null none nil undefined true false yes no on off n/?a nan empty blank unset set todo tbd unknown default
    str string text int integer number bool boolean bytes object array any secretstr optional required
    missing invalid valid expired revoked incorrect wrong correct ok present absent provided configured enabled disabled
    hidden masked redacted filtered removed omitted scrubbed censored sanitized withheld sensitive encrypted hashed
    protected unchanged changed updated reset rotated weak strong medium failed success denied granted approved pending
    declined include omit same-origin (?:change|replace|fix)[_-]?(?:me|this) placeholder example bearer basic
    passwort kennwort contraseña senha
    wachtwoord пароль erforderlich ungültig falsch obligatoire requis invalide obligatori[oa]
    requerid[oa] obrigatóri[oa]"""
_PLACEHOLDER = _any_of(
    rf"(?:not[ _-]?)?{one_of(_STATES)}[.!]?",
    r"[\W_]*|0+|x+|(?:secretstr\()?\W*(?:redacted|masked|hidden|filtered|removed)(?:[ _:-][a-z _-]*)?\W*",
    r"[\w.-]{0,16}(?:[*•●]{3}|x{4}|\.{3}|…)[*•●x._-]*+\w{0,6}|secret\w+\(b?'\*+'\)",
    r"\$\{.*\}|\$\(.*\)|[#%]?\{\{[^{}]*\}\}|[#%]?\{(?:[^\d{}]*|\d)\}|\{\w+\.\w+\(.*",
    r"(?:var)?char(?:acter varying)?(?:\(\d+\))?|optional\[.*",
    r"<[^\W\d]\D*\d?>|enc[(\[].*|\[[^\W\d]\D*\]|\(\D+\)|%\w+%|%\(\w+\)s|%s|__\D+__",
    rf"(?-i:\$[A-Z_][A-Z\d_]*|\$[a-z_]+|\$env:\w+)|\$[a-z]*{_THING}",
    rf"(?:[a-z]+[_-])*your(?:[a-z_ -]*|[\w-]*{_THING})|[a-z_-]*[_-]here",
    rf"(?-i:[A-Z][A-Z\d]*_)+{_THING}|(?:(?:the|example|sample|insert|enter|replace|api|access)[_ -]?)+{_THING}",
    r"(?-i:Password|Token|Secret)|\d{4}-\d\d-\d\d(?:[t ][\d:.z+-]*)?",
    r"\d{1,3}-(?:\d\d|(?:char|digit|bit|byte|word|factor|day|hour|min)[a-z-]*)",
    r"(?:sha|aes|base|utf|latin|md|argon|rsa|oauth|pbkdf|[hre]s)-?\d{1,4}(?:id|[_-][a-z\d_-]*)?",
    # Where a secret is kept, not what it is.
    rf"(?:[a-z_]+\.)+[a-z_]*{_THING}|os\.(?:environ|getenv)\b.*",
    r"(?:arn|vault|env|ssm|secretsmanager|file|ref):\S+|[a-z][a-z+\d]*://\S*|projects/\S+/secrets/\S+|[a-z]:\\.*",
    r"(?:~|\.\.?|/(?:home|usr|var|etc|opt|srv|tmp|run|root|app|data|code|src|mnt|work\w*|users))(?:/.*)?",
    r"(?-i:(?:/[a-z_.-]+)+/?)",
    r"\S+\.(?:pem|key|json|txt|ya?ml|env|p12|pub)|(?-i:[a-z_-]+(?:/[a-z_-]+)+)|pk[_-](?:live|test|lf)[_-]\S+",
    rf"(?=.*{_THING})[a-z_.]+[(\[][a-z_.'\"]*[)\]]|[(\[<][a-z ]+[)\]>]?|-+ [a-z ]+ -+|![a-z]+ \S+",
)
_CODE = _any_of(
    r"(?-i:[a-z_]+|[A-Z][A-Za-z]+)(?:\.[a-z_]\w*)*[(\[](?:[a-z_.,\[]*|[:-]{0,2}\d:?)[)\]]*:?",
    r"(?:self|this|(?-i:[a-z_]{2,}))(?:\.(?-i:[a-z_]{2,}(?:[A-Z][a-z]+)*|[A-Z_]{3,}))+!?|[a-z_]+(?:\.\w+[(\[]|\(\)|\(\w+\.\w+\().*",
    rf"[:@]?(?!secret$)(?:[a-z]+_)*{_THING}(?:_?hash)?|await|new|lambda|function|!+\w+|\w+\[|(?:null|!\d)[,)].*",
    r"(?-i:[A-Z]\w*(?:Key|Token|Auth|Password|Secret|Credential)s?(?:[A-Z][a-z]+)*)",
)
_SENTENCE = _any_of(
    r"\b(?:is|are|was|be|must|should|the|your?|not|no|too|at|of|to|for|or|has|cannot|please|enter|forgot|invalid|wrong"
    r"|required|missing|expired|characters?|pass(?:word|wort)|ist|nicht|muss|ihr|zu|est|doit|de|la|le|el|es|debe|deve"
    r"|non|não|niet|не|пароль)\b"
)
_SEED = re.compile(r"[a-z]{3,8}(?: [a-z]{3,8}){11,23}")
_CJK_TEXT = re.compile(f"[{CJK}](?<![＂＇])")
_SLUG = re.compile(r"[a-z]+(?:[_.:/-](?:[a-z]+|v?\d{1,2}|20\d\d))+|\S+@[a-z\d-]+(?:\.[a-z]+)+")
# A resource's name with its generated suffix, a design token, the address of a coin, and words about a secret.
_NO_TOKEN = re.compile(
    r"(?:[a-z]+-){2,}(?=.*\d)[a-z\d]{5}|(?:[a-z]+\.){2,}\d+|--[a-z][a-z\d-]*|0x[0-9a-fA-F]{40}"
    rf"|(?i:(?!sk)(?=(?:.*[_.-])?{_THING}(?![a-z]))[a-z]+(?:[_.-][a-z]+)+)|(?:(?:Ctrl|Alt|Shift|Cmd)\+)+\w+"
)
_PASSPHRASE = re.compile(r"(?:[a-z]{3,}[_.-]){3,}\d+|(?!.*pass)(?:[a-z]{4,}-){3,}[a-z]{4,}")
_MIXED = re.compile(r"\d|[^\W_][!@#$%^&*+=~?]+[^\W_]")
_UNSPOKEN = re.compile(r"[a-z]{24,}|sk[_-].+")
_CHUNK = re.compile(r"[A-Za-z0-9]+")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_CAMEL_WORD = re.compile(r"(?:[A-Z]|(?<![A-Za-z0-9]))(?=.?.?[aeiouy]|(?<=[AEIOU]))[a-z]{2,}+(?![0-9])|API|URL|HTTP")
_IDENTIFIER = re.compile(r"[a-z]*[A-Z_][A-Za-z_.]*:?|[a-z_]*[a-z]\d{1,3}(?:_[a-z]+)+")
_NOT_DRAWN = re.compile(r".*\s|[a-z]{2,12}[:/]|.*\.[a-z]{2,4}$|[^\x21-\x7e]")


def is_random(value: str) -> bool:
    """Whether the value changes between digits and letter cases too often to be made of words and numbers."""
    value = value[:96]
    if len("".join(_CAMEL_WORD.findall(value))) > 0.7 * len(value):
        return False
    chunks = [(len(chunk), len(_PIECE.findall(chunk))) for chunk in _CHUNK.findall(value)]
    return sum(pieces - 1 for length, pieces in chunks if length < 3.6 * pieces or length >= 24) >= 3


def is_dense(value: str) -> bool:
    """Whether all of the value is random, unlike a name with a random part, and it is no digest or UUID."""
    pieces, chunks = len(_PIECE.findall(value)), len(_CHUNK.findall(value))
    return 3.6 * pieces > len(value) > 7 * chunks and not re.search(r"(?:^|[_.:-])[\da-f-]{20,}(?:\.|$)", value)


def _is_cased(value: str) -> bool:
    longest = max(_CHUNK.findall(value), key=len, default="")
    return longest not in (longest.lower(), longest.upper())


def proves(value: str, kind: str, proof: Proof, *, quoted: bool = True) -> bool:
    """Whether the value is to be taken for a secret. Without quotes it may also be a piece of source code."""
    if proof is Proof.NONE:
        return bool(value.strip()) and (quoted or value not in ("null", "None"))
    value = value[:256]
    if kind == "pin":
        return value.isascii() and value.isdigit() and 3 <= len(value) <= 8
    if len(value) < (16 if proof >= Proof.RANDOM else 8 if kind != "password" else 6 if proof is Proof.MIXED else 3):
        return False
    if kind == "password" and _SEED.fullmatch(value):
        return True
    if " " in value.strip() and (kind, proof) != ("password", Proof.ANY):
        return False
    if _PLACEHOLDER.fullmatch(unquote(value).strip()) or (kind != "password" and _NO_TOKEN.fullmatch(value)):
        return False
    if not quoted and (_CODE.fullmatch(value) or (_SENTENCE.fullmatch(value) and len(value) < 8)):
        return False
    if not quoted and kind == "token" and ("(" in value or (_IDENTIFIER.fullmatch(value) and not is_random(value))):
        return False
    if proof >= Proof.RANDOM:
        return not _NOT_DRAWN.match(value) and is_random(value) and (proof is Proof.RANDOM or _is_cased(value))
    if _CJK_TEXT.search(value):
        # A password may hold a few such characters, but then beside a run of others; a message is mostly them.
        return kind == "password" and proof is Proof.ANY and len(_CJK_TEXT.findall(value)) * 2 < len(value) > 7
    if " " in value.strip():
        return not _SENTENCE.search(value)
    if proof is Proof.ANY or is_random(value) or _UNSPOKEN.fullmatch(value):
        return True
    phrase = kind == "password" and _PASSPHRASE.fullmatch(value)
    return bool(phrase or (_MIXED.search(value) and not _SLUG.fullmatch(value)))
