"""The pages, in a real browser."""

import json
import math
from itertools import combinations
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import real
from tests.screens import HOSTILE

HINDI = "किताबें स्त्री को दीं"
ARABIC = "اللغة العربية جميلة"
CODE = "def f(x):\n    if x:\n\treturn 1\n"
PHONE = {"width": 360, "height": 640}
TOKENS = ".text .token"


@pytest.fixture
def visit(browser, show):
    """Opens a command's page, and holds that it asks for nothing else and reports no error."""
    contexts, events, addresses = [], [], []

    def open_page(*arguments, **settings):
        show(*arguments, "--html", "page.html")
        contexts.append(browser.new_context(**settings))
        page = contexts[-1].new_page()
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error.message))
        page.on("dialog", lambda dialog: events.append(dialog.message) or dialog.dismiss())
        addresses.append(Path("page.html").resolve().as_uri())
        page.goto(addresses[-1])
        assert page.locator("img, link, iframe, a, pre, [onmouseover]").count() == 0
        assert page.locator("script").count() == 1
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert events == addresses


def rows(page, title):
    """The cells of the tables under a heading."""
    section = page.locator("section", has=page.get_by_role("heading", name=title))
    found = section.locator("tbody tr").all()
    return [row.locator("td").all_text_contents() for row in found]


def gap(a, b):
    """The distance between two boxes, which is negative if they overlap."""
    return max(
        max(a[start] - b[start] - b[size], b[start] - a[start] - a[size])
        for start, size in (("x", "width"), ("y", "height"))
    )


def lit(page, selector):
    return page.locator(f"{selector}.lit").all_text_contents()


def test_a_token_its_id_and_its_row_light_each_other(visit):
    page = visit("inspect", "-t", "gpt2", "The quick 🦜")
    assert page.locator(TOKENS).all_text_contents() == ["The", " quick", " 🦜"]
    assert rows(page, "Tokens")[1][:5] == ["1", " quick", "2068", "3:9", "20 71 75 69 63 6b"]
    for selector in (TOKENS, ".ids span", ".data tbody tr"):
        page.locator("h1").hover()
        assert page.locator(".lit").count() == 0
        page.locator(selector).nth(1).hover()
        assert (lit(page, TOKENS), lit(page, ".ids span")) == ([" quick"], ["2068"])
        assert page.locator("tr.lit td").nth(2).all_text_contents() == ["2068"]
    page.locator(TOKENS).nth(2).hover()
    assert lit(page, ".ids span") == ["12520", "99", "250"] and len(lit(page, "tr")) == 3
    tip = page.get_by_role("tooltip").inner_text()
    assert all(part in tip for part in ("ID 12520", "9:11", "20 f0 9f", "bytes a6", "bytes 9c"))


def test_the_keyboard_steps_through_tokens_ids_and_rows(visit):
    page = visit("inspect", "-t", "gpt2", "The quick brown fox")
    for key, token in [
        ("Tab", "The"),
        ("ArrowRight", " quick"),
        ("End", " fox"),
        ("Tab", "The"),  # the IDs
        ("ArrowRight", " quick"),
        ("Tab", None),  # the button
        ("Tab", "The"),  # the table
        ("ArrowDown", " quick"),
        ("Escape", None),
    ]:
        page.keyboard.press(key)
        assert lit(page, TOKENS) == ([token] if token else []), key
        assert page.locator(".lit").count() == (3 if token else 0)


def test_the_button_copies_what_encode_prints(visit):
    permissions = ["clipboard-read", "clipboard-write"]
    page = visit("inspect", "-t", "gpt2", "The quick brown fox", permissions=permissions)
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "464 2068 7586 21831"


def test_a_page_reads_fully_without_script(visit):
    page = visit("inspect", "-t", "gpt2", "The quick brown fox", java_script_enabled=False)
    page.locator(".ids").click(click_count=3)
    assert page.evaluate("getSelection().toString()").strip() == "464 2068 7586 21831"
    assert "ID 2068" in page.locator(TOKENS).nth(1).get_attribute("title")
    assert len(rows(page, "Tokens")) == 4 and page.locator("button").is_hidden()


def test_the_policy_allows_no_other_script(browser, show):
    show("inspect", "-t", "gpt2", "a", "--html", "page.html")
    path = Path("page.html").resolve()
    other = "<script>document.title = 'ran'</script></body>"
    path.write_text(path.read_text("utf-8").replace("</body>", other), "utf-8")
    with browser.new_page() as page:
        page.goto(path.as_uri())
        assert page.title() == "gpt2 · tokcli" and page.locator("button").is_visible()


@pytest.mark.parametrize("command", [("inspect", "--summary"), ("compare", "-t", "t5", "--shared")])
def test_on_a_phone_the_page_fits_and_the_tooltip_is_by_its_token(visit, command):
    text = "Tokenizers disagree on where antidisestablishmentarianism ends, 世界"
    page = visit(*command, "-t", "gpt2", text, viewport=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    for token in page.locator(TOKENS).all()[:14]:
        token.focus()
        tip = page.get_by_role("tooltip").bounding_box()
        box = token.evaluate("token => token.getClientRects()[0].toJSON()")
        assert 0 <= tip["x"] <= PHONE["width"] - tip["width"]
        assert 0 <= tip["y"] <= PHONE["height"] - tip["height"]
        assert 0 < gap(tip, box) < 12


def luminance(color):
    """As WCAG 2 defines it."""
    linear = [c / 3294.6 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in color]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colors_differ_and_are_readable(visit, scheme):
    page = visit("inspect", "-t", "gpt2", "a b c d e f", color_scheme=scheme)
    pairs = page.locator(TOKENS).evaluate_all(
        r"""tokens => tokens.map(token => getComputedStyle(token)).map(style =>
            [style.color, style.backgroundColor].map(color => color.match(/\d+/g).map(Number)))"""
    )
    for ink, background in pairs:
        darker, lighter = sorted(map(luminance, (ink, background)))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5
        assert (luminance(ink) == lighter) == (scheme == "dark")
    assert min(math.dist(a[1], b[1]) for a, b in combinations(pairs, 2)) > 50


def test_clusters_stay_whole_and_neighbours_differ(visit):
    tokens = visit("inspect", "-t", "gpt2", HINDI).locator(TOKENS)
    texts = [text.strip() for text in tokens.all_text_contents()]
    assert texts == ["कि", "ता", "बें", "स्त्री", "को", "दीं"]
    colors = tokens.evaluate_all("all => all.map(one => getComputedStyle(one).backgroundColor)")
    assert len(set(colors)) == len(texts)


@pytest.mark.parametrize("command", [("inspect",), ("compare", "-t", "gpt2")])
def test_arabic_is_joined_and_runs_from_the_right(visit, command):
    line = visit(*command, "-t", "bert", "--add-special", ARABIC).locator(".text").last
    boxes = [token.bounding_box() for token in line.locator("> .token").all()]
    assert len(boxes) > 10 and boxes == sorted(boxes, key=lambda box: -box["x"])
    cut, whole = line.evaluate(
        """line => {
            const letters = [...line.querySelectorAll(":scope > .token:not(.token-special)")];
            const width = all => all.reduce((n, one) => n + one.getBoundingClientRect().width, 0);
            const cut = width(letters);
            letters[0].innerHTML = letters.map(one => one.innerHTML).join("");
            letters.slice(1).forEach(one => one.remove());
            return [cut, width([letters[0]])];
        }"""
    )
    assert cut == pytest.approx(whole, abs=2)


def test_code_keeps_its_lines_and_indentation(visit):
    lines = visit("inspect", "-t", "smollm2", CODE).locator(".text")
    assert lines.all_inner_texts() == [line + "↵" for line in CODE.splitlines()]


def test_every_view_is_a_table(visit):
    page = visit("inspect", "-t", "gpt2", "--words", "--bytes", "--explain", "strawberry")
    assert rows(page, "Words") == [["strawberry", "3", "strawberry", "301 1831 8396"]]
    assert [row[1] for row in rows(page, "Characters")[:2]] == ["U+0073", "U+0074"]
    assert rows(page, "Stages")[-1] == ["IDs", "301 1831 8396"]
    last_merge = page.locator("details tr").last.locator("td").last.locator(".token")
    assert last_merge.all_text_contents() == ["st", "raw", "berry"]
    assert rows(page, "Statistics")[0] == ["3"]
    assert page.get_by_role("heading", name="Commonest tokens").count() == 0
    page = visit("inspect", "-t", "bert", "--explain", "unaffable")
    assert [row[0] for row in rows(page, "Why")] == ["una", "##ffa", "##ble"]
    assert len(rows(visit("inspect", "-t", "t5", "--nbest", "3", "12345"), "Why")) == 3


def test_view_chooses_the_sections(visit):
    page = visit("inspect", "-t", "gpt2", "--view", "stats", "--summary", "a b")
    assert page.locator(TOKENS).count() == 0 and len(rows(page, "Commonest tokens")) == 2


def test_text_and_names_are_shown_and_never_obeyed(visit):
    name = '"><img src=x onerror=alert(1)>\u202e.txt'
    text = f'{HOSTILE} " onmouseover="alert(1) {{{{ 7*7 }}}} &lt; <!-- </style></title>'
    Path(name).write_text(text, encoding="utf-8")
    tokenizer, token = "<i>&.json", '</script><img src="x">'
    model = {"type": "WordLevel", "vocab": {"?": 0, token: 1}, "unk_token": "?"}
    Path(tokenizer).write_text(json.dumps({"model": model}))
    for arguments in (
        ("inspect", "-t", "gpt2", name, "more", "--words", "--explain", "--summary"),
        ("compare", "-t", "gpt2", "-t", "bert", name, text, "--shared", "--all"),
    ):
        page = visit(*arguments)
        seen = page.locator("main").inner_text()
        assert "<script>alert(1)</script>" in seen and "{{" in seen and "&lt;" in seen
        assert '"><img src=x' in seen and r"\u202e" in seen
        assert not any(code in page.content() for code in "\x1b\x07\x9b\u202e\ufffd")
    page = visit("inspect", "-t", tokenizer, token)
    page.locator(TOKENS).hover()
    assert page.locator("h1").inner_text() == tokenizer
    assert page.get_by_role("tooltip").inner_text().startswith(token.replace(" ", "·"))


def test_a_large_input_gives_a_bounded_page_that_says_so(visit):
    page = visit("inspect", "-t", "gpt2", real.ntrex()["eng"])
    assert page.locator(".ids span").count() == 2_000
    assert "2,000 of " in page.locator("main").inner_text()
    assert page.locator("h2", has_text="Costliest words").is_visible()
    page.locator(TOKENS).last.focus()
    expect(page.locator(".ids .lit")).to_be_in_viewport()
    assert page.locator("tr.lit td").first.inner_text() == "1999"


def test_a_token_lights_the_same_text_under_the_other_tokenizers(visit):
    page = visit("compare", "-t", "gpt2", "-t", "bert", "--add-special", "a strawberry", "b c")
    page.locator(TOKENS, has_text="strawberry").last.hover()
    assert lit(page, TOKENS) == [" strawberry", "strawberry"]
    assert lit(page, ".ids span") == ["41236", "16876"]
    first, second = (page.locator(".text").nth(n).locator("> .token").first for n in (0, 1))
    assert first.bounding_box()["x"] == pytest.approx(second.bounding_box()["x"], abs=1)
    page = visit("compare", "-t", "gpt2", "-t", "bert", "strawberry jam")
    page.keyboard.press("Tab")
    page.locator(TOKENS, has_text="strawberry").focus()
    assert lit(page, TOKENS) == ["st", "raw", "berry", "strawberry"]
    assert page.locator(".differs").all_text_contents() == ["st", "raw", "berry"]


def test_the_tooltip_covers_none_of_the_other_cuts(visit):
    page = visit("compare", "-t", "gpt2", "-t", "bert", "-t", "t5", "a big strawberry jam")
    for line in page.locator(".text").all():
        line.locator(".token", has_text="big").hover()
        tip = page.get_by_role("tooltip").bounding_box()
        boxes = [token.bounding_box() for token in page.locator(".token.lit").all()]
        assert len(boxes) == 3 and all(gap(tip, box) > 0 for box in boxes)


def test_a_comparison_is_charted_to_scale_and_shows_the_start_of_its_cuts(visit):
    files = [real.ntrex()[language] for language in ("eng", "hin")]
    page = visit("compare", "-t", "gpt2", "-t", "t5", *files, "--relative-to", "eng")
    results = rows(page, "Tokens")
    tokens = [int(row[2].replace(",", "")) for row in results]
    widths = [bar.bounding_box()["width"] for bar in page.locator(".bar").all()]
    assert len(results) == 4 and max(widths) > 100
    assert widths == pytest.approx([n * max(widths) / max(tokens) for n in tokens], abs=1)
    assert [row[-2:] for row in results[2:]] == [["50,257", "best"], ["32,100", "lossy"]]
    assert page.locator(TOKENS).count() > 2_000
    assert page.locator("main").inner_text().endswith("This is only the start of the input.")


@pytest.mark.parametrize(("length", "flags"), [(5_000, []), (13_000, ["--all"])])
def test_all_the_cuts_of_a_long_text_line_up(visit, length, flags):
    text = real.ntrex()["eng"].read_text("utf-8")[:length]
    Path("long.txt").write_text(text, "utf-8")
    page = visit("compare", "-t", "gpt2", "-t", "smollm2", "long.txt", *flags)
    lines = page.locator(".text").all_text_contents()
    assert lines[::2] == lines[1::2] and max(map(len, lines)) < 80
    assert "".join(lines[::2]).replace("↵", "\n").replace(r"\r", "") == text


def test_the_ids_of_long_cuts_stay_near_and_bring_their_token_into_view(visit):
    Path("long.txt").write_text(real.ntrex()["eng"].read_text("utf-8")[:3_000], "utf-8")
    page = visit("compare", "-t", "gpt2", "-t", "smollm2", "long.txt")
    assert page.locator(".document").bounding_box()["height"] < 2 * page.viewport_size["height"]
    page.locator(".ids").first.locator("span").nth(400).focus()
    expect(page.locator(".token.lit").first).to_be_in_viewport()


def test_a_page_leaves_the_screen_as_it_is(show):
    arguments = ["compare", "-t", "gpt2", "-t", "t5", real.ntrex()["eng"]]
    assert show(*arguments, "--html", "page.html") == show(*arguments)


def test_vocabularies_and_the_first_difference_are_tables(cli, browser, visit, tmp_path):
    page = visit("compare", "-t", "gpt2", "-t", "bert", "--shared")
    labels = [row[0] for row in rows(page, "Vocabularies")[:3]]
    assert labels == ["Shared", "Only in gpt2", "Only in bert"]
    cli("compare", "-t", "gpt2", "-t", "bert", "Hello world", "--same", "--html", "same.html")
    page = browser.new_page()
    page.goto((tmp_path / "same.html").as_uri())
    found = [row[:3] for row in rows(page, "First difference")]
    assert found == [["gpt2", "Hello", "15496"], ["bert", "hello", "7592"]]
    page.close()


def test_trained_tokenizers_are_compared(visit):
    Path("corpus.txt").write_text(real.ntrex()["eng"].read_text("utf-8")[:20_000], "utf-8")
    page = visit("compare", "--algo", "char,bpe", "--vocab", "400", "corpus.txt")
    assert [row[0] for row in rows(page, "Tokens")] == ["char", "bpe"]
    assert rows(page, "Training")[0][0] == "Trained on"
