"""What a Python caller may give as a source."""

import itertools
import sqlite3
from pathlib import Path

import pytest

import tokcli
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.texts import document_fragments
from tokcli.tools.common import arguments, keywords
from tokcli.tools.common.arguments import corpus_inputs, source_inputs, tokenizer_choice


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.txt", "-"):
        Path(name).write_text(f"in {name}")


def read(inputs, **settings):
    found = document_fragments(Documents(inputs, **settings))
    return [(str(location), "".join(fragments)) for location, fragments in found]


def test_a_string_is_text_and_a_path_is_a_file():
    assert read(source_inputs("a.txt", {})) == [("<text>", "a.txt")]
    assert read(source_inputs("\ufeffa", {})) == [("<text>", "\ufeffa")]
    assert read(source_inputs(Path("a.txt"), {})) == [("a.txt", "in a.txt")]
    assert read(source_inputs(Path("-"), {})) == [("./-", "in -")]
    assert read(source_inputs([], {})) == []


@pytest.mark.parametrize("block_size", [4, 1 << 20])
def test_texts_and_paths_mix_in_any_order(block_size):
    items = iter([Path("a.txt"), "one", "", "a longer text", Path("a.txt"), "two"])
    assert read(source_inputs(items, {}), block_size=block_size) == [
        ("a.txt", "in a.txt"),
        ("<texts>, document 1", "one"),
        ("<texts>, document 2", ""),
        ("<texts>, document 3", "a longer text"),
        ("a.txt", "in a.txt"),
        ("<texts>, document 1", "two"),
    ]


@pytest.mark.parametrize("block_size", [4, 1 << 20])
def test_the_reading_keywords_apply_to_each_text(block_size):
    inputs = source_inputs(["a\rbbbbb\n", "c"], {"lines": True, "newlines": "lf"})
    expected = [(f"<texts>, line {n}", text) for n, text in enumerate(["a", "bbbbb", "c"], 1)]
    assert read(inputs, block_size=block_size) == expected
    records = source_inputs(['{"a": "x"}', '{"a": "y"}'], {"field": "a"})
    assert [text for _, text in read(records, block_size=block_size)] == ["x", "y"]


def test_an_endless_iterable_is_read_as_far_as_needed():
    numbers = itertools.count()
    found = document_fragments(Documents(source_inputs(map(str, numbers), {})))
    assert ["".join(text) for _, text in itertools.islice(found, 3)] == ["0", "1", "2"]
    assert next(numbers) < 10


def test_an_iterable_is_advanced_on_the_callers_thread():
    def rows():
        query = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 3000) "
        query += "SELECT hex(zeroblob(600)) FROM n"
        return (text for (text,) in sqlite3.connect(":memory:").execute(query))

    assert len(read(source_inputs(rows(), {}), threads=2)) == 3000
    assert len(tokcli.load("builtin").encode_batch(rows(), threads=2)) == 3000


def test_a_bad_item_is_named():
    with pytest.raises(tokcli.TokcliError, match=r"document 2 is not UTF-8.*skip_bad=True"):
        read(source_inputs(["a", b"\xff"], {}))
    with pytest.raises(TypeError, match="not NoneType"):
        read(source_inputs(["a", None], {}))


def test_in_a_corpus_a_string_is_a_path():
    assert read(corpus_inputs("a.txt", None, {})) == [("a.txt", "in a.txt")]
    assert [text for _, text in read(corpus_inputs("a.txt", ["b"], {}))] == ["in a.txt", "b"]
    assert read(corpus_inputs(None, None, {})) == []


def test_a_loaded_tokenizer_is_still_held_to_its_fingerprint():
    tokenizer = tokcli.load("builtin")
    assert tokenizer_choice(tokenizer, {}).load(tokcli.Observer()) is tokenizer
    with pytest.raises(tokcli.TokcliError, match="tk1:0 was expected"):
        tokenizer_choice(tokenizer, {"expect": "tk1:0"}).load(tokcli.Observer())


def test_the_keywords_are_those_of_their_types():
    assert set(keywords.ReadKeywords.__annotations__) == arguments.READ_KEYWORDS
    assert set(keywords.LoadKeywords.__annotations__) == arguments.LOAD_KEYWORDS


def test_a_dictionary_is_not_read_as_its_keys():
    with pytest.raises(TypeError, match="not a dict"):
        tokcli.count({"text": "one two three"}, "builtin")
    with pytest.raises(TypeError, match="not a dict"):
        tokcli.train(texts={"text": ["one two three"]})
