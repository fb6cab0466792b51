"""A bad file gets an error that names it and its reason, and leaves nothing in the cache."""

import gzip

import pytest

import tokcli
from tests.engine.formats import samples
from tests.engine.formats.samples import dump, folder, split, tokenizer_json
from tokcli.engine.errors import TokcliError

GOOD = dump(tokenizer_json())
BYTES = dump({"a": 0, "Ġ": 1, "Ġa": 2})


BERT_POST = {"type": "BertProcessing", "cls": ["<s>", 3], "sep": ["[SEP]", 102]}
CHARMAP = {"type": "Precompiled", "precompiled_charsmap": "AAAAAP8A"}


def lowercased(*texts):
    flags = dict.fromkeys(("clean_text", "handle_chinese_chars", "lowercase"), True)
    tokens = [samples.added(0, text, normalized=True) for text in texts]
    return tokenizer_json(normalizer={"type": "BertNormalizer", **flags}, added_tokens=tokens)


def bpe(vocab, merges=()):
    return tokenizer_json(model={"vocab": vocab, "merges": merges})


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (GOOD[:-30], "cut or damaged"),
        (b'{"a":' * 100_000, "nested hundreds of levels"),
        (GOOD.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(GOOD), "compressed"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html>\n<html>", "web page"),
        (b"```json\r\n" + GOOD, "fence precedes its JSON"),
        (b"Call me a corpus.\n", "not a tokenizer"),
        ({"model_type": "llama"}, "not a tokenizer"),
        (BYTES, "Put its merges.txt beside it"),
        ({"<pad>": 0, "|": 1, "E": 2}, "in the model's code, as with wav2vec2"),
        (b"#version: 0.2\na b\n", "vocab.json"),
        (tokenizer_json(normalizer={"type": "Rot13"}), "normalizer .* 'Rot13'"),
        (tokenizer_json(pre_tokenizer={"type": "Jieba"}), "pre_tokenizer .* 'Jieba'"),
        (tokenizer_json(post_processor={"type": "Wrap"}), "post_processor .* 'Wrap'"),
        (
            tokenizer_json(decoder={"type": "Sequence", "decoders": [{"type": "Undo"}]}),
            r"decoder.decoders\[0\] .* 'Undo'",
        ),
        (tokenizer_json(model={"type": "Markov"}), "model .* 'Markov'"),
        (tokenizer_json(version="2.1"), "version 2.1 of tokenizer.json.*Upgrade"),
        (tokenizer_json(version="10.0"), "version 10.0 of tokenizer.json.*Upgrade"),
        (tokenizer_json(version="two"), "version must be one of 1.0, 2.0"),
        (tokenizer_json(piece_normalizer={"type": "PrefixSpace"}), "version must be 2.0"),
        (tokenizer_json(version="2.0", piece_normalizer={"type": "X"}), "piece_normalizer.type"),
        (bpe({"a": 2_000_000}), "1,999,999"),
        (bpe({"a": 0, "b": 0}), "ID 0 to 'a' and 'b'"),
        (bpe({"a": 0}, ["a a"]), "merge 1 needs 'aa'"),
        (bpe({"\ud800": 0}), "valid Unicode"),
        (tokenizer_json(post_processor=BERT_POST), "names ID 102, which no token has"),
        (lowercased("\u200b"), "normalizes to nothing"),
        (lowercased("\n", "\t"), r"'.t' normalizes to the same text as '.n'"),
        (tokenizer_json(normalizer=CHARMAP), "character map is damaged"),
        (tokenizer_json(model={"vocab": [["a", -1e308]]}), "score is beyond"),
        (tokenizer_json(pre_tokenizer=split("\n(" + "a" * 999)), r"pattern .n\(a+… is not valid"),
        (b"YQ== 0\nYWI= 1\n", "byte b'b' is part of a token"),
        (samples.rank_file()[:-7], "line 258"),
        (samples.rank_file() + b"YWI= 300\n", "line 259 repeats"),
        (b"YQ== 2000000\n", "1,999,999"),
        (samples.gguf()[:-5], "cut"),
        (samples.gguf(pre="novel"), "unknown pre-tokenizer 'novel'"),
        (samples.gguf(model="plamo2"), "'plamo2'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file(tmp_path, empty_cache, content, reason):
    with pytest.raises(TokcliError, match=f"mine.bin: .*{reason}") as caught:
        tokcli.load(folder(tmp_path, {"mine.bin": content}) / "mine.bin")
    assert "\n" not in str(caught.value)
    assert not [path for path in empty_cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"notes.md": b""}, "holds no tokenizer"),
        ({"a.gguf": b"", "b.gguf": b""}, "several tokenizers.*a.gguf, b.gguf"),
        (
            {"m.tiktoken": samples.rank_file(), "m.tiktoken.json": {"version": 2}},
            "format is of version 2, and this tokcli reads up to version 1",
        ),
        ({"tokenizer.json": GOOD, "additional_chat_templates": b""}, "Cannot read the folder"),
        ({"sentencepiece.bpe.model": b""}, "shift"),
        ({"tokenizer.json": GOOD, "tokenizer_config.json": b"{"}, "tokenizer_config.json: .*cut"),
        ({"tokenizer.json": GOOD, "added_tokens.json": {"<x>": 1}}, "'<x>' the ID 1"),
        ({"vocab.json": BYTES, "merges.txt": b"#version: 0.2\n"}, "merges.txt is cut"),
        ({"vocab.json": {"a</w>": 0}, "merges.txt": b""}, "not a byte-level"),
        (
            {
                "vocab.txt": b"[UNK]\n",
                "tokenizer_config.json": {"tokenizer_class": "MecabTokenizer"},
            },
            "MecabTokenizer",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_folder(tmp_path, files, reason):
    with pytest.raises(TokcliError, match=reason):
        tokcli.load(folder(tmp_path, files))


def test_sentencepiece_word_models_are_refused_by_name(tmp_path):
    with pytest.raises(TokcliError, match="model type is word"):
        tokcli.load(folder(tmp_path, {"m.model": samples.piece_model(model_type="word")}))


def small_binary(kind):
    if kind == "gguf":
        return samples.gguf()
    return samples.piece_model(vocab_size=90, normalization_rule_name="identity")


@pytest.mark.parametrize("kind", ["sentencepiece", "gguf"])
def test_a_binary_file_cut_anywhere(tmp_path, kind):
    data = small_binary(kind)
    for length in {*range(0, len(data), 9), *range(len(data) - 120, len(data))}:
        with pytest.raises(TokcliError):
            tokcli.load(folder(tmp_path, {"cut": data[:length]}) / "cut")
