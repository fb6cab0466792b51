"""`tokcli.embed`, against the command."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

import tokcli
from tests.models import WIDTH, make_model
from tests.oracles.texts import ROOT

SIZE = 400
TEXT = "the dog"


@pytest.fixture(autouse=True)
def matrix(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    tensors = make_model(Path("model"), SIZE)
    tokcli.train([ROOT / "sample_corpora" / "prose.txt"], SIZE).save("model/tokenizer.json")
    Path("text.txt").write_text(TEXT)
    yield tensors["model.embed_tokens.weight"]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("text", "keywords", "flags"),
    [
        (TEXT, {}, ()),
        (
            TEXT,
            {"neighbors": 2, "similarity": True, "positions": "learned", "metric": "dot"},
            ("--neighbors", 2, "--similarity", "--positions", "learned", "--metric", "dot"),
        ),
        (TEXT, {"output": Path("x.npy")}, ("-o", "x.npy")),
        (None, {"analogy": "a - the", "neighbors": 3}, ("--analogy", "a - the", "--neighbors", 3)),
    ],
)
def test_to_dict_is_the_commands_json(text, keywords, flags, cli):
    report = cli("embed", "-t", "model", *([text] if text else []), *flags, "--json").json
    assert tokcli.embed(text, "model", **keywords).to_dict() == report


def test_a_token_past_the_matrix_is_refused_only_where_it_is_used(matrix):
    tokenizer = tokcli.extend("model", "padded.json", special="pad=<pad>").tokenizer
    result = tokcli.embed(TEXT, tokenizer, weights="model", neighbors=SIZE)
    assert np.array_equal(result.vectors, matrix[tokenizer.encode(TEXT)])
    assert len(result.neighbors[0]) == SIZE - 1
    with pytest.raises(tokcli.TokcliError, match=f"'<pad>' has the ID {SIZE}"):
        tokcli.embed("<pad>", tokenizer, weights="model", allow_special=True)


def test_a_string_is_text_and_a_path_object_is_a_file(matrix):
    tokenizer = tokcli.load("model")
    for source in (TEXT, Path("text.txt"), iter([TEXT]), iter([Path("text.txt")])):
        result = tokcli.embed(source, tokenizer)
        assert list(result.ids) == tokenizer.encode(TEXT)
        assert np.array_equal(result.vectors, matrix[list(result.ids)])
    assert list(tokcli.embed("text.txt", tokenizer).ids) == tokenizer.encode("text.txt")


def test_the_result_is_frozen():
    result = tokcli.embed(TEXT, "model", similarity=True, positions="rope")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.ids = ()
    for array in (result.vectors, result.similarity, result.reversed_vectors):
        with pytest.raises(ValueError, match="read-only"):
            array[0, 0] = 1
    assert len(repr(result)) < 100


def test_vectors_that_do_not_fit_in_json_are_still_given():
    result = tokcli.embed("\x01" * 300_000, "model")
    assert result.vectors.shape == (300_000, WIDTH)
    with pytest.raises(tokcli.TokcliError, match=r"fit in JSON\. Save them with output"):
        result.to_dict()


def test_a_newly_trained_tokenizer_is_not_looked_for_on_the_hub():
    trained = tokcli.train([ROOT / "sample_corpora" / "prose.txt"], SIZE)
    with pytest.raises(tokcli.TokcliError, match="a tokenizer alone"):
        tokcli.embed(TEXT, trained, offline=True)
    assert tokcli.embed(TEXT, trained, weights=Path("model")).ids


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        (None, {}, "Give a text, or analogy"),
        (None, {"analogy": "a - b", "similarity": True}, "positions and similarity need a text"),
        ([], {}, "no tokens"),
        (["a", "b"], {}, "One text"),
        (TEXT, {"metric": "manhattan"}, "metric is one of"),
        (TEXT, {"positions": "alibi"}, "positions is one of"),
        (TEXT, {"neighbors": -1}, "neighbors must be"),
        (TEXT, {"analogy": "a-b"}, "analogy 'a-b'"),
        (TEXT, {"tensor": "wrong"}, "Choose one with tensor"),
        (TEXT, {"output": "x.json"}, r"to_dict\(\)"),
        (iter([Path("text.txt")]), {"output": "text.txt"}, "also an input"),
    ],
)
def test_errors_name_keywords(source, keywords, message):
    with pytest.raises(tokcli.TokcliError, match=message) as raised:
        tokcli.embed(source, "model", **keywords)
    assert "--" not in str(raised.value)
