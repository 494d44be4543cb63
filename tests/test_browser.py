import json
import shutil

import pytest
from helpers import token
from lab import command, open_lab, serving
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")


@pytest.fixture
def page():
    """Closed with its test, since Playwright keeps an event loop running that would stop `asyncio.run` in others."""
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet).new_page()


def test_the_first_notebook_in_a_real_jupyterlab(page, tmp_path):
    outputs = [{"receipt": 1}, {"receipt": 2}, {"ok": False, "error": "余额不足 $5 or $6 <b>"}, {"password": token()}]
    rows = [
        {"tool": "charge", "arguments": {"n": n // 2 * n}, "output": json.dumps(o, ensure_ascii=False)}
        for n, o in enumerate(outputs)
    ]
    (tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, rows)))
    expect.set_options(timeout=60_000)
    page.set_viewport_size({"width": 1366, "height": 900})
    with serving(tmp_path, "mine.jsonl") as address:
        outside = open_lab(page, address)
        command(page, "notebook:run-all-cells")
        expect(page.locator(".wb .count").first).to_have_text("1–12 of 12")

        page.locator(".wb .bars tr", has_text="tool_failed").first.locator(".bar").click()
        expect(page.locator(".wb .count").first).to_have_text("1–1 of 1")
        page.locator(".wb tr[data-act]").click()
        expect(page.locator(".wb .opened")).to_contain_text("余额不足 $5 or $6 <b>")
        expect(page.locator(".wb .opened")).to_contain_text("$.ok is false")

        page.locator(".lm-TabBar-tab", has_text="Rules").click()
        page.get_by_role("checkbox", name="duplicate").click()
        expect(page.locator(".wb .info")).to_have_text("That change moved 1 decision.")
        expect(page.locator(".wb .card", has_text="draft")).to_contain_text("accepted 2")

        command(page, "docmanager:save")
        assert page.locator("mjx-container").count() == 0
        assert token() not in page.content()
    saved = (tmp_path / "notebooks" / "1-start-here.ipynb").read_text(encoding="utf-8")
    assert "4 results" in saved
    assert token() not in saved
    assert outside == []
