"""Texts long enough that the engine defers its misses many times over, and fills its cache."""

import random
import string

import numpy as np
import pytest
from tokenizers import Tokenizer as Stock
from tokenizers import models, pre_tokenizers

import tokcli
from tests import real
from tests.oracles.libraries import library


def documents(count, letters=string.ascii_lowercase + "éж中"):
    """Empty, short and long ones, of words that are new, just seen, or common."""
    draw, seen = random.Random(count), ["the", "of", "internationalization"]

    def word():
        if draw.random() < 0.4:
            seen.append("".join(draw.choices(letters, k=draw.choice([2, 5, 12, 13, 15, 16, 70]))))
        return draw.choice(seen[-5:] + seen[:3])

    lengths = draw.choices([0, 1, 3, 40, 600], weights=[9, 9, 9, 9, 1], k=count)
    return [" ".join(word() for _ in range(length)) for length in lengths]


@pytest.mark.parametrize("name", ["gpt2", "o200k_base", "mistral-v1", "bert", "t5"])
def test_misses_that_wait_across_documents_keep_their_places(name):
    texts, ours = documents(2500), tokcli.load(real.tokenizer_file(name))
    expected = list(map(library(name).encode, texts))
    assert ours.encode_batch(texts, threads=1) == expected
    assert ours.encode_batch(texts, threads=2) == expected


def test_misses_that_wait_across_added_tokens_keep_their_places():
    text, ours = "<|endoftext|>".join(documents(2500)), tokcli.load(real.tokenizer_file("gpt2"))
    assert ours.encode(text, allow_special=True) == library("gpt2").encode(text)


def test_a_repeated_miss_counts_its_dropped_bytes_each_time(cli, tmp_path):
    stock = Stock(models.BPE({"a": 0, "b": 1, "ab": 2}, [("a", "b")]))
    stock.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    stock.save(str(tmp_path / "ab.json"))
    text = " ".join(documents(500, "ab?")).translate(dict.fromkeys(b"theofinrlz", "b"))
    (tmp_path / "text.txt").write_text(text)
    result = cli("encode", "-t", "ab.json", "text.txt")
    assert list(map(int, result.out.split())) == stock.encode(text).ids
    assert f"dropped {text.count('?'):,} bytes" in result.err


def test_ids_stay_right_while_threads_replace_a_full_cache(tmp_path):
    """Each of these words takes nine cells, so together they fill the table more than twice."""
    stock = Stock(models.BPE({digit: int(digit) for digit in string.digits}, []))
    stock.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    stock.save(str(tmp_path / "digits.json"))
    text = "".join(f"{number:063} {number // 2:063} " for number in range(320_000))
    (tmp_path / "text.txt").write_text(text)
    ids = tokcli.load(tmp_path / "digits.json").encode_file(tmp_path / "text.txt", threads=4)
    assert (ids + ord("0")).astype("u1").tobytes() == text.replace(" ", "").encode()


def test_the_ids_are_the_same_without_avx512(cli, tmp_path, monkeypatch):
    text = "\n".join(documents(1000))
    (tmp_path / "text.txt").write_text(text)
    monkeypatch.setenv("TOKCLI_NO_AVX512", "1")
    result = cli("encode", "-t", real.tokenizer_file("gpt2"), "text.txt")
    assert list(map(int, result.out.split())) == library("gpt2").encode(text)


@pytest.mark.parametrize("name", ["t5", "xlm-roberta-spiece", "unigram-ja"])
@pytest.mark.parametrize("letters", ["a", "abcdeilnorst", "eé日本語のに🦜\U000f0000"])
def test_a_pretoken_longer_than_unigrams_window(name, letters):
    text = "".join(random.Random(0).choices(letters, k=140_000))
    ids = tokcli.load(real.tokenizer_file(name)).encode(text)
    assert np.array_equal(ids, library(name).encode(text))
