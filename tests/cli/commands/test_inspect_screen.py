"""What `inspect` shows, and what stays on a real terminal."""

import re
from pathlib import Path

import pytest

import tokcli
from tests import real
from tests.oracles.libraries import library
from tests.screens import Terminal, named

SENTENCE = "The quick brown fox jumps over the lazy dog, and then it sleeps."
LONG = " ".join([SENTENCE] * 233) + " Farewell"


def ids_of(text):
    return " ".join(map(str, library("gpt2").encode(text)))


def last_screen(folder, *arguments):
    with Terminal(
        folder, "inspect", "-t", real.tokenizer_file("gpt2"), *arguments, columns=80, lines=24
    ) as terminal:
        return terminal.wait_for("exit=0")


def test_a_sentence_stays_on_the_screen_with_its_ids_and_figures(tmp_path):
    screen = last_screen(tmp_path, SENTENCE)
    assert SENTENCE.replace(" ", "·") in screen and ids_of(SENTENCE) in screen
    assert "15 tokens" in screen


def test_a_long_text_ends_with_a_screenful_and_its_ids(tmp_path):
    (tmp_path / "a.txt").write_text(LONG)
    lines = last_screen(tmp_path, "a.txt", "--rows", 3).splitlines()
    text = "".join(line.strip() for line in lines if "·" in line).replace("·", " ")
    ids = " ".join(line.strip() for line in lines if re.fullmatch(r"[\d ]+", line))
    assert len(text) > 400 and LONG.endswith(text) and ids.endswith(ids_of(text))


@pytest.mark.parametrize("text", [SENTENCE, LONG], ids=["short", "long"])
def test_rows_limit_the_table_alone(show, text):
    Path("a.txt").write_text(text)
    above, table = show("inspect", "-t", "gpt2", "a.txt", "--rows", 2).split("Tokens ─")
    assert ids_of(text) in " ".join(above.split())
    assert re.findall(r"\d+:\d+", table) == ["0:3", "3:9"]


@pytest.mark.parametrize("views", [["text"], ["tokens"], ["stats"], ["stats", "text"]])
def test_views(show, views):
    flags = [word for view in views for word in ("--view", view)]
    screen = show("inspect", "-t", "gpt2", "The quick", *flags)
    signs = {"text": "464 2068", "tokens": "3:9", "stats": "lossless"}
    assert {view for view, sign in signs.items() if sign in screen} == set(views)
    as_json = ("inspect", "-t", "gpt2", "The quick", "--json")
    assert show(*as_json, *flags) == show(*as_json)


@pytest.mark.parametrize("flag", ["--words", "--bytes"])
def test_a_token_that_spans_rows_is_listed_once(show, flag):
    screen = show("inspect", "-t", "o200k_base", "你好世界", flag, "--view", "tokens")
    ids = named("o200k_base").encode("你好世界")
    assert [screen.count(f" {id}") for id in ids] == [1, 1]


def test_a_spelled_special_token_gets_a_hint(cli):
    command = ("inspect", "-t", real.model_folder("gpt2"))
    assert "--allow-special" in cli(*command, "a<|endoftext|>b").err
    assert not cli(*command, "a<|endoftext|>b", "--allow-special").err
    assert not cli(*command, "a<|end|>b").err


def test_a_note_is_spelled_for_its_reader(show):
    result = tokcli.inspect("a", named("bert"), explain=True, add_special=True)
    (explanation,) = result.explanations
    assert "add_special=True" in explanation.reason(explanation.pretokens[0])
    note = result.to_dict()["explanations"][0]["pieces"][0]["note"]
    assert note == "The post-processor adds it, as --add-special asks."
    assert note in show("inspect", "-t", "bert", "a", "--explain", "--add-special")
