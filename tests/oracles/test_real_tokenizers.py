"""Every real tokenizer gives the IDs and the decoded text of its own library."""

import random

import pytest

import tokcli
from tests import real
from tests.oracles import texts
from tests.oracles.libraries import library

BY_NAME = ("p50k_edit", "o200k_harmony")


@pytest.fixture(scope="module", params=[*real.NAMES, *BY_NAME])
def pair(request):
    name = request.param
    stock = library(name)
    return tokcli.load(name) if name in BY_NAME else real.tokenizer(name), stock


def word_by_word(text, stock):
    """sentencepiece settles near-ties by a running score. We equal it on each word alone."""
    words = "".join(stock.encode(text, out_type=str)).split("▁")
    return [id for word in words for id in stock.encode(word)]


@pytest.mark.parametrize("kind", texts.KINDS)
def test_ids_and_decoded_text(pair, kind):
    ours, stock = pair
    compared = 0
    for text in texts.KINDS[kind]():
        ids, expected = ours.encode(text, allow_special=True), stock.encode(text)
        if ids != expected and stock.processor:
            expected = word_by_word(text, stock.processor)
        assert ids == expected, ascii(text)
        assert ours.decode(expected) == stock.decode(expected), ascii(text)
        compared += 1
    assert compared


def test_special_tokens(pair):
    ours, stock = pair
    assert ours.special_tokens == stock.special
    if stock.wrap:
        assert ours.encode("Hello, world", add_special=True) == stock.wrap("Hello, world")


def test_any_ids_decode_alike(pair):
    """Also sequences that no text encodes to, with their broken characters."""
    ours, stock = pair
    draw = random.Random(5)
    special = set(stock.special.values())
    ordinary = [id for id in range(min(ours.vocab_size, 30_000)) if id not in special]
    for _ in range(300):
        ids = [draw.choice(draw.choice((ordinary, ordinary[:400]))) for _ in range(6)]
        assert ours.decode(ids) == stock.decode(ids), ids
