"""A bad file gets an error that names it and its fault, and leaves nothing in the cache."""

import copy
import gzip
import random
from contextlib import suppress

import pytest

import tokcli
from tests.engine.formats import samples
from tests.engine.formats.samples import dump, folder, tokenizer_json
from tokcli.engine.errors import TokcliError
from tokcli.engine.source import SIZE_LIMIT

GOOD = dump(tokenizer_json())
WRONG = (None, -1, 10**30, float("inf"), "", "(", "\ud800", [[]], {"a": []})
BYTES = dump({"a": 0, "Ġ": 1, "Ġa": 2})


def bpe(vocab, merges=()):
    return tokenizer_json(model={"vocab": vocab, "merges": merges})


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"", "empty"),
        (GOOD[:-30], "cut or damaged"),
        (b'{"a":' * 100_000, "cut or damaged"),
        (GOOD.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(GOOD), "compressed"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html>\n<html>", "web page"),
        (b"Call me a corpus.\n", "not a tokenizer"),
        ({"model_type": "llama"}, "not a tokenizer"),
        (BYTES, "merges.txt"),
        (b"#version: 0.2\na b\n", "vocab.json"),
        (tokenizer_json(normalizer={"type": "Rot13"}), "normalizer .* 'Rot13'"),
        (tokenizer_json(pre_tokenizer={"type": "Jieba"}), "pre_tokenizer .* 'Jieba'"),
        (tokenizer_json(post_processor={"type": "Wrap"}), "post_processor .* 'Wrap'"),
        (
            tokenizer_json(decoder={"type": "Sequence", "decoders": [{"type": "Undo"}]}),
            r"decoder.decoders\[0\] .* 'Undo'",
        ),
        (tokenizer_json(model={"type": "Markov"}), "model .* 'Markov'"),
        (tokenizer_json(version="2.0"), "version"),
        (bpe({"a": 2_000_000}), "1,999,999"),
        (bpe({"a": 0, "b": 0}), "ID 0 to 'a' and 'b'"),
        (bpe({"a": 0}, ["a a"]), "merge 1 needs 'aa'"),
        (bpe({"\ud800": 0}), "valid Unicode"),
        (samples.rank_file()[:-7], "line 258"),
        (samples.rank_file() + b"YWI= 300\n", "line 259 repeats"),
        (b"YQ== 2000000\n", "1,999,999"),
        (samples.gguf()[:-5], "cut"),
        (samples.gguf(pre="novel"), "unknown pre-tokenizer 'novel'"),
        (samples.gguf(model="rwkv"), "'rwkv'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file(tmp_path, empty_cache, content, fault):
    with pytest.raises(TokcliError, match=f"mine.bin: .*{fault}") as caught:
        tokcli.load(folder(tmp_path, {"mine.bin": content}) / "mine.bin")
    assert "\n" not in str(caught.value)
    assert not [path for path in empty_cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({"notes.md": b""}, "holds no tokenizer"),
        ({"a.gguf": b"", "b.gguf": b""}, "several tokenizers.*a.gguf, b.gguf"),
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
def test_a_bad_folder(tmp_path, files, fault):
    with pytest.raises(TokcliError, match=fault):
        tokcli.load(folder(tmp_path, files))


def test_a_file_past_the_limit(tmp_path):
    with (tmp_path / "weights").open("wb") as file:
        file.truncate(SIZE_LIMIT + 1)
    with pytest.raises(TokcliError, match="over 256 MiB"):
        tokcli.load(tmp_path / "weights")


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
    for length in range(len(data)):
        with pytest.raises(TokcliError):
            tokcli.load(folder(tmp_path, {"cut": data[:length]}) / "cut")


def use(path):
    """Either outcome is fine, but no other exception is."""
    with suppress(TokcliError):
        tokenizer = tokcli.load(path)
        tokenizer.decode(tokenizer.encode("ab ba<s>", add_special=True, allow_special=True))
        return True
    return False


@pytest.mark.parametrize("kind", ["sentencepiece", "gguf"])
def test_a_binary_file_with_a_wrong_byte(tmp_path, kind):
    data, draw = small_binary(kind), random.Random(2)
    outcomes = set()
    for _ in range(300):
        damaged = bytearray(data)
        damaged[draw.randrange(len(data))] = draw.choice([0, 1, 9, 127, 255])
        outcomes.add(use(folder(tmp_path, {"file": bytes(damaged)}) / "file"))
    assert outcomes == {True, False}


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def with_config():
    config = {
        "eos_token": {"content": "<x>"},
        "add_eos_token": True,
        "do_lower_case": True,
        "added_tokens_decoder": {"5": {"content": "<x>", "special": True}},
        "chat_template": [{"name": "default", "template": "t"}],
    }
    return {"vocab.txt": b"[UNK]\nab\n", "tokenizer_config.json": config}


@pytest.mark.parametrize(
    "make",
    [
        lambda: {"tokenizer.json": samples.every_step()},
        lambda: {"tokenizer.json": samples.unigram_json()},
        lambda: {"tokenizer.json": samples.wordpiece_json()},
        lambda: {"tekken.json": samples.tekken([b"a", b"b", b"ab"])},
        with_config,
    ],
    ids=["bpe", "unigram", "wordpiece", "tekken", "config"],
)
def test_any_field_of_any_type(tmp_path, make):
    files = make()
    assert use(folder(tmp_path, files))
    refused, draw = 0, random.Random(4)
    for *parents, key in places(files):
        for wrong in draw.sample(WRONG, 3) if parents else ():
            changed = holder = copy.deepcopy(files)
            for parent in parents:
                holder = holder[parent]
            holder[key] = wrong
            refused += not use(folder(tmp_path, changed))
    assert refused > 20
