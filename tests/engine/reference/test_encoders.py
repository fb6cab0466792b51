"""The reference encoders against stock `tokenizers`, on vocabularies that are made up here."""

import math
import random

import pytest
from tokenizers import models

from tokcli.engine.reference import bpe, wordpiece
from tokcli.engine.reference.pretokens import encoder, split
from tokcli.engine.spec import Kind, MergeBpe, RankBpe, ScoreBpe, Unigram, WordPiece
from tokcli.engine.spec.byte_fallback import BYTE_TOKENS


def random_words(seed, letters="abc", count=60):
    rng = random.Random(seed)
    return ["".join(rng.choices(letters, k=rng.randint(1, 9))) for _ in range(count)]


def assert_same(ours, stock, words):
    for word in words:
        assert ours.encode(word) == [token.id for token in stock.tokenize(word)], word


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "flags", [{}, {"fuse_unk": True}, {"byte_fallback": True}, {"ignore_merges": True}]
)
def test_bpe_gives_the_stock_ids(seed, flags):
    merges = [pair for pair, _ in bpe.train({tuple(w): 1 for w in random_words(seed)}, "abc")][:25]
    tokens = ("<unk>", *BYTE_TOKENS, *"abc", *map("".join, merges), "ccccccc")
    ids = {token: id for id, token in enumerate(tokens)}
    model = MergeBpe(tokens, tuple((ids[a], ids[b]) for a, b in merges), unk=0, **flags)
    stock = models.BPE(ids, merges, unk_token="<unk>", **flags)
    assert_same(encoder(model), stock, [*random_words(seed + 9, "aabbccé"), "ccccccc"])


def test_bpe_steps_show_each_merge_with_its_rank():
    model = MergeBpe(("l", "o", "w</w>", "lo", "low</w>"), ((0, 1), (3, 2)), end_of_word="</w>")
    assert list(encoder(model).steps("low")) == [
        bpe.Step(("lo", "w</w>"), 0, ("l", "o"), 0),
        bpe.Step(("low</w>",), 0, ("lo", "w</w>"), 1),
    ]


def test_rank_bpe_keeps_a_whole_token_and_otherwise_joins_the_lowest_id():
    ranks = encoder(RankBpe((b"a", b"b", b" ", b"ab", b" a", b"bbb")))
    assert ranks.encode("Ġab") == [2, 3]
    assert ranks.encode("bbb") == [5]
    assert ranks.encode("bbbb") == [1, 1, 1, 1]


def test_score_bpe_joins_the_best_score_and_fuses_unknowns():
    kinds = (Kind.UNKNOWN, *[Kind.NORMAL] * 4)
    model = ScoreBpe(("<unk>", "a", "b", "ab", "ba"), (0, -9, -9, -2, -1), kinds)
    assert encoder(model).encode("abaxy") == [1, 4, 0]


@pytest.mark.parametrize("seed", range(4))
def test_wordpiece_gives_the_stock_ids(seed):
    alphabet = ["a", "b", "c", "##a", "##b", "##c"]
    merges = list(wordpiece.train(dict.fromkeys(random_words(seed), 1), alphabet))[:25]
    tokens = ("[UNK]", *alphabet, *(bpe.join(pair, "##") for pair, _ in merges))
    stock = models.WordPiece({token: id for id, token in enumerate(tokens)}, unk_token="[UNK]")
    words = [*random_words(seed + 9, "aaabbbcccé"), "a" * 100, "a" * 101]
    assert_same(encoder(WordPiece(tokens, 0)), stock, words)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("byte_fallback", [False, True])
def test_unigram_gives_the_stock_ids(seed, byte_fallback):
    rng = random.Random(seed)
    tokens = ("<unk>", *BYTE_TOKENS, *sorted({*"abc", *(w[:3] for w in random_words(seed))}))
    scores = tuple(
        -float(rng.randint(1, 6)) for _ in tokens
    )  # whole numbers, so that segmentations tie
    stock = models.Unigram(list(zip(tokens, scores, strict=True)), 0, byte_fallback)
    ours = encoder(Unigram(tokens, scores, 0, byte_fallback))
    assert_same(ours, stock, random_words(seed + 9, "aabbccé"))


def test_the_n_best_segmentations_are_ordered_and_their_probabilities_add_up():
    ours = encoder(Unigram(("a", "aa", "aaa"), (-1.0, -1.7, -3.1)))
    segmentations = ours.n_best("aaaa", 99)
    assert len(segmentations) == 7
    assert (
        segmentations[0].tokens == ("aa", "aa") == tuple(edge.token for edge in ours.best("aaaa"))
    )
    assert [one.score for one in segmentations] == sorted(
        (one.score for one in segmentations), reverse=True
    )
    assert math.isclose(sum(one.probability for one in segmentations), 1)
    assert ours.n_best("aaaa", 2) == segmentations[:2]


def test_a_split_keeps_the_text_between_matches():
    assert split("a12 b3", r"\d+") == ["a", "12", " b", "3"]
