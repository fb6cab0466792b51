"""The native Unigram trainer against the reference, and what makes its model lossless."""

import math
import random
from array import array

import pytest

from tests.training import PROSE, on_files, on_text, pretokens_of, random_counts, stock
from tokcli._native import Lattice
from tokcli.engine.reference import unigram as reference
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.mixing import Corpus
from tokcli.engine.training.trainers.unigram import KEEP, LOWEST_SCORE, MIN_COUNT, Pruner


def seed_for(words, seed):
    rng = random.Random(seed)
    parts = {w[i : i + n] for w in words for i in range(len(w)) for n in (1, 2, 3, 4)}
    return {part: rng.uniform(1, 50) for part in sorted(parts)}


@pytest.mark.parametrize("seed", range(6))
def test_training_agrees_with_the_reference(seed):
    words = random_counts(seed, "abé", words=60)
    counts = seed_for(words, seed)
    pruner = Pruner(Corpus(pretokens_of(words)), list(counts), list(counts.values()), set("abé"))
    rounds = list(pruner.rounds(20))
    expected = list(reference.train(words, counts, 20, KEEP, MIN_COUNT))
    assert [one.size for one in rounds] == [len(scores) for scores, _ in expected]
    assert [one.likelihood for one in rounds] == pytest.approx([value for _, value in expected])
    assert pruner.kept() == pytest.approx(expected[-1][0])


@pytest.mark.parametrize("score", [0.0, LOWEST_SCORE])
def test_a_long_pretoken_stays_in_range_at_either_extreme(score):
    lattice = Lattice(pretokens_of({"a" * 1000: 2**40}), ["a"])
    expected, likelihood = lattice.expect(array("d", [score]).tobytes())
    assert array("d", expected)[0] == pytest.approx(1000 * 2**40)
    assert likelihood / 2**40 == pytest.approx(1000 * score, abs=1e-6)


def test_the_vocabulary_is_full_and_its_probabilities_add_up():
    model = on_files([PROSE], algo="unigram", vocab=1000).spec.model
    assert len(set(model.tokens)) == 1000
    assert sum(map(math.exp, model.scores)) == pytest.approx(1, abs=1e-3)


def test_it_is_lossless_by_default():
    text = "a▁b <0x41> <unk>  two\tspaces\n日本 <|endoftext|>"
    spec = on_text("a b the cat <0x41> " * 9, algo="unigram").spec
    tokenizer = Tokenizer.from_spec(spec)
    ids = tokenizer.encode(text)
    assert tokenizer.decode(ids) == text
    assert not set(ids) & set(tokenizer.special_tokens.values())
    assert stock(spec).decode(ids) == text


@pytest.mark.parametrize("split", ["none", "sentencepiece"])
def test_the_text_of_a_byte_token_stays_text_when_the_split_keeps_it_whole(split):
    tokenizer = Tokenizer.from_spec(on_text("the cat", algo="unigram", split=split).spec)
    assert tokenizer.decode(tokenizer.encode("<0x41> <0xFF>")) == "<0x41> <0xFF>"


def test_rare_characters_give_way_to_bytes_when_room_is_short():
    rare = "".join(map(chr, range(0x4E00, 0x4E00 + 500)))
    spec = on_text("common words " * 200 + rare, algo="unigram", vocab=300).spec
    assert " words" in spec.model.tokens
    tokenizer = Tokenizer.from_spec(spec)
    assert (tokenizer.vocab_size, tokenizer.decode(tokenizer.encode(rare))) == (300, rare)
