"""Small inputs that tokenizer tools often get wrong."""

import json
import shutil

import pytest
import tokenizers

import tokcli
from tests import real
from tests.oracles import texts
from tests.oracles.libraries import library


@pytest.mark.parametrize(
    ("name", "text", "options", "ids"),
    [
        ("gpt2", "The quick brown fox", {}, "464 2068 7586 21831"),
        ("gpt2", "a<|endoftext|>b", {}, "64 27 91 437 1659 5239 91 29 65"),
        ("gpt2", "a<|endoftext|>b", {"allow_special": True}, "64 50256 65"),
        ("gpt2", "\t'doing", {}, "197 1549 40519"),
        ("gpt2", "one\r\ntwo", {}, "505 201 198 11545"),
        ("o200k_base", '\t"bytes', {}, "197 185466"),
        ("cl100k_base", "2000", {}, "1049 15"),
        ("cl100k_base", "<|endoftext|>", {"allow_special": True}, "100257"),
        ("o200k_base", "<|endoftext|>", {"allow_special": True}, "199999"),
        ("mistral-v1", "end.  If", {}, "948 28723 28705 1047"),
        ("mistral-v1", " Hello", {}, "28705 22557"),
        ("smollm2", "x =  12", {}, "104 446 256 33 34"),
        ("smollm2", "a\x04b", {}, "81 82"),
        (
            "bert",
            "Héllo, unaffable 世界",
            {"add_special": True},
            "101 7592 1010 14477 20961 3468 1745 100 102",
        ),
    ],
)
def test_ids(name, text, options, ids):
    assert real.tokenizer(name).encode(text, **options) == list(map(int, ids.split()))


@pytest.mark.parametrize("name", ["t5", "xlm-roberta"])
def test_a_control_token_in_the_vocabulary_is_not_read_from_text(name):
    tokenizer = real.tokenizer(name)
    assert tokenizer.roles["eos"] not in tokenizer.encode("a </s> b")
    assert tokenizer.roles["eos"] in tokenizer.encode("a </s> b", allow_special=True)


@pytest.mark.parametrize("text", [" " * 2**20 + "x", "a" * 2**20], ids=["spaces", "letters"])
def test_a_run_of_a_megabyte(text):
    tokenizer = real.tokenizer("o200k_base")
    ids = tokenizer.encode(text)
    assert tokenizer.decode(ids) == text
    assert ids[:10] == library("o200k_base").encode(text[:4096])[:10]


def test_saved_truncation_and_padding_are_not_applied(tmp_path):
    stock = tokenizers.Tokenizer.from_file(str(real.tokenizer_file("bert")))
    stock.enable_truncation(8)
    stock.enable_padding(length=8)
    stock.save(str(tmp_path / "t.json"))
    tokenizer = tokcli.load(tmp_path / "t.json")
    assert (tokenizer.count("word " * 100), tokenizer.count("word")) == (100, 1)


@pytest.mark.parametrize(("name", "model"), [("mistral-v1", 32000), ("llama3", 128256)])
def test_tokenizer_model_is_told_by_its_content(tmp_path, name, model):
    shutil.copy(real.tokenizer_file(name), tmp_path / "tokenizer.model")
    assert tokcli.load(tmp_path).vocab_size == model


@pytest.mark.parametrize(("ignore_merges", "ids"), [(False, [0, 1]), (True, [2])])
def test_ignore_merges(tmp_path, ignore_merges, ids):
    model = {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [], "ignore_merges": ignore_merges}
    (tmp_path / "t.json").write_text(json.dumps({"model": model}))
    assert tokcli.load(tmp_path / "t.json").encode("ab") == ids


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("gpt2", ["vocab.json", "merges.txt"]),
        ("FacebookAI/roberta-base", ["vocab.json", "merges.txt"]),
        ("bert", ["vocab.txt"]),
        ("bert-cased", ["vocab.txt"]),
    ],
)
def test_the_older_files_equal_tokenizer_json(tmp_path, name, files):
    for file in files:
        shutil.copy(real.hub_file(name, file), tmp_path)
    ours = tokcli.load(tmp_path / files[-1])
    stock = tokenizers.Tokenizer.from_file(str(real.hub_file(name, "tokenizer.json")))
    for text in texts.awkward():
        ids = ours.encode(text, add_special=True, allow_special=True)
        assert ids == stock.encode(text).ids, ascii(text)
        assert ours.decode(ids) == stock.decode(ids, skip_special_tokens=False)
