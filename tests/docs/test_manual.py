"""The manual is true: its examples run, its commands parse, and its links lead somewhere."""

import functools
import itertools
import re
import shlex

import pytest

from docs import commands
from tests import real
from tests.docs.__main__ import refresh
from tests.docs.pages import (
    DOWNSTREAM,
    PAGES,
    ROOT,
    Example,
    blocks,
    examples,
    fresh_checkout,
    inline_tokens,
    run,
    tokens,
)
from tokcli.cli.app import COMMANDS, given_texts, typer_command
from tokcli.cli.commands import load_command
from tokcli.engine.loading.registry import encoding_for

ROOT_FLAGS = {"--help", "--version", "--install-completion", "--show-completion"}
command_named = functools.cache(typer_command)


def pages_with(*languages):
    return [page for page in PAGES if any(language in languages for language, _ in blocks(page))]


def require_tokenizers(block):
    for name in re.findall(r"""(?:-t |--model |(?:load|_model|_encoding)\(")([\w.-]+)""", block):
        if name in real.HUB:
            real.model_folder(name)
        elif encoding_for(name) or name.startswith(("claude", "gemini")):  # estimated with o200k
            real.data("openai")


@pytest.mark.parametrize("page", sorted({*pages_with("console", "python", "pycon")} - {DOWNSTREAM}))
def test_examples_print_what_is_shown(page, tmp_path):
    folder = fresh_checkout(tmp_path)
    for language, block in blocks(page):
        if language == "console":
            require_tokenizers(block)
            for example in examples(block):
                code, printed = run(example.command, folder)
                assert example.matches(printed), f"$ {example.command}\n{printed}"
                assert code == 0 or re.search("(?m)^(error|failed): ", example.shown)
        elif language in ("python", "pycon"):
            require_tokenizers(block)
            (folder / ".example").write_text(block, encoding="utf-8")
            runner = "python -m doctest -o ELLIPSIS" if language == "pycon" else "python"
            assert run(f"{runner} .example", folder) == (0, "")


def test_the_readme_works_as_typed(tmp_path):
    folder = fresh_checkout(tmp_path)
    (folder / "corpus.txt").write_bytes((folder / "sample_corpora/prose.txt").read_bytes())
    lines = "".join(block for language, block in blocks("README.md") if language == "sh")
    typed = [line for line in lines.splitlines() if tokcli_calls(line)]
    assert typed
    for line in typed:
        require_tokenizers(line)
        code, printed = run(line, folder)
        assert code == 0, f"$ {line}\n{printed}"


def tokcli_calls(line):
    """The arguments of each tokcli command in a line of shell."""
    words = shlex.shlex(line, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    parts = itertools.groupby(words, lambda word: word in ("|", ">", ">>", "<", "&&", ";"))
    return [call[1:] for _, part in parts if (call := list(part))[0] == "tokcli"]


@pytest.mark.parametrize("page", pages_with("sh", "yaml"))
def test_commands_parse(page):
    for language, block in blocks(page):
        if language in ("sh", "yaml"):
            for line in block.replace("\\\n", " ").replace("run: ", "").splitlines():
                for name, *arguments in tokcli_calls(line):
                    context = command_named(name).make_context(name, arguments)
                    load_command(name).values(given_texts(context.params))


# These also speak of other programs' flags.
@pytest.mark.parametrize(
    "page", sorted({*PAGES} - {"docs/performance.md", "docs/contributing.md", DOWNSTREAM})
)
def test_flags_in_the_text_exist(page):
    parameters = [parameter for name in COMMANDS for parameter in command_named(name).params]
    known = {flag for each in parameters for flag in each.opts + each.secondary_opts}
    code = " ".join(token.content for token in inline_tokens(page) if token.type == "code_inline")
    assert set(re.findall(r"--[a-z][a-z-]*", code)) - known <= ROOT_FLAGS


def anchors(page):
    titles = [b.content for a, b in itertools.pairwise(tokens(page)) if a.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    targets = [token.attrGet("href") or token.attrGet("src") for token in inline_tokens(page)]
    return [target for target in targets if target and not target.startswith("https://")]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert set(PAGES) - set(links("README.md")) == {"README.md"}


def test_the_command_reference_is_fresh():
    assert commands.PAGE.read_text(encoding="utf-8") == commands.page(), "Run `make docs`."


@pytest.mark.parametrize(
    ("shown", "printed", "matches"),
    [
        ("took … s\n", "took 0.2 s\n", True),
        ("a\n…\nd\n", "a\nb\nc\nd\n", True),
        ("a … d\n", "a b\nc d\n", False),
        ("a\n…\nd\n", "a\nb\n", False),
        ("a.\n", "ab\n", False),
        ("", "a\n", False),
    ],
)
def test_only_a_gap_stands_for_other_text(shown, printed, matches):
    assert Example("", shown).matches(printed) == matches


@pytest.mark.parametrize(
    ("command", "shown", "renewed"),
    [
        ("echo new", "old\n", "new\n"),
        ("echo new in 2 s", "old in … s\n", "old in … s\n"),
        ("echo new in 2 s; echo cut…", "old in … s\n…\n", "old in … s\n…\n"),
        ("echo a; echo cut…", "…\ncut…\n", "…\ncut…\n"),
    ],
)
def test_renewing_an_example_keeps_its_gaps(command, shown, renewed, tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text(f"```console\n$ {command}\n{shown}```\n", encoding="utf-8")
    refresh(page, tmp_path)
    assert page.read_text(encoding="utf-8") == f"```console\n$ {command}\n{renewed}```\n"
    assert ("MEND" in capsys.readouterr().out) == renewed.startswith("old")
