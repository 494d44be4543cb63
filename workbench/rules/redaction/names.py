"""Which names announce a secret."""

import re
from functools import lru_cache
from typing import NamedTuple

from workbench.rules.redaction.values import CJK, Proof, one_of


class Name(NamedTuple):
    kind: str
    proof: Proof


# The head of a name says what the value is.
HEADS = {
    head: Name(kind, proof)
    for kind, proof, heads in [
        (
            "password",
            Proof.ANY,
            """password passwd passphrase passcode pswd psw pwd psk mnemonic passwort kennwort wachtwoord passord mdp
            lösenord salasana adgangskode contraseña contrasena contrasenya senha hasło haslo heslo jelszó parola şifre
            пароль 密码 密碼 口令 助记词 パスワード パスフレーズ 비밀번호 패스워드 암호 비번
            khẩu sandi مرور סיסמה κωδικός parool lozinka geslo slaptažodis รหัสผ่าน पासवर्ड""",
        ),
        ("password", Proof.MIXED, "pass passe pw clave"),
        ("pin", Proof.ANY, "pin otp cvv cvc 验证码 驗證碼 暗証番号 認証コード 인증번호"),
        (
            "token",
            Proof.MIXED,
            """secret token credential creds jwt bearer geheimnis jeton segredo segreto секрет токен 密钥 密鑰 秘钥 私钥
            金鑰 令牌 權杖 授权码 トークン シークレット 秘密鍵 認証情報 토큰 시크릿 비밀키 인증키""",
        ),
        ("token", Proof.RANDOM, "auth sessid sessionid csrf xsrf sk pat sec 凭证 凭据 憑證"),
        ("token", Proof.CASED, "key session schlüssel schluessel clé chave chiave sleutel klucz nyckel ключ キー 키"),
        ("authorization", Proof.MIXED, "authorization authorisation authentication"),
        ("cookie", Proof.RANDOM, "cookie"),
        ("signature", Proof.RANDOM, "signature sig sign hmac code ticket"),
    ]
    for head in heads.split()
}
# Too short or too common to search for alone.
_CUES = {
    "pw": ["_pw", "dpw", "tpw", "rpw", "npw", *(f"pw{after}" for after in "\"'\\=: ]<")],
    "sk": [f"sk{after}" for after in "\"'\\=:"],
    "pat": ["_pat"],
    "sec": ["_sec"],
    "code": ["?code=", "&code="],
}
# Names of several words, and the head that each amounts to.
_PHRASES = {
    re.compile(r"pass_(?:word|phrase|code)|(?:seed|recovery|secret)_?phrase|mot_?de_?passe|masterauth"): "password",
    re.compile(r"비밀_번호|รห_สผ_าน|प_सवर_ड"): "password",
    re.compile(r"(?:otp|mfa|2_fa)_?seed|connect_sid|api_hash|client_assertion|oauth_verifier"): "secret",
    re.compile(r"(?:recovery|backup|access|secret)_?code"): "pass",
    re.compile(r"(?:verification|security|otp|pin)_?code"): "otp",
}
_CODE_CUES = [f"{end}{gap}code" for end in ("ry", "up", "ss", "on", "ty") for gap in ("", "_", " ")]
_PHRASE_CUES = ["phrase", "비밀 번호", "seed", "t.sid", "api_hash", "t_assertion", *_CODE_CUES]


def _ending(listed: str) -> re.Pattern[str]:
    """A pattern for what comes before a head, if its last word is one of these."""
    return re.compile(rf"(?<![a-z]){one_of(listed)}_?$")


_TELLING = _ending(
    """api access secret private priv auth client app consumer master signing encryption license licence subscription
    shared session refresh bearer oauth bot webhook hmac aes jwt security personal zugangs zugriffs geheim 認証 アクセス
    シークレット 暗号化? 액세스 비밀 인증 암호화 recovery секретный приватный закрытый"""
)
# Whose password it is. Before `key` these say little.
_OWNER = _ending(
    """admin root user account service server db database mysql redis smtp ftp mail login require store key ssh wifi wpa
    sign encrypt palavra"""
)
_HARMLESS = _ending(
    r"""(?:public|publishable)(?:_api)? next(?:_link)? pub page paging pagination prev continuation continue cursor sync
    delta scroll resume skip after before start end offset marker forward backward idempoten\w+ dedup\w* client_request
    query version concurrency cancel\w* change eos bos pad unk stop max min total prompt completion input output num
    first unexpected has is lock lease fencing design boarding by device push trace correlation
    分页 翻页 下一?页 幂等 公开 公共 公開 ページ ページング 페이지 공개 öffentlicher"""
)
# What a key is the key of, when it opens nothing.
_KEYED = _ending(
    """cache partition sort row range hash foreign object s3 blob file bucket issue project item record entity event
    message translation i18_n lookup group unique composite natural business shard map request order content site host
    verify(?:ing)? kms gpg pgp chat conversation thread job task socket 主 外部"""
)
_NEUTRAL = one_of(
    r"""s values? val str string text plain plaintext raw b64 base64 hex data v?\d+ prod production dev test staging
    live old new current confirm confirmation again primary secondary header json pem hash encoded enc
    encrypted 值 値 값"""
)
_ABOUT = one_of(
    r"""ids? uuid sid names? label title type kind counts? length len size limit usage used budget at on date time
    timestamp ttl age expir\w* exp lifetime url uri endpoint host link path file filename dir ref reference arn version
    policy rules? hint prompt status state required enabled strength format algorithm alg method mode prefix suffix
    last\d* fingerprint thumbprint digest checksum sha\d* md5 etag description message error field scopes? owner by user
    username email address mint stdin encryption symbol index source provider env var pattern regex location preview
    number no attempts? set reset change\w* score level p[aá]g[ei]\w* next cursor p[uú]bli\w+"""
)
COMPLEMENT = r"(?:api|acc?ess?o|accès|secr[eè]t[ae]|priv[aé]\w+|доступа)"
"""Words that make a head telling from behind, as in `clé API`."""
_HEAD = re.compile(rf"(?:{'|'.join(sorted(HEADS, key=len, reverse=True))})(?:(?=s?(?![a-z]))|(?<![a-z]))")
_WORD = re.compile(rf"[{CJK}]+|(?:[A-Z]+(?![^\W\dA-Z_{CJK}])|[A-Z]?[^\W\dA-Z_{CJK}]+)\d*|\d+")
_COMPLEMENTED = re.compile(rf"(?:_d[eo]?)?_{COMPLEMENT}")
_ENDS_OTHER_WORDS = re.compile(r"pass|passe|pin|otp|psk|mdp|cv[vc]|key|auth|sk|pat|sec|sign?|code|clave|chave|sandi")
_METADATA = re.compile(rf"(?:^|_){_ABOUT}(?:_|$)")
_IDENTIFIER = _ending(
    r"""\w?u?ids? cursor after before next marker etag nonce state hash digest checksum sha\d* integrity signature ref
    name"""
)
_FILLER = re.compile(rf"(?:_?{_NEUTRAL}(?=_|$))*")


def words(name: str) -> str:
    """The name in snake case, whatever style it came in."""
    return "_".join(_WORD.findall(name.title() if name.isupper() and not name.isascii() else name)).lower()


@lru_cache(maxsize=1024)
def is_metadata(name: str) -> bool:
    """Whether the name is that of a fact about a secret, such as its id, type or age."""
    return bool(_METADATA.search(words(name)) or is_identifier(name))


def is_identifier(name: str) -> bool:
    """Whether the name is that of an id, a digest or a cursor."""
    qualifier = (spelt := words(name)).rpartition("_")[0]
    return bool(_IDENTIFIER.search(spelt) or _HARMLESS.search(qualifier) or _KEYED.search(qualifier))


@lru_cache(maxsize=8192)
def classify(name: str) -> Name | None:
    """What a value under this name would be, or None if the name announces no secret."""
    spelt = words(name)
    for phrase, meaning in _PHRASES.items():
        spelt = phrase.sub(meaning, spelt)
    for match in reversed(list(_HEAD.finditer(spelt))):
        head, before, after = match[0], spelt[: match.start()], spelt[match.end() :]
        buried = _ENDS_OTHER_WORDS.fullmatch(head) and re.search("[a-z]$", before)
        if not buried or _TELLING.search(before) or _OWNER.search(before):
            return _qualified(head, before, after)
    return None


def _qualified(head: str, before: str, after: str) -> Name | None:
    """What a head means between these other words."""
    kind, proof = HEADS[head]
    plainly_password = (kind, proof) == ("password", Proof.ANY)
    if before in ("has_", "is_") or (_HARMLESS.search(before) and not plainly_password):
        return None
    if proof is Proof.CASED and _KEYED.search(before):
        return None
    telling = (
        _TELLING.search(before) or _COMPLEMENTED.fullmatch(after) or (kind == "password" and _OWNER.search(before))
    )
    if telling and kind in ("password", "token") and head not in ("session", "auth", "sk", "pat", "sec"):
        proof = Proof.MIXED if proof > Proof.MIXED and "api" not in before else Proof.ANY
    elif (proof is Proof.CASED and before) or (head, after) == ("token", "s"):
        proof = Proof.RANDOM
    if _FILLER.fullmatch(after) or _COMPLEMENTED.fullmatch(after):
        return Name(kind, proof)
    if _METADATA.search(after) or kind in ("signature", "pin") or proof is Proof.CASED or head == "session":
        return None
    # The rest may say whose secret it is, as in PASSWORD_DB, or may make it something else altogether.
    return Name(kind, Proof.MIXED) if plainly_password else Name("token", Proof.RANDOM)


def cues() -> set[str]:
    """Texts of which every such name holds at least one, once its ASCII letters are in lower case."""
    heads = {cue for head in HEADS for cue in _CUES.get(head, [head])}.union(_PHRASE_CUES)
    short = {head for head in heads if not any(other in head for other in heads - {head})}
    return {spelling.encode().lower().decode() for cue in short for spelling in (cue, cue.title(), cue.upper())}
