import dataclasses
import doctest
import json
import pickle
from itertools import islice, repeat
from pathlib import Path

import pytest

import tokcli
from tests import real
from tokcli import TokcliError

TEXT = "Ünë two three. Four five six seven.\n\nEight 世界 nine.\r\nTen<|endoftext|>"


@pytest.fixture(scope="module")
def gpt2():
    return real.tokenizer("gpt2")


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({}, ""),
        ({"overlap": 2, "offsets": "bytes"}, "--overlap 2 --offsets bytes"),
        ({"head": True, "lines": True}, "--head --lines"),
        ({"tail": True, "allow_special": True}, "--tail --allow-special"),
    ],
)
def test_to_dict_is_the_commands_json(cli, tmp_path, capfd, keywords, flags):
    tokenizer, path = real.tokenizer_file("r50k_base"), tmp_path / "a.txt"
    path.write_bytes(TEXT.encode())
    for source, arguments in ((TEXT, ["--text", TEXT]), (path, [path])):
        chunks = list(tokcli.chunk(source, tokenizer, max=6, **keywords))
        printed = cli("chunk", "-t", tokenizer, *arguments, "--max=6", "--json", *flags.split()).out
        assert [one.to_dict() for one in chunks] == list(map(json.loads, printed.splitlines()))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "text",
    [TEXT, "\ufeff" + TEXT, "a\0b\rc", "BZh91AY&SY one", "-", "README.md", TEXT * 20_000],
    ids=lambda text: ascii(text[:9]),
)
def test_offsets_index_the_callers_string(gpt2, text):
    chunks = list(tokcli.chunk(text, gpt2, max=4 + len(text) // 999))
    assert all(text[one.start : one.end] == one.text for one in chunks)
    assert "".join(one.text for one in chunks) == text


def test_an_iterable_of_texts_and_paths(gpt2, tmp_path):
    (tmp_path / "b.txt").write_text("b")
    source = iter(["a", "", "a a", tmp_path / "b.txt", "c"])
    chunks = list(tokcli.chunk(source, gpt2, max=1))
    assert [(one.text, one.index) for one in chunks] == [
        ("a", 0),
        ("a", 0),
        (" a", 1),
        ("b", 0),
        ("c", 0),
    ]
    assert chunks[1].location == "<texts>, document 3"
    assert chunks[3].location == str(tmp_path / "b.txt")
    assert list(tokcli.chunk([], gpt2, max=1)) == list(tokcli.chunk("", gpt2, max=1)) == []


def test_the_input_is_read_lazily(gpt2):
    endless = tokcli.chunk(repeat("one two three " * 99), gpt2, max=8)
    assert len(list(islice(endless, 5))) == 5


def test_a_chunk_is_a_frozen_value(gpt2):
    [one] = tokcli.chunk("word " * 99, gpt2, max=200)
    with pytest.raises(dataclasses.FrozenInstanceError):
        one.text = ""
    assert {pickle.loads(pickle.dumps(one))} == {one} and len(repr(one)) < 100


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"max": 0}, "max must be at least 1"),
        ({"overlap": -1}, "overlap must be at least 0"),
        ({"overlap": 4}, "max=4 leaves no token after overlap=4"),
        ({"head": True, "tail": True}, "head, tail and overlap exclude"),
        ({"tail": True, "overlap": 1}, "head, tail and overlap exclude"),
        ({"offsets": "words"}, "offsets is one of"),
        ({"source": Path("missing.txt")}, "no such file"),
        ({"tokenizer": "missing.json"}, "no tokenizer file"),
        ({"tokenizer": None}, "There is no tokenizer"),
    ],
)
def test_the_call_itself_fails_and_names_keywords(gpt2, keywords, message):
    with pytest.raises(TokcliError, match=message) as raised:
        tokcli.chunk(**{"source": "a", "tokenizer": gpt2, "max": 4, **keywords})
    assert "--" not in str(raised.value)


@pytest.mark.parametrize("keywords", [{"max": 4.0}, {"max": None}, {"max": 4, "raw": True}])
def test_a_wrong_keyword_is_a_type_error(gpt2, keywords):
    with pytest.raises(TypeError):
        tokcli.chunk("a", gpt2, **keywords)


def test_a_character_over_the_limit_names_its_document(gpt2):
    with pytest.raises(TokcliError, match=r"<texts>, document 2: .* Raise max to 3"):
        list(tokcli.chunk(["a", "🦜"], gpt2, max=2))


@pytest.mark.parametrize("name", ["chunk", "Chunk"])
def test_the_example_runs(name):
    real.model_folder("gpt2")
    test = doctest.DocTestParser().get_doctest(getattr(tokcli, name).__doc__, {}, name, None, 0)
    assert doctest.DocTestRunner().run(test).failed == 0
