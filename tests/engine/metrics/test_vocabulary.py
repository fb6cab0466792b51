"""The counts of tokens by what they hold, against the stock libraries' view of each vocabulary."""

import re

import pytest
import sentencepiece
import tokenizers
from tiktoken.load import load_tiktoken_bpe
from tokenizers import models, pre_tokenizers

import tokcli
from tests import real
from tokcli.engine.metrics.vocabulary import VocabularyStats, vocabulary_stats
from tokcli.render.common.layout import Screen
from tokcli.render.info import report

NUMBERS = [f"{number:03}" for number in range(1000)]


def stats_of(tokenizer):
    return vocabulary_stats(tokenizer.spec, tokenizer.engine)


def expected(tokens, encode):
    """`tokens` are bytes, and `encode` gives a text's pieces."""
    texts = [token.decode(errors="surrogateescape") for token in tokens]
    broken = [
        token
        for token, text in zip(tokens, texts, strict=True)
        if re.search("[\udc80-\udcff]", text)
    ]
    return VocabularyStats(
        sum(any(number in piece for piece in encode(number)) for number in NUMBERS),
        sum(bool(re.search(b"[\r\n]", token) and token.strip()) for token in tokens),
        # A second character starts in it, or it runs on past an ASCII one.
        sum(token[0] < 0x80 or any(byte >> 6 != 2 for byte in token[1:]) for token in broken),
        sum(bool(re.search(r"(?s)[^\W_].*[ \t\r\n].*[^\W_]", text)) for text in texts),
    )


def test_byte_level():
    stock = tokenizers.Tokenizer.from_file(str(real.tokenizer_file("gpt2")))
    tokens = list(load_tiktoken_bpe(str(real.tokenizer_file("r50k_base"))))
    wanted = expected(tokens, lambda text: stock.encode(text).tokens)
    assert stats_of(real.tokenizer("gpt2")) == stats_of(real.tokenizer("r50k_base")) == wanted
    assert wanted.straddling_characters


@pytest.mark.parametrize("name", ["bert", "t5"])
def test_wordpiece_and_unigram(name):
    stock = tokenizers.Tokenizer.from_file(str(real.tokenizer_file(name)))
    tokens = [piece.replace("▁", " ").encode() for piece in stock.get_vocab()]
    wanted = expected(tokens, lambda text: stock.encode(text).tokens)
    assert stats_of(real.tokenizer(name)) == wanted and wanted.whole_numbers


@pytest.mark.parametrize("name", ["mistral-v1", "unigram-ja"])
def test_sentencepiece(name):
    stock = sentencepiece.SentencePieceProcessor(str(real.tokenizer_file(name)))
    tokens = [stock.id_to_piece(id).replace("▁", " ").encode() for id in range(len(stock))]
    wanted = expected(tokens, lambda text: stock.id_to_piece(stock.encode(text)))
    assert stats_of(real.tokenizer(name)) == wanted


def test_each_kind_with_markers_and_added_tokens(tmp_path):
    counted = ["▁123", "456", "):\n", "▁of▁the"]
    others = ["<unk>", "▁", "<0x0A>", "<0xE0>", "▁\n", "▁=▁(", "▁78", "9"]
    stock = tokenizers.Tokenizer(models.Unigram([(p, -1) for p in others + counted], 0, True))
    stock.pre_tokenizer = pre_tokenizers.Metaspace(split=False)
    stock.add_tokens(["an added\nphrase"])
    stock.save(str(tmp_path / "t.json"))
    assert stats_of(tokcli.load(tmp_path / "t.json")) == VocabularyStats(2, 1, 0, 1)


@pytest.mark.parametrize("unknown", ["[UNK]", "absent"])
def test_an_unknown_number_is_not_one_token(tmp_path, unknown):
    stock = tokenizers.Tokenizer(models.WordLevel({"[UNK]": 0, "007": 1}, unknown))
    stock.save(str(tmp_path / "t.json"))
    assert stats_of(tokcli.load(tmp_path / "t.json")).whole_numbers == 1


def test_info_shows_them():
    result = tokcli.info("builtin")
    assert result.to_dict()["vocabulary_stats"]["whole_numbers"] == 441
    screen = "\n".join(line.plain for line in report(result, Screen(80, False)))
    assert "441 of the 1,000 three-digit numbers have their own token" in screen
    assert "no token spans several words" in screen
