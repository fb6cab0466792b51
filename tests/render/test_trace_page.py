"""The page of `train --html`, in a real browser."""

from pathlib import Path

import pytest

from tests.screens import HOSTILE
from tests.training import CODE, LANGUAGES, PROSE, TOY


@pytest.fixture
def visit(browser, show):
    """Trains and opens the page, which must ask for nothing else and report no error."""
    events = []

    def open_page(*arguments, **settings):
        show("train", *arguments, "--force", "--html", "page.html")
        page, address = browser.new_page(**settings), Path("page.html").resolve().as_uri()
        page.on("request", lambda request: request.url == address or events.append(request.url))
        for name in ("console", "pageerror", "dialog"):
            page.on(name, lambda event: events.append(event))
        page.goto(address)
        return page

    yield open_page
    assert events == []


def title(page):
    return " ".join(page.locator("article:visible > h2").inner_text().split())


def tokens(page, panel, kind="token"):
    section = page.locator("section:visible", has=page.locator("h2", has_text=panel))
    return section.locator(f".{kind}").all_text_contents()


def test_buttons_and_keys_step_through_the_merges(visit):
    page = visit(TOY, "--textbook", "--max-merges", 5)
    assert title(page).startswith("Start") and page.locator("#previous").is_disabled()
    assert tokens(page, "Words")[:4] == ["l", "o", "w", "</w>"]
    for _ in range(3):
        page.get_by_role("button", name="Next").click()
    assert title(page) == "Merge 3 est + </w> → est</w> count 9"
    assert tokens(page, "Words", "new") == ["est</w>"] * 2
    assert tokens(page, "Best pairs", "new") == ["est", "</w>"]
    assert tokens(page, "Vocabulary")[-3:] == ["es", "est", "est</w>"]
    assert tokens(page, "Vocabulary", "new") == ["est</w>"]
    page.get_by_role("button", name="Previous").click()
    assert title(page).startswith("Merge 2 ")
    page.get_by_role("slider").focus()
    for key, step in (("ArrowLeft", 1), ("ArrowRight", 2), ("End", 5), ("ArrowRight", 5)):
        page.keyboard.press(key)
        assert title(page).startswith(f"Merge {step} ")
    assert page.locator("#next").is_disabled()


def test_without_script_all_steps_are_there_in_order(visit):
    page = visit(TOY, "--algo", "wordpiece", "--max-merges", 2, java_script_enabled=False)
    titles = page.locator("article:visible > h2 > span:first-child").all_inner_texts()
    assert titles == ["Start", "Merge 1", "Merge 2"]
    assert not page.locator("nav").is_visible() and "Score" in page.inner_text("main")


def test_a_round_shows_what_was_pruned_and_the_words_that_changed(visit):
    page = visit(PROSE, "--algo", "unigram", "--vocab", 500)
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    assert "prunes" in title(page)
    assert set(tokens(page, "Words", "gone")) & set(tokens(page, "Vocabulary", "gone"))
    assert "".join(tokens(page, "Words", "gone")) == "".join(tokens(page, "Words", "new"))


def test_the_seed_shows_words_that_are_cut(visit):
    page = visit(PROSE, "--algo", "unigram", "--vocab", 500)
    rows = page.locator("section:visible", has=page.locator("h2", has_text="Words")).locator("tr")
    assert title(page).startswith("Seed")
    assert min(row.locator(".token").count() for row in rows.all()[1:]) > 1


def test_an_arabic_token_ends_on_its_left(visit):
    Path("a.txt").write_text("في في في", encoding="utf-8")
    page = visit("a.txt", "--textbook")
    page.keyboard.press("End")
    for place in ("article:visible > h2", "dd:visible", "td:visible"):
        token = page.locator(f"{place} .new", has_text="في</w>").first
        box, marker = token.bounding_box(), token.locator(".mark").bounding_box()
        assert marker["x"] - box["x"] < box["x"] + box["width"] - marker["x"] - marker["width"]


def test_both_cuts_of_a_long_word_fit_in_their_card(visit):
    Path("a.txt").write_text("incomprehensibilities " * 2 + "the cat " * 50, encoding="utf-8")
    page = visit(
        "a.txt", "--algo", "unigram", "--vocab", 259, viewport={"width": 900, "height": 600}
    )
    for _ in page.locator("article").all():
        for box in page.locator(".scroll:visible").all():
            assert box.evaluate("box => box.scrollWidth - box.clientWidth") == 0
        page.keyboard.press("ArrowRight")


def test_it_reaches_the_superwords_and_stays_small(visit):
    page = visit(PROSE, CODE, *LANGUAGES, "--superwords", "--vocab", 2000)
    page.keyboard.press("End")
    assert any(" " in token.strip() for token in tokens(page, "Vocabulary"))
    assert Path("page.html").stat().st_size < 600_000


def test_text_is_shown_and_never_obeyed(visit):
    Path("a.txt").write_text(f"<script>alert(1)</script> {HOSTILE}", encoding="utf-8")
    page = visit("a.txt", "--textbook", "--special", "<img src=x>")
    assert "<script>alert(1)</script></w>" in page.text_content("main")
    assert page.locator("main script, img").count() == 0
    assert not any(code in page.content() for code in "\x1b\x07\x9b\u202e")


@pytest.mark.parametrize(
    "flags",
    ["a.txt", "tokenizer.json", "x.json -o x.json", "p.html --algo word", "p.html --save-counts c"],
)
def test_a_page_that_cannot_be_written_is_refused_before_training(cli, tmp_path, flags):
    (tmp_path / "a.txt").write_text("text")
    cli("train", "a.txt", "--html", *flags.split()).error()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.txt", "text")]
