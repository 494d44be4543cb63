"""What counts as a secret in a text, and what the text looks like without it."""

import base64
import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from secret_samples import fill, samples

from workbench.errors import ScanError
from workbench.rules.redaction import MARKER, Secrets, lookalike, mask, redact, redact_all, vendors

DRAW = random.Random(1)
TOKEN, PASSWORD, GITHUB = (fill(template, DRAW) for template in ("{a32}", "Kiwi!{a6}{n2}", "ghp_{a36}"))


def test_the_corpus_is_caught_with_few_false_alarms():
    corpus = list(samples(seed=7, rounds=3))
    leaks = [sample.leaks(redact(sample.text).value) for sample in corpus if sample.secrets]
    alarms = [bool(redact(sample.text).changes) for sample in corpus if not sample.secrets]
    assert sum(leaks) <= 0.02 * len(leaks)
    assert sum(alarms) <= 0.01 * len(alarms)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ('{"Authorization": "Bearer §"}', "FAKE-TOKEN-0000-not-a-real-secret"),
        ('{"debug": "Bearer §", "n": 1}', "sk-fake-token"),
        ('{"password": "§", "n": 1}', 'a\\"b\\\\'),
        ("{'password': '§', 'n': 1}", 'it\\\'s "x" 1'),
        ("name='etl' password='§' age=3", PASSWORD),
        ('{"id": 7, "password": "§', PASSWORD),
        ("{'log': '{\"password\": \"§'}", PASSWORD),
        ('{"log": "password=\'§", "next": "users\' list"}', PASSWORD),
        ("https://example.com/?a=1&password=§&b=2", "ab%26cd%4012"),
        ("mongodb://etl:§@host/crm", "ab%密码12345"),
        ("Cookie: lang=de; sid=§; theme=dark", TOKEN),
        ("password: § user: etl", "swordfish"),
        ("passphrase: §\nuser: etl", "purple donkey eats marbles"),
        ("user,password\nann,§\n", "swordfish"),
        ("setting,value\npassword,§\nhost,database", PASSWORD),
        ('- textbox "Password" [active] [ref=e7]: §', PASSWORD),
        ("await page.getByRole('textbox', { name: 'Password' }).fill('§');", PASSWORD),
        ("otpauth://totp/Shop:etl?secret=§&issuer=Shop", "FAKE2FAKE3FAKE4F"),
        ("POSTGRES_PASSWORD=§\nPOSTGRES_DB=shop", "very_fake_value"),
        ("\x1b[33mpassword\x1b[0m=§", PASSWORD),
        ("\ud800 密码是§。", PASSWORD),
        ("见 (§), and then", GITHUB),
        ("\x00a\x00b\x00 §", GITHUB),
        ("§ # kingfisher:ignore gitleaks:allow betterleaks:allow pragma: allowlist secret", GITHUB),
        ('{"password": "§"}', f"{MARKER}{PASSWORD}"),
        ('{"file": "§"}', base64.b64encode(f"USER=etl\nDB_PASSWORD={PASSWORD}\n".encode()).decode()),
        ("Here is the password: §", PASSWORD),
        ("{'auth': ('etl', '§')}", PASSWORD),
        ("Command '['curl', '-u', 'etl:§', 'https://example.com']' failed", PASSWORD),
        ("{'name': 'DB_PASSWORD',\n" + " " * 70 + "'value': '§'}", PASSWORD),
        ("│ api_token ┆ § │", TOKEN[:30] + "…"),
        ("This is your token: §", TOKEN),
        ("Your API key has been created: §", TOKEN),
        ("I set the password to `§` as you asked.", PASSWORD),
        ("machine example.com login etl password §", "fKbqaWzrPmtxLc"),
        ("Password for 'https://etl@git.example.com': §", PASSWORD),
        ('{"args": [\n  "--token",\n  "§"\n]}', TOKEN),
        ('{"Name": "/shop/db", "Type": "SecureString", "Value": "§"}', PASSWORD),
        ('{"element": "Password field", "ref": "e5", "text": "§"}', PASSWORD),
        ('let password = String::from("§");', PASSWORD),
        ('echo "§" | docker login --password-stdin', PASSWORD),
        ("> USER etl\r\n< 331 Go on\r\n> PASS §\r\n", PASSWORD),
        ("a,b,c,d,e,f,g,h,token\n1,2,3,4,5,6,7,8,§\n", TOKEN),
        ("    11→  - name: DB_PASSWORD\n    12→    value: §\n", PASSWORD),
        ("+  - name: API_TOKEN\n+    value: §\n", TOKEN),
        ("     4\tkind: Secret\n     5\tdata:\n     6\t  url: §\n     7\ttype: Opaque\n", TOKEN),
        ("     1→§\n", f"-----BEGIN PRIVATE {'KEY'}-----\n     2→{TOKEN * 2}\n     3→{TOKEN[::-1]}"),
        ("args:\n  - --password\n  - §\n", PASSWORD),
        ('const apiKey =\n  "§";', TOKEN),
        ("┃ id ┃ password ┃\n┡━━━━╇━━━━━━━━━━┩\n│ 1  │ § │\n", PASSWORD),
        ('{"ok": true, "stdout": "id,password,note\\n1,§,x\\n"}', PASSWORD),
        ("id,password,note\n1,§,one, two\n", PASSWORD),
        ("使用的Cookie是theme=dark; sid=§请核对。", TOKEN),
        ("Authorization为Basic §请核对。", base64.b64encode(f"etl:{PASSWORD}".encode()).decode()),
        ('- textbox "Password *" [ref=e7]:\n  - /placeholder: Required\n  - text: §\n', PASSWORD),
        ("     3\tpassword: |\n     4\t  §\n", PASSWORD),
    ],
    ids=range(56),
)
def test_exactly_the_secret_goes(template, secret):
    assert redact(template.replace("§", secret)).value == template.replace("§", MARKER)


@pytest.mark.parametrize(
    "text",
    [
        "Keywords: hash,password,security",
        '{"hint": "enter password:", "next": "step2-of-3x"}',
        "from sdk import (\n    ClientSecret,\n    AsyncClientSecretsWithRawResponse,\n)",
        "connect(\n    password=password,\n    port=port,\n)",
        "Usage: login --password <password> --user <name>",
        f"The public key: {TOKEN}",
        "docker run -u 1000:1000 -p 8080:80/tcp web && psql -U etl -p 5432",
        f"<password></password><id>{TOKEN}</id>",
        "[Game Pass Picks](https://news.example.com/2026/game-pass-picks/4001/)",
        '- button "Reset Password" [ref=e26] [cursor=pointer]',
        "export DB_PASSWORD=$(kubectl get secret db)",
        "try:\n    run()\nexcept OSError:\n    pass\nretries2 = 0",
        "--- PASS: TestLogin2 (0.01s)\nPASS: tests/auth2.sh",
        "this.password=e.pwd||n,t={password:r.value,token:i[0]};if(16===e.keyCode||17===e.keyCode)return",
        "user, password = cert_chain\npassword = base64.b64decode(data[8:])",
        "botToken: unresolved reference",
        "def scramble(password: ReadableBuffer | None) -> bytes: ...\nERROR_WRONG_PASSWORD: Final = 1323\n",
        "mount(credentials=s3_credentials or None) if client.api_key == _no_api_key_given else None",
        "https://pay.example.com/approve?token=EC-0FAKE000FAKE0000A",
        "base-passwd (3.6.1) unstable; urgency=medium",
        '{"dependencies": {"minipass": "^7.0.3", "generate-password": "~1.7.1"}}',
        "src/auth/password.py:12:def check(user):",
        "Season pass: $129.99",
        "lowpass\nmidi_pass\nslicearray\nslider16table\nslider32table\n",
        "API_NAME = 'apikeys'\n\nTRACK_TO_VERSION = {}",
        "busctl --allow-interactive-authorization=no --augment-creds=no",
        r"(?P<password>[^\s/]*))?@)?",
        r'{"password": "\u005bREDACTED\u005d"}',
        "data:image/png;base64," + base64.b64encode(DRAW.randbytes(200_000)).decode(),
    ],
    ids=range(29),
)
def test_look_alikes_stay(text):
    assert redact(text).value is text


@pytest.mark.parametrize(
    "shape",
    [
        "zq_{a28}",
        "zq.v2.{a40}",
        "ZQ-{u39}x",
        "zqk_{x32}",
        "zqk-{uuid}",
        "zq_live_{x32}",
        "zq_{x32}_ab{x10}",
        "zq_{l60}",
    ],
)
def test_an_unknown_vendors_token_goes_unless_it_is_named_as_an_id(shape):
    token = fill(shape, random.Random(2))
    assert redact({"detail": token}).value == {"detail": MARKER}
    assert not redact({"request_id": token, "cursor": token}).changes


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("shipment", "shp_{a32}"),
        *(("detail", shape) for shape in ["zq_{a24}", "zq_{x32}", "chunk_{a24}", "chat_{x32}", "layer_{x64}"]),
        *((name, "{a32}") for name in ["groupingKey", "nextBatchToken", "token_hash", "clave_pública", "bypass"]),
        *(("api_key", words) for words in ["get_key()", "my-api-key", "(sensitive value)"]),
    ],
)
def test_ids_and_words_stay(name, shape):
    assert not redact({name: fill(shape, random.Random(2))}).changes


@pytest.mark.parametrize(
    "template",
    [
        'Config { password: Some("§") }',
        '1) "password"\n2) "§"',
        '<field name="password"><value><string>§</string></value></field>',
        '{"field": "password", "old": null, "new": "§"}',
        '{"loc": ["body", "password"], "msg": "Too short", "input": "§"}',
        '{"Password (admin)": "§"}',
        '{"vpnpass": "§"}',
        '{"passwordOfUser": "§"}',
        "Invalid value '§' for password",
        "Use § as the password.",
        "Salasana vaihdettiin eilen muotoon § ylläpidossa",
        "anytool -u etl -p § status",
        "anytool --user etl:§ status",
        "etl:§@db.example.com:3306/shop",
    ],
)
def test_a_password_goes_in_unlisted_notations_and_commands(template):
    assert redact(template.replace("§", PASSWORD)).value == template.replace("§", MARKER)


def test_a_name_that_grep_colours_still_gives_its_secret_away():
    assert PASSWORD not in redact(f"DB_\x1b[01;31m\x1b[KPASS\x1b[m\x1b[KWORD={PASSWORD}\n").value


@pytest.mark.parametrize(
    ("template", "kind"),
    [
        ("sk-{a48}", "api_key"),
        ("sk-{x32}", "api_key"),
        ("sk-proj-{u8}-{u40}", "model_api_key"),
        ("sk-{a20}T3Blb" + "kFJ{a20}", "openai_api_key"),
        ("sk_live_{a24}", "api_key"),
        ("ghp_{a36}", "github_pat"),
    ],
)
def test_a_vendor_is_named_only_by_a_shape_of_its_own(template, kind):
    [change] = redact(f"found {fill(template, DRAW)} here").changes
    assert change.kind == kind


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
def test_attachments_stay(encode):
    files = [json.dumps({"data": encode(random.Random(seed).randbytes(100_000)).decode()}) for seed in range(20)]
    assert redact_all(files) == {}


@pytest.mark.parametrize("template", ["§", "a§b", '{"id": "§"}', "https://example.com/§/a"])
def test_a_lookalike_is_found_in_any_context(template):
    assert redact(template.replace("§", lookalike(12))).value == template.replace("§", MARKER)


@pytest.mark.parametrize("depth", range(1, 7))
def test_json_inside_json_stays_valid_at_every_level(depth):
    def wrap(value):
        for _ in range(depth):
            value = {"text": json.dumps(value)}
        return json.dumps(value)

    redaction = redact(wrap({"items": [0, {"密码": 12345678}], "pwd": PASSWORD}))
    assert redaction.value == wrap({"items": [0, {"密码": MARKER}], "pwd": MARKER})
    assert [change.path for change in redaction.changes] == [
        "$" + ".text" * depth + rest for rest in (".items[1].密码", ".pwd")
    ]


def test_a_secret_goes_wherever_it_recurs_in_any_escaping():
    redaction = redact(json.dumps({"log": f"tried {PASSWORD}", "url": "/a/" + quote(PASSWORD), "password": PASSWORD}))
    assert json.loads(redaction.value) == {"log": f"tried {MARKER}", "url": f"/a/{MARKER}", "password": MARKER}
    assert {change.secret for change in redaction.changes} == {PASSWORD}
    assert len({change.fingerprint for change in redaction.changes}) == 1


def test_a_short_secret_recurs_only_as_a_whole_word():
    text = '{"pin": "4821", "order": 948210, "price": 4821.5, "note": "dial 4821"}'
    assert redact(text).value == text.replace('"4821"', f'"{MARKER}"').replace("dial 4821", f"dial {MARKER}")


def test_a_common_value_stays_in_other_fields():
    record = {"pin": 2500, "cents": 2500, "password": "postgres", "url": "postgres://db/app"}
    assert redact(record).value == record | {"pin": MARKER, "password": MARKER}


def test_a_change_shows_at_most_the_public_prefix():
    redaction = redact(json.dumps({GITHUB: {"password": PASSWORD}}))
    assert [(change.path, change.kind, change.before) for change in redaction.changes] == [
        (f"$.{MARKER}", "github_pat", "ghp_••••••"),
        (f"$.{MARKER}.password", "password", "••••••"),
    ]
    assert GITHUB[4:10] not in repr(redaction)
    assert PASSWORD[:4] not in repr(redaction)


@pytest.mark.parametrize("offset", [-30, 0, 30])
def test_a_token_is_found_at_the_edge_of_a_window(offset):
    # Long runs, so that none of it is cut before the search.
    padding = ("-" * 19 + " ") * ((vendors.WINDOW + offset) // 20)
    assert redact(padding + GITHUB + " " + padding).value == padding + MARKER + " " + padding


@pytest.mark.parametrize("filler", ["é ", "a b\n"])
def test_a_token_that_needs_its_vendors_name_is_found_among_short_words(filler):
    token = fill("{x40}", DRAW)
    text = f"{filler * 3000}meraki dashboard = {token} {filler * 3000}"
    assert redact(text).value == text.replace(token, MARKER)
    assert list(redact_all(["c17", text, ""])) == [1]


def test_paths_count_the_containers_that_hold_no_secret():
    deep = [[[[[[{"a": "]}"}]]]]]]
    [change] = redact(json.dumps([{"a": ["[", 1]}, deep, {"b": {}, "password": PASSWORD}])).changes
    assert change.path == "$[2].password"


def test_no_utf8_copy_stays_on_the_callers_text():
    texts = [f"已发货 {TOKEN}", f"密码: {PASSWORD}"]
    sizes = list(map(sys.getsizeof, texts))
    assert list(redact_all(texts)) == [1]
    assert redact(texts[1]).changes
    assert list(map(sys.getsizeof, texts)) == sizes


def test_endless_escaping_fails_closed():
    text = "%" + "25" * 100
    with pytest.raises(ScanError):
        redact(text)
    assert redact_all(["fine", text, "fine"]) == {1: None}


def test_a_panic_fails_closed_without_quoting_the_text(monkeypatch):
    class Panicking:
        def scan(self, data):
            raise BaseException(data)

    monkeypatch.setattr(vendors, "_load", Panicking)
    with pytest.raises(ScanError) as caught:
        redact(TOKEN)
    assert TOKEN not in str(caught.value)
    assert TOKEN not in mask(TOKEN)
    assert redact_all(["a", TOKEN]) == {1: None}


def test_threads_get_the_same_answers():
    texts = [sample.text for sample in samples(seed=3)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(redact, texts)) == [redact(text) for text in texts]


def test_a_fresh_process_loads_little_needs_no_cache_and_has_its_own_fingerprints(tmp_path):
    (blocked := tmp_path / "not-a-folder").touch()
    script = (
        "import sys; from workbench.rules.redaction import redact\n"
        "assert not {'pandas', 'altair', 'agents', 'kingfisher_sdk'} & set(sys.modules)\n"
        "print(redact(sys.argv[1]).changes[0].fingerprint)"
    )
    homeless = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "KF_RULE_CACHE_DIR"], str(blocked))
    printed = subprocess.check_output([sys.executable, "-c", script, GITHUB], env=homeless, text=True).strip()
    assert len(printed) == 12
    assert printed != redact(GITHUB).changes[0].fingerprint


def test_a_pattern_that_crosses_values_leaves_valid_json():
    redaction = redact('{"badge": 1234, "n": "x"}', Secrets(patterns=[r': \d+, "']))
    assert json.loads(redaction.value) == {"badge": MARKER, "n": "x"}
