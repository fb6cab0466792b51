"""Inputs that are aimed at one shortcut each, where taking it wrongly would change an ID."""

import random

import pytest
from tokenizers import Tokenizer as Stock
from tokenizers import models, normalizers, pre_tokenizers

import tokcli
from tests import real
from tests.oracles import texts
from tests.oracles.libraries import library


def unigram(tmp_path, vocabulary):
    stock = Stock(models.Unigram([("<unk>", 0.0), *vocabulary], unk_id=0))
    stock.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    stock.save(str(tmp_path / "unigram.json"))
    return tokcli.load(tmp_path / "unigram.json"), Stock.from_file(str(tmp_path / "unigram.json"))


def test_a_tie_in_a_word_is_settled_by_the_rounding_before_it(tmp_path):
    draw = random.Random(1)
    openings = [(letter, -draw.uniform(1, 9)) for letter in "bcdefgh"]
    ours, stock = unigram(tmp_path, [("a", -2.7), ("aa", -3.1), *openings])
    words = ["".join(draw.choices("bcdefgh", k=4)) + "aaa" for _ in range(300)]
    assert {tuple(stock.encode(word).tokens[-2:]) for word in words} == {("a", "aa"), ("aa", "a")}
    assert ours.encode(" ".join(words)) == stock.encode(" ".join(words)).ids


def test_unknown_characters_fuse_across_the_parts_of_a_word(tmp_path):
    ours, stock = unigram(tmp_path, [("a", -1.0), ("b", -2.0), ("ab", -2.5)])
    text = "ab? ?!ab ab?!é? abab !"
    assert ours.encode(text) == stock.encode(text).ids


@pytest.mark.parametrize("lengths", [(2047, 2048), (5000, 300, 9000), (254, 255, 256)])
def test_pieces_of_very_many_tokens_keep_their_places(lengths):
    """GPT-2 has no token for two of these control codes, so each is one ID."""
    text = " and".join("\x01" * length + "x" for length in lengths * 2) + " so on"
    assert real.tokenizer("gpt2").encode(text) == library("gpt2").encode(text)


def test_added_runs_of_spaces_share_batches_with_pretokens(tmp_path):
    """GPT-NeoX has such tokens, and NFC."""
    stock = Stock.from_file(str(real.tokenizer_file("gpt2")))
    stock.normalizer = normalizers.NFC()
    stock.add_tokens([" " * length for length in range(2, 25)])
    stock.save(str(tmp_path / "spaces.json"))
    ours, code = tokcli.load(tmp_path / "spaces.json"), "".join(texts.code())
    for text in (code, f"  e\u0301{code}{'x' * 70_000}  {code}   "):
        expected = stock.encode(text)
        assert ours.encode(text) == expected.ids
        assert list(ours.encoding(text).ids) == expected.ids
