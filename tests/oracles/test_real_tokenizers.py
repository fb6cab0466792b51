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


def words(ids, stock):
    """Cuts IDs before each piece that starts a word."""
    found = []
    for id in ids:
        if not found or stock.id_to_piece(id).startswith("▁"):
            found.append([])
        found[-1].append(id)
    return found


def differs_only_by_rounding(ours, theirs, stock):
    """sentencepiece settles near-ties by a running score. We must equal it on the word alone."""
    ours, theirs = words(ours, stock), words(theirs, stock)
    return len(ours) == len(theirs) and all(
        mine == other or _alone(mine, other, stock)
        for mine, other in zip(ours, theirs, strict=True)
    )


def _alone(mine, other, stock):
    def spelt(ids):  # a private-use character stands for whatever was unknown
        return "".join("\U000f0000" if stock.is_unknown(i) else stock.id_to_piece(i) for i in ids)

    return spelt(mine) == spelt(other) and mine == stock.encode(spelt(mine).lstrip("▁"))


@pytest.mark.parametrize("kind", texts.KINDS)
def test_ids_and_decoded_text(pair, kind):
    ours, stock = pair
    compared = 0
    for text in texts.KINDS[kind]():
        ids, expected = ours.encode(text, allow_special=True), stock.encode(text)
        if not (
            ids != expected
            and stock.pieces
            and differs_only_by_rounding(ids, expected, stock.pieces)
        ):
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
