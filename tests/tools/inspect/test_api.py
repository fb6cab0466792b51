"""`tokcli.inspect`, against the command."""

import dataclasses
import json
from pathlib import Path

import pytest

import tokcli
from tests.screens import named
from tokcli.engine.errors import TokcliError
from tokcli.tools.inspect import excerpt

TEXT = "Héllo, unaffable 🦜 world"


@pytest.mark.parametrize(
    ("name", "flags", "keywords"),
    [
        ("gpt2", [], {}),
        ("gpt2", ["--words", "--bytes"], {"words": True, "bytes": True}),
        ("gpt2", ["--explain", "--summary"], {"explain": True, "summary": True}),
        ("bert", ["--explain", "--add-special"], {"explain": True, "add_special": True}),
        ("t5", ["--nbest", 3], {"nbest": 3}),
        ("gpt2", ["--start", 2, "--rows", 3], {"start": 2, "rows": 3}),
        ("gpt2", ["--all", "--separator", ","], {"all": True, "separator": ","}),
    ],
)
def test_to_dict_is_the_json_of_the_command(show, capfd, name, flags, keywords):
    printed = show("inspect", "-t", name, TEXT, *flags, "--json")
    assert tokcli.inspect(TEXT, named(name), **keywords).to_dict() == json.loads(printed)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("words", "listed"), [(3_000, 3_000), (210_000, 50)])
def test_a_file_is_listed_as_far_as_json_lists_it(show, words, listed):
    Path("a.txt").write_text(" word" * words)
    result = tokcli.inspect(Path("a.txt"), named("gpt2"))
    assert (len(result.tokens), result.stats.tokens) == (listed, words)
    assert result.to_dict() == json.loads(show("inspect", "-t", "gpt2", "a.txt", "--json"))


def test_a_string_is_text_and_a_path_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.txt", "-"):
        Path(name).write_text("inside")
    result = tokcli.inspect(["a.txt", Path("a.txt"), "-", Path("-")], named("gpt2"))
    assert [one.text for one in result.aligned_texts] == ["a.txt", "inside", "-", "inside"]


def test_a_generator_is_one_input_with_a_document_for_each_string():
    result = tokcli.inspect((text for text in ["The quick", " fox"]), named("gpt2"))
    assert result.ids == (464, 2068, 21831) and result.stats.documents == 2
    assert all(one.label.startswith("<texts>") for one in result.aligned_texts)


@pytest.mark.parametrize("source", ["", [], iter(())])
def test_an_empty_source_has_no_tokens(source):
    assert tokcli.inspect(source, named("gpt2"), summary=True).to_dict()["tokens"] == []


def test_the_result_is_frozen():
    result = tokcli.inspect(TEXT, named("gpt2"), explain=True, summary=True)
    for part in (result, result.stats, result.summary, result.explanations[0]):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(part, dataclasses.fields(part)[0].name, None)
    result.to_dict()["stats"].clear()
    assert result.to_dict()["stats"] and len(repr(result)) < 60


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"start": 2}, "start=2 is past the end"),
        ({"start": -1}, "start must be at least 0"),
        ({"rows": 0}, "rows must be at least 1"),
        ({"rows": 1, "all": True}, "rows and all=True disagree"),
        ({"nbest": 2}, "nbest needs a Unigram model.*explain=True"),
        ({"nbest": 101}, "nbest must be from 1 to 100"),
        ({"threads": 0}, "threads must be at least 1"),
    ],
)
def test_errors_name_keywords(keywords, message):
    with pytest.raises(TokcliError, match=message) as caught:
        tokcli.inspect("a b", named("gpt2"), **keywords)
    assert "--" not in str(caught.value)


def test_too_many_tokens_has_a_remedy_for_each_caller(show, monkeypatch):
    monkeypatch.setattr(excerpt, "MAX_LISTED_TOKENS", 2)
    with pytest.raises(TokcliError, match=r"with start and rows, or use Tokenizer\.spans"):
        tokcli.inspect("a b c", named("gpt2"), all=True)
    with pytest.raises(TokcliError, match="with --start and --rows, or use tokcli encode"):
        show("inspect", "-t", "gpt2", "a b c", "--all")


def test_wrong_arguments_are_type_errors():
    with pytest.raises(TypeError, match="unexpected keyword argument 'html'"):
        tokcli.inspect("a", named("gpt2"), html="a.html")
    with pytest.raises(TypeError, match="not int"):
        tokcli.inspect(["a", 1], named("gpt2"))
