"""What a user sees or shares holds no secret and no live markup."""

import hashlib
import json
import random
import sys

import pytest
from helpers import capture_of, take_last, token

import workbench as wb

MARKUP = "<script>alert(1)</script>"


def everything(replay, folder):
    capture = replay.capture
    tables = [capture.results, capture.profile, replay.decisions, replay.findings, replay.redactions, replay.runs]
    tables += [replay.reasons, replay.compare(*list(replay.candidates)[:2]), wb.suggest(capture).evidence]
    pages = [thing._repr_html_() for thing in (capture, replay, replay.diff(), replay.score(), wb.suggest(capture))]
    pages.append(replay.report(folder / "report.html").read_text(encoding="utf-8"))
    rest = [repr(replay), replay.savings_chart().to_json(), replay.chart(by_tool=True).to_json()]
    rest.append(capture.save(folder / "saved.jsonl").read_text(encoding="utf-8"))
    return "".join(table.to_csv() for table in tables) + "".join(rest), "".join(pages)


def raises(ctx, results):
    raise ValueError(str(results[0].output)[-30:-3])


def test_a_secret_shows_nowhere_wherever_it_was_and_whatever_a_callback_does(tmp_path):
    secrets = [token(seed) for seed in range(5)]
    capture = wb.load(
        [
            {
                "tool": "a",
                "arguments": {"password": secrets[0]},
                "output": f'{{"echo": "{secrets[0]}"}}',
                "label": "ok",
            },
            {"tool": MARKUP, "output": {"note": MARKUP, "api_key": secrets[1]}, "label": MARKUP},
            {"tool": "b", "output": f'{{"seen before": "{secrets[1]}"}}'},
            {"tool": "b", "output": f'{{"ok": false, "Authorization": "Bearer {secrets[2]}'},
            {"tool": "b", "conversation": f"Bearer {secrets[3]}", "output": "\ud800"},
            {"tool": "b", "output": {"customer": f"ACME-{secrets[4]}"}},
        ]
    )
    candidates = {
        MARKUP: take_last,
        "tail": lambda ctx, results: wb.accept(str(results[0].output)[-22:]),
        "quotes": lambda ctx, results: wb.reject(str(results[0].output)),
        "raises": raises,
        "gate": wb.Gate(secrets=wb.Secrets(patterns=[r"ACME-\w+"])),
    }
    replay = wb.replay(capture, candidates)
    data, pages = everything(replay, tmp_path)
    assert [secret for secret in secrets[:4] if secret[-14:-4] in data + pages] == []
    assert secrets[4][-14:-4] not in replay.decisions.to_csv() + replay.diff()._repr_html_()
    assert "<script" not in pages
    assert capture.raw(1)["api_key"] == secrets[1]


def test_no_hash_confirms_a_guessed_password():
    texts = [json.dumps({"password": guess}) for guess in ("hunter2!", "letmein9")]
    decisions = wb.replay(capture_of(*texts), take_last).decisions
    assert decisions.result_hash.nunique() == decisions.final_hash.nunique() == 1
    assert decisions.final_output[0] == '{"password": "••••••"}'
    assert not hashlib.sha256(texts[0].encode()).hexdigest().startswith(decisions.result_hash[0])


def test_empty_arguments_are_told_from_unknown_ones():
    call = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "t", "arguments": ""}}]}
    assert list(wb.load([call, {"role": "tool", "tool_call_id": "a", "content": "1"}]).results.arguments) == [""]
    assert list(wb.load([{"tool": "t", "output": "1"}]).results.arguments) == [None]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name.")
def test_a_problem_shows_in_a_file_whose_name_is_not_text(tmp_path):
    (tmp_path / "a\udcff.jsonl").write_text('{"tool": "t", "output": "1"}\n{"tool": x\n')
    assert list(wb.load(tmp_path).problems.source) == ["a\\udcff.jsonl"]


def test_a_secret_in_the_context_is_a_finding_and_is_not_shown():
    key = random.Random(0).randbytes(16).hex()
    context = {"api_token": key, "password": "postgres"}

    def links(ctx, results):
        return wb.accept(f"https://example.com/postgres/{ctx.context['api_token']}")

    replay = wb.replay([{"tool": "t", "output": "{}"}], links, context=context)
    assert list(replay.decisions.final_output) == ["https://example.com/postgres/••••••"]
    assert list(replay.findings.finding) == ["sensitive"]
    assert key not in wb.check(links, context=context, only="sound").cases.to_csv()
