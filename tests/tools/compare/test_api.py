"""`tokcli.compare`, against the command."""

import dataclasses
import json
from pathlib import Path

import pytest

import tokcli
from tests.screens import named
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError
from tokcli.engine.metrics import BoundTokenizer
from tokcli.render.compare import cuts
from tokcli.tools.compare import excerpts
from tokcli.tools.compare.reading import compare_documents

PAIR = ("-t", "gpt2", "-t", "bert")


@pytest.fixture
def pair():
    return [named("gpt2"), named("bert")]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("texts").mkdir()
    Path("texts/eng.txt").write_text("one two\nthree\n")
    Path("texts/deu.txt").write_text("eins zwei\ndrei\n")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("arguments", "source", "keywords"),
    [
        (["Hello world"], "Hello world", {}),
        (["a b", "texts/eng.txt", "a b"], ("a b", Path("texts/eng.txt"), "a b"), {}),
        (["texts", "--relative-to", "eng"], Path("texts"), {"relative_to": "eng"}),
        (["texts", "--glob", "e*", "--lines"], [Path("texts")], {"glob": "e*", "lines": True}),
        (["a", "--model", "gpt-4o"], "a", {"model": "gpt-4o"}),
        (["a", "--price-in", 2.5, "--context", 9], "a", {"price_in": 2.5, "context": 9}),
        (["a", "--shared", "--add-special"], "a", {"shared": True, "add_special": True}),
        (["--shared"], None, {"shared": True}),
    ],
)
def test_to_dict_is_the_json_of_the_command(show, capfd, pair, arguments, source, keywords):
    printed = show("compare", *PAIR, *arguments, "--json")
    assert tokcli.compare(source, pair, **keywords).to_dict() == json.loads(printed)
    assert capfd.readouterr() == ("", "")


def test_ids_that_differ_are_part_of_the_result(pair):
    result = tokcli.compare("Hello world", pair, same=True)
    assert result.same is False and result.first_difference.ids == (15496, 7592)
    assert tokcli.compare("Hello world", [pair[0], pair[0]], same=True).same is True
    assert tokcli.compare(None, pair, shared=True).same is None


@pytest.mark.usefixtures("files")
def test_a_lazy_iterable_has_one_input_for_each_run_of_strings(pair):
    source = iter(["a", "b", Path("texts/eng.txt"), "texts/deu.txt"])
    result = tokcli.compare(source, pair, relative_to=Path("texts/eng.txt"))
    inputs = [(row[0].input, row[0].stats.documents, row[0].stats.bytes) for row in result.by_input]
    assert inputs == [("<texts>", 2, 2), ("texts/eng.txt", 1, 14), ("<texts>", 1, 13)]
    assert result.by_input[1][0].premium == 1


@pytest.mark.parametrize("source", ["", [], iter(())])
def test_an_empty_source_is_one_input_with_no_tokens(pair, source):
    assert [one.stats.tokens for one in tokcli.compare(source, pair).results] == [0, 0]


def test_the_result_is_frozen(pair):
    result = tokcli.compare("a b", pair, shared=True)
    for part in (result, result.results[0], result.first_difference, result.overlaps[0]):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(part, dataclasses.fields(part)[0].name, None)
    result.to_dict()["first_difference"]["ids"].clear()
    assert result.to_dict()["first_difference"]["ids"] and len(repr(result)) < 60


@pytest.mark.parametrize(
    ("source", "count", "keywords", "message"),
    [
        ("a", 1, {"same": True}, "same=True needs two tokenizers"),
        ("", 2, {"same": True}, "same=True has no text"),
        (None, 2, {}, "There is no source"),
        (None, 2, {"shared": True, "same": True}, "There is no source"),
        ("a", 2, {"relative_to": "b"}, 'relative_to="b" is not among the inputs'),
        (["a", ""], 2, {"relative_to": ""}, 'relative_to="" has no tokens'),
        ("a", 2, {"price_out": 1}, "price_out needs price_in"),
        ("a", 2, {"context": 0}, "context must be at least 1"),
        ("a", 0, {}, "There is no tokenizer"),
    ],
)
def test_errors_name_keywords(pair, source, count, keywords, message):
    with pytest.raises(TokcliError, match=message) as caught:
        tokcli.compare(source, pair[:count], **keywords)
    assert "--" not in str(caught.value)


def test_an_unknown_keyword_is_a_type_error(pair):
    with pytest.raises(TypeError, match="unexpected keyword argument 'format'"):
        tokcli.compare("a", pair, format="csv")


def test_all_refuses_more_tokens_than_can_be_listed(pair, monkeypatch):
    monkeypatch.setattr(excerpts, "MAX_LISTED_TOKENS", 4)
    assert tokcli.compare("one two", pair, all=True).is_aligned_whole
    assert tokcli.compare("one two three", pair).is_aligned_whole
    with pytest.raises(TokcliError, match="at most 4 tokens"):
        tokcli.compare("one two three", pair, all=True)


def test_all_joins_a_document_that_spans_blocks(pair):
    text = "The unaffable cat sat.\n" * 40
    documents = Documents(InputOptions(text=text), block_size=300)
    result = compare_documents([BoundTokenizer(pair[0])], documents, [None], aligns_all=True)
    ((_, (aligned,)),) = result.aligned_documents
    assert [token.id for token in aligned.tokens] == pair[0].encode(text)


def test_all_is_not_suggested_where_it_would_be_refused(pair, monkeypatch):
    result = tokcli.compare("word " * 200, pair)
    assert "--all" in cuts.excerpt_note(result)
    monkeypatch.setattr(cuts, "MAX_LISTED_TOKENS", 300)
    assert "--all" not in cuts.excerpt_note(result)
