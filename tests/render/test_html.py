"""The pages, in a real browser."""

from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests import real
from tests.screens import HOSTILE, program


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, show):
    """Opens a command's page, and holds that it asks for nothing else and runs nothing."""
    page, events = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("dialog", lambda dialog: events.append(dialog.message) or dialog.dismiss())

    def open_page(*arguments):
        show(*arguments, "--html", "page.html")
        address = Path("page.html").resolve().as_uri()
        events.clear()
        page.goto(address)
        assert events == [address]
        assert page.locator("script, img, link, iframe, a, [onmouseover]").count() == 0
        return page

    yield open_page
    page.close()


def tooltip(token):
    return token.evaluate("token => getComputedStyle(token, '::after').content")


def test_hovering_shows_the_id_span_and_bytes(visit):
    tokens = visit("inspect", "-t", "gpt2", "The quick 🦜").locator("[data-tip]")
    assert tokens.all_inner_texts() == ["The", "·quick", "·🦜×3"]
    assert tooltip(tokens.nth(1)) == "none"
    tokens.nth(1).hover()
    assert all(part in tooltip(tokens.nth(1)) for part in ("ID 2068", "3:9", "20 71 75 69 63 6b"))
    tokens.nth(2).hover()
    assert all(part in tooltip(tokens.nth(2)) for part in ("20 f0 9f", "bytes a6", "bytes 9c"))


def test_text_and_names_are_shown_and_never_obeyed(visit):
    name = '"><img src=x onerror=alert(1)>\u202e.txt'
    text = f'{HOSTILE} " onmouseover="alert(1) {{{{ 7*7 }}}} &lt;'
    Path(name).write_text(text, encoding="utf-8")
    for arguments in (
        ("inspect", "-t", "gpt2", name, "more", "--words", "--explain"),
        ("compare", "-t", "gpt2", "-t", "bert", name, text, "--shared"),
    ):
        page = visit(*arguments)
        seen = page.locator("main").inner_text()
        assert "<script>alert(1)</script>" in seen and "{{" in seen and "&lt;" in seen
        assert '"><img src=x' in seen and r"\u202e" in seen
        assert not any(code in page.content() for code in "\x1b\x07\x9b\u202e\ufffd")


def test_a_comparison_is_charted_to_scale(visit):
    files = [real.ntrex()[language] for language in ("eng", "hin")]
    page = visit("compare", "-t", "gpt2", "-t", "t5", *files, "--relative-to", "eng")
    rows = page.locator(".chart tbody tr").all()
    tokens = [int(row.locator("td").nth(2).inner_text().replace(",", "")) for row in rows]
    widths = [row.locator(".bar div").bounding_box()["width"] for row in rows]
    assert len(rows) == 4 and max(widths) > 200
    assert widths == pytest.approx([n * max(widths) / max(tokens) for n in tokens], abs=1)
    assert "lossy" in rows[3].inner_text() and "best" in rows[2].inner_text()


def test_a_large_input_gives_a_bounded_page_that_says_so(visit):
    page = visit("inspect", "-t", "gpt2", real.ntrex()["eng"])
    assert 1_900 < page.locator("[data-tip]").count() <= 2_000
    assert "2,000 of " in page.locator("main").inner_text()
    assert page.get_by_role("heading", name="Costliest words").is_visible()
