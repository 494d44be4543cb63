"""Which names announce a secret."""

import re
from functools import lru_cache, reduce
from typing import NamedTuple

from workbench.rules.redaction.values import CJK, Proof, one_of


class Name(NamedTuple):
    kind: str
    proof: Proof


_PASSWORDS = """password passwd passphrase passcode psw pwd psk mnemonic passwort kennwort wachtwoord passord mdp
    lösenord salasana adgangskode contraseña contrasena contrasenya senha hasło haslo heslo jelszó parola şifre пароль
    密码 密碼 口令 助记词 パスワード パスフレーズ 暗証番号 비밀번호 패스워드 암호 비번 khẩu sandi مرور סיסמה κωδικός
    parool lozinka geslo slaptažodis รหัสผ่าน पासवर्ड گذرواژه лозинка гасло"""
_TOKENS = """secret token credential creds jwt bearer geheimnis jeton segredo segreto секрет токен 密钥 密鑰 秘钥 私钥
    金鑰 令牌 權杖 授权码 トークン シークレット 秘密鍵 認証情報 토큰 시크릿 비밀키 인증키"""
_VAGUE = "auth authn authz oauth sessid sessionid csrf xsrf sk pat sec tok tkn pepper 凭证 凭据 憑證 鉴权"
_KEYS = "key schlüssel schluessel clé chave chiave sleutel klucz nyckel nøkkel nøgle klíč avain anahtarı khóa kunci"
# The head of a name says what the value is.
HEADS = {
    **dict.fromkeys(_PASSWORDS.split(), Name("password", Proof.ANY)),
    **dict.fromkeys(["pass", "passe", "pw", "clave", "mima"], Name("password", Proof.MIXED)),
    **dict.fromkeys(["pin", "otp", "cvv", "cvc", "验证码", "驗證碼", "認証コード", "인증번호"], Name("pin", Proof.ANY)),
    **dict.fromkeys(_TOKENS.split(), Name("token", Proof.MIXED)),
    **dict.fromkeys(_VAGUE.split(), Name("token", Proof.RANDOM)),
    **dict.fromkeys([*_KEYS.split(), "ключ", "キー", "키", "session"], Name("token", Proof.CASED)),
    **dict.fromkeys(["authorization", "authorisation", "authentication"], Name("authorization", Proof.MIXED)),
    **dict.fromkeys(["signature", "sig", "sign", "hmac", "code", "ticket"], Name("signature", Proof.RANDOM)),
    "cookie": Name("cookie", Proof.RANDOM),
}
# Too short or too common to search for alone.
_CUES = {"sk": [f"sk{after}" for after in "\"'\\=:"], "pat": ["_pat"], "sec": ["_sec"], "code": ["?code=", "&code="]}
_CUES["pw"] = ["_pw", "dpw", "tpw", "rpw", "npw", *(f"pw{after}" for after in "\"'\\=: ]<")]
# What several words amount to. Whom a secret is for does not change what it is, and a bypass is no pass.
_PHRASES = {
    r"pass_(?:word|phrase|code)|(?:seed|recovery|secret)_?phrase|mot_?de_?passe|masterauth": "password",
    r"(?:wifi|wpa)_key|pa?s+wo?r?d(?:_hash$)?|비밀_번호|รห_สผ_าน|प_सवर_ड": "password",
    r"(?:otp|mfa|2_fa)_?seed|connect_sid|api_hash|client_assertion|oauth_verifier": "secret",
    r"(?:recovery|backup|access|secret)_?code": "pass",
    r"(?:verification|security|otp|pin)_?code": "otp",
    r"(?<=word|oken|cret)_(?:for|of)_.*|(?:by|com|sur|over|under|tres|band|low|high|multi)pass": "",
}
_CODE_CUES = [f"{end}{gap}code" for end in ("ry", "up", "ss", "on", "ty") for gap in ("", "_", " ")]
_PHRASE_CUES = ["phrase", "sword", "pswd", "비밀 번호", "seed", "t.sid", "api_hash", "t_assertion", *_CODE_CUES]


def _ending(listed: str) -> re.Pattern[str]:
    """A pattern for what comes before a head, if its last word is one of these."""
    return re.compile(rf"(?<![a-z]){one_of(listed)}_?$")


_TELLING = _ending(
    r"""api access secret private priv auth client app consumer master signing encryption license licence subscription
    shared session refresh bearer oauth bot webhook hmac aes jwt security personal zugangs zugriffs geheim 認証 アクセス
    シークレット 暗号化? 액세스 비밀 인증 암호화 recovery секретный приватный закрытый 秘密 접근
    (?:de|en)crypt\w* authenticat\w+ activation integration application ingest\w* production staging"""
)
# Whose password it is. Before `key` these say little.
_OWNER = _ending(
    """admin root user account service server db database mysql redis smtp ftp mail login require store key ssh wifi wpa
    sign palavra"""
)
# Anywhere before a vague head, these make it a position in a list.
_PAGING = re.compile(r"(?<![a-z])(?:next|last|more|prev|pages?|paging|pagination|cursor)_")
_HARMLESS = _ending(
    r"""(?:public|publishable)(?:_api)? pub continu\w+ sync delta scroll resume skip seek after before start end offset
    \w*mark(?:er)? checkpoint forward backward idempoten\w+ dedup\w* client_request query version revision etag
    con(?:curr|sist)ency cancel\w* change eos bos pad unk stop max min total prompt completion input output num first
    unexpected has is lock lease fencing design boarding by device push trace correlation file folder doc(?:ument)?
    \w*sheet 分页 翻页 下一?页 幂等 公开 公共 公開 次?ページ ページング 페이지 공개 öffentlicher"""
)
# What a key is the key of, when it opens nothing: an object, or something that is done with records.
_KEYED = _ending(
    """cache partition sort row range hash foreign object s3 blob file bucket issue project item record entity event msg
    message i18_n lookup group unique composite natural business shard map request order content site host kms gpg pgp
    chat conv thread job task socket doc image img layer asset media node tenant flag variant experiment batch build
    commit release dpl prj join verify 主 外部 [a-z]{4,}(?:ing|tion)"""
)
_NEUTRAL = one_of(
    r"""s values? val str string text plain plaintext raw b64 base64 hex data v?\d+ prod production dev test staging
    live old new current confirm confirmation again primary secondary header json pem encoded enc
    material encrypted 值 値 값"""
)
_ABOUT = one_of(
    r"""ids? uuid sid names? label title type kind counts? length len size limit usage used budget at on date time
    timestamp ttl age expir\w* exp lifetime url uri endpoint host link path file filename dir ref reference arn version
    policy rules? hint prompt status state required enabled strength format algorithm alg method mode prefix suffix
    last\d* fingerprint thumbprint digest checksum sha\d* md5 etag description message error field scopes? owner by user
    username email address mint stdin encryption symbol index source provider env var pattern regex location preview
    number no attempts? set reset change\w* score level p[aá]g[ei]\w* next cursor p[uú]bli\w+ hash request
    scheme history complexity hasher 指纹 编号 名称 标识 哈希 摘要 提示 策略"""
)
COMPLEMENT = r"(?:api|acc?ess?o|accès|secr[eè]t[ae]|priv[aé]\w+|доступа)"
"""Words that make a head telling from behind, as in `clé API`."""
_HEAD = re.compile(rf"(?:{'|'.join(sorted(HEADS, key=len, reverse=True))})(?:(?=s?(?![a-z]))|(?<![a-z]))")
_WORD = re.compile(rf"[{CJK}]+|(?:[A-Z]+(?![^\W\dA-Z_{CJK}])|[A-Z]?[^\W\dA-Z_{CJK}]+)\d*|\d+")
_COMPLEMENTED = re.compile(rf"(?:_d[eo]?)?_{COMPLEMENT}")
_ENDS_OTHER_WORDS = re.compile(r"passe|pin|otp|psk|mdp|cv[vc]|key|auth|sk|pat|sec|sign?|code|clave|chave|sandi|tok")
_METADATA = re.compile(rf"(?:^|_){_ABOUT}(?:_|$)")
_IDS = r"\w?u?ids? cursor after before next marker etag nonce state hash digest checksum sha\d* integrity signature ref"
_IDENTIFIER = _ending(f"{_IDS} name")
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
    lead = (spelt := words(name)).rpartition("_")[0]
    return bool(_IDENTIFIER.search(spelt) or _HARMLESS.search(lead) or _PAGING.search(spelt) or is_object(lead))


def is_object(name: str) -> bool:
    return bool(_KEYED.search(spelt := words(name))) and not _TELLING.search(spelt)


@lru_cache(maxsize=8192)
def classify(name: str) -> Name | None:
    """What a value under this name would be, or None if the name announces no secret."""
    spelt = reduce(lambda spelt, phrase: re.sub(phrase, _PHRASES[phrase], spelt), _PHRASES, words(name))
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
    complemented = _COMPLEMENTED.fullmatch(after)
    telling = _TELLING.search(before) or complemented or (kind == "password" and _OWNER.search(before))
    idle = (head in ("key", "token") and _PAGING.search(before)) or (proof is Proof.CASED and is_object(before))
    if before in ("has_", "is_") or (_HARMLESS.search(before) and not plainly_password) or (idle and not telling):
        return None
    if telling and kind in ("password", "token") and head not in ("session", "auth", "oauth", "sk", "pat", "sec"):
        proof = Proof.MIXED if proof > Proof.MIXED and "api" not in before else Proof.ANY
    elif (proof is Proof.CASED and before) or (head, after) == ("token", "s"):
        proof = Proof.RANDOM
    if _FILLER.fullmatch(after) or complemented:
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
