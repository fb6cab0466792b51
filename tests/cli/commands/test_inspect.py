import json
from pathlib import Path

import pytest

from tests import real
from tests.oracles.libraries import library
from tokcli.engine.errors import TokcliError


@pytest.fixture
def inspect(show):
    return lambda *arguments: json.loads(show("inspect", *arguments, "--json"))


def test_the_report_of_a_sentence(cli):
    report = cli("inspect", "-t", real.tokenizer_file("gpt2"), "--json", input="The quick fox").json
    tokens = [(t["id"], t["text"], t["start"], t["end"]) for t in report["tokens"]]
    assert tokens == [(464, "The", 0, 3), (2068, " quick", 3, 9), (21831, " fox", 9, 13)]
    assert report["unit"] == "chars" and report["complete"]
    expected = {"tokens": 3, "words": 3, "chars": 13, "bytes": 13, "tokens_per_word": 1}
    expected |= {"bytes_per_token": 13 / 3, "whole_word_share": 1, "lossless": True}
    assert expected.items() <= report["stats"].items()


def test_a_split_character_shares_its_span_and_tiles_its_bytes(inspect):
    report = inspect("-t", "gpt2", "🦜")
    tokens = [(token["start"], token["end"], token["hex"]) for token in report["tokens"]]
    assert tokens == [(0, 1, "f09f"), (0, 1, "a6"), (0, 1, "9c")]
    assert report["stats"]["byte_fallback_share"] == 1


def test_spans_survive_a_normalizer(inspect):
    text = "ﬁne  Héllo\x00 ㍿ x"
    for name in ("bert", "t5"):
        report = inspect("-t", name, "--text", text.replace("\x00", "\u200b"), "--words")
        last = report["tokens"][-1]
        assert text[last["start"] : last["end"]].strip() == "x"
        assert all(word["ids"] for word in report["words"])


def test_bytes_and_words(inspect):
    report = inspect("-t", "gpt2", "strawberry é", "--bytes", "--words")
    assert report["words"][0]["tokens"] == ["st", "raw", "berry"]
    last = report["characters"][-1]
    assert (last["character"], last["code_point"], last["hex"]) == ("é", 0xE9, "c3a9")
    assert last["ids"] == [report["tokens"][-1]["id"]]


def test_an_unknown_word_is_not_kept_whole(cli):
    result = cli("inspect", "-t", real.model_folder("bert"), "hello xyz界 ᚠᚢ", "--json")
    stats = result.json["stats"]
    assert (stats["words"], stats["unknown"], stats["whole_word_share"]) == (4, 2, 0.25)
    assert not stats["lossless"] and "unknown token 2 times" in result.err


@pytest.mark.parametrize("language", ["cmn", "jpn", "tha", "mya"])
def test_scripts_without_spaces_get_tokens_per_character(show, inspect, language):
    line = real.ntrex()[language].read_text(encoding="utf-8").splitlines()[0]
    assert inspect("-t", "gpt2", "--text", line)["stats"]["tokens_per_word"] is None
    screen = show("inspect", "-t", "gpt2", "--text", line)
    assert "tokens per character" in screen and "tokens per word" not in screen


def test_a_large_input_is_summarised_and_any_rows_can_be_had(show, inspect):
    text = real.ntrex()["hin"].read_bytes().decode() * 2
    Path("a.txt").write_bytes(text.encode())
    ids = library("gpt2").encode(text[: len(text) // 2]) * 2
    report = inspect("-t", "gpt2", "a.txt", "--start", len(ids) - 7)
    assert [token["id"] for token in report["tokens"]] == ids[-7:]
    assert report["tokens"][-1]["end"] == len(text) and not report["complete"]
    assert report["summary"]["distinct_tokens"] == len(set(ids))
    assert sum(report["summary"]["histogram"].values()) == report["stats"]["words"]
    assert "--start 20 goes on" in show("inspect", "-t", "gpt2", "a.txt")


def test_arguments_are_files_or_else_texts(inspect):
    Path("notes").write_text("from the file")
    report = inspect("-t", "gpt2", "notes", "3.14", "e.g. this", "and/or that", "Hello.")
    assert report["stats"]["documents"] == 5 and report["tokens"][0]["text"] == "from"


@pytest.mark.parametrize("name", ["notes.txt", "data/notes", "a.mp3"])
def test_a_missing_path_is_not_taken_for_text(cli, name):
    assert f"--text {name}" in cli("inspect", name).error()


def test_empty_and_invalid_input(show, inspect):
    assert "The text is empty." in show("inspect", "-t", "gpt2", "--text", "", "--summary")
    assert inspect("-t", "bert", "--text", " ", "--explain")["stats"]["bytes_per_token"] is None
    Path("a").write_bytes(b"a\xff")
    assert "not UTF-8" in show("inspect", "-t", "gpt2", "a", "--raw", "--bytes", "--explain")
    with pytest.raises(TokcliError, match="charset="):
        show("inspect", "-t", "gpt2", "a")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a b", "--start", 2], "past the end"),
        (["a b", "--rows", 1, "--all"], "disagree"),
        (["a b", "--nbest", 2], "needs a Unigram model"),
        (["a b", "--html", "-"], "a name to write to"),
        (["--text", "a " * 20_000, "--explain"], "20,000 bytes"),
    ],
)
def test_refusals(show, arguments, message):
    with pytest.raises(TokcliError, match=message):
        show("inspect", "-t", "gpt2", *arguments)
